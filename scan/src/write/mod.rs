//! Writes the results of a scan.

mod csv;
mod json;
mod layout;
mod lines;
mod parquet;
mod schema;
mod spool;
mod table;

use std::io::Write;
use std::num::NonZeroUsize;

use arrow_array::RecordBatch;
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::SchemaRef;
use fletchgen_runtime::Selection;

pub(crate) use self::json::JsonValues;
pub(crate) use self::layout::{Encoded, RowLayout};
pub(crate) use self::schema::{Conversion, check_unique_names};
use self::spool::JsonSpool;
pub(crate) use self::table::TableWriter;
use crate::{Error, FileResult, Result};

type Sink<'a> = &'a mut (dyn Write + Send);

/// Receives the selected rows from [`Scan::run_to_batches`](crate::Scan::run_to_batches).
pub trait BatchSink: Sync {
    /// Receives the schema of the batches, before the first one.
    fn start(&self, schema: SchemaRef);

    /// Receives the next rows. The scan pauses while this blocks.
    fn push(&self, batch: RecordBatch);

    /// Returns whether to stop the scan. It is also called while no row is selected.
    fn is_closed(&self) -> bool;
}

pub(crate) enum Destination<'a> {
    Bytes(Sink<'a>),
    /// Requires [`Emit::Rows`], in the format of an Arrow stream.
    Batches(&'a dyn BatchSink),
}

/// The kind of output that a scan writes.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::EnumString,
    strum::Display,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Emit {
    /// The selected rows.
    #[default]
    Rows,
    /// The number of selected rows.
    Count,
    /// The indices of the selected rows, from 0 and across all files, one per line.
    Indices,
    /// One bit per row, least significant bit first.
    Bitmap,
}

/// A result of one batch: its selection, which is followed by its encoded rows.
pub(crate) enum ScanResult {
    Selection(Selection),
    Rows(Encoded),
}

impl ScanResult {
    /// Returns the approximate size in bytes.
    pub fn get_size(&self) -> usize {
        match self {
            Self::Selection(selection) => {
                selection.row_count().max(size_of::<u32>() * selection.selected_count())
            }
            Self::Rows(rows) => rows.get_size(),
        }
    }
}

pub(crate) struct Writer<'a> {
    target: Target<'a>,
    pub row_count: u64,
    pub match_count: u64,
}

enum Target<'a> {
    Table(Box<TableWriter<'a>>),
    JsonTable(Box<JsonSpool<'a>>),
    Count(Sink<'a>),
    Indices(Sink<'a>),
    /// The sink, and the bits that do not yet fill a byte.
    Bitmap(Sink<'a>, BooleanBufferBuilder),
}

impl<'a> Writer<'a> {
    /// `layout` is present exactly for [`Emit::Rows`].
    pub fn new(
        emit: Emit,
        layout: Option<&'a RowLayout>,
        thread_count: NonZeroUsize,
        destination: Destination<'a>,
    ) -> Result<Self> {
        let target = match (layout, emit, destination) {
            (Some(layout), _, destination) if layout.is_spooled => {
                Target::JsonTable(JsonSpool::new(layout, thread_count, destination)?.into())
            }
            (Some(layout), _, destination) => Target::Table(
                to_encode_error(TableWriter::new(layout, thread_count, destination))?.into(),
            ),
            (None, _, Destination::Batches(_)) => unreachable!("batches have a layout"),
            (None, Emit::Indices, Destination::Bytes(sink)) => Target::Indices(sink),
            (None, Emit::Bitmap, Destination::Bytes(sink)) => {
                Target::Bitmap(sink, BooleanBufferBuilder::new(0))
            }
            (None, _, Destination::Bytes(sink)) => Target::Count(sink),
        };
        Ok(Self { target, row_count: 0, match_count: 0 })
    }

    pub fn write(&mut self, result: ScanResult) -> Result<()> {
        to_encode_error(match (result, &mut self.target) {
            (ScanResult::Selection(selection), _) => self.write_selection(&selection),
            (ScanResult::Rows(rows), Target::Table(writer)) => writer.write(rows),
            (ScanResult::Rows(Encoded::Objects(lines, columns)), Target::JsonTable(spool)) => {
                spool.push(&lines, columns)
            }
            (ScanResult::Rows(_), _) => {
                unreachable!("rows are encoded for the layout of the writer")
            }
        })
    }

    fn write_selection(&mut self, selection: &Selection) -> FileResult<()> {
        match &mut self.target {
            Target::Table(_) | Target::JsonTable(_) | Target::Count(_) => {}
            Target::Indices(sink) => {
                let (mut lines, mut digits) = (Vec::new(), itoa::Buffer::new());
                for &index in &selection.indices() {
                    lines.extend_from_slice(
                        digits.format(self.row_count + u64::from(index)).as_bytes(),
                    );
                    lines.push(b'\n');
                }
                sink.write_all(&lines)?;
                sink.flush()?;
            }
            Target::Bitmap(sink, pending) => {
                pending.append_buffer(&selection.bitmap());
                let bits = pending.finish();
                sink.write_all(&bits.values()[..bits.len() / 8])?;
                pending.append_buffer(&bits.slice(bits.len() / 8 * 8, bits.len() % 8));
            }
        }
        self.row_count += selection.row_count() as u64;
        self.match_count += selection.selected_count() as u64;
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        to_encode_error(match self.target {
            Target::Table(writer) => writer.finish(),
            Target::JsonTable(spool) => spool.finish(),
            Target::Count(sink) => writeln!(sink, "{}", self.match_count).map_err(Into::into),
            Target::Indices(_) => Ok(()),
            Target::Bitmap(sink, pending) => sink.write_all(pending.as_slice()).map_err(Into::into),
        })
    }
}

pub(crate) fn to_encode_error<T>(result: FileResult<T>) -> Result<T> {
    result.map_err(|source| Error::from_file_error(source, Error::Encode))
}
