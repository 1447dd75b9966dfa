//! Filters datasets: Parquet, Arrow IPC, CSV, TSV, JSON and lines of text.
//!
//! [`Inputs`] are divided into splits, which a [`Scan`] decodes and filters on every core. Results
//! are written in input order, so memory depends on the size of a split and not on the file size.
//! [`scan_files`] returns the selected rows as a stream of record batches.

mod batch;
mod binding;
mod catalog;
mod compression;
mod dataset;
mod delimiters;
mod error;
mod file;
mod format;
mod input;
mod json;
mod launch;
mod matcher;
mod ordered;
mod output;
mod page_workload;
mod pandas;
mod panics;
mod parquet_types;
mod pipeline;
mod projection;
mod range_index;
mod read;
mod read_options;
mod scan;
mod schema;
mod single_batch;
// Public for the fuzz target and the benchmark.
#[doc(hidden)]
pub mod snappy;
mod stream;
mod types;
mod write;

pub use dataset::{DataFile, list_files};
pub use encoding_rs::Encoding;
pub use error::{Error, FileError, Result};
pub use file::{read_matchable_schema, read_schema};
pub use format::FileFormat;
pub use input::Inputs;
pub use output::{Output, is_same_file, is_stdout};
pub use panics::is_decoder_panic;
pub use projection::RowOptions;
pub use read_options::ReadOptions;
pub use scan::{Scan, Totals};
pub use single_batch::{concat_tables, read_batch, write_batch};
pub use stream::{BatchStream, StreamOptions, scan_files};
pub use write::{BatchSink, Emit};

use error::FileResult;

type Stream<T> = Box<dyn Iterator<Item = FileResult<T>> + Send>;

/// Iterates over `items`, or yields their error as the only item.
fn flatten<T, E>(
    items: Result<impl Iterator<Item = Result<T, E>>, E>,
) -> impl Iterator<Item = Result<T, E>> {
    let (items, error) = match items {
        Ok(items) => (Some(items), None),
        Err(error) => (None, Some(Err(error))),
    };
    items.into_iter().flatten().chain(error)
}
