//! Checks the GPU back end's results, times it alone and with the CPU, and prints Markdown.

mod benchmark;
mod report;

use std::num::NonZeroUsize;

use anyhow::{Result, anyhow, ensure};
use arrow_array::StringArray;
use clap::Parser;
use fletchgen_bench::workloads::{self, Workload};
use fletchgen_runtime::gpu;

use crate::benchmark::Benchmark;
use crate::report::{Report, catch_panic};

/// The workloads of `--short`.
const SHORT_WORKLOADS: [&str; 5] =
    ["thesis", "thesis, views", "LIKE, rare word", "Cyrillic, classes", "DNA loop"];
/// The size of the thesis's column.
const DEFAULT_MEGABYTES: u16 = 410;
/// The size for `--short` on a CPU device such as PoCL, which is a thousand times slower.
const CPU_DEVICE_MEGABYTES: u16 = 8;

/// Checks fletchgen's OpenCL back end on the test corpus, and then times it. It needs only an
/// OpenCL driver where it runs. The exit status is 1 if the corpus or any workload failed.
#[derive(Parser)]
struct Arguments {
    /// Run only the workloads whose name contains one of these
    names: Vec<String>,
    /// Run the corpus and five workloads, in under two minutes
    #[arg(long, conflicts_with = "names")]
    short: bool,
    /// The size of each column's strings [default: 410, or 8 with --short on a CPU device]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=2000))]
    megabytes: Option<u16>,
    /// The device, as `fletchgen doctor` numbers them
    #[arg(long, default_value_t = 0)]
    device: usize,
    /// The maximum number of threads of the CPU back end [default: one per core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
}

fn main() -> Result<()> {
    let Arguments { names, short, megabytes, device, threads } = Arguments::parse();
    let mut workloads = workloads::create_workloads()?;
    workloads.retain(|Workload { name, .. }| match short {
        true => SHORT_WORKLOADS.contains(&name.as_str()),
        false => names.is_empty() || names.iter().any(|fragment| name.contains(fragment)),
    });
    ensure!(!workloads.is_empty(), "no workload's name contains any of {names:?}");

    let benchmark = Benchmark::open(device, threads)?;
    let is_reduced = short && !gpu::list_devices()?[device].is_gpu;
    let megabytes =
        megabytes.unwrap_or(if is_reduced { CPU_DEVICE_MEGABYTES } else { DEFAULT_MEGABYTES });
    let column_bytes = usize::from(megabytes) * 1_000_000;

    let mut report = Report::default();
    report.print_corpus(catch_panic(|| benchmark.check_corpus()));
    let device = benchmark.measure_device(column_bytes)?;
    report.print_header(&device, megabytes);
    let groups = Vec::from_iter(workloads.chunk_by(|a, b| a.data == b.data));
    for groups in groups.chunks(std::thread::available_parallelism()?.get()) {
        for (group, rows) in groups.iter().zip(generate_columns(groups, column_bytes)) {
            for workload in *group {
                let rows = rows.as_ref().map_err(|error| anyhow!("{error:#}"));
                let run_measurement = || benchmark.measure_workload(workload, rows?, &device);
                report.print_workload(&workload.name, catch_panic(run_measurement));
            }
        }
    }
    report.finish()
}

/// Generates each group's rows on its own thread. That takes longer than the measurements, and must
/// not overlap them.
fn generate_columns(groups: &[&[Workload]], column_bytes: usize) -> Vec<Result<StringArray>> {
    std::thread::scope(|scope| {
        let spawn_group = |group: &&[Workload]| {
            let data = group[0].data;
            scope.spawn(move || catch_panic(|| data.generate_column(column_bytes)))
        };
        let threads = Vec::from_iter(groups.iter().map(spawn_group));
        threads.into_iter().map(|thread| thread.join().expect("panics are caught")).collect()
    })
}
