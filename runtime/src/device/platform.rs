//! The interface that the driver requires of a card, a simulator or a GPU.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::interrupt::check_interrupt;
use crate::kernel::Register;
use crate::{Error, Result};

/// A platform's identifier for a buffer in device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferId(pub u64);

/// One argument of a launch. XRT and OpenCL take arguments, not register writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A 32-bit value.
    Word(u32),
    /// The address of a buffer.
    Buffer(BufferId),
}

/// Returns the byte offset and the value of each 32-bit write that stores `arguments` in
/// `registers`, for a platform on which a [`BufferId`] is the buffer's address.
pub fn encode_register_writes(registers: &[Register], arguments: &[Argument]) -> Vec<(u32, u32)> {
    let writes = registers.iter().zip(arguments).flat_map(|(register, argument)| {
        let value = match *argument {
            Argument::Word(word) => word.into(),
            Argument::Buffer(BufferId(address)) => address,
        };
        (0..register.bits / 32)
            .map(move |index| (register.offset + 4 * index, (value >> (32 * index)) as u32))
    });
    writes.collect()
}

/// A limit on the wait for a kernel, in clock cycles. Clones share one cancellation flag.
#[derive(Clone, Debug)]
pub struct Timeout {
    max_cycles: u64,
    is_cancelled: Arc<AtomicBool>,
}

impl Timeout {
    /// Creates a timeout that expires after `max_cycles` cycles, or when it is cancelled.
    pub fn new(max_cycles: u64) -> Self {
        Self { max_cycles, is_cancelled: Arc::default() }
    }

    /// Returns a clone whose cycle limit is multiplied by `factor`, for a slower device.
    pub fn scale_limit(&self, factor: u64) -> Self {
        Self { max_cycles: self.max_cycles.saturating_mul(factor), ..self.clone() }
    }

    /// Makes the timeout and its clones expire immediately. Any thread may call this.
    pub(crate) fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// Checks whether to continue waiting for a kernel that has run for at least `elapsed_cycles`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Device`] if the timeout has expired, and [`Error::Interrupted`] if the host
    /// has interrupted the call.
    pub fn check_expiry(&self, elapsed_cycles: u64) -> Result<()> {
        check_interrupt()?;
        if elapsed_cycles < self.max_cycles && !self.is_cancelled.load(Relaxed) {
            return Ok(());
        }
        let cycle_count = elapsed_cycles.min(self.max_cycles);
        Err(Error::Device(
            format!("timed out: the kernel has not finished after {cycle_count} cycles").into(),
        ))
    }
}

/// How a kernel accesses a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The kernel only reads the buffer.
    Read,
    /// The kernel only writes the buffer.
    Write,
    /// The kernel may read and write the buffer.
    ReadWrite,
}

/// A connection to one compute unit, with blocking calls. The device stays open until the
/// connection is dropped. Several connections to one unit have separate buffers, and the unit
/// executes their launches one at a time.
///
/// # Examples
///
/// The driver makes this sequence of calls for each launch, here for a kernel whose two registers
/// are the addresses of an input and of an output:
///
/// ```
/// use fletchgen_runtime::Result;
/// use fletchgen_runtime::device::{Access, Argument, Platform, Timeout};
///
/// fn run_kernel(platform: &mut dyn Platform, input: &[u8], output: &mut [u8]) -> Result<()> {
///     let input_buffer = platform.allocate(input.len(), 1, Access::Read)?;
///     let output_buffer = platform.allocate(output.len(), 1, Access::Write)?;
///     platform.upload(input_buffer, input)?;
///     platform.start(&[Argument::Buffer(input_buffer), Argument::Buffer(output_buffer)])?;
///     platform.wait(&Timeout::new(1_000_000))?;
///     platform.download(output_buffer, output)?;
///     platform.free(input_buffer);
///     platform.free(output_buffer);
///     Ok(())
/// }
/// ```
///
/// [`Filter::on_device`](crate::Filter::on_device) runs a query on any implementation.
pub trait Platform: Send {
    /// Returns the back end name by which users select the platform.
    fn name(&self) -> &str;

    /// Returns the maximum total size in bytes of the buffers of one launch.
    fn memory_bytes(&self) -> usize;

    /// Allocates a buffer of `byte_count` bytes that is aligned to 64 bytes. Kernels require only
    /// alignment to `element_bytes`, which a simulator can be configured to test. The memory must
    /// be readable to the boundaries of the buffer's first and last bus beats.
    fn allocate(
        &mut self,
        byte_count: usize,
        element_bytes: usize,
        access: Access,
    ) -> Result<BufferId>;

    /// Creates an input buffer from `bytes` without a copy on the host. Returns `None` if the
    /// platform does not support that, or does not support it for the pages of `bytes`.
    ///
    /// # Safety
    ///
    /// `bytes` must remain valid and unmodified until the returned buffer is freed.
    unsafe fn wrap(&mut self, _bytes: &[u8]) -> Result<Option<BufferId>> {
        Ok(None)
    }

    /// Returns an identifier for a platform-specific `object` that outlives the launch, such as a
    /// resident buffer. Freeing the identifier only drops the platform's reference to `object`.
    fn register_object(&mut self, _object: Arc<dyn Any + Send + Sync>) -> Result<BufferId> {
        Err(Error::InvalidArgument(
            format!("{} does not support objects that outlive a launch", self.name()).into(),
        ))
    }

    /// Frees `buffer`.
    fn free(&mut self, buffer: BufferId);

    /// Copies `bytes` to the start of `buffer`.
    fn upload(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<()>;

    /// Fills `bytes` from the start of `buffer`.
    fn download(&mut self, buffer: BufferId, bytes: &mut [u8]) -> Result<()>;

    /// Starts the kernel, with one argument per register of its manifest.
    fn start(&mut self, arguments: &[Argument]) -> Result<()>;

    /// Waits for the kernel, and returns its cycle count if the platform measures one. Returns an
    /// error when `timeout` or the platform's own timeout expires.
    fn wait(&mut self, timeout: &Timeout) -> Result<Option<u64>>;

    /// Stops the kernel, so that it accesses no buffer again, and prepares it for the next launch.
    /// Until this call succeeds, the driver frees no buffer and starts no launch.
    fn reset(&mut self) -> Result<()>;
}
