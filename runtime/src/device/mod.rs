//! The driver for every FPGA, simulator and GPU, and the [`Platform`] trait that it calls.
//!
//! Each chunk of a filter's batch, and each job of a custom kernel, is one launch. A
//! [`Pipeline`] distributes launches over its queues, and the runner of each queue
//! makes the platform's blocking calls. A simple device implements only [`Platform`], and has one
//! queue.

mod filter;
mod launch;
mod pipeline;
mod platform;
mod pool;
mod queue;
mod runner;

pub(crate) use self::filter::{
    COALESCED_BATCH_BYTES, Chunker, ColumnSource, KernelParameters, create_device_backend,
    invalid_offsets_error,
};
pub use self::filter::{PageMatcher, PageResult, PageRouter, PageStats};
pub(crate) use self::launch::LaunchArgument;
pub(crate) use self::pipeline::{Clock, start_wall_clock};
pub use self::pipeline::{Overlap, Pipeline};
pub use self::platform::{Access, Argument, BufferId, Platform, Timeout, encode_register_writes};
pub use self::pool::ComputeUnit;
pub(crate) use self::queue::ThreadedQueue;
// Internals that the simulator's link model needs. They are not part of the API.
#[doc(hidden)]
pub use self::{
    launch::{Launch, LaunchResult},
    queue::LaunchQueue,
    runner::Runner,
};

/// The nominal rate at which one core packs, gathers or coalesces rows for a device.
pub(crate) const HOST_COPY_BYTES_PER_SECOND: f64 = 8e9;
/// The nominal rate of a GPU's link, PCIe 4.0 x16, which applies until the GPU has been timed.
pub(crate) const GPU_LINK_BYTES_PER_SECOND: f64 = 20e9;
