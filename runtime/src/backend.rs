//! The interface between a filter and its back end.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use crate::column::BatchSize;
use crate::device::{LaunchResult, PageMatcher, PageRouter};
use crate::kernel::Manifest;
use crate::{Format, Result, Selection, SpanMatcher};

/// Cumulative statistics for the device of a filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeviceUsage {
    /// The width of the memory bus in bytes, or 0 for a GPU.
    pub bus_bytes: u32,
    /// The number of kernel launches.
    pub launch_count: u64,
    /// The clock cycles from start to done, summed over all launches, if the platform counts them.
    pub cycle_count: Option<u64>,
    /// The hash of the kernel's design, or 0 for a GPU.
    pub design_hash: u64,
    /// Additional statistics, if the kernel is loadable.
    pub loadable_stats: Option<LoadableKernelStats>,
}

impl DeviceUsage {
    /// Returns the statistics of the kernel of `manifest` before its first launch.
    pub(crate) fn for_kernel(manifest: &Manifest, is_loadable: bool) -> Self {
        Self {
            bus_bytes: manifest.bus_width / 8,
            design_hash: u64::from_str_radix(&manifest.design_hash, 16).unwrap_or_default(),
            loadable_stats: is_loadable.then(LoadableKernelStats::default),
            ..Self::default()
        }
    }

    /// Adds the cycles of a completed launch.
    pub(crate) fn record_launch(&mut self, result: &LaunchResult) {
        if let Some(cycle_count) = result.cycle_count {
            *self.cycle_count.get_or_insert(0) += cycle_count;
        }
        if let Some(load_stats) = &mut self.loadable_stats {
            load_stats.load_cycles += u64::from(result.status.extra_words()[0]);
        }
    }

    /// Adds the counters of `previous`, which describes a kernel that was loaded earlier.
    pub(crate) fn add_counters(self, previous: Self) -> Self {
        let loadable_stats =
            self.loadable_stats.into_iter().chain(previous.loadable_stats).reduce(|left, right| {
                LoadableKernelStats {
                    load_cycles: left.load_cycles + right.load_cycles,
                    rechecked_rows: left.rechecked_rows + right.rechecked_rows,
                }
            });
        let cycle_count = self
            .cycle_count
            .into_iter()
            .chain(previous.cycle_count)
            .reduce(|left, right| left + right);
        Self {
            launch_count: self.launch_count + previous.launch_count,
            cycle_count,
            loadable_stats,
            ..self
        }
    }
}

/// The overhead of a loadable kernel, compared with a fixed kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct LoadableKernelStats {
    /// The clock cycles spent loading programs. [`DeviceUsage::cycle_count`] includes them.
    pub load_cycles: u64,
    /// The number of candidate rows that the host verified, counted once per pattern group.
    pub rechecked_rows: u64,
}

/// Evaluates one query.
///
/// In every method, `columns` has one array per column of the query. The arrays have equal lengths,
/// and each has the [`Subject`](crate::Subject) that the query specifies.
pub(crate) trait Backend: Send + Sync {
    fn name(&self) -> &str;

    /// Returns, for each output, a bitmap of the rows on which the output equals `truth_value`.
    fn compute_bitmaps(
        &self,
        columns: &[ArrayRef],
        truth_value: bool,
    ) -> Result<Vec<BooleanBuffer>>;

    /// Returns the rows on which the OR of all outputs equals `truth_value`.
    fn select_rows(
        &self,
        columns: &[ArrayRef],
        truth_value: bool,
        format: Format,
    ) -> Result<Selection> {
        select_by_bitmaps(self, columns, truth_value, format)
    }

    fn usage(&self) -> Option<DeviceUsage> {
        None
    }

    /// Returns the maximum number of host threads per call, or `None` for one per core.
    fn max_threads(&self) -> Option<NonZeroUsize> {
        Some(NonZeroUsize::MIN)
    }

    fn has_device(&self) -> bool {
        self.usage().is_some()
    }

    /// Returns the CPU's matchers, unless the back end must receive arrays.
    fn get_span_matcher(&self) -> Option<SpanMatcher> {
        None
    }

    /// Returns the driver of a kernel that takes Parquet pages.
    fn get_page_matcher(&self) -> Option<PageMatcher> {
        None
    }

    fn get_page_router(&self) -> Option<Arc<dyn PageRouter>> {
        None
    }

    /// Returns whether the device would stay open if this back end were dropped.
    fn is_shared(&self) -> bool {
        false
    }

    /// Returns the number of value bytes up to which coalescing batches of `_batch_size` increases
    /// throughput, or 0 if it never does.
    fn get_coalesce_target_bytes(&self, _batch_size: BatchSize) -> usize {
        0
    }
}

/// Implements [`Backend::select_rows`] with [`Backend::compute_bitmaps`].
pub(crate) fn select_by_bitmaps(
    backend: &(impl Backend + ?Sized),
    columns: &[ArrayRef],
    truth_value: bool,
    format: Format,
) -> Result<Selection> {
    let bitmaps = backend.compute_bitmaps(columns, truth_value)?.into_iter();
    let combined =
        bitmaps.reduce(|left, right| if truth_value { &left | &right } else { &left & &right });
    let combined = combined.expect("a filter has at least one output");
    Ok(Selection::from_bitmap(combined).into_format(format))
}
