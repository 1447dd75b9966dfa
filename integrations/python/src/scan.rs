//! Filters files, and exports the selected rows through the Arrow PyCapsule interface.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use fletchgen_runtime::Filter;
use fletchgen_runtime::column::get_subject;
use fletchgen_scan::{
    BatchStream, DataFile, FileFormat, Inputs, ReadOptions, RowOptions, StreamOptions,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::column::STREAM_CAPSULE;
use crate::error::to_exception;
use crate::matcher::Matcher;
use crate::signals::{CallbackSignals, detach_interruptibly};

/// A path, and the keys and values of its hive partitions.
type FileEntry = (PathBuf, Vec<(String, Option<String>)>);

/// Returns the files of `paths`, in which each directory is read recursively.
#[pyfunction]
pub fn list_files(py: Python, paths: Vec<PathBuf>) -> PyResult<Vec<FileEntry>> {
    let files = py.detach(|| fletchgen_scan::list_files(&paths)).map_err(to_exception)?;
    Ok(files.into_iter().map(|file| (file.path, file.partitions)).collect())
}

/// The rows of files that match a filter. Each export of its Arrow stream scans the files again.
#[pyclass(frozen, module = "fletchgen")]
pub struct FileScan {
    files: Vec<DataFile>,
    column: String,
    filter: Arc<Filter>,
    read_options: ReadOptions,
    options: StreamOptions,
    /// The inputs that the constructor validated, which the first export reads.
    first_inputs: Mutex<Option<Inputs>>,
}

#[pymethods]
impl FileScan {
    /// With `byte_range`, scans that part of the first file, on one thread. The other `files` then
    /// only contribute their schemas, and all must be Parquet.
    #[new]
    fn new(
        py: Python,
        files: Vec<FileEntry>,
        column: String,
        matcher: &Matcher,
        select: Vec<String>,
        limit: Option<u64>,
        byte_range: Option<(u64, u64)>,
    ) -> PyResult<Self> {
        let files = Vec::from_iter(
            files.into_iter().map(|(path, partitions)| DataFile { path, partitions }),
        );
        let read_options = ReadOptions {
            format: byte_range.map(|_| FileFormat::Parquet),
            byte_range: byte_range.map(|(start, end)| start..end),
            ..ReadOptions::default()
        };
        let options = StreamOptions {
            rows: RowOptions { select, ..RowOptions::default() },
            limit,
            threads: byte_range.map(|_| NonZeroUsize::MIN).or(matcher.max_threads()),
            ..StreamOptions::default()
        };
        detach_interruptibly(py, || {
            let inputs = open_inputs(&files, &read_options, &column)?;
            let subject = get_subject(&column, inputs.schema().field(0).data_type());
            let filter = matcher.get_or_open_filter(subject.map_err(to_exception)?)?.clone();
            Ok(Self {
                files,
                column,
                filter,
                read_options,
                options,
                first_inputs: Some(inputs).into(),
            })
        })
    }

    /// Exports the rows. The interface lets a producer ignore `requested_schema`.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let stream = detach_interruptibly(py, || self.start_stream())?;
        let stream = ExportedStream { stream, signals: CallbackSignals::for_current_thread() };
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(stream)), STREAM_CAPSULE)
    }

    fn __repr__(&self) -> String {
        format!("<fletchgen.FileScan of column {:?} in {} files>", self.column, self.files.len())
    }
}

impl FileScan {
    fn start_stream(&self) -> PyResult<BatchStream> {
        let first_inputs = self.first_inputs.lock().unwrap_or_else(PoisonError::into_inner).take();
        let inputs = match first_inputs {
            Some(inputs) => inputs,
            None if let Some(pipe) = self.files.iter().find(|file| file.is_pipe()) => {
                return Err(PyValueError::new_err(format!(
                    "{} is a pipe, which can be scanned only once; collect the rows with pyarrow.table",
                    pipe.path.display()
                )));
            }
            None => open_inputs(&self.files, &self.read_options, &self.column)?,
        };
        fletchgen_scan::scan_files(inputs, self.filter.clone(), self.options.clone())
            .map_err(to_exception)
    }
}

fn open_inputs(files: &[DataFile], options: &ReadOptions, column: &str) -> PyResult<Inputs> {
    let mut inputs =
        Inputs::open_files(files.to_vec(), options, &[column.into()]).map_err(to_exception)?;
    if options.byte_range.is_some() {
        inputs.retain_first_file();
    }
    Ok(inputs)
}

/// A stream that any thread may read, with or without the GIL.
struct ExportedStream {
    stream: BatchStream,
    signals: CallbackSignals,
}

impl Iterator for ExportedStream {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.signals
            .run(|| self.stream.next())
            .unwrap_or_else(|reason| Some(Err(ArrowError::ExternalError(reason))))
    }
}

impl RecordBatchReader for ExportedStream {
    fn schema(&self) -> SchemaRef {
        self.stream.schema()
    }
}
