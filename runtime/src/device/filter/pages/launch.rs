//! Builds the launch for a set of pages.

use std::cmp::Reverse;

use arrow_buffer::Buffer;
use strum::EnumCount;

use super::records::RECORD_BYTES;
use crate::device::filter::program::Program;
use crate::device::{Launch, LaunchArgument, Timeout};
use crate::kernel::{DevicePage, Manifest, PageKernel, PageLevels, Role, Status, StatusWord};
use crate::{Error, Result};

const WORD_BYTES: usize = size_of::<u32>();
const DESCRIPTOR_BYTES: usize = size_of::<[u32; 8]>();
/// An upper bound on the device memory for the status and the program.
pub(super) const OVERHEAD_BYTES: usize = 32 << 10;
/// The records of a page beyond its levels and results: the length of the levels, the end record,
/// and the results that are in the pipeline when the page exceeds its value count.
const EXTRA_RECORD_COUNT: usize = 4;

/// The timeout is far above the cycles of the slowest token streams, even on a bus that stalls.
const TIMEOUT_CYCLES_PER_LAUNCH: usize = 200_000;
const TIMEOUT_CYCLES_PER_PAGE: usize = 20_000;
const TIMEOUT_CYCLES_PER_BYTE: usize = 20;

/// Returns the maximum number of records for `page`, even if it is corrupt.
fn count_max_records(kernel: &PageKernel, page: &DevicePage) -> usize {
    let level_bytes = if page.levels == PageLevels::Prefixed { page.get_level_bytes() } else { 0 };
    let result_bits = page.max_value_count * kernel.count_value_bits();
    level_bytes.div_ceil(WORD_BYTES) + result_bits.div_ceil(8 * WORD_BYTES) + EXTRA_RECORD_COUNT
}

pub(super) fn compute_memory_bytes(kernel: &PageKernel, page: &DevicePage) -> usize {
    page.bytes.len() + DESCRIPTOR_BYTES + count_max_records(kernel, page) * RECORD_BYTES
}

pub(super) struct PageLaunch<'a> {
    bytes: &'a Buffer,
    descriptors: Buffer,
    max_record_count: usize,
    timeout_cycles: usize,
}

impl<'a> PageLaunch<'a> {
    /// Validates `pages`, and tags each page with its index.
    pub fn new(kernel: &PageKernel, bytes: &'a Buffer, pages: &[DevicePage]) -> Result<Self> {
        let is_valid =
            |page: &DevicePage| page.is_within_limits() && bytes.get(page.bytes.clone()).is_some();
        if let Some(index) = pages.iter().position(|page| !is_valid(page)) {
            let (page, byte_count) = (&pages[index], bytes.len());
            let message = format!(
                "page {index} is outside the buffer of {byte_count} bytes, or has a size of 2^28 \
                 or more: {page:?}"
            );
            return Err(Error::InvalidArgument(message.into()));
        }
        let max_record_count: usize =
            pages.iter().map(|page| count_max_records(kernel, page)).sum();
        if pages.len() > DevicePage::TAG_LIMIT || max_record_count > i32::MAX as usize {
            let message = format!(
                "{} pages with up to {max_record_count} records exceed the maximum of 2^21 pages \
                 and 2^31 records per launch",
                pages.len()
            );
            return Err(Error::LimitExceeded(message.into()));
        }

        let estimate_work = |page: &DevicePage| page.bytes.len() + page.count_uncompressed_bytes();
        let mut tagged_pages = Vec::from_iter(pages.iter().enumerate());
        // With the smallest pages last, the lanes finish at nearly the same time.
        tagged_pages.sort_by_key(|(_, page)| Reverse(estimate_work(page)));
        let words = tagged_pages.iter().flat_map(|&(tag, page)| page.encode_descriptor(tag));
        let page_cycles = pages
            .iter()
            .map(|page| TIMEOUT_CYCLES_PER_PAGE + TIMEOUT_CYCLES_PER_BYTE * estimate_work(page));
        Ok(Self {
            bytes,
            descriptors: words.flat_map(u32::to_le_bytes).collect(),
            max_record_count,
            timeout_cycles: TIMEOUT_CYCLES_PER_LAUNCH + page_cycles.sum::<usize>(),
        })
    }

    pub fn to_launch(&self, manifest: &Manifest, program: Option<&Program>) -> Result<Launch> {
        let max_record_count = self.max_record_count;
        let get_output_sizes = move |status: &Status| {
            let record_count = status.get_word(StatusWord::MatchCount) as usize;
            match status.faults()[..] {
                [] if record_count <= max_record_count => Ok(vec![record_count * RECORD_BYTES]),
                [] => Err(Error::Device(
                    format!(
                        "the kernel reports {record_count} of at most {max_record_count} records"
                    )
                    .into(),
                )),
                [fault, ..] => Err(fault.to_error()),
            }
        };
        let result_bytes = max_record_count * RECORD_BYTES;
        let get_argument = |role| {
            Some(match role {
                Role::Descriptors => {
                    LaunchArgument::Input { bytes: self.descriptors.clone(), alignment: WORD_BYTES }
                }
                Role::Pages => LaunchArgument::Input { bytes: self.bytes.clone(), alignment: 1 },
                Role::PageCount => {
                    LaunchArgument::Word((self.descriptors.len() / DESCRIPTOR_BYTES) as u32)
                }
                Role::Result => {
                    LaunchArgument::Output { byte_count: result_bytes, alignment: WORD_BYTES }
                }
                Role::ResultCapacity => LaunchArgument::Word((result_bytes / WORD_BYTES) as u32),
                _ => return program?.get_argument(role),
            })
        };
        let status_word_count = StatusWord::COUNT + usize::from(program.is_some());
        let timeout = Timeout::new(self.timeout_cycles as u64);
        Launch::new(manifest, get_argument, status_word_count, timeout, get_output_sizes)
    }
}
