//! Writes encoded rows, with the header and the footer of their format.

use std::num::NonZeroUsize;

use arrow_array::RecordBatch;
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{Schema, SchemaRef};

use super::parquet::ParquetWriter;
use super::{BatchSink, Destination, Encoded, RowLayout, Sink};
use crate::pandas::merge_pandas_metadata;
use crate::range_index::PANDAS_KEY;
use crate::{FileFormat, FileResult};

pub(crate) enum TableWriter<'a> {
    Parquet(ParquetWriter<'a>),
    Arrow(FileWriter<Sink<'a>>),
    Arrows(StreamWriter<Sink<'a>>),
    Batches(&'a dyn BatchSink, SchemaRef),
    /// The sink and the pending header. The header is written with the first rows, so an earlier
    /// error leaves the output empty.
    Text(Sink<'a>, Vec<u8>),
}

impl<'a> TableWriter<'a> {
    pub fn new(
        layout: &RowLayout,
        thread_count: NonZeroUsize,
        destination: Destination<'a>,
    ) -> FileResult<Self> {
        let fields = Vec::from_iter(layout.fields.iter().map(|output| output.field.clone()));
        let mut metadata = layout.catalog.first().arrow.metadata().clone();
        if let Some(pandas) = merge_pandas_metadata(&layout.catalog) {
            metadata.insert(PANDAS_KEY, pandas);
        }
        let schema = Schema::new_with_metadata(fields, metadata);
        let sink = match destination {
            Destination::Bytes(sink) => sink,
            Destination::Batches(sink) => {
                let schema = SchemaRef::from(schema);
                sink.start(schema.clone());
                return Ok(Self::Batches(sink, schema));
            }
        };
        Ok(match layout.format {
            FileFormat::Parquet => Self::Parquet(ParquetWriter::new(layout, thread_count, sink)?),
            FileFormat::Arrow => Self::Arrow(FileWriter::try_new(sink, &schema)?),
            FileFormat::Arrows => Self::Arrows(StreamWriter::try_new(sink, &schema)?),
            format if format.is_delimited() => Self::Text(
                sink,
                layout.csv.encode_header(layout.columns.iter().map(|column| &column.name))?,
            ),
            _ => Self::Text(sink, Vec::new()),
        })
    }

    pub fn write(&mut self, rows: Encoded) -> FileResult<()> {
        match (self, rows) {
            (Self::Parquet(writer), Encoded::Table(table)) => writer.write(table)?,
            (Self::Arrow(writer), Encoded::Table(table)) => writer.write(&table)?,
            (Self::Arrows(writer), Encoded::Table(table)) => writer.write(&table)?,
            (Self::Batches(sink, schema), Encoded::Table(table)) => {
                sink.push(RecordBatch::try_new(schema.clone(), table.columns().to_vec())?);
            }
            (Self::Text(sink, header), Encoded::Text(text)) => {
                sink.write_all(&std::mem::take(header))?;
                sink.write_all(&text)?;
                sink.flush()?;
            }
            _ => unreachable!("rows are encoded for the layout of the writer"),
        }
        Ok(())
    }

    pub fn finish(self) -> FileResult<()> {
        match self {
            Self::Parquet(writer) => writer.finish()?,
            Self::Arrow(mut writer) => writer.finish()?,
            Self::Arrows(mut writer) => writer.finish()?,
            Self::Batches(..) => {}
            Self::Text(sink, header) => sink.write_all(&header)?,
        }
        Ok(())
    }
}
