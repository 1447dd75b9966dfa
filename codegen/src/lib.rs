//! Generates VHDL for Arrow columns: regex filters, and the interfaces around custom kernels.

mod custom;
mod design;
mod embedding;
mod identifiers;
mod integer;
mod kernel;
mod labels;
mod library;
mod loadable;
mod matcher;
mod memory;
mod namespace;
mod parquet;
mod pattern_input;
mod render;
mod spec;
mod stream;
pub mod vhdl;

pub use custom::{
    CustomKernel, GeneratedKernel, Port, check_kernel_ports, get_batch_name, list_kernel_streams,
    narrow_shell, with_default_name,
};
pub use design::{Design, Settings};
pub use fletchgen_runtime::{Error, Result};
pub use integer::parse_integer;
pub use kernel::Kernel;
pub use library::render_common_package;
pub use loadable::LoadableDesign;
pub use matcher::Matcher;
pub use parquet::ParquetDesign;
pub use pattern_input::{PatternFile, parse_escape_character};
pub use render::render_template;
pub use spec::Spec;
pub use stream::StreamDesign;
