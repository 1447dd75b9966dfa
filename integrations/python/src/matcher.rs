//! Compiles patterns on demand for text columns and for binary columns.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, BooleanArray, UInt32Array, UInt64Array};
use arrow_select::concat::concat;
use fletchgen::{Backend, BackendOptions};
use fletchgen_runtime::{Filter, Format, Pattern, Query, Selection, Subject};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use strum::VariantNames;

use crate::array::Array;
use crate::column::Column;
use crate::error::{arrow_to_exception, to_exception};
use crate::signals::{detach_interruptibly, run_on_thread};

/// Patterns up to this total length compile for the CPU too quickly to justify starting a thread.
const MAX_INLINE_PATTERN_BYTES: usize = 1024;

#[derive(Clone, Copy, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
enum Syntax {
    Regex,
    Like,
    Ilike,
}

/// The implementation of `Filter` and `FilterSet`.
#[pyclass(frozen, module = "fletchgen._native")]
pub struct Matcher {
    patterns: Vec<Pattern>,
    options: BackendOptions,
    /// Whether opening a filter may take seconds, as building a simulator does.
    is_slow_to_open: bool,
    text_filter: OnceLock<Arc<Filter>>,
    binary_filter: OnceLock<Arc<Filter>>,
}

#[pymethods]
impl Matcher {
    #[new]
    #[allow(clippy::too_many_arguments)]
    fn new(
        py: Python,
        patterns: Vec<String>,
        syntax: &str,
        dialect: &str,
        mode: &str,
        ignore_case: bool,
        escape: &str,
        backend: &str,
        kernel: Option<PathBuf>,
        threads: Option<isize>,
        library: Option<PathBuf>,
    ) -> PyResult<Self> {
        let syntax = parse_choice("syntax", syntax)?;
        let (dialect, mode) = (parse_choice("dialect", dialect)?, parse_choice("mode", mode)?);
        let escape = fletchgen::parse_escape_character(escape).map_err(to_exception)?;
        let create_pattern = |text| match syntax {
            Syntax::Regex => {
                Pattern::regex_with_options(text, dialect, mode).case_insensitive(ignore_case)
            }
            Syntax::Like => Pattern::like(text, escape).case_insensitive(ignore_case),
            Syntax::Ilike => Pattern::like(text, escape).case_insensitive(true),
        };
        let options = BackendOptions {
            backend: backend.parse::<Backend>().map_err(to_exception)?,
            kernel,
            library,
            threads: threads.map(to_thread_count).transpose()?,
            ..BackendOptions::default()
        };

        let is_slow_to_open = !matches!(options.backend, Backend::Auto | Backend::Cpu)
            || patterns.iter().map(String::len).sum::<usize>() > MAX_INLINE_PATTERN_BYTES;
        let matcher = Self {
            patterns: patterns.into_iter().map(create_pattern).collect(),
            options,
            is_slow_to_open,
            text_filter: OnceLock::new(),
            binary_filter: OnceLock::new(),
        };
        // A pattern or a kernel may be valid only for binary values.
        detach_interruptibly(py, || {
            let open_binary_filter =
                |error| matcher.get_or_open_filter(Subject::Binary).map_err(|_| error);
            matcher.get_or_open_filter(Subject::Text).or_else(open_binary_filter).map(drop)
        })?;
        Ok(matcher)
    }

    #[getter]
    fn backend(&self) -> Option<&str> {
        self.text_filter.get().or(self.binary_filter.get()).map(|filter| filter.backend())
    }

    fn compute_masks(&self, py: Python, column: &Bound<PyAny>) -> PyResult<Vec<Array>> {
        let column = Column::new(column)?;
        detach_interruptibly(py, || {
            let filter = self.get_or_open_filter(column.subject)?;
            let chunks = column.map_chunks(filter, |chunk| filter.masks(chunk))?;
            let concat_for_pattern =
                |index| concat_masks(chunks.iter().map(|masks| &masks[index] as _).collect());
            (0..self.patterns.len()).map(concat_for_pattern).collect()
        })
    }

    fn compute_indices(&self, py: Python, column: &Bound<PyAny>) -> PyResult<Array> {
        let column = Column::new(column)?;
        detach_interruptibly(py, || {
            let filter = self.get_or_open_filter(column.subject)?;
            let chunks =
                column.map_chunks(filter, |chunk| filter.select(chunk, Format::Indices))?;
            Ok(Array(concat_indices(&chunks)))
        })
    }
}

impl Matcher {
    pub fn max_threads(&self) -> Option<NonZeroUsize> {
        self.options.threads
    }

    pub fn get_or_open_filter(&self, subject: Subject) -> PyResult<&Arc<Filter>> {
        let slot = match subject {
            Subject::Text => &self.text_filter,
            Subject::Binary => &self.binary_filter,
        };
        if let Some(filter) = slot.get() {
            return Ok(filter);
        }
        let query = Query::each_of(self.patterns.iter().cloned(), subject);
        let filter = if self.is_slow_to_open {
            let options = self.options.clone();
            run_on_thread(move || fletchgen::open(query, &options))?
        } else {
            fletchgen::open(query, &self.options).map_err(to_exception)?
        };
        Ok(slot.get_or_init(|| filter.into()))
    }
}

/// Raises `ValueError` unless `name` is the name of a back end.
#[pyfunction]
pub fn check_backend(name: &str) -> PyResult<()> {
    name.parse::<Backend>().map(drop).map_err(to_exception)
}

fn concat_masks(chunks: Vec<&dyn arrow_array::Array>) -> PyResult<Array> {
    if chunks.is_empty() {
        return Ok(Array(Arc::new(BooleanArray::new_null(0))));
    }
    concat(&chunks).map(Array).map_err(arrow_to_exception)
}

/// Returns indices relative to the first chunk, as `UInt32` if the total row count is below 2^32.
fn concat_indices(chunks: &[Selection]) -> ArrayRef {
    if let [chunk] = chunks {
        return Arc::new(UInt32Array::new(chunk.indices(), None));
    }
    let mut indices = Vec::with_capacity(chunks.iter().map(Selection::selected_count).sum());
    let mut row_count = 0;
    for chunk in chunks {
        indices.extend(chunk.indices().iter().map(|&index| row_count + u64::from(index)));
        row_count += chunk.row_count() as u64;
    }
    match u32::try_from(row_count) {
        Ok(_) => Arc::new(UInt32Array::from_iter_values(indices.iter().map(|&index| index as u32))),
        Err(_) => Arc::new(UInt64Array::from(indices)),
    }
}

fn parse_choice<T: FromStr + VariantNames>(option: &str, name: &str) -> PyResult<T> {
    let to_error = |_| {
        PyValueError::new_err(format!("{option} must be one of {:?}, not {name:?}", T::VARIANTS))
    };
    name.parse().map_err(to_error)
}

fn to_thread_count(threads: isize) -> PyResult<NonZeroUsize> {
    let count = usize::try_from(threads).ok().and_then(NonZeroUsize::new);
    count.ok_or_else(|| PyValueError::new_err(format!("threads must be 1 or more, not {threads}")))
}
