//! Parquet. A split is a run of pages in a row group, so one large row group still uses every core.

mod decode;
mod file;
mod opaque;
mod pages;
mod snappy_pages;
mod view;

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::FieldRef;
use parquet::basic::Encoding;
use parquet::column::page::PageReader;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

use self::decode::RowGroupSlice;
use self::file::ParquetFile;
pub(crate) use self::pages::PageQuery;
use self::pages::PageScan;
use self::view::{FileTypes, View, has_only_dictionary_pages};
use super::ranges::RangeReader;
use super::{BATCH_BYTES, FileReader, ReadPlan, RowColumn, Split, flatten_splits};
use crate::panics::catch_decoder_panic;
use crate::parquet_types::ParquetSchema;
use crate::range_index::RangeIndex;
use crate::schema::FileSchema;
use crate::types::is_byte_array;
use crate::{FileFormat, FileResult, Stream};

/// The target decoded size of a split.
const SPLIT_BYTES: usize = 8 << 20;
/// Each split skips the pages before it, so a very large row group has larger splits, not more.
const MAX_SPLITS_PER_GROUP: usize = 64;
/// The maximum size of a split whose matched columns are decoded as one batch.
const MAX_SINGLE_BATCH_BYTES: usize = 3 * SPLIT_BYTES;
/// The maximum number of rows in a batch whose size is unknown until it is decoded.
const MAX_ROWS_PER_UNSIZED_BATCH: usize = 4096;

struct ParquetReader {
    file: ParquetFile,
    types: FileTypes,
}

pub(super) fn open(file: RangeReader) -> FileResult<(Box<dyn FileReader>, FileSchema)> {
    let (file, metadata) = ParquetFile::open(file)?;
    let row_count = metadata.file_metadata().num_rows();
    let parquet_schema = ParquetSchema::new(&metadata);
    let types = FileTypes::new(metadata.into(), &parquet_schema)?;
    let mut schema = FileSchema::new(FileFormat::Parquet, types.logical.clone());
    schema.parquet = Some(parquet_schema);
    if let Some(index) =
        RangeIndex::from_schema(&schema.arrow).filter(|index| index.has_length(row_count))
    {
        schema.add_range_index(index);
    }
    Ok((Box::new(ParquetReader { file, types }), schema))
}

impl FileReader for ParquetReader {
    fn into_splits(self: Box<Self>, plan: Arc<ReadPlan>) -> FileResult<Stream<Split>> {
        let Self { file, types } = *self;
        let matched = types.create_matched_view(&plan.matched, plan.settings.allows_any_layout)?;
        let page_scan = PageScan::new(&file, &types, &plan);
        // The page scan expands a dictionary, which the Parquet writer encodes faster than strings.
        let is_copyable = |index: usize| {
            is_byte_array(types.logical.field(index).data_type())
                && !(page_scan.is_some()
                    && types.is_dictionary_encoded(types.get_leaves(&[index]).start))
        };
        let (mut written, mut copied) = (None, Vec::new());
        if let Some(columns) = &plan.row_columns {
            let mut decoded = Vec::<RowColumn>::new();
            for (position, column) in columns.iter().enumerate() {
                let field = &types.logical.fields()[column.index];
                match plan.matched.iter().position(|path| path.root_index() == column.index) {
                    Some(matched_index) if is_copyable(column.index) => {
                        let (field, is_physical) = (field.clone(), column.is_physical);
                        copied.push(CopiedColumn { position, matched_index, field, is_physical });
                    }
                    _ => decoded.push(*column),
                }
            }
            written = Some(types.create_row_view(&decoded)?);
        }
        let scan = Arc::new(FileScan { file, matched, written, copied, page_scan, plan });
        let mut next_row = 0_usize;
        Ok(flatten_splits((0..types.metadata.num_row_groups()).map(move |index| {
            let group = types.metadata.row_group(index);
            let (first_row, row_count) = (next_row, usize::try_from(group.num_rows())?);
            next_row = next_row.saturating_add(row_count);
            match includes_row_group(&scan.plan, group) {
                true => scan.create_splits(index, first_row, row_count),
                false => Ok(Vec::new()),
            }
        })))
    }
}

fn includes_row_group(plan: &ReadPlan, group: &RowGroupMetaData) -> bool {
    // DataFusion assigns a row group to a range by the same offset.
    let offset = group
        .columns()
        .first()
        .map_or(0, |chunk| chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()));
    plan.settings.includes_offset(offset.max(0) as u64)
}

/// The state that the splits of one file share.
struct FileScan {
    file: ParquetFile,
    matched: View,
    /// The columns to write, other than `copied`.
    written: Option<View>,
    copied: Vec<CopiedColumn>,
    page_scan: Option<PageScan>,
    plan: Arc<ReadPlan>,
}

/// A column to write that is copied from a matched column and not decoded again.
struct CopiedColumn {
    /// The index in [`ReadPlan::row_columns`].
    position: usize,
    matched_index: usize,
    field: FieldRef,
    is_physical: bool,
}

impl FileScan {
    fn get_metadata(&self) -> &ParquetMetaData {
        &self.matched.metadata
    }

    fn get_chunks<'a>(
        &self,
        group: &'a RowGroupMetaData,
    ) -> impl Iterator<Item = &'a ColumnChunkMetaData> {
        self.matched
            .get_chunks(group)
            .chain(self.written.iter().flat_map(move |view| view.get_chunks(group)))
    }

    /// Returns whether every column that is read stays in views or dictionaries.
    fn avoids_copies(&self) -> bool {
        self.plan.settings.allows_any_layout && self.written.is_none()
    }

    fn create_splits(
        self: &Arc<Self>,
        group_index: usize,
        first_row: usize,
        row_count: usize,
    ) -> FileResult<Vec<Split>> {
        let group = self.get_metadata().row_group(group_index);
        let chunk_sizes =
            self.get_chunks(group).map(|chunk| self.estimate_decoded_size(chunk, row_count));
        let group_bytes = chunk_sizes.fold(1, usize::saturating_add);
        let count_rows_in =
            |size: usize| (row_count as f64 * size as f64 / group_bytes as f64).ceil() as usize;

        let rows_per_split = count_rows_in(SPLIT_BYTES.max(group_bytes / MAX_SPLITS_PER_GROUP));
        let leaf_count = self.get_chunks(group).count();
        let rows_per_batch = if self.avoids_copies()
            && leaf_count > 0
            && self.get_chunks(group).all(has_only_dictionary_pages)
        {
            count_rows_in(SPLIT_BYTES)
        } else {
            count_rows_in(BATCH_BYTES * leaf_count.max(1)).min(MAX_ROWS_PER_UNSIZED_BATCH)
        };
        let entire_group = RowGroupSlice {
            scan: self.clone(),
            group_index,
            first_row,
            rows: 0..row_count,
            rows_per_batch,
        };
        if let Some(page_scan) = &self.page_scan
            && let Some(splits) = page_scan.create_splits(&entire_group, rows_per_split)?
        {
            return Ok(splits);
        }
        // Views and keys are about as large as their pages, unless the pages share prefixes.
        let mut encodings = self.matched.get_chunks(group).flat_map(ColumnChunkMetaData::encodings);
        let is_lazy = self.written.is_some()
            && self.plan.settings.allows_any_layout
            && encodings.all(|encoding| encoding != Encoding::DELTA_BYTE_ARRAY);

        let splits = self.divide_rows(group, row_count, rows_per_split)?.into_iter().map(|rows| {
            let is_lazy = is_lazy && rows.len() <= count_rows_in(MAX_SINGLE_BATCH_BYTES);
            let slice = RowGroupSlice { rows, ..entire_group.clone() };
            let byte_count = slice.estimate_file_bytes();
            match is_lazy {
                true => Split::from_batch(byte_count, |_| slice.decode_lazily()),
                false => Split {
                    byte_count: byte_count as u64,
                    decode: Box::new(|_| slice.decode_eagerly()),
                },
            }
        });
        Ok(splits.collect())
    }

    fn estimate_decoded_size(&self, chunk: &ColumnChunkMetaData, row_count: usize) -> usize {
        let value_bytes = chunk.unencoded_byte_array_data_bytes().filter(|_| !self.avoids_copies());
        let size = chunk.uncompressed_size().max(value_bytes.unwrap_or(0));
        usize::try_from(size).unwrap_or(0).max(row_count.saturating_mul(size_of::<i32>()))
    }

    /// Returns ranges of at least `rows_per_split` rows, which end at page boundaries of the
    /// largest column that is not repeated.
    fn divide_rows(
        &self,
        group: &RowGroupMetaData,
        row_count: usize,
        rows_per_split: usize,
    ) -> FileResult<Vec<Range<usize>>> {
        let flat_chunks =
            self.get_chunks(group).filter(|chunk| chunk.column_descr().max_rep_level() == 0);
        let (mut ranges, mut start, mut end) = (Vec::new(), 0, 0);
        if let Some(chunk) = flat_chunks.max_by_key(|chunk| chunk.uncompressed_size())
            && row_count > rows_per_split
        {
            let mut pages = catch_decoder_panic(|| {
                SerializedPageReader::new(Arc::new(self.file.clone()), chunk, row_count, None)
            })??;
            while let Some(page) = catch_decoder_panic(|| pages.peek_next_page())?? {
                catch_decoder_panic(|| pages.skip_next_page())??;
                end += page.num_levels.unwrap_or(0);
                if end - start >= rows_per_split && end + rows_per_split <= row_count {
                    ranges.push(std::mem::replace(&mut start, end)..end);
                }
            }
        }
        ranges.extend((start < row_count).then_some(start..row_count));
        Ok(ranges)
    }
}
