//! Cooperative interruption of long filter calls, for hosts that defer signals, such as Python.
//!
//! The thread that calls [`run_interruptible`] polls the host between units of work. Helper
//! threads only read a shared flag. Outside [`run_interruptible`], no call is interrupted.
//!
//! ```
//! use std::sync::atomic::{AtomicBool, Ordering};
//!
//! use arrow_array::StringArray;
//! use fletchgen_runtime::interrupt::{Poll, run_interruptible};
//! use fletchgen_runtime::{Filter, Pattern, Query, Subject};
//!
//! static IS_CANCELLED: AtomicBool = AtomicBool::new(false);
//!
//! fn poll_host() -> Poll {
//!     match IS_CANCELLED.load(Ordering::Relaxed) {
//!         true => Poll::Interrupt("cancelled by the user".into()),
//!         false => Poll::Continue,
//!     }
//! }
//!
//! let filter = Filter::new(Query::any_of([Pattern::regex("error")], Subject::Text))?;
//! let lines = StringArray::from(vec!["ok", "error"]);
//! match run_interruptible(poll_host, || filter.mask(&lines)) {
//!     Ok(mask) => assert_eq!(mask?.true_count(), 1),
//!     Err(reason) => eprintln!("interrupted: {reason}"),
//! }
//! # Ok::<(), fletchgen_runtime::Error>(())
//! ```

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// The minimum time between polls of the host. A shorter call never polls.
pub const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The bytes that an engine scans between reads of the clock.
const BYTES_PER_CHECK: usize = 32 << 10;

/// The host's reason for an interruption.
pub type Reason = Box<dyn std::error::Error + Send + Sync>;

/// The result of polling the host.
pub enum Poll {
    /// Continue, and poll again after [`POLL_INTERVAL`].
    Continue,
    /// Continue without polling again, because this thread cannot be interrupted.
    Disable,
    /// Stop the call.
    Interrupt(Reason),
}

/// The interruption state of one thread.
#[derive(Default)]
struct Scope {
    poll_host: Option<fn() -> Poll>,
    next_poll: Option<Instant>,
    reason: Option<Reason>,
    /// Shared with helper threads. Allocated on demand, because most calls have no helper.
    flag: Option<Arc<AtomicBool>>,
}

thread_local! {
    static SCOPE: RefCell<Scope> = RefCell::default();
    static UNCHECKED_BYTES: Cell<usize> = const { Cell::new(0) };
}

/// Restores the enclosing scope when dropped.
struct ScopeGuard(Scope);

impl Drop for ScopeGuard {
    fn drop(&mut self) {
        SCOPE.set(std::mem::take(&mut self.0));
    }
}

/// Runs `operation`, during which filter calls on this thread call `poll_host` periodically.
///
/// # Errors
///
/// After [`Poll::Interrupt`], those calls fail with [`Error::Interrupted`], and this function
/// returns the reason instead of the result of `operation`. The filters remain usable.
pub fn run_interruptible<T>(
    poll_host: fn() -> Poll,
    operation: impl FnOnce() -> T,
) -> Result<T, Reason> {
    let _guard =
        ScopeGuard(SCOPE.replace(Scope { poll_host: Some(poll_host), ..Scope::default() }));
    let result = operation();
    SCOPE.with_borrow_mut(|scope| scope.reason.take()).map_or(Ok(result), Err)
}

/// Waits for a message. Returns `None` if every sender is dropped.
///
/// # Errors
///
/// [`Error::Interrupted`] if the host interrupts the wait.
pub fn receive_message<T>(receiver: &Receiver<T>) -> Result<Option<T>> {
    loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Err(RecvTimeoutError::Timeout) => check_interrupt()?,
            message => return Ok(message.ok()),
        }
    }
}

/// Checks for interruption, and polls the host if [`POLL_INTERVAL`] has elapsed.
///
/// # Errors
///
/// [`Error::Interrupted`] if the host has interrupted this thread's call.
#[cold]
#[inline(never)]
pub fn check_interrupt() -> Result<()> {
    // The scope is not borrowed during the poll, which may run another filter call.
    match SCOPE.with_borrow_mut(Scope::get_due_poll).map(|poll_host| poll_host()) {
        None | Some(Poll::Continue) => {}
        Some(Poll::Disable) => SCOPE.with_borrow_mut(|scope| scope.poll_host = None),
        Some(Poll::Interrupt(reason)) => SCOPE.with_borrow_mut(|scope| {
            (scope.poll_host, scope.reason) = (None, Some(reason));
            scope.flag.get_or_insert_default().store(true, Relaxed);
        }),
    }
    match SCOPE.with_borrow(|scope| scope.flag.as_ref().is_some_and(|flag| flag.load(Relaxed))) {
        true => Err(Error::Interrupted),
        false => Ok(()),
    }
}

/// Accumulates `byte_count`, and calls [`check_interrupt`] once per `BYTES_PER_CHECK` bytes, for
/// inner loops and small calls. After one failure, every later check in the same call fails.
///
/// An engine that stops early leaves incomplete results, so its caller must check again.
#[inline]
pub(crate) fn check_interrupt_after(byte_count: usize) -> Result<()> {
    let unchecked_bytes = UNCHECKED_BYTES.get().saturating_add(byte_count);
    UNCHECKED_BYTES.set(unchecked_bytes);
    if unchecked_bytes >= BYTES_PER_CHECK {
        check_interrupt().inspect_err(|_| UNCHECKED_BYTES.set(BYTES_PER_CHECK))?;
        UNCHECKED_BYTES.set(0);
    }
    Ok(())
}

impl Scope {
    fn get_due_poll(&mut self) -> Option<fn() -> Poll> {
        let (poll_host, now) = (self.poll_host?, Instant::now());
        if now < *self.next_poll.get_or_insert(now + POLL_INTERVAL) {
            return None;
        }
        self.next_poll = Some(now + POLL_INTERVAL);
        Some(poll_host)
    }
}

/// Propagates the interruption of one thread's call to a helper thread.
pub(crate) struct InterruptFlag(Arc<AtomicBool>);

impl InterruptFlag {
    pub fn from_current_thread() -> Self {
        Self(SCOPE.with_borrow_mut(|scope| scope.flag.get_or_insert_default().clone()))
    }

    /// Makes the current thread observe this flag until it exits.
    pub fn install(self) {
        SCOPE.set(Scope { flag: Some(self.0), ..Scope::default() });
    }
}

/// Checks for interruption in a scan that is too fast for [`check_interrupt_after`].
pub(crate) struct ScanCheckpoint {
    next_offset: usize,
}

impl ScanCheckpoint {
    /// Larger than a chunk of ordinary rows, so that only a scan of a long row makes a check.
    const INTERVAL_BYTES: usize = 1 << 20;

    #[inline(always)]
    pub fn new(start_offset: usize) -> Self {
        Self { next_offset: start_offset + Self::INTERVAL_BYTES }
    }

    #[inline(always)]
    pub fn is_interrupted_at(&mut self, offset: usize) -> bool {
        offset >= self.next_offset && {
            std::hint::cold_path();
            *self = Self::new(offset);
            check_interrupt_after(Self::INTERVAL_BYTES).is_err()
        }
    }
}
