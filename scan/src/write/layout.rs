//! The columns and the format of the output, and the encoding that any thread can do.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::csv::CsvFormat;
use super::schema::{Conversion, OutputField, unify_columns};
use super::{json, lines};
use crate::batch::{Rows, create_table, get_columns, get_table_size};
use crate::catalog::Catalog;
use crate::error::add_column_context;
use crate::file::FileName;
use crate::json::{JsonColumns, escape_invalid_bytes};
use crate::projection::{OutputColumn, check_header_case, project_columns};
use crate::schema::{ColumnPath, FileSchema};
use crate::{FileFormat, FileResult, ReadOptions, Result, RowOptions};

pub(crate) struct RowLayout {
    pub format: FileFormat,
    pub options: RowOptions,
    pub columns: Vec<OutputColumn>,
    /// Whether JSON rows become a table, whose columns are known only after the last row.
    pub is_spooled: bool,
    pub(super) catalog: Arc<Catalog>,
    /// The type of each of `columns`, for a columnar format that is not spooled.
    pub(super) fields: Vec<OutputField>,
    pub(super) csv: CsvFormat,
}

/// Rows that are ready for the writer.
pub(crate) enum Encoded {
    Text(Vec<u8>),
    /// Columns in the types that the columnar writer takes.
    Table(RecordBatch),
    /// Lines of JSON that are to become a table, and the columns that they need.
    Objects(Vec<u8>, JsonColumns),
}

impl Encoded {
    /// Returns the approximate size in bytes.
    pub fn get_size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Objects(text, _) => text.len(),
            Self::Table(table) => get_table_size(table),
        }
    }
}

impl RowLayout {
    pub fn new(
        catalog: &Arc<Catalog>,
        options: &RowOptions,
        read_options: &ReadOptions,
    ) -> Result<Self> {
        let (columns, input_format) = (project_columns(catalog, options)?, catalog.first().format);
        let format = options.format.unwrap_or(match input_format {
            format if format.is_columnar() || format.is_plain_lines() && columns.len() > 1 => {
                FileFormat::Jsonl
            }
            format => format,
        });
        if format.is_tabular() && options.select.is_empty() {
            check_header_case(catalog)?;
        }
        let mut layout = Self {
            format,
            options: options.clone(),
            columns,
            is_spooled: format.is_tabular() && catalog.first().is_json(),
            catalog: catalog.clone(),
            fields: Vec::new(),
            csv: CsvFormat::new(format, input_format, read_options.no_header),
        };
        for (file, schema) in &catalog.entries {
            file.decode(|| layout.check_format(schema))?;
        }
        if format.is_columnar() && !layout.is_spooled {
            layout.fields = unify_columns(catalog, &layout.columns, format, read_options)?;
        }
        Ok(layout)
    }

    /// Creates the layout for tables of `schema` that do not come from a file.
    pub fn from_schema(schema: SchemaRef, format: FileFormat) -> Result<Self> {
        let schema = FileSchema::new(FileFormat::Arrow, schema).into();
        let catalog = Catalog::new(FileName::from("the result"), schema).into();
        let options = RowOptions { format: Some(format), ..Default::default() };
        Self::new(&catalog, &options, &ReadOptions::default())
    }

    pub fn check_format(&self, schema: &FileSchema) -> FileResult<()> {
        if self.format.is_tabular() && schema.is_json() != self.is_spooled {
            return Err("JSON and other formats can be combined only as JSON Lines".into());
        }
        Ok(())
    }

    /// Returns how the column at `path` of a file becomes the output column `index`.
    pub fn get_conversion(
        &self,
        index: usize,
        schema: &FileSchema,
        path: &ColumnPath,
    ) -> FileResult<Conversion> {
        self.fields
            .get(index)
            .map_or(Ok(Conversion::Logical), |field| field.get_conversion(schema, path))
    }

    /// Encodes `rows`. For a tabular format, a table has exactly the output columns.
    pub fn encode(&self, rows: Rows) -> FileResult<Encoded> {
        Ok(match (rows, self.format) {
            (Rows::Json(objects), _) if self.is_spooled => {
                let texts = Vec::from_iter(objects.iter().flatten().map(escape_invalid_bytes));
                let columns = JsonColumns::from_objects(texts.iter().map(AsRef::as_ref))?;
                Encoded::Objects(lines::join_values(&objects), columns)
            }
            (Rows::Json(objects), _) => Encoded::Text(lines::join_values(&objects)),
            (Rows::Table(table), FileFormat::Jsonl) => Encoded::Text(json::encode_rows(&table)?),
            (Rows::Table(table), format) if format.is_plain_lines() => {
                Encoded::Text(lines::encode_rows(&table)?)
            }
            (Rows::Table(table), format) if format.is_delimited() => {
                Encoded::Text(self.csv.encode_rows(&table)?)
            }
            (Rows::Table(table), _) => {
                let columns = get_columns(&table).zip(&self.fields).map(|(column, output)| {
                    add_column_context(output.field.name(), output.convert(column))
                });
                Encoded::Table(create_table(columns.collect::<FileResult<_>>()?, table.num_rows())?)
            }
        })
    }
}
