//! The memory model of Fletcher's OPAE platform: the device accesses pinned host pages, pages that
//! cannot be pinned are copied once, and the copy functions do nothing.

use std::collections::HashMap;
use std::{env, ptr};

use fletchgen_runtime::Result;
use fletchgen_runtime::device::{BufferId, Platform};
use fletchgen_sim::Simulator;

/// The GUID of the fake accelerator.
pub const AFU_ID: &str = "0f1e7c4e-0000-4000-8000-000000000001";

pub(crate) struct SharedMemory {
    /// The size of the largest buffer that can be pinned.
    max_pinned_bytes: usize,
    /// The host address and the size of each pinned buffer, by device address.
    pinned_buffers: HashMap<u64, (usize, usize)>,
}

impl SharedMemory {
    /// Returns `None` unless `$FAKE_OPAE_MAX_PINNED_BYTES` is set.
    pub fn from_environment() -> Option<Self> {
        let max_pinned_bytes = env::var("FAKE_OPAE_MAX_PINNED_BYTES").ok()?.parse().unwrap();
        Some(Self { max_pinned_bytes, pinned_buffers: HashMap::new() })
    }

    /// Pins `bytes` at the device address `address`, and returns false if they are too large.
    ///
    /// # Safety
    ///
    /// `bytes` must stay valid for reads and writes until they are unpinned.
    pub unsafe fn try_pin(&mut self, address: u64, bytes: *mut [u8]) -> bool {
        let can_pin = bytes.len() <= self.max_pinned_bytes;
        if can_pin {
            self.pinned_buffers.insert(address, (bytes.expose_provenance(), bytes.len()));
        }
        can_pin
    }

    pub fn unpin(&mut self, address: u64) {
        self.pinned_buffers.remove(&address);
    }

    /// Copies the pinned pages into the simulator's memory.
    pub fn upload_pages(&self, simulator: &mut Simulator) -> Result<()> {
        // SAFETY: the caller of `try_pin` guarantees that the pages are readable.
        self.list_pages().try_for_each(|(id, pages)| simulator.upload(id, unsafe { &*pages }))
    }

    /// Copies the simulator's memory into the pinned pages.
    pub fn download_pages(&self, simulator: &mut Simulator) -> Result<()> {
        // SAFETY: the caller of `try_pin` guarantees that the pages are writable.
        self.list_pages().try_for_each(|(id, pages)| simulator.download(id, unsafe { &mut *pages }))
    }

    fn list_pages(&self) -> impl Iterator<Item = (BufferId, *mut [u8])> {
        self.pinned_buffers.iter().map(|(&address, &(host_address, byte_count))| {
            let start = ptr::with_exposed_provenance_mut(host_address);
            (BufferId(address), ptr::slice_from_raw_parts_mut(start, byte_count))
        })
    }
}
