//! A sample of a column's bytes, for estimating the frequency of a sequence of byte sets.

use std::collections::HashMap;

use fearless_simd::{Level, dispatch};
use fletchgen_regex::expr::ByteSet;

use crate::cpu::byte_classifier::ByteClassifier;
use crate::cpu::rows::Rows;
use crate::cpu::vector::LANES;

pub(in crate::cpu) const MAX_SAMPLE_BYTES: usize = 8192;
/// The sample consists of evenly spaced segments of this size.
const SEGMENT_BYTES: usize = 512;
const SAMPLE_WORD_COUNT: usize = MAX_SAMPLE_BYTES / LANES;

pub(super) struct Sample {
    pub level: Level,
    pub mean_row_bytes: f32,
    bytes: Vec<u8>,
    occurrences: HashMap<ByteSet, Box<Occurrences>>,
}

/// The positions in the sample whose byte is in a given set.
struct Occurrences {
    bitmap: [u64; SAMPLE_WORD_COUNT + 1],
    frequency: f32,
}

impl Sample {
    pub fn new(level: Level, rows: Rows<'_>) -> Self {
        let source = &rows.bytes[rows.extent()];
        let interval = source.len().div_ceil(MAX_SAMPLE_BYTES / SEGMENT_BYTES).max(SEGMENT_BYTES);
        let segments =
            source.chunks(interval).map(|chunk| &chunk[..chunk.len().min(SEGMENT_BYTES)]);
        let bytes = segments.collect::<Vec<_>>().concat();
        let mean_row_bytes = (source.len() as f32 / rows.len() as f32).max(1.0);
        Self { level, mean_row_bytes, bytes, occurrences: HashMap::new() }
    }

    /// Returns the fraction of positions at which, for each `(distance, set)` in `probes`, the byte
    /// at `distance` is in `set`. Each `distance` must be less than 64.
    ///
    /// For combinations that are too rare to occur in the sample, bytes are assumed independent.
    pub fn estimate_hit_rate(&mut self, probes: impl IntoIterator<Item = (usize, ByteSet)>) -> f32 {
        let (level, byte_count) = (self.level, self.bytes.len().max(1) as f32);
        let (mut hits, mut independent_rate) = ([u64::MAX; SAMPLE_WORD_COUNT], 1.0);
        for (distance, set) in probes {
            let Occurrences { bitmap, frequency } = self.get_occurrences(set);
            independent_rate *= frequency;
            dispatch!(level, _ => for (index, hits) in hits.iter_mut().enumerate() {
                *hits &= bitmap[index] >> distance
                    | bitmap[index + 1] << 1 << (LANES - 1 - distance);
            });
        }
        (count_set_bits(level, &hits) / byte_count).min(1.0)
            + f32::min(independent_rate, 0.5 / byte_count)
    }

    /// Returns [`Self::estimate_hit_rate`] for `sets` at consecutive distances.
    pub fn estimate_sequence_rate(&mut self, sets: &[ByteSet]) -> f32 {
        self.estimate_hit_rate(sets.iter().copied().enumerate().take(LANES))
    }

    fn get_occurrences(&mut self, set: ByteSet) -> &Occurrences {
        self.occurrences.entry(set).or_insert_with(|| {
            let (mut bitmap, classifier) = ([0; SAMPLE_WORD_COUNT + 1], ByteClassifier::new(set));
            dispatch!(self.level, simd => {
                classifier.classify_bytes(simd, &self.bytes, &mut bitmap)
            });
            bitmap[self.bytes.len() / LANES] &= (1 << (self.bytes.len() % LANES)) - 1;
            let frequency =
                (count_set_bits(self.level, &bitmap) + 1.0) / (self.bytes.len() as f32 + 1.0);
            Box::new(Occurrences { bitmap, frequency })
        })
    }
}

/// Returns the `(offset, hit_rate)` pair with the lowest rate. `rates` must not be empty.
pub(super) fn find_min_rate(rates: impl Iterator<Item = (usize, f32)>) -> (usize, f32) {
    let minimum = rates.min_by(|(_, left), (_, right)| left.total_cmp(right));
    minimum.expect("a needle has at least one offset")
}

fn count_set_bits(level: Level, words: &[u64]) -> f32 {
    dispatch!(level, _ => words.iter().map(|word| u64::from(word.count_ones())).sum::<u64>()) as f32
}
