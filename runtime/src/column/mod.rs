//! Resolves string and binary columns in schemas and batches, and reads their layouts.

pub(crate) mod corrupt;
mod dictionary;
mod layout;
mod path;
mod rows;
mod size;

pub(crate) use dictionary::DictionaryCache;
pub use dictionary::DictionaryResults;
pub(crate) use layout::Layout;
pub use layout::{count_value_bytes, get_subject};
pub use path::{ResolvedColumn, extract_array, resolve_name};
pub(crate) use rows::{RowReader, create_row_reader, gather_rows, to_checked_range};
pub use size::BatchSize;
