//! The schemas of all input files, and the checks that a column is consistent across them.

use std::collections::HashSet;
use std::sync::Arc;

use fletchgen_runtime::Subject;

use crate::file::FileName;
use crate::schema::FileSchema;
use crate::types::get_subject;
use crate::{FileResult, ReadOptions, Result};

pub(crate) struct Catalog {
    /// The schemas in file order, each with its first file. Consecutive duplicates are omitted.
    pub entries: Vec<(FileName, Arc<FileSchema>)>,
    /// Whether some inputs are pipes, which are not opened until the earlier inputs have been read.
    pub is_incomplete: bool,
    pub file_count: usize,
}

impl Catalog {
    pub fn new(name: FileName, schema: Arc<FileSchema>) -> Self {
        Self { entries: vec![(name, schema)], is_incomplete: false, file_count: 1 }
    }

    pub fn add(&mut self, name: FileName, schema: Arc<FileSchema>) {
        if self.entries.last().is_none_or(|(_, last)| *last != schema) {
            self.entries.push((name, schema));
        }
    }

    pub fn schemas(&self) -> impl Iterator<Item = &FileSchema> + Clone {
        self.entries.iter().map(|(_, schema)| &**schema)
    }

    pub fn first(&self) -> &FileSchema {
        &self.entries[0].1
    }

    /// Returns whether some file is known to have the column `name`.
    pub fn has_column(&self, name: &str) -> bool {
        self.schemas().any(|schema| !matches!(schema.find(name), Ok(None)))
    }

    pub fn create_missing_column_error(&self, name: &str) -> crate::Error {
        let (file, schema) = &self.entries[0];
        file.create_error(schema.create_missing_column_error(name))
    }

    /// Returns the subject of patterns on the column `name`, which must be the same in all files.
    pub fn resolve_subject(&self, name: &str, options: &ReadOptions) -> Result<Subject> {
        let mut subject = None;
        for (file, schema) in &self.entries {
            file.decode(|| self.check_matched_column(schema, name, options, &mut subject))?;
        }
        // The type of a column that has only nulls is used only if no file has values.
        for (file, schema) in self.entries.iter().filter(|_| subject.is_none()) {
            if let Ok(Some(path)) = schema.find(name)
                && !schema.is_json()
                && let Some(subject) = file.decode(|| get_subject(&path.field, options))?
            {
                return Ok(subject);
            }
        }
        Ok(subject.unwrap_or(Subject::Text))
    }

    /// Returns whether the column `name`, which `schema` lacks, was added after that file was
    /// written and not renamed: the files that have it also have every column of `schema`.
    pub fn is_added_column(&self, schema: &FileSchema, name: &str) -> bool {
        let schemas_with_column =
            self.schemas().filter(|other| matches!(other.find(name), Ok(Some(_))));
        let names = HashSet::<_>::from_iter(schemas_with_column.flat_map(FileSchema::get_names));
        !names.is_empty() && schema.get_names().all(|name| names.contains(name))
    }

    /// Checks that `schema` has the column `name` with the subject `expected`, which is set if it
    /// is unknown. An [added column](Self::is_added_column) may be absent.
    pub fn check_matched_column(
        &self,
        schema: &FileSchema,
        name: &str,
        options: &ReadOptions,
        expected: &mut Option<Subject>,
    ) -> FileResult<()> {
        let actual = match schema.find(name)? {
            _ if schema.is_json() => Some(Subject::Text),
            Some(path) if schema.is_all_null(&path) => None,
            Some(path) => get_subject(&path.field, options)?,
            None if self.is_added_column(schema, name) => None,
            None => return Err(schema.create_missing_column_error(name)),
        };
        match actual.map(|actual| (actual, *expected.get_or_insert(actual))) {
            Some((actual, expected)) if actual != expected => Err(format!(
                "column {name:?} is {actual} here, but {expected} in an earlier file; specify \
                 --binary-as-text if both are text"
            )
            .into()),
            _ => Ok(()),
        }
    }
}
