//! Converts the panics of the `parquet` and Arrow crates on corrupt files into errors.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use crate::FileResult;

thread_local!(static IS_IN_DECODER: Cell<bool> = const { Cell::new(false) });

/// Returns whether a panic on this thread will be caught and returned as a corrupt-file error.
/// An application's panic hook can call this to omit the message of such a panic.
///
/// ```
/// let default_hook = std::panic::take_hook();
/// std::panic::set_hook(Box::new(move |info| {
///     if !fletchgen_scan::is_decoder_panic() {
///         default_hook(info);
///     }
/// }));
/// ```
pub fn is_decoder_panic() -> bool {
    IS_IN_DECODER.get()
}

/// Runs `call_decoder`, and returns a panic as an error. `call_decoder` must call only a
/// third-party decoder, so that a bug in this crate is not reported as a corrupt file.
pub(crate) fn catch_decoder_panic<T>(call_decoder: impl FnOnce() -> T) -> FileResult<T> {
    let was_in_decoder = IS_IN_DECODER.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(call_decoder));
    IS_IN_DECODER.set(was_in_decoder);
    result.map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied());
        format!("file is corrupt ({})", message.unwrap_or("the decoder panicked")).into()
    })
}
