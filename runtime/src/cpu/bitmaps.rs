//! Bitmaps of the matching rows of a chunk.

use arrow_buffer::bit_iterator::BitIndexU32Iterator;
use fearless_simd::{Level, dispatch};

use super::vector::{LANES, map_vectors, to_nonzero_mask};

/// One [`RowBitmap`] per pattern group.
#[derive(Default)]
pub(super) struct MatchBitmaps {
    words: Vec<u64>,
    words_per_group: usize,
}

impl MatchBitmaps {
    pub fn reset(&mut self, group_count: usize, row_count: usize) {
        self.words_per_group = row_count.div_ceil(LANES);
        self.words.clear();
        self.words.resize(group_count * self.words_per_group, 0);
    }

    pub fn get_mut(&mut self, group_index: usize) -> RowBitmap<'_> {
        RowBitmap(&mut self.words[group_index * self.words_per_group..][..self.words_per_group])
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = RowBitmap<'_>> {
        self.words.chunks_mut(self.words_per_group).map(RowBitmap)
    }
}

/// A set of rows, with one bit per row.
pub(super) struct RowBitmap<'a>(&'a mut [u64]);

impl RowBitmap<'_> {
    #[inline(always)]
    pub fn contains(&self, row: usize) -> bool {
        self.0[row / LANES] >> (row % LANES) & 1 == 1
    }

    #[inline(always)]
    pub fn insert(&mut self, row: usize) {
        self.0[row / LANES] |= 1 << (row % LANES);
    }

    #[inline(always)]
    pub fn insert_word(&mut self, word_index: usize, row_mask: u64) {
        self.0[word_index] |= row_mask;
    }

    /// Inserts `row_indices[i]` if `results[i]` is 1. Every result must be 0 or 1.
    pub fn insert_sparse_results(&mut self, row_indices: &[u32], results: &[u8]) {
        for (&row, &result) in row_indices.iter().zip(results) {
            self.0[row as usize / LANES] |= u64::from(result) << (row as usize % LANES);
        }
    }

    /// Inserts row `i` if `results[i]` is nonzero.
    pub fn insert_dense_results(&mut self, level: Level, results: &[u8]) {
        let mut masks = [0; LANES];
        for (results, words) in results.chunks(LANES * LANES).zip(self.0.chunks_mut(LANES)) {
            dispatch!(level, simd => map_vectors(simd, results, &mut masks, to_nonzero_mask));
            words.iter_mut().zip(masks).for_each(|(word, mask)| *word |= mask);
        }
    }

    /// Inserts `row_indices[i]` for each row `i` of `subset`. `row_indices` must be ascending.
    pub fn insert_subset(&mut self, subset: &RowBitmap<'_>, row_indices: &[u32]) {
        if (row_indices[row_indices.len() - 1] - row_indices[0]) as usize + 1 == row_indices.len() {
            let first_row = row_indices[0] as usize;
            return subset.for_each_shifted_word(first_row, |index, bits| self.0[index] |= bits);
        }
        subset.iter().for_each(|row| self.insert(row_indices[row as usize] as usize));
    }

    fn iter(&self) -> impl Iterator<Item = u32> {
        BitIndexU32Iterator::new(bytemuck::cast_slice(self.0), 0, self.0.len() * LANES)
    }

    /// Calls `visit` with the index and the bits of each nonzero word of this bitmap, after a
    /// shift that moves row 0 to `first_row`.
    pub fn for_each_shifted_word(&self, first_row: usize, mut visit: impl FnMut(usize, u64)) {
        let mut carry = 0;
        for (index, &word) in (first_row / LANES..).zip(self.0.iter().chain(&[0])) {
            let shifted = u128::from(word) << (first_row % LANES) | carry;
            carry = shifted >> LANES;
            if shifted as u64 != 0 {
                visit(index, shifted as u64);
            }
        }
    }
}
