//! The parameters of a filter kernel that determine the size and the cost of a launch.

use fletchgen_regex::loadable::BANK_WORDS;

use crate::kernel::{KernelKind, Manifest, StreamMatcher};
use crate::{Error, Format, Result};

/// The number of rows per word of a kernel's result bitmap.
pub(super) const ROWS_PER_WORD: usize = 64;
/// An upper bound on the size of a row's offset and validity.
const ROW_OVERHEAD_BYTES: usize = size_of::<i64>() + 1;
const LAUNCH_OVERHEAD_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct KernelParameters {
    pub column_count: usize,
    pub output_count: usize,
    pub rows_per_cycle: u32,
    pub latency_cycles: u32,
    /// The size of the program in 32-bit words. It is 0 for a fixed kernel.
    pub program_word_count: usize,
}

impl KernelParameters {
    pub fn from_manifest(manifest: &Manifest) -> Result<Self> {
        match &manifest.kind {
            KernelKind::Filter(patterns) => Ok(Self {
                column_count: patterns.matchers.len(),
                output_count: patterns.query.outputs().len(),
                rows_per_cycle: patterns.rows_per_cycle,
                latency_cycles: patterns.matchers.iter().map(|matcher| matcher.latency).sum(),
                program_word_count: 0,
            }),
            KernelKind::Loadable(loadable) => Ok(Self {
                column_count: 1,
                output_count: loadable.banks as usize,
                rows_per_cycle: loadable.rows_per_cycle,
                latency_cycles: loadable.latency,
                program_word_count: loadable.banks as usize * BANK_WORDS,
            }),
            KernelKind::Parquet { .. } => Err(Error::IncompatibleKernel(
                format!("{} takes Parquet pages, not Arrow arrays", manifest.top).into(),
            )),
            KernelKind::Custom { interface } => Err(interface.not_a_filter_error()),
            KernelKind::Stream { .. } => Err(StreamMatcher::no_host_interface_error(&manifest.top)),
        }
    }

    /// Returns the parameters of the GPU kernels for a column with `group_count` pattern groups.
    pub fn from_gpu_group_count(group_count: usize) -> Self {
        Self {
            column_count: 1,
            output_count: group_count,
            rows_per_cycle: 64,
            latency_cycles: 0,
            program_word_count: 0,
        }
    }

    /// Returns the maximum size of the result for `row_count` rows, in 32-bit words.
    pub fn compute_result_words(self, format: Format, row_count: usize) -> usize {
        match format {
            Format::Indices => row_count,
            Format::Bitmap => {
                row_count.div_ceil(ROWS_PER_WORD) * self.output_count * ROWS_PER_WORD / 32
            }
        }
    }

    /// Returns an upper bound on the bytes of device memory that a launch requires.
    pub fn compute_memory_bytes(
        self,
        row_count: usize,
        value_bytes: usize,
        format: Format,
    ) -> usize {
        let word_count = self.compute_result_words(format, row_count) + self.program_word_count;
        let overhead_bytes = word_count * size_of::<u32>()
            + (row_count + 1) * ROW_OVERHEAD_BYTES * self.column_count
            + LAUNCH_OVERHEAD_BYTES;
        value_bytes.saturating_add(overhead_bytes)
    }
}
