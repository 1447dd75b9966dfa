//! The bytes of a Parquet file as arrow-rs reads them, with two bugs of old writers corrected.

use std::io::{BufRead, BufReader, Chain, Cursor, Read};

use bytes::Bytes;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};

use crate::FileResult;
use crate::panics::catch_decoder_panic;
use crate::read::ranges::{OffsetReader, RangeReader};

/// The read-ahead for a page header, which is larger than most headers.
pub(super) const PAGE_HEADER_BYTES: usize = 1 << 10;
/// An upper bound on the size of the header of a dictionary page.
const MAX_DICTIONARY_HEADER_BYTES: u64 = 100;

#[derive(Clone)]
pub(super) struct ParquetFile {
    pub ranges: RangeReader,
    /// parquet-cpp 1.x compressed version 2 data pages, and marked them as not compressed.
    pub has_wrong_compression_flags: bool,
}

impl ParquetFile {
    pub fn open(ranges: RangeReader) -> FileResult<(Self, ParquetMetaData)> {
        let mut file = Self { ranges, has_wrong_compression_flags: false };
        let mut reader = ParquetMetaDataReader::new();
        catch_decoder_panic(|| reader.try_parse(&file))??;
        let footer_offset = file.len().saturating_sub(reader.metadata_size().unwrap_or(0) as u64);
        let mut metadata = reader.finish()?;

        let writer = metadata.file_metadata().created_by().unwrap_or_default();
        file.has_wrong_compression_flags = writer.starts_with("parquet-cpp version 1.");
        if writer == "parquet-mr" || writer.starts_with("parquet-mr version 1.2.") {
            metadata = extend_column_chunks(metadata, footer_offset)?;
        }
        Ok((file, metadata))
    }
}

/// Before 1.2.9, parquet-mr omitted the header of the dictionary page from a chunk's size. Each
/// such chunk extends to the next one, or to `footer_offset`.
fn extend_column_chunks(
    metadata: ParquetMetaData,
    footer_offset: u64,
) -> FileResult<ParquetMetaData> {
    let mut builder = metadata.into_builder();
    let (mut groups, mut next_offset) = (builder.take_row_groups(), footer_offset);
    for chunk in groups.iter_mut().flat_map(|group| group.columns_mut()).rev() {
        let (offset, size) = catch_decoder_panic(|| chunk.byte_range())?;
        let extent = std::mem::replace(&mut next_offset, offset).saturating_sub(offset);
        if (size..size + MAX_DICTIONARY_HEADER_BYTES).contains(&extent) {
            *chunk =
                chunk.clone().into_builder().set_total_compressed_size(extent as i64).build()?;
        }
    }
    Ok(builder.set_row_groups(groups).build())
}

/// Sets `is_compressed` in a page header. In Thrift's compact protocol that flag is the only
/// boolean that follows nothing but 32-bit integers and the start of `data_page_header_v2`.
fn set_compression_flag(header: &mut [u8]) {
    const TRUE: u8 = 1;
    const FALSE: u8 = 2;
    const I32: u8 = 5;
    const STRUCT: u8 = 12;
    const DATA_PAGE_HEADER_V2: u8 = 8;
    let (mut bytes, mut field_id, mut is_in_v2_header) = (header.iter_mut(), 0_u8, false);
    while let Some(field) = bytes.next() {
        field_id = field_id.saturating_add(*field >> 4);
        match *field & 0x0F {
            I32 => drop(bytes.find(|byte| **byte < 0x80)),
            STRUCT if field_id == DATA_PAGE_HEADER_V2 && !is_in_v2_header => is_in_v2_header = true,
            FALSE if is_in_v2_header => return *field = *field & 0xF0 | TRUE,
            _ => return,
        }
    }
}

impl Length for ParquetFile {
    fn len(&self) -> u64 {
        self.ranges.file_size()
    }
}

impl ChunkReader for ParquetFile {
    type T = Chain<Cursor<Vec<u8>>, BufReader<OffsetReader>>;

    fn get_read(&self, offset: u64) -> parquet::errors::Result<Self::T> {
        let mut reader =
            BufReader::with_capacity(PAGE_HEADER_BYTES, self.ranges.create_reader(offset));
        let mut header = Vec::new();
        if self.has_wrong_compression_flags {
            header = reader.fill_buf()?.to_vec();
            reader.consume(header.len());
            set_compression_flag(&mut header);
        }
        Ok(Cursor::new(header).chain(reader))
    }

    fn get_bytes(&self, offset: u64, length: usize) -> parquet::errors::Result<Bytes> {
        Ok(self.ranges.read(offset, length)?)
    }
}
