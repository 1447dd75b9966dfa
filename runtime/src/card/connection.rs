//! The [`Platform`] implementation shared by XRT's C API and OpenCL. [`UnitDriver`] abstracts the
//! calls that differ.

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::{Api, device_error};
use crate::device::{Access, Argument, BufferId, ComputeUnit, Platform, Timeout};
use crate::handle::Handle;
use crate::kernel::{Bitstream, Manifest, Register};
use crate::{Diagnostic, Error, Result};

/// Maximum duration of one blocking wait. XRT serializes the waits on a card.
const POLL_TIMEOUT: Duration = Duration::from_millis(50);

/// The configuration with which a [`UnitDriver`] opens its compute unit.
pub(super) struct UnitConfig {
    api: Api,
    timeout: Duration,
    /// The kernel name qualified with one instance, `kernel:{instance}`, which both APIs accept.
    pub qualified_name: CString,
    pub registers: Vec<Register>,
    pub host_memory: bool,
}

impl UnitConfig {
    pub fn new(
        api: Api,
        manifest: &Manifest,
        bitstream: &Bitstream,
        unit: ComputeUnit,
        timeout: Duration,
    ) -> Result<Self> {
        let instance = bitstream.unit_names().nth(unit.index as usize).unwrap_or_default();
        let qualified_name =
            CString::new(format!("{}:{{{instance}}}", bitstream.kernel)).map_err(device_error)?;
        let (registers, host_memory) = (manifest.registers.clone(), bitstream.host_memory);
        Ok(Self { api, timeout, qualified_name, registers, host_memory })
    }

    /// Returns the index of the first buffer argument. The kernel has one memory port, so all
    /// buffers use the memory bank of this argument.
    pub fn find_buffer_argument(&self) -> u32 {
        self.registers.iter().take_while(|register| !register.role.is_buffer()).count() as u32
    }

    /// Returns the error for an xclbin whose compute unit is missing or has other arguments.
    pub fn mismatch_error(
        &self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Error {
        let name = self.qualified_name.to_string_lossy();
        let message = format!("the xclbin has no {name} with this kernel's arguments");
        Error::Device(Diagnostic::new(message).with_source(source).with_help("rebuild the xclbin"))
    }
}

/// A buffer on the card.
pub(super) struct DeviceBuffer {
    pub handle: Handle,
    /// The page-aligned parent of a wrapped buffer. It is released after `handle`.
    pub _parent: Option<Handle>,
}

/// The page-aligned range of host memory that contains a slice.
pub(super) struct HostPages {
    pub start: *mut c_void,
    pub length: usize,
    /// The byte range of the slice, relative to `start`.
    pub data_range: Range<usize>,
}

/// The state of a kernel run.
pub(super) enum RunState {
    Running,
    Done,
    Failed(Error),
}

/// The calls of one XRT API for one compute unit. Every `Handle` parameter is a buffer that the
/// same driver created.
pub(super) trait UnitDriver: Send + 'static {
    fn allocate(&mut self, byte_count: usize, access: Access) -> Result<Handle>;

    /// Creates a buffer over `pages.data_range` without a host copy, and uploads it to the card.
    /// Returns `None` if the library rejects the pages.
    ///
    /// # Safety
    ///
    /// `pages` must stay mapped, and `pages.data_range` unmodified, until the buffer is dropped.
    unsafe fn wrap(&mut self, pages: HostPages) -> Result<Option<DeviceBuffer>>;

    fn upload(&mut self, buffer: &Handle, bytes: &[u8]) -> Result<()>;

    fn download(&mut self, buffer: &Handle, bytes: &mut [u8]) -> Result<()>;

    fn set_word(&mut self, argument_index: u32, word: u32) -> Result<()>;

    fn set_buffer(&mut self, argument_index: u32, buffer: &Handle) -> Result<()>;

    fn start(&mut self) -> Result<()>;

    /// Waits up to `timeout` for the run to finish. After an error the kernel may still be running.
    fn poll(&mut self, timeout: Duration) -> Result<RunState>;

    /// Recreates the objects that a failed run may have left in an invalid state.
    fn recover_after_failure(&mut self) -> Result<()>;
}

pub(super) struct Connection<Driver: UnitDriver> {
    name: &'static str,
    timeout: Duration,
    /// The buffers are released before the driver. Both are leaked if the kernel may still be
    /// running.
    resources: ManuallyDrop<(HashMap<BufferId, DeviceBuffer>, Driver)>,
    last_buffer_id: u64,
    is_running: bool,
    host_memory: bool,
    can_wrap: bool,
}

impl<Driver: UnitDriver> Connection<Driver> {
    pub fn new_boxed(driver: Driver, config: &UnitConfig) -> Box<dyn Platform> {
        Box::new(Self {
            name: config.api.into(),
            timeout: config.timeout,
            resources: ManuallyDrop::new((HashMap::new(), driver)),
            last_buffer_id: 0,
            is_running: false,
            host_memory: config.host_memory,
            // A kernel can access only host memory that XRT allocated.
            can_wrap: !config.host_memory,
        })
    }

    fn driver(&mut self) -> &mut Driver {
        &mut self.resources.1
    }

    fn register_buffer(&mut self, device_buffer: DeviceBuffer) -> BufferId {
        self.last_buffer_id += 1;
        self.resources.0.insert(BufferId(self.last_buffer_id), device_buffer);
        BufferId(self.last_buffer_id)
    }

    fn resolve_buffer(&mut self, buffer: BufferId) -> Result<(&mut Driver, &Handle)> {
        let (buffers, driver) = &mut *self.resources;
        let device_buffer = buffers
            .get(&buffer)
            .ok_or_else(|| device_error(format_args!("buffer {} does not exist", buffer.0)))?;
        Ok((driver, &device_buffer.handle))
    }

    fn poll(&mut self, timeout: Duration) -> Result<RunState> {
        let state = self.driver().poll(timeout)?;
        self.is_running = matches!(state, RunState::Running);
        Ok(state)
    }
}

impl<Driver: UnitDriver> Platform for Connection<Driver> {
    fn name(&self) -> &str {
        self.name
    }

    /// Reports no limit. Only a row larger than a chunk can approach the size of a memory bank, and
    /// its allocation then fails.
    fn memory_bytes(&self) -> usize {
        usize::MAX
    }

    fn allocate(&mut self, byte_count: usize, _: usize, access: Access) -> Result<BufferId> {
        // A kernel reads complete beats, and neither API can create an empty buffer.
        let byte_count = byte_count.max(1).next_multiple_of(get_page_size());
        let handle = match self.driver().allocate(byte_count, access) {
            Err(source) if self.host_memory => return Err(host_memory_error(byte_count, source)),
            result => result?,
        };
        Ok(self.register_buffer(DeviceBuffer { handle, _parent: None }))
    }

    unsafe fn wrap(&mut self, bytes: &[u8]) -> Result<Option<BufferId>> {
        if !self.can_wrap || bytes.is_empty() {
            return Ok(None);
        }
        let page_offset = bytes.as_ptr().addr() % get_page_size();
        let pages = HostPages {
            start: bytes.as_ptr().wrapping_sub(page_offset).cast_mut().cast(),
            length: (page_offset + bytes.len()).next_multiple_of(get_page_size()),
            data_range: page_offset..page_offset + bytes.len(),
        };
        // SAFETY: the caller guarantees that `bytes` stays mapped and unmodified, and memory is
        // mapped in units of pages.
        let device_buffer = unsafe { self.driver().wrap(pages) }?;
        // Do not retry after a rejection, because XRT prints a message for each. The device driver
        // rejects read-only pages, and some cards reject all host pages.
        self.can_wrap = device_buffer.is_some();
        Ok(device_buffer.map(|device_buffer| self.register_buffer(device_buffer)))
    }

    fn free(&mut self, buffer: BufferId) {
        self.resources.0.remove(&buffer);
    }

    fn upload(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<()> {
        self.resolve_buffer(buffer).and_then(|(driver, buffer)| driver.upload(buffer, bytes))
    }

    fn download(&mut self, buffer: BufferId, bytes: &mut [u8]) -> Result<()> {
        self.resolve_buffer(buffer).and_then(|(driver, buffer)| driver.download(buffer, bytes))
    }

    fn start(&mut self, arguments: &[Argument]) -> Result<()> {
        for (index, &argument) in (0..).zip(arguments) {
            match argument {
                Argument::Word(word) => self.driver().set_word(index, word)?,
                Argument::Buffer(buffer) => {
                    self.resolve_buffer(buffer)
                        .and_then(|(driver, buffer)| driver.set_buffer(index, buffer))?;
                }
            }
        }
        self.driver().start()?;
        self.is_running = true;
        Ok(())
    }

    fn wait(&mut self, launch_timeout: &Timeout) -> Result<Option<u64>> {
        let (start_time, timeout) = (Instant::now(), self.timeout);
        while start_time.elapsed() < timeout {
            launch_timeout.check_expiry(0)?;
            match self.poll(POLL_TIMEOUT.min(timeout))? {
                RunState::Running => {}
                RunState::Done => return Ok(None),
                RunState::Failed(error) => return Err(error),
            }
        }
        Err(timeout_error(format_args!("timed out: the kernel has not finished after {timeout:?}")))
    }

    /// Neither API can abort a run, so this fails until the previous run has finished.
    fn reset(&mut self) -> Result<()> {
        if self.is_running && matches!(self.poll(POLL_TIMEOUT)?, RunState::Running) {
            return Err(timeout_error("the kernel still has not finished an earlier launch"));
        }
        self.driver().recover_after_failure()
    }
}

impl<Driver: UnitDriver> Drop for Connection<Driver> {
    fn drop(&mut self) {
        if !self.is_running {
            // SAFETY: `resources` is not accessed after `drop`.
            unsafe { ManuallyDrop::drop(&mut self.resources) };
        }
    }
}

fn timeout_error(message: impl std::fmt::Display) -> Error {
    let help = "recover an unresponsive card with `xrt-smi reset` (`xbutil` before XRT 2.18)";
    Error::Device(Diagnostic::new(message.to_string()).with_help(help))
}

fn host_memory_error(byte_count: usize, source: Error) -> Error {
    let message = format!("cannot allocate {byte_count} bytes of the card's host memory");
    let help = "reserve host memory with `sudo xrt-smi configure --host-mem --device BDF --size 1G \
                enable` (`xbutil` before XRT 2.18)";
    Error::Device(Diagnostic::new(message).with_source(source).with_help(help))
}

fn get_page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions, and POSIX requires `_SC_PAGESIZE`.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
