//! The columns of one file, and their lookup by name.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use fletchgen_runtime::column;

use crate::batch::{Column, create_table};
use crate::parquet_types::{ParquetColumn, ParquetSchema};
use crate::range_index::RangeIndex;
use crate::{FileError, FileFormat, FileResult};

#[derive(PartialEq)]
pub(crate) struct FileSchema {
    pub format: FileFormat,
    /// The stored columns, followed by a range index and the partition keys. For JSON these are the
    /// keys of the first rows, and later rows may have others.
    pub arrow: SchemaRef,
    pub stored_column_count: usize,
    pub parquet: Option<ParquetSchema>,
    pub range_index: Option<RangeIndex>,
    /// Whether the file is text with no rows and no header, and so has no schema of its own.
    pub is_empty: bool,
    /// Advice to append to the error for a missing column.
    pub missing_column_help: Option<String>,
    indices_by_name: HashMap<String, Vec<usize>>,
}

/// A top-level column of a file, or a field within its structs.
#[derive(Clone)]
pub(crate) struct ColumnPath {
    /// The dotted name, in the letter case of the file.
    pub name: String,
    /// The index in the schema, followed by the index in each enclosing struct.
    pub indices: Vec<usize>,
    pub field: FieldRef,
}

impl FileSchema {
    pub fn new(format: FileFormat, arrow: SchemaRef) -> Self {
        let mut indices_by_name = HashMap::<_, Vec<_>>::new();
        for (index, field) in arrow.fields().iter().enumerate() {
            indices_by_name.entry(field.name().clone()).or_default().push(index);
        }
        Self {
            format,
            stored_column_count: arrow.fields().len(),
            arrow,
            parquet: None,
            range_index: None,
            is_empty: false,
            missing_column_help: None,
            indices_by_name,
        }
    }

    /// Appends a text column for each of `keys` that the file does not store.
    pub fn add_partition_keys<'a>(&mut self, keys: impl Iterator<Item = &'a String>) {
        for key in keys {
            if !self.indices_by_name.contains_key(key) {
                self.push_field(Field::new(key, DataType::Utf8, true));
            }
        }
    }

    pub fn add_range_index(&mut self, index: RangeIndex) {
        self.push_field(Field::new(&index.name, DataType::Int64, true));
        self.range_index = Some(index);
    }

    fn push_field(&mut self, field: Field) {
        let mut fields = self.arrow.fields().to_vec();
        self.indices_by_name.insert(field.name().clone(), vec![fields.len()]);
        fields.push(Arc::new(field));
        self.arrow = Schema::new_with_metadata(fields, self.arrow.metadata().clone()).into();
    }

    /// Returns the range index if it is the column at `path`.
    pub fn get_range_index(&self, path: &ColumnPath) -> Option<&RangeIndex> {
        self.range_index.as_ref().filter(|_| path.root_index() == self.stored_column_count)
    }

    pub fn is_json(&self) -> bool {
        self.format == FileFormat::Jsonl
    }

    pub fn is_stored(&self, path: &ColumnPath) -> bool {
        path.root_index() < self.stored_column_count
    }

    /// Returns whether the column's type or statistics show that every value is null.
    pub fn is_all_null(&self, path: &ColumnPath) -> bool {
        let parquet_column = self.get_parquet_column(path);
        path.field.data_type().is_null() || parquet_column.is_some_and(|column| column.is_all_null)
    }

    pub fn get_names(&self) -> impl Iterator<Item = &String> {
        self.arrow.fields().iter().map(|field| field.name())
    }

    /// Returns the Parquet type of the top-level column that contains `path`.
    pub fn get_parquet_column(&self, path: &ColumnPath) -> Option<&ParquetColumn> {
        self.parquet.as_ref()?.columns.get(path.root_index())
    }

    pub fn get_path(&self, index: usize) -> ColumnPath {
        let field = self.arrow.fields()[index].clone();
        ColumnPath { name: field.name().clone(), indices: vec![index], field }
    }

    /// Returns the top-level column `name` that has `occurrence` columns of that name before it.
    pub fn get_occurrence(&self, name: &str, occurrence: usize) -> Option<ColumnPath> {
        Some(self.get_path(*self.indices_by_name.get(name)?.get(occurrence)?))
    }

    /// Finds a column that a user named, which may be a path such as `request.url`. A CSV header
    /// also matches in another letter case. A name that several columns share is an error.
    pub fn find(&self, name: &str) -> FileResult<Option<ColumnPath>> {
        if let Some(&[index]) = self.indices_by_name.get(name).map(Vec::as_slice) {
            return Ok(Some(self.get_path(index)));
        }
        if self.format.is_delimited() {
            let names = self.get_names().enumerate();
            let mut similar = names.filter(|(_, header)| is_same_header_name(header, name));
            if let (Some((index, _)), None) = (similar.next(), similar.next()) {
                return Ok(Some(self.get_path(index)));
            }
        }
        match column::resolve_name(&self.arrow, name) {
            Ok(column::ResolvedColumn { path, field }) => {
                Ok(Some(ColumnPath { name: name.to_owned(), indices: path, field: field.clone() }))
            }
            Err(fletchgen_runtime::Error::MissingColumn { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Returns the error for a column that [`find`](Self::find) does not find.
    pub fn create_missing_column_error(&self, name: &str) -> FileError {
        let error = column::resolve_name(&self.arrow, name).err().map(|error| error.to_string());
        let parts = Vec::from_iter(error.into_iter().chain(self.missing_column_help.clone()));
        parts.join("; ").into()
    }
}

/// Compares a name in a CSV header with a name that the user specified, ignoring case.
pub(crate) fn is_same_header_name(header_name: &str, name: &str) -> bool {
    let fold_case = |name| str::trim(name).chars().flat_map(char::to_lowercase);
    fold_case(header_name).eq(fold_case(name))
}

impl ColumnPath {
    /// The index of the top-level column.
    pub fn root_index(&self) -> usize {
        self.indices[0]
    }

    pub fn is_nested(&self) -> bool {
        self.indices.len() > 1
    }

    /// Extracts the column from its top-level column. It is null wherever an enclosing struct is.
    pub fn extract(&self, (root_field, root_array): Column) -> FileResult<Column> {
        if !self.is_nested() {
            return Ok((root_field, root_array));
        }
        let row_count = root_array.len();
        let table = create_table(vec![(root_field, root_array)], row_count)?;
        let array: ArrayRef = column::extract_array(&table, &self.name)?;
        let field = Field::clone(column::resolve_name(table.schema_ref(), &self.name)?.field);
        Ok((field.with_name(&self.name).with_nullable(true).into(), array))
    }
}
