//! Selects the faster of two equivalent strategies by timing both on the input data.

use std::time::Instant;

use crate::adaptive::RateEstimator;

/// The fraction of the total time that trials of the slower strategy may cost.
const TRIAL_TIME_FRACTION: f64 = 0.02;
/// The running time before the first trial.
const FIRST_TRIAL_DELAY_SECONDS: f64 = 100e-6;
/// A trial has several runs, because the first may run with cold caches.
const RUNS_PER_TRIAL: u8 = 2;
/// Maximum factor by which one measurement raises `cost`, so that a preempted run does not trigger
/// a strategy switch.
const MAX_COST_GROWTH: f64 = 1.1;
/// Reading the clock would slow down short runs, so one run is timed per this many units of work.
const WORK_PER_MEASUREMENT: usize = 128 * 1024;

/// Tracks which of two strategies, identified as `true` and `false`, is faster.
#[derive(Clone, Copy)]
pub(super) struct StrategySelector {
    current_strategy: bool,
    /// The seconds per unit of work of `current_strategy`.
    cost: RateEstimator,
    /// The time that trials may still cost. A trial starts when this is positive.
    trial_budget_seconds: f64,
    remaining_trial_run_count: u8,
    /// The units of work since the last timed run.
    untimed_work: usize,
}

/// One run of a strategy. It has a start time only if it is timed.
pub(super) struct Measurement {
    pub strategy: bool,
    work: usize,
    start_time: Option<Instant>,
}

impl StrategySelector {
    pub fn with_initial_strategy(strategy: bool) -> Self {
        Self {
            current_strategy: strategy,
            cost: RateEstimator::default(),
            trial_budget_seconds: -FIRST_TRIAL_DELAY_SECONDS * TRIAL_TIME_FRACTION,
            remaining_trial_run_count: 0,
            untimed_work: 0,
        }
    }

    /// Selects the strategy for a run of `work` units, and starts the run's timer if it is timed.
    pub fn start_measurement(&mut self, work: usize) -> Measurement {
        let is_trial = self.remaining_trial_run_count > 0;
        self.untimed_work += work;
        let is_timed =
            is_trial || self.untimed_work >= WORK_PER_MEASUREMENT || self.cost.rate().is_none();
        let start_time = is_timed.then(Instant::now);
        Measurement { strategy: self.current_strategy != is_trial, work, start_time }
    }

    pub fn finish_measurement(&mut self, measurement: Measurement) {
        if let Some(start_time) = measurement.start_time {
            self.record_time(start_time.elapsed().as_secs_f64(), measurement.work.max(1) as f64);
        }
    }

    fn record_time(&mut self, seconds: f64, work: f64) {
        let total_work = std::mem::take(&mut self.untimed_work) as f64;
        let is_trial = self.remaining_trial_run_count > 0;
        if !is_trial {
            self.cost.record_clamped_sample(seconds, work, MAX_COST_GROWTH);
        }
        let current_cost = self.cost.rate().expect("a timed run precedes the first trial");
        if !is_trial {
            self.trial_budget_seconds += current_cost * total_work * TRIAL_TIME_FRACTION;
            if self.trial_budget_seconds > 0.0 {
                self.remaining_trial_run_count = RUNS_PER_TRIAL;
            }
        } else if seconds / work < current_cost {
            self.current_strategy = !self.current_strategy;
            self.cost = RateEstimator::from_sample(seconds, work);
            self.trial_budget_seconds -= seconds;
            self.remaining_trial_run_count = 0;
        } else {
            self.trial_budget_seconds -= seconds - current_cost * work * 0.5;
            self.remaining_trial_run_count -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the total seconds of 10,000 runs, given the microseconds per run of each strategy.
    fn simulate_runs(selector: &mut StrategySelector, run_microseconds: [f64; 2]) -> f64 {
        let run_times = (0..10_000).map(|_| {
            let seconds =
                run_microseconds[usize::from(selector.start_measurement(1000).strategy)] * 1e-6;
            selector.record_time(seconds, 1000.0);
            seconds
        });
        run_times.sum()
    }

    #[test]
    fn selector_follows_faster_strategy_within_six_percent() {
        let mut selector = StrategySelector::with_initial_strategy(true);
        for costs in [[10.0, 100.0], [30.0, 10.0], [10.0, 12.0]] {
            assert!(simulate_runs(&mut selector, costs) < 0.1 * 1.06, "{costs:?}");
        }
    }
}
