//! End-to-end tests of `fletchgen filter`, through the built binary.

mod column_types;
mod columnar;
mod corruption;
mod csv_dialects;
mod datasets;
mod encodings;
mod json_layouts;
mod output;
mod row_options;
#[path = "../support/mod.rs"]
mod support;
mod text;
