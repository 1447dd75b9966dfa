//! The selected rows of files as a stream of record batches.

use std::num::NonZeroUsize;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use fletchgen_runtime::Filter;
use fletchgen_runtime::interrupt::receive_message;

use crate::{BatchSink, Emit, Error, Inputs, Result, RowOptions, Scan};

/// The number of batches by which the scan may run ahead of the consumer.
const CHANNEL_CAPACITY: usize = 4;
/// The main thread's default stack size on Linux. The pattern compiler is recursive.
const STACK_BYTES: usize = 8 << 20;

/// The options of [`scan_files`], which mean the same as those of [`Scan`].
#[derive(Clone, Debug, Default)]
pub struct StreamOptions {
    /// Selects the rows that do not match.
    pub invert: bool,
    /// The columns to return. The format is ignored.
    pub rows: RowOptions,
    /// Ends the stream after this many rows.
    pub limit: Option<u64>,
    /// The maximum number of threads. The default is one per core.
    pub threads: Option<NonZeroUsize>,
    /// Forces `..Default::default()` in a struct expression, so that fields can be added.
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

/// The rows that [`scan_files`] selects, in input order. Dropping it stops the scan.
pub struct BatchStream {
    schema: SchemaRef,
    messages: Messages,
}

enum Message {
    Schema(SchemaRef),
    Batch(RecordBatch),
}

struct Messages {
    receiver: Receiver<Message>,
    /// The thread that runs the scan, until its result has been returned.
    thread: Option<JoinHandle<Result<()>>>,
    /// Lets the scan detect that the stream was dropped while it has no batch to send.
    _liveness: Arc<()>,
}

struct ChannelSink {
    sender: SyncSender<Message>,
    liveness: Weak<()>,
}

/// Starts to filter `inputs` on other threads, and returns the selected rows as they are found.
///
/// # Examples
///
/// ```no_run
/// use fletchgen_runtime::{Filter, Pattern, Query, Subject};
/// use fletchgen_scan::{Inputs, ReadOptions, StreamOptions, scan_files};
///
/// let inputs = Inputs::open(&["logs/".into()], &ReadOptions::default(), &["line".into()])?;
/// let filter = Filter::new(Query::any_of([Pattern::regex(r"timeout \d+")], Subject::Text))?;
/// for batch in scan_files(inputs, filter.into(), StreamOptions::default())? {
///     println!("{} rows", batch?.num_rows());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// The errors of [`Scan::run`] that precede the first row. The stream yields any later one. The
/// columns of JSON depend on all selected rows, so for JSON this returns after the scan.
pub fn scan_files(
    inputs: Inputs,
    filter: Arc<Filter>,
    options: StreamOptions,
) -> Result<BatchStream> {
    let ((sender, receiver), liveness) = (sync_channel(CHANNEL_CAPACITY), Arc::new(()));
    let sink = ChannelSink { sender, liveness: Arc::downgrade(&liveness) };
    let run_scan = move || options.create_scan(&filter).run_to_batches(inputs, &sink).map(drop);
    let builder = std::thread::Builder::new().name("fletchgen-scan".into()).stack_size(STACK_BYTES);
    let thread = builder.spawn(run_scan).map_err(Error::Thread)?;
    let mut messages = Messages { receiver, thread: Some(thread), _liveness: liveness };
    match messages.receive()? {
        Some(Message::Schema(schema)) => Ok(BatchStream { schema, messages }),
        _ => unreachable!("a scan sends its schema first, unless it fails"),
    }
}

impl StreamOptions {
    /// Returns the scan with these options, for [`Scan::run_to_batches`].
    pub fn create_scan(self, filter: &Filter) -> Scan<'_> {
        let Self { invert, rows, limit, threads, .. } = self;
        Scan {
            filter,
            invert,
            emit: Emit::Rows,
            rows,
            match_query: None,
            limit,
            threads,
            measures_values: false,
            progress: &|_| {},
        }
    }
}

impl Messages {
    fn receive(&mut self) -> Result<Option<Message>> {
        let message = receive_message(&self.receiver)?;
        if let Some(thread) = self.thread.take_if(|_| message.is_none()) {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok(message)
    }
}

impl BatchStream {
    /// Waits for the next batch, and returns `None` after the last one.
    ///
    /// # Errors
    ///
    /// The error that ended the scan, or an [interruption](fletchgen_runtime::interrupt).
    pub fn read_batch(&mut self) -> Result<Option<RecordBatch>> {
        Ok(self.messages.receive()?.map(|message| match message {
            Message::Batch(batch) => batch,
            Message::Schema(_) => unreachable!("a scan sends one schema"),
        }))
    }
}

impl Iterator for BatchStream {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_batch().map_err(|error| ArrowError::ExternalError(error.into())).transpose()
    }
}

impl RecordBatchReader for BatchStream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

// A send fails only if the stream was dropped, which `is_closed` then reports.
impl BatchSink for ChannelSink {
    fn start(&self, schema: SchemaRef) {
        _ = self.sender.send(Message::Schema(schema));
    }

    fn push(&self, batch: RecordBatch) {
        _ = self.sender.send(Message::Batch(batch));
    }

    fn is_closed(&self) -> bool {
        self.liveness.strong_count() == 0
    }
}
