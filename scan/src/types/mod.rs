//! Conversions between Arrow types. Each either retains every value or returns an error.

mod matchable;
mod printable;
mod storable;
mod unify;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, make_array};
use arrow_cast::display::FormatOptions;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, FieldRef};
use arrow_select::take::take;
use fletchgen_runtime::Subject;

pub(crate) use self::matchable::{get_subject, to_matchable, to_matchable_schema};
pub(crate) use self::printable::{format_values, to_printable};
pub(crate) use self::storable::to_storable;
pub(crate) use self::unify::{conform_array, unify_fields};
use crate::FileResult;
use crate::batch::Column;

/// Field metadata that marks a binary column as text in which some bytes may be invalid UTF-8.
const RAW_TEXT_KEY: &str = "fletchgen:raw_text";

pub(crate) fn is_raw_text(field: &Field) -> bool {
    field.metadata().contains_key(RAW_TEXT_KEY)
}

/// Returns `field` with the type `Binary`, marked as text that may contain invalid UTF-8.
pub(crate) fn to_raw_text_field(field: &Field) -> FieldRef {
    let mut field = field.clone().with_data_type(DataType::Binary);
    field.metadata_mut().insert(RAW_TEXT_KEY, "");
    field.into()
}

/// Marks the unannotated binary leaves of `column` as raw text.
pub(crate) fn mark_binary_as_text(column: Column) -> FileResult<Column> {
    map_leaves(column, &mut |(field, array)| {
        let is_binary = get_value_subject(field.data_type()) == Some(Subject::Binary)
            || matches!(field.data_type(), DataType::FixedSizeBinary(_));
        if is_binary && field.extension_type_name().is_none() {
            Ok((to_raw_text_field(&field), cast_exact(&array, &DataType::Binary)?))
        } else {
            Ok((field, array))
        }
    })
}

/// Returns the type with 32-bit offsets for `subject`.
pub(crate) fn get_plain_type(subject: Subject) -> DataType {
    match subject {
        Subject::Text => DataType::Utf8,
        Subject::Binary => DataType::Binary,
    }
}

/// Returns whether `data_type` is a string or binary type with offsets or views.
pub(crate) fn is_byte_array(data_type: &DataType) -> bool {
    use DataType::{Binary, BinaryView, LargeBinary, LargeUtf8, Utf8, Utf8View};
    matches!(data_type, Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView)
}

pub(crate) fn is_byte_array_dictionary(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Dictionary(_, values) if is_byte_array(values))
}

pub(crate) fn create_dictionary_type(value_type: DataType) -> DataType {
    DataType::Dictionary(Box::new(DataType::Int32), Box::new(value_type))
}

fn get_value_subject(data_type: &DataType) -> Option<Subject> {
    fletchgen_runtime::column::get_subject("", data_type).ok()
}

/// Returns the value type of a dictionary or a run-end encoded type.
fn get_decoded_type(data_type: &DataType) -> Option<&DataType> {
    match data_type {
        DataType::Dictionary(_, values) => Some(values),
        DataType::RunEndEncoded(_, values) => Some(values.data_type()),
        _ => None,
    }
}

pub(crate) fn get_list_item(data_type: &DataType) -> Option<&FieldRef> {
    use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView};
    match data_type {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => Some(item),
        FixedSizeList(item, _) => Some(item),
        _ => None,
    }
}

/// Returns the child fields of a struct, a list or a map, and `None` for a leaf type.
pub(crate) fn get_children(data_type: &DataType) -> Option<&[FieldRef]> {
    match data_type {
        DataType::Struct(fields) => Some(fields),
        DataType::Map(entries, _) => Some(std::slice::from_ref(entries)),
        _ => get_list_item(data_type).map(std::slice::from_ref),
    }
}

/// Returns `data_type`, which is a struct, a list or a map, with other child fields.
fn with_children(data_type: &DataType, mut children: Vec<FieldRef>) -> DataType {
    match data_type {
        DataType::List(_) => DataType::List(children.remove(0)),
        DataType::LargeList(_) => DataType::LargeList(children.remove(0)),
        DataType::ListView(_) => DataType::ListView(children.remove(0)),
        DataType::LargeListView(_) => DataType::LargeListView(children.remove(0)),
        DataType::FixedSizeList(_, size) => DataType::FixedSizeList(children.remove(0), *size),
        DataType::Map(_, is_sorted) => DataType::Map(children.remove(0), *is_sorted),
        _ => DataType::Struct(children.into()),
    }
}

/// Replaces each leaf field of `field`, in depth-first order, by the result of `convert_leaf`.
pub(crate) fn map_leaf_fields(
    field: &FieldRef,
    convert_leaf: &mut dyn FnMut(&FieldRef) -> FieldRef,
) -> FieldRef {
    let Some(children) = get_children(field.data_type()) else { return convert_leaf(field) };
    let children = children.iter().map(|child| map_leaf_fields(child, convert_leaf)).collect();
    with_data_type(field, with_children(field.data_type(), children))
}

pub(crate) fn count_leaves(field: &FieldRef) -> usize {
    get_children(field.data_type()).map_or(1, |children| children.iter().map(count_leaves).sum())
}

pub(crate) fn with_data_type(field: &FieldRef, data_type: DataType) -> FieldRef {
    if *field.data_type() == data_type {
        return field.clone();
    }
    Field::clone(field).with_data_type(data_type).into()
}

/// Pairs `array` with `field`, whose type becomes that of `array`.
pub(crate) fn with_array(field: &FieldRef, array: ArrayRef) -> Column {
    (with_data_type(field, array.data_type().clone()), array)
}

type Convert<'a> = &'a mut dyn FnMut(Column) -> FileResult<Column>;

/// Replaces each leaf of `column`, in depth-first order, by the result of `convert_leaf`.
pub(crate) fn map_leaves(column: Column, convert_leaf: Convert) -> FileResult<Column> {
    if get_children(column.1.data_type()).is_none() {
        return convert_leaf(column);
    }
    map_children(column, &mut |child| map_leaves(child, convert_leaf))
}

/// Replaces each child of a struct, a list or a map by the result of `convert_child`.
fn map_children((field, array): Column, convert_child: Convert) -> FileResult<Column> {
    let children = get_child_columns(&array);
    let converted = children.iter().cloned().map(convert_child).collect::<FileResult<Vec<_>>>()?;
    let is_unchanged =
        |(old, new): (&Column, &Column)| old.0 == new.0 && Arc::ptr_eq(&old.1, &new.1);
    if children.iter().zip(&converted).all(is_unchanged) {
        return Ok((field, array));
    }
    Ok(with_array(&field, with_child_columns(&array, converted)?))
}

fn get_child_columns(array: &ArrayRef) -> Vec<Column> {
    let Some(fields) = get_children(array.data_type()) else { return Vec::new() };
    let arrays = array.to_data().into_parts().5.into_iter().map(make_array);
    fields.iter().cloned().zip(arrays).collect()
}

fn with_child_columns(array: &ArrayRef, children: Vec<Column>) -> FileResult<ArrayRef> {
    let (fields, arrays): (_, Vec<_>) = children.into_iter().unzip();
    let builder =
        array.to_data().into_builder().data_type(with_children(array.data_type(), fields));
    Ok(make_array(builder.child_data(arrays.iter().map(Array::to_data).collect()).build()?))
}

/// Casts `array`, and returns an error instead of a null for a value that `data_type` cannot
/// represent.
pub(crate) fn cast_exact(array: &ArrayRef, data_type: &DataType) -> FileResult<ArrayRef> {
    const STRICT: CastOptions = CastOptions { safe: false, format_options: FormatOptions::new() };
    if array.data_type() == data_type {
        return Ok(array.clone());
    }
    Ok(cast_with_options(array, data_type, &STRICT)?)
}

fn cast_column((field, array): Column, data_type: &DataType) -> FileResult<Column> {
    Ok(with_array(&field, cast_exact(&array, data_type)?))
}

/// Expands a dictionary or a run-end encoded column into one value per row.
fn decode_values((field, array): Column) -> FileResult<Column> {
    let value_type = get_decoded_type(array.data_type()).unwrap_or(array.data_type());
    let values = match array.as_any_dictionary_opt() {
        Some(dictionary) => take(dictionary.values(), dictionary.keys(), None)?,
        None => cast_exact(&array, value_type)?,
    };
    let is_nullable = field.is_nullable() || values.null_count() > 0;
    let field = Field::new(field.name(), values.data_type().clone(), is_nullable)
        .with_metadata(field.metadata().clone());
    Ok((field.into(), values))
}

/// Converts raw text to `Utf8`. The error quotes the first value that is not valid UTF-8.
fn validate_raw_text((field, array): Column) -> FileResult<Column> {
    let text = cast_exact(&array, &DataType::Utf8).map_err(|_| {
        let mut values = array.as_binary::<i32>().iter().flatten();
        let value = values.find(|value| str::from_utf8(value).is_err()).unwrap_or_default();
        let value = String::from_utf8_lossy(value);
        format!(
            "value \"{value:.80}\" is not valid UTF-8; specify --encoding, or write CSV or text"
        )
    })?;
    let mut field = Field::clone(&field).with_data_type(DataType::Utf8);
    field.metadata_mut().remove(RAW_TEXT_KEY);
    Ok((field.into(), text))
}
