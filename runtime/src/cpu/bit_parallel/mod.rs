//! The bit-parallel engine, which runs the FPGA kernel's bit-stream program on 512 bits at a time.
//!
//! It evaluates any pattern in time linear in the number of bytes, with no branch per row.

mod characters;
mod gates;
mod interpreter;
mod loops;
mod plan;
mod runs;
mod streams;

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fletchgen_regex::Compiled;
use fletchgen_regex::expr::ByteSet;

use self::interpreter::{Block, Interpreter};
use self::plan::Plan;
use self::streams::BLOCK_BYTES;
use super::rows::{PackedRows, Rows, Spans};
use super::vector::{LANES, map_vectors};
use crate::interrupt::check_interrupt_after;

/// Switching back to the ASCII plan restarts the current row, so it is allowed only if the row
/// starts less than this number of bytes before the block.
const MAX_REWIND_BYTES: usize = 512;

/// The lazily compiled plans for one sub-pattern.
#[derive(Default)]
pub(super) struct PlanCache {
    general: OnceLock<Plan>,
    /// The plan for ASCII rows, or `None` if restricting the pattern to ASCII does not simplify it.
    ascii: OnceLock<Option<Plan>>,
}

impl PlanCache {
    fn get_general_plan(&self, compiled: &Compiled) -> &Plan {
        self.general.get_or_init(|| Plan::new(&compiled.program, ByteSet::ALL))
    }

    fn get_ascii_plan(&self, compiled: &Compiled) -> Option<&Plan> {
        let plan = self.ascii.get_or_init(|| {
            let ascii_expr = Some(compiled.pattern_groups[0].restrict_to_ascii())
                .filter(|expr| *expr != compiled.pattern_groups[0])?;
            let ascii_compiled = Compiled::new(vec![ascii_expr], compiled.subject).ok()?;
            Some(Plan::new(&ascii_compiled.program, ByteSet::ASCII))
        });
        plan.as_ref()
    }
}

/// The per-thread interpreters for the plans in a [`PlanCache`].
#[derive(Default)]
pub(super) struct BitParallel {
    general: Option<Interpreter>,
    ascii: Option<Interpreter>,
}

/// Per-thread scratch space, shared by all sub-patterns.
#[derive(Default)]
pub(super) struct BitParallelScratch {
    packed_rows: PackedRows,
    /// The indices of the rows that the ASCII plan evaluated although they have non-ASCII bytes.
    non_ascii_rows: Vec<u32>,
    spans: Spans,
    results: Vec<u8>,
}

impl BitParallel {
    /// Writes the match result of each row to `results`.
    ///
    /// Blocks that are mostly ASCII use the smaller ASCII plan, and their non-ASCII rows are
    /// evaluated again with the general plan. Switching plans restarts the current row, so a row is
    /// read at most three times.
    pub fn match_rows(
        &mut self,
        level: Level,
        (compiled, plans): (&Compiled, &PlanCache),
        scratch: &mut BitParallelScratch,
        rows: Rows<'_>,
        results: &mut [u8],
    ) {
        let BitParallelScratch { packed_rows, non_ascii_rows, spans, .. } = scratch;
        let mut run_general_plan = |rows: Rows<'_>,
                                    results: &mut [u8],
                                    should_continue: &mut ContinuePredicate<'_>,
                                    first_row| {
            let plan = plans.get_general_plan(compiled);
            run_plan(level, plan, &mut self.general, rows, first_row, results, should_continue)
        };
        let dense_rows = dispatch!(level, _ => rows.pack_if_sparse(packed_rows));
        let Some(ascii_plan) = plans.get_ascii_plan(compiled) else {
            run_general_plan(dense_rows, results, &mut |_, _| true, 0);
            return;
        };

        non_ascii_rows.clear();
        let mut next_row = 0;
        loop {
            let mut is_mostly_ascii = |block: &Block<'_>, row| {
                collect_non_ascii_rows(level, block, dense_rows, row, non_ascii_rows)
            };
            next_row = run_plan(
                level,
                ascii_plan,
                &mut self.ascii,
                dense_rows,
                next_row,
                results,
                &mut is_mostly_ascii,
            );
            if next_row == rows.len() {
                break;
            }
            let first_row = next_row;
            let retained_count = non_ascii_rows.partition_point(|&row| (row as usize) < first_row);
            let mut needs_general_plan = |block: &Block<'_>, row| {
                non_ascii_rows.truncate(retained_count);
                let can_rewind = row > first_row
                    && dense_rows.span(row).start + MAX_REWIND_BYTES > block.span.start;
                !(can_rewind
                    && collect_non_ascii_rows(level, block, dense_rows, row, non_ascii_rows))
            };
            next_row = run_general_plan(dense_rows, results, &mut needs_general_plan, first_row);
            non_ascii_rows.truncate(retained_count);
        }

        spans.gather_spans(rows, non_ascii_rows);
        scratch.results.resize(non_ascii_rows.len(), 0);
        let retry_rows =
            dispatch!(level, _ => spans.as_rows(rows.bytes).pack_if_sparse(packed_rows));
        if !non_ascii_rows.is_empty() {
            run_general_plan(retry_rows, &mut scratch.results, &mut |_, _| true, 0);
        }
        for (&row, &result) in non_ascii_rows.iter().zip(&scratch.results) {
            results[row as usize] = result;
        }
    }
}

/// Returns whether to run the current plan on a block, given the first row that has no result.
type ContinuePredicate<'a> = dyn FnMut(&Block<'_>, usize) -> bool + 'a;

/// Evaluates `rows` from `first_row` until `should_continue` returns false. Returns the index of
/// the first row that has no result.
fn run_plan(
    level: Level,
    plan: &Plan,
    interpreter: &mut Option<Interpreter>,
    rows: Rows<'_>,
    first_row: usize,
    results: &mut [u8],
    should_continue: &mut ContinuePredicate<'_>,
) -> usize {
    let (bytes, Range { start, end }) = (rows.bytes, rows.slice(first_row..rows.len()).extent());
    let aligned_start = start.saturating_sub((bytes.as_ptr().addr() + start) % LANES);
    let (mut started_count, mut finished_count) = (first_row, first_row);
    let mut block_start = aligned_start;
    while finished_count < rows.len() {
        let span = block_start..end.min(block_start + plan.block_bytes);
        if check_interrupt_after(span.len()).is_err() {
            return rows.len();
        }
        let max_byte =
            dispatch!(level, _ => bytes[span.clone()].iter().fold(0, |max, &byte| byte.max(max)));
        let block = Block { bytes, span, max_byte, is_continuation: block_start > aligned_start };
        if !should_continue(&block, finished_count) {
            break;
        }
        let (starts, ends) = (&rows.starts[started_count..], &rows.ends[finished_count..]);
        let starts = &starts[..starts.partition_point(|&start| (start as usize) < block.span.end)];
        let ending_rows = finished_count
            ..finished_count + ends.partition_point(|&end| end as usize <= block.span.end);
        (started_count, finished_count) = (started_count + starts.len(), ending_rows.end);

        let interpreter = interpreter.get_or_insert_with(|| Interpreter::new(plan));
        interpreter.run_block(level, plan, &block, starts);
        let (rows, results) = (rows.slice(ending_rows.clone()), &mut results[ending_rows]);
        interpreter.write_results(level, plan, block_start, rows, results);
        block_start = block.span.end;
    }
    finished_count
}

/// Appends to `non_ascii_rows` each row, at or after `row`, that has a non-ASCII byte in `block`.
/// Stops and returns false if the length of those rows exceeds a third of the block.
fn collect_non_ascii_rows(
    level: Level,
    block: &Block<'_>,
    rows: Rows<'_>,
    mut row: usize,
    non_ascii_rows: &mut Vec<u32>,
) -> bool {
    if block.max_byte.is_ascii() {
        return true;
    }
    let mut words = [0; BLOCK_BYTES / LANES];
    dispatch!(level, simd => {
        let bytes = &block.bytes[block.span.clone()];
        map_vectors(simd, bytes, &mut words, #[inline(always)] |bytes| {
            bytes.simd_gt(0x7F).to_bitmask()
        });
        let mut byte_budget = bytes.len() / 3;
        if words.iter().map(|word| word.count_ones()).sum::<u32>() as usize > byte_budget {
            return false;
        }
        let mut next_offset = 0_usize;
        for (word_index, &word) in words.iter().enumerate() {
            let base = block.span.start + word_index * LANES;
            while let unvisited @ 1.. =
                word & u64::MAX.unbounded_shl(next_offset.saturating_sub(base) as u32)
            {
                let offset = base + unvisited.trailing_zeros() as usize;
                row = rows.find_row_ending_after(simd, row, offset);
                let span = rows.span(row);
                next_offset = if offset < span.start { span.start } else { span.end };
                if offset >= span.start && non_ascii_rows.last() != Some(&(row as u32)) {
                    let Some(remaining) = byte_budget.checked_sub(span.len()) else { return false };
                    byte_budget = remaining;
                    non_ascii_rows.push(row as u32);
                }
            }
        }
        true
    })
}
