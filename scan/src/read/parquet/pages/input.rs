//! The bytes of a page as they are stored.

use std::io::{self, Read};

use super::descriptor::PageDescriptor;
use crate::read::ranges::{OffsetReader, RangeReader};

/// Reads a page, and verifies its checksum on reading the last byte.
#[derive(Clone)]
pub(super) struct PageInput {
    source: OffsetReader,
    remaining_bytes: usize,
    /// The stored checksum, and the checksum of the bytes so far.
    checksum: Option<(u32, crc32fast::Hasher)>,
}

impl PageInput {
    pub fn new(file: &RangeReader, page: &PageDescriptor) -> Self {
        Self {
            source: file.create_reader(page.offset),
            remaining_bytes: page.compressed_bytes,
            checksum: page.checksum.map(|stored| (stored, crc32fast::Hasher::new())),
        }
    }

    pub fn remaining_bytes(&self) -> usize {
        self.remaining_bytes
    }

    /// Reads the remaining bytes only to verify the checksum.
    pub fn verify_checksum(mut self) -> io::Result<()> {
        io::copy(&mut self, &mut io::sink()).map(drop)
    }
}

impl Read for PageInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = (&mut self.source).take(self.remaining_bytes as u64).read(buffer)?;
        self.remaining_bytes -= byte_count;
        if let Some((stored, hasher)) = &mut self.checksum {
            hasher.update(&buffer[..byte_count]);
            let computed = hasher.clone().finalize();
            if self.remaining_bytes == 0 && computed != *stored {
                return Err(io::Error::other(format!(
                    "page checksum mismatch: stored {stored:#010x}, computed {computed:#010x}"
                )));
            }
        }
        Ok(byte_count)
    }
}
