//! Executes a plan over rows, one block of bytes at a time.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fletchgen_regex::program::{StreamId, Tap};

use super::gates::{compute_gate, compute_product};
use super::plan::{Plan, ROW_START, Step};
use super::streams::{BLOCK_BYTES, Streams, VECTOR_WORDS};
use super::{loops, runs};
use crate::cpu::rows::Rows;
use crate::cpu::vector::{LANES, prefetch};

/// The range `span` of the buffer `bytes`.
pub(super) struct Block<'a> {
    pub bytes: &'a [u8],
    pub span: Range<usize>,
    /// The largest byte in `span`.
    pub max_byte: u8,
    /// Whether the interpreter's previous block ended at `span.start`.
    pub is_continuation: bool,
}

/// The execution state of a [`Plan`].
pub(super) struct Interpreter {
    streams: Streams,
    /// For the stream of each [`Step::Within`], the ticks that remain until its marker expires.
    remaining_ticks: Vec<Option<u32>>,
    factors: Vec<Tap>,
}

impl Interpreter {
    pub fn new(plan: &Plan) -> Self {
        let streams = Streams::new(&plan.max_delays, plan.block_bytes);
        Self { streams, remaining_ticks: vec![None; plan.max_delays.len()], factors: Vec::new() }
    }

    /// Computes every stream for `block`. `row_starts` has the offset of each row that starts in
    /// `block`.
    pub fn run_block(&mut self, level: Level, plan: &Plan, block: &Block<'_>, row_starts: &[u32]) {
        self.streams.start_block(block.span.len(), block.is_continuation);
        dispatch!(level, simd => self.mark_row_starts(simd, block.span.start, row_starts));
        dispatch!(level, simd => {
            // The prefetches of the next block are spread over the steps of this block.
            let lines_per_step = (BLOCK_BYTES / LANES).div_ceil(plan.steps.len().max(1));
            let mut next_lines = (block.span.end..block.span.end + block.span.len()).step_by(LANES);
            for (target, step) in &plan.steps {
                let lines = next_lines.by_ref().take(lines_per_step);
                lines.for_each(|offset| prefetch(block.bytes, offset));
                self.run_step(simd, block, *target, step);
            }
        });
    }

    #[inline(always)]
    fn mark_row_starts<S: Simd>(&mut self, simd: S, block_start: usize, row_starts: &[u32]) {
        self.streams.begin_write(simd, ROW_START);
        let words = self.streams.block_mut(ROW_START);
        words.fill(0);
        // The word accumulates in a register, because reloading it would stall on the last store.
        let (mut word_index, mut bits) = (0, 0);
        for offset in row_starts.iter().map(|&start| start as usize - block_start) {
            bits = std::hint::select_unpredictable(offset / LANES == word_index, bits, 0)
                | 1 << (offset % LANES);
            word_index = offset / LANES;
            words[word_index] = bits;
        }
        self.streams.end_write(ROW_START, !row_starts.is_empty());
    }

    #[inline(always)]
    fn run_step<S: Simd>(&mut self, simd: S, block: &Block<'_>, target: StreamId, step: &Step) {
        let Self { streams, remaining_ticks, factors } = self;
        streams.begin_write(simd, target);
        match *step {
            Step::Bytes { min_byte, .. } if block.max_byte < min_byte => streams.clear(target),
            Step::Bytes { ref classifier, excludes_row_starts, .. } => {
                let (bytes, words) = (&block.bytes[block.span.clone()], streams.block_mut(target));
                classifier.classify_bytes(simd, bytes, words);
                if bytes.len() < words.len() * LANES {
                    words[bytes.len().div_ceil(LANES)..].fill(0);
                }
                match excludes_row_starts {
                    true => {
                        let factors = [Tap::from_stream(target), !Tap::ROW_START];
                        compute_product::<S, false>(simd, streams, target, &factors)
                    }
                    false => streams.scan_and_end_write(target),
                }
            }
            Step::And(ref taps) => compute_gate::<S, false>(simd, streams, target, taps, factors),
            Step::Or(ref taps) => compute_gate::<S, true>(simd, streams, target, taps, factors),
            Step::Run { enter, .. }
            | Step::StridedRun { enter, .. }
            | Step::Within { enter, .. }
                if streams.is_zero(enter) && !streams.has_history_bits(target) =>
            {
                streams.clear(target)
            }
            Step::Run { enter, stay } => runs::compute_run(simd, streams, target, enter, stay),
            Step::StridedRun { enter, stay, stride, propagate } => {
                for index in (0..streams.word_count).step_by(VECTOR_WORDS) {
                    streams.write_vectors(
                        target,
                        index,
                        &[streams.read_vector(simd, enter, index)],
                    );
                    let stay = streams.read_vector(simd, stay, index);
                    streams.write_vectors(propagate, index, &[stay]);
                }
                runs::compute_strided_run(simd, streams, target, propagate, stride);
            }
            Step::Within { enter, tick, limit } => {
                let mut remaining =
                    remaining_ticks[target].filter(|_| streams.get_previous_bit(target, 0) == 1);
                for index in (0..streams.word_count).step_by(VECTOR_WORDS) {
                    let mut words = streams.read_vector(simd, enter, index);
                    for (word, tick) in
                        words.iter_mut().zip(*streams.read_vector(simd, tick, index))
                    {
                        *word = runs::mark_within_limit(*word, tick, limit, &mut remaining);
                    }
                    streams.write_vectors(target, index, &[words]);
                }
                remaining_ticks[target] = remaining;
                streams.scan_and_end_write(target);
            }
            Step::Decode { ends, .. } if streams.is_zero(ends) => streams.clear(target),
            Step::Decode { ends, ref table } => {
                for index in (0..streams.word_count).step_by(VECTOR_WORDS) {
                    let mut words = streams.read_vector(simd, ends, index);
                    for (word, word_index) in
                        words.iter_mut().zip(index..).filter(|(word, _)| **word != 0)
                    {
                        let base = block.span.start + word_index * LANES;
                        *word = table.filter_members(simd, block.bytes, base, *word);
                    }
                    streams.write_vectors(target, index, &[words]);
                }
                streams.scan_and_end_write(target);
            }
            Step::Loop(ref states) => {
                let mut is_idle = true;
                for (id, state) in (target..).zip(states) {
                    if id > target {
                        streams.begin_write(simd, id);
                    }
                    is_idle &= streams.is_zero(state.enter) && !streams.has_history_bits(id);
                }
                match is_idle {
                    true => (target..target + states.len()).for_each(|id| streams.clear(id)),
                    false => loops::compute_loop(simd, streams, target, states),
                }
            }
        }
    }

    /// Writes one of `results` per row. `rows` must end in the most recent block, which starts at
    /// `block_start`.
    pub fn write_results(
        &self,
        level: Level,
        plan: &Plan,
        block_start: usize,
        rows: Rows<'_>,
        results: &mut [u8],
    ) {
        dispatch!(level, simd => {
            if self.streams.is_zero(plan.output.matched) {
                results.fill(0);
            } else {
                let mut matched = [0; BLOCK_BYTES / LANES];
                let vectors = matched[..self.streams.word_count].as_chunks_mut().0.iter_mut();
                for (words, index) in vectors.zip((0..).step_by(VECTOR_WORDS)) {
                    self.streams.read_vector(simd, plan.output.matched, index).store_array(words);
                }
                for (result, &end) in results.iter_mut().zip(rows.ends) {
                    let last_offset = (end as usize).wrapping_sub(block_start + 1) % BLOCK_BYTES;
                    *result = (matched[last_offset / LANES] >> (last_offset % LANES) & 1) as u8;
                }
            }
            let empty_row_result = u8::from(plan.output.empty_row);
            for (result, (start, end)) in results.iter_mut().zip(rows.spans()) {
                *result = if start == end { empty_row_result } else { *result };
            }
        })
    }
}
