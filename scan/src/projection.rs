//! The names and the order of the columns that are written.

use std::collections::{HashMap, HashSet};

use arrow_schema::{DataType, Field, FieldRef};
use indexmap::IndexSet;

use crate::catalog::Catalog;
use crate::schema::{ColumnPath, FileSchema};
use crate::{Error, FileFormat, FileResult, Result};

/// The columns and the format of the rows that a scan writes.
#[derive(Clone, Debug, Default)]
pub struct RowOptions {
    /// The output format. The default is the format of the first file, or JSON Lines if that file
    /// is columnar or if columns are added to plain-text input.
    pub format: Option<FileFormat>,
    /// The columns to write, in order. If it is empty, all columns are written.
    pub select: Vec<String>,
    /// Adds `_file`, and `_line_number` for text formats or `_row_index` for columnar formats.
    pub with_location: bool,
    /// Adds `_matches`, the names of the outputs that are true.
    pub with_matches: bool,
    /// Forces `..Default::default()` in a struct expression, so that fields can be added.
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

impl RowOptions {
    /// Returns whether a flag or `select` requests the column `_matches`.
    pub fn needs_matches(&self) -> bool {
        self.with_matches || self.select.iter().any(|name| name == VirtualColumn::Matches.name())
    }
}

/// A column that the scan computes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum VirtualColumn {
    File,
    LineNumber,
    RowIndex,
    Matches,
}

impl VirtualColumn {
    const ALL: [Self; 4] = [Self::File, Self::LineNumber, Self::RowIndex, Self::Matches];

    fn name(self) -> &'static str {
        match self {
            Self::File => "_file",
            Self::LineNumber => "_line_number",
            Self::RowIndex => "_row_index",
            Self::Matches => "_matches",
        }
    }

    pub fn create_field(self) -> FieldRef {
        let data_type = match self {
            Self::File => DataType::Utf8,
            Self::LineNumber | Self::RowIndex => DataType::Int64,
            Self::Matches => DataType::new_list(DataType::Utf8, true),
        };
        Field::new(self.name(), data_type, true).into()
    }

    pub fn applies_to(self, format: FileFormat) -> bool {
        self != if format.is_columnar() { Self::LineNumber } else { Self::RowIndex }
    }

    fn is_requested(self, options: &RowOptions) -> bool {
        if self == Self::Matches { options.with_matches } else { options.with_location }
    }
}

#[derive(Clone)]
pub(crate) struct OutputColumn {
    pub name: String,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// The top-level column of this name that has `occurrence` columns of the same name before it.
    Input {
        occurrence: usize,
    },
    /// The column or the path that the user named.
    Selected,
    Virtual(VirtualColumn),
}

impl OutputColumn {
    /// Returns the position of this column in `schema`, if the file has it.
    pub fn resolve(&self, schema: &FileSchema) -> FileResult<Option<ColumnPath>> {
        match self.origin {
            Origin::Input { occurrence } => Ok(schema.get_occurrence(&self.name, occurrence)),
            Origin::Selected => schema.find(&self.name),
            Origin::Virtual(_) => Ok(None),
        }
    }
}

/// Returns the columns to write for the files of `catalog`: the selected columns, or else the
/// stored columns of all files and then their partition keys. Virtual columns follow.
pub(crate) fn project_columns(
    catalog: &Catalog,
    options: &RowOptions,
) -> Result<Vec<OutputColumn>> {
    let mut columns = match options.select.is_empty() {
        true => list_all_columns(catalog),
        false => list_selected_columns(catalog, options)?,
    };
    let is_selected =
        |column| columns.iter().any(|output| output.origin == Origin::Virtual(column));
    let selects_location = VirtualColumn::ALL[..3].iter().copied().any(is_selected);
    let added_columns = VirtualColumn::ALL.into_iter().filter(|&column| {
        let is_in_select =
            if column == VirtualColumn::Matches { is_selected(column) } else { selects_location };
        column.is_requested(options)
            && !is_in_select
            && catalog.schemas().any(|schema| column.applies_to(schema.format))
    });
    for column in Vec::from_iter(added_columns) {
        if columns.iter().any(|output| output.name == column.name()) {
            return Err(Error::InvalidArgument(describe_name_conflict(column.name())));
        }
        columns.push(OutputColumn { name: column.name().into(), origin: Origin::Virtual(column) });
    }
    Ok(columns)
}

pub(crate) fn describe_name_conflict(name: &str) -> String {
    format!(
        "the input already has a column {name:?}; specify --select to choose the columns to write"
    )
}

/// Rejects CSV headers whose names differ only in letter case, which makes the mapping ambiguous.
pub(crate) fn check_header_case(catalog: &Catalog) -> Result<()> {
    let mut names_by_lowercase = HashMap::new();
    for (file, schema) in catalog.entries.iter().filter(|(_, schema)| schema.format.is_delimited())
    {
        for name in schema.get_names() {
            let previous_name = *names_by_lowercase.entry(name.to_lowercase()).or_insert(name);
            if schema.get_occurrence(previous_name, 0).is_none() {
                return Err(file.create_error(format!(
                    "column {name:?} is {previous_name:?} in an earlier file; name the columns to write with --select"
                )));
            }
        }
    }
    Ok(())
}

fn list_all_columns(catalog: &Catalog) -> Vec<OutputColumn> {
    let (mut stored, mut partitions) = (IndexSet::new(), Vec::new());
    for schema in catalog.schemas() {
        let mut counts = HashMap::<_, usize>::new();
        for (index, name) in schema.get_names().enumerate() {
            let count = counts.entry(name).or_default();
            match index < schema.stored_column_count {
                true => drop(stored.insert((name, *count))),
                false => partitions.push((name, 0)),
            }
            *count += 1;
        }
    }
    stored.extend(partitions);
    let create_column = |(name, occurrence): (&String, _)| OutputColumn {
        name: name.clone(),
        origin: Origin::Input { occurrence },
    };
    stored.into_iter().map(create_column).collect()
}

fn list_selected_columns(catalog: &Catalog, options: &RowOptions) -> Result<Vec<OutputColumn>> {
    let may_have_more_columns = catalog.is_incomplete || catalog.schemas().any(FileSchema::is_json);
    let mut names = HashSet::new();
    let columns = options.select.iter().map(|name| {
        if !names.insert(name) {
            return Err(Error::InvalidArgument(format!("--select names {name:?} twice")));
        }
        let is_known = catalog.has_column(name);
        let origin = match VirtualColumn::ALL.into_iter().find(|column| column.name() == name) {
            Some(column) if !is_known || column.is_requested(options) => Origin::Virtual(column),
            _ if is_known || may_have_more_columns => Origin::Selected,
            _ => return Err(catalog.create_missing_column_error(name)),
        };
        if let Origin::Virtual(column) = origin
            && !catalog.is_incomplete
            && !catalog.schemas().any(|schema| column.applies_to(schema.format))
        {
            return Err(Error::InvalidArgument(format!(
                "these inputs have no {name}; text formats have _line_number, and Parquet and Arrow have _row_index"
            )));
        }
        Ok(OutputColumn { name: name.clone(), origin })
    });
    columns.collect()
}
