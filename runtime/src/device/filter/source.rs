//! Converts row ranges of any column layout to the offsets, values and validity that a kernel
//! reads.

use std::ops::Range;

use arrow_array::Array;
use arrow_buffer::{Buffer, NullBuffer};

use crate::column::{Layout, RowReader, create_row_reader, to_checked_range};
use crate::{Error, Result};

/// A kernel's offsets have 32 bits, and Arrow's offsets are signed.
pub(super) const MAX_VALUE_BYTES: usize = i32::MAX as usize;

pub(crate) struct ColumnSource<'a> {
    offsets: Offsets<'a>,
    /// The reference-counted offsets and values buffers, or none if the layout has no offsets.
    buffers: Vec<Buffer>,
    nulls: Option<NullBuffer>,
}

enum Offsets<'a> {
    Narrow(&'a [i32]),
    Wide(&'a [i64]),
    /// For views or dictionary keys, whose values are packed for each launch: the offsets that the
    /// packed column would have.
    Computed(Vec<i64>, RowReader<'a>),
}

/// The buffers for a row range of a column.
pub(crate) struct ColumnBuffers {
    pub offsets: Buffer,
    pub has_wide_offsets: bool,
    /// The bytes between the first offset and the last.
    pub values: Buffer,
    pub first_offset: u32,
    /// The validity bitmap, and the bit offset of the first row within the first byte.
    pub validity: Option<(Buffer, u32)>,
}

impl<'a> ColumnSource<'a> {
    pub fn new(column: &'a dyn Array) -> Result<Self> {
        let nulls = column.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        let (offsets, buffers) = match Layout::from_array(column) {
            Layout::Narrow { offsets, .. } => {
                (Offsets::Narrow(offsets), column.to_data().buffers().to_vec())
            }
            Layout::Wide { offsets, .. } => {
                (Offsets::Wide(offsets), column.to_data().buffers().to_vec())
            }
            Layout::Views { .. } | Layout::Dictionary(_) => {
                let (read_row, mut offsets) =
                    (create_row_reader(column), vec![0; column.len() + 1]);
                for row in 0..column.len() {
                    offsets[row + 1] = offsets[row] + read_row(row)?.len() as i64;
                }
                (Offsets::Computed(offsets, read_row), Vec::new())
            }
        };
        Ok(Self { offsets, buffers, nulls })
    }

    fn get_offset(&self, row: usize) -> i64 {
        match &self.offsets {
            Offsets::Narrow(offsets) => offsets[row].into(),
            Offsets::Wide(offsets) => offsets[row],
            Offsets::Computed(offsets, _) => offsets[row],
        }
    }

    /// Returns the total size in bytes of the values of `rows`.
    pub fn count_value_bytes(&self, rows: &Range<usize>) -> usize {
        let byte_count = self.get_offset(rows.end).saturating_sub(self.get_offset(rows.start));
        usize::try_from(byte_count).unwrap_or(0)
    }

    /// Returns the buffers for `rows`. Only the first and the last offset are validated here. The
    /// kernel validates the others.
    pub fn slice_rows(&self, rows: Range<usize>) -> Result<ColumnBuffers> {
        let (start_offset, end_offset) = (self.get_offset(rows.start), self.get_offset(rows.end));
        let slice_values = || {
            let range = to_checked_range(start_offset, end_offset, &self.buffers[1])
                .ok_or_else(invalid_offsets_error)?;
            Ok::<_, Error>(self.buffers[1].slice_with_length(range.start, range.len()))
        };
        let slice_offsets =
            |width| self.buffers[0].slice_with_length(rows.start * width, (rows.len() + 1) * width);
        let offset_indices = rows.start..=rows.end;
        let (offsets, has_wide_offsets, first_offset, values) = match &self.offsets {
            Offsets::Narrow(_) => {
                (slice_offsets(size_of::<i32>()), false, start_offset as u32, slice_values()?)
            }
            Offsets::Wide(_) if end_offset <= MAX_VALUE_BYTES as i64 => {
                (slice_offsets(size_of::<i64>()), true, start_offset as u32, slice_values()?)
            }
            Offsets::Wide(offsets) => {
                (rebase_offsets(&offsets[offset_indices])?, false, 0, slice_values()?)
            }
            Offsets::Computed(offsets, read_row) => {
                let mut values = Vec::with_capacity(self.count_value_bytes(&rows));
                for row in rows.clone() {
                    values.extend_from_slice(read_row(row)?);
                }
                (rebase_offsets(&offsets[offset_indices])?, false, 0, values.into())
            }
        };
        let validity = self.nulls.as_ref().map(|nulls| {
            let (start, end) = (nulls.offset() + rows.start, nulls.offset() + rows.end);
            let bytes = nulls.buffer().slice_with_length(start / 8, end.div_ceil(8) - start / 8);
            (bytes, start as u32 % 8)
        });
        Ok(ColumnBuffers { offsets, has_wide_offsets, values, first_offset, validity })
    }
}

pub(crate) fn invalid_offsets_error() -> Error {
    Error::CorruptData(
        "the column is corrupt: its offsets decrease, or point outside its values".into(),
    )
}

/// Returns `offsets` as 32-bit offsets that are relative to the first.
fn rebase_offsets(offsets: &[i64]) -> Result<Buffer> {
    let mut rebased = Vec::with_capacity(offsets.len());
    for offset in offsets {
        let relative_offset = offset.wrapping_sub(offsets[0]);
        rebased.push(u32::try_from(relative_offset).map_err(|_| invalid_offsets_error())?);
    }
    Ok(rebased.into())
}
