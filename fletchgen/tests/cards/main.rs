//! Tests of the card back ends, against the real XRT, which computes no results without a card, and
//! against a fake XRT that runs the kernel in Verilator.

mod auto;
mod builds;
mod command;
mod harness;
mod real_xrt;
mod simulated_faults;
mod simulated_launches;
#[path = "../support/mod.rs"]
mod support;
