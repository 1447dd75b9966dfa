//! The arguments of a kernel launch, and the validation of its status.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use arrow_buffer::Buffer;

use super::Timeout;
use crate::kernel::{Manifest, Role, Status, StatusWord};
use crate::{Error, Result};

/// One execution of a kernel. A launch shares ownership of its input buffers, because the device
/// may still read them after the caller has timed out.
pub struct Launch {
    /// One argument per register of the manifest.
    pub(super) arguments: Vec<LaunchArgument>,
    pub(super) status_word_count: usize,
    pub(super) timeout: Timeout,
    status_decoder: Box<StatusDecoder>,
}

/// Validates a status, and returns the number of bytes that the kernel wrote to each output.
type StatusDecoder = dyn Fn(&Status) -> Result<Vec<usize>> + Send;

/// The value of a kernel argument. A buffer's address must be a multiple of its `alignment`.
pub(crate) enum LaunchArgument {
    Word(u32),
    Input {
        bytes: Buffer,
        alignment: usize,
    },
    Output {
        byte_count: usize,
        alignment: usize,
    },
    Status,
    /// A platform-specific object that outlives the launch.
    Object(Arc<dyn Any + Send + Sync>),
}

/// The status and the outputs of a completed launch.
pub struct LaunchResult {
    pub(crate) status: Status,
    /// The written prefix of each output buffer.
    pub(crate) outputs: Vec<Buffer>,
    pub(crate) cycle_count: Option<u64>,
}

impl Launch {
    /// Creates a launch. `get_argument` supplies every argument except the status and the token.
    pub(crate) fn new(
        manifest: &Manifest,
        mut get_argument: impl FnMut(Role) -> Option<LaunchArgument>,
        status_word_count: usize,
        timeout: Timeout,
        get_output_sizes: impl Fn(&Status) -> Result<Vec<usize>> + Send + 'static,
    ) -> Result<Self> {
        static LAUNCH_COUNT: AtomicU32 = AtomicU32::new(0);
        // The token is never zero, because the status buffer is zeroed before the launch.
        let token = LAUNCH_COUNT.fetch_add(1, Relaxed) | 1 << 31;
        let arguments = manifest.registers.iter().map(|register| match register.role {
            Role::Status => Ok(LaunchArgument::Status),
            Role::Token => Ok(LaunchArgument::Word(token)),
            role => get_argument(role).ok_or_else(|| {
                let name = &register.name;
                let message = format!("the register {name} is inconsistent with the manifest");
                Error::IncompatibleKernel(message.into())
            }),
        });
        let arguments = arguments.collect::<Result<_>>()?;
        let design_hash = manifest.design_hash.clone();
        let status_decoder = Box::new(move |status: &Status| {
            check_status_origin(status, token, &design_hash)?;
            get_output_sizes(status)
        });
        Ok(Self { arguments, status_word_count, timeout, status_decoder })
    }

    /// Creates a launch of a kernel that writes no status. `output_sizes` has the size in bytes of
    /// each output.
    pub(crate) fn without_status(
        arguments: Vec<LaunchArgument>,
        timeout: Timeout,
        output_sizes: Vec<usize>,
    ) -> Self {
        let status_decoder = Box::new(move |_: &Status| Ok(output_sizes.clone()));
        Self { arguments, status_word_count: 0, timeout, status_decoder }
    }

    /// Returns the bytes of device memory that the inputs, the outputs and the status occupy.
    pub(crate) fn memory_bytes(&self) -> usize {
        let buffer_sizes = self.arguments.iter().map(|argument| match argument {
            LaunchArgument::Input { bytes, .. } => bytes.len(),
            LaunchArgument::Output { byte_count, .. } => *byte_count,
            _ => 0,
        });
        buffer_sizes.sum::<usize>() + self.status_word_count * size_of::<u32>()
    }

    /// Returns the number of bytes to download from each output, or an error if `status` belongs to
    /// another launch or reports a fault.
    pub(super) fn decode_status(&self, status: &Status) -> Result<Vec<usize>> {
        (self.status_decoder)(status)
    }
}

fn check_status_origin(status: &Status, token: u32, expected_hash: &str) -> Result<()> {
    let loaded_hash = format!("{:016x}", status.design_hash());
    if status.get_word(StatusWord::Token) != token {
        return Err(Error::Device("the kernel finished without writing its status".into()));
    }
    if loaded_hash != expected_hash {
        let message = format!(
            "the device is loaded with design {loaded_hash}, \
             but the manifest is for design {expected_hash}"
        );
        return Err(Error::Device(message.into()));
    }
    Ok(())
}
