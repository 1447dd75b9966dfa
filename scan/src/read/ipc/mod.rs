//! The Arrow IPC file and stream formats.

mod decode;
mod message;

use std::io::BufReader;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::reader::read_footer_length;
use arrow_schema::SchemaRef;

use self::decode::{Decoder, get_record_batch};
use self::message::{Message, MessageReader, decode_schema};
use super::ranges::RangeReader;
use super::{FileReader, ReadPlan, Source, Split, flatten_splits};
use crate::batch::{Batch, Positions};
use crate::range_index::RangeIndex;
use crate::schema::FileSchema;
use crate::{FileFormat, FileResult, Stream};

/// A record batch that is larger is divided into slices of this size.
const MAX_SPLIT_BYTES: usize = 16 << 20;
/// The footer's length and the magic number.
const TRAILER_BYTES: usize = 10;

struct IpcReader {
    schema: SchemaRef,
    /// Each record batch follows the dictionaries that it needs.
    messages: Stream<Message>,
}

pub(super) fn open_file(file: RangeReader) -> FileResult<(Box<dyn FileReader>, FileSchema)> {
    let read_from_end = |distance: usize, length| {
        file.read_unpooled(file.file_size().saturating_sub(distance as u64), length)
    };
    let trailer = read_from_end(TRAILER_BYTES, TRAILER_BYTES)?;
    let footer_size = read_footer_length(trailer[..].try_into()?)?;
    let footer = read_from_end(TRAILER_BYTES + footer_size, footer_size)?;
    let footer = arrow_ipc::root_as_footer(&footer)
        .map_err(|cause| format!("the footer is corrupt: {}", cause.to_string().trim_end()))?;

    let batches = footer.recordBatches().ok_or("the footer lists no record batches")?;
    let blocks = footer.dictionaries().into_iter().flatten().chain(batches);
    let offsets = Vec::from_iter(blocks.map(|block| block.offset()));
    let schema = decode_schema(footer.schema())?;
    let read_message = move |offset: i64| -> FileResult<_> {
        let mut reader = MessageReader::File { file: file.clone(), offset: offset.try_into()? };
        Ok(reader.read_message()?.ok_or("file is corrupt: a record batch is missing")?)
    };
    let batch_messages = batches.iter().map(|block| read_message(block.offset()));
    let range_index = find_range_index(&schema, batch_messages)?;
    let messages = Box::new(offsets.into_iter().map(read_message));
    Ok(create_reader(FileFormat::Arrow, schema, range_index, messages))
}

pub(super) fn open_stream(source: Source) -> FileResult<(Box<dyn FileReader>, FileSchema)> {
    let mut reader = match source.is_seekable() {
        true => MessageReader::File { file: source.into_range_reader()?, offset: 0 },
        false => MessageReader::Pipe(BufReader::new(source.into_reader())),
    };
    let first = reader.read_message()?.ok_or("file has no schema")?;
    let schema = decode_schema(first.parse_header()?.header_as_schema())?;
    let into_messages = |mut reader: MessageReader| {
        std::iter::from_fn(move || reader.read_message().transpose()).fuse()
    };
    let range_index = match &reader {
        MessageReader::File { file, offset } => {
            let second_reader = MessageReader::File { file: file.clone(), offset: *offset };
            find_range_index(&schema, into_messages(second_reader))?
        }
        // The row count of a pipe is unknown until its end.
        MessageReader::Pipe(_) => None,
    };
    Ok(create_reader(FileFormat::Arrows, schema, range_index, Box::new(into_messages(reader))))
}

/// Returns the named range index of `schema`, if its length is the row count of `messages`.
fn find_range_index(
    schema: &SchemaRef,
    messages: impl Iterator<Item = FileResult<Message>>,
) -> FileResult<Option<RangeIndex>> {
    let Some(index) = RangeIndex::from_schema(schema) else { return Ok(None) };
    let mut row_count = 0_i64;
    for message in messages {
        if let Some(batch) = message?.parse_header()?.header_as_record_batch() {
            row_count = row_count.saturating_add(batch.length());
        }
    }
    Ok(index.has_length(row_count).then_some(index))
}

fn create_reader(
    format: FileFormat,
    schema: SchemaRef,
    range_index: Option<RangeIndex>,
    messages: Stream<Message>,
) -> (Box<dyn FileReader>, FileSchema) {
    let mut file_schema = FileSchema::new(format, schema.clone());
    if let Some(index) = range_index {
        file_schema.add_range_index(index);
    }
    (Box::new(IpcReader { schema, messages }), file_schema)
}

/// Returns whether `source` is a stream from before Arrow 0.15, which has no magic number: a
/// length below 16 MiB, followed by a valid schema message of that length.
pub(super) fn is_legacy_stream(source: &mut Source) -> FileResult<bool> {
    let &[a, b, c, 0, _, 0, ..] = source.peek_prefix()? else { return Ok(false) };
    let end = size_of::<u32>() + u32::from_le_bytes([a, b, c, 0]) as usize;
    let message = source.peek(end)?.get(size_of::<u32>()..end).map(arrow_ipc::root_as_message);
    Ok(message
        .is_some_and(|message| message.is_ok_and(|message| message.header_as_schema().is_some())))
}

impl FileReader for IpcReader {
    fn into_splits(self: Box<Self>, plan: Arc<ReadPlan>) -> FileResult<Stream<Split>> {
        let Self { schema, messages } = *self;
        let (mut decoder, mut next_row) =
            (Arc::new(Decoder::new(schema, plan.get_root_indices())), 0_usize);
        let mut create_splits = move |message: Message| -> FileResult<_> {
            if decoder.read_dictionary(&message)? {
                return Ok(Vec::new());
            }
            let (first_row, byte_count) = (next_row, message.body_size());
            next_row =
                next_row.saturating_add(usize::try_from(get_record_batch(&message)?.length())?);
            if byte_count > MAX_SPLIT_BYTES {
                return Ok(slice_table(&decoder.decode(&message)?, first_row, byte_count, &plan));
            }
            let (decoder, plan) = (decoder.clone(), plan.clone());
            Ok(vec![Split::from_batch(byte_count, move |_| {
                create_batch(&decoder.decode(&message)?, first_row, &plan)
            })])
        };
        Ok(flatten_splits(messages.map(move |message| create_splits(message?))))
    }
}

/// `table` has the columns [`ReadPlan::get_root_indices`].
fn create_batch(table: &RecordBatch, first_row: usize, plan: &ReadPlan) -> FileResult<Batch> {
    let root_indices = plan.get_root_indices();
    plan.create_batch(table.num_rows(), Positions::Consecutive(first_row), |root_index| {
        let index = root_indices.partition_point(|&other_index| other_index < root_index);
        (table.schema_ref().fields()[index].clone(), table.column(index).clone())
    })
}

fn slice_table(
    table: &RecordBatch,
    first_row: usize,
    byte_count: usize,
    plan: &Arc<ReadPlan>,
) -> Vec<Split> {
    let (row_count, split_count) = (table.num_rows(), byte_count.div_ceil(MAX_SPLIT_BYTES));
    let rows_per_split = row_count.div_ceil(split_count).max(1);
    let splits = (0..row_count).step_by(rows_per_split).map(|start| {
        let (slice, plan) =
            (table.slice(start, rows_per_split.min(row_count - start)), plan.clone());
        Split::from_batch(byte_count / split_count, move |_| {
            create_batch(&slice, first_row + start, &plan)
        })
    });
    splits.collect()
}
