//! `xcup-estimate`: UltraScale+ cell counts from Yosys.

use askama::Template;
use fletchgen_codegen::render_template;
use fletchgen_runtime::kernel::Resources;

use super::clock::Clock;
use super::flow::Flow;
use super::job::Job;
use super::measurement::Measurement;
use super::netlist::Netlist;
use super::plan::Plan;
use super::scope::BuildScope;
use super::yosys;
use crate::Result;

pub(super) struct Estimate;

#[derive(Template)]
#[template(path = "flows/xcup-estimate.ys.j2", escape = "none")]
struct Script<'a> {
    scope: BuildScope,
    entity: &'a str,
    /// The entity of the matcher in each lane of a Parquet kernel.
    lane_matcher: Option<&'a str>,
}

impl Flow for Estimate {
    fn get_default_clock(&self, _: BuildScope) -> Clock {
        Clock::Untimed
    }

    fn configure_plan(&self, job: &Job, plan: &mut Plan) -> Result<()> {
        let entity = job.entity();
        let page_kernel = job.manifest().page_kernel().filter(|_| job.scope == BuildScope::Kernel);
        let lane_matcher = page_kernel.map(|kernel| kernel.matcher.entity.as_str());
        let script = render_template(&Script { scope: job.scope, entity, lane_matcher });
        yosys::add_synthesis(job, plan, entity, script);
        Ok(())
    }

    fn read_measurement(&self, job: &Job) -> Result<Measurement> {
        let netlist = job.parse_file(job.format_file_name("json"), Netlist::parse)?;
        let count_cells = |prefix| {
            netlist.cell_types().filter(|cell_type| cell_type.starts_with(prefix)).count() as u64
        };
        let resources = Resources {
            luts: netlist.cell_types().map(count_luts).sum(),
            flip_flops: count_cells("FD"),
            block_rams: count_cells("RAMB36") + count_cells("RAMB18").div_ceil(2),
            logic_levels: netlist.compute_depth(count_levels),
            ..Resources::default()
        };
        Ok(Measurement { resources, utilization: Vec::new() })
    }
}

/// Returns the number of LUTs that a cell of `cell_type` occupies, as listed in AMD's UltraScale
/// libraries guide.
fn count_luts(cell_type: &str) -> u64 {
    match cell_type {
        "RAM32M16" | "RAM64M8" | "RAM256X1D" | "RAM512X1S" | "RAM32X16DR8" | "RAM64X8SW" => 8,
        "RAM32M" | "RAM64M" | "RAM128X1D" | "RAM256X1S" => 4,
        "RAM32X1D" | "RAM64X1D" | "RAM128X1S" => 2,
        "RAM32X1S" | "RAM64X1S" | "SRL16E" | "SRLC32E" | "INV" => 1,
        _ => cell_type.starts_with("LUT").into(),
    }
}

fn count_levels(cell_type: &str, _input_port: &str) -> Option<u32> {
    let has_prefix =
        |prefixes: &[&str]| prefixes.iter().any(|prefix| cell_type.starts_with(prefix));
    has_prefix(&["LUT", "INV"]).then_some(1).or(has_prefix(&["MUXF", "CARRY"]).then_some(0))
}
