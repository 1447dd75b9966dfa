//! Simulated cards connected by links with a configurable bandwidth and latency.
//!
//! The driver's regular pipeline runs on these cards. Each launch is simulated on submission, and
//! its transfers and kernel run are then scheduled in simulated time. Host processing takes no
//! simulated time.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fletchgen_runtime::Result;
use fletchgen_runtime::device::{
    Access, Argument, BufferId, ComputeUnit, Launch, LaunchQueue, LaunchResult, Overlap, Pipeline,
    Platform, Runner, Timeout,
};

use crate::Simulator;

/// The link between the host and each card.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// The bandwidth in each direction.
    pub bytes_per_second: f64,
    /// The delay before each transfer or kernel run. The link remains available to other transfers
    /// during the delay.
    pub latency: Duration,
    /// The clock frequency of the kernel.
    pub clock_hz: f64,
}

/// The host's simulated time, which advances only while the driver waits for a launch queue.
#[derive(Clone, Default)]
pub struct Clock(Arc<Mutex<Scheduler>>);

impl Link {
    /// Returns a pipeline to `units`, and its clock. `open_simulator` is called once per launch
    /// queue.
    pub fn connect(
        self,
        units: &[ComputeUnit],
        overlap: Overlap,
        mut open_simulator: impl FnMut() -> Result<Simulator>,
    ) -> Result<(Pipeline, Clock)> {
        let clock = Clock::default();
        let connect_unit = |unit| -> Result<Box<dyn Platform>> {
            let (simulator, queue_index) = (open_simulator()?, clock.add_queue());
            Ok(Box::new(TimedPlatform {
                simulator,
                link: self,
                unit,
                clock: clock.clone(),
                queue_index,
            }))
        };
        let create_queue = |runner| {
            let queue_index = clock.lock_scheduler().queues.len() - 1;
            Ok(TimedQueue { runner, result: None, clock: clock.clone(), queue_index })
        };
        let (pipeline, timer) =
            (Pipeline::overlapped(units, overlap, connect_unit, create_queue)?, clock.clone());
        Ok((pipeline.with_clock(move || timer.elapsed()), clock))
    }
}

impl Clock {
    /// Returns the simulated time since the pipeline was created.
    pub fn elapsed(&self) -> Duration {
        self.lock_scheduler().now
    }

    fn lock_scheduler(&self) -> MutexGuard<'_, Scheduler> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add_queue(&self) -> usize {
        let queues = &mut self.lock_scheduler().queues;
        queues.push(QueueTimeline::default());
        queues.len() - 1
    }
}

/// A resource that executes one step at a time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource {
    ToCard(u32),
    FromCard(u32),
    Kernel(ComputeUnit),
}

struct Step {
    resource: Resource,
    latency: Duration,
    duration: Duration,
}

/// The pending steps of one launch queue, which execute sequentially.
#[derive(Default)]
struct QueueTimeline {
    ready_time: Duration,
    steps: VecDeque<Step>,
}

#[derive(Default)]
struct Scheduler {
    now: Duration,
    queues: Vec<QueueTimeline>,
    free_times: HashMap<Resource, Duration>,
}

impl Scheduler {
    /// Schedules the steps of all queues in order of readiness, until the queue at `queue_index` is
    /// empty.
    fn run_until_empty(&mut self, queue_index: usize) {
        while !self.queues[queue_index].steps.is_empty() {
            let pending_queues = self.queues.iter_mut().filter(|queue| !queue.steps.is_empty());
            if let Some(queue) = pending_queues.min_by_key(|queue| queue.ready_time)
                && let Some(Step { resource, latency, duration }) = queue.steps.pop_front()
            {
                let free_time = self.free_times.entry(resource).or_default();
                *free_time = (queue.ready_time + latency).max(*free_time) + duration;
                queue.ready_time = *free_time;
            }
        }
        self.now = self.now.max(self.queues[queue_index].ready_time);
    }
}

struct TimedQueue {
    runner: Runner,
    result: Option<Result<LaunchResult>>,
    clock: Clock,
    queue_index: usize,
}

impl LaunchQueue for TimedQueue {
    fn submit_launch(&mut self, launch: Launch) {
        let now = self.clock.elapsed();
        self.clock.lock_scheduler().queues[self.queue_index].ready_time = now;
        self.result = Some(self.runner.run_launch(&launch));
    }

    fn wait_for_result(&mut self) -> Result<LaunchResult> {
        self.clock.lock_scheduler().run_until_empty(self.queue_index);
        self.result.take().expect("`submit_launch` must precede `wait_for_result`")
    }
}

/// A simulator whose transfers and kernel runs are recorded on a queue timeline.
struct TimedPlatform {
    simulator: Simulator,
    link: Link,
    unit: ComputeUnit,
    clock: Clock,
    queue_index: usize,
}

impl TimedPlatform {
    fn record_step(&self, resource: Resource, seconds: f64) {
        let step = Step {
            resource,
            latency: self.link.latency,
            duration: Duration::from_secs_f64(seconds),
        };
        self.clock.lock_scheduler().queues[self.queue_index].steps.push_back(step);
    }
}

impl Platform for TimedPlatform {
    fn name(&self) -> &str {
        self.simulator.name()
    }

    fn memory_bytes(&self) -> usize {
        self.simulator.memory_bytes()
    }

    fn allocate(
        &mut self,
        byte_count: usize,
        element_bytes: usize,
        access: Access,
    ) -> Result<BufferId> {
        self.simulator.allocate(byte_count, element_bytes, access)
    }

    fn free(&mut self, buffer: BufferId) {
        self.simulator.free(buffer);
    }

    fn upload(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<()> {
        self.record_step(
            Resource::ToCard(self.unit.card),
            bytes.len() as f64 / self.link.bytes_per_second,
        );
        self.simulator.upload(buffer, bytes)
    }

    fn download(&mut self, buffer: BufferId, bytes: &mut [u8]) -> Result<()> {
        self.record_step(
            Resource::FromCard(self.unit.card),
            bytes.len() as f64 / self.link.bytes_per_second,
        );
        self.simulator.download(buffer, bytes)
    }

    fn start(&mut self, arguments: &[Argument]) -> Result<()> {
        self.simulator.start(arguments)
    }

    fn wait(&mut self, timeout: &Timeout) -> Result<Option<u64>> {
        let cycle_count = self.simulator.wait(timeout)?;
        self.record_step(
            Resource::Kernel(self.unit),
            cycle_count.unwrap_or(0) as f64 / self.link.clock_hz,
        );
        Ok(cycle_count)
    }

    fn reset(&mut self) -> Result<()> {
        self.simulator.reset()
    }
}
