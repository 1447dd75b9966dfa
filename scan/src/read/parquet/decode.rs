//! Decodes a range of rows in a row group.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{ArrowError, DataType};
use arrow_select::filter::{filter, filter_record_batch};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowSelection};
use parquet::file::reader::Length;
use parquet::file::serialized_reader::SerializedPageReader;

use super::snappy_pages::RowGroupPages;
use super::view::View;
use super::{CopiedColumn, FileScan};
use crate::batch::{Batch, Positions, RowSource, Rows, create_table, get_table_size};
use crate::panics::catch_decoder_panic;
use crate::types::{cast_exact, with_array};
use crate::{FileError, FileFormat, FileResult, Stream};

const TOO_FEW_ROWS: &str = "file is corrupt: a row group has fewer rows than its metadata states";

/// With shorter runs of selected and of skipped rows, decoding every row is faster than skipping.
/// The `parquet` crate would then do so itself, but with no bound on the rows in memory.
const MIN_MEAN_RUN_LENGTH: usize = 40;

/// Returns a given number of the next selected values of a copied column.
pub(super) type CopiedValues = Box<dyn FnMut(usize) -> FileResult<ArrayRef> + Send>;

/// Consecutive rows of one row group.
#[derive(Clone)]
pub(super) struct RowGroupSlice {
    pub scan: Arc<FileScan>,
    pub group_index: usize,
    /// The index within the file of the row group's first row.
    pub first_row: usize,
    pub rows: Range<usize>,
    pub rows_per_batch: usize,
}

impl RowGroupSlice {
    /// Returns this slice's part of the file size.
    pub fn estimate_file_bytes(&self) -> usize {
        let file_row_count = self.scan.get_metadata().file_metadata().num_rows().max(1);
        (self.scan.file.len() as f64 * self.rows.len() as f64 / file_row_count as f64) as usize
    }

    /// Decodes the matched and the written columns together, one batch at a time.
    pub fn decode_eagerly(self) -> FileResult<Stream<Batch>> {
        let read_all_rows =
            |view| self.read_tables(view, [self.rows.clone()].into_iter(), self.rows_per_batch);
        let matched_tables = read_all_rows(&self.scan.matched)?;
        let mut written_tables = self.scan.written.as_ref().map(read_all_rows).transpose()?;
        let mut next_row = self.first_row + self.rows.start;
        Ok(Box::new(matched_tables.map(move |table| {
            let mut batch = self.scan.create_batch(&table?, next_row)?;
            next_row += batch.row_count;
            if let Some(tables) = &mut written_tables {
                let table =
                    tables.next().transpose()?.filter(|table| table.num_rows() == batch.row_count);
                let (table, scan, matched) =
                    (table.ok_or(TOO_FEW_ROWS)?, self.scan.clone(), batch.columns.clone());
                let byte_count = get_table_size(&table);
                let read_rows = move |mask: &BooleanArray| {
                    let selected = std::iter::once(Ok(filter_record_batch(&table, mask)?));
                    let copied = scan.filter_copied_columns(&matched, mask)?;
                    Ok(scan.assemble_rows(Box::new(selected), copied))
                };
                batch.rows = Some(RowSource { byte_count, read_rows: Box::new(read_rows) });
            }
            Ok(batch)
        })))
    }

    /// Decodes the matched columns as one batch, and later only the selected rows of the others.
    pub fn decode_lazily(self) -> FileResult<Batch> {
        let mut tables =
            self.read_tables(&self.scan.matched, [self.rows.clone()].into_iter(), self.rows.len())?;
        let table = tables.next().transpose()?.filter(|table| table.num_rows() == self.rows.len());
        let mut batch = self
            .scan
            .create_batch(&table.ok_or(TOO_FEW_ROWS)?, self.first_row + self.rows.start)?;
        let matched = batch.columns.clone();
        let read_rows = move |mask: &BooleanArray| {
            self.read_selected_rows(mask, self.scan.filter_copied_columns(&matched, mask)?)
        };
        batch.rows = Some(RowSource { byte_count: 0, read_rows: Box::new(read_rows) });
        Ok(batch)
    }

    /// Decodes the rows in `mask` of the columns that are not `copied`.
    pub fn read_selected_rows(
        &self,
        mask: &BooleanArray,
        copied: Vec<CopiedValues>,
    ) -> FileResult<Stream<Rows>> {
        let view = self.scan.written.as_ref().expect("rows have a view");
        let to_rows = |(start, end)| self.rows.start + start..self.rows.start + end;
        let max_run_count = mask.len() / (2 * MIN_MEAN_RUN_LENGTH);
        let tables = if mask.values().set_slices().nth(max_run_count).is_none() {
            self.read_tables(view, mask.values().set_slices().map(to_rows), self.rows_per_batch)?
        } else {
            let end = mask.values().set_indices().last().map_or(0, |row| row + 1);
            let tables =
                self.read_tables(view, [to_rows((0, end))].into_iter(), self.rows_per_batch)?;
            filter_tables(tables, mask.clone())
        };
        Ok(self.scan.clone().assemble_rows(tables, copied))
    }

    fn read_tables(
        &self,
        view: &View,
        runs: impl Iterator<Item = Range<usize>>,
        rows_per_batch: usize,
    ) -> FileResult<Stream<RecordBatch>> {
        let selection = RowSelection::from_consecutive_ranges(runs, self.rows.end);
        let (file, mut remaining_row_count) =
            (self.scan.file.clone().into(), selection.row_count());
        let pages = RowGroupPages { file, metadata: &view.metadata, group_index: self.group_index };
        let batch_size = rows_per_batch.min(remaining_row_count);
        let mut tables = catch_decoder_panic(|| {
            ParquetRecordBatchReader::try_new_with_row_groups(
                &view.levels,
                &pages,
                batch_size,
                Some(selection),
            )
        })??;

        let (scan, group_index) = (self.scan.clone(), self.group_index);
        let mut read_table = move || match catch_decoder_panic(|| tables.next())?
            .transpose()
            .map_err(|error| scan.add_error_context(group_index, error))?
        {
            Some(table) => {
                remaining_row_count -= table.num_rows();
                Ok(Some(table))
            }
            None if remaining_row_count > 0 => Err(TOO_FEW_ROWS.into()),
            None => Ok(None),
        };
        Ok(Box::new(std::iter::from_fn(move || read_table().transpose())))
    }
}

/// Returns the rows in `mask` of the consecutive `tables`, without empty tables.
fn filter_tables(tables: Stream<RecordBatch>, mask: BooleanArray) -> Stream<RecordBatch> {
    let mut offset = 0;
    let tables = tables.map(move |table| {
        let table = table?;
        offset += table.num_rows();
        Ok(filter_record_batch(&table, &mask.slice(offset - table.num_rows(), table.num_rows()))?)
    });
    Box::new(tables.filter(|table| !table.as_ref().is_ok_and(|table| table.num_rows() == 0)))
}

impl FileScan {
    /// Adds the column to a decoding `error`, if that column has a page that cannot be read.
    fn add_error_context(&self, group_index: usize, error: ArrowError) -> FileError {
        let group = self.get_metadata().row_group(group_index);
        for chunk in self.get_chunks(group) {
            let read_pages = || {
                SerializedPageReader::new(Arc::new(self.file.clone()), chunk, 0, None)?
                    .try_for_each(|page| page.map(drop))
            };
            if let Ok(Err(error)) = catch_decoder_panic(read_pages) {
                let name = chunk.column_path();
                return format!(
                    "column {name}, row group {group_index} is corrupt or encrypted: {error}"
                )
                .into();
            }
        }
        format!("row group {group_index}: {error}").into()
    }

    /// Extracts the matched columns from a `table` that was read with the matched view.
    fn create_batch(&self, table: &RecordBatch, first_row: usize) -> FileResult<Batch> {
        let columns = self.matched.decode_columns(table, true)?;
        let mut root_indices =
            Vec::from_iter(self.plan.matched.iter().map(|path| path.root_index()));
        root_indices.sort_unstable();
        root_indices.dedup();
        let matched = self.plan.matched.iter().map(|path| {
            let index = root_indices.partition_point(|&root_index| root_index < path.root_index());
            Ok(path.extract(columns[index].clone())?.1)
        });
        let (columns, positions) =
            (matched.collect::<FileResult<_>>()?, Positions::Consecutive(first_row));
        Ok(Batch::new(table.num_rows(), columns, None, positions))
    }

    /// Returns the rows in `mask` of the `matched` columns that are copied.
    fn filter_copied_columns(
        &self,
        matched: &[ArrayRef],
        mask: &BooleanArray,
    ) -> FileResult<Vec<CopiedValues>> {
        let filter_column = |column: &CopiedColumn| -> FileResult<CopiedValues> {
            let (selected, mut offset) = (filter(&matched[column.matched_index], mask)?, 0);
            Ok(Box::new(move |row_count| {
                offset += row_count;
                Ok(selected.slice(offset - row_count, row_count))
            }))
        };
        self.copied.iter().map(filter_column).collect()
    }

    /// Adds the `copied` columns to `tables`, which contain the selected rows of the other columns.
    fn assemble_rows(
        self: Arc<Self>,
        tables: Stream<RecordBatch>,
        mut copied: Vec<CopiedValues>,
    ) -> Stream<Rows> {
        let as_text = !self.plan.settings.row_format.is_none_or(FileFormat::is_columnar);
        Box::new(tables.map(move |table| {
            let (table, view) = (table?, self.written.as_ref().expect("rows have a view"));
            let (mut columns, row_count) =
                (view.decode_columns(&table, as_text)?, table.num_rows());
            for (column, read_values) in self.copied.iter().zip(&mut copied) {
                let array = read_values(row_count)?;
                let array = match array.data_type() {
                    DataType::Dictionary(..) if column.is_physical => array,
                    _ => cast_exact(&array, column.field.data_type())?,
                };
                columns.insert(column.position, with_array(&column.field, array));
            }
            Ok(Rows::Table(create_table(columns, row_count)?))
        }))
    }
}
