//! Simulations of the kernel that takes compressed Parquet pages.

mod auto;
mod command;
mod corrupt;
mod files;
mod fixture;
mod lanes;
mod scans;
#[path = "../support/mod.rs"]
mod support;
mod tokens;
