//! One reader per format. A reader divides its file into splits that can be decoded in parallel.

mod csv;
mod detect;
mod ipc;
mod json;
mod lines;
#[cfg(unix)]
mod mapping;
mod parquet;
mod prefilter;
mod ranges;
mod source;

use std::ops::Range;
use std::sync::Arc;

use fletchgen_runtime::Subject;

pub(crate) use self::detect::detect_format;
pub(crate) use self::json::UnseenKeys;
pub(crate) use self::parquet::PageQuery;
pub(crate) use self::prefilter::LinePrefilter;
pub(crate) use self::source::Source;
use crate::batch::{Batch, Column, Positions, RowSource, Rows, create_table};
use crate::schema::{ColumnPath, FileSchema};
use crate::{FileFormat, FileResult, ReadOptions, Stream, flatten};

/// The target size of a batch, which then stays in a core's cache from decoding to matching.
const BATCH_BYTES: usize = 256 << 10;

/// Returns the size of a block of text from which `column_count` columns are decoded. A batch has a
/// fixed cost per column, so blocks of a fixed size would take time quadratic in the columns.
fn get_block_bytes(column_count: usize) -> usize {
    const BYTES_PER_COLUMN: usize = 1 << 10;
    const MAX_BLOCK_BYTES: usize = 32 << 20;
    (column_count * BYTES_PER_COLUMN).clamp(BATCH_BYTES, MAX_BLOCK_BYTES)
}

/// An open file of any format.
pub(crate) trait FileReader: Send {
    fn into_splits(self: Box<Self>, plan: Arc<ReadPlan>) -> FileResult<Stream<Split>>;
}

/// The columns to read from one file.
pub(crate) struct ReadPlan {
    /// The columns that become [`Batch::columns`].
    pub matched: Vec<ColumnPath>,
    /// The top-level columns of [`Batch::rows`], in schema order. JSON objects are read in full.
    pub row_columns: Option<Vec<RowColumn>>,
    /// The matched keys that this JSON file must have in some row.
    pub required_keys: Arc<UnseenKeys>,
    pub settings: ReadSettings,
}

#[derive(Clone, Copy)]
pub(crate) struct RowColumn {
    pub index: usize,
    /// Whether to read a Parquet column in its physical form.
    pub is_physical: bool,
}

/// The part of a read plan that is the same for every file.
#[derive(Clone, Default)]
pub(crate) struct ReadSettings {
    /// The filter takes views and dictionaries at no cost, so the reader may choose the layout.
    pub allows_any_layout: bool,
    /// The query, if a Parquet reader may evaluate it instead of returning the matched columns.
    pub page_query: Option<Arc<PageQuery>>,
    /// See [`ReadOptions::byte_range`].
    pub byte_range: Option<Range<u64>>,
    pub needs_positions: bool,
    /// The format in which rows are written.
    pub row_format: Option<FileFormat>,
    /// The non-ASCII characters of the patterns in lower case, if no encoding was specified.
    pub pattern_characters: Arc<[char]>,
    pub unseen_keys: Arc<UnseenKeys>,
}

impl ReadSettings {
    /// Returns whether to read the part of a file that starts at `offset`.
    pub fn includes_offset(&self, offset: u64) -> bool {
        self.byte_range.as_ref().is_none_or(|range| range.contains(&offset))
    }
}

impl ReadPlan {
    /// Returns the sorted indices of the top-level columns that are matched or written.
    fn get_root_indices(&self) -> Vec<usize> {
        let written = self.row_columns.iter().flatten().map(|column| column.index);
        let mut root_indices =
            Vec::from_iter(self.matched.iter().map(ColumnPath::root_index).chain(written));
        root_indices.sort_unstable();
        root_indices.dedup();
        root_indices
    }

    /// Builds a batch. `get_column` returns the top-level column with a given index.
    fn create_batch(
        &self,
        row_count: usize,
        positions: Positions,
        get_column: impl Fn(usize) -> Column,
    ) -> FileResult<Batch> {
        let matched =
            self.matched.iter().map(|path| Ok(path.extract(get_column(path.root_index()))?.1));
        let columns = matched.collect::<FileResult<_>>()?;
        Ok(Batch::new(row_count, columns, self.create_rows(row_count, get_column)?, positions))
    }

    fn create_rows(
        &self,
        row_count: usize,
        get_column: impl Fn(usize) -> Column,
    ) -> FileResult<Option<RowSource>> {
        let Some(row_columns) = &self.row_columns else { return Ok(None) };
        let columns = row_columns.iter().map(|column| get_column(column.index)).collect();
        Ok(Some(Rows::Table(create_table(columns, row_count)?).into()))
    }
}

/// A range of a file that is not yet decoded.
pub(crate) struct Split {
    /// The split's part of the file size.
    pub byte_count: u64,
    pub decode: Box<Decode>,
}

/// Given a prefilter, a decoder may leave the rows that cannot match empty.
type Decode = dyn FnOnce(Option<&LinePrefilter>) -> FileResult<Stream<Batch>> + Send;

impl Split {
    /// Creates a split that decodes to one batch.
    fn from_batch(
        byte_count: usize,
        decode_batch: impl FnOnce(Option<&LinePrefilter>) -> FileResult<Batch> + Send + 'static,
    ) -> Self {
        Self {
            byte_count: byte_count as u64,
            decode: Box::new(|prefilter| Ok(Box::new(std::iter::once(decode_batch(prefilter))))),
        }
    }
}

fn flatten_splits(
    lists: impl Iterator<Item = FileResult<Vec<Split>>> + Send + 'static,
) -> Stream<Split> {
    Box::new(lists.flat_map(|list| flatten(list.map(|splits| splits.into_iter().map(Ok)))))
}

/// Reads `source` as far as its schema. `expected_columns` locate a CSV header below a title, and
/// are the schema of an empty file.
pub(crate) fn open_reader(
    source: Source,
    format: FileFormat,
    options: &ReadOptions,
    expected_columns: &[String],
) -> FileResult<(Box<dyn FileReader>, FileSchema)> {
    match format {
        FileFormat::Parquet => parquet::open(source.into_range_reader()?),
        FileFormat::Arrow => ipc::open_file(source.into_range_reader()?),
        FileFormat::Arrows => ipc::open_stream(source),
        FileFormat::Csv | FileFormat::Tsv | FileFormat::UnquotedTsv => {
            csv::open(source, format, options, expected_columns)
        }
        FileFormat::Jsonl => json::open(source, expected_columns),
        FileFormat::Bytes if !options.binary_as_text => {
            lines::open(source, format, Subject::Binary)
        }
        FileFormat::Text | FileFormat::Bytes => lines::open(source, format, Subject::Text),
    }
}
