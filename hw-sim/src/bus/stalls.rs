//! Random stalls on the five AXI4 channels.

use fastrand::Rng;

/// Generates random stalls. Each channel alternates between periods of no, occasional and almost
/// continuous stalls, so that FIFOs both fill and drain.
pub(super) struct StallGenerator {
    rng: Rng,
    /// The stall probability of each channel, in units of 1/256.
    probabilities: [u8; 5],
}

impl StallGenerator {
    pub fn with_seed(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), probabilities: [0; 5] }
    }

    /// Returns whether each of the channels AR, R, AW, W and B may transfer in the next cycle.
    pub fn sample_enabled_channels(&mut self) -> [bool; 5] {
        self.probabilities.each_mut().map(|probability| {
            if self.rng.u8(..) == 0 {
                *probability = [0, 0, 32, 128, 128, 250][self.rng.usize(..6)];
            }
            self.rng.u8(..) >= *probability
        })
    }
}
