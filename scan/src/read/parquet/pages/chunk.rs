//! A column chunk whose pages have been listed and pruned.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::LargeBinaryArray;
use arrow_array::builder::LargeBinaryBuilder;
use fletchgen_runtime::Subject;
use parquet::basic::{ColumnOrder, SortOrder};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::index_reader::decode_column_index;

use super::descriptor::{ChunkPages, PageDescriptor};
use super::input::PageInput;
use super::query::PageQuery;
use super::values::{ChunkFormat, PageReader, ValueBatch};
use super::window::Codec;
use crate::panics::catch_decoder_panic;
use crate::read::ranges::RangeReader;
use crate::{Error, FileError, FileResult};

/// The result takes time and memory per row, so the page headers must confirm a larger row count.
const MAX_UNVERIFIED_ROW_COUNT: i64 = 1 << 26;

/// A result that the first split of a chunk computes for the others.
pub(super) type CachedResult<T> = OnceLock<Result<T, String>>;

/// The position of a column chunk in its file, and of its column in the query.
#[derive(Clone, Copy)]
pub(super) struct ChunkLocation {
    pub group_index: usize,
    pub leaf_index: usize,
    pub column_index: usize,
}

pub(super) struct ColumnChunk {
    pub column_index: usize,
    /// The pages, of which there are none if the chunk's statistics exclude every row.
    pub pages: ChunkPages,
    file: RangeReader,
    pub format: ChunkFormat,
    /// The column and the row group, for error messages.
    name: String,
    dictionary_values: CachedResult<Arc<LargeBinaryArray>>,
}

impl ColumnChunk {
    /// Returns `None` if the page scan does not support the chunk.
    pub fn open(
        file: &RangeReader,
        metadata: &ParquetMetaData,
        query: &PageQuery,
        ChunkLocation { group_index, leaf_index, column_index }: ChunkLocation,
    ) -> FileResult<Option<Self>> {
        let group = metadata.row_group(group_index);
        let chunk = group.column(leaf_index);
        let Some(codec) = Codec::from_compression(chunk.compression()) else { return Ok(None) };
        let max_level = chunk.column_descr().max_def_level() as u32;
        let is_text = query.get_subjects().nth(column_index) == Some(Subject::Text);
        let name = format!("column {}, row group {group_index}", chunk.column_path());

        // In any other order, or in none, the meaning of the statistics is undefined.
        let can_prune = query.can_prune(column_index)
            && metadata.file_metadata().column_order(leaf_index)
                == ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::UNSIGNED);
        let can_select_between =
            |min: &[u8], max: &[u8]| !can_prune || query.can_select_between(column_index, min, max);
        let list_pages = || -> FileResult<_> {
            let is_excluded =
                get_bounds(chunk).is_some_and(|(min, max)| !can_select_between(min, max));
            let row_count = group.num_rows();
            if is_excluded
                && row_count == chunk.num_values()
                && row_count <= MAX_UNVERIFIED_ROW_COUNT
            {
                return Ok(Some(ChunkPages::default()));
            }
            let (offset, length) = catch_decoder_panic(|| chunk.byte_range())?;
            file.check_range(offset, usize::try_from(length)?)?;
            let byte_range = offset..offset + length;
            let pages =
                ChunkPages::read_headers(file, byte_range, max_level > 0, can_select_between)?;
            let Some(mut pages) = pages else { return Ok(None) };
            let value_count = pages.count_rows();
            if value_count as i64 != row_count {
                return Err(
                    format!("its pages have {value_count} values for {row_count} rows").into()
                );
            }
            pages.data.iter_mut().for_each(|page| page.is_pruned |= is_excluded);
            if can_prune {
                prune_by_column_index(file, chunk, &mut pages.data, can_select_between);
            }
            Ok(Some(pages))
        };
        let pages = list_pages().map_err(|error| create_chunk_error(&name, error))?;
        Ok(pages.map(|pages| Self {
            column_index,
            pages,
            file: file.clone(),
            format: ChunkFormat { codec, max_level, is_text },
            name,
            dictionary_values: OnceLock::new(),
        }))
    }

    /// Returns whether statistics show that none of `rows` is selected.
    pub fn is_pruned(&self, rows: &Range<usize>) -> bool {
        self.pages.data[self.pages.find_pages(rows)].iter().all(|page| page.is_pruned)
    }

    pub fn is_text(&self) -> bool {
        self.format.is_text
    }

    pub fn open_page(&self, page: &PageDescriptor) -> FileResult<PageReader> {
        PageReader::open(PageInput::new(&self.file, page), page, self.format)
    }

    /// Names the chunk in an `error` from decoding `page`. A checksum mismatch replaces `error`.
    pub fn add_error_context(&self, page: &PageDescriptor, error: FileError) -> FileError {
        if error.is::<Error>() {
            return error;
        }
        create_chunk_error(&self.name, self.find_checksum_error(page).unwrap_or(error))
    }

    fn find_checksum_error(&self, page: &PageDescriptor) -> Option<FileError> {
        PageInput::new(&self.file, page).verify_checksum().err().map(Into::into)
    }

    /// Returns the result of `compute` for the dictionary page, which is computed once per `cache`.
    pub fn get_dictionary_result<'a, T>(
        &self,
        cache: &'a CachedResult<T>,
        compute: impl FnOnce(&PageDescriptor) -> FileResult<T>,
    ) -> FileResult<&'a T> {
        let page = self.pages.dictionary.as_ref().ok_or("a page has keys, but no dictionary")?;
        let result = cache.get_or_init(|| {
            compute(page).map_err(|error| {
                format!("dictionary page: {}", self.find_checksum_error(page).unwrap_or(error))
            })
        });
        result.as_ref().map_err(|message| message.as_str().into())
    }

    pub fn get_dictionary_values(&self) -> FileResult<&Arc<LargeBinaryArray>> {
        self.get_dictionary_result(&self.dictionary_values, |page| {
            let (mut reader, mut values) = (self.open_page(page)?, LargeBinaryBuilder::new());
            while reader.advance()? {
                let ValueBatch::Spans(spans) = reader.get_batch() else {
                    unreachable!("a dictionary is PLAIN")
                };
                values.extend((0..spans.starts.len()).map(|index| Some(spans.get_value(index))));
            }
            Ok(values.finish().into())
        })
    }
}

/// Returns an error if any of `keys` is not less than `value_count`.
pub(super) fn check_keys(keys: &[u32], value_count: usize) -> FileResult<()> {
    match keys.iter().copied().max() {
        Some(key) if key as usize >= value_count => {
            Err(format!("the key {key} exceeds a dictionary of {value_count} values").into())
        }
        _ => Ok(()),
    }
}

fn create_chunk_error(name: &str, error: FileError) -> FileError {
    format!("{name} is corrupt or encrypted: {error}").into()
}

/// Ignores the deprecated statistics, which compare bytes as signed numbers.
fn get_bounds(chunk: &ColumnChunkMetaData) -> Option<(&[u8], &[u8])> {
    let statistics = chunk.statistics().filter(|statistics| !statistics.is_min_max_deprecated())?;
    statistics.min_bytes_opt().zip(statistics.max_bytes_opt())
}

/// Marks the `pages` that the column index excludes. A missing or unreadable index excludes none.
fn prune_by_column_index(
    file: &RangeReader,
    chunk: &ColumnChunkMetaData,
    pages: &mut [PageDescriptor],
    can_select_between: impl Fn(&[u8], &[u8]) -> bool,
) {
    let read_index = || {
        let range = chunk.column_index_range()?;
        let bytes = file.read_unpooled(range.start, (range.end - range.start) as usize).ok()?;
        catch_decoder_panic(|| decode_column_index(&bytes, chunk.column_type())).ok()?.ok()
    };
    if let Some(ColumnIndexMetaData::BYTE_ARRAY(index)) = read_index()
        && index.num_pages() == pages.len() as u64
    {
        for (page, bounds) in
            pages.iter_mut().zip(index.min_values_iter().zip(index.max_values_iter()))
        {
            page.is_pruned |=
                matches!(bounds, (Some(min), Some(max)) if !can_select_between(min, max));
        }
    }
}
