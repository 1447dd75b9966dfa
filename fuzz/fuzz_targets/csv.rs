//! Reads arbitrary bytes as CSV or TSV. The input's length selects the options.

#![no_main]

use fletchgen_scan::{FileFormat, ReadOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let format = [FileFormat::Csv, FileFormat::Tsv, FileFormat::UnquotedTsv][bytes.len() % 3];
    let csv_escape = bytes.len().is_multiple_of(5).then_some(b'\\');
    let options = ReadOptions { format: Some(format), csv_escape, ..ReadOptions::default() };
    let output_format = [format, FileFormat::Jsonl][bytes.len() % 2];
    fletchgen_fuzz::scan_file(bytes, &options, output_format);
});
