//! Evaluates a column's pattern groups: one shared needle scan, then each sub-pattern's engine.

use fearless_simd::dispatch;
use fletchgen_regex::{Compiled, Expr};

use super::anchors::AnchorPrefilter;
use super::bitmaps::MatchBitmaps;
use super::needles::{MAX_SAMPLE_BYTES, NeedlePrefilter};
use super::options::Settings;
use super::rows::{PackedRows, Rows};
use super::strategy::StrategySelector;
use super::sub_pattern::{Candidate, EngineState, Scratch, SubPattern, SubPatternRunner};

/// A program with more streams is split into its branches, each of which runs only on the rows
/// that contain its needles.
const MAX_UNSPLIT_STREAM_COUNT: usize = 1000;
/// With more sub-patterns, one pass per sub-pattern is always slower than the needle scan, and is
/// not timed.
const MAX_SEPARATE_PASS_COUNT: usize = 16;
/// The needle scan is the initial strategy if it costs fewer cycles per byte than this for each
/// unanchored sub-pattern.
const NEEDLE_COST_THRESHOLD: f32 = 0.15;
/// The work, in bytes, after which needles are selected again, in case the data has changed.
const RESELECTION_INTERVAL: usize = 1 << 29;

pub(super) struct Matcher {
    pub settings: Settings,
    pub group_count: usize,
    sub_patterns: Vec<SubPattern>,
}

/// The per-thread state of a [`Matcher`], which persists across batches.
#[derive(Default)]
pub(super) struct MatcherState {
    engines: Vec<EngineState>,
    candidates: Vec<Vec<Candidate>>,
    scratch: Scratch,
    packed_rows: PackedRows,
    /// The needle prefilter, and the selector that determines whether using it is faster.
    needles: Option<(NeedlePrefilter, StrategySelector)>,
    /// The size of the sample on which `needles` was selected.
    sample_bytes: usize,
    work_since_selection: usize,
}

impl Matcher {
    pub fn new(compiled: Compiled, settings: Settings) -> Self {
        let (group_count, subject) = (compiled.pattern_groups.len(), compiled.subject);
        let is_large = compiled.program.streams.len() > MAX_UNSPLIT_STREAM_COUNT;
        if group_count == 1 && !is_large {
            let sub_patterns = vec![SubPattern::from_compiled(compiled)];
            return Self { settings, group_count, sub_patterns };
        }
        let sub_patterns =
            compiled.pattern_groups.into_iter().enumerate().flat_map(|(group_index, expr)| {
                let branches = match expr {
                    Expr::Alternation(branches) if is_large => branches,
                    expr => vec![expr],
                };
                branches.into_iter().map(move |expr| SubPattern::new(group_index, expr, subject))
            });
        Self { settings, group_count, sub_patterns: sub_patterns.collect() }
    }

    /// Returns the anchor prefilter if it checks row prefixes and applies to the entire matcher.
    pub fn get_prefix_prefilter(&self) -> Option<&AnchorPrefilter> {
        let [SubPattern { anchors: Some(anchors), .. }] = &self.sub_patterns[..] else {
            return None;
        };
        (self.group_count == 1 && anchors.has_prefixes() && self.settings.prefilter != Some(false))
            .then_some(anchors)
    }

    /// Returns whether any sub-pattern requires a prefix.
    pub fn has_prefixes(&self) -> bool {
        self.sub_patterns
            .iter()
            .flat_map(|sub_pattern| &sub_pattern.anchors)
            .any(AnchorPrefilter::has_prefixes)
    }

    /// See [`SpanMatcher::may_match_between`](super::SpanMatcher::may_match_between).
    pub fn may_match_between(&self, group_index: usize, min: &[u8], max: &[u8]) -> bool {
        let start =
            self.sub_patterns.partition_point(|sub_pattern| sub_pattern.group_index < group_index);
        let mut group = self.sub_patterns[start..]
            .iter()
            .take_while(|sub_pattern| sub_pattern.group_index == group_index);
        group.any(|sub_pattern| {
            sub_pattern.anchors.as_ref().is_none_or(|anchors| anchors.may_match_between(min, max))
        })
    }

    /// Sets `matches` to the rows that match each pattern group. `rows` must not be empty.
    pub fn match_rows(&self, state: &mut MatcherState, rows: Rows<'_>, matches: &mut MatchBitmaps) {
        let level = self.settings.level;
        matches.reset(self.group_count, rows.len());
        state.engines.resize_with(self.sub_patterns.len(), EngineState::default);
        state.candidates.resize_with(self.sub_patterns.len(), Vec::new);
        let work = rows.estimate_work();
        self.refresh_needles(state, rows, work);

        let MatcherState { engines, candidates, scratch, packed_rows, needles, .. } = state;
        let measurement = needles.as_mut().map(|(_, selector)| selector.start_measurement(work));
        let is_forced =
            self.settings.prefilter.is_some() || self.sub_patterns.len() > MAX_SEPARATE_PASS_COUNT;
        let active_needles = needles.as_ref().filter(|_| {
            is_forced || measurement.as_ref().is_some_and(|measurement| measurement.strategy)
        });
        let mut rows = rows;
        if let Some((needles, _)) = active_needles {
            rows = dispatch!(level, _ => rows.pack_if_sparse(packed_rows));
            needles.scan_rows(level, rows, matches, candidates);
        }
        for (index, (sub_pattern, candidates)) in
            self.sub_patterns.iter().zip(candidates).enumerate()
        {
            let (settings, engines) = (&self.settings, &mut engines[index]);
            let mut runner = SubPatternRunner { settings, sub_pattern, engines, scratch };
            if !active_needles.is_some_and(|(needles, _)| needles.is_covered[index]) {
                runner.search_rows(rows, &mut matches.get_mut(sub_pattern.group_index));
            } else if !candidates.is_empty() {
                let bitmap = &mut matches.get_mut(sub_pattern.group_index);
                runner.verify_candidates(rows, candidates, bitmap);
            }
        }
        if let (Some((_, selector)), Some(measurement)) = (needles, measurement) {
            selector.finish_measurement(measurement);
        }
    }

    /// Selects needles on the first call, after `RESELECTION_INTERVAL`, and whenever `rows`
    /// provides a sample at least twice as large as the previous one.
    fn refresh_needles(&self, state: &mut MatcherState, rows: Rows<'_>, work: usize) {
        state.work_since_selection += work;
        let sample_bytes = rows.count_bytes().clamp(1, MAX_SAMPLE_BYTES);
        let is_stale =
            state.work_since_selection > RESELECTION_INTERVAL && sample_bytes >= state.sample_bytes;
        if !(is_stale || sample_bytes >= 2 * state.sample_bytes)
            || self.settings.prefilter == Some(false)
        {
            return;
        }
        (state.sample_bytes, state.work_since_selection) = (sample_bytes, 0);
        let rows = rows.pack_if_sparse(&mut state.packed_rows);
        let needles = NeedlePrefilter::new(self.settings.level, &self.sub_patterns, rows);
        let sub_patterns = self.sub_patterns.iter().zip(&needles.is_covered);
        let covered = sub_patterns.filter(|(_, is_covered)| **is_covered);
        let (covered_count, unanchored_count) =
            covered.fold((0, 0), |(covered_count, unanchored_count), (sub_pattern, _)| {
                (covered_count + 1, unanchored_count + u32::from(sub_pattern.anchors.is_none()))
            });
        let selector = StrategySelector::with_initial_strategy(
            needles.cost < NEEDLE_COST_THRESHOLD * unanchored_count as f32,
        );
        // If prefilters are forced on, a single anchored sub-pattern uses its anchor prefilter.
        let uses_anchors = self.settings.prefilter.is_some()
            && self.sub_patterns.len() == 1
            && unanchored_count == 0;
        state.needles = (covered_count > 0 && !uses_anchors).then_some((needles, selector));
    }
}
