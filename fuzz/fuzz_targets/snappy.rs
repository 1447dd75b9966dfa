//! Decodes arbitrary Snappy tokens, and compares the result with the `snap` crate's.

#![no_main]

use fletchgen_scan::snappy::{HISTORY_BYTES, decompress};

libfuzzer_sys::fuzz_target!(|input: (u16, bool, &[u8])| {
    let (extra_bytes, is_compressible, tokens) = input;
    // A stream that is shorter than the history goes to `snap`, so the fuzzed tokens come before or
    // after a valid stream of that length. Its compression ratio selects the width of the copies.
    let filler = (0..HISTORY_BYTES as u32)
        .map(|index| if is_compressible { index } else { index.pow(2) / 251 } as u8);
    let filler =
        snap::raw::Encoder::new().compress_vec(&Vec::from_iter(filler)).expect("a valid input");
    let (length, filler) = (HISTORY_BYTES + usize::from(extra_bytes % 512), &filler[3..]);
    let header = [length as u8 | 0x80, (length >> 7) as u8 | 0x80, (length >> 14) as u8];
    for stream in [[&header, tokens, filler].concat(), [&header, filler, tokens].concat()] {
        let expected = snap::raw::Decoder::new().decompress_vec(&stream).ok();
        assert!(decompress(&[], &stream).ok().as_deref() == expected.as_deref());
    }
});
