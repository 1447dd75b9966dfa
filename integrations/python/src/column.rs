//! Imports columns through the Arrow PyCapsule interface.

use std::ffi::{CStr, c_int};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{ArrayRef, StringArray, make_array};
use arrow_schema::DataType;
use fletchgen_runtime::{Filter, Subject, column};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::{arrow_to_exception, to_exception};

pub const SCHEMA_CAPSULE: &CStr = c"arrow_schema";
pub const ARRAY_CAPSULE: &CStr = c"arrow_array";
pub const STREAM_CAPSULE: &CStr = c"arrow_array_stream";

/// Bounds memory use, since a stream may be larger than the available memory.
const MAX_BUFFERED_CHUNKS: usize = 256;

/// The chunks of a column of strings or bytes. Reading them needs no GIL.
pub struct Column {
    pub subject: Subject,
    data_type: DataType,
    chunks: Chunks,
}

enum Chunks {
    Single(FFI_ArrowArray),
    Stream(Stream),
}

impl Column {
    pub fn new(object: &Bound<PyAny>) -> PyResult<Self> {
        let py = object.py();
        let (data_type, chunks) = if let Some(export) =
            object.getattr_opt(intern!(py, "__arrow_c_array__"))?
        {
            let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) =
                export.call0()?.extract()?;
            let schema = schema.pointer_checked(Some(SCHEMA_CAPSULE))?.cast::<FFI_ArrowSchema>();
            let array = array.pointer_checked(Some(ARRAY_CAPSULE))?.cast();
            // SAFETY: The PyCapsule interface guarantees that capsules with these names contain a
            // valid `ArrowSchema` and `ArrowArray`, and lets a consumer move the array out.
            // Both capsules outlive this block.
            unsafe {
                (
                    DataType::try_from(schema.as_ref()),
                    Chunks::Single(FFI_ArrowArray::from_raw(array.as_ptr())),
                )
            }
        } else if let Some(export) = object.getattr_opt(intern!(py, "__arrow_c_stream__"))? {
            let mut stream = Stream(import_stream(&export)?);
            (DataType::try_from(&stream.read_schema()?), Chunks::Stream(stream))
        } else {
            return Err(PyTypeError::new_err(format!(
                "the column's type {} does not implement the Arrow PyCapsule interface; \
                     pass a pyarrow array, or a pandas or Polars series",
                object.get_type().name()?
            )));
        };

        let data_type = data_type.map_err(arrow_to_exception)?;
        let subject = match data_type {
            DataType::Null => Subject::Text,
            _ => column::get_subject("", &data_type).map_err(|_| {
                PyTypeError::new_err(format!(
                    "a pattern needs one column of strings or binary values, not {data_type}"
                ))
            })?,
        };
        Ok(Self { subject, data_type, chunks })
    }

    /// Returns the results of `process_chunk` on the chunks, as grouped by [`Filter::for_chunks`].
    pub fn map_chunks<T: Send + Sync>(
        self,
        filter: &Filter,
        process_chunk: impl Fn(&ArrayRef) -> fletchgen_runtime::Result<T> + Sync,
    ) -> PyResult<Vec<T>> {
        let mut stream = match self.chunks {
            Chunks::Single(chunk) => {
                return Ok(vec![
                    process_chunk(&import_chunk(chunk, &self.data_type)?).map_err(to_exception)?,
                ]);
            }
            Chunks::Stream(stream) => stream,
        };
        let mut chunks = std::iter::from_fn(|| stream.read_chunk().transpose()).fuse();
        let mut results = Vec::new();
        loop {
            let group = chunks
                .by_ref()
                .take(MAX_BUFFERED_CHUNKS)
                .map(|chunk| import_chunk(chunk?, &self.data_type));
            let group = group.collect::<PyResult<Vec<_>>>()?;
            if group.is_empty() {
                return Ok(results);
            }
            results.extend(filter.for_chunks(&group, &process_chunk).map_err(to_exception)?);
        }
    }
}

/// Calls `export`, an object's `__arrow_c_stream__` method, and takes ownership of the stream.
pub fn import_stream(export: &Bound<PyAny>) -> PyResult<FFI_ArrowArrayStream> {
    let capsule = export.call0()?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(STREAM_CAPSULE))?.cast();
    // SAFETY: The PyCapsule interface guarantees that a capsule with this name contains a valid
    // `ArrowArrayStream`, and lets a consumer move it out. `capsule` outlives the call.
    Ok(unsafe { FFI_ArrowArrayStream::from_raw(stream.as_ptr()) })
}

fn import_chunk(chunk: FFI_ArrowArray, data_type: &DataType) -> PyResult<ArrayRef> {
    if chunk.is_released() {
        return Err(PyValueError::new_err("the column's capsule was already consumed"));
    }
    if data_type.is_null() {
        return Ok(std::sync::Arc::new(StringArray::new_null(chunk.len())));
    }
    // SAFETY: The C data interface requires the producer's buffers to match `data_type` and the
    // array's length. The runtime checks offsets, views and keys before it dereferences them.
    let data =
        unsafe { from_ffi_and_data_type(chunk, data_type.clone()) }.map_err(arrow_to_exception)?;
    Ok(make_array(data))
}

/// A stream of arrays. arrow-rs reads only streams of record batches.
struct Stream(FFI_ArrowArrayStream);

type Callback<T> = unsafe extern "C" fn(*mut FFI_ArrowArrayStream, *mut T) -> c_int;

impl Stream {
    fn read_schema(&mut self) -> PyResult<FFI_ArrowSchema> {
        self.invoke_callback(self.0.get_schema(), FFI_ArrowSchema::empty())
    }

    fn read_chunk(&mut self) -> PyResult<Option<FFI_ArrowArray>> {
        let chunk = self.invoke_callback(self.0.get_next(), FFI_ArrowArray::empty())?;
        Ok((!chunk.is_released()).then_some(chunk))
    }

    fn invoke_callback<T>(&mut self, callback: Option<Callback<T>>, mut output: T) -> PyResult<T> {
        let (Some(_), Some(callback), Some(get_last_error)) =
            (self.0.release(), callback, self.0.get_last_error())
        else {
            return Err(PyValueError::new_err("the column's stream was already consumed"));
        };
        // SAFETY: The stream is not released, `callback` and `get_last_error` are its own
        // callbacks, and `output` is writable. `get_last_error` returns null or a C string that is
        // valid until the next call.
        unsafe {
            if callback(&mut self.0, &mut output) == 0 {
                return Ok(output);
            }
            let text = get_last_error(&mut self.0);
            let cause = if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) };
            Err(PyValueError::new_err(format!(
                "reading the column failed: {}",
                cause.to_string_lossy()
            )))
        }
    }
}
