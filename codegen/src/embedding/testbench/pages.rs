//! The page that the test bench of a Parquet kernel matches, and its expected records.

use fletchgen_runtime::kernel::{DevicePage, PageCodec, PageKernel, PageLevels, RecordKind};

use crate::embedding::TestVectors;

/// The tags of a Snappy literal with a 4-byte length, and of a copy with a 2-byte offset.
const LITERAL_TAG: u8 = 63 << 2;
const COPY_TAG: u8 = 2;
const MAX_COPY_BYTES: usize = 64;

pub(super) struct TestPage {
    pub bytes: Vec<u8>,
    /// The descriptor, with the tag 0 and relative to `bytes`.
    pub descriptor: [u32; 8],
    /// The words of the expected records.
    pub result_words: Vec<u32>,
}

impl TestPage {
    /// Creates a Snappy page that contains the rows of `vectors` as a literal, and again as copies.
    pub fn new(kernel: &PageKernel, vectors: &TestVectors) -> Self {
        // Repeating the first row fills the last result word, whose unused bits are undefined.
        let rows = &vectors.columns[0];
        let row_indices = (0..rows.len()).chain(std::iter::repeat(0));
        let row_indices = Vec::from_iter(row_indices.take(rows.len().next_multiple_of(16)));
        let mut values = Vec::new();
        for &index in &row_indices {
            values.extend((rows[index].len() as u32).to_le_bytes());
            values.extend(&rows[index]);
        }
        let bytes = compress_twice(&values);
        let page = DevicePage {
            bytes: 0..bytes.len(),
            codec: PageCodec::Snappy,
            levels: PageLevels::Absent,
            uncompressed_bytes: 2 * values.len(),
            max_value_count: 2 * row_indices.len(),
            checksum: None,
            is_text: false,
        };

        let value_bits = kernel.count_value_bits();
        let mut result_words = Vec::new();
        for indices in row_indices.repeat(2).chunks(32 / value_bits) {
            let values = indices.iter().zip((0..).step_by(value_bits));
            let bits = values.flat_map(|(&index, low_bit): (_, u32)| {
                (low_bit..)
                    .zip(&vectors.expected[index])
                    .map(|(bit, &is_match)| u32::from(is_match) << bit)
            });
            result_words.extend([bits.sum(), (RecordKind::Results as u32) << RecordKind::SHIFT]);
        }
        result_words
            .extend([page.max_value_count as u32, (RecordKind::End as u32) << RecordKind::SHIFT]);
        Self { bytes, descriptor: page.encode_descriptor(0), result_words }
    }
}

/// Returns the Snappy block for two repetitions of `data`, which has from 1 to 65,535 bytes.
fn compress_twice(data: &[u8]) -> Vec<u8> {
    let (mut block, mut size) = (Vec::new(), 2 * data.len());
    while size >= 0x80 {
        block.push(size as u8 | 0x80);
        size >>= 7;
    }
    block.extend([size as u8, LITERAL_TAG]);
    block.extend((data.len() as u32 - 1).to_le_bytes());
    block.extend(data);
    let offset =
        u16::try_from(data.len()).expect("the sample rows are limited to less than 64 KiB");
    for chunk in data.chunks(MAX_COPY_BYTES) {
        block.push((chunk.len() as u8 - 1) << 2 | COPY_TAG);
        block.extend(offset.to_le_bytes());
    }
    block
}
