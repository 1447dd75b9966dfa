//! The [`Platform`] implementation for a GPU: one OpenCL command queue and its buffers.

use std::any::Any;
use std::collections::HashMap;
use std::ptr::null;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use opencl3::command_queue;
use opencl3::event::{CL_COMPLETE, release_event};
use opencl3::types::{CL_NON_BLOCKING, cl_event, cl_int};

use super::BACKEND_NAME;
use super::call::{Dispatch, WORK_GROUP_SIZE};
use super::device::Context;
use super::memory::{Allocation, Place, StagingBuffer};
use crate::device::{Access, Argument, BufferId, Platform, Timeout};
use crate::handle::Handle;
use crate::opencl::{get_event_status, map_opencl_error, set_argument, take_ownership};
use crate::{Error, Result};

/// A wait polls without sleeping for this long. After that, a sleep adds little relative latency.
const BUSY_POLL_DURATION: Duration = Duration::from_micros(200);

/// The handles are released in declaration order.
pub(super) struct GpuPlatform {
    /// The event and the description of each command that has not been waited for.
    pending_events: Vec<(Handle, &'static str)>,
    objects: HashMap<BufferId, Object>,
    last_id: u64,
    queue: Handle,
    context: Arc<Context>,
    input_location: Place,
    sent_bytes: Arc<AtomicU64>,
    memory_bytes: usize,
}

enum Object {
    /// A buffer that this platform allocated. `staging` is `None` if it is in host memory.
    Owned { allocation: Allocation, staging: Option<StagingBuffer>, access: Access },
    /// A resident [`Allocation`] or a [`Dispatch`].
    Shared(Arc<dyn Any + Send + Sync>),
}

impl GpuPlatform {
    pub fn new(
        context: Arc<Context>,
        input_location: Place,
        sent_bytes: Arc<AtomicU64>,
    ) -> Result<Self> {
        Ok(Self {
            pending_events: Vec::new(),
            objects: HashMap::new(),
            last_id: 0,
            queue: context.create_command_queue()?,
            memory_bytes: context.get_max_buffer_bytes()?,
            context,
            input_location,
            sent_bytes,
        })
    }

    fn insert_object(&mut self, object: Object) -> BufferId {
        self.last_id += 1;
        self.objects.insert(BufferId(self.last_id), object);
        BufferId(self.last_id)
    }

    fn get_shared_object<T: Any>(&self, id: BufferId) -> Option<&T> {
        let Object::Shared(object) = self.objects.get(&id)? else { return None };
        object.downcast_ref()
    }

    /// Returns the owned buffer `id`. Panics unless its capacity is at least `min_bytes`.
    fn get_owned_buffer(
        &self,
        id: BufferId,
        min_bytes: usize,
    ) -> (&Allocation, Option<&StagingBuffer>) {
        match &self.objects[&id] {
            Object::Owned { allocation, staging, .. } if min_bytes <= allocation.capacity => {
                (allocation, staging.as_ref())
            }
            _ => unreachable!("a runner transfers only within the buffers that it allocated"),
        }
    }

    /// Adds the result of an enqueue call to the pending events, and flushes the queue.
    ///
    /// # Safety
    ///
    /// `enqueue_result` must be an error, or a new event whose ownership passes to this function.
    unsafe fn track_event(
        &mut self,
        enqueue_result: Result<cl_event, cl_int>,
        operation: &'static str,
    ) -> Result<()> {
        // SAFETY: the caller guarantees a new event, and `release_event` is its release function.
        let event = unsafe { take_ownership(enqueue_result, release_event, operation) }?;
        self.pending_events.push((event, operation));
        command_queue::flush(self.queue.raw()).map_err(map_opencl_error(operation))
    }

    /// Polls the pending events until all have completed. A driver's blocking wait may spin, on a
    /// core that the CPU back end could use.
    fn wait_for_events(&mut self) -> Result<()> {
        let start_time = Instant::now();
        for (event, operation) in self.pending_events.iter().rev() {
            loop {
                match (get_event_status(event)?, start_time.elapsed()) {
                    (CL_COMPLETE, _) => break,
                    (code @ ..CL_COMPLETE, _) => return Err(map_opencl_error(operation)(code)),
                    (_, elapsed) if elapsed < BUSY_POLL_DURATION => std::thread::yield_now(),
                    (_, elapsed) => std::thread::sleep(elapsed / 16),
                }
            }
        }
        // The specification says that polling `clGetEventInfo` is not a synchronization point.
        // `clFinish` is one, and returns immediately since every command has completed.
        command_queue::finish(self.queue.raw())
            .map_err(map_opencl_error("finish the command queue"))?;
        self.pending_events.clear();
        Ok(())
    }

    fn get_buffer_handle(&self, id: BufferId) -> Result<&Handle> {
        let allocation = match &self.objects[&id] {
            Object::Owned { allocation, .. } => allocation,
            Object::Shared(_) => self.get_shared_object(id).ok_or_else(not_gpu_launch_error)?,
        };
        Ok(&allocation.handle)
    }

    fn zero_output_buffer(&mut self, argument: Argument) -> Result<()> {
        let Argument::Buffer(id) = argument else { return Ok(()) };
        let Object::Owned { allocation, access: Access::Write, .. } = &self.objects[&id] else {
            return Ok(());
        };
        let (queue, buffer, size) =
            (self.queue.raw(), allocation.handle.raw(), allocation.capacity);
        let zero = 0_u32;
        // SAFETY: OpenCL copies the 4-byte pattern before it returns, `size` is the size of
        // `buffer` and a multiple of 4, and the event is new.
        unsafe {
            let pattern = (&raw const zero).cast();
            let event =
                command_queue::enqueue_fill_buffer(queue, buffer, pattern, 4, 0, size, 0, null());
            self.track_event(event, "clear a buffer")
        }
    }
}

impl Platform for GpuPlatform {
    fn name(&self) -> &str {
        BACKEND_NAME
    }

    fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    fn allocate(&mut self, byte_count: usize, _: usize, access: Access) -> Result<BufferId> {
        let location = if access == Access::Read { self.input_location } else { Place::Device };
        let allocation = Allocation::new(&self.context, byte_count, location)?;
        let staging =
            (location == Place::Device).then(|| StagingBuffer::new(&self.context, byte_count));
        Ok(self.insert_object(Object::Owned { allocation, staging: staging.transpose()?, access }))
    }

    fn register_object(&mut self, object: Arc<dyn Any + Send + Sync>) -> Result<BufferId> {
        Ok(self.insert_object(Object::Shared(object)))
    }

    /// Finishes any pending commands first, because after a failed launch a copy may still be using
    /// the staging buffer.
    fn free(&mut self, buffer: BufferId) {
        if self.pending_events.is_empty() || self.reset().is_ok() {
            self.objects.remove(&buffer);
        }
    }

    /// Returns without waiting for the copy from the staging buffer to the device.
    fn upload(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<()> {
        self.sent_bytes.fetch_add(bytes.len() as u64, Relaxed);
        let (allocation, staging) = self.get_owned_buffer(buffer, bytes.len());
        let Some(staging) = staging else { return allocation.write_bytes(&self.queue, bytes) };
        // SAFETY: `staging` has the capacity of `allocation`, which is at least `bytes.len()`. It
        // is neither written again nor freed until the pending events complete. The event is new.
        unsafe {
            staging.pointer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            let event = staging.enqueue_upload(&self.queue, allocation, bytes.len());
            self.track_event(event, "upload")
        }
    }

    fn download(&mut self, buffer: BufferId, bytes: &mut [u8]) -> Result<()> {
        let (allocation, staging) = self.get_owned_buffer(buffer, bytes.len());
        let staging_pointer = staging.expect("an output buffer is in device memory").pointer;
        // SAFETY: the staging buffer has the capacity of `allocation`, which is at least
        // `bytes.len()`. It is read only after the copy has completed. The event is new.
        unsafe {
            let event = command_queue::enqueue_read_buffer(
                self.queue.raw(),
                allocation.handle.raw(),
                CL_NON_BLOCKING,
                0,
                bytes.len(),
                staging_pointer.cast(),
                0,
                null(),
            );
            self.track_event(event, "download")?;
            self.wait_for_events()?;
            staging_pointer.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len());
        }
        Ok(())
    }

    fn start(&mut self, arguments: &[Argument]) -> Result<()> {
        let [arguments @ .., Argument::Buffer(dispatch_id)] = arguments else {
            return Err(not_gpu_launch_error());
        };
        let Dispatch { kernels, work_item_count } =
            self.get_shared_object(*dispatch_id).ok_or_else(not_gpu_launch_error)?;
        let kernels = kernels.clone();
        let global_size = work_item_count.max(&1).next_multiple_of(WORK_GROUP_SIZE);
        arguments.iter().try_for_each(|&argument| self.zero_output_buffer(argument))?;
        for kernel in kernels {
            let kernel = kernel.0.lock().unwrap_or_else(PoisonError::into_inner);
            // SAFETY: the lock ensures exclusive use of `kernel`, the buffers outlive the
            // execution, and the event is new. The caller of `Gpu::run` guarantees that the kernel
            // accesses the buffers only within their bounds.
            unsafe {
                for (index, argument) in (0..).zip(arguments) {
                    match *argument {
                        Argument::Word(word) => set_argument(&kernel, index, word)?,
                        Argument::Buffer(id) => {
                            set_argument(&kernel, index, self.get_buffer_handle(id)?.raw())?
                        }
                    }
                }
                let event = command_queue::enqueue_nd_range_kernel(
                    self.queue.raw(),
                    kernel.raw(),
                    1,
                    null(),
                    &global_size,
                    &WORK_GROUP_SIZE,
                    0,
                    null(),
                );
                self.track_event(event, "run a kernel")?;
            }
        }
        Ok(())
    }

    /// Ignores the timeout, because the launch queue has its own timeout for a kernel that hangs.
    fn wait(&mut self, _: &Timeout) -> Result<Option<u64>> {
        self.wait_for_events().map(|()| None)
    }

    /// Waits for the pending commands, because OpenCL cannot stop a kernel. Then replaces the
    /// queue, because its state after a failed command is implementation-defined.
    fn reset(&mut self) -> Result<()> {
        command_queue::finish(self.queue.raw())
            .map_err(map_opencl_error("finish the command queue"))?;
        self.pending_events.clear();
        self.queue = self.context.create_command_queue()?;
        Ok(())
    }
}

fn not_gpu_launch_error() -> Error {
    Error::InvalidArgument("the launch's arguments are not those of a GPU call".into())
}
