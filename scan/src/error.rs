//! Errors in reading, filtering and writing files.

use std::io;
use std::path::PathBuf;

use fletchgen_runtime::Diagnostic;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error from a decoder or an encoder, before the file name is attached.
pub type FileError = Box<dyn std::error::Error + Send + Sync>;
pub(crate) type FileResult<T> = Result<T, FileError>;

/// An error in reading, filtering or writing files.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The filter rejected a pattern or a column, or its device failed.
    #[error(transparent)]
    Runtime(#[from] fletchgen_runtime::Error),

    /// An option is invalid, or is incompatible with the inputs.
    #[error("{0}")]
    InvalidArgument(String),

    /// An input is missing or corrupt, or has a value that the output format cannot represent.
    #[error("{file}: {source}")]
    Input {
        /// The path, followed by the format if that is known.
        file: String,
        /// The cause.
        source: FileError,
    },

    /// The output format cannot represent the selected rows.
    #[error("cannot write the result: {0}")]
    Encode(#[source] FileError),

    /// The thread of a scan could not be started.
    #[error("cannot start a thread: {0}")]
    Thread(#[source] io::Error),

    /// An output could not be written.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// The output path.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },

    /// A temporary file could not be created or written.
    #[error(
        "cannot write a temporary file in {}: {source}; set TMPDIR to a directory with free space",
        directory.display()
    )]
    TemporaryFile {
        /// The directory for temporary files.
        directory: PathBuf,
        /// The cause.
        source: io::Error,
    },
}

impl Error {
    /// Returns whether the input caused the error, and not the system.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Runtime(error) => error.is_bad_input(),
            Self::InvalidArgument(_) | Self::Input { .. } | Self::Encode(_) => true,
            Self::Thread(_) | Self::Write { .. } | Self::TemporaryFile { .. } => false,
        }
    }

    /// Returns the suggested remedy, if the message does not include it.
    pub fn help(&self) -> Option<&str> {
        match self {
            Self::Runtime(error) => error.help(),
            Self::Input { source, .. } => Diagnostic::find_help(source.as_ref()),
            _ => None,
        }
    }

    pub(crate) fn from_write(path: impl Into<PathBuf>, source: io::Error) -> Self {
        Self::Write { path: path.into(), source }
    }

    pub(crate) fn from_temporary_file(source: io::Error) -> Self {
        Self::TemporaryFile { directory: std::env::temp_dir(), source }
    }

    /// Applies `wrap_error` to `source`, unless `source` is an [`Error`], which names its cause.
    pub(crate) fn from_file_error(
        source: FileError,
        wrap_error: impl FnOnce(FileError) -> Self,
    ) -> Self {
        source.downcast().map_or_else(wrap_error, |error| *error)
    }
}

/// Prefixes an error with the name of the column that caused it.
pub(crate) fn add_column_context<T>(name: &str, result: FileResult<T>) -> FileResult<T> {
    result.map_err(|error| format!("column {name:?}: {error}").into())
}
