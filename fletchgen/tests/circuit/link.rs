//! Throughput of the driver's pipeline on a simulated link. Time is simulated, so the results do
//! not depend on the host. With `--nocapture`, prints the table in the docs.

use std::num::NonZeroUsize;
use std::time::Duration;

use arrow_array::RecordBatch;
use fletchgen::workload::{PATTERN_A, Workload};
use fletchgen_runtime::device::{ComputeUnit, Overlap};
use fletchgen_runtime::{Filter, Format};
use fletchgen_sim::{Link, Options};

use crate::support::fixture::KernelFixture;

/// Approximates PCIe 3.0 x16 with a kernel clock of 250 MHz.
pub const PCIE_LINK: Link =
    Link { bytes_per_second: 12e9, latency: Duration::from_micros(10), clock_hz: 250e6 };
const WORKLOAD: Workload =
    Workload { row_count: 1_000_000, row_bytes: 100, match_fraction: 0.05, seed: 1 };

/// Returns the throughput of the column's values and offsets as a fraction of the total link
/// bandwidth. `topology` is the card count, the units per card and the launch queues per unit.
fn measure_link_utilization(
    fixture: &KernelFixture,
    batch: &RecordBatch,
    link: Link,
    topology: [u32; 3],
) -> f64 {
    let ([card_count, unit_count, queue_count], column) = (topology, batch.column(1));
    let units = (0..card_count).flat_map(|card_index| {
        (0..unit_count).map(move |index| ComputeUnit { card: card_index, index })
    });
    let overlap = Overlap {
        queue_count: NonZeroUsize::new(queue_count as usize).unwrap(),
        ..Overlap::default()
    };
    let (manifest, query) = (fixture.read_manifest(), &fixture.query);
    let open_simulator = || fixture.open_simulator(&Options::default());
    let (pipeline, clock) = link.connect(&Vec::from_iter(units), overlap, open_simulator).unwrap();

    let filters =
        [Filter::on_pipeline(query.clone(), manifest, pipeline), Filter::new(query.clone())];
    let [device_selection, cpu_selection] =
        filters.map(|filter| filter.unwrap().select(column, Format::Indices));
    assert_eq!(device_selection.unwrap().indices(), cpu_selection.unwrap().indices());

    let byte_count = batch.num_rows() * (WORKLOAD.row_bytes + size_of::<i32>());
    let rate = byte_count as f64 / clock.elapsed().as_secs_f64();
    let utilization = rate / link.bytes_per_second / f64::from(card_count);
    let (link_rate, rate, percent) = (link.bytes_per_second / 1e9, rate / 1e9, 100.0 * utilization);
    let row_label = format!(
        "{} MB | {card_count} x {link_rate} GB/s | {unit_count} | {queue_count}",
        byte_count / 1_000_000
    );
    println!("| {row_label} | {rate:.2} GB/s | {percent:.1}% |");
    utilization
}

#[test]
fn overlapped_transfers_use_90_percent_of_link_bandwidth() {
    let fixture = KernelFixture::from_regex(PATTERN_A);
    let batch = WORKLOAD.generate_batches(WORKLOAD.row_count).unwrap().next().unwrap();
    let measure_full_batch =
        |link, topology| measure_link_utilization(&fixture, &batch, link, topology);
    let measure_quarter_batch = |link, topology| {
        measure_link_utilization(&fixture, &batch.slice(0, 250_000), link, topology)
    };
    let (queue_count, fast_link) =
        (Overlap::default().queue_count.get() as u32, Link { bytes_per_second: 24e9, ..PCIE_LINK });

    println!(
        "| Column | Links | Units per card | Queues per unit | Throughput | Link utilization |"
    );
    println!("|--:|--:|--:|--:|--:|--:|");
    assert!((0.9..1.0).contains(&measure_full_batch(PCIE_LINK, [1, 1, queue_count])));
    assert!((0.85..1.0).contains(&measure_full_batch(PCIE_LINK, [2, 1, queue_count])));
    assert!((0.85..1.0).contains(&measure_full_batch(fast_link, [1, 2, queue_count])));
    assert!(
        measure_quarter_batch(fast_link, [1, 1, queue_count]) < 16.0 / 24.0,
        "one unit processes at most 16 GB/s"
    );
    assert!(
        measure_quarter_batch(PCIE_LINK, [1, 1, 1]) < 0.6,
        "without overlap, the link is idle while the kernel runs"
    );
}
