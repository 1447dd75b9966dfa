//! Encodes columns as JSON.

use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, BinaryArray, Float64Array, RecordBatch};
use arrow_json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};
use arrow_schema::{ArrowError, DataType, FieldRef};

use crate::FileResult;
use crate::batch::{Column, get_columns};
use crate::error::add_column_context;
use crate::json::append_json_string;
use crate::types::{is_raw_text, to_printable};

static DEFAULT_OPTIONS: LazyLock<EncoderOptions> = LazyLock::new(EncoderOptions::default);
static EXACT_OPTIONS: LazyLock<EncoderOptions> = LazyLock::new(|| {
    EncoderOptions::default()
        .with_explicit_nulls(true)
        .with_encoder_factory(Arc::new(ExactEncoders))
});

/// Returns one object per line.
pub(super) fn encode_rows(table: &RecordBatch) -> FileResult<Vec<u8>> {
    let columns = get_columns(table)
        .map(|column| add_column_context(column.0.clone().name(), to_printable(column)));
    let columns = columns.collect::<FileResult<Vec<_>>>()?;
    let members = columns.iter().enumerate().map(|(index, column)| {
        let mut prefix = Vec::from_iter((index > 0).then_some(b','));
        append_json_string(column.0.name().as_bytes(), &mut prefix);
        prefix.push(b':');
        Ok((prefix, add_column_context(column.0.name(), JsonValues::new(column))?))
    });
    let (mut members, mut text) = (members.collect::<FileResult<Vec<_>>>()?, Vec::new());
    for row in 0..table.num_rows() {
        text.push(b'{');
        for (prefix, values) in &mut members {
            text.extend_from_slice(prefix);
            values.append(row, &mut text);
        }
        text.extend_from_slice(b"}\n");
    }
    Ok(text)
}

/// Encodes the values of a printable column.
pub(crate) struct JsonValues<'a>(NullableEncoder<'a>);

impl<'a> JsonValues<'a> {
    pub fn new((field, array): &'a Column) -> FileResult<Self> {
        if let DataType::Union(..) = array.data_type() {
            return Err("a union has no form in text; write Arrow".into());
        }
        Ok(Self(make_encoder(field, array, &EXACT_OPTIONS)?))
    }

    pub fn append(&mut self, row: usize, output: &mut Vec<u8>) {
        match self.0.is_null(row) {
            true => output.extend_from_slice(b"null"),
            false => self.0.encode(row, output),
        }
    }
}

/// Replaces the encoders that would lose a value.
#[derive(Debug)]
struct ExactEncoders;

impl EncoderFactory for ExactEncoders {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let encoder: Box<dyn Encoder> = match array.data_type() {
            data_type if data_type.is_floating() => Box::new(FloatEncoder {
                values: arrow_cast::cast(array, &DataType::Float64)?
                    .as_primitive::<Float64Type>()
                    .clone(),
                finite: make_encoder(field, array, &DEFAULT_OPTIONS)?,
            }),
            DataType::Binary if contains_raw_text(field) => {
                Box::new(RawTextEncoder(array.as_binary()))
            }
            _ => return Ok(None),
        };
        Ok(Some(NullableEncoder::new(encoder, array.nulls().cloned())))
    }
}

/// arrow-json passes the field of a list or a map when it creates the encoder of the elements.
fn contains_raw_text(field: &FieldRef) -> bool {
    let children = crate::types::get_children(field.data_type()).unwrap_or_default();
    is_raw_text(field) || children.iter().any(contains_raw_text)
}

/// Writes `NaN`, `Infinity` and `-Infinity` as Python and DuckDB do, where arrow-json writes null.
struct FloatEncoder<'a> {
    values: Float64Array,
    finite: NullableEncoder<'a>,
}

impl Encoder for FloatEncoder<'_> {
    fn encode(&mut self, index: usize, output: &mut Vec<u8>) {
        match self.values.value(index) {
            value if value.is_finite() => self.finite.encode(index, output),
            f64::INFINITY => output.extend_from_slice(b"Infinity"),
            f64::NEG_INFINITY => output.extend_from_slice(b"-Infinity"),
            _ => output.extend_from_slice(b"NaN"),
        }
    }
}

struct RawTextEncoder<'a>(&'a BinaryArray);

impl Encoder for RawTextEncoder<'_> {
    fn encode(&mut self, index: usize, output: &mut Vec<u8>) {
        append_json_string(self.0.value(index), output);
    }
}
