//! Back end names and options, for the command line and the language bindings.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use fletchgen_runtime::auto::DiscoveryOptions;
use fletchgen_runtime::kernel::Manifest;
use fletchgen_runtime::{Query, card, environment, gpu};
use strum::IntoEnumIterator;

use crate::{Error, Result};

/// The back end that runs a filter or a custom kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Backend {
    /// Selects the fastest of the CPU, a card and a GPU per batch. Never selects a simulator for a
    /// filter.
    #[default]
    Auto,
    /// The host CPU.
    Cpu,
    /// The kernel's netlist, simulated in Verilator.
    Sim,
    /// The kernel's VHDL, simulated in GHDL.
    Ghdl,
    /// A GPU or, if there is none, another OpenCL device.
    Opencl,
    /// Alveo cards and AWS F2, through XRT's C API.
    Xrt,
    /// Alveo cards and AWS F2, through XRT's OpenCL API.
    XrtOpencl,
    /// A ULX3S board, through its serial port.
    Ulx3s,
    /// The device of the Fletcher platform library `libfletcher_NAME.so`.
    #[strum(to_string = "fletcher:{0}")]
    Fletcher(String),
}

impl Backend {
    /// Returns the back end that `FLETCHGEN_BACKEND` names, or the default if the variable is
    /// unset.
    pub fn from_environment() -> Result<Self> {
        let name = environment::get_setting("FLETCHGEN_BACKEND");
        name.map_or(Ok(Self::default()), |name| name.to_string_lossy().parse())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_valid_platform = |name: &&str| !name.is_empty() && !name.contains(['/', '\0']);
        let platform = name.strip_prefix("fletcher:").filter(is_valid_platform).unwrap_or("NAME");
        let list_backends = || {
            Self::iter().map(|backend| match backend {
                Self::Fletcher(_) => Self::Fletcher(platform.into()),
                backend => backend,
            })
        };
        list_backends().find(|backend| backend.to_string() == name).ok_or_else(|| {
            let names: Vec<_> = list_backends().map(|backend| backend.to_string()).collect();
            Error::InvalidArgument(
                format!("backend must be one of {}, not {name:?}", names.join(", ")).into(),
            )
        })
    }
}

/// The back end to open, and its settings.
///
/// ```
/// use std::num::NonZeroUsize;
///
/// use fletchgen::{Backend, BackendOptions};
///
/// let options = BackendOptions {
///     backend: "cpu".parse()?,
///     threads: NonZeroUsize::new(4),
///     ..BackendOptions::default()
/// };
/// assert_eq!(options.backend, Backend::Cpu);
/// # Ok::<(), fletchgen::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct BackendOptions {
    /// The back end. Only [`Backend::Auto`] falls back to another back end if one is unavailable.
    pub backend: Backend,
    /// The kernel directory, as written by `generate`. If `None`, the library is searched. If the
    /// library has no compatible kernel, a simulator back end generates and caches one.
    pub kernel: Option<PathBuf>,
    /// The directory of the kernel library. `None` selects the default of
    /// [`Library::open`](fletchgen_runtime::library::Library::open).
    pub library: Option<PathBuf>,
    /// The maximum thread count of the CPU back end.
    pub threads: Option<NonZeroUsize>,
    /// The memory model of a simulator.
    pub simulation: fletchgen_sim::Options,
    /// The settings of the card back ends. `timeout` also applies to Fletcher platforms.
    pub cards: card::Options,
    /// The settings of the GPU back end. If `device` is `None`, `FLETCHGEN_GPU` selects the device.
    pub gpu: gpu::Options,
    /// The serial port of a ULX3S board. If `None`, `FLETCHGEN_SERIAL_PORT` selects the port.
    pub serial_port: Option<PathBuf>,
    /// Forces `..Default::default()` in a struct expression, so that fields can be added.
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

impl BackendOptions {
    /// Returns the default options, with `backend` from `FLETCHGEN_BACKEND` and `kernel` from
    /// `FLETCHGEN_KERNEL`.
    pub fn from_environment() -> Result<Self> {
        let kernel = environment::get_path("FLETCHGEN_KERNEL");
        Ok(Self { backend: Backend::from_environment()?, kernel, ..Self::default() })
    }

    /// Returns the directory and the manifest of `self.kernel`, if that is set. Fails if the kernel
    /// is incompatible with `query`.
    pub(crate) fn read_explicit_kernel(
        &self,
        query: &Query,
    ) -> Result<Option<(PathBuf, Manifest)>> {
        let Some(directory) = &self.kernel else { return Ok(None) };
        let manifest = Manifest::read_for_query(directory, query)?;
        Ok(Some((directory.clone(), manifest)))
    }

    /// Returns the options with which [`Backend::Auto`] searches for devices and kernels.
    pub fn to_discovery_options(&self) -> DiscoveryOptions {
        let Self { kernel, library, threads, cards, gpu, .. } = self.clone();
        DiscoveryOptions { kernel, library, threads, cards, gpu, ..Default::default() }
    }
}
