//! Decompresses Snappy's raw format, at two to three times the rate of the `snap` crate.

mod decoder;

use bytes::Bytes;

pub use self::decoder::{
    HISTORY_BYTES, INPUT_PADDING, OUTPUT_PADDING, SnappyDecoder, SnappyError, SnappyInput,
};
use crate::FileResult;

/// No token expands by a larger factor.
const MAX_RATIO: usize = 22;

/// Returns `prefix`, followed by the decompressed `input`.
pub fn decompress(prefix: &[u8], input: &[u8]) -> FileResult<Bytes> {
    let length = snap::raw::decompress_len(input)?;
    if length / MAX_RATIO > input.len() {
        return Err(
            format!("{} bytes of Snappy data cannot expand to {length}", input.len()).into()
        );
    }
    // For a short stream, the space for the history would take more memory than the output.
    if length >= HISTORY_BYTES {
        let start = prefix.len().max(HISTORY_BYTES);
        // The extra byte detects an excess of output.
        let mut output = vec![0; start + length + 1 + OUTPUT_PADDING];
        output[start - prefix.len()..start].copy_from_slice(prefix);
        match decode_stream(input, length, &mut output, start) {
            Ok(end) if end == start + length => {
                return Ok(Bytes::from(output).slice(start - prefix.len()..end));
            }
            Ok(_) => {
                return Err(format!(
                    "Snappy data does not decompress to its stated {length} bytes"
                )
                .into());
            }
            Err(SnappyError::OffsetBeyondHistory) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let mut output = vec![0; prefix.len() + length];
    output[..prefix.len()].copy_from_slice(prefix);
    snap::raw::Decoder::new().decompress(input, &mut output[prefix.len()..])?;
    Ok(output.into())
}

/// Decodes `input`, which states `length`, to `output[start..]`, and returns the end of the output.
fn decode_stream(
    input: &[u8],
    length: usize,
    output: &mut [u8],
    start: usize,
) -> Result<usize, SnappyError> {
    let mut decoder = SnappyDecoder::new(input.len(), length);
    let tokens = &input[1 + input.iter().take_while(|&&byte| byte >= 0x80).count()..];
    // The last bytes serve as the padding of the others, and are then decoded from a padded copy.
    let body_bytes = tokens.len().checked_sub(INPUT_PADDING).ok_or(SnappyError::Truncated)?;
    let body = SnappyInput { buffer: tokens, length: body_bytes, is_last: false };
    let (consumed, position) = decoder.decode(body, output, start)?;
    let buffer = &[&tokens[consumed..], &[0; INPUT_PADDING]].concat();
    let tail = SnappyInput { buffer, length: tokens.len() - consumed, is_last: true };
    Ok(decoder.decode(tail, output, position)?.1)
}
