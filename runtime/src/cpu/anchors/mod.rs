//! The prefilter for anchored patterns, which reads only a row's length, prefix and suffix.

mod paths;

use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x16, u64x8};
use fletchgen_regex::Expr;
use fletchgen_regex::expr::Side;

use self::paths::{MAX_PATH_COUNT, Path, enumerate_paths};
use super::bitmaps::RowBitmap;
use super::byte_sets::{is_maskable, to_masked_words};
use super::rows::{Rows, Spans};
use super::vector::{LANES, read_padded};

/// The length of the prefix that every Arrow view stores inline.
const VIEW_PREFIX_BYTES: u32 = 4;

/// The length, prefix and suffix checks for one sub-pattern.
pub(super) struct AnchorPrefilter {
    length_range: RangeInclusive<u32>,
    /// For each anchored side, the affixes of which a matching row has at least one.
    sides: Vec<(Side, Vec<Affix>)>,
    /// If set, the result depends only on this number of bytes at this side of a row.
    relevant_bytes: Option<(Side, u32)>,
}

/// A prefix or a suffix.
struct Affix {
    /// One `(mask, value)` pair per eight bytes from the row boundary. The outermost byte is the
    /// least significant.
    words: Vec<(u64, u64)>,
    length_range: RangeInclusive<u32>,
    /// Whether every row that has this affix matches the sub-pattern.
    is_exact: bool,
}

/// The result of the prefilter for 64 rows, with one bit per row.
#[derive(Clone, Copy)]
struct PrefilterMasks {
    matched: u64,
    candidates: u64,
}

impl Affix {
    fn new(Path { sequence, is_entire_row, .. }: Path) -> Self {
        let length = sequence.sets.len() as u32;
        Self {
            words: to_masked_words(&sequence.sets),
            length_range: length..=if is_entire_row { length } else { u32::MAX },
            is_exact: sequence.is_exact && sequence.sets.into_iter().all(is_maskable),
        }
    }

    /// Returns whether a row from `min` to `max` can start with this prefix. Each bound is compared
    /// only over its own length, because it may be truncated.
    fn may_occur_between(&self, min: &[u8], max: &[u8]) -> bool {
        let length = *self.length_range.start() as usize;
        let iter_bound = |free_bits: u64, bound: &[u8]| {
            let words =
                self.words.iter().map(move |&(mask, value)| value & mask | free_bits & !mask);
            words.flat_map(u64::to_le_bytes).take(length.min(bound.len()))
        };
        iter_bound(0, max).le(max.iter().copied().take(length))
            && iter_bound(u64::MAX, min).ge(min.iter().copied().take(length))
    }
}

impl AnchorPrefilter {
    /// Returns the prefilter for `expr`, or `None` if `expr` is not anchored.
    pub fn new(expr: &Expr) -> Option<Self> {
        let anchored_sides: Vec<_> =
            [Side::Front, Side::Back].into_iter().filter(|&side| expr.is_anchored(side)).collect();
        let (max_length, relevant_bytes) = match anchored_sides[..] {
            [] => return None,
            // With a margin of 4 bytes, truncation cannot split a character that a match reads.
            [side] => (u32::MAX, expr.max_extent().checked_add(4).map(|length| (side, length))),
            _ => (expr.max_extent(), None),
        };
        let sides = anchored_sides.into_iter().filter_map(|side| {
            let paths = enumerate_paths(expr, side)?;
            Some((side, paths.into_iter().map(Affix::new).collect::<Vec<_>>()))
        });
        let is_trivial = |affix: &Affix| !affix.is_exact && affix.length_range == (0..=u32::MAX);
        let sides = sides.filter(|(_, affixes)| !affixes.iter().any(is_trivial)).collect();
        Some(Self { length_range: expr.min_length()..=max_length, sides, relevant_bytes })
    }

    pub fn can_truncate_spans(&self) -> bool {
        self.relevant_bytes.is_some()
    }

    /// Truncates each span to the bytes that can affect the result.
    pub fn truncate_spans(&self, Spans { starts, ends }: &mut Spans) {
        let spans = starts.iter_mut().zip(ends);
        match self.relevant_bytes {
            Some((Side::Front, length)) => {
                spans.for_each(|(start, end)| *end = start.saturating_add(length).min(*end))
            }
            Some((Side::Back, length)) => {
                spans.for_each(|(start, end)| *start = end.saturating_sub(length).max(*start))
            }
            None => {}
        }
    }

    /// Inserts definite matches into `matches`, and appends possible ones to `undecided_indices`.
    pub fn prefilter_rows(
        &self,
        level: Level,
        rows: Rows<'_>,
        matches: &mut RowBitmap<'_>,
        undecided_indices: &mut Vec<u32>,
    ) {
        dispatch!(level, simd => {
            let (mut lengths, mut words) = ([0; LANES], [0; LANES]);
            for first_row in (0..rows.len()).step_by(LANES) {
                let rows = rows.slice(first_row..rows.len().min(first_row + LANES));
                for (length, (start, end)) in lengths.iter_mut().zip(rows.spans()) {
                    *length = end - start;
                }
                let mut masks = self.filter_by_length(simd, &lengths, rows.len());
                for (side, affixes) in &self.sides {
                    let mut affix_masks = masks.compute_affix_masks(simd, affixes, &lengths);
                    for word_index in 0.. {
                        let has_remaining_words = affixes.iter().zip(affix_masks).any(
                            |(affix, row_mask)| row_mask != 0 && word_index < affix.words.len(),
                        );
                        if !has_remaining_words {
                            break;
                        }
                        gather_words(rows, *side, 8 * word_index, &mut words);
                        for (affix, row_mask) in affixes.iter().zip(&mut affix_masks) {
                            if let Some(&(mask, value)) = affix.words.get(word_index) {
                                *row_mask &= compare_words(simd, &words, mask, value);
                            }
                        }
                    }
                    masks.apply_affix_masks(affixes, &affix_masks, u32::MAX);
                }
                masks.store_results(first_row, matches, undecided_indices);
            }
        })
    }

    /// Returns whether there are prefixes, which [`Self::prefilter_views`] requires.
    pub fn has_prefixes(&self) -> bool {
        matches!(self.sides[..], [(Side::Front, _), ..])
    }

    /// Returns whether a row from `min` to `max`, in byte order, can have one of the prefixes.
    pub fn may_match_between(&self, min: &[u8], max: &[u8]) -> bool {
        !self.has_prefixes()
            || self.sides[0].1.iter().any(|prefix| prefix.may_occur_between(min, max))
    }

    /// Prefilters as [`Self::prefilter_rows`] does, using only the length and the prefix that each
    /// view stores.
    pub fn prefilter_views(
        &self,
        level: Level,
        views: &[u128],
        matches: &mut RowBitmap<'_>,
        undecided_indices: &mut Vec<u32>,
    ) {
        let prefixes = &self.sides[0].1;
        dispatch!(level, simd => {
            let (mut lengths, mut words) = ([0; LANES], [0; LANES]);
            for (chunk_index, views) in views.chunks(LANES).enumerate() {
                for ((length, word), &view) in lengths.iter_mut().zip(&mut words).zip(views) {
                    (*length, *word) = (view as u32, view as u64 >> 32);
                }
                let mut masks = self.filter_by_length(simd, &lengths, views.len());
                let mut affix_masks = masks.compute_affix_masks(simd, prefixes, &lengths);
                for (prefix, row_mask) in prefixes.iter().zip(&mut affix_masks) {
                    let (mask, value) = prefix.words.first().copied().unwrap_or_default();
                    *row_mask &=
                        compare_words(simd, &words, (mask as u32).into(), (value as u32).into());
                }
                masks.apply_affix_masks(prefixes, &affix_masks, VIEW_PREFIX_BYTES);
                masks.store_results(chunk_index * LANES, matches, undecided_indices);
            }
        })
    }

    #[inline(always)]
    fn filter_by_length<S: Simd>(
        &self,
        simd: S,
        lengths: &[u32; LANES],
        row_count: usize,
    ) -> PrefilterMasks {
        PrefilterMasks {
            matched: 0,
            candidates: compare_lengths(simd, lengths, &self.length_range)
                & u64::MAX >> (LANES - row_count),
        }
    }
}

impl PrefilterMasks {
    /// Returns, for each affix, a mask of the undecided rows whose length is in its range.
    #[inline(always)]
    fn compute_affix_masks<S: Simd>(
        self,
        simd: S,
        affixes: &[Affix],
        lengths: &[u32; LANES],
    ) -> [u64; MAX_PATH_COUNT] {
        let mut affix_masks = [0; MAX_PATH_COUNT];
        for (row_mask, affix) in affix_masks.iter_mut().zip(affixes) {
            *row_mask = compare_lengths(simd, lengths, &affix.length_range)
                & self.candidates
                & !self.matched;
        }
        affix_masks
    }

    /// Updates the masks from `affix_masks`, which contain the rows that match the first
    /// `compared_bytes` of each affix.
    #[inline(always)]
    fn apply_affix_masks(&mut self, affixes: &[Affix], affix_masks: &[u64], compared_bytes: u32) {
        self.candidates = 0;
        for (affix, row_mask) in affixes.iter().zip(affix_masks) {
            self.candidates |= row_mask;
            let is_match = affix.is_exact && *affix.length_range.start() <= compared_bytes;
            self.matched |= if is_match { *row_mask } else { 0 };
        }
    }

    #[inline(always)]
    fn store_results(
        self,
        first_row: usize,
        matches: &mut RowBitmap<'_>,
        undecided_indices: &mut Vec<u32>,
    ) {
        matches.insert_word(first_row / LANES, self.matched);
        let mut undecided_mask = self.candidates & !self.matched;
        undecided_indices.extend((0..undecided_mask.count_ones()).map(|_| {
            let row = first_row as u32 + undecided_mask.trailing_zeros();
            undecided_mask &= undecided_mask.wrapping_sub(1);
            row
        }));
    }
}

/// Writes to `words` the eight bytes of each row that are `distance` bytes from its `side`. The
/// outermost byte is the least significant.
#[inline(always)]
fn gather_words(rows: Rows<'_>, side: Side, distance: usize, words: &mut [u64; LANES]) {
    match side {
        Side::Front => {
            for (word, &start) in words.iter_mut().zip(rows.starts) {
                *word = u64::from_le_bytes(read_padded(rows.bytes, start as usize + distance));
            }
        }
        Side::Back => {
            for (word, &end) in words.iter_mut().zip(rows.ends) {
                *word = match (end as usize).checked_sub(distance + 8) {
                    Some(offset) => u64::from_be_bytes(read_padded(rows.bytes, offset)),
                    None => u64::from_be_bytes(read_padded(rows.bytes, 0))
                        .unbounded_shr(8 * (distance as u32 + 8 - end)),
                };
            }
        }
    }
}

/// Returns a mask of the `lengths` that are in `range`.
#[inline(always)]
fn compare_lengths<S: Simd>(simd: S, lengths: &[u32; LANES], range: &RangeInclusive<u32>) -> u64 {
    let mut row_mask = 0;
    for (vector_index, lengths) in lengths.as_chunks().0.iter().enumerate() {
        let lengths = u32x16::load_array_ref(simd, lengths);
        let is_in_range = lengths.simd_ge(*range.start()) & lengths.simd_le(*range.end());
        row_mask |= is_in_range.to_bitmask() << (16 * vector_index);
    }
    row_mask
}

/// Returns a mask of the `words` for which `word & mask == value`.
#[inline(always)]
fn compare_words<S: Simd>(simd: S, words: &[u64; LANES], mask: u64, value: u64) -> u64 {
    let mut row_mask = 0;
    for (vector_index, words) in words.as_chunks().0.iter().enumerate() {
        let is_equal = (u64x8::load_array_ref(simd, words) & mask).simd_eq(value);
        row_mask |= is_equal.to_bitmask() << (8 * vector_index);
    }
    row_mask
}
