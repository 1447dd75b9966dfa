//! Determines the compression, format and encoding of a file.

use std::path::Path;

use super::{ReadOptions, Source, csv, ipc, json, lines};
use crate::compression::{Compression, find_unsupported_container};
use crate::{Encoding, FileFormat, FileResult};

/// Data is binary if more than 1 byte in this many is an unusual control character. Uniformly
/// random data has 1 in 15, and UTF-16 about 1 in 2.
const MIN_TEXT_BYTES_PER_CONTROL: usize = 25;
/// Up to this many control characters never make a short file binary.
const MAX_IGNORED_CONTROL_COUNT: usize = 8;
/// A server may compress a file that is already compressed.
const MAX_COMPRESSION_LAYERS: usize = 4;

/// Returns the format of `source`, which afterwards yields uncompressed bytes, and UTF-8 for text.
pub(crate) fn detect_format(
    source: &mut Source,
    path: &Path,
    options: &ReadOptions,
    expected_columns: &[String],
) -> FileResult<FileFormat> {
    decompress(source)?;
    let named_format = options.format.or(FileFormat::from_path(path));
    if options.format.is_none()
        && named_format.is_none_or(FileFormat::is_columnar)
        && let Some(format) = detect_columnar_format(source)?
    {
        return Ok(format);
    }
    if let Some(format) = named_format.filter(|format| format.is_columnar()) {
        return Ok(format);
    }

    let has_utf16_mark = matches!(source.peek_prefix()?, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
    let encoding = options.encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
    if encoding.is_some() || has_utf16_mark && named_format != Some(FileFormat::Bytes) {
        transcode(source, encoding)?;
    }
    source.skip_prefix("\u{FEFF}".as_bytes())?;
    let prefix = source.peek_prefix()?;
    let is_rejected =
        options.rejects_non_text_bytes && named_format.is_none() && has_non_text_bytes(prefix);
    if is_rejected || options.format.is_none() && is_binary(prefix) {
        return Err(
            "file is not Parquet, Arrow or UTF-8 text; to filter it, specify its --format, \
                    such as bytes, or its --encoding, such as utf-16le"
                .into(),
        );
    }
    match named_format {
        None => detect_text_format(source, options, expected_columns),
        // Docker and others write JSON to `.log` files. As lines, such a file would be an error.
        Some(FileFormat::Text)
            if options.format.is_none()
                && expected_columns.iter().any(|name| name != lines::COLUMN) =>
        {
            let format = detect_text_format(source, options, expected_columns)?;
            let is_table = format == FileFormat::Jsonl
                || options.no_header
                || csv::has_header(source, options, expected_columns)?;
            Ok(if is_table { format } else { FileFormat::Text })
        }
        Some(format) => Ok(format),
    }
}

fn decompress(source: &mut Source) -> FileResult<()> {
    for _ in 0..=MAX_COMPRESSION_LAYERS {
        let prefix = source.peek_prefix()?;
        if let Some((name, command)) = find_unsupported_container(prefix) {
            return Err(format!(
                "{name} files are not supported; pipe the content in, as in \
                 `{command} FILE | fletchgen filter -`"
            )
            .into());
        }
        let Some(compression) = Compression::from_magic(prefix) else { return Ok(()) };
        source.add_decoder(|input| compression.create_decoder(input))?;
    }
    Err(format!("file is compressed more than {MAX_COMPRESSION_LAYERS} times").into())
}

fn transcode(source: &mut Source, encoding: Option<&'static Encoding>) -> FileResult<()> {
    let mut builder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    builder.encoding(encoding).bom_override(true);
    Ok(source.add_decoder(|input| Ok(Box::new(builder.build(input))))?)
}

fn detect_columnar_format(source: &mut Source) -> FileResult<Option<FileFormat>> {
    Ok(match source.peek_prefix()? {
        [b'P', b'A', b'R', b'1', ..] => Some(FileFormat::Parquet),
        // An encrypted file, which the reader rejects. Text may also begin with these letters.
        prefix @ [b'P', b'A', b'R', b'E', ..] if is_binary(prefix) => Some(FileFormat::Parquet),
        [b'A', b'R', b'R', b'O', b'W', b'1', ..] => Some(FileFormat::Arrow),
        [0xFF, 0xFF, 0xFF, 0xFF, ..] => Some(FileFormat::Arrows),
        _ => ipc::is_legacy_stream(source)?.then_some(FileFormat::Arrows),
    })
}

fn has_non_text_bytes(prefix: &[u8]) -> bool {
    prefix.contains(&0) || str::from_utf8(prefix).is_err_and(|error| error.error_len().is_some())
}

/// A run of NUL bytes counts as one byte, because a crash or `copytruncate` leaves such runs in
/// logs.
fn is_binary(prefix: &[u8]) -> bool {
    let (mut byte_count, mut control_count, mut previous) = (0, 0, u8::MAX);
    for &byte in prefix.iter().take(Source::MIN_READ_BYTES) {
        if byte != 0 || previous != 0 {
            byte_count += 1;
            // Terminals and Hive put backspace, escape and 0x01 to 0x03 in text.
            control_count += usize::from(matches!(byte, 0 | 0x04..=0x06 | 0x0E..=0x1A));
        }
        previous = byte;
    }
    let is_utf16 = matches!(prefix, [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..]);
    is_utf16
        || control_count > MAX_IGNORED_CONTROL_COUNT
            && control_count * MIN_TEXT_BYTES_PER_CONTROL > byte_count
}

/// Text with no known extension is lines, unless `expected_columns` name a key or a header cell.
fn detect_text_format(
    source: &mut Source,
    options: &ReadOptions,
    expected_columns: &[String],
) -> FileResult<FileFormat> {
    let has_csv_option =
        options.no_header || options.csv_separator.is_some() || options.csv_escape.is_some();
    if has_csv_option {
        return csv::detect_format(source, options, expected_columns);
    }
    if expected_columns.is_empty() {
        return Ok(FileFormat::Text);
    }
    let may_be_lines = expected_columns == [lines::COLUMN];
    if json::starts_with_object(source)? {
        let is_json = !may_be_lines || json::has_key_in_first_object(source, lines::COLUMN)?;
        return Ok(if is_json { FileFormat::Jsonl } else { FileFormat::Text });
    }
    if may_be_lines && !csv::has_name_in_first_row(source, lines::COLUMN)? {
        return Ok(FileFormat::Text);
    }
    csv::detect_format(source, options, expected_columns)
}
