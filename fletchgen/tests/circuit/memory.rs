//! Checks that a filter saturates the bus at the read latency for which it was generated. With
//! `--nocapture`, prints the table in the docs.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray};
use fastrand::Rng;
use fletchgen::workload::PATTERN_A;
use fletchgen::{Backend, Settings};
use fletchgen_runtime::{Format, Pattern, Query, Subject, column};
use fletchgen_sim::Options;

use crate::support::fixture::KernelFixture;

const VALUE_BYTES: usize = 8_000_000;
const MATCHING_TEXT: &str = "teratide diving subsurface";

/// Returns the bus utilization, in percent, while filtering `column`.
fn measure_bus_utilization(fixture: &KernelFixture, column: &StringArray, options: Options) -> f64 {
    let filter = fixture.open_filter(&Backend::Sim, options);
    let array: ArrayRef = Arc::new(column.clone());
    let selection = filter.select(&array, Format::Indices).unwrap();
    let is_match = |row: &Option<&str>| row.is_some_and(|text| text.starts_with(MATCHING_TEXT));
    assert_eq!(selection.indices().len(), column.iter().filter(is_match).count());

    let validity_bytes = column.nulls().map_or(0, |nulls| nulls.len() / 8);
    let byte_count = column::count_value_bytes(&array).unwrap() + 4 * column.len() + validity_bytes;
    let cycle_count = filter.device_usage().unwrap().cycle_count.unwrap();
    100.0 * (byte_count / 64) as f64 / cycle_count as f64
}

/// Checks long rows, and short rows with nulls, on a kernel with `settings`.
fn check_bus_utilization(settings: Settings, options: &Options) {
    let label = format!(
        "{} | {} | {}",
        options.latency, settings.burst_beats, options.max_outstanding_bursts
    );
    let query = Query::any_of([Pattern::regex(PATTERN_A)], Subject::Text);
    let (fixture, mut rng) = (KernelFixture::new(query, settings), Rng::with_seed(7));
    let long_rows = StringArray::from_iter_values((0..VALUE_BYTES / 100).map(|row_index| {
        format!("{:.<100}", if row_index % 20 == 0 { MATCHING_TEXT } else { "" })
    }));
    let short_rows = StringArray::from_iter((0..VALUE_BYTES / 18).map(|_| {
        (rng.u8(..10) > 0)
            .then(|| format!("{MATCHING_TEXT:.<length$.length$}", length = rng.usize(..=40)))
    }));
    let percentages = [long_rows, short_rows]
        .map(|column| measure_bus_utilization(&fixture, &column, options.clone()));
    println!("| {label} | {:.1}% | {:.1}% |", percentages[0], percentages[1]);
    assert!(percentages.iter().all(|&percent| percent >= 95.0), "{label}: {percentages:?}");
}

#[test]
fn default_kernel_uses_95_percent_of_bus_at_read_latency_500() {
    check_bus_utilization(Settings::default(), &Options { latency: 500, ..Options::default() });
}

#[test]
#[ignore = "slow: make test-long"]
fn kernel_with_read_latency_1000_uses_95_percent_of_bus() {
    check_bus_utilization(
        Settings { read_latency: 1000, ..Settings::default() },
        &Options { latency: 1000, ..Options::default() },
    );
}

#[test]
#[ignore = "slow: make test-long"]
fn long_bursts_use_95_percent_of_bus_with_8_outstanding_bursts() {
    check_bus_utilization(
        Settings { burst_beats: 64, ..Settings::default() },
        &Options { latency: 250, max_outstanding_bursts: 8, ..Options::default() },
    );
}
