//! Reads arbitrary bytes as a Parquet file.

#![no_main]

use fletchgen_scan::{FileFormat, ReadOptions};

libfuzzer_sys::fuzz_target!(init: fletchgen_fuzz::ignore_decoder_panics(), |bytes: &[u8]| {
    let options = ReadOptions { format: Some(FileFormat::Parquet), ..ReadOptions::default() };
    fletchgen_fuzz::scan_file(bytes, &options, FileFormat::Arrows);
});
