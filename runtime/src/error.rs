//! The runtime's error type, and the diagnostic that most of its variants contain.

use std::error::Error as StdError;
use std::path::PathBuf;
use std::{fmt, io};

use arrow_schema::{ArrowError, DataType};
use fletchgen_regex::PatternError;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error in compiling a query, opening a back end or filtering a batch.
///
/// `Display` writes the message and its cause. [`Error::help`] returns the remedy separately, so
/// that the caller chooses the layout.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A pattern is invalid or unsupported.
    #[error(transparent)]
    Pattern(#[from] PatternError),

    /// The schema has no column with the requested name.
    #[error("there is no column {name:?}; the columns are {available:?}")]
    MissingColumn {
        /// The requested name.
        name: String,
        /// The column names of the schema.
        available: Vec<String>,
    },

    /// A pattern was applied to a column that contains neither strings nor binary values.
    #[error("column {name:?} has type {data_type}, but a pattern needs strings or binary values")]
    NotStrings {
        /// The column name.
        name: String,
        /// The column's data type.
        data_type: DataType,
    },

    /// An option, a query, a spec or a schema is invalid.
    #[error(transparent)]
    InvalidArgument(Diagnostic),

    /// An Arrow array or a stored file, such as a manifest or an xclbin, is corrupt.
    #[error(transparent)]
    CorruptData(Diagnostic),

    /// A kernel or a bitstream is incompatible with the query, the data or the back end.
    #[error(transparent)]
    IncompatibleKernel(Diagnostic),

    /// An input exceeds a documented limit.
    #[error(transparent)]
    LimitExceeded(Diagnostic),

    /// A file or a directory that the caller named could not be read.
    #[error("cannot read {}: {source}", path.display())]
    Read {
        /// The path of the file or directory.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },

    /// A file or a directory could not be written.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// The path of the file or directory.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },

    /// A device or a simulator failed. The batch has no result, and the filter remains usable.
    #[error(transparent)]
    Device(Diagnostic),

    /// The host stopped the call: see [`crate::interrupt`]. The filter remains usable.
    #[error("the call was interrupted")]
    Interrupted,

    /// An Arrow operation failed.
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

impl Error {
    /// Returns an [`Error::Read`] for `path`.
    pub fn from_read(path: impl Into<PathBuf>, source: io::Error) -> Self {
        Self::Read { path: path.into(), source }
    }

    /// Returns an [`Error::Write`] for `path`.
    pub fn from_write(path: impl Into<PathBuf>, source: io::Error) -> Self {
        Self::Write { path: path.into(), source }
    }

    /// Returns whether the caller's input caused the error, and not a device or the system.
    pub fn is_bad_input(&self) -> bool {
        !matches!(self, Self::Device(_) | Self::Write { .. } | Self::Interrupted)
    }

    /// Returns the suggested remedy, if there is one.
    pub fn help(&self) -> Option<&str> {
        match self {
            Self::Pattern(error) => error.help(),
            Self::InvalidArgument(diagnostic)
            | Self::CorruptData(diagnostic)
            | Self::IncompatibleKernel(diagnostic)
            | Self::LimitExceeded(diagnostic)
            | Self::Device(diagnostic) => diagnostic.help(),
            _ => None,
        }
    }
}

/// The payload of most [`Error`] variants. `Display` writes the message followed by the cause.
///
/// ```
/// use fletchgen_runtime::{Diagnostic, Error};
///
/// let source = std::io::Error::other("connection reset");
/// let diagnostic = Diagnostic::new("cannot open card 0").with_source(source);
/// let error = Error::Device(diagnostic.with_help("reset the card"));
/// assert_eq!(error.to_string(), "cannot open card 0: connection reset");
/// assert_eq!(error.help(), Some("reset the card"));
/// ```
#[derive(Debug)]
pub struct Diagnostic {
    message: String,
    help: Option<String>,
    source: Option<Box<dyn StdError + Send + Sync>>,
}

impl Diagnostic {
    /// Creates a diagnostic with no cause and no remedy.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, source: None }
    }

    /// Sets the suggested remedy.
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Sets the cause, which [`std::error::Error::source`] returns.
    pub fn with_source(self, source: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// Returns the remedy of this diagnostic or, if it has none, the remedy of its cause.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref().or_else(|| Self::find_help(self.source.as_deref()?))
    }

    /// Returns the remedy of `error` if it is an [`Error`], a [`PatternError`] or a `Diagnostic`.
    pub fn find_help<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a str> {
        (error.downcast_ref().and_then(Error::help))
            .or_else(|| error.downcast_ref().and_then(PatternError::help))
            .or_else(|| error.downcast_ref().and_then(Self::help))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Some(source) => write!(formatter, "{}: {source}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

impl StdError for Diagnostic {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.source.as_deref()?)
    }
}

impl From<String> for Diagnostic {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}

impl From<&str> for Diagnostic {
    fn from(message: &str) -> Self {
        Self::new(message)
    }
}
