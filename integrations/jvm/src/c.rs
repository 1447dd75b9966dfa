//! The C interface. `scripts/c-header.sh` writes the header from this file.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::{ptr, slice};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};

use crate::error::{Error, Result, catch_panic};
use crate::matcher::Matcher;
use crate::request::Request;
use crate::rows;
use crate::selection::FletchgenRows;
use crate::status::FletchgenStatus;

/// A pattern that is compiled for one back end. Any number of threads may use it concurrently.
pub struct FletchgenFilter(Matcher);

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

/// Compiles `pattern`, which is `pattern_bytes` bytes of UTF-8, and opens the back end. On error
/// `*filter` is NULL.
///
/// `settings` is NULL, or a NULL-terminated array of alternating names and values.
///
/// # Safety
///
/// Unless it is NULL, `pattern` is readable for `pattern_bytes` bytes, each element of `settings`
/// is a NUL-terminated string, and `filter` is writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fletchgen_open(
    pattern: *const c_char,
    pattern_bytes: usize,
    settings: *const *const c_char,
    filter: *mut *mut FletchgenFilter,
) -> FletchgenStatus {
    // SAFETY: the caller guarantees that each non-NULL pointer is valid as documented above, and
    // each is checked for NULL before it is dereferenced.
    run_and_record_error(|| unsafe {
        let filter = require_argument("filter", filter.as_mut())?;
        *filter = ptr::null_mut();
        require_argument("pattern", pattern.as_ref())?;
        let pattern = decode_utf8(slice::from_raw_parts(pattern.cast(), pattern_bytes))?;
        let mut setting_list = Vec::new();
        while !settings.is_null() && !(*settings.add(setting_list.len())).is_null() {
            setting_list
                .push(decode_utf8(CStr::from_ptr(*settings.add(setting_list.len())).to_bytes())?);
        }
        let matcher = Matcher::open(Request::new(pattern, &setting_list)?)?;
        *filter = Box::into_raw(Box::new(FletchgenFilter(matcher)));
        Ok(())
    })
}

/// Writes the rows of a column that match to `selected`. A null row is never selected.
///
/// The column is borrowed for the call, and not released. Only the rows in `input_selection` are
/// considered, unless it is NULL; it may alias `selected`. Rows that are not valid UTF-8 are
/// written to `undecided`, for the caller to match. If `undecided` is NULL, such a row is an error.
///
/// # Safety
///
/// Unless they are NULL, `filter` is open, `schema` and `array` follow the Arrow C Data Interface,
/// and the `data` of each selection is valid for its `bytes`. `selected` does not alias
/// `undecided`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fletchgen_select(
    filter: *const FletchgenFilter,
    schema: *const FFI_ArrowSchema,
    array: *const FFI_ArrowArray,
    input_selection: *const FletchgenRows,
    selected: *mut FletchgenRows,
    undecided: *mut FletchgenRows,
) -> FletchgenStatus {
    extern "C" fn release_nothing(_: *mut FFI_ArrowArray) {}

    // SAFETY: the caller guarantees that each non-NULL pointer is valid as documented above. The
    // copy of `array` has a no-op release callback, and no value derived from it outlives the call.
    run_and_record_error(|| unsafe {
        let FletchgenFilter(matcher) = require_argument("filter", filter.as_ref())?;
        let schema = require_argument(
            "schema",
            schema.as_ref().filter(|schema| schema.release().is_some()),
        )?;
        let mut array = ptr::read(require_argument(
            "array",
            array.as_ref().filter(|array| !array.is_released()),
        )?);
        array.set_release(Some(release_nothing));
        let (column, input_selection) =
            (from_ffi(array, schema)?, input_selection.as_ref().copied());
        let selected = require_argument("selected", selected.as_mut())?;
        rows::select_rows(matcher, column, input_selection, selected, undecided.as_mut())
    })
}

/// Frees a filter, and releases its device.
///
/// # Safety
///
/// `filter` is NULL or open, and no other call is using it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fletchgen_close(filter: *mut FletchgenFilter) {
    run_and_record_error(|| {
        if !filter.is_null() {
            // SAFETY: `filter` came from `Box::into_raw` in `fletchgen_open`, and the caller
            // guarantees that it is open and not in use.
            drop(unsafe { Box::from_raw(filter) });
        }
        Ok(())
    });
}

/// Returns the message of this thread's last failed call, which is valid until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn fletchgen_last_error() -> *const c_char {
    static EMPTY_STRING: c_char = 0;
    LAST_ERROR.try_with(|last_error| last_error.borrow().as_ptr()).unwrap_or(&EMPTY_STRING)
}

fn run_and_record_error(operation: impl FnOnce() -> Result<()>) -> FletchgenStatus {
    let Err(Error { status, message }) = catch_panic(operation) else { return FletchgenStatus::Ok };
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    // The thread-local is already destroyed if the thread is exiting.
    let _ = LAST_ERROR.try_with(|last_error| last_error.replace(message));
    status
}

fn require_argument<T>(name: &str, argument: Option<T>) -> Result<T> {
    argument.ok_or_else(|| Error::from_bad_input(format!("`{name}` is NULL, or has been released")))
}

fn decode_utf8(bytes: &[u8]) -> Result<String> {
    let to_error = |_| Error::from_bad_input(format!("\"{}\" is not UTF-8", bytes.escape_ascii()));
    String::from_utf8(bytes.into()).map_err(to_error)
}
