//! Reads arbitrary bytes as an Arrow IPC file or stream.

#![no_main]

use fletchgen_scan::{FileFormat, ReadOptions};

libfuzzer_sys::fuzz_target!(init: fletchgen_fuzz::ignore_decoder_panics(), |bytes: &[u8]| {
    let format = if bytes.starts_with(b"ARROW1") { FileFormat::Arrow } else { FileFormat::Arrows };
    let options = ReadOptions { format: Some(format), ..ReadOptions::default() };
    fletchgen_fuzz::scan_file(bytes, &options, FileFormat::Arrows);
});
