//! Sends the pages that a Parquet kernel takes to its device, and converts their results.
//!
//! A launch needs many pages per lane, so the pages of a file are grouped into batches regardless
//! of row groups. The first split that needs a page launches that page's batch. The host matches a
//! page that has no usable result, which also yields the error message for a corrupt page.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use bytes::Bytes;
use fletchgen_runtime::auto::PageWorkload;
use fletchgen_runtime::device::{PageMatcher, PageResult, PageRouter};
use fletchgen_runtime::kernel::{DevicePage, PageCodec, PageLevels};
use fletchgen_runtime::{Diagnostic, Error as RuntimeError};

use super::chunk::ColumnChunk;
use super::descriptor::{PageDescriptor, PageKind, ValueEncoding};
use super::values::{ChunkFormat, LENGTH_PREFIX_BYTES, read_definition_levels};
use super::window::Codec;
use crate::read::ranges::RangeReader;
use crate::{Error, FileResult};

const MAX_BATCH_PAGE_COUNT: usize = 1 << 16;

/// The device's part of the page scan of one file.
pub(super) struct DeviceScan {
    pub matcher: PageMatcher,
    router: Arc<dyn PageRouter>,
    file: RangeReader,
    batches: Vec<PageBatch>,
    /// The batch and the index within it, by the column index and the file offset of a page.
    locations: HashMap<(usize, u64), (usize, usize)>,
    /// Whether the router has left the remaining pages to the CPU after an error.
    has_failed: AtomicBool,
    /// The first error that ends the scan, after which no batch is launched.
    fatal_error: OnceLock<RuntimeError>,
}

/// The pages of one launch, which belong to one column of the query.
#[derive(Default)]
struct PageBatch {
    column_index: usize,
    pages: Vec<DevicePage>,
    file_offsets: Vec<u64>,
    memory_bytes: usize,
    launch_lock: Mutex<()>,
    /// Set when a launch has filled `results`.
    completion: OnceLock<()>,
    /// The result of each page, or `None` once it has been released.
    results: Vec<Mutex<Option<PageResult>>>,
}

/// The device's result for one page.
pub(super) struct DeviceMatches {
    /// For each pattern group of [`PageMatcher::query`], one bit per value.
    pub groups: Vec<BooleanBuffer>,
    pub nulls: Option<NullBuffer>,
    /// The total length of the values.
    pub value_bytes: u64,
}

/// Returns `None` if no lane decodes `codec`.
pub(super) fn get_page_codec(codec: Codec) -> Option<PageCodec> {
    match codec {
        Codec::Uncompressed => Some(PageCodec::Uncompressed),
        Codec::Snappy => Some(PageCodec::Snappy),
        Codec::Lz4Raw => Some(PageCodec::Lz4Raw),
        Codec::Zstd | Codec::Gzip => None,
    }
}

/// Returns whether lanes take every page of `chunk` that has values to match.
pub(super) fn is_chunk_supported(chunk: &ColumnChunk) -> bool {
    chunk.pages.dictionary.iter().chain(&chunk.pages.data).all(|page| {
        page.is_pruned
            || page.encoding == ValueEncoding::DictionaryKeys
            || describe_page(page, chunk.format).is_some()
    })
}

/// Returns `page` at offset 0 of a launch's buffer, or `None` if no lane takes it.
fn describe_page(page: &PageDescriptor, format: ChunkFormat) -> Option<DevicePage> {
    let (levels, level_bytes, is_compressed) = match page.kind {
        PageKind::DataV1 if format.max_level > 0 => (PageLevels::Prefixed, 0, true),
        PageKind::DataV1 | PageKind::Dictionary => (PageLevels::Absent, 0, true),
        PageKind::DataV2 { repetition_bytes, definition_bytes, is_compressed } => {
            let level_bytes = repetition_bytes + definition_bytes;
            (PageLevels::Leading(level_bytes), level_bytes, is_compressed)
        }
    };
    let codec = if is_compressed { get_page_codec(format.codec)? } else { PageCodec::Uncompressed };
    let device_page = DevicePage {
        bytes: 0..page.compressed_bytes,
        codec,
        levels,
        uncompressed_bytes: page.uncompressed_bytes.checked_sub(level_bytes)?,
        max_value_count: page.rows.len(),
        checksum: page.checksum,
        is_text: format.is_text,
    };
    let is_needed = page.encoding == ValueEncoding::Plain && !page.is_pruned;
    (is_needed && level_bytes <= page.compressed_bytes && device_page.is_within_limits())
        .then_some(device_page)
}

/// Requests huge pages, because the faults of small pages take longer than the read that fills them.
#[cfg(target_os = "linux")]
fn allocate_bytes(byte_count: usize) -> io::Result<memmap2::MmapMut> {
    let bytes = memmap2::MmapMut::map_anon(byte_count)?;
    // The call fails only if the system has no huge pages.
    let _ = bytes.advise(memmap2::Advice::HugePage);
    Ok(bytes)
}

#[cfg(not(target_os = "linux"))]
fn allocate_bytes(byte_count: usize) -> io::Result<Vec<u8>> {
    Ok(vec![0; byte_count])
}

/// Returns an error with the message, the remedy and the exit status of `error`, which is from
/// [`PageMatcher::match_pages`].
fn copy_error(error: &RuntimeError) -> RuntimeError {
    let diagnostic = Diagnostic::new(error.to_string());
    let diagnostic = error.help().into_iter().fold(diagnostic, Diagnostic::with_help);
    match error {
        RuntimeError::Interrupted => RuntimeError::Interrupted,
        RuntimeError::LimitExceeded(_) => RuntimeError::LimitExceeded(diagnostic),
        _ if error.is_bad_input() => RuntimeError::InvalidArgument(diagnostic),
        _ => RuntimeError::Device(diagnostic),
    }
}

fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl DeviceScan {
    /// Groups the pages of `chunks`, which are in the order in which the scan reads them. Returns
    /// `None` if `router` selects the CPU for them. `workload` must have no pages yet.
    pub fn new(
        router: Arc<dyn PageRouter>,
        file: RangeReader,
        chunks: impl Iterator<Item = ColumnChunk>,
        mut workload: PageWorkload,
    ) -> Option<Self> {
        let mut pages = Vec::new();
        for chunk in chunks {
            for page in chunk.pages.dictionary.iter().chain(&chunk.pages.data) {
                let Some(device_page) = describe_page(page, chunk.format) else { continue };
                workload.add_page(&device_page);
                pages.push((chunk.column_index, page.offset, device_page));
            }
        }
        let matcher = router.select_matcher(&workload)?;

        let max_bytes = PageMatcher::LAUNCH_BYTES.min(matcher.get_memory_limit());
        let (mut batches, mut locations) = (Vec::<PageBatch>::new(), HashMap::new());
        let mut open_batch_indices = HashMap::<_, usize>::new();
        for (column_index, file_offset, page) in pages {
            let memory_bytes = matcher.compute_memory_bytes(&page);
            if memory_bytes > matcher.get_memory_limit() {
                continue;
            }
            let open_index = open_batch_indices.get(&column_index).copied().filter(|&index| {
                batches[index].memory_bytes + memory_bytes <= max_bytes
                    && batches[index].pages.len() < MAX_BATCH_PAGE_COUNT
            });
            let batch_index = open_index.unwrap_or_else(|| {
                batches.push(PageBatch { column_index, ..PageBatch::default() });
                batches.len() - 1
            });
            open_batch_indices.insert(column_index, batch_index);
            let batch = &mut batches[batch_index];
            locations.insert((column_index, file_offset), (batch_index, batch.pages.len()));
            let start = batch.count_stored_bytes();
            batch.pages.push(DevicePage { bytes: start..start + page.bytes.len(), ..page });
            batch.file_offsets.push(file_offset);
            batch.results.push(Mutex::new(Some(PageResult::default())));
            batch.memory_bytes += memory_bytes;
        }
        let (has_failed, fatal_error) = (AtomicBool::new(false), OnceLock::new());
        Some(Self { matcher, router, file, batches, locations, has_failed, fatal_error })
    }

    /// Returns the result of `page`, or `None` if the host must match the page.
    pub fn match_page(
        &self,
        chunk: &ColumnChunk,
        page: &PageDescriptor,
    ) -> FileResult<Option<DeviceMatches>> {
        if !self.wait_for_page(chunk, page)? {
            return Ok(None);
        }
        let (batch_index, index) = self.locations[&(chunk.column_index, page.offset)];
        let batch = &self.batches[batch_index];
        let (device_page, result) = (&batch.pages[index], lock_mutex(&batch.results[index]));
        let Some(result) = &*result else { return Ok(None) };
        if !result.faults.is_empty() || result.needs_recheck {
            return Ok(None);
        }
        let (max_level, row_count) = (chunk.format.max_level, page.rows.len());
        let mut framing_bytes = LENGTH_PREFIX_BYTES * result.value_count;
        let nulls = match page.kind {
            PageKind::DataV1 if max_level > 0 => {
                framing_bytes += LENGTH_PREFIX_BYTES + result.levels.len();
                read_definition_levels(&mut &result.levels[..], max_level, row_count)?
            }
            PageKind::DataV2 { repetition_bytes, definition_bytes, .. } => {
                let offset = page.offset + repetition_bytes as u64;
                let levels = self.file.read_unpooled(offset, definition_bytes)?;
                read_definition_levels(&mut &levels[..], max_level, row_count)?
            }
            PageKind::DataV1 | PageKind::Dictionary => None,
        };
        let value_count = row_count - nulls.as_ref().map_or(0, NullBuffer::null_count);
        Ok((result.value_count == value_count).then(|| DeviceMatches {
            groups: result.matches.clone(),
            nulls,
            value_bytes: device_page.uncompressed_bytes.saturating_sub(framing_bytes) as u64,
        }))
    }

    /// Frees the result of `page`. The host matches the page if a split needs it again.
    pub fn release_page(&self, chunk: &ColumnChunk, page: &PageDescriptor) {
        if let Some(&(batch_index, index)) = self.locations.get(&(chunk.column_index, page.offset))
        {
            *lock_mutex(&self.batches[batch_index].results[index]) = None;
        }
    }

    /// Waits for the launch that contains `page`. Returns `false` if no launch does.
    pub fn wait_for_page(&self, chunk: &ColumnChunk, page: &PageDescriptor) -> FileResult<bool> {
        let Some(&(batch_index, _)) = self.locations.get(&(chunk.column_index, page.offset)) else {
            return Ok(false);
        };
        let batch = &self.batches[batch_index];
        if batch.completion.get().is_none() {
            let guard = batch.launch_lock.try_lock().unwrap_or_else(|_| {
                // Another thread launches this batch, so this thread overlaps the next one with it.
                if let Some(next_batch) = self.batches.get(batch_index + 1)
                    && let Ok(guard) = next_batch.launch_lock.try_lock()
                {
                    // The split that needs that batch reports an error.
                    let _ = self.launch_batch(next_batch, guard);
                }
                lock_mutex(&batch.launch_lock)
            });
            self.launch_batch(batch, guard)?;
        }
        Ok(batch.completion.get().is_some())
    }

    /// Stores the results of `batch`, unless it has them. `_guard` is from its `launch_lock`.
    fn launch_batch(&self, batch: &PageBatch, _guard: MutexGuard<'_, ()>) -> FileResult<()> {
        if batch.completion.get().is_some() || self.has_failed.load(Relaxed) {
            return Ok(());
        }
        if let Some(error) = self.fatal_error.get() {
            return Err(Error::from(copy_error(error)).into());
        }
        let mut bytes = allocate_bytes(batch.count_stored_bytes())?;
        for (page, &offset) in batch.pages.iter().zip(&batch.file_offsets) {
            self.file.create_reader(offset).read_exact(&mut bytes[page.bytes.clone()])?;
        }
        let bytes = Buffer::from(Bytes::from_owner(bytes));
        match self.matcher.match_pages(batch.column_index, &bytes, &batch.pages) {
            Ok(results) => {
                self.router.record_success();
                batch.store_results(results);
            }
            Err(error) if self.router.recover_from(&error) => self.has_failed.store(true, Relaxed),
            Err(error) => {
                self.fatal_error.get_or_init(|| copy_error(&error));
                return Err(Error::from(error).into());
            }
        }
        Ok(())
    }
}

impl PageBatch {
    /// Discards the results of the pages that were released before the launch.
    fn store_results(&self, results: Vec<PageResult>) {
        for (slot, result) in self.results.iter().zip(results) {
            if let Some(stored_result) = &mut *lock_mutex(slot) {
                *stored_result = result;
            }
        }
        _ = self.completion.set(());
    }

    fn count_stored_bytes(&self) -> usize {
        self.pages.last().map_or(0, |page| page.bytes.end)
    }
}
