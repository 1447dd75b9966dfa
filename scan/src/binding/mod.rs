//! Maps the columns that a scan matches and writes to the columns of one file.

mod rows;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{ArrayRef, DictionaryArray, Int8Array, Int64Array, StringArray, new_null_array};
use arrow_schema::{DataType, Field, Schema};
use fletchgen_runtime::{Query, Subject};

use self::rows::RowBinding;
pub(crate) use self::rows::SelectedRows;
use crate::batch::Batch;
use crate::catalog::Catalog;
use crate::error::add_column_context;
use crate::file::{FileName, InputFile};
use crate::projection::Origin;
use crate::range_index::RangeIndex;
use crate::read::{LinePrefilter, ReadPlan, ReadSettings, Split, UnseenKeys};
use crate::schema::{ColumnPath, FileSchema};
use crate::types::to_matchable;
use crate::write::RowLayout;
use crate::{FileResult, ReadOptions, Result};

/// The columns that a scan matches and writes, independent of any file.
pub(crate) struct ScanPlan {
    catalog: Arc<Catalog>,
    options: ReadOptions,
    matched: Vec<(String, Subject)>,
    layout: Option<Arc<RowLayout>>,
    settings: ReadSettings,
    /// The JSON files that must have a matched key after their first rows.
    pending_files: Mutex<Vec<PendingFile>>,
}

struct PendingFile {
    name: FileName,
    schema: Arc<FileSchema>,
    required_keys: Arc<UnseenKeys>,
}

/// A file whose columns have been resolved.
pub(crate) struct BoundFile {
    pub name: FileName,
    matched: Vec<MatchedColumn>,
    pub rows: Option<RowBinding>,
}

/// A batch with the file that it came from.
pub(crate) type DecodedBatch = (Arc<BoundFile>, Batch);

struct MatchedColumn {
    field: Arc<Field>,
    subject: Subject,
    source: MatchedSource,
}

enum MatchedSource {
    /// The next of the columns that the reader decodes.
    Stored,
    /// A partition value, or null for a column that the file lacks.
    Constant(Option<String>),
    RangeIndex(RangeIndex),
}

impl ScanPlan {
    pub fn new(
        catalog: Arc<Catalog>,
        options: ReadOptions,
        query: &Query,
        matched_schema: &Schema,
        layout: Option<Arc<RowLayout>>,
        mut settings: ReadSettings,
    ) -> Self {
        let matched = match (query.columns(), &matched_schema.fields()[..]) {
            ([column], [field]) => vec![(field.name().clone(), column.subject)],
            (columns, _) => {
                columns.iter().map(|column| (column.name.clone(), column.subject)).collect()
            }
        };
        settings.byte_range = options.byte_range.clone();

        let outputs = layout.iter().flat_map(|layout| &layout.columns);
        let selected =
            outputs.filter(|column| column.origin == Origin::Selected).map(|column| &column.name);
        let names = matched.iter().map(|(name, _)| name).chain(selected);
        settings.unseen_keys.lock().extend(names.filter(|name| !catalog.has_column(name)).cloned());

        if options.encoding.is_none() {
            let patterns =
                query.columns().iter().flat_map(|column| column.pattern_groups.iter().flatten());
            let characters = patterns
                .flat_map(|pattern| pattern.text.chars())
                .filter(|character| !character.is_ascii());
            let characters = BTreeSet::from_iter(characters.flat_map(char::to_lowercase));
            settings.pattern_characters = characters.into_iter().collect();
        }
        Self { catalog, options, matched, layout, settings, pending_files: Mutex::default() }
    }

    /// Rejects a requested column that no row of a JSON file, or of any file, has had so far.
    pub fn check_unseen_keys(&self) -> Result<()> {
        for file in self.pending_files.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            if let Some(name) = file.required_keys.lock().first() {
                return Err(file.name.create_error(file.schema.create_missing_column_error(name)));
            }
        }
        let unseen_keys = self.settings.unseen_keys.lock();
        unseen_keys
            .first()
            .map_or(Ok(()), |name| Err(self.catalog.create_missing_column_error(name)))
    }

    /// Warns of a selected key that no row had before the scan stopped at its limit.
    pub fn warn_of_unseen_keys(&self) {
        for name in self.settings.unseen_keys.lock().iter() {
            log::warn!("no row before the limit has the key {name:?}");
        }
    }

    pub fn bind_file(&self, file: &InputFile) -> FileResult<(BoundFile, ReadPlan)> {
        let schema = &file.schema;
        self.settings.unseen_keys.lock().retain(|name| matches!(schema.find(name), Ok(None)));

        let (mut matched, mut paths) = (Vec::new(), Vec::new());
        let required_keys = Arc::new(UnseenKeys::default());
        for &(ref name, subject) in &self.matched {
            self.catalog.check_matched_column(schema, name, &self.options, &mut Some(subject))?;
            let mut field = Arc::new(Field::new(name, DataType::Utf8, true));
            let source = match schema.find(name)? {
                Some(path) if let Some(index) = schema.get_range_index(&path) => {
                    MatchedSource::RangeIndex(index.clone())
                }
                Some(path) if !schema.is_stored(&path) => {
                    MatchedSource::Constant(get_partition_value(file, &path))
                }
                path if schema.is_json() => {
                    if path.is_none() && !self.catalog.is_added_column(schema, name) {
                        required_keys.lock().push(name.clone());
                    }
                    paths.push(ColumnPath {
                        name: name.clone(),
                        indices: vec![0],
                        field: field.clone(),
                    });
                    MatchedSource::Stored
                }
                Some(path) if !schema.is_all_null(&path) => {
                    field = paths.push_mut(path).field.clone();
                    MatchedSource::Stored
                }
                _ => MatchedSource::Constant(None),
            };
            matched.push(MatchedColumn { field, subject, source });
        }

        if !required_keys.lock().is_empty() {
            let entry = PendingFile {
                name: file.name.clone(),
                schema: schema.clone(),
                required_keys: required_keys.clone(),
            };
            self.pending_files.lock().unwrap_or_else(PoisonError::into_inner).push(entry);
        }

        let bind_rows = |layout: &Arc<RowLayout>| RowBinding::new(file, layout, &self.options);
        let (rows, row_columns) = self.layout.as_ref().map(bind_rows).transpose()?.unzip();
        let mut settings = self.settings.clone();
        settings.needs_positions = rows.as_ref().is_some_and(RowBinding::needs_positions);
        Ok((
            BoundFile { name: file.name.clone(), matched, rows },
            ReadPlan { matched: paths, row_columns, required_keys, settings },
        ))
    }
}

fn get_partition_value(file: &InputFile, path: &ColumnPath) -> Option<String> {
    file.data_file.partitions.iter().find(|(key, _)| *key == path.name)?.1.clone()
}

impl BoundFile {
    /// Decodes `split` into batches whose columns are those of the query, in matchable types.
    pub fn decode(
        self: Arc<Self>,
        split: Split,
        prefilter: Option<&LinePrefilter>,
    ) -> impl Iterator<Item = Result<Batch>> {
        self.name.clone().decode_stream(move || {
            Ok(Box::new((split.decode)(prefilter)?.map(move |batch| self.complete_batch(batch?))))
        })
    }

    fn complete_batch(&self, mut batch: Batch) -> FileResult<Batch> {
        if batch.page_selection.is_some() {
            return Ok(batch);
        }
        let mut stored = std::mem::take(&mut batch.columns).into_iter();
        for MatchedColumn { field, subject, source } in &self.matched {
            let array: ArrayRef = match source {
                MatchedSource::Stored => {
                    stored.next().expect("the reader decodes each stored column")
                }
                MatchedSource::RangeIndex(index) => {
                    let values =
                        (0..batch.row_count).map(|row| index.get_value(batch.positions.get(row)));
                    Arc::new(Int64Array::from_iter_values(values))
                }
                MatchedSource::Constant(None) => new_null_array(&DataType::Null, batch.row_count),
                MatchedSource::Constant(Some(value)) => {
                    let values = Arc::new(StringArray::from(vec![value.as_str()]));
                    Arc::new(DictionaryArray::new(
                        Int8Array::from_value(0, batch.row_count),
                        values,
                    ))
                }
            };
            batch.columns.push(
                add_column_context(field.name(), to_matchable((field.clone(), array), *subject))?.1,
            );
        }
        Ok(batch)
    }
}
