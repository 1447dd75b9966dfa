//! Reads the offset-based layouts. Offsets are validated, because imported arrays may be corrupt.

use fearless_simd::dispatch;

use super::bitmaps::MatchBitmaps;
use super::matcher::{Matcher, MatcherState};
use super::rows::Rows;
use crate::column::corrupt;
use crate::{Error, Result};

/// Sets `matches` for the rows that the 32-bit `offsets` delimit. `first_row` is the index of the
/// first of those rows in the column.
pub(super) fn match_narrow_chunk(
    matcher: &Matcher,
    state: &mut MatcherState,
    (offsets, values, first_row): (&[i32], &[u8], usize),
    matches: &mut MatchBitmaps,
) -> Result<()> {
    validate_offsets(matcher, offsets, values, first_row)?;
    matcher.match_rows(state, Rows::from_offsets(values, bytemuck::cast_slice(offsets)), matches);
    Ok(())
}

/// Sets `matches` as [`match_narrow_chunk`] does, for 64-bit `offsets`. Evaluates the leading rows
/// that span less than 4 GiB, and returns their count.
pub(super) fn match_wide_chunk(
    matcher: &Matcher,
    (state, narrow_offsets): (&mut MatcherState, &mut Vec<u32>),
    (offsets, values, first_row): (&[i64], &[u8], usize),
    matches: &mut MatchBitmaps,
) -> Result<usize> {
    validate_offsets(matcher, offsets, values, first_row)?;
    let base = offsets[0];
    let row_count = offsets[1..].partition_point(|&end| end - base < i64::from(u32::MAX - 4096));
    if row_count == 0 {
        let length = offsets[1] - base;
        let message = format!(
            "row {first_row} has {length} bytes, which exceeds the maximum row length of \
             about 4 GiB"
        );
        return Err(Error::LimitExceeded(message.into()));
    }
    narrow_offsets.resize(row_count + 1, 0);
    dispatch!(matcher.settings.level, _ => {
        for (narrow, wide) in narrow_offsets.iter_mut().zip(offsets) {
            *narrow = (wide - base) as u32;
        }
    });
    let rows = Rows::from_offsets(&values[base as usize..], narrow_offsets);
    matcher.match_rows(state, rows, matches);
    Ok(row_count)
}

fn validate_offsets<O: Copy + Ord + Into<i64>>(
    matcher: &Matcher,
    offsets: &[O],
    values: &[u8],
    first_row: usize,
) -> Result<()> {
    let is_in_bounds = |offset: O| (0..=values.len() as i64).contains(&offset.into());
    let iter_spans = || offsets.iter().zip(&offsets[1..]);
    let has_decrease = dispatch!(matcher.settings.level, _ => {
        iter_spans().fold(false, |has_decrease, (start, end)| has_decrease | (end < start))
    });
    if !has_decrease && is_in_bounds(offsets[0]) && is_in_bounds(offsets[offsets.len() - 1]) {
        return Ok(());
    }
    let is_valid =
        |&(&start, &end): &(&O, &O)| start <= end && is_in_bounds(start) && is_in_bounds(end);
    let row_index = iter_spans().take_while(is_valid).count();
    Err(corrupt::invalid_offsets_error(
        first_row + row_index,
        offsets[row_index].into(),
        offsets[row_index + 1].into(),
        values.len(),
    ))
}
