//! A query compiled for one back end.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::types::{ArrowDictionaryKeyType, ByteArrayType, ByteViewType};
use arrow_array::{
    Array, ArrayRef, BooleanArray, DictionaryArray, GenericByteArray, GenericByteViewArray,
    RecordBatch,
};
use arrow_buffer::NullBuffer;

use crate::backend::{Backend, DeviceUsage};
use crate::column::BatchSize;
use crate::cpu::{CpuBackend, CpuOptions};
use crate::device::{PageMatcher, PageRouter, Pipeline, Platform, create_device_backend};
#[cfg(feature = "gpu")]
use crate::gpu::{self, Gpu};
use crate::interrupt::check_interrupt_after;
use crate::kernel::Manifest;
use crate::{Diagnostic, Error, Format, Query, Result, Selection, SpanMatcher, column};

/// A query compiled for one back end.
///
/// Construction compiles the patterns and may open a device, so create a filter once and reuse it
/// for every batch. Any number of threads may share a filter.
pub struct Filter {
    query: Query,
    backend: Box<dyn Backend>,
}

/// The data that a filter evaluates. References to batches and arrays convert to this type.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// A record batch, in which the query's columns are resolved by name.
    Batch(&'a RecordBatch),
    /// The values for a query that has exactly one column. The column name is ignored.
    Array(&'a dyn Array),
}

impl<'a> From<&'a RecordBatch> for Input<'a> {
    fn from(batch: &'a RecordBatch) -> Self {
        Self::Batch(batch)
    }
}

macro_rules! impl_input_from_array {
    ($($array:ty $(where $parameter:ident: $bound:path)?),*) => {$(
        impl<'a $(, $parameter: $bound)?> From<&'a $array> for Input<'a> {
            fn from(array: &'a $array) -> Self {
                Self::Array(array)
            }
        }
    )*};
}

impl_input_from_array!(
    dyn Array,
    ArrayRef,
    GenericByteArray<T> where T: ByteArrayType,
    GenericByteViewArray<T> where T: ByteViewType,
    DictionaryArray<K> where K: ArrowDictionaryKeyType
);

impl Filter {
    /// Creates a filter that runs on the CPU, with up to one thread per core.
    ///
    /// ```
    /// # use fletchgen_runtime::{Filter, Pattern, Query, Subject};
    /// let filter = Filter::new(Query::any_of([Pattern::regex("error")], Subject::Text))?;
    /// assert_eq!(filter.backend(), "cpu");
    /// # Ok::<(), fletchgen_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Error::Pattern`] if a pattern is invalid, is unsupported or exceeds a limit.
    /// - [`Error::InvalidArgument`] if `query` has no outputs, or if `FLETCHGEN_SIMD` names an
    ///   unsupported SIMD level.
    pub fn new(query: Query) -> Result<Self> {
        Self::on_cpu(query, None)
    }

    /// Creates a filter that runs on the CPU, with at most `max_threads` threads per call.
    ///
    /// ```
    /// # use std::num::NonZeroUsize;
    /// # use fletchgen_runtime::{Filter, Pattern, Query, Subject};
    /// let query = Query::any_of([Pattern::regex("error")], Subject::Text);
    /// let filter = Filter::on_cpu(query, NonZeroUsize::new(2))?;
    /// # Ok::<(), fletchgen_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of [`Filter::new`].
    pub fn on_cpu(query: Query, max_threads: Option<NonZeroUsize>) -> Result<Self> {
        Self::on_cpu_with(query, CpuOptions { threads: max_threads, ..CpuOptions::default() })
    }

    /// Creates a filter that runs on the CPU, configured by `options`.
    ///
    /// ```
    /// # use fletchgen_runtime::{CpuOptions, Engine, Filter, Pattern, Query, Subject};
    /// let query = Query::any_of([Pattern::regex("error")], Subject::Text);
    /// let options = CpuOptions { engine: Some(Engine::Dfa), ..CpuOptions::default() };
    /// let filter = Filter::on_cpu_with(query, options)?;
    /// # Ok::<(), fletchgen_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of [`Filter::new`], and [`Error::InvalidArgument`] if this CPU does not support
    /// `options.simd`.
    pub fn on_cpu_with(query: Query, options: CpuOptions) -> Result<Self> {
        let backend = CpuBackend::new(&query, options)?;
        Self::with_backend(query, Box::new(backend))
    }

    /// Creates a filter that runs on `platform`, on which the kernel of `manifest` is loaded.
    ///
    /// ```
    /// # use fletchgen_runtime::{Filter, Pattern, Query, Result, Subject};
    /// # use fletchgen_runtime::{device::Platform, kernel::Manifest};
    /// fn open_filter(manifest: Manifest, platform: Box<dyn Platform>) -> Result<Filter> {
    ///     let query = Query::any_of([Pattern::regex("error")], Subject::Text);
    ///     Filter::on_device(query, manifest, platform)
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if a pattern is invalid, if the kernel is neither loadable nor built for `query`, or
    /// if the device fails.
    pub fn on_device(
        query: Query,
        manifest: Manifest,
        platform: Box<dyn Platform>,
    ) -> Result<Self> {
        Self::on_pipeline(query, manifest, Pipeline::from_platform(platform))
    }

    /// Creates a filter as [`Filter::on_device`] does, on a `pipeline` that overlaps transfers with
    /// launches on any number of compute units.
    ///
    /// # Errors
    ///
    /// The errors of [`Filter::on_device`].
    pub fn on_pipeline(query: Query, manifest: Manifest, pipeline: Pipeline) -> Result<Self> {
        manifest.check_query_compatibility(&query)?;
        let backend = create_device_backend(&query, manifest, pipeline)?;
        Self::with_backend(query, backend)
    }

    /// Creates a filter that runs on `gpu`, and compiles the patterns of `query` for that GPU.
    ///
    /// ```
    /// # use fletchgen_runtime::{Filter, Pattern, Query, Result, Subject, gpu::Gpu};
    /// fn open_filter(gpu: &Gpu) -> Result<Filter> {
    ///     Filter::on_gpu(Query::any_of([Pattern::regex("error")], Subject::Text), gpu)
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of [`Filter::new`], and [`Error::Device`] if the GPU or its compiler fails.
    #[cfg(feature = "gpu")]
    pub fn on_gpu(query: Query, gpu: &Gpu) -> Result<Self> {
        let backend = gpu::GpuBackend::new(&query, gpu, CpuOptions::default())?;
        Self::with_backend(query, Box::new(backend))
    }

    /// Creates a filter that splits each batch between the CPU and `gpu` by measured throughput.
    ///
    /// # Errors
    ///
    /// The errors of [`Filter::on_cpu_with`] and of [`Filter::on_gpu`].
    #[cfg(feature = "gpu")]
    pub fn on_cpu_and_gpu(query: Query, cpu_options: CpuOptions, gpu: &Gpu) -> Result<Self> {
        let backend = gpu::HybridBackend::new(&query, gpu, cpu_options)?;
        Self::with_backend(query, Box::new(backend))
    }

    pub(crate) fn with_backend(query: Query, backend: Box<dyn Backend>) -> Result<Self> {
        if query.outputs().is_empty() {
            return Err(Error::InvalidArgument("a filter needs at least one pattern".into()));
        }
        Ok(Self { query, backend })
    }

    /// Returns the query that this filter evaluates.
    pub fn query(&self) -> &Query {
        &self.query
    }

    /// Returns the name of the back end, such as `cpu` or `sim`. If the filter uses several back
    /// ends, returns the one that has processed the most rows.
    pub fn backend(&self) -> &str {
        self.backend.name()
    }

    /// Returns whether this filter may send arrays to a device.
    pub fn has_device(&self) -> bool {
        self.backend.has_device()
    }

    /// Returns cumulative device statistics, or `None` if the filter has not opened a device.
    pub fn device_usage(&self) -> Option<DeviceUsage> {
        self.backend.usage()
    }

    /// Returns the matchers for values that are not in an Arrow array, or `None` if this filter
    /// [has a device](Filter::has_device) and no [page router](Filter::get_page_router).
    pub fn get_span_matcher(&self) -> Option<SpanMatcher> {
        self.backend.get_span_matcher()
    }

    /// Returns the driver of the kernel that this filter has open, if that kernel takes Parquet
    /// pages. Such a kernel evaluates no arrays.
    pub fn get_page_matcher(&self) -> Option<PageMatcher> {
        self.backend.get_page_matcher()
    }

    /// Returns the router for the pages of Parquet files, if this filter may send them to a device.
    pub fn get_page_router(&self) -> Option<Arc<dyn PageRouter>> {
        self.backend.get_page_router()
    }

    pub(crate) fn max_threads(&self) -> Option<NonZeroUsize> {
        self.backend.max_threads()
    }

    /// See [`Backend::get_coalesce_target_bytes`].
    pub(crate) fn get_coalesce_target_bytes(&self, batch_size: BatchSize) -> usize {
        self.backend.get_coalesce_target_bytes(batch_size)
    }

    /// Returns the rows on which any output is true. As in a SQL `WHERE` clause, null is not true.
    ///
    /// ```
    /// # use arrow_array::StringArray;
    /// # use fletchgen_runtime::{Filter, Format, Pattern, Query, Subject};
    /// let filter = Filter::new(Query::any_of([Pattern::regex("error")], Subject::Text))?;
    /// let lines = StringArray::from(vec![Some("ok"), None, Some("error")]);
    /// assert_eq!(filter.select(&lines, Format::Indices)?.indices(), [2]);
    /// assert_eq!(filter.select_inverted(&lines, Format::Indices)?.indices(), [0]);
    /// # Ok::<(), fletchgen_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Error::MissingColumn`], [`Error::NotStrings`] or [`Error::InvalidArgument`] if the
    ///   columns of `input` are incompatible with the query.
    /// - [`Error::LimitExceeded`] if `input` has 2^32 rows or more, or a row is too long.
    /// - [`Error::CorruptData`] if an offset, a view or a dictionary key is out of bounds.
    /// - [`Error::Device`] or [`Error::Interrupted`], after which the filter remains usable.
    pub fn select<'a>(&self, input: impl Into<Input<'a>>, format: Format) -> Result<Selection> {
        self.backend.select_rows(&self.resolve_columns(input.into())?, true, format)
    }

    /// Returns the rows on which every output is false. A row with a null output is not selected.
    ///
    /// # Errors
    ///
    /// The errors of [`Filter::select`], which also has an example.
    pub fn select_inverted<'a>(
        &self,
        input: impl Into<Input<'a>>,
        format: Format,
    ) -> Result<Selection> {
        self.backend.select_rows(&self.resolve_columns(input.into())?, false, format)
    }

    /// Returns one value per row, which is true if [`Filter::select`] selects the row. The result
    /// has no nulls: use [`Filter::masks`] to distinguish null from false.
    ///
    /// ```
    /// # use arrow_array::{BooleanArray, StringArray};
    /// # use fletchgen_runtime::{Filter, Pattern, Query, Subject};
    /// let filter = Filter::new(Query::any_of([Pattern::regex("error")], Subject::Text))?;
    /// let lines = StringArray::from(vec![Some("ok"), None, Some("error")]);
    /// assert_eq!(filter.mask(&lines)?, BooleanArray::from(vec![false, false, true]));
    /// # Ok::<(), fletchgen_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of [`Filter::select`].
    pub fn mask<'a>(&self, input: impl Into<Input<'a>>) -> Result<BooleanArray> {
        Ok(BooleanArray::new(self.select(input, Format::Bitmap)?.bitmap(), None))
    }

    /// Returns the rows of `batch` that [`Filter::select`] selects, with all their columns.
    ///
    /// The query's columns are resolved by name, so create the query with [`Query::new`].
    ///
    /// ```
    /// # use arrow_array::record_batch;
    /// # use fletchgen_runtime::{Filter, Pattern, Predicate, Query};
    /// let batch = record_batch!(("id", Int32, [1, 2]), ("line", Utf8, ["ok", "error"]))?;
    /// let predicate = Predicate::matches("line", Pattern::regex("error"));
    /// let filter = Filter::new(Query::new(&batch.schema(), [("is_error".into(), predicate)])?)?;
    /// assert_eq!(filter.filter_record_batch(&batch)?, batch.slice(1, 1));
    /// # Ok::<(), fletchgen_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of [`Filter::select`], and [`Error::Arrow`] if copying the rows fails.
    pub fn filter_record_batch(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        Ok(arrow_select::filter::filter_record_batch(batch, &self.mask(batch)?)?)
    }

    /// Returns one mask per output, with nulls according to SQL's three-valued logic.
    ///
    /// ```
    /// # use arrow_array::{BooleanArray, StringArray};
    /// # use fletchgen_runtime::{Filter, Pattern, Query, Subject};
    /// let query = Query::each_of(["ok", "error"].map(Pattern::regex), Subject::Text);
    /// let filter = Filter::new(query)?;
    /// let masks = filter.masks(&StringArray::from(vec![Some("ok"), None]))?;
    /// assert_eq!(masks[0], BooleanArray::from(vec![Some(true), None]));
    /// assert_eq!(masks[1], BooleanArray::from(vec![Some(false), None]));
    /// # Ok::<(), fletchgen_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of [`Filter::select`].
    pub fn masks<'a>(&self, input: impl Into<Input<'a>>) -> Result<Vec<BooleanArray>> {
        let columns = self.resolve_columns(input.into())?;
        let true_bitmaps = self.backend.compute_bitmaps(&columns, true)?.into_iter();
        if columns.len() == 1 || columns.iter().all(|column| column.logical_null_count() == 0) {
            let nulls = columns[0].logical_nulls();
            return Ok(true_bitmaps
                .map(|values| BooleanArray::new(values, nulls.clone()))
                .collect());
        }
        let false_bitmaps = self.backend.compute_bitmaps(&columns, false)?;
        let masks = true_bitmaps.zip(false_bitmaps).map(|(true_rows, false_rows)| {
            let validity = NullBuffer::new(&true_rows | &false_rows);
            BooleanArray::new(true_rows, Some(validity))
        });
        Ok(masks.collect())
    }

    /// Returns the arrays of `input` that the query reads, and validates their types and length.
    fn resolve_columns(&self, input: Input<'_>) -> Result<Vec<ArrayRef>> {
        let query_columns = self.query.columns();
        let arrays = match input {
            Input::Batch(batch) => query_columns
                .iter()
                .map(|column| column::extract_array(batch, &column.name))
                .collect::<Result<_>>()?,
            Input::Array(array) if query_columns.len() == 1 => vec![array.slice(0, array.len())],
            Input::Array(_) => {
                let column_count = query_columns.len();
                let message =
                    format!("the query reads {column_count} columns, but the input is one array");
                let diagnostic = Diagnostic::new(message).with_help("pass a record batch");
                return Err(Error::InvalidArgument(diagnostic));
            }
        };
        for (array, query_column) in arrays.iter().zip(query_columns) {
            let (name, expected) = (&query_column.name, query_column.subject);
            let actual = column::get_subject(name, array.data_type())?;
            if actual != expected {
                let message = format!(
                    "column {name:?} is {actual}, but the filter was compiled for {expected}"
                );
                return Err(Error::InvalidArgument(message.into()));
            }
            if u32::try_from(array.len()).is_err() {
                let message =
                    format!("a batch of {} rows exceeds the maximum of {}", array.len(), u32::MAX);
                return Err(Error::LimitExceeded(message.into()));
            }
        }
        // For a dictionary column with cached results, this is the only check for interruption.
        check_interrupt_after(arrays.first().map_or(0, Array::len))?;
        Ok(arrays)
    }
}
