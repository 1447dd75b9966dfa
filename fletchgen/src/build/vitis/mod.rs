//! The Alveo targets and `aws-f2`: Vivado packages the kernel as an `.xo`, and Vitis links an
//! `.xclbin`, either for the card or for hardware emulation.

mod bursts;
mod cards;
mod names;
mod package;
mod reports;

use std::fs;

use askama::Template;
use fletchgen_codegen::render_template;
use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::{Bitstream, Manifest};

use self::bursts::BurstLimits;
pub(super) use self::cards::{AWS_F2, Card, U50, U55C, U250};
use self::package::OBJECT_FILE;
use super::clock::Clock;
use super::flow::Flow;
use super::job::Job;
use super::measurement::Measurement;
use super::options::Options;
use super::plan::Plan;
use super::scope::BuildScope;
use super::sources::Sources;
use super::step::Step;
use super::tools::{EMCONFIGUTIL, VITIS};
use super::vivado::Vivado;
use crate::{Error, Result};

/// The conventional name of the AXI master port in Vitis.
const MEMORY_PORT: &str = "m_axi_gmem";
const LINKED_FILE: &str = "linked.xclbin";

pub(super) struct Vitis {
    card: Card,
    options: Options,
}

#[derive(Template)]
#[template(path = "flows/link.cfg.j2", escape = "none")]
struct LinkConfig<'a> {
    kernel: &'a str,
    unit_names: Vec<String>,
    connections: Vec<Connection>,
    clock_mhz: f64,
}

/// The memory and the placement of one compute unit.
struct Connection {
    memory_tag: String,
    die: Option<u32>,
}

impl Vitis {
    pub fn new(card: Card, options: &Options) -> Result<Self> {
        let (unit_count, max_count) =
            (options.compute_unit_count(), card.memory.get_max_unit_count());
        let fractional_mhz = options.clock_mhz.filter(|mhz| mhz.fract() > 0.0);
        let diagnostic = if unit_count.get() > max_count {
            Diagnostic::new(format!(
                "this card supports at most {max_count} compute units, one per memory port, but \
                 {unit_count} were requested"
            ))
        } else if options.host_memory && !card.has_host_memory {
            let message = format!("the platform {} does not support --host-memory", card.platform);
            Diagnostic::new(message).with_help("omit --host-memory to use the card's HBM")
        } else if let Some(mhz) = fractional_mhz {
            let message =
                format!("an xclbin stores its clock in whole MHz, and cannot run at {mhz}");
            let help = format!("set --clock-mhz to {} or {}", mhz.floor(), mhz.ceil());
            Diagnostic::new(message).with_help(help)
        } else {
            return Ok(Self { card, options: options.clone() });
        };
        Err(Error::InvalidArgument(diagnostic))
    }

    /// A matcher cannot be linked separately, so it is built out of context on the card's device.
    fn create_matcher_flow(&self) -> Vivado {
        Vivado { device: self.card.device.into() }
    }

    fn create_bitstream_metadata(&self, manifest: &Manifest) -> Bitstream {
        let Options { host_memory, hardware_emulation, .. } = self.options;
        let mut bitstream =
            Bitstream::new(manifest, self.options.compute_unit_count(), host_memory);
        bitstream.hardware_emulation = hardware_emulation;
        if self.card.needs_aws_image && !hardware_emulation {
            bitstream.file = Bitstream::AWS_IMAGE_FILE_NAME.into();
        }
        bitstream
    }

    /// Returns the platform name, or the absolute path of a platform file, because the tools do not
    /// run in the current directory.
    fn resolve_platform(&self) -> String {
        let platform = self.options.platform.as_deref().unwrap_or(self.card.platform);
        let file = fs::canonicalize(platform).ok().filter(|path| path.is_file());
        file.map_or(platform.into(), |path| path.display().to_string())
    }

    fn render_link_config(&self, job: &Job, bitstream: &Bitstream) -> String {
        let (memory, unit_count) = (self.card.memory, bitstream.compute_units);
        let connections = (0..unit_count.get()).map(|index| match bitstream.host_memory {
            true => Connection { memory_tag: "HOST[0]".into(), die: None },
            false => Connection {
                memory_tag: memory.format_tag(index, unit_count),
                die: memory.get_die(index),
            },
        });
        render_template(&LinkConfig {
            kernel: &bitstream.kernel,
            unit_names: bitstream.unit_names().collect(),
            connections: connections.collect(),
            clock_mhz: job.clock_mhz(),
        })
    }

    fn add_link_steps(&self, job: &Job, plan: &mut Plan, bitstream: &Bitstream) {
        let config_file = plan.add_file("link.cfg".into(), self.render_link_config(job, bitstream));
        let platform = self.resolve_platform();
        let vitis_target = if bitstream.hardware_emulation { "hw_emu" } else { "hw" };
        let create_vitis_step = |name, mode| {
            let arguments = [mode, "--target", vitis_target, "--platform", platform.as_str()];
            Step::new(job, name, VITIS).with_arguments(arguments)
        };
        let link_step = create_vitis_step("link", "--link")
            .with_arguments(["--config", &config_file])
            .with_arguments(["--temp_dir", "linking", "--report_dir", "reports"])
            .with_arguments(["--output", LINKED_FILE, OBJECT_FILE])
            .with_inputs([&config_file, OBJECT_FILE])
            .with_outputs([LINKED_FILE])
            .with_byproducts(["linking", "reports"]);
        plan.add_step(link_step);

        // An AWS image belongs to the xclbin from which it was created, and is removed with it.
        let aws_image_file = bitstream.is_aws_image().then_some(Bitstream::AWS_IMAGE_FILE_NAME);
        let pack_step = create_vitis_step("pack", "--package")
            .with_arguments(["--temp_dir", "packing", "--package.out_dir", "packing"])
            .with_arguments(["--output", Bitstream::XCLBIN_FILE_NAME, LINKED_FILE])
            .with_inputs([LINKED_FILE])
            .with_outputs([Bitstream::XCLBIN_FILE_NAME])
            .with_byproducts(["packing"])
            .with_byproducts(aws_image_file);
        plan.add_step(pack_step);

        if bitstream.hardware_emulation {
            let config_step = Step::new(job, "emconfig", EMCONFIGUTIL)
                .with_arguments(["--platform", &platform, "--od", "."])
                .with_outputs([Bitstream::EMULATION_CONFIG_FILE_NAME]);
            plan.add_step(config_step);
        }
    }
}

impl Flow for Vitis {
    fn get_default_clock(&self, _: BuildScope) -> Clock {
        Clock::Required(self.card.default_clock_mhz)
    }

    fn validate_sources(&self, sources: &Sources) -> Result<()> {
        sources.reject_external_ports("a Vitis platform")?;
        names::check_argument_names(&sources.manifest)?;
        names::check_unit_names(&self.create_bitstream_metadata(&sources.manifest))?;
        BurstLimits::from_sources(sources).map(drop)
    }

    fn configure_plan(&self, job: &Job, plan: &mut Plan) -> Result<()> {
        if job.scope == BuildScope::Matcher {
            return self.create_matcher_flow().configure_plan(job, plan);
        }
        let bitstream = self.create_bitstream_metadata(job.manifest());
        package::add_package_step(job, plan, &bitstream.kernel, self.card.device)?;
        self.add_link_steps(job, plan, &bitstream);
        plan.set_bitstream(bitstream);
        Ok(())
    }

    fn read_measurement(&self, job: &Job) -> Result<Measurement> {
        if job.scope == BuildScope::Matcher {
            return self.create_matcher_flow().read_measurement(job);
        }
        let unit_name = self.create_bitstream_metadata(job.manifest()).unit_names().next();
        reports::read_measurement(job, &unit_name.expect("a bitstream has a compute unit"))
    }
}
