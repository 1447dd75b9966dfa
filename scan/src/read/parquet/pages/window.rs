//! Decompresses a page a block at a time, so that each block is matched while it is in the cache.

use std::cell::Cell;
use std::io::{self, BufReader, Read};
use std::ops::Range;

use parquet::basic::Compression;

use super::encodings::{read_bytes, read_varint};
use super::input::PageInput;
use crate::snappy::{
    HISTORY_BYTES, INPUT_PADDING, OUTPUT_PADDING, SnappyDecoder, SnappyError, SnappyInput,
};
use crate::{FileError, FileResult};

/// The bytes to decompress at a time. With the input and the history they fit in an L2 cache.
pub(super) const WINDOW_BYTES: usize = 256 << 10;
const INPUT_BYTES: usize = 128 << 10;
/// A Zstandard page of this size is decompressed at once, which saves a copy.
const MAX_UNSTREAMED_BYTES: usize = 4 << 20;
/// A thread does not retain a larger buffer for its next page.
const MAX_RETAINED_BYTES: usize = 2 * MAX_UNSTREAMED_BYTES;
/// No Snappy or LZ4 block expands by a larger factor.
const MAX_BLOCK_RATIO: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Codec {
    Uncompressed,
    Snappy,
    Zstd,
    Lz4Raw,
    Gzip,
}

impl Codec {
    pub fn from_compression(compression: Compression) -> Option<Self> {
        Some(match compression {
            Compression::UNCOMPRESSED => Self::Uncompressed,
            Compression::SNAPPY => Self::Snappy,
            Compression::ZSTD(_) => Self::Zstd,
            Compression::LZ4_RAW => Self::Lz4Raw,
            Compression::GZIP(_) => Self::Gzip,
            _ => return None,
        })
    }
}

/// The memory that a thread reuses from page to page.
#[derive(Default)]
struct Buffers {
    input: Vec<u8>,
    output: Vec<u8>,
    zstd_context: Option<zstd::bulk::Decompressor<'static>>,
}

thread_local!(static IDLE_BUFFERS: Cell<Buffers> = Cell::default());

enum Source {
    Snappy(Box<SnappySource>),
    Stream(Box<dyn Read + Send>),
    Finished,
}

struct SnappySource {
    decoder: SnappyDecoder,
    input: PageInput,
    /// The bytes of [`Buffers::input`] that have not been decoded.
    buffered: Range<usize>,
    /// The input from its start, for a stream whose copies reach beyond the history.
    restart_input: PageInput,
}

/// A sliding window over the decompressed bytes of a page.
pub(super) struct PageWindow {
    source: Source,
    buffers: Buffers,
    /// The bytes of [`Buffers::output`] that have not been consumed.
    available: Range<usize>,
    /// The decompressed size that the page header states.
    total_bytes: usize,
    decoded_bytes: usize,
}

impl PageWindow {
    /// Starts to decompress `input`, which must yield `total_bytes`.
    pub fn open(mut input: PageInput, codec: Codec, total_bytes: usize) -> FileResult<Self> {
        let (source, buffers) = (Source::Finished, IDLE_BUFFERS.take());
        let mut window = Self { source, buffers, available: 0..0, total_bytes, decoded_bytes: 0 };
        let create_buffered_reader = |input| BufReader::with_capacity(INPUT_BYTES, input);
        match codec {
            Codec::Uncompressed => {
                window.total_bytes = input.remaining_bytes();
                window.source = Source::Stream(Box::new(input));
            }
            // Writers disagree on whether they compress an empty input.
            _ if total_bytes == 0 => input.verify_checksum()?,
            Codec::Snappy => {
                let restart_input = input.clone();
                let decoder = SnappyDecoder::new(input.remaining_bytes(), total_bytes);
                let mut buffered = 0..0;
                refill_input(&mut input, &mut window.buffers.input, &mut buffered)?;
                let mut bytes = &window.buffers.input[buffered.clone()];
                window.check_size(read_varint(&mut bytes)? as usize)?;
                buffered.start = buffered.end - bytes.len();
                let source = SnappySource { decoder, input, buffered, restart_input };
                window.source = Source::Snappy(source.into());
                window.available = HISTORY_BYTES..HISTORY_BYTES;
                grow_buffer(&mut window.buffers.output, HISTORY_BYTES);
            }
            Codec::Gzip => {
                let decoder = flate2::bufread::MultiGzDecoder::new(create_buffered_reader(input));
                window.source = Source::Stream(Box::new(decoder));
            }
            Codec::Zstd if total_bytes > MAX_UNSTREAMED_BYTES => {
                let decoder = zstd::Decoder::with_buffer(create_buffered_reader(input))?;
                window.source = Source::Stream(Box::new(decoder));
            }
            Codec::Zstd | Codec::Lz4Raw => window.decompress_page(input, codec)?,
        }
        Ok(window)
    }

    /// Returns the offset in [`Self::get_bytes`] from which later Snappy tokens may copy, so that
    /// any change to those bytes must be undone.
    pub fn get_history_offset(&self) -> usize {
        let has_tokens = matches!(self.source, Source::Snappy(_));
        self.available.len().saturating_sub(if has_tokens { HISTORY_BYTES } else { 0 })
    }

    pub fn get_bytes_mut(&mut self) -> &mut [u8] {
        &mut self.buffers.output[self.available.clone()]
    }

    /// Returns the decompressed bytes that have not been consumed.
    pub fn get_bytes(&self) -> &[u8] {
        &self.buffers.output[self.available.clone()]
    }

    pub fn consume(&mut self, byte_count: usize) {
        self.available.start += byte_count;
    }

    /// Returns the number of bytes in the page that have not been consumed.
    pub fn count_remaining_bytes(&self) -> usize {
        self.available.len() + self.total_bytes - self.decoded_bytes
    }

    /// Makes at least `byte_count` bytes available, or returns an error if the page has fewer.
    pub fn fill(&mut self, byte_count: usize) -> FileResult<()> {
        let remaining_bytes = self.count_remaining_bytes();
        if byte_count > remaining_bytes {
            return Err(format!(
                "the next value needs {byte_count} bytes, but its page has {remaining_bytes} left"
            )
            .into());
        }
        while self.available.len() < byte_count {
            self.decompress_block()?;
        }
        Ok(())
    }

    /// Decompresses the rest of the page, which verifies its size and its checksum. Returns whether
    /// every byte that had not been consumed is zero.
    pub fn finish(&mut self) -> FileResult<bool> {
        let mut is_zero = true;
        loop {
            is_zero &= self.get_bytes().iter().all(|&byte| byte == 0);
            self.consume(self.available.len());
            if matches!(self.source, Source::Finished) {
                return Ok(is_zero);
            }
            self.decompress_block()?;
        }
    }

    fn decompress_block(&mut self) -> FileResult<()> {
        let history_bytes =
            if matches!(self.source, Source::Snappy(_)) { HISTORY_BYTES } else { 0 };
        let Range { start, end } = self.available;
        let shift = start.min(end - history_bytes);
        self.buffers.output.copy_within(shift..end, 0);
        self.available = start - shift..end - shift;
        // The window doubles for a long value. The extra byte detects an excess of output.
        let block_bytes =
            WINDOW_BYTES.max(end - start).min(self.total_bytes - self.decoded_bytes + 1);
        let (position, limit) = (self.available.end, self.available.end + block_bytes);
        let output = grow_buffer(&mut self.buffers.output, limit + OUTPUT_PADDING);

        let byte_count = match &mut self.source {
            Source::Finished => 0,
            Source::Stream(reader) => read_until_full(reader, &mut output[position..limit])?,
            Source::Snappy(source) => {
                match source.decode(&mut self.buffers.input, output, position) {
                    Err(error)
                        if error.downcast_ref() == Some(&SnappyError::OffsetBeyondHistory) =>
                    {
                        let input = source.restart_input.clone();
                        return self.decompress_page(input, Codec::Snappy);
                    }
                    end => end? - position,
                }
            }
        };
        self.available.end += byte_count;
        self.decoded_bytes += byte_count;
        if byte_count < block_bytes || self.decoded_bytes > self.total_bytes {
            self.source = Source::Finished;
            self.check_size(self.decoded_bytes)?;
        }
        Ok(())
    }

    /// Decompresses all of `input` at once, and skips the bytes that have been consumed.
    fn decompress_page(&mut self, mut input: PageInput, codec: Codec) -> FileResult<()> {
        let (compressed_bytes, total_bytes) = (input.remaining_bytes(), self.total_bytes);
        if codec != Codec::Zstd && total_bytes / MAX_BLOCK_RATIO > compressed_bytes {
            return Err(format!("{compressed_bytes} bytes cannot expand to {total_bytes}").into());
        }
        let compressed = grow_buffer(&mut self.buffers.input, compressed_bytes);
        read_bytes(&mut input, compressed)?;
        let output = grow_buffer(&mut self.buffers.output, total_bytes);
        let byte_count = match codec {
            Codec::Snappy => snap::raw::Decoder::new().decompress(compressed, output)?,
            Codec::Lz4Raw => lz4_flex::block::decompress_into(compressed, output)?,
            _ => {
                let context = self.buffers.zstd_context.get_or_insert_default();
                context.decompress_to_buffer(compressed, output)?
            }
        };
        self.available = self.decoded_bytes - self.available.len()..byte_count;
        (self.source, self.decoded_bytes) = (Source::Finished, byte_count);
        self.check_size(byte_count)
    }

    fn check_size(&self, byte_count: usize) -> FileResult<()> {
        let expected = self.total_bytes;
        match byte_count == expected {
            true => Ok(()),
            false => {
                Err(format!("a page does not decompress to its stated {expected} bytes").into())
            }
        }
    }
}

impl Read for PageWindow {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.available.is_empty() {
            self.fill(self.count_remaining_bytes().min(1)).map_err(io::Error::other)?;
        }
        let byte_count = self.get_bytes().read(buffer)?;
        self.consume(byte_count);
        Ok(byte_count)
    }
}

impl Drop for PageWindow {
    fn drop(&mut self) {
        if self.buffers.input.len().max(self.buffers.output.len()) <= MAX_RETAINED_BYTES {
            IDLE_BUFFERS.set(std::mem::take(&mut self.buffers));
        }
    }
}

impl SnappySource {
    /// Decodes to `output[position..]` up to its padding or the end of the page, and returns the
    /// new position.
    fn decode(
        &mut self,
        input_buffer: &mut Vec<u8>,
        output: &mut [u8],
        mut position: usize,
    ) -> Result<usize, FileError> {
        loop {
            let (buffer, length) = (&input_buffer[self.buffered.start..], self.buffered.len());
            let is_last = self.input.remaining_bytes() == 0;
            let consumed;
            (consumed, position) =
                self.decoder.decode(SnappyInput { buffer, length, is_last }, output, position)?;
            self.buffered.start += consumed;
            if is_last || position + OUTPUT_PADDING >= output.len() {
                return Ok(position);
            }
            refill_input(&mut self.input, input_buffer, &mut self.buffered)?;
        }
    }
}

/// Moves the `buffered` bytes to the start of `buffer`, and appends the next bytes of `input`.
fn refill_input(
    input: &mut PageInput,
    buffer: &mut Vec<u8>,
    buffered: &mut Range<usize>,
) -> FileResult<()> {
    buffer.copy_within(buffered.clone(), 0);
    let (start, end) = (buffered.len(), buffered.len() + input.remaining_bytes().min(INPUT_BYTES));
    *buffered = 0..end;
    read_bytes(input, &mut grow_buffer(buffer, end + INPUT_PADDING)[start..end])
}

/// Returns the first `length` bytes of `buffer`, which grows if it has fewer.
fn grow_buffer(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    buffer.resize(length.max(buffer.len()), 0);
    &mut buffer[..length]
}

/// Returns the number of bytes read, which is less than `buffer` holds only if `reader` has ended.
fn read_until_full(reader: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled_bytes = 0;
    while filled_bytes < buffer.len() {
        match reader.read(&mut buffer[filled_bytes..]) {
            Ok(0) => break,
            Ok(byte_count) => filled_bytes += byte_count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled_bytes)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::read::parquet::pages::descriptor::{PageDescriptor, PageKind, ValueEncoding};
    use crate::read::ranges::RangeReader;

    fn read_page(
        stored: &[u8],
        uncompressed_bytes: usize,
        checksum: Option<u32>,
    ) -> FileResult<Vec<u8>> {
        let mut file = tempfile::tempfile()?;
        file.write_all(stored)?;
        let page = PageDescriptor {
            kind: PageKind::DataV1,
            encoding: ValueEncoding::Plain,
            offset: 0,
            compressed_bytes: stored.len(),
            uncompressed_bytes,
            checksum,
            rows: 0..0,
            is_pruned: false,
        };
        let input = PageInput::new(&RangeReader::new(file, None)?, &page);
        let (mut window, mut bytes) =
            (PageWindow::open(input, Codec::Snappy, uncompressed_bytes)?, Vec::new());
        window.read_to_end(&mut bytes)?;
        window.finish().map(|_| bytes)
    }

    /// Go's encoder emits such copies.
    #[test]
    fn snappy_copy_beyond_the_history_is_decoded() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut expected = Vec::from_iter((0..1 << 20).map(|_| rng.u8(..4)));
        let mut stream = snap::raw::Encoder::new().compress_vec(&expected).unwrap();
        // The first byte has the low bits of the length, and the new token copies 64 bytes.
        stream[0] += 64;
        stream.push(0xFF);
        stream.extend(1_000_000_u32.to_le_bytes());
        expected.extend_from_within(expected.len() - 1_000_000..expected.len() - 1_000_000 + 64);
        assert!(read_page(&stream, expected.len(), None).unwrap() == expected);
    }

    #[test]
    fn checksum_and_size_are_verified() {
        let stream = snap::raw::Encoder::new().compress_vec(b"page").unwrap();
        let checksum = crc32fast::hash(&stream);
        assert_eq!(read_page(&stream, 4, Some(checksum)).unwrap(), b"page");
        let get_message = |stream: &[u8], size, checksum| {
            read_page(stream, size, checksum).unwrap_err().to_string()
        };
        assert!(get_message(&stream, 4, Some(!checksum)).contains("checksum mismatch"));
        assert!(get_message(&stream, 5, None).contains("its stated 5 bytes"));
        let longer_stream = [&stream[..], &[0, b'!']].concat();
        assert!(get_message(&longer_stream, 4, None).contains("its stated 4 bytes"));
    }
}
