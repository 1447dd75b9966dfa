//! Assembles the output columns from the selected rows of one file.

use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{
    Array, ArrayRef, BinaryArray, Int64Array, RecordBatch, StringArray, new_null_array,
};
use arrow_schema::{DataType, Field, FieldRef};

use super::get_partition_value;
use crate::batch::{Column, Rows, create_table};
use crate::catalog::Catalog;
use crate::error::add_column_context;
use crate::file::InputFile;
use crate::json::{JsonColumns, Object, Value, append_json_string, escape_invalid_bytes};
use crate::parquet_types::ArrowHint;
use crate::projection::{Origin, VirtualColumn, describe_name_conflict, project_columns};
use crate::range_index::RangeIndex;
use crate::read::RowColumn;
use crate::schema::ColumnPath;
use crate::types::mark_binary_as_text;
use crate::write::{Conversion, JsonValues, RowLayout, check_unique_names};
use crate::{FileResult, ReadOptions};

/// The source of each output column in one file.
pub(crate) struct RowBinding {
    outputs: Vec<(FieldRef, ValueSource)>,
    /// The ascending indices of the top-level columns that the reader decodes.
    root_indices: Vec<usize>,
    /// Whether a JSON row retains all its members, with `outputs` appended after them.
    retains_json_members: bool,
    is_plain_lines: bool,
}

enum ValueSource {
    Stored { path: ColumnPath, is_physical: bool, binary_as_text: bool },
    JsonKey,
    Partition(Option<String>),
    Path(String),
    Position,
    RangeIndex(RangeIndex),
    Matches,
    Missing,
}

/// The values of the virtual columns for the selected rows of a batch.
pub(crate) struct SelectedRows {
    pub positions: Option<Int64Array>,
    pub matches: Option<ArrayRef>,
    /// The number of rows that have been assembled.
    pub offset: usize,
}

impl RowBinding {
    /// Returns the binding, and the columns that the reader must decode.
    pub fn new(
        file: &InputFile,
        layout: &RowLayout,
        options: &ReadOptions,
    ) -> FileResult<(Self, Vec<RowColumn>)> {
        let schema = &file.schema;
        let selects_all = layout.options.select.is_empty();
        // Lines of JSON or text need not have the same columns in every file.
        let columns = match selects_all && (schema.is_json() || !layout.format.is_tabular()) {
            true => {
                &project_columns(&Catalog::new(file.name.clone(), schema.clone()), &layout.options)?
            }
            false => &layout.columns,
        };
        layout.check_format(schema)?;

        let (mut outputs, mut row_columns, mut resolved_count) = (Vec::new(), Vec::new(), 0);
        for (index, column) in columns.iter().enumerate() {
            let mut field = Arc::new(Field::new(&column.name, DataType::Utf8, true));
            let path = column.resolve(schema)?;
            resolved_count += usize::from(path.is_some());
            let source = match (column.origin, path) {
                (Origin::Virtual(virtual_column), _) => {
                    field = virtual_column.create_field();
                    match virtual_column {
                        VirtualColumn::File => {
                            ValueSource::Path(file.data_file.path.to_string_lossy().into())
                        }
                        VirtualColumn::Matches => ValueSource::Matches,
                        _ if virtual_column.applies_to(schema.format) => ValueSource::Position,
                        _ => ValueSource::Missing,
                    }
                }
                (_, Some(path)) if let Some(index) = schema.get_range_index(&path) => {
                    ValueSource::RangeIndex(index.clone())
                }
                (_, Some(path)) if !schema.is_stored(&path) => {
                    ValueSource::Partition(get_partition_value(file, &path))
                }
                _ if schema.is_json() && selects_all => continue,
                _ if schema.is_json() => ValueSource::JsonKey,
                (_, None) => ValueSource::Missing,
                (_, Some(path)) => {
                    match add_column_context(
                        &column.name,
                        layout.get_conversion(index, schema, &path),
                    )? {
                        Conversion::Null => ValueSource::Missing,
                        conversion => {
                            let is_physical = conversion == Conversion::Physical;
                            let hint = schema.get_parquet_column(&path).map(|column| &column.hint);
                            if !is_physical && hint.is_some_and(ArrowHint::is_unsupported) {
                                return add_column_context(
                                    &column.name,
                                    Err(ArrowHint::UNSUPPORTED_MESSAGE.into()),
                                );
                            }
                            row_columns.push(RowColumn { index: path.root_index(), is_physical });
                            ValueSource::Stored {
                                path,
                                is_physical,
                                binary_as_text: options.binary_as_text,
                            }
                        }
                    }
                }
            };
            outputs.push((field, source));
        }
        if selects_all && resolved_count < schema.arrow.fields().len() {
            let names = Vec::from_iter(schema.get_names());
            return Err(format!(
                "the columns of this pipe, {names:?}, are not all in the other inputs; list it first, or write JSON Lines"
            )
            .into());
        }
        if !layout.format.is_tabular() {
            check_unique_names(outputs.iter().map(|(field, _)| field))?;
        }

        row_columns.sort_by_key(|column| column.index);
        row_columns.dedup_by_key(|column| column.index);
        let root_indices = row_columns.iter().map(|column| column.index).collect();
        let is_plain_lines = layout.format.is_plain_lines();
        Ok((
            Self { outputs, root_indices, retains_json_members: selects_all, is_plain_lines },
            row_columns,
        ))
    }

    pub fn needs_positions(&self) -> bool {
        self.outputs
            .iter()
            .any(|(_, source)| matches!(source, ValueSource::Position | ValueSource::RangeIndex(_)))
    }

    pub fn needs_matches(&self) -> bool {
        self.outputs.iter().any(|(_, source)| matches!(source, ValueSource::Matches))
    }

    /// Converts the next `rows` of `selected` from the reader's columns to the output's.
    pub fn assemble(&self, rows: Rows, selected: &mut SelectedRows) -> FileResult<Rows> {
        let row_count = rows.len();
        let assembled = match rows {
            Rows::Table(table) => {
                let columns = self.outputs.iter().map(|(field, source)| match source {
                    &ValueSource::Stored { ref path, is_physical, binary_as_text } => {
                        let column = self.extract_column(&table, path, field.name())?;
                        if binary_as_text && !is_physical {
                            mark_binary_as_text(column)
                        } else {
                            Ok(column)
                        }
                    }
                    _ => Ok(selected.create_column(field, source, row_count)),
                });
                Rows::Table(create_table(columns.collect::<FileResult<_>>()?, row_count)?)
            }
            Rows::Json(objects) if self.outputs.is_empty() => Rows::Json(objects),
            Rows::Json(objects) => self.assemble_json(&objects, selected)?,
        };
        selected.offset += row_count;
        Ok(assembled)
    }

    fn extract_column(
        &self,
        table: &RecordBatch,
        path: &ColumnPath,
        name: &str,
    ) -> FileResult<Column> {
        let index = self.root_indices.partition_point(|&root_index| root_index < path.root_index());
        let (field, array) = path
            .extract((table.schema_ref().fields()[index].clone(), table.column(index).clone()))?;
        Ok((
            if field.name() == name { field } else { Field::clone(&field).with_name(name).into() },
            array,
        ))
    }

    /// Rewrites each object, and copies the source of its values unchanged.
    fn assemble_json(&self, objects: &BinaryArray, selected: &SelectedRows) -> FileResult<Rows> {
        let columns = Vec::from_iter(
            self.outputs
                .iter()
                .map(|(field, source)| selected.create_column(field, source, objects.len())),
        );
        let mut values = columns.iter().map(JsonValues::new).collect::<FileResult<Vec<_>>>()?;
        let (mut assembled, mut text) = (BinaryBuilder::new(), Vec::new());
        for (row, source) in objects.iter().flatten().enumerate() {
            let escaped = escape_invalid_bytes(source);
            let object = Object::parse(&escaped)?;
            let mut needs_comma = self.retains_json_members && !object.is_empty();
            text.clear();
            text.extend_from_slice(match source.trim_ascii_end() {
                [members @ .., b'}'] if self.retains_json_members => members,
                _ => b"{",
            });
            for ((field, source), values) in self.outputs.iter().zip(&mut values) {
                match source {
                    _ if !self.retains_json_members || object.get(field.name()).is_none() => {}
                    ValueSource::Partition(_) => continue,
                    _ => return Err(describe_name_conflict(field.name()).into()),
                }
                text.extend(std::mem::replace(&mut needs_comma, true).then_some(b','));
                append_json_string(field.name().as_bytes(), &mut text);
                text.push(b':');
                match source {
                    ValueSource::JsonKey => {
                        object.find(field.name()).unwrap_or(Value::Null).append_source(&mut text)
                    }
                    _ => values.append(row, &mut text),
                }
            }
            text.push(b'}');
            assembled.append_value(&text);
        }

        let objects = assembled.finish();
        if !self.is_plain_lines || self.retains_json_members {
            return Ok(Rows::Json(objects));
        }
        // One selected key is written as its text.
        let mut columns =
            JsonColumns::from_names(self.outputs.iter().map(|(field, _)| field.name().clone()));
        columns.set_all_to_text();
        let objects = StringArray::try_from_binary(objects)?;
        columns.to_table(&Vec::from_iter(objects.iter().flatten())).map(Rows::Table)
    }
}

impl SelectedRows {
    /// Returns the next `row_count` values of a column that the file does not store.
    fn create_column(&self, field: &FieldRef, source: &ValueSource, row_count: usize) -> Column {
        let array: ArrayRef = match (source, &self.positions, &self.matches) {
            (ValueSource::Partition(Some(value)) | ValueSource::Path(value), ..) => {
                Arc::new(StringArray::new_repeated(value, row_count))
            }
            (ValueSource::Position, Some(positions), _) => {
                Arc::new(positions.slice(self.offset, row_count))
            }
            (ValueSource::RangeIndex(index), Some(positions), _) => {
                let positions = positions.values()[self.offset..][..row_count].iter();
                Arc::new(Int64Array::from_iter_values(
                    positions.map(|&row| index.get_value(row as usize)),
                ))
            }
            (ValueSource::Matches, _, Some(matches)) => matches.slice(self.offset, row_count),
            _ => new_null_array(&DataType::Null, row_count),
        };
        crate::types::with_array(field, array)
    }
}
