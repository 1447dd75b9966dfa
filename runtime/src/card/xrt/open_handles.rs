//! Closes the handles that are still open when the process exits.
//!
//! A filter may never be dropped, and the buffers of a hung kernel are leaked. XRT would close
//! these handles after destroying the static state that closing requires, and abort.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use crate::card::bindings::Xrt;
use crate::handle::Handle;

/// The variants are in close order. Closing a kernel makes the device driver abort its runs, so
/// buffers are closed after kernels.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum HandleKind {
    Run,
    Kernel,
    Buffer,
    Device,
}

/// Sorted by kind, then newest first. Removing a handle from the map closes it.
type Handles = BTreeMap<(HandleKind, Reverse<u64>), Handle>;

fn lock_open_handles() -> MutexGuard<'static, Handles> {
    static OPEN_HANDLES: Mutex<Handles> = Mutex::new(BTreeMap::new());
    OPEN_HANDLES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Wraps `raw` in a handle that is closed on drop or at process exit. Returns `None` if `raw` is
/// null.
///
/// # Safety
///
/// `raw` must be null, or a new handle of type `kind`.
pub(super) unsafe fn register_handle(
    xrt: &Xrt,
    raw: *mut c_void,
    kind: HandleKind,
) -> Option<Handle> {
    static NEXT_SEQUENCE_NUMBER: AtomicU64 = AtomicU64::new(0);
    if raw.is_null() {
        return None;
    }
    let close = match kind {
        HandleKind::Run => xrt.xrtRunClose,
        HandleKind::Kernel => xrt.xrtKernelClose,
        HandleKind::Buffer => xrt.xrtBOFree,
        HandleKind::Device => xrt.xrtDeviceClose,
    };
    let key = (kind, Reverse(NEXT_SEQUENCE_NUMBER.fetch_add(1, Relaxed)));
    // SAFETY: `raw` is closed once, by the function that matches `kind`.
    lock_open_handles().insert(key, Handle::new(raw, move |raw| unsafe { close(raw) }));
    // The closure returns the removed handle so that it is closed after the lock is released,
    // because closing may hang.
    Some(Handle::new(raw, move |_| lock_open_handles().remove(&key)))
}

/// Registers the exit handler that closes all open handles. Must be called after a kernel is
/// opened: exit handlers run in reverse order, so this one then precedes XRT's destructors.
pub(super) fn register_exit_handler() {
    extern "C" fn close_all_handles() {
        let handles = std::mem::take(&mut *lock_open_handles());
        handles.into_values().for_each(drop);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handler does not unwind, and XRT rejects any later use of a closed handle.
    REGISTERED.call_once(|| _ = unsafe { libc::atexit(close_all_handles) });
}
