//! The arguments of the `scan` kernel for a row range, and the assignment of rows to work-items.

use std::ops::Range;

use arrow_array::Array;
use arrow_buffer::Buffer;

use super::source::MAX_WORK_ITEM_BYTES;
use crate::device::{Chunker, ColumnSource, KernelParameters, Pipeline};
use crate::gpu::Argument;
use crate::{Format, Result};

/// The bounds of the target size of a work-item, in bytes.
const TARGET_ITEM_BYTES: Range<usize> = 256..1024;
/// The number of work-items that saturates a large GPU.
const TARGET_ITEM_COUNT: usize = 1 << 17;
/// The lowest size limit of a work-item. A GPU scans this much in a fraction of a millisecond.
const MIN_ITEM_LIMIT_BYTES: usize = 8 << 10;

#[derive(Clone)]
pub(super) struct Chunk {
    pub rows: Range<usize>,
    pub offsets: Argument,
    pub has_wide_offsets: bool,
    pub first_offset: u32,
    pub values: Argument,
    pub value_bytes: usize,
}

impl Chunk {
    /// Returns the chunks that cover `column`. Each has at most `chunk_bytes`, which defaults to
    /// the chunk size of `pipeline`. `create_argument` converts each buffer to a kernel argument.
    pub fn split_column<'a>(
        source: &'a ColumnSource,
        (column, group_count): (&dyn Array, usize),
        (pipeline, chunk_bytes): (&Pipeline, Option<usize>),
        create_argument: impl Fn(Buffer) -> Result<Argument> + 'a,
    ) -> impl Iterator<Item = Result<Self>> {
        let chunker = Chunker {
            sources: std::slice::from_ref(source),
            parameters: KernelParameters::from_gpu_group_count(group_count),
            format: Format::Bitmap,
            row_alignment: u64::BITS as usize,
        };
        chunker.split_rows(column.len(), pipeline, chunk_bytes).map(move |rows| {
            let rows = rows?;
            let buffers = source.slice_rows(rows.clone())?;
            // The kernel defers a row that exceeds `MAX_WORK_ITEM_BYTES` to the host without
            // reading it, so that row is not uploaded.
            let is_too_long =
                rows.len() == 1 && buffers.values.len() > MAX_WORK_ITEM_BYTES as usize;
            Ok(Self {
                rows,
                has_wide_offsets: buffers.has_wide_offsets,
                first_offset: buffers.first_offset,
                value_bytes: buffers.values.len(),
                offsets: create_argument(buffers.offsets)?,
                values: create_argument(if is_too_long {
                    Buffer::default()
                } else {
                    buffers.values
                })?,
            })
        })
    }

    /// Returns the work layout for `selected_count` selected rows or, if that is `None`, all rows.
    pub fn compute_layout(&self, selected_count: Option<usize>) -> WorkLayout {
        let mean_row_bytes = self.value_bytes.div_ceil(self.rows.len()).max(1);
        let target_bytes = (self.value_bytes / TARGET_ITEM_COUNT)
            .clamp(TARGET_ITEM_BYTES.start, TARGET_ITEM_BYTES.end);
        let rows_per_item = match selected_count {
            Some(_) => 1,
            None => (target_bytes / mean_row_bytes).next_power_of_two().min(u32::BITS as usize),
        };
        let max_item_bytes = (4 * rows_per_item * mean_row_bytes)
            .clamp(MIN_ITEM_LIMIT_BYTES, MAX_WORK_ITEM_BYTES as usize);
        WorkLayout {
            row_count: selected_count.unwrap_or(self.rows.len()),
            rows_per_item,
            max_item_bytes,
            max_deferred_count: self.value_bytes / max_item_bytes,
        }
    }
}

/// The assignment of rows to work-items, and the layout of the result buffer.
#[derive(Clone, Copy)]
pub(super) struct WorkLayout {
    /// The number of rows to match, which is the number of bits per result bitmap.
    pub row_count: usize,
    /// A power of two.
    pub rows_per_item: usize,
    /// A longer work-item would stall the others, so it is deferred to the host.
    pub max_item_bytes: usize,
    /// An upper bound on the number of deferred work-items.
    pub max_deferred_count: usize,
}

impl WorkLayout {
    fn bitmap_bytes(self) -> usize {
        self.row_count.div_ceil(u32::BITS as usize) * size_of::<u32>()
    }

    /// Returns the byte offset in the result buffer of the bitmap of a pattern group.
    pub fn get_bitmap_offset(self, group_index: usize) -> usize {
        (2 + self.max_deferred_count) * size_of::<u32>() + group_index * self.bitmap_bytes()
    }

    /// Returns the bit positions in a result bitmap that belong to a work-item.
    pub fn get_item_positions(self, item_index: u32) -> Range<usize> {
        let start = item_index as usize * self.rows_per_item;
        start..self.row_count.min(start + self.rows_per_item)
    }
}
