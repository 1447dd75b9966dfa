//! Generates VHDL regex filters and custom kernel interfaces for Arrow columns, builds the kernels,
//! and opens the back ends that run them.
//!
//! The Cargo feature `cli`, which is enabled by default, adds the `fletchgen` executable. A library
//! user can set `default-features = false` to omit its dependencies.

mod backend;
pub mod build;
mod error;
mod hdl;
mod open;
mod schema_files;
pub mod workload;

pub use backend::{Backend, BackendOptions};
pub use error::{Error, Result};
pub use fletchgen_codegen::{
    CustomKernel, Design, GeneratedKernel, Kernel, LoadableDesign, Matcher, ParquetDesign,
    PatternFile, Port, Settings, Spec, StreamDesign, get_batch_name, parse_escape_character,
    parse_integer,
};
pub use hdl::Hdl;
pub use open::{open, open_custom};
pub use schema_files::{read_custom_spec, read_named_schema, read_spec_schema};
