//! Finds the separator and the header in the first lines of a table.
//!
//! The header is the first row that names an expected column, and only that row determines which
//! bytes can be the separator. The rows below the header never affect its position.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use super::cells::{Cell, Dialect};
use crate::schema::is_same_header_name;
use crate::{FileResult, ReadOptions};

const SEPARATORS: [u8; 4] = *b",;\t|";
const MAX_SAMPLE_ROW_COUNT: usize = 100;
/// More non-blank rows than this above the header are data, not a title.
const MAX_TITLE_ROW_COUNT: usize = 10;

pub(super) struct Header {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// Whether every name is quoted, which shows that quotes do not distinguish empty from null.
    pub is_quoted: bool,
    /// The offset of the first data row.
    pub end: usize,
}

/// The first rows of a file under one dialect, as far as they are well formed.
pub(super) struct Sample<'a> {
    bytes: &'a [u8],
    pub dialect: Dialect,
    rows: Vec<Row>,
}

struct Row {
    cells: Vec<Cell>,
    /// The number of cells up to the last one that is not blank.
    filled_count: usize,
    range: Range<usize>,
}

/// Returns the samples for each possible separator, the default first.
pub(super) fn parse_samples<'a>(
    bytes: &'a [u8],
    default: Dialect,
    options: &ReadOptions,
) -> Vec<Sample<'a>> {
    let (start, separators) = match bytes {
        // Excel states the separator in this form.
        [b's', b'e', b'p', b'=', separator @ ..0x80, b'\r' | b'\n', ..] => (6, vec![*separator]),
        _ if options.csv_separator.is_some() => (0, vec![default.separator]),
        _ => {
            let others = SEPARATORS.into_iter().filter(|&other| other != default.separator);
            (0, [default.separator].into_iter().chain(others).collect())
        }
    };
    let parse_sample = |separator| Sample::parse(bytes, start, Dialect { separator, ..default });
    separators.into_iter().map(parse_sample).collect()
}

/// Returns the header, unless the file is empty or its first row is malformed.
pub(super) fn detect_header(
    samples: &[Sample],
    options: &ReadOptions,
    expected_columns: &[String],
) -> FileResult<Option<Header>> {
    match options.no_header {
        true => create_numbered_header(samples, expected_columns),
        false => Ok(find_header(samples, expected_columns)),
    }
}

fn find_header(samples: &[Sample], expected_columns: &[String]) -> Option<Header> {
    let locate_title = |(rank, sample): (usize, &Sample)| {
        let first_index = sample.find_row(expected_columns, MAX_TITLE_ROW_COUNT + 1)?;
        let index = sample.skip_title_with_column_name(first_index, rank == 0, expected_columns);
        sample.is_title(index).then_some((rank, first_index, index))
    };
    let mut candidates = Vec::from_iter(samples.iter().enumerate().filter_map(locate_title));
    if candidates.is_empty() {
        let ranks = (0..samples.len()).filter(|&rank| !samples[rank].rows.is_empty());
        candidates.extend(ranks.map(|rank| (rank, 0, 0)));
        // A caller that only reads the schema may expect no column.
        let mut rows = samples[0].rows.iter().take(MAX_TITLE_ROW_COUNT + 1);
        let title_row_count = rows.position(|row| row.filled_count > 1);
        if let Some(index @ 1..) = title_row_count.filter(|_| expected_columns.is_empty()) {
            candidates.push((0, 0, index));
        }
    }
    let (rank, _, index) = candidates.into_iter().max_by_key(|&(rank, first_index, index)| {
        let sample = &samples[rank];
        let has_several_columns = sample.rows[index].filled_count > 1;
        (
            Reverse(first_index),
            has_several_columns,
            sample.count_matching_rows(index),
            Reverse(rank),
        )
    })?;
    Some(samples[rank].create_header(index))
}

/// Returns numbered columns for a file that has no header. With no header to show the separator,
/// exactly one separator must divide the rows evenly.
fn create_numbered_header(
    samples: &[Sample],
    expected_columns: &[String],
) -> FileResult<Option<Header>> {
    let mut candidates = Vec::from_iter(samples.iter().filter(|sample| sample.is_rectangular()));
    if let Some(tabs) = candidates.iter().find(|sample| sample.dialect.separator == b'\t') {
        candidates = vec![tabs];
    }
    let default = &samples[0];
    let needs_several_columns = expected_columns.iter().any(|name| name != "1");
    let sample = match candidates[..] {
        [] => default,
        [only] if std::ptr::eq(only, default) || needs_several_columns => only,
        [only] if only.dialect.separator == b'\t' => only,
        _ => {
            let mut others = candidates.iter().filter(|&&sample| !std::ptr::eq(sample, default));
            let separator = char::from(others.next().unwrap_or(&default).dialect.separator);
            return Err(format!(
                "every row has the same number of {separator:?}, which may or may not separate \
                 the cells; specify --csv-separator"
            )
            .into());
        }
    };
    let is_spaced = sample.dialect.is_spaced && sample.rows.iter().all(|row| sample.is_spaced(row));
    Ok(sample.rows.first().map(|row| Header {
        dialect: Dialect { is_spaced, ..sample.dialect },
        names: (1..=row.cells.len()).map(|number| number.to_string()).collect(),
        is_quoted: row.cells.iter().all(|cell| cell.is_quoted),
        end: row.range.start,
    }))
}

impl<'a> Sample<'a> {
    /// Parses with spaces after the separators if that is how the widest early row is written.
    fn parse(bytes: &'a [u8], start: usize, dialect: Dialect) -> Self {
        let spaced = Self::parse_rows(
            bytes,
            start,
            Dialect { is_spaced: true, ..dialect },
            MAX_TITLE_ROW_COUNT + 1,
        );
        let widest = spaced.rows.iter().min_by_key(|row| Reverse(row.filled_count));
        let is_spaced = widest.is_some_and(|row| spaced.is_spaced(row));
        Self::parse_rows(bytes, start, Dialect { is_spaced, ..dialect }, MAX_SAMPLE_ROW_COUNT)
    }

    fn parse_rows(
        bytes: &'a [u8],
        mut offset: usize,
        dialect: Dialect,
        max_row_count: usize,
    ) -> Self {
        let (mut rows, mut cells) = (Vec::new(), Vec::new());
        while rows.len() < max_row_count
            && let Ok(Some(range)) = dialect.parse_row(bytes, offset, &mut cells)
        {
            offset = range.end;
            let last_filled = cells.iter().rposition(|cell| !cell.is_blank(bytes));
            let filled_count = last_filled.map_or(0, |index| index + 1);
            rows.push(Row { cells: std::mem::take(&mut cells), filled_count, range });
        }
        Self { bytes, dialect, rows }
    }

    /// Returns whether a space follows every separator of `row`.
    fn is_spaced(&self, row: &Row) -> bool {
        let is_after_space =
            |cell: &Cell| self.bytes[cell.range.start - 1 - usize::from(cell.is_quoted)] == b' ';
        self.dialect.separator != b' '
            && row.filled_count > 1
            && row.cells[1..row.filled_count].iter().all(is_after_space)
    }

    fn get_names(&self, row: &Row) -> impl Iterator<Item = String> {
        row.cells.iter().map(|cell| {
            let mut text = Vec::new();
            self.dialect.append_text(cell, self.bytes, &mut text);
            String::from_utf8_lossy(&text).trim().to_owned()
        })
    }

    fn has_any_name(&self, row: &Row, names: &[String]) -> bool {
        self.get_names(row).any(|cell| names.iter().any(|name| is_same_header_name(&cell, name)))
    }

    /// Returns the index of the first of `max_row_count` rows that has one of `names` as a cell.
    fn find_row(&self, names: &[String], max_row_count: usize) -> Option<usize> {
        self.rows
            .iter()
            .take(max_row_count)
            .position(|row| !names.is_empty() && self.has_any_name(row, names))
    }

    /// Returns the offset of the first row that has one of `names` as a cell.
    pub fn find_row_offset(&self, names: &[String]) -> Option<usize> {
        Some(self.rows[self.find_row(names, MAX_SAMPLE_ROW_COUNT)?].range.start)
    }

    /// Returns the cells of the first row if it has several, without surrounding spaces.
    pub fn get_first_row_names(&self) -> Vec<String> {
        let row = self.rows.first().filter(|row| row.filled_count > 1);
        row.map(|row| self.get_names(row).collect()).unwrap_or_default()
    }

    /// Returns whether all rows have the same number of cells, and that number exceeds 1.
    pub fn is_rectangular(&self) -> bool {
        let width = self.rows.first().map_or(0, |row| row.cells.len());
        width > 1 && self.rows.iter().all(|row| row.cells.len() == width)
    }

    /// Returns `index + 1` if row `index` is a one-cell title that equals a name of the header
    /// directly below it, and otherwise `index`.
    fn skip_title_with_column_name(
        &self,
        index: usize,
        is_default: bool,
        names: &[String],
    ) -> usize {
        let [row, next, ..] = &self.rows[index..] else { return index };
        let is_title = row.filled_count == 1
            && (is_default || row.cells.len() > 1)
            && next.filled_count > 1
            && self.has_any_name(next, names);
        index + usize::from(is_title)
    }

    /// Returns whether the rows above `header_index` can be a title: they are few, they are
    /// narrower than the header, and they do not begin with an earlier header. Several rows of
    /// several cells may be a table, unless a blank row separates them from the header.
    fn is_title(&self, header_index: usize) -> bool {
        let (title, header) = (&self.rows[..header_index], &self.rows[header_index]);
        let Some(first) = title.first() else { return true };
        let names = HashSet::<_>::from_iter(self.get_names(header));
        let mut first_names = self.get_names(first).take(first.filled_count);
        let gap = &self.bytes[title[title.len() - 1].range.end - 1..header.range.start];
        let is_tabular = title.iter().filter(|row| row.filled_count > 1).count() > 1;
        title.len() <= MAX_TITLE_ROW_COUNT
            && !(is_tabular && matches!(gap, [_] | b"\r\n"))
            && title.iter().all(|row| row.filled_count < header.filled_count)
            && !(title.len() > 1 && first_names.all(|name| names.contains(&name)))
    }

    /// A separator at the end of every line does not start a column.
    fn get_width(&self, header_index: usize) -> usize {
        let max_filled_count = self.rows[header_index..].iter().map(|row| row.filled_count).max();
        self.rows[header_index].cells.len().min(max_filled_count.unwrap_or(0)).max(1)
    }

    /// Counts the rows below `header_index` that have the width of that header.
    fn count_matching_rows(&self, header_index: usize) -> usize {
        let (width, rows) = (self.get_width(header_index), &self.rows[header_index + 1..]);
        rows.iter().filter(|row| (row.filled_count..=row.cells.len()).contains(&width)).count()
    }

    fn create_header(&self, index: usize) -> Header {
        let (row, width) = (&self.rows[index], self.get_width(index));
        Header {
            dialect: Dialect {
                is_spaced: self.dialect.is_spaced && self.is_spaced(row),
                ..self.dialect
            },
            names: self.get_names(row).take(width).collect(),
            is_quoted: row.cells[..width].iter().all(|cell| cell.is_quoted),
            end: row.range.end,
        }
    }
}
