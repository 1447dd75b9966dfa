//! End-to-end tests of `generate`, `explain`, `library`, `bench` and `doctor`, and of filtering
//! with a generated kernel.

mod bench;
mod embedding;
mod escaping;
mod estimate;
mod fixture;
mod gpu;
mod hdl_tools;
mod kernel_directory;
mod library;
mod loadable;
mod specs;
mod stream;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod verilog;
