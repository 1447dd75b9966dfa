//! Decomposes byte classes into products of nibble comparisons.

use std::collections::BTreeMap;

use fletchgen_regex::Program;
use fletchgen_regex::expr::ByteSet;
use fletchgen_regex::program::{Op, Tap};

/// A comparison of one nibble with a set of values. It uses one LUT, which classes share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Nibble {
    pub is_high: bool,
    /// Bit `n` is set if the value `n` matches.
    pub values: u16,
}

impl Nibble {
    /// Returns the comparison that an [`Op::Bytes`] of the lowered program represents.
    pub fn from_byte_set(set: ByteSet) -> Self {
        let collect_values = |scale: u8| {
            (0..16).filter(|value| set.contains(value * scale)).map(|value| 1 << value).sum()
        };
        let high = Self { is_high: true, values: collect_values(16) };
        if high.to_byte_set() == set {
            high
        } else {
            Self { is_high: false, values: collect_values(1) }
        }
    }

    pub fn to_byte_set(self) -> ByteSet {
        (0..=u8::MAX)
            .filter(|byte| self.values >> if self.is_high { byte / 16 } else { byte % 16 } & 1 == 1)
            .collect()
    }
}

/// Returns a high and a low comparison for each group of high nibbles with equal sets of low
/// nibbles.
pub(super) fn split_into_products(set: ByteSet) -> Vec<[Nibble; 2]> {
    let mut low_values = [0_u16; 16];
    set.iter().for_each(|byte| low_values[usize::from(byte / 16)] |= 1 << (byte % 16));
    let mut high_values_by_low_values: BTreeMap<u16, u16> = BTreeMap::new();
    for (high, low_values) in
        low_values.into_iter().enumerate().filter(|&(_, low_values)| low_values != 0)
    {
        *high_values_by_low_values.entry(low_values).or_default() |= 1 << high;
    }
    let to_product = |(low_values, high_values)| {
        [
            Nibble { is_high: true, values: high_values },
            Nibble { is_high: false, values: low_values },
        ]
    };
    high_values_by_low_values.into_iter().map(to_product).collect()
}

/// Returns the comparisons of `op`, if it is a single-product class that is cleared at row starts.
pub(super) fn match_product_within_row(program: &Program, op: &Op) -> Option<[Nibble; 2]> {
    let Op::And(taps) = op else { return None };
    let &[within_row, class] = &taps[..] else { return None };
    let Op::Bytes(set) = program.streams[class.stream].op else { return None };
    let &[product] = &split_into_products(set)[..] else { return None };
    (within_row == !Tap::ROW_START && class == Tap::from_stream(class.stream)).then_some(product)
}
