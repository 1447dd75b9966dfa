//! Verilator and GHDL as platforms for the fletchgen runtime.
//!
//! A [`Simulator`] clocks a generated kernel against a model of AXI memory, and implements the same
//! [`Platform`](fletchgen_runtime::device::Platform) trait as a card. Every result comes from the
//! simulated circuit. The memory model always checks the AXI protocol and the bounds of each
//! access.

pub mod board;
mod bus;
mod control_port;
mod external;
mod ghdl;
mod link;
mod memory;
mod monitor;
mod netlist;
mod options;
mod pins;
mod simulator;
pub mod tools;
mod verilator;
mod waveform;

use fletchgen_runtime::{Diagnostic, Error};
pub use link::{Clock, Link};
pub use netlist::synthesize_netlist;
pub use options::{Engine, InjectedFault, Options};
pub use simulator::Simulator;

fn device_error(message: impl std::fmt::Display) -> Error {
    Error::Device(message.to_string().into())
}

fn wrap_error(
    message: impl Into<String>,
    source: impl std::error::Error + Send + Sync + 'static,
) -> Error {
    Error::Device(Diagnostic::new(message).with_source(source))
}

/// Returns a function that converts an I/O error into a write error for `path`.
fn map_write_error(path: &std::path::Path) -> impl Fn(std::io::Error) -> Error {
    move |source| Error::from_write(path, source)
}
