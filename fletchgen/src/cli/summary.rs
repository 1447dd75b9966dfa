//! The labelled lines in which `generate` and `explain` describe a design.

use std::fmt::{Display, Write};

use fletchgen::{Design, LoadableDesign, Matcher, Settings, StreamDesign};
use fletchgen_regex::loadable::BANK_CELLS;
use fletchgen_runtime::kernel::{Manifest, PageKernel};

#[derive(Default)]
pub struct Summary(String);

impl Summary {
    pub fn add_line(&mut self, label: &str, value: impl Display) {
        let _ = writeln!(self.0, "{label:>12}  {value}");
    }

    /// Adds the throughput and the area of `design`, and the reason if it is narrower than the bus.
    pub fn add_fixed_design(&mut self, design: &Design) {
        self.add_throughput(design.bytes_per_cycle(), design.settings());
        if let Some(reason) = design.narrowing_reason() {
            self.add_line("narrowed", format!("{reason}. Raise --max-luts for the full width."));
        }
        let lut_count = design.matchers().iter().map(Matcher::estimated_luts).sum();
        self.add_area(lut_count, design.matchers().iter().map(Matcher::latency).max().unwrap_or(0));
    }

    /// Adds the throughput, the capacity and the area of `design`.
    pub fn add_loadable_design(&mut self, design: &LoadableDesign) {
        self.add_throughput(design.bytes_per_cycle(), design.settings());
        self.add_line("capacity", format!("{} banks of {BANK_CELLS} cells", design.bank_count()));
        self.add_area(design.estimated_luts(), design.latency());
    }

    /// Adds the throughput, the latency, the area and the result bits of `design`.
    pub fn add_stream_design(&mut self, design: &StreamDesign) {
        let (bus_width, matcher, query) =
            (design.settings().bus_width, design.matcher(), design.query());
        let byte_count = bus_width / 8;
        self.add_line(
            "throughput",
            format!("{byte_count} bytes and up to 1 packet per cycle, on a {bus_width}-bit stream"),
        );
        self.add_line("latency", format!("{} cycles from tlast to the result", design.latency()));
        self.add_area(matcher.estimated_luts(), matcher.latency());
        for (index, output) in query.outputs().iter().enumerate() {
            self.add_line(&format!("bit {index}"), query.describe_condition(&output.condition));
        }
    }

    /// Adds the lanes of a Parquet kernel, and the total area of their matchers.
    pub fn add_parquet_kernel(&mut self, manifest: &Manifest) {
        let Some(kernel) = manifest.page_kernel() else { return };
        let (lane_count, bus_width) = (kernel.lane_count, manifest.bus_width);
        let lane_bytes = PageKernel::LANE_BYTES;
        self.add_line(
            "page lanes",
            format!(
                "{lane_count}, each up to {lane_bytes} bytes per cycle, on a {bus_width}-bit bus"
            ),
        );
        if kernel.is_loadable() {
            self.add_line(
                "capacity",
                format!("{} banks of {BANK_CELLS} cells", kernel.group_count),
            );
        }
        self.add_area(
            u64::from(lane_count) * kernel.matcher.estimated_luts,
            kernel.matcher.latency,
        );
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    fn add_throughput(&mut self, bytes_per_cycle: u32, settings: &Settings) {
        let row_rate = match settings.rows_per_cycle {
            1 => "1 row".to_owned(),
            row_count => format!("up to {row_count} rows"),
        };
        let bus_width = settings.bus_width;
        self.add_line(
            "throughput",
            format!("{bytes_per_cycle} bytes and {row_rate} per cycle, on a {bus_width}-bit bus"),
        );
    }

    fn add_area(&mut self, lut_count: u64, latency: u32) {
        let area = format!(
            "about {lut_count} LUTs (UltraScale+, estimated), in {latency} pipeline stages"
        );
        self.add_line("matcher", area);
    }
}
