//! The properties of the memory system for which a kernel's readers and writers are sized.

use crate::{Error, Result};

pub(crate) const DEFAULT_READ_LATENCY: u32 = 500;
pub(crate) const DEFAULT_BURST_BEATS: u32 = 16;

const MAX_READ_LATENCY: u32 = 8000;
/// A reader needs several cycles per request, so shorter bursts cannot saturate the bus.
pub(crate) const MIN_BURST_BEATS: u32 = 8;
/// AXI4 limits a burst to 256 beats and to 4 KiB.
const MAX_BURST_BEATS: u32 = 256;
const MAX_BURST_BYTES: u32 = 4096;

/// The cycles that a reader and the arbiter add to the round trip of a burst.
const REQUEST_OVERHEAD_CYCLES: u32 = 16;
/// The percentage of a round trip that the outstanding beats must cover. It is below 100 so
/// that a round trip slightly above a power of two does not double every FIFO.
const MIN_COVERAGE_PERCENT: u32 = 96;

/// The values of the constants in `memory_pkg.vhd`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemoryParameters {
    burst_beats: u32,
    outstanding_beats: u32,
}

impl MemoryParameters {
    /// Sizes the readers for `read_latency` cycles, and for bursts of `burst_beats` beats of
    /// `bus_width` bits.
    pub fn new(read_latency: u32, burst_beats: u32, bus_width: u32) -> Result<Self> {
        if !(1..=MAX_READ_LATENCY).contains(&read_latency) {
            let message = format!(
                "the read latency must be from 1 to {MAX_READ_LATENCY} cycles, not {read_latency}"
            );
            return Err(Error::InvalidArgument(message.into()));
        }
        let max_beats = MAX_BURST_BEATS.min(MAX_BURST_BYTES * 8 / bus_width);
        if !(burst_beats.is_power_of_two() && (MIN_BURST_BEATS..=max_beats).contains(&burst_beats))
        {
            let message = format!(
                "on a {bus_width}-bit bus, the burst length must be a power of two from \
                 {MIN_BURST_BEATS} to {max_beats} beats, not {burst_beats}"
            );
            return Err(Error::InvalidArgument(message.into()));
        }
        let round_trip_cycles = read_latency + burst_beats + REQUEST_OVERHEAD_CYCLES;
        let covered_cycles = (round_trip_cycles * MIN_COVERAGE_PERCENT).div_ceil(100);
        let outstanding_beats = covered_cycles.next_power_of_two().max(4 * burst_beats);
        Ok(Self { burst_beats, outstanding_beats })
    }

    /// Returns `package`, the text of `memory_pkg.vhd`, with these values for its constants.
    pub fn substitute_constants(self, package: &str) -> String {
        let constants = [
            ("burst_beats", self.burst_beats),
            ("outstanding_beats", self.outstanding_beats),
            ("max_write_bursts", 2 * self.outstanding_beats / self.burst_beats),
        ];
        constants.iter().fold(package.to_owned(), |text, (name, value)| {
            let declaration = format!("constant {name} : positive := ");
            let (before, after) = text.split_once(&declaration).expect("the package declares it");
            let after = after.trim_start_matches(|character: char| character.is_ascii_digit());
            format!("{before}{declaration}{value}{after}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_parameters_equal_the_constants_of_the_library() {
        let package = include_str!("../templates/library/memory_pkg.vhd");
        let parameters = MemoryParameters::new(DEFAULT_READ_LATENCY, DEFAULT_BURST_BEATS, 512);
        assert_eq!(parameters.unwrap().substitute_constants(package), package);
    }

    #[test]
    fn out_of_range_values_are_rejected_by_value() {
        let cases = [(0, 16, 512, "not 0"), (8001, 16, 512, "not 8001"), (500, 24, 512, "not 24")];
        let oversized = [(500, 128, 512, "8 to 64 beats"), (500, 512, 32, "8 to 256 beats")];
        for (latency, burst_beats, bus_width, expected) in cases.into_iter().chain(oversized) {
            let error =
                MemoryParameters::new(latency, burst_beats, bus_width).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
