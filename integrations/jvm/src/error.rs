//! Converts errors and panics to a status and a message for C and Java.

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use fletchgen_regex::ErrorKind;
use fletchgen_runtime::Error as RuntimeError;

use crate::status::FletchgenStatus as Status;

pub type Result<T> = std::result::Result<T, Error>;

pub struct Error {
    pub status: Status,
    pub message: String,
}

impl Error {
    pub fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn from_bad_input(message: impl Display) -> Self {
        Self::new(Status::BadInput, message)
    }
}

impl From<fletchgen::Error> for Error {
    fn from(error: fletchgen::Error) -> Self {
        let status = match &error {
            fletchgen::Error::Runtime(RuntimeError::Pattern(error)) => match error.kind() {
                ErrorKind::Invalid => Status::InvalidPattern,
                ErrorKind::Unsupported | ErrorKind::TooLarge => Status::UnsupportedPattern,
            },
            _ if error.is_bad_input() => Status::BadInput,
            _ => Status::Failed,
        };
        let help = error.help().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
        Self::new(status, format_args!("{error}{help}"))
    }
}

impl From<RuntimeError> for Error {
    fn from(error: RuntimeError) -> Self {
        fletchgen::Error::from(error).into()
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::from_bad_input(error)
    }
}

/// Runs `operation`, and converts a panic to an error.
pub fn catch_panic<T>(operation: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(operation)).unwrap_or_else(|payload| {
        let cause = payload.downcast_ref::<String>().map(String::as_str);
        let cause = cause.or(payload.downcast_ref::<&str>().copied()).unwrap_or("unknown cause");
        Err(Error::new(Status::Panicked, format_args!("fletchgen panicked: {cause}")))
    })
}
