//! Lines of text. Every line is a row.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BinaryArray, StringArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::{Field, FieldRef, Schema};
use fearless_simd::{Level, dispatch};
use fletchgen_runtime::Subject;

use super::source::{Block, Source};
use super::{BATCH_BYTES, FileReader, LinePrefilter, ReadPlan, Split};
use crate::batch::{Batch, Positions};
use crate::delimiters::{self, LineBoundary, append_range};
use crate::schema::FileSchema;
use crate::types::{get_plain_type, to_raw_text_field};
use crate::{FileFormat, FileResult, Stream};

pub(super) const COLUMN: &str = "line";
/// A line of up to this many bytes is copied with a fixed-size copy.
const SHORT_LINE_BYTES: usize = 128;

struct LineReader {
    source: Source,
    field: FieldRef,
    subject: Subject,
}

pub(super) fn open(
    mut source: Source,
    format: FileFormat,
    subject: Subject,
) -> FileResult<(Box<dyn FileReader>, FileSchema)> {
    source.detect_line_terminator()?;
    let field = Arc::new(Field::new(COLUMN, get_plain_type(subject), true));
    let mut schema = FileSchema::new(format, Schema::new([field.clone()]).into());
    schema.is_empty = source.peek(1)?.is_empty();
    schema.missing_column_help =
        Some("if the file is a table, specify its --format, such as csv or jsonl".into());
    Ok((Box::new(LineReader { source, field, subject }), schema))
}

impl FileReader for LineReader {
    fn into_splits(self: Box<Self>, plan: Arc<ReadPlan>) -> FileResult<Stream<Split>> {
        let Self { source, field, subject } = *self;
        Ok(Box::new(source.into_line_blocks(BATCH_BYTES).map(move |block| {
            let (block, field, plan) = (block?, field.clone(), plan.clone());
            Ok(Split::from_batch(block.bytes.len(), move |prefilter| {
                decode_block(
                    block,
                    field,
                    subject,
                    &plan,
                    prefilter.filter(|_| !plan.matched.is_empty()),
                )
            }))
        })))
    }
}

/// A line that `prefilter` excludes becomes an empty row, which does not match either.
fn decode_block(
    block: Block,
    mut field: FieldRef,
    mut subject: Subject,
    plan: &ReadPlan,
    mut prefilter: Option<&LinePrefilter>,
) -> FileResult<Batch> {
    if subject == Subject::Text && block.as_str().is_none() {
        block.check_invalid_bytes(&plan.settings.pattern_characters)?;
        (field, subject, prefilter) = (to_raw_text_field(&field), Subject::Binary, None);
    }
    let create_array = |offsets: Vec<i32>, values: Buffer| -> ArrayRef {
        let offsets = OffsetBuffer::new(offsets.into());
        match subject {
            // SAFETY: the block is valid UTF-8, and every offset is next to an ASCII terminator.
            Subject::Text => Arc::new(unsafe { StringArray::new_unchecked(offsets, values, None) }),
            Subject::Binary => Arc::new(BinaryArray::new(offsets, values, None)),
        }
    };
    let (terminator, text) = (block.line_terminator, Buffer::from(block.bytes));
    let (offsets, values) = match prefilter.filter(|prefilter| prefilter.should_run(text.len())) {
        Some(prefilter) => {
            let boundaries = delimiters::split_line_runs(&text, terminator);
            let offsets = boundaries.iter().map(|boundary| boundary.offset as i32).collect();
            let candidates = prefilter.find_candidate_runs(&create_array(offsets, text.clone()))?;
            pack_candidate_lines(&text, terminator, &boundaries, &candidates)
        }
        None => pack_lines(&text, terminator),
    };
    let lines = create_array(offsets, values);
    let positions = Positions::Consecutive(block.first_line_number);
    plan.create_batch(lines.len(), positions, |_| (field.clone(), lines.clone()))
}

/// Returns the offsets and the values of the lines, without their terminators.
fn pack_lines(text: &[u8], terminator: u8) -> (Vec<i32>, Buffer) {
    let lines = delimiters::split_lines(text, terminator);
    let mut offsets = vec![0; lines.len() + 1];
    let values = dispatch!(Level::new(), _ => {
        let mut values = Vec::with_capacity(text.len() + SHORT_LINE_BYTES);
        for (line, end) in lines.zip(&mut offsets[1..]) {
            append_range::<SHORT_LINE_BYTES>(&mut values, text, line);
            *end = values.len() as i32;
        }
        values
    });
    (offsets, values.into())
}

/// Like [`pack_lines`], but lines outside the runs with the indices `candidates` are empty.
fn pack_candidate_lines(
    text: &[u8],
    terminator: u8,
    boundaries: &[LineBoundary],
    candidates: &[u32],
) -> (Vec<i32>, Buffer) {
    let runs = candidates
        .iter()
        .map(|&run_index| (boundaries[run_index as usize], boundaries[run_index as usize + 1]));
    let run_texts =
        Vec::from_iter(runs.clone().map(|(start, end)| &text[start.offset..end.offset]));
    let (candidate_offsets, values) = pack_lines(&run_texts.concat(), terminator);

    let line_count = boundaries[boundaries.len() - 1].line_count;
    let (mut offsets, mut copied_count) = (Vec::with_capacity(line_count + 1), 0);
    for (start, end) in runs {
        let run_line_count = end.line_count - start.line_count;
        offsets.resize(start.line_count, candidate_offsets[copied_count]);
        offsets.extend_from_slice(&candidate_offsets[copied_count..][..run_line_count]);
        copied_count += run_line_count;
    }
    offsets.resize(line_count + 1, candidate_offsets[copied_count]);
    (offsets, values)
}
