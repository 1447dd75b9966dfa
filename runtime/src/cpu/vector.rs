//! SIMD routines that the engines and prefilters share.
//!
//! A function that is generic over [`Simd`] inherits its target features from the `dispatch!` that
//! it is inlined into. Such functions, and their closure arguments, must be `#[inline(always)]`.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u8x64};

/// The number of bytes per vector, and of bits per bitmap word.
pub(super) const LANES: usize = 64;

/// Returns whether `S` has a single-instruction lookup in a 64-byte table, as AVX-512 does.
#[inline(always)]
pub(super) fn has_wide_shuffle<S: Simd>(_: S) -> bool {
    S::u8s::LEN == LANES
}

/// Returns [`has_wide_shuffle`] for a `level` that is known only at run time.
pub(super) fn detect_wide_shuffle(level: Level) -> bool {
    dispatch!(level, simd => has_wide_shuffle(simd))
}

/// Returns the `N` bytes at `offset`, padded with zeros beyond the end of `bytes`.
#[inline(always)]
pub(super) fn read_padded<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    #[cold]
    fn pad_with_zeros<const N: usize>(tail: &[u8]) -> [u8; N] {
        let mut padded = [0; N];
        padded[..tail.len()].copy_from_slice(tail);
        padded
    }
    let tail = bytes.get(offset..).unwrap_or_default();
    tail.first_chunk().copied().unwrap_or_else(|| pad_with_zeros(tail))
}

/// Writes one of `words` per vector of `bytes`. The last vector is padded with zeros.
#[inline(always)]
pub(super) fn map_vectors<S: Simd>(
    simd: S,
    bytes: &[u8],
    words: &mut [u64],
    to_word: impl Fn(u8x64<S>) -> u64,
) {
    let (vectors, tail) = bytes.as_chunks::<LANES>();
    for (word, vector) in words.iter_mut().zip(vectors) {
        *word = to_word(u8x64::load_array_ref(simd, vector));
    }
    if !tail.is_empty() {
        words[vectors.len()] = to_word(u8x64::load_array(simd, read_padded(tail, 0)));
    }
}

/// Broadcasts a 16-byte `table` to each block of a vector, for `swizzle_dyn_within_blocks`.
#[inline(always)]
pub(super) fn load_nibble_table<S: Simd>(simd: S, table: &[u8]) -> u8x64<S> {
    u8x64::block_splat(u8x16::from_slice(simd, table))
}

/// Returns a bitmask of the nonzero lanes of `bytes`.
#[inline(always)]
pub(super) fn to_nonzero_mask<S: Simd>(bytes: u8x64<S>) -> u64 {
    bytes.simd_ne(0).to_bitmask()
}

/// Prefetches the cache line of `bytes[offset]`. `offset` may be out of bounds.
#[inline(always)]
pub fn prefetch(bytes: &[u8], offset: usize) {
    let _address = bytes.as_ptr().wrapping_add(offset);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU supports SSE, and a prefetch does not fault on an invalid address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}
