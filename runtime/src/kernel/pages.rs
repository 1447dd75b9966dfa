//! The host interface of a kernel that takes compressed Parquet pages. `page_pkg.vhd` has the same
//! layouts.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, VariantArray};

use super::MatcherInfo;
use crate::Query;

/// The dimensions and the patterns of a kernel that matches the values of Parquet pages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PageKernel {
    /// The number of pages that the kernel decodes at a time.
    pub lane_count: u32,
    /// The number of result bits per value: one per pattern group, or one per bank.
    pub group_count: u32,
    /// The matcher of each lane.
    pub matcher: MatcherInfo,
    /// The query, which has one column, or `None` if the host loads the patterns.
    pub query: Option<Query>,
}

impl PageKernel {
    /// The uncompressed bytes that a lane can match per cycle.
    pub const LANE_BYTES: u32 = 16;

    /// Returns whether the host loads the patterns.
    pub fn is_loadable(&self) -> bool {
        self.query.is_none()
    }

    /// Returns the number of bits that a value occupies in a result word.
    pub fn count_value_bits(&self) -> usize {
        self.group_count.next_power_of_two() as usize
    }
}

/// A compression codec that a page lane decodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageCodec {
    /// `UNCOMPRESSED`.
    Uncompressed,
    /// `SNAPPY`.
    Snappy,
    /// `LZ4_RAW`.
    Lz4Raw,
}

/// The location of the levels of a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageLevels {
    /// The page has no levels.
    Absent,
    /// The uncompressed data starts with levels and their length, as in a version 1 page. The kernel
    /// returns these levels.
    Prefixed,
    /// This many bytes precede the compressed data, as in a version 2 page. The kernel only
    /// includes them in the checksum.
    Leading(usize),
}

/// A page of PLAIN byte arrays, as a kernel receives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DevicePage {
    /// The page's bytes after its header, within the buffer of the launch.
    pub bytes: Range<usize>,
    /// The codec.
    pub codec: PageCodec,
    /// The location of the levels.
    pub levels: PageLevels,
    /// The size of the data after decompression, without [`PageLevels::Leading`] levels.
    pub uncompressed_bytes: usize,
    /// The number of values, including nulls.
    pub max_value_count: usize,
    /// The CRC-32 of `bytes`, if the kernel must verify it.
    pub checksum: Option<u32>,
    /// Whether the kernel must verify that each value is UTF-8.
    pub is_text: bool,
}

impl DevicePage {
    /// The exclusive limit of each size and count of a page.
    pub const SIZE_LIMIT: usize = 1 << 28;
    /// The exclusive limit of a tag.
    pub const TAG_LIMIT: usize = 1 << 21;
    /// Prefixed levels may have one byte per value, plus this many for the headers of their runs.
    const LEVEL_HEADER_BYTES: usize = 64;

    /// Returns whether the page's sizes and counts are within the limits of a lane.
    pub fn is_within_limits(&self) -> bool {
        let sizes = [self.bytes.len(), self.uncompressed_bytes, self.max_value_count];
        sizes.iter().all(|&size| size < Self::SIZE_LIMIT)
            && self.get_level_bytes() < Self::SIZE_LIMIT
            && u32::try_from(self.bytes.end).is_ok()
    }

    /// Returns the size of the page after decompression, including all levels.
    pub(crate) fn count_uncompressed_bytes(&self) -> usize {
        match self.levels {
            PageLevels::Leading(byte_count) => self.uncompressed_bytes + byte_count,
            _ => self.uncompressed_bytes,
        }
    }

    /// Returns the size of leading levels, or the maximum size of prefixed levels.
    pub(crate) fn get_level_bytes(&self) -> usize {
        match self.levels {
            PageLevels::Absent => 0,
            PageLevels::Prefixed => self.max_value_count + Self::LEVEL_HEADER_BYTES,
            PageLevels::Leading(byte_count) => byte_count,
        }
    }

    /// Returns the descriptor of the page, whose records will have `tag`.
    pub fn encode_descriptor(&self, tag: usize) -> [u32; 8] {
        let format = self.codec as usize
            | usize::from(self.levels == PageLevels::Prefixed) << 2
            | usize::from(self.checksum.is_some()) << 3
            | usize::from(self.is_text) << 4;
        let words = [
            self.bytes.start,
            self.bytes.end,
            self.uncompressed_bytes,
            self.max_value_count,
            self.get_level_bytes(),
            self.checksum.unwrap_or(0) as usize,
            format,
            tag,
        ];
        words.map(|word| word as u32)
    }
}

/// The kind of a record in the result buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum RecordKind {
    /// The results of consecutive values.
    Results,
    /// Four bytes of prefixed levels, starting with their length.
    Levels,
    /// The value count and the faults, in the last record of a page.
    End,
}

impl RecordKind {
    /// The position of the kind in the high word of a record, whose lowest bits are the tag.
    pub const SHIFT: u32 = 30;
}

/// A reason for which a lane has no result for a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumMessage, VariantArray)]
pub enum PageFault {
    /// the checksum does not match
    BadChecksum,
    /// the compressed data is truncated or malformed
    BadToken,
    /// a copy offset is 0, or points before the start of the data
    BadOffset,
    /// a copy offset exceeds the 64 KiB history
    FarOffset,
    /// the uncompressed size differs from the stated size
    WrongSize,
    /// a value or the levels extend past the end of the page
    BadLength,
    /// the page has more values than it states
    TooManyValues,
    /// the levels exceed their maximum size
    LongLevels,
    /// a value is not valid UTF-8
    BadUtf8,
}

impl PageFault {
    /// Returns the faults in `header`, the high word of an end record.
    pub(crate) fn decode_header(header: u32) -> Vec<Self> {
        let flags = header >> DevicePage::TAG_LIMIT.ilog2();
        Self::VARIANTS.iter().copied().filter(|&fault| flags >> fault as u32 & 1 == 1).collect()
    }
}

impl std::fmt::Display for PageFault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.get_documentation().unwrap_or_default())
    }
}
