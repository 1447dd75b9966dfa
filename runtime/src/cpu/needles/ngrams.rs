//! Scans for any number of needles by looking up the n-gram at each position in a hash table.

use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fletchgen_regex::expr::ByteSet;

use super::hits::{HitCollector, Needle};
use super::sample::{Sample, find_min_rate};
use crate::cpu::vector::{LANES, map_vectors, prefetch, read_padded, to_nonzero_mask};
use crate::interrupt::ScanCheckpoint;

/// Clears the ASCII case bit of a byte before it is hashed.
const CASE_FOLD_MASK: u8 = !0x20;
/// The maximum number of keys that the window of one needle expands to.
const MAX_KEYS_PER_NEEDLE: u64 = 64;
const SLOTS_PER_KEY: usize = 128;
const MAX_SLOT_COUNT: usize = 1 << 17;
/// The number of bytes that are scanned before their hits are verified.
const BATCH_BYTES: usize = 8 * LANES;
/// With a window of this length or more, only every second position is hashed.
const MIN_STRIDED_WINDOW_LENGTH: usize = 6;
/// The supported lengths, in bytes, of the window of a needle from which its keys are derived.
pub(super) const WINDOW_LENGTHS: RangeInclusive<usize> = 4..=9;

pub(super) struct NgramScanner {
    stride: usize,
    /// Extracts a case-folded key from eight bytes.
    key_mask: u64,
    /// Nonzero at the hash of each key. With few keys only a prefix is used, which stays cached.
    slots: Box<[u8; MAX_SLOT_COUNT]>,
    slot_mask: usize,
    /// For each bucket of 32 slots, the index of its first entry.
    bucket_starts: Vec<u32>,
    entries: Vec<Entry>,
    needles: Vec<Needle>,
}

struct Entry {
    key: u64,
    needle_index: u32,
    /// The offset of `key` in the needle.
    needle_offset: u32,
}

/// Returns the offsets in `needle` at which `window_length` bytes expand to at most
/// `MAX_KEYS_PER_NEEDLE` keys.
pub(super) fn find_hashable_offsets(
    needle: &Needle,
    window_length: usize,
) -> impl Iterator<Item = usize> {
    let count_keys =
        |sets: &[ByteSet]| sets.iter().map(|&set| u64::from(fold_case(set).len())).product();
    let key_counts = needle.sets.windows(window_length).map(count_keys).enumerate();
    key_counts.filter_map(|(offset, key_count): (_, u64)| {
        (key_count <= MAX_KEYS_PER_NEEDLE).then_some(offset)
    })
}

fn fold_case(set: ByteSet) -> ByteSet {
    set.iter().map(|byte| byte & CASE_FOLD_MASK).collect()
}

#[inline(always)]
fn hash_key(key: u64) -> usize {
    (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - MAX_SLOT_COUNT.ilog2())) as usize
}

/// Returns the key of every case-folded string that `sets` matches.
fn enumerate_keys(sets: &[ByteSet]) -> Vec<u64> {
    sets.iter().rev().fold(vec![0], |keys, &set| {
        let bytes = fold_case(set).iter().map(u64::from);
        bytes.flat_map(|byte| keys.iter().map(move |key| key << 8 | byte)).collect()
    })
}

impl NgramScanner {
    /// [`find_hashable_offsets`] must return an offset for each of `needles` and `window_length`.
    pub fn new(needles: Vec<Needle>, window_length: usize, sample: &mut Sample) -> Self {
        let stride = if window_length < MIN_STRIDED_WINDOW_LENGTH { 1 } else { 2 };
        let key_length = window_length + 1 - stride;
        let mut entries = Vec::new();
        for (needle_index, needle) in (0..).zip(&needles) {
            let iter_ngrams =
                |offset: usize| needle.sets[offset..][..window_length].windows(key_length);
            let mut estimate_rate =
                |offset| iter_ngrams(offset).map(|sets| sample.estimate_sequence_rate(sets)).sum();
            let offsets = find_hashable_offsets(needle, window_length);
            let (offset, _) = find_min_rate(offsets.map(|offset| (offset, estimate_rate(offset))));
            for (needle_offset, sets) in (offset as u32..).zip(iter_ngrams(offset)) {
                let keys = enumerate_keys(sets).into_iter();
                entries.extend(keys.map(|key| Entry { key, needle_index, needle_offset }));
            }
        }
        let slot_count = (entries.len() * SLOTS_PER_KEY).next_power_of_two().min(MAX_SLOT_COUNT);
        let get_slot = |entry: &Entry| hash_key(entry.key) % slot_count;
        entries.sort_by_key(get_slot);
        let mut slots = Box::new([0; MAX_SLOT_COUNT]);
        entries.iter().for_each(|entry| slots[get_slot(entry)] = 1);
        let find_bucket_start = |bucket_index| {
            entries.partition_point(|entry| get_slot(entry) < 32 * bucket_index) as u32
        };
        let bucket_starts = (0..=slot_count / 32).map(find_bucket_start).collect();
        let key_mask = u64::from_le_bytes([CASE_FOLD_MASK; 8]) >> (64 - 8 * key_length);
        Self { stride, key_mask, slots, slot_mask: slot_count - 1, bucket_starts, entries, needles }
    }

    pub fn scan_rows(&self, level: Level, collector: &mut HitCollector<'_>) {
        match self.stride {
            1 => dispatch!(level, simd => self.scan_with_stride::<_, 1>(simd, collector)),
            _ => dispatch!(level, simd => self.scan_with_stride::<_, 2>(simd, collector)),
        }
    }

    #[inline(always)]
    fn scan_with_stride<S: Simd, const STRIDE: usize>(
        &self,
        simd: S,
        collector: &mut HitCollector<'_>,
    ) {
        let (bytes, extent) = (collector.rows.bytes, collector.rows.extent());
        let (key_mask, slots, slot_mask) =
            (self.key_mask, &*self.slots, self.slot_mask % MAX_SLOT_COUNT);
        let (mut flags, mut words) = ([0; BATCH_BYTES], [0; BATCH_BYTES / LANES]);
        let mut base = extent.start;
        let mut checkpoint = ScanCheckpoint::new(base);
        while base < extent.end && !checkpoint.is_interrupted_at(base) {
            (0..BATCH_BYTES)
                .step_by(LANES)
                .for_each(|offset| prefetch(bytes, base + 4 * BATCH_BYTES + offset));
            let haystack: [u8; BATCH_BYTES + 8] = read_padded(bytes, base);
            let read_key =
                |offset: usize| u64::from_le_bytes(read_padded(&haystack, offset)) & key_mask;
            for (chunk_index, flags) in
                flags[..BATCH_BYTES / STRIDE].as_chunks_mut::<16>().0.iter_mut().enumerate()
            {
                for (index, flag) in flags.iter_mut().enumerate() {
                    *flag =
                        slots[hash_key(read_key((16 * chunk_index + index) * STRIDE)) & slot_mask];
                }
            }
            map_vectors(simd, &flags[..BATCH_BYTES / STRIDE], &mut words, to_nonzero_mask);
            for (word_index, &(mut hit_mask)) in
                words[..BATCH_BYTES / STRIDE / LANES].iter().enumerate()
            {
                while hit_mask != 0 {
                    let offset = (word_index * LANES + hit_mask.trailing_zeros() as usize) * STRIDE;
                    hit_mask &= hit_mask - 1;
                    self.verify_key(simd, read_key(offset), base + offset, collector);
                }
            }
            base = collector.resume_offset.max(base + BATCH_BYTES);
        }
    }

    #[inline(always)]
    fn verify_key<S: Simd>(
        &self,
        simd: S,
        key: u64,
        hit_offset: usize,
        collector: &mut HitCollector<'_>,
    ) {
        let bounds = &self.bucket_starts[(hash_key(key) & self.slot_mask) / 32..];
        for entry in &self.entries[bounds[0] as usize..bounds[1] as usize] {
            if entry.key == key && hit_offset >= collector.resume_offset {
                let needle = &self.needles[entry.needle_index as usize];
                collector.verify_hit(simd, needle, hit_offset, entry.needle_offset as usize);
            }
        }
    }
}
