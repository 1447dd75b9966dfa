//! Sorts the records of a result buffer by page, and validates them.

use arrow_buffer::{BooleanBuffer, Buffer};
use strum::VariantArray;

use crate::kernel::{DevicePage, PageFault, PageKernel, PageLevels, RecordKind};
use crate::{Error, Result};

pub(super) const RECORD_BYTES: usize = size_of::<u64>();

/// The contents of the records of one page.
#[derive(Clone, Default)]
pub(super) struct PageRecords {
    pub faults: Vec<PageFault>,
    pub value_count: usize,
    pub levels: Vec<u8>,
    results: Vec<u8>,
    has_ended: bool,
}

impl PageRecords {
    /// Returns the bit at `bit_index` of each value's results.
    pub fn extract_group(&self, kernel: &PageKernel, bit_index: usize) -> BooleanBuffer {
        let value_bits = kernel.count_value_bits();
        if value_bits == 1 {
            return BooleanBuffer::new(Buffer::from(&self.results[..]), 0, self.value_count);
        }
        BooleanBuffer::collect_bool(self.value_count, |value_index| {
            let index = value_index * value_bits + bit_index;
            self.results[index / 8] >> (index % 8) & 1 == 1
        })
    }

    /// Removes the length and the padding from the levels. Returns `None` if the number of records
    /// is inconsistent with that length or with the value count.
    fn finish_page(&mut self, kernel: &PageKernel, page: &DevicePage) -> Option<()> {
        if !self.faults.is_empty() {
            return Some(());
        }
        if page.levels == PageLevels::Prefixed {
            let (length, levels) = self.levels.split_first_chunk()?;
            self.levels = levels.get(..u32::from_le_bytes(*length) as usize)?.to_vec();
        }
        let word_count = (self.value_count * kernel.count_value_bits()).div_ceil(32);
        let is_complete = self.has_ended && self.results.len() == size_of::<u32>() * word_count;
        (is_complete && self.value_count <= page.max_value_count).then_some(())
    }
}

/// Returns the records in `buffer` for each of `pages`, whose tags are their indices.
pub(super) fn decode_records(
    buffer: &[u8],
    kernel: &PageKernel,
    pages: &[DevicePage],
) -> Result<Vec<PageRecords>> {
    let create_error = |tag: usize| {
        Error::Device(format!("the kernel's records for page {tag} are inconsistent").into())
    };
    let mut page_records = vec![PageRecords::default(); pages.len()];
    for &record in buffer.as_chunks::<RECORD_BYTES>().0 {
        let record = u64::from_le_bytes(record);
        let (word, header) = (record as u32, (record >> 32) as u32);
        let tag = header as usize % DevicePage::TAG_LIMIT;
        let records = page_records.get_mut(tag).filter(|records| !records.has_ended);
        match (records, RecordKind::VARIANTS.get((header >> RecordKind::SHIFT) as usize)) {
            (Some(records), Some(RecordKind::Results)) => {
                records.results.extend(word.to_le_bytes());
            }
            (Some(records), Some(RecordKind::Levels)) => records.levels.extend(word.to_le_bytes()),
            (Some(records), Some(RecordKind::End)) => {
                records.faults = PageFault::decode_header(header);
                (records.value_count, records.has_ended) = (word as usize, true);
            }
            _ => return Err(create_error(tag)),
        }
    }
    for (tag, (records, page)) in page_records.iter_mut().zip(pages).enumerate() {
        records.finish_page(kernel, page).ok_or_else(|| create_error(tag))?;
    }
    Ok(page_records)
}
