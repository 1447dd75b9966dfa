//! The status code of the C interface, which also selects the Java exception.

/// The outcome of a call. `fletchgen_last_error` returns the message of a failure.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum FletchgenStatus {
    /// The call succeeded.
    Ok,
    /// The pattern is invalid in its syntax.
    InvalidPattern,
    /// The pattern has no exact translation, or exceeds a limit.
    UnsupportedPattern,
    /// A setting, a column or a selection is invalid.
    BadInput,
    /// A device or a tool failed. The filter remains usable.
    Failed,
    /// An assertion failed, because of a bug or an array that violates the Arrow format.
    Panicked,
}
