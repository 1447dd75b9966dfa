//! Encodes CSV and TSV. arrow-csv's writer would copy each cell three times.

use std::ops::Range;

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, LargeBinaryArray, RecordBatch};
use arrow_schema::DataType;

use super::JsonValues;
use crate::batch::{Column, get_columns};
use crate::delimiters::{DelimiterScanner, append_range};
use crate::error::add_column_context;
use crate::types::{cast_exact, format_values, is_raw_text, to_printable};
use crate::{FileFormat, FileResult};

#[derive(Clone, Copy)]
pub(super) struct CsvFormat {
    separator: u8,
    quoting: Quoting,
    has_header: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    /// A cell is quoted if it is empty, or contains a separator, a line break or a quote.
    Standard,
    /// A quote needs quoting only at the start of a cell, so that TSV passes through unchanged.
    Minimal,
    Never,
}

impl CsvFormat {
    /// Input that has no header is written with none.
    pub fn new(format: FileFormat, input_format: FileFormat, no_header: bool) -> Self {
        let (separator, quoting) = match (format, input_format) {
            (FileFormat::UnquotedTsv, _) => (b'\t', Quoting::Never),
            (FileFormat::Tsv, FileFormat::Tsv | FileFormat::UnquotedTsv) => {
                (b'\t', Quoting::Minimal)
            }
            (FileFormat::Tsv, _) => (b'\t', Quoting::Standard),
            _ => (b',', Quoting::Standard),
        };
        Self { separator, quoting, has_header: !(no_header && input_format.is_delimited()) }
    }

    pub fn encode_header<'a>(self, names: impl Iterator<Item = &'a String>) -> FileResult<Vec<u8>> {
        // An empty name, which pandas uses for its index, is written without quotes.
        let create_cell = |name: &'a String| {
            (name, LargeBinaryArray::from_iter([Some(name).filter(|name| !name.is_empty())]))
        };
        self.encode_lines(&Vec::from_iter(names.map(create_cell)), usize::from(self.has_header))
    }

    pub fn encode_rows(self, table: &RecordBatch) -> FileResult<Vec<u8>> {
        let names = table.schema_ref().fields().iter().map(|field| field.name());
        let columns = names.zip(get_columns(table)).map(|(name, column)| {
            Ok((name, add_column_context(name, to_printable(column).and_then(format_cells))?))
        });
        self.encode_lines(&columns.collect::<FileResult<Vec<_>>>()?, table.num_rows())
    }

    fn encode_lines(
        self,
        columns: &[(&String, LargeBinaryArray)],
        row_count: usize,
    ) -> FileResult<Vec<u8>> {
        let byte_count: usize =
            columns.iter().map(|(_, cells)| get_value_range(cells).len() + row_count).sum();
        let mut text = Vec::with_capacity(byte_count + byte_count / 16);
        let mut writers =
            Vec::from_iter(columns.iter().map(|(_, cells)| CellWriter::new(cells, self)));
        let (all_indices, sparse_rows) =
            (Vec::from_iter(0..columns.len()), list_sparse_rows(columns, row_count));
        for row in 0..row_count {
            let (start, mut previous_index) = (text.len(), 0);
            for &index in sparse_rows.as_ref().map_or(&all_indices, |rows| &rows[row]) {
                match index - std::mem::replace(&mut previous_index, index) {
                    0 => {}
                    1 => text.push(self.separator),
                    separator_count => text.resize(text.len() + separator_count, self.separator),
                }
                if !writers[index].append_cell(row, &mut text) {
                    let cause = "a value contains a tab or a line break, which unquoted TSV \
                                 cannot represent; write TSV or CSV";
                    return add_column_context(columns[index].0, Err(cause.into()));
                }
            }
            text.resize(
                text.len() + columns.len().saturating_sub(previous_index + 1),
                self.separator,
            );
            if self.quoting != Quoting::Never {
                self.quote_blank_row(&mut text, start);
            }
            text.push(b'\n');
        }
        Ok(text)
    }

    /// Quotes the first non-empty cell of the row at `start` if the row has only white space, or
    /// is an empty line, because readers skip such a row.
    #[inline(always)]
    fn quote_blank_row(self, text: &mut Vec<u8>, start: usize) {
        if text[start..].iter().all(|&byte| byte == self.separator || byte.is_ascii_whitespace()) {
            let offset = text[start..].iter().position(|&byte| byte != self.separator);
            if let Some(cell_start) =
                offset.map(|offset| start + offset).or((text.len() == start).then_some(start))
            {
                let length =
                    text[cell_start..].iter().take_while(|&&byte| byte != self.separator).count();
                text.insert(cell_start + length, b'"');
                text.insert(cell_start, b'"');
            }
        }
    }
}

/// Returns the indices of each row's non-null columns, if nearly all cells are null. JSON with many
/// distinct keys produces such a table, in which visiting each cell would miss the cache.
fn list_sparse_rows(
    columns: &[(&String, LargeBinaryArray)],
    row_count: usize,
) -> Option<Vec<Vec<usize>>> {
    const MIN_CELLS_PER_VALUE: usize = 8;
    let value_count: usize =
        columns.iter().map(|(_, cells)| row_count.saturating_sub(cells.null_count())).sum();
    (value_count * MIN_CELLS_PER_VALUE < columns.len() * row_count).then(|| {
        let mut rows = vec![Vec::new(); row_count];
        for (index, (_, cells)) in columns.iter().enumerate() {
            match cells.nulls() {
                Some(nulls) => nulls.valid_indices().for_each(|row| rows[row].push(index)),
                None => rows.iter_mut().for_each(|row| row.push(index)),
            }
        }
        rows
    })
}

/// Writes the cells of one column in row order.
struct CellWriter<'a> {
    cells: &'a LargeBinaryArray,
    quoting: Quoting,
    /// Finds the bytes that need quoting. Most cells end before the next such byte.
    scanner: DelimiterScanner<'a, 4>,
    next_special_offset: usize,
}

impl<'a> CellWriter<'a> {
    fn new(cells: &'a LargeBinaryArray, CsvFormat { separator, quoting, .. }: CsvFormat) -> Self {
        let range = get_value_range(cells);
        let quote = if quoting == Quoting::Standard { b'"' } else { separator };
        let mut scanner = DelimiterScanner::new(
            &cells.value_data()[..range.end],
            [separator, quote, b'\n', b'\r'],
            0,
        );
        Self { cells, quoting, next_special_offset: scanner.find_next(range.start), scanner }
    }

    /// Returns false if the cell needs quotes and the format has none.
    #[inline(always)]
    fn append_cell(&mut self, row: usize, text: &mut Vec<u8>) -> bool {
        let (offsets, values) = (self.cells.value_offsets(), self.scanner.text);
        let (start, end) = (offsets[row] as usize, offsets[row + 1] as usize);
        if self.next_special_offset < start {
            self.next_special_offset = self.scanner.find_next(start);
        }
        let has_special_byte = self.next_special_offset < end;
        match self.quoting {
            _ if self.cells.is_null(row) => {}
            Quoting::Never if has_special_byte => return false,
            Quoting::Standard | Quoting::Minimal if has_special_byte || start == end => {
                append_quoted(&values[start..end], text)
            }
            Quoting::Minimal if values[start] == b'"' => append_quoted(&values[start..end], text),
            _ => append_range::<32>(text, values, start..end),
        }
        true
    }
}

fn get_value_range(cells: &LargeBinaryArray) -> Range<usize> {
    cells.value_offsets()[0] as usize..cells.value_offsets()[cells.len()] as usize
}

fn append_quoted(cell: &[u8], text: &mut Vec<u8>) {
    text.push(b'"');
    let mut start = 0;
    for quote_offset in memchr::memchr_iter(b'"', cell) {
        text.extend_from_slice(&cell[start..=quote_offset]);
        start = quote_offset;
    }
    text.extend_from_slice(&cell[start..]);
    text.push(b'"');
}

/// Returns the text of each value of a printable `column`. A nested value is JSON.
pub(super) fn format_cells(column: Column) -> FileResult<LargeBinaryArray> {
    let (field, array) = &column;
    let text = match array.data_type() {
        DataType::Utf8 => cast_exact(array, &DataType::Binary)?,
        data_type if data_type.is_string() || is_raw_text(field) => array.clone(),
        data_type if data_type.is_nested() => {
            let (mut values, mut cells, mut json) =
                (JsonValues::new(&column)?, LargeBinaryBuilder::new(), Vec::new());
            for row in 0..array.len() {
                json.clear();
                values.append(row, &mut json);
                cells.append_option(array.is_valid(row).then_some(&json));
            }
            return Ok(cells.finish());
        }
        _ => format_values(array)?,
    };
    Ok(cast_exact(&text, &DataType::LargeBinary)?.as_binary().clone())
}
