//! `vivado-ooc`: out-of-context synthesis, placement and routing with AMD's Vivado.

use askama::Template;
use fletchgen_codegen::render_template;

use super::clock::Clock;
use super::flow::Flow;
use super::job::Job;
use super::measurement::Measurement;
use super::plan::{Plan, VhdlFile};
use super::scope::BuildScope;
use super::step::Step;
use super::tools::VIVADO;
use super::{amd_reports, wrapper};
use crate::Result;

/// The kernel clock of the Alveo platforms.
const DEFAULT_CLOCK: Clock = Clock::Required(300.0);

pub(super) struct Vivado {
    pub device: String,
}

#[derive(Template)]
#[template(path = "flows/vivado-ooc.tcl.j2", escape = "none")]
struct Script<'a> {
    scope: BuildScope,
    vhdl_files: &'a [VhdlFile],
    top: &'a str,
    device: &'a str,
}

/// Adds the Tcl `script` to `plan`, and returns a step that runs it in Vivado's batch mode.
pub(super) fn create_batch_step(job: &Job, plan: &mut Plan, name: &str, script: String) -> Step {
    let script_file = plan.add_file(job.format_file_name("tcl"), script);
    Step::new(job, name, VIVADO)
        .with_arguments(["-mode", "batch", "-nojournal", "-nolog", "-source", &script_file])
        .with_inputs([script_file])
        .with_inputs(plan.list_vhdl_paths())
}

impl Flow for Vivado {
    fn get_default_clock(&self, _: BuildScope) -> Clock {
        DEFAULT_CLOCK
    }

    fn configure_plan(&self, job: &Job, plan: &mut Plan) -> Result<()> {
        let top = wrapper::add_registered_wrapper(job, plan)?;
        // Vivado's resolution is 1 ps. The period is rounded down, so that non-negative slack
        // implies that the design meets the requested frequency.
        let period_ns = (1e6 / job.clock_mhz()).floor() / 1000.0;
        let constraints =
            format!("create_clock -name clk -period {period_ns:.3} [get_ports clk]\n");
        let constraints_file = plan.add_file(job.format_file_name("xdc"), constraints);
        let (vhdl_files, device) = (plan.vhdl_files(), &self.device);
        let script = render_template(&Script { scope: job.scope, vhdl_files, top: &top, device });
        let implement_step = create_batch_step(job, plan, "implement", script)
            .with_inputs([constraints_file])
            .with_outputs(["utilization.rpt", "timing.rpt"].map(|name| job.format_file_name(name)))
            .with_byproducts([job.format_file_name("dcp")]);
        plan.add_step(implement_step);
        Ok(())
    }

    fn read_measurement(&self, job: &Job) -> Result<Measurement> {
        let area_file = job.format_file_name("utilization.rpt");
        let area = job.parse_file(area_file, amd_reports::parse_device_area)?;
        let critical_path = job
            .parse_optional_file(job.format_file_name("timing.rpt"), |report| {
                amd_reports::find_critical_path(report, |clock, _| clock == "clk")
            })?;
        Ok(area.into_measurement(critical_path))
    }
}
