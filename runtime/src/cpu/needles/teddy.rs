//! Scans for up to eight needles with SIMD table lookups, using one bit per needle.
//!
//! This is the Teddy algorithm, with probes at the needle offsets that are rarest in a sample.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};
use fletchgen_regex::expr::ByteSet;

use super::hits::{HitCollector, Needle};
use super::sample::{Sample, find_min_rate};
use crate::cpu::byte_sets::is_maskable;
use crate::cpu::vector::{
    LANES, detect_wide_shuffle, has_wide_shuffle, load_nibble_table, prefetch, read_padded,
    to_nonzero_mask,
};
use crate::interrupt::ScanCheckpoint;

pub(super) const MAX_NEEDLES_PER_PASS: usize = 8;
const MAX_PROBE_COUNT: usize = 4;
/// The cost of one probe as an equivalent rate of false hits, without and with the wide shuffle.
const PROBE_COST: [f32; 2] = [0.001, 0.0004];
/// The number of vectors that are scanned before their hits are verified.
const MAX_BATCH_VECTOR_COUNT: usize = 64;
/// The batch size after a skip to the end of a row, because the next row may also be skipped early.
const MIN_BATCH_VECTOR_COUNT: usize = 2;

pub(super) struct TeddyScanner {
    probes: Vec<Probe>,
    /// Each needle, and the offset in it that the first probe tests.
    needles: Vec<(Needle, usize)>,
}

/// Tests the byte at `distance` from the scan position.
struct Probe {
    distance: usize,
    /// Maps the low bits of a byte to a mask of the needles that accept them. The index has six
    /// bits with the wide shuffle, and otherwise four.
    low_table: [u8; LANES],
    /// The equivalent of `low_table` for the high bits.
    high_table: [u8; LANES],
    /// The `(mask, value)` of the bytes that the probe accepts, if there is only one needle and such
    /// a comparison is exact. It takes fewer instructions than the lookups.
    comparison: Option<(u8, u8)>,
}

impl TeddyScanner {
    pub fn new(needles: Vec<Needle>, sample: &mut Sample) -> Self {
        let is_wide = detect_wide_shuffle(sample.level);
        let probe_cost = PROBE_COST[usize::from(is_wide)];
        let rarest_offsets = find_rarest_offsets(&needles[0].sets, sample);
        let layouts = (2..=MAX_PROBE_COUNT).flat_map(|probe_count| {
            let mut offsets = rarest_offsets[..probe_count.min(rarest_offsets.len())].to_vec();
            offsets.sort_unstable();
            [(0..probe_count).collect(), offsets.iter().map(|offset| offset - offsets[0]).collect()]
        });
        let layouts = layouts.map(|distances: Vec<usize>| {
            let (offsets, rates): (Vec<_>, Vec<_>) = needles
                .iter()
                .map(|needle| find_best_offset(&needle.sets, &distances, sample))
                .unzip();
            (rates.iter().sum::<f32>() + probe_cost * distances.len() as f32, distances, offsets)
        });
        let (_, mut distances, offsets) = layouts
            .min_by(|(left_cost, ..), (right_cost, ..)| left_cost.total_cmp(right_cost))
            .expect("there is at least one probe layout");
        distances.resize(distances.len().max(2), 0);
        let needles: Vec<_> = needles.into_iter().zip(offsets).collect();
        let probes =
            distances.into_iter().map(|distance| Probe::new(distance, &needles, is_wide)).collect();
        Self { probes, needles }
    }

    pub fn scan_rows(&self, level: Level, collector: &mut HitCollector<'_>) {
        match &self.probes[..] {
            [first, second] => {
                dispatch!(level, simd => self.scan_with_probes(simd, [first, second], collector))
            }
            [first, second, third] => dispatch!(level, simd => {
                self.scan_with_probes(simd, [first, second, third], collector)
            }),
            [first, second, third, fourth] => dispatch!(level, simd => {
                self.scan_with_probes(simd, [first, second, third, fourth], collector)
            }),
            _ => unreachable!("a scanner has two to four probes"),
        }
    }

    #[inline(always)]
    fn scan_with_probes<S: Simd, const N: usize>(
        &self,
        simd: S,
        probes: [&Probe; N],
        collector: &mut HitCollector<'_>,
    ) {
        let (bytes, extent) = (collector.rows.bytes, collector.rows.extent());
        let mut batch_size = MAX_BATCH_VECTOR_COUNT;
        let mut needle_masks = [u8x64::splat(simd, 0); MAX_BATCH_VECTOR_COUNT];
        let uses_comparisons = probes.iter().all(|probe| probe.comparison.is_some());
        let mut base = extent.start;
        let mut checkpoint = ScanCheckpoint::new(base);
        while base < extent.end && !checkpoint.is_interrupted_at(base) {
            base = base.saturating_sub((bytes.as_ptr().addr() + base) % LANES);
            let vector_count = (extent.end - base).div_ceil(LANES).min(batch_size);
            // The last vectors of the buffer are scanned in a padded copy.
            let padded_copy: [u8; 2 * LANES];
            let (haystack, vector_count) = match (bytes.len() - base) / LANES {
                ..2 => {
                    padded_copy = read_padded(bytes, base);
                    (&padded_copy[..], 1)
                }
                available_count => (&bytes[base..], vector_count.min(available_count - 1)),
            };
            let masks = &mut needle_masks[..vector_count];
            let mut hit_vectors = match uses_comparisons {
                true => find_candidates::<_, N, true>(simd, probes, haystack, masks),
                false => find_candidates::<_, N, false>(simd, probes, haystack, masks),
            };
            while hit_vectors != 0 {
                let index = hit_vectors.trailing_zeros() as usize;
                hit_vectors &= hit_vectors - 1;
                let masks = &needle_masks[index % MAX_BATCH_VECTOR_COUNT];
                self.verify_vector(simd, base + index * LANES, masks, collector);
            }
            base += vector_count * LANES;
            batch_size = MAX_BATCH_VECTOR_COUNT.min(2 * batch_size);
            if collector.resume_offset > base + 4 * LANES {
                (base, batch_size) = (collector.resume_offset, MIN_BATCH_VECTOR_COUNT);
                collector.prefetch_upcoming_row();
            }
        }
    }

    #[inline(always)]
    fn verify_vector<S: Simd>(
        &self,
        simd: S,
        base: usize,
        needle_masks: &u8x64<S>,
        collector: &mut HitCollector<'_>,
    ) {
        let mut hit_lanes = to_nonzero_mask(*needle_masks);
        loop {
            hit_lanes &=
                u64::MAX.unbounded_shl(collector.resume_offset.saturating_sub(base) as u32);
            if hit_lanes == 0 {
                return;
            }
            let lane = hit_lanes.trailing_zeros() as usize;
            hit_lanes &= hit_lanes - 1;
            let mut needle_mask = needle_masks[lane];
            while needle_mask != 0 {
                let (needle, needle_offset) = &self.needles[needle_mask.trailing_zeros() as usize];
                needle_mask &= needle_mask - 1;
                collector.verify_hit(simd, needle, base + lane, *needle_offset);
            }
        }
    }
}

/// Writes to `needle_masks`, for each byte of `haystack`, the needles that all `probes` accept.
/// Returns a bitmask of the vectors that are nonzero.
#[inline(always)]
fn find_candidates<S: Simd, const N: usize, const USES_COMPARISONS: bool>(
    simd: S,
    probes: [&Probe; N],
    haystack: &[u8],
    needle_masks: &mut [u8x64<S>],
) -> u64 {
    let mut tables = [[u8x64::splat(simd, 0); 2]; N];
    let mut inputs = [&[][..]; N];
    for (index, probe) in probes.into_iter().enumerate() {
        tables[index] = match probe.comparison {
            Some((mask, value)) if USES_COMPARISONS => {
                [u8x64::splat(simd, mask), u8x64::splat(simd, value)]
            }
            _ => probe.load_tables(simd),
        };
        inputs[index] = &haystack[probe.distance..].as_chunks::<LANES>().0[..needle_masks.len()];
    }
    let mut hit_vectors = 0;
    // A short batch is likely to end in a skip, which would waste a distant prefetch.
    let prefetch_distance = 2 * needle_masks.len() * LANES;
    for (index, output) in needle_masks.iter_mut().enumerate() {
        prefetch(haystack, index * LANES + prefetch_distance);
        if USES_COMPARISONS {
            let mut differences = u8x64::splat(simd, 0);
            for ([mask, value], input) in tables.into_iter().zip(inputs) {
                differences |= u8x64::load_array_ref(simd, &input[index]) & mask ^ value;
            }
            let is_hit = differences.simd_eq(0);
            *output = is_hit.select(u8x64::splat(simd, 1), u8x64::splat(simd, 0));
            hit_vectors |= u64::from(is_hit.any_true()) << index;
            continue;
        }
        let mut masks = u8x64::splat(simd, u8::MAX);
        for ([low_table, high_table], input) in tables.into_iter().zip(inputs) {
            let bytes = u8x64::load_array_ref(simd, &input[index]);
            masks &= match has_wide_shuffle(simd) {
                true => low_table.swizzle_dyn(bytes & 63) & high_table.swizzle_dyn(bytes >> 2),
                false => {
                    low_table.swizzle_dyn_within_blocks(bytes & 15)
                        & high_table.swizzle_dyn_within_blocks(bytes >> 4)
                }
            };
        }
        *output = masks;
        hit_vectors |= u64::from(masks.simd_ne(0).any_true()) << index;
    }
    hit_vectors
}

impl Probe {
    fn new(distance: usize, needles: &[(Needle, usize)], is_wide: bool) -> Self {
        let entry_count = if is_wide { LANES } else { 16 };
        let mut probe =
            Self { distance, low_table: [0; LANES], high_table: [0; LANES], comparison: None };
        for (needle_index, (needle, needle_offset)) in needles.iter().enumerate() {
            let set = needle.sets.get(needle_offset + distance).unwrap_or(&ByteSet::ALL);
            probe.comparison =
                (needles.len() == 1 && is_maskable(*set)).then(|| set.find_common_bits());
            for byte in set.iter().map(usize::from) {
                probe.low_table[byte % entry_count] |= 1 << needle_index;
                probe.high_table[byte / (256 / entry_count)] |= 1 << needle_index;
            }
        }
        probe
    }

    #[inline(always)]
    fn load_tables<S: Simd>(&self, simd: S) -> [u8x64<S>; 2] {
        match has_wide_shuffle(simd) {
            true => {
                [u8x64::load_array(simd, self.low_table), u8x64::load_array(simd, self.high_table)]
            }
            false => [
                load_nibble_table(simd, &self.low_table[..16]),
                load_nibble_table(simd, &self.high_table[..16]),
            ],
        }
    }
}

/// Greedily selects up to `MAX_PROBE_COUNT` offsets in `sets`. Each offset minimizes the hit rate
/// in combination with the offsets before it.
fn find_rarest_offsets(sets: &[ByteSet], sample: &mut Sample) -> Vec<usize> {
    let mut selected = Vec::new();
    while selected.len() < sets.len().min(MAX_PROBE_COUNT) {
        let rates = (0..sets.len()).filter(|offset| !selected.contains(offset)).map(|offset| {
            let probes = selected.iter().chain([&offset]).map(|&offset| (offset, sets[offset]));
            (offset, sample.estimate_hit_rate(probes))
        });
        selected.push(find_min_rate(rates).0);
    }
    selected
}

/// Returns the offset in `sets` at which probes at `distances` have the lowest hit rate, and that
/// rate.
fn find_best_offset(sets: &[ByteSet], distances: &[usize], sample: &mut Sample) -> (usize, f32) {
    find_min_rate((0..sets.len()).map(|offset| {
        let probes = distances
            .iter()
            .filter_map(|&distance| Some((distance, *sets.get(offset + distance)?)));
        (offset, sample.estimate_hit_rate(probes))
    }))
}
