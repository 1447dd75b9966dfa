//! Finds delimiter bytes in text, and copies the ranges between them.
//!
//! Delimiters are a few bytes apart, so a call to `memchr` for each costs more than its search.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

const WINDOW_BYTES: usize = u64::BITS as usize;
/// The approximate size of a run of lines.
const RUN_BYTES: usize = 4 * WINDOW_BYTES;

/// Finds any of `N` delimiters, and caches the matches of one 64-byte window.
pub(crate) struct DelimiterScanner<'a, const N: usize> {
    pub text: &'a [u8],
    delimiters: [u8; N],
    /// Bytes below this value are delimiters too.
    lower_bound: u8,
    /// The offset of the window. `matches` has a bit for each delimiter in the window.
    start: usize,
    matches: u64,
}

impl<'a, const N: usize> DelimiterScanner<'a, N> {
    #[inline(always)]
    pub fn new(text: &'a [u8], delimiters: [u8; N], lower_bound: u8) -> Self {
        Self { text, delimiters, lower_bound, start: text.len(), matches: 0 }
    }

    /// Returns the offset of the first delimiter at or after `offset`, or the length of the text.
    #[inline(always)]
    pub fn find_next(&mut self, mut offset: usize) -> usize {
        while offset < self.text.len() {
            if offset.wrapping_sub(self.start) >= WINDOW_BYTES {
                // Selecting an instruction set at run time would cost a function call.
                dispatch!(Level::baseline(), simd => self.load_window(simd, offset));
            }
            match self.matches >> (offset - self.start) {
                0 => offset = self.start + WINDOW_BYTES,
                remaining => return offset + remaining.trailing_zeros() as usize,
            }
        }
        self.text.len()
    }

    /// Returns the offsets of all delimiters, followed by the length of the text.
    #[inline(always)]
    fn find_all<S: Simd>(mut self, simd: S) -> Vec<usize> {
        let mut offsets = Vec::with_capacity(self.text.len() / 16);
        for offset in (0..self.text.len()).step_by(WINDOW_BYTES) {
            self.load_window(simd, offset);
            let mut remaining = self.matches >> (offset - self.start);
            let offset_count = offsets.len() + remaining.count_ones() as usize;
            // Extracting three offsets unconditionally avoids an unpredictable branch.
            loop {
                offsets.extend([(); 3].map(|()| {
                    let delimiter_offset = offset + remaining.trailing_zeros() as usize;
                    remaining &= remaining.wrapping_sub(1);
                    delimiter_offset
                }));
                if remaining == 0 {
                    break;
                }
            }
            offsets.truncate(offset_count);
        }
        offsets.push(self.text.len());
        offsets
    }

    /// Loads the window that contains `offset`. Only a text that is shorter than a window needs
    /// padding.
    #[inline(always)]
    fn load_window<S: Simd>(&mut self, simd: S, offset: usize) {
        self.start = offset.min(self.text.len().saturating_sub(WINDOW_BYTES));
        let padded;
        let window = match self.text[self.start..].first_chunk() {
            Some(window) => window,
            None => {
                padded = pad_window(self.text);
                &padded
            }
        };
        let bytes = u8x64::load_array_ref(simd, window);
        let mut matches = bytes.simd_lt(self.lower_bound);
        for byte in self.delimiters {
            matches |= bytes.simd_eq(byte);
        }
        self.matches = matches.to_bitmask();
    }
}

/// Returns the range of each line of `text`, without the terminator `end` or a preceding CR.
pub(crate) fn split_lines(text: &[u8], end: u8) -> impl ExactSizeIterator<Item = Range<usize>> {
    let mut ends =
        dispatch!(Level::new(), simd => DelimiterScanner::new(text, [end], 0).find_all(simd));
    let mut next_start = 0;
    ends.pop_if(|_| text.last().is_none_or(|&last| last == end));
    ends.into_iter().map(move |end| {
        let start = std::mem::replace(&mut next_start, end + 1);
        start..end - usize::from(text[start..end].ends_with(b"\r"))
    })
}

/// An offset between two lines, and the number of lines before it.
#[derive(Clone, Copy, Default)]
pub(crate) struct LineBoundary {
    pub offset: usize,
    pub line_count: usize,
}

/// Divides `text` into runs of a few complete lines, without locating each line. The result
/// includes the start and the end of `text`.
pub(crate) fn split_line_runs(text: &[u8], end: u8) -> Vec<LineBoundary> {
    let mut boundaries = Vec::with_capacity(text.len() / RUN_BYTES + 2);
    let mut boundary = *boundaries.push_mut(LineBoundary::default());
    dispatch!(Level::new(), simd => {
        for (run_index, bytes) in text.as_chunks::<RUN_BYTES>().0.iter().enumerate() {
            let previous_line_count = boundary.line_count;
            for (window_index, bytes) in bytes.as_chunks().0.iter().enumerate() {
                let ends = u8x64::load_array_ref(simd, bytes).simd_eq(end).to_bitmask();
                let line_end = run_index * RUN_BYTES + (window_index + 1) * WINDOW_BYTES
                    - ends.leading_zeros() as usize;
                boundary.offset = select_unpredictable(ends == 0, boundary.offset, line_end);
                boundary.line_count += ends.count_ones() as usize;
            }
            if boundary.line_count > previous_line_count {
                boundaries.push(boundary);
            }
        }
    });
    if boundary.offset < text.len() {
        boundaries.push(LineBoundary {
            offset: text.len(),
            line_count: boundary.line_count + split_lines(&text[boundary.offset..], end).len(),
        });
    }
    boundaries
}

/// Appends `text[range]`. A copy of a fixed size needs no call, and no branch on the length, so a
/// range of up to `CHUNK_BYTES` bytes is copied together with the subsequent bytes.
#[inline(always)]
pub(crate) fn append_range<const CHUNK_BYTES: usize>(
    output: &mut Vec<u8>,
    text: &[u8],
    range: Range<usize>,
) {
    match text[range.start..].first_chunk::<CHUNK_BYTES>() {
        Some(chunk) if range.len() <= CHUNK_BYTES => {
            output.extend_from_slice(chunk);
            output.truncate(output.len() - (CHUNK_BYTES - range.len()));
        }
        _ => output.extend_from_slice(&text[range]),
    }
}

/// Pads `text` with 0xFF, which is never a delimiter.
fn pad_window(text: &[u8]) -> [u8; WINDOW_BYTES] {
    let mut window = [u8::MAX; WINDOW_BYTES];
    window[..text.len()].copy_from_slice(text);
    window
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scanner_matches_linear_search_from_any_offset() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..300 {
            let alphabet_size = random.u8(4..200);
            let text =
                Vec::from_iter((0..length).map(|_| random.u8(..alphabet_size).wrapping_mul(7)));
            let (delimiters, lower_bound) = ([7, 140], random.u8(..3));
            let mut scanner = DelimiterScanner::new(&text, delimiters, lower_bound);
            let is_delimiter =
                |&offset: &usize| delimiters.contains(&text[offset]) || text[offset] < lower_bound;
            for offset in (0..50).map(|_| random.usize(..=length + 1)) {
                assert_eq!(
                    scanner.find_next(offset),
                    (offset..length).find(is_delimiter).unwrap_or(length)
                );
            }
            let offsets = dispatch!(Level::new(), simd => scanner.find_all(simd));
            assert_eq!(offsets, Vec::from_iter((0..length).filter(is_delimiter).chain([length])));
        }
    }
}
