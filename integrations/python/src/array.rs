//! The result of a filter, as a Python sequence and through the Arrow PyCapsule interface.

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::types::{UInt32Type, UInt64Type};
use arrow_array::{ArrayRef, UInt64Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{DataType, Field};
use arrow_select::take::take;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyCapsule, PyIterator, PyList, PySlice};

use crate::column::{ARRAY_CAPSULE, SCHEMA_CAPSULE};
use crate::error::arrow_to_exception;

/// The number of values that `repr` shows.
const MAX_REPR_VALUE_COUNT: usize = 10;

/// A mask or an index array. `pyarrow.array` and `polars.Series` import it without a copy. It is
/// also a sequence, a NumPy array-like and a pandas indexer.
#[pyclass(frozen, sequence, module = "fletchgen")]
pub struct Array(pub ArrayRef);

#[pymethods]
impl Array {
    /// Exports the array. The interface lets a producer ignore `requested_schema`.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        drop(requested_schema);
        let field = Field::new("", self.0.data_type().clone(), true);
        let schema = FFI_ArrowSchema::try_from(field).map_err(arrow_to_exception)?;
        let array = FFI_ArrowArray::new(&self.0.to_data());
        Ok((
            PyCapsule::new_with_value(py, schema, SCHEMA_CAPSULE)?,
            PyCapsule::new_with_value(py, array, ARRAY_CAPSULE)?,
        ))
    }

    /// Copies the values to NumPy. As in pyarrow, a mask with nulls has the dtype `object`, with
    /// `None` for each null. With `dtype=bool`, a null is `False`.
    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if copy == Some(false) {
            return Err(PyValueError::new_err(
                "a fletchgen.Array needs a copy to convert to NumPy",
            ));
        }
        let numpy = py.import("numpy")?;
        let mut values = self.copy_values_to_numpy(py)?;
        if let Some(is_null) = self.copy_nulls_to_numpy(py)? {
            values = numpy.call_method1("where", (is_null, py.None(), values))?;
        }
        numpy.call_method1("asarray", (values, dtype))
    }

    /// Returns the values as a pandas indexer. pandas calls a callable key with the indexed object,
    /// which is its only hook for a foreign mask in `frame[mask]`. A null selects no row.
    fn __call__<'py>(&self, frame: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = frame.py();
        let values = self.copy_values_to_numpy(py)?;
        match self.copy_nulls_to_numpy(py)? {
            Some(is_null) => {
                py.import("pandas.arrays")?.call_method1("BooleanArray", (values, is_null))
            }
            None => Ok(values),
        }
    }

    /// Returns the values as a list, with `None` for each null.
    fn to_pylist<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        match self.0.data_type() {
            DataType::Boolean => PyList::new(py, self.0.as_boolean()),
            DataType::UInt32 => PyList::new(py, self.0.as_primitive::<UInt32Type>()),
            _ => PyList::new(py, self.0.as_primitive::<UInt64Type>()),
        }
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.to_pylist(py)?.try_iter()
    }

    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, length) = (key.py(), self.0.len());
        if let Ok(slice) = key.cast::<PySlice>() {
            let range = slice.indices(length as isize)?;
            let indices =
                (0..range.slicelength as isize).map(|step| range.start + step * range.step);
            let indices = UInt64Array::from_iter_values(indices.map(|index| index as u64));
            return Self(take(&self.0, &indices, None).map_err(arrow_to_exception)?)
                .into_bound_py_any(py);
        }
        let index: isize = key.extract()?;
        let offset =
            if index < 0 { length.checked_add_signed(index) } else { Some(index as usize) };
        let offset = offset.filter(|&offset| offset < length).ok_or_else(|| {
            PyIndexError::new_err(format!("index {index} is out of range for length {length}"))
        })?;
        Self(self.0.slice(offset, 1)).to_pylist(py)?.get_item(0)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let length = self.0.len();
        let first_values =
            Self(self.0.slice(0, length.min(MAX_REPR_VALUE_COUNT))).to_pylist(py)?.to_string();
        let end = if length > MAX_REPR_VALUE_COUNT { ", ...]" } else { "]" };
        let values = first_values.replace(']', end);
        Ok(format!("fletchgen.Array({values}, type={}, length={length})", self.get_numpy_dtype()))
    }
}

impl Array {
    fn get_numpy_dtype(&self) -> &'static str {
        match self.0.data_type() {
            DataType::Boolean => "bool",
            DataType::UInt32 => "uint32",
            _ => "uint64",
        }
    }

    /// The value of a null row is unspecified.
    fn copy_values_to_numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let bytes = match self.0.data_type() {
            DataType::Boolean => return unpack_bits(py, self.0.as_boolean().values()),
            DataType::UInt32 => self.0.as_primitive::<UInt32Type>().values().inner(),
            _ => self.0.as_primitive::<UInt64Type>().values().inner(),
        };
        py.import("numpy")?
            .call_method1("frombuffer", (PyByteArray::new(py, bytes), self.get_numpy_dtype()))
    }

    /// Returns whether each row is null, or `None` if no row is.
    fn copy_nulls_to_numpy<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let nulls = self.0.nulls().filter(|nulls| nulls.null_count() > 0);
        nulls.map(|nulls| unpack_bits(py, &!nulls.inner())).transpose()
    }
}

/// Converts `bits` to a NumPy array of dtype `bool`.
fn unpack_bits<'py>(py: Python<'py>, bits: &BooleanBuffer) -> PyResult<Bound<'py, PyAny>> {
    let numpy = py.import("numpy")?;
    let bytes =
        numpy.call_method1("frombuffer", (PyByteArray::new(py, &bits.sliced()), "uint8"))?;
    numpy
        .call_method1("unpackbits", (bytes, py.None(), bits.len(), "little"))?
        .call_method1("view", ("bool",))
}
