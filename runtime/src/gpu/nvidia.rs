//! NVIDIA's `cl_nv_create_buffer` extension. Without it, the driver copies every buffer to the
//! device.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

use libloading::Library;
use opencl3::device::Device;
use opencl3::types::{cl_context, cl_int, cl_mem, cl_mem_flags, cl_platform_id};

const CL_MEM_LOCATION_HOST_NV: u64 = 1;

type CreateBuffer = unsafe extern "system" fn(
    cl_context,
    cl_mem_flags,
    u64,
    usize,
    *mut c_void,
    *mut cl_int,
) -> cl_mem;
/// The type of `clGetExtensionFunctionAddressForPlatform`, which opencl3 does not expose.
type GetFunctionAddress =
    unsafe extern "system" fn(cl_platform_id, *const c_char) -> Option<CreateBuffer>;

/// Allocates buffers that remain in host memory while kernels read them.
pub(super) struct HostBufferAllocator(CreateBuffer);

impl HostBufferAllocator {
    /// Returns `None` if `device` does not support the extension.
    pub fn from_device(device: Device) -> Option<Self> {
        device.extensions().ok()?.split(' ').find(|&name| name == "cl_nv_create_buffer")?;
        // SAFETY: opencl3 has already loaded this library and never unloads it, so the function
        // pointer stays valid. The function types are those of the OpenCL headers.
        unsafe {
            let loader = Library::new("libOpenCL.so.1").ok()?;
            let get_address = loader
                .get::<GetFunctionAddress>("clGetExtensionFunctionAddressForPlatform")
                .ok()?;
            get_address(device.platform().ok()?, c"clCreateBufferNV".as_ptr()).map(Self)
        }
    }

    /// # Safety
    ///
    /// `context` must be a valid context of the device that this allocator was created from.
    pub unsafe fn create_buffer(
        &self,
        context: cl_context,
        flags: cl_mem_flags,
        byte_count: usize,
    ) -> Result<cl_mem, cl_int> {
        let mut error_code = 0;
        // SAFETY: no host pointer is passed, and the caller guarantees that `context` is valid.
        let buffer = unsafe {
            self.0(context, flags, CL_MEM_LOCATION_HOST_NV, byte_count, null_mut(), &mut error_code)
        };
        if error_code == 0 { Ok(buffer) } else { Err(error_code) }
    }
}
