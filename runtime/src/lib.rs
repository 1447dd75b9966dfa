//! Filters Arrow string columns by regular expressions, on the CPU, a GPU or a fletchgen kernel.
//!
//! A [`Query`] specifies the columns and patterns to match. A [`Filter`] compiles the query for one
//! back end, and evaluates it on any number of arrays or record batches:
//!
//! - [`Filter::mask`] returns a Boolean array.
//! - [`Filter::filter_record_batch`] returns the matching rows of a record batch.
//! - [`Filter::select`] returns a [`Selection`], as row indices or as a bitmap.
//!
//! The [`custom`] module runs user-defined kernels.
//!
//! ```
//! use arrow_array::StringArray;
//! use fletchgen_runtime::{Filter, Format, Pattern, Query, Subject};
//!
//! let query = Query::any_of([Pattern::regex(r"timeout after \d+ ?ms")], Subject::Text);
//! let filter = Filter::new(query)?;
//!
//! let lines = StringArray::from(vec![Some("ok"), None, Some("timeout after 30 ms")]);
//! assert_eq!(filter.mask(&lines)?, vec![false, false, true].into());
//!
//! let selection = filter.select(&lines, Format::Indices)?;
//! assert_eq!(selection.indices(), [2]);
//! assert_eq!(selection.bitmap().values(), [0b100]);
//! # Ok::<(), fletchgen_runtime::Error>(())
//! ```

// Some shared code has no caller when a feature is disabled.
#![cfg_attr(not(all(unix, feature = "xrt")), allow(dead_code, unused_imports))]

pub mod adaptive;
pub mod auto;
mod backend;
#[cfg(all(unix, feature = "serial"))]
pub mod board;
pub mod cache;
mod canonical;
#[cfg(all(unix, feature = "xrt"))]
pub mod card;
mod chunked;
pub mod column;
mod cpu;
pub mod custom;
pub mod device;
pub mod environment;
mod error;
mod evaluation;
mod filter;
#[cfg(unix)]
pub mod fletcher;
#[cfg(feature = "gpu")]
pub mod gpu;
mod handle;
pub mod interrupt;
mod joiner;
pub mod kernel;
#[cfg(all(unix, feature = "xrt"))]
pub mod library;
#[cfg(feature = "gpu")]
mod opencl;
mod predicate;
pub mod query;
mod selection;

pub use backend::{DeviceUsage, LoadableKernelStats};
pub use cpu::{CpuOptions, Engine, SimdLevel, SpanMatcher, Spans};
// The page scan needs this. It is not part of the API.
#[doc(hidden)]
pub use cpu::prefetch;
pub use error::{Diagnostic, Error, Result};
pub use filter::{Filter, Input};
pub use fletchgen_regex::{Dialect, Mode, Pattern, PatternError, Subject, Syntax};
pub use joiner::Joiner;
pub use predicate::Predicate;
pub use query::Query;
pub use selection::{Format, Selection};
