//! `scan_files`, and the byte ranges by which workers share a file.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::SchemaRef;
use fletchgen_scan::{BatchSink, ReadOptions, RowOptions, StreamOptions, scan_files};
use parquet::file::properties::WriterProperties;

use crate::{TestFile, collect_rows, create_filter, create_options, create_table};

fn write_file() -> TestFile {
    let table = create_table((0..1000).map(|row| format!("row {row}")));
    let properties = WriterProperties::builder().set_dictionary_enabled(false);
    TestFile::write(&table, properties.set_max_row_group_row_count(Some(10)))
}

#[test]
fn byte_ranges_partition_the_rows_and_keep_their_indices() {
    let (file, filter, mut indices) = (write_file(), create_filter("7$"), Vec::<i64>::new());
    for start in (0..file.file.path().metadata().unwrap().len()).step_by(5000) {
        let read_options =
            ReadOptions { byte_range: Some(start..start + 5000), ..ReadOptions::default() };
        let rows = RowOptions { select: vec!["_row_index".into()], ..RowOptions::default() };
        let rows = collect_rows(
            file.open(&["text"], &read_options).unwrap(),
            &filter,
            StreamOptions { rows, ..create_options() },
        );
        assert!(rows.num_rows() < 50);
        indices.extend(rows.column(0).as_primitive::<Int64Type>().values());
    }
    assert_eq!(indices, Vec::from_iter((7..1000).step_by(10)));
}

#[test]
fn stream_yields_the_rows_before_an_error_and_then_the_error() {
    let file = write_file();
    file.replace_bytes(b"row 505", b"\xFF");
    let inputs = file.open(&["text"], &ReadOptions::default()).unwrap();
    let mut results =
        Vec::from_iter(scan_files(inputs, create_filter("row"), create_options()).unwrap());
    assert!(results.pop().unwrap().unwrap_err().to_string().contains("row group 50"));
    assert_eq!(results.into_iter().map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 500);
}

#[test]
fn closed_sink_stops_a_scan_that_selects_no_row() {
    /// Closes after ten calls of `is_closed`.
    struct ClosingSink(AtomicUsize);

    impl BatchSink for ClosingSink {
        fn start(&self, _: SchemaRef) {}

        fn push(&self, batch: RecordBatch) {
            panic!("unexpected rows: {batch:?}");
        }

        fn is_closed(&self) -> bool {
            self.0.fetch_add(1, Relaxed) >= 10
        }
    }

    let (file, filter) = (write_file(), create_filter("absent"));
    let (inputs, sink) =
        (file.open(&["text"], &ReadOptions::default()).unwrap(), ClosingSink(0.into()));
    assert_eq!(
        create_options().create_scan(&filter).run_to_batches(inputs, &sink).unwrap().rows,
        100
    );
}
