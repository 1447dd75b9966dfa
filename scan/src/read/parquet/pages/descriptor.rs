//! The location and the format of each page of a column chunk.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

use super::thrift::ThriftValue;
use crate::FileResult;
use crate::read::parquet::file::PAGE_HEADER_BYTES;
use crate::read::ranges::RangeReader;

/// A page has a bit per value in memory, so this limits a bitmap to 4 MiB.
const MAX_VALUE_COUNT: usize = 1 << 25;
/// The lengths of a DELTA page precede its values, so they are in memory, at up to 8 bytes each.
const MAX_DELTA_VALUE_COUNT: usize = 1 << 22;

/// The encoding of the values of a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ValueEncoding {
    Plain,
    DictionaryKeys,
    DeltaLength,
    DeltaPrefix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PageKind {
    Dictionary,
    /// The levels have a length prefix, and are compressed together with the values.
    DataV1,
    /// The levels precede the values, and are not compressed.
    DataV2 {
        repetition_bytes: usize,
        definition_bytes: usize,
        is_compressed: bool,
    },
}

#[derive(Clone, Debug)]
pub(super) struct PageDescriptor {
    pub kind: PageKind,
    pub encoding: ValueEncoding,
    /// The file offset of the bytes after the header.
    pub offset: u64,
    pub compressed_bytes: usize,
    pub uncompressed_bytes: usize,
    /// The CRC-32 of the compressed bytes.
    pub checksum: Option<u32>,
    /// The indices of the page's rows in the row group, or of a dictionary's values.
    pub rows: Range<usize>,
    /// Whether statistics show that no row of the page is selected.
    pub is_pruned: bool,
}

/// The pages of a column chunk that has no repetition.
#[derive(Default)]
pub(super) struct ChunkPages {
    pub dictionary: Option<PageDescriptor>,
    pub data: Vec<PageDescriptor>,
}

/// The fields of `PageHeader` in `parquet.thrift`, and of the structs within it.
#[derive(Default)]
struct PageHeader {
    page_type: Option<i32>,
    uncompressed_bytes: Option<usize>,
    compressed_bytes: Option<usize>,
    checksum: Option<u32>,
    value_count: Option<usize>,
    encoding: Option<i32>,
    level_encoding: Option<i32>,
    repetition_bytes: usize,
    definition_bytes: usize,
    is_uncompressed: bool,
    min_value: Option<Vec<u8>>,
    max_value: Option<Vec<u8>>,
}

const DATA_PAGE: i32 = 0;
const INDEX_PAGE: i32 = 1;
const DICTIONARY_PAGE: i32 = 2;
const DATA_PAGE_V2: i32 = 3;

const PLAIN: i32 = 0;
const PLAIN_DICTIONARY: i32 = 2;
const RLE: i32 = 3;
const DELTA_LENGTH_BYTE_ARRAY: i32 = 6;
const DELTA_BYTE_ARRAY: i32 = 7;
const RLE_DICTIONARY: i32 = 8;

impl ChunkPages {
    /// Reads the page headers in `byte_range`. Returns `None` if the page scan does not support a
    /// page. `can_select_between` receives the minimum and the maximum that a header states.
    pub fn read_headers(
        file: &RangeReader,
        mut byte_range: Range<u64>,
        has_levels: bool,
        can_select_between: impl Fn(&[u8], &[u8]) -> bool,
    ) -> FileResult<Option<Self>> {
        let mut pages = Self::default();
        while !byte_range.is_empty() {
            let source = file.create_reader(byte_range.start);
            let source = BufReader::with_capacity(PAGE_HEADER_BYTES, source);
            let mut source = source.take(byte_range.end - byte_range.start);
            let header = PageHeader::read(&mut source)?;
            let (Some(page_type), Some(compressed_bytes), Some(uncompressed_bytes)) =
                (header.page_type, header.compressed_bytes, header.uncompressed_bytes)
            else {
                return Err(
                    "a page header lacks type, compressed_page_size or uncompressed_page_size"
                        .into(),
                );
            };
            if compressed_bytes as u64 > source.limit() {
                return Err(format!("a page of {compressed_bytes} bytes exceeds its column").into());
            }
            let offset = byte_range.end - source.limit();
            byte_range.start = offset + compressed_bytes as u64;
            if page_type == INDEX_PAGE {
                continue;
            }
            let value_count = header.value_count.ok_or("a page header lacks num_values")?;
            let Some((kind, encoding)) = header.get_format(value_count, has_levels) else {
                return Ok(None);
            };
            let first_row = pages.count_rows();
            let bounds = header.min_value.zip(header.max_value);
            let page = PageDescriptor {
                kind,
                encoding,
                offset,
                compressed_bytes,
                uncompressed_bytes,
                checksum: header.checksum,
                rows: first_row..first_row + value_count,
                is_pruned: bounds.is_some_and(|(min, max)| !can_select_between(&min, &max)),
            };
            match kind {
                PageKind::DataV1 | PageKind::DataV2 { .. } => pages.data.push(page),
                _ if pages.dictionary.is_some() || !pages.data.is_empty() => return Ok(None),
                _ => pages.dictionary = Some(page),
            }
        }
        Ok(Some(pages))
    }

    pub fn count_rows(&self) -> usize {
        self.data.last().map_or(0, |page| page.rows.end)
    }

    /// Returns the indices in `data` of the pages that have any of `rows`.
    pub fn find_pages(&self, rows: &Range<usize>) -> Range<usize> {
        let start = self.data.partition_point(|page| page.rows.end <= rows.start);
        start..self.data.partition_point(|page| page.rows.start < rows.end)
    }
}

impl PageHeader {
    fn read(source: &mut impl BufRead) -> FileResult<Self> {
        let mut header = Self::default();
        ThriftValue::from_struct(source).read_struct(|field_id, value| {
            match field_id {
                1 => header.page_type = Some(value.read_i32()?),
                2 => header.uncompressed_bytes = Some(value.read_size()?),
                3 => header.compressed_bytes = Some(value.read_size()?),
                4 => header.checksum = Some(value.read_i32()? as u32),
                5 => header.read_typed_header(DATA_PAGE, value)?,
                7 => header.read_typed_header(DICTIONARY_PAGE, value)?,
                8 => header.read_typed_header(DATA_PAGE_V2, value)?,
                _ => value.skip()?,
            }
            Ok(())
        })?;
        Ok(header)
    }

    /// Reads the `DataPageHeader`, `DictionaryPageHeader` or `DataPageHeaderV2` of `page_type`.
    fn read_typed_header(
        &mut self,
        page_type: i32,
        value: ThriftValue<'_, impl BufRead>,
    ) -> FileResult<()> {
        if self.page_type.is_some_and(|stated_type| stated_type != page_type) {
            return value.skip();
        }
        value.read_struct(|field_id, value| {
            match (page_type, field_id) {
                (_, 1) => self.value_count = Some(value.read_size()?),
                (DATA_PAGE | DICTIONARY_PAGE, 2) | (DATA_PAGE_V2, 4) => {
                    self.encoding = Some(value.read_i32()?);
                }
                (DATA_PAGE, 3) => self.level_encoding = Some(value.read_i32()?),
                (DATA_PAGE_V2, 5) => self.definition_bytes = value.read_size()?,
                (DATA_PAGE_V2, 6) => self.repetition_bytes = value.read_size()?,
                (DATA_PAGE_V2, 7) => self.is_uncompressed = !value.read_bool()?,
                (DATA_PAGE, 5) | (DATA_PAGE_V2, 8) => self.read_statistics(value)?,
                _ => value.skip()?,
            }
            Ok(())
        })
    }

    /// Ignores the deprecated `min` and `max`, which compare bytes as signed numbers.
    fn read_statistics(&mut self, value: ThriftValue<'_, impl BufRead>) -> FileResult<()> {
        value.read_struct(|field_id, value| {
            match field_id {
                5 => self.max_value = Some(value.read_binary()?),
                6 => self.min_value = Some(value.read_binary()?),
                _ => value.skip()?,
            }
            Ok(())
        })
    }

    fn get_format(
        &self,
        value_count: usize,
        has_levels: bool,
    ) -> Option<(PageKind, ValueEncoding)> {
        let kind = match self.page_type? {
            DICTIONARY_PAGE => PageKind::Dictionary,
            DATA_PAGE if !has_levels || self.level_encoding? == RLE => PageKind::DataV1,
            DATA_PAGE_V2 => PageKind::DataV2 {
                repetition_bytes: self.repetition_bytes,
                definition_bytes: self.definition_bytes,
                is_compressed: !self.is_uncompressed,
            },
            _ => return None,
        };
        let (encoding, max_value_count) = match (self.encoding?, kind) {
            (PLAIN, _) | (PLAIN_DICTIONARY, PageKind::Dictionary) => {
                (ValueEncoding::Plain, MAX_VALUE_COUNT)
            }
            (_, PageKind::Dictionary) => return None,
            (PLAIN_DICTIONARY | RLE_DICTIONARY, _) => {
                (ValueEncoding::DictionaryKeys, MAX_VALUE_COUNT)
            }
            (DELTA_LENGTH_BYTE_ARRAY, _) => (ValueEncoding::DeltaLength, MAX_DELTA_VALUE_COUNT),
            (DELTA_BYTE_ARRAY, _) => (ValueEncoding::DeltaPrefix, MAX_DELTA_VALUE_COUNT),
            _ => return None,
        };
        (value_count <= max_value_count).then_some((kind, encoding))
    }
}
