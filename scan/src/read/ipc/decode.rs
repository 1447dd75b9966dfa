//! Decodes some columns of IPC record batches.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::MetadataVersion;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_schema::{DataType, SchemaRef};

use super::message::Message;
use crate::FileResult;
use crate::panics::catch_decoder_panic;
use crate::types::get_children;

/// The state that decoding needs at some position of a file.
#[derive(Clone)]
pub(super) struct Decoder {
    schema: SchemaRef,
    /// The ascending indices of the columns to decode.
    indices: Vec<usize>,
    dictionaries: HashMap<i64, ArrayRef>,
}

impl Decoder {
    pub fn new(schema: SchemaRef, indices: Vec<usize>) -> Self {
        Self { schema, indices, dictionaries: HashMap::new() }
    }

    /// Applies `message` if it is a dictionary batch, and returns whether it is one.
    pub fn read_dictionary(self: &mut Arc<Self>, message: &Message) -> FileResult<bool> {
        let header = message.parse_header()?;
        let Some(batch) = header.header_as_dictionary_batch() else { return Ok(false) };
        let Self { schema, dictionaries, .. } = Arc::make_mut(self);
        let body = message.read_body(&[0..message.body_size()])?;
        catch_decoder_panic(|| {
            read_dictionary(&body, batch, schema, dictionaries, &header.version())
        })??;
        Ok(true)
    }

    pub fn decode(&self, message: &Message) -> FileResult<RecordBatch> {
        let (batch, version) = (get_record_batch(message)?, message.parse_header()?.version());
        let body = message.read_body(&self.find_body_ranges(batch, version)?)?;
        let (schema, indices) = (self.schema.clone(), Some(&self.indices[..]));
        Ok(catch_decoder_panic(|| {
            read_record_batch(&body, batch, schema, &self.dictionaries, indices, &version)
        })??)
    }

    /// Returns the ranges of the body that contain the buffers of the columns to decode.
    fn find_body_ranges(
        &self,
        batch: arrow_ipc::RecordBatch,
        version: MetadataVersion,
    ) -> FileResult<Vec<Range<usize>>> {
        const MAX_PADDING_BYTES: usize = 64;
        let mut buffers = batch.buffers().into_iter().flatten();
        let mut variadic_counts = batch.variadicBufferCounts().into_iter().flatten();
        let (mut indices, mut ranges) =
            (self.indices.iter().peekable(), Vec::<Range<usize>>::new());
        for (index, field) in self.schema.fields().iter().enumerate() {
            let is_needed = indices.next_if_eq(&&index).is_some();
            // `arrow_data::layout` panics on an invalid type, such as a negative fixed size.
            let buffer_count = catch_decoder_panic(|| {
                count_buffers(field.data_type(), version, &mut variadic_counts)
            })?;
            for buffer in buffers
                .by_ref()
                .take(buffer_count)
                .filter(|buffer| is_needed && buffer.length() > 0)
            {
                let start = usize::try_from(buffer.offset())?;
                let end = start.saturating_add(usize::try_from(buffer.length())?);
                match ranges.last_mut() {
                    Some(last) if start.wrapping_sub(last.end) <= MAX_PADDING_BYTES => {
                        last.end = end
                    }
                    _ => ranges.push(start..end),
                }
            }
        }
        Ok(ranges)
    }
}

pub(super) fn get_record_batch(message: &Message) -> FileResult<arrow_ipc::RecordBatch<'_>> {
    Ok(message
        .parse_header()?
        .header_as_record_batch()
        .ok_or("file is corrupt: expected a record batch")?)
}

/// Returns the number of buffers that a column of `data_type` has in a record batch.
fn count_buffers(
    data_type: &DataType,
    version: MetadataVersion,
    variadic_counts: &mut dyn Iterator<Item = i64>,
) -> usize {
    let layout = arrow_data::layout(data_type);
    let (children, has_validity) = match data_type {
        DataType::Union(fields, _) => {
            (Vec::from_iter(fields.iter().map(|(_, field)| field)), version < MetadataVersion::V5)
        }
        DataType::RunEndEncoded(run_ends, values) => (vec![run_ends, values], false),
        _ => (
            Vec::from_iter(get_children(data_type).unwrap_or_default()),
            layout.can_contain_null_mask,
        ),
    };
    let variadic_count = layout.variadic.then(|| variadic_counts.next()).flatten().unwrap_or(0);
    let child_counts =
        children.iter().map(|child| count_buffers(child.data_type(), version, variadic_counts));
    let own_count =
        (usize::from(has_validity) + layout.buffers.len()).saturating_add(variadic_count as usize);
    child_counts.fold(own_count, usize::saturating_add)
}
