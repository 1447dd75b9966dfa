//! A GPU kernel call, and its conversion to a launch for the driver's pipeline.

use std::sync::Arc;

use arrow_buffer::Buffer;

use super::{Kernel, Memory};
use crate::device::{Launch, LaunchArgument, Timeout};

/// The number of work-items per work-group.
pub const WORK_GROUP_SIZE: usize = 64;

/// Kernels that run sequentially with the same arguments.
pub struct Call {
    /// The kernels, in execution order.
    pub kernels: Vec<Kernel>,
    /// The number of work-items per kernel. It is rounded up to a multiple of [`WORK_GROUP_SIZE`].
    pub work_item_count: usize,
    /// One argument per kernel parameter.
    pub arguments: Vec<Argument>,
}

/// The value of a kernel parameter.
#[derive(Clone)]
pub enum Argument {
    /// A `uint`.
    Word(u32),
    /// A read-only buffer that is uploaded for this call.
    Input(Buffer),
    /// A buffer that was uploaded earlier, by [`Gpu::keep`](super::Gpu::keep).
    Resident(Memory),
    /// A zero-initialized buffer of this many bytes, which is downloaded after the call.
    Output(usize),
}

/// The kernels of a launch and their global work size. The platform receives it as the last
/// argument.
pub(super) struct Dispatch {
    pub kernels: Vec<Kernel>,
    pub work_item_count: usize,
}

impl Call {
    pub(super) fn into_launch(self) -> Launch {
        let dispatch = Dispatch { kernels: self.kernels, work_item_count: self.work_item_count };
        let mut output_sizes = Vec::new();
        let arguments = self.arguments.into_iter().map(|argument| match argument {
            Argument::Word(word) => LaunchArgument::Word(word),
            Argument::Input(bytes) => LaunchArgument::Input { bytes, alignment: 1 },
            Argument::Resident(memory) => LaunchArgument::Object(memory.0),
            Argument::Output(size) => {
                LaunchArgument::Output { byte_count: *output_sizes.push_mut(size), alignment: 1 }
            }
        });
        let arguments = arguments.chain([LaunchArgument::Object(Arc::new(dispatch))]).collect();
        Launch::without_status(arguments, Timeout::new(u64::MAX), output_sizes)
    }
}
