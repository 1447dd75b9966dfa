//! The experiments of the thesis. Each varies one parameter.

use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::{Buffer, MutableBuffer};
use fletchgen::Result;
use fletchgen_runtime::column::count_value_bytes;

use super::results::{Experiment, Metric, Point, Series, TimingMethod};
use super::runners::{Job, Runner};

const MIN_ROW_COUNT: usize = 1000;
/// Offsets from a 64-byte boundary. Arrow recommends 64-byte alignment, and Arrow Java provides 8.
const MISALIGNMENTS: [usize; 5] = [0, 1, 8, 32, 63];
/// The maximum input size for a simulator, which takes seconds to process it.
const MAX_SIMULATED_BYTES: usize = 4 << 20;

/// The parameter that an experiment varies.
#[derive(Clone, Copy, PartialEq)]
pub enum Sweep {
    InputSize,
    BatchSize,
    Alignment,
}

impl Sweep {
    pub const ALL: [Self; 3] = [Self::InputSize, Self::BatchSize, Self::Alignment];

    pub fn run_experiment(self, runners: &[Runner], column: &ArrayRef) -> Result<Experiment> {
        let (name, title, parameter_label) = match self {
            Self::InputSize => ("input-size", "Throughput by input size, in one batch", "Rows"),
            Self::BatchSize => ("batch-size", "Throughput by batch size", "Rows per batch"),
            Self::Alignment => {
                ("alignment", "Throughput by alignment", "Byte offset from a 64-byte boundary")
            }
        };
        // The cost model does not depend on alignment.
        let is_applicable = |runner: &&Runner| {
            self != Self::Alignment || runner.timing_method() != TimingMethod::Modelled
        };
        let series = (runners.iter().filter(is_applicable))
            .map(|runner| self.measure_series(runner, &runners[0], column))
            .collect::<Result<_>>()?;
        let (is_logarithmic, metric) = (self != Self::Alignment, Metric::Throughput);
        Ok(Experiment { name, title, parameter_label, is_logarithmic, metric, series })
    }

    fn measure_series(
        self,
        runner: &Runner,
        reference_runner: &Runner,
        column: &ArrayRef,
    ) -> Result<Series> {
        let timing_method = runner.timing_method();
        let max_bytes =
            if timing_method == TimingMethod::Simulated { MAX_SIMULATED_BYTES } else { usize::MAX };
        let mut row_counts: Vec<_> =
            std::iter::successors(Some(MIN_ROW_COUNT), |row_count| Some(2 * row_count))
                .take_while(|&row_count| row_count < column.len())
                .chain([column.len()])
                .collect();
        row_counts.retain(|&row_count| {
            count_value_bytes(&column.slice(0, row_count))
                .is_ok_and(|byte_count| byte_count <= max_bytes)
        });
        let column = &column.slice(0, row_counts.last().copied().unwrap_or(0));

        let settings = if self == Self::Alignment && !column.is_empty() {
            MISALIGNMENTS.into()
        } else {
            row_counts
        };
        let points = settings.into_iter().map(|setting| {
            let (batches, misalignment) = match self {
                Self::InputSize => (vec![column.slice(0, setting)], 0),
                Self::BatchSize => (split_into_batches(column, setting), 0),
                Self::Alignment => (vec![copy_misaligned(column, setting)?], setting as u8),
            };
            let expected_match_count = reference_runner.count_matches(&batches)?;
            let job = Job { batches, misalignment, expected_match_count };
            let total_bytes = job
                .batches
                .iter()
                .map(|batch| count_value_bytes(batch))
                .sum::<Result<usize, _>>()?;
            let seconds = runner.measure_seconds(&job)?;
            Ok(Point { setting, value_bytes: total_bytes, seconds, cost: None })
        });
        let (name, is_card) = (runner.name.clone(), runner.is_card);
        Ok(Series { name, timing_method, is_card, points: points.collect::<Result<_>>()? })
    }
}

fn split_into_batches(column: &ArrayRef, rows_per_batch: usize) -> Vec<ArrayRef> {
    let starts = (0..column.len()).step_by(rows_per_batch);
    starts.map(|start| column.slice(start, rows_per_batch.min(column.len() - start))).collect()
}

/// Returns a copy of `column` whose values start `offset` bytes after a 64-byte boundary.
fn copy_misaligned(column: &ArrayRef, offset: usize) -> fletchgen_runtime::Result<ArrayRef> {
    let data = column.to_data();
    let (value_offsets, values) = (data.buffers()[0].clone(), &data.buffers()[1]);
    let mut padded_values = MutableBuffer::with_capacity(offset + values.len());
    padded_values.extend_zeros(offset);
    padded_values.extend_from_slice(values);
    let buffers = vec![value_offsets, Buffer::from(padded_values).slice(offset)];
    Ok(make_array(data.into_builder().buffers(buffers).build()?))
}
