//! The flags that select and configure a back end.

use std::path::PathBuf;
use std::time::Duration;

use fletchgen::{Backend, BackendOptions, Result};
use fletchgen_runtime::card;
use fletchgen_runtime::gpu::{self, Place};
use fletchgen_sim::Options;

#[derive(clap::Args)]
#[command(next_help_heading = "Back end")]
pub struct BackendArgs {
    /// The back end: auto, cpu, opencl (a GPU), sim (Verilator), ghdl, xrt or xrt-opencl (Alveo
    /// cards and AWS F2), ulx3s, or fletcher:NAME [default: $FLETCHGEN_BACKEND, or auto]
    #[arg(long, value_name = "NAME")]
    backend: Option<Backend>,

    /// The indices of the cards to use, as listed by `doctor` [default: $FLETCHGEN_CARDS, or all
    /// cards that are compatible with the bitstream]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    cards: Vec<u32>,

    /// The timeout of one launch on a card
    #[arg(long, value_name = "SECONDS", default_value_t = card::Options::default().timeout.as_secs(), value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    card_timeout: u64,

    /// The index of the OpenCL device to use, as listed by `doctor` [default: $FLETCHGEN_GPU, or
    /// the first device]
    #[arg(long, value_name = "N")]
    gpu: Option<usize>,

    /// Let the GPU read each batch from host memory instead of copying it to device memory
    #[arg(long)]
    zero_copy: bool,

    /// The serial port of a ULX3S board
    #[arg(long, value_name = "PATH", env = "FLETCHGEN_SERIAL_PORT")]
    serial_port: Option<PathBuf>,

    /// The simulated memory's latency
    #[arg(long, value_name = "CYCLES", default_value_t = Options::default().latency, value_parser = clap::value_parser!(u32).range(..=100_000))]
    sim_latency: u32,

    /// Insert random stalls on every simulated bus channel, and backpressure on a custom kernel's
    /// outputs, using this seed
    #[arg(long, value_name = "N")]
    sim_stall_seed: Option<u64>,

    /// The offset of simulated buffers from a 64-byte boundary, subject to their element alignment
    #[arg(long, value_name = "BYTES", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..64))]
    sim_misalign: u8,

    /// Write the simulation's signals to a new file: GHW if the extension is .ghw, which stores
    /// records and arrays and needs the back end ghdl, and otherwise VCD
    #[arg(long, value_name = "FILE")]
    sim_waveform: Option<PathBuf>,
}

impl BackendArgs {
    pub fn to_options(&self) -> Result<BackendOptions> {
        let simulation = Options {
            latency: self.sim_latency,
            stall_seed: self.sim_stall_seed,
            misalignment: self.sim_misalign,
            waveform: self.sim_waveform.clone(),
            ..Options::default()
        };
        Ok(BackendOptions {
            backend: self.backend.clone().map_or_else(Backend::from_environment, Ok)?,
            kernel: None,
            library: None,
            threads: None,
            simulation,
            gpu: gpu::Options {
                device: self.gpu,
                inputs: self.zero_copy.then_some(Place::Host),
                ..gpu::Options::default()
            },
            serial_port: self.serial_port.clone(),
            cards: card::Options {
                cards: self.cards.clone(),
                timeout: Duration::from_secs(self.card_timeout),
                ..card::Options::default()
            },
            ..Default::default()
        })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Back end")]
pub struct KernelArgs {
    /// The kernel directory, as written by `generate` [default: a kernel from the library; if there
    /// is none, a simulator generates one]
    #[arg(long = "kernel", value_name = "DIR", env = "FLETCHGEN_KERNEL")]
    kernel_directory: Option<PathBuf>,

    /// The directory of the kernel library [default: fletchgen/library in the user's data
    /// directory]
    #[arg(long = "library", value_name = "DIR", env = "FLETCHGEN_LIBRARY")]
    library_directory: Option<PathBuf>,
}

impl KernelArgs {
    pub fn apply_to(&self, options: BackendOptions) -> BackendOptions {
        BackendOptions {
            kernel: self.kernel_directory.clone(),
            library: self.library_directory.clone(),
            ..options
        }
    }
}
