//! The handle of a running job.

use std::error::Error as _;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use super::{Job, Report};
use crate::device::{Pipeline, Timeout};
use crate::{Diagnostic, Error, Result};

/// The maximum time to wait for a canceled job to release its device.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

/// A handle to a running job. Dropping it cancels the job, and stops the kernel if the platform
/// supports that.
#[must_use = "dropping the handle cancels the job"]
pub struct JobHandle {
    receiver: Receiver<Result<Report>>,
    cancellation: Timeout,
}

impl JobHandle {
    pub(super) fn spawn(job: Job, pipeline: Arc<Pipeline>) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let cancellation = Timeout::new(u64::MAX);
        let job_cancellation = cancellation.clone();
        let run_job = move || {
            let report = job.run(&pipeline, &job_cancellation);
            // The caller may close the device, or exit, as soon as it has the report.
            drop((job, pipeline));
            drop(sender.send(report));
        };
        std::thread::Builder::new().name("fletchgen-job".into()).spawn(run_job).map_err(
            |source| Error::Device(Diagnostic::new("cannot start a thread").with_source(source)),
        )?;
        Ok(Self { receiver, cancellation })
    }

    /// Returns the report if the job finishes within `timeout`. The report is returned only once.
    pub fn poll(&mut self, timeout: Duration) -> Option<Result<Report>> {
        match self.receiver.recv_timeout(timeout) {
            Ok(report) => Some(report),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Err(Error::Device(
                "the job's report was already returned, or the job's thread panicked".into(),
            ))),
        }
    }

    /// Waits for the report. After `timeout` the job is canceled, so that the next job can start.
    pub fn wait(mut self, timeout: Duration) -> Result<Report> {
        self.poll(timeout).unwrap_or_else(|| {
            let mut diagnostic =
                Diagnostic::new(format!("timed out: the kernel is not done after {timeout:?}"));
            let mut help = "a field unlocks only after all its streams complete; an output stream \
                            requires `last`, and as many items as the sum of the lengths";
            // A simulator reports the state of the streams as the cause of a canceled launch.
            let error = self.cancel_job().and_then(Result::err);
            if let Some(error) = &error
                && let Some(cause) = error.source()
            {
                diagnostic = diagnostic.with_source(cause.to_string());
                help = error.help().unwrap_or(help);
            }
            Err(Error::Device(diagnostic.with_help(help)))
        })
    }

    /// Cancels the job, and returns its result unless that is late or was already returned. The
    /// job is awaited only once.
    fn cancel_job(&mut self) -> Option<Result<Report>> {
        self.cancellation.cancel();
        let receiver = std::mem::replace(&mut self.receiver, mpsc::channel().1);
        receiver.recv_timeout(CANCEL_TIMEOUT).ok()
    }
}

impl Drop for JobHandle {
    fn drop(&mut self) {
        self.cancel_job();
    }
}
