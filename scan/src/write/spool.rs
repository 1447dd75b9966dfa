//! Buffers JSON rows in a temporary file until the columns of all rows are known.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::num::NonZeroUsize;

use super::{Destination, RowLayout, TableWriter};
use crate::batch::Rows;
use crate::json::{JsonColumns, escape_invalid_bytes};
use crate::projection::Origin;
use crate::{Error, FileResult, Result, delimiters, ordered};

/// The bounds on the size of a block that one thread converts.
const MIN_BLOCK_BYTES: usize = 1 << 20;
const MAX_BLOCK_BYTES: usize = 16 << 20;
/// The number of cells at which a table stays in a core's cache.
const TARGET_CELL_COUNT: usize = 1 << 16;
/// A table has a fixed cost per column, so a wide one has this many rows, up to `MAX_CELL_COUNT`
/// cells.
const WIDE_TABLE_ROW_COUNT: usize = 4096;
const MAX_CELL_COUNT: usize = 1 << 23;

pub(super) struct JsonSpool<'a> {
    file: BufWriter<File>,
    columns: JsonColumns,
    layout: &'a RowLayout,
    thread_count: NonZeroUsize,
    destination: Destination<'a>,
}

impl<'a> JsonSpool<'a> {
    pub fn new(
        layout: &'a RowLayout,
        thread_count: NonZeroUsize,
        destination: Destination<'a>,
    ) -> Result<Self> {
        let columns =
            JsonColumns::from_names(layout.columns.iter().map(|column| column.name.clone()));
        let file = BufWriter::new(tempfile::tempfile().map_err(Error::from_temporary_file)?);
        Ok(Self { file, columns, layout, thread_count, destination })
    }

    pub fn push(&mut self, lines: &[u8], columns: JsonColumns) -> FileResult<()> {
        self.columns.merge(columns);
        self.columns.check_key_count()?;
        Ok(self.file.write_all(lines).map_err(Error::from_temporary_file)?)
    }

    pub fn finish(self) -> FileResult<()> {
        let Self { file, mut columns, layout, thread_count, destination } = self;
        for column in layout.columns.iter().filter(|_| layout.options.select.is_empty()) {
            let is_partition = |schema| {
                column
                    .resolve(schema)
                    .is_ok_and(|path| path.is_some_and(|path| !schema.is_stored(&path)))
            };
            if matches!(column.origin, Origin::Virtual(_))
                || layout.catalog.schemas().any(is_partition)
            {
                columns.move_to_end(&column.name);
            }
        }
        if !layout.format.is_columnar() {
            columns.set_all_to_text();
        }
        let table_layout = RowLayout::from_schema(columns.to_table(&[])?.schema(), layout.format)?;
        let mut writer = TableWriter::new(&table_layout, thread_count, destination)?;

        let column_count = table_layout.columns.len().max(1);
        let rows_per_table = TARGET_CELL_COUNT
            .div_ceil(column_count)
            .max(WIDE_TABLE_ROW_COUNT.min(MAX_CELL_COUNT / column_count));
        let encode_lines = |lines: &[&str]| -> FileResult<_> {
            let encoded = table_layout.encode(Rows::Table(columns.to_table(lines)?))?;
            let size = encoded.get_size();
            Ok((encoded, size))
        };
        let encode_block = |bytes: Vec<u8>| {
            let block = String::from_utf8(bytes)
                .unwrap_or_else(|error| escape_invalid_bytes(error.as_bytes()).into());
            let mut ranges =
                Vec::from_iter(delimiters::split_lines(block.as_bytes(), b'\n')).into_iter();
            std::iter::from_fn(move || {
                let lines =
                    Vec::from_iter(ranges.by_ref().take(rows_per_table).map(|range| &block[range]));
                (!lines.is_empty()).then(|| encode_lines(&lines))
            })
        };

        let mut file =
            file.into_inner().map_err(|error| Error::from_temporary_file(error.into_error()))?;
        file.rewind().map_err(Error::from_temporary_file)?;
        let (mut reader, block_bytes) =
            (BufReader::new(file), (column_count << 12).clamp(MIN_BLOCK_BYTES, MAX_BLOCK_BYTES));
        let blocks = std::iter::from_fn(|| {
            read_block(&mut reader, block_bytes)
                .map_err(|error| Error::from_temporary_file(error).into())
                .transpose()
        });
        ordered::run_jobs(thread_count, blocks, encode_block, |encoded| writer.write(encoded))?;
        writer.finish()
    }
}

/// Reads `block_bytes` and the rest of the last line.
fn read_block(reader: &mut BufReader<File>, block_bytes: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::with_capacity(2 * block_bytes);
    reader.take(block_bytes as u64).read_to_end(&mut bytes)?;
    reader.read_until(b'\n', &mut bytes)?;
    Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
}
