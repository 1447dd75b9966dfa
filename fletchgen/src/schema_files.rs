//! Reads the schemas of data files for the generator, which does not decode file formats.

use std::path::Path;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use fletchgen_codegen::with_default_name;
use fletchgen_runtime::Diagnostic;
use fletchgen_scan::{FileError, read_matchable_schema, read_schema};

use crate::{CustomKernel, Result, Spec};

/// Reads the schema of the data file at `path`. A schema without the metadata key `fletcher_name`
/// is named after the file.
pub fn read_named_schema(path: &Path) -> Result<Schema> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    Ok(with_default_name(Arc::unwrap_or_clone(read_schema(path)?), &stem))
}

/// Returns the schema that `spec` lists, or reads it from the data file that `spec` names.
pub fn read_spec_schema(spec: &Spec) -> Result<SchemaRef> {
    spec.resolve_schema(|path, column_names| Ok(read_matchable_schema(path, column_names, true)?))
}

/// Reads the spec of a custom kernel and the schemas that it names. Returns `None` if `path` is the
/// spec of a filter.
pub fn read_custom_spec(path: &Path) -> Result<Option<CustomKernel>> {
    Ok(CustomKernel::from_spec(path, &|schema_path| {
        read_schema(schema_path).map_err(box_with_help)
    })?)
}

/// Boxes `error` so that [`Diagnostic::find_help`], which cannot downcast to it, finds its help.
fn box_with_help(error: fletchgen_scan::Error) -> FileError {
    match error.help() {
        Some(help) => Diagnostic::new(error.to_string()).with_help(help).into(),
        None => error.into(),
    }
}
