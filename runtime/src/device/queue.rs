//! Launch queues, each of which submits one launch at a time to a compute unit.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use super::{Launch, LaunchResult, Runner};
use crate::{Diagnostic, Error, Result};

/// A host-side queue for one compute unit, with its own buffers. Transfers overlap kernel execution
/// because a unit has several queues. Calls to the two methods alternate, and `submit_launch` is
/// called first.
pub trait LaunchQueue: Send {
    /// Submits `launch`. The method may return before the launch completes.
    fn submit_launch(&mut self, launch: Launch);

    /// Waits for the result of the submitted launch. The wait must have a timeout.
    fn wait_for_result(&mut self) -> Result<LaunchResult>;
}

/// A queue that runs each launch on the caller's thread.
pub(super) struct InlineQueue {
    runner: Runner,
    launch: Option<Launch>,
}

impl InlineQueue {
    pub fn new(runner: Runner) -> Self {
        Self { runner, launch: None }
    }
}

impl LaunchQueue for InlineQueue {
    fn submit_launch(&mut self, launch: Launch) {
        self.launch = Some(launch);
    }

    fn wait_for_result(&mut self) -> Result<LaunchResult> {
        self.runner.run_launch(&self.launch.take().expect("a launch must be submitted first"))
    }
}

/// A queue with a worker thread, so that the platform's blocking calls overlap those of other
/// queues, and a call that never returns blocks the caller for no longer than `timeout`.
pub(crate) struct ThreadedQueue {
    launch_sender: Option<Sender<Launch>>,
    result_receiver: Receiver<Result<LaunchResult>>,
    timeout: Duration,
    /// Whether the worker is still running a launch that timed out.
    has_timed_out: bool,
    /// A launch that is sent once the launch that timed out has completed.
    deferred_launch: Option<Launch>,
}

impl ThreadedQueue {
    /// Starts the worker thread. `timeout` limits the wait for each launch.
    pub fn spawn(mut runner: Runner, timeout: Duration) -> Result<Self> {
        let (launch_sender, launch_receiver) = mpsc::channel::<Launch>();
        let (result_sender, result_receiver) = mpsc::channel();
        let run_worker = move || {
            for result in launch_receiver.iter().map(|launch| runner.run_launch(&launch)) {
                let _ = result_sender.send(result);
            }
            // Disconnecting `result_sender` signals to the queue that the device is closed.
            drop(runner);
            drop(result_sender);
        };
        thread::Builder::new().name("fletchgen-queue".into()).spawn(run_worker).map_err(
            |source| Error::Device(Diagnostic::new("cannot start a thread").with_source(source)),
        )?;
        Ok(Self {
            launch_sender: Some(launch_sender),
            result_receiver,
            timeout,
            has_timed_out: false,
            deferred_launch: None,
        })
    }

    /// Returns the result of the oldest launch. The outer error is a timeout or a worker panic.
    fn receive_result(&mut self) -> Result<Result<LaunchResult>> {
        let timeout = self.timeout;
        let received = self.result_receiver.recv_timeout(timeout);
        self.has_timed_out = matches!(received, Err(RecvTimeoutError::Timeout));
        received.map_err(|error| match error {
            RecvTimeoutError::Timeout => Error::Device(
                format!("timed out: a call to the device has not returned after {timeout:?}")
                    .into(),
            ),
            RecvTimeoutError::Disconnected => Error::Device("the device's thread panicked".into()),
        })
    }
}

impl LaunchQueue for ThreadedQueue {
    fn submit_launch(&mut self, launch: Launch) {
        if self.has_timed_out {
            self.deferred_launch = Some(launch);
        } else if let Some(sender) = &self.launch_sender {
            // If the worker has exited, `wait_for_result` reports the error.
            let _ = sender.send(launch);
        }
    }

    fn wait_for_result(&mut self) -> Result<LaunchResult> {
        if let Some(launch) = self.deferred_launch.take() {
            let _stale_result = self.receive_result()?;
            self.submit_launch(launch);
        }
        self.receive_result()?
    }
}

impl Drop for ThreadedQueue {
    /// Waits for the worker to close the device, because XRT is not safe to call at process exit.
    fn drop(&mut self) {
        self.launch_sender = None;
        let timeout = if self.has_timed_out { Duration::ZERO } else { self.timeout };
        while self.result_receiver.recv_timeout(timeout).is_ok() {}
    }
}
