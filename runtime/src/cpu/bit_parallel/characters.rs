//! Tests multi-byte characters for membership in a large class.

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u64x8};
use fletchgen_regex::expr::CharSet;

use crate::cpu::vector::{LANES, read_padded, to_nonzero_mask};

/// One vector lookup costs about as much as this number of scalar lookups.
const MIN_CHARS_PER_VECTOR_LOOKUP: u32 = 4;

/// The characters of a class whose UTF-8 encoding has `width` bytes.
pub(super) struct CharTable {
    width: usize,
    /// A bitmap of code points. Each word covers the 64 characters that differ in their last byte.
    members: Vec<u64>,
}

impl CharTable {
    pub fn new(set: &CharSet, width: u32) -> Self {
        Self { width: width as usize, members: set.to_bitmap() }
    }

    /// Returns the bits of `ends` at which a member ends. Bit 0 corresponds to `bytes[base]`.
    ///
    /// The letters of one script usually differ only in their last byte, and share a vector lookup.
    #[inline(always)]
    pub fn filter_members<S: Simd>(
        &self,
        simd: S,
        bytes: &[u8],
        base: usize,
        mut ends: u64,
    ) -> u64 {
        let mut member_ends = 0;
        if let Some(text) =
            base.checked_sub(3).and_then(|start| bytes.get(start..start + 3 + LANES))
        {
            let get_delayed = |delay: usize| &text[3 - delay..][..LANES];
            let last_bytes = u8x64::from_slice(simd, get_delayed(0));
            let bit_masks = u8x64::from_fn(simd, |lane| 1 << (lane % 8))
                .swizzle_dyn_within_blocks(last_bytes & 7);
            while ends.count_ones() >= MIN_CHARS_PER_VECTOR_LOOKUP {
                let position = ends.trailing_zeros() as usize;
                let mut same_prefix = ends;
                for delay in 1..self.width {
                    same_prefix &= u8x64::from_slice(simd, get_delayed(delay))
                        .simd_eq(get_delayed(delay)[position])
                        .to_bitmask();
                }
                let members =
                    u64x8::splat(simd, self.locate_char(bytes, base + position).0).to_bytes();
                member_ends |= same_prefix
                    & to_nonzero_mask(
                        members.swizzle_dyn_within_blocks(last_bytes >> 3 & 7) & bit_masks,
                    );
                ends &= !same_prefix;
                if same_prefix.count_ones() < MIN_CHARS_PER_VECTOR_LOOKUP {
                    break;
                }
            }
        }
        while ends != 0 {
            let position = ends.trailing_zeros() as usize;
            ends &= ends - 1;
            let (word, bit_index) = self.locate_char(bytes, base + position);
            member_ends |= (word >> bit_index & 1) << position;
        }
        member_ends
    }

    /// Returns the word of `members` and the bit index for the character whose last byte is
    /// `bytes[last_offset]`.
    #[inline(always)]
    fn locate_char(&self, bytes: &[u8], last_offset: usize) -> (u64, usize) {
        let [lead, second, third, fourth] =
            read_padded(bytes, (last_offset + 1).wrapping_sub(self.width)).map(usize::from);
        let high_bits = (lead & 0x7F >> self.width) << 18 | (second & 63) << 12 | (third & 63) << 6;
        let code_point = (high_bits | fourth & 63) >> (6 * (4 - self.width));
        (self.members.get(code_point / LANES).copied().unwrap_or(0), code_point % LANES)
    }
}
