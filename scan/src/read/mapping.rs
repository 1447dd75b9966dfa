//! Memory maps of input files, which turn truncation into an error message and exit status 2.
//!
//! Reading a mapped page beyond the end of a file raises SIGBUS. The read cannot be resumed or
//! unwound, so the handler ends the process. Output files have no name until they are complete.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bytes::Bytes;
use memmap2::{Mmap, MmapOptions};

const BAD_INPUT_STATUS: c_int = 2;

/// The address range and the file name of each live mapping.
static MAPPINGS: Mutex<Vec<(Range<usize>, Arc<str>)>> = Mutex::new(Vec::new());
static PREVIOUS_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

struct Mapping {
    map: Mmap,
    file: Arc<File>,
    name: Arc<str>,
    end_offset: u64,
}

/// Maps `length` bytes at `offset` of `file`, whose error messages have `name`.
pub(super) fn map_range(
    file: &Arc<File>,
    name: &Arc<str>,
    offset: u64,
    length: usize,
) -> io::Result<Bytes> {
    PREVIOUS_ACTION.get_or_init(install_handler);
    // SAFETY: the caller opted in by `ReadOptions::maps_files`, which requires that no process
    // overwrites the file during the scan. Truncation ends the process.
    let map = unsafe { MmapOptions::new().offset(offset).len(length).map(&**file)? };
    lock_mappings().push((map.as_ptr().addr()..map.as_ptr().addr() + length, name.clone()));
    let (file, name, end_offset) = (file.clone(), name.clone(), offset + length as u64);
    Ok(Bytes::from_owner(Mapping { map, file, name, end_offset }))
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.map
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        lock_mappings().retain(|(addresses, _)| addresses.start != self.map.as_ptr().addr());
        // The rest of the page in which a truncated file ends reads as zeros, with no signal.
        if self.file.metadata().is_ok_and(|metadata| metadata.len() < self.end_offset) {
            exit_with_error(&self.name);
        }
    }
}

fn lock_mappings() -> MutexGuard<'static, Vec<(Range<usize>, Arc<str>)>> {
    MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns the action that the handler replaces.
fn install_handler() -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and `handle_sigbus` has the signature that
    // `SA_SIGINFO` requires.
    unsafe {
        let [mut action, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = handle_sigbus as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &action, &mut previous);
        previous
    }
}

/// The signal is synchronous, and no thread reads a mapping while it holds the lock, so taking
/// the lock here cannot deadlock.
extern "C" fn handle_sigbus(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`, which for SIGBUS has an address.
    let address = unsafe { (*info).si_addr() }.addr();
    if let Some((_, name)) = lock_mappings().iter().find(|(range, _)| range.contains(&address)) {
        exit_with_error(name);
    }
    if let Some(previous) = PREVIOUS_ACTION.get() {
        // SAFETY: `previous` came from `sigaction`. The fault recurs and reaches that action.
        unsafe { libc::sigaction(libc::SIGBUS, previous, std::ptr::null_mut()) };
    }
}

fn exit_with_error(name: &str) -> ! {
    for text in
        ["error: ", name, ": file was truncated or became unreadable while it was being read\n"]
    {
        // SAFETY: `text` is valid for its length, and `write` is async-signal-safe.
        unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
    }
    // SAFETY: `_exit` has no preconditions, and is async-signal-safe.
    unsafe { libc::_exit(BAD_INPUT_STATUS) }
}
