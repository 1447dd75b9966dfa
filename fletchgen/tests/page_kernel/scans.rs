//! Scans with a Parquet kernel that do not measure values, and so may skip pages, against the CPU.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::{RecordBatch, StringArray};
use fletchgen::Backend;
use fletchgen_runtime::Filter;
use fletchgen_runtime::device::PageStats;
use fletchgen_scan::{
    Emit, FileFormat, Inputs, ReadOptions, RowOptions, Scan, StreamOptions, scan_files,
};
use fletchgen_sim::{InjectedFault, Options};
use parquet::file::properties::WriterPropertiesBuilder;

use crate::files::{create_properties, create_table};
use crate::fixture::{create_kernel, create_query};
use crate::support::{TestDirectory, create_record_batch};

/// A launch has 32 KiB of overhead, so the remainder holds only a few pages.
const SMALL_MEMORY_BYTES: usize = 38 << 10;

pub fn open_table(directory: &TestDirectory) -> Inputs {
    let paths = [directory.path("table.parquet")];
    Inputs::open(&paths, &ReadOptions::default(), &["text".into()]).unwrap()
}

/// Returns a scan on four threads that writes indices, or rows as CSV.
pub fn create_scan(filter: &Filter) -> Scan<'_> {
    Scan {
        filter,
        invert: false,
        emit: Emit::Indices,
        rows: RowOptions { format: Some(FileFormat::Csv), ..RowOptions::default() },
        match_query: None,
        limit: None,
        threads: NonZeroUsize::new(4),
        measures_values: false,
        progress: &|_| {},
    }
}

fn write_table(table: &RecordBatch, properties: WriterPropertiesBuilder) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_parquet("table.parquet", table, properties.build());
    directory
}

fn get_page_stats(filter: &Filter) -> PageStats {
    filter.get_page_matcher().unwrap().get_stats()
}

/// Asserts that the kernel and the CPU write the same rows, and returns the kernel's filter.
#[track_caller]
fn compare_rows_with_cpu(
    directory: &TestDirectory,
    options: Options,
    limit: Option<u64>,
) -> Filter {
    let filter = create_kernel().open_filter(&Backend::Sim, options);
    let [expected, actual] = [&Filter::new(create_query()).unwrap(), &filter].map(|filter| {
        let (scan, mut output) =
            (Scan { emit: Emit::Rows, limit, ..create_scan(filter) }, Vec::new());
        let totals = scan.run(open_table(directory), &mut output).unwrap();
        (String::from_utf8(output).unwrap(), totals.matches)
    });
    assert_eq!(actual, expected);
    assert!(limit.map_or(actual.1 > 0, |limit| actual.1 == limit), "{} matches", actual.1);
    filter
}

#[test]
fn small_device_memory_divides_a_column_into_several_launches() {
    let directory = write_table(&create_table(1600, true), create_properties());
    let options = Options { memory_bytes: SMALL_MEMORY_BYTES, ..Options::default() };
    let filter = compare_rows_with_cpu(&directory, options.clone(), None);
    let stats = get_page_stats(&filter);
    assert_eq!((stats.device_pages, stats.host_pages), (16, 0));
    assert!(filter.device_usage().unwrap().launch_count > 2);

    let stats = get_page_stats(&compare_rows_with_cpu(&directory, options, Some(150)));
    assert!(stats.device_pages > 0 && stats.host_pages == 0, "{stats:?}");
}

#[test]
fn keys_with_nulls_are_read_only_if_their_dictionary_has_a_match() {
    // Only the second of the three row groups has a match.
    let values = (0..1200).map(|index| match index % 3 {
        0 => None,
        1 if index / 400 == 1 => Some("abc"),
        _ => Some("none"),
    });
    let table = create_record_batch([("text", Arc::new(StringArray::from_iter(values)))]);
    let directory = write_table(&table, create_properties().set_dictionary_enabled(true));
    let stats = get_page_stats(&compare_rows_with_cpu(&directory, Options::default(), None));
    assert_eq!((stats.device_pages, stats.host_pages), (3, 4));
}

#[test]
fn failed_launch_is_not_repeated_by_other_threads() {
    let directory = write_table(&create_table(1600, true), create_properties());
    let injected_faults = vec![Some(InjectedFault::ReadError(20))];
    let options = Options { injected_faults, ..Options::default() };
    let filter = create_kernel().open_filter(&Backend::Sim, options);
    let error = create_scan(&filter).run(open_table(&directory), &mut Vec::new()).unwrap_err();
    assert!(!error.is_bad_input(), "{error}");
    assert_eq!(filter.device_usage().unwrap().launch_count, 1);
}

#[test]
fn scan_files_sends_pages_to_the_kernel() {
    let directory = write_table(&create_table(800, true), create_properties());
    let filter = Arc::new(create_kernel().open_filter(&Backend::Sim, Options::default()));
    let cpu_filter = Arc::new(Filter::new(create_query()).unwrap());
    let [expected, actual] = [cpu_filter, filter.clone()].map(|filter| {
        let stream = scan_files(open_table(&directory), filter, StreamOptions::default()).unwrap();
        let batches = Vec::from_iter(stream.map(Result::unwrap));
        arrow_select::concat::concat_batches(batches[0].schema_ref(), &batches).unwrap()
    });
    assert_eq!(actual, expected);
    let stats = get_page_stats(&filter);
    assert_eq!((stats.device_pages, stats.host_pages), (8, 0));
}
