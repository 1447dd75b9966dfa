//! Compares simulated cycle counts with the ideal of one beat per 64 bytes of values, offsets and
//! validity. Cycle counts do not depend on the host. With `--nocapture`, prints the table in the
//! docs.

use arrow_array::{Array, ArrayRef, GenericStringArray, OffsetSizeTrait, StringArray};
use fastrand::Rng;
use fletchgen::Backend;
use fletchgen::workload::PATTERN_A;
use fletchgen_runtime::{Format, column};
use fletchgen_sim::Options;
use fletchgen_test_support::select_test_size;

use crate::support::fixture::KernelFixture;

const VALUE_BYTES: usize = 4_000_000;
const MATCHING_TEXT: &str = "teratide diving subsurface";

/// Generates rows until their total length reaches [`VALUE_BYTES`]. `describe_row` returns a row's
/// length and whether it matches, or `None` for a null.
fn generate_column<O: OffsetSizeTrait>(
    mut describe_row: impl FnMut(&mut Rng, usize) -> Option<(usize, bool)>,
) -> ArrayRef {
    let (mut rng, mut byte_count) = (Rng::with_seed(7), 0);
    let rows = (0..).map_while(|row_index| {
        let row = describe_row(&mut rng, row_index).map(|(length, is_match)| {
            format!("{:.<length$.length$}", if is_match { MATCHING_TEXT } else { "" })
        });
        let is_below_target = byte_count < VALUE_BYTES;
        byte_count += row.as_ref().map_or(0, String::len);
        is_below_target.then_some(row)
    });
    std::sync::Arc::new(rows.collect::<Vec<_>>().into_iter().collect::<GenericStringArray<O>>())
}

fn sample_exponential(rng: &mut Rng, mean: f64) -> usize {
    (-(mean + 0.5) * (1.0 - rng.f64()).ln()) as usize
}

/// Returns the ideal and the measured cycle count for filtering `column`.
fn measure_cycles<D>(
    fixture: &KernelFixture<D>,
    column: &ArrayRef,
    format: Format,
    is_inverted: bool,
    misalignment: u8,
) -> (u64, u64) {
    let filter = fixture.open_filter(&Backend::Sim, Options { misalignment, ..Options::default() });
    if is_inverted {
        filter.select_inverted(column, format)
    } else {
        filter.select(column, format)
    }
    .unwrap();
    let offset_bytes = column.to_data().buffers()[0].len();
    let validity_bytes = column.nulls().map_or(0, |nulls| nulls.len() / 8);
    let ideal_cycles =
        (column::count_value_bytes(column).unwrap() + offset_bytes + validity_bytes) / 64;
    (ideal_cycles as u64, filter.device_usage().unwrap().cycle_count.unwrap())
}

#[test]
fn fixed_kernel_uses_95_percent_of_bus_bandwidth() {
    check_throughput(&KernelFixture::from_regex(PATTERN_A), select_test_size(7, 1) as usize);
}

/// Each measurement includes the cycles for loading the program.
#[test]
fn loadable_kernel_uses_95_percent_of_bus_bandwidth() {
    check_throughput(
        &KernelFixture::with_default_banks(PATTERN_A),
        select_test_size(21, 1) as usize,
    );
}

fn check_throughput<D>(fixture: &KernelFixture<D>, address_step: usize) {
    let baseline_column = generate_column::<i32>(|rng, _| Some((100, rng.u8(..20) == 0)));
    let short_rows = generate_column::<i32>(|rng, _| Some((sample_exponential(rng, 16.0), false)));
    let nullable_rows = generate_column::<i32>(|rng, _| {
        (rng.u8(..10) > 0).then(|| (sample_exponential(rng, 18.0), false))
    });
    let workloads = [
        ("100-byte rows, 5% match", baseline_column.clone(), false),
        ("100-byte rows, none match", generate_column::<i32>(|_, _| Some((100, false))), false),
        ("100-byte rows, all match", generate_column::<i32>(|_, _| Some((100, true))), false),
        ("16-byte rows", generate_column::<i32>(|_, _| Some((16, false))), false),
        ("random lengths, mean 16", short_rows.clone(), false),
        ("random lengths, mean 16, all selected", short_rows, true),
        (
            "random lengths, mean 16, 64-bit offsets",
            generate_column::<i64>(|rng, _| Some((sample_exponential(rng, 16.0), false))),
            false,
        ),
        (
            "mean 16, 10% nulls, sliced at row 37",
            nullable_rows.slice(37, nullable_rows.len() - 37),
            true,
        ),
        (
            "mean 16: 99 empty rows, then 1,600 bytes",
            generate_column::<i32>(|_, row_index| {
                Some((usize::from(row_index % 100 == 0) * 1600, false))
            }),
            false,
        ),
        (
            "mean 16: 5,000 nulls, then 5,000 rows",
            generate_column::<i32>(|_, row_index| {
                (row_index / 5000 % 2 == 0).then_some((32, true))
            }),
            false,
        ),
        ("4,100-byte rows", generate_column::<i32>(|rng, _| Some((4100, rng.bool()))), false),
    ];
    println!("| Column | Ideal | Selection vector | Bitmap |\n|---|--:|--:|--:|");
    let mut failed_workloads: Vec<&str> = Vec::new();
    for (name, column, is_inverted) in &workloads {
        let [(ideal_cycles, indices_cycles), (_, bitmap_cycles)] =
            [Format::Indices, Format::Bitmap]
                .map(|format| measure_cycles(fixture, column, format, *is_inverted, 0));
        let format_cycles = |cycle_count: u64| {
            format!("{cycle_count} ({:.1}%)", 100.0 * ideal_cycles as f64 / cycle_count as f64)
        };
        println!(
            "| {name} | {ideal_cycles} | {} | {} |",
            format_cycles(indices_cycles),
            format_cycles(bitmap_cycles)
        );
        failed_workloads
            .extend((indices_cycles.max(bitmap_cycles) * 95 > ideal_cycles * 100).then_some(*name));
    }

    for (name, column) in
        [("100-byte rows", &baseline_column), ("mean 16 with nulls", &workloads[7].1)]
    {
        let (ideal_cycles, max_cycles) = (1..64)
            .step_by(address_step)
            .map(|misalignment| {
                measure_cycles(fixture, column, Format::Indices, true, misalignment)
            })
            .max()
            .unwrap();
        println!(
            "| {name}, worst address modulo 64 | {ideal_cycles} | {max_cycles} ({:.1}%) | |",
            100.0 * ideal_cycles as f64 / max_cycles as f64
        );
        assert!(max_cycles * 95 <= ideal_cycles * 100);
    }
    assert!(failed_workloads.is_empty(), "bus utilization is below 95%: {failed_workloads:?}");
}

#[test]
fn launch_overhead_is_at_most_1000_cycles() {
    let fixture = KernelFixture::from_regex(PATTERN_A);
    for row_count in [1, 1000, 40_000] {
        let column: ArrayRef = std::sync::Arc::new(StringArray::from_iter(
            (0..row_count).map(|row| (row != 1).then(|| format!("{MATCHING_TEXT:.<100}"))),
        ));
        let (ideal_cycles, cycle_count) =
            measure_cycles(&fixture, &column, Format::Indices, false, 0);
        println!(
            "{row_count} rows take {cycle_count} cycles, {} over the ideal",
            cycle_count - ideal_cycles
        );
        assert!(cycle_count <= ideal_cycles + 1000);
    }
}
