//! One open input file. Every error that leaves this module names the file.

use std::path::Path;
use std::sync::Arc;

use arrow_schema::SchemaRef;

use crate::dataset::DataFile;
use crate::read::{self, FileReader, ReadPlan, Source, Split};
use crate::schema::FileSchema;
use crate::types::to_matchable_schema;
use crate::{Error, FileError, FileFormat, FileResult, ReadOptions, Result, Stream, flatten};

/// Returns the schema of a data file. The schema of JSON is inferred from the first rows.
pub fn read_schema(path: &Path) -> Result<SchemaRef> {
    let options = ReadOptions { rejects_non_text_bytes: true, ..Default::default() };
    Ok(InputFile::open(DataFile::new(path), &options, &[])?.schema.arrow.clone())
}

/// Returns the schema of a data file, with each column that a scan can match in the type in which
/// a filter receives it. `columns` are the names to match, as for
/// [`Inputs::open`](crate::Inputs::open).
pub fn read_matchable_schema(
    path: &Path,
    columns: &[String],
    scalars_as_text: bool,
) -> Result<SchemaRef> {
    let options =
        ReadOptions { rejects_non_text_bytes: true, scalars_as_text, ..Default::default() };
    let file = InputFile::open(DataFile::new(path), &options, columns)?;
    Ok(to_matchable_schema(&file.schema.arrow, &options).into())
}

pub(crate) struct InputFile {
    pub data_file: DataFile,
    pub name: FileName,
    pub schema: Arc<FileSchema>,
    /// Whether the file is decompressed or transcoded, which only one thread can do.
    pub is_sequential: bool,
    reader: Box<dyn FileReader>,
}

impl InputFile {
    pub fn open(
        data_file: DataFile,
        options: &ReadOptions,
        expected_columns: &[String],
    ) -> Result<Self> {
        let iter_partition_keys = || data_file.partitions.iter().map(|(key, _)| key);
        let mut expected_columns = expected_columns.to_vec();
        expected_columns.retain(|name| iter_partition_keys().all(|key| key != name));

        let name = FileName::new(&data_file);
        let mut source = name.decode(|| Ok(Source::open(&data_file, options.maps_files)?))?;
        let format = name.decode(|| {
            read::detect_format(&mut source, &data_file.path, options, &expected_columns)
        })?;
        let (name, is_sequential) = (name.with_format(format), source.has_decoder());
        let (reader, mut schema) =
            name.decode(|| read::open_reader(source, format, options, &expected_columns))?;
        schema.add_partition_keys(iter_partition_keys());
        Ok(Self { data_file, name, schema: schema.into(), is_sequential, reader })
    }

    pub fn into_splits(self, plan: ReadPlan) -> impl Iterator<Item = Result<Split>> + Send {
        self.name.decode_stream(move || {
            match self.schema.format == FileFormat::Parquet || plan.settings.includes_offset(0) {
                true => self.reader.into_splits(plan.into()),
                false => Ok(Box::new(std::iter::empty())),
            }
        })
    }
}

/// The name of a file in error messages.
#[derive(Clone)]
pub(crate) struct FileName(Arc<str>);

impl From<&str> for FileName {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl FileName {
    fn new(file: &DataFile) -> Self {
        Self(if file.is_stdin() {
            "standard input".into()
        } else {
            file.path.to_string_lossy().into()
        })
    }

    fn with_format(self, format: FileFormat) -> Self {
        Self(format!("{} (read as {format})", self.0).into())
    }

    pub fn create_error(&self, source: impl Into<FileError>) -> Error {
        Error::from_file_error(source.into(), |source| Error::Input {
            file: self.0.to_string(),
            source,
        })
    }

    /// Runs `decode_input`, and adds the file name to its error.
    pub fn decode<T>(&self, decode_input: impl FnOnce() -> FileResult<T>) -> Result<T> {
        decode_input().map_err(|source| self.create_error(source))
    }

    /// Applies [`decode`](Self::decode) to `open_stream` and to each item of the stream.
    pub fn decode_stream<T: Send, Open: FnOnce() -> FileResult<Stream<T>>>(
        self,
        open_stream: Open,
    ) -> impl Iterator<Item = Result<T>> + use<T, Open> {
        flatten(self.decode(open_stream).map(|mut items| {
            std::iter::from_fn(move || self.decode(|| items.next().transpose()).transpose())
        }))
    }
}
