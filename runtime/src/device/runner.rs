//! Runs launches sequentially on one platform, and manages their device buffers.

use arrow_buffer::{Buffer, MutableBuffer};

use super::launch::{Launch, LaunchArgument, LaunchResult};
use super::{Access, Argument, BufferId, Platform};
use crate::Result;
use crate::kernel::Status;

/// Below this size, copying an input is faster than pinning its pages.
const MIN_ZERO_COPY_BYTES: usize = 128 << 10;
const MIN_CACHED_BUFFER_BYTES: usize = 4096;

/// A platform and the device buffers that its launches use.
pub struct Runner {
    platform: Box<dyn Platform>,
    /// The size limit for a cached buffer, or `None` if caching is disabled.
    max_cached_bytes: Option<usize>,
    /// At most one buffer per argument.
    cached_buffers: Vec<CachedBuffer>,
    /// The buffers that only the current launch uses. A wrapped buffer is paired with the host
    /// memory that it refers to.
    transient_buffers: Vec<(BufferId, Option<Buffer>)>,
    /// Whether a kernel was started, and has neither finished nor been stopped. Such a kernel may
    /// still access any of the buffers.
    may_be_running: bool,
}

struct CachedBuffer {
    argument_index: usize,
    access: Access,
    id: BufferId,
    capacity: usize,
}

impl Runner {
    /// Creates a runner that allocates exactly sized buffers for each launch. That suits a small
    /// memory, and lets a simulator detect every out-of-bounds access.
    pub(crate) fn new(platform: Box<dyn Platform>) -> Self {
        Self {
            platform,
            max_cached_bytes: None,
            cached_buffers: Vec::new(),
            transient_buffers: Vec::new(),
            may_be_running: false,
        }
    }

    /// Caches buffers of up to `max_bytes` for later launches.
    pub(crate) fn with_buffer_cache(mut self, max_bytes: usize) -> Self {
        self.max_cached_bytes = Some(max_bytes.max(MIN_CACHED_BUFFER_BYTES));
        self
    }

    /// Uploads the inputs of `launch`, runs the kernel, checks its status and downloads the
    /// outputs.
    pub fn run_launch(&mut self, launch: &Launch) -> Result<LaunchResult> {
        self.finish_launch()?;
        let result = self.execute_launch(launch);
        // The first error is reported. If the cleanup fails too, the next launch retries it.
        let _ = self.finish_launch();
        result
    }

    fn execute_launch(&mut self, launch: &Launch) -> Result<LaunchResult> {
        let mut status = Status(vec![0; launch.status_word_count]);
        // Small buffers are uploaded first. After a large one, they would queue on the link behind
        // the transfers of another queue.
        let zeros: &[u8] = bytemuck::cast_slice(&status.0);
        let status_buffer = (!zeros.is_empty()).then(|| {
            let index = launch.arguments.len();
            let buffer =
                self.allocate_buffer(index, zeros.len(), size_of::<u32>(), Access::Write)?;
            self.platform.upload(buffer, zeros).map(|()| buffer)
        });
        let status_buffer = status_buffer.transpose()?;
        let mut sorted_arguments = Vec::from_iter(launch.arguments.iter().enumerate());
        sorted_arguments.sort_by_key(|(_, argument)| {
            if let LaunchArgument::Input { bytes, .. } = argument {
                bytes.len()
            } else {
                usize::MAX
            }
        });

        let mut arguments = vec![Argument::Word(0); sorted_arguments.len()];
        let mut output_buffers = Vec::new();
        for (index, argument) in sorted_arguments {
            arguments[index] = match *argument {
                LaunchArgument::Word(word) => Argument::Word(word),
                LaunchArgument::Input { ref bytes, alignment } => {
                    Argument::Buffer(self.upload_input(index, bytes, alignment)?)
                }
                LaunchArgument::Output { byte_count, alignment } => {
                    let buffer =
                        self.allocate_buffer(index, byte_count, alignment, Access::Write)?;
                    Argument::Buffer(*output_buffers.push_mut(buffer))
                }
                LaunchArgument::Status => {
                    Argument::Buffer(status_buffer.expect("a status has at least one word"))
                }
                LaunchArgument::Object(ref object) => {
                    let id = self.platform.register_object(object.clone())?;
                    Argument::Buffer(self.transient_buffers.push_mut((id, None)).0)
                }
            };
        }

        self.may_be_running = true;
        self.platform.start(&arguments)?;
        let cycle_count = self.platform.wait(&launch.timeout)?;
        self.may_be_running = false;

        if let Some(buffer) = status_buffer {
            self.platform.download(buffer, bytemuck::cast_slice_mut(&mut status.0))?;
        }
        let outputs = (output_buffers.into_iter().zip(launch.decode_status(&status)?))
            .map(|(buffer, byte_count)| self.download_output(buffer, byte_count))
            .collect::<Result<_>>()?;
        Ok(LaunchResult { status, outputs, cycle_count })
    }

    /// Stops the kernel if it may be running, and frees the transient buffers of the last launch.
    fn finish_launch(&mut self) -> Result<()> {
        if self.may_be_running {
            self.platform.reset()?;
            self.may_be_running = false;
        }
        for (buffer, _host_memory) in self.transient_buffers.drain(..) {
            self.platform.free(buffer);
        }
        Ok(())
    }

    fn allocate_buffer(
        &mut self,
        argument_index: usize,
        byte_count: usize,
        element_bytes: usize,
        access: Access,
    ) -> Result<BufferId> {
        if self.max_cached_bytes.is_none_or(|max_bytes| byte_count > max_bytes) {
            let id = self.platform.allocate(byte_count, element_bytes, access)?;
            self.transient_buffers.push((id, None));
            return Ok(id);
        }
        let cache = &mut self.cached_buffers;
        if let Some(index) = cache.iter().position(|buffer| buffer.argument_index == argument_index)
        {
            if cache[index].capacity >= byte_count && cache[index].access == access {
                return Ok(cache[index].id);
            }
            self.platform.free(cache.swap_remove(index).id);
        }
        // The next launch may be slightly larger, and may have 64-bit offsets.
        let capacity = byte_count.max(MIN_CACHED_BUFFER_BYTES).next_power_of_two();
        let id = self.platform.allocate(capacity, element_bytes.max(size_of::<i64>()), access)?;
        cache.push(CachedBuffer { argument_index, access, id, capacity });
        Ok(id)
    }

    fn upload_input(
        &mut self,
        argument_index: usize,
        bytes: &Buffer,
        element_bytes: usize,
    ) -> Result<BufferId> {
        let is_aligned = bytes.as_ptr().addr().is_multiple_of(element_bytes);
        if bytes.len() >= MIN_ZERO_COPY_BYTES && is_aligned {
            // SAFETY: Arrow buffers are immutable, and `transient_buffers` retains a reference to
            // `bytes` until the device buffer is freed.
            if let Some(id) = unsafe { self.platform.wrap(bytes) }? {
                self.transient_buffers.push((id, Some(bytes.clone())));
                return Ok(id);
            }
        }
        let id = self.allocate_buffer(argument_index, bytes.len(), element_bytes, Access::Read)?;
        if !bytes.is_empty() {
            self.platform.upload(id, bytes)?;
        }
        Ok(id)
    }

    fn download_output(&mut self, buffer: BufferId, byte_count: usize) -> Result<Buffer> {
        let mut bytes = MutableBuffer::from_len_zeroed(byte_count);
        if byte_count > 0 {
            self.platform.download(buffer, &mut bytes)?;
        }
        Ok(bytes.into())
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        if self.finish_launch().is_ok() {
            self.cached_buffers.drain(..).for_each(|buffer| self.platform.free(buffer.id));
        } else {
            // Host memory that a running kernel may still access must never be reused.
            std::mem::forget(std::mem::take(&mut self.transient_buffers));
        }
    }
}
