//! Bounds-checked access to individual rows of a column of any layout.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::{Array, ArrayRef, downcast_integer_array};
use arrow_buffer::{ArrowNativeType, Buffer, ToByteSlice};
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};

use super::corrupt;
use super::layout::Layout;
use crate::Result;

/// Maps a row index to the bytes of that row.
pub(crate) type RowReader<'a> = Box<dyn Fn(usize) -> Result<&'a [u8]> + 'a>;

/// Returns `start..end` if it is a valid range of `values`.
pub(crate) fn to_checked_range(start: i64, end: i64, values: &[u8]) -> Option<Range<usize>> {
    let range = usize::try_from(start).ok()?..usize::try_from(end).ok()?;
    values.get(range.clone()).map(|_| range)
}

/// Returns a reader for `column`. A null row reads as empty, because its view or key may be
/// invalid.
pub(crate) fn create_row_reader<'a>(column: &'a dyn Array) -> RowReader<'a> {
    let read_row: RowReader<'a> = match Layout::from_array(column) {
        Layout::Narrow { offsets, values } => create_offset_reader(offsets, values),
        Layout::Wide { offsets, values } => create_offset_reader(offsets, values),
        Layout::Views { views, buffers } => Box::new(|row| {
            let ByteView { length, buffer_index, offset, .. } = views[row].into();
            let (bytes, start) = match length {
                ..=MAX_INLINE_VIEW_LEN => (views[row..=row].to_byte_slice(), size_of::<u32>()),
                _ => {
                    let buffer = buffers.get(buffer_index as usize);
                    (buffer.map_or(&[][..], Buffer::as_slice), offset as usize)
                }
            };
            let value = bytes.get(start..start + length as usize);
            value.ok_or_else(|| corrupt::invalid_view_error(row, views[row], bytes.len()))
        }),
        Layout::Dictionary(dictionary) => {
            let (keys, values) = (dictionary.keys(), dictionary.values());
            let read_value = create_row_reader(values.as_ref());
            downcast_integer_array!(
                keys => Box::new(move |row| match keys.value(row) {
                    key if key.as_usize() < values.len() => read_value(key.as_usize()),
                    key => Err(corrupt::invalid_key_error(row, key, values.len())),
                }),
                key_type => unreachable!("dictionary keys must be integers, not {key_type}")
            )
        }
    };
    match column.nulls() {
        Some(nulls) => {
            Box::new(move |row| if nulls.is_null(row) { Ok(&[]) } else { read_row(row) })
        }
        None => read_row,
    }
}

/// Copies the rows of `column` at `row_indices` into a new array. A null row becomes an empty row.
pub(crate) fn gather_rows(column: &dyn Array, row_indices: &[u32]) -> Result<ArrayRef> {
    let read_row = create_row_reader(column);
    let mut builder = LargeBinaryBuilder::with_capacity(row_indices.len(), 0);
    for &row in row_indices {
        builder.append_value(read_row(row as usize)?);
    }
    Ok(Arc::new(builder.finish()))
}

fn create_offset_reader<'a, O: Copy + Into<i64>>(
    offsets: &'a [O],
    values: &'a [u8],
) -> RowReader<'a> {
    Box::new(|row| {
        let (start, end) = (offsets[row].into(), offsets[row + 1].into());
        let value = to_checked_range(start, end, values).map(|range| &values[range]);
        value.ok_or_else(|| corrupt::invalid_offsets_error(row, start, end, values.len()))
    })
}
