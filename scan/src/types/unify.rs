//! Finds one type for a column that several files store differently, and converts to that type.

use std::collections::HashMap;

use arrow_array::{Array, ArrayRef, new_null_array};
use arrow_schema::{DataType, Field, FieldRef};

use super::{
    cast_exact, create_dictionary_type, get_child_columns, get_children, get_decoded_type,
    get_list_item, get_value_subject, is_byte_array, with_array, with_child_columns, with_children,
};
use crate::FileResult;

/// Returns a field that can represent every value of `first` and `second`, if they differ only in
/// layout, in nullability, in all-null leaves or in the presence of struct fields.
pub(crate) fn unify_fields(first: &FieldRef, second: &FieldRef) -> Option<FieldRef> {
    if first == second {
        return Some(first.clone());
    }
    let mut field = match (first.data_type(), second.data_type()) {
        (_, DataType::Null) => return Some(to_nullable(first)),
        (DataType::Null, _) => Field::clone(&to_nullable(second)).with_name(first.name()),
        (first_type, second_type) => {
            let get_extension = |field: &FieldRef| {
                let metadata = field.extension_type_metadata().unwrap_or_default();
                field.extension_type_name().map(|name| format!("{name} {metadata}"))
            };
            let extensions = get_extension(first).zip(get_extension(second));
            if extensions.is_some_and(|(first, second)| first != second) {
                return None;
            }
            let mut field =
                Field::clone(first).with_data_type(unify_types(first_type, second_type)?);
            // Metadata describes the values, such as the variants of a Polars enum.
            field.metadata_mut().retain(|key, value| second.metadata().get(key) == Some(value));
            field
        }
    };
    field.set_nullable(field.is_nullable() || second.is_nullable());
    Some(field.into())
}

fn to_nullable(field: &FieldRef) -> FieldRef {
    Field::clone(field).with_nullable(true).into()
}

fn unify_types(first: &DataType, second: &DataType) -> Option<DataType> {
    match (first, second) {
        _ if first == second => Some(first.clone()),
        (DataType::Dictionary(_, first), DataType::Dictionary(_, second)) => {
            unify_types(first, second).map(create_dictionary_type)
        }
        _ if let Some(first) = get_decoded_type(first) => unify_types(first, second),
        _ if let Some(second) = get_decoded_type(second) => unify_types(first, second),
        _ if is_byte_array(first) => {
            (get_value_subject(first) == get_value_subject(second)).then(|| first.clone())
        }
        (DataType::Struct(first), DataType::Struct(second)) => {
            let (first_by_name, second_by_name) = (index_by_name(first)?, index_by_name(second)?);
            let common = first.iter().map(|field| match second_by_name.get(&**field.name()) {
                Some(&index) => unify_fields(field, &second[index]),
                None => Some(to_nullable(field)),
            });
            let added = second.iter().filter(|field| !first_by_name.contains_key(&**field.name()));
            let fields = common.chain(added.map(|field| Some(to_nullable(field))));
            fields.collect::<Option<_>>().map(DataType::Struct)
        }
        (DataType::Map(first, first_is_sorted), DataType::Map(second, second_is_sorted)) => {
            // Writers differ in the names of the key and the value.
            let pairs =
                get_children(first.data_type())?.iter().zip(get_children(second.data_type())?);
            let fields = pairs.map(|(first, second)| unify_fields(first, second));
            let entries = Field::clone(first)
                .with_data_type(DataType::Struct(fields.collect::<Option<_>>()?));
            Some(DataType::Map(entries.into(), *first_is_sorted && *second_is_sorted))
        }
        _ => {
            let item = unify_fields(get_list_item(first)?, get_list_item(second)?)?;
            let list_type = with_children(first, vec![item.clone()]);
            let has_same_layout = list_type == with_children(second, vec![item.clone()]);
            let is_fixed_size = matches!(first, DataType::FixedSizeList(..));
            Some(if is_fixed_size && !has_same_layout { DataType::List(item) } else { list_type })
        }
    }
}

/// Returns `None` if two of `fields` have the same name.
fn index_by_name(fields: &[FieldRef]) -> Option<HashMap<&str, usize>> {
    let names = fields.iter().map(|field| field.name().as_str());
    Some(HashMap::from_iter(names.zip(0..))).filter(|indices| indices.len() == fields.len())
}

/// Converts `array` to `data_type`, which [`unify_fields`] derived from its type.
pub(crate) fn conform_array(array: &ArrayRef, data_type: &DataType) -> FileResult<ArrayRef> {
    let conform_child = |child: &ArrayRef, field: &FieldRef| -> FileResult<_> {
        Ok((field.clone(), conform_array(child, field.data_type())?))
    };
    let mut children = get_child_columns(array);
    children = match (array.data_type(), data_type) {
        (actual, expected) if actual == expected => return Ok(array.clone()),
        (DataType::Null, _) => return Ok(new_null_array(data_type, array.len())),
        (DataType::Struct(actual), DataType::Struct(expected)) => {
            let indices = index_by_name(actual).ok_or("a struct has duplicate field names")?;
            let fields = expected.iter().map(|field| match indices.get(&**field.name()) {
                Some(&index) => conform_child(&children[index].1, field),
                None => Ok(with_array(field, new_null_array(field.data_type(), array.len()))),
            });
            fields.collect::<FileResult<_>>()?
        }
        (DataType::Map(..), DataType::Map(expected, _)) => {
            let entries = &children[0].1;
            let fields = get_children(expected.data_type()).unwrap_or_default();
            let pairs = get_child_columns(entries).into_iter().zip(fields);
            let columns = pairs.map(|((_, child), field)| conform_child(&child, field));
            let entries = with_child_columns(entries, columns.collect::<FileResult<_>>()?)?;
            let builder = array.to_data().into_builder().data_type(data_type.clone());
            return Ok(arrow_array::make_array(
                builder.child_data(vec![entries.to_data()]).build()?,
            ));
        }
        _ if let (Some(item), [(_, values)]) = (get_list_item(data_type), &children[..]) => {
            vec![conform_child(values, item)?]
        }
        _ => return cast_exact(array, data_type),
    };
    cast_exact(&with_child_columns(array, children)?, data_type)
}
