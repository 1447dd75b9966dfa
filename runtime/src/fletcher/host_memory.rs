//! Page-aligned host memory, which a shared-memory platform lets the device access directly.

use std::ffi::c_int;
use std::io;
use std::ptr::{NonNull, null_mut};

pub(super) const PAGE_BYTES: usize = 4096;

/// The sizes of the huge pages in bytes, in ascending order, each with its `mmap` flags.
const HUGE_PAGES: &[(usize, c_int)] = cfg_select! {
    target_os = "linux" => &[
        (2 << 20, libc::MAP_HUGETLB | libc::MAP_HUGE_2MB),
        (1 << 30, libc::MAP_HUGETLB | libc::MAP_HUGE_1GB),
    ],
    _ => &[],
};

/// An anonymous, zero-initialized memory mapping.
pub(super) struct HostMemory(NonNull<[u8]>);

// SAFETY: the mapping is owned exclusively, and is not bound to a thread.
unsafe impl Send for HostMemory {}

impl HostMemory {
    /// Maps at least `byte_count` bytes in pages of the default size.
    pub fn map_pages(byte_count: usize) -> io::Result<Self> {
        Self::map(byte_count.max(1).next_multiple_of(PAGE_BYTES), 0)
    }

    /// Maps one huge page of at least `byte_count` bytes, which is physically contiguous.
    pub fn map_huge_page(byte_count: usize) -> io::Result<Self> {
        let huge_page = HUGE_PAGES.iter().find(|(page_bytes, _)| byte_count <= *page_bytes);
        let &(page_bytes, flags) =
            huge_page.ok_or_else(|| io::Error::other("no huge page is large enough"))?;
        Self::map(page_bytes, flags)
    }

    fn map(byte_count: usize, extra_flags: c_int) -> io::Result<Self> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | extra_flags;
        // SAFETY: an anonymous mapping at an address of the kernel's choice aliases no memory.
        let start = unsafe { libc::mmap(null_mut(), byte_count, protection, flags, -1, 0) };
        match NonNull::new(start).filter(|_| start != libc::MAP_FAILED) {
            Some(start) => Ok(Self(NonNull::slice_from_raw_parts(start.cast(), byte_count))),
            None => Err(io::Error::last_os_error()),
        }
    }

    pub fn get_address(&self) -> u64 {
        self.0.addr().get() as u64
    }

    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is readable, writable and initialized until `self` is dropped.
        unsafe { self.0.as_mut() }
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: the range is the complete mapping, and no reference to it remains.
        unsafe { libc::munmap(self.0.as_ptr().cast(), self.0.len()) };
    }
}
