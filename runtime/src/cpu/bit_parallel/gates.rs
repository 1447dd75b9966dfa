//! AND and OR of streams, one tile of bits at a time.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use fletchgen_regex::program::{StreamId, Tap};

use super::streams::{Streams, TILE_VECTORS, VECTOR_WORDS, is_nonzero};

/// Writes the AND of `taps` to `target` or, if `IS_OR`, their OR by De Morgan's law. `factors` is
/// scratch space.
#[inline(always)]
pub(super) fn compute_gate<S: Simd, const IS_OR: bool>(
    simd: S,
    streams: &mut Streams,
    target: StreamId,
    taps: &[Tap],
    factors: &mut Vec<Tap>,
) {
    factors.clear();
    for &tap in taps {
        let factor = if IS_OR { !tap } else { tap };
        if !IS_OR && streams.is_zero(factor) {
            return streams.clear(target);
        }
        if !streams.is_zero(!factor) {
            factors.push(factor);
        }
    }
    if IS_OR && factors.is_empty() {
        return streams.clear(target);
    }
    compute_product::<S, IS_OR>(simd, streams, target, factors);
}

/// Writes the AND of `factors` to `target` or, if `IS_INVERTED`, their NAND.
#[inline(always)]
pub(super) fn compute_product<S: Simd, const IS_INVERTED: bool>(
    simd: S,
    streams: &mut Streams,
    target: StreamId,
    factors: &[Tap],
) {
    let mut set_bits = u64x8::splat(simd, 0);
    for word_index in (0..streams.word_count).step_by(TILE_VECTORS * VECTOR_WORDS) {
        let mut tile = [u64x8::splat(simd, u64::MAX); TILE_VECTORS];
        for &factor in factors {
            let factor = streams.read_vectors::<S, TILE_VECTORS>(simd, factor, word_index);
            for (product, factor) in tile.iter_mut().zip(factor) {
                *product &= factor;
            }
        }
        for product in &mut tile {
            *product = if IS_INVERTED { !*product } else { *product };
            set_bits |= *product;
        }
        streams.write_vectors(target, word_index, &tile);
    }
    streams.end_write(target, is_nonzero(set_bits));
}
