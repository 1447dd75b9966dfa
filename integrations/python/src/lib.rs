//! The native module of the `fletchgen` Python package.

mod array;
mod batch;
mod column;
mod custom;
mod error;
mod matcher;
mod scan;
mod signals;

/// The classes and functions that the `fletchgen` package implements in Rust.
#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::array::Array;
    #[pymodule_export]
    use crate::batch::Batch;
    #[pymodule_export]
    use crate::custom::{Job, JobHandle, Kernel, Report};
    #[pymodule_export]
    use crate::error::{PatternError, UnsupportedPatternError};
    #[pymodule_export]
    use crate::matcher::{Matcher, check_backend};
    #[pymodule_export]
    use crate::scan::{FileScan, list_files};

    /// Forwards warnings to the Python logger `fletchgen`.
    #[pymodule_init]
    fn init() -> pyo3::PyResult<()> {
        // This fails only if the module was already imported, for example by another interpreter.
        let _ = pyo3_log::try_init();
        Ok(())
    }

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
