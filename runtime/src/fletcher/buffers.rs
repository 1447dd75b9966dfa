//! The buffers of a Fletcher platform.
//!
//! `platformPrepareHostBuffer` is the only allocation function that every platform implements. It
//! either shares the host's pages with the device, or copies them. Fletcher's OPAE platform copies
//! pages that are not physically contiguous, but its two copy functions do nothing, so the host
//! cannot access such a copy.

use std::collections::HashMap;

use super::host_memory::{HostMemory, PAGE_BYTES};
use super::library::Library;
use crate::device::BufferId;
use crate::{Diagnostic, Error, Result};

/// The live buffers, by device address.
#[derive(Default)]
pub(super) struct Buffers {
    buffers: HashMap<BufferId, Buffer>,
    /// Whether the platform's copy functions transfer data. `None` until it first copies a buffer.
    can_copy: Option<bool>,
}

struct Buffer {
    byte_count: usize,
    /// The memory that the device accesses, or `None` if the buffer is a copy in device memory.
    host_memory: Option<HostMemory>,
}

impl Buffers {
    pub fn allocate(&mut self, library: &mut Library, byte_count: usize) -> Result<BufferId> {
        // Each attempt uses an entry of OPAE's buffer table, which never reuses entries.
        if self.can_copy != Some(false) || byte_count <= PAGE_BYTES {
            let pages = HostMemory::map_pages(byte_count).map_err(|source| {
                let message = format!("cannot allocate {byte_count} bytes of host memory");
                Error::Device(Diagnostic::new(message).with_source(source))
            })?;
            if let Some(id) = self.prepare_buffer(library, pages, byte_count)? {
                return Ok(id);
            }
        }
        let diagnostic = Diagnostic::new(format!(
            "fletcher:{} can neither copy nor share a buffer of {byte_count} bytes",
            library.name()
        ));
        let diagnostic = match HostMemory::map_huge_page(byte_count) {
            Ok(huge_page) => match self.prepare_buffer(library, huge_page, byte_count)? {
                Some(id) => return Ok(id),
                None => diagnostic,
            },
            Err(source) => diagnostic.with_source(source).with_help(
                "reserve one huge page per buffer in /sys/kernel/mm/hugepages: 2 MiB, or 1 GiB \
                 for a larger buffer",
            ),
        };
        Err(Error::Device(diagnostic))
    }

    /// Passes `memory` to the platform. Returns `None` if the platform made an inaccessible copy.
    fn prepare_buffer(
        &mut self,
        library: &mut Library,
        mut memory: HostMemory,
        byte_count: usize,
    ) -> Result<Option<BufferId>> {
        // SAFETY: if the device accesses `memory` directly, `self.buffers` retains it until the
        // buffer is freed.
        let (address, is_copy) = unsafe { library.prepare_host_buffer(memory.as_mut_slice()) }?;
        let id = BufferId(address);
        self.buffers.insert(id, Buffer { byte_count, host_memory: (!is_copy).then_some(memory) });
        if !is_copy {
            return Ok(Some(id));
        }
        // SAFETY: `address` is a live copy of at least one page.
        let can_copy = self.can_copy.map_or_else(|| unsafe { probe_copy(library, address) }, Ok);
        if !matches!(can_copy, Ok(true)) {
            self.free(library, id);
        }
        Ok(self.can_copy.insert(can_copy?).then_some(id))
    }

    pub fn free(&mut self, library: &mut Library, id: BufferId) {
        let Some(Buffer { host_memory, .. }) = self.buffers.remove(&id) else { return };
        // A device address other than the host address is a copy or a mapping of pinned pages, and
        // the platform must release either. A platform that uses host addresses has no such state,
        // and would pass the address to `free`.
        if host_memory.as_ref().is_none_or(|memory| memory.get_address() != id.0) {
            // SAFETY: the platform returned this address, and it has not been freed.
            unsafe { library.free(id.0) };
        }
    }

    pub fn upload(&mut self, library: &mut Library, id: BufferId, bytes: &[u8]) -> Result<()> {
        match self.get_host_slice(id, bytes.len())? {
            Some(host_slice) => host_slice.copy_from_slice(bytes),
            // SAFETY: `get_host_slice` verified that `id` is a live copy of sufficient size.
            None => unsafe { library.upload(id.0, bytes) }?,
        }
        Ok(())
    }

    pub fn download(
        &mut self,
        library: &mut Library,
        id: BufferId,
        bytes: &mut [u8],
    ) -> Result<()> {
        match self.get_host_slice(id, bytes.len())? {
            Some(host_slice) => bytes.copy_from_slice(host_slice),
            // SAFETY: `get_host_slice` verified that `id` is a live copy of sufficient size.
            None => unsafe { library.download(id.0, bytes) }?,
        }
        Ok(())
    }

    /// Returns the first `byte_count` bytes of the buffer `id` if it is in host memory, or `None`
    /// if it is in device memory.
    fn get_host_slice(&mut self, id: BufferId, byte_count: usize) -> Result<Option<&mut [u8]>> {
        let buffer = self.buffers.get_mut(&id).filter(|buffer| byte_count <= buffer.byte_count);
        let buffer = buffer.ok_or_else(|| {
            let message = format!("no buffer of at least {byte_count} bytes exists at {:#x}", id.0);
            Error::Device(message.into())
        })?;
        Ok(buffer.host_memory.as_mut().map(|memory| &mut memory.as_mut_slice()[..byte_count]))
    }
}

impl Drop for Buffers {
    /// Leaks the remaining buffers. The driver frees every buffer except those that a kernel which
    /// failed to stop may still access.
    fn drop(&mut self) {
        std::mem::forget(std::mem::take(&mut self.buffers));
    }
}

/// Returns whether a page that is uploaded to `address` can be downloaded again.
///
/// # Safety
///
/// `address` must refer to a live copy in device memory of at least [`PAGE_BYTES`] bytes.
unsafe fn probe_copy(library: &mut Library, address: u64) -> Result<bool> {
    let (uploaded, mut downloaded) = ([0xA5; PAGE_BYTES], [0; PAGE_BYTES]);
    // SAFETY: the caller guarantees that `address` is valid for one page.
    unsafe {
        library.upload(address, &uploaded)?;
        library.download(address, &mut downloaded)?;
    }
    Ok(downloaded == uploaded)
}
