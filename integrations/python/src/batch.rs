//! Imports and exports record batches through the Arrow PyCapsule interface.

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_select::concat::concat_batches;
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::column::{STREAM_CAPSULE, import_stream};
use crate::error::arrow_to_exception;

/// An Arrow record batch. `pyarrow.table` and `polars.DataFrame` import it without a copy.
#[pyclass(frozen, module = "fletchgen")]
pub struct Batch(pub RecordBatch);

#[pymethods]
impl Batch {
    /// Exports the batch. The interface lets a producer ignore `requested_schema`.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batches = RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), STREAM_CAPSULE)
    }

    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    fn __repr__(&self) -> String {
        format!(
            "<fletchgen.Batch of {} rows and {} columns>",
            self.0.num_rows(),
            self.0.num_columns()
        )
    }
}

/// Imports the table `object` as one batch. Only a table of several chunks is copied.
pub fn import_batch(object: &Bound<PyAny>) -> PyResult<RecordBatch> {
    let Some(export) = object.getattr_opt(intern!(object.py(), "__arrow_c_stream__"))? else {
        return Err(PyTypeError::new_err(format!(
            "{} does not implement the Arrow PyCapsule interface; \
             pass a pyarrow record batch or table, or a data frame",
            object.get_type().name()?
        )));
    };
    let reader =
        RecordBatchStreamReader::try_new(import_stream(&export)?).map_err(arrow_to_exception)?;
    let schema = reader.schema();
    let chunks = reader.collect::<Result<Vec<_>, _>>().map_err(arrow_to_exception)?;
    if chunks.len() > 1 {
        // `concat_batches` does not validate offsets.
        let mut columns = chunks.iter().flat_map(RecordBatch::columns);
        columns
            .try_for_each(|column| column.to_data().validate_full())
            .map_err(arrow_to_exception)?;
    }
    concat_batches(&schema, &chunks).map_err(arrow_to_exception)
}
