//! Loads NVIDIA's OpenCL driver when no ICD file registers it, as in most containers.
//!
//! An ICD loader forwards each call through the dispatch table of the call's first argument, so it
//! also supports a platform that it did not enumerate. Setting `OCL_ICD_FILENAMES` instead would
//! race with the host application's threads, and has no effect once the loader is initialized.

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::Library;
use opencl3::error_codes::ClError;
use opencl3::platform::Platform;
use opencl3::types::{cl_int, cl_platform_id, cl_uint};

const DRIVER_LIBRARY: &str = "libnvidia-opencl.so.1";
/// The first dispatch table entry of a driver that only works once a loader has initialized it.
const CL_ICD2_TAG_KHR: u64 = 0x4F50_454E_434C_3331;

type GetPlatformIds =
    unsafe extern "system" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
type GetExtensionFunctionAddress =
    unsafe extern "system" fn(*const c_char) -> Option<GetPlatformIds>;

#[derive(Debug, thiserror::Error)]
pub(super) enum DriverError {
    #[error(
        "NVIDIA's OpenCL driver cannot be loaded ({0}): install it (Debian: apt install \
         nvidia-opencl-icd), or start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility"
    )]
    NotLoaded(String),
    #[error("{DRIVER_LIBRARY} does not provide clIcdGetPlatformIDsKHR: reinstall NVIDIA's driver")]
    NoEntryPoint,
    #[error("{DRIVER_LIBRARY} reports no platform ({0}): check that nvidia-smi lists a GPU")]
    NoPlatform(ClError),
    #[error(
        "{DRIVER_LIBRARY} must be registered: write its name to /etc/OpenCL/vendors/nvidia.icd"
    )]
    RequiresRegistration,
}

/// The state of NVIDIA's OpenCL driver.
pub(super) enum DriverStatus {
    /// The ICD loader lists the driver, `OCL_ICD_VENDORS` selects the drivers, or there is no GPU.
    NotRequired,
    /// The driver was loaded directly.
    Unregistered(Platform),
    /// The driver could not be loaded. The error's message includes the remedy.
    Unusable(&'static DriverError),
}

impl DriverStatus {
    /// Loads the driver unless it is among the ICD loader's `registered` platforms.
    pub fn probe(registered: &[Platform]) -> Self {
        static DRIVER: LazyLock<Result<Platform, DriverError>> = LazyLock::new(load_driver);
        let is_nvidia =
            |platform: &Platform| platform.name().is_ok_and(|name| name == "NVIDIA CUDA");
        if crate::opencl::get_vendors_override().is_some() || registered.iter().any(is_nvidia) {
            return Self::NotRequired;
        }
        match &*DRIVER {
            Ok(platform) if registered.iter().any(|entry| entry.id() == platform.id()) => {
                Self::NotRequired
            }
            Ok(platform) => Self::Unregistered(*platform),
            Err(DriverError::NotLoaded(_)) if !has_kernel_driver() => Self::NotRequired,
            Err(error) => Self::Unusable(error),
        }
    }

    pub fn platform(&self) -> Option<Platform> {
        if let Self::Unregistered(platform) = self { Some(*platform) } else { None }
    }

    pub fn into_message(self) -> Option<String> {
        match self {
            Self::NotRequired => None,
            Self::Unregistered(_) => {
                Some(format!("{DRIVER_LIBRARY} is loaded directly, since no ICD file registers it"))
            }
            Self::Unusable(error) => Some(error.to_string()),
        }
    }
}

/// Returns whether NVIDIA's kernel driver exposes its control device.
pub(super) fn has_kernel_driver() -> bool {
    Path::new("/dev/nvidiactl").exists()
}

/// Returns the driver's only platform.
fn load_driver() -> Result<Platform, DriverError> {
    let describe_error = |error: libloading::Error| {
        std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
    };
    // SAFETY: an ICD loader would run the same initializers. The function types are those of
    // `cl_khr_icd`, which also requires that a platform begins with a pointer to its dispatch
    // table.
    unsafe {
        let library = Library::new(DRIVER_LIBRARY)
            .map_err(|error| DriverError::NotLoaded(describe_error(error)))?;
        let get_platform_ids = library
            .get::<GetExtensionFunctionAddress>("clGetExtensionFunctionAddress")
            .ok()
            .and_then(|get_address| get_address(c"clIcdGetPlatformIDsKHR".as_ptr()))
            .ok_or(DriverError::NoEntryPoint)?;
        // The driver may start threads from here on, so it is never unloaded.
        std::mem::forget(library);
        let mut platform_id: *mut c_void = null_mut();
        let code = get_platform_ids(1, &mut platform_id, null_mut());
        if code != 0 || platform_id.is_null() {
            return Err(DriverError::NoPlatform(ClError(code)));
        }
        if **platform_id.cast::<*const usize>() as u64 == CL_ICD2_TAG_KHR {
            return Err(DriverError::RequiresRegistration);
        }
        Ok(Platform::new(platform_id))
    }
}
