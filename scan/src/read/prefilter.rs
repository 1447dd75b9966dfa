//! Excludes several lines at a time, because splitting a line costs more than most searches do.
//!
//! A pattern without assertions that matches in a line also matches in any text around that line.
//! So if a run of lines has no match as one row, none of its lines has a match.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use arrow_array::Array;
use arrow_buffer::ScalarBuffer;
use fletchgen_runtime::adaptive::Backoff;
use fletchgen_runtime::query::Condition;
use fletchgen_runtime::{Filter, Format, Query};

use super::BATCH_BYTES;
use crate::FileResult;

/// Candidate runs are matched twice, so the prefilter is suspended when more than 1 in this many
/// runs is a candidate.
const MIN_RUNS_PER_CANDIDATE: usize = 4;
/// The number of blocks for which the prefilter is suspended.
const BACKOFF_BLOCK_COUNT: u64 = 32;

pub(crate) struct LinePrefilter<'a> {
    filter: &'a Filter,
    supports_query: OnceLock<bool>,
    schedule: Mutex<Schedule>,
}

/// A backoff whose clock counts the blocks that are eligible for prefiltering.
struct Schedule {
    next_block_index: u64,
    backoff: Backoff<u64>,
}

impl<'a> LinePrefilter<'a> {
    pub fn new(filter: &'a Filter) -> Self {
        let backoff = Backoff::with_constant_delay(BACKOFF_BLOCK_COUNT);
        let schedule = Mutex::new(Schedule { next_block_index: 0, backoff });
        Self { filter, supports_query: OnceLock::new(), schedule }
    }

    fn lock_schedule(&self) -> MutexGuard<'_, Schedule> {
        self.schedule.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns whether to prefilter the next block, which has `byte_count` bytes.
    pub(super) fn should_run(&self, byte_count: usize) -> bool {
        let is_eligible = byte_count >= BATCH_BYTES / 2
            && *self.supports_query.get_or_init(|| is_monotonic(self.filter.query()));
        if !is_eligible {
            return false;
        }
        let mut schedule = self.lock_schedule();
        let is_suspended = schedule.backoff.is_active(schedule.next_block_index);
        schedule.next_block_index += 1;
        !is_suspended
    }

    /// Returns the indices of the `runs` in which a line may match.
    pub(super) fn find_candidate_runs(&self, runs: &dyn Array) -> FileResult<ScalarBuffer<u32>> {
        let candidates = self.filter.select(runs, Format::Indices)?.indices();
        if MIN_RUNS_PER_CANDIDATE * candidates.len() > runs.len() {
            let Schedule { next_block_index, backoff } = &mut *self.lock_schedule();
            backoff.record_failure(*next_block_index);
        }
        Ok(candidates)
    }
}

/// Returns whether `query` reads one column, and stays true when text is added around a row.
fn is_monotonic(query: &Query) -> bool {
    let [column] = query.columns() else { return false };
    !query.outputs().iter().any(|output| has_negation(&output.condition))
        && column
            .parse_patterns()
            .is_ok_and(|groups| !groups.iter().any(|group| group.has_assertions()))
}

fn has_negation(condition: &Condition) -> bool {
    match condition {
        Condition::Matches { .. } => false,
        Condition::All(operands) | Condition::Any(operands) => operands.iter().any(has_negation),
        Condition::Not(_) => true,
    }
}
