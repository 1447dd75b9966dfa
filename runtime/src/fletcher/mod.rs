//! The back end for devices that have a Fletcher platform library, `libfletcher_NAME.so`.
//!
//! The kernel must already be loaded, because platform libraries do not load bitstreams.

mod buffers;
mod host_memory;
mod library;

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use self::buffers::Buffers;
use self::library::Library;
use crate::device::{
    Access, Argument, BufferId, ComputeUnit, Overlap, Pipeline, Platform, ThreadedQueue, Timeout,
    encode_register_writes,
};
use crate::kernel::{Control, Manifest, Register};
use crate::{Diagnostic, Error, Result};

const RESET_BIT: u32 = 0b100;
const IDLE_BIT: u32 = 0b001;
/// Buffers up to this size are cached, because some platforms never reuse freed memory.
const CHUNK_BYTES: usize = 64 << 20;
const POLL_INTERVAL: Duration = Duration::from_micros(20);

struct FletcherPlatform {
    name: String,
    registers: Vec<Register>,
    timeout: Duration,
    buffers: Buffers,
    library: Library,
}

/// Opens `libfletcher_{name}.so`. A launch fails if it exceeds `timeout`.
pub fn open(name: &str, manifest: &Manifest, timeout: Duration) -> Result<Pipeline> {
    if manifest.control != Control::Fletcher {
        let help = "generate the kernel with --control fletcher";
        let diagnostic = Diagnostic::new("the kernel uses XRT's control registers, not Fletcher's");
        return Err(Error::IncompatibleKernel(diagnostic.with_help(help)));
    }
    let connect_unit = |_| -> Result<Box<dyn Platform>> {
        let mut platform = FletcherPlatform {
            name: format!("fletcher:{name}"),
            registers: manifest.registers.clone(),
            timeout,
            buffers: Buffers::default(),
            library: Library::open(name)?,
        };
        platform.reset()?;
        Ok(Box::new(platform))
    };
    let overlap = Overlap { queue_count: NonZeroUsize::MIN, chunk_bytes: CHUNK_BYTES };
    let spawn_queue = |runner| ThreadedQueue::spawn(runner, timeout.saturating_mul(3));
    Pipeline::overlapped(&[ComputeUnit::default()], overlap, connect_unit, spawn_queue)
}

impl FletcherPlatform {
    /// Polls the state register until `is_complete` returns true. `event` describes the awaited
    /// state in the timeout error.
    fn poll_state(
        &mut self,
        event: &str,
        mut is_complete: impl FnMut(u32) -> Result<bool>,
    ) -> Result<()> {
        let start_time = Instant::now();
        while !is_complete(self.library.read_register(Control::Fletcher.state_register_offset())?)?
        {
            if start_time.elapsed() > self.timeout {
                let timeout = self.timeout;
                return Err(Error::Device(
                    format!("timed out: the kernel has not {event} after {timeout:?}").into(),
                ));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }
}

impl Platform for FletcherPlatform {
    fn name(&self) -> &str {
        &self.name
    }

    /// Reports no limit. The platform API has no capacity query, so an oversized allocation fails
    /// instead.
    fn memory_bytes(&self) -> usize {
        usize::MAX
    }

    fn allocate(&mut self, byte_count: usize, element_bytes: usize, _: Access) -> Result<BufferId> {
        let buffer @ BufferId(address) = self.buffers.allocate(&mut self.library, byte_count)?;
        if !address.is_multiple_of(element_bytes as u64) {
            self.free(buffer);
            return Err(Error::Device(
                format!("{} returned the unaligned address {address:#x}", self.name).into(),
            ));
        }
        Ok(buffer)
    }

    fn free(&mut self, buffer: BufferId) {
        self.buffers.free(&mut self.library, buffer);
    }

    fn upload(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<()> {
        self.buffers.upload(&mut self.library, buffer, bytes)
    }

    fn download(&mut self, buffer: BufferId, bytes: &mut [u8]) -> Result<()> {
        self.buffers.download(&mut self.library, buffer, bytes)
    }

    fn start(&mut self, arguments: &[Argument]) -> Result<()> {
        let mut writes =
            encode_register_writes(&self.registers, arguments).into_iter().chain([Control::START]);
        writes.try_for_each(|(offset, word)| self.library.write_register(offset, word))
    }

    fn wait(&mut self, timeout: &Timeout) -> Result<Option<u64>> {
        let is_done = |state| timeout.check_expiry(0).and(Control::Fletcher.is_done(state));
        self.poll_state("finished", is_done).map(|()| None)
    }

    fn reset(&mut self) -> Result<()> {
        self.library.write_register(Control::START.0, RESET_BIT)?;
        self.poll_state("stopped", |state| Ok(state & IDLE_BIT != 0))
    }
}
