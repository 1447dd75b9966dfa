//! Helpers shared by the integration tests of this crate.

#![allow(dead_code, reason = "each test binary uses a subset of the helpers")]

mod command_output;
mod directory;
mod errors;
pub mod fixture;
mod tables;

#[allow(unused_imports, reason = "each test binary uses a subset of the helpers")]
pub use self::{
    command_output::{CommandOutput, capture_output},
    directory::{COLUMNAR_EXTENSIONS, TestDirectory},
    errors::assert_error_contains,
    tables::{create_record_batch, create_string_array, find_selected_rows, generate_random_rows},
};
