//! The CPU back end, which scans entire buffers instead of calling a regex engine once per row.
//!
//! A column is split into chunks of rows. In each chunk, prefilters accept or reject rows where
//! they can: [`needles`] by strings that every match contains, and [`anchors`] by the prefix and
//! suffix of a row. An engine, [`bit_parallel`] or [`dfa`], evaluates the remaining rows. Wherever
//! there are two strategies, a selector from [`strategy`] times both and uses the faster one.

mod anchors;
mod bit_parallel;
mod bitmaps;
mod byte_classifier;
mod byte_sets;
mod dfa;
mod matcher;
mod needles;
mod offsets;
mod options;
mod rows;
mod scanner;
mod spans;
mod strategy;
mod sub_pattern;
pub(crate) mod threads;
mod vector;
mod views;

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use self::matcher::Matcher;
pub use self::options::{CpuOptions, Engine, SimdLevel};
use self::scanner::ColumnScanner;
pub use self::spans::{SpanMatcher, Spans};
pub use self::vector::prefetch;
use crate::backend::Backend;
use crate::evaluation::PartialEvaluation;
use crate::query::Output;
use crate::{Query, Result};

pub(crate) struct CpuBackend {
    /// One scanner per column of the query.
    scanners: Arc<[ColumnScanner]>,
    outputs: Vec<Output>,
    max_threads: Option<NonZeroUsize>,
}

impl CpuBackend {
    pub fn new(query: &Query, options: CpuOptions) -> Result<Self> {
        let settings = options.resolve_settings()?;
        let columns = query.columns().iter();
        let scanners = columns.map(|column| {
            Ok(ColumnScanner::new(Matcher::new(column.compile_patterns()?, settings)))
        });
        Ok(Self {
            scanners: scanners.collect::<Result<_>>()?,
            outputs: query.outputs().to_vec(),
            max_threads: settings.max_threads,
        })
    }
}

impl Backend for CpuBackend {
    fn name(&self) -> &str {
        "cpu"
    }

    fn max_threads(&self) -> Option<NonZeroUsize> {
        self.max_threads
    }

    fn get_span_matcher(&self) -> Option<SpanMatcher> {
        Some(SpanMatcher { scanners: self.scanners.clone() })
    }

    fn compute_bitmaps(
        &self,
        columns: &[ArrayRef],
        truth_value: bool,
    ) -> Result<Vec<BooleanBuffer>> {
        let evaluation = PartialEvaluation::try_from_fn(columns, |index| {
            self.scanners[index].scan_column(&columns[index])
        })?;
        Ok(evaluation.evaluate_outputs(&self.outputs, truth_value))
    }
}
