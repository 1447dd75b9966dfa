//! End-to-end tests of `fletchgen build`, with the real open-source tools and with fake vendor
//! tools.

mod board;
mod board_compatibility;
mod board_fixture;
mod custom_kernels;
mod fake_tools;
mod fake_vendor_tools;
mod open_source;
mod project;
mod steps;
#[path = "../support/mod.rs"]
mod support;
mod vendor;
mod vitis;
