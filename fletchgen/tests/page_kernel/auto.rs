//! The kernel library, the `auto` back end and `explain` with a Parquet kernel.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use fletchgen::{ParquetDesign, Settings};
use fletchgen_runtime::auto::{self, Device, DeviceCandidate, Hardware};
use fletchgen_runtime::device::Pipeline;
use fletchgen_runtime::library::Library;
use fletchgen_runtime::{Error, Filter, Pattern, Query, Subject};
use fletchgen_scan::{Emit, Scan};
use fletchgen_sim::{InjectedFault, Options};
use parquet::basic::{Compression, Encoding};

use crate::files::{create_properties, create_table};
use crate::fixture::{create_kernel, create_query, write_kernel};
use crate::scans::{create_scan, open_table};
use crate::support::fixture::KernelFixture;
use crate::support::{TestDirectory, capture_output};

fn create_table_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_parquet("table.parquet", &create_table(800, true), create_properties().build());
    directory
}

fn create_page_candidate(open_time: Duration, options: Options) -> DeviceCandidate {
    let kernel = create_kernel();
    let (manifest, hardware) = (kernel.read_manifest(), Hardware::default());
    let device = Device { backend: "sim".into(), manifest, hardware, open_time };
    let open = move || Ok(Pipeline::from_platform(Box::new(kernel.open_simulator(&options)?)));
    DeviceCandidate { device, open: Box::new(open) }
}

/// Returns a candidate that fails to open, and its number of attempts.
fn create_failing_candidate<D>(kernel: &KernelFixture<D>) -> (DeviceCandidate, Arc<AtomicUsize>) {
    let (manifest, hardware) = (kernel.read_manifest(), Hardware::default());
    let device = Device { backend: "sim".into(), manifest, hardware, open_time: Duration::ZERO };
    let open_count = Arc::<AtomicUsize>::default();
    let counter = open_count.clone();
    let open = move || {
        counter.fetch_add(1, Relaxed);
        Err(Error::Device("there is no card".into()))
    };
    (DeviceCandidate { device, open: Box::new(open) }, open_count)
}

fn create_auto_filter(
    query: Query,
    cpu_bytes_per_second: f64,
    candidates: Vec<DeviceCandidate>,
) -> Filter {
    let cpu_bytes_per_second = Some(cpu_bytes_per_second);
    Filter::auto(query, auto::Options { cpu_bytes_per_second, candidates, ..Default::default() })
        .unwrap()
}

fn open_auto_filter(cpu_bytes_per_second: f64, open_time: Duration, options: Options) -> Filter {
    let candidates = vec![create_page_candidate(open_time, options)];
    create_auto_filter(create_query(), cpu_bytes_per_second, candidates)
}

/// Returns the indices of the selected rows, and the pages that the device has decoded so far.
fn scan_table(directory: &TestDirectory, filter: &Filter) -> (Vec<u8>, u64) {
    let mut output = Vec::new();
    create_scan(filter).run(open_table(directory), &mut output).unwrap();
    (output, filter.get_page_matcher().map_or(0, |matcher| matcher.get_stats().device_pages))
}

#[test]
fn auto_opens_a_faster_device_once_its_open_time_is_amortized() {
    let directory = create_table_directory();
    let (expected, _) = scan_table(&directory, &Filter::new(create_query()).unwrap());
    assert!(!expected.is_empty());

    let filter = open_auto_filter(1e12, Duration::ZERO, Options::default());
    assert_eq!((scan_table(&directory, &filter), filter.backend()), ((expected.clone(), 0), "cpu"));

    // At this rate, the CPU takes one second per scan.
    let workload = open_table(&directory).measure_pages(&create_query()).unwrap();
    let open_time = Duration::from_millis(1500);
    let filter =
        open_auto_filter(workload.uncompressed_bytes as f64, open_time, Options::default());
    for device_pages in [0, 8, 16] {
        assert_eq!(scan_table(&directory, &filter), (expected.clone(), device_pages));
    }
    assert_eq!(filter.backend(), "sim");
}

#[test]
fn auto_falls_back_to_the_cpu_and_backs_off_after_a_device_error() {
    let directory = create_table_directory();
    let (expected, _) = scan_table(&directory, &Filter::new(create_query()).unwrap());
    let injected_faults = vec![Some(InjectedFault::ReadError(20))];
    let filter =
        open_auto_filter(1.0, Duration::ZERO, Options { injected_faults, ..Options::default() });
    for _ in 0..2 {
        assert_eq!(scan_table(&directory, &filter), (expected.clone(), 0));
        assert_eq!(filter.device_usage().unwrap().launch_count, 1);
    }
}

#[test]
fn auto_selects_an_array_kernel_for_the_files_that_no_lane_takes() {
    let snappy_directory = create_table_directory();
    let (expected, _) = scan_table(&snappy_directory, &Filter::new(create_query()).unwrap());
    let array_kernel = KernelFixture::new(create_query(), Settings::default());
    let delta_properties = || create_properties().set_encoding(Encoding::DELTA_BYTE_ARRAY);
    for properties in [
        create_properties().set_compression(Compression::ZSTD(Default::default())),
        delta_properties(),
        // A lane would take only the dictionary page of each row group.
        delta_properties().set_dictionary_enabled(true).set_dictionary_page_size_limit(100),
    ] {
        let directory = TestDirectory::new();
        directory.write_parquet("table.parquet", &create_table(800, true), properties.build());
        let mut page_candidate = create_page_candidate(Duration::ZERO, Options::default());
        page_candidate.device.hardware.reload_time = Duration::from_secs(1 << 30);
        let (array_candidate, open_count) = create_failing_candidate(&array_kernel);
        let filter = create_auto_filter(create_query(), 1.0, vec![page_candidate, array_candidate]);

        assert_eq!(scan_table(&snappy_directory, &filter), (expected.clone(), 8));
        assert_eq!(open_count.load(Relaxed), 0);
        assert_eq!(scan_table(&directory, &filter), (expected.clone(), 0));
        assert_eq!(open_count.load(Relaxed), 1);
        // The array kernel has evicted the Parquet kernel, whose reload is not amortized.
        assert_eq!(scan_table(&snappy_directory, &filter), (expected.clone(), 0));
    }
}

#[test]
fn auto_does_not_count_the_decompression_of_written_values_as_saved() {
    let directory = create_table_directory();
    // At this rate, the CPU takes one second per scan.
    let workload = open_table(&directory).measure_pages(&create_query()).unwrap();
    let open_time = Duration::from_millis(500);
    for (emit, is_opened) in [(Emit::Indices, true), (Emit::Rows, false)] {
        let filter =
            open_auto_filter(workload.uncompressed_bytes as f64, open_time, Options::default());
        let scan = Scan { emit, ..create_scan(&filter) };
        scan.run(open_table(&directory), &mut Vec::new()).unwrap();
        assert_eq!(filter.get_page_matcher().is_some(), is_opened);
    }
}

#[test]
fn auto_declines_a_loadable_kernel_whose_program_is_inexact() {
    let directory = create_table_directory();
    let kernel =
        write_kernel(ParquetDesign::new_loadable(1, Some(1), Settings::default()).unwrap());
    for (regex, expected_count) in [("x[0-9]", 1), (r"x\d", 0)] {
        let (candidate, open_count) = create_failing_candidate(&kernel);
        let query = Query::any_of([Pattern::regex(regex)], Subject::Text);
        scan_table(&directory, &create_auto_filter(query, 1.0, vec![candidate]));
        assert_eq!(open_count.load(Relaxed), expected_count, "{regex}");
    }
}

#[test]
fn library_finds_a_parquet_kernel_only_for_its_query() {
    let directory = TestDirectory::new();
    let library = Library::open(Some(directory.path("library")));
    library.add_kernel(create_kernel().directory.path()).unwrap();
    let entries = library.find_entries(&create_query()).unwrap();
    assert!(entries[0].describe_query().ends_with("in Parquet pages"));
    assert!(!entries[0].name.starts_with("loadable"));
    let other_query = Query::any_of([Pattern::regex("ab+c")], Subject::Text);
    assert!(library.find_entries(&other_query).unwrap().is_empty());
}

#[test]
fn explain_models_the_rate_of_the_pages_of_a_sample() {
    let directory = create_table_directory();
    directory.write("table.txt", "abc\n");
    let explain = |sample: &str| {
        let arguments = format!("explain --regex ab+c --link-rate 0.5 --sample {sample}");
        capture_output(&mut directory.create_command(&arguments)).into_text()
    };
    let text = explain("table.parquet --column text");
    // The link is the limit, so the rate is the link's times the compression ratio.
    let workload = open_table(&directory).measure_pages(&create_query()).unwrap();
    let ratio = workload.uncompressed_bytes as f64 / workload.compressed_bytes as f64;
    let core_count = workload.core_seconds * 0.5e9 / workload.compressed_bytes as f64;
    let expected = format!(
        "24 lanes takes 8 pages, compressed {ratio:.1} to 1, at {:.1} GB/s of text; one card \
         replaces {core_count:.1} cores",
        0.5 * ratio
    );
    assert!(ratio > 1.2 && text.contains(&expected), "{expected}: {text}");
    assert!(text.contains("choice  cpu (for arrays, not for Parquet pages)"), "{text}");
    assert!(!explain("table.txt").contains("Parquet kernel"));
}
