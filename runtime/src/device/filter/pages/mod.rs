//! The driver of a kernel that takes compressed Parquet pages.

mod backend;
mod launch;
mod records;
mod router;

use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use arrow_buffer::{BooleanBuffer, Buffer};
use fletchgen_regex::loadable::{Exactness, Image};

pub(super) use self::backend::PageBackend;
use self::launch::PageLaunch;
use self::records::decode_records;
pub use self::router::PageRouter;
use super::program::Program;
use crate::backend::DeviceUsage;
use crate::device::Pipeline;
use crate::kernel::{DevicePage, Manifest, PageFault, PageKernel};
use crate::query::Column;
use crate::{Error, Query, Result};

/// The result of one page.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PageResult {
    /// The reasons for which the page has no result. The other fields are then empty.
    pub faults: Vec<PageFault>,
    /// The number of values, which excludes nulls.
    pub value_count: usize,
    /// For each pattern group of the column in [`PageMatcher::query`], one bit per value.
    pub matches: Vec<BooleanBuffer>,
    /// Whether `matches` may contain false positives, because a loaded pattern is approximate.
    pub needs_recheck: bool,
    /// The [prefixed](crate::kernel::PageLevels::Prefixed) levels, without their length.
    pub levels: Vec<u8>,
}

/// Cumulative statistics of the pages of a [`PageMatcher`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct PageStats {
    /// The stored size of the pages that the device decoded.
    pub compressed_bytes: u64,
    /// The size of those pages after decompression.
    pub uncompressed_bytes: u64,
    /// The number of pages that the device decoded without a fault.
    pub device_pages: u64,
    /// The number of pages that the host matched, including those that it rechecked.
    pub host_pages: u64,
}

/// Launches a Parquet kernel on sets of pages. Clones share the device, and threads may share it.
///
/// ```
/// use arrow_buffer::Buffer;
/// use fletchgen_runtime::kernel::{DevicePage, PageCodec, PageLevels};
/// use fletchgen_runtime::{Filter, Result};
///
/// fn count_matches(filter: &Filter, snappy_page: Buffer, size: usize) -> Result<usize> {
///     let matcher = filter.get_page_matcher().expect("the filter has a Parquet kernel");
///     let page = DevicePage {
///         bytes: 0..snappy_page.len(),
///         codec: PageCodec::Snappy,
///         levels: PageLevels::Absent,
///         uncompressed_bytes: size,
///         max_value_count: size / 4,
///         checksum: None,
///         is_text: true,
///     };
///     let results = matcher.match_pages(0, &snappy_page, &[page])?;
///     assert!(results[0].faults.is_empty());
///     Ok(results[0].matches[0].count_set_bits())
/// }
/// ```
#[derive(Clone)]
pub struct PageMatcher(Arc<Device>);

struct Device {
    manifest: Manifest,
    kernel: PageKernel,
    pipeline: Pipeline,
    query: Query,
    /// For each column, the passes that evaluate its pattern groups.
    column_passes: Vec<Vec<Pass>>,
    counters: Mutex<(DeviceUsage, PageStats)>,
    /// Logs at most one warning that the CPU matches arrays.
    array_warning: Once,
}

/// One launch for each set of pages.
struct Pass {
    program: Option<Program>,
    /// For each pattern group, its bit within a value's results, and whether that bit is exact.
    groups: Vec<(usize, bool)>,
}

fn plan_passes(kernel: &PageKernel, column: &Column) -> Result<Vec<Pass>> {
    let group_count = kernel.group_count as usize;
    if !kernel.is_loadable() {
        let groups = (0..group_count).map(|bit_index| (bit_index, true)).collect();
        return Ok(vec![Pass { program: None, groups }]);
    }
    let images = Image::compile(&column.parse_patterns()?, column.subject, group_count);
    let passes = images.iter().map(|image| Pass {
        program: Some(Program::new(image)),
        groups: (image.pattern_groups.iter())
            .map(|group| (group.bank, group.exactness == Exactness::Exact))
            .collect(),
    });
    Ok(passes.collect())
}

impl PageMatcher {
    /// The recommended device memory of one launch. With pages of 1 MB before compression, each of
    /// 24 lanes receives several pages.
    pub const LAUNCH_BYTES: usize = 64 << 20;

    /// `kernel` is the kind of `manifest`, and must support `query`.
    fn new(
        query: &Query,
        manifest: Manifest,
        kernel: PageKernel,
        pipeline: Pipeline,
    ) -> Result<Self> {
        let query = kernel.query.as_ref().unwrap_or(query).clone();
        let column_passes = query.columns().iter().map(|column| plan_passes(&kernel, column));
        let column_passes = column_passes.collect::<Result<_>>()?;
        let usage = DeviceUsage::for_kernel(&manifest, kernel.is_loadable());
        let counters = Mutex::new((usage, PageStats::default()));
        Ok(Self(Arc::new(Device {
            manifest,
            kernel,
            pipeline,
            query,
            column_passes,
            counters,
            array_warning: Once::new(),
        })))
    }

    /// Returns the query whose pattern groups the results refer to. It is equivalent to the
    /// filter's query, but a fixed kernel may group the patterns differently.
    pub fn query(&self) -> &Query {
        &self.0.query
    }

    /// Returns the bytes of device memory that a launch may use.
    pub fn get_memory_limit(&self) -> usize {
        self.0.pipeline.memory_bytes.saturating_sub(launch::OVERHEAD_BYTES)
    }

    /// Returns the bytes of device memory that `page` adds to a launch.
    pub fn compute_memory_bytes(&self, page: &DevicePage) -> usize {
        launch::compute_memory_bytes(&self.0.kernel, page)
    }

    /// Matches `pages`, which are in `bytes` and belong to the query's column at `column_index`.
    /// Returns one result per page. A corrupt page has faults, and affects no other page.
    ///
    /// # Errors
    ///
    /// - [`Error::InvalidArgument`] if a page is outside `bytes`, or exceeds the limits of a lane.
    /// - [`Error::LimitExceeded`] if the pages exceed the device's memory, or are too many.
    /// - [`Error::Device`] or [`Error::Interrupted`], after which the matcher remains usable.
    ///
    /// # Panics
    ///
    /// Panics if the query has no column at `column_index`.
    pub fn match_pages(
        &self,
        column_index: usize,
        bytes: &Buffer,
        pages: &[DevicePage],
    ) -> Result<Vec<PageResult>> {
        let Device { manifest, kernel, pipeline, column_passes, .. } = &*self.0;
        let launch = PageLaunch::new(kernel, bytes, pages)?;
        let launches = column_passes[column_index].iter().map(|pass| {
            let launch = launch.to_launch(manifest, pass.program.as_ref())?;
            let (required, available) = (launch.memory_bytes(), pipeline.memory_bytes);
            if required > available {
                let message =
                    format!("the pages need {required} bytes, but the device has {available}");
                return Err(Error::LimitExceeded(message.into()));
            }
            self.lock_counters().0.launch_count += 1;
            Ok((pass, launch))
        });
        let mut results = vec![PageResult::default(); pages.len()];
        pipeline.run_launches(launches, |pass, launch_result| {
            self.lock_counters().0.record_launch(&launch_result);
            let records = decode_records(&launch_result.outputs[0], kernel, pages)?;
            for (result, records) in results.iter_mut().zip(records) {
                if !result.faults.is_empty() {
                    continue;
                } else if !records.faults.is_empty() {
                    *result = PageResult { faults: records.faults, ..PageResult::default() };
                    continue;
                }
                for &(bit_index, is_exact) in &pass.groups {
                    let matches = result.matches.push_mut(records.extract_group(kernel, bit_index));
                    result.needs_recheck |= !is_exact && matches.count_set_bits() > 0;
                }
                (result.value_count, result.levels) = (records.value_count, records.levels);
            }
            Ok(())
        })?;

        let stats = &mut self.lock_counters().1;
        for (page, _) in pages.iter().zip(&results).filter(|(_, result)| result.faults.is_empty()) {
            stats.compressed_bytes += page.bytes.len() as u64;
            stats.uncompressed_bytes += page.count_uncompressed_bytes() as u64;
            stats.device_pages += 1;
        }
        Ok(results)
    }

    /// Adds one page to [`PageStats::host_pages`].
    pub fn record_host_page(&self) {
        self.lock_counters().1.host_pages += 1;
    }

    /// Returns the statistics of all calls so far.
    pub fn get_stats(&self) -> PageStats {
        self.lock_counters().1
    }

    fn lock_counters(&self) -> MutexGuard<'_, (DeviceUsage, PageStats)> {
        self.0.counters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
