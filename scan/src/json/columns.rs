//! Converts JSON objects to Arrow columns. A key is assigned a type only if that type can represent
//! every value.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, RecordBatch, StructArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::Field;
use indexmap::IndexMap;

use super::{Object, Value};
use crate::FileResult;
use crate::batch::{Column, create_table};
use crate::error::add_column_context;

/// Values that are nested more deeply remain JSON text.
const MAX_TYPED_DEPTH: usize = 24;
/// More keys than this are data, not column names. A nested object then remains JSON text.
const MAX_KEY_COUNT: usize = 10_000;
/// Bounds the preallocation for all columns together, because most may be sparse.
const MAX_PREALLOCATED_VALUE_COUNT: usize = 1 << 17;

/// The keys of some objects in order of first occurrence, with their types.
#[derive(Default)]
pub(crate) struct JsonColumns(IndexMap<String, InferredType>);

#[derive(Default)]
enum InferredType {
    #[default]
    Null,
    Boolean,
    Number {
        is_exact_integer: bool,
        is_exact_float: bool,
    },
    /// Strings, or values of several types.
    Text,
    List(Box<InferredType>),
    Object(JsonColumns),
}

/// The non-null values of a column, with their ascending row indices. Rows with many distinct
/// keys are sparse, so absent values cost no memory or parsing time.
struct SparseValues<'a> {
    row_count: usize,
    entries: Vec<(usize, Value<'a>)>,
}

impl JsonColumns {
    /// Creates columns whose types are not yet known.
    pub fn from_names(names: impl IntoIterator<Item = String>) -> Self {
        Self(names.into_iter().map(|name| (name, InferredType::Null)).collect())
    }

    pub fn from_objects<'a>(sources: impl Iterator<Item = &'a str>) -> FileResult<Self> {
        let (mut columns, mut object) = (Self::default(), Object::default());
        for source in sources {
            object.parse_in_place(source)?;
            columns.add_object(&object, 0)?;
            columns.check_key_count()?;
        }
        Ok(columns)
    }

    /// Widens the columns to represent every value of `later`.
    pub fn merge(&mut self, later: Self) {
        for (key, inferred_type) in later.0 {
            self.0.entry(key).or_default().merge(inferred_type);
        }
    }

    /// Widens the columns to represent `object`, which is nested `depth` levels below a row.
    pub fn add_object(&mut self, object: &Object, depth: usize) -> FileResult<()> {
        for (position, (key, value)) in object.0.iter().enumerate() {
            let index = self.find_key(key, position);
            let index =
                index.unwrap_or_else(|| self.0.insert_full(key.to_string(), InferredType::Null).0);
            self.0[index].add_value(*value, depth)?;
        }
        Ok(())
    }

    pub fn check_key_count(&self) -> FileResult<()> {
        if self.0.len() > MAX_KEY_COUNT {
            return Err(format!(
                "the rows have over {MAX_KEY_COUNT} distinct keys; write JSON Lines"
            )
            .into());
        }
        Ok(())
    }

    /// Moves the column `name` to the end, if it exists.
    pub fn move_to_end(&mut self, name: &str) {
        if let Some(index) = self.0.get_index_of(name) {
            self.0.move_index(index, self.0.len() - 1);
        }
    }

    /// Sets the type of every column to text, so that its values stay as they were written.
    pub fn set_all_to_text(&mut self) {
        self.0.values_mut().for_each(|inferred_type| *inferred_type = InferredType::Text);
    }

    /// Converts objects that were all added to the columns.
    pub fn to_table(&self, sources: &[&str]) -> FileResult<RecordBatch> {
        let objects = SparseValues::from_dense(sources.iter().map(|&source| Value::Object(source)));
        create_table(self.to_columns(&objects)?, sources.len())
    }

    /// Returns the index of `key`, which is usually `expected_index`.
    #[inline(always)]
    fn find_key(&self, key: &str, expected_index: usize) -> Option<usize> {
        let is_expected = self.0.get_index(expected_index).is_some_and(|(name, _)| name == key);
        if is_expected { Some(expected_index) } else { self.0.get_index_of(key) }
    }

    fn to_columns(&self, objects: &SparseValues) -> FileResult<Vec<Column>> {
        let capacity =
            objects.entries.len().min(MAX_PREALLOCATED_VALUE_COUNT / self.0.len().max(1));
        let mut columns = Vec::from_iter(self.0.keys().map(|_| Vec::with_capacity(capacity)));
        let mut object = Object::default();
        for &(row, value) in &objects.entries {
            object.parse_in_place(value.source())?;
            for (position, (key, value)) in object.0.iter().enumerate() {
                let entries =
                    &mut columns[self.find_key(key, position).ok_or("a key was not added")?];
                entries.pop_if(|(previous_row, _)| *previous_row == row);
                if !matches!(value, Value::Null) {
                    entries.push((row, *value));
                }
            }
        }
        let columns = self.0.iter().zip(columns).map(|((key, inferred_type), entries)| {
            let values = SparseValues { row_count: objects.row_count, entries };
            let array = add_column_context(key, inferred_type.to_array(&values))?;
            Ok((Field::new(key, array.data_type().clone(), true).into(), array))
        });
        columns.collect()
    }
}

impl InferredType {
    fn add_value(&mut self, value: Value, depth: usize) -> FileResult<()> {
        if let Self::Null = self {
            *self = match value {
                Value::Null => Self::Null,
                Value::Boolean(_) => Self::Boolean,
                Value::Number(_) => Self::Number { is_exact_integer: true, is_exact_float: true },
                Value::List(_) if depth < MAX_TYPED_DEPTH => Self::List(Box::default()),
                Value::Object(_) if depth < MAX_TYPED_DEPTH => Self::Object(JsonColumns::default()),
                _ => Self::Text,
            };
        }
        match (&mut *self, value) {
            (_, Value::Null) | (Self::Boolean, Value::Boolean(_)) => {}
            (Self::Number { is_exact_integer, is_exact_float }, Value::Number(source)) => {
                *is_exact_integer =
                    *is_exact_integer && source.parse::<i64>().is_ok() && source != "-0";
                *is_exact_float = *is_exact_float && is_exact_as_float(source);
            }
            (Self::List(item_type), Value::List(_)) => {
                let mut items = value.parse_items()?.into_iter();
                items.try_for_each(|item| item_type.add_value(item, depth + 1))?;
            }
            (Self::Object(columns), Value::Object(_)) if columns.0.len() <= MAX_KEY_COUNT => {
                columns.add_object(&value.parse_members()?, depth + 1)?;
            }
            _ => *self = Self::Text,
        }
        Ok(())
    }

    fn merge(&mut self, later: Self) {
        match (&mut *self, later) {
            (_, Self::Null) | (Self::Boolean, Self::Boolean) => {}
            (Self::Null, later) => *self = later,
            (
                Self::Number { is_exact_integer, is_exact_float },
                Self::Number { is_exact_integer: is_later_integer, is_exact_float: is_later_float },
            ) => {
                *is_exact_integer &= is_later_integer;
                *is_exact_float &= is_later_float;
            }
            (Self::List(item_type), Self::List(later)) => item_type.merge(*later),
            (Self::Object(columns), Self::Object(later)) if columns.0.len() <= MAX_KEY_COUNT => {
                columns.merge(later);
            }
            _ => *self = Self::Text,
        }
    }

    fn to_array(&self, values: &SparseValues) -> FileResult<ArrayRef> {
        let nulls = values.get_nulls();
        Ok(match self {
            Self::Boolean => Arc::new(BooleanArray::new(values.parse_all::<bool>().into(), nulls)),
            Self::Number { is_exact_integer: true, .. } => {
                Arc::new(Int64Array::new(values.parse_all().into(), nulls))
            }
            Self::Number { is_exact_float: true, .. } => {
                Arc::new(Float64Array::new(values.parse_all().into(), nulls))
            }
            Self::List(item_type) => {
                let (mut lengths, mut items) = (vec![0; values.row_count], Vec::new());
                for &(row, list) in &values.entries {
                    let list = list.parse_items()?;
                    lengths[row] = list.len();
                    items.extend(list);
                }
                let items = item_type.to_array(&SparseValues::from_dense(items.into_iter()))?;
                let field = Field::new_list_field(items.data_type().clone(), true).into();
                Arc::new(ListArray::try_new(
                    field,
                    OffsetBuffer::from_lengths(lengths),
                    items,
                    nulls,
                )?)
            }
            // Parquet has no struct without fields.
            Self::Object(columns) if !columns.0.is_empty() => {
                let (fields, arrays): (Vec<_>, _) = columns.to_columns(values)?.into_iter().unzip();
                Arc::new(StructArray::try_new(fields.into(), arrays, nulls)?)
            }
            _ => {
                let byte_count = values.entries.iter().map(|(_, value)| value.source().len()).sum();
                let (mut texts, mut next_row) =
                    (StringBuilder::with_capacity(values.row_count, byte_count), 0);
                for &(row, value) in &values.entries {
                    if row > next_row {
                        texts.append_nulls(row - next_row);
                    }
                    match value {
                        Value::String(string) if string.has_escapes => {
                            string.write_exact(&mut texts).map(|()| texts.append_value(""))?
                        }
                        _ => texts.append_value(value.source()),
                    }
                    next_row = row + 1;
                }
                if values.row_count > next_row {
                    texts.append_nulls(values.row_count - next_row);
                }
                Arc::new(texts.finish())
            }
        })
    }
}

impl<'a> SparseValues<'a> {
    fn from_dense(values: impl ExactSizeIterator<Item = Value<'a>>) -> Self {
        let row_count = values.len();
        let entries = values.enumerate().filter(|(_, value)| !matches!(value, Value::Null));
        Self { row_count, entries: entries.collect() }
    }

    fn get_nulls(&self) -> Option<NullBuffer> {
        (self.entries.len() < self.row_count).then(|| {
            let mut validity = arrow_buffer::BooleanBufferBuilder::new(self.row_count);
            validity.append_n(self.row_count, false);
            self.entries.iter().for_each(|&(row, _)| validity.set_bit(row, true));
            validity.finish().into()
        })
    }

    /// Returns one value per row. Type inference has shown that every entry parses as `T`.
    fn parse_all<T: std::str::FromStr + Default + Clone>(&self) -> Vec<T> {
        let mut values = vec![T::default(); self.row_count];
        for &(row, value) in &self.entries {
            values[row] = value.source().parse().unwrap_or_default();
        }
        values
    }
}

/// Returns whether a 64-bit float reproduces all the digits of the number `source`.
fn is_exact_as_float(source: &str) -> bool {
    fn get_digits(number: &str) -> String {
        let mantissa = number.chars().take_while(|character| !matches!(character, 'e' | 'E'));
        mantissa.filter(char::is_ascii_digit).collect::<String>().trim_matches('0').to_owned()
    }
    if source.len() <= f64::DIGITS as usize
        && !source.bytes().any(|byte| matches!(byte, b'e' | b'E'))
    {
        return true;
    }
    if let Ok(integer) = source.parse::<i128>() {
        // The cast back saturates, so it would hide that `i128::MAX` is rounded up.
        return integer != i128::MAX && integer as f64 as i128 == integer;
    }
    source.parse::<f64>().is_ok_and(|float| get_digits(&format!("{float:e}")) == get_digits(source))
}
