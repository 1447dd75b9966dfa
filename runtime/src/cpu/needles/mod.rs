//! The prefilter that scans an entire buffer for needles, of which every match contains one.
//!
//! If the needles are equivalent to the pattern, no engine runs.

mod hits;
mod ngrams;
mod sample;
mod selector;
mod teddy;

use std::collections::BTreeMap;

use fearless_simd::Level;

use self::hits::{HitCollector, Needle, NeedleOwner};
use self::ngrams::{NgramScanner, WINDOW_LENGTHS, find_hashable_offsets};
pub(super) use self::sample::MAX_SAMPLE_BYTES;
use self::sample::Sample;
use self::selector::NeedleSelector;
use self::teddy::{MAX_NEEDLES_PER_PASS, TeddyScanner};
use super::bitmaps::MatchBitmaps;
use super::byte_sets::ByteSetSequence;
use super::rows::Rows;
use super::sub_pattern::{Candidate, SubPattern};
use super::vector::detect_wide_shuffle;

/// The cost of one n-gram pass in Teddy passes, without and with the wide shuffle.
const NGRAM_PASS_COST: [usize; 2] = [4, 7];

/// The needles of a matcher's sub-patterns, and the scanners that find them.
pub(super) struct NeedlePrefilter {
    teddy_scanners: Vec<TeddyScanner>,
    ngram_scanner: Option<NgramScanner>,
    /// For each sub-pattern, whether it has needles.
    pub is_covered: Vec<bool>,
    /// The estimated cycles per byte for processing hits and verifying candidates.
    pub cost: f32,
    has_single_group: bool,
}

impl NeedlePrefilter {
    /// Selects the needles that are rarest in a sample of `rows`.
    pub fn new(level: Level, sub_patterns: &[SubPattern], rows: Rows<'_>) -> Self {
        let mut sample = Sample::new(level, rows);
        let mut selector = NeedleSelector::new(&mut sample);
        let (mut distinct_needles, mut is_covered, mut cost) = (BTreeMap::new(), Vec::new(), 0.0);
        for (sub_pattern_index, sub_pattern) in sub_patterns.iter().enumerate() {
            let needle_set = selector.select_needles(&sub_pattern.expr);
            is_covered.push(needle_set.is_some());
            let Some(needle_set) = needle_set else { continue };
            cost += needle_set.cost;
            for sequence in needle_set.needles {
                let needle = distinct_needles
                    .entry(sequence)
                    .or_insert_with_key(|sequence: &ByteSetSequence| Needle::new(sequence.clone()));
                needle.owners.push(NeedleOwner {
                    sub_pattern_index,
                    group_index: sub_pattern.group_index,
                    margins: needle_set.margins,
                });
            }
        }
        let mut needles: Vec<_> = distinct_needles.into_values().collect();
        let ngram_scanner = extract_ngram_needles(level, &mut needles)
            .map(|(needles, window_length)| NgramScanner::new(needles, window_length, &mut sample));
        // Needles of similar length share a pass, because the shortest limits the probe distances.
        needles.sort_by_key(|needle| needle.sets.len());
        let mut teddy_scanners = Vec::new();
        while !needles.is_empty() {
            let batch = needles.drain(needles.len().saturating_sub(MAX_NEEDLES_PER_PASS)..).rev();
            teddy_scanners.push(TeddyScanner::new(batch.collect(), &mut sample));
        }
        let has_single_group = sub_patterns
            .iter()
            .all(|sub_pattern| sub_pattern.group_index == sub_patterns[0].group_index);
        Self { teddy_scanners, ngram_scanner, is_covered, cost, has_single_group }
    }

    /// Inserts definite matches into `matches`, and appends possible ones to `candidates`, which
    /// has one list per sub-pattern.
    pub fn scan_rows(
        &self,
        level: Level,
        rows: Rows<'_>,
        matches: &mut MatchBitmaps,
        candidates: &mut [Vec<Candidate>],
    ) {
        let mut collector = HitCollector {
            rows,
            matches,
            candidates,
            current_row: 0,
            resume_offset: 0,
            has_single_group: self.has_single_group,
        };
        if let Some(scanner) = &self.ngram_scanner {
            scanner.scan_rows(level, &mut collector);
        }
        for scanner in &self.teddy_scanners {
            (collector.current_row, collector.resume_offset) = (0, 0);
            scanner.scan_rows(level, &mut collector);
        }
    }
}

/// Removes the `needles` for which an [`NgramScanner`] is faster, and returns them with its window
/// length. That is the longest window that needs at most one more Teddy pass than the shortest.
fn extract_ngram_needles(level: Level, needles: &mut Vec<Needle>) -> Option<(Vec<Needle>, usize)> {
    let count_passes = |needle_count: usize| needle_count.div_ceil(MAX_NEEDLES_PER_PASS);
    let ngram_cost = NGRAM_PASS_COST[usize::from(detect_wide_shuffle(level))];
    if count_passes(needles.len()) <= ngram_cost {
        return None;
    }
    let is_hashable =
        |needle: &Needle, length| find_hashable_offsets(needle, length).next().is_some();
    let count_remaining_passes =
        |length| count_passes(needles.iter().filter(|needle| !is_hashable(needle, length)).count());
    let min_pass_count = count_remaining_passes(*WINDOW_LENGTHS.start());
    let length = WINDOW_LENGTHS
        .take_while(|&length| count_remaining_passes(length) <= min_pass_count + 1)
        .last()?;
    (min_pass_count + ngram_cost < count_passes(needles.len()))
        .then(|| (needles.extract_if(.., |needle| is_hashable(needle, length)).collect(), length))
}
