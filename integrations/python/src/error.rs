//! Converts errors to Python exceptions.

use fletchgen_regex::ErrorKind;
use fletchgen_runtime::Error as RuntimeError;
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::{PyErr, create_exception};

create_exception!(fletchgen, PatternError, PyValueError, "A pattern is invalid.");
create_exception!(
    fletchgen,
    UnsupportedPatternError,
    PatternError,
    "A pattern has no exact translation, or exceeds a limit."
);

/// Returns the exception for `error`. The message includes the help, on a line of its own.
pub fn to_exception(error: impl Into<fletchgen::Error>) -> PyErr {
    let error = error.into();
    let help = error.help().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
    let message = format!("{error}{help}");
    match error {
        fletchgen::Error::Runtime(RuntimeError::Pattern(error)) => match error.kind() {
            ErrorKind::Invalid => PatternError::new_err(message),
            ErrorKind::Unsupported | ErrorKind::TooLarge => {
                UnsupportedPatternError::new_err(message)
            }
        },
        fletchgen::Error::Runtime(RuntimeError::NotStrings { .. }) => PyTypeError::new_err(message),
        error if error.is_bad_input() => PyValueError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

pub fn arrow_to_exception(error: arrow_schema::ArrowError) -> PyErr {
    to_exception(RuntimeError::from(error))
}
