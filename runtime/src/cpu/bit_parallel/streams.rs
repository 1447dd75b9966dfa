//! Storage for the bit streams of one block, each preceded by the history that delayed reads need.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use fletchgen_regex::program::{StreamId, Tap};

use crate::cpu::vector::{LANES, has_wide_shuffle};

/// The number of 64-bit words per vector.
pub(super) const VECTOR_WORDS: usize = 8;
/// The number of vectors per tile. A gate accumulates one tile in registers.
pub(super) const TILE_VECTORS: usize = 4;
/// The number of input bytes that one tile covers.
pub(super) const TILE_BYTES: usize = TILE_VECTORS * VECTOR_WORDS * LANES;
/// Small enough that a block and its active streams stay in the L1 cache.
pub(super) const BLOCK_BYTES: usize = 4 * TILE_BYTES;

struct Stream {
    /// The index in `Streams::memory` of the block's first word. The history precedes it.
    block_start: usize,
    history_word_count: usize,
    /// All words of the block from this index on are zero.
    dirty_word_count: usize,
    has_history_bits: bool,
}

pub(super) struct Streams {
    memory: Vec<u64>,
    streams: Vec<Stream>,
    /// The number of words per stream in the current block, rounded up to complete tiles.
    pub word_count: usize,
    /// The `word_count` of the previous block, or 0 if the current block starts a scan.
    previous_word_count: usize,
}

impl Streams {
    /// Allocates one stream per entry of `max_delays`, which are in bytes of input.
    pub fn new(max_delays: &[u32], block_bytes: usize) -> Self {
        let count_history_words = |max_delay: u32| match max_delay as usize {
            0 => 0,
            max_delay => (max_delay / LANES + 1).next_multiple_of(VECTOR_WORDS),
        };
        let block_word_count = block_bytes / LANES;
        let total_word_count: usize = max_delays
            .iter()
            .map(|&max_delay| count_history_words(max_delay) + block_word_count)
            .sum();
        let memory = vec![0; total_word_count + VECTOR_WORDS];
        let mut next_index = memory.as_ptr().addr().wrapping_neg() % LANES / size_of::<u64>();
        let streams = max_delays.iter().map(|&max_delay| {
            let history_word_count = count_history_words(max_delay);
            next_index += history_word_count + block_word_count;
            let block_start = next_index - block_word_count;
            Stream { block_start, history_word_count, dirty_word_count: 0, has_history_bits: false }
        });
        Self { streams: streams.collect(), memory, word_count: 0, previous_word_count: 0 }
    }

    /// Starts a block of `byte_count` bytes. If `is_continuation`, it follows the previous block.
    pub fn start_block(&mut self, byte_count: usize, is_continuation: bool) {
        self.previous_word_count = if is_continuation { self.word_count } else { 0 };
        self.word_count = byte_count.next_multiple_of(TILE_BYTES) / LANES;
    }

    /// Shifts the previous block of stream `id` into its history. Must precede writes to the
    /// stream.
    #[inline(always)]
    pub fn begin_write<S: Simd>(&mut self, simd: S, id: StreamId) {
        let stream = &mut self.streams[id];
        if stream.history_word_count == 0
            || (stream.dirty_word_count == 0 && !stream.has_history_bits)
        {
            return;
        }
        let words = &mut self.memory[stream.block_start - stream.history_word_count..];
        let continuation_mask = u64::from(self.previous_word_count > 0).wrapping_neg();
        let mut set_bits = u64x8::splat(simd, 0);
        for index in (0..stream.history_word_count).step_by(VECTOR_WORDS) {
            let source = &words[index + self.previous_word_count..][..VECTOR_WORDS];
            let vector = u64x8::from_slice(simd, source) & continuation_mask;
            vector.store_slice(&mut words[index..][..VECTOR_WORDS]);
            set_bits |= vector;
        }
        stream.has_history_bits = is_nonzero(set_bits);
    }

    /// Returns whether `tap` is known to be zero throughout the block.
    #[inline(always)]
    pub fn is_zero(&self, tap: Tap) -> bool {
        let stream = &self.streams[tap.stream];
        !tap.inverted
            && stream.dirty_word_count == 0
            && (tap.delay == 0 || !stream.has_history_bits)
    }

    /// Returns whether a marker may carry into stream `id` from an earlier block.
    #[inline(always)]
    pub fn has_history_bits(&self, id: StreamId) -> bool {
        self.streams[id].has_history_bits
    }

    #[inline(always)]
    pub fn clear(&mut self, id: StreamId) {
        let Stream { block_start, ref mut dirty_word_count, .. } = self.streams[id];
        if *dirty_word_count > 0 {
            self.memory[block_start..][..std::mem::take(dirty_word_count)].fill(0);
        }
    }

    /// Records that the entire block of stream `id` is written, and whether it has a set bit.
    #[inline(always)]
    pub fn end_write(&mut self, id: StreamId, has_set_bits: bool) {
        let dirty_word_count = &mut self.streams[id].dirty_word_count;
        *dirty_word_count = if has_set_bits || *dirty_word_count > self.word_count {
            self.word_count.max(*dirty_word_count)
        } else {
            0
        };
    }

    /// Scans the block of stream `id` for set bits, and calls [`Self::end_write`].
    #[inline(always)]
    pub fn scan_and_end_write(&mut self, id: StreamId) {
        let set_bits = self.block_mut(id).iter().fold(0, |set_bits, word| set_bits | word);
        self.end_write(id, set_bits != 0);
    }

    #[inline(always)]
    pub fn block_mut(&mut self, id: StreamId) -> &mut [u64] {
        &mut self.memory[self.streams[id].block_start..][..self.word_count]
    }

    /// Returns the last bit of stream `id` before the word at `word_index`.
    #[inline(always)]
    pub fn get_previous_bit(&self, id: StreamId, word_index: usize) -> u64 {
        self.memory[self.streams[id].block_start + word_index - 1] >> (LANES - 1)
    }

    /// Returns `N` vectors of `tap`, starting at `word_index`.
    #[inline(always)]
    pub fn read_vectors<S: Simd, const N: usize>(
        &self,
        simd: S,
        tap: Tap,
        word_index: usize,
    ) -> [u64x8<S>; N] {
        let (delay_word_count, shift) = (tap.delay as usize / LANES, tap.delay % u64::BITS);
        let start = self.streams[tap.stream].block_start + word_index - delay_word_count;
        let words = self.memory[start..][..N * VECTOR_WORDS].as_chunks().0;
        let mut vectors = [u64x8::splat(simd, u64::from(tap.inverted).wrapping_neg()); N];
        if shift == 0 {
            for (vector, words) in vectors.iter_mut().zip(words) {
                *vector ^= u64x8::load_array_ref(simd, words);
            }
            return vectors;
        }
        let preceding_words = self.memory[start - 1..][..N * VECTOR_WORDS].as_chunks().0;
        let mut previous_vector = u64x8::splat(simd, preceding_words[0][0]);
        for ((vector, words), preceding) in vectors.iter_mut().zip(words).zip(preceding_words) {
            let current = u64x8::load_array_ref(simd, words);
            // An unaligned 512-bit load always spans two cache lines, so AVX-512 uses a shuffle.
            let preceding = match has_wide_shuffle(simd) {
                true => std::mem::replace(&mut previous_vector, current)
                    .slide::<{ VECTOR_WORDS - 1 }>(current),
                false => u64x8::load_array_ref(simd, preceding),
            };
            *vector ^= current << shift | preceding >> (shift.wrapping_neg() % u64::BITS);
        }
        vectors
    }

    #[inline(always)]
    pub fn read_vector<S: Simd>(&self, simd: S, tap: Tap, word_index: usize) -> u64x8<S> {
        self.read_vectors::<S, 1>(simd, tap, word_index)[0]
    }

    #[inline(always)]
    pub fn write_vectors<S: Simd>(
        &mut self,
        id: StreamId,
        word_index: usize,
        vectors: &[u64x8<S>],
    ) {
        let start = self.streams[id].block_start + word_index;
        let words = &mut self.memory[start..][..vectors.len() * VECTOR_WORDS];
        for (words, vector) in words.as_chunks_mut().0.iter_mut().zip(vectors) {
            vector.store_array(words);
        }
    }
}

#[inline(always)]
pub(super) fn is_nonzero<S: Simd>(vector: u64x8<S>) -> bool {
    vector.simd_ne(0).any_true()
}
