//! Converts columns to the string and binary types that a filter takes.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, LargeStringArray, new_null_array};
use arrow_schema::{DataType, Field, FieldRef, Schema};
use fletchgen_runtime::Subject;

use super::printable::is_uuid;
use super::{
    cast_column, cast_exact, decode_values, format_values, get_decoded_type, get_list_item,
    get_plain_type, get_value_subject, map_children, to_printable, with_array, with_data_type,
};
use crate::batch::Column;
use crate::{FileResult, ReadOptions};

/// Returns the subject of patterns on `field`, or `None` if its values are all null.
pub(crate) fn get_subject(field: &Field, options: &ReadOptions) -> FileResult<Option<Subject>> {
    let (mut leaf, mut data_type) = (field, field.data_type());
    loop {
        if let Some(item) = get_list_item(data_type) {
            (leaf, data_type) = (item, item.data_type());
        } else if let Some(value_type) = get_decoded_type(data_type) {
            data_type = value_type;
        } else {
            break;
        }
    }
    let is_binary = get_value_subject(data_type) == Some(Subject::Binary)
        || matches!(data_type, DataType::FixedSizeBinary(_)) && !is_uuid(leaf);
    let is_scalar = data_type.is_primitive() || *data_type == DataType::Boolean;
    if data_type.is_null() {
        Ok(None)
    } else if is_binary && !options.binary_as_text {
        Ok(Some(Subject::Binary))
    } else if is_binary
        || is_uuid(leaf)
        || data_type.is_string()
        || is_scalar && options.scalars_as_text
    {
        Ok(Some(Subject::Text))
    } else {
        let (name, data_type) = (field.name().clone(), field.data_type().clone());
        Err(fletchgen_runtime::Error::NotStrings { name, data_type }.into())
    }
}

/// Returns `schema` with each matchable column in the type in which a filter receives it.
pub(crate) fn to_matchable_schema(schema: &Schema, options: &ReadOptions) -> Schema {
    fn convert_field(field: &FieldRef, options: &ReadOptions) -> FieldRef {
        match (field.data_type(), get_subject(field, options)) {
            (DataType::Struct(children), _) => {
                let children = children.iter().map(|child| convert_field(child, options));
                with_data_type(field, DataType::Struct(children.collect()))
            }
            (_, Ok(Some(subject))) => with_data_type(field, get_plain_type(subject)),
            _ => field.clone(),
        }
    }
    Schema::new(Vec::from_iter(schema.fields().iter().map(|field| convert_field(field, options))))
}

/// Converts `column` to values of `subject`, or to `LargeList`s of such values.
pub(crate) fn to_matchable(column: Column, subject: Subject) -> FileResult<Column> {
    let (field, array) = &column;
    match array.data_type() {
        data_type if get_value_subject(data_type) == Some(subject) => Ok(column),
        _ if array.logical_null_count() == array.len() => {
            let field = Field::new(field.name(), get_plain_type(subject), true);
            Ok((field.into(), new_null_array(&get_plain_type(subject), array.len())))
        }
        data_type if let Some(item) = get_list_item(data_type) => {
            let list_type = DataType::LargeList(item.clone());
            map_children(cast_column(column, &list_type)?, &mut |item| to_matchable(item, subject))
        }
        data_type if get_decoded_type(data_type).is_some() => {
            to_matchable(decode_values(column)?, subject)
        }
        _ if is_uuid(field) => to_printable(column),
        DataType::FixedSizeBinary(_) => {
            to_matchable(cast_column(column, &DataType::LargeBinary)?, subject)
        }
        data_type if get_value_subject(data_type).is_some() => {
            // As in a line of text, an invalid byte is matched as U+FFFD.
            let text = cast_exact(array, &DataType::Utf8View).or_else(|_| -> FileResult<_> {
                let bytes = cast_exact(array, &DataType::LargeBinary)?;
                let values = bytes.as_binary::<i64>().iter();
                let values = values.map(|value| value.map(String::from_utf8_lossy));
                Ok(Arc::new(LargeStringArray::from_iter(values)) as _)
            })?;
            Ok(with_array(field, text))
        }
        _ => Ok(with_array(field, format_values(array)?)),
    }
}
