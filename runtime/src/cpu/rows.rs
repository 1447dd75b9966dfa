//! The engines' representation of rows: spans of one buffer.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::vector::{LANES, read_padded};

/// Ascending, non-overlapping spans of `bytes`. The bytes between spans are unspecified.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub bytes: &'a [u8],
    pub starts: &'a [u32],
    pub ends: &'a [u32],
}

impl<'a> Rows<'a> {
    /// Returns the contiguous rows that `offsets` delimit.
    pub fn from_offsets(bytes: &'a [u8], offsets: &'a [u32]) -> Self {
        Self { bytes, starts: &offsets[..offsets.len() - 1], ends: &offsets[1..] }
    }

    pub fn len(self) -> usize {
        self.starts.len()
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        Self { starts: &self.starts[range.clone()], ends: &self.ends[range], ..self }
    }

    #[inline(always)]
    pub fn span(self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.ends[row] as usize
    }

    #[inline(always)]
    pub fn spans(self) -> impl Iterator<Item = (u32, u32)> + 'a {
        self.starts.iter().copied().zip(self.ends.iter().copied())
    }

    /// Returns the byte range from the start of the first row to the end of the last row.
    pub fn extent(self) -> Range<usize> {
        self.starts.first().map_or(0..0, |&start| start as usize..self.span(self.len() - 1).end)
    }

    /// Returns the index of the first row, at or after `row`, whose end exceeds `offset`.
    #[inline(always)]
    pub fn find_row_ending_after<S: Simd>(self, simd: S, mut row: usize, offset: usize) -> usize {
        for group in self.ends[row..].as_chunks::<64>().0 {
            if group[63] as usize > offset {
                let mut ended_mask = 0;
                for (vector_index, ends) in group.as_chunks().0.iter().enumerate() {
                    let ends = u32x16::load_array_ref(simd, ends);
                    ended_mask |= ends.simd_le(offset as u32).to_bitmask() << (16 * vector_index);
                }
                return row + ended_mask.count_ones() as usize;
            }
            row += 64;
        }
        row + self.ends[row..].partition_point(|&end| end as usize <= offset)
    }

    /// Returns the total length of the rows, excluding gaps.
    pub fn count_bytes(self) -> usize {
        if std::ptr::eq(self.starts.as_ptr().wrapping_add(1), self.ends.as_ptr()) {
            return self.extent().len();
        }
        self.spans().map(|(start, end)| end - start).sum::<u32>() as usize
    }

    /// Returns [`estimate_work`] for these rows.
    pub fn estimate_work(self) -> usize {
        estimate_work(self.count_bytes(), self.len())
    }

    /// Returns these rows, copied into `packed_rows` if copying is faster than scanning the gaps.
    #[inline(always)]
    pub fn pack_if_sparse(self, packed_rows: &'a mut PackedRows) -> Self {
        if self.extent().len() <= self.estimate_work() + self.count_bytes() / 4 {
            return self;
        }
        packed_rows.clear();
        for (start, end) in self.spans() {
            packed_rows.push(self.bytes, start as usize..end as usize);
        }
        packed_rows.as_rows()
    }
}

/// Returns the work of matching rows, in bytes. The overhead per row is equivalent to 16 bytes.
pub(super) fn estimate_work(byte_count: usize, row_count: usize) -> usize {
    byte_count + 16 * row_count
}

/// Owned start and end offsets of rows.
#[derive(Default)]
pub(super) struct Spans {
    pub starts: Vec<u32>,
    pub ends: Vec<u32>,
}

impl Spans {
    /// Replaces the contents with the spans of `rows` at `row_indices`.
    pub fn gather_spans(&mut self, rows: Rows<'_>, row_indices: &[u32]) {
        let get_span = |&row: &u32| (rows.starts[row as usize], rows.ends[row as usize]);
        self.set_spans(row_indices.iter().map(get_span));
    }

    pub fn set_spans(&mut self, spans: impl Iterator<Item = (u32, u32)> + Clone) {
        self.starts.clear();
        self.starts.extend(spans.clone().map(|(start, _)| start));
        self.ends.clear();
        self.ends.extend(spans.map(|(_, end)| end));
    }

    pub fn as_rows<'a>(&'a self, bytes: &'a [u8]) -> Rows<'a> {
        Rows { bytes, starts: &self.starts, ends: &self.ends }
    }
}

/// Contiguous copies of rows. Their total length must be less than 4 GiB.
pub(super) struct PackedRows {
    bytes: Vec<u8>,
    offsets: Vec<u32>,
}

impl Default for PackedRows {
    fn default() -> Self {
        Self { bytes: Vec::new(), offsets: vec![0] }
    }
}

impl PackedRows {
    pub fn clear(&mut self) {
        self.offsets.truncate(1);
    }

    #[inline(always)]
    pub fn byte_count(&self) -> usize {
        self.offsets[self.offsets.len() - 1] as usize
    }

    /// Appends `source[span]`. Short rows use fixed-size copies, so that branches are predictable.
    #[inline(always)]
    pub fn push(&mut self, source: &[u8], span: Range<usize>) {
        let (start, end) = (self.byte_count(), self.byte_count() + span.len());
        if self.bytes.len() < end + 2 * LANES {
            self.bytes.resize(end + 64 * LANES, 0);
        }
        let target = &mut self.bytes[start..];
        match span.len() {
            ..=32 => target[..32].copy_from_slice(&read_padded::<32>(source, span.start)),
            33..=128 => target[..128].copy_from_slice(&read_padded::<128>(source, span.start)),
            length => target[..length].copy_from_slice(&source[span]),
        }
        self.offsets.push(end as u32);
    }

    pub fn as_rows(&self) -> Rows<'_> {
        Rows::from_offsets(&self.bytes, &self.offsets)
    }
}
