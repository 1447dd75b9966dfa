//! Finds and reads the implementation reports of the Vitis linker.

use std::fs;
use std::path::{Path, PathBuf};

use super::LINKED_FILE;
use crate::build::amd_reports::{find_critical_path, parse_unit_area};
use crate::build::job::Job;
use crate::build::measurement::Measurement;
use crate::{Error, Result};

/// The final and the temporary directory of the linker's implementation reports.
const REPORT_DIRECTORIES: [&str; 2] =
    ["reports/link/imp", "linking/link/vivado/vpl/prj/prj.runs/impl_1"];

/// Substrings of the kernel clock's name: on Alveo platforms since 2022, on older ones, and on F2.
const KERNEL_CLOCK_NAMES: [&str; 3] = ["clk_kernel_00", "clkwiz_kernel_", "clk_mmcm_c"];

/// Returns the area of the compute unit `unit_name`, and the timing of its clock.
pub(super) fn read_measurement(job: &Job, unit_name: &str) -> Result<Measurement> {
    let missing_report_error = |name: &str| {
        let directory = job.directory.join(REPORT_DIRECTORIES[0]);
        Error::Build(format!("v++ wrote no {name} report in {}", directory.display()).into())
    };
    // A design that exceeds the device's capacity has only the report of the `synthed` stage.
    let area_file = ["routed", "placed", "synthed"]
        .into_iter()
        .find_map(|stage| find_report(job.directory, &format!("kernel_util_{stage}.rpt")))
        .ok_or_else(|| missing_report_error("kernel_util"))?;
    let area = job.parse_file(area_file, |report| parse_unit_area(report, unit_name))?;

    // A compute unit has one clock, so a path inside it identifies that clock on any platform.
    let unit_path = format!("/{unit_name}/");
    let is_kernel_clock = |clock: &str, paths: &str| {
        KERNEL_CLOCK_NAMES.iter().any(|name| clock.contains(name)) || paths.contains(&unit_path)
    };
    let critical_path = match find_report(job.directory, "timing_summary_routed.rpt") {
        Some(file) => {
            Some(job.parse_file(file, |report| find_critical_path(report, is_kernel_clock))?)
        }
        None if job.directory.join(LINKED_FILE).exists() => {
            return Err(missing_report_error("timing_summary_routed"));
        }
        None => None,
    };
    Ok(area.into_measurement(critical_path))
}

/// Returns the relative path of the report whose file name ends in `suffix`. The prefix depends on
/// the platform and on the Vitis version.
fn find_report(build_directory: &Path, suffix: &str) -> Option<PathBuf> {
    REPORT_DIRECTORIES.iter().find_map(|report_directory| {
        let entries = fs::read_dir(build_directory.join(report_directory)).ok()?;
        let names = entries.flatten().map(|entry| entry.file_name());
        let name = names.filter(|name| name.to_string_lossy().ends_with(suffix)).min()?;
        Some(Path::new(report_directory).join(name))
    })
}
