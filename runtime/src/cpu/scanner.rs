//! Runs a matcher over a column of any layout, one chunk of rows at a time.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, Buffer};

use super::bitmaps::MatchBitmaps;
use super::matcher::{Matcher, MatcherState};
use super::rows::{Rows, estimate_work};
use super::vector::LANES;
use super::views::{ViewChunk, ViewReader};
use super::{offsets, threads};
use crate::Result;
use crate::column::{DictionaryCache, Layout};
use crate::interrupt::check_interrupt_after;

/// Small enough that a chunk stays in the L2 cache while each pattern group scans it.
const TARGET_CHUNK_BYTES: usize = 256 * 1024;
const MAX_ROWS_PER_CHUNK: usize = 4096;

/// Evaluates the pattern groups of one column.
#[expect(clippy::vec_box, reason = "a `Worker` is large, and is moved twice per batch")]
pub(super) struct ColumnScanner {
    pub matcher: Matcher,
    /// Workers that no thread is using. They retain their DFA states, needles and timings.
    idle_workers: Mutex<Vec<Box<Worker>>>,
    dictionary_cache: DictionaryCache,
}

#[derive(Default)]
struct Worker {
    state: MatcherState,
    matches: MatchBitmaps,
    narrow_offsets: Vec<u32>,
    view_reader: ViewReader,
}

/// Returns its worker to `ColumnScanner::idle_workers` when dropped.
struct WorkerLease<'a>(Option<Box<Worker>>, &'a ColumnScanner);

impl Drop for WorkerLease<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let mut idle_workers =
                self.1.idle_workers.lock().unwrap_or_else(PoisonError::into_inner);
            idle_workers.extend(self.0.take());
        }
    }
}

impl ColumnScanner {
    pub fn new(matcher: Matcher) -> Self {
        Self {
            matcher,
            idle_workers: Mutex::default(),
            dictionary_cache: DictionaryCache::default(),
        }
    }

    /// Returns one bitmap per pattern group. The bit of a null row is unspecified.
    pub fn scan_column(&self, column: &dyn Array) -> Result<Vec<BooleanBuffer>> {
        let (matcher, row_count) = (&self.matcher, column.len());
        let max_threads = matcher.settings.max_threads;
        match Layout::from_array(column) {
            Layout::Narrow { offsets, values } => {
                let row_bytes = offsets[row_count].abs_diff(offsets[0]) as usize / row_count.max(1);
                self.scan_chunks(
                    row_count,
                    row_bytes,
                    max_threads,
                    |Worker { state, matches, .. }, rows| {
                        let chunk = (&offsets[rows.start..=rows.end], values, rows.start);
                        offsets::match_narrow_chunk(matcher, state, chunk, matches)
                            .map(|()| rows.len())
                    },
                )
            }
            Layout::Wide { offsets, values } => {
                let row_bytes = offsets[row_count].abs_diff(offsets[0]) as usize / row_count.max(1);
                self.scan_chunks(row_count, row_bytes, max_threads, |worker, rows| {
                    let Worker { state, matches, narrow_offsets, .. } = worker;
                    let chunk = (&offsets[rows.start..=rows.end], values, rows.start);
                    offsets::match_wide_chunk(matcher, (state, narrow_offsets), chunk, matches)
                })
            }
            Layout::Views { views, buffers } => {
                let lengths =
                    views.iter().step_by(row_count / 16 + 1).map(|&view| view as u32 as usize);
                let row_bytes = lengths.clone().sum::<usize>() / lengths.count().max(1);
                self.scan_chunks(row_count, row_bytes, max_threads, |worker, rows| {
                    let Worker { state, matches, view_reader, .. } = worker;
                    let (first_row, views) = (rows.start, &views[rows]);
                    let chunk = ViewChunk { views, buffers, nulls: column.nulls(), first_row };
                    view_reader.match_chunk(matcher, state, chunk, matches)?;
                    Ok(views.len())
                })
            }
            Layout::Dictionary(dictionary) => {
                self.dictionary_cache.evaluate_rows(dictionary, |values| self.scan_column(values))
            }
        }
    }

    /// Returns one bitmap per pattern group, and uses only the calling thread.
    pub fn scan_rows(&self, rows: Rows<'_>) -> Result<Vec<BooleanBuffer>> {
        let row_bytes = rows.extent().len() / rows.len().max(1);
        self.scan_chunks(rows.len(), row_bytes, Some(NonZeroUsize::MIN), |worker, chunk| {
            let rows = rows.slice(chunk);
            self.matcher.match_rows(&mut worker.state, rows, &mut worker.matches);
            Ok(rows.len())
        })
    }

    /// Splits `row_count` rows of mean length `row_bytes` into chunks, and merges their results.
    ///
    /// `match_rows` evaluates a prefix of its range into `Worker::matches`, and returns the number
    /// of rows in that prefix.
    fn scan_chunks(
        &self,
        row_count: usize,
        row_bytes: usize,
        max_threads: Option<NonZeroUsize>,
        match_rows: impl Fn(&mut Worker, Range<usize>) -> Result<usize> + Sync,
    ) -> Result<Vec<BooleanBuffer>> {
        let rows_per_chunk = match TARGET_CHUNK_BYTES / row_bytes.max(1) {
            count @ ..LANES => count.max(1),
            count => count.min(MAX_ROWS_PER_CHUNK) / LANES * LANES,
        };
        let word_count = row_count.div_ceil(LANES);
        let bitmaps: Vec<_> =
            (0..self.matcher.group_count * word_count).map(|_| AtomicU64::new(0)).collect();
        let lease_worker = || {
            let worker = self.idle_workers.lock().unwrap_or_else(PoisonError::into_inner).pop();
            WorkerLease(worker, self)
        };
        let scan_chunk = |WorkerLease(worker, _): &mut WorkerLease<'_>, chunk_index: usize| {
            let worker = worker.get_or_insert_default();
            let mut remaining =
                chunk_index * rows_per_chunk..row_count.min((chunk_index + 1) * rows_per_chunk);
            while !remaining.is_empty() {
                let evaluated_count = match_rows(worker, remaining.clone())?;
                check_interrupt_after(estimate_work(evaluated_count * row_bytes, evaluated_count))?;
                for (bitmap, matches) in bitmaps.chunks(word_count).zip(worker.matches.iter_mut()) {
                    matches.for_each_shifted_word(remaining.start, |index, bits| {
                        let word = &bitmap[index];
                        match rows_per_chunk % LANES {
                            // No other thread writes `word`, so the OR need not be atomic.
                            0 => word.store(word.load(Ordering::Relaxed) | bits, Ordering::Relaxed),
                            _ => _ = word.fetch_or(bits, Ordering::Relaxed),
                        }
                    });
                }
                remaining.start += evaluated_count;
            }
            Ok(())
        };
        let chunk_count = row_count.div_ceil(rows_per_chunk);
        threads::run_tasks(chunk_count, max_threads, lease_worker, scan_chunk)?;

        let buffer = Buffer::from_vec(bitmaps.into_iter().map(AtomicU64::into_inner).collect());
        let slice_bitmap = |group_index| {
            let bits =
                buffer.slice_with_length(group_index * word_count * 8, row_count.div_ceil(8));
            BooleanBuffer::new(bits, 0, row_count)
        };
        Ok((0..self.matcher.group_count).map(slice_bitmap).collect())
    }
}
