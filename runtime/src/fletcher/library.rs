//! Bindings to a Fletcher platform library, `libfletcher_NAME.so`.

use std::ffi::{CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use crate::{Diagnostic, Error, Result, environment};

/// The names of the open platforms. A platform's state is global, so a process may open each only
/// once at a time.
static OPEN_PLATFORMS: Mutex<Vec<String>> = Mutex::new(Vec::new());

type Status = u64;

/// The variable that specifies the GUID of the accelerator that an OPAE platform opens.
const AFU_ID_VARIABLE: &str = "FLETCHGEN_AFU_ID";

/// The argument of `platformInit` for the OPAE platforms, which reject a null pointer.
#[repr(C)]
struct OpaeOptions {
    guid: *const c_char,
}

/// An initialized platform library. Device addresses are integers.
pub(super) struct Library {
    name: String,
    terminate: unsafe extern "C" fn(*mut c_void) -> Status,
    write_mmio: unsafe extern "C" fn(u64, u32) -> Status,
    read_mmio: unsafe extern "C" fn(u64, *mut u32) -> Status,
    prepare_host_buffer: unsafe extern "C" fn(*const u8, *mut u64, i64, *mut c_int) -> Status,
    free: unsafe extern "C" fn(u64) -> Status,
    copy_to_device: unsafe extern "C" fn(*const u8, u64, i64) -> Status,
    copy_to_host: unsafe extern "C" fn(u64, *mut u8, i64) -> Status,
    _library: libloading::Library,
}

impl Library {
    pub fn open(name: &str) -> Result<Self> {
        let mut open_names = OPEN_PLATFORMS.lock().unwrap_or_else(PoisonError::into_inner);
        if open_names.iter().any(|open_name| open_name == name) {
            return Err(Error::Device(
                format!("fletcher:{name} is already in use in this process").into(),
            ));
        }
        let file_name = format!("libfletcher_{name}.so");
        let load_error = |cause: libloading::Error| {
            let detail =
                std::error::Error::source(&cause).map_or(cause.to_string(), ToString::to_string);
            let help = "install the library, or add its directory to LD_LIBRARY_PATH";
            Error::Device(
                Diagnostic::new(format!("cannot load {file_name}: {detail}")).with_help(help),
            )
        };
        // SAFETY: the user selected the library as a Fletcher platform, and the signatures match
        // Fletcher's platform API.
        unsafe {
            let library = libloading::Library::new(&file_name).map_err(load_error)?;
            let init: unsafe extern "C" fn(*mut c_void) -> Status =
                *library.get("platformInit").map_err(load_error)?;
            let terminate = *library.get("platformTerminate").map_err(load_error)?;
            let write_mmio = *library.get("platformWriteMMIO").map_err(load_error)?;
            let read_mmio = *library.get("platformReadMMIO").map_err(load_error)?;
            let prepare_host_buffer =
                *library.get("platformPrepareHostBuffer").map_err(load_error)?;
            let free = *library.get("platformDeviceFree").map_err(load_error)?;
            let copy_to_device = *library.get("platformCopyHostToDevice").map_err(load_error)?;
            let copy_to_host = *library.get("platformCopyDeviceToHost").map_err(load_error)?;
            initialize_platform(name, init)?;
            let name = open_names.push_mut(name.to_owned()).clone();
            Ok(Self {
                name,
                terminate,
                write_mmio,
                read_mmio,
                prepare_host_buffer,
                free,
                copy_to_device,
                copy_to_host,
                _library: library,
            })
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Writes `value` to the register at byte `offset`. The platform API takes a 32-bit register
    /// index.
    pub fn write_register(&mut self, offset: u32, value: u32) -> Result<()> {
        // SAFETY: the platform is initialized, and the function takes no pointers.
        check_status(&self.name, "platformWriteMMIO", unsafe {
            (self.write_mmio)((offset / 4).into(), value)
        })
    }

    pub fn read_register(&mut self, offset: u32) -> Result<u32> {
        let mut value = 0;
        // SAFETY: `value` is valid for a 32-bit write.
        let status = unsafe { (self.read_mmio)((offset / 4).into(), &mut value) };
        check_status(&self.name, "platformReadMMIO", status).map(|()| value)
    }

    /// Returns the device address for `bytes`, and whether it refers to a copy in device memory.
    ///
    /// # Safety
    ///
    /// If no copy is made, the device accesses `bytes` directly, so `bytes` must outlive all device
    /// accesses.
    pub unsafe fn prepare_host_buffer(&mut self, bytes: &mut [u8]) -> Result<(u64, bool)> {
        let (mut address, mut is_copy) = (0, 0);
        // SAFETY: the pointers are valid during the call, and the caller guarantees that `bytes`
        // outlives later device accesses.
        let status = unsafe {
            (self.prepare_host_buffer)(
                bytes.as_mut_ptr(),
                &mut address,
                bytes.len() as i64,
                &mut is_copy,
            )
        };
        check_status(&self.name, "platformPrepareHostBuffer", status)
            .map(|()| (address, is_copy != 0))
    }

    /// # Safety
    ///
    /// `address` must refer to a live copy in device memory, or to a live mapping of host memory.
    pub unsafe fn free(&mut self, address: u64) {
        // SAFETY: the caller guarantees that `address` is live. A failure is unrecoverable, so the
        // status is ignored.
        unsafe { (self.free)(address) };
    }

    /// # Safety
    ///
    /// `address` must refer to a live copy in device memory of at least `bytes.len()` bytes.
    pub unsafe fn upload(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: `bytes` is readable, and the caller guarantees that `address` is valid for its
        // length.
        let status = unsafe { (self.copy_to_device)(bytes.as_ptr(), address, bytes.len() as i64) };
        check_status(&self.name, "platformCopyHostToDevice", status)
    }

    /// # Safety
    ///
    /// `address` must refer to a live copy in device memory of at least `bytes.len()` bytes.
    pub unsafe fn download(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: `bytes` is writable, and the caller guarantees that `address` is valid for its
        // length.
        let status =
            unsafe { (self.copy_to_host)(address, bytes.as_mut_ptr(), bytes.len() as i64) };
        check_status(&self.name, "platformCopyDeviceToHost", status)
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the platform was initialized in `open`, and is not used after `drop`.
        unsafe { (self.terminate)(null_mut()) };
        OPEN_PLATFORMS
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .retain(|name| *name != self.name);
    }
}

/// Calls `init` with the argument that the platform `name` expects.
///
/// # Safety
///
/// `init` must be the `platformInit` of that platform.
unsafe fn initialize_platform(
    name: &str,
    init: unsafe extern "C" fn(*mut c_void) -> Status,
) -> Result<()> {
    if !name.starts_with("opae") {
        // SAFETY: a null pointer selects the platform's default options.
        return check_status(name, "platformInit", unsafe { init(null_mut()) });
    }
    let guid = environment::get_setting(AFU_ID_VARIABLE).ok_or_else(|| {
        let message = format!("fletcher:{name} requires the GUID of the accelerator to open");
        let help = format!("set {AFU_ID_VARIABLE} to the accelerator-type-uuid of the AFU");
        Error::InvalidArgument(Diagnostic::new(message).with_help(help))
    })?;
    let guid = CString::new(guid.into_vec()).expect("an environment variable contains no NUL");
    let mut options = OpaeOptions { guid: guid.as_ptr() };
    // SAFETY: `options` has the layout of the platform's `platform_init`, and the platform reads
    // `guid` only during the call.
    check_status(name, "platformInit", unsafe { init((&raw mut options).cast()) })
}

fn check_status(name: &str, function: &str, status: Status) -> Result<()> {
    let cause = match status {
        0 => return Ok(()),
        2 => "finds no device",
        3 => "is out of device memory",
        _ => "failed",
    };
    Err(Error::Device(format!("{function} of fletcher:{name} {cause} (status {status})").into()))
}
