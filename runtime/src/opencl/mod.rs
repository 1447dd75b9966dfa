//! OpenCL calls shared by the Xilinx card back end and the GPU back end.

#[cfg(unix)]
mod xrt_installation;

use std::ffi::c_void;
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use opencl3::command_queue::{create_command_queue, release_command_queue};
use opencl3::context::context::{create_context, release_context};
use opencl3::device::Device;
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::event::{self, CL_COMPLETE, release_event};
use opencl3::kernel::set_kernel_arg;
use opencl3::platform::{Platform, get_platforms};
use opencl3::types::{cl_event, cl_int};

#[cfg(unix)]
pub(crate) use self::xrt_installation::XrtInstallation;
use crate::handle::Handle;
use crate::{Diagnostic, Error, Result};

/// Returns the directory of the ICD files that register drivers with the ICD loader.
pub(crate) fn get_vendors_directory() -> PathBuf {
    get_vendors_override().unwrap_or_else(|| "/etc/OpenCL/vendors".into())
}

/// Returns `OCL_ICD_VENDORS`, with which a user selects the drivers to load.
pub(crate) fn get_vendors_override() -> Option<PathBuf> {
    std::env::var_os("OCL_ICD_VENDORS").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Returns an error in a process that was forked after OpenCL was first used. The driver's threads
/// do not exist in the child, so its calls would hang.
pub(crate) fn check_not_forked() -> Result<()> {
    static INITIAL_PROCESS_ID: OnceLock<u32> = OnceLock::new();
    let fork_error = || Error::Device("OpenCL was opened before this process was forked".into());
    (*INITIAL_PROCESS_ID.get_or_init(std::process::id) == std::process::id())
        .then_some(())
        .ok_or_else(fork_error)
}

/// Loads the system's ICD loader and returns its platforms.
pub(crate) fn list_platforms() -> Result<Vec<Platform>> {
    check_not_forked()?;
    #[cfg(unix)]
    XrtInstallation::validate_if_registered(&get_vendors_directory())?;
    match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            let help = "install an ICD loader (Debian: apt install ocl-icd-libopencl1)";
            Err(Error::Device(Diagnostic::new("cannot load libOpenCL.so.1").with_help(help)))
        }
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Ok(Vec::new()),
        platforms => {
            platforms.map_err(|ClError(code)| map_opencl_error("list the platforms")(code))
        }
    }
}

pub(crate) fn is_xilinx(platform: &Platform) -> bool {
    platform.name().is_ok_and(|name| name == "Xilinx")
}

/// Creates a context that contains only `device`. `operation` names the step in an error message.
pub(crate) fn create_device_context(device: Device, operation: &str) -> Result<Handle> {
    let context = create_context(&[device.id()], null(), None, null_mut());
    // SAFETY: `context` is an error or a new context that nothing else owns.
    unsafe { take_ownership(context, release_context, operation) }
}

/// Creates an in-order command queue on `device`. Transfers and runs overlap because each launch
/// queue has its own command queue.
pub(crate) fn create_in_order_queue(context: &Handle, device: Device) -> Result<Handle> {
    // SAFETY: `device` belongs to `context`, and nothing else owns the new queue.
    unsafe {
        let queue = create_command_queue(context.raw(), device.id(), 0);
        take_ownership(queue, release_command_queue, "create a command queue")
    }
}

/// Wraps `created` in a [`Handle`] that calls `release` when it is dropped.
///
/// # Safety
///
/// `created` must be an error, or a new object of the type that `release` accepts.
pub(crate) unsafe fn take_ownership(
    created: Result<*mut c_void, cl_int>,
    release: unsafe fn(*mut c_void) -> Result<(), cl_int>,
    operation: &str,
) -> Result<Handle> {
    // SAFETY: the handle calls `release` once, and the caller guarantees that it matches the
    // object.
    Ok(Handle::new(created.map_err(map_opencl_error(operation))?, move |raw| unsafe {
        release(raw)
    }))
}

/// Waits for the transfer `enqueued` and checks its event status, because XRT's blocking calls
/// return success even if the transfer failed.
///
/// # Safety
///
/// `enqueued` must be an error, or a new event.
pub(crate) unsafe fn wait_for_transfer(
    enqueued: Result<cl_event, cl_int>,
    operation: &str,
) -> Result<()> {
    // SAFETY: the caller guarantees that `enqueued` is an error or a new event.
    let event = unsafe { take_ownership(enqueued, release_event, operation) }?;
    let wait_result = event::wait_for_events(&[event.raw()]);
    match get_event_status(&event)? {
        CL_COMPLETE => wait_result.map_err(map_opencl_error(operation)),
        code => Err(map_opencl_error(operation)(code)),
    }
}

/// Returns the execution status of `event`, which is negative if its command failed.
pub(crate) fn get_event_status(event: &Handle) -> Result<cl_int> {
    let status = event::get_event_info(event.raw(), event::CL_EVENT_COMMAND_EXECUTION_STATUS);
    Ok(status.map_err(map_opencl_error("query the status of a command"))?.to_int())
}

/// Sets the argument of `kernel` at `index` to `value`.
///
/// # Safety
///
/// No other thread may use `kernel` during the call. If `value` is a buffer, it must not have been
/// released.
pub(crate) unsafe fn set_argument<T>(kernel: &Handle, index: u32, value: T) -> Result<()> {
    // SAFETY: OpenCL validates the size of `value`. The caller guarantees exclusive access to
    // `kernel` and that a buffer is live.
    unsafe { set_kernel_arg(kernel.raw(), index, size_of::<T>(), (&raw const value).cast()) }
        .map_err(map_opencl_error("set an argument"))
}

/// Returns a function that converts an OpenCL error code from `operation` into an [`Error`].
pub(crate) fn map_opencl_error(operation: &str) -> impl Fn(cl_int) -> Error {
    move |code| Error::Device(format!("OpenCL could not {operation}: {}", ClError(code)).into())
}
