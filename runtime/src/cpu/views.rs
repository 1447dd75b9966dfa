//! Reads the view layouts. Views are validated, because imported arrays may be corrupt.
//!
//! Inline rows are scanned in the view buffer. Other rows are scanned in their data buffer if they
//! are stored in order, as in arrays from builders and Parquet pages. The rest are copied first.

use std::ops::Range;

use arrow_buffer::{Buffer, NullBuffer};
use fearless_simd::dispatch;

use super::bitmaps::MatchBitmaps;
use super::matcher::{Matcher, MatcherState};
use super::rows::{PackedRows, Rows, Spans, estimate_work};
use super::vector::{LANES, prefetch};
use crate::Result;
use crate::column::corrupt;

const VIEW_BYTES: u32 = 16;
const MAX_INLINE_BYTES: u32 = 12;
/// A run of ordered rows with less work, in bytes, is copied, because each scan has a fixed cost.
const MIN_DIRECT_SCAN_WORK: usize = 8 * 1024;
const MAX_PACKED_BYTES: usize = 256 * 1024;

/// Consecutive rows of a view column.
#[derive(Clone, Copy)]
pub(super) struct ViewChunk<'a> {
    pub views: &'a [u128],
    pub buffers: &'a [Buffer],
    /// The validity bitmap of the entire column. The view of a null row is unspecified.
    pub nulls: Option<&'a NullBuffer>,
    pub first_row: usize,
}

/// A subset of the rows of a [`ViewChunk`], with the location of each row's bytes.
#[derive(Default)]
struct RowList {
    row_indices: Vec<u32>,
    spans: Spans,
    buffer_indices: Vec<u32>,
}

/// Per-thread scratch space for matching a [`ViewChunk`].
#[derive(Default)]
pub(super) struct ViewReader {
    undecided_indices: Vec<u32>,
    inline_rows: RowList,
    long_rows: RowList,
    packed_rows: PackedRows,
    packed_indices: Vec<u32>,
    subset_matches: MatchBitmaps,
    /// Inline rows have separate needles and timings, because they differ greatly from long rows.
    inline_state: MatcherState,
}

impl RowList {
    /// Fills `spans` and `buffer_indices` for `row_indices`. `locate_row` maps a row index and its
    /// view to a buffer index and a start offset.
    #[inline(always)]
    fn fill_locations(
        &mut self,
        row_indices: &[u32],
        views: &[u128],
        locate_row: impl Fn(u32, u128) -> (u32, u32),
    ) {
        let Self { spans: Spans { starts, ends }, buffer_indices, .. } = self;
        for list in [&mut *starts, &mut *ends, &mut *buffer_indices] {
            list.resize(row_indices.len(), 0);
        }
        let entries = starts.iter_mut().zip(ends).zip(buffer_indices);
        let write_entry =
            |((start, end), buffer_index): ((&mut u32, &mut u32), &mut u32), row, view| {
                (*buffer_index, *start) = locate_row(row, view);
                *end = start.saturating_add(view as u32);
            };
        if row_indices.len() == views.len() {
            let entries = entries.zip(0..).zip(views);
            entries.for_each(|((entry, row), &view)| write_entry(entry, row, view));
        } else {
            let entries = entries.zip(row_indices);
            entries.for_each(|(entry, &row)| write_entry(entry, row, views[row as usize]));
        }
    }

    /// Returns the exclusive end of the run of entries that begins at `run_start`, and whose spans
    /// are ascending within one buffer.
    #[inline(always)]
    fn find_run_end(&self, run_start: usize) -> usize {
        let (Spans { starts, ends }, buffer_indices) = (&self.spans, &self.buffer_indices);
        let iter_boundaries = |entries: Range<usize>| {
            let spans = ends[entries.start - 1..].iter().zip(&starts[entries.clone()]);
            spans.zip(&buffer_indices[entries]).map(|((previous_end, start), &buffer_index)| {
                (start < previous_end) | (buffer_index != buffer_indices[run_start])
            })
        };
        // The first entries are checked one at a time, to limit the cost of unordered rows.
        let mut run_end = run_start + 1;
        while run_end < starts.len() {
            let entries =
                run_end..starts.len().min(run_end + if run_end - run_start < 4 { 1 } else { 64 });
            if iter_boundaries(entries.clone()).fold(false, |any, is_boundary| any | is_boundary) {
                let ordered = iter_boundaries(entries).take_while(|is_boundary| !is_boundary);
                return run_end + ordered.count();
            }
            run_end = entries.end;
        }
        run_end
    }
}

impl ViewReader {
    /// Sets `matches` for the rows of `chunk`.
    pub fn match_chunk(
        &mut self,
        matcher: &Matcher,
        state: &mut MatcherState,
        chunk: ViewChunk<'_>,
        matches: &mut MatchBitmaps,
    ) -> Result<()> {
        let (level, views) = (matcher.settings.level, chunk.views);
        matches.reset(matcher.group_count, views.len());
        self.undecided_indices.clear();
        match matcher.get_prefix_prefilter() {
            Some(anchors) => {
                let bitmap = &mut matches.get_mut(0);
                anchors.prefilter_views(level, views, bitmap, &mut self.undecided_indices)
            }
            None => dispatch!(level, _ => self.undecided_indices.extend(0..views.len() as u32)),
        }
        dispatch!(level, _ => self.partition_by_length(views));

        let Self {
            inline_rows,
            long_rows,
            packed_rows,
            packed_indices,
            subset_matches,
            inline_state,
            ..
        } = self;
        let mut match_subset = |state: &mut MatcherState, rows: Rows<'_>, row_indices: &[u32]| {
            if !row_indices.is_empty() {
                matcher.match_rows(state, rows, subset_matches);
                matches
                    .iter_mut()
                    .zip(subset_matches.iter_mut())
                    .for_each(|(mut bitmap, subset)| bitmap.insert_subset(&subset, row_indices));
            }
        };
        let rows = inline_rows.spans.as_rows(bytemuck::cast_slice(views));
        match_subset(inline_state, rows, &inline_rows.row_indices);

        packed_rows.clear();
        packed_indices.clear();
        let mut run_start = 0;
        while run_start < long_rows.row_indices.len() {
            let run = run_start..long_rows.find_run_end(run_start);
            run_start = run.end;
            let bytes = chunk.get_buffer(long_rows.buffer_indices[run.start]);
            let rows = long_rows.spans.as_rows(bytes).slice(run.clone());
            if rows.extent().end <= bytes.len()
                && estimate_work(rows.extent().len(), rows.len()) >= MIN_DIRECT_SCAN_WORK
            {
                match_subset(state, rows, &long_rows.row_indices[run]);
                continue;
            }
            for (index, (start, end)) in run.zip(rows.spans()) {
                if let Some(&buffer_index) = long_rows.buffer_indices.get(index + 16) {
                    let bytes = chunk.get_buffer(buffer_index);
                    let start = long_rows.spans.starts[index + 16] as usize;
                    (0..3).for_each(|line_index| prefetch(bytes, start + line_index * LANES));
                }
                if end as usize > bytes.len() {
                    chunk.check_invalid_view(long_rows.row_indices[index])?;
                    continue;
                }
                if packed_rows.byte_count() + (end - start) as usize > MAX_PACKED_BYTES {
                    match_subset(state, packed_rows.as_rows(), packed_indices);
                    packed_rows.clear();
                    packed_indices.clear();
                }
                packed_rows.push(bytes, start as usize..end as usize);
                packed_indices.push(long_rows.row_indices[index]);
            }
        }
        match_subset(state, packed_rows.as_rows(), packed_indices);
        Ok(())
    }

    /// Partitions `undecided_indices` into `inline_rows` and `long_rows`.
    #[inline(always)]
    fn partition_by_length(&mut self, views: &[u128]) {
        let Self { undecided_indices, inline_rows, long_rows, .. } = self;
        let is_inline = |view: u128| view as u32 <= MAX_INLINE_BYTES;
        let inline_count = match undecided_indices.len() == views.len() {
            true => views.iter().map(|&view| u32::from(is_inline(view))).sum::<u32>() as usize,
            false => {
                undecided_indices.iter().filter(|&&row| is_inline(views[row as usize])).count()
            }
        };
        if inline_count == 0 || inline_count == undecided_indices.len() {
            let (full_list, empty_list) = if inline_count == 0 {
                (&mut *long_rows, &mut *inline_rows)
            } else {
                (&mut *inline_rows, &mut *long_rows)
            };
            std::mem::swap(&mut full_list.row_indices, undecided_indices);
            empty_list.row_indices.clear();
        } else {
            // Branchless partition: each row is written to both lists, and only one list advances.
            inline_rows.row_indices.resize(inline_count + 1, 0);
            long_rows.row_indices.resize(undecided_indices.len() - inline_count + 1, 0);
            let mut inline_index = 0;
            for (index, &row) in undecided_indices.iter().enumerate() {
                inline_rows.row_indices[inline_index] = row;
                long_rows.row_indices[index - inline_index] = row;
                inline_index += usize::from(is_inline(views[row as usize]));
            }
            inline_rows.row_indices.pop();
            long_rows.row_indices.pop();
        }
        let inline_indices = std::mem::take(&mut inline_rows.row_indices);
        let long_indices = std::mem::take(&mut long_rows.row_indices);
        inline_rows.fill_locations(&inline_indices, views, |row, _| (0, row * VIEW_BYTES + 4));
        long_rows.fill_locations(&long_indices, views, |_, view| {
            ((view >> 64) as u32, (view >> 96) as u32)
        });
        (inline_rows.row_indices, long_rows.row_indices) = (inline_indices, long_indices);
    }
}

impl<'a> ViewChunk<'a> {
    /// Returns the bytes of a data buffer that a view can address, or an empty slice if
    /// `buffer_index` is out of range.
    #[inline(always)]
    fn get_buffer(self, buffer_index: u32) -> &'a [u8] {
        let bytes = self.buffers.get(buffer_index as usize).map_or(&[][..], Buffer::as_slice);
        &bytes[..bytes.len().min(u32::MAX as usize - 1)]
    }

    /// Returns an error for the out-of-bounds view at `view_index`, unless its row is null.
    fn check_invalid_view(self, view_index: u32) -> Result<()> {
        let (row, view) = (self.first_row + view_index as usize, self.views[view_index as usize]);
        if self.nulls.is_some_and(|nulls| nulls.is_null(row)) {
            return Ok(());
        }
        Err(corrupt::invalid_view_error(row, view, self.get_buffer((view >> 64) as u32).len()))
    }
}
