//! Lines of text, from rows that have one column.

use arrow_array::cast::AsArray;
use arrow_array::{Array, GenericBinaryArray, OffsetSizeTrait, RecordBatch};
use arrow_schema::DataType;

use super::csv::format_cells;
use crate::FileResult;
use crate::batch::{Column, get_columns};
use crate::error::add_column_context;
use crate::types::{cast_exact, is_byte_array, to_printable};

pub(super) fn encode_rows(table: &RecordBatch) -> FileResult<Vec<u8>> {
    let Ok([column]) = <[Column; 1]>::try_from(Vec::from_iter(get_columns(table))) else {
        return Err("rows of several columns are not lines of text; --select one column, or write CSV or JSON Lines".into());
    };
    add_column_context(column.0.clone().name(), encode_column(column))
}

fn encode_column(column: Column) -> FileResult<Vec<u8>> {
    let column = to_printable(column)?;
    let values = match is_byte_array(column.1.data_type()) {
        true => cast_exact(&column.1, &DataType::LargeBinary)?.as_binary().clone(),
        false => format_cells(column)?,
    };
    if values.null_count() > 0 {
        return Err("a null is not a line of text; write CSV or JSON Lines".into());
    }
    let text = join_values(&values);
    if memchr::memchr_iter(b'\n', &text).count() > values.len() {
        return Err(
            "a value contains a line break, so it is not a line of text; write CSV or JSON Lines"
                .into(),
        );
    }
    Ok(text)
}

/// Returns the values, each followed by a line feed.
pub(super) fn join_values<O: OffsetSizeTrait>(values: &GenericBinaryArray<O>) -> Vec<u8> {
    let mut text = Vec::with_capacity(values.offsets().lengths().sum::<usize>() + values.len());
    for value in values.iter().flatten() {
        text.extend_from_slice(value);
        text.push(b'\n');
    }
    text
}
