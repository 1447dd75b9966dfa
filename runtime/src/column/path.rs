//! Resolves column names. `a.b` is the column of that name if one exists, and otherwise the field
//! `b` of the struct column `a`.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{DataType, FieldRef, Fields, Schema};

use crate::{Diagnostic, Error, Result};

/// The location of a column in a schema.
#[derive(Clone, Debug, PartialEq)]
pub struct ResolvedColumn<'a> {
    /// The field index in the schema, followed by the field index in each nested struct.
    pub path: Vec<usize>,
    /// The field that `path` refers to.
    pub field: &'a FieldRef,
}

/// Returns the location of the column `name` in `schema`.
///
/// # Errors
///
/// [`Error::MissingColumn`] if no column is named `name`, and [`Error::InvalidArgument`] if several
/// columns are.
pub fn resolve_name<'a>(schema: &'a Schema, name: &str) -> Result<ResolvedColumn<'a>> {
    let mut candidates = find_candidates(schema.fields(), name);
    let min_depth = candidates.iter().map(|candidate| candidate.path.len()).min();
    candidates.retain(|candidate| Some(candidate.path.len()) == min_depth);
    match candidates.len() {
        0 => Err(Error::MissingColumn {
            name: name.to_owned(),
            available: list_leaf_names(schema.fields()),
        }),
        1 => Ok(candidates.remove(0)),
        column_count => Err(Error::InvalidArgument(
            Diagnostic::new(format!("{column_count} columns are named {name:?}"))
                .with_help("rename all but one"),
        )),
    }
}

/// Returns the column `name` of `batch`. A struct field is null wherever its parent is null.
///
/// # Errors
///
/// The errors of [`resolve_name`].
pub fn extract_array(batch: &RecordBatch, name: &str) -> Result<ArrayRef> {
    let ResolvedColumn { path, .. } = resolve_name(batch.schema_ref(), name)?;
    path[1..].iter().try_fold(batch.column(path[0]).clone(), |parent, &index| {
        let child = parent.as_struct().column(index);
        match parent.nulls() {
            Some(nulls) => {
                Ok(arrow_select::nullif::nullif(child, &BooleanArray::from(!nulls.inner()))?)
            }
            None => Ok(child.clone()),
        }
    })
}

fn find_candidates<'a>(fields: &'a Fields, name: &str) -> Vec<ResolvedColumn<'a>> {
    let mut candidates = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        match (name.strip_prefix(field.name().as_str()), field.data_type()) {
            (Some(""), _) => candidates.push(ResolvedColumn { path: vec![index], field }),
            (Some(suffix), DataType::Struct(children))
                if let Some(child_name) = suffix.strip_prefix('.') =>
            {
                for mut candidate in find_candidates(children, child_name) {
                    candidate.path.insert(0, index);
                    candidates.push(candidate);
                }
            }
            _ => {}
        }
    }
    candidates
}

fn list_leaf_names(fields: &Fields) -> Vec<String> {
    let names = fields.iter().flat_map(|field| match field.data_type() {
        DataType::Struct(children) => list_leaf_names(children)
            .iter()
            .map(|child_name| format!("{}.{child_name}", field.name()))
            .collect(),
        _ => vec![field.name().clone()],
    });
    names.collect()
}
