//! A file or a pipe that is read once from the start, in blocks of complete rows.

use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2_iter, memrchr, memrchr2};

use super::BATCH_BYTES;
use super::ranges::RangeReader;
use crate::dataset::DataFile;
use crate::{Error, FileError, FileResult, delimiters};

/// The minimum size of the sample in which a header or the keys are found.
const SAMPLE_BYTES: usize = 64 << 10;
/// A sample of long lines grows until it has this many lines or `MAX_SAMPLE_BYTES`.
const MIN_SAMPLE_LINE_COUNT: usize = 24;
const MAX_SAMPLE_BYTES: usize = 8 << 20;
/// The maximum size of a row of text. It stops an unclosed quote from exhausting memory.
const MAX_ROW_BYTES: usize = 256 << 20;

/// The length of the longest magic number at the start of a file.
const MAGIC_BYTES: usize = 6;

type Reader = Box<dyn Read + Send>;

pub(crate) struct Source {
    reader: Reader,
    /// The underlying regular file, and its size when it was opened.
    file: Option<(File, u64)>,
    /// The name of the file in error messages, if it may be mapped.
    mappable_name: Option<Arc<str>>,
    /// Whether `reader` decompresses or transcodes.
    has_decoder: bool,
    /// Bytes that were read and not yet consumed.
    pending: Vec<u8>,
    is_exhausted: bool,
    line_terminator: u8,
    /// The line number of the first byte of `pending`.
    line_number: usize,
}

impl Source {
    /// The minimum size of a read from a regular file.
    pub const MIN_READ_BYTES: usize = 8 << 10;

    pub fn open(data_file: &DataFile, maps_file: bool) -> io::Result<Self> {
        let (reader, file): (Reader, _) = if data_file.is_stdin() {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(&data_file.path)?;
            let metadata = file.metadata()?;
            let handle = metadata.is_file().then(|| file.try_clone()).transpose()?;
            (Box::new(file), handle.map(|handle| (handle, metadata.len())))
        };
        Ok(Self {
            reader,
            file,
            mappable_name: maps_file.then(|| data_file.path.to_string_lossy().into()),
            has_decoder: false,
            pending: Vec::new(),
            is_exhausted: false,
            line_terminator: b'\n',
            line_number: 1,
        })
    }

    /// Passes the unconsumed input through the decoder that `create_decoder` returns.
    pub fn add_decoder(
        &mut self,
        create_decoder: impl FnOnce(Reader) -> io::Result<Reader>,
    ) -> io::Result<()> {
        self.reader = create_decoder(self.take_reader())?;
        (self.has_decoder, self.is_exhausted) = (true, false);
        Ok(())
    }

    pub fn has_decoder(&self) -> bool {
        self.has_decoder
    }

    pub fn is_seekable(&self) -> bool {
        self.file.is_some() && !self.has_decoder
    }

    pub fn into_reader(mut self) -> Reader {
        self.take_reader()
    }

    fn take_reader(&mut self) -> Reader {
        let reader = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        Box::new(Cursor::new(std::mem::take(&mut self.pending)).chain(reader))
    }

    /// Returns random access to the input. A pipe is first copied to a temporary file.
    pub fn into_range_reader(mut self) -> FileResult<RangeReader> {
        if let Some((file, _)) = self.file.take_if(|_| !self.has_decoder) {
            return Ok(RangeReader::new(file, self.mappable_name)?);
        }
        let mut copy = tempfile::tempfile().map_err(Error::from_temporary_file)?;
        while !self.peek(BATCH_BYTES)?.is_empty() {
            copy.write_all(&self.pending).map_err(Error::from_temporary_file)?;
            self.pending.clear();
        }
        Ok(RangeReader::new(copy, self.mappable_name)?)
    }

    /// Returns the unconsumed bytes: at least `length`, unless the input ends.
    pub fn peek(&mut self, length: usize) -> io::Result<&[u8]> {
        while self.pending.len() < length && !self.is_exhausted {
            self.read(length - self.pending.len()).map_err(describe_decoder_error)?;
        }
        Ok(&self.pending)
    }

    /// Returns enough bytes to recognize a magic number. A complete line of ASCII text is not a
    /// magic number, so it is returned without waiting for more bytes from a pipe.
    pub fn peek_prefix(&mut self) -> io::Result<&[u8]> {
        let is_text_line =
            |bytes: &[u8]| bytes.is_ascii() && bytes.ends_with(b"\n") && !bytes.contains(&0);
        let length = if is_text_line(self.peek(1)?) { 1 } else { MAGIC_BYTES };
        self.peek(length)
    }

    /// Peeks at increasing lengths until `find_value` returns a value or the input ends.
    pub fn peek_until<T>(
        &mut self,
        find_value: impl Fn(&[u8]) -> Option<T>,
    ) -> FileResult<Option<T>> {
        loop {
            let result = find_value(&self.pending);
            if result.is_some() || self.is_exhausted {
                return Ok(result);
            }
            self.read_more(BATCH_BYTES)?;
        }
    }

    pub fn skip(&mut self, length: usize) {
        self.take_block(length);
    }

    pub fn skip_prefix(&mut self, prefix: &[u8]) -> io::Result<()> {
        if self.peek_prefix()?.starts_with(prefix) {
            self.skip(prefix.len());
        }
        Ok(())
    }

    /// Makes CR the line terminator if the input has a CR and no LF within `MAX_ROW_BYTES`.
    /// A shorter look-ahead would mistake the updates of a progress bar for lines.
    pub fn detect_line_terminator(&mut self) -> FileResult<()> {
        let find_line_feed =
            |bytes: &[u8]| memchr(b'\n', bytes).or((bytes.len() > MAX_ROW_BYTES).then_some(0));
        self.peek_until(find_line_feed)?;
        if memchr(b'\n', &self.pending).is_none() && memchr(b'\r', &self.pending).is_some() {
            self.line_terminator = b'\r';
        }
        Ok(())
    }

    /// Returns a copy of the first lines, regardless of the length of the first line.
    pub fn sample_lines(&mut self) -> FileResult<Block> {
        self.sample_rows(|bytes| {
            let mut terminators = memchr2_iter(b'\n', b'\r', bytes);
            let is_complete =
                bytes.len() >= MAX_SAMPLE_BYTES || terminators.nth(MIN_SAMPLE_LINE_COUNT).is_some();
            memrchr2(b'\n', b'\r', bytes).filter(|_| is_complete).map_or(0, |offset| offset + 1)
        })
    }

    /// Returns a copy of the first rows. `find_end` returns the length of the complete rows in a
    /// prefix of the input, or 0 to request a longer prefix.
    pub fn sample_rows(&mut self, find_end: impl Fn(&[u8]) -> usize) -> FileResult<Block> {
        let mut length = SAMPLE_BYTES;
        loop {
            let end = match self.peek(length)? {
                bytes if bytes.len() < length => Some(bytes.len()),
                bytes => Some(find_end(&bytes[..length])).filter(|&end| end > 0),
            };
            if let Some(end) = end {
                return Ok(self.create_block(self.pending[..end].to_vec()));
            }
            length = self.double_length(length)?;
        }
    }

    /// Returns the rest of the input in blocks of complete lines, of about `block_bytes`.
    pub fn into_line_blocks(
        self,
        block_bytes: usize,
    ) -> impl Iterator<Item = FileResult<Block>> + Send {
        let terminator = self.line_terminator;
        let find_end =
            move |bytes: &[u8]| memrchr(terminator, bytes).map_or(0, |offset| offset + 1);
        self.into_blocks(block_bytes, find_end).map(move |block| {
            let block = block?;
            match (terminator == b'\r').then(|| memchr(b'\n', &block.bytes)).flatten() {
                Some(offset) => {
                    Err(block.create_error(offset, "an LF follows lines that end in CR"))
                }
                None => Ok(block),
            }
        })
    }

    /// Returns the rest of the input in blocks of about `block_bytes`. `find_end` returns the
    /// length of the complete rows in a prefix of the input.
    pub fn into_blocks(
        mut self,
        block_bytes: usize,
        find_end: impl Fn(&[u8]) -> usize + Send,
    ) -> impl Iterator<Item = FileResult<Block>> + Send {
        std::iter::from_fn(move || self.read_block(block_bytes, &find_end).transpose())
    }

    fn read_block(
        &mut self,
        block_bytes: usize,
        find_end: impl Fn(&[u8]) -> usize,
    ) -> FileResult<Option<Block>> {
        // A pipe's rows are emitted as they arrive, except for very wide tables, whose cost per
        // batch is proportional to the number of columns.
        if self.file.is_some() || block_bytes > BATCH_BYTES {
            self.peek(block_bytes)?;
        }
        loop {
            let length =
                if self.is_exhausted { self.pending.len() } else { find_end(&self.pending) };
            if length > 0 || self.is_exhausted {
                return Ok((length > 0).then(|| self.take_block(length)));
            }
            self.read_more(block_bytes)?;
        }
    }

    /// Reads once or, from `block_bytes` on, doubles `pending` so that a long row takes linear
    /// time.
    fn read_more(&mut self, block_bytes: usize) -> FileResult<()> {
        match self.pending.len() {
            length if length < block_bytes => {
                Ok(self.read(length).map_err(describe_decoder_error)?)
            }
            length => Ok(self.peek(self.double_length(length)?).map(drop)?),
        }
    }

    /// Reads at least `length` bytes of a regular file, or the bytes that a pipe has available.
    fn read(&mut self, length: usize) -> io::Result<()> {
        let Some((file, initial_size)) = &self.file else {
            let start = self.pending.len();
            self.pending.resize(start + BATCH_BYTES, 0);
            let result = loop {
                match self.reader.read(&mut self.pending[start..]) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    result => break result,
                }
            };
            self.pending.truncate(start + *result.as_ref().unwrap_or(&0));
            return result.map(|byte_count| self.is_exhausted = byte_count == 0);
        };
        let length = length.max(Self::MIN_READ_BYTES);
        self.pending.reserve(length);
        let byte_count = (&mut self.reader).take(length as u64).read_to_end(&mut self.pending)?;
        self.is_exhausted = byte_count < length;
        if self.is_exhausted && file.metadata()?.len() < *initial_size {
            return Err(io::Error::other("file was truncated while it was being read"));
        }
        Ok(())
    }

    fn double_length(&self, length: usize) -> FileResult<usize> {
        if length > MAX_ROW_BYTES {
            let (line_number, limit_mib) = (self.line_number, MAX_ROW_BYTES >> 20);
            return Err(format!(
                "the row at line {line_number} exceeds the maximum of {limit_mib} MiB"
            )
            .into());
        }
        Ok((2 * length).min(MAX_ROW_BYTES + 1))
    }

    fn take_block(&mut self, length: usize) -> Block {
        let rest = self.pending.split_off(length);
        let bytes = std::mem::replace(&mut self.pending, rest);
        let block = self.create_block(bytes);
        self.line_number += memchr_iter(self.line_terminator, &block.bytes).count();
        block
    }

    fn create_block(&self, bytes: Vec<u8>) -> Block {
        Block { bytes, line_terminator: self.line_terminator, first_line_number: self.line_number }
    }
}

fn describe_decoder_error(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            io::Error::other(format!("compressed data is truncated: {error}"))
        }
        _ => error,
    }
}

/// Complete rows of text.
pub(crate) struct Block {
    pub bytes: Vec<u8>,
    pub line_terminator: u8,
    pub first_line_number: usize,
}

impl Block {
    /// Returns the bytes as a string, if they are valid UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        simdutf8::basic::from_utf8(&self.bytes).ok()
    }

    /// Returns the range of each line, without its terminator.
    pub fn split_lines(&self) -> impl Iterator<Item = Range<usize>> {
        delimiters::split_lines(&self.bytes, self.line_terminator)
    }

    /// Returns the line number of each of the ascending byte `offsets`.
    pub fn get_line_numbers(&self, offsets: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let (mut line_number, mut start) = (self.first_line_number, 0);
        let line_numbers = offsets.into_iter().map(|offset| {
            let range = std::mem::replace(&mut start, offset)..offset;
            line_number += memchr_iter(self.line_terminator, &self.bytes[range]).count();
            line_number
        });
        line_numbers.collect()
    }

    /// Creates an error that names the line of the byte at `offset`.
    pub fn create_error(&self, offset: usize, cause: impl std::fmt::Display) -> FileError {
        format!("line {}: {cause}", self.get_line_numbers([offset])[0]).into()
    }

    /// Rejects an invalid byte that is one of `pattern_characters` in Windows-1252, because the
    /// result then depends on the encoding.
    pub fn check_invalid_bytes(&self, pattern_characters: &[char]) -> FileResult<()> {
        let mut offset = 0;
        for chunk in self.bytes.utf8_chunks().take_while(|_| !pattern_characters.is_empty()) {
            offset += chunk.valid().len();
            let text = encoding_rs::WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0;
            let mut characters = text.chars().flat_map(char::to_lowercase);
            if let Some(character) =
                characters.find(|character| pattern_characters.binary_search(character).is_ok())
            {
                let cause = format_args!(
                    "a byte is invalid in UTF-8, but is the pattern's {character:?} in \
                     Windows-1252; specify --encoding windows-1252 or --encoding utf-8"
                );
                return Err(self.create_error(offset, cause));
            }
            offset += chunk.invalid().len();
        }
        Ok(())
    }
}
