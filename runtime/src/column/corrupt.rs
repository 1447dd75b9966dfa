//! Errors for an unvalidated column whose offsets, views or keys are out of bounds.

use std::fmt::{Arguments, Debug};

use crate::Error;

pub(crate) fn invalid_offsets_error(
    row_index: usize,
    start: i64,
    end: i64,
    buffer_bytes: usize,
) -> Error {
    corrupt_row_error(
        row_index,
        format_args!("runs from offset {start} to {end}, in a buffer of {buffer_bytes} bytes"),
    )
}

pub(crate) fn invalid_view_error(row_index: usize, view: u128, buffer_bytes: usize) -> Error {
    let (length, buffer_index, offset) = (view as u32, (view >> 64) as u32, (view >> 96) as u32);
    let location =
        format_args!("offset {offset} of buffer {buffer_index}, which has {buffer_bytes} bytes");
    corrupt_row_error(row_index, format_args!("has {length} bytes at {location}"))
}

pub(crate) fn invalid_key_error(row_index: usize, key: impl Debug, value_count: usize) -> Error {
    corrupt_row_error(
        row_index,
        format_args!("has key {key:?}, in a dictionary of {value_count} values"),
    )
}

fn corrupt_row_error(row_index: usize, details: Arguments<'_>) -> Error {
    Error::CorruptData(format!("the column is corrupt: row {row_index} {details}").into())
}
