//! Renders a design as the files of a kernel. The logic is here; the templates only lay out text.

mod dot;
mod filter;
mod fixed;
mod listing;
mod loadable;
mod parquet;
mod shell;
mod stream;
mod template;
pub(crate) mod text;
mod top;

pub(crate) use self::listing::Listing;
pub use self::template::render_template;
pub(crate) use self::template::{format_bit_range, get_description};
