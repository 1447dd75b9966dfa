//! Tests vectors of bytes for membership in a set, with the fastest method that is exact.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;
use fletchgen_regex::expr::ByteSet;

use super::byte_sets::is_maskable;
use super::vector::{has_wide_shuffle, load_nibble_table, map_vectors, to_nonzero_mask};

/// Maps the high nibble of an ASCII byte to its bit in a row of `LookupTables::nibble_tables`.
const COLUMN_BITS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];

pub(super) enum ByteClassifier {
    /// Accepts a byte if `byte & mask == value`, for example a letter in either case.
    Masked {
        mask: u8,
        value: u8,
    },
    Range {
        first: u8,
        last: u8,
    },
    Lookup(Box<LookupTables>),
}

pub(super) struct LookupTables {
    /// One table for ASCII and one for non-ASCII bytes, with one row per low nibble and one bit
    /// per high nibble.
    nibble_tables: [[u8; 16]; 2],
    /// One row per value of the low six bits, with one bit per value of the high two bits.
    wide_table: [u8; 64],
}

impl ByteClassifier {
    pub fn new(set: ByteSet) -> Self {
        if is_maskable(set) {
            let (mask, value) = set.find_common_bits();
            return Self::Masked { mask, value };
        }
        if let (Some(first), Some(last)) = (set.iter().next(), set.iter().last())
            && set == ByteSet::from_range(first..=last)
        {
            return Self::Range { first, last };
        }
        let mut tables = LookupTables { nibble_tables: [[0; 16]; 2], wide_table: [0; 64] };
        for byte in set.iter().map(usize::from) {
            tables.nibble_tables[byte / 128][byte % 16] |= 1 << (byte / 16 % 8);
            tables.wide_table[byte % 64] |= 1 << (byte / 64);
        }
        Self::Lookup(Box::new(tables))
    }

    /// Writes one membership bit per byte to `words`. The rest of the last word is unspecified.
    #[inline(always)]
    pub fn classify_bytes<S: Simd>(&self, simd: S, bytes: &[u8], words: &mut [u64]) {
        macro_rules! map_each_vector {
            (|$vector:ident| $word:expr) => {
                map_vectors(
                    simd,
                    bytes,
                    words,
                    #[inline(always)]
                    |$vector| $word,
                )
            };
        }
        match *self {
            Self::Masked { mask, value } => {
                map_each_vector!(|bytes| (bytes & mask).simd_eq(value).to_bitmask())
            }
            Self::Range { first, last } => {
                // Subtracting `bias` maps `first` to `i8::MIN`, so one signed comparison suffices.
                let (bias, limit) = (first ^ 0x80, ((last - first + 1) ^ 0x80).cast_signed());
                map_each_vector!(|bytes| (bytes - bias).cast_signed().simd_lt(limit).to_bitmask())
            }
            Self::Lookup(ref tables) if has_wide_shuffle(simd) => {
                let rows = u8x64::load_array_ref(simd, &tables.wide_table);
                let columns = u8x64::from_fn(simd, |high_nibble| 1 << (high_nibble / 4 % 4));
                map_each_vector!(|bytes| to_nonzero_mask(
                    rows.swizzle_dyn(bytes & 63) & columns.swizzle_dyn(bytes >> 4)
                ))
            }
            Self::Lookup(ref tables) => {
                let columns = load_nibble_table(simd, &COLUMN_BITS);
                let ascii_rows = load_nibble_table(simd, &tables.nibble_tables[0]);
                let non_ascii_rows = load_nibble_table(simd, &tables.nibble_tables[1]);
                match tables.nibble_tables[1] == [0; 16] {
                    true => map_each_vector!(|bytes| to_nonzero_mask(look_up_nibbles(
                        ascii_rows, columns, bytes
                    ))),
                    false => map_each_vector!(|bytes| to_nonzero_mask(
                        look_up_nibbles(ascii_rows, columns, bytes)
                            | look_up_nibbles(non_ascii_rows, columns, bytes ^ 0x80)
                    )),
                }
            }
        }
    }
}

#[inline(always)]
fn look_up_nibbles<S: Simd>(rows: u8x64<S>, columns: u8x64<S>, bytes: u8x64<S>) -> u8x64<S> {
    rows.swizzle_dyn_within_blocks(bytes & 15) & columns.swizzle_dyn_within_blocks(bytes >> 4)
}
