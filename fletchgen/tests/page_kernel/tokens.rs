//! Random token streams, which contain forms and alignments that no compressor emits.

use fastrand::Rng;
use fletchgen_runtime::kernel::PageCodec;

/// A literal, followed by a copy unless the sequence is the last.
struct Sequence {
    literal: Vec<u8>,
    /// The offset and the length.
    copy: Option<(usize, usize)>,
}

/// Returns a number from `1..=limit`, for a random element of `limits`.
fn choose_size(rng: &mut Rng, limits: &[usize]) -> usize {
    let limit = limits[rng.usize(..limits.len())];
    rng.usize(1..=limit)
}

/// Returns sequences that produce `size` bytes, of which the first are `prefix`.
fn generate_sequences(rng: &mut Rng, prefix: &[u8], size: usize, min_copy: usize) -> Vec<Sequence> {
    let (mut sequences, mut position, mut literal) = (Vec::new(), 0, prefix.to_vec());
    loop {
        let literal_length = match rng.u8(..100) {
            0..45 => 0,
            45..98 => choose_size(rng, &[2, 8, 8, 20]),
            _ => choose_size(rng, &[70, 300, 1200]),
        };
        let literal_length = literal_length.min(size - position - literal.len());
        literal.extend((0..literal_length).map(|_| rng.u8(..)));
        position += literal.len();
        let length = choose_size(rng, &[4, 8, 12, 12, 20, 20, 36, 70, 70, 600]).max(min_copy);
        if position + length > size {
            literal.extend((position..size).map(|_| rng.u8(..)));
            sequences.push(Sequence { literal, copy: None });
            return sequences;
        }
        let max_offset = position.min(u16::MAX.into());
        let offset = match rng.u8(..20) {
            0 => max_offset,
            _ => choose_size(rng, &[4, 18, 40, 70, 2100, max_offset]).min(max_offset),
        };
        position += length;
        sequences
            .push(Sequence { literal: std::mem::take(&mut literal), copy: Some((offset, length)) });
    }
}

/// Encodes each length and offset in its shortest form, or occasionally in a longer form.
fn encode_snappy(rng: &mut Rng, sequences: &[Sequence], size: usize) -> Vec<u8> {
    let (mut block, mut remaining) = (Vec::new(), size);
    while remaining >= 0x80 {
        block.push(remaining as u8 | 0x80);
        remaining >>= 7;
    }
    block.push(remaining as u8);
    for Sequence { literal, copy } in sequences {
        let split_index = if rng.u8(..10) == 0 { rng.usize(..=literal.len()) } else { 0 };
        for part in <[_; 2]>::from(literal.split_at(split_index)) {
            let Some(length) = part.len().checked_sub(1) else { continue };
            if length < 60 && rng.u8(..20) > 0 {
                block.push((length as u8) << 2);
            } else {
                let byte_count = rng.usize(1 + length.max(1).ilog2() as usize / 8..=4);
                block.push((59 + byte_count as u8) << 2);
                block.extend(&length.to_le_bytes()[..byte_count]);
            }
            block.extend(part);
        }
        let (offset, mut remaining) = copy.unwrap_or_default();
        while remaining > 0 {
            let length = remaining.min(64) as u8;
            remaining -= usize::from(length);
            if (4..12).contains(&length) && offset < 2048 && rng.u8(..5) > 0 {
                block.extend([((offset >> 8) as u8) << 5 | (length - 4) << 2 | 1, offset as u8]);
            } else {
                let (tag, byte_count) = if rng.u8(..20) == 0 { (3, 4) } else { (2, 2) };
                block.push((length - 1) << 2 | tag);
                block.extend(&offset.to_le_bytes()[..byte_count]);
            }
        }
    }
    block
}

fn encode_lz4(sequences: &[Sequence]) -> Vec<u8> {
    let append_extension = |block: &mut Vec<u8>, length: usize| {
        if let Some(excess) = length.checked_sub(15) {
            block.extend(std::iter::repeat_n(255, excess / 255).chain([(excess % 255) as u8]));
        }
    };
    let mut block = Vec::new();
    for Sequence { literal, copy } in sequences {
        let match_length = copy.map_or(0, |(_, length)| length - 4);
        block.push((literal.len().min(15) << 4 | match_length.min(15)) as u8);
        append_extension(&mut block, literal.len());
        block.extend(literal);
        if let Some((offset, _)) = copy {
            block.extend((*offset as u16).to_le_bytes());
            append_extension(&mut block, match_length);
        }
    }
    block
}

/// Returns a block that decompresses to `size` random bytes, of which the first are `prefix`.
pub fn generate_block(rng: &mut Rng, codec: PageCodec, prefix: &[u8], size: usize) -> Vec<u8> {
    match codec {
        PageCodec::Uncompressed => {
            prefix.iter().copied().chain((prefix.len()..size).map(|_| rng.u8(..))).collect()
        }
        PageCodec::Snappy => {
            let sequences = generate_sequences(rng, prefix, size, 1);
            encode_snappy(rng, &sequences, size)
        }
        PageCodec::Lz4Raw => encode_lz4(&generate_sequences(rng, prefix, size, 4)),
    }
}
