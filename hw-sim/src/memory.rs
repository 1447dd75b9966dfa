//! The simulated device memory. Buffers are separated by gaps, and every out-of-bounds access is an
//! error.

use std::collections::BTreeMap;

use fletchgen_runtime::Result;
use fletchgen_runtime::device::{Access, BufferId};

use crate::device_error;

/// Just below a 4 GiB boundary, so that simulations exercise the carry into the upper address word.
const FIRST_ADDRESS: u64 = 0x12_FFFF_0000;
const PAGE_BYTES: u64 = 4096;

/// The fill value for uninitialized buffers and for beat bytes outside a buffer. It is neither zero
/// nor ASCII.
const POISON_BYTE: u8 = 0xE5;

pub(crate) struct Memory {
    /// The buffers by start address, which is also the `BufferId`.
    buffers: BTreeMap<u64, (Vec<u8>, Access)>,
    pub capacity: usize,
    misalignment: u64,
    allocation_count: u64,
}

impl Memory {
    pub fn new(capacity: usize, misalignment: u8) -> Self {
        Self {
            buffers: BTreeMap::new(),
            capacity,
            misalignment: u64::from(misalignment) % 64,
            allocation_count: 0,
        }
    }

    pub fn allocate(
        &mut self,
        byte_count: usize,
        element_bytes: usize,
        access: Access,
    ) -> Result<BufferId> {
        let used_bytes: usize = self.buffers.values().map(|(data, _)| data.len()).sum();
        if byte_count > self.capacity - used_bytes {
            return Err(device_error(format_args!(
                "out of device memory: {byte_count} bytes requested, {} bytes available",
                self.capacity - used_bytes
            )));
        }
        let end = self
            .buffers
            .last_key_value()
            .map_or(FIRST_ADDRESS, |(start, (data, _))| start + data.len() as u64);
        // Vary the start offset within a page, so that bursts are split at different positions.
        self.allocation_count += 1;
        let aligned =
            end.next_multiple_of(PAGE_BYTES) + PAGE_BYTES + self.allocation_count * 13 % 64 * 64;
        let address = aligned + self.misalignment - self.misalignment % element_bytes as u64;
        self.buffers.insert(address, (vec![POISON_BYTE; byte_count], access));
        Ok(BufferId(address))
    }

    pub fn free(&mut self, buffer: BufferId) {
        self.buffers.remove(&buffer.0);
    }

    /// Returns the first `byte_count` bytes of `buffer`, for a host transfer.
    pub fn get_prefix_mut(&mut self, buffer: BufferId, byte_count: usize) -> Result<&mut [u8]> {
        let data = self.buffers.get_mut(&buffer.0).and_then(|(data, _)| data.get_mut(..byte_count));
        data.ok_or_else(|| {
            device_error(format_args!(
                "no buffer of at least {byte_count} bytes exists at {:#x}",
                buffer.0
            ))
        })
    }

    /// Reads the beat at `address`, which must overlap a readable buffer.
    pub fn read(&self, address: u64, beat: &mut [u8]) -> Result<()> {
        let end = address.saturating_add(beat.len() as u64);
        match self.buffers.range(..end).next_back() {
            Some((&start, (data, Access::Read | Access::ReadWrite)))
                if start.max(address) < start + data.len() as u64 =>
            {
                let (overlap_start, overlap_end) =
                    (start.max(address), end.min(start + data.len() as u64));
                beat.fill(POISON_BYTE);
                beat[(overlap_start - address) as usize..(overlap_end - address) as usize]
                    .copy_from_slice(
                        &data[(overlap_start - start) as usize..(overlap_end - start) as usize],
                    );
                Ok(())
            }
            _ => Err(device_error(format_args!(
                "the kernel read {address:#x}, outside its input buffers"
            ))),
        }
    }

    /// Writes the bytes of `beat` that `strobes` enables, all of which must be inside a writable
    /// buffer.
    pub fn write(&mut self, address: u64, beat: &[u8], strobes: u64) -> Result<()> {
        for (lane, &value) in (0..).zip(beat).filter(|(lane, _)| strobes >> lane & 1 == 1) {
            let byte_address = address.saturating_add(lane);
            let destination = match self.buffers.range_mut(..=byte_address).next_back() {
                Some((start, (data, Access::Write | Access::ReadWrite))) => {
                    data.get_mut((byte_address - start) as usize)
                }
                _ => None,
            };
            *destination.ok_or_else(|| {
                device_error(format_args!(
                    "the kernel wrote {byte_address:#x}, outside its output buffers"
                ))
            })? = value;
        }
        Ok(())
    }
}
