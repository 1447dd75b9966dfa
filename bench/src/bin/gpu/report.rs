//! Prints each result as it arrives, and collects the failures.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow, ensure};

use crate::benchmark::{DeviceMeasurement, WorkloadMeasurement};

type GetCell = fn(&WorkloadMeasurement) -> Option<f64>;

const COLUMNS: [(&str, GetCell); 8] = [
    ("Resident", |row| Some(row.resident)),
    ("Pinned copy", |row| Some(row.pinned_copy)),
    ("Link, %", |row| row.link_percent),
    ("Zero-copy", |row| Some(row.zero_copy)),
    ("Resident in host", |row| Some(row.host_resident)),
    ("CPU", |row| Some(row.cpu)),
    ("Together", |row| Some(row.hybrid)),
    ("Compile, s", |row| Some(row.compile_seconds)),
];

#[derive(Default)]
pub struct Report {
    rows: Vec<WorkloadMeasurement>,
    failed_names: Vec<String>,
}

impl Report {
    pub fn print_corpus(&mut self, case_count: Result<usize>) {
        match case_count {
            Ok(case_count) => println!("Corpus: {case_count} cases pass in every layout.\n"),
            Err(error) => println!("Corpus: {}\n", self.record_failure("corpus", &error)),
        }
    }

    pub fn print_header(&self, device: &DeviceMeasurement, megabytes: u16) {
        println!(
            "GB/s on {}, for columns of {megabytes} MB. A pinned copy runs at {:.1} GB/s, opening \
             takes {:.2} s, and a batch of one row takes {:.0} µs.\n",
            device.name,
            device.pinned_bytes_per_second / 1e9,
            device.open_seconds,
            device.latency_seconds * 1e6,
        );
        println!("| Workload | {} |", COLUMNS.map(|(title, _)| title).join(" | "));
        println!("|---|{}", "--:|".repeat(COLUMNS.len()));
    }

    pub fn print_workload(&mut self, name: &str, measurement: Result<WorkloadMeasurement>) {
        match measurement {
            Ok(row) => {
                print_row(name, COLUMNS.map(|(_, get_cell)| get_cell(&row)));
                self.rows.push(row);
            }
            Err(error) => println!("| {name} | {} |", self.record_failure(name, &error)),
        }
    }

    /// Prints the geometric means of the workloads that passed. Fails if anything else failed.
    pub fn finish(self) -> Result<()> {
        let means = COLUMNS.map(|(_, get_cell)| {
            let logarithms = Vec::from_iter(self.rows.iter().filter_map(get_cell).map(f64::ln));
            (!logarithms.is_empty())
                .then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
        });
        print_row(&format!("**Geometric mean of {}**", self.rows.len()), means);
        ensure!(self.failed_names.is_empty(), "failed: {}", self.failed_names.join("; "));
        Ok(())
    }

    /// Returns `error` as one line.
    fn record_failure(&mut self, name: &str, error: &anyhow::Error) -> String {
        self.failed_names.push(name.into());
        format!("FAILED: {error:#}").replace('\n', " ")
    }
}

/// Converts a panic in `operation` to an error, so that the remaining workloads still run.
pub fn catch_panic<T>(operation: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(operation))
        .unwrap_or_else(|_| Err(anyhow!("panicked; the message is on the standard error")))
}

fn print_row(name: &str, cells: [Option<f64>; COLUMNS.len()]) {
    let format_value = |value: f64| {
        let precision = if value < 1.0 { 2 } else { usize::from(value < 100.0) };
        format!("{value:.precision$}")
    };
    println!("| {name} | {} |", cells.map(|cell| cell.map_or("".into(), format_value)).join(" | "));
}
