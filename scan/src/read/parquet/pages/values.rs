//! Decodes the nulls of a page, and locates its values where they were decompressed.

use std::io::{self, Read};
use std::ops::Range;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer};
use fletchgen_runtime::{Spans, prefetch};

use super::descriptor::{PageDescriptor, PageKind, ValueEncoding};
use super::encodings::{HybridDecoder, read_byte, read_bytes, read_delta_integers};
use super::input::PageInput;
use super::window::{Codec, PageWindow, WINDOW_BYTES};
use crate::FileResult;

const MAX_BATCH_LENGTH: usize = 4096;
pub(super) const LENGTH_PREFIX_BYTES: usize = size_of::<u32>();
/// Each length is a dependent load, which would otherwise wait for the L2 cache.
const PREFETCH_DISTANCE: usize = 1024;

/// The properties that all pages of a column chunk share.
#[derive(Clone, Copy)]
pub(super) struct ChunkFormat {
    pub codec: Codec,
    /// The definition level of a value that is not null.
    pub max_level: u32,
    pub is_text: bool,
}

/// Consecutive values of a page that are not null.
pub(super) enum ValueBatch<'a> {
    Spans(Spans<'a>),
    DictionaryKeys(&'a [u32]),
}

/// Reads a page as a sequence of [`ValueBatch`]es.
pub(super) struct PageReader {
    /// The validity of each row, or `None` if no row is null.
    pub nulls: Option<NullBuffer>,
    window: PageWindow,
    decoder: ValueDecoder,
    is_text: bool,
    /// The number of values after the current batch.
    remaining_count: usize,
    batch_length: usize,
    /// The bytes of `window` that the current batch occupies.
    batch_bytes: usize,
    /// The start of each value of the batch, or its dictionary key.
    starts: Vec<u32>,
    ends: Vec<u32>,
}

enum ValueDecoder {
    Plain,
    DictionaryKeys(Box<HybridDecoder>),
    DeltaLength { lengths: Vec<u32> },
    DeltaPrefix(PrefixDecoder),
}

/// Joins the prefix that each value shares with the previous value to its suffix.
struct PrefixDecoder {
    prefix_lengths: Vec<u32>,
    suffix_lengths: Vec<u32>,
    /// The last value of the previous batch, followed by the values of the current batch.
    bytes: Vec<u8>,
    last_value: Range<usize>,
}

impl PageReader {
    pub fn open(
        mut input: PageInput,
        page: &PageDescriptor,
        format: ChunkFormat,
    ) -> FileResult<Self> {
        let (row_count, mut nulls) = (page.rows.len(), None);
        let (mut codec, mut value_bytes) = (format.codec, page.uncompressed_bytes);
        if let PageKind::DataV2 { repetition_bytes, definition_bytes, is_compressed } = page.kind {
            let level_bytes = repetition_bytes + definition_bytes;
            if level_bytes > value_bytes.min(page.compressed_bytes) {
                return Err(format!("{level_bytes} bytes of levels exceed their page").into());
            }
            let mut levels = vec![0; level_bytes];
            read_bytes(&mut input, &mut levels)?;
            nulls = read_definition_levels(
                &mut &levels[repetition_bytes..],
                format.max_level,
                row_count,
            )?;
            value_bytes -= level_bytes;
            codec = if is_compressed { codec } else { Codec::Uncompressed };
        }
        let mut window = PageWindow::open(input, codec, value_bytes)?;
        if page.kind == PageKind::DataV1 && format.max_level > 0 {
            let mut length = [0; LENGTH_PREFIX_BYTES];
            read_bytes(&mut window, &mut length)?;
            let mut levels = (&mut window).take(u32::from_le_bytes(length).into());
            nulls = read_definition_levels(&mut levels, format.max_level, row_count)?;
            io::copy(&mut levels, &mut io::sink())?;
        }
        let value_count = row_count - nulls.as_ref().map_or(0, NullBuffer::null_count);
        let buffer = vec![0; MAX_BATCH_LENGTH.min(value_count.next_multiple_of(8) + 8)];
        Ok(Self {
            nulls,
            decoder: ValueDecoder::open(&mut window, page.encoding, value_count)?,
            window,
            is_text: format.is_text,
            remaining_count: value_count,
            batch_length: 0,
            batch_bytes: 0,
            starts: buffer.clone(),
            ends: buffer,
        })
    }

    pub fn get_batch(&self) -> ValueBatch<'_> {
        let (starts, ends) = (&self.starts[..self.batch_length], &self.ends[..self.batch_length]);
        match &self.decoder {
            ValueDecoder::DictionaryKeys(_) => ValueBatch::DictionaryKeys(starts),
            ValueDecoder::DeltaPrefix(decoder) => {
                ValueBatch::Spans(Spans { bytes: &decoder.bytes, starts, ends })
            }
            _ => ValueBatch::Spans(Spans { bytes: self.window.get_bytes(), starts, ends }),
        }
    }

    pub fn batch_length(&self) -> usize {
        self.batch_length
    }

    /// Moves to the next batch. After the last one, verifies the page and returns `false`.
    pub fn advance(&mut self) -> FileResult<bool> {
        self.window.consume(std::mem::take(&mut self.batch_bytes));
        if self.remaining_count == 0 {
            // fastparquet pads its pages with zeros.
            if !self.window.finish()? && matches!(self.decoder, ValueDecoder::Plain) {
                return Err("a page has more values than its header and its levels state".into());
            }
            return Ok(false);
        }
        let Self { window, starts, ends, remaining_count, .. } = self;
        let max_length = starts.len().min(*remaining_count);
        let (starts_to_fill, ends_to_fill) = (&mut starts[..max_length], &mut ends[..max_length]);
        self.batch_length = match &mut self.decoder {
            ValueDecoder::DictionaryKeys(decoder) => decoder.read_values(window, starts)?.len(),
            ValueDecoder::Plain => split_plain_values(window, starts_to_fill, ends_to_fill)?,
            ValueDecoder::DeltaLength { lengths } => {
                let lengths = &lengths[lengths.len() - *remaining_count..];
                split_by_lengths(window, lengths, starts_to_fill, ends_to_fill)?
            }
            ValueDecoder::DeltaPrefix(decoder) => {
                decoder.join_values(window, *remaining_count, starts_to_fill, ends_to_fill)?
            }
        };
        self.remaining_count -= self.batch_length;
        if let ValueDecoder::Plain | ValueDecoder::DeltaLength { .. } = self.decoder {
            self.batch_bytes = self.ends[self.batch_length - 1] as usize;
        }
        if self.is_text && !self.is_batch_utf8() {
            return Err("a value is not valid UTF-8".into());
        }
        if let ValueDecoder::Plain = self.decoder {
            self.restore_length_prefixes();
        }
        Ok(true)
    }

    /// Validates the entire batch in one pass, which is far faster than one pass per value.
    fn is_batch_utf8(&self) -> bool {
        let is_utf8 = |bytes: &[u8]| simdutf8::basic::from_utf8(bytes).is_ok();
        let ValueBatch::Spans(Spans { bytes, starts, ends }) = self.get_batch() else {
            return true;
        };
        let extent = starts[0] as usize..ends[ends.len() - 1] as usize;
        if !matches!(self.decoder, ValueDecoder::Plain) {
            let is_boundary = |&start: &u32| {
                start as usize == extent.end || !matches!(bytes[start as usize], 0x80..0xC0)
            };
            return starts.iter().all(is_boundary) && is_utf8(&bytes[extent]);
        }
        // With zeros between the values, the batch is valid exactly if each value is valid.
        is_utf8(&bytes[extent])
    }

    /// Undoes the clearing of the length prefixes from which the decompressor may still copy.
    fn restore_length_prefixes(&mut self) {
        let (history_offset, bytes) =
            (self.window.get_history_offset(), self.window.get_bytes_mut());
        let spans = self.starts.iter().zip(&self.ends[..self.batch_length]).rev();
        for (&start, &end) in spans.take_while(|&(&start, _)| start as usize > history_offset) {
            let prefix = bytes[..start as usize].last_chunk_mut();
            *prefix.expect("a value has a prefix") = (end - start).to_le_bytes();
        }
    }
}

impl ValueDecoder {
    fn open(
        window: &mut PageWindow,
        encoding: ValueEncoding,
        value_count: usize,
    ) -> FileResult<Self> {
        Ok(match encoding {
            ValueEncoding::Plain => Self::Plain,
            // A page with only nulls may lack the header of its encoding.
            _ if value_count == 0 => Self::DeltaLength { lengths: Vec::new() },
            ValueEncoding::DictionaryKeys => {
                Self::DictionaryKeys(HybridDecoder::new(read_byte(window)?, value_count).into())
            }
            ValueEncoding::DeltaLength => {
                Self::DeltaLength { lengths: read_delta_integers(window, value_count)? }
            }
            ValueEncoding::DeltaPrefix => Self::DeltaPrefix(PrefixDecoder {
                prefix_lengths: read_delta_integers(window, value_count)?,
                suffix_lengths: read_delta_integers(window, value_count)?,
                bytes: Vec::new(),
                last_value: 0..0,
            }),
        })
    }
}

/// Locates at least one value with a length prefix in `window`, and returns their number. It sets
/// their prefixes to zero.
fn split_plain_values(
    window: &mut PageWindow,
    starts: &mut [u32],
    ends: &mut [u32],
) -> FileResult<usize> {
    let get_length = |bytes: &[u8]| Some(u32::from_le_bytes(*bytes.first_chunk()?) as usize);
    window.fill(LENGTH_PREFIX_BYTES)?;
    let first_end = LENGTH_PREFIX_BYTES + get_length(window.get_bytes()).unwrap_or(0);
    window.fill(first_end)?;
    let limit = window.get_bytes().len().min(WINDOW_BYTES.max(first_end));
    let (bytes, mut position) = (&mut window.get_bytes_mut()[..limit], 0);
    for (index, (start, end)) in starts.iter_mut().zip(&mut *ends).enumerate() {
        (0..3).for_each(|line| prefetch(bytes, position + PREFETCH_DISTANCE + 64 * line));
        let Some(prefix) = bytes[position..].first_chunk_mut() else { return Ok(index) };
        position += LENGTH_PREFIX_BYTES;
        *start = position as u32;
        position += u32::from_le_bytes(*prefix) as usize;
        if position > limit {
            return Ok(index);
        }
        (*prefix, *end) = ([0; LENGTH_PREFIX_BYTES], position as u32);
    }
    Ok(ends.len())
}

/// Locates at least one of the contiguous values of `lengths` in `window`, and returns their number.
fn split_by_lengths(
    window: &mut PageWindow,
    lengths: &[u32],
    starts: &mut [u32],
    ends: &mut [u32],
) -> FileResult<usize> {
    window.fill(lengths[0] as usize)?;
    let limit = window.get_bytes().len().min(WINDOW_BYTES.max(lengths[0] as usize));
    let mut position = 0;
    for (index, ((start, end), &length)) in
        starts.iter_mut().zip(&mut *ends).zip(lengths).enumerate()
    {
        *start = position as u32;
        position += length as usize;
        if position > limit {
            return Ok(index);
        }
        *end = position as u32;
    }
    Ok(ends.len())
}

impl PrefixDecoder {
    /// Builds at least one of the `remaining_count` values in `bytes`, and returns their number.
    fn join_values(
        &mut self,
        window: &mut PageWindow,
        remaining_count: usize,
        starts: &mut [u32],
        ends: &mut [u32],
    ) -> FileResult<usize> {
        self.bytes.drain(..self.last_value.start);
        self.last_value = 0..self.bytes.len();
        let first_index = self.prefix_lengths.len() - remaining_count;
        for (index, (start, end)) in starts.iter_mut().zip(&mut *ends).enumerate() {
            if index > 0 && self.bytes.len() >= WINDOW_BYTES {
                return Ok(index);
            }
            let prefix_length = self.prefix_lengths[first_index + index] as usize;
            let suffix_length = self.suffix_lengths[first_index + index] as usize;
            if prefix_length > self.last_value.len() {
                let message =
                    format!("a prefix of {prefix_length} bytes exceeds the previous value");
                return Err(message.into());
            }
            window.fill(suffix_length)?;
            let value_start = self.bytes.len();
            self.bytes
                .extend_from_within(self.last_value.start..self.last_value.start + prefix_length);
            self.bytes.extend_from_slice(&window.get_bytes()[..suffix_length]);
            window.consume(suffix_length);
            self.last_value = value_start..self.bytes.len();
            (*start, *end) = (value_start as u32, self.bytes.len() as u32);
        }
        Ok(ends.len())
    }
}

/// Decodes `row_count` definition levels. A row is null if its level is less than `max_level`.
pub(super) fn read_definition_levels(
    source: &mut impl Read,
    max_level: u32,
    row_count: usize,
) -> FileResult<Option<NullBuffer>> {
    if max_level == 0 {
        return Ok(None);
    }
    let mut decoder = HybridDecoder::new(max_level.ilog2() as u8 + 1, row_count);
    let (mut validity, mut buffer) = (BooleanBufferBuilder::new(row_count), [0; 1024]);
    while validity.len() < row_count {
        let levels = decoder.read_values(source, &mut buffer)?;
        if levels.iter().fold(0, |difference, level| difference | (level ^ max_level)) == 0 {
            validity.append_n(levels.len(), true);
        } else if let Some(level) = levels.iter().max().filter(|&&level| level > max_level) {
            return Err(format!("the definition level {level} exceeds {max_level}").into());
        } else {
            let is_valid = |index: usize| levels[index] == max_level;
            validity.append_buffer(&BooleanBuffer::collect_bool(levels.len(), is_valid));
        }
    }
    Ok(Some(NullBuffer::new(validity.finish())).filter(|nulls| nulls.null_count() > 0))
}
