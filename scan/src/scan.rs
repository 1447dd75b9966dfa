//! Runs a filter over files.

use std::io::Write;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use fletchgen_runtime::{Filter, Query};

use crate::matcher::Matcher;
use crate::pipeline::{Pipeline, Stop};
use crate::read::{LinePrefilter, PageQuery, ReadSettings};
use crate::write::{BatchSink, Destination, Emit, RowLayout, Writer};
use crate::{FileFormat, Inputs, Result, RowOptions};

/// A filter to run over files, and the output to produce.
///
/// # Examples
///
/// ```no_run
/// use fletchgen_runtime::Filter;
/// use fletchgen_scan::{Emit, Inputs, Result, RowOptions, Scan, Totals};
///
/// fn print_matching_rows(filter: &Filter, inputs: Inputs, rows: RowOptions) -> Result<Totals> {
///     let scan = Scan {
///         filter,
///         invert: false,
///         emit: Emit::Rows,
///         rows,
///         match_query: None,
///         limit: Some(10),
///         threads: None,
///         measures_values: false,
///         progress: &|_| {},
///     };
///     scan.run(inputs, &mut std::io::stdout())
/// }
/// ```
pub struct Scan<'a> {
    /// The filter. Unless it has a device, the scan calls it from each of its threads.
    pub filter: &'a Filter,
    /// Selects the rows that do not match.
    pub invert: bool,
    /// The kind of output.
    pub emit: Emit,
    /// The columns and the format for [`Emit::Rows`].
    pub rows: RowOptions,
    /// The query whose output names fill the column `_matches`. It reads the same columns as the
    /// filter's query, which is the default.
    pub match_query: Option<Query>,
    /// Stops the scan when this many rows have been selected.
    pub limit: Option<u64>,
    /// The maximum number of threads. The default is one per core.
    pub threads: Option<NonZeroUsize>,
    /// Whether to compute [`Totals::value_bytes`].
    pub measures_values: bool,
    /// Receives the number of input bytes of each split when its decoding starts.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

/// The statistics of a scan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Totals {
    /// The number of rows read.
    pub rows: u64,
    /// The number of rows selected.
    pub matches: u64,
    /// The total length of the values in the query's columns.
    pub value_bytes: u64,
}

impl Scan<'_> {
    /// Filters `inputs`, and writes the result to `output`.
    pub fn run(&self, inputs: Inputs, output: &mut (dyn Write + Send)) -> Result<Totals> {
        self.run_to(inputs, self.emit, &self.rows, Destination::Bytes(output))
    }

    /// Filters `inputs`, and passes the selected rows to `sink` in the types that an Arrow file
    /// would have. It ignores [`Scan::emit`] and [`RowOptions::format`].
    pub fn run_to_batches(&self, inputs: Inputs, sink: &dyn BatchSink) -> Result<Totals> {
        let rows = RowOptions { format: Some(FileFormat::Arrows), ..self.rows.clone() };
        self.run_to(inputs, Emit::Rows, &rows, Destination::Batches(sink))
    }

    fn run_to(
        &self,
        inputs: Inputs,
        emit: Emit,
        rows: &RowOptions,
        destination: Destination<'_>,
    ) -> Result<Totals> {
        let thread_count = match self.threads.or(std::thread::available_parallelism().ok()) {
            // A second thread could block on the pipe after the limit has been reached.
            Some(thread_count) if self.limit.is_none() || !inputs.has_pipe() => thread_count,
            _ => NonZeroUsize::MIN,
        };
        let (has_device, writes_rows) = (self.filter.has_device(), emit == Emit::Rows);
        let layout = writes_rows.then(|| RowLayout::new(&inputs.catalog, rows, &inputs.options));
        let layout = layout.transpose()?.map(Arc::new);
        let match_filter = (writes_rows && rows.needs_matches()).then(|| {
            Filter::on_cpu(
                self.match_query.as_ref().unwrap_or(self.filter.query()).clone(),
                Some(NonZeroUsize::MIN),
            )
        });
        let match_filter = match_filter.transpose()?;
        let needs_every_value = has_device || self.measures_values || writes_rows && self.invert;
        let pipeline = Pipeline {
            filter: self.filter,
            invert: self.invert,
            emit,
            limit: self.limit,
            measures_values: self.measures_values,
            progress: self.progress,
            thread_count,
            matcher: Matcher::new(self.filter),
            match_lister: match_filter.as_ref().map(Matcher::new),
            prefilter: (!needs_every_value).then(|| LinePrefilter::new(self.filter)),
            layout: layout.clone(),
            value_bytes: AtomicU64::new(0),
        };
        let row_format = layout.as_ref().map(|layout| layout.format);
        let page_query =
            PageQuery::new(self.filter, self.invert, self.measures_values, thread_count);
        // The column `_matches` is computed from the matched columns.
        let page_query = page_query.filter(|_| match_filter.is_none()).map(Arc::new);
        let settings = ReadSettings {
            allows_any_layout: !has_device,
            page_query,
            row_format,
            ..Default::default()
        };
        // Rebuilding the destination shortens its lifetime to that of `layout`.
        let (destination, batch_sink) = match destination {
            Destination::Bytes(sink) => (Destination::Bytes(sink), None),
            Destination::Batches(sink) => (Destination::Batches(sink), Some(sink)),
        };

        let mut writer = Writer::new(emit, layout.as_deref(), thread_count, destination)?;
        let plan = inputs.create_plan(self.filter.query(), layout.clone(), settings);
        let merges_sequential_files =
            self.limit.is_none() && inputs.catalog.file_count >= thread_count.get();
        let jobs = inputs.into_jobs(&plan, merges_sequential_files).map(|job| {
            match batch_sink.is_some_and(BatchSink::is_closed) {
                true => Err(Stop::SinkClosed),
                false => Ok(job?),
            }
        });

        raise_malloc_trim_threshold();
        let outcome = match self.limit {
            Some(0) => Err(Stop::LimitReached),
            _ if has_device => pipeline.run_on_device(jobs, &mut writer),
            Some(_) => pipeline.run_with_limit(jobs, &mut writer),
            None => pipeline.run_in_parallel(jobs, &mut writer),
        };
        match outcome {
            Ok(()) if writer.row_count > 0 => plan.check_unseen_keys()?,
            Err(Stop::LimitReached) if writer.row_count > 0 => plan.warn_of_unseen_keys(),
            Ok(()) | Err(Stop::LimitReached | Stop::SinkClosed) => {}
            Err(Stop::Failed(error)) => return Err(error),
        }
        let totals = Totals {
            rows: writer.row_count,
            matches: writer.match_count,
            value_bytes: pipeline.value_bytes.into_inner(),
        };
        writer.finish().map(|()| totals)
    }
}

/// glibc returns memory to the system after every batch, until a large block has been freed.
fn raise_malloc_trim_threshold() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(16 << 20)));
}
