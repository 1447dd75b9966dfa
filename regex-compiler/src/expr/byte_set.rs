//! Sets of byte values.

use std::ops::{BitAnd, BitOr, Not, RangeInclusive};

/// A set of byte values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ByteSet([u128; 2]);

impl ByteSet {
    /// The empty set.
    pub const EMPTY: Self = Self([0, 0]);
    /// The set of all bytes.
    pub const ALL: Self = Self([u128::MAX, u128::MAX]);
    /// The ASCII bytes, 0x00 to 0x7F.
    pub const ASCII: Self = Self([u128::MAX, 0]);
    /// The UTF-8 continuation bytes, 0x80 to 0xBF.
    pub(crate) const CONTINUATION: Self = Self([0, u64::MAX as u128]);
    /// The bytes 0xC0 to 0xFF, which include the lead byte of every multi-byte character.
    pub(crate) const LEAD_BYTES: Self = Self([0, u128::MAX << 64]);

    /// Creates the set of the values in `bytes`.
    pub fn from_range(bytes: RangeInclusive<u8>) -> Self {
        let create_mask =
            |first: u32| [0, 128].map(|base| u128::MAX.unbounded_shl(first.saturating_sub(base)));
        Self(create_mask((*bytes.start()).into())) & !Self(create_mask(u32::from(*bytes.end()) + 1))
    }

    /// Returns whether `byte` is in the set.
    pub fn contains(self, byte: u8) -> bool {
        self.0[usize::from(byte / 128)] >> (byte % 128) & 1 == 1
    }

    /// Returns the number of bytes in the set.
    pub fn len(self) -> u32 {
        self.0[0].count_ones() + self.0[1].count_ones()
    }

    /// Returns whether the set is empty.
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    /// Returns a mask of the bits that are equal in all members, and the value of those bits.
    pub fn find_common_bits(self) -> (u8, u8) {
        let (and_bits, or_bits) = self
            .iter()
            .fold((u8::MAX, 0), |(and_bits, or_bits), byte| (and_bits & byte, or_bits | byte));
        (and_bits | !or_bits, and_bits)
    }

    /// Returns the members in ascending order.
    pub fn iter(self) -> impl Iterator<Item = u8> {
        [0, 128].into_iter().zip(self.0).flat_map(|(base, mut bits)| {
            std::iter::from_fn(move || {
                let bit_index = bits.trailing_zeros() as u8;
                bits &= bits.checked_sub(1)?;
                Some(base + bit_index)
            })
        })
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        let mut set = Self::EMPTY;
        for byte in bytes {
            set.0[usize::from(byte / 128)] |= 1 << (byte % 128);
        }
        set
    }
}

impl BitAnd for ByteSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self([self.0[0] & other.0[0], self.0[1] & other.0[1]])
    }
}

impl BitOr for ByteSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }
}

impl Not for ByteSet {
    type Output = Self;
    fn not(self) -> Self {
        Self(self.0.map(Not::not))
    }
}
