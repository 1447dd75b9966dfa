//! The back end that selects the CPU or a device for each batch.
//!
//! A [`Planner`] compares the CPU's measured throughput with a cost model of each [`Device`], and
//! corrects the model with the device's measured times. If a device fails, the CPU runs the batch.

#[cfg(all(unix, feature = "xrt"))]
mod card_discovery;
mod cost;
mod devices;
#[cfg(all(unix, feature = "xrt"))]
mod discovery;
#[cfg(all(unix, feature = "xrt"))]
mod discovery_options;
#[cfg(all(unix, feature = "xrt"))]
mod gpu_discovery;
mod page_cost;
mod pages;
mod planner;
mod slot;

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

pub use self::cost::Hardware;
pub use self::devices::DeviceCandidate;
use self::devices::{BackendFactory, DeviceManager};
#[cfg(all(unix, feature = "xrt"))]
pub use self::discovery::DiscoveredDevices;
#[cfg(all(unix, feature = "xrt"))]
pub use self::discovery_options::DiscoveryOptions;
#[cfg(all(unix, feature = "xrt"))]
pub use self::gpu_discovery::{GpuCandidate, find_gpu};
pub use self::page_cost::PageWorkload;
use self::pages::AutoPageRouter;
pub use self::planner::Device;
// Internals that `fletchgen explain` and `fletchgen bench` need. They are not part of the API.
#[doc(hidden)]
pub use self::planner::{Estimate, Plan, Planner};
pub use self::slot::CardRegistry;
use self::slot::merge_usage;
use crate::backend::{Backend, DeviceUsage};
use crate::column::BatchSize;
use crate::cpu::CpuBackend;
use crate::device::{COALESCED_BATCH_BYTES, PageMatcher, PageRouter};
use crate::{CpuOptions, Filter, Format, Query, Result, Selection, SpanMatcher};

/// A CPU measurement is extrapolated to batches that are up to this many times larger.
const MAX_EXTRAPOLATION_FACTOR: f64 = 8.0;
/// A CPU measurement of this many bytes is extrapolated to batches of any size.
const CPU_SAMPLE_BYTES: f64 = (2 << 20) as f64;

/// The back ends that [`Filter::auto`] selects from.
///
/// [`DiscoveredDevices`] fills these options with the devices of this machine.
///
/// ```
/// use arrow_array::StringArray;
/// use fletchgen_runtime::{Filter, Format, Pattern, Query, Subject, auto};
///
/// // With no device candidates, every batch runs on the CPU.
/// let options = auto::Options { cpu_bytes_per_second: Some(2e9), ..Default::default() };
/// let filter = Filter::auto(Query::any_of([Pattern::regex("^time")], Subject::Text), options)?;
/// let lines = StringArray::from(vec!["ok", "timeout"]);
/// assert_eq!(filter.select(&lines, Format::Indices)?.indices(), [1]);
/// # Ok::<(), fletchgen_runtime::Error>(())
/// ```
#[derive(Default)]
pub struct Options {
    /// The settings of the CPU back end.
    pub cpu: CpuOptions,
    /// The CPU's throughput over values and offsets. If it is set, the CPU is not timed.
    pub cpu_bytes_per_second: Option<f64>,
    /// The FPGA devices. Each is opened only when its estimated savings cover its open time.
    pub candidates: Vec<DeviceCandidate>,
    /// A GPU, which splits each batch with the CPU. It is opened by the same rule.
    #[cfg(all(unix, feature = "xrt"))]
    pub gpu: Option<GpuCandidate>,
    /// Registry shared by the filters that use the same cards. Loading this filter's kernel evicts
    /// the kernels of idle filters in the registry.
    pub card_registry: CardRegistry,
    /// Forces `..Default::default()` in a struct expression, so that fields can be added.
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

impl Filter {
    /// Creates a filter that runs each batch on the CPU or on a device in `options`, whichever has
    /// the lowest estimated time.
    ///
    /// ```
    /// # use fletchgen_runtime::{Filter, Pattern, Query, Subject, auto};
    /// let query = Query::any_of([Pattern::regex("error")], Subject::Text);
    /// let filter = Filter::auto(query, auto::Options::default())?;
    /// assert_eq!(filter.backend(), "cpu"); // The default options list no devices.
    /// # Ok::<(), fletchgen_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of [`Filter::new`].
    pub fn auto(query: Query, options: Options) -> Result<Self> {
        let backend = AutoBackend::new(&query, options)?;
        Self::with_backend(query, Box::new(backend))
    }
}

struct AutoBackend {
    cpu: CpuBackend,
    cpu_bytes_per_second: Option<f64>,
    has_one_output: bool,
    devices: DeviceManager,
    /// The devices with Parquet kernels, which are not in `devices`.
    pages: Option<Arc<AutoPageRouter>>,
    planner: Mutex<Planner>,
    /// The number of rows processed by the CPU, at index 0, and by each device.
    row_counts: Vec<AtomicU64>,
    /// Each active call owns a clone, so the reference count tracks the number of concurrent calls.
    call_counter: Arc<()>,
}

impl AutoBackend {
    fn new(query: &Query, options: Options) -> Result<Self> {
        let Options { cpu, cpu_bytes_per_second, candidates, card_registry: registry, .. } =
            options;
        for candidate in &candidates {
            candidate.device.manifest.check_query_compatibility(query)?;
        }
        let (page_candidates, candidates): (Vec<_>, Vec<_>) = candidates
            .into_iter()
            .partition(|candidate| candidate.device.manifest.page_kernel().is_some());
        let pages = AutoPageRouter::new(query, page_candidates, cpu_bytes_per_second, &registry)?;
        let devices = Vec::from_iter(candidates.iter().map(|candidate| candidate.device.clone()));
        let mut planner = Planner::new(query, &devices)?;
        #[cfg_attr(not(all(unix, feature = "xrt")), allow(unused_mut))]
        let mut factories = Vec::from_iter(candidates.into_iter().map(BackendFactory::from));
        #[cfg(all(unix, feature = "xrt"))]
        if let Some(gpu) = options.gpu {
            planner.add_gpu(query, gpu.open_time);
            factories.push(gpu.into_factory(cpu));
        }
        if let Some(bytes_per_second) = cpu_bytes_per_second {
            planner.set_cpu_throughput(bytes_per_second);
        }
        Ok(Self {
            cpu: CpuBackend::new(query, cpu)?,
            cpu_bytes_per_second,
            has_one_output: query.outputs().len() == 1,
            row_counts: (0..=factories.len()).map(|_| AtomicU64::new(0)).collect(),
            devices: DeviceManager::new(query, factories, registry),
            pages: pages.map(Arc::new),
            planner: Mutex::new(planner),
            call_counter: Arc::default(),
        })
    }

    fn lock_planner(&self) -> MutexGuard<'_, Planner> {
        self.planner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns `elapsed` in seconds, divided by the number of concurrent calls. Concurrent calls
    /// each have a core, but they share one link.
    fn compute_seconds_per_call(&self, elapsed: Duration) -> f64 {
        elapsed.as_secs_f64() / (Arc::strong_count(&self.call_counter) - 1) as f64
    }

    /// Runs `operation` on the back end with the lowest estimated time.
    fn run_batch<T>(&self, columns: &[ArrayRef], operation: impl Operation<T>) -> Result<T> {
        let (size, _call_guard) = (BatchSize::from_columns(columns)?, self.call_counter.clone());
        let (backend_index, result) = if size.has_dictionaries {
            // Key lookups dominate the cost of a dictionary column, and no device accelerates them.
            (0, operation(&self.cpu, columns, Format::Bitmap)?.0)
        } else if self.ensure_cpu_estimate(columns, size, &operation)?
            && let Some((device_index, result)) = self.try_run_on_device(columns, size, &operation)
        {
            (1 + device_index, result)
        } else {
            (0, self.run_on_cpu(columns, size, &operation)?)
        };
        self.row_counts[backend_index].fetch_add(size.row_count as u64, Relaxed);
        Ok(result)
    }

    /// Returns whether the CPU's time for a batch of `size` can be estimated. If the batch is large
    /// and the measurements so far are insufficient, first times the CPU on a sample of `columns`.
    fn ensure_cpu_estimate<T>(
        &self,
        columns: &[ArrayRef],
        size: BatchSize,
        operation: &impl Operation<T>,
    ) -> Result<bool> {
        let required_bytes = size.total_bytes() / MAX_EXTRAPOLATION_FACTOR;
        if self.lock_planner().measured_cpu_bytes() >= required_bytes.min(CPU_SAMPLE_BYTES / 2.0) {
            return Ok(true);
        }
        if required_bytes > CPU_SAMPLE_BYTES {
            let row_count =
                (size.row_count as f64 * CPU_SAMPLE_BYTES / size.total_bytes()).ceil() as usize;
            let sample = Vec::from_iter(columns.iter().map(|column| column.slice(0, row_count)));
            self.run_on_cpu(&sample, BatchSize::from_columns(&sample)?, operation)?;
        }
        Ok(required_bytes > CPU_SAMPLE_BYTES)
    }

    /// Returns the index of the device that ran `operation`, and the result. Returns `None` if the
    /// CPU is estimated to be faster, or if the device failed.
    fn try_run_on_device<T>(
        &self,
        columns: &[ArrayRef],
        size: BatchSize,
        operation: &impl Operation<T>,
    ) -> Option<(usize, T)> {
        let plan = self.plan_batch(size);
        let device_index = plan.device_index?;
        let format = plan.device_estimates[device_index].format;
        let ((result, selected_count), elapsed) = self
            .devices
            .run_operation(device_index, |backend| operation(backend, columns, format))?;
        let mut planner = self.lock_planner();
        if let Some(elapsed) = elapsed {
            planner.record_device_time(device_index, size, self.compute_seconds_per_call(elapsed));
        }
        planner.record_selectivity(size, selected_count);
        Some((device_index, result))
    }

    fn plan_batch(&self, size: BatchSize) -> Plan {
        let mut planner = self.lock_planner();
        let open_index = self.devices.slot.get_device_index();
        planner.update_device_states(open_index, |index| self.devices.is_in_backoff(index));
        let plan = planner.plan_batch(size);
        planner.amortize_open_times(&plan, size);
        plan
    }

    fn run_on_cpu<T>(
        &self,
        columns: &[ArrayRef],
        size: BatchSize,
        operation: &impl Operation<T>,
    ) -> Result<T> {
        let start_time = Instant::now();
        let (result, selected_count) = operation(&self.cpu, columns, Format::Bitmap)?;
        let seconds = self.compute_seconds_per_call(start_time.elapsed());
        let mut planner = self.lock_planner();
        if self.cpu_bytes_per_second.is_none() {
            planner.record_cpu_time(size, seconds);
        }
        planner.record_selectivity(size, selected_count);
        Ok(result)
    }
}

/// Filters columns on a back end, in the given format if the operation supports several. Returns
/// the result and the number of selected rows.
trait Operation<T>: Fn(&dyn Backend, &[ArrayRef], Format) -> Result<(T, usize)> {}
impl<T, F: Fn(&dyn Backend, &[ArrayRef], Format) -> Result<(T, usize)>> Operation<T> for F {}

impl Backend for AutoBackend {
    /// Returns the name of the back end that has processed the most rows, or that of a device that
    /// has decoded Parquet pages.
    fn name(&self) -> &str {
        if let Some(AutoPageRouter { devices, .. }) = self.pages.as_deref()
            && let Some(index) = devices.slot.get_device_index()
            && self.get_page_matcher().is_some_and(|matcher| matcher.get_stats().device_pages > 0)
        {
            return &devices.factories[index].name;
        }
        let device_names = self.devices.factories.iter().map(|factory| factory.name.as_str());
        ([self.cpu.name()].into_iter().chain(device_names).zip(&self.row_counts))
            .min_by_key(|(_, row_count)| Reverse(row_count.load(Relaxed)))
            .map_or("", |(name, _)| name)
    }

    fn compute_bitmaps(
        &self,
        columns: &[ArrayRef],
        truth_value: bool,
    ) -> Result<Vec<BooleanBuffer>> {
        if self.has_one_output {
            return Ok(vec![self.select_rows(columns, truth_value, Format::Bitmap)?.bitmap()]);
        }
        self.run_batch(columns, |backend: &dyn Backend, columns: &[ArrayRef], _| {
            let bitmaps = backend.compute_bitmaps(columns, truth_value)?;
            let selected_count = bitmaps.iter().map(BooleanBuffer::count_set_bits).max();
            Ok((bitmaps, selected_count.unwrap_or(0)))
        })
    }

    fn select_rows(
        &self,
        columns: &[ArrayRef],
        truth_value: bool,
        format: Format,
    ) -> Result<Selection> {
        self.run_batch(columns, |backend: &dyn Backend, columns: &[ArrayRef], backend_format| {
            let selection = backend.select_rows(columns, truth_value, backend_format)?;
            let selected_count = selection.selected_count();
            Ok((selection.into_format(format), selected_count))
        })
    }

    fn usage(&self) -> Option<DeviceUsage> {
        let page_usage = self.pages.as_ref().and_then(|pages| pages.devices.slot.get_total_usage());
        merge_usage(page_usage, self.devices.slot.get_total_usage())
    }

    fn max_threads(&self) -> Option<NonZeroUsize> {
        self.cpu.max_threads()
    }

    /// Ignores a GPU. Most machines have one, and it is rarely faster than the CPU, so callers
    /// schedule batches as they do for the CPU.
    fn has_device(&self) -> bool {
        self.devices.factories.iter().any(|factory| factory.design_hash.is_some())
    }

    fn get_span_matcher(&self) -> Option<SpanMatcher> {
        self.cpu.get_span_matcher().filter(|_| self.pages.is_some() || !self.has_device())
    }

    fn get_page_matcher(&self) -> Option<PageMatcher> {
        self.pages.as_ref()?.devices.slot.get_page_matcher()
    }

    fn get_page_router(&self) -> Option<Arc<dyn PageRouter>> {
        Some(self.pages.clone()?)
    }

    fn get_coalesce_target_bytes(&self, size: BatchSize) -> usize {
        let should_coalesce = !size.has_dictionaries && self.lock_planner().should_coalesce(size);
        if should_coalesce { COALESCED_BATCH_BYTES } else { 0 }
    }
}
