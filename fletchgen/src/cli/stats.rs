//! The statistics that `fletchgen filter --stats` writes.

use std::io::Write;
use std::time::Duration;

use fletchgen::Result;
use fletchgen_runtime::device::PageStats;
use fletchgen_runtime::{Filter, LoadableKernelStats};
use fletchgen_scan::{Output, Totals};

#[derive(serde::Serialize)]
pub struct Stats<'a> {
    backend: &'a str,
    #[serde(flatten)]
    totals: Totals,
    seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    bus_bytes: Option<u32>,
    #[serde(rename = "cycles", skip_serializing_if = "Option::is_none")]
    cycle_count: Option<u64>,
    #[serde(rename = "launches", skip_serializing_if = "Option::is_none")]
    launch_count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    design_hash: Option<String>,
    #[serde(flatten)]
    loadable_kernel: Option<LoadableKernelStats>,
    #[serde(flatten)]
    pages: Option<PageStats>,
}

impl<'a> Stats<'a> {
    pub fn new(filter: &'a Filter, totals: Totals, elapsed: Duration) -> Self {
        let usage = filter.device_usage();
        let fpga_usage = usage.filter(|usage| usage.bus_bytes > 0);
        Self {
            backend: filter.backend(),
            totals,
            seconds: elapsed.as_secs_f64(),
            bus_bytes: fpga_usage.map(|usage| usage.bus_bytes),
            cycle_count: usage.and_then(|usage| usage.cycle_count),
            launch_count: usage.map(|usage| usage.launch_count),
            design_hash: fpga_usage.map(|usage| format!("{:016x}", usage.design_hash)),
            loadable_kernel: usage.and_then(|usage| usage.loadable_stats),
            pages: filter.get_page_matcher().map(|matcher| matcher.get_stats()),
        }
    }

    pub fn write_json(&self, mut file: Output) -> Result<()> {
        let json = serde_json::to_string_pretty(self).expect("the statistics are serializable");
        match writeln!(file, "{json}").err().and(file.take_failure()) {
            Some(error) => Err(error.into()),
            None => Ok(file.commit()?),
        }
    }
}
