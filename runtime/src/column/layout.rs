//! Arrow's memory layouts for variable-length values, which string and binary types share.

use arrow_array::cast::AsArray;
use arrow_array::{AnyDictionaryArray, Array};
use arrow_buffer::{ArrowNativeType, Buffer};
use arrow_schema::DataType;
use fletchgen_regex::Subject;

use crate::{Error, Result};

/// Returns whether a column of `data_type` contains text or binary values.
///
/// # Errors
///
/// [`Error::NotStrings`], which reports `column_name`, for any other `data_type`.
pub fn get_subject(column_name: &str, data_type: &DataType) -> Result<Subject> {
    match data_type {
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Ok(Subject::Text),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => Ok(Subject::Binary),
        DataType::Dictionary(_, value_type)
            if let Ok(value_subject) = get_subject(column_name, value_type) =>
        {
            Ok(value_subject)
        }
        _ => Err(Error::NotStrings { name: column_name.to_owned(), data_type: data_type.clone() }),
    }
}

/// Returns the total length of the values in `column`. For a dictionary array, each dictionary
/// value counts once, because a filter matches it once.
///
/// # Errors
///
/// [`Error::NotStrings`] if `column` contains neither strings nor binary values.
pub fn count_value_bytes(column: &dyn Array) -> Result<usize> {
    get_subject("", column.data_type())?;
    Ok(match Layout::from_array(column) {
        Layout::Narrow { offsets, values } => count_spanned_bytes(offsets, values),
        Layout::Wide { offsets, values } => count_spanned_bytes(offsets, values),
        Layout::Views { views, .. } => views.iter().map(|&view| view as u32 as usize).sum(),
        Layout::Dictionary(dictionary) => count_value_bytes(dictionary.values())?,
    })
}

/// Clamps to `values.len()`, because `offsets` is unvalidated and a negative offset would wrap.
fn count_spanned_bytes<O: ArrowNativeType>(offsets: &[O], values: &[u8]) -> usize {
    offsets[offsets.len() - 1].as_usize().min(values.len()).saturating_sub(offsets[0].as_usize())
}

/// The buffers of a column. The bytes of a null row are unspecified.
#[derive(Clone, Copy)]
pub(crate) enum Layout<'a> {
    Narrow { offsets: &'a [i32], values: &'a [u8] },
    Wide { offsets: &'a [i64], values: &'a [u8] },
    Views { views: &'a [u128], buffers: &'a [Buffer] },
    Dictionary(&'a dyn AnyDictionaryArray),
}

impl<'a> Layout<'a> {
    /// Returns the layout of `column`, whose data type [`get_subject`] must accept.
    pub fn from_array(column: &'a dyn Array) -> Self {
        macro_rules! build_layout {
            (Views, $array:expr) => {
                Self::Views { views: $array.views(), buffers: $array.data_buffers() }
            };
            ($variant:ident, $array:expr) => {
                Self::$variant { offsets: $array.value_offsets(), values: $array.value_data() }
            };
        }
        match column.data_type() {
            DataType::Utf8 => build_layout!(Narrow, column.as_string::<i32>()),
            DataType::Binary => build_layout!(Narrow, column.as_binary::<i32>()),
            DataType::LargeUtf8 => build_layout!(Wide, column.as_string::<i64>()),
            DataType::LargeBinary => build_layout!(Wide, column.as_binary::<i64>()),
            DataType::Utf8View => build_layout!(Views, column.as_string_view()),
            DataType::BinaryView => build_layout!(Views, column.as_binary_view()),
            _ => Self::Dictionary(column.as_any_dictionary()),
        }
    }
}
