//! Writes a flat dictionary column with its values in their original order.
//!
//! pandas and pyarrow take the order of categories from the dictionary page. arrow-rs would order
//! that page by first use, and omit the unused categories.

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use bytes::Bytes;
use indexmap::IndexSet;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, OffsetIndexBuilder};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use crate::FileResult;
use crate::types::{cast_exact, create_dictionary_type};

const ROWS_PER_PAGE: usize = 20_000;
/// A larger dictionary is not retained for the next row group.
const MAX_RETAINED_BYTES: usize = 4 << 20;

pub(super) struct DictionaryWriter {
    /// Whether the values that no selected row uses are written. They are part of the type of a
    /// categorical column, but otherwise they would disclose rows that were not selected.
    retains_unused_values: bool,
    values: IndexSet<Box<[u8]>>,
    value_bytes: usize,
    /// The number of values in the dictionaries that were not retained.
    discarded_value_count: usize,
    /// For each row of the row group, an index into `values`.
    keys: Vec<Option<u32>>,
    /// The last input dictionary, and the index into `values` of each of its values that was added.
    last_input: Option<(ArrayData, Vec<Option<u32>>)>,
}

impl DictionaryWriter {
    pub fn new(retains_unused_values: bool) -> Self {
        let (values, value_bytes, discarded_value_count, keys, last_input) = Default::default();
        Self { retains_unused_values, values, value_bytes, discarded_value_count, keys, last_input }
    }

    /// `array` has strings or binary values in any layout.
    pub fn write(&mut self, array: &ArrayRef) -> FileResult<()> {
        let array = match array.data_type() {
            DataType::Dictionary(..) => array,
            _ => &cast_exact(array, &DataType::Binary)?,
        };
        let array = cast_exact(array, &create_dictionary_type(DataType::Binary))?;
        let dictionary = array.as_dictionary::<Int32Type>();
        let (values, value_data) =
            (dictionary.values().as_binary::<i32>(), dictionary.values().to_data());
        let mut mapping = match self.last_input.take() {
            Some((last_data, mapping)) if last_data.ptr_eq(&value_data) => mapping,
            _ if self.retains_unused_values => {
                values.iter().map(|value| Some(self.intern(value?))).collect()
            }
            _ => vec![None; values.len()],
        };
        for key in dictionary.keys_iter() {
            let key = key.filter(|&key| values.is_valid(key));
            let key =
                key.map(|key| *mapping[key].get_or_insert_with(|| self.intern(values.value(key))));
            self.keys.push(key);
        }
        self.last_input = Some((value_data, mapping));
        Ok(())
    }

    fn intern(&mut self, value: &[u8]) -> u32 {
        self.values.get_index_of(value).unwrap_or_else(|| {
            self.value_bytes += size_of::<u32>() + value.len();
            self.values.insert_full(value.into()).0
        }) as u32
    }

    /// Returns the size in bytes that counts towards the row group limit. It excludes the
    /// dictionary of a categorical column, which every row group repeats.
    pub fn estimate_size(&self) -> usize {
        size_of_val(&self.keys[..]) + if self.retains_unused_values { 0 } else { self.value_bytes }
    }

    pub fn get_total_value_count(&self) -> usize {
        self.discarded_value_count + self.values.len()
    }

    /// Ends the row group, and returns the pages of its column chunk and their metadata.
    pub fn close(&mut self, descriptor: ColumnDescPtr) -> FileResult<(Bytes, ColumnCloseResult)> {
        let mut output = TrackedWrite::new(Vec::new());
        let (mut page_writer, mut uncompressed_size) = (SerializedPageWriter::new(&mut output), 0);
        let mut write_page =
            |bytes: Vec<u8>, create_page: &dyn Fn(Bytes) -> Page| -> FileResult<_> {
                let page = create_page(snap::raw::Encoder::new().compress_vec(&bytes)?.into());
                let written = page_writer.write_page(CompressedPage::new(page, bytes.len()))?;
                uncompressed_size += written.uncompressed_size as i64;
                Ok(written)
            };

        let mut bytes = Vec::with_capacity(self.value_bytes);
        for value in &self.values {
            bytes.extend(u32::try_from(value.len())?.to_le_bytes());
            bytes.extend_from_slice(value);
        }
        let num_values = self.values.len() as u32;
        let dictionary_page = write_page(bytes, &|buf| Page::DictionaryPage {
            buf,
            num_values,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        })?;

        let (keys, mut offset_index) = (std::mem::take(&mut self.keys), OffsetIndexBuilder::new());
        let bit_width = num_values.saturating_sub(1).bit_width().max(1);
        for page_keys in keys.chunks(ROWS_PER_PAGE) {
            let page = write_page(
                encode_data_page(page_keys, bit_width, descriptor.max_def_level() > 0),
                &|buf| Page::DataPage {
                    buf,
                    num_values: page_keys.len() as u32,
                    encoding: Encoding::RLE_DICTIONARY,
                    def_level_encoding: Encoding::RLE,
                    rep_level_encoding: Encoding::RLE,
                    statistics: None,
                },
            )?;
            offset_index.append_row_count(page_keys.len() as i64);
            offset_index
                .append_offset_and_size(page.offset as i64, page.compressed_size.try_into()?);
        }
        if self.value_bytes > MAX_RETAINED_BYTES {
            let discarded_value_count = self.get_total_value_count();
            *self = Self { discarded_value_count, ..Self::new(self.retains_unused_values) };
        }

        let pages = Bytes::from(output.into_inner()?);
        let metadata = ColumnChunkMetaData::builder(descriptor)
            .set_compression(Compression::SNAPPY)
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
            .set_total_compressed_size(pages.len() as i64)
            .set_total_uncompressed_size(uncompressed_size)
            .set_num_values(keys.len() as i64)
            .set_dictionary_page_offset(Some(0))
            .set_data_page_offset(dictionary_page.bytes_written as i64);
        let close_result = ColumnCloseResult {
            bytes_written: pages.len() as u64,
            rows_written: keys.len() as u64,
            metadata: metadata.build()?,
            bloom_filter: None,
            column_index: None,
            offset_index: Some(offset_index.build()),
        };
        Ok((pages, close_result))
    }
}

/// Returns a version 1 data page: the definition levels with their length, then the keys.
fn encode_data_page(keys: &[Option<u32>], bit_width: u32, is_nullable: bool) -> Vec<u8> {
    let mut page = Vec::new();
    if is_nullable {
        let levels = pack_bits(&Vec::from_iter(keys.iter().map(|key| u32::from(key.is_some()))), 1);
        page.extend((levels.len() as u32).to_le_bytes());
        page.extend(levels);
    }
    page.push(bit_width as u8);
    page.extend(pack_bits(&Vec::from_iter(keys.iter().flatten().copied()), bit_width));
    page
}

/// Encodes `values` as bit-packed runs of Parquet's RLE hybrid encoding.
fn pack_bits(values: &[u32], bit_width: u32) -> Vec<u8> {
    /// A run of up to 63 groups of 8 values has a one-byte header.
    const MAX_VALUES_PER_RUN: usize = 63 * 8;
    let mut bytes = Vec::new();
    for run in values.chunks(MAX_VALUES_PER_RUN) {
        let group_count = run.len().div_ceil(8);
        bytes.push((group_count << 1 | 1) as u8);
        let (mut buffer, mut bit_count) = (0_u64, 0);
        for &value in run.iter().chain(&[0; 7]).take(8 * group_count) {
            buffer |= u64::from(value) << bit_count;
            bit_count += bit_width;
            while bit_count >= 8 {
                bytes.push(buffer as u8);
                (buffer, bit_count) = (buffer >> 8, bit_count - 8);
            }
        }
    }
    bytes
}
