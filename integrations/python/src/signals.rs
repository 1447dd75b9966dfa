//! Runs Python's signal handlers during long calls, so that Ctrl-C raises `KeyboardInterrupt`.

use std::ffi::{c_int, c_void};
use std::sync::mpsc;
use std::thread::ThreadId;
use std::time::Instant;

use fletchgen_runtime::interrupt::{
    POLL_INTERVAL, Poll, Reason, check_interrupt, receive_message, run_interruptible,
};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::error::to_exception;

/// The main thread's default stack size on Linux. The pattern compiler is recursive.
const STACK_BYTES: usize = 8 << 20;

/// Runs `operation` without the GIL. An exception from a signal handler stops it and is raised.
pub fn detach_interruptibly<T: Send>(
    py: Python,
    operation: impl FnOnce() -> PyResult<T> + Send,
) -> PyResult<T> {
    py.detach(|| run_interruptible(poll_signals, operation))
        .map_err(|reason| *reason.downcast::<PyErr>().expect("poll_signals returns a PyErr"))?
}

/// Runs the signal handlers while a library reads an exported stream, which may hold the GIL.
pub struct CallbackSignals {
    /// Any other thread could wait indefinitely for the GIL, which this one may hold while it waits.
    exporting_thread: ThreadId,
    last_poll: Instant,
}

impl CallbackSignals {
    pub fn for_current_thread() -> Self {
        Self { exporting_thread: std::thread::current().id(), last_poll: Instant::now() }
    }

    /// Runs `wait`, and polls periodically within a long call and across short calls.
    pub fn run<T>(&mut self, wait: impl FnOnce() -> T) -> Result<T, Reason> {
        if std::thread::current().id() != self.exporting_thread {
            return Ok(wait());
        }
        if self.last_poll.elapsed() >= POLL_INTERVAL {
            self.last_poll = Instant::now();
            if let Poll::Interrupt(reason) = poll_in_callback() {
                return Err(reason);
            }
        }
        run_interruptible(poll_in_callback, wait)
    }
}

fn poll_in_callback() -> Poll {
    let poll = Python::try_attach(|py| {
        // The scan's threads need the GIL to log a warning.
        py.detach(std::thread::yield_now);
        let Err(exception) = py.check_signals() else { return Poll::Continue };
        let message = exception.to_string();
        raise_later(exception);
        Poll::Interrupt(message.into())
    });
    poll.unwrap_or(Poll::Disable)
}

/// Makes the main thread raise `exception` when it next runs Python code. The C stream interface
/// passes only a message, which the consumer would raise as an ordinary error.
fn raise_later(exception: PyErr) {
    extern "C" fn raise_exception(exception: *mut c_void) -> c_int {
        // SAFETY: the pointer is that of the box below, and Python passes it to this function once.
        let exception = unsafe { Box::from_raw(exception.cast::<PyErr>()) };
        Python::attach(|py| exception.restore(py));
        -1
    }
    // SAFETY: any thread may add a pending call. `raise_exception` takes ownership of the box.
    unsafe {
        pyo3::ffi::Py_AddPendingCall(
            Some(raise_exception),
            Box::into_raw(Box::new(exception)).cast(),
        )
    };
}

/// Runs `operation`, which does not check for interruption, on a new thread, and waits for it.
/// If the wait is interrupted, the thread runs to completion and the result is dropped.
pub fn run_on_thread<T: Send + 'static>(
    operation: impl FnOnce() -> fletchgen::Result<T> + Send + 'static,
) -> PyResult<T> {
    check_interrupt().map_err(to_exception)?;
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new()
        .name("fletchgen-open".into())
        .stack_size(STACK_BYTES)
        .spawn(move || drop(sender.send(operation())))
        .map_err(|source| PyRuntimeError::new_err(format!("cannot start a thread: {source}")))?;
    let result = receive_message(&receiver).map_err(to_exception)?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    result.expect("the thread sends a result unless it panics").map_err(to_exception)
}

/// Python runs signal handlers only on the main thread, so other threads take the GIL only once.
fn poll_signals() -> Poll {
    let poll = Python::try_attach(|py| py.check_signals().and_then(|()| is_main_thread(py)));
    match poll {
        Some(Ok(true)) => Poll::Continue,
        Some(Ok(false)) | None => Poll::Disable,
        Some(Err(exception)) => Poll::Interrupt(Box::new(exception)),
    }
}

fn is_main_thread(py: Python) -> PyResult<bool> {
    let threading = py.import("threading")?;
    let main_thread_id = threading.call_method0("main_thread")?.getattr("ident")?;
    main_thread_id.eq(threading.call_method0("get_ident")?)
}
