//! The page scan, which matches string columns in their pages and builds no array for a row that
//! is not selected.
//!
//! [`descriptor`] lists the pages of a [`chunk`], which prunes them by statistics. [`window`]
//! decompresses a page, [`values`] locates its values, and [`matching`] evaluates the [`query`] on
//! them. [`gather`] copies the values of the selected rows. [`device`] sends pages to a Parquet
//! kernel instead.

mod chunk;
mod descriptor;
mod device;
mod encodings;
mod gather;
mod input;
mod matching;
mod query;
mod thrift;
mod values;
mod window;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::BooleanArray;
use arrow_buffer::BooleanBuffer;
use fletchgen_runtime::auto::PageWorkload;
use parquet::basic::Type as PhysicalType;
use parquet::file::metadata::ParquetMetaData;

use self::chunk::{ChunkLocation, ColumnChunk};
use self::descriptor::PageDescriptor;
use self::device::{DeviceScan, get_page_codec, is_chunk_supported};
use self::gather::ValueGatherer;
use self::matching::ChunkMatcher;
pub(crate) use self::query::PageQuery;
use self::window::Codec;
use super::decode::{CopiedValues, RowGroupSlice};
use super::file::ParquetFile;
use super::includes_row_group;
use super::view::FileTypes;
use crate::FileResult;
use crate::batch::{Batch, PageSelection, Positions, RowSource, get_array_size};
use crate::read::{ReadPlan, Split};

/// A split that writes no rows has almost no fixed cost, so it is smaller by this factor.
const COUNTING_SPLIT_DIVISOR: usize = 4;
/// Bounds the bitmaps of a split, unless one page has more rows.
const MAX_ROWS_PER_SPLIT: usize = 1 << 21;

/// The page scan of one file.
pub(super) struct PageScan {
    query: Arc<PageQuery>,
    /// The Parquet leaf of each column of the query.
    leaf_indices: Vec<usize>,
    device: Option<Arc<DeviceScan>>,
}

impl PageScan {
    /// Returns `None` unless every column of the query is stored as strings of the query's subject,
    /// outside any list. Also returns `None` if a device may match arrays, and none takes the pages.
    pub fn new(file: &ParquetFile, types: &FileTypes, plan: &ReadPlan) -> Option<Self> {
        let query = plan.settings.page_query.clone()?;
        if file.has_wrong_compression_flags || plan.matched.len() != query.get_subjects().count() {
            return None;
        }
        let leaf_indices = plan.matched.iter().zip(query.get_subjects()).map(|(path, subject)| {
            let stored_subject = fletchgen_runtime::column::get_subject("", path.field.data_type());
            let leaf_index = stored_subject
                .ok()
                .filter(|&stored| stored == subject)
                .map(|_| types.get_leaves(&path.indices).start)?;
            let leaf = types.metadata.file_metadata().schema_descr().column(leaf_index);
            let is_flat =
                leaf.physical_type() == PhysicalType::BYTE_ARRAY && leaf.max_rep_level() == 0;
            is_flat.then_some(leaf_index)
        });
        let mut scan =
            Self { leaf_indices: leaf_indices.collect::<Option<_>>()?, query, device: None };
        scan.device = scan.plan_device_scan(file, types, plan).map(Arc::new);
        (scan.device.is_some() || !scan.query.has_array_device).then_some(scan)
    }

    /// Skips a row group that cannot be opened. Its splits report the error in the order of rows.
    fn plan_device_scan(
        &self,
        file: &ParquetFile,
        types: &FileTypes,
        plan: &ReadPlan,
    ) -> Option<DeviceScan> {
        let (router, metadata) = (self.query.page_router.clone()?, &types.metadata);
        let has_lane_codec = |group_index: usize| {
            self.leaf_indices.iter().any(|&leaf_index| {
                let compression = metadata.row_group(group_index).column(leaf_index).compression();
                Codec::from_compression(compression).and_then(get_page_codec).is_some()
            })
        };
        let chunks = (0..metadata.num_row_groups())
            .filter(|&index| includes_row_group(plan, metadata.row_group(index)))
            .filter(|&index| has_lane_codec(index))
            .filter_map(|index| self.open_chunks(file, metadata, index).ok().flatten());
        // With several columns, the CPU's scan also decompresses the written pages twice.
        let mut written_columns = plan.row_columns.iter().flatten();
        let is_written = self.query.has_single_column()
            && written_columns.any(|column| column.index == plan.matched[0].root_index());
        let workload = PageWorkload::new(self.query.thread_count, is_written);
        DeviceScan::new(router, file.ranges.clone(), chunks.flatten(), workload)
    }

    /// Returns one chunk per column of the query, or `None` if any of them is unsupported. If a
    /// device may match arrays, only the chunks that a Parquet kernel takes are supported.
    fn open_chunks(
        &self,
        file: &ParquetFile,
        metadata: &ParquetMetaData,
        group_index: usize,
    ) -> FileResult<Option<Vec<ColumnChunk>>> {
        let chunks = self.leaf_indices.iter().enumerate().map(|(column_index, &leaf_index)| {
            let location = ChunkLocation { group_index, leaf_index, column_index };
            ColumnChunk::open(&file.ranges, metadata, &self.query, location)
        });
        let chunks = chunks.collect::<FileResult<Option<Vec<_>>>>()?;
        Ok(chunks
            .filter(|chunks| !self.query.has_array_device || chunks.iter().all(is_chunk_supported)))
    }

    /// Divides `group`, which has all rows of a row group, at the page boundaries of a matched
    /// column, into splits of about `rows_per_split`. Returns `None` if the page scan does not
    /// support the row group.
    pub fn create_splits(
        &self,
        group: &RowGroupSlice,
        rows_per_split: usize,
    ) -> FileResult<Option<Vec<Split>>> {
        let (scan, group_index) = (&group.scan, group.group_index);
        let Some(chunks) = self.open_chunks(&scan.file, scan.get_metadata(), group_index)? else {
            return Ok(None);
        };
        let create_matcher = |chunk: ColumnChunk| {
            let is_copied =
                scan.copied.iter().any(|column| column.matched_index == chunk.column_index);
            ChunkMatcher::new(chunk, self.query.clone(), self.device.clone(), is_copied)
        };
        let matchers = Arc::<[_]>::from_iter(chunks.into_iter().map(create_matcher));
        let divisor = if scan.written.is_some() { 1 } else { COUNTING_SPLIT_DIVISOR };
        let rows_per_split = (rows_per_split / divisor).min(MAX_ROWS_PER_SPLIT);
        // The other columns have smaller pages, so little is decoded by two splits.
        let pages = matchers.iter().map(|matcher| &matcher.chunk.pages.data[..]);
        let pages = pages.min_by_key(|pages| pages.len()).expect("a query has a column");
        let splits = divide_pages(pages, group.rows.end, rows_per_split).into_iter().map(|rows| {
            let (slice, matchers) = (RowGroupSlice { rows, ..group.clone() }, matchers.clone());
            let query = self.query.clone();
            Split::from_batch(slice.estimate_file_bytes(), move |_| {
                select_rows(slice, &query, &matchers)
            })
        });
        Ok(Some(splits.collect()))
    }
}

/// Returns ranges that cover `row_count` rows, and that end where one of `pages` ends.
fn divide_pages(
    pages: &[PageDescriptor],
    row_count: usize,
    rows_per_split: usize,
) -> Vec<Range<usize>> {
    if pages.is_empty() {
        let starts = (0..row_count).step_by(MAX_ROWS_PER_SPLIT);
        return starts.map(|start| start..row_count.min(start + MAX_ROWS_PER_SPLIT)).collect();
    }
    let (mut ranges, mut start) = (Vec::new(), 0);
    for end in pages.iter().map(|page| page.rows.end) {
        if end > start && (end - start >= rows_per_split || end == row_count) {
            ranges.push(std::mem::replace(&mut start, end)..end);
        }
    }
    ranges
}

fn select_rows(
    slice: RowGroupSlice,
    query: &PageQuery,
    matchers: &[ChunkMatcher],
) -> FileResult<Batch> {
    let positions = Positions::Consecutive(slice.first_row + slice.rows.start);
    let mut batch = Batch::new(slice.rows.len(), Vec::new(), None, positions);
    if matchers.iter().any(|matcher| matcher.chunk.is_pruned(&slice.rows)) {
        let bitmap = BooleanBuffer::new_unset(slice.rows.len());
        batch.page_selection = Some(PageSelection { bitmap, value_bytes: 0 });
        return Ok(batch);
    }
    let retains_values = query.has_single_column() && !slice.scan.copied.is_empty();
    let (mut masks, mut value_bytes, mut retained_values) = (Vec::new(), 0, Vec::new());
    for matcher in matchers {
        let matches = matcher.match_rows(&slice.rows, retains_values)?;
        masks.push(matches.masks);
        value_bytes += matches.value_bytes;
        retained_values = matches.retained_values;
    }
    batch.page_selection = Some(PageSelection { bitmap: query.select_rows(masks), value_bytes });
    if slice.scan.written.is_none() {
        return Ok(batch);
    }
    let chunks =
        slice.scan.copied.iter().map(|column| matchers[column.matched_index].chunk.clone());
    let chunks = Vec::from_iter(chunks);
    let byte_count = retained_values.iter().map(|(_, values)| get_array_size(values)).sum();
    let read_rows = move |mask: &BooleanArray| {
        let copied = chunks.into_iter().map(|chunk| -> CopiedValues {
            let (mask, retained_values) =
                (mask.values().clone(), std::mem::take(&mut retained_values));
            let mut gatherer = ValueGatherer::new(chunk, slice.rows.start, mask, retained_values);
            Box::new(move |row_count| gatherer.read_array(row_count))
        });
        slice.read_selected_rows(mask, copied.collect())
    };
    batch.rows = Some(RowSource { byte_count, read_rows: Box::new(read_rows) });
    Ok(batch)
}
