//! Enumerates and opens OpenCL devices.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use opencl3::device::{CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::ClError;

use super::nvidia::HostBufferAllocator;
use super::nvidia_icd::{self, DriverStatus};
use crate::handle::Handle;
use crate::opencl::{self, create_device_context, create_in_order_queue, map_opencl_error};
use crate::{Diagnostic, Error, Result};

/// An OpenCL device that can compile kernels.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// The device name that the driver reports.
    pub name: String,
    /// Whether the device is a GPU. Any other device is a CPU.
    pub is_gpu: bool,
    device: Device,
}

/// Returns the usable devices: GPUs before CPUs, and dedicated memory before unified memory.
///
/// # Errors
///
/// Returns [`Error::Device`] if OpenCL cannot be loaded, or if it has no usable device.
pub fn list_devices() -> Result<Vec<DeviceInfo>> {
    // While one thread initializes PoCL, PoCL reports no devices to other threads.
    static ENUMERATION_LOCK: Mutex<()> = Mutex::new(());
    let _guard = ENUMERATION_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let device_types = CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU;
    let registered_platforms = opencl::list_platforms()?;
    let nvidia_status = DriverStatus::probe(&registered_platforms);
    let platforms = registered_platforms.into_iter().chain(nvidia_status.platform());
    // XRT has neither device type, and would print a message to standard error if it were queried.
    let platforms = platforms.filter(|platform| !opencl::is_xilinx(platform));
    let device_ids = platforms.flat_map(|platform| platform.get_devices(device_types)).flatten();
    let mut usable_devices = Vec::from_iter(device_ids.map(Device::new).filter_map(|device| {
        (device.compiler_available().ok()? && device.endian_little().ok()?).then_some(())?;
        let is_gpu = device.dev_type().ok()? & device_types == CL_DEVICE_TYPE_GPU;
        Some(DeviceInfo { name: device.name().ok()?, is_gpu, device })
    }));
    usable_devices
        .sort_by_key(|info| (!info.is_gpu, info.device.host_unified_memory().unwrap_or(true)));
    if usable_devices.is_empty() {
        let help = match nvidia_status {
            DriverStatus::Unusable(error) => &error.to_string(),
            _ => "install your GPU's OpenCL driver, or PoCL (Debian: apt install pocl-opencl-icd)",
        };
        return Err(Error::Device(Diagnostic::new("OpenCL finds no device").with_help(help)));
    }
    Ok(usable_devices)
}

/// Reports that NVIDIA's OpenCL driver was loaded without an ICD file, or why it is unusable.
/// Returns `None` if the driver is registered, or if the machine has no NVIDIA GPU.
pub fn diagnose_nvidia_driver() -> Option<String> {
    DriverStatus::probe(&opencl::list_platforms().ok()?).into_message()
}

/// Returns whether Linux has a GPU driver and may have an OpenCL driver. OpenCL is not queried,
/// because that loads every driver, which takes longer than most queries.
pub(crate) fn may_be_available() -> bool {
    let device_nodes = ["/dev/kfd", "/dev/dri/renderD128", "/dev/dxg"];
    let has_gpu_node = device_nodes.iter().any(|node| Path::new(node).exists());
    nvidia_icd::has_kernel_driver() || (has_gpu_node && opencl::get_vendors_directory().exists())
}

/// An open device. The handles are released in declaration order.
pub(super) struct Context {
    /// The command queue for operations that are not part of a launch.
    pub queue: Handle,
    pub handle: Handle,
    pub device: Device,
    pub name: String,
    pub host_allocator: Option<HostBufferAllocator>,
}

impl Context {
    pub fn open(device_index: usize) -> Result<Self> {
        let usable_devices = list_devices()?;
        let Some(DeviceInfo { name, device, .. }) = usable_devices.get(device_index).cloned()
        else {
            let max_index = usable_devices.len() - 1;
            let message = format!(
                "there is no OpenCL device {device_index}: the maximum index is {max_index}"
            );
            return Err(Error::Device(message.into()));
        };
        let handle = create_device_context(device, "open the device")?;
        let queue = create_in_order_queue(&handle, device)?;
        let host_allocator = HostBufferAllocator::from_device(device);
        Ok(Self { queue, handle, device, name, host_allocator })
    }

    pub fn create_command_queue(&self) -> Result<Handle> {
        create_in_order_queue(&self.handle, self.device)
    }

    /// Returns the maximum size of a buffer in bytes.
    pub fn get_max_buffer_bytes(&self) -> Result<usize> {
        let max_bytes = (self.device.max_mem_alloc_size())
            .map_err(|ClError(code)| map_opencl_error("query the maximum buffer size")(code))?;
        Ok(max_bytes as usize)
    }
}
