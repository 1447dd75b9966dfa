//! Splits a batch into the row ranges of its launches.

use std::ops::Range;

use super::KernelParameters;
use super::source::{ColumnSource, MAX_VALUE_BYTES};
use crate::device::Pipeline;
use crate::{Error, Format, Result};

/// A kernel's row indices have 30 bits.
const MAX_ROW_COUNT: usize = (1 << 30) - 1;

pub(crate) struct Chunker<'a, 'column> {
    pub sources: &'a [ColumnSource<'column>],
    pub parameters: KernelParameters,
    pub format: Format,
    /// Where possible, the row count of a chunk is a multiple of this value.
    pub row_alignment: usize,
}

impl Chunker<'_, '_> {
    /// Returns consecutive ranges that cover `row_count` rows. Each requires at most `chunk_bytes`
    /// of device memory, which defaults to the chunk size of `pipeline`. The iterator ends after an
    /// error.
    pub fn split_rows(
        self,
        row_count: usize,
        pipeline: &Pipeline,
        chunk_bytes: Option<usize>,
    ) -> impl Iterator<Item = Result<Range<usize>>> {
        let memory_bytes = pipeline.memory_bytes;
        let chunk_bytes = chunk_bytes
            .unwrap_or_else(|| pipeline.compute_chunk_bytes(self.compute_bytes(&(0..row_count))))
            .min(memory_bytes);
        let mut start = 0;
        std::iter::from_fn(move || {
            let chunk = (start < row_count)
                .then(|| self.find_first_chunk(start..row_count, chunk_bytes, memory_bytes))?;
            start = chunk.as_ref().map_or(row_count, |chunk| chunk.end);
            Some(chunk)
        })
    }

    /// Returns an upper bound on the bytes of device memory that a launch for `rows` requires.
    fn compute_bytes(&self, rows: &Range<usize>) -> usize {
        let value_sizes = self.sources.iter().map(|source| source.count_value_bytes(rows));
        let value_bytes = value_sizes.fold(0, usize::saturating_add);
        self.parameters.compute_memory_bytes(rows.len(), value_bytes, self.format)
    }

    fn is_within_limit(&self, rows: Range<usize>, max_bytes: usize) -> bool {
        self.sources.iter().all(|source| source.count_value_bytes(&rows) <= MAX_VALUE_BYTES)
            && self.compute_bytes(&rows) <= max_bytes
    }

    /// Returns the longest prefix of `rows` that requires at most `chunk_bytes`. If that prefix is
    /// empty, returns the first row, which must require at most `memory_bytes`.
    fn find_first_chunk(
        &self,
        rows: Range<usize>,
        chunk_bytes: usize,
        memory_bytes: usize,
    ) -> Result<Range<usize>> {
        let get_prefix = |row_count| rows.start..rows.start + row_count;
        let (mut row_count, mut upper_bound) = (0, rows.len().min(MAX_ROW_COUNT) + 1);
        while row_count + 1 < upper_bound {
            let middle = usize::midpoint(row_count, upper_bound);
            if self.is_within_limit(get_prefix(middle), chunk_bytes) {
                row_count = middle;
            } else {
                upper_bound = middle;
            }
        }
        if (self.row_alignment..rows.len()).contains(&row_count) {
            row_count -= row_count % self.row_alignment;
        }
        if row_count > 0 || self.is_within_limit(get_prefix(1), memory_bytes) {
            return Ok(get_prefix(row_count.max(1)));
        }
        // A corrupt offset can make a row appear too large, so corruption is reported first.
        self.sources.iter().try_for_each(|source| source.slice_rows(get_prefix(1)).map(drop))?;
        let (row_index, limit) = (rows.start, memory_bytes.min(MAX_VALUE_BYTES));
        Err(Error::LimitExceeded(
            format!("row {row_index} exceeds the device's limit of {limit} bytes per launch")
                .into(),
        ))
    }
}
