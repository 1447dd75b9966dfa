//! Serial framing, as in `fletchgen_board_pkg.vhd`: a payload and its CRC-32, escaped and delimited
//! by flag bytes.

/// The frame delimiter.
pub(super) const FLAG: u8 = 0x7E;
const ESCAPE: u8 = 0x7D;
const ESCAPED_BIT: u8 = 0x20;

/// Encodes `payload` as a frame. The leading flag terminates any partial frame that the board has
/// received.
pub(super) fn encode_frame(payload: &[u8]) -> Vec<u8> {
    let mut encoded = vec![FLAG];
    for &byte in payload.iter().chain(&crc32fast::hash(payload).to_le_bytes()) {
        match byte {
            FLAG | ESCAPE => encoded.extend([ESCAPE, byte ^ ESCAPED_BIT]),
            _ => encoded.push(byte),
        }
    }
    encoded.push(FLAG);
    encoded
}

/// Decodes the bytes between two flags. Returns `None` if the frame is truncated or its CRC is
/// wrong.
pub(super) fn decode_frame(encoded: &[u8]) -> Option<Vec<u8>> {
    let (mut bytes, mut frame) = (encoded.iter(), Vec::new());
    while let Some(&byte) = bytes.next() {
        frame.push(if byte == ESCAPE { bytes.next()? ^ ESCAPED_BIT } else { byte });
    }
    let (payload, crc) = frame.split_last_chunk()?;
    (crc32fast::hash(payload).to_le_bytes() == *crc).then(|| payload.to_vec())
}
