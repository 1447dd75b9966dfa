//! Builds arrays in each Arrow string layout, with the edge cases that the layout allows.

use std::sync::Arc;

use arrow_array::builder::make_view;
use arrow_array::types::{BinaryType, ByteArrayType, LargeBinaryType, LargeUtf8Type, Utf8Type};
use arrow_array::{ArrayRef, BinaryViewArray, DictionaryArray, GenericByteArray, Int32Array};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use fastrand::Rng;
use fletchgen_regex::Subject;

use crate::random;

/// An Arrow layout for string or binary values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// 32-bit offsets.
    Offsets32,
    /// 64-bit offsets.
    Offsets64,
    /// Views whose data is stored in row order, each value after its length, as in a Parquet page.
    Views,
    /// Views whose data is stored in random order.
    ScatteredViews,
    /// Keys into distinct values. A null row is a null value or a null key with an arbitrary index.
    Dictionary,
}

impl Layout {
    /// The layouts that have distinct Arrow data types.
    pub const ALL: [Self; 4] = [Self::Offsets32, Self::Offsets64, Self::Views, Self::Dictionary];

    /// Returns `rows` as a slice of a longer array, with random bytes in the null slots. The array
    /// has a validity bitmap only if it has nulls.
    pub fn build_array(self, rng: &mut Rng, subject: Subject, rows: &[Option<&[u8]>]) -> ArrayRef {
        let (leading_row_count, trailing_row_count) =
            (rng.usize(..100) * rng.usize(..2), rng.usize(..3));
        let create_padding = |row_count| std::iter::repeat_n(Some(&b"ab0 ;"[..]), row_count);
        let padded_rows: Vec<_> = create_padding(leading_row_count)
            .chain(rows.iter().copied())
            .chain(create_padding(trailing_row_count))
            .collect();
        let array: ArrayRef = match (self, subject) {
            (Self::Offsets32, Subject::Text) => build_offset_array::<Utf8Type>(rng, &padded_rows),
            (Self::Offsets32, Subject::Binary) => {
                build_offset_array::<BinaryType>(rng, &padded_rows)
            }
            (Self::Offsets64, Subject::Text) => {
                build_offset_array::<LargeUtf8Type>(rng, &padded_rows)
            }
            (Self::Offsets64, Subject::Binary) => {
                build_offset_array::<LargeBinaryType>(rng, &padded_rows)
            }
            (Self::Views | Self::ScatteredViews, _) => {
                build_view_array(rng, subject, &padded_rows, self == Self::ScatteredViews)
            }
            (Self::Dictionary, _) => build_dictionary_array(rng, subject, &padded_rows),
        };
        array.slice(leading_row_count, rows.len())
    }

    /// Like [`Self::build_array`], with no null rows.
    pub fn build_array_without_nulls(
        self,
        rng: &mut Rng,
        subject: Subject,
        rows: &[Vec<u8>],
    ) -> ArrayRef {
        self.build_array(rng, subject, &Vec::from_iter(rows.iter().map(|row| Some(&row[..]))))
    }

    /// Like [`Self::build_array`], with about 10% of `rows` replaced by nulls.
    pub fn build_array_with_nulls(
        self,
        rng: &mut Rng,
        subject: Subject,
        rows: &[Vec<u8>],
    ) -> ArrayRef {
        let rows = Vec::from_iter(rows.iter().map(|row| (rng.u8(..10) > 0).then_some(&row[..])));
        self.build_array(rng, subject, &rows)
    }
}

/// Returns the bytes of each row and the validity bitmap. A null row is filled with up to
/// `max_noise_length` random characters or invalid bytes.
fn fill_null_slots(
    rng: &mut Rng,
    rows: &[Option<&[u8]>],
    max_noise_length: usize,
) -> (Vec<Vec<u8>>, Option<NullBuffer>) {
    let mut generate_null_bytes = || {
        (0..rng.usize(..max_noise_length + 1))
            .flat_map(|_| random::generate_noise(rng, Subject::Binary))
            .collect()
    };
    let values =
        rows.iter().map(|row| row.map_or_else(&mut generate_null_bytes, <[u8]>::to_vec)).collect();
    (values, build_null_buffer(rows.iter().map(Option::is_some)))
}

fn build_null_buffer(is_valid: impl Iterator<Item = bool>) -> Option<NullBuffer> {
    Some(NullBuffer::from_iter(is_valid)).filter(|nulls| nulls.null_count() > 0)
}

fn build_offset_array<T: ByteArrayType>(rng: &mut Rng, rows: &[Option<&[u8]>]) -> ArrayRef {
    let (values, nulls) = fill_null_slots(rng, rows, 3);
    let offsets = OffsetBuffer::from_lengths(values.iter().map(Vec::len));
    // SAFETY: `offsets` is built from the lengths of `values`, so it is in bounds. Only null rows
    // contain invalid UTF-8, which the Arrow format allows, and no caller reads them as `str`.
    Arc::new(unsafe {
        GenericByteArray::<T>::new_unchecked(offsets, values.concat().into(), nulls)
    })
}

/// Builds a view array. With probability 1/4, the values are separated by 400-byte gaps.
fn build_view_array(
    rng: &mut Rng,
    subject: Subject,
    rows: &[Option<&[u8]>],
    is_scattered: bool,
) -> ArrayRef {
    // Some null rows must exceed the 12 bytes that a view stores inline.
    let (values, nulls) = fill_null_slots(rng, rows, 12);
    let mut order = Vec::from_iter(0..rows.len());
    if is_scattered {
        rng.shuffle(&mut order);
    }
    let (mut views, mut buffers) = (vec![0; rows.len()], vec![Vec::new()]);
    let gap = b"ab".repeat(*random::choose_element(rng, &[0, 0, 0, 200]));
    for row in order {
        if rng.u32(..1000) == 0 {
            buffers.push(Vec::new());
        }
        let buffer_index = buffers.len() - 1;
        buffers[buffer_index].extend(&gap);
        buffers[buffer_index].extend((values[row].len() as u32).to_le_bytes());
        views[row] =
            make_view(&values[row], buffer_index as u32, buffers[buffer_index].len() as u32);
        buffers[buffer_index].extend(&values[row]);
    }
    let buffers = Vec::from_iter(buffers.into_iter().map(Buffer::from));
    let array = BinaryViewArray::new(views.into(), buffers, nulls);
    match subject {
        // SAFETY: only null rows contain invalid UTF-8, and no caller reads them as `str`.
        Subject::Text => Arc::new(unsafe { array.to_string_view_unchecked() }),
        Subject::Binary => Arc::new(array),
    }
}

fn build_dictionary_array(rng: &mut Rng, subject: Subject, rows: &[Option<&[u8]>]) -> ArrayRef {
    let mut values = rows.to_vec();
    values.sort_unstable();
    values.dedup();
    let choose_key = |row: &Option<&[u8]>| match row.is_some() || rng.bool() {
        true => (values.binary_search(row).unwrap() as i32, true),
        false => (rng.i32(..), false),
    };
    let (keys, is_valid): (Vec<_>, Vec<_>) = rows.iter().map(choose_key).unzip();
    let keys = Int32Array::new(keys.into(), build_null_buffer(is_valid.into_iter()));
    let layout = *random::choose_element(rng, &Layout::ALL[..3]);
    Arc::new(DictionaryArray::new(keys, layout.build_array(rng, subject, &values)))
}
