//! GPU support through OpenCL 1.2.
//!
//! A [`Gpu`] is opened once, and is shared by any number of filters and threads. Its [`Call`]s run
//! on the same pipeline as the launches of the FPGA drivers. Filters are built from such calls, and
//! an application can run its own.

mod call;
mod device;
mod filter;
mod hybrid;
mod kernel;
mod memory;
mod nvidia;
mod nvidia_icd;
mod platform;
mod shared;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use arrow_array::ArrayRef;
use arrow_buffer::Buffer;

pub use self::call::{Argument, Call, WORK_GROUP_SIZE};
use self::device::Context;
pub(crate) use self::device::may_be_available;
pub use self::device::{DeviceInfo, diagnose_nvidia_driver, list_devices};
pub use self::filter::ResidentColumn;
use self::filter::ResidentRegistry;
pub(crate) use self::filter::{GpuBackend, check_query_limits};
pub(crate) use self::hybrid::HybridBackend;
use self::kernel::Compiler;
pub use self::kernel::Kernel;
use self::memory::{Allocation, StagingBuffer};
pub use self::memory::{Memory, Place};
use self::platform::GpuPlatform;
pub use self::shared::open_shared;
use crate::Result;
use crate::device::{ComputeUnit, Overlap, Pipeline, Platform, ThreadedQueue};
use crate::opencl::{check_not_forked, wait_for_transfer};

pub(crate) const BACKEND_NAME: &str = "opencl";

/// The settings of a [`Gpu`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// An index into the result of [`list_devices`]. The default is 0.
    pub device: Option<usize>,
    /// The memory location for the inputs of each call. The default is the device's memory, unless
    /// the device shares the host's memory.
    pub inputs: Option<Place>,
    /// The settings for splitting a batch. Each queue has a thread that copies into pinned memory.
    pub overlap: Overlap,
    /// The timeout for each call. Some drivers compile a kernel during its first call.
    pub timeout: Duration,
    /// A directory in which compiled programs are cached for later processes.
    pub cache: Option<PathBuf>,
    /// Forces `..Default::default()` in a struct expression, so that fields can be added.
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

impl Default for Options {
    fn default() -> Self {
        let core_count = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let queue_count = NonZeroUsize::new(core_count.clamp(3, 12)).expect("the minimum is 3");
        Self {
            device: None,
            inputs: None,
            overlap: Overlap { queue_count, chunk_bytes: 8 << 20 },
            timeout: Duration::from_secs(300),
            cache: None,
            _non_exhaustive: (),
        }
    }
}

/// An open OpenCL device. Clones share the device.
///
/// ```no_run
/// use arrow_array::{ArrayRef, StringArray};
/// use fletchgen_runtime::gpu::{Gpu, Options, Place};
/// use fletchgen_runtime::{Filter, Format, Pattern, Query, Subject};
///
/// let gpu = Gpu::open(Options::default())?;
/// let lines: ArrayRef = std::sync::Arc::new(StringArray::from(vec!["ok", "timeout"]));
/// let _resident = gpu.keep_column(&lines, Place::Device)?;
/// for regex in ["time(out)?", "^o"] {
///     let filter = Filter::on_gpu(Query::any_of([Pattern::regex(regex)], Subject::Text), &gpu)?;
///     println!("{:?}", filter.select(&lines, Format::Indices)?.indices());
/// }
/// # Ok::<(), fletchgen_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Gpu(Arc<GpuState>);

struct GpuState {
    pipeline: Pipeline,
    compiler: Compiler,
    resident_columns: ResidentRegistry,
    context: Arc<Context>,
    sent_bytes: Arc<AtomicU64>,
}

impl Gpu {
    /// Opens the device that the options select.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Device`](crate::Error::Device) if OpenCL or the device is unavailable.
    pub fn open(Options { device, inputs, overlap, timeout, cache, .. }: Options) -> Result<Self> {
        let context = Arc::new(Context::open(device.unwrap_or(0))?);
        let has_unified_memory = context.device.host_unified_memory().unwrap_or(false);
        let input_location =
            inputs.unwrap_or(if has_unified_memory { Place::Host } else { Place::Device });
        let sent_bytes = Arc::<AtomicU64>::default();
        let open_platform = |_| -> Result<Box<dyn Platform>> {
            Ok(Box::new(GpuPlatform::new(context.clone(), input_location, sent_bytes.clone())?))
        };
        let create_queue = |runner| ThreadedQueue::spawn(runner, timeout);
        let pipeline =
            Pipeline::overlapped(&[ComputeUnit::default()], overlap, open_platform, create_queue)?;
        let (compiler, resident_columns) = (Compiler::new(cache), ResidentRegistry::default());
        Ok(Self(Arc::new(GpuState { pipeline, compiler, resident_columns, context, sent_bytes })))
    }

    fn get_context(&self) -> Result<&Arc<Context>> {
        check_not_forked().map(|()| &self.0.context)
    }

    /// Returns the device name that the driver reports.
    pub fn name(&self) -> &str {
        &self.0.context.name
    }

    /// Returns the total size in bytes of the [`Argument::Input`] buffers of all calls so far.
    pub fn sent_bytes(&self) -> u64 {
        self.0.sent_bytes.load(Relaxed)
    }

    /// Times five copies of `byte_count` bytes from pinned memory to the device, and returns the
    /// highest rate in bytes per second. That rate bounds the throughput on a column in host
    /// memory.
    pub fn measure_pinned_copy_rate(&self, byte_count: usize) -> Result<f64> {
        let context = self.get_context()?;
        let source = StagingBuffer::new(context, byte_count)?;
        let destination = Allocation::new(context, byte_count, Place::Device)?;
        (0..5).try_fold(0.0, |max_rate: f64, _| {
            let start_time = Instant::now();
            // SAFETY: `source` has at least `byte_count` bytes, and is neither written nor dropped
            // before the wait returns. `enqueue_upload` returns a new event or an error.
            unsafe {
                wait_for_transfer(
                    source.enqueue_upload(&context.queue, &destination, byte_count),
                    "upload",
                )
            }?;
            Ok(max_rate.max(byte_count as f64 / start_time.elapsed().as_secs_f64()))
        })
    }

    /// Copies `column` to `location`. Until the result is dropped, the filters on this device read
    /// that copy when they receive the same array.
    pub fn keep_column(&self, column: &ArrayRef, location: Place) -> Result<ResidentColumn> {
        self.0.resident_columns.upload_column(self, column, location)
    }

    /// Copies `bytes` to a buffer in `location`, which any number of calls can read.
    pub fn keep(&self, bytes: &[u8], location: Place) -> Result<Memory> {
        let context = self.get_context()?;
        let allocation = Allocation::new(context, bytes.len(), location)?;
        allocation.write_bytes(&context.queue, bytes)?;
        Ok(Memory(Arc::new(allocation)))
    }

    /// Returns the kernel function `name` of the OpenCL C 1.2 program `source`. The program is
    /// compiled unless it is cached.
    pub fn compile(&self, source: &str, name: &str) -> Result<Kernel> {
        self.0.compiler.compile_kernel(self.get_context()?, source, name)
    }

    /// Runs `calls` with their transfers and kernel executions overlapped, and passes the tag and
    /// the outputs of each call to `collect_outputs`, in order.
    ///
    /// # Safety
    ///
    /// The kernels and the resident buffers of each call must belong to this device. The arguments
    /// must match the kernels' parameter types, and the kernels must not access memory out of
    /// bounds.
    pub unsafe fn run<T>(
        &self,
        calls: impl Iterator<Item = Result<(T, Call)>>,
        mut collect_outputs: impl FnMut(T, Vec<Buffer>) -> Result<()>,
    ) -> Result<()> {
        check_not_forked()?;
        let launches = calls.map(|call| call.map(|(tag, call)| (tag, call.into_launch())));
        self.0.pipeline.run_launches(launches, |tag, result| collect_outputs(tag, result.outputs))
    }
}
