//! Buffers for kernel arguments, and pinned staging buffers for transfers.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl3::command_queue;
use opencl3::memory::{self, release_mem_object};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_event, cl_int, cl_map_flags};

use super::device::Context;
use crate::Result;
use crate::handle::Handle;
use crate::opencl::{take_ownership, wait_for_transfer};

/// A kernel may read to the end of the cache line that contains a buffer's last byte.
const CACHE_LINE_BYTES: usize = 128;

/// The memory location of a buffer that a kernel reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Device memory, to which the entire buffer is copied.
    Device,
    /// Pinned host memory (zero-copy). Only the bytes that a kernel reads cross the link.
    Host,
}

/// A resident buffer, which is freed when its last clone is dropped.
#[derive(Clone)]
pub struct Memory(pub(super) Arc<Allocation>);

pub(super) struct Allocation {
    pub handle: Handle,
    /// The size of the buffer in bytes.
    pub capacity: usize,
}

impl Allocation {
    pub fn new(context: &Context, byte_count: usize, location: Place) -> Result<Self> {
        let capacity = byte_count.max(1).next_multiple_of(CACHE_LINE_BYTES);
        let (raw_context, flags) = (context.handle.raw(), memory::CL_MEM_READ_WRITE);
        // SAFETY: `raw_context` is a valid context of the allocator's device, and no host pointer
        // is passed. The buffer is new, and `release_mem_object` is its release function.
        let handle = unsafe {
            let buffer = match (location, &context.host_allocator) {
                (Place::Device, _) => {
                    memory::create_buffer(raw_context, flags, capacity, null_mut())
                }
                (Place::Host, Some(allocator)) => {
                    allocator.create_buffer(raw_context, flags, capacity)
                }
                (Place::Host, None) => memory::create_buffer(
                    raw_context,
                    flags | memory::CL_MEM_ALLOC_HOST_PTR,
                    capacity,
                    null_mut(),
                ),
            };
            take_ownership(buffer, release_mem_object, "allocate a buffer")
        }?;
        Ok(Self { handle, capacity })
    }

    /// Copies `bytes` to the start of the buffer, and waits for the copy to complete.
    pub fn write_bytes(&self, queue: &Handle, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let pointer =
            self.map_prefix(queue, memory::CL_MAP_WRITE_INVALIDATE_REGION, bytes.len())?;
        // SAFETY: `pointer` is a mapping of `bytes.len()` bytes of this buffer, which no kernel
        // uses until it is unmapped. `pointer` is not used after that.
        unsafe {
            pointer.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            self.unmap_pointer(queue, pointer)
        }
    }

    /// Maps the first `byte_count` bytes into host memory, and returns their address.
    fn map_prefix(
        &self,
        queue: &Handle,
        flags: cl_map_flags,
        byte_count: usize,
    ) -> Result<*mut c_void> {
        let mut pointer = null_mut();
        // SAFETY: the call blocks, OpenCL checks `byte_count` against the size of the buffer, and
        // the event is new.
        unsafe {
            let event = command_queue::enqueue_map_buffer(
                queue.raw(),
                self.handle.raw(),
                CL_BLOCKING,
                flags,
                0,
                byte_count,
                &mut pointer,
                0,
                null(),
            );
            wait_for_transfer(event, "map a buffer").map(|()| pointer)
        }
    }

    /// # Safety
    ///
    /// `pointer` must be a result of [`map_prefix`](Self::map_prefix) on this buffer, and the
    /// caller must not use it again.
    unsafe fn unmap_pointer(&self, queue: &Handle, pointer: *mut c_void) -> Result<()> {
        let (queue, buffer) = (queue.raw(), self.handle.raw());
        // SAFETY: the caller guarantees that `pointer` is a mapping of `buffer`. The event is new.
        unsafe {
            let event = command_queue::enqueue_unmap_mem_object(queue, buffer, pointer, 0, null());
            wait_for_transfer(event, "unmap a buffer")
        }
    }
}

/// Permanently mapped pinned memory, which the device transfers by DMA at the link's full rate.
pub(super) struct StagingBuffer {
    allocation: Allocation,
    pub pointer: *mut u8,
    context: Arc<Context>,
}

// SAFETY: an OpenCL mapping is valid on every thread, and this value owns it exclusively.
unsafe impl Send for StagingBuffer {}

impl StagingBuffer {
    pub fn new(context: &Arc<Context>, byte_count: usize) -> Result<Self> {
        let allocation = Allocation::new(context, byte_count, Place::Host)?;
        let flags = memory::CL_MAP_READ | memory::CL_MAP_WRITE;
        let pointer = allocation.map_prefix(&context.queue, flags, allocation.capacity)?.cast();
        Ok(Self { allocation, pointer, context: context.clone() })
    }

    /// Enqueues a copy of the first `byte_count` bytes to `destination`, and returns a new event.
    ///
    /// # Safety
    ///
    /// `byte_count` must not exceed the capacity of `self`. The caller must not write to or drop
    /// `self` until the returned event completes.
    pub unsafe fn enqueue_upload(
        &self,
        queue: &Handle,
        destination: &Allocation,
        byte_count: usize,
    ) -> Result<cl_event, cl_int> {
        // SAFETY: OpenCL checks `byte_count` against the size of `destination`. The caller
        // guarantees that `self.pointer` is valid for `byte_count` bytes until the copy completes.
        unsafe {
            command_queue::enqueue_write_buffer(
                queue.raw(),
                destination.handle.raw(),
                CL_NON_BLOCKING,
                0,
                byte_count,
                self.pointer.cast(),
                0,
                null(),
            )
        }
    }
}

impl Drop for StagingBuffer {
    fn drop(&mut self) {
        // SAFETY: `new` mapped `pointer` from `allocation`, and it is not used after the drop.
        let _ = unsafe { self.allocation.unmap_pointer(&self.context.queue, self.pointer.cast()) };
    }
}
