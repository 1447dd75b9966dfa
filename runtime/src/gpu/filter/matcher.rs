//! Evaluates the pattern groups of one column: one GPU call per chunk, and the CPU for the rows
//! that the kernel defers.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, Buffer, ScalarBuffer};

use super::chunk::{Chunk, WorkLayout};
use super::source::KernelSources;
use crate::backend::Backend;
use crate::column::DictionaryCache;
use crate::cpu::{CpuBackend, threads};
use crate::device::{ColumnSource, invalid_offsets_error};
use crate::gpu::{Argument, Call, Gpu, Kernel, Memory, Place};
use crate::query::Column;
use crate::{CpuOptions, Query, Result};

pub(in crate::gpu) struct ColumnMatcher {
    pub gpu: Gpu,
    /// A CPU back end with one output per pattern group.
    pub cpu: CpuBackend,
    group_count: usize,
    kernels: Vec<Kernel>,
    class_tables: Memory,
    dictionary_cache: DictionaryCache,
    launch_count: AtomicU64,
}

impl ColumnMatcher {
    pub fn new(column: &Column, gpu: &Gpu, cpu: CpuOptions) -> Result<Self> {
        let KernelSources { sources, class_tables } = KernelSources::new(column)?;
        Ok(Self {
            gpu: gpu.clone(),
            cpu: CpuBackend::new(
                &Query::from_pattern_groups(column.pattern_groups.clone(), column.subject),
                cpu,
            )?,
            group_count: column.pattern_groups.len(),
            kernels: threads::map_parallel(&sources, cpu.threads, |source| {
                gpu.compile(source, "scan")
            })?,
            class_tables: gpu.keep(bytemuck::cast_slice(&class_tables), Place::Device)?,
            dictionary_cache: DictionaryCache::default(),
            launch_count: AtomicU64::new(0),
        })
    }

    pub fn launch_count(&self) -> u64 {
        self.launch_count.load(Relaxed)
    }

    /// Returns one bitmap per pattern group. The bit of a null row is unspecified.
    pub fn match_column(&self, column: &ArrayRef) -> Result<Vec<BooleanBuffer>> {
        match column.as_any_dictionary_opt() {
            Some(dictionary) => {
                self.dictionary_cache.evaluate_rows(dictionary, |values| self.match_column(values))
            }
            None => self.match_rows(column, None),
        }
    }

    /// Returns one bitmap per pattern group, with one bit per index in `selection`, which must be
    /// ascending. If `selection` is `None`, a bitmap has one bit per row.
    pub fn match_rows(
        &self,
        column: &ArrayRef,
        selection: Option<&ScalarBuffer<u32>>,
    ) -> Result<Vec<BooleanBuffer>> {
        if let Some(resident) = self.gpu.0.resident_columns.find_column(column) {
            return self.scan_chunks(column, resident.chunks.iter().cloned().map(Ok), selection);
        }
        let (source, pipeline) = (ColumnSource::new(column)?, &self.gpu.0.pipeline);
        let to_input = |bytes| Ok(Argument::Input(bytes));
        let chunks =
            Chunk::split_column(&source, (column, self.group_count), (pipeline, None), to_input);
        self.scan_chunks(column, chunks, selection)
    }

    fn scan_chunks(
        &self,
        column: &ArrayRef,
        chunks: impl Iterator<Item = Result<Chunk>>,
        selection: Option<&ScalarBuffer<u32>>,
    ) -> Result<Vec<BooleanBuffer>> {
        let row_count = selection.map_or(column.len(), |selection| selection.len());
        let mut bitmaps =
            Vec::from_iter((0..self.group_count).map(|_| BooleanBufferBuilder::new(row_count)));
        let mut deferred_ranges = Vec::new();
        let calls = chunks
            .filter_map(|chunk| chunk.map(|chunk| self.build_call(chunk, selection)).transpose());
        let collect_outputs = |layout: WorkLayout, outputs: Vec<Buffer>| {
            let (result, chunk_start) = (&outputs[0], bitmaps[0].len());
            let deferred_items = match result.typed_data::<u32>() {
                [0, item_count, items @ ..]
                    if *item_count as usize <= layout.max_deferred_count =>
                {
                    &items[..*item_count as usize]
                }
                _ => return Err(invalid_offsets_error()),
            };
            deferred_ranges.extend(deferred_items.iter().map(|&item_index| {
                let positions = layout.get_item_positions(item_index);
                chunk_start + positions.start..chunk_start + positions.end
            }));
            for (group_index, bitmap) in bitmaps.iter_mut().enumerate() {
                let bytes = &result[layout.get_bitmap_offset(group_index)..];
                bitmap.append_packed_range(0..layout.row_count, bytes);
            }
            Ok(())
        };
        // SAFETY: the kernels and the buffers belong to `self.gpu`. `build_call` supplies the
        // parameters of the `scan` kernel, which validates each offset before it uses that offset.
        unsafe { self.gpu.run(calls, collect_outputs) }?;

        let match_on_cpu = |positions: &Range<usize>| {
            let first_row =
                selection.map_or(positions.start, |selection| selection[positions.start] as usize);
            self.cpu.compute_bitmaps(&[column.slice(first_row, positions.len())], true)
        };
        let cpu_results =
            threads::map_parallel(&deferred_ranges, self.cpu.max_threads(), match_on_cpu)?;
        for (positions, group_results) in deferred_ranges.iter().zip(cpu_results) {
            for (bitmap, result) in bitmaps.iter_mut().zip(group_results) {
                result
                    .set_indices()
                    .for_each(|index| bitmap.set_bit(positions.start + index, true));
            }
        }
        Ok(bitmaps.iter_mut().map(BooleanBufferBuilder::finish).collect())
    }

    /// Returns the call for `chunk`, or `None` if `selection` contains none of its rows.
    fn build_call(
        &self,
        chunk: Chunk,
        selection: Option<&ScalarBuffer<u32>>,
    ) -> Option<(WorkLayout, Call)> {
        let chunk_selection = selection.map(|selection| {
            let [start, end] = [chunk.rows.start, chunk.rows.end]
                .map(|bound| selection.partition_point(|&row| (row as usize) < bound));
            selection.slice(start, end - start)
        });
        let layout = chunk.compute_layout(chunk_selection.as_ref().map(|indices| indices.len()));
        if layout.row_count == 0 {
            return None;
        }
        self.launch_count.fetch_add(1, Relaxed);
        let to_word = |value: usize| Argument::Word(value as u32);
        let arguments = vec![
            chunk.offsets,
            to_word(chunk.has_wide_offsets.into()),
            Argument::Word(chunk.first_offset),
            chunk.values,
            to_word(chunk.value_bytes),
            Argument::Input(chunk_selection.map(ScalarBuffer::into_inner).unwrap_or_default()),
            to_word(selection.is_some().into()),
            to_word(chunk.rows.start),
            to_word(layout.row_count),
            Argument::Word(layout.rows_per_item.ilog2()),
            to_word(layout.max_item_bytes),
            to_word(layout.max_deferred_count),
            Argument::Resident(self.class_tables.clone()),
            Argument::Output(layout.get_bitmap_offset(self.group_count)),
        ];
        let item_count = layout.row_count.div_ceil(layout.rows_per_item);
        Some((
            layout,
            Call { kernels: self.kernels.clone(), work_item_count: item_count, arguments },
        ))
    }
}
