//! Entire files as single record batches, for custom kernels.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray, make_array};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use arrow_select::concat::{concat, concat_batches};

use crate::batch::{Batch, Rows};
use crate::dataset::DataFile;
use crate::error::add_column_context;
use crate::file::InputFile;
use crate::read::{ReadPlan, ReadSettings, RowColumn};
use crate::schema::{ColumnPath, FileSchema};
use crate::types::cast_exact;
use crate::write::{Destination, RowLayout, TableWriter, to_encode_error};
use crate::{Error, FileFormat, FileResult, ReadOptions, Result};

/// Reads the columns `fields` of a file. A columnar file returns them in its own types. Text is
/// parsed as the types of `fields`, and an empty cell is null unless its field is a string.
pub fn read_batch(path: &Path, fields: &Fields) -> Result<RecordBatch> {
    let names = Vec::from_iter(fields.iter().map(|field| field.name().clone()));
    let file = InputFile::open(DataFile::new(path), &ReadOptions::default(), &names)?;
    let (file_name, file_schema) = (file.name.clone(), file.schema.clone());
    let is_requested = |field: &&FieldRef| names.contains(field.name());
    let schema = Arc::new(Schema::new(match file_schema.format.is_columnar() {
        true => Fields::from_iter(file_schema.arrow.fields().iter().filter(is_requested).cloned()),
        false => fields.iter().map(|field| Field::clone(field).with_nullable(true)).collect(),
    }));
    if schema.fields().len() != fields.len() {
        // The job rejects this batch, and lists its columns.
        return Ok(RecordBatch::new_empty(file_schema.arrow.clone()));
    }

    let plan = file_name.decode(|| create_plan(&file_schema, &schema))?;
    let (unseen_keys, mut tables) = (plan.settings.unseen_keys.clone(), Vec::new());
    for split in file.into_splits(plan) {
        let split = split?;
        for batch in file_name.clone().decode_stream(|| (split.decode)(None)) {
            let batch = batch?;
            tables.push(file_name.decode(|| convert_batch(batch, &file_schema, &schema))?);
        }
    }
    match unseen_keys.lock().first() {
        _ if tables.iter().all(|table| table.num_rows() == 0) => Ok(RecordBatch::new_empty(schema)),
        Some(key) => Err(file_name.create_error(file_schema.create_missing_column_error(key))),
        None => concat_tables(&tables, schema.fields()),
    }
}

/// Returns whether `field` is parsed from the text of a cell. Only JSON has nested values.
fn is_cell(file_schema: &FileSchema, field: &Field) -> bool {
    !file_schema.format.is_columnar() && !(file_schema.is_json() && field.data_type().is_nested())
}

/// Reads the cells as matched columns, and the other fields as rows.
fn create_plan(file_schema: &FileSchema, schema: &Schema) -> FileResult<ReadPlan> {
    let (mut matched, mut row_columns, settings) = (Vec::new(), None, ReadSettings::default());
    for field in schema.fields() {
        let path = match file_schema.find(field.name())? {
            _ if file_schema.is_json() => {
                ColumnPath { name: field.name().clone(), indices: vec![0], field: field.clone() }
            }
            path => path.ok_or_else(|| file_schema.create_missing_column_error(field.name()))?,
        };
        if is_cell(file_schema, field) {
            settings.unseen_keys.lock().extend(file_schema.is_json().then(|| path.name.clone()));
            matched.push(path);
        } else {
            row_columns
                .get_or_insert_with(Vec::new)
                .push(RowColumn { index: path.root_index(), is_physical: false });
        }
    }
    Ok(ReadPlan { matched, row_columns, required_keys: Default::default(), settings })
}

fn convert_batch(
    batch: Batch,
    file_schema: &FileSchema,
    schema: &SchemaRef,
) -> FileResult<RecordBatch> {
    let row_fields = schema.fields().iter().filter(|field| !is_cell(file_schema, field));
    let row_schema = Arc::new(Schema::new(Fields::from_iter(row_fields.cloned())));
    let mut tables = Vec::new();
    if let Some(source) = batch.rows {
        for rows in (source.read_rows)(&vec![true; batch.row_count].into())? {
            match rows? {
                Rows::Table(table) => tables.push(table),
                Rows::Json(objects) => {
                    let text = Vec::from_iter(objects.iter().flatten()).concat();
                    let reader =
                        arrow_json::ReaderBuilder::new(row_schema.clone()).build(&text[..])?;
                    tables.extend(reader.collect::<Result<Vec<_>, _>>()?);
                }
            }
        }
    }
    let row_batch = concat_batches(&row_schema, &tables)?;
    let (mut cells, mut row_columns) = (batch.columns.iter(), row_batch.columns().iter().cloned());
    let columns = schema.fields().iter().filter_map(|field| match is_cell(file_schema, field) {
        true => cells
            .next()
            .map(|cells| add_column_context(field.name(), parse_cells(cells, field.data_type()))),
        false => row_columns.next().map(Ok),
    });
    Ok(RecordBatch::try_new(schema.clone(), columns.collect::<FileResult<_>>()?)?)
}

fn parse_cells(cells: &ArrayRef, data_type: &DataType) -> FileResult<ArrayRef> {
    match (data_type, cells.as_string_opt::<i32>()) {
        (DataType::Binary | DataType::LargeBinary | DataType::FixedSizeBinary(_), _) => {
            Err("binary values have no standard form in text; use Parquet or Arrow".into())
        }
        _ if cells.data_type().is_nested() => {
            Err(format!("found a list, but expected {data_type}").into())
        }
        (DataType::Utf8 | DataType::LargeUtf8 | DataType::Dictionary(..), _) | (_, None) => {
            cast_exact(cells, data_type)
        }
        (_, Some(cells)) => {
            let values =
                cells.iter().map(|cell| cell.map(str::trim).filter(|cell| !cell.is_empty()));
            cast_exact(&(Arc::new(StringArray::from_iter(values)) as _), data_type)
        }
    }
}

/// Concatenates the columns `fields` of `tables`, which may differ in the names of list items.
pub fn concat_tables(tables: &[RecordBatch], fields: &Fields) -> Result<RecordBatch> {
    let concat_column = |name: &String| -> FileResult<_> {
        let data_type = tables[0][name].data_type();
        let arrays = tables.iter().map(|table| cast_exact(&table[name], data_type));
        Ok((name.clone(), concat_arrays(&arrays.collect::<FileResult<Vec<_>>>()?)?))
    };
    let columns =
        fields.iter().map(|field| concat_column(field.name())).collect::<FileResult<Vec<_>>>();
    let table = columns.and_then(|columns| Ok(RecordBatch::try_from_iter(columns)?));
    table.map_err(|cause| Error::InvalidArgument(format!("cannot concatenate the rows: {cause}")))
}

/// Preserves the dictionary keys, which a kernel reads, if all dictionaries have equal values.
fn concat_arrays(arrays: &[ArrayRef]) -> FileResult<ArrayRef> {
    let dictionaries =
        Vec::from_iter(arrays.iter().filter_map(|array| array.as_any_dictionary_opt()));
    match dictionaries.split_first() {
        Some((first, rest)) if rest.iter().all(|other| other.values() == first.values()) => {
            let keys = concat(&Vec::from_iter(dictionaries.iter().map(|array| array.keys())))?;
            let builder = keys.to_data().into_builder().data_type(first.data_type().clone());
            Ok(make_array(builder.add_child_data(first.values().to_data()).build()?))
        }
        _ => Ok(concat(&Vec::from_iter(arrays.iter().map(AsRef::as_ref)))?),
    }
}

/// Writes `batch` as a file of `format`.
pub fn write_batch(
    batch: &RecordBatch,
    format: FileFormat,
    output: &mut (dyn Write + Send),
) -> Result<()> {
    // With only one batch, the Arrow formats can retain every layout.
    let write_file = || -> FileResult<()> {
        match format {
            FileFormat::Arrow => {
                let mut writer = FileWriter::try_new(output, batch.schema_ref())?;
                Ok(writer.write(batch).and_then(|()| writer.finish())?)
            }
            FileFormat::Arrows => {
                let mut writer = StreamWriter::try_new(output, batch.schema_ref())?;
                Ok(writer.write(batch).and_then(|()| writer.finish())?)
            }
            _ => {
                let layout = RowLayout::from_schema(batch.schema(), format)?;
                let mut writer =
                    TableWriter::new(&layout, NonZeroUsize::MIN, Destination::Bytes(output))?;
                writer
                    .write(layout.encode(Rows::Table(batch.clone()))?)
                    .and_then(|()| writer.finish())
            }
        }
    };
    to_encode_error(write_file())
}
