//! The serialized program of a loadable kernel.

use arrow_buffer::Buffer;
use fletchgen_regex::loadable::Image;
use sha2::{Digest, Sha256};

use crate::device::LaunchArgument;
use crate::kernel::Role;

pub(super) struct Program {
    pub bytes: Buffer,
    /// A hash of `bytes`, so that the kernel can skip a redundant load even across processes.
    hash: u64,
}

impl Program {
    pub fn new(image: &Image) -> Self {
        let bytes: Buffer = image.to_words().into_iter().flat_map(u32::to_le_bytes).collect();
        Self { hash: bytemuck::pod_read_unaligned(&Sha256::digest(&*bytes)[..8]), bytes }
    }

    /// Returns the argument for `role`, if it is one of the program registers.
    pub fn get_argument(&self, role: Role) -> Option<LaunchArgument> {
        Some(match role {
            Role::Program => {
                LaunchArgument::Input { bytes: self.bytes.clone(), alignment: size_of::<u32>() }
            }
            Role::ProgramNameLow => LaunchArgument::Word(self.hash as u32),
            Role::ProgramNameHigh => LaunchArgument::Word((self.hash >> 32) as u32),
            _ => return None,
        })
    }
}
