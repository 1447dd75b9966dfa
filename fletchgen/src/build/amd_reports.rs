//! Parsers for the utilization and timing reports of Vivado and Vitis.

use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::Resources;

use super::measurement::{Measurement, Utilization};

/// The cell counts in a utilization report.
pub(super) struct Area {
    /// The counts of LUTs, flip-flops and block RAMs.
    cell_counts: [u64; 3],
    utilization: Vec<Utilization>,
}

/// The path that limits the frequency of a clock.
pub(super) struct CriticalPath {
    fmax_mhz: f64,
    lut_count: u32,
}

/// Per cell type: its name in messages, its row in Vivado's report, and its column in Vitis's.
const CELL_TYPES: [(&str, &str, &str); 6] = [
    ("LUTs", "CLB LUTs", "LUT"),
    ("flip-flops", "CLB Registers", "REG"),
    ("block RAMs", "Block RAM Tile", "BRAM"),
    ("LUTs as memory", "LUT as Memory", "LUTAsMem"),
    ("UltraRAMs", "URAM", "URAM"),
    ("DSPs", "DSPs", "DSP"),
];

impl Area {
    pub fn into_measurement(self, critical_path: Option<CriticalPath>) -> Measurement {
        let [luts, flip_flops, block_rams] = self.cell_counts;
        let resources = Resources {
            luts,
            flip_flops,
            block_rams,
            logic_levels: critical_path.as_ref().map_or(0, |path| path.lut_count),
            fmax_mhz: critical_path.map(|path| path.fmax_mhz),
            clock_mhz: None,
        };
        Measurement { resources, utilization: self.utilization }
    }
}

/// Returns the count in the first table of `report` that has both `row` and `column`.
fn find_count(report: &str, row: &str, column: &str) -> Option<u64> {
    let mut column_index = None;
    for line in report.lines() {
        let Some(fields) = line.trim().strip_prefix('|') else { continue };
        let fields: Vec<_> = fields.split('|').map(str::trim).collect();
        if ["Site Type", "Name"].contains(&fields[0]) {
            column_index = fields.iter().position(|heading| *heading == column);
        // A row name ends in `*` before placement, and 7-series reports use "Slice" for "CLB".
        } else if fields[0].trim_end_matches('*').replace("Slice ", "CLB ") == row
            && let Some(column_index) = column_index
        {
            // Block RAM counts are multiples of 0.5, and Vitis appends a percentage in brackets.
            let count: f64 = fields.get(column_index)?.split([' ', '[']).next()?.parse().ok()?;
            return Some(count.ceil() as u64);
        }
    }
    None
}

fn require_count(report: &str, row: &str, column: &str) -> Result<u64, Diagnostic> {
    find_count(report, row, column)
        .ok_or_else(|| format!("no table has a count in row {row:?}, column {column:?}").into())
}

/// Parses the output of Vivado's `report_utilization`.
pub(super) fn parse_device_area(report: &str) -> Result<Area, Diagnostic> {
    let count_used = |index: usize| require_count(report, CELL_TYPES[index].1, "Used");
    let utilization = CELL_TYPES.iter().filter_map(|(cell_type, row, _)| {
        Some(Utilization {
            cell_type: (*cell_type).into(),
            used_count: find_count(report, row, "Used")?,
            available_count: find_count(report, row, "Available")?,
        })
    });
    let cell_counts = [count_used(0)?, count_used(1)?, count_used(2)?];
    Ok(Area { cell_counts, utilization: utilization.collect() })
}

/// Parses Vitis's `kernel_util` report. The cell counts are for the compute unit `unit_name`, and
/// the utilization is for all compute units together.
pub(super) fn parse_unit_area(report: &str, unit_name: &str) -> Result<Area, Diagnostic> {
    let count_used = |index: usize| require_count(report, unit_name, CELL_TYPES[index].2);
    let utilization = CELL_TYPES.iter().filter_map(|(cell_type, _, column)| {
        Some(Utilization {
            cell_type: (*cell_type).into(),
            used_count: find_count(report, "Used Resources", column)?,
            available_count: find_count(report, "User Budget", column)?,
        })
    });
    let cell_counts = [count_used(0)?, count_used(1)?, count_used(2)?];
    Ok(Area { cell_counts, utilization: utilization.collect() })
}

/// Returns the worst setup path in `report_timing_summary` within a clock domain whose name and
/// paths satisfy `is_kernel_clock`. A card's shell has other clocks, so the design's worst slack
/// may be unrelated to the kernel.
pub(super) fn find_critical_path(
    report: &str,
    is_kernel_clock: impl Fn(&str, &str) -> bool,
) -> Result<CriticalPath, Diagnostic> {
    let path_texts = report.split("From Clock:").skip(1).filter_map(|section| {
        let source_clock = section.split_whitespace().next()?;
        let destination_clock = find_field(section, "To Clock:")?;
        let (_, path_text) = section.split_once("Max Delay Paths")?;
        (source_clock == destination_clock && is_kernel_clock(source_clock, path_text))
            .then_some(path_text)
    });
    let paths: Option<Vec<_>> = path_texts.map(parse_path).collect();
    let paths = paths.ok_or("a timing path has no slack, period or logic levels")?;
    let slowest_path =
        paths.into_iter().min_by(|left, right| left.fmax_mhz.total_cmp(&right.fmax_mhz));
    slowest_path.ok_or_else(|| "the report has no path in the kernel's clock domain".into())
}

fn parse_path(path_text: &str) -> Option<CriticalPath> {
    let parse_nanoseconds = |text: &str| text.split_once("ns")?.0.trim().parse::<f64>().ok();
    let slack_ns = parse_nanoseconds(find_field(path_text, "Slack")?.split_once(':')?.1)?;
    let period_ns = parse_nanoseconds(find_field(path_text, "period=")?)?;
    // The field has the form `5  (CARRY8=2 LUT3=2 LUT5=1)`.
    let cells = find_field(path_text, "Logic Levels:")?.split([' ', '(', ')']);
    let lut_counts =
        cells.filter_map(|cell| cell.strip_prefix("LUT")?.split_once('=')?.1.parse::<u32>().ok());
    Some(CriticalPath { fmax_mhz: 1000.0 / (period_ns - slack_ns), lut_count: lut_counts.sum() })
}

/// Returns the text between the first `label` and the end of its line.
fn find_field<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    Some(text.split_once(label)?.1.lines().next()?.trim())
}
