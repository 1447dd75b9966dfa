//! A fake XRT library and OpenCL driver, both backed by the Verilated kernel.
//!
//! The shared library exports XRT's C API, an OpenCL ICD and a Fletcher platform. Tests also link
//! the crate, to write xclbins and to install a [`FakeConfig`]. If a caller violates a precondition
//! that would corrupt memory or results on a card, the fake panics, which aborts the process.

mod buffer;
mod card;
mod config;
mod fletcher;
mod icd;
mod kernel;
mod opae;
pub mod xclbin;
mod xrt;

use std::path::PathBuf;

pub use config::{Effect, Event, FakeConfig, Fault, Operation};
pub use opae::AFU_ID;

/// Returns the path of the shared library.
///
/// Cargo does not pass that path to tests, and retains one build per feature set. The newest build
/// matches the current sources, because Cargo has just updated the test's dependencies.
pub fn find_library() -> PathBuf {
    let test_executable = std::env::current_exe().unwrap();
    let build_directories = test_executable
        .ancestors()
        .find_map(|directory| directory.join(env!("CARGO_PKG_NAME")).read_dir().ok());
    let name = concat!("lib", env!("CARGO_CRATE_NAME"), ".so");
    let builds = build_directories
        .into_iter()
        .flatten()
        .map(|build| build.unwrap().path().join("out").join(name));
    // A `cargo check` build has no shared library.
    let libraries = builds.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
    libraries
        .max()
        .unwrap_or_else(|| {
            panic!("no build of {name} was found near {}", test_executable.display())
        })
        .1
}
