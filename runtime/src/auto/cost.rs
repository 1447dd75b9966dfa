//! Models the time that a kernel takes to process a batch on given hardware.

use std::num::NonZeroUsize;
use std::time::Duration;

use fletchgen_regex::loadable::{Exactness, Image};

use crate::column::BatchSize;
use crate::device::{GPU_LINK_BYTES_PER_SECOND, KernelParameters, Overlap};
use crate::kernel::Manifest;
use crate::{Format, Query, Result};

/// The cycles from the start to the first beat, plus the cycles from the last beat to the status
/// write, at a memory latency of 100 cycles.
const LAUNCH_OVERHEAD_CYCLES: f64 = 500.0;
/// The sequential commands of every launch: the status upload, the start and the status download.
const BASE_COMMAND_COUNT: usize = 3;

/// A set of identical cards. The default is one card on PCIe 3.0 x16, at 250 MHz.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hardware {
    /// The number of cards. Each has its own link.
    pub card_count: u32,
    /// The number of compute units per card.
    pub units_per_card: u32,
    /// The driver's settings for splitting a batch.
    pub overlap: Overlap,
    /// The bandwidth of one link, in each direction.
    pub link_bytes_per_second: f64,
    /// The delay before each transfer or kernel execution begins.
    pub latency: Duration,
    /// The kernel's clock frequency.
    pub clock_hz: f64,
    /// The time to load a bitstream.
    pub reload_time: Duration,
}

impl Default for Hardware {
    fn default() -> Self {
        Self {
            card_count: 1,
            units_per_card: 1,
            overlap: Overlap::default(),
            link_bytes_per_second: 12e9,
            latency: Duration::from_micros(10),
            clock_hz: 250e6,
            reload_time: Duration::from_secs(5),
        }
    }
}

/// The nominal parameters of a GPU. The link, and never the kernel, is its bottleneck.
const GPU_HARDWARE: Hardware = Hardware {
    card_count: 1,
    units_per_card: 1,
    overlap: Overlap { queue_count: NonZeroUsize::new(4).unwrap(), chunk_bytes: 8 << 20 },
    link_bytes_per_second: GPU_LINK_BYTES_PER_SECOND,
    latency: Duration::from_micros(25),
    clock_hz: 1e9,
    reload_time: Duration::from_secs(1),
};
const GPU_BYTES_PER_CYCLE: f64 = 400.0;

pub(super) struct CostModel {
    pub hardware: Hardware,
    kernel: KernelParameters,
    bus_bytes: f64,
    bytes_per_cycle: f64,
    /// The number of kernel passes per batch.
    pass_count: usize,
    /// One pass reads 1 / `partition_count` of a batch's bytes. The value is the query's column
    /// count divided by the kernel's.
    partition_count: usize,
    /// Whether the kernel can write a selection vector. For a loadable kernel, that requires a
    /// query with one pattern group.
    supports_selection_vector: bool,
    /// Whether the host rechecks each row that the kernel selects.
    pub needs_recheck: bool,
    /// Whether callers coalesce small batches for the device.
    pub supports_coalescing: bool,
}

impl CostModel {
    pub fn new(query: &Query, manifest: &Manifest, hardware: Hardware) -> Result<Self> {
        let (kernel, mut images) = (KernelParameters::from_manifest(manifest)?, Vec::new());
        for column in query.columns().iter().filter(|_| kernel.program_word_count > 0) {
            images.extend(Image::compile(
                &column.parse_patterns()?,
                column.subject,
                kernel.output_count,
            ));
        }
        let groups = Vec::from_iter(images.iter().flat_map(|image| &image.pattern_groups));
        Ok(Self {
            hardware,
            kernel,
            bus_bytes: f64::from(manifest.bus_width / 8),
            bytes_per_cycle: f64::from(manifest.bytes_per_cycle),
            pass_count: images.len().max(1),
            partition_count: query.columns().len() / kernel.column_count,
            supports_selection_vector: groups.len() <= 1,
            needs_recheck: groups.iter().any(|group| group.exactness == Exactness::Superset),
            supports_coalescing: true,
        })
    }

    pub fn from_gpu_query(query: &Query) -> Self {
        let max_group_count =
            query.columns().iter().map(|column| column.pattern_groups.len()).max();
        Self {
            hardware: GPU_HARDWARE,
            kernel: KernelParameters::from_gpu_group_count(max_group_count.unwrap_or(1)),
            bus_bytes: GPU_BYTES_PER_CYCLE,
            bytes_per_cycle: GPU_BYTES_PER_CYCLE,
            pass_count: query.columns().len(),
            partition_count: query.columns().len(),
            supports_selection_vector: false,
            needs_recheck: false,
            supports_coalescing: false,
        }
    }

    /// Returns the supported format that has the smaller result at `selectivity`.
    pub fn select_format(&self, selectivity: f64) -> Format {
        let is_sparse = selectivity * f64::from(u32::BITS) < self.kernel.output_count as f64;
        if is_sparse && self.supports_selection_vector { Format::Indices } else { Format::Bitmap }
    }

    /// Returns the time for a batch of `size`, excluding the host's computation.
    ///
    /// Each pass takes the end-to-end time of its first chunk. Each further round of chunks adds
    /// the time of the bottleneck: the links, the compute units or the queues.
    pub fn estimate_seconds(&self, size: BatchSize, selectivity: f64) -> f64 {
        let Hardware { overlap, clock_hz, .. } = self.hardware;
        let link_count = f64::from(self.hardware.card_count);
        let unit_count = f64::from(self.hardware.card_count * self.hardware.units_per_card);
        let queue_count = unit_count * overlap.queue_count.get() as f64;
        let memory_bytes = self.kernel.compute_memory_bytes(
            size.row_count,
            size.value_bytes / self.partition_count,
            self.select_format(selectivity),
        );
        let chunk_bytes = overlap.compute_chunk_bytes(memory_bytes, queue_count as usize);
        let chunk_count = (memory_bytes as f64 / chunk_bytes as f64).max(1.0);

        let chunk = self.estimate_chunk_times(size, 1.0 / chunk_count, selectivity);
        let compute_added_seconds = |seconds_per_chunk: f64, concurrency: f64| {
            let round_count =
                (chunk_count / concurrency).floor() + (chunk_count % concurrency).min(1.0);
            seconds_per_chunk * (round_count - 1.0)
        };
        let pass_seconds = chunk.total_seconds
            + compute_added_seconds(chunk.upload_seconds, link_count)
                .max(compute_added_seconds(chunk.kernel_seconds, unit_count))
                .max(compute_added_seconds(chunk.total_seconds, queue_count));
        let load_seconds = match self.pass_count > 1 {
            true => self.kernel.program_word_count as f64 / clock_hz,
            false => 0.0,
        };
        self.pass_count as f64 * (load_seconds + pass_seconds)
    }

    /// Returns the times of one launch for `row_fraction` of the rows of a batch.
    fn estimate_chunk_times(
        &self,
        size: BatchSize,
        row_fraction: f64,
        selectivity: f64,
    ) -> ChunkTimes {
        let Hardware { link_bytes_per_second, latency, clock_hz, .. } = self.hardware;
        let kernel = self.kernel;
        let row_count = size.row_count as f64 * row_fraction;
        let validity_count = size.validity_bitmap_count.div_ceil(self.partition_count);
        let [value_bytes, offset_bytes] = [size.value_bytes, size.offset_bytes]
            .map(|byte_count| byte_count as f64 * row_fraction / self.partition_count as f64);
        let input_bytes = value_bytes + offset_bytes + row_count * validity_count as f64 / 8.0;
        let result_bytes = match self.select_format(selectivity) {
            Format::Indices => row_count * selectivity * size_of::<u32>() as f64,
            Format::Bitmap => row_count * kernel.output_count as f64 / 8.0,
        };
        let match_cycles = value_bytes / self.bytes_per_cycle / kernel.column_count as f64
            + row_count / f64::from(kernel.rows_per_cycle);
        let cycle_count = LAUNCH_OVERHEAD_CYCLES
            + f64::from(kernel.latency_cycles)
            + match_cycles.max(input_bytes / self.bus_bytes);

        let upload_count =
            2 * kernel.column_count + validity_count + usize::from(kernel.program_word_count > 0);
        // An empty result is not downloaded.
        let command_count = (BASE_COMMAND_COUNT + upload_count) as f64 + result_bytes.min(1.0);
        let program_bytes = (kernel.program_word_count * size_of::<u32>()) as f64;
        let upload_seconds = (input_bytes + program_bytes) / link_bytes_per_second;
        let kernel_seconds = cycle_count / clock_hz;
        let download_seconds = result_bytes / link_bytes_per_second;
        let latency_seconds = command_count * latency.as_secs_f64();
        let total_seconds = latency_seconds + upload_seconds + kernel_seconds + download_seconds;
        ChunkTimes { upload_seconds, kernel_seconds, total_seconds }
    }
}

struct ChunkTimes {
    upload_seconds: f64,
    kernel_seconds: f64,
    total_seconds: f64,
}
