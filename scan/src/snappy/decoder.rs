//! The streaming decoder.
//!
//! A decoder is bound by latency, because the position of each token depends on the previous tag.
//! This one computes with SIMD, for every input byte, the size of a token that would start there.
//! Advancing to the next token is then one load and one addition. Each token is a fixed-size copy
//! from a source that is selected without a branch.

use std::hint::{cold_path, select_unpredictable};

use fearless_simd::{Level, dispatch};

/// The bytes of output that must precede the output position. Only 4-byte offsets reach further.
pub const HISTORY_BYTES: usize = 1 << 16;
/// The readable bytes that must follow the input.
pub const INPUT_PADDING: usize = CHUNK_BYTES + MAX_TOKEN_BYTES;
/// The writable bytes that must follow the output limit.
pub const OUTPUT_PADDING: usize = MAX_CHUNK_OUTPUT + MAX_COPY_BYTES;

/// The number of input bytes for which token sizes are computed at a time.
const CHUNK_BYTES: usize = 512;
/// The output of a chunk's tokens. No token expands more than a copy, from 3 bytes to 64.
const MAX_CHUNK_OUTPUT: usize = (CHUNK_BYTES.div_ceil(3) + 1) * MAX_COPY_BYTES;
const MAX_COPY_BYTES: usize = 64;
/// The bytes that decoding a token may read: the tag, and a fixed-size copy of a literal.
const MAX_TOKEN_BYTES: usize = 1 + MAX_COPY_BYTES;
/// A longer literal has its length in the bytes after the tag.
const MAX_SHORT_LITERAL_BYTES: usize = 60;

const TYPE_MASK: u8 = 3;
const LITERAL: u8 = 0;
const COPY_WITH_1_BYTE_OFFSET: u8 = 1;
const COPY_WITH_2_BYTE_OFFSET: u8 = 2;

/// The reason for which a stream cannot be decoded.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SnappyError {
    /// The stream is corrupt.
    #[error("the Snappy data ends within a token")]
    Truncated,
    /// The stream is corrupt.
    #[error("a Snappy copy has offset {offset} after {decoded_bytes} bytes of output")]
    InvalidOffset {
        /// The distance to the source of the copy.
        offset: usize,
        /// The length of the output before the copy.
        decoded_bytes: usize,
    },
    /// The stream may be valid, but its history must be retained in full to decode it.
    #[error("a Snappy copy has an offset beyond the retained output")]
    OffsetBeyondHistory,
}

/// The fields of each tag. Their layout and widths let each be the memory operand of an instruction.
struct TagTable {
    lengths: [usize; 256],
    /// The bits of the offset in the two bytes after the tag.
    offset_masks: [u32; 256],
    /// The bits of the offset in the tag itself.
    offset_high_bits: [u32; 256],
    /// A token with a smaller offset cannot be decoded by a fixed-size copy.
    min_offsets: [u32; 256],
}

static TAGS: TagTable = {
    let mut table = TagTable {
        lengths: [0; 256],
        offset_masks: [0; 256],
        offset_high_bits: [0; 256],
        min_offsets: [0; 256],
    };
    let mut tag = 0;
    while tag < 256 {
        let length = (tag >> 2) + 1;
        let (length, mask, high_bits, min_offset) = match tag as u8 & TYPE_MASK {
            LITERAL if length <= MAX_SHORT_LITERAL_BYTES => (length, 0, 0, 0),
            COPY_WITH_1_BYTE_OFFSET => {
                let length = (tag >> 2) % 8 + 4;
                (length, 0xFF, tag >> 5 << 8, length as u32)
            }
            COPY_WITH_2_BYTE_OFFSET => (length, 0xFFFF, 0, length as u32),
            _ => (length, 0, 0, u32::MAX),
        };
        table.lengths[tag] = length;
        table.offset_masks[tag] = mask;
        table.offset_high_bits[tag] = high_bits as u32;
        table.min_offsets[tag] = min_offset;
        tag += 1;
    }
    table
};

/// The state of one stream, after the varint that states its decoded length.
pub struct SnappyDecoder {
    level: Level,
    /// Whether each token copies 64 bytes, which is faster than a branch if many exceed 32.
    has_long_tokens: bool,
    decoded_bytes: usize,
    /// The remainder of a literal that exceeded the previous input or output.
    pending_literal_bytes: usize,
}

/// The input of [`SnappyDecoder::decode`].
pub struct SnappyInput<'a> {
    /// `length` bytes of the stream, followed by at least [`INPUT_PADDING`] arbitrary bytes.
    pub buffer: &'a [u8],
    /// The number of bytes of the stream in `buffer`.
    pub length: usize,
    /// Whether the stream ends with these bytes.
    pub is_last: bool,
}

impl SnappyDecoder {
    /// Creates a decoder. The sizes of the stream only select the faster method.
    pub fn new(compressed_bytes: usize, uncompressed_bytes: usize) -> Self {
        let has_long_tokens = uncompressed_bytes / 5 > compressed_bytes / 2;
        Self { level: Level::new(), has_long_tokens, decoded_bytes: 0, pending_literal_bytes: 0 }
    }

    /// Decodes to `output[position..]`, until the input is exhausted or fewer than
    /// [`OUTPUT_PADDING`] bytes of `output` remain. Returns the bytes consumed and the new position.
    ///
    /// The [`HISTORY_BYTES`] before `position` must exist, and end with the previous output.
    pub fn decode(
        &mut self,
        input: SnappyInput<'_>,
        output: &mut [u8],
        mut position: usize,
    ) -> Result<(usize, usize), SnappyError> {
        let SnappyInput { buffer, length, is_last } = input;
        // A token that starts before `input_limit` is complete, unless the stream is truncated.
        let input_limit = if is_last { length } else { length.saturating_sub(MAX_TOKEN_BYTES) };
        let (output_limit, mut consumed) = (output.len() - OUTPUT_PADDING, 0);
        while consumed < input_limit && position < output_limit {
            let (input, tag) = (&buffer[consumed..], buffer[consumed]);
            let (input_bytes, output_bytes) = if self.pending_literal_bytes > 0 {
                let available_bytes = (length - consumed).min(output_limit - position);
                let byte_count = self.pending_literal_bytes.min(available_bytes);
                output[position..][..byte_count].copy_from_slice(&input[..byte_count]);
                self.pending_literal_bytes -= byte_count;
                (byte_count, byte_count)
            } else if TAGS.min_offsets[usize::from(tag)] == u32::MAX {
                self.decode_rare_token(input, output, position)?
            } else {
                let window = output[position - HISTORY_BYTES..].first_chunk_mut();
                let chunk = Chunk {
                    input: input.first_chunk().expect("the input has its padding"),
                    input_limit: input_limit - consumed,
                    window: window.expect("the output has its padding"),
                    decoded_bytes: self.decoded_bytes,
                };
                match (self.decoded_bytes < HISTORY_BYTES, self.has_long_tokens) {
                    (false, false) => chunk.decode::<false, false>(self.level),
                    (false, true) => chunk.decode::<false, true>(self.level),
                    (true, false) => chunk.decode::<true, false>(self.level),
                    (true, true) => chunk.decode::<true, true>(self.level),
                }?
            };
            consumed += input_bytes;
            position += output_bytes;
            self.decoded_bytes += output_bytes;
        }
        if consumed > length || is_last && consumed == length && self.pending_literal_bytes > 0 {
            return Err(SnappyError::Truncated);
        }
        Ok((consumed, position))
    }

    /// Decodes the header of a long literal, or a copy with a 4-byte offset. Returns the number of
    /// input and output bytes.
    fn decode_rare_token(
        &mut self,
        input: &[u8],
        output: &mut [u8],
        position: usize,
    ) -> Result<(usize, usize), SnappyError> {
        let length = TAGS.lengths[usize::from(input[0])];
        let operand = u32::from_le_bytes([input[1], input[2], input[3], input[4]]);
        if input[0] & TYPE_MASK == LITERAL {
            let operand_bytes = length - MAX_SHORT_LITERAL_BYTES;
            let operand = operand & u32::MAX >> (32 - 8 * operand_bytes);
            self.pending_literal_bytes = (operand as usize).saturating_add(1);
            return Ok((1 + operand_bytes, 0));
        }
        let offset = operand as usize;
        check_offset(offset, self.decoded_bytes)?;
        if offset > HISTORY_BYTES {
            return Err(SnappyError::OffsetBeyondHistory);
        }
        copy_overlapping(output, position, offset, length);
        Ok((1 + size_of::<u32>(), length))
    }
}

/// The tokens that start in the first `input_limit` bytes of `input`, and in its first
/// [`CHUNK_BYTES`]. They are decoded to `window[HISTORY_BYTES..]`.
struct Chunk<'a> {
    input: &'a [u8; INPUT_PADDING],
    input_limit: usize,
    window: &'a mut [u8; HISTORY_BYTES + OUTPUT_PADDING],
    decoded_bytes: usize,
}

impl Chunk<'_> {
    /// Decodes up to the first rare token, and returns the number of input and output bytes. Unless
    /// the chunk `IS_NEAR_START` of the stream, no 16-bit offset can reach before the start.
    #[inline(never)]
    fn decode<const IS_NEAR_START: bool, const HAS_LONG_TOKENS: bool>(
        self,
        level: Level,
    ) -> Result<(usize, usize), SnappyError> {
        dispatch!(level, _ => self.decode_tokens::<IS_NEAR_START, HAS_LONG_TOKENS>())
    }

    #[inline(always)]
    fn decode_tokens<const IS_NEAR_START: bool, const HAS_LONG_TOKENS: bool>(
        self,
    ) -> Result<(usize, usize), SnappyError> {
        let Self { input, input_limit, window, decoded_bytes } = self;
        let mut token_sizes = [0; CHUNK_BYTES];
        for (size, &tag) in token_sizes.iter_mut().zip(input) {
            *size = if tag & TYPE_MASK == LITERAL { (tag >> 2) + 2 } else { (tag & TYPE_MASK) + 1 };
        }
        let (input_limit, mut consumed) = (input_limit.min(CHUNK_BYTES), 0);
        let start = window.as_mut_ptr().wrapping_add(HISTORY_BYTES);
        let (stream_start, mut target) = (start.wrapping_sub(decoded_bytes), start);
        while consumed < input_limit {
            let (tag, token_size) = (usize::from(input[consumed]), token_sizes[consumed]);
            let operand = u32::from_le_bytes(*input[consumed + 1..].first_chunk().expect("padded"));
            let offset = operand & TAGS.offset_masks[tag] | TAGS.offset_high_bits[tag];
            let (length, source) = (TAGS.lengths[tag], target.wrapping_sub(offset as usize));
            if offset < TAGS.min_offsets[tag] || IS_NEAR_START && source < stream_start {
                cold_path();
                if TAGS.min_offsets[tag] == u32::MAX {
                    break;
                }
                check_offset(offset as usize, target.addr().wrapping_sub(stream_start.addr()))?;
                // SAFETY: as below. `source` is also within `window` if the ranges overlap.
                let bytes = unsafe {
                    std::slice::from_raw_parts_mut(source, offset as usize + 2 * MAX_COPY_BYTES)
                };
                copy_overlapping(bytes, offset as usize, offset as usize, length);
            } else {
                let (is_literal, literal) =
                    (tag as u8 & TYPE_MASK == LITERAL, &input[consumed + 1..]);
                let source = select_unpredictable(is_literal, literal.as_ptr(), source);
                // SAFETY: `consumed < CHUNK_BYTES`, so `literal` has `MAX_COPY_BYTES`. For any input,
                // `target` is at most `MAX_CHUNK_OUTPUT - MAX_COPY_BYTES` after `start`, and `offset`
                // is less than `HISTORY_BYTES`, so both ranges of a copy are within `window`.
                unsafe {
                    if HAS_LONG_TOKENS {
                        std::ptr::copy(source, target, MAX_COPY_BYTES);
                    } else if length > MAX_COPY_BYTES / 2 {
                        cold_path();
                        std::ptr::copy(source, target, MAX_COPY_BYTES);
                    } else {
                        std::ptr::copy(source, target, MAX_COPY_BYTES / 2);
                    }
                }
            }
            consumed += usize::from(token_size);
            target = target.wrapping_add(length);
        }
        Ok((consumed, target.addr() - start.addr()))
    }
}

fn check_offset(offset: usize, decoded_bytes: usize) -> Result<(), SnappyError> {
    match (1..=decoded_bytes).contains(&offset) {
        true => Ok(()),
        false => Err(SnappyError::InvalidOffset { offset, decoded_bytes }),
    }
}

/// Copies `length` bytes to `position` from `offset` bytes earlier, which repeats them if `length`
/// exceeds `offset`. It may overwrite 15 more bytes.
#[inline(always)]
fn copy_overlapping(output: &mut [u8], position: usize, offset: usize, length: usize) {
    const STEP_BYTES: usize = 16;
    let (mut source, mut target) = (position - offset, position);
    while target < position + length {
        output.copy_within(source..source + STEP_BYTES, target);
        // The distance doubles until a step no longer reads the bytes that it writes.
        let distance = target - source;
        target += distance.min(STEP_BYTES);
        source += if distance < STEP_BYTES { 0 } else { STEP_BYTES };
    }
}
