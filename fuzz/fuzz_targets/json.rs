//! Reads arbitrary bytes as JSON. The input's length selects the output format.

#![no_main]

use fletchgen_scan::{FileFormat, ReadOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = ReadOptions { format: Some(FileFormat::Jsonl), ..ReadOptions::default() };
    let output_format = [FileFormat::Jsonl, FileFormat::Csv, FileFormat::Arrows][bytes.len() % 3];
    fletchgen_fuzz::scan_file(bytes, &options, output_format);
});
