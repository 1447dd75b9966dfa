//! `ulx3s`: a bitstream for the ULX3S board, with the kernel, on-chip memory and a serial bridge.

use askama::Template;
use fletchgen_codegen::vhdl::Port;
use fletchgen_codegen::{narrow_shell, render_common_package, render_template};
use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::board::{CLOCK_HZ, CYCLES_PER_BIT};
use fletchgen_runtime::kernel::{KernelKind, Manifest};

use super::clock::Clock;
use super::ecp5::Ecp5;
use super::flow::Flow;
use super::job::Job;
use super::measurement::Measurement;
use super::plan::Plan;
use super::scope::BuildScope;
use super::sources::Sources;
use super::step::Step;
use super::tools::ECPPACK;
use super::wrapper::parse_entity_ports;
use crate::{Design, Error, Kernel, LoadableDesign, Result, Settings};

pub(super) const TOP_ENTITY: &str = "fletchgen_ulx3s";
const DEVICE: Ecp5 = Ecp5 { speed_grade: 6 };
const BUS_WIDTH: u32 = 32;
/// The size of the on-chip memory, which occupies 64 of the device's 208 block RAMs.
const MEMORY_BYTES: u32 = 128 << 10;

macro_rules! include_board_sources {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../templates/board/", $name, ".vhd")))),*]
    };
}

/// The board's design units, in compile order. Kernel names cannot have the prefix `fletchgen_`.
const BOARD_SOURCES: [(&str, &str); 9] = include_board_sources![
    "fletchgen_board_pkg",
    "fletchgen_uart_receiver",
    "fletchgen_uart_transmitter",
    "fletchgen_frame_receiver",
    "fletchgen_frame_transmitter",
    "fletchgen_bridge",
    "fletchgen_control",
    "fletchgen_registers",
    "fletchgen_memory"
];

pub(super) struct Ulx3s;

#[derive(Template)]
#[template(path = "flows/ulx3s.vhd.j2", escape = "none")]
struct TopEntity<'a> {
    manifest: &'a Manifest,
    ports: &'a [Port],
}

/// Regenerates the filter of `manifest` for the board's bus width. Returns `None` if the kernel
/// already has that bus width or is a custom kernel.
pub(super) fn generate_narrowed_kernel(manifest: &Manifest) -> Result<Option<Kernel>> {
    if manifest.bus_width == BUS_WIDTH {
        return Ok(None);
    }
    let (name, control) = (manifest.top.clone(), manifest.control);
    let mut settings = Settings { name, bus_width: BUS_WIDTH, control, ..Settings::default() };
    Ok(match &manifest.kind {
        KernelKind::Filter(patterns) => {
            let lut_count = patterns.matchers.iter().map(|matcher| matcher.estimated_luts).sum();
            settings.max_luts = settings.max_luts.max(lut_count);
            Some(Design::new(patterns.query.clone(), settings)?.render())
        }
        KernelKind::Loadable(loadable) => {
            Some(LoadableDesign::new(loadable.banks, settings)?.render())
        }
        KernelKind::Parquet { .. } => {
            let message = format!(
                "the board has a {BUS_WIDTH}-bit bus, which is too narrow for a Parquet kernel"
            );
            return Err(Error::InvalidArgument(message.into()));
        }
        KernelKind::Custom { .. } | KernelKind::Stream { .. } => None,
    })
}

/// Fails if a source was edited, because regeneration replaces it.
fn reject_edited_sources(sources: &Sources) -> Result<()> {
    let Some(source) = sources.find_edited_source() else { return Ok(()) };
    let message = format!(
        "the board has a {BUS_WIDTH}-bit bus, and regenerating the kernel for that width would \
         discard the edits to {source}"
    );
    let help = format!("generate the kernel with --bus-width {BUS_WIDTH}, and edit those sources");
    Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)))
}

impl Flow for Ulx3s {
    fn get_default_clock(&self, _: BuildScope) -> Clock {
        Clock::Fixed(f64::from(CLOCK_HZ) / 1e6)
    }

    fn validate_sources(&self, sources: &Sources) -> Result<()> {
        sources.reject_external_ports("the ULX3S design")
    }

    fn adapt_sources(&self, mut sources: Sources) -> Result<Sources> {
        if let Some(kernel) = generate_narrowed_kernel(&sources.manifest)? {
            reject_edited_sources(&sources)?;
            return Sources::from_kernel(&kernel);
        }
        if sources.manifest.bus_width != BUS_WIDTH {
            // The package and the top level are the last two sources.
            let shell_sources = sources.files.iter_mut().rev().take(2).map(|file| &mut file.text);
            narrow_shell(&sources.manifest, shell_sources, BUS_WIDTH)?;
            sources.manifest.bus_width = BUS_WIDTH;
        }
        Ok(sources)
    }

    fn configure_plan(&self, job: &Job, plan: &mut Plan) -> Result<()> {
        if job.scope == BuildScope::Matcher {
            return DEVICE.configure_plan(job, plan);
        }
        plan.add_vhdl("fletchgen_common_pkg", render_common_package("fletchgen"));
        for (name, text) in BOARD_SOURCES {
            plan.add_vhdl(name, text);
        }
        let top = TopEntity { manifest: job.manifest(), ports: &parse_entity_ports(job)? };
        plan.add_vhdl(TOP_ENTITY, render_template(&top));
        let constraints_file =
            plan.add_file("ulx3s.lpf".into(), include_str!("../../templates/board/ulx3s.lpf"));

        // `--timing-allow-fail` is omitted, so a design that violates timing yields no bitstream.
        let config_file = job.format_file_name("config");
        let bitstream_file = job.format_file_name("bit");
        let route_step = DEVICE
            .create_route_step(job, plan, TOP_ENTITY)
            .with_arguments(["--lpf", &constraints_file, "--textcfg", &config_file])
            .with_inputs([constraints_file])
            .with_outputs([&config_file]);
        plan.add_step(route_step);
        let pack_step = Step::new(job, "pack", ECPPACK)
            .with_arguments(["--compress", &config_file, &bitstream_file])
            .with_inputs([config_file])
            .with_outputs([bitstream_file]);
        plan.add_step(pack_step);
        Ok(())
    }

    fn read_measurement(&self, job: &Job) -> Result<Measurement> {
        DEVICE.read_measurement(job)
    }
}
