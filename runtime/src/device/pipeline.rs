//! Distributes the launches of a batch over a device's queues, and returns their results in order.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::pool::{ComputeUnit, Lease, QueuePool};
use super::queue::InlineQueue;
use super::{Launch, LaunchQueue, LaunchResult, Platform, Runner};
use crate::interrupt::check_interrupt;
use crate::{Diagnostic, Error, Result};

/// The settings for splitting a batch into chunks, so that transfers overlap kernel execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overlap {
    /// The number of queues per compute unit. With three, an upload, a kernel execution and a
    /// download can proceed concurrently.
    pub queue_count: NonZeroUsize,
    /// The maximum size of a chunk in bytes. A chunk of one row may exceed it.
    pub chunk_bytes: usize,
}

impl Default for Overlap {
    fn default() -> Self {
        Self { queue_count: const { NonZeroUsize::new(3).unwrap() }, chunk_bytes: 4 << 20 }
    }
}

impl Overlap {
    /// Returns the chunk size in bytes that divides `batch_bytes` evenly among `queue_count`
    /// queues. The lower bound amortizes the overhead of a launch.
    pub(crate) fn compute_chunk_bytes(self, batch_bytes: usize, queue_count: usize) -> usize {
        batch_bytes.div_ceil(queue_count).clamp(self.chunk_bytes / 8, self.chunk_bytes)
    }
}

/// The queues of all the compute units that are loaded with one kernel. Threads may share it.
pub struct Pipeline {
    pub(crate) name: String,
    /// The maximum number of bytes of device memory per launch.
    pub(crate) memory_bytes: usize,
    overlap: Overlap,
    queue_count: usize,
    pool: QueuePool,
    pub(crate) clock: Clock,
}

impl Pipeline {
    /// Creates a pipeline that runs one launch at a time, as large as the platform's memory allows.
    pub fn from_platform(platform: Box<dyn Platform>) -> Self {
        let (name, memory_bytes) = (platform.name().to_owned(), platform.memory_bytes());
        let queue: Box<dyn LaunchQueue> = Box::new(InlineQueue::new(Runner::new(platform)));
        let pool = QueuePool::new([(ComputeUnit::default(), queue)].into_iter());
        let overlap = Overlap { queue_count: NonZeroUsize::MIN, chunk_bytes: memory_bytes };
        Self { name, memory_bytes, overlap, queue_count: 1, pool, clock: start_wall_clock() }
    }

    /// Creates a pipeline with several queues for each of `units`. For each queue, `open_platform`
    /// opens a connection, and `create_queue` wraps the [`Runner`] of that connection.
    pub fn overlapped<Q: LaunchQueue + 'static>(
        units: &[ComputeUnit],
        overlap: Overlap,
        mut open_platform: impl FnMut(ComputeUnit) -> Result<Box<dyn Platform>>,
        mut create_queue: impl FnMut(Runner) -> Result<Q>,
    ) -> Result<Self> {
        // Consecutive chunks go to different cards first, and to different units next.
        let mut units = units.to_vec();
        units.sort_by_key(|unit| (unit.index, unit.card));
        let (mut name, mut memory_bytes, mut queues) = (None, usize::MAX, Vec::new());
        for unit in units.repeat(overlap.queue_count.get()) {
            let platform = open_platform(unit)?;
            name = Some(platform.name().to_owned());
            memory_bytes = memory_bytes.min(platform.memory_bytes());
            let queue = create_queue(Runner::new(platform).with_buffer_cache(overlap.chunk_bytes))?;
            queues.push((unit, Box::new(queue) as Box<dyn LaunchQueue>));
        }
        Ok(Self {
            name: name.ok_or_else(|| {
                Error::InvalidArgument("a pipeline requires at least one compute unit".into())
            })?,
            memory_bytes,
            overlap,
            queue_count: queues.len(),
            pool: QueuePool::new(queues.into_iter()),
            clock: start_wall_clock(),
        })
    }

    /// Sets the clock that times the device, for a device that does not run in real time.
    pub fn with_clock(self, clock: impl Fn() -> Duration + Send + Sync + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    pub(super) fn compute_chunk_bytes(&self, batch_bytes: usize) -> usize {
        self.overlap.compute_chunk_bytes(batch_bytes, self.queue_count)
    }

    pub(crate) fn run_launch(&self, launch: Launch) -> Result<LaunchResult> {
        let mut launch_result = None;
        self.run_launches([Ok(((), launch))].into_iter(), |(), result| {
            launch_result = Some(result);
            Ok(())
        })?;
        Ok(launch_result.expect("a successful launch has a result"))
    }

    /// Runs `launches`, and passes the tag and the result of each to `collect_result`, in order.
    /// After an error, submits no further launch and waits for the launches in flight.
    pub(crate) fn run_launches<T>(
        &self,
        launches: impl Iterator<Item = Result<(T, Launch)>>,
        mut collect_result: impl FnMut(T, LaunchResult) -> Result<()>,
    ) -> Result<()> {
        let mut in_flight =
            InFlightLaunches { leases: VecDeque::new(), adds_unit_to_errors: self.queue_count > 1 };
        for launch in launches {
            check_interrupt()?;
            let (tag, launch) = launch?;
            let mut lease = loop {
                match self.pool.try_acquire_lease() {
                    Some(lease) => break lease,
                    None if in_flight.leases.is_empty() => break self.pool.acquire_lease()?,
                    None => in_flight.collect_oldest(&mut collect_result)?,
                }
            };
            lease.queue().submit_launch(launch);
            in_flight.leases.push_back((tag, lease));
        }
        while !in_flight.leases.is_empty() {
            in_flight.collect_oldest(&mut collect_result)?;
        }
        Ok(())
    }
}

/// Returns the time since an arbitrary origin.
pub(crate) type Clock = Arc<dyn Fn() -> Duration + Send + Sync>;

pub(crate) fn start_wall_clock() -> Clock {
    let start_time = Instant::now();
    Arc::new(move || start_time.elapsed())
}

/// The launches of one batch whose results have not been collected.
struct InFlightLaunches<'a, T> {
    /// The tag and the queue of each launch, oldest first.
    leases: VecDeque<(T, Lease<'a>)>,
    adds_unit_to_errors: bool,
}

impl<T> InFlightLaunches<'_, T> {
    /// Waits for the oldest launch, and passes its tag and result to `collect_result`.
    fn collect_oldest(
        &mut self,
        collect_result: impl FnOnce(T, LaunchResult) -> Result<()>,
    ) -> Result<()> {
        let Some((tag, mut lease)) = self.leases.pop_front() else { return Ok(()) };
        let result = lease.queue().wait_for_result().and_then(|result| collect_result(tag, result));
        let ComputeUnit { card, index } =
            lease.record_result(matches!(result, Err(Error::Device(_))));
        result.map_err(|error| match error {
            Error::Device(source) if self.adds_unit_to_errors => {
                let location = format!("card {card}, compute unit {}", index + 1);
                Error::Device(Diagnostic::new(location).with_source(source))
            }
            error => error,
        })
    }
}

impl<T> Drop for InFlightLaunches<'_, T> {
    /// Drains every queue, so that the next batch does not receive a result of this batch.
    fn drop(&mut self) {
        while !self.leases.is_empty() {
            let _ = self.collect_oldest(|_, _| Ok(()));
        }
    }
}
