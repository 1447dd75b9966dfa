//! Shares a device's queues among threads, and avoids compute units that failed recently.

use std::collections::{HashMap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::LaunchQueue;
use crate::Result;
use crate::adaptive::Backoff;
use crate::interrupt::{POLL_INTERVAL, check_interrupt};

/// The period for which a failed unit is avoided, if a unit with a lower penalty exists.
const UNIT_BACKOFF: Backoff<Instant> = Backoff::with_constant_delay(Duration::from_secs(60));

/// One instance of a kernel on a card.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ComputeUnit {
    /// The zero-based index of the card.
    pub card: u32,
    /// The zero-based index of the unit on its card.
    pub index: u32,
}

pub(super) struct QueuePool {
    state: Mutex<PoolState>,
    state_changed: Condvar,
}

struct PoolState {
    /// The queues in order of preference. A leased queue is `None`.
    queues: Vec<(ComputeUnit, Option<Box<dyn LaunchQueue>>)>,
    /// The waiting threads in FIFO order, so that a long column does not starve a short one.
    waiters: VecDeque<ThreadId>,
    backoffs: HashMap<ComputeUnit, Backoff<Instant>>,
}

/// Exclusive use of one queue. Dropping the lease returns the queue to the pool.
pub(super) struct Lease<'a> {
    pool: &'a QueuePool,
    queue_index: usize,
    start_time: Instant,
    queue: Option<Box<dyn LaunchQueue>>,
}

impl QueuePool {
    pub fn new(queues: impl Iterator<Item = (ComputeUnit, Box<dyn LaunchQueue>)>) -> Self {
        let queues = queues.map(|(unit, queue)| (unit, Some(queue))).collect();
        let state = PoolState { queues, waiters: VecDeque::new(), backoffs: HashMap::new() };
        Self { state: Mutex::new(state), state_changed: Condvar::new() }
    }

    fn lock_state(&self) -> MutexGuard<'_, PoolState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns a lease if a queue is idle and no other thread is waiting.
    pub fn try_acquire_lease(&self) -> Option<Lease<'_>> {
        let mut state = self.lock_state();
        if state.waiters.is_empty() { self.take_idle_queue(&mut state) } else { None }
    }

    /// Waits for a lease. The caller must not own another lease. The wait is then bounded, because
    /// each lease covers one launch, and each launch has a timeout.
    pub fn acquire_lease(&self) -> Result<Lease<'_>> {
        let (mut state, current_thread) = (self.lock_state(), thread::current().id());
        state.waiters.push_back(current_thread);
        loop {
            if state.waiters[0] == current_thread
                && let Some(lease) = self.take_idle_queue(&mut state)
            {
                state.waiters.pop_front();
                self.state_changed.notify_all();
                return Ok(lease);
            }
            // The mutex is released during `check_interrupt`, which may block on the host.
            drop(self.state_changed.wait_timeout(state, POLL_INTERVAL));
            let interrupt_result = check_interrupt();
            state = self.lock_state();
            if let Err(error) = interrupt_result {
                state.waiters.retain(|&waiter| waiter != current_thread);
                self.state_changed.notify_all();
                return Err(error);
            }
        }
    }

    /// Leases the first idle queue of the units with the lowest penalty. A failure also penalizes
    /// the other units of the same card, because its cause may affect the entire card.
    fn take_idle_queue(&self, state: &mut PoolState) -> Option<Lease<'_>> {
        let PoolState { queues, backoffs, .. } = state;
        backoffs.retain(|_, backoff| backoff.is_active(Instant::now()));
        let get_penalty = |unit: &ComputeUnit| {
            let failure_time = backoffs.get(unit).and_then(Backoff::last_failure_time);
            (failure_time, backoffs.keys().any(|failed_unit| failed_unit.card == unit.card))
        };
        let min_penalty = queues.iter().map(|(unit, _)| get_penalty(unit)).min()?;
        let queue_index = queues
            .iter()
            .position(|(unit, queue)| queue.is_some() && get_penalty(unit) == min_penalty)?;
        let queue = queues[queue_index].1.take();
        Some(Lease { pool: self, queue_index, start_time: Instant::now(), queue })
    }
}

impl Lease<'_> {
    pub fn queue(&mut self) -> &mut dyn LaunchQueue {
        self.queue.as_deref_mut().expect("a lease owns its queue until it is dropped")
    }

    /// Records whether the launch failed, and returns the queue's compute unit. A success clears
    /// only a failure that occurred before the lease started.
    pub fn record_result(&self, has_failed: bool) -> ComputeUnit {
        let mut state = self.pool.lock_state();
        let unit = state.queues[self.queue_index].0;
        if has_failed {
            state.backoffs.entry(unit).or_insert(UNIT_BACKOFF).record_failure(Instant::now());
        } else if let Some(backoff) = state.backoffs.get_mut(&unit)
            && backoff.last_failure_time().is_some_and(|time| time < self.start_time)
        {
            backoff.record_success();
        }
        unit
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.pool.lock_state().queues[self.queue_index].1 = self.queue.take();
        self.pool.state_changed.notify_all();
    }
}
