//! Processes a sequence of jobs on several threads, and consumes the results in order.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// The number of jobs per thread that may finish before the oldest unfinished job.
const MAX_JOBS_AHEAD: usize = 2;
/// A job with more buffered results than this blocks until all earlier jobs have finished.
const MAX_BUFFERED_BYTES: usize = 16 << 20;

/// Calls `run_job` on each job, and passes the results to `consume_result` in job order.
///
/// The workers also call `consume_result`, so at most `thread_count` threads run. Each result has
/// its size in bytes, which bounds the buffering. The returned error is the first in job order.
pub(crate) fn run_jobs<
    Job,
    Out: Send,
    E: Send,
    Results: Iterator<Item = Result<(Out, usize), E>>,
>(
    thread_count: NonZeroUsize,
    jobs: impl Iterator<Item = Result<Job, E>> + Send,
    run_job: impl Fn(Job) -> Results + Sync,
    consume_result: impl FnMut(Out) -> Result<(), E> + Send,
) -> Result<(), E> {
    let jobs = Mutex::new(take_until_error(jobs).enumerate());
    let queue = Queue {
        state: Mutex::new(State {
            next_job_index: 0,
            ready: BTreeMap::new(),
            consume_result,
            end: None,
        }),
        changed: Condvar::new(),
        window: MAX_JOBS_AHEAD * thread_count.get(),
    };
    let run_worker = || {
        let _stop_on_panic = StopOnPanic(&queue);
        loop {
            let Some((job_index, job)) = lock_mutex(&jobs).next() else { return };
            let status = match job {
                Ok(job) => queue.submit_results(job_index, run_job(job)),
                Err(error) => queue.submit_results(job_index, std::iter::once(Err(error))),
            };
            if status.is_none() {
                return;
            }
        }
    };
    std::thread::scope(|scope| {
        // If a thread cannot be spawned, the remaining threads complete the jobs.
        (1..thread_count.get())
            .for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, run_worker)));
        run_worker();
    });
    lock_mutex(&queue.state).end.take().unwrap_or(Ok(()))
}

struct Queue<Out, E, Consume> {
    state: Mutex<State<Out, E, Consume>>,
    changed: Condvar,
    window: usize,
}

struct State<Out, E, Consume> {
    /// The index of the job whose results are consumed next.
    next_job_index: usize,
    /// The results of finished jobs.
    ready: BTreeMap<usize, Vec<Result<Out, E>>>,
    consume_result: Consume,
    /// Set to stop the threads early.
    end: Option<Result<(), E>>,
}

impl<Out, E, Consume: FnMut(Out) -> Result<(), E>> Queue<Out, E, Consume> {
    /// Returns `None` once the run has ended.
    fn submit_results(
        &self,
        job_index: usize,
        results: impl Iterator<Item = Result<(Out, usize), E>>,
    ) -> Option<()> {
        let (mut buffered, mut buffered_bytes) = (Vec::new(), 0);
        for result in take_until_error(results) {
            buffered_bytes += result.as_ref().map_or(0, |(_, byte_count)| *byte_count);
            buffered.push(result.map(|(output, _)| output));
            if buffered_bytes > MAX_BUFFERED_BYTES {
                self.emit_results(
                    &mut *self.wait_until(|next_job_index| next_job_index == job_index)?,
                    std::mem::take(&mut buffered),
                )?;
                buffered_bytes = 0;
            }
        }

        let state =
            &mut *self.wait_until(|next_job_index| job_index < next_job_index + self.window)?;
        state.ready.insert(job_index, buffered);
        while let Some(results) = state.ready.remove(&state.next_job_index) {
            self.emit_results(state, results)?;
            state.next_job_index += 1;
            self.changed.notify_all();
        }
        Some(())
    }

    fn wait_until(
        &self,
        is_ready: impl Fn(usize) -> bool,
    ) -> Option<MutexGuard<'_, State<Out, E, Consume>>> {
        let must_wait =
            |state: &mut State<_, _, _>| state.end.is_none() && !is_ready(state.next_job_index);
        let state = self.changed.wait_while(lock_mutex(&self.state), must_wait).ok()?;
        state.end.is_none().then_some(state)
    }

    fn emit_results(
        &self,
        state: &mut State<Out, E, Consume>,
        results: Vec<Result<Out, E>>,
    ) -> Option<()> {
        let consumed = results.into_iter().try_for_each(|result| (state.consume_result)(result?));
        if consumed.is_ok() {
            return Some(());
        }
        state.end = Some(consumed);
        self.changed.notify_all();
        None
    }
}

/// Stops the other threads, which would wait indefinitely for the job of a thread that panicked.
struct StopOnPanic<'a, Out, E, Consume>(&'a Queue<Out, E, Consume>);

impl<Out, E, Consume> Drop for StopOnPanic<'_, Out, E, Consume> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock_mutex(&self.0.state).end = Some(Ok(()));
            self.0.changed.notify_all();
        }
    }
}

fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Yields `items` up to and including the first error, and does not poll `items` after it.
fn take_until_error<T, E>(
    items: impl Iterator<Item = Result<T, E>>,
) -> impl Iterator<Item = Result<T, E>> {
    let mut items = Some(items);
    std::iter::from_fn(move || {
        let item = items.as_mut()?.next();
        if !matches!(item, Some(Ok(_))) {
            items = None;
        }
        item
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;
    use crate::Error;

    const THREAD_COUNT: NonZeroUsize = NonZeroUsize::new(4).unwrap();

    #[test]
    fn results_are_ordered_and_lookahead_is_bounded() {
        let started_count = AtomicUsize::new(0);
        let run_job = |job: usize| {
            started_count.fetch_add(1, SeqCst);
            (0..job % 3 * 20).for_each(|_| std::thread::yield_now());
            (0..3).map(move |step| Ok((3 * job + step, job % 2 * MAX_BUFFERED_BYTES)))
        };
        let mut consumed = Vec::new();
        run_jobs(THREAD_COUNT, (0..300).map(Ok::<_, Error>), run_job, |output| {
            assert!(
                started_count.load(SeqCst)
                    <= output / 3 + (MAX_JOBS_AHEAD + 1) * THREAD_COUNT.get()
            );
            consumed.push(output);
            Ok(())
        })
        .unwrap();
        assert_eq!(consumed, Vec::from_iter(0..900));
    }

    #[test]
    fn first_error_in_job_order_stops_infinite_run() {
        let run_job = |job: usize| {
            std::iter::once(if job < 50 {
                Ok(((), 0))
            } else {
                Err(Error::InvalidArgument(job.to_string()))
            })
        };
        let error = run_jobs(THREAD_COUNT, (0..).map(Ok::<_, Error>), run_job, Ok).unwrap_err();
        assert_eq!(error.to_string(), "50");
    }

    #[test]
    #[should_panic]
    fn panic_does_not_block_other_threads() {
        let run_job = |job: usize| {
            assert_ne!(job, 7);
            std::iter::once(Ok(((), 0)))
        };
        run_jobs(THREAD_COUNT, (0..).map(Ok::<_, Error>), run_job, Ok).unwrap();
    }
}
