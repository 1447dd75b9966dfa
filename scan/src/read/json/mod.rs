//! JSON rows. Only the matched keys are decoded, and rows pass through as they were written.

mod layout;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::builder::{ArrayBuilder, BinaryBuilder, StringBuilder};
use arrow_array::{ArrayRef, LargeListArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};

use self::layout::{Layout, peek_start};
use super::source::{Block, Source};
use super::{FileReader, ReadPlan, Split, get_block_bytes};
use crate::batch::{Batch, Positions, Rows};
use crate::error::add_column_context;
use crate::json::{JsonColumns, Object, Value, escape_invalid_bytes};
use crate::schema::FileSchema;
use crate::{FileFormat, FileResult, Stream};

struct JsonReader {
    source: Source,
    layout: Layout,
    /// The number of keys in the first rows.
    key_count: usize,
}

/// The requested columns that no row has had so far. A JSON key may first occur in any row, so
/// a misspelled name is detected only at the end of a scan.
#[derive(Default)]
pub(crate) struct UnseenKeys(Mutex<Vec<String>>);

impl UnseenKeys {
    pub fn lock(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn open(
    mut source: Source,
    expected_columns: &[String],
) -> FileResult<(Box<dyn FileReader>, FileSchema)> {
    let layout = Layout::detect(&mut source)?;
    let sample = layout.sample_rows(&mut source)?;
    let rows = layout.find_rows(&sample, true)?;
    let mut columns =
        JsonColumns::from_names(expected_columns.iter().filter(|_| rows.is_empty()).cloned());
    for_each_object(&sample, &rows, |_, object| columns.add_object(object, 0))?;
    let mut schema = FileSchema::new(FileFormat::Jsonl, columns.to_table(&[])?.schema());
    schema.is_empty =
        rows.is_empty() && source.peek(sample.bytes.len() + 1)?.len() == sample.bytes.len();
    Ok((Box::new(JsonReader { source, layout, key_count: schema.stored_column_count }), schema))
}

/// Returns whether `source` begins with an object or with an array of objects.
pub(super) fn starts_with_object(source: &mut Source) -> FileResult<bool> {
    let find_first_item =
        |bytes: &[u8]| bytes.trim_ascii_start().get(1..)?.trim_ascii_start().first().copied();
    Ok(match peek_start(source)? {
        Some([b'[', _]) => matches!(source.peek_until(find_first_item)?, Some(b'{' | b']')),
        start => matches!(start, Some([b'{', _])),
    })
}

pub(super) fn has_key_in_first_object(source: &mut Source, key: &str) -> FileResult<bool> {
    let layout = Layout::detect(source)?;
    let sample = layout.sample_rows(source)?;
    let rows = layout.find_rows(&sample, true).unwrap_or_default();
    Ok(rows.first().is_some_and(|row| {
        let text = escape_invalid_bytes(&sample.bytes[row.clone()]);
        Object::parse(&text).is_ok_and(|object| object.get(key).is_some())
    }))
}

impl FileReader for JsonReader {
    fn into_splits(self: Box<Self>, plan: Arc<ReadPlan>) -> FileResult<Stream<Split>> {
        let Self { source, layout, key_count } = *self;
        let is_tabular = plan.settings.row_format.is_some_and(FileFormat::is_tabular);
        let block_bytes = get_block_bytes(if is_tabular { key_count } else { 1 });
        Ok(Box::new(layout.split_into_blocks(source, block_bytes).enumerate().map(
            move |(index, block)| {
                let (block, plan) = (block?, plan.clone());
                Ok(Split::from_batch(block.bytes.len(), move |_| {
                    decode_block(&block, &layout.find_rows(&block, index == 0)?, layout, &plan)
                }))
            },
        )))
    }
}

fn decode_block(
    block: &Block,
    rows: &[Range<usize>],
    layout: Layout,
    plan: &ReadPlan,
) -> FileResult<Batch> {
    let (row_count, byte_count, settings) = (rows.len(), block.bytes.len(), &plan.settings);
    let mut columns =
        Vec::from_iter(plan.matched.iter().map(|_| MatchedColumn::new(row_count, byte_count)));
    let mut objects =
        plan.row_columns.as_ref().map(|_| BinaryBuilder::with_capacity(row_count, byte_count));
    let trackers = [&settings.unseen_keys, &plan.required_keys];
    let mut unseen_keys = Vec::from_iter(trackers.iter().flat_map(|keys| keys.lock().clone()));
    let mut seen_keys = Vec::new();
    let is_utf8 = for_each_object(block, rows, |source, object| {
        for (path, column) in plan.matched.iter().zip(&mut columns) {
            add_column_context(
                &path.name,
                column.append_row(object.find(&path.name).unwrap_or(Value::Null)),
            )?;
        }
        if !unseen_keys.is_empty() {
            seen_keys.extend(unseen_keys.extract_if(.., |key| object.find(key).is_some()));
        }
        match &mut objects {
            Some(objects) if layout == Layout::Lines => objects.append_value(source),
            Some(objects) => objects.append_value(join_lines(source)),
            None => {}
        }
        Ok(())
    })?;
    if !is_utf8 {
        block.check_invalid_bytes(&settings.pattern_characters)?;
    }
    trackers.iter().for_each(|keys| keys.lock().retain(|key| !seen_keys.contains(key)));
    let row_offsets = rows.iter().take_while(|_| settings.needs_positions).map(|row| row.start);
    Ok(Batch {
        row_count,
        columns: columns.into_iter().map(MatchedColumn::finish).collect(),
        rows: objects.map(|mut objects| Rows::Json(objects.finish()).into()),
        positions: Positions::Listed(block.get_line_numbers(row_offsets)),
        page_selection: None,
    })
}

/// Removes line breaks and indentation. A valid JSON string contains no line break.
fn join_lines(source: &[u8]) -> Vec<u8> {
    Vec::from_iter(source.split(|byte| b"\n\r".contains(byte)).map(<[u8]>::trim_ascii)).concat()
}

/// Passes the source and the members of each row to `visit_row`, and adds the line number to an
/// error. Returns whether the block is valid UTF-8.
fn for_each_object(
    block: &Block,
    rows: &[Range<usize>],
    mut visit_row: impl FnMut(&[u8], &Object) -> FileResult<()>,
) -> FileResult<bool> {
    let (text, mut object) = (block.as_str(), Object::default());
    for row in rows {
        let source = &block.bytes[row.clone()];
        let result = match text {
            Some(text) => {
                object.parse_in_place(&text[row.clone()]).and_then(|()| visit_row(source, &object))
            }
            None => Object::parse(&escape_invalid_bytes(source))
                .and_then(|object| visit_row(source, &object)),
        };
        result.map_err(|cause| block.create_error(row.start, cause))?;
    }
    Ok(text.is_some())
}

/// The values of one key. If any row has a list, every row becomes a list.
struct MatchedColumn {
    values: StringBuilder,
    row_count: usize,
    /// The index and the number of values of each row that is a list.
    lists: Vec<(usize, usize)>,
}

impl MatchedColumn {
    fn new(row_capacity: usize, byte_capacity: usize) -> Self {
        Self {
            values: StringBuilder::with_capacity(row_capacity, byte_capacity),
            row_count: 0,
            lists: Vec::new(),
        }
    }

    fn append_row(&mut self, value: Value) -> FileResult<()> {
        let start = self.values.len();
        self.append_values(value)?;
        if let Value::List(_) = value {
            self.lists.push((self.row_count, self.values.len() - start));
        }
        self.row_count += 1;
        Ok(())
    }

    fn append_values(&mut self, value: Value) -> FileResult<()> {
        match value {
            Value::Null => self.values.append_null(),
            Value::String(string) => {
                string.write_lossy(&mut self.values).map(|_| self.values.append_value(""))?
            }
            Value::Boolean(source) | Value::Number(source) => self.values.append_value(source),
            Value::List(_) => {
                value.parse_items()?.into_iter().try_for_each(|item| self.append_values(item))?
            }
            Value::Object(_) => return Err("found an object, but a pattern needs a string".into()),
        }
        Ok(())
    }

    fn finish(mut self) -> ArrayRef {
        let values: ArrayRef = Arc::new(self.values.finish());
        if self.lists.is_empty() {
            return values;
        }
        let (mut lists, mut offsets) = (self.lists.into_iter().peekable(), vec![0]);
        let nulls = NullBuffer::from_iter((0..self.row_count).map(|row| {
            let (start, list) = (offsets[row], lists.next_if(|&(list_row, _)| list_row == row));
            offsets.push(start + list.map_or(1, |(_, length)| length as i64));
            list.is_some() || values.is_valid(start as usize)
        }));
        let field = Field::new_list_field(DataType::Utf8, true).into();
        Arc::new(LargeListArray::new(field, OffsetBuffer::new(offsets.into()), values, Some(nulls)))
    }
}
