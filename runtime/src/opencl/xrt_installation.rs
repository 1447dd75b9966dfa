//! Validates `XILINX_XRT` before XRT is loaded. XRT aborts the process if the variable is invalid.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{Diagnostic, Error, Result};

/// XRT 2.20 and later use the distribution's library directory. Earlier versions always load from
/// `lib`, even if they are installed elsewhere.
const FIRST_MINOR_VERSION_WITH_LIBDIR: u32 = 20;

/// The paths of the shared libraries that XRT loads from `XILINX_XRT`.
pub(crate) struct XrtInstallation {
    /// The library that exports the C API.
    pub core: PathBuf,
    /// The library that calls the device driver, or emulates it.
    pub shim: PathBuf,
    /// Whether `shim` emulates a card.
    pub is_emulated: bool,
}

impl XrtInstallation {
    /// Validates the installation if an ICD file in `vendors_directory` registers XRT. The ICD
    /// loader initializes every registered driver, so an invalid installation aborts GPU users too.
    pub(super) fn validate_if_registered(vendors_directory: &Path) -> Result<()> {
        let entries = fs::read_dir(vendors_directory).into_iter().flatten().flatten();
        let mut icd_files = entries
            .map(|entry| entry.path())
            .filter(|file| file.extension().is_some_and(|extension| extension == "icd"));
        let is_xrt = |file: &PathBuf| {
            fs::read_to_string(file).is_ok_and(|content| content.contains("libxilinxopencl"))
        };
        let Some(icd_file) = icd_files.find(is_xrt) else { return Ok(()) };
        Self::from_environment().map(drop).map_err(|source| {
            let message = format!("OpenCL cannot load XRT, which {} registers", icd_file.display());
            Error::Device(Diagnostic::new(message).with_source(source))
        })
    }

    /// Locates the libraries that `XILINX_XRT` and `XCL_EMULATION_MODE` select.
    pub fn from_environment() -> Result<Self> {
        let root = env::var_os("XILINX_XRT").filter(|root| !root.is_empty()).map(PathBuf::from);
        let root = root.ok_or_else(|| installation_error("XILINX_XRT is not set"))?;
        let shim_name = match env::var_os("XCL_EMULATION_MODE") {
            None => "core",
            Some(mode) if mode == "hw_emu" => "hwemu",
            Some(mode) if mode == "noop" => "noop",
            Some(mode) => {
                let message = format!(
                    "XCL_EMULATION_MODE is {mode:?}, but must be unset, \"hw_emu\" or \"noop\""
                );
                return Err(Error::Device(message.into()));
            }
        };
        let library_directory = find_library_directory(&root);
        let find_library = |name: &str| match get_library_path(&library_directory, name) {
            path if path.is_file() => Ok(path),
            path => Err(installation_error(format!(
                "XILINX_XRT is {}, but there is no {}",
                root.display(),
                path.display()
            ))),
        };
        let (core, shim) = (find_library("coreutil")?, find_library(shim_name)?);
        Ok(Self { core, shim, is_emulated: shim_name != "core" })
    }
}

fn get_library_path(library_directory: &Path, name: &str) -> PathBuf {
    library_directory.join(format!("libxrt_{name}.so.2"))
}

/// Returns the directory under `root` from which XRT loads its own libraries.
fn find_library_directory(root: &Path) -> PathBuf {
    let multiarch_name = format!("lib/{}-linux-gnu", env::consts::ARCH);
    let mut candidates = ["lib", "lib64", &multiarch_name].map(|name| root.join(name)).into_iter();
    let directory = candidates
        .find(|directory| read_minor_version(directory) >= Some(FIRST_MINOR_VERSION_WITH_LIBDIR));
    directory.unwrap_or_else(|| root.join("lib"))
}

/// Returns the minor version in the name of the file to which the core library's soname links, such
/// as `libxrt_coreutil.so.2.20.0`.
fn read_minor_version(library_directory: &Path) -> Option<u32> {
    let file = fs::canonicalize(get_library_path(library_directory, "coreutil")).ok()?;
    let (_, version) = file.file_name()?.to_str()?.split_once(".so.2.")?;
    version.split('.').next()?.parse().ok()
}

fn installation_error(message: impl Into<String>) -> Error {
    let help = "install XRT, and run `source /opt/xilinx/xrt/setup.sh`";
    Error::Device(Diagnostic::new(message).with_help(help))
}
