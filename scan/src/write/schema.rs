//! The type of each column of Parquet and Arrow output, which must represent that column in every
//! input file.

use std::collections::HashSet;

use arrow_array::{new_empty_array, new_null_array};
use arrow_schema::{DataType, Field, FieldRef};

use crate::batch::Column;
use crate::catalog::Catalog;
use crate::error::add_column_context;
use crate::parquet_types::{
    ArrowHint, ParquetColumn, find_type_without_arrow_form, has_same_physical_form, is_repeated,
};
use crate::projection::{Origin, OutputColumn};
use crate::schema::{ColumnPath, FileSchema};
use crate::types::{
    conform_array, is_byte_array_dictionary, mark_binary_as_text, to_storable, unify_fields,
    with_array,
};
use crate::{Error, FileFormat, FileResult, ReadOptions, Result};

pub(super) struct OutputField {
    pub field: FieldRef,
    /// The Parquet type that all inputs share, if the column is copied in physical form.
    pub physical: Option<ParquetColumn>,
    format: FileFormat,
    binary_as_text: bool,
}

/// The conversion of a file's column to an output column.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Conversion {
    /// The column is decoded to Arrow values.
    Logical,
    /// The column is copied between Parquet files without its annotations.
    Physical,
    /// The column has another type, but only nulls.
    Null,
}

/// Readers of formats with named columns fail on a duplicate name, or drop one of the columns.
pub(crate) fn check_unique_names<'a>(fields: impl Iterator<Item = &'a FieldRef>) -> FileResult<()> {
    let mut names = HashSet::new();
    match fields.map(|field| field.name()).find(|&name| !names.insert(name)) {
        Some(name) => {
            Err(format!("several columns are named {name:?}; rename them, or write CSV").into())
        }
        None => Ok(()),
    }
}

pub(super) fn unify_columns(
    catalog: &Catalog,
    columns: &[OutputColumn],
    format: FileFormat,
    options: &ReadOptions,
) -> Result<Vec<OutputField>> {
    // A struct that is also read for one of its fields must be decoded.
    let is_path_prefix = |column: &OutputColumn| {
        let has_prefix = |other: &OutputColumn| {
            other.name.strip_prefix(&column.name).is_some_and(|rest| rest.starts_with('.'))
        };
        column.origin == Origin::Selected && columns.iter().any(has_prefix)
    };
    let fields = columns.iter().map(|column| {
        let field = Field::new(&column.name, DataType::Null, true).into();
        let mut output =
            OutputField { field, physical: None, format, binary_as_text: options.binary_as_text };
        match column.origin {
            Origin::Virtual(column) => output.field = column.create_field(),
            _ => output.unify(
                catalog,
                column,
                format == FileFormat::Parquet && !is_path_prefix(column),
            )?,
        }
        Ok(output)
    });
    let fields = fields.collect::<Result<Vec<_>>>()?;
    check_unique_names(fields.iter().map(|output| &output.field)).map_err(Error::Encode)?;
    Ok(fields)
}

impl OutputField {
    fn unify(
        &mut self,
        catalog: &Catalog,
        column: &OutputColumn,
        allows_physical: bool,
    ) -> Result<()> {
        let (mut sources, mut is_nullable) = (Vec::new(), catalog.is_incomplete);
        for (file, schema) in &catalog.entries {
            let path = file.decode(|| column.resolve(schema))?;
            is_nullable |=
                path.as_ref().is_none_or(|path| path.is_nested() || path.field.is_nullable());
            sources.extend(path.map(|path| (file, &**schema, path)));
        }
        // A file with only nulls does not determine the type, unless every file has only nulls.
        if sources.iter().any(|(_, schema, path)| !schema.is_all_null(path)) {
            sources.retain(|(_, schema, path)| !schema.is_all_null(path));
        } else {
            sources.sort_by_key(|(_, _, path)| path.field.data_type().is_null());
            sources.truncate(1);
        }

        let parquet_columns = sources
            .iter()
            .map(|(_, schema, path)| schema.get_parquet_column(path).filter(|_| !path.is_nested()));
        let parquet_columns =
            parquet_columns.collect::<Option<Vec<_>>>().filter(|_| allows_physical);
        self.physical =
            parquet_columns.and_then(|columns| unify_parquet_columns(&columns, is_nullable));

        let mut unified: Option<FieldRef> = None;
        for (file, schema, path) in sources {
            if self.format == FileFormat::Parquet && self.physical.is_none() {
                file.decode(|| {
                    add_column_context(&column.name, check_logical_type(schema, &path))
                })?;
            }
            let field = file
                .decode(|| add_column_context(&column.name, self.get_stored_field(&path.field)))?;
            unified = Some(match unified {
                Some(earlier) => unify_fields(&earlier, &field).ok_or_else(|| {
                    file.create_error(format!(
                        "column {:?} {}",
                        column.name,
                        describe_conflict(&field, &earlier)
                    ))
                })?,
                None => field,
            });
        }
        if let Some(field) = unified {
            let is_nullable = is_nullable || field.is_nullable();
            self.field =
                Field::clone(&field).with_name(&column.name).with_nullable(is_nullable).into();
        }
        Ok(())
    }

    /// Returns the field in which the output would store the column `field` of an input.
    fn get_stored_field(&self, field: &FieldRef) -> FileResult<FieldRef> {
        if self.physical.is_some() {
            return Ok(field.clone());
        }
        let column = (field.clone(), new_empty_array(field.data_type()));
        Ok(to_storable(
            if self.binary_as_text { mark_binary_as_text(column)? } else { column },
            self.format,
        )?
        .0)
    }

    /// Returns an error only for a pipe that was not open when the type was chosen.
    pub fn get_conversion(&self, schema: &FileSchema, path: &ColumnPath) -> FileResult<Conversion> {
        let unified = self
            .get_stored_field(&path.field)
            .ok()
            .and_then(|field| unify_fields(&self.field, &field));
        let is_compatible =
            unified.is_some_and(|field| field.data_type() == self.field.data_type());
        match (&self.physical, schema.get_parquet_column(path)) {
            (None, _) if is_compatible => Ok(Conversion::Logical),
            (Some(output), Some(input))
                if is_compatible
                    && has_same_physical_form(&output.parquet_type, &input.parquet_type) =>
            {
                Ok(Conversion::Physical)
            }
            _ if schema.is_all_null(path) => Ok(Conversion::Null),
            _ => Err(describe_conflict(&path.field, &self.field).into()),
        }
    }

    /// Converts a column of a batch to the type that the writer takes.
    pub fn convert(&self, column: Column) -> FileResult<Column> {
        if self.physical.is_some() {
            return Ok(column);
        }
        let (data_type, array) = (self.field.data_type(), to_storable(column, self.format)?.1);
        let array = match array.data_type() {
            DataType::Null => new_null_array(data_type, array.len()),
            // The Parquet writer builds the dictionary, and takes any layout for it.
            _ if is_byte_array_dictionary(data_type) => array,
            _ => conform_array(&array, data_type)?,
        };
        Ok(with_array(&self.field, array))
    }
}

/// Rejects a Parquet column that would lose its logical type by conversion to Arrow values.
fn check_logical_type(schema: &FileSchema, path: &ColumnPath) -> FileResult<()> {
    let Some(column) = schema.get_parquet_column(path) else { return Ok(()) };
    let node = path.indices[1..]
        .iter()
        .fold(&column.parquet_type, |node, &index| &node.get_fields()[index]);
    find_type_without_arrow_form(node).map_or(Ok(()), |logical_type| {
        Err(format!(
            "{logical_type:?} is retained only as a top-level column that has the same Parquet \
             type in every input; filter the files separately, or select the entire column"
        )
        .into())
    })
}

fn describe_conflict(actual: &Field, expected: &Field) -> String {
    let [actual, expected] = [actual, expected].map(|field| match field.extension_type_name() {
        Some(name) => format!("{name}({})", field.extension_type_metadata().unwrap_or_default()),
        None => field.data_type().to_string(),
    });
    format!(
        "has type {actual}, but {expected} in an earlier file; CSV or JSON Lines can represent both"
    )
}

/// Returns the first of `columns` if they all have its physical form, with a hint that is
/// compatible with all.
fn unify_parquet_columns(columns: &[&ParquetColumn], is_nullable: bool) -> Option<ParquetColumn> {
    let mut unified = ParquetColumn::clone(columns.first()?);
    for column in columns {
        if !has_same_physical_form(&unified.parquet_type, &column.parquet_type) {
            return None;
        }
        unified.hint = match (&unified.hint, &column.hint) {
            (first, second) if first == second => continue,
            (first, second) if first.is_unsupported() || second.is_unsupported() => return None,
            (ArrowHint::Field(first), ArrowHint::Field(second)) => {
                unify_fields(first, second).map_or(ArrowHint::Absent, ArrowHint::Field)
            }
            _ => ArrowHint::Absent,
        };
    }
    // A repeated field cannot be null.
    (!is_nullable || !is_repeated(&unified.parquet_type)).then_some(unified)
}
