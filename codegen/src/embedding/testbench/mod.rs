//! The self-checking VHDL test bench of a kernel.

mod image;
mod launches;
mod pages;

use std::fmt::Display;

use askama::Template;
use fletchgen_runtime::kernel::{Control, Direction, KernelKind, Manifest};

use self::image::MemoryImage;
use self::launches::{BASE_ADDRESS, Check, LaunchPlan};
use super::{HostMap, TestVectors, file_list};
use crate::library::{self, Unit};
use crate::namespace::Namespace;
use crate::render::{render_template, text};
use crate::vhdl::{Port, SourceCode};

/// The timeout is a constant plus a multiple of the input size, which covers 1 byte per cycle.
const MIN_TIMEOUT_CYCLES: usize = 20_000;
const TIMEOUT_CYCLES_PER_BYTE: usize = 16;
const TIMEOUT_CYCLES_PER_REGISTER: usize = 64;

#[derive(Template)]
#[template(path = "testbench/top.vhd.j2", escape = "none")]
struct TestBench<'a> {
    manifest: &'a Manifest,
    ports: Vec<Port>,
    image: MemoryImage,
    /// For each row, a bit string of the outputs in descending order.
    expected: Vec<String>,
    scenario: Scenario,
    timeout_cycles: usize,
}

enum Scenario {
    /// The rows are sent as packets. `offsets` delimits them in the image.
    Packets {
        offsets: Vec<u32>,
    },
    Launches(LaunchPlan),
}

impl TestBench<'_> {
    /// Returns the total width of the ports of `channel` that have the `suffixes`.
    fn count_bits(&self, channel: &str, suffixes: &[&str]) -> u32 {
        let ports = self.ports.iter().filter(|port| {
            port.name.strip_prefix(channel).is_some_and(|suffix| suffixes.contains(&suffix))
        });
        ports.map(|port| port.bit_width().unwrap_or(1)).sum()
    }
}

impl Scenario {
    /// Returns the port prefix and the payload's suffixes of each channel that the kernel drives.
    fn list_output_channels(&self) -> &'static [(&'static str, &'static [&'static str])] {
        const BURST: &[&str] = &["addr", "len", "size", "burst"];
        match self {
            Self::Packets { .. } => &[("m_axis_t", &["data", "user", "last"])],
            Self::Launches(_) => {
                &[("m_axi_ar", BURST), ("m_axi_aw", BURST), ("m_axi_w", &["data", "strb", "last"])]
            }
        }
    }

    fn list_units(&self) -> &'static [Unit] {
        match self {
            Self::Packets { .. } => library::STREAM_TEST_BENCH,
            Self::Launches(_) => library::MEMORY_TEST_BENCH,
        }
    }
}

/// Returns the path and the text of each file in `tb/`.
pub(super) fn render_files(
    manifest: &Manifest,
    top_level: &str,
    host_map: &HostMap,
    vectors: &TestVectors,
) -> Vec<(String, String)> {
    let mut image = MemoryImage::default();
    let scenario = match &manifest.kind {
        KernelKind::Stream { .. } => {
            Scenario::Packets { offsets: image.append_rows(0, &vectors.columns[0]) }
        }
        KernelKind::Custom { .. } => Scenario::Launches(LaunchPlan::for_custom(manifest, host_map)),
        KernelKind::Parquet { parquet } => Scenario::Launches(LaunchPlan::for_pages(
            manifest, parquet, host_map, vectors, &mut image,
        )),
        KernelKind::Filter(_) | KernelKind::Loadable(_) => {
            Scenario::Launches(LaunchPlan::for_filter(manifest, host_map, vectors, &mut image))
        }
    };
    let units = scenario.list_units();
    let ports = SourceCode::new(top_level.as_bytes()).parse_ports(&manifest.top);
    let expected = vectors.expected.iter().map(|results| {
        results.iter().rev().map(|&is_true| if is_true { '1' } else { '0' }).collect()
    });
    let test_bench = render_template(&TestBench {
        manifest,
        ports: ports.expect("the top level declares its ports"),
        expected: expected.collect(),
        timeout_cycles: MIN_TIMEOUT_CYCLES
            + TIMEOUT_CYCLES_PER_BYTE * image.byte_count as usize
            + TIMEOUT_CYCLES_PER_REGISTER * host_map.registers.len(),
        image,
        scenario,
    });

    let namespace = Namespace::new(&manifest.top, units.iter().map(|&(name, _)| name));
    let top_name = format!("{}_tb", manifest.top);
    let sources = units.iter().copied().chain([(top_name.as_str(), test_bench.as_str())]);
    let mut files = Vec::from_iter(
        sources.map(|(name, text)| (format!("tb/{name}.vhd"), namespace.qualify_source(text))),
    );
    let paths = Vec::from_iter(files.iter().map(|(path, _)| path));
    files.push(("tb/files.f".into(), file_list::format_paths(&paths)));
    files
}

fn format_numbers(numbers: &[impl Display]) -> String {
    text::join_wrapped(numbers.iter().map(ToString::to_string), ", ", 4)
}
