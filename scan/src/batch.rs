//! The batches of rows that readers pass to writers.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{FieldRef, Schema};
use arrow_select::filter::{filter, filter_record_batch};

use crate::{FileResult, Stream};

/// Consecutive rows of one file.
pub(crate) struct Batch {
    pub row_count: usize,
    /// The columns that patterns are matched against.
    pub columns: Vec<ArrayRef>,
    /// The columns to write, unless only a selection is written.
    pub rows: Option<RowSource>,
    pub positions: Positions,
    /// Replaces `columns` if the reader has evaluated the query itself.
    pub page_selection: Option<PageSelection>,
}

impl Batch {
    pub fn new(
        row_count: usize,
        columns: Vec<ArrayRef>,
        rows: Option<RowSource>,
        positions: Positions,
    ) -> Self {
        Self { row_count, columns, rows, positions, page_selection: None }
    }
}

/// The result of the Parquet page scan on a batch.
pub(crate) struct PageSelection {
    pub bitmap: BooleanBuffer,
    /// The total length of the matched values, if the scan measures it.
    pub value_bytes: u64,
}

/// The line numbers, or the row indices within the file, of a batch's rows.
pub(crate) enum Positions {
    /// The position of the first row, which the other rows follow.
    Consecutive(usize),
    /// One position per row. The list is empty if the read plan requests no positions.
    Listed(Vec<usize>),
}

impl Positions {
    pub fn get(&self, row_index: usize) -> usize {
        match self {
            Self::Consecutive(first) => first + row_index,
            Self::Listed(positions) => positions[row_index],
        }
    }
}

/// Rows to write.
pub(crate) enum Rows {
    Table(RecordBatch),
    /// JSON objects in their source text, each on one line.
    Json(BinaryArray),
}

impl Rows {
    pub fn len(&self) -> usize {
        match self {
            Self::Table(table) => table.num_rows(),
            Self::Json(objects) => objects.len(),
        }
    }
}

/// Produces the selected rows of a batch. A Parquet reader decodes them only then.
pub(crate) struct RowSource {
    /// The approximate memory that the source retains.
    pub byte_count: usize,
    pub read_rows: Box<ReadSelected>,
}

type ReadSelected = dyn FnOnce(&BooleanArray) -> FileResult<Stream<Rows>> + Send;

impl From<Rows> for RowSource {
    fn from(rows: Rows) -> Self {
        let byte_count = match &rows {
            Rows::Table(table) => get_table_size(table),
            Rows::Json(objects) => objects.get_buffer_memory_size(),
        };
        let read_rows = move |mask: &BooleanArray| -> FileResult<Stream<Rows>> {
            let selected = match rows {
                Rows::Table(table) => Rows::Table(filter_record_batch(&table, mask)?),
                Rows::Json(objects) => Rows::Json(filter(&objects, mask)?.as_binary().clone()),
            };
            Ok(Box::new(std::iter::once(Ok(selected))))
        };
        Self { byte_count, read_rows: Box::new(read_rows) }
    }
}

/// A column with its name, nullability and metadata.
pub(crate) type Column = (FieldRef, ArrayRef);

/// Builds a record batch, which has `row_count` rows even if it has no column.
pub(crate) fn create_table(columns: Vec<Column>, row_count: usize) -> FileResult<RecordBatch> {
    let (fields, arrays): (Vec<_>, _) = columns.into_iter().unzip();
    let options = RecordBatchOptions::new().with_row_count(Some(row_count));
    Ok(RecordBatch::try_new_with_options(Schema::new(fields).into(), arrays, &options)?)
}

pub(crate) fn get_columns(table: &RecordBatch) -> impl Iterator<Item = Column> {
    table.schema_ref().fields().iter().cloned().zip(table.columns().iter().cloned())
}

pub(crate) fn get_table_size(table: &RecordBatch) -> usize {
    table.columns().iter().map(get_array_size).sum()
}

/// Returns the approximate size in bytes. Slices of one allocation each count their own part.
pub(crate) fn get_array_size(array: &impl Array) -> usize {
    let data = array.to_data();
    data.get_slice_memory_size().unwrap_or_else(|_| data.get_buffer_memory_size())
}
