//! A file from which several threads read byte ranges.
//!
//! A Parquet page is copied, which is faster than mapping it: decoding would miss the cache at
//! each value's length. The body of an IPC message is mapped if the caller allows that.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

/// A shorter range is copied faster than it is mapped.
const MIN_MAPPED_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct RangeReader {
    file: Arc<File>,
    file_size: u64,
    pool: BufferPool,
    /// The name of the file in error messages, if it may be mapped.
    mappable_name: Option<Arc<str>>,
}

/// Released buffers. They need no clearing, and the last one is still in a cache.
type BufferPool = Arc<Mutex<Vec<Vec<u8>>>>;

impl RangeReader {
    pub fn new(file: File, mappable_name: Option<Arc<str>>) -> io::Result<Self> {
        Ok(Self {
            file_size: file.metadata()?.len(),
            file: file.into(),
            pool: Default::default(),
            mappable_name,
        })
    }

    pub fn file_size(&self) -> u64 {
        self.file_size
    }

    pub fn read(&self, offset: u64, length: usize) -> io::Result<Bytes> {
        self.read_sparse(offset, length, &[0..length])
    }

    /// Reads a small range without displacing a large buffer from the pool.
    pub fn read_unpooled(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        self.check_range(offset, length)?;
        let mut buffer = vec![0; length];
        self.create_reader(offset).read_exact(&mut buffer).map(|()| buffer)
    }

    /// Like [`read_sparse`](Self::read_sparse), but maps the range if that is allowed and faster.
    pub fn map_or_read(
        &self,
        offset: u64,
        length: usize,
        subranges: &[Range<usize>],
    ) -> io::Result<Bytes> {
        match self.mappable_name.as_ref().filter(|_| length >= MIN_MAPPED_BYTES) {
            #[cfg(unix)]
            Some(name) => {
                self.check_range(offset, length)?;
                super::mapping::map_range(&self.file, name, offset, length)
            }
            _ => self.read_sparse(offset, length, subranges),
        }
    }

    /// Returns `length` bytes for the range at `offset`, of which only `subranges` are read. The
    /// other bytes are unspecified.
    fn read_sparse(
        &self,
        offset: u64,
        length: usize,
        subranges: &[Range<usize>],
    ) -> io::Result<Bytes> {
        self.check_range(offset, length)?;
        let pooled = self.pool.lock().ok().and_then(|mut pool| pool.pop());
        let pooled = pooled.filter(|buffer| (buffer.len() / 4..=buffer.len()).contains(&length));
        // The extra capacity lets the buffer serve the next range, whose size is usually similar.
        let mut buffer = pooled.unwrap_or_else(|| vec![0; length + length / 8]);
        for range in subranges {
            let destination = buffer[..length].get_mut(range.clone());
            let destination = destination
                .ok_or(io::Error::other("file is corrupt: a buffer exceeds its message"))?;
            self.create_reader(offset + range.start as u64).read_exact(destination)?;
        }
        Ok(Bytes::from_owner(PooledBuffer { buffer, pool: self.pool.clone() }).slice(..length))
    }

    pub fn check_range(&self, offset: u64, length: usize) -> io::Result<()> {
        if offset.checked_add(length as u64).is_some_and(|end| end <= self.file_size) {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "file is truncated or corrupt: {length} bytes at offset {offset} exceed the file size \
             of {} bytes",
            self.file_size
        )))
    }

    pub fn create_reader(&self, offset: u64) -> OffsetReader {
        OffsetReader { file: self.file.clone(), file_size: self.file_size, offset }
    }
}

struct PooledBuffer {
    buffer: Vec<u8>,
    pool: BufferPool,
}

impl AsRef<[u8]> for PooledBuffer {
    fn as_ref(&self) -> &[u8] {
        &self.buffer
    }
}

impl Drop for PooledBuffer {
    fn drop(&mut self) {
        if let Ok(mut pool) = self.pool.lock() {
            pool.push(std::mem::take(&mut self.buffer));
        }
    }
}

/// Reads sequentially from an offset of its own.
#[derive(Clone)]
pub(crate) struct OffsetReader {
    file: Arc<File>,
    file_size: u64,
    offset: u64,
}

impl Read for OffsetReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let byte_count = std::os::unix::fs::FileExt::read_at(&*self.file, buffer, self.offset)?;
        #[cfg(windows)]
        let byte_count =
            std::os::windows::fs::FileExt::seek_read(&*self.file, buffer, self.offset)?;
        if byte_count == 0 && !buffer.is_empty() && self.offset < self.file_size {
            return Err(io::Error::other("file was truncated while it was being read"));
        }
        self.offset += byte_count as u64;
        Ok(byte_count)
    }
}
