//! Assertions on the errors that the library returns.

use fletchgen::Error;

/// Asserts that the message or the help of `error` contains `fragment`.
#[track_caller]
pub fn assert_error_contains(error: impl Into<Error>, fragment: &str) {
    let error = error.into();
    let text = format!("{error}\n{}", error.help().unwrap_or_default());
    assert!(text.contains(fragment), "expected {fragment:?} in: {text}");
}
