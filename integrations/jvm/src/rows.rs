//! Reads and writes sets of rows in the caller's memory, at any alignment.

use std::slice;

use arrow_buffer::{BooleanBuffer, Buffer};
use arrow_data::ArrayData;
use fletchgen_runtime::Selection;

use crate::error::{Error, Result};
use crate::matcher::Matcher;
use crate::selection::{
    FLETCHGEN_BITMAP, FLETCHGEN_INDICES_16, FLETCHGEN_INDICES_32, FletchgenRows,
};

/// Reads `input_selection`, and then fills `selected` and `undecided`, which may alias it.
///
/// # Safety
///
/// The `data` of each selection is null or valid for its `bytes`, and writable for the two outputs.
pub unsafe fn select_rows(
    matcher: &Matcher,
    column: ArrayData,
    input_selection: Option<FletchgenRows>,
    selected: &mut FletchgenRows,
    undecided: Option<&mut FletchgenRows>,
) -> Result<()> {
    // SAFETY: the caller guarantees that the selection's `data` is readable for its `bytes`.
    let input_selection = input_selection
        .map(|input_selection| unsafe { input_selection.read(column.len()) })
        .transpose()?;
    let result = matcher.match_column(column, input_selection)?;
    if let Some(undecided) = undecided {
        // SAFETY: the caller guarantees that the selection's `data` is writable for its `bytes`.
        unsafe { undecided.write(&result.undecided) }?;
    } else if let Some(row) = result.undecided.set_indices().next() {
        let help = "pass a selection for the undecided rows, and match those yourself";
        let encoding = matcher.request.syntax.encoding();
        return Err(Error::from_bad_input(format!("row {row} is not {encoding}\nhelp: {help}")));
    }
    // SAFETY: the caller guarantees that the selection's `data` is writable for its `bytes`.
    unsafe { selected.write(&result.selected) }
}

impl FletchgenRows {
    /// Returns the size of a selection of `count` out of `row_count` rows, if `data` is that large.
    fn get_required_bytes(&self, count: usize, row_count: usize) -> Result<usize> {
        let required = match self.format {
            FLETCHGEN_BITMAP => row_count.div_ceil(8),
            FLETCHGEN_INDICES_16 if row_count > 1 << 16 => {
                return Err(Error::from_bad_input(format!(
                    "16-bit indices cannot address {row_count} rows"
                )));
            }
            FLETCHGEN_INDICES_16 => count.saturating_mul(2),
            FLETCHGEN_INDICES_32 => count.saturating_mul(4),
            format => {
                return Err(Error::from_bad_input(format!("{format} is not a selection format")));
            }
        };
        let capacity = if self.data.is_null() { 0 } else { self.bytes };
        if required > capacity {
            return Err(Error::from_bad_input(format!(
                "selection buffer is too small: {capacity} bytes provided, {required} bytes required"
            )));
        }
        Ok(required)
    }

    /// # Safety
    ///
    /// `data` is null or readable for `bytes` bytes.
    unsafe fn read(&self, row_count: usize) -> Result<BooleanBuffer> {
        let bytes: &[u8] = match self.get_required_bytes(self.count, row_count)? {
            0 => &[],
            // SAFETY: `required` does not exceed `self.bytes`, for which the caller guarantees that
            // `self.data` is valid.
            required => unsafe { slice::from_raw_parts(self.data.cast(), required) },
        };
        let indices = match self.format {
            FLETCHGEN_BITMAP => return Ok(BooleanBuffer::new(Buffer::from(bytes), 0, row_count)),
            FLETCHGEN_INDICES_16 => {
                bytes.as_chunks().0.iter().map(|&row| u32::from(u16::from_ne_bytes(row))).collect()
            }
            _ => bytes.as_chunks().0.iter().map(|&row| u32::from_ne_bytes(row)).collect(),
        };
        let selection = Selection::from_indices(indices, row_count).ok_or_else(|| {
            Error::from_bad_input(format!(
                "a selection vector must be strictly ascending and below {row_count}"
            ))
        })?;
        Ok(selection.bitmap())
    }

    /// # Safety
    ///
    /// `data` is null or writable for `bytes` bytes.
    unsafe fn write(&mut self, rows: &BooleanBuffer) -> Result<()> {
        let count = rows.count_set_bits();
        let bytes: &mut [u8] = match self.get_required_bytes(count, rows.len())? {
            0 => &mut [],
            // SAFETY: `required` does not exceed `self.bytes`, for which the caller guarantees that
            // `self.data` is valid.
            required => unsafe { slice::from_raw_parts_mut(self.data.cast(), required) },
        };
        let (words, indices) = (rows.bit_chunks(), rows.set_indices_u32());
        match self.format {
            FLETCHGEN_BITMAP => fill_bytes(bytes, words.iter_padded().map(u64::to_le_bytes)),
            FLETCHGEN_INDICES_16 => {
                fill_bytes(bytes, indices.map(|row| (row as u16).to_ne_bytes()))
            }
            _ => fill_bytes(bytes, indices.map(u32::to_ne_bytes)),
        }
        self.count = count;
        Ok(())
    }
}

/// Copies `items` to `bytes`, and truncates the last item if necessary.
fn fill_bytes<const N: usize>(bytes: &mut [u8], mut items: impl Iterator<Item = [u8; N]>) {
    let (chunks, remainder) = bytes.as_chunks_mut();
    chunks.iter_mut().zip(&mut items).for_each(|(chunk, item)| *chunk = item);
    if let Some(last) = items.next() {
        remainder.copy_from_slice(&last[..remainder.len()]);
    }
}
