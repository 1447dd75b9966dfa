//! Simulation options.

use std::collections::BTreeMap;
use std::path::PathBuf;

use fletchgen_runtime::custom::BigInt;

/// The simulator that runs the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Verilator, on the netlist that GHDL synthesizes. Takes seconds to compile, and simulates
    /// fast.
    Verilator,
    /// GHDL, on the VHDL source. Starts immediately, and simulates slowly.
    Ghdl,
}

impl Engine {
    /// Returns the default of [`Options::max_idle_cycles`]. It is a substantial part of the cycles
    /// that the engine simulates in a minute, so that a kernel that computes rarely reaches it.
    pub(crate) fn default_max_idle_cycles(self) -> u64 {
        match self {
            Self::Verilator => 2_000_000,
            Self::Ghdl => 20_000,
        }
    }
}

/// Simulation options.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The number of cycles from a read burst's address to its first beat, and from a write burst's
    /// last beat to its response.
    pub latency: u32,
    /// The number of read bursts, and of write bursts, that the memory accepts before it responds.
    pub max_outstanding_bursts: usize,
    /// If set, the seed for random stalls on every AXI channel, and for backpressure on the
    /// output streams of a custom kernel.
    pub stall_seed: Option<u64>,
    /// The byte offset of each buffer from a 64-byte boundary, rounded down to a multiple of its
    /// element size.
    pub misalignment: u8,
    /// The size of the device memory in bytes.
    pub memory_bytes: usize,
    /// If set, the file to which all signals are written. The file must not exist. Its format is
    /// GHW, which only GHDL writes, if its extension is `ghw`, and otherwise VCD.
    pub waveform: Option<PathBuf>,
    /// The number of consecutive cycles without a transfer or an outstanding burst after which a
    /// custom kernel's launch fails with a diagnosis. 0 disables the limit, and other values are
    /// raised to at least 100. The default is 2,000,000 for Verilator and 20,000 for GHDL.
    pub max_idle_cycles: Option<u64>,
    /// Constant values for the external inputs of a custom kernel, by port name. Of the others,
    /// `X_ack` follows `X_req`, `X_ready` is 1 if there is an output `X_valid`, and the rest are 0.
    pub external_inputs: BTreeMap<String, BigInt>,
    /// The fault to inject into each launch, in launch order.
    pub injected_faults: Vec<Option<InjectedFault>>,
    /// Forces `..Default::default()` in a struct expression, so that fields can be added.
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

impl Default for Options {
    fn default() -> Self {
        Self {
            latency: 100,
            max_outstanding_bursts: 1024,
            stall_seed: None,
            misalignment: 0,
            memory_bytes: 1 << 30,
            waveform: None,
            max_idle_cycles: None,
            external_inputs: BTreeMap::new(),
            injected_faults: Vec::new(),
            _non_exhaustive: (),
        }
    }
}

/// A fault to inject into one launch. Indices and cycles are relative to the start of the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InjectedFault {
    /// The read beat at this index has an error response and invalid data.
    ReadError(u64),
    /// The write burst at this index has an error response and does not modify memory.
    WriteError(u64),
    /// The bus stops responding at this cycle, so the kernel hangs.
    Hang(u64),
    /// Reset is asserted at this cycle.
    Reset(u64),
    /// Another host writes Fletcher's stop bit at this cycle.
    Stop(u64),
}
