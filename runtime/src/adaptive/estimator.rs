//! Estimates a rate from a sequence of measurements.

/// Exponential decay factor, applied to `numerator` and `denominator` before each sample is added.
const DECAY_FACTOR: f64 = 0.8;

/// Estimates a rate, such as seconds per byte, as a quotient of two sums.
///
/// ```
/// use fletchgen_runtime::adaptive::RateEstimator;
///
/// let mut seconds_per_byte = RateEstimator::default();
/// assert_eq!(seconds_per_byte.rate(), None);
/// seconds_per_byte.record_sample(2.0, 8.0);
/// assert_eq!(seconds_per_byte.rate(), Some(0.25));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct RateEstimator {
    numerator: f64,
    denominator: f64,
}

impl RateEstimator {
    /// Creates an estimator whose only sample is `numerator / denominator`.
    pub fn from_sample(numerator: f64, denominator: f64) -> Self {
        Self { numerator, denominator }
    }

    /// Adds a sample to a moving average, in which large and recent samples weigh most.
    pub fn record_sample(&mut self, numerator: f64, denominator: f64) {
        self.numerator = DECAY_FACTOR * self.numerator + numerator;
        self.denominator = DECAY_FACTOR * self.denominator + denominator;
    }

    /// Replaces the estimate with a sample, but raises it by at most a factor of `max_growth`.
    ///
    /// This suits timings of microseconds, where one preempted run would dominate an average.
    pub fn record_clamped_sample(&mut self, numerator: f64, denominator: f64, max_growth: f64) {
        let max_numerator = self.rate().map_or(numerator, |rate| rate * max_growth * denominator);
        *self = Self::from_sample(numerator.min(max_numerator), denominator);
    }

    /// Returns the estimated rate, or `None` if the samples have no weight.
    #[inline]
    pub fn rate(self) -> Option<f64> {
        (self.denominator > 0.0).then(|| self.numerator / self.denominator)
    }

    /// Returns the decayed sum of the samples' denominators.
    pub fn weight(self) -> f64 {
        self.denominator
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rate_is_unknown_until_a_sample_has_weight() {
        let mut estimator = RateEstimator::default();
        estimator.record_sample(0.0, 0.0);
        assert_eq!(estimator.rate(), None);
    }

    #[test]
    fn samples_are_weighted_by_size_and_age() {
        let mut estimator = RateEstimator::from_sample(10.0, 10.0);
        estimator.record_sample(12.0, 2.0);
        assert_eq!((estimator.rate(), estimator.weight()), (Some(2.0), 10.0));
    }

    #[test]
    fn clamped_samples_limit_increases_but_not_decreases() {
        let mut estimator = RateEstimator::default();
        for (sample_rate, expected_rate) in [(8.0, 8.0), (100.0, 12.0), (13.0, 13.0), (1.0, 1.0)] {
            estimator.record_clamped_sample(4.0 * sample_rate, 4.0, 1.5);
            assert_eq!(estimator.rate(), Some(expected_rate));
        }
    }
}
