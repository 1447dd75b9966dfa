//! The card back end for XRT's C API, whose functions catch C++ exceptions, print them, and return
//! null or -1.

mod open_handles;

use std::ffi::{CString, c_int, c_uint};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use libloading::os::unix::{self, RTLD_GLOBAL, RTLD_NOW};

use self::open_handles::{HandleKind, register_exit_handler, register_handle};
use super::bindings::*;
use super::connection::{Connection, DeviceBuffer, HostPages, RunState, UnitConfig, UnitDriver};
use super::xclbin::{Uuid, Xclbin};
use super::{Card, Library, device_error};
use crate::device::{Access, Platform};
use crate::handle::Handle;
use crate::opencl::XrtInstallation;
use crate::{Error, Result};

/// Calls a function that returns 0 for success.
macro_rules! call_checked {
    ($xrt:expr, $function:ident $arguments:tt) => {
        (($xrt.$function)$arguments == 0)
            .then_some(())
            .ok_or_else(|| call_error(stringify!($function)))
    };
}

/// Calls a function that returns null, or a new handle of the given kind.
macro_rules! open_handle {
    ($xrt:expr, $function:ident $arguments:tt, $kind:ident) => {
        register_handle($xrt, ($xrt.$function)$arguments, HandleKind::$kind)
            .ok_or_else(|| call_error(stringify!($function)))
    };
}

/// `xrt::system::enumerate_devices()`. The C API has no function that counts the cards: `xclProbe`
/// has hidden visibility since XRT 2.17. `scripts/xrt-abi.sh` checks this name.
const ENUMERATE_DEVICES_SYMBOL: &str = "_ZN3xrt6system17enumerate_devicesEv";

pub(super) struct NativeLibrary {
    xrt: &'static Xrt,
    /// Throws if XRT cannot load its shim library, which `load` has already loaded.
    enumerate_devices: unsafe extern "C-unwind" fn() -> c_uint,
    /// An emulation shim has at least one card, but the no-op shim and XRT 2.13's hardware
    /// emulation shim enumerate none.
    min_card_count: u32,
}

impl NativeLibrary {
    /// Loads XRT's libraries with the flags that XRT itself uses. They are never unloaded, because
    /// they have threads and static state.
    pub fn load(installation: &XrtInstallation) -> Result<Self> {
        static LOADED: OnceLock<Xrt> = OnceLock::new();
        let XrtInstallation { core, shim, is_emulated } = installation;
        let load_error = |path: &Path, cause: libloading::Error| {
            let detail = std::error::Error::source(&cause).unwrap_or(&cause);
            device_error(format_args!("cannot load {}: {detail}", path.display()))
        };
        let open_library = |path: &Path| {
            // SAFETY: XRT's initializers require only the environment that `XrtInstallation` has
            // validated.
            let library = unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL) };
            library.map(ManuallyDrop::new).map_err(|cause| load_error(path, cause))
        };
        let core_library = open_library(core)?;
        open_library(shim)?;
        // SAFETY: the signatures are from XRT's headers.
        unsafe {
            let xrt = Xrt::new(core).map_err(|cause| load_error(core, cause))?;
            let symbol = core_library.get(ENUMERATE_DEVICES_SYMBOL);
            let enumerate_devices = *symbol.map_err(|cause| load_error(core, cause))?;
            let min_card_count = u32::from(*is_emulated);
            Ok(Self { xrt: LOADED.get_or_init(|| xrt), enumerate_devices, min_card_count })
        }
    }

    /// Returns the UUID of the xclbin loaded into the card at `card_index`, or `None` if the query
    /// fails.
    pub fn get_loaded_uuid(&self, card_index: u32) -> Option<Uuid> {
        let (xrt, mut uuid) = (self.xrt, Uuid::default());
        // SAFETY: `device` is open, and `uuid` has the 16 bytes of a `xuid_t`.
        unsafe {
            let device = open_handle!(xrt, xrtDeviceOpen(card_index), Device).ok()?;
            call_checked!(xrt, xrtDeviceGetXclbinUUID(device.raw(), uuid.as_mut_ptr())).ok()?;
        }
        Some(uuid)
    }
}

impl Library for NativeLibrary {
    fn list_cards(&self) -> Vec<String> {
        // SAFETY: the function has no parameters, and XRT is never unloaded.
        let card_count = unsafe { (self.enumerate_devices)() }.max(self.min_card_count);
        (0..card_count).map(|card_index| format!("XRT device {card_index}")).collect()
    }

    fn load_xclbin(&self, card_index: u32, xclbin: &Xclbin) -> Result<Arc<dyn Card>> {
        let (xrt, path) = (self.xrt, xclbin.path.as_os_str().as_bytes());
        let path = CString::new(path).map_err(device_error)?;
        // SAFETY: `path` is NUL-terminated, and the xclbin header has been validated.
        unsafe {
            let device = open_handle!(xrt, xrtDeviceOpen(card_index), Device)?;
            call_checked!(xrt, xrtDeviceLoadXclbinFile(device.raw(), path.as_ptr()))?;
            Ok(Arc::new(Device { xrt, device, uuid: xclbin.uuid }))
        }
    }
}

struct Device {
    xrt: &'static Xrt,
    device: Handle,
    uuid: Uuid,
}

impl Card for Device {
    fn connect(self: Arc<Self>, config: UnitConfig) -> Result<Box<dyn Platform>> {
        let (xrt, device, mut uuid) = (self.xrt, self.device.raw(), self.uuid);
        // SAFETY: `device` and `kernel` are open, `name` is NUL-terminated, and XRT validates
        // argument indices.
        let driver = unsafe {
            let name = config.qualified_name.as_ptr();
            let kernel =
                open_handle!(xrt, xrtPLKernelOpen(device, uuid.as_mut_ptr(), name), Kernel)
                    .map_err(|cause| config.mismatch_error(cause))?;
            for (index, register) in (0..).zip(&config.registers) {
                if xrt.xrtKernelArgOffset(kernel.raw(), index) != register.offset {
                    return Err(config.mismatch_error(format!(
                        "argument {} is not at offset {:#x}",
                        register.name, register.offset
                    )));
                }
            }
            let bank =
                xrt.xrtKernelArgGroupId(kernel.raw(), config.find_buffer_argument() as c_int);
            let bank = bank.try_into().map_err(|_| call_error("xrtKernelArgGroupId"))?;
            let run = open_handle!(xrt, xrtRunOpen(kernel.raw()), Run)?;
            let flags = if config.host_memory { XRT_BO_FLAGS_HOST_ONLY.into() } else { 0 };
            NativeDriver { xrt, run, kernel, card: self, bank, flags }
        };
        register_exit_handler();
        Ok(Connection::new_boxed(driver, &config))
    }
}

/// The XRT objects for one compute unit. The field order is the close order.
struct NativeDriver {
    xrt: &'static Xrt,
    run: Handle,
    kernel: Handle,
    card: Arc<Device>,
    bank: xrtMemoryGroup,
    flags: xrtBufferFlags,
}

impl NativeDriver {
    fn sync_buffer(
        &self,
        buffer: &Handle,
        direction: xclBOSyncDirection,
        byte_count: usize,
    ) -> Result<()> {
        // SAFETY: `buffer` is open, and the device driver validates `byte_count`.
        unsafe { call_checked!(self.xrt, xrtBOSync(buffer.raw(), direction, byte_count, 0)) }
    }
}

impl UnitDriver for NativeDriver {
    fn allocate(&mut self, byte_count: usize, _: Access) -> Result<Handle> {
        let device = self.card.device.raw();
        // SAFETY: `device` is open while `self.card` exists.
        unsafe {
            open_handle!(self.xrt, xrtBOAlloc(device, byte_count, self.flags, self.bank), Buffer)
        }
    }

    unsafe fn wrap(
        &mut self,
        HostPages { start, length, data_range }: HostPages,
    ) -> Result<Option<DeviceBuffer>> {
        let (xrt, device) = (self.xrt, self.card.device.raw());
        // SAFETY: the caller guarantees that the pages stay mapped, and a wrapped buffer is never
        // synced from the device.
        let wrapped = unsafe {
            open_handle!(xrt, xrtBOAllocUserPtr(device, start, length, 0, self.bank), Buffer)
                .and_then(|pages| {
                    let sub_buffer = open_handle!(
                        xrt,
                        xrtBOSubAlloc(pages.raw(), data_range.len(), data_range.start),
                        Buffer
                    );
                    Ok((sub_buffer?, pages))
                })
        };
        let Ok((handle, pages)) = wrapped else { return Ok(None) };
        let upload_result = self.sync_buffer(&pages, XCL_BO_SYNC_BO_TO_DEVICE, length);
        let device_buffer = DeviceBuffer { handle, _parent: Some(pages) };
        upload_result.map(|()| Some(device_buffer))
    }

    fn upload(&mut self, buffer: &Handle, bytes: &[u8]) -> Result<()> {
        // SAFETY: the call reads exactly `bytes`, and fails if their length exceeds the buffer
        // size.
        unsafe {
            call_checked!(self.xrt, xrtBOWrite(buffer.raw(), bytes.as_ptr().cast(), bytes.len(), 0))
        }?;
        self.sync_buffer(buffer, XCL_BO_SYNC_BO_TO_DEVICE, bytes.len())
    }

    fn download(&mut self, buffer: &Handle, bytes: &mut [u8]) -> Result<()> {
        self.sync_buffer(buffer, XCL_BO_SYNC_BO_FROM_DEVICE, bytes.len())?;
        // SAFETY: the call writes exactly `bytes`, and fails if their length exceeds the buffer
        // size.
        unsafe {
            call_checked!(
                self.xrt,
                xrtBORead(buffer.raw(), bytes.as_mut_ptr().cast(), bytes.len(), 0)
            )
        }
    }

    fn set_word(&mut self, argument_index: u32, word: u32) -> Result<()> {
        // SAFETY: the argument at `argument_index` is a 32-bit scalar, because `connect` verified
        // the argument offsets.
        unsafe {
            call_checked!(self.xrt, xrtRunSetArg(self.run.raw(), argument_index as c_int, word))
        }
    }

    fn set_buffer(&mut self, argument_index: u32, buffer: &Handle) -> Result<()> {
        // SAFETY: the argument at `argument_index` is a buffer, for which XRT expects a buffer
        // handle and validates it.
        unsafe {
            call_checked!(
                self.xrt,
                xrtRunSetArg(self.run.raw(), argument_index as c_int, buffer.raw())
            )
        }
    }

    fn start(&mut self) -> Result<()> {
        // SAFETY: every argument is set, and the buffers outlive the run.
        unsafe { call_checked!(self.xrt, xrtRunStart(self.run.raw())) }
    }

    fn poll(&mut self, timeout: Duration) -> Result<RunState> {
        // A timeout of 0 would block indefinitely.
        let timeout_ms = timeout.as_millis().clamp(1, i32::MAX as u128) as u32;
        // SAFETY: the run is open and has been started.
        let wait_state = unsafe { self.xrt.xrtRunWaitFor(self.run.raw(), timeout_ms) };
        if wait_state == ERT_CMD_STATE_COMPLETED {
            return Ok(RunState::Done);
        }
        // `xrtRunWaitFor` also returns TIMEOUT or ABORT if the wait itself times out or fails, so
        // query the state of the run.
        // SAFETY: the run is open and has been started.
        let description = match unsafe { self.xrt.xrtRunState(self.run.raw()) } {
            ERT_CMD_STATE_COMPLETED => return Ok(RunState::Done),
            ..ERT_CMD_STATE_COMPLETED | ERT_CMD_STATE_SUBMITTED => {
                let is_wait_successful = wait_state != ERT_CMD_STATE_ABORT;
                return is_wait_successful
                    .then_some(RunState::Running)
                    .ok_or(call_error("xrtRunWaitFor"));
            }
            ERT_CMD_STATE_ABORT => "was aborted",
            ERT_CMD_STATE_TIMEOUT | ERT_CMD_STATE_NORESPONSE => {
                "received no response from the card"
            }
            _ => "failed",
        };
        Ok(RunState::Failed(device_error(format_args!(
            "the run {description}; check `dmesg` for the cause"
        ))))
    }

    /// Reopens the run, because XRT permanently treats a run whose start failed as busy.
    fn recover_after_failure(&mut self) -> Result<()> {
        // SAFETY: the kernel is open.
        self.run = unsafe { open_handle!(self.xrt, xrtRunOpen(self.kernel.raw()), Run) }?;
        Ok(())
    }
}

fn call_error(function: &str) -> Error {
    device_error(format_args!(
        "{function} failed; see XRT's message on standard error for the cause"
    ))
}
