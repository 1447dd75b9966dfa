//! Readers and writers sustain the bus bandwidth. With `--nocapture`, prints the table in the docs.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field};
use fletchgen::workload::Workload;
use fletchgen::{Backend, CustomKernel};
use fletchgen_runtime::custom::Report;
use fletchgen_runtime::kernel::Counter;
use fletchgen_sim::Options;

use crate::fixture::{
    CustomKernelFixture, add_metadata, create_copy_kernel, create_schema, create_stall_options,
    run_job,
};

/// 8 MiB on a 512-bit bus.
const BEAT_COUNT: usize = 1 << 17;

fn check_utilization(label: &str, report: &Report, beat_count: usize, min_percent: f64) {
    let cycle_count = report.cycle_count().unwrap();
    let percent = 100.0 * beat_count as f64 / cycle_count as f64;
    println!("| {label} | {beat_count} | {cycle_count} | {percent:.1}% |");
    assert!(percent >= min_percent, "{label}");
}

/// A copy uses both directions of the bus, so the slower direction limits its throughput.
fn check_copy_throughput(stream_count: usize, read_latency: u32, min_percent: f64) {
    let names = &["a", "b", "c", "d"][..stream_count];
    let fields: Vec<_> = names
        .iter()
        .map(|name| add_metadata(Field::new(*name, DataType::Int64, false), "fletcher_epc", 8))
        .collect();
    let fixture = CustomKernelFixture::new_pass_through(
        &CustomKernel { profile: true, read_latency, ..create_copy_kernel(fields) },
        false,
    );
    let row_count = BEAT_COUNT * 8 / stream_count;
    let create_column = |name: &&str| {
        Arc::new(Int64Array::from_iter_values(
            (0..row_count as i64).map(|row| row * i64::from(name.as_bytes()[0])),
        )) as ArrayRef
    };
    let batch =
        RecordBatch::try_from_iter(names.iter().map(|name| (name, create_column(name)))).unwrap();

    for (misalignment, first_row) in [(0, 0), (24, 5)] {
        let options = Options { misalignment, latency: read_latency, ..Options::default() };
        let accelerator = fixture.open_accelerator(Backend::Sim, options);
        let report = run_job(
            &accelerator,
            accelerator
                .job()
                .queue("in", &batch)
                .unwrap()
                .set_range("in", first_row..row_count)
                .unwrap(),
        );
        assert_eq!(
            report.batch("out").unwrap().columns(),
            batch.slice(first_row, row_count - first_row).columns()
        );
        check_utilization(
            &format!(
                "{stream_count} read and {stream_count} written, misaligned by {misalignment} bytes \
                 | {read_latency}"
            ),
            &report,
            BEAT_COUNT,
            min_percent,
        );

        for stream in &report.profile().streams {
            let [element_count, transfer_count, packet_count] =
                [Counter::Elements, Counter::Transfers, Counter::Packets]
                    .map(|counter| stream.get(counter) as usize);
            assert_eq!(
                (element_count, transfer_count, packet_count),
                (row_count - first_row, row_count / 8, 1)
            );
        }
    }
}

#[test]
fn copy_of_one_stream_uses_95_percent_of_bus() {
    check_copy_throughput(1, 500, 95.0);
}

#[test]
#[ignore = "slow: make test-long"]
fn copy_of_four_streams_uses_95_percent_of_bus() {
    check_copy_throughput(4, 500, 95.0);
}

#[test]
#[ignore = "slow: make test-long"]
fn kernels_with_read_latency_1000_use_95_percent_of_bus() {
    check_copy_throughput(1, 1000, 95.0);
    check_copy_throughput(4, 1000, 95.0);
    check_string_throughput(1000);
}

/// The kernel finishes at the first unlock, so the other streams must be nearly complete by then.
#[test]
fn streams_share_the_bus_evenly() {
    let create_field =
        |name| add_metadata(Field::new(name, DataType::Int64, false), "fletcher_epc", 8);
    let schemas =
        ["a", "b", "c", "d", "e"].map(|name| create_schema(name, "read", vec![create_field("n")]));
    let fixture = CustomKernelFixture::new(&CustomKernel {
        profile: true,
        ..CustomKernel::new("kernel", schemas.into())
    });
    fixture.set_assignment("done", "is_started and not (and is_unlock_pending)");
    let batch =
        RecordBatch::try_from_iter([("n", Arc::new(Int64Array::from_value(1, 80_000)) as _)])
            .unwrap();
    let accelerator = fixture.open_accelerator(Backend::Sim, Options::default());
    let mut job = accelerator.job();
    for name in ["a", "b", "c", "d", "e"] {
        job.queue(name, &batch).unwrap();
    }
    let report = run_job(&accelerator, &job);
    for stream in &report.profile().streams {
        assert!(stream.get(Counter::Elements) > 79_000, "{}", report.profile());
        assert!(
            stream.memory_stall_cycles() > 3 * stream.get(Counter::Transfers)
                && stream.kernel_stall_cycles() == 0
        );
    }
}

#[test]
fn strings_sustain_one_transfer_per_cycle() {
    check_string_throughput(500);
}

/// Each 100-byte string takes 2 stream transfers, but only 1.63 bus beats.
fn check_string_throughput(read_latency: u32) {
    let field = add_metadata(Field::new("string", DataType::Utf8, false), "fletcher_epc", 64);
    let kernel = CustomKernel { read_latency, ..create_copy_kernel(vec![field]) };
    let fixture = CustomKernelFixture::new_pass_through(&kernel, false);
    let row_count = 80_000;
    let batch = Workload { row_count, ..Workload::default() }
        .generate_batches(row_count)
        .unwrap()
        .next()
        .unwrap();
    let options = Options { latency: read_latency, ..Options::default() };
    let accelerator = fixture.open_accelerator(Backend::Sim, options);
    let report = run_job(&accelerator, accelerator.job().queue("in", &batch).unwrap());
    assert_eq!(&report.batch("out").unwrap()["string"], &batch["string"]);
    check_utilization(
        &format!("100-byte strings, relative to their transfer count | {read_latency}"),
        &report,
        2 * row_count,
        95.0,
    );
}

/// These settings produce the smallest FIFOs and the fewest outstanding bursts.
#[test]
fn copy_is_exact_for_extreme_burst_lengths() {
    let batch = Workload { row_count: 30, ..Workload::default() }
        .generate_batches(30)
        .unwrap()
        .next()
        .unwrap();
    for burst_beats in [8, 256] {
        let field = add_metadata(Field::new("string", DataType::Utf8, false), "fletcher_epc", 4);
        let kernel = CustomKernel {
            bus_width: Some(32),
            read_latency: 1,
            burst_beats,
            ..create_copy_kernel(vec![field])
        };
        let fixture = CustomKernelFixture::new_pass_through(&kernel, true);
        let accelerator = fixture.open_accelerator(Backend::Ghdl, create_stall_options(1));
        let report = run_job(&accelerator, accelerator.job().queue("in", &batch).unwrap());
        assert_eq!(&report.batch("out").unwrap()["string"], &batch["string"]);
    }
}
