//! Decodes a block of CSV rows into columns.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BinaryArray, StringArray, make_array};
use arrow_buffer::{NullBuffer, NullBufferBuilder, OffsetBuffer};
use arrow_schema::Fields;

use super::cells::{Cell, Dialect, Quoting};
use super::header::Header;
use crate::batch::{Batch, Column, Positions};
use crate::read::ReadPlan;
use crate::read::source::Block;
use crate::types::to_raw_text_field;
use crate::{FileFormat, FileResult};

pub(super) struct Decoder {
    dialect: Dialect,
    fields: Fields,
    /// The ascending indices of the columns to decode.
    indices: Vec<usize>,
    /// Whether unquoted empty cells are written as nulls. CSV output writes a null as nothing and
    /// an empty string as `""`, so both representations pass through.
    has_null_cells: bool,
    /// Whether `""` differs from an unquoted empty cell.
    has_significant_quotes: bool,
    plan: Arc<ReadPlan>,
}

struct ColumnBuilder {
    offsets: Vec<i32>,
    values: Vec<u8>,
    nulls: NullBufferBuilder,
}

impl Decoder {
    pub fn new(header: &Header, fields: Fields, plan: Arc<ReadPlan>) -> Self {
        Self {
            dialect: header.dialect,
            fields,
            indices: plan.get_root_indices(),
            has_null_cells: plan.settings.row_format.is_some_and(FileFormat::is_delimited),
            has_significant_quotes: !header.is_quoted,
            plan,
        }
    }

    pub fn decode(&self, block: &Block) -> FileResult<Batch> {
        let (bytes, plan) = (&block.bytes[..], &self.plan);
        let mut builders = Vec::from_iter(self.indices.iter().map(|_| ColumnBuilder {
            offsets: vec![0],
            values: Vec::with_capacity(bytes.len() / self.indices.len()),
            nulls: NullBufferBuilder::new(0),
        }));
        let (mut offset, mut cells, mut row_offsets) = (0, Vec::new(), Vec::new());
        while let Some(row) = (self.dialect.parse_row(bytes, offset, &mut cells))
            .map_err(|error| block.create_error(error.offset(), error))?
        {
            self.check_width(&cells, bytes)
                .and_then(|()| self.check_quotes(&cells, &bytes[row.clone()]))
                .map_err(|cause| block.create_error(row.start, cause))?;
            for (&index, builder) in self.indices.iter().zip(&mut builders) {
                let cell = &cells[index];
                self.dialect.append_text(cell, bytes, &mut builder.values);
                builder.offsets.push(builder.values.len() as i32);
                if self.has_null_cells {
                    let is_quoted = cell.is_quoted && self.has_significant_quotes;
                    builder.nulls.append(is_quoted || !cell.range.is_empty());
                }
            }
            row_offsets.push(row.start);
            offset = row.end;
        }

        if self.dialect.quoting == Quoting::Ambiguous && memchr::memchr(b'"', bytes).is_some() {
            self.check_consistent_quoting(block)?;
        }

        let is_utf8 = block.as_str().is_some();
        let columns = self
            .indices
            .iter()
            .zip(builders)
            .map(|(&index, builder)| self.finish_column(index, builder, is_utf8));
        let columns = Vec::from_iter(columns);
        let get_column = |index| &columns[self.indices.partition_point(|&other| other < index)];
        let matched = Vec::from_iter(
            plan.matched.iter().map(|path| get_column(path.root_index()).0.1.clone()),
        );
        for (path, array) in plan.matched.iter().zip(&matched) {
            if let Some(row) = find_invalid_row(array) {
                let name = &path.name;
                let cause = format_args!(
                    "column {name:?} is not valid UTF-8; specify --encoding, such as windows-1252"
                );
                return Err(block.create_error(row_offsets[row], cause));
            }
        }
        let row_count = row_offsets.len();
        let rows = plan.create_rows(row_count, |index| {
            let ((field, array), nulls) = get_column(index).clone();
            (field, with_nulls(array, nulls))
        })?;
        row_offsets.retain(|_| plan.settings.needs_positions);
        let positions = Positions::Listed(block.get_line_numbers(row_offsets));
        Ok(Batch::new(row_count, matched, rows, positions))
    }

    /// Returns a string column, or raw text if a cell is not valid UTF-8, and its null cells.
    fn finish_column(
        &self,
        index: usize,
        mut builder: ColumnBuilder,
        is_block_utf8: bool,
    ) -> (Column, Option<NullBuffer>) {
        let (offsets, values) = (OffsetBuffer::new(builder.offsets.into()), builder.values.into());
        let field = self.fields[index].clone();
        let column: Column = if is_block_utf8 {
            // SAFETY: the block is valid UTF-8, and cells are split and unescaped only at ASCII
            // bytes.
            (field, Arc::new(unsafe { StringArray::new_unchecked(offsets, values, None) }))
        } else {
            let bytes = BinaryArray::new(offsets, values, None);
            match StringArray::try_from_binary(bytes.clone()) {
                Ok(strings) => (field, Arc::new(strings)),
                Err(_) => (to_raw_text_field(&field), Arc::new(bytes)),
            }
        };
        (column, builder.nulls.finish())
    }

    /// Rejects TSV in which a leading quote is text in one cell and encloses another cell.
    fn check_consistent_quoting(&self, block: &Block) -> FileResult<()> {
        let (mut offset, mut cells, mut has_quoted_cell, mut literal_quote) =
            (0, Vec::new(), false, None);
        while let Ok(Some(row)) = self.dialect.parse_row(&block.bytes, offset, &mut cells) {
            let is_literal = |cell: &&Cell| {
                !cell.is_quoted && block.bytes[cell.range.clone()].starts_with(b"\"")
            };
            literal_quote =
                literal_quote.or(cells.iter().find(is_literal).map(|cell| cell.range.start));
            has_quoted_cell |= cells.iter().any(|cell| cell.is_quoted);
            offset = row.end;
        }
        let cause = "a leading quote is text here, but encloses another cell; specify --format unquoted-tsv if \
                     quotes are text in this file, or --format csv if they enclose cells";
        literal_quote
            .filter(|_| has_quoted_cell)
            .map_or(Ok(()), |offset| Err(block.create_error(offset, cause)))
    }

    /// Rejects a row that would be several complete rows if its quotes were text.
    fn check_quotes(&self, cells: &[Cell], row: &[u8]) -> Result<(), String> {
        if self.dialect.quoting != Quoting::Ambiguous || !cells.iter().any(|cell| cell.is_quoted) {
            return Ok(());
        }
        let lines = row.split(|byte| b"\n\r".contains(byte)).filter(|line| !line.is_empty());
        let is_complete = |line| memchr::memchr_iter(b'\t', line).count() + 1 == self.fields.len();
        if lines.clone().count() < 2 || !lines.clone().all(is_complete) {
            return Ok(());
        }
        Err(format!(
            "quotes join {} lines that would each be a row; specify --format unquoted-tsv if quotes \
             are text in this file, or --format csv if they enclose cells",
            lines.count()
        ))
    }

    fn check_width(&self, cells: &[Cell], bytes: &[u8]) -> Result<(), String> {
        let (actual, expected) = (cells.len(), self.fields.len());
        let help = match cells.get(expected..) {
            Some(extra) if extra.iter().all(|cell| cell.is_blank(bytes)) => return Ok(()),
            Some(_) => "put quotes around a cell that contains",
            None => "delete a line that is not data, or end each empty cell with",
        };
        let separator = char::from(self.dialect.separator);
        Err(format!(
            "the table has {expected} columns, but this row has {actual} cells; {help} {separator:?}"
        ))
    }
}

fn find_invalid_row(array: &ArrayRef) -> Option<usize> {
    let mut values = array.as_any().downcast_ref::<BinaryArray>()?.iter().flatten();
    values.position(|value| str::from_utf8(value).is_err())
}

fn with_nulls(array: ArrayRef, nulls: Option<NullBuffer>) -> ArrayRef {
    if nulls.is_none() {
        return array;
    }
    // SAFETY: `nulls` has one bit per row of `array`, whose other buffers are unchanged and valid.
    make_array(unsafe { array.to_data().into_builder().nulls(nulls).build_unchecked() })
}
