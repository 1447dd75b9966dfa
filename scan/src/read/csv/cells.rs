//! Splits CSV into cells without copying.
//!
//! The `csv` crate cannot find the end of a row without parsing all earlier rows, which would limit
//! a file to one core. It also accepts a quote that is never closed, and so drops rows silently.

use std::ops::Range;

use memchr::{memchr, memchr2, memrchr2};

use crate::delimiters::{DelimiterScanner, append_range};
use crate::{FileFormat, ReadOptions};

const QUOTE: u8 = b'"';

/// The syntax of a file's cells.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub separator: u8,
    /// Whether one space after a separator belongs to the separator.
    pub is_spaced: bool,
    pub quoting: Quoting,
    /// The byte that escapes a quote or, within quotes, itself. It may be the quote.
    pub escape: u8,
}

/// The meaning of a quote at the start of a cell. Many programs write TSV with no quoting.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    Enabled,
    Ambiguous,
    Disabled,
}

pub(super) struct Cell {
    /// The content, without the enclosing quotes.
    pub range: Range<usize>,
    pub is_quoted: bool,
    has_escapes: bool,
}

impl Cell {
    pub fn is_blank(&self, source: &[u8]) -> bool {
        source[self.range.clone()].iter().all(u8::is_ascii_whitespace)
    }
}

/// Invalid quoting in the cell that starts at `offset`.
#[derive(Debug, thiserror::Error)]
pub(super) enum QuoteError {
    #[error(
        "a quote is never closed; specify --csv-escape '\\' if a backslash escapes quotes, or \
         --format unquoted-tsv for TSV in which quotes are text"
    )]
    Unclosed { offset: usize },
    #[error(
        "text follows a closing quote; double a quote inside a cell, as in \"5\"\" disk\", or specify \
         --csv-escape '\\' if a backslash escapes quotes"
    )]
    TextAfterQuote { offset: usize },
}

impl QuoteError {
    pub fn offset(&self) -> usize {
        let (Self::Unclosed { offset } | Self::TextAfterQuote { offset }) = *self;
        offset
    }
}

impl Dialect {
    /// Returns the default dialect of `format`, with the separator and the escape of `options`.
    pub fn new(format: FileFormat, options: &ReadOptions) -> Self {
        let (separator, quoting) = match format {
            FileFormat::Tsv => (b'\t', Quoting::Ambiguous),
            FileFormat::UnquotedTsv => (b'\t', Quoting::Disabled),
            _ => (b',', Quoting::Enabled),
        };
        let separator = options.csv_separator.unwrap_or(separator);
        Self { separator, is_spaced: false, quoting, escape: options.csv_escape.unwrap_or(QUOTE) }
    }

    /// Appends the unescaped content of `cell` to `output`.
    #[inline(always)]
    pub fn append_text(self, cell: &Cell, source: &[u8], output: &mut Vec<u8>) {
        if cell.has_escapes {
            self.append_unescaped(&source[cell.range.clone()], cell.is_quoted, output);
        } else {
            append_range::<64>(output, source, cell.range.clone());
        }
    }

    fn append_unescaped(self, mut text: &[u8], is_quoted: bool, output: &mut Vec<u8>) {
        if !is_quoted && self.has_literal_escape(text) {
            return output.extend_from_slice(text);
        }
        while let Some(offset) = memchr2(QUOTE, self.escape, text) {
            let is_escape = matches!(text[offset..], [first, second, ..]
                if (is_quoted || first == self.escape) && (second == QUOTE || second == first));
            let literal_offset = offset + usize::from(is_escape);
            output.extend_from_slice(&text[..offset]);
            output.push(text[literal_offset]);
            text = &text[literal_offset + 1..];
        }
        output.extend_from_slice(text);
    }

    /// Returns whether `text` has an escape byte that escapes nothing. Spark leaves an unquoted
    /// cell unchanged, while Python escapes every backslash and quote in it.
    fn has_literal_escape(self, mut text: &[u8]) -> bool {
        while let Some(offset) = memchr(self.escape, text) {
            match text[offset + 1..].split_first() {
                Some((&next, rest)) if next == QUOTE || next == self.escape => text = rest,
                _ => return true,
            }
        }
        false
    }

    /// Returns the length of the complete rows at the start of `bytes`. Only quotes are parsed.
    pub fn find_rows_end(self, bytes: &[u8]) -> usize {
        let (mut rows_end, mut offset) = (0, 0);
        loop {
            let quote_offset =
                memchr(QUOTE, &bytes[offset..]).map_or(bytes.len(), |index| offset + index);
            let terminator = memrchr2(b'\n', b'\r', &bytes[offset..quote_offset]);
            rows_end = terminator.map_or(rows_end, |index| offset + index + 1);
            if quote_offset == bytes.len() {
                return rows_end;
            }
            let is_opening =
                self.quoting != Quoting::Disabled && self.is_cell_start(&bytes[..quote_offset]);
            offset = match is_opening.then(|| self.parse_quoted_cell(bytes, quote_offset)) {
                Some(Ok(cell)) => cell.range.end + 1,
                Some(Err(QuoteError::Unclosed { .. })) => return rows_end,
                Some(Err(QuoteError::TextAfterQuote { .. })) | None => quote_offset + 1,
            };
        }
    }

    fn is_cell_start(self, preceding: &[u8]) -> bool {
        preceding.last().is_none_or(|&last| self.is_cell_end(last))
            || self.is_spaced && preceding.ends_with(&[self.separator, b' '])
    }

    fn is_cell_end(self, byte: u8) -> bool {
        byte == self.separator || byte == b'\n' || byte == b'\r'
    }

    /// Parses the cell whose opening quote is at `start`.
    fn parse_quoted_cell(self, bytes: &[u8], start: usize) -> Result<Cell, QuoteError> {
        let (mut offset, mut has_escapes) = (start + 1, false);
        loop {
            let index = memchr2(QUOTE, self.escape, &bytes[offset..]);
            offset += index.ok_or(QuoteError::Unclosed { offset: start })?;
            match bytes[offset..] {
                [first, second, ..] if second == QUOTE || second == first => {
                    (offset, has_escapes) = (offset + 2, true);
                }
                [QUOTE, next, ..] if !self.is_cell_end(next) => {
                    return Err(QuoteError::TextAfterQuote { offset: start });
                }
                [QUOTE, ..] => {
                    return Ok(Cell { range: start + 1..offset, is_quoted: true, has_escapes });
                }
                _ => offset += 1,
            }
        }
    }

    /// Returns the cell at `start`, and the offset of the byte that ends it.
    #[inline(always)]
    fn parse_cell(
        self,
        scanner: &mut DelimiterScanner<3>,
        start: usize,
    ) -> Result<(Cell, usize), QuoteError> {
        let bytes = scanner.text;
        if bytes.get(start) == Some(&QUOTE) && self.quoting != Quoting::Disabled {
            match self.parse_quoted_cell(bytes, start) {
                Ok(cell @ Cell { range: Range { end, .. }, .. }) => return Ok((cell, end + 1)),
                Err(QuoteError::TextAfterQuote { .. }) if self.separator == b'\t' => {}
                Err(error) => return Err(error),
            }
        }
        let end = scanner.find_next(start);
        Ok((Cell { range: start..end, is_quoted: false, has_escapes: self.escape != QUOTE }, end))
    }

    /// Parses the first row at or after `offset` into `cells`, and returns the range of that row.
    /// Rows that contain only separators and white space are skipped.
    pub fn parse_row(
        self,
        bytes: &[u8],
        mut offset: usize,
        cells: &mut Vec<Cell>,
    ) -> Result<Option<Range<usize>>, QuoteError> {
        let mut scanner = DelimiterScanner::new(bytes, [self.separator, b'\n', b'\r'], 0);
        while offset < bytes.len() {
            let start = offset;
            cells.clear();
            loop {
                let (cell, end) = self.parse_cell(&mut scanner, offset)?;
                cells.push(cell);
                offset = bytes.len().min(end + 1);
                if bytes.get(end) != Some(&self.separator) {
                    break;
                }
                offset += usize::from(self.is_spaced && bytes.get(offset) == Some(&b' '));
            }
            if cells.iter().any(|cell| cell.is_quoted || !cell.is_blank(bytes)) {
                return Ok(Some(start..offset));
            }
        }
        Ok(None)
    }
}
