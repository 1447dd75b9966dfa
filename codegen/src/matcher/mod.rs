//! The matcher of one column: a bit-stream program, lowered to LUT-sized gates and pipelined.

mod area;
mod gates;
mod implication;
mod nibbles;
mod schedule;
mod trie;

use fletchgen_regex::program::StreamOrigin;
use fletchgen_regex::{Compiled, Program};

pub(crate) use self::area::estimate_min_luts_per_lane;
pub(crate) use self::nibbles::Nibble;
pub(crate) use self::schedule::{ReadDelays, Schedule};
pub(crate) use self::trie::Trie;
use crate::labels::Labels;

/// The matcher for one column, at a fixed number of bytes per cycle.
#[derive(Clone, Debug)]
pub struct Matcher {
    pub(crate) compiled: Compiled,
    /// The compiled program, lowered to the gates that the hardware implements.
    pub(crate) gates: Program,
    pub(crate) schedule: Schedule,
    pub(crate) lane_count: u32,
}

impl Matcher {
    pub(crate) fn new(compiled: Compiled, lane_count: u32) -> Self {
        let gates = gates::lower_program(&compiled.program, lane_count);
        Self { schedule: Schedule::new(&gates, lane_count), compiled, gates, lane_count }
    }

    /// Returns the pattern groups, the automaton and the program from which the matcher was built.
    pub fn compiled(&self) -> &Compiled {
        &self.compiled
    }

    /// Returns the latency in cycles, from an input beat to its results.
    pub fn latency(&self) -> u32 {
        self.schedule.latency
    }

    /// Returns the area in UltraScale+ LUTs, estimated without synthesis.
    pub fn estimated_luts(&self) -> u64 {
        self.estimate_stream_luts().into_iter().sum()
    }

    /// Returns the description and estimated LUT count of the three largest subpatterns, in
    /// descending order of area.
    pub fn largest_subpatterns(&self) -> Vec<(String, u64)> {
        let mut luts_by_origin: indexmap::IndexMap<&StreamOrigin, u64> = Default::default();
        for (stream, lut_count) in self.gates.streams.iter().zip(self.estimate_stream_luts()) {
            *luts_by_origin.entry(&stream.origin).or_default() += lut_count;
        }
        luts_by_origin.sort_by(|_, left, _, right| right.cmp(left));
        let labels = Labels::new(&self.compiled.automaton);
        luts_by_origin
            .into_iter()
            .take(3)
            .map(|(origin, lut_count)| (labels.describe_origin(origin), lut_count))
            .collect()
    }

    fn estimate_stream_luts(&self) -> Vec<u64> {
        area::estimate_stream_luts(&self.gates, &self.schedule, self.lane_count)
    }
}
