//! The steps in which a bit depends on earlier bits of the same stream.

use fearless_simd::prelude::*;
use fearless_simd::{mask64x8, u64x8};
use fletchgen_regex::program::{StreamId, Tap};

use super::streams::{Streams, TILE_VECTORS, VECTOR_WORDS, is_nonzero};
use crate::cpu::vector::LANES;

/// Returns `s`, where `s[j] = enter[j] | (stay[j] & s[j - 1])`, as the carries of one 512-bit
/// addition. `carry` is the carry in, and is set to the carry out.
#[inline(always)]
pub(super) fn propagate_carries<S: Simd>(
    simd: S,
    enter: u64x8<S>,
    stay: u64x8<S>,
    carry: &mut u64,
) -> u64x8<S> {
    let propagate = enter | stay;
    let sums = propagate + enter;
    let (overflow_mask, all_ones_mask) =
        (sums.simd_lt(propagate).to_bitmask(), sums.simd_eq(u64::MAX).to_bitmask());
    // A second addition, with one bit per word, computes the carry into each word.
    let carry_in_mask = ((overflow_mask << 1 | *carry) + all_ones_mask) ^ all_ones_mask;
    *carry = carry_in_mask >> VECTOR_WORDS;
    let sums = mask64x8::from_bitmask(simd, carry_in_mask & 0xFF).select(sums + 1, sums);
    enter | (propagate & !sums)
}

#[inline(always)]
pub(super) fn compute_run<S: Simd>(
    simd: S,
    streams: &mut Streams,
    target: StreamId,
    enter: Tap,
    stay: Tap,
) {
    let (mut carry, mut set_bits) = (streams.get_previous_bit(target, 0), u64x8::splat(simd, 0));
    for word_index in (0..streams.word_count).step_by(TILE_VECTORS * VECTOR_WORDS) {
        let mut tile = streams.read_vectors::<S, TILE_VECTORS>(simd, enter, word_index);
        let stay_tile = streams.read_vectors::<S, TILE_VECTORS>(simd, stay, word_index);
        for (markers, stay) in tile.iter_mut().zip(stay_tile) {
            *markers = propagate_carries(simd, *markers, stay, &mut carry);
            set_bits |= *markers;
        }
        streams.write_vectors(target, word_index, &tile);
    }
    streams.end_write(target, is_nonzero(set_bits));
}

/// Advances the markers in `target` by multiples of `stride` where `propagate` is set. This is a
/// parallel prefix computation: the distance doubles in each pass, until a pass adds no marker.
#[inline(always)]
pub(super) fn compute_strided_run<S: Simd>(
    simd: S,
    streams: &mut Streams,
    target: StreamId,
    propagate: StreamId,
    stride: u32,
) {
    let mut distance = stride;
    while distance < (streams.word_count * LANES) as u32 + stride {
        let mut added_markers = u64x8::splat(simd, 0);
        // In descending order, so that a pass never reads its own output.
        for vector_index in (0..streams.word_count / VECTOR_WORDS).rev() {
            let index = vector_index * VECTOR_WORDS;
            let (marker_tap, propagate_tap) =
                (Tap::from_stream(target), Tap::from_stream(propagate));
            let markers = streams.read_vector(simd, marker_tap, index);
            let can_advance = streams.read_vector(simd, propagate_tap, index);
            let advanced =
                streams.read_vector(simd, marker_tap.delayed(distance), index) & can_advance;
            let can_advance_twice =
                streams.read_vector(simd, propagate_tap.delayed(distance), index) & can_advance;
            added_markers |= advanced & !markers;
            streams.write_vectors(target, index, &[markers | advanced]);
            streams.write_vectors(propagate, index, &[can_advance_twice]);
        }
        if !is_nonzero(added_markers) {
            break;
        }
        distance *= 2;
    }
    streams.scan_and_end_write(target);
}

/// Returns the bits of one word that have at most `limit` set bits of `tick` since the last
/// `enter`.
///
/// `remaining_ticks` carries the count between words, and is `None` if no marker is active.
#[inline(always)]
pub(super) fn mark_within_limit(
    enter: u64,
    tick: u64,
    limit: u32,
    remaining_ticks: &mut Option<u32>,
) -> u64 {
    // `count_mask` selects the positions whose ticks count against the current marker.
    let (mut covered, mut count_mask) = (0, u64::MAX);
    loop {
        if let Some(allowed_count) = *remaining_ticks {
            let mut ticks = tick & count_mask;
            *remaining_ticks = allowed_count.checked_sub(ticks.count_ones());
            if remaining_ticks.is_some() {
                ticks = 0;
            } else {
                (0..allowed_count).for_each(|_| ticks &= ticks - 1);
            }
            covered |= count_mask & !ticks & ticks.wrapping_sub(1);
        }
        // Among the markers that enter inside `covered`, the last one extends furthest.
        let entry_position = match (enter & count_mask & covered, enter & count_mask) {
            (_, 0) => return covered,
            (0, later_entries) => later_entries.trailing_zeros(),
            (covered_entries, _) => covered_entries.ilog2(),
        };
        covered |= 1 << entry_position;
        (count_mask, *remaining_ticks) = (u64::MAX << entry_position << 1, Some(limit));
    }
}
