//! The card back end for XRT's OpenCL API, using opencl3 and the system's ICD loader.

use std::ffi::{c_uint, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl3::command_queue as queue;
use opencl3::device::{CL_DEVICE_TYPE_ACCELERATOR, Device};
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, release_event};
use opencl3::kernel::{self, release_kernel};
use opencl3::memory::{self, release_mem_object};
use opencl3::program::{self, release_program};
use opencl3::types::{CL_BLOCKING, cl_kernel, cl_mem_flags};

use super::bindings::{CL_MEM_EXT_PTR_XILINX, XCL_MEM_EXT_HOST_ONLY};
use super::connection::{Connection, DeviceBuffer, HostPages, RunState, UnitConfig, UnitDriver};
use super::xclbin::Xclbin;
use super::{Card, Library};

use crate::device::{Access, Platform};
use crate::handle::Handle;
use crate::opencl::{
    create_device_context, create_in_order_queue, get_event_status, is_xilinx, list_platforms,
    map_opencl_error, set_argument, take_ownership, wait_for_transfer,
};
use crate::{Diagnostic, Error, Result};

/// The accelerator devices of the Xilinx OpenCL platform.
pub(super) struct OpenClLibrary(Vec<Device>);

impl OpenClLibrary {
    pub fn load() -> Result<Self> {
        let xilinx_platform = list_platforms()?.into_iter().find(is_xilinx);
        let xilinx_platform = xilinx_platform.ok_or_else(|| {
            let message =
                "OpenCL has no Xilinx platform: there is no card, or XRT is not registered";
            let help = "/etc/OpenCL/vendors/xilinx.icd must name libxilinxopencl.so.2";
            Error::Device(Diagnostic::new(message).with_help(help))
        })?;
        let cards = xilinx_platform.get_devices(CL_DEVICE_TYPE_ACCELERATOR);
        let cards = cards.map_err(|ClError(code)| map_opencl_error("list the cards")(code))?;
        Ok(Self(cards.into_iter().map(Device::new).collect()))
    }
}

impl Library for OpenClLibrary {
    fn list_cards(&self) -> Vec<String> {
        self.0.iter().map(|card| card.name().unwrap_or_default()).collect()
    }

    fn load_xclbin(&self, card_index: u32, xclbin: &Xclbin) -> Result<Arc<dyn Card>> {
        let device = self.0[card_index as usize];
        let (context, devices) = (create_device_context(device, "open the card")?, &[device.id()]);
        // SAFETY: `device` belongs to `context`, the xclbin header has been validated, and nothing
        // else owns the new program.
        unsafe {
            let program =
                program::create_program_with_binary(context.raw(), devices, &[&xclbin.bytes]);
            let program = take_ownership(program, release_program, "load the xclbin")?;
            program::build_program(program.raw(), devices, c"", None, null_mut())
                .map_err(map_opencl_error("load the xclbin"))?;
            Ok(Arc::new(Program { program, context, device }))
        }
    }
}

/// An xclbin loaded into a card. The field order is the release order.
struct Program {
    program: Handle,
    context: Handle,
    device: Device,
}

impl Program {
    fn create_queue(&self) -> Result<Handle> {
        create_in_order_queue(&self.context, self.device)
    }
}

impl Card for Program {
    fn connect(self: Arc<Self>, config: UnitConfig) -> Result<Box<dyn Platform>> {
        let kernel = kernel::create_kernel(self.program.raw(), &config.qualified_name);
        // SAFETY: `kernel` is an error or a new kernel that nothing else owns.
        let kernel = unsafe { take_ownership(kernel, release_kernel, "create the kernel") };
        let kernel = kernel.map_err(|source| config.mismatch_error(source))?;
        let argument_count = kernel::get_kernel_info(kernel.raw(), kernel::CL_KERNEL_NUM_ARGS);
        let argument_count =
            argument_count.map_err(map_opencl_error("query the argument count"))?.to_uint();
        if argument_count as usize != config.registers.len() {
            return Err(config.mismatch_error(format!(
                "the kernel has {argument_count} arguments, expected {}",
                config.registers.len()
            )));
        }
        let host_only = if config.host_memory { XCL_MEM_EXT_HOST_ONLY } else { 0 };
        let argument_and_flags = config.find_buffer_argument() | host_only;
        let driver = OpenClDriver {
            run: None,
            queue: self.create_queue()?,
            kernel,
            card: self,
            argument_and_flags,
        };
        Ok(Connection::new_boxed(driver, &config))
    }
}

/// The OpenCL objects for one compute unit. The field order is the release order.
struct OpenClDriver {
    /// The event and the start time of the last run.
    run: Option<(Handle, Instant)>,
    queue: Handle,
    kernel: Handle,
    card: Arc<Program>,
    /// The value of [`MemoryExtension::argument_and_flags`] for every buffer.
    argument_and_flags: c_uint,
}

/// Xilinx's `cl_mem_ext_ptr_t`, in the form that allocates a buffer in the memory bank of a kernel
/// argument.
#[repr(C)]
struct MemoryExtension {
    argument_and_flags: c_uint,
    host_pointer: *mut c_void,
    kernel: cl_kernel,
}

impl OpenClDriver {
    /// # Safety
    ///
    /// `host_pointer` must be null, or valid for `byte_count` bytes until the buffer is released.
    unsafe fn create_buffer(
        &self,
        flags: cl_mem_flags,
        byte_count: usize,
        host_pointer: *mut c_void,
    ) -> Result<Handle> {
        let mut extension = MemoryExtension {
            argument_and_flags: self.argument_and_flags,
            host_pointer,
            kernel: self.kernel.raw(),
        };
        let (context, flags) = (self.card.context.raw(), flags | u64::from(CL_MEM_EXT_PTR_XILINX));
        // SAFETY: `CL_MEM_EXT_PTR_XILINX` declares the pointer to be a `MemoryExtension`, and the
        // caller guarantees that `host_pointer` is valid.
        unsafe {
            let buffer =
                memory::create_buffer(context, flags, byte_count, (&raw mut extension).cast());
            take_ownership(buffer, release_mem_object, "allocate a buffer")
        }
    }

    /// Migrates `buffer` to the card. Until a buffer is migrated, XRT defers writes to it until a
    /// run starts.
    fn migrate_buffer(&self, buffer: &Handle, flags: u64) -> Result<()> {
        let (queue, operation) = (self.queue.raw(), "migrate a buffer");
        // SAFETY: the object list contains exactly one live buffer.
        let event =
            unsafe { queue::enqueue_migrate_mem_object(queue, 1, &buffer.raw(), flags, 0, null()) };
        // SAFETY: `event` is an error or a new event that nothing else owns.
        unsafe { wait_for_transfer(event, operation) }
    }

    fn set_kernel_argument<T>(&self, argument_index: u32, value: T) -> Result<()> {
        // SAFETY: only this driver uses `self.kernel`, and the connection passes only live buffers.
        unsafe { set_argument(&self.kernel, argument_index, value) }
    }
}

impl UnitDriver for OpenClDriver {
    fn allocate(&mut self, byte_count: usize, access: Access) -> Result<Handle> {
        let flags = match access {
            Access::Read => memory::CL_MEM_READ_ONLY,
            Access::Write => memory::CL_MEM_WRITE_ONLY,
            Access::ReadWrite => memory::CL_MEM_READ_WRITE,
        };
        // SAFETY: the host pointer is null.
        let buffer = unsafe { self.create_buffer(flags, byte_count, null_mut()) }?;
        self.migrate_buffer(&buffer, memory::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)
            .map(|()| buffer)
    }

    /// OpenCL permits an implementation to reject an unaligned sub-buffer, but XRT accepts any byte
    /// offset.
    unsafe fn wrap(
        &mut self,
        HostPages { start, length, data_range }: HostPages,
    ) -> Result<Option<DeviceBuffer>> {
        let flags = memory::CL_MEM_READ_ONLY | memory::CL_MEM_USE_HOST_PTR;
        let region = memory::cl_buffer_region { origin: data_range.start, size: data_range.len() };
        // SAFETY: the caller guarantees that the pages stay mapped, and OpenCL never writes a
        // read-only buffer back to the host.
        let wrapped = unsafe {
            self.create_buffer(flags, length, start).and_then(|pages| {
                let (create_type, region) =
                    (memory::CL_BUFFER_CREATE_TYPE_REGION, &raw const region);
                let sub_buffer =
                    memory::create_sub_buffer(pages.raw(), 0, create_type, region.cast());
                Ok((take_ownership(sub_buffer, release_mem_object, "wrap a buffer")?, pages))
            })
        };
        let Ok((handle, pages)) = wrapped else { return Ok(None) };
        let upload_result = self.migrate_buffer(&pages, 0);
        let device_buffer = DeviceBuffer { handle, _parent: Some(pages) };
        upload_result.map(|()| Some(device_buffer))
    }

    fn upload(&mut self, buffer: &Handle, bytes: &[u8]) -> Result<()> {
        let (queue, destination, length, source) =
            (self.queue.raw(), buffer.raw(), bytes.len(), bytes.as_ptr());
        // SAFETY: the call blocks, reads exactly `bytes`, and fails if `length` exceeds the buffer
        // size.
        unsafe {
            let event = queue::enqueue_write_buffer(
                queue,
                destination,
                CL_BLOCKING,
                0,
                length,
                source.cast(),
                0,
                null(),
            );
            wait_for_transfer(event, "upload")
        }
    }

    fn download(&mut self, buffer: &Handle, bytes: &mut [u8]) -> Result<()> {
        let (queue, source, length, destination) =
            (self.queue.raw(), buffer.raw(), bytes.len(), bytes.as_mut_ptr());
        // SAFETY: the call blocks, writes exactly `bytes`, and fails if `length` exceeds the buffer
        // size.
        unsafe {
            let event = queue::enqueue_read_buffer(
                queue,
                source,
                CL_BLOCKING,
                0,
                length,
                destination.cast(),
                0,
                null(),
            );
            wait_for_transfer(event, "download")
        }
    }

    fn set_word(&mut self, argument_index: u32, word: u32) -> Result<()> {
        self.set_kernel_argument(argument_index, word)
    }

    fn set_buffer(&mut self, argument_index: u32, buffer: &Handle) -> Result<()> {
        self.set_kernel_argument(argument_index, buffer.raw())
    }

    fn start(&mut self) -> Result<()> {
        // SAFETY: every argument is set, and the buffers outlive the run.
        let event = unsafe {
            let event = queue::enqueue_task(self.queue.raw(), self.kernel.raw(), 0, null());
            take_ownership(event, release_event, "start the kernel")
        };
        self.run = Some((event?, Instant::now()));
        Ok(())
    }

    /// OpenCL has no wait with a timeout, so this sleeps for an eighth of the elapsed run time,
    /// which bounds the added latency.
    fn poll(&mut self, timeout: Duration) -> Result<RunState> {
        let Some((event, start_time)) = &self.run else { return Ok(RunState::Done) };
        queue::flush(self.queue.raw()).map_err(map_opencl_error("start the kernel"))?;
        std::thread::sleep((start_time.elapsed() / 8).min(timeout));
        Ok(match get_event_status(event)? {
            CL_COMPLETE => RunState::Done,
            code @ ..CL_COMPLETE => RunState::Failed(map_opencl_error("run the kernel")(code)),
            _ => RunState::Running,
        })
    }

    /// The state of a command queue after a failed command is implementation-defined.
    fn recover_after_failure(&mut self) -> Result<()> {
        (self.run, self.queue) = (None, self.card.create_queue()?);
        Ok(())
    }
}
