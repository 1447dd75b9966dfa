//! The files that a scan reads.

use std::iter::once;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{Field, FieldRef, Schema};
use fletchgen_runtime::{Joiner, Query};

use crate::binding::{BoundFile, ScanPlan};
use crate::catalog::Catalog;
use crate::dataset::{DataFile, list_files};
use crate::file::InputFile;
use crate::matcher::flatten_lists;
use crate::parquet_types::has_opaque_leaf;
use crate::read::{ReadSettings, Split};
use crate::types::get_plain_type;
use crate::write::RowLayout;
use crate::{Error, ReadOptions, Result, flatten};

/// Files and directories to filter as one table. `-` is standard input.
pub struct Inputs {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) options: ReadOptions,
    files: Vec<DataFile>,
    /// The first file that is not empty, and its index in `files`.
    first: InputFile,
    first_index: usize,
    matched_schema: Schema,
    has_sequential_file: bool,
}

impl Inputs {
    /// Reads the schema of each file, except pipes after the first file, and resolves `columns`.
    /// If `columns` is empty, the first file must have exactly one column.
    pub fn open(paths: &[PathBuf], options: &ReadOptions, columns: &[String]) -> Result<Self> {
        Self::open_files(list_files(paths)?, options, columns)
    }

    /// Like [`open`](Self::open), for any subset of the files that [`list_files`] returns.
    pub fn open_files(
        files: Vec<DataFile>,
        options: &ReadOptions,
        columns: &[String],
    ) -> Result<Self> {
        options.validate()?;
        let mut remaining = files.iter().enumerate();
        let (first_index, first) = loop {
            let (index, data_file) = remaining
                .next()
                .ok_or_else(|| Error::InvalidArgument("specify a file to filter".into()))?;
            let file = InputFile::open(data_file.clone(), options, columns)?;
            if !file.schema.is_empty || remaining.len() == 0 {
                break (index, file);
            }
        };
        let columns = if columns.is_empty() { &[get_only_column(&first)?] } else { columns };

        let mut catalog = Catalog::new(first.name.clone(), first.schema.clone());
        catalog.file_count = files.len();
        let mut has_sequential_file = first.is_sequential;
        for (_, data_file) in remaining {
            if data_file.is_pipe() {
                catalog.is_incomplete = true;
            } else {
                let file = InputFile::open(data_file.clone(), options, columns)?;
                has_sequential_file |= file.is_sequential;
                if !file.schema.is_empty {
                    catalog.add(file.name, file.schema);
                }
            }
        }
        let fields = columns.iter().map(|name| {
            Ok(Field::new(name, get_plain_type(catalog.resolve_subject(name, options)?), true))
        });
        let matched_schema = Schema::new(fields.collect::<Result<Vec<_>>>()?);
        let (catalog, options) = (catalog.into(), options.clone());
        Ok(Self {
            catalog,
            options,
            files,
            first,
            first_index,
            matched_schema,
            has_sequential_file,
        })
    }

    /// The columns to match, from which to build a [`Query`]. If there is only one, any query on
    /// one column reads it, whatever name the query has for it.
    pub fn schema(&self) -> &Schema {
        &self.matched_schema
    }

    /// Returns the columns that the first file stores, except those with Parquet's INT96 or
    /// INTERVAL, which this crate converts differently from arrow-rs.
    pub fn list_standard_fields(&self) -> impl Iterator<Item = &FieldRef> {
        let schema = &self.first.schema;
        let is_standard = |&index: &usize| {
            schema
                .parquet
                .as_ref()
                .is_none_or(|parquet| !has_opaque_leaf(&parquet.columns[index].parquet_type))
        };
        (0..schema.stored_column_count)
            .filter(is_standard)
            .map(|index| &schema.arrow.fields()[index])
    }

    /// Scans only the first file. The others still determine the columns and their types.
    pub fn retain_first_file(&mut self) {
        self.files.truncate(self.first_index + 1);
    }

    /// The path of every file, including those in directories.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| &*file.path)
    }

    /// Returns the number of bytes that a scan decodes, which is unknown for a pipe or compression.
    pub fn get_total_bytes(&self) -> Option<u64> {
        if self.has_sequential_file || self.has_pipe() {
            return None;
        }
        self.paths().map(|path| Some(path.metadata().ok()?.len())).sum()
    }

    /// Returns the first `byte_count` bytes, approximately, of the values that `query` matches.
    pub fn sample(self, query: &Query, byte_count: usize) -> Result<Vec<ArrayRef>> {
        let plan = self.create_plan(query, None, ReadSettings::default());
        let mut joiner = Joiner::default();
        'jobs: for job in self.into_jobs(&plan, false) {
            let Job { file, splits } = job?;
            for batch in splits
                .flat_map(|split| flatten(split.map(|split| file.clone().decode(split, None))))
            {
                joiner.push(batch?.columns.iter().map(flatten_lists).collect())?;
                if joiner.size().total_bytes() >= byte_count as f64 {
                    break 'jobs;
                }
            }
        }
        if joiner.size().row_count > 0 {
            plan.check_unseen_keys()?;
        }
        Ok(joiner.take()?)
    }

    pub(crate) fn create_plan(
        &self,
        query: &Query,
        layout: Option<Arc<RowLayout>>,
        settings: ReadSettings,
    ) -> ScanPlan {
        ScanPlan::new(
            self.catalog.clone(),
            self.options.clone(),
            query,
            &self.matched_schema,
            layout,
            settings,
        )
    }

    pub(crate) fn has_pipe(&self) -> bool {
        self.catalog.is_incomplete || self.first.data_file.is_pipe()
    }

    /// Returns one job per split, in order, and opens each file when its splits are needed.
    ///
    /// With `merges_sequential_files`, a compressed file is one job. The worker that takes it
    /// also decompresses it, so several files are decompressed in parallel.
    pub(crate) fn into_jobs(
        self,
        plan: &ScanPlan,
        merges_sequential_files: bool,
    ) -> impl Iterator<Item = Result<Job>> + Send {
        let Self { files, first, first_index, options, matched_schema, .. } = self;
        let columns =
            Vec::from_iter(matched_schema.fields().iter().map(|field| field.name().clone()));
        let rest = files
            .into_iter()
            .skip(first_index + 1)
            .map(move |file| InputFile::open(file, &options, &columns));
        let create_jobs = move |file: InputFile| -> Result<Box<dyn Iterator<Item = _> + Send>> {
            let (bound_file, read_plan) = file.name.decode(|| plan.bind_file(&file))?;
            let is_merged = merges_sequential_files && file.is_sequential;
            let (splits, file) = (file.into_splits(read_plan), Arc::new(bound_file));
            if is_merged {
                return Ok(Box::new(once(Ok(Job { file, splits: Box::new(splits) }))));
            }
            Ok(Box::new(splits.map(move |split| {
                Ok(Job { file: file.clone(), splits: Box::new(once(Ok(split?))) })
            })))
        };
        let rest = rest.filter(|file| !file.as_ref().is_ok_and(|file| file.schema.is_empty));
        once(Ok(first)).chain(rest).flat_map(move |file| flatten(file.and_then(create_jobs)))
    }
}

/// Consecutive splits of one file, which one thread decodes.
pub(crate) struct Job {
    pub file: Arc<BoundFile>,
    pub splits: Box<dyn Iterator<Item = Result<Split>> + Send>,
}

fn get_only_column(file: &InputFile) -> Result<String> {
    match Vec::from_iter(file.schema.get_names().take(file.schema.stored_column_count))[..] {
        [only] => Ok(only.clone()),
        ref names => {
            Err(file.name.create_error(format!("specify --column; the columns are {names:?}")))
        }
    }
}
