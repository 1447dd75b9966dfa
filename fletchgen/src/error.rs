//! This crate's error type.

use std::io;
use std::path::PathBuf;

use fletchgen_runtime::Diagnostic;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error in generating or building a kernel, or in opening a back end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The runtime, the generator or a simulator reported an error.
    #[error(transparent)]
    Runtime(#[from] fletchgen_runtime::Error),

    /// A data file could not be read, or the selected rows could not be encoded.
    #[error(transparent)]
    Scan(fletchgen_scan::Error),

    /// An option or an input file is invalid, or exceeds a limit.
    #[error(transparent)]
    InvalidArgument(Diagnostic),

    /// A build tool failed, or the design violates its timing or area constraints.
    #[error(transparent)]
    Build(Diagnostic),
}

impl From<fletchgen_scan::Error> for Error {
    fn from(error: fletchgen_scan::Error) -> Self {
        match error {
            fletchgen_scan::Error::Runtime(error) => Self::Runtime(error),
            fletchgen_scan::Error::Write { path, source } => Self::from_write(path, source),
            error => Self::Scan(error),
        }
    }
}

impl Error {
    /// Returns whether the caller's input caused the error, and not a device, a tool or the system.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Runtime(error) => error.is_bad_input(),
            Self::Scan(error) => error.is_bad_input(),
            Self::InvalidArgument(_) => true,
            Self::Build(_) => false,
        }
    }

    /// Returns the suggested remedy, if there is one.
    pub fn help(&self) -> Option<&str> {
        match self {
            Self::Runtime(error) => error.help(),
            Self::Scan(error) => error.help(),
            Self::InvalidArgument(diagnostic) | Self::Build(diagnostic) => diagnostic.help(),
        }
    }

    /// Returns the error for a failed read of `path`.
    pub fn from_read(path: impl Into<PathBuf>, source: io::Error) -> Self {
        fletchgen_runtime::Error::from_read(path, source).into()
    }

    /// Returns the error for a failed write to `path`.
    pub fn from_write(path: impl Into<PathBuf>, source: io::Error) -> Self {
        fletchgen_runtime::Error::from_write(path, source).into()
    }
}
