//! Splits the rows of a column between the CPU and a GPU according to their measured throughput.

use crate::adaptive::RateEstimator;

/// A processor is also timed alone if it does more than this fraction of the work in a split batch.
/// The two contend, because transfers to the device also use cores and memory bandwidth.
const MIN_FRACTION_FOR_EXCLUSIVE_TRIAL: f64 = 0.25;
/// A slower strategy is timed again once per this many batches.
const BATCHES_PER_TRIAL: u64 = 32;

/// The measured costs, in seconds per byte, of each processor alone and in a split batch.
#[derive(Default)]
pub(super) struct LoadBalancer {
    exclusive_cpu_cost: RateEstimator,
    exclusive_device_cost: RateEstimator,
    concurrent_cpu_cost: RateEstimator,
    concurrent_device_cost: RateEstimator,
    batch_count: u64,
}

/// The time that one processor took for its part of a batch.
#[derive(Clone, Copy)]
pub(super) struct Measurement {
    pub seconds: f64,
    pub bytes: f64,
}

struct Strategy {
    device_fraction: f64,
    /// The cost is 0 until the strategy has been timed, so that it is selected next.
    seconds_per_byte: f64,
}

impl LoadBalancer {
    /// Returns the fraction of the next batch, from 0 to 1, that the device processes.
    pub fn select_device_fraction(&mut self) -> f64 {
        self.batch_count += 1;
        let mut strategies = self.list_strategies();
        strategies.sort_by(|left, right| left.seconds_per_byte.total_cmp(&right.seconds_per_byte));
        let is_trial = self.batch_count.is_multiple_of(BATCHES_PER_TRIAL) && strategies.len() > 1;
        let rank = match is_trial {
            true => 1 + (self.batch_count / BATCHES_PER_TRIAL) as usize % (strategies.len() - 1),
            false => 0,
        };
        strategies[rank].device_fraction
    }

    /// Returns the seconds per byte of the fastest strategy that has been timed.
    pub fn get_min_cost(&self) -> Option<f64> {
        let costs = self.list_strategies().into_iter().map(|strategy| strategy.seconds_per_byte);
        costs.filter(|&cost| cost > 0.0).reduce(f64::min)
    }

    /// Returns the seconds per byte of the device.
    pub fn get_device_cost(&self) -> Option<f64> {
        self.exclusive_device_cost.rate().or(self.concurrent_device_cost.rate())
    }

    /// Records the times of a batch. A processor that had no rows has no measurement.
    pub fn record_measurements(&mut self, cpu: Option<Measurement>, device: Option<Measurement>) {
        // The first batch also allocates buffers and warms caches, so its times are used only to
        // split the second batch.
        if self.batch_count == 2 {
            (self.concurrent_cpu_cost, self.concurrent_device_cost) = Default::default();
        }
        let estimators = match cpu.and(device) {
            Some(_) => [&mut self.concurrent_cpu_cost, &mut self.concurrent_device_cost],
            None => [&mut self.exclusive_cpu_cost, &mut self.exclusive_device_cost],
        };
        for (estimator, measurement) in estimators.into_iter().zip([cpu, device]) {
            if let Some(Measurement { seconds, bytes }) = measurement {
                estimator.record_sample(seconds, bytes);
            }
        }
    }

    /// Returns the strategies that may be the fastest.
    fn list_strategies(&self) -> Vec<Strategy> {
        let Some((cpu_cost, device_cost)) =
            self.concurrent_cpu_cost.rate().zip(self.concurrent_device_cost.rate())
        else {
            return vec![Strategy { device_fraction: 0.5, seconds_per_byte: 0.0 }];
        };
        let fraction = cpu_cost / (cpu_cost + device_cost);
        let split =
            Strategy { device_fraction: fraction, seconds_per_byte: fraction * device_cost };
        [
            (0.0, self.exclusive_cpu_cost, 1.0 - fraction),
            (1.0, self.exclusive_device_cost, fraction),
        ]
        .into_iter()
        .filter(|&(.., work_fraction)| {
            work_fraction > MIN_FRACTION_FOR_EXCLUSIVE_TRIAL && self.batch_count > 2
        })
        .map(|(device_fraction, cost, _)| Strategy {
            device_fraction,
            seconds_per_byte: cost.rate().unwrap_or(0.0),
        })
        .chain([split])
        .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the device fractions of 100 batches. In a split batch, both rates are multiplied by
    /// `concurrent_efficiency`.
    fn simulate_batches([cpu_rate, device_rate]: [f64; 2], concurrent_efficiency: f64) -> Vec<f64> {
        let mut balancer = LoadBalancer::default();
        let run_batch = |_| {
            let fraction = balancer.select_device_fraction();
            let is_exclusive = fraction == 0.0 || fraction == 1.0;
            let efficiency = if is_exclusive { 1.0 } else { concurrent_efficiency };
            let measure_time = |bytes: f64, rate: f64| {
                (bytes > 0.0).then(|| Measurement { seconds: bytes / (rate * efficiency), bytes })
            };
            balancer.record_measurements(
                measure_time(1.0 - fraction, cpu_rate),
                measure_time(fraction, device_rate),
            );
            fraction
        };
        (0..100).map(run_batch).collect()
    }

    fn count_occurrences(fractions: &[f64], expected: f64) -> usize {
        fractions.iter().filter(|&fraction| (fraction - expected).abs() < 1e-9).count()
    }

    #[test]
    fn balancer_splits_rows_in_proportion_to_throughput() {
        assert!(count_occurrences(&simulate_batches([10.0, 30.0], 0.9), 0.75) >= 94);
        assert!(count_occurrences(&simulate_batches([90.0, 10.0], 1.0), 0.1) >= 94);
    }

    #[test]
    fn balancer_uses_faster_device_under_contention() {
        assert!(count_occurrences(&simulate_batches([60.0, 40.0], 0.5), 0.0) >= 93);
        assert!(count_occurrences(&simulate_batches([40.0, 60.0], 0.5), 1.0) >= 93);
    }
}
