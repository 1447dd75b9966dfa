//! Encodes character classes as fixed-length sequences of byte sets, for the prefilters.

use fletchgen_regex::expr::{ByteSet, Class};

/// A class with more ranges, such as `\w`, is over-approximated by all multi-byte characters.
const MAX_ENCODED_RANGE_COUNT: usize = 100;

/// Matches a string whose byte `i` is in `sets[i]`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ByteSetSequence {
    pub sets: Vec<ByteSet>,
    /// False if `sets` is an over-approximation, which also matches other strings.
    pub is_exact: bool,
}

impl ByteSetSequence {
    pub const EMPTY: Self = Self { sets: Vec::new(), is_exact: true };

    /// Returns one sequence per UTF-8 length that occurs in `class`, shortest first.
    pub fn encode_class(class: &Class) -> Vec<Self> {
        let single_byte = Self { sets: vec![class.bytes()], is_exact: true };
        let mut sequences = Vec::from_iter((!class.bytes().is_empty()).then_some(single_byte));
        let is_large = class.chars().ranges().len() > MAX_ENCODED_RANGE_COUNT;
        let encoded_class = if is_large { &Class::any_char() } else { class };
        for sets in encoded_class.chars().to_byte_sequences() {
            match sequences.last_mut() {
                Some(last) if last.sets.len() == sets.len() => {
                    let pairs = last.sets.iter().zip(&sets);
                    let difference_count = pairs.filter(|(left, right)| left != right).count();
                    last.is_exact &= difference_count <= 1;
                    last.sets = merge_prefixes(&last.sets, &sets);
                }
                _ => sequences.push(Self { sets, is_exact: !is_large }),
            }
        }
        sequences
    }

    pub fn append(&mut self, suffix: &Self) {
        self.sets.extend(&suffix.sets);
        self.is_exact &= suffix.is_exact;
    }
}

/// Returns the element-wise union of `left` and `right`, truncated to the shorter length.
pub(super) fn merge_prefixes(left: &[ByteSet], right: &[ByteSet]) -> Vec<ByteSet> {
    left.iter().zip(right).map(|(&left, &right)| left | right).collect()
}

/// Returns whether membership in `set` is equivalent to a comparison `byte & mask == value`.
pub(super) fn is_maskable(set: ByteSet) -> bool {
    set.len() == 1 << set.find_common_bits().0.count_zeros()
}

/// Returns a little-endian `(mask, value)` pair per eight `sets`. `mask` selects the bits that are
/// constant within each set, and `value` contains those bits.
pub(super) fn to_masked_words(sets: &[ByteSet]) -> Vec<(u64, u64)> {
    let to_masked_word = |sets: &[ByteSet]| {
        let common_bits = sets.iter().rev().map(|set| set.find_common_bits());
        common_bits.fold((0, 0), |(mask, value), (byte_mask, byte_value)| {
            (mask << 8 | u64::from(byte_mask), value << 8 | u64::from(byte_value))
        })
    };
    sets.chunks(8).map(to_masked_word).collect()
}
