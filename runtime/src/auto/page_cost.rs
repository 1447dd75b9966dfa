//! Models the time that a Parquet kernel and the CPU take for a set of pages.
//!
//! Both times are linear in the stored and the uncompressed size of each page, with coefficients
//! that depend on the codec. They were fitted to the logs, URLs and prose of
//! `docs/parquet-kernel.md`. The CPU's coefficients for LZ4 are those for Snappy.

use std::num::NonZeroUsize;

use super::Hardware;
use crate::device::{HOST_COPY_BYTES_PER_SECOND, PageMatcher};
use crate::kernel::{DevicePage, PageCodec};

/// The cycles from a page's descriptor to its first byte, and from its last byte to its end record.
const PAGE_OVERHEAD_CYCLES: f64 = 250.0;
/// The sequential commands of a launch: three uploads, the start, and two downloads.
const COMMAND_COUNT: f64 = 6.0;
/// The part of a core's time per uncompressed byte that the matcher takes. It is assumed, and not
/// fitted.
const MATCH_NANOSECONDS_PER_BYTE: f64 = 0.1;

/// Returns a lane's cycles per stored byte and per uncompressed byte.
fn get_lane_cycles(codec: PageCodec) -> (f64, f64) {
    match codec {
        PageCodec::Uncompressed => (0.0, 0.125),
        PageCodec::Snappy => (0.195, 0.049),
        PageCodec::Lz4Raw => (0.12, 0.087),
    }
}

/// Returns one core's nanoseconds per stored byte and per uncompressed byte.
fn get_core_nanoseconds(codec: PageCodec) -> (f64, f64) {
    match codec {
        PageCodec::Uncompressed => (0.0, 0.4),
        PageCodec::Snappy | PageCodec::Lz4Raw => (1.3, 0.3),
    }
}

/// The totals of a set of pages that a Parquet kernel can take.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PageWorkload {
    /// The number of pages.
    pub page_count: u64,
    /// The size of the pages in their file.
    pub compressed_bytes: u64,
    /// The size of the pages after decompression.
    pub uncompressed_bytes: u64,
    /// The modelled time of the CPU scan on one core, in seconds.
    pub core_seconds: f64,
    lane_cycles: f64,
    max_page_cycles: f64,
    thread_count: usize,
    is_written: bool,
}

impl PageWorkload {
    /// Creates an empty workload for a scan on `thread_count` threads. `is_written` states that the
    /// scan writes the matched values, for which the host decompresses the pages too.
    pub fn new(thread_count: NonZeroUsize, is_written: bool) -> Self {
        Self { thread_count: thread_count.get(), is_written, ..Self::default() }
    }

    /// Adds `page` to the totals.
    pub fn add_page(&mut self, page: &DevicePage) {
        let (compressed_bytes, uncompressed_bytes) = (page.bytes.len(), page.uncompressed_bytes);
        let apply_model = |(per_stored_byte, per_byte): (f64, f64)| {
            per_stored_byte * compressed_bytes as f64 + per_byte * uncompressed_bytes as f64
        };
        let cycle_count = PAGE_OVERHEAD_CYCLES + apply_model(get_lane_cycles(page.codec));
        self.page_count += 1;
        self.compressed_bytes += compressed_bytes as u64;
        self.uncompressed_bytes += uncompressed_bytes as u64;
        self.core_seconds += apply_model(get_core_nanoseconds(page.codec)) / 1e9;
        self.lane_cycles += cycle_count;
        self.max_page_cycles = self.max_page_cycles.max(cycle_count);
    }

    /// Returns the seconds of the CPU scan that a device saves. If the values are written, every
    /// page is assumed to have a selected row, so only the matcher's time is saved.
    /// `cpu_bytes_per_second` replaces the modelled throughput of all threads.
    pub(super) fn estimate_saved_seconds(&self, cpu_bytes_per_second: Option<f64>) -> f64 {
        if self.uncompressed_bytes == 0 {
            return 0.0;
        }
        let byte_count = self.uncompressed_bytes as f64;
        let thread_count = (self.thread_count as u64).clamp(1, self.page_count.max(1)) as f64;
        let scan_seconds =
            cpu_bytes_per_second.map_or(self.core_seconds / thread_count, |rate| byte_count / rate);
        let match_fraction = MATCH_NANOSECONDS_PER_BYTE * byte_count / 1e9 / self.core_seconds;
        if self.is_written { scan_seconds * match_fraction } else { scan_seconds }
    }

    /// Returns the seconds of one link, and of `lane_count` lanes. One lane decodes an entire page.
    fn estimate_stage_seconds(&self, lane_count: u32, hardware: Hardware) -> [f64; 2] {
        let cycle_count = (self.lane_cycles / f64::from(lane_count)).max(self.max_page_cycles);
        [
            self.compressed_bytes as f64 / hardware.link_bytes_per_second,
            cycle_count / hardware.clock_hz,
        ]
    }

    /// Returns the seconds that one card with `lane_count` lanes per compute unit is occupied, if
    /// the transfers of each launch overlap the execution of another. This is a lower bound, which
    /// one scan does not reach.
    pub fn estimate_card_seconds(&self, lane_count: u32, hardware: Hardware) -> f64 {
        let [link_seconds, lane_seconds] =
            self.estimate_stage_seconds(lane_count * hardware.units_per_card, hardware);
        link_seconds.max(lane_seconds)
    }

    /// Returns the seconds that a scan takes for one pass over the pages.
    ///
    /// A launch is read, uploaded and executed in sequence, on one compute unit. A scan with
    /// several threads starts launches in pairs, of which the second waits only for a link or a
    /// compute unit that they share.
    pub fn estimate_pass_seconds(&self, lane_count: u32, hardware: Hardware) -> f64 {
        let [link_seconds, lane_seconds] = self.estimate_stage_seconds(lane_count, hardware);
        let launch_count = self.compressed_bytes.div_ceil(PageMatcher::LAUNCH_BYTES as u64).max(1);
        let read_seconds = self.compressed_bytes as f64 / HOST_COPY_BYTES_PER_SECOND;
        let command_seconds = launch_count as f64 * COMMAND_COUNT * hardware.latency.as_secs_f64();
        let serial_seconds = read_seconds + command_seconds + link_seconds + lane_seconds;
        let shared_seconds = match (hardware.card_count, hardware.units_per_card) {
            (1, 1) => link_seconds.max(lane_seconds),
            (1, _) => link_seconds,
            _ => 0.0,
        };
        let pair_count = if self.thread_count > 1 { launch_count / 2 } else { 0 };
        serial_seconds - (serial_seconds - shared_seconds) * pair_count as f64 / launch_count as f64
    }
}
