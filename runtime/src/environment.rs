//! Settings in environment variables. An empty variable counts as unset.

use std::ffi::OsString;
use std::path::PathBuf;

/// Returns the value of the variable `name`.
pub fn get_setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Returns the value of the variable `name` as a path.
pub fn get_path(name: &str) -> Option<PathBuf> {
    get_setting(name).map(PathBuf::from)
}
