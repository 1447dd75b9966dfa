//! Evaluates the pattern groups of one column on the CPU and a GPU in parallel.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};

use super::balancer::{LoadBalancer, Measurement};
use crate::Result;
use crate::backend::Backend;
use crate::column::{self, BatchSize};
use crate::device::{GPU_LINK_BYTES_PER_SECOND, HOST_COPY_BYTES_PER_SECOND};
use crate::gpu::filter::ColumnMatcher;

/// The minimum size of a column that is split. The CPU matches a smaller column in less time than
/// the launch latency of a device.
const MIN_DEVICE_BATCH_BYTES: f64 = (1 << 20) as f64;
/// The time to gather one row, excluding the copy of its bytes.
const GATHER_SECONDS_PER_ROW: f64 = 10e-9;
/// The ratio of a device's memory bandwidth to its link bandwidth.
const RESIDENT_SPEEDUP: f64 = 20.0;
/// The factor by which reading selected rows on a device is slower than reading sequentially.
const RANDOM_ACCESS_SLOWDOWN: f64 = 3.0;

pub(super) struct HybridColumnScan<'a> {
    pub matcher: &'a ColumnMatcher,
    pub balancer: &'a Mutex<LoadBalancer>,
    pub column: &'a ArrayRef,
}

/// How the candidate rows are passed to the device.
#[derive(Clone, Copy)]
enum CandidateTransfer {
    /// The candidates are ignored, and every row is matched.
    AllRows,
    GatheredRows,
    SelectionVector,
}

impl HybridColumnScan<'_> {
    fn lock_balancer(&self) -> MutexGuard<'_, LoadBalancer> {
        self.balancer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_resident(&self) -> bool {
        self.matcher.gpu.0.resident_columns.contains_column(self.column)
    }

    /// Returns the seconds per byte of the device, and those of the fastest strategy.
    fn estimate_costs(&self) -> (f64, f64) {
        let (balancer, link_cost) = (self.lock_balancer(), GPU_LINK_BYTES_PER_SECOND.recip());
        match self.is_resident() {
            true => (link_cost / RESIDENT_SPEEDUP, link_cost / RESIDENT_SPEEDUP),
            false => (
                balancer.get_device_cost().unwrap_or(link_cost),
                balancer.get_min_cost().unwrap_or(link_cost),
            ),
        }
    }

    /// Returns the estimated time for the device to match every row.
    pub fn estimate_device_seconds(&self, size: BatchSize) -> f64 {
        size.total_bytes() * self.estimate_costs().0
    }

    /// Returns one bitmap per pattern group. If `candidates` is set, only the bits of those rows
    /// are defined.
    pub fn match_candidates(
        &self,
        size: BatchSize,
        candidates: Option<&BooleanBuffer>,
    ) -> Result<Vec<BooleanBuffer>> {
        let Some(candidates) = candidates.filter(|_| !size.has_dictionaries) else {
            return self.match_all_rows(size);
        };
        let collect_indices = || Vec::from_iter(candidates.set_indices_u32());
        let (results, row_indices) = match self.select_transfer(size, candidates.count_set_bits()) {
            CandidateTransfer::AllRows => return self.match_all_rows(size),
            CandidateTransfer::GatheredRows => {
                let row_indices = collect_indices();
                let column = &column::gather_rows(self.column, &row_indices)?;
                let size = BatchSize::from_columns(std::slice::from_ref(column))?;
                (HybridColumnScan { column, ..*self }.match_all_rows(size)?, row_indices.into())
            }
            CandidateTransfer::SelectionVector => {
                let row_indices = collect_indices().into();
                (self.matcher.match_rows(self.column, Some(&row_indices))?, row_indices)
            }
        };
        let scattered_bitmaps = results.iter().map(|result| {
            let mut bitmap = BooleanBufferBuilder::new(size.row_count);
            bitmap.advance(size.row_count);
            result
                .set_indices()
                .for_each(|index| bitmap.set_bit(row_indices[index] as usize, true));
            bitmap.finish()
        });
        Ok(scattered_bitmaps.collect())
    }

    fn select_transfer(&self, size: BatchSize, candidate_count: usize) -> CandidateTransfer {
        let ((device_cost, min_cost), total_bytes) = (self.estimate_costs(), size.total_bytes());
        let candidate_count = candidate_count as f64;
        let candidate_bytes = total_bytes * candidate_count / size.row_count.max(1) as f64;
        let gather_seconds =
            candidate_count * GATHER_SECONDS_PER_ROW + candidate_bytes / HOST_COPY_BYTES_PER_SECOND;
        // With a selection vector, a column that is not resident is still uploaded in full.
        let (upload_seconds, effective_read_bytes) = match self.is_resident() {
            true => (
                candidate_bytes / GPU_LINK_BYTES_PER_SECOND,
                candidate_bytes * RANDOM_ACCESS_SLOWDOWN,
            ),
            false => (candidate_bytes * min_cost, total_bytes),
        };
        let vector_seconds = candidate_count * size_of::<u32>() as f64 / GPU_LINK_BYTES_PER_SECOND;
        let selection_seconds = vector_seconds + effective_read_bytes * device_cost;
        let estimates = [
            (CandidateTransfer::AllRows, total_bytes * min_cost),
            (CandidateTransfer::GatheredRows, gather_seconds + upload_seconds),
            (CandidateTransfer::SelectionVector, selection_seconds),
        ];
        let fastest = estimates.into_iter().min_by(|left, right| left.1.total_cmp(&right.1));
        fastest.expect("the array is not empty").0
    }

    fn match_all_rows(&self, size: BatchSize) -> Result<Vec<BooleanBuffer>> {
        let match_on_cpu =
            |rows: &ArrayRef| self.matcher.cpu.compute_bitmaps(std::slice::from_ref(rows), true);
        if self.is_resident() {
            return self.matcher.match_column(self.column);
        }
        if size.total_bytes() < MIN_DEVICE_BATCH_BYTES || size.has_dictionaries {
            return match_on_cpu(self.column);
        }
        let device_fraction = self.lock_balancer().select_device_fraction();
        let split_index = ((size.row_count as f64 * device_fraction) as usize)
            .next_multiple_of(64)
            .min(size.row_count);
        let device_rows = self.column.slice(0, split_index);
        let cpu_rows = self.column.slice(split_index, size.row_count - split_index);
        let start_time = Instant::now();
        let measure_match =
            |rows: &ArrayRef, match_rows: &dyn Fn(&ArrayRef) -> Result<Vec<BooleanBuffer>>| {
                if rows.is_empty() {
                    return Ok(None);
                }
                let bitmaps = match_rows(rows)?;
                let seconds = start_time.elapsed().as_secs_f64();
                let bytes = size.total_bytes() * rows.len() as f64 / size.row_count as f64;
                Result::<_>::Ok(Some((bitmaps, Measurement { seconds, bytes })))
            };
        let run_on_device = || measure_match(&device_rows, &|rows| self.matcher.match_column(rows));
        let run_on_cpu = || measure_match(&cpu_rows, &match_on_cpu);
        let (device_result, cpu_result) = match device_rows.is_empty() || cpu_rows.is_empty() {
            true => (run_on_device(), run_on_cpu()),
            false => std::thread::scope(|scope| {
                let (thread, cpu_result) = (scope.spawn(run_on_device), run_on_cpu());
                (thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), cpu_result)
            }),
        };
        let (device_bitmaps, device_measurement) = device_result?.unzip();
        let (cpu_bitmaps, cpu_measurement) = cpu_result?.unzip();
        self.lock_balancer().record_measurements(cpu_measurement, device_measurement);
        let bitmaps = device_bitmaps.into_iter().chain(cpu_bitmaps).reduce(concatenate_bitmaps);
        Ok(bitmaps.expect("the column has at least one row"))
    }
}

/// Returns each bitmap of `prefixes` followed by the corresponding bitmap of `suffixes`.
fn concatenate_bitmaps(
    prefixes: Vec<BooleanBuffer>,
    suffixes: Vec<BooleanBuffer>,
) -> Vec<BooleanBuffer> {
    let bitmaps = prefixes.iter().zip(&suffixes).map(|(prefix, suffix)| {
        let mut bitmap = BooleanBufferBuilder::new(prefix.len() + suffix.len());
        bitmap.append_buffer(prefix);
        bitmap.append_buffer(suffix);
        bitmap.finish()
    });
    bitmaps.collect()
}
