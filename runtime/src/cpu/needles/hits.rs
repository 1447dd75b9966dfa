//! Verifies the hits of a scanner, and maps them to rows.

use fearless_simd::prelude::*;
use fletchgen_regex::expr::ByteSet;

use super::selector::Margins;
use crate::cpu::bitmaps::MatchBitmaps;
use crate::cpu::byte_sets::{ByteSetSequence, is_maskable, to_masked_words};
use crate::cpu::rows::Rows;
use crate::cpu::sub_pattern::Candidate;
use crate::cpu::vector::{LANES, prefetch, read_padded};

/// A sequence of byte sets to search for, and the sub-patterns that require it.
pub(super) struct Needle {
    masked_words: Vec<(u64, u64)>,
    /// The sets, with their offsets, that `masked_words` only over-approximates.
    unmaskable_sets: Vec<(usize, ByteSet)>,
    pub sets: Vec<ByteSet>,
    /// Whether a row that contains the needle is a match, and not only a candidate.
    is_exact: bool,
    pub owners: Vec<NeedleOwner>,
}

/// A sub-pattern for which a needle was selected.
pub(super) struct NeedleOwner {
    pub sub_pattern_index: usize,
    pub group_index: usize,
    pub margins: Margins,
}

impl Needle {
    pub fn new(ByteSetSequence { sets, is_exact }: ByteSetSequence) -> Self {
        let unmaskable_sets =
            sets.iter().copied().enumerate().filter(|&(_, set)| !is_maskable(set)).collect();
        let masked_words = to_masked_words(&sets);
        Self { masked_words, unmaskable_sets, sets, is_exact, owners: Vec::new() }
    }

    #[inline(always)]
    fn is_match_at(&self, bytes: &[u8], start: usize) -> bool {
        let Some(text) = bytes.get(start..).and_then(|tail| tail.get(..self.sets.len())) else {
            return false;
        };
        for (index, &(mask, value)) in self.masked_words.iter().enumerate() {
            if u64::from_le_bytes(read_padded(bytes, start + 8 * index)) & mask != value {
                return false;
            }
        }
        self.unmaskable_sets.iter().all(|&(offset, set)| set.contains(text[offset]))
    }
}

/// Collects the hits of one scan over `rows`.
pub(super) struct HitCollector<'a> {
    pub rows: Rows<'a>,
    pub matches: &'a mut MatchBitmaps,
    /// For each sub-pattern, the spans that an engine must verify.
    pub candidates: &'a mut [Vec<Candidate>],
    /// The row of the most recent hit.
    pub current_row: usize,
    /// Hits before this offset cannot change any result, so the scanner may skip to it.
    pub resume_offset: usize,
    /// Whether all needles belong to the same pattern group.
    pub has_single_group: bool,
}

impl HitCollector<'_> {
    /// Prefetches the first cache lines of the fourth row after `current_row`.
    #[inline(always)]
    pub fn prefetch_upcoming_row(&self) {
        if let Some(&start) = self.rows.starts.get(self.current_row + 4) {
            (0..4).for_each(|line_index| {
                prefetch(self.rows.bytes, start as usize + line_index * LANES)
            });
        }
    }

    /// Records a match or a candidate if `needle` occurs with its byte `needle_offset` at
    /// `hit_offset`. `hit_offset` must not decrease between calls.
    #[inline(always)]
    pub fn verify_hit<S: Simd>(
        &mut self,
        simd: S,
        needle: &Needle,
        hit_offset: usize,
        needle_offset: usize,
    ) {
        let start = hit_offset.wrapping_sub(needle_offset);
        if !needle.is_match_at(self.rows.bytes, start) {
            return;
        }
        self.current_row = self.rows.find_row_ending_after(simd, self.current_row, hit_offset);
        if self.current_row == self.rows.len() {
            return;
        }
        let (row, span) = (self.current_row, self.rows.span(self.current_row));
        if start < span.start || span.end < start + needle.sets.len() {
            return;
        }
        let mut can_skip_row = self.has_single_group;
        for &NeedleOwner { sub_pattern_index, group_index, margins } in &needle.owners {
            if needle.is_exact {
                self.matches.get_mut(group_index).insert(row);
                continue;
            }
            let candidate = Candidate {
                row: row as u32,
                start: (start as u32).saturating_sub(margins.before).max(span.start as u32),
                end: (start as u32).saturating_add(margins.after).min(span.end as u32),
            };
            let candidates = &mut self.candidates[sub_pattern_index];
            if !candidates.last_mut().is_some_and(|last| last.try_merge(candidate)) {
                candidates.push(candidate);
            }
            can_skip_row = self.candidates.len() == 1 && candidate.end == span.end as u32;
        }
        if can_skip_row {
            self.resume_offset = span.end;
        }
    }
}
