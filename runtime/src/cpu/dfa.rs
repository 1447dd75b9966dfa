//! A lazily built DFA that interleaves several rows.
//!
//! Each transition of a row depends on the previous table load. Loads for different rows overlap,
//! so the DFA takes about one cycle per byte for any pattern. A row is retired as soon as its
//! result is known.

use std::collections::HashMap;

use fletchgen_regex::Automaton;
use fletchgen_regex::automaton::subsets::{Subset, SubsetBuilder};

use super::rows::Rows;
use super::vector::prefetch;
use crate::interrupt::check_interrupt_after;

/// Each state takes 1 KiB of the transition table.
const MAX_STATE_COUNT: usize = 4096;
/// The fixed part of the construction budget per call, in visited NFA states and items.
const BASE_BUILD_BUDGET: usize = 4000;
/// The bytes of work that add one unit to the construction budget.
const WORK_PER_BUDGET_UNIT: usize = 32;
/// The construction cost of one transition, in addition to the NFA states and items that it visits.
const TRANSITION_COST: usize = 20;

/// The number of rows that are interleaved, limited by the number of CPU registers.
const GROUP_SIZE: usize = 6;
const MAX_ACTIVE_ROW_COUNT: usize = 4 * GROUP_SIZE;
/// The number of bytes that each active row advances per iteration.
const WINDOW_BYTES: usize = 16;
/// The number of iterations between checks for interruption.
const ITERATIONS_PER_CHECK: usize = 64;

/// The offset of a state's 256 transitions in the table. The first three states are absorbing.
type State = u32;
const UNKNOWN: State = 0;
const FAILED: State = 256;
const MATCHED: State = 512;

/// The DFA would exceed `MAX_STATE_COUNT`, or the construction budget for the current rows.
pub(super) struct DfaLimitExceeded;

pub(super) struct Dfa {
    /// Invariant: for every entry `state`, `state + 256 <= table.len()`.
    table: Vec<State>,
    /// For each state, the result of a row that ends in that state.
    final_results: Vec<u8>,
    subsets: Vec<Subset>,
    states: HashMap<Subset, State>,
    builder: SubsetBuilder,
    start_state: State,
    max_build_cost: usize,
}

/// The progress of one active row.
#[derive(Clone, Copy, Default)]
struct RowCursor {
    offset: u32,
    end: u32,
    state: State,
    row: u32,
}

impl Dfa {
    pub fn new(automaton: &Automaton) -> Self {
        let mut dfa = Self {
            table: [[UNKNOWN; 256], [FAILED; 256], [MATCHED; 256]].concat(),
            final_results: vec![0, 0, 1],
            subsets: vec![Subset::Failed, Subset::Failed, Subset::Matched],
            states: HashMap::from([(Subset::Failed, FAILED), (Subset::Matched, MATCHED)]),
            builder: SubsetBuilder::new(automaton),
            start_state: UNKNOWN,
            max_build_cost: 0,
        };
        let start_subset = dfa.builder.compute_start_state(automaton);
        dfa.start_state = dfa.intern_state(start_subset);
        dfa
    }

    /// Writes one of `results` per row.
    ///
    /// The construction budget is proportional to the work of `rows`, and is 100 times larger if
    /// `is_forced`. New states are cached for the next call, even if this call fails.
    pub fn match_rows(
        &mut self,
        automaton: &Automaton,
        rows: Rows<'_>,
        results: &mut [u8],
        is_forced: bool,
    ) -> Result<(), DfaLimitExceeded> {
        let budget = BASE_BUILD_BUDGET + rows.estimate_work() / WORK_PER_BUDGET_UNIT;
        self.max_build_cost = self.builder.work_count + budget * if is_forced { 100 } else { 1 };
        let mut pending_rows = (0..).zip(rows.spans());
        let (mut cursors, mut active_count) = ([RowCursor::default(); MAX_ACTIVE_ROW_COUNT], 0);
        let mut traces = [[UNKNOWN; WINDOW_BYTES + 1]; GROUP_SIZE];
        let mut iteration_count = 0_usize;
        loop {
            iteration_count += 1;
            if iteration_count.is_multiple_of(ITERATIONS_PER_CHECK)
                && check_interrupt_after(ITERATIONS_PER_CHECK * WINDOW_BYTES * MAX_ACTIVE_ROW_COUNT)
                    .is_err()
            {
                return Ok(());
            }
            for (cursor, (row, (offset, end))) in
                cursors[active_count..].iter_mut().zip(&mut pending_rows)
            {
                prefetch(
                    rows.bytes,
                    *rows.starts.get(row as usize + MAX_ACTIVE_ROW_COUNT).unwrap_or(&offset)
                        as usize,
                );
                *cursor = RowCursor { offset, end, state: self.start_state, row };
                active_count += 1;
            }
            if active_count == 0 {
                return Ok(());
            }
            let mut retained_count = 0;
            for group_start in (0..active_count).step_by(GROUP_SIZE) {
                self.advance_group(rows.bytes, &cursors[group_start..][..GROUP_SIZE], &mut traces);
                for (index, trace) in (group_start..active_count).zip(&traces) {
                    let mut cursor = cursors[index];
                    let byte_count = (cursor.end - cursor.offset).min(WINDOW_BYTES as u32);
                    cursor.state = match trace[byte_count as usize] {
                        UNKNOWN => {
                            let bytes =
                                &rows.bytes[cursor.offset as usize..][..byte_count as usize];
                            self.add_transitions(automaton, cursor.state, bytes)?
                        }
                        state => state,
                    };
                    cursor.offset += byte_count;
                    results[cursor.row as usize] = self.final_results[cursor.state as usize / 256];
                    cursors[retained_count] = cursor;
                    retained_count +=
                        usize::from((cursor.offset < cursor.end) & (cursor.state > MATCHED));
                }
            }
            active_count = retained_count;
        }
    }

    /// Sets `traces[i][n]` to the state of `group[i]` after `n` more bytes. Reads beyond the end
    /// of a row, because that is faster than a branch.
    #[inline(always)]
    fn advance_group(
        &self,
        bytes: &[u8],
        group: &[RowCursor],
        traces: &mut [[State; WINDOW_BYTES + 1]; GROUP_SIZE],
    ) {
        let mut states = [UNKNOWN as usize; GROUP_SIZE];
        let mut windows = [&[0; WINDOW_BYTES]; GROUP_SIZE];
        for (index, cursor) in group.iter().enumerate() {
            if let Some(window) = bytes[cursor.offset as usize..].first_chunk() {
                (states[index], windows[index]) = (cursor.state as usize, window);
            }
            traces[index][0] = states[index] as State;
        }
        for position in 0..WINDOW_BYTES {
            for ((state, window), trace) in states.iter_mut().zip(windows).zip(&mut *traces) {
                let table_index = *state + usize::from(window[position]);
                // SAFETY: `*state` is an entry of `table`, `start_state` or `UNKNOWN`. Each of
                // those satisfies `state + 256 <= table.len()`, and the byte is less than 256.
                trace[position + 1] = unsafe { *self.table.get_unchecked(table_index) };
                *state = trace[position + 1] as usize;
            }
        }
    }

    /// Returns the state that `bytes` lead to from `initial_state`, and adds missing transitions.
    #[cold]
    fn add_transitions(
        &mut self,
        automaton: &Automaton,
        initial_state: State,
        bytes: &[u8],
    ) -> Result<State, DfaLimitExceeded> {
        bytes
            .iter()
            .try_fold(initial_state as usize, |source, &byte| {
                if self.table[source + usize::from(byte)] == UNKNOWN
                    && let Subset::Undecided { items, .. } = &self.subsets[source / 256]
                {
                    if self.builder.work_count > self.max_build_cost
                        || self.subsets.len() >= MAX_STATE_COUNT
                    {
                        return Err(DfaLimitExceeded);
                    }
                    self.builder.work_count += TRANSITION_COST;
                    let (subset, byte_class) =
                        self.builder.compute_transition(automaton, items, byte);
                    let target = self.intern_state(subset);
                    byte_class
                        .iter()
                        .for_each(|byte| self.table[source + usize::from(byte)] = target);
                }
                Ok(self.table[source + usize::from(byte)] as usize)
            })
            .map(|state| state as State)
    }

    fn intern_state(&mut self, subset: Subset) -> State {
        *self.states.entry(subset).or_insert_with_key(|subset| {
            let is_accepting = matches!(subset, Subset::Undecided { matches_at_end: true, .. });
            self.final_results.push(is_accepting.into());
            self.subsets.push(subset.clone());
            self.table.extend([UNKNOWN; 256]);
            (self.table.len() - 256) as State
        })
    }
}
