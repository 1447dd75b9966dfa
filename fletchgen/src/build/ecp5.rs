//! `ecp5-ooc`: Yosys and nextpnr on an ECP5-85k.

use std::collections::HashMap;

use askama::Template;
use fletchgen_codegen::render_template;
use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::Resources;
use serde::Deserialize;

use super::clock::Clock;
use super::flow::Flow;
use super::job::Job;
use super::measurement::{Measurement, Utilization};
use super::netlist::Netlist;
use super::plan::Plan;
use super::scope::BuildScope;
use super::step::Step;
use super::tools::NEXTPNR;
use super::{wrapper, yosys};
use crate::Result;

// Per reported cell type: its name in nextpnr's log, and its name in messages.
const LUTS: (&str, &str) = ("TRELLIS_COMB", "LUTs");
const FLIP_FLOPS: (&str, &str) = ("TRELLIS_FF", "flip-flops");
const BLOCK_RAMS: (&str, &str) = ("DP16KD", "block RAMs");

pub(super) struct Ecp5 {
    pub speed_grade: u8,
}

#[derive(Template)]
#[template(path = "flows/ecp5.ys.j2", escape = "none")]
struct Script<'a> {
    scope: BuildScope,
    entity: &'a str,
}

#[derive(Deserialize)]
struct TimingReport {
    fmax: HashMap<String, Fmax>,
}

#[derive(Deserialize)]
struct Fmax {
    achieved: f64,
}

impl Ecp5 {
    pub const FASTEST_GRADE: Self = Self { speed_grade: 8 };

    /// Adds the synthesis of `top` to `plan`, and returns the place-and-route step. The caller
    /// appends the remaining arguments and adds the step to `plan`.
    pub fn create_route_step(&self, job: &Job, plan: &mut Plan, top: &str) -> Step {
        let script = render_template(&Script { scope: job.scope, entity: top });
        yosys::add_synthesis(job, plan, top, script);
        let netlist_file = job.format_file_name("json");
        let timing_file = job.format_file_name("timing.json");
        Step::new(job, "route", NEXTPNR)
            .with_arguments(["--85k", "--package", "CABGA381"])
            .with_arguments(["--speed", &self.speed_grade.to_string()])
            .with_arguments(["--seed", "1", "--freq", &job.clock_mhz().to_string()])
            .with_arguments(["--json", &netlist_file, "--report", &timing_file])
            .with_inputs([netlist_file])
            .with_outputs([timing_file, job.format_file_name("route.log")])
    }
}

impl Flow for Ecp5 {
    fn get_default_clock(&self, scope: BuildScope) -> Clock {
        match scope {
            BuildScope::Kernel => Clock::Goal(125.0),
            BuildScope::Matcher => Clock::Goal(180.0),
        }
    }

    fn configure_plan(&self, job: &Job, plan: &mut Plan) -> Result<()> {
        let top = wrapper::add_registered_wrapper(job, plan)?;
        let route_step = self.create_route_step(job, plan, &top);
        plan.add_step(route_step.with_arguments(["--out-of-context", "--timing-allow-fail"]));
        Ok(())
    }

    fn read_measurement(&self, job: &Job) -> Result<Measurement> {
        // The log contains the cell counts even if placement failed.
        let utilization = job.parse_file(job.format_file_name("route.log"), parse_utilization)?;
        let count_used = |(_, cell_type)| {
            let row = utilization.iter().find(|row| row.cell_type == cell_type);
            row.map_or(0, |row| row.used_count)
        };
        let netlist = job.parse_file(job.format_file_name("json"), Netlist::parse)?;
        let timing_file = job.format_file_name("timing.json");
        let resources = Resources {
            luts: count_used(LUTS),
            flip_flops: count_used(FLIP_FLOPS),
            block_rams: count_used(BLOCK_RAMS),
            logic_levels: netlist.compute_depth(count_levels),
            fmax_mhz: job.parse_optional_file(timing_file, parse_fmax)?.flatten(),
            clock_mhz: None,
        };
        Ok(Measurement { resources, utilization })
    }
}

/// Parses the table in nextpnr's `log` whose rows have the form `Info:   DP16KD:   1/  208   0%`.
fn parse_utilization(log: &str) -> Result<Vec<Utilization>, Diagnostic> {
    let (_, table) =
        log.split_once("Device utilisation:\n").ok_or("the log has no utilization table")?;
    let rows = table.lines().map_while(|line| {
        let (cell_name, counts) = line.strip_prefix("Info:")?.trim().split_once(':')?;
        let (used_count, suffix) = counts.split_once('/')?;
        let names = [LUTS, FLIP_FLOPS, BLOCK_RAMS].into_iter().find(|(name, _)| *name == cell_name);
        Some(Utilization {
            cell_type: names.map_or(cell_name, |(_, display_name)| display_name).to_owned(),
            used_count: used_count.trim().parse().ok()?,
            available_count: suffix.split_whitespace().next()?.parse().ok()?,
        })
    });
    let utilization: Vec<_> = rows.collect();
    let has_luts = utilization.iter().any(|row| row.cell_type == LUTS.1);
    has_luts.then_some(utilization).ok_or_else(|| {
        Diagnostic::new("the log has no LUT count").with_help("install nextpnr 0.4 or later")
    })
}

/// Returns the lowest Fmax in MHz, or `None` if the design has no path between registers.
fn parse_fmax(json: &str) -> serde_json::Result<Option<f64>> {
    let report: TimingReport = serde_json::from_str(json)?;
    Ok(report.fmax.values().map(|clock| clock.achieved).reduce(f64::min))
}

fn count_levels(cell_type: &str, input_port: &str) -> Option<u32> {
    match (cell_type, input_port) {
        ("CCU2C", "CIN") | ("PFUMX" | "L6MUX21", _) => Some(0),
        // A carry cell contains LUTs, and the read port of a distributed RAM is a LUT.
        ("LUT4" | "CCU2C", _) | ("TRELLIS_DPR16X4", "RAD") => Some(1),
        _ => None,
    }
}
