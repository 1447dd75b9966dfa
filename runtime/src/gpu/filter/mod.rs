//! The GPU back end. The device scans each column, and the host combines the pattern groups'
//! results.

mod chunk;
mod matcher;
mod resident;
mod source;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

pub(super) use self::matcher::ColumnMatcher;
pub use self::resident::ResidentColumn;
pub(super) use self::resident::ResidentRegistry;
use self::source::KernelSources;
use super::{BACKEND_NAME, Gpu};
use crate::backend::{Backend, DeviceUsage};
use crate::column::BatchSize;
use crate::device::COALESCED_BATCH_BYTES;
use crate::evaluation::PartialEvaluation;
use crate::query::Output;
use crate::{CpuOptions, Query, Result};

pub(crate) struct GpuBackend {
    /// One matcher per column.
    pub(super) matchers: Vec<ColumnMatcher>,
    pub(super) outputs: Vec<Output>,
}

/// Returns an error if `query` exceeds the limits of the GPU back end. No driver is loaded.
pub(crate) fn check_query_limits(query: &Query) -> Result<()> {
    query.columns().iter().try_for_each(|column| KernelSources::new(column).map(drop))
}

impl GpuBackend {
    pub fn new(query: &Query, gpu: &Gpu, cpu: CpuOptions) -> Result<Self> {
        let matchers = query.columns().iter().map(|column| ColumnMatcher::new(column, gpu, cpu));
        Ok(Self { matchers: matchers.collect::<Result<_>>()?, outputs: query.outputs().to_vec() })
    }
}

impl Backend for GpuBackend {
    fn name(&self) -> &str {
        BACKEND_NAME
    }

    fn compute_bitmaps(
        &self,
        columns: &[ArrayRef],
        truth_value: bool,
    ) -> Result<Vec<BooleanBuffer>> {
        let evaluation = PartialEvaluation::try_from_fn(columns, |index| {
            self.matchers[index].match_column(&columns[index])
        })?;
        Ok(evaluation.evaluate_outputs(&self.outputs, truth_value))
    }

    fn usage(&self) -> Option<DeviceUsage> {
        let launch_count = self.matchers.iter().map(ColumnMatcher::launch_count).sum();
        Some(DeviceUsage { launch_count, ..DeviceUsage::default() })
    }

    fn get_coalesce_target_bytes(&self, _: BatchSize) -> usize {
        COALESCED_BATCH_BYTES
    }
}
