//! CSV and TSV. Every cell is text as it was written, and an empty cell is an empty string.

mod cells;
mod decode;
mod header;

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema};

use self::cells::Dialect;
use self::decode::Decoder;
use self::header::{Header, detect_header, parse_samples};
use super::{FileReader, ReadOptions, ReadPlan, Source, Split, get_block_bytes};
use crate::schema::{FileSchema, is_same_header_name};
use crate::{FileFormat, FileResult, Stream};

struct CsvReader {
    source: Source,
    header: Header,
    fields: Fields,
    has_invalid_header: bool,
}

pub(super) fn open(
    mut source: Source,
    format: FileFormat,
    options: &ReadOptions,
    expected_columns: &[String],
) -> FileResult<(Box<dyn FileReader>, FileSchema)> {
    source.detect_line_terminator()?;
    let (block, dialect) = (source.sample_lines()?, Dialect::new(format, options));
    let samples = parse_samples(&block.bytes, dialect, options);
    let header = detect_header(&samples, options, expected_columns)?;
    // With no header, the file is empty or its first row is malformed, which decoding reports.
    let header = header.unwrap_or_else(|| Header {
        dialect,
        names: expected_columns.to_vec(),
        is_quoted: false,
        end: 0,
    });
    let fields =
        Fields::from_iter(header.names.iter().map(|name| Field::new(name, DataType::Utf8, true)));
    let mut schema = FileSchema::new(format, Schema::new(fields.clone()).into());

    let has_invalid_header =
        header.names.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER))
            && str::from_utf8(&block.bytes[..header.end]).is_err();
    let lacks_column =
        expected_columns.iter().any(|name| !matches!(schema.find(name), Ok(Some(_))));
    let offsets = samples
        .iter()
        .filter(|_| lacks_column)
        .filter_map(|sample| sample.find_row_offset(expected_columns));
    schema.missing_column_help = match offsets.min() {
        _ if options.no_header || !lacks_column && !has_invalid_header => None,
        _ if has_invalid_header => Some("the header is not valid UTF-8; specify --encoding".into()),
        Some(offset) if offset >= header.end => {
            let line_number = block.get_line_numbers([offset])[0];
            Some(format!("if line {line_number} is the header, delete the lines above it"))
        }
        _ => Some("if the file has no header, specify --no-header and a column number".into()),
    };
    schema.is_empty = block.bytes.trim_ascii().is_empty()
        && source.peek(block.bytes.len() + 1)?.len() == block.bytes.len();
    source.skip(header.end);
    Ok((Box::new(CsvReader { source, header, fields, has_invalid_header }), schema))
}

/// Returns TSV if tabs separate the cells of `source`, and otherwise CSV.
pub(super) fn detect_format(
    source: &mut Source,
    options: &ReadOptions,
    expected_columns: &[String],
) -> FileResult<FileFormat> {
    let header = sample_header(source, options, expected_columns)?;
    let has_tabs = header.is_some_and(|header| header.dialect.separator == b'\t');
    Ok(if has_tabs { FileFormat::Tsv } else { FileFormat::Csv })
}

/// Returns whether `source` has a header with several names, among them one of `expected_columns`.
pub(super) fn has_header(
    source: &mut Source,
    options: &ReadOptions,
    expected_columns: &[String],
) -> FileResult<bool> {
    let is_expected =
        |name: &String| expected_columns.iter().any(|expected| is_same_header_name(name, expected));
    let header = sample_header(source, options, expected_columns)?;
    Ok(header.is_some_and(|header| header.names.len() > 1 && header.names.iter().any(is_expected)))
}

fn sample_header(
    source: &mut Source,
    options: &ReadOptions,
    expected_columns: &[String],
) -> FileResult<Option<Header>> {
    let block = source.sample_lines()?;
    let samples = parse_samples(&block.bytes, Dialect::new(FileFormat::Csv, options), options);
    detect_header(&samples, options, expected_columns)
}

/// Returns whether the first line of `source` is a header with the cell `name`. A line such as
/// `error, line, 3` above rows of the same width may be a header or a sentence, which is an error.
pub(super) fn has_name_in_first_row(source: &mut Source, name: &str) -> FileResult<bool> {
    // Most text fails this test on its first line, so a slow pipe is not read ahead.
    let find_first_line = |bytes: &[u8]| {
        memchr::memchr2(b'\n', b'\r', bytes).map(|end| bytes[..end].to_ascii_lowercase())
    };
    let first_line = source.peek_until(find_first_line)?;
    if first_line.is_some_and(|line| memchr::memmem::find(&line, name.as_bytes()).is_none()) {
        return Ok(false);
    }
    let (block, options) = (source.sample_lines()?, ReadOptions::default());
    for sample in parse_samples(&block.bytes, Dialect::new(FileFormat::Csv, &options), &options) {
        let names = sample.get_first_row_names();
        if !sample.dialect.is_spaced && names.iter().any(|cell| cell == name) {
            return Ok(true);
        }
        if sample.is_rectangular() && names.iter().any(|cell| is_same_header_name(cell, name)) {
            return Err(format!(
                "the first line may be text or a header with the column {name:?}; specify --format \
                 text or --format csv"
            )
            .into());
        }
    }
    Ok(false)
}

impl FileReader for CsvReader {
    fn into_splits(self: Box<Self>, plan: Arc<ReadPlan>) -> FileResult<Stream<Split>> {
        let Self { source, header, fields, has_invalid_header } = *self;
        let mut names = plan.row_columns.iter().flatten().map(|column| &header.names[column.index]);
        if has_invalid_header
            && let Some(name) = names.find(|name| name.contains(char::REPLACEMENT_CHARACTER))
        {
            return Err(
                format!("column name {name:?} is not valid UTF-8; specify --encoding").into()
            );
        }
        let block_bytes = get_block_bytes(plan.get_root_indices().len());
        let (dialect, decoder) = (header.dialect, Arc::new(Decoder::new(&header, fields, plan)));
        let blocks = source.into_blocks(block_bytes, move |bytes| dialect.find_rows_end(bytes));
        Ok(Box::new(blocks.map(move |block| {
            let (block, decoder) = (block?, decoder.clone());
            Ok(Split::from_batch(block.bytes.len(), move |_| decoder.decode(&block)))
        })))
    }
}
