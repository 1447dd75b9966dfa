//! Sets of characters whose UTF-8 encoding has more than one byte.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use regex_syntax::hir::ClassUnicode;
use regex_syntax::utf8::Utf8Sequences;

use super::ByteSet;

/// A set of non-ASCII characters. Cloning copies a reference.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CharSet(Option<Arc<Table>>);

/// The ranges of a set. `digest` is the first field because tables are long and are hashed and
/// compared often.
#[derive(Debug, PartialEq, Eq)]
struct Table {
    digest: u64,
    ranges: Box<[(char, char)]>,
}

impl Hash for CharSet {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.as_ref().map_or(0, |table| table.digest));
    }
}

/// The extent to which a set contains the UTF-8 sequences that have a given prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// The set contains none of the sequences.
    None,
    /// Membership may depend on the remaining bytes.
    Some,
    /// The set contains all of the sequences.
    All,
}

impl CharSet {
    /// Returns the set of all non-ASCII characters.
    pub(crate) fn all() -> Self {
        Self::from_range('\u{80}', char::MAX)
    }

    /// Returns the set of all characters whose UTF-8 encoding has `width` bytes. The set is empty
    /// unless `width` is 2, 3 or 4.
    pub(crate) fn from_width(width: u32) -> Self {
        match width {
            2 => Self::from_range('\u{80}', '\u{7FF}'),
            3 => Self::from_range('\u{800}', '\u{FFFF}'),
            4 => Self::from_range('\u{10000}', char::MAX),
            _ => Self::default(),
        }
    }

    fn from_range(first: char, last: char) -> Self {
        Self::new(vec![(first, last)])
    }

    /// `ranges` must be ascending, and neither overlapping nor adjacent.
    fn new(ranges: Vec<(char, char)>) -> Self {
        const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
        let digest = ranges.iter().fold(0_u64, |digest, &(first, last)| {
            let range = u64::from(first) << 32 | u64::from(last);
            (digest.rotate_left(29) ^ range).wrapping_mul(GOLDEN_RATIO)
        });
        Self((!ranges.is_empty()).then(|| Arc::new(Table { digest, ranges: ranges.into() })))
    }

    /// Returns the non-ASCII characters of `class`.
    pub(crate) fn from_non_ascii(class: &ClassUnicode) -> Self {
        let ranges = class.iter().filter(|range| !range.end().is_ascii());
        Self::from_sorted_ranges(ranges.map(|range| (range.start().max('\u{80}'), range.end())))
    }

    /// Returns the union of `sets`.
    pub(crate) fn union_all<'s>(sets: impl IntoIterator<Item = &'s Self>) -> Self {
        let mut ranges: Vec<_> = sets.into_iter().flat_map(Self::ranges).copied().collect();
        ranges.sort();
        Self::from_sorted_ranges(ranges)
    }

    /// Merges overlapping and adjacent ranges, so that equal sets have equal representations.
    fn from_sorted_ranges(sorted: impl IntoIterator<Item = (char, char)>) -> Self {
        let sorted = sorted.into_iter();
        let mut ranges: Vec<(char, char)> = Vec::with_capacity(sorted.size_hint().0);
        for (first, last) in sorted {
            match ranges.last_mut() {
                Some((_, end)) if get_next_char(*end).is_none_or(|next| first <= next) => {
                    *end = last.max(*end)
                }
                _ => ranges.push((first, last)),
            }
        }
        Self::new(ranges)
    }

    /// Returns the inclusive bounds of each range, in ascending order.
    pub fn ranges(&self) -> &[(char, char)] {
        self.0.as_ref().map_or(&[], |table| &table.ranges)
    }

    /// Returns a bitmap with one bit per code point, up to the largest member.
    pub fn to_bitmap(&self) -> Vec<u64> {
        let mut words = Vec::new();
        for &(first, last) in self.ranges() {
            words.resize(last as usize / 64 + 1, 0);
            let word_index = first as usize / 64;
            for (base, bits) in (64 * word_index as u32..).step_by(64).zip(&mut words[word_index..])
            {
                let create_mask = |code: u32| u64::MAX.unbounded_shl(code.saturating_sub(base));
                // A range may span the surrogates, which are not characters.
                if char::from_u32(base).is_some() {
                    *bits |= create_mask(first.into()) & !create_mask(u32::from(last) + 1);
                }
            }
        }
        words
    }

    /// Returns whether the set is empty.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Returns whether the set contains every non-ASCII character.
    pub(crate) fn is_all(&self) -> bool {
        self.ranges() == [('\u{80}', char::MAX)]
    }

    /// Returns whether `c` is in the set.
    pub fn contains(&self, c: char) -> bool {
        let ranges = self.ranges();
        let index = ranges.partition_point(|&(_, last)| last < c);
        ranges.get(index).is_some_and(|&(first, _)| first <= c)
    }

    /// Returns the coverage of the `width`-byte sequences whose code point consists of
    /// `prefix_bits` followed by the payload of `remaining_bytes` continuation bytes. Overlong
    /// encodings and surrogates are never members.
    pub fn compute_coverage(&self, width: u32, prefix_bits: u32, remaining_bytes: u32) -> Coverage {
        let (first, last) = (
            prefix_bits << (6 * remaining_bytes),
            ((prefix_bits + 1) << (6 * remaining_bytes)) - 1,
        );
        let min_code_point = [0x80, 0x800, 0x10000][width as usize - 2];
        let ranges = self.ranges();
        let index = ranges.partition_point(|&(_, end)| u32::from(end) < first);
        let Some((start, end)) =
            ranges.get(index).map(|&(start, end)| (u32::from(start), u32::from(end)))
        else {
            return Coverage::None;
        };
        if last < start.max(min_code_point) || (0xD800 <= first && last <= 0xDFFF) {
            return Coverage::None;
        }
        let is_contained = start.max(min_code_point) <= first && last <= end;
        if is_contained && (last < 0xD800 || 0xDFFF < first) {
            Coverage::All
        } else {
            Coverage::Some
        }
    }

    /// Returns the characters that are in both sets.
    pub(crate) fn intersection(&self, other: &Self) -> Self {
        if self.is_empty() || other.is_all() || self == other {
            return self.clone();
        }
        if other.is_empty() || self.is_all() {
            return other.clone();
        }
        let (mut shorter, mut longer) = (self.ranges(), other.ranges());
        if shorter.len() > longer.len() {
            (shorter, longer) = (longer, shorter);
        }
        let mut common_ranges = Vec::new();
        for &(first, last) in shorter {
            // Tables of similar size advance a few ranges at a time, but a literal requires a
            // binary search.
            let linear_index = longer.iter().take(2).position(|&(_, end)| end >= first);
            longer = &longer
                [linear_index.unwrap_or_else(|| longer.partition_point(|&(_, end)| end < first))..];
            let overlapping = longer.iter().take_while(|&&(start, _)| start <= last);
            common_ranges
                .extend(overlapping.map(|&(start, end)| (start.max(first), end.min(last))));
        }
        Self::new(common_ranges)
    }

    /// Returns the characters of this set that are not in `other`.
    pub(crate) fn difference(&self, other: &Self) -> Self {
        let mut start = Some('\u{80}');
        let mut gaps = Vec::with_capacity(other.ranges().len() + 1);
        for &(first, last) in other.ranges() {
            gaps.extend(start.and_then(|start| Some((start, (start..first).next_back()?))));
            start = get_next_char(last);
        }
        gaps.extend(start.map(|start| (start, char::MAX)));
        self.intersection(&Self::new(gaps))
    }

    /// Returns whether [`Self::to_byte_sequences`] has at most `max_count` alternatives.
    pub(crate) fn has_at_most_sequences(&self, max_count: usize) -> bool {
        // Ranges that start in different blocks of 64 code points differ before their last byte.
        let blocks =
            self.ranges().chunk_by(|left, right| u32::from(left.0) / 64 == u32::from(right.0) / 64);
        blocks.take(max_count + 1).count() <= max_count
            && self.to_byte_sequences().len() <= max_count
    }

    /// Returns the UTF-8 encodings of the set as alternative sequences of byte sets.
    pub fn to_byte_sequences(&self) -> Vec<Vec<ByteSet>> {
        let mut encodings: Vec<Vec<ByteSet>> = Vec::new();
        for sequence in
            self.ranges().iter().flat_map(|&(first, last)| Utf8Sequences::new(first, last))
        {
            let encoding: Vec<_> = sequence
                .as_slice()
                .iter()
                .map(|range| ByteSet::from_range(range.start..=range.end))
                .collect();
            let last_index = encoding.len() - 1;
            match encodings.last_mut() {
                Some(previous) if previous.starts_with(&encoding[..last_index]) => {
                    previous[last_index] = previous[last_index] | encoding[last_index]
                }
                _ => encodings.push(encoding),
            }
        }
        encodings
    }
}

fn get_next_char(c: char) -> Option<char> {
    (c..=char::MAX).nth(1)
}
