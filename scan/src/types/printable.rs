//! Converts columns to types that CSV and JSON print exactly.

use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, LargeStringArray, make_array};
use arrow_buffer::OffsetBuffer;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::extension::{ExtensionType, Uuid};
use arrow_schema::{DataType, Field};

use super::{
    decode_values, get_child_columns, get_children, get_decoded_type, map_children, with_array,
    with_child_columns,
};
use crate::FileResult;
use crate::batch::Column;

/// The text that Arrow prints, with no error, for a duration that is out of range.
const INVALID_DURATION: &str = "<invalid>";

/// Decodes dictionaries, and converts temporal values, UUIDs and map keys to strings.
///
/// Arrow's JSON encoder would write the error message for an unprintable value as that value.
pub(crate) fn to_printable(column: Column) -> FileResult<Column> {
    let (field, array) = &column;
    match array.data_type() {
        data_type if get_decoded_type(data_type).is_some() => to_printable(decode_values(column)?),
        data_type if data_type.is_temporal() => Ok(with_array(field, format_values(array)?)),
        DataType::FixedSizeBinary(16) if is_uuid(field) => {
            Ok(with_array(field, format_uuids(array)))
        }
        DataType::Map(..) => {
            map_children(map_children(column, &mut to_printable)?, &mut format_keys)
        }
        data_type if get_children(data_type).is_some() => map_children(column, &mut to_printable),
        _ => Ok(column),
    }
}

pub(super) fn is_uuid(field: &Field) -> bool {
    field.extension_type_name() == Some(Uuid::NAME)
}

/// Returns the `LargeUtf8` text of each value of a leaf array, with the same nulls.
pub(crate) fn format_values(array: &ArrayRef) -> FileResult<ArrayRef> {
    let array = match array.data_type() {
        // An instant in a named time zone is printed in UTC, which needs no time zone database.
        DataType::Timestamp(unit, Some(zone)) if !zone.starts_with(['+', '-']) => {
            let utc = DataType::Timestamp(*unit, Some("+00:00".into()));
            &make_array(array.to_data().into_builder().data_type(utc).build()?)
        }
        _ => array,
    };
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::default())?;
    let (mut text, mut offsets) = (String::new(), Vec::with_capacity(array.len() + 1));
    offsets.push(0);
    for row in 0..array.len() {
        formatter.value(row).write(&mut text).map_err(|error| {
            format!("a value cannot be printed ({error}); write Parquet or Arrow")
        })?;
        offsets.push(text.len() as i64);
    }
    if matches!(array.data_type(), DataType::Duration(_)) && text.contains(INVALID_DURATION) {
        return Err("a duration is too long to be printed; write Parquet or Arrow".into());
    }
    let (offsets, values) = (OffsetBuffer::new(offsets.into()), text.into_bytes().into());
    Ok(Arc::new(LargeStringArray::try_new(offsets, values, array.logical_nulls())?))
}

fn format_uuids(array: &ArrayRef) -> ArrayRef {
    let mut builder = LargeStringBuilder::with_capacity(array.len(), 36 * array.len());
    for uuid in array.as_fixed_size_binary() {
        builder.append_option(uuid.and_then(<[u8]>::first_chunk).map(|&bytes| {
            let mut text = format!("{:032x}", u128::from_be_bytes(bytes));
            [20, 16, 12, 8].into_iter().for_each(|offset| text.insert(offset, '-'));
            text
        }));
    }
    Arc::new(builder.finish())
}

/// Converts the scalar keys of a map's `entries` to strings, the only keys that JSON has.
fn format_keys((field, entries): Column) -> FileResult<Column> {
    let mut children = get_child_columns(&entries);
    let (key_field, keys) = &children[0];
    let key_type = keys.data_type();
    if key_type.is_nested() || key_type.is_string() {
        return Ok((field, entries));
    }
    children[0] = with_array(key_field, format_values(keys)?);
    Ok(with_array(&field, with_child_columns(&entries, children)?))
}
