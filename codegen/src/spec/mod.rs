//! `SPEC.yaml`: predicates over several columns, and a kernel's settings.

mod custom;
pub(crate) mod external;
mod file;
mod lint;
mod loadable;
mod node;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef};
use fletchgen_runtime::{Diagnostic, Predicate, Query, Subject};

use self::file::{deserialize_spec, parse_file};
use self::node::{Context, Node, PatternFiles};
use crate::{Error, Result, Settings};

/// The validated spec of a filter. `docs/spec.md` lists its keys.
///
/// ```
/// use arrow_schema::{DataType, Field, Schema};
/// use fletchgen_codegen::{Design, Spec};
///
/// let directory = tempfile::tempdir()?;
/// let path = directory.path().join("spec.yaml");
/// std::fs::write(&path, "column: message\nregex: 'time(out)?'\nbus_width: 64\n")?;
///
/// let spec = Spec::read(&path)?;
/// let schema = Schema::new(vec![Field::new("message", DataType::Utf8, true)]);
/// let design = Design::new(spec.build_query(&schema)?, spec.settings())?;
/// assert_eq!(design.bytes_per_cycle(), 8);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Spec {
    path: PathBuf,
    schema: Option<PathBuf>,
    columns: Option<SchemaRef>,
    outputs: Vec<(String, Predicate)>,
    pattern_files: PatternFiles,
    settings: Settings,
}

impl Spec {
    /// Reads the spec at `path`. Paths in the spec are relative to its directory.
    ///
    /// # Errors
    ///
    /// Fails if the spec or a pattern file that it names cannot be read or is invalid.
    pub fn read(path: &Path) -> Result<Self> {
        parse_file(path, |text| Self::parse(path, text))
    }

    fn parse(path: &Path, text: &str) -> Result<Self, Diagnostic> {
        lint::check_filter_spec(text)?;
        let mut root: Node = deserialize_spec(text)?;

        let directory = path.parent().unwrap_or(Path::new(""));
        let (context, mut pattern_files) = (Context::new(directory), PatternFiles::new());
        let outputs = match root.outputs.take() {
            None => {
                let predicate = root.build_predicate(&context, "the spec", &mut pattern_files)?;
                vec![("selected".to_owned(), predicate)]
            }
            Some(_) if root.has_condition() => {
                return Err("specify either `outputs` or one top-level condition, not both".into());
            }
            Some(outputs) => {
                let context = root.derive_context(&context);
                let predicates = outputs.into_iter().map(|(name, node)| {
                    let location = format!("outputs.{name}");
                    Ok((name, node.build_predicate(&context, &location, &mut pattern_files)?))
                });
                predicates.collect::<Result<_, Diagnostic>>()?
            }
        };

        let to_field = |(name, subject)| {
            Field::new(
                name,
                if subject == Subject::Text { DataType::Utf8 } else { DataType::Binary },
                true,
            )
        };
        let settings = root.to_settings();
        Ok(Self {
            path: path.to_owned(),
            schema: root.schema.map(|schema| directory.join(schema)),
            columns: root.columns.map(|columns| {
                Arc::new(Schema::new(columns.into_iter().map(to_field).collect::<Vec<_>>()))
            }),
            outputs,
            pattern_files,
            settings,
        })
    }

    /// Returns the schema from the spec's `schema` or `columns` key. `read_schema` receives the
    /// path of a data file and the names of the matched columns.
    pub fn resolve_schema<E: From<Error>>(
        &self,
        read_schema: impl FnOnce(&Path, &[String]) -> Result<SchemaRef, E>,
    ) -> Result<SchemaRef, E> {
        match (&self.schema, &self.columns) {
            (Some(path), None) => read_schema(path, &self.find_column_names()?),
            (None, Some(columns)) => Ok(columns.clone()),
            _ => {
                let message = format!(
                    "in {}: specify either `schema`, a data file, or `columns`, such as {{line: text}}",
                    self.path.display()
                );
                Err(Error::InvalidArgument(message.into()).into())
            }
        }
    }

    /// Builds the query that evaluates the spec's outputs on the columns of `schema`.
    pub fn build_query(&self, schema: &Schema) -> Result<Query> {
        let query = Query::new(schema, self.outputs.clone())?;
        for column in query.columns() {
            let mut files = self.pattern_files.iter().filter(|(name, _)| *name == column.name);
            files.try_for_each(|(_, file)| file.validate(column.subject))?;
        }
        Ok(query)
    }

    /// Returns whether the spec has the key `schema` or `columns`.
    pub fn has_schema(&self) -> bool {
        self.schema.is_some() || self.columns.is_some()
    }

    /// Builds the query that evaluates the spec's outputs on columns of text.
    pub fn build_text_query(&self) -> Result<Query> {
        self.build_query(&create_text_schema(&self.find_column_names()?))
    }

    /// Returns the names of the columns that the outputs read. The search starts from an empty
    /// schema, and adds each column that the query reports as missing.
    pub fn find_column_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        loop {
            match Query::new(&create_text_schema(&names), self.outputs.clone()) {
                Ok(_) => return Ok(names),
                Err(Error::MissingColumn { name, .. }) => names.push(name),
                Err(error) => return Err(error),
            }
        }
    }

    /// Returns the kernel settings, with defaults for the omitted keys.
    pub fn settings(&self) -> Settings {
        self.settings.clone()
    }
}

fn create_text_schema(column_names: &[String]) -> Schema {
    let fields = column_names.iter().map(|name| Field::new(name, DataType::Utf8, true));
    Schema::new(fields.collect::<Fields>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pattern_file_is_validated_against_column_type() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("spec.yaml");
        std::fs::write(directory.path().join("list.txt"), "a\n(?-u:.)\n").unwrap();
        std::fs::write(&path, "column: line\nnot: {patterns_from: list.txt}\n").unwrap();
        let spec = Spec::read(&path).unwrap();
        let build_query =
            |data_type| spec.build_query(&Schema::new(vec![Field::new("line", data_type, true)]));

        assert_eq!(spec.find_column_names().unwrap(), ["line"]);
        build_query(DataType::Binary).unwrap();
        let error = build_query(DataType::Utf8).unwrap_err().to_string();
        assert!(error.contains("list.txt: line 2: "), "{error}");
    }
}
