//! Evaluates loops with several states, one vector of bits at a time.

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use fletchgen_regex::program::{StreamId, Tap};

use super::plan::LoopState;
use super::runs::propagate_carries;
use super::streams::{Streams, VECTOR_WORDS, is_nonzero};
use crate::cpu::vector::LANES;

/// Evaluates the vector at `word_index` of a loop. State `i` is the stream `first_stream + i`.
struct LoopEvaluator<'a, S> {
    simd: S,
    streams: &'a mut Streams,
    first_stream: StreamId,
    states: &'a [LoopState],
    word_index: usize,
}

#[inline(always)]
pub(super) fn compute_loop<S: Simd>(
    simd: S,
    streams: &mut Streams,
    first_stream: StreamId,
    states: &[LoopState],
) {
    for word_index in (0..streams.word_count).step_by(VECTOR_WORDS) {
        let mut evaluator = LoopEvaluator { simd, streams, first_stream, states, word_index };
        if evaluator.mark_possible_states() {
            evaluator.resolve_as_single_run()
        } else {
            evaluator.iterate_to_fixed_point()
        }
    }
    for id in first_stream..first_stream + states.len() {
        streams.scan_and_end_write(id);
    }
}

impl<S: Simd> LoopEvaluator<'_, S> {
    #[inline(always)]
    fn read_tap(&self, tap: Tap) -> u64x8<S> {
        self.streams.read_vector(self.simd, tap, self.word_index)
    }

    /// Returns the markers of state `source_index`, advanced by one byte where `condition` is set.
    #[inline(always)]
    fn advance_markers(&self, source_index: usize, condition: Tap) -> u64x8<S> {
        let id = self.first_stream + source_index;
        let carry_in = self.streams.get_previous_bit(id, self.word_index) << (LANES - 1);
        let markers = self.read_tap(Tap::from_stream(id));
        let previous_words =
            u64x8::splat(self.simd, carry_in).slide::<{ VECTOR_WORDS - 1 }>(markers);
        (markers << 1 | previous_words >> 63) & self.read_tap(condition)
    }

    /// Marks each state wherever one of its incoming conditions is set, and returns whether every
    /// byte has at most one state. In most practical loops, such as `(\w+\.)+`, the byte
    /// determines the state.
    #[inline(always)]
    fn mark_possible_states(&mut self) -> bool {
        let [mut assigned, mut conflicts] = [u64x8::splat(self.simd, 0); 2];
        for (id, state) in (self.first_stream..).zip(self.states) {
            let mut possible = self.read_tap(state.enter) | self.read_tap(state.stay);
            for &(_, condition) in &state.incoming {
                possible |= self.read_tap(condition);
            }
            conflicts |= assigned & possible;
            assigned |= possible;
            self.streams.write_vectors(id, self.word_index, &[possible]);
        }
        !is_nonzero(conflicts)
    }

    /// Given the only possible state at each byte, computes with one run whether it is reachable.
    #[inline(always)]
    fn resolve_as_single_run(&mut self) {
        let [mut enter, mut stay] = [u64x8::splat(self.simd, 0); 2];
        for (state_index, state) in self.states.iter().enumerate() {
            enter |= self.read_tap(state.enter);
            stay |= self.advance_markers(state_index, state.stay);
            for &(source_index, condition) in &state.incoming {
                stay |= self.advance_markers(source_index, condition);
            }
        }
        // The carry in is 1, because bit 0 of `stay` derives from markers that are already exact.
        let reachable = propagate_carries(self.simd, enter, stay, &mut 1);
        for id in self.first_stream..self.first_stream + self.states.len() {
            let markers = self.read_tap(Tap::from_stream(id)) & reachable;
            self.streams.write_vectors(id, self.word_index, &[markers]);
        }
    }

    /// Applies all transitions until none adds a marker. Each iteration advances every marker by
    /// at least one byte.
    #[inline(always)]
    fn iterate_to_fixed_point(&mut self) {
        for (id, state) in (self.first_stream..).zip(self.states) {
            self.streams.write_vectors(id, self.word_index, &[self.read_tap(state.enter)]);
        }
        loop {
            let mut added_markers = u64x8::splat(self.simd, 0);
            for (id, state) in (self.first_stream..).zip(self.states) {
                let previous_markers = self.read_tap(Tap::from_stream(id));
                let mut markers = previous_markers;
                for &(source_index, condition) in &state.incoming {
                    markers |= self.advance_markers(source_index, condition);
                }
                if !self.streams.is_zero(state.stay) {
                    let carry = &mut self.streams.get_previous_bit(id, self.word_index);
                    markers =
                        propagate_carries(self.simd, markers, self.read_tap(state.stay), carry);
                }
                added_markers |= markers ^ previous_markers;
                self.streams.write_vectors(id, self.word_index, &[markers]);
            }
            if !is_nonzero(added_markers) {
                return;
            }
        }
    }
}
