//! Parquet's integer encodings, decoded from a stream so that a page need not be in memory.

use std::io::{self, Read};

use crate::FileResult;

/// The number of bit-packed values that are read at a time.
const GROUP_VALUE_COUNT: usize = 512;
const MAX_BIT_WIDTH: u8 = 32;

/// Fills `buffer`, with an error that names the cause if `source` ends first.
pub(super) fn read_bytes(source: &mut impl Read, buffer: &mut [u8]) -> FileResult<()> {
    source.read_exact(buffer).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => "a page ends before the last value that it states".into(),
        _ => error.into(),
    })
}

pub(super) fn read_byte(source: &mut impl Read) -> FileResult<u8> {
    let mut byte = [0];
    read_bytes(source, &mut byte).map(|()| byte[0])
}

pub(super) fn read_varint(source: &mut impl Read) -> FileResult<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = read_byte(source)?;
        value |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err("a variable-length integer exceeds 64 bits".into())
}

pub(super) fn read_zigzag(source: &mut impl Read) -> FileResult<i64> {
    read_varint(source).map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
}

/// Reads integers of one bit width.
struct BitUnpacker {
    bytes: [u8; GROUP_VALUE_COUNT * size_of::<u32>() + size_of::<u64>()],
}

impl Default for BitUnpacker {
    fn default() -> Self {
        Self { bytes: [0; _] }
    }
}

impl BitUnpacker {
    /// Fills `values`, and discards the remaining bits of the last byte.
    fn read_values(
        &mut self,
        source: &mut impl Read,
        bit_width: u8,
        values: &mut [u32],
    ) -> FileResult<()> {
        if bit_width > MAX_BIT_WIDTH {
            return Err(format!("the bit width {bit_width} exceeds {MAX_BIT_WIDTH}").into());
        }
        let (bit_width, mask) = (usize::from(bit_width), (1 << bit_width) - 1);
        for group in values.chunks_mut(GROUP_VALUE_COUNT) {
            read_bytes(source, &mut self.bytes[..(group.len() * bit_width).div_ceil(8)])?;
            for (index, value) in group.iter_mut().enumerate() {
                let bit_offset = index * bit_width;
                // The remainder changes no offset, and removes the bounds check.
                let bytes = &self.bytes[bit_offset / 8 % (GROUP_VALUE_COUNT * size_of::<u32>())..];
                let word = u64::from_le_bytes(*bytes.first_chunk().expect("the buffer is padded"));
                *value = (word >> (bit_offset % 8) & mask) as u32;
            }
        }
        Ok(())
    }
}

/// Decodes the hybrid of run-length encoding and bit packing, for levels and dictionary keys.
pub(super) struct HybridDecoder {
    bit_width: u8,
    /// The number of values in the stream that have not been read.
    remaining_count: usize,
    /// The value of the current run, or `None` if the run is bit-packed.
    repeated_value: Option<u32>,
    remaining_run_length: usize,
    unpacker: BitUnpacker,
}

impl HybridDecoder {
    pub fn new(bit_width: u8, value_count: usize) -> Self {
        Self {
            bit_width,
            remaining_count: value_count,
            repeated_value: None,
            remaining_run_length: 0,
            unpacker: BitUnpacker::default(),
        }
    }

    /// Decodes to a prefix of `buffer`, and returns that prefix, which is empty after the last value.
    pub fn read_values<'a>(
        &mut self,
        source: &mut impl Read,
        buffer: &'a mut [u32],
    ) -> FileResult<&'a [u32]> {
        let mut filled_count = 0;
        // Bit-packed values are read in multiples of 8, which end at a byte boundary.
        while self.remaining_count > 0 && buffer.len() - filled_count >= 8 {
            if self.remaining_run_length == 0 {
                self.start_run(source)?;
            }
            let count = self.remaining_run_length.min((buffer.len() - filled_count) / 8 * 8);
            let values = &mut buffer[filled_count..][..count];
            match self.repeated_value {
                Some(value) => values.fill(value),
                None => self.unpacker.read_values(source, self.bit_width, values)?,
            }
            filled_count += count;
            self.remaining_run_length -= count;
            self.remaining_count -= count;
        }
        Ok(&buffer[..filled_count])
    }

    fn start_run(&mut self, source: &mut impl Read) -> FileResult<()> {
        let header = read_varint(source)?;
        let is_bit_packed = header & 1 == 1;
        let run_length = (header >> 1).saturating_mul(if is_bit_packed { 8 } else { 1 });
        self.remaining_run_length = run_length.min(self.remaining_count as u64) as usize;
        self.repeated_value = None;
        if !is_bit_packed {
            let (mut value, padded_width) = ([0], self.bit_width.div_ceil(8).saturating_mul(8));
            self.unpacker.read_values(source, padded_width, &mut value)?;
            self.repeated_value = Some(value[0]);
        }
        Ok(())
    }
}

/// Decodes `value_count` 32-bit integers in the encoding `DELTA_BINARY_PACKED`.
pub(super) fn read_delta_integers(
    source: &mut impl Read,
    value_count: usize,
) -> FileResult<Vec<u32>> {
    let (block_size, miniblock_count) = (read_varint(source)?, read_varint(source)?);
    let (stated_count, first_value) = (read_varint(source)?, read_zigzag(source)?);
    if stated_count != value_count as u64 {
        return Err(format!("a page has {stated_count} lengths for {value_count} values").into());
    }
    let miniblock_size = block_size.checked_div(miniblock_count).unwrap_or(0);
    if miniblock_size == 0 || miniblock_size % 8 != 0 || block_size > u32::MAX.into() {
        return Err(
            format!("a block has {block_size} values in {miniblock_count} miniblocks").into()
        );
    }
    let (mut values, mut filled_count) = (vec![first_value as u32; value_count], 1);
    let (mut bit_widths, mut unpacker) = (Vec::new(), BitUnpacker::default());
    while filled_count < value_count {
        let min_delta = read_zigzag(source)? as u32;
        bit_widths.clear();
        source.take(miniblock_count).read_to_end(&mut bit_widths)?;
        // The miniblocks after the last value have a bit width, but no bytes.
        for &bit_width in &bit_widths {
            let count = (value_count - filled_count).min(miniblock_size as usize);
            if count == 0 {
                break;
            }
            let mut previous = values[filled_count - 1];
            let miniblock = &mut values[filled_count..][..count];
            unpacker.read_values(source, bit_width, miniblock)?;
            for value in miniblock {
                previous = previous.wrapping_add(min_delta).wrapping_add(*value);
                *value = previous;
            }
            filled_count += count;
            let padding_bytes = (miniblock_size - count as u64) * u64::from(bit_width) / 8;
            if padding_bytes > 0 {
                io::copy(&mut source.take(padding_bytes), &mut io::sink())?;
            }
        }
    }
    Ok(values)
}
