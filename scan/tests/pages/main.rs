//! The Parquet page scan, through the crate's interface.

mod corruption;
mod random;
mod skipping;
mod snappy;
mod stream;

use std::fs::File;
use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, RecordBatchReader, StringArray};
use arrow_select::concat::concat_batches;
use fletchgen_runtime::{Filter, Pattern, Query, Subject};
use fletchgen_scan::{Emit, Inputs, ReadOptions, Result, Scan, StreamOptions, Totals, scan_files};
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::WriterPropertiesBuilder;
use tempfile::NamedTempFile;

struct TestFile {
    file: NamedTempFile,
    metadata: ParquetMetaData,
}

impl TestFile {
    fn write(table: &RecordBatch, properties: WriterPropertiesBuilder) -> Self {
        let file = NamedTempFile::with_suffix(".parquet").unwrap();
        let sink = File::create(&file).unwrap();
        let mut writer =
            ArrowWriter::try_new(sink, table.schema(), Some(properties.build())).unwrap();
        writer.write(table).unwrap();
        Self { metadata: writer.close().unwrap(), file }
    }

    fn edit_bytes(&self, edit: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = std::fs::read(&self.file).unwrap();
        edit(&mut bytes);
        std::fs::write(&self.file, bytes).unwrap();
    }

    /// Replaces the first occurrence of `original`.
    fn replace_bytes(&self, original: &[u8], replacement: &[u8]) {
        self.edit_bytes(|bytes| {
            let offset = memchr::memmem::find(bytes, original).expect("the file has the bytes");
            bytes[offset..][..replacement.len()].copy_from_slice(replacement);
        });
    }

    fn open(&self, columns: &[&str], options: &ReadOptions) -> Result<Inputs> {
        let columns = Vec::from_iter(columns.iter().map(|&name| name.to_owned()));
        Inputs::open(&[self.file.path().into()], options, &columns)
    }

    fn find_indices(&self, columns: &[&str], scan: Scan<'_>) -> Result<(Vec<usize>, Totals)> {
        let (inputs, mut output) = (self.open(columns, &ReadOptions::default())?, Vec::new());
        let totals = Scan { emit: Emit::Indices, ..scan }.run(inputs, &mut output)?;
        let lines = str::from_utf8(&output).unwrap().lines();
        Ok((lines.map(|line| line.parse().unwrap()).collect(), totals))
    }

    /// Returns the number of rows whose column `text` matches `regex`.
    fn count_matches(&self, regex: &str) -> Result<usize> {
        let filter = create_filter(regex);
        Ok(self.find_indices(&["text"], create_options().create_scan(&filter))?.0.len())
    }
}

fn create_filter(regex: &str) -> Arc<Filter> {
    Filter::new(Query::any_of([Pattern::regex(regex)], Subject::Text)).unwrap().into()
}

fn create_options() -> StreamOptions {
    StreamOptions { threads: NonZeroUsize::new(2), ..StreamOptions::default() }
}

/// Returns the columns `id` and `text`.
fn create_table(rows: impl IntoIterator<Item = String>) -> RecordBatch {
    let text = StringArray::from_iter_values(rows);
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..text.iter().len() as i64));
    RecordBatch::try_from_iter_with_nullable([("id", ids, false), ("text", Arc::new(text), true)])
        .unwrap()
}

fn collect_rows(inputs: Inputs, filter: &Arc<Filter>, options: StreamOptions) -> RecordBatch {
    let stream = scan_files(inputs, filter.clone(), options).unwrap();
    let schema = stream.schema();
    concat_batches(&schema, &stream.collect::<Result<Vec<_>, _>>().unwrap()).unwrap()
}
