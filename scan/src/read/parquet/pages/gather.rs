//! Copies the values of the selected rows from the pages of a column chunk.

use std::iter::Peekable;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, LargeBinaryBuilder};
use arrow_array::{Array, ArrayRef, LargeBinaryArray, LargeStringArray};
use arrow_buffer::BooleanBuffer;

use super::chunk::{ColumnChunk, check_keys};
use super::values::{PageReader, ValueBatch};
use crate::FileResult;

/// Yields the selected values in row order. It decompresses only the pages that have a selected
/// row and whose values were not retained.
pub(super) struct ValueGatherer {
    chunk: Arc<ColumnChunk>,
    /// The index within the row group of the first row of `mask`.
    first_row: usize,
    mask: BooleanBuffer,
    retained_values: Peekable<std::vec::IntoIter<(usize, LargeBinaryArray)>>,
    /// The indices of the pages that are not finished, starting with that of `cursor`.
    page_indices: Range<usize>,
    cursor: Option<PageCursor>,
}

/// The selected rows of one page that have not been copied.
enum PageCursor {
    Retained(LargeBinaryArray),
    Encoded(Box<EncodedRows>),
}

struct EncodedRows {
    reader: PageReader,
    /// The rows of the page that the split has. The nulls of `reader` have the same rows.
    mask: BooleanBuffer,
    next_row: usize,
    /// The index of the value of `next_row`, from the start of the reader's batch.
    value_index: usize,
}

impl ValueGatherer {
    pub fn new(
        chunk: Arc<ColumnChunk>,
        first_row: usize,
        mask: BooleanBuffer,
        retained_values: Vec<(usize, LargeBinaryArray)>,
    ) -> Self {
        let page_indices = chunk.pages.find_pages(&(first_row..first_row + mask.len()));
        let retained_values = retained_values.into_iter().peekable();
        Self { chunk, first_row, mask, retained_values, page_indices, cursor: None }
    }

    /// Returns the next `row_count` values, which must not exceed the selected rows.
    pub fn read_array(&mut self, row_count: usize) -> FileResult<ArrayRef> {
        let values = self.read_values(row_count)?;
        if !self.chunk.is_text() {
            return Ok(Arc::new(values));
        }
        let (offsets, bytes, nulls) = values.into_parts();
        // SAFETY: the parts are those of a valid array, and `PageReader` has validated the UTF-8 of
        // each value of a text column.
        Ok(Arc::new(unsafe { LargeStringArray::new_unchecked(offsets, bytes, nulls) }))
    }

    fn read_values(&mut self, row_count: usize) -> FileResult<LargeBinaryArray> {
        if let Some(PageCursor::Retained(retained)) = &mut self.cursor
            && retained.len() > row_count
        {
            return Ok(take_prefix(retained, row_count));
        }
        let mut values = LargeBinaryBuilder::with_capacity(row_count, 0);
        while values.len() < row_count {
            assert!(!self.page_indices.is_empty(), "each selected row is in a page");
            let page_index = self.page_indices.start;
            self.copy_from_page(&mut values, row_count).map_err(|error| {
                self.chunk.add_error_context(&self.chunk.pages.data[page_index], error)
            })?;
        }
        Ok(values.finish())
    }

    /// Appends to `values` until it has `row_count` values or the current page is finished.
    fn copy_from_page(
        &mut self,
        values: &mut LargeBinaryBuilder,
        row_count: usize,
    ) -> FileResult<()> {
        let mut cursor = self.cursor.take().map_or_else(|| self.open_page(), Ok)?;
        let is_finished = match &mut cursor {
            PageCursor::Retained(retained) => {
                let count = retained.len().min(row_count - values.len());
                values.append_array(&take_prefix(retained, count))?;
                retained.is_empty()
            }
            PageCursor::Encoded(rows) => rows.copy_values(&self.chunk, values, row_count)?,
        };
        match is_finished {
            true => self.page_indices.start += 1,
            false => self.cursor = Some(cursor),
        }
        Ok(())
    }

    fn open_page(&mut self) -> FileResult<PageCursor> {
        let page_index = self.page_indices.start;
        if let Some((_, values)) = self.retained_values.next_if(|(index, _)| *index == page_index) {
            return Ok(PageCursor::Retained(values));
        }
        let page = &self.chunk.pages.data[page_index];
        let start = page.rows.start.max(self.first_row);
        let end = page.rows.end.min(self.first_row + self.mask.len());
        let mask = self.mask.slice(start - self.first_row, end - start);
        if mask.count_set_bits() == 0 {
            return Ok(PageCursor::Retained(LargeBinaryArray::new_null(0)));
        }
        let mut reader = self.chunk.open_page(page)?;
        let skipped_count = start - page.rows.start;
        let null_count =
            reader.nulls.as_ref().map_or(0, |nulls| nulls.slice(0, skipped_count).null_count());
        reader.nulls = reader.nulls.map(|nulls| nulls.slice(skipped_count, mask.len()));
        let value_index = skipped_count - null_count;
        Ok(PageCursor::Encoded(EncodedRows { reader, mask, next_row: 0, value_index }.into()))
    }
}

/// Removes the first `row_count` rows from `values`, and returns them without a copy.
fn take_prefix(values: &mut LargeBinaryArray, row_count: usize) -> LargeBinaryArray {
    let remainder = values.slice(row_count, values.len() - row_count);
    std::mem::replace(values, remainder).slice(0, row_count)
}

impl EncodedRows {
    /// Appends to `values` until it has `row_count` values, and returns whether no row remains.
    fn copy_values(
        &mut self,
        chunk: &ColumnChunk,
        values: &mut LargeBinaryBuilder,
        row_count: usize,
    ) -> FileResult<bool> {
        let (first_row, nulls) = (self.next_row, self.reader.nulls.clone());
        let remaining_rows = self.mask.slice(first_row, self.mask.len() - first_row);
        for row in remaining_rows.set_indices().map(|index| first_row + index) {
            if values.len() == row_count {
                return Ok(false);
            }
            let skipped_count = row - self.next_row;
            self.value_index += nulls.as_ref().map_or(skipped_count, |nulls| {
                let validity = nulls.inner();
                validity
                    .inner()
                    .count_set_bits_offset(validity.offset() + self.next_row, skipped_count)
            });
            self.next_row = row + 1;
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                values.append_null();
                continue;
            }
            while self.value_index >= self.reader.batch_length() {
                self.value_index -= self.reader.batch_length();
                assert!(self.reader.advance()?, "each valid row has a value");
            }
            match self.reader.get_batch() {
                ValueBatch::Spans(spans) => values.append_value(spans.get_value(self.value_index)),
                ValueBatch::DictionaryKeys(keys) => {
                    let (key, dictionary) =
                        (keys[self.value_index], chunk.get_dictionary_values()?);
                    check_keys(&[key], dictionary.len())?;
                    values.append_value(dictionary.value(key as usize));
                }
            }
            self.value_index += 1;
        }
        Ok(true)
    }
}
