//! Parquet output, whose columns are encoded in parallel.

mod column;
mod dictionary;
mod metadata;

use std::cmp::Reverse;
use std::io;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use parquet::arrow::arrow_writer::ArrowRowGroupWriterFactory;
use parquet::basic::{Compression, ConvertedType, SortOrder, Type as PhysicalType};
use parquet::file::properties::{
    DEFAULT_MAX_ROW_GROUP_ROW_COUNT, EnabledStatistics, WriterProperties,
};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};

use self::column::ColumnWriter;
use self::metadata::FileMetadata;
use super::{RowLayout, Sink};
use crate::batch::{get_array_size, get_table_size};
use crate::error::add_column_context;
use crate::parquet_types::{create_descriptor, to_encodable_type};
use crate::{FileResult, ordered};

/// The encoded size at which a row group ends. A row group stays in memory until then.
const ROW_GROUP_BYTES: usize = 32 << 20;
/// Each column chunk has a fixed cost, so the row groups of a wide table are larger.
const MIN_ROW_GROUP_BYTES_PER_COLUMN: usize = 16 << 10;
/// Rows are buffered up to this size, at which starting threads is cheap in comparison.
const MAX_BUFFERED_BYTES: usize = 4 << 20;
/// A column of unique values exceeds this dictionary size early, and is then written as PLAIN.
const MAX_DICTIONARY_BYTES: usize = 256 << 10;

pub(crate) struct ParquetWriter<'a> {
    file: SerializedFileWriter<Sink<'a>>,
    factory: ArrowRowGroupWriterFactory,
    columns: Vec<ColumnWriter>,
    metadata: FileMetadata,
    thread_count: NonZeroUsize,
    buffered: Vec<RecordBatch>,
    buffered_bytes: usize,
    /// The number of rows in the current row group.
    group_row_count: usize,
}

impl<'a> ParquetWriter<'a> {
    pub fn new(layout: &RowLayout, thread_count: NonZeroUsize, sink: Sink<'a>) -> FileResult<Self> {
        let metadata = FileMetadata::new(layout)?;
        let columns = layout.fields.iter().map(|output| {
            add_column_context(
                output.field.name(),
                ColumnWriter::new(output, metadata.is_categorical(output.field.name())),
            )
        });
        let columns = columns.collect::<FileResult<Vec<_>>>()?;
        let descriptor =
            create_descriptor(columns.iter().map(|column| column.parquet_type.clone()).collect())?;
        let properties = Arc::new(create_properties(&descriptor));

        // Pages are encoded for a schema that arrow-rs supports, and appended under the output
        // schema.
        let encodable_types = columns.iter().map(|column| to_encodable_type(&column.parquet_type));
        let encodable =
            create_descriptor(encodable_types.collect::<FileResult<_>>()?)?.root_schema_ptr();
        let encoder = SerializedFileWriter::new(io::sink(), encodable, properties.clone())?;
        let fields = Vec::from_iter(columns.iter().map(|column| column.encoded_field.clone()));
        let factory = ArrowRowGroupWriterFactory::try_new(&encoder, Schema::new(fields).into())?;

        let file = SerializedFileWriter::new(sink, descriptor.root_schema_ptr(), properties)?;
        let (buffered, buffered_bytes, group_row_count) = Default::default();
        Ok(Self {
            file,
            factory,
            columns,
            metadata,
            thread_count,
            buffered,
            buffered_bytes,
            group_row_count,
        })
    }

    pub fn write(&mut self, table: RecordBatch) -> FileResult<()> {
        self.buffered_bytes += get_table_size(self.buffered.push_mut(table));
        if self.buffered_bytes < MAX_BUFFERED_BYTES {
            return Ok(());
        }
        self.encode_buffered()?;
        let group_bytes: usize = self.columns.iter().map(ColumnWriter::estimate_size).sum();
        if group_bytes >= ROW_GROUP_BYTES.max(self.columns.len() * MIN_ROW_GROUP_BYTES_PER_COLUMN)
            || self.group_row_count >= DEFAULT_MAX_ROW_GROUP_ROW_COUNT
        {
            self.end_row_group()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> FileResult<()> {
        self.encode_buffered()?;
        if self.group_row_count > 0 {
            self.end_row_group()?;
        }
        let dictionary_sizes =
            Vec::from_iter(self.columns.iter().map(ColumnWriter::get_dictionary_sizes));
        for entry in self.metadata.into_key_values(&dictionary_sizes)? {
            self.file.append_key_value_metadata(entry);
        }
        Ok(self.file.close().map(drop)?)
    }

    /// Adds the buffered rows to the row group.
    fn encode_buffered(&mut self) -> FileResult<()> {
        let mut tables = std::mem::take(&mut self.buffered);
        tables.retain(|table| table.num_rows() > 0);
        let Some(first) = tables.first() else { return Ok(()) };
        if self.group_row_count == 0 {
            let mut leaves = self
                .factory
                .create_column_writers(self.file.flushed_row_groups().len())?
                .into_iter();
            self.columns.iter_mut().for_each(|column| column.start_row_group(&mut leaves));
        }
        self.group_row_count += tables.iter().map(RecordBatch::num_rows).sum::<usize>();
        self.buffered_bytes = 0;

        let mut columns = Vec::from_iter(self.columns.iter_mut().enumerate());
        columns.sort_by_cached_key(|&(index, _)| Reverse(get_array_size(first.column(index))));
        let columns = Mutex::new(columns.into_iter());
        let take_column = || columns.lock().unwrap_or_else(PoisonError::into_inner).next();
        let encode_column = |(index, writer): (usize, &mut ColumnWriter)| {
            let result = tables.iter().try_for_each(|table| writer.write(table.column(index)));
            add_column_context(writer.encoded_field.name(), result).map(|()| ((), 0))
        };
        let workers = (0..self.thread_count.get()).map(Ok);
        ordered::run_jobs(
            self.thread_count,
            workers,
            |_| std::iter::from_fn(take_column).map(encode_column),
            Ok,
        )
    }

    fn end_row_group(&mut self) -> FileResult<()> {
        let descriptors = self.file.schema_descr().columns().to_vec();
        let (mut group, mut descriptors) = (self.file.next_row_group()?, descriptors.into_iter());
        for column in &mut self.columns {
            column.end_row_group(&mut group, &mut descriptors)?;
        }
        self.group_row_count = 0;
        Ok(group.close().map(drop)?)
    }
}

fn create_properties(descriptor: &SchemaDescriptor) -> WriterProperties {
    let builder = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_page_size_limit(MAX_DICTIONARY_BYTES);
    let leaves = descriptor.columns().iter().filter(|leaf| !supports_statistics(leaf));
    leaves
        .fold(builder, |builder, leaf| {
            builder.set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None)
        })
        .build()
}

/// Returns false for the types whose sort order differs from the order of their encoded bytes.
fn supports_statistics(leaf: &ColumnDescriptor) -> bool {
    match leaf.physical_type() {
        PhysicalType::INT96 => false,
        PhysicalType::BYTE_ARRAY if leaf.converted_type() == ConvertedType::DECIMAL => false,
        _ => leaf.sort_order() != SortOrder::UNDEFINED,
    }
}
