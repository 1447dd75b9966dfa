//! Suspends an operation after it fails.

use std::ops::Add;
use std::time::{Duration, Instant};

/// A reading of a monotonic clock: an [`Instant`], or a `u64` that counts events.
pub trait Timestamp: Copy {
    /// The difference of two readings.
    type Interval: Copy + Ord + Add<Output = Self::Interval>;

    /// Returns the interval from `earlier` to `self`, or zero if `earlier` is the later reading.
    fn interval_since(self, earlier: Self) -> Self::Interval;
}

impl Timestamp for Instant {
    type Interval = Duration;

    fn interval_since(self, earlier: Self) -> Duration {
        self.saturating_duration_since(earlier)
    }
}

impl Timestamp for u64 {
    type Interval = u64;

    fn interval_since(self, earlier: Self) -> u64 {
        self.saturating_sub(earlier)
    }
}

/// Truncated exponential backoff: the delay doubles with each consecutive failure, up to a maximum.
///
/// ```
/// use fletchgen_runtime::adaptive::Backoff;
///
/// let mut backoff = Backoff::<u64>::new(2, 16);
/// backoff.record_failure(10);
/// assert!(backoff.is_active(11) && !backoff.is_active(12));
/// ```
#[derive(Clone, Copy)]
pub struct Backoff<T: Timestamp> {
    initial_delay: T::Interval,
    max_delay: T::Interval,
    /// The time of the last failure and the resulting delay. It is `None` after a success.
    last_failure: Option<(T, T::Interval)>,
    is_permanent: bool,
}

impl<T: Timestamp> Backoff<T> {
    /// Creates an inactive backoff whose delay doubles from `initial_delay` up to `max_delay`.
    pub const fn new(initial_delay: T::Interval, max_delay: T::Interval) -> Self {
        Self { initial_delay, max_delay, last_failure: None, is_permanent: false }
    }

    /// Creates an inactive backoff that has the same `delay` after every failure.
    pub const fn with_constant_delay(delay: T::Interval) -> Self {
        Self::new(delay, delay)
    }

    /// Starts a delay at `now`, which replaces any delay that is still active.
    pub fn record_failure(&mut self, now: T) {
        let double_delay = |(_, delay): (T, T::Interval)| self.max_delay.min(delay + delay);
        self.last_failure = Some((now, self.last_failure.map_or(self.initial_delay, double_delay)));
    }

    /// Makes the backoff active forever.
    pub fn record_permanent_failure(&mut self) {
        self.is_permanent = true;
    }

    /// Ends the current delay, and makes the next failure start with the initial delay.
    pub fn record_success(&mut self) {
        self.last_failure = None;
    }

    /// Returns whether the operation is suspended at `now`.
    pub fn is_active(&self, now: T) -> bool {
        self.is_permanent
            || self.last_failure.is_some_and(|(start, delay)| now.interval_since(start) < delay)
    }

    /// Returns the time of the last failure, unless a success has followed it.
    pub fn last_failure_time(&self) -> Option<T> {
        self.last_failure.map(|(time, _)| time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Records a failure at time 100, and returns the resulting delay.
    fn measure_delay(backoff: &mut Backoff<u64>) -> usize {
        backoff.record_failure(100);
        (100..200).take_while(|&now| backoff.is_active(now)).count()
    }

    #[test]
    fn delay_doubles_up_to_the_maximum_and_resets_on_success() {
        let mut backoff = Backoff::new(3, 20);
        assert!(!backoff.is_active(0));
        assert_eq!([(); 5].map(|()| measure_delay(&mut backoff)), [3, 6, 12, 20, 20]);
        backoff.record_success();
        assert!(!backoff.is_active(100) && backoff.last_failure_time().is_none());
        assert_eq!(measure_delay(&mut backoff), 3);
    }

    #[test]
    fn constant_delay_restarts_at_each_failure() {
        let (start, second) = (Instant::now(), Duration::from_secs(1));
        let mut backoff = Backoff::with_constant_delay(60 * second);
        backoff.record_failure(start);
        backoff.record_failure(start + 30 * second);
        assert_eq!(backoff.last_failure_time(), Some(start + 30 * second));
        assert!(backoff.is_active(start + 89 * second) && !backoff.is_active(start + 90 * second));
    }

    #[test]
    fn permanent_failure_never_expires() {
        let mut backoff = Backoff::new(1, 2);
        backoff.record_permanent_failure();
        backoff.record_success();
        assert!(backoff.is_active(u64::MAX));
    }
}
