//! A pattern group, or one branch of a large group, and the engines that evaluate it.

use std::sync::OnceLock;

use fletchgen_regex::{Compiled, Expr, Subject};

use super::anchors::AnchorPrefilter;
use super::bit_parallel::{BitParallel, BitParallelScratch, PlanCache};
use super::bitmaps::RowBitmap;
use super::dfa::Dfa;
use super::options::{Engine, Settings};
use super::rows::{Rows, Spans};
use super::strategy::StrategySelector;
use crate::interrupt::check_interrupt_after;

/// The fixed cost of starting an engine, which may compile the sub-pattern, in scanned bytes.
const ENGINE_START_BYTES: usize = 1024;

/// A row matches the pattern group `group_index` if it contains a match of `expr`.
pub(super) struct SubPattern {
    pub group_index: usize,
    pub expr: Expr,
    pub anchors: Option<AnchorPrefilter>,
    has_assertions: bool,
    subject: Subject,
    compiled: OnceLock<Box<Compiled>>,
    plans: PlanCache,
}

/// A span of a row that may contain a match.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub row: u32,
    pub start: u32,
    pub end: u32,
}

impl Candidate {
    /// Extends this span to cover `other` if they overlap, and returns whether they do.
    #[inline(always)]
    pub fn try_merge(&mut self, other: Self) -> bool {
        let overlaps = other.start < self.end && self.start < other.end;
        if overlaps {
            (self.start, self.end) = (self.start.min(other.start), self.end.max(other.end));
        }
        overlaps
    }
}

/// The per-thread state of a [`SubPattern`].
pub(super) struct EngineState {
    bit_parallel: BitParallel,
    dfa: Option<Box<Dfa>>,
    /// The selectors that enable the DFA: index 0 for entire chunks, and 1 for prefiltered rows.
    dfa_selectors: [StrategySelector; 2],
    /// Selects the anchor prefilter if running it before the engine is faster.
    anchor_selector: StrategySelector,
}

/// Per-thread scratch space, shared by all sub-patterns.
#[derive(Default)]
pub(super) struct Scratch {
    row_indices: Vec<u32>,
    spans: Spans,
    bit_parallel: BitParallelScratch,
    results: Vec<u8>,
}

impl Default for EngineState {
    fn default() -> Self {
        let (dfa_selectors, anchor_selector) = (
            [StrategySelector::with_initial_strategy(false); 2],
            StrategySelector::with_initial_strategy(true),
        );
        Self { bit_parallel: BitParallel::default(), dfa: None, dfa_selectors, anchor_selector }
    }
}

impl SubPattern {
    /// `expr` must be a pattern group, or a branch of one, that is within the compiler's limits.
    pub fn new(group_index: usize, expr: Expr, subject: Subject) -> Self {
        let (anchors, has_assertions) = (AnchorPrefilter::new(&expr), expr.has_assertions());
        Self {
            group_index,
            expr,
            anchors,
            has_assertions,
            subject,
            compiled: OnceLock::new(),
            plans: PlanCache::default(),
        }
    }

    /// Returns the sub-pattern for `compiled`, which must have exactly one pattern group.
    pub fn from_compiled(compiled: Compiled) -> Self {
        let sub_pattern = Self::new(0, compiled.pattern_groups[0].clone(), compiled.subject);
        Self { compiled: Box::new(compiled).into(), ..sub_pattern }
    }

    fn get_or_compile(&self) -> &Compiled {
        self.compiled.get_or_init(|| {
            let compiled = Compiled::new(vec![self.expr.clone()], self.subject);
            Box::new(compiled.expect("a sub-pattern of a compiled pattern is within the limits"))
        })
    }
}

/// Evaluates a [`SubPattern`] with the state of one thread.
pub(super) struct SubPatternRunner<'a> {
    pub settings: &'a Settings,
    pub sub_pattern: &'a SubPattern,
    pub engines: &'a mut EngineState,
    pub scratch: &'a mut Scratch,
}

impl SubPatternRunner<'_> {
    fn anchors(&self) -> Option<&AnchorPrefilter> {
        self.sub_pattern.anchors.as_ref().filter(|_| self.settings.prefilter != Some(false))
    }

    /// Evaluates all `rows`, and inserts the matching rows into `matches`.
    pub fn search_rows(&mut self, rows: Rows<'_>, matches: &mut RowBitmap<'_>) {
        let measurement = (self.anchors().is_some())
            .then(|| self.engines.anchor_selector.start_measurement(rows.estimate_work()));
        let uses_anchors = self.settings.prefilter.is_some()
            || measurement.as_ref().is_some_and(|measurement| measurement.strategy);
        let mut undecided_indices = std::mem::take(&mut self.scratch.row_indices);
        undecided_indices.clear();
        let is_subset_faster = self.anchors().filter(|_| uses_anchors).is_some_and(|anchors| {
            anchors.prefilter_rows(self.settings.level, rows, matches, &mut undecided_indices);
            anchors.can_truncate_spans() || undecided_indices.len() < rows.len() - rows.len() / 4
        });
        if is_subset_faster {
            self.verify_rows(rows, &undecided_indices, matches);
        } else {
            self.run_engine(rows, false);
            matches.insert_dense_results(self.settings.level, &self.scratch.results);
        }
        self.scratch.row_indices = undecided_indices;
        if let Some(measurement) = measurement {
            self.engines.anchor_selector.finish_measurement(measurement);
        }
    }

    /// Inserts the row of each candidate that contains a match into `matches`, and clears
    /// `candidates`.
    pub fn verify_candidates(
        &mut self,
        rows: Rows<'_>,
        candidates: &mut Vec<Candidate>,
        matches: &mut RowBitmap<'_>,
    ) {
        candidates.retain(|candidate| !matches.contains(candidate.row as usize));
        candidates.sort_by_key(|candidate| candidate.start);
        candidates.dedup_by(|next, previous| previous.try_merge(*next));
        let mut row_indices = std::mem::take(&mut self.scratch.row_indices);
        row_indices.clear();
        row_indices.extend(candidates.iter().map(|candidate| candidate.row));

        let is_entire_row = |candidate: &Candidate| {
            rows.span(candidate.row as usize).len() == (candidate.end - candidate.start) as usize
        };
        if !candidates.iter().all(is_entire_row) {
            let mut spans = std::mem::take(&mut self.scratch.spans);
            spans.set_spans(candidates.iter().map(|candidate| (candidate.start, candidate.end)));
            self.run_engine(spans.as_rows(rows.bytes), true);
            self.scratch.spans = spans;
            if self.sub_pattern.has_assertions {
                // An assertion treats a span boundary as a row boundary, so the match may be a
                // false positive. The entire row is verified below.
                let mut results = self.scratch.results.iter();
                row_indices.retain(|_| results.next() == Some(&1));
                row_indices.dedup();
            } else {
                matches.insert_sparse_results(&row_indices, &self.scratch.results);
                row_indices.clear();
            }
        }
        self.verify_rows(rows, &row_indices, matches);
        self.scratch.row_indices = row_indices;
        candidates.clear();
    }

    /// Evaluates the rows at the ascending `row_indices`, and inserts the matching rows into
    /// `matches`.
    fn verify_rows(&mut self, rows: Rows<'_>, row_indices: &[u32], matches: &mut RowBitmap<'_>) {
        if row_indices.is_empty() {
            return;
        }
        let mut spans = std::mem::take(&mut self.scratch.spans);
        spans.gather_spans(rows, row_indices);
        self.anchors().inspect(|anchors| anchors.truncate_spans(&mut spans));
        self.run_engine(spans.as_rows(rows.bytes), true);
        match row_indices.len() == rows.len() {
            true => matches.insert_dense_results(self.settings.level, &self.scratch.results),
            false => matches.insert_sparse_results(row_indices, &self.scratch.results),
        }
        self.scratch.spans = spans;
    }

    /// Writes one result per row to `scratch.results`.
    fn run_engine(&mut self, rows: Rows<'_>, is_prefiltered: bool) {
        self.scratch.results.resize(rows.len(), 0);
        if check_interrupt_after(ENGINE_START_BYTES).is_err() {
            return;
        }
        let EngineState { bit_parallel, dfa, dfa_selectors, .. } = &mut *self.engines;
        let compiled = self.sub_pattern.get_or_compile();
        let results = &mut self.scratch.results;
        let &Settings { level, engine, .. } = self.settings;

        let selector = &mut dfa_selectors[usize::from(is_prefiltered)];
        let measurement = selector.start_measurement(rows.estimate_work());
        let has_dfa_results = engine.map_or(measurement.strategy, |engine| engine == Engine::Dfa)
            && {
                let dfa = dfa.get_or_insert_with(|| Box::new(Dfa::new(&compiled.automaton)));
                dfa.match_rows(&compiled.automaton, rows, results, engine.is_some()).is_ok()
            };
        if !has_dfa_results {
            let (plans, scratch) = (&self.sub_pattern.plans, &mut self.scratch.bit_parallel);
            bit_parallel.match_rows(level, (compiled, plans), scratch, rows, results);
        }
        selector.finish_measurement(measurement);
    }
}
