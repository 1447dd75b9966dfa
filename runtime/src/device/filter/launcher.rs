//! Runs one launch per chunk of a batch, and concatenates the results.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, Buffer};

use super::chunk::Chunk;
use super::chunker::Chunker;
use super::parameters::{KernelParameters, ROWS_PER_WORD};
use super::program::Program;
use super::source::ColumnSource;
use crate::backend::DeviceUsage;
use crate::device::Pipeline;
use crate::kernel::{Manifest, StatusWord};
use crate::{Error, Format, Result, Selection};

pub(super) struct Launcher {
    manifest: Manifest,
    pub parameters: KernelParameters,
    pub pipeline: Pipeline,
    usage: Mutex<DeviceUsage>,
}

/// A request for the rows of `columns` on which the kernel's outputs equal `truth_value`.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub columns: &'a [ArrayRef],
    pub truth_value: bool,
    pub program: Option<&'a Program>,
}

impl Launcher {
    pub fn new(manifest: Manifest, pipeline: Pipeline) -> Result<Self> {
        let parameters = KernelParameters::from_manifest(&manifest)?;
        let usage = DeviceUsage::for_kernel(&manifest, parameters.program_word_count > 0);
        Ok(Self { manifest, parameters, pipeline, usage: Mutex::new(usage) })
    }

    pub fn lock_usage(&self) -> MutexGuard<'_, DeviceUsage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns one bitmap per kernel output.
    pub fn compute_bitmaps(&self, request: Request) -> Result<Vec<BooleanBuffer>> {
        let (output_count, row_count) = (self.parameters.output_count, request.columns[0].len());
        let mut bitmaps: Vec<_> =
            (0..output_count).map(|_| BooleanBufferBuilder::new(row_count)).collect();
        self.run_chunks(request, Format::Bitmap, |rows, result, match_count| {
            let mut selected_count = 0;
            let word_groups = result.as_chunks::<{ ROWS_PER_WORD / 8 }>().0.chunks(output_count);
            for (words, first_row) in word_groups.zip((0..).step_by(ROWS_PER_WORD)) {
                let combined_word =
                    (words.iter().map(|&word| u64::from_le_bytes(word))).reduce(|left, right| {
                        if request.truth_value { left | right } else { left & right }
                    });
                selected_count += combined_word.map_or(0, u64::count_ones) as usize;
                for (bitmap, word) in bitmaps.iter_mut().zip(words) {
                    bitmap.append_packed_range(0..ROWS_PER_WORD.min(rows.len() - first_row), word);
                }
            }
            (selected_count == match_count).then_some(()).ok_or_else(inconsistent_result_error)
        })?;
        Ok(bitmaps.iter_mut().map(BooleanBufferBuilder::finish).collect())
    }

    /// Returns one selection vector that combines all kernel outputs.
    pub fn compute_indices(&self, request: Request) -> Result<Selection> {
        let mut indices = Vec::new();
        self.run_chunks(request, Format::Indices, |rows, result, _| {
            let selection = Selection::from_indices(result.into(), rows.len())
                .ok_or_else(inconsistent_result_error)?;
            indices.extend(selection.indices().iter().map(|index| index + rows.start as u32));
            Ok(())
        })?;
        Selection::from_indices(indices.into(), request.columns[0].len())
            .ok_or_else(inconsistent_result_error)
    }

    /// Launches the kernel for each chunk of the request, and passes the chunk's row range, result
    /// buffer and match count to `collect_result`.
    fn run_chunks(
        &self,
        Request { columns, truth_value, program }: Request,
        format: Format,
        mut collect_result: impl FnMut(Range<usize>, Buffer, usize) -> Result<()>,
    ) -> Result<()> {
        let sources =
            &columns.iter().map(|column| ColumnSource::new(column)).collect::<Result<Vec<_>>>()?;
        let chunker = Chunker { sources, parameters: self.parameters, format, row_alignment: 1 };
        let launches = chunker.split_rows(columns[0].len(), &self.pipeline, None).map(|rows| {
            let rows = rows?;
            let columns = sources.iter().map(|source| source.slice_rows(rows.clone()));
            let columns = columns.collect::<Result<_>>()?;
            self.lock_usage().launch_count += 1;
            let chunk = Chunk { columns, row_count: rows.len(), truth_value, format, program };
            Ok((rows, chunk.to_launch(&self.manifest, self.parameters)?))
        });
        self.pipeline.run_launches(launches, |rows, mut result| {
            self.lock_usage().record_launch(&result);
            let match_count = result.status.get_word(StatusWord::MatchCount) as usize;
            collect_result(rows, result.outputs.remove(0), match_count)
        })
    }
}

fn inconsistent_result_error() -> Error {
    Error::Device("the kernel's result is inconsistent with its match count".into())
}
