//! The back end that evaluates one query on the CPU and a GPU together.
//!
//! The CPU first evaluates the pattern groups that it finishes sooner than the device could receive
//! their column. Each remaining column is then matched only on the undecided rows, which are split
//! between the CPU and the GPU.

mod balancer;
mod column;

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use self::balancer::LoadBalancer;
use self::column::HybridColumnScan;
use super::{Gpu, GpuBackend};
use crate::adaptive::RateEstimator;
use crate::backend::{Backend, DeviceUsage};
use crate::column::BatchSize;
use crate::cpu::CpuBackend;
use crate::evaluation::PartialEvaluation;
use crate::{CpuOptions, Query, Result};

/// The approximate size of the sample on which a pattern group is first timed.
const SAMPLE_BYTES: f64 = (4 << 20) as f64;

pub(crate) struct HybridBackend {
    gpu_backend: GpuBackend,
    /// One balancer per column.
    balancers: Vec<Mutex<LoadBalancer>>,
    /// One matcher per pattern group if the query has one output and several groups. Otherwise this
    /// is empty, because no group's result can exclude rows from another group.
    group_matchers: Vec<CpuGroupMatcher>,
    /// The number of pattern groups of each column.
    group_counts: Vec<usize>,
    max_threads: Option<NonZeroUsize>,
}

/// Evaluates one pattern group on the CPU, and measures its cost.
struct CpuGroupMatcher {
    column_index: usize,
    group_index: usize,
    cpu: CpuBackend,
    seconds_per_byte: Mutex<RateEstimator>,
}

impl HybridBackend {
    pub fn new(query: &Query, gpu: &Gpu, options: CpuOptions) -> Result<Self> {
        let group_counts =
            Vec::from_iter(query.columns().iter().map(|column| column.pattern_groups.len()));
        let mut group_matchers = Vec::new();
        if query.outputs().len() == 1 && group_counts.iter().sum::<usize>() > 1 {
            for (column_index, column) in query.columns().iter().enumerate() {
                for (group_index, patterns) in column.pattern_groups.iter().enumerate() {
                    group_matchers.push(CpuGroupMatcher {
                        column_index,
                        group_index,
                        cpu: CpuBackend::new(
                            &Query::any_of(patterns.clone(), column.subject),
                            options,
                        )?,
                        seconds_per_byte: Mutex::default(),
                    });
                }
            }
        }
        Ok(Self {
            gpu_backend: GpuBackend::new(query, gpu, options)?,
            balancers: group_counts.iter().map(|_| Mutex::default()).collect(),
            group_matchers,
            group_counts,
            max_threads: options.threads,
        })
    }
}

impl CpuGroupMatcher {
    fn lock_estimator(&self) -> MutexGuard<'_, RateEstimator> {
        self.seconds_per_byte.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn match_column(&self, column: &ArrayRef, size: BatchSize) -> Result<BooleanBuffer> {
        let start_time = Instant::now();
        let bitmap = self.cpu.compute_bitmaps(std::slice::from_ref(column), true)?.remove(0);
        self.lock_estimator().record_sample(start_time.elapsed().as_secs_f64(), size.total_bytes());
        Ok(bitmap)
    }

    /// Returns the estimated time for `column`. The first call times a sample of the column.
    fn estimate_seconds(&self, column: &ArrayRef, size: BatchSize) -> Result<f64> {
        if self.lock_estimator().rate().is_none() {
            let sample_size = size.scale_to_bytes(size.total_bytes().min(SAMPLE_BYTES));
            let sample = column.slice(0, sample_size.row_count);
            // The first run is not timed, because it also adapts the matcher to the data.
            self.cpu.compute_bitmaps(std::slice::from_ref(&sample), true)?;
            self.match_column(&sample, sample_size)?;
        }
        Ok(size.total_bytes() * self.lock_estimator().rate().unwrap_or(0.0))
    }
}

impl Backend for HybridBackend {
    fn name(&self) -> &str {
        self.gpu_backend.name()
    }

    fn compute_bitmaps(
        &self,
        columns: &[ArrayRef],
        truth_value: bool,
    ) -> Result<Vec<BooleanBuffer>> {
        let sizes = columns.chunks(1).map(BatchSize::from_columns).collect::<Result<Vec<_>>>()?;
        let create_scan = |index: usize| HybridColumnScan {
            matcher: &self.gpu_backend.matchers[index],
            balancer: &self.balancers[index],
            column: &columns[index],
        };
        let device_seconds = Vec::from_iter(
            (0..columns.len())
                .map(|index| create_scan(index).estimate_device_seconds(sizes[index])),
        );
        let mut evaluation = PartialEvaluation::new(columns, &self.group_counts);
        for matcher in &self.group_matchers {
            let index = matcher.column_index;
            if matcher.estimate_seconds(&columns[index], sizes[index])? < device_seconds[index] {
                let bitmap = matcher.match_column(&columns[index], sizes[index])?;
                evaluation.record_result(index, matcher.group_index, bitmap);
            }
        }

        let mut remaining_columns = Vec::from_iter(
            (0..columns.len()).filter(|&index| !evaluation.is_column_complete(index)),
        );
        remaining_columns
            .sort_by(|&left, &right| device_seconds[left].total_cmp(&device_seconds[right]));
        let outputs = &self.gpu_backend.outputs;
        for index in remaining_columns {
            let candidates = (!self.group_matchers.is_empty())
                .then(|| evaluation.evaluate_outputs(outputs, truth_value).remove(0));
            let bitmaps = create_scan(index).match_candidates(sizes[index], candidates.as_ref())?;
            for (group_index, bitmap) in bitmaps.into_iter().enumerate() {
                evaluation.record_result(index, group_index, bitmap);
            }
        }
        Ok(evaluation.evaluate_outputs(outputs, truth_value))
    }

    fn usage(&self) -> Option<DeviceUsage> {
        self.gpu_backend.usage()
    }

    fn max_threads(&self) -> Option<NonZeroUsize> {
        self.max_threads
    }

    fn get_coalesce_target_bytes(&self, size: BatchSize) -> usize {
        self.gpu_backend.get_coalesce_target_bytes(size)
    }
}
