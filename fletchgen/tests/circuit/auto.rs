//! Compares the cost model with simulated devices. Device time is simulated and the CPU throughput
//! is fixed, so the results do not depend on the host. With `--nocapture`, prints the statistics in
//! the docs.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arrow_array::{ArrayRef, BooleanArray};
use arrow_cast::cast;
use arrow_schema::DataType;
use arrow_select::nullif::nullif;
use fletchgen::Settings;
use fletchgen::workload::{PATTERN_A, Workload};
use fletchgen_runtime::auto::{self, CardRegistry, Device, DeviceCandidate, Hardware, Planner};
use fletchgen_runtime::column::BatchSize;
use fletchgen_runtime::device::{ComputeUnit, Overlap, Pipeline};
use fletchgen_runtime::{Filter, Format, Joiner, Pattern, Query, Subject};
use fletchgen_sim::{Clock, InjectedFault, Link, Options};
use fletchgen_test_support::select_test_size;

use crate::link::PCIE_LINK;
use crate::loadable::generate_small_loadable_kernel;
use crate::support::fixture::KernelFixture;

const SLOW_LINK: Link =
    Link { bytes_per_second: 1e9, latency: Duration::from_micros(50), clock_hz: 250e6 };

/// A kernel on simulated cards.
struct SimulatedDevice {
    device: Device,
    connect_link: Box<dyn Fn() -> (Pipeline, Clock) + Send + Sync>,
}

impl SimulatedDevice {
    fn new<D: Send + Sync + 'static>(
        fixture: KernelFixture<D>,
        link: Link,
        card_count: u32,
        options: Options,
    ) -> Self {
        let Link { bytes_per_second: link_bytes_per_second, latency, clock_hz } = link;
        let hardware = Hardware {
            card_count,
            link_bytes_per_second,
            latency,
            clock_hz,
            ..Hardware::default()
        };
        let device = Device {
            backend: "sim".into(),
            manifest: fixture.read_manifest(),
            hardware,
            open_time: Duration::ZERO,
        };
        let units = Vec::from_iter(
            (0..card_count).map(|card_index| ComputeUnit { card: card_index, index: 0 }),
        );
        let connect_link = move || {
            link.connect(&units, Overlap::default(), || fixture.open_simulator(&options)).unwrap()
        };
        Self { device, connect_link: Box::new(connect_link) }
    }

    /// Returns the simulated time in seconds to filter each of `batches` into its selection format.
    /// A warm-up batch first loads the program on each launch queue.
    fn measure_seconds(&self, batches: &[(&ArrayRef, Format)]) -> Vec<f64> {
        let (pipeline, clock) = (self.connect_link)();
        let filter =
            Filter::on_pipeline(create_query(), self.device.manifest.clone(), pipeline).unwrap();
        filter.select(&batches[0].0.slice(0, 1), Format::Bitmap).unwrap();
        let durations = batches.iter().map(|&(batch, format)| {
            let start_time = clock.elapsed();
            filter.select(batch, format).unwrap();
            (clock.elapsed() - start_time).as_secs_f64()
        });
        durations.collect()
    }

    /// Returns a device candidate that increments `open_count` each time it is opened.
    fn into_candidate(
        self,
        open_duration: Duration,
        open_count: &Arc<AtomicUsize>,
    ) -> DeviceCandidate {
        let open_count = open_count.clone();
        let open_pipeline = move || {
            open_count.fetch_add(1, Relaxed);
            Ok((self.connect_link)().0)
        };
        DeviceCandidate {
            device: Device { open_time: open_duration, ..self.device },
            open: Box::new(open_pipeline),
        }
    }
}

fn create_query() -> Query {
    Query::any_of([Pattern::regex(PATTERN_A)], Subject::Text)
}

fn create_fixed_device(link: Link, card_count: u32) -> SimulatedDevice {
    SimulatedDevice::new(KernelFixture::from_regex(PATTERN_A), link, card_count, Options::default())
}

fn generate_column(row_count: usize, row_bytes: usize, match_fraction: f64) -> ArrayRef {
    let workload = Workload { row_count, row_bytes, match_fraction, seed: 1 };
    workload.generate_batches(row_count).unwrap().next().unwrap().column(1).clone()
}

fn open_auto_filter(cpu_rate: f64, candidates: Vec<DeviceCandidate>) -> Filter {
    let options =
        auto::Options { cpu_bytes_per_second: Some(cpu_rate), candidates, ..Default::default() };
    Filter::auto(create_query(), options).unwrap()
}

fn get_launch_count(filter: &Filter) -> u64 {
    filter.device_usage().map_or(0, |usage| usage.launch_count)
}

/// Filters `column`, compares the result with the CPU's, and returns whether a kernel was launched.
fn filter_and_detect_launch(filter: &Filter, column: &ArrayRef) -> bool {
    let initial_launch_count = get_launch_count(filter);
    let selections = [filter, &Filter::new(create_query()).unwrap()]
        .map(|filter| filter.select(column, Format::Indices).unwrap());
    assert_eq!(selections[0].indices(), selections[1].indices());
    get_launch_count(filter) > initial_launch_count
}

#[test]
fn cost_model_is_within_15_percent_and_choice_within_10_percent_of_best() {
    let workloads = [
        (10, 100, 0.05),
        (1000, 100, 0.0),
        (4000, 27, 1.0),
        (7000, 100, 0.01),
        (12_000, 100, 0.5),
        (100_000, 27, 0.9),
        (900, 4000, 0.2),
        (60_000, 100, 0.05),
        (select_test_size(20_000, 200_000) as usize, 100, 0.01),
    ];
    let mut columns = workloads.map(|(row_count, row_bytes, match_fraction)| {
        generate_column(row_count, row_bytes, match_fraction)
    });
    for column in columns.iter_mut().step_by(3) {
        let nulls = BooleanArray::from_iter((0..column.len()).map(|row| Some(row % 100 == 0)));
        *column = nullif(&cast(column, &DataType::LargeUtf8).unwrap(), &nulls).unwrap();
    }
    let cpu_filter = Filter::new(create_query()).unwrap();
    let batches = columns.map(|column| {
        (column.clone(), cpu_filter.select(&column, Format::Bitmap).unwrap().selected_count())
    });
    let generate_narrow_kernel =
        || KernelFixture::new(create_query(), Settings { bus_width: 128, ..Settings::default() });
    let (mut max_error, mut max_slowdown) = (0.0_f64, 1.0_f64);
    for link in [PCIE_LINK, SLOW_LINK] {
        let cards = [
            create_fixed_device(link, 1),
            create_fixed_device(link, 2),
            SimulatedDevice::new(generate_narrow_kernel(), link, 1, Options::default()),
            SimulatedDevice::new(
                KernelFixture::with_default_banks(PATTERN_A),
                link,
                1,
                Options::default(),
            ),
        ];
        let plan_batch =
            |(column, match_count): &(ArrayRef, usize), card_indices: &[usize], cpu_rate: f64| {
                let devices = Vec::from_iter(
                    card_indices.iter().map(|&card_index| cards[card_index].device.clone()),
                );
                let (mut planner, size) = (
                    Planner::new(&create_query(), &devices).unwrap(),
                    BatchSize::from_columns(std::slice::from_ref(column)).unwrap(),
                );
                planner.record_cpu_time(size, size.total_bytes() / cpu_rate);
                planner.record_selectivity(size, *match_count);
                planner.plan_batch(size)
            };
        let estimate_batches = |card_index| {
            batches
                .each_ref()
                .map(|batch| plan_batch(batch, &[card_index], 1e9).device_estimates[0])
        };
        let times = Vec::from_iter((0..cards.len()).map(|card_index| {
            let requests = batches
                .iter()
                .zip(estimate_batches(card_index))
                .map(|(batch, estimate)| (&batch.0, estimate.format));
            cards[card_index].measure_seconds(&Vec::from_iter(requests))
        }));

        for (card_index, times) in times.iter().enumerate() {
            let errors = estimate_batches(card_index)
                .into_iter()
                .zip(times)
                .map(|(estimate, time)| estimate.seconds / time - 1.0);
            let errors = Vec::from_iter(errors);
            println!("{} GB/s, card {card_index}: {errors:+.2?}", link.bytes_per_second / 1e9);
            max_error =
                errors.iter().fold(max_error, |max_error, error| max_error.max(error.abs()));
        }
        for (batch_index, batch) in batches.iter().enumerate() {
            for card_indices in [&[0, 1, 2, 3][..], &[0, 3], &[2, 3], &[2]] {
                for cpu_rate in (0..100).map(|step| 1e8 * 1.06_f64.powi(step)) {
                    let plan = plan_batch(batch, card_indices, cpu_rate);
                    let chosen_seconds = plan
                        .device_index
                        .map_or(plan.cpu_seconds, |index| times[card_indices[index]][batch_index]);
                    let best_seconds = card_indices
                        .iter()
                        .map(|&card_index| times[card_index][batch_index])
                        .fold(plan.cpu_seconds, f64::min);
                    max_slowdown = max_slowdown.max(chosen_seconds / best_seconds);
                }
            }
        }
    }
    println!(
        "Maximum model error: {:.1}%; maximum slowdown relative to the best back end: {:.1}%",
        100.0 * max_error,
        100.0 * (max_slowdown - 1.0)
    );
    assert!(max_error <= 0.15 && max_slowdown <= 1.10);
}

#[test]
fn each_batch_runs_on_fastest_backend() {
    let (small_column, large_column, open_count) =
        (generate_column(100, 100, 0.1), generate_column(20_000, 100, 0.1), Arc::default());
    let filter = open_auto_filter(
        2e9,
        vec![create_fixed_device(PCIE_LINK, 1).into_candidate(Duration::ZERO, &open_count)],
    );
    assert!(
        !filter_and_detect_launch(&filter, &small_column)
            && open_count.load(Relaxed) == 0
            && filter.backend() == "cpu"
    );
    assert!(
        filter_and_detect_launch(&filter, &large_column)
            && !filter_and_detect_launch(&filter, &small_column)
    );
    assert_eq!((open_count.load(Relaxed), filter.backend()), (1, "sim"));
    assert!(!filter_and_detect_launch(
        &open_auto_filter(
            2e9,
            vec![create_fixed_device(SLOW_LINK, 1).into_candidate(Duration::ZERO, &open_count)]
        ),
        &large_column
    ));
}

#[test]
fn bitstream_is_loaded_once_savings_exceed_reload_time() {
    // A batch takes 2.1 ms on the CPU, 1.2 ms on the narrow loadable kernel and 0.3 ms on the fixed
    // kernel.
    let (column, open_count) = (generate_column(20_000, 100, 0.1), Arc::default());
    let (fixed, loadable) = (
        create_fixed_device(PCIE_LINK, 1),
        SimulatedDevice::new(
            generate_small_loadable_kernel(PATTERN_A),
            PCIE_LINK,
            1,
            Options::default(),
        ),
    );
    let hashes = [&loadable, &fixed]
        .map(|card| u64::from_str_radix(&card.device.manifest.design_hash, 16).unwrap());
    let mut candidates = vec![
        fixed.into_candidate(Duration::from_millis(3), &open_count),
        loadable.into_candidate(Duration::ZERO, &open_count),
    ];
    candidates[0].device.hardware.reload_time = Duration::ZERO;
    let filter = open_auto_filter(1e9, candidates);
    let used_hashes = [(); 4].map(|()| {
        assert!(filter_and_detect_launch(&filter, &column));
        filter.device_usage().unwrap().design_hash
    });
    assert_eq!(
        (used_hashes, open_count.load(Relaxed)),
        ([hashes[0], hashes[1], hashes[1], hashes[1]], 2)
    );
}

#[test]
fn idle_filter_is_evicted_and_reloads_once_savings_exceed_reload_time() {
    let (column, card_registry, open_count) =
        (generate_column(20_000, 100, 0.1), CardRegistry::default(), Arc::default());
    let [first_filter, second_filter] = [
        create_fixed_device(PCIE_LINK, 1),
        SimulatedDevice::new(
            generate_small_loadable_kernel(PATTERN_A),
            PCIE_LINK,
            1,
            Options::default(),
        ),
    ]
    .map(|card| {
        let (candidates, card_registry) =
            (vec![card.into_candidate(Duration::ZERO, &open_count)], card_registry.clone());
        let options = auto::Options {
            cpu_bytes_per_second: Some(1e9),
            candidates,
            card_registry,
            ..Default::default()
        };
        Filter::auto(create_query(), options).unwrap()
    });
    let used_device = [&first_filter, &first_filter, &second_filter, &first_filter, &second_filter]
        .map(|filter| filter_and_detect_launch(filter, &column));
    assert_eq!((used_device, open_count.load(Relaxed)), ([true, true, true, false, true], 2));
}

#[test]
fn planner_chooses_smaller_selection_format() {
    let plan_format = |selected_count| {
        let (mut planner, size) = (
            Planner::new(&create_query(), &[create_fixed_device(PCIE_LINK, 1).device]).unwrap(),
            BatchSize::from_columns(&[generate_column(3200, 30, 0.0)]).unwrap(),
        );
        planner.record_selectivity(size, selected_count);
        planner.plan_batch(size).device_estimates[0].format
    };
    assert_eq!([plan_format(90), plan_format(110)], [Format::Indices, Format::Bitmap]);
}

#[test]
fn small_batches_are_coalesced_only_if_device_is_faster() {
    let is_coalescing = |cpu_rate, link, open_duration| {
        let (filter, mut coalescer) = (
            open_auto_filter(
                cpu_rate,
                vec![create_fixed_device(link, 1).into_candidate(open_duration, &Arc::default())],
            ),
            Joiner::default(),
        );
        coalescer.push(vec![generate_column(500, 100, 0.1)]).unwrap();
        !coalescer.is_full(&filter)
    };
    assert!(is_coalescing(1e9, PCIE_LINK, Duration::ZERO));
    assert!(
        !is_coalescing(10e9, PCIE_LINK, Duration::ZERO),
        "the copy and the upload take longer than matching on the CPU"
    );
    assert!(!is_coalescing(1e9, SLOW_LINK, Duration::ZERO));
    assert!(
        !is_coalescing(1e9, PCIE_LINK, Duration::from_secs(5)),
        "the savings do not yet exceed the reload time"
    );
}

#[test]
fn device_slower_than_its_estimate_is_no_longer_used() {
    let (column, mut card) = (generate_column(5000, 100, 0.1), create_fixed_device(SLOW_LINK, 1));
    card.device.hardware = Hardware::default();
    let filter = open_auto_filter(2e9, vec![card.into_candidate(Duration::ZERO, &Arc::default())]);
    assert_eq!(
        [(); 4].map(|()| filter_and_detect_launch(&filter, &column)),
        [true, true, false, false]
    );
}

#[test]
fn device_failure_falls_back_to_cpu_and_is_logged_once() {
    struct CapturingLogger(Mutex<Vec<String>>);
    impl log::Log for CapturingLogger {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static LOGGER: CapturingLogger = CapturingLogger(Mutex::new(Vec::new()));
    log::set_logger(&LOGGER).unwrap();
    log::set_max_level(log::LevelFilter::Warn);

    let (column, open_count) = (generate_column(3000, 100, 0.1), Arc::default());
    let create_failing_device = |faults| {
        SimulatedDevice::new(
            KernelFixture::from_regex(PATTERN_A),
            PCIE_LINK,
            1,
            Options { injected_faults: faults, ..Options::default() },
        )
    };
    let cards =
        [vec![None, Some(InjectedFault::ReadError(5))], vec![Some(InjectedFault::Hang(50))]]
            .map(create_failing_device);
    let mut candidates =
        Vec::from(cards.map(|card| card.into_candidate(Duration::ZERO, &open_count)));
    candidates[1].device.hardware.reload_time = Duration::ZERO;
    let filter = open_auto_filter(1e8, candidates);
    assert_eq!(
        [(); 5].map(|()| filter_and_detect_launch(&filter, &column)),
        [true, true, true, false, false]
    );
    let lines = LOGGER.0.lock().unwrap();
    assert!(matches!(&lines[..], [line] if line.contains("error response to a read")), "{lines:?}");
}
