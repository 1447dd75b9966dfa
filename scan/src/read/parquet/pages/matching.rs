//! Matches the pages of a column chunk.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::{BooleanArray, LargeBinaryArray, UInt32Array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer};
use fletchgen_runtime::Spans;
use fletchgen_runtime::column::DictionaryResults;

use super::chunk::{CachedResult, ColumnChunk, check_keys};
use super::descriptor::{PageDescriptor, ValueEncoding};
use super::device::DeviceScan;
use super::query::PageQuery;
use super::values::ValueBatch;
use crate::FileResult;
use crate::matcher::combine_outputs;

/// The selected values that a split retains. The pages of any others are decompressed again.
const MAX_RETAINED_BYTES: usize = 12 << 20;

pub(super) struct ChunkMatcher {
    pub chunk: Arc<ColumnChunk>,
    query: Arc<PageQuery>,
    device: Option<Arc<DeviceScan>>,
    /// Whether the selected values are written, so that the dictionary is loaded only once.
    is_copied: bool,
    dictionary_matches: CachedResult<DictionaryMatches>,
}

struct DictionaryMatches {
    /// For each mask, the result of each value.
    results: Vec<DictionaryResults>,
    value_count: usize,
    /// The length of each value, if the query measures values.
    lengths: Vec<u32>,
    can_select: bool,
}

/// The result of one column on a range of rows.
pub(super) struct ColumnMatches {
    /// The masks that [`PageQuery`] describes. The rows of a skipped page are null.
    pub masks: Vec<BooleanArray>,
    /// The total length of the values, if the query measures values.
    pub value_bytes: u64,
    /// The index and the selected values of each page whose values were retained.
    pub retained_values: Vec<(usize, LargeBinaryArray)>,
}

/// The result of one page, by value and not by row.
struct PageMatches {
    masks: Vec<BooleanBuffer>,
    nulls: Option<NullBuffer>,
    /// The length of each value, if the query measures values.
    lengths: Vec<u32>,
    /// The total length of the values, which a device reports instead of `lengths`.
    total_length: Option<u64>,
    selected_values: Option<LargeBinaryArray>,
}

impl ChunkMatcher {
    pub fn new(
        chunk: ColumnChunk,
        query: Arc<PageQuery>,
        device: Option<Arc<DeviceScan>>,
        is_copied: bool,
    ) -> Self {
        Self { chunk: chunk.into(), query, device, is_copied, dictionary_matches: OnceLock::new() }
    }

    /// Matches `rows` of the row group. With `retains_values`, the query must have one column, and
    /// `rows` must consist of entire pages.
    pub fn match_rows(
        &self,
        rows: &Range<usize>,
        retains_values: bool,
    ) -> FileResult<ColumnMatches> {
        let create_bitmap = || BooleanBufferBuilder::new(rows.len());
        let mask_count = self.query.count_masks(self.chunk.column_index);
        let mut masks = Vec::from_iter((0..mask_count).map(|_| create_bitmap()));
        let (mut validity, mut value_bytes, mut retained_values) = (create_bitmap(), 0, Vec::new());
        let mut retention_budget = if retains_values { MAX_RETAINED_BYTES } else { 0 };
        for page_index in self.chunk.pages.find_pages(rows) {
            let page = &self.chunk.pages.data[page_index];
            let add_error_context = |error| self.chunk.add_error_context(page, error);
            if self.can_skip(page).map_err(add_error_context)? {
                continue;
            }
            let matches =
                self.match_page(page, &mut retention_budget).map_err(add_error_context)?;
            if let Some(device) = &self.device
                && rows.start <= page.rows.start
                && page.rows.end <= rows.end
            {
                device.release_page(&self.chunk, page);
            }
            let start = page.rows.start.max(rows.start);
            let (offset, length) = (start - page.rows.start, page.rows.end.min(rows.end) - start);
            let append_rows = |builder: &mut BooleanBufferBuilder, page_rows: &BooleanBuffer| {
                builder.resize(start - rows.start);
                builder.append_buffer(&page_rows.slice(offset, length));
            };
            let valid_rows = matches.nulls.as_ref().map(NullBuffer::inner);
            for (builder, mask) in masks.iter_mut().zip(matches.masks) {
                let scattered_mask = valid_rows.map(|valid_rows| scatter_mask(&mask, valid_rows));
                append_rows(builder, &scattered_mask.unwrap_or(mask));
            }
            let valid_rows =
                valid_rows.cloned().unwrap_or_else(|| BooleanBuffer::new_set(page.rows.len()));
            append_rows(&mut validity, &valid_rows);
            if let Some(total_length) = matches.total_length {
                // A page may extend over several splits, of which the first counts it.
                value_bytes += if offset == 0 { total_length } else { 0 };
            } else if self.query.measures_values {
                let count_values = |row_count| valid_rows.slice(0, row_count).count_set_bits();
                let lengths = &matches.lengths[count_values(offset)..count_values(offset + length)];
                value_bytes += lengths.iter().map(|&length| u64::from(length)).sum::<u64>();
            }
            retained_values.extend(matches.selected_values.map(|values| (page_index, values)));
        }
        let finish_bitmap = |mut builder: BooleanBufferBuilder| {
            builder.resize(rows.len());
            builder.finish()
        };
        let nulls = NullBuffer::new(finish_bitmap(validity));
        let create_mask = |mask| BooleanArray::new(finish_bitmap(mask), Some(nulls.clone()));
        let masks = masks.into_iter().map(create_mask).collect();
        Ok(ColumnMatches { masks, value_bytes, retained_values })
    }

    fn can_skip(&self, page: &PageDescriptor) -> FileResult<bool> {
        Ok(page.is_pruned
            || page.encoding == ValueEncoding::DictionaryKeys
                && self.chunk.pages.dictionary.is_some()
                && !self.match_dictionary()?.can_select)
    }

    fn match_dictionary(&self) -> FileResult<&DictionaryMatches> {
        // The cache would report an error of the device as a corrupt dictionary.
        if let (Some(device), Some(page)) = (&self.device, &self.chunk.pages.dictionary) {
            device.wait_for_page(&self.chunk, page)?;
        }
        let loads_values = self.is_copied && self.device.is_none();
        let values = loads_values.then(|| self.chunk.get_dictionary_values()).transpose()?;
        self.chunk.get_dictionary_result(&self.dictionary_matches, |page| {
            let (masks, mut lengths) = match values {
                Some(values) => self.match_array(values)?,
                None => {
                    self.match_page(page, &mut 0).map(|matches| (matches.masks, matches.lengths))?
                }
            };
            // A device does not report the length of each value.
            if self.query.measures_values && lengths.len() < page.rows.len() {
                let offsets = self.chunk.get_dictionary_values()?.offsets();
                lengths = offsets.lengths().map(|length| length as u32).collect();
            }
            let can_select = self.query.measures_values
                || self.query.can_select_any(self.chunk.column_index, &masks);
            let results = masks.into_iter().map(DictionaryResults::from).collect();
            Ok(DictionaryMatches { results, value_count: page.rows.len(), lengths, can_select })
        })
    }

    /// Returns the masks and the lengths of `values`, which come from one page.
    fn match_array(&self, values: &LargeBinaryArray) -> FileResult<(Vec<BooleanBuffer>, Vec<u32>)> {
        let offsets = Vec::from_iter(values.offsets().iter().map(|&offset| offset as u32));
        let (starts, ends) = (&offsets[..offsets.len() - 1], &offsets[1..]);
        let masks = self
            .query
            .match_spans(self.chunk.column_index, Spans { bytes: values.values(), starts, ends })?;
        Ok((masks, values.offsets().lengths().map(|length| length as u32).collect()))
    }

    /// Matches every value of `page`. Retains the selected values if they are not in a dictionary
    /// and fit in `retention_budget`, from which it subtracts their bytes.
    fn match_page(
        &self,
        page: &PageDescriptor,
        retention_budget: &mut usize,
    ) -> FileResult<PageMatches> {
        let (query, column_index) = (&self.query, self.chunk.column_index);
        if let Some(device) = &self.device {
            if let Some(matches) = device.match_page(&self.chunk, page)? {
                let condition = combine_outputs(device.matcher.query());
                return Ok(PageMatches {
                    masks: query.combine_groups(matches.groups, &condition),
                    nulls: matches.nulls,
                    lengths: Vec::new(),
                    total_length: Some(matches.value_bytes),
                    selected_values: None,
                });
            }
            device.matcher.record_host_page();
        }
        let create_mask = |_| BooleanBufferBuilder::new(page.rows.len());
        let mut masks = Vec::from_iter((0..query.count_masks(column_index)).map(create_mask));
        let (mut reader, mut lengths) = (self.chunk.open_page(page)?, Vec::new());
        let retains_values =
            *retention_budget > 0 && page.encoding != ValueEncoding::DictionaryKeys;
        let mut selected_values = retains_values.then(|| LargeBinaryBuilder::with_capacity(0, 0));
        while reader.advance()? {
            let batch_masks = match reader.get_batch() {
                ValueBatch::Spans(spans) => {
                    let batch_masks = query.match_spans(column_index, spans)?;
                    if query.measures_values {
                        lengths.extend(
                            spans.ends.iter().zip(spans.starts).map(|(end, start)| end - start),
                        );
                    }
                    if let Some(values) = &mut selected_values {
                        append_selected(values, spans, &batch_masks[0]);
                    }
                    selected_values.take_if(|values| get_builder_size(values) > *retention_budget);
                    batch_masks
                }
                ValueBatch::DictionaryKeys(keys) => {
                    let dictionary = self.match_dictionary()?;
                    check_keys(keys, dictionary.value_count)?;
                    if query.measures_values {
                        lengths.extend(keys.iter().map(|&key| dictionary.lengths[key as usize]));
                    }
                    let keys = UInt32Array::from(keys.to_vec());
                    dictionary
                        .results
                        .iter()
                        .map(|results| results.gather(&keys))
                        .collect::<Result<_, _>>()?
                }
            };
            masks
                .iter_mut()
                .zip(&batch_masks)
                .for_each(|(mask, batch_mask)| mask.append_buffer(batch_mask));
        }
        *retention_budget -= selected_values.as_ref().map_or(0, get_builder_size);
        Ok(PageMatches {
            masks: masks.iter_mut().map(BooleanBufferBuilder::finish).collect(),
            nulls: reader.nulls.take(),
            lengths,
            total_length: None,
            selected_values: selected_values.map(|mut values| values.finish()),
        })
    }
}

impl Drop for ChunkMatcher {
    /// Releases the device's results for the pages that several splits share, or that none matched.
    fn drop(&mut self) {
        let Some(device) = &self.device else { return };
        for page in self.chunk.pages.dictionary.iter().chain(&self.chunk.pages.data) {
            device.release_page(&self.chunk, page);
        }
    }
}

fn append_selected(values: &mut LargeBinaryBuilder, spans: Spans<'_>, mask: &BooleanBuffer) {
    mask.set_indices().for_each(|index| values.append_value(spans.get_value(index)));
}

fn get_builder_size(values: &LargeBinaryBuilder) -> usize {
    values.values_slice().len() + size_of_val(&values.offsets_slice()[1..])
}

/// Converts a mask with one bit per value to one with a bit per row, which is 0 for a null row.
pub(super) fn scatter_mask(mask: &BooleanBuffer, valid_rows: &BooleanBuffer) -> BooleanBuffer {
    let mut value_indices = mask.set_indices().peekable();
    let mut next_index = 0;
    let words = valid_rows.bit_chunks().iter_padded().map(|mut valid_bits| {
        let (mut word, end_index) = (0_u64, next_index + valid_bits.count_ones() as usize);
        while let Some(index) = value_indices.next_if(|&index| index < end_index) {
            (next_index..index).for_each(|_| valid_bits &= valid_bits - 1);
            word |= valid_bits.isolate_lowest_one();
            next_index = index;
        }
        next_index = end_index;
        word.to_le()
    });
    BooleanBuffer::new(Vec::from_iter(words).into(), 0, valid_rows.len())
}
