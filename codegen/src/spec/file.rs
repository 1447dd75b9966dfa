//! Reads and deserializes a spec file.

use std::path::Path;

use fletchgen_runtime::Diagnostic;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Reads the spec at `path`, passes its text to `parse_text`, and adds `path` to a parse error.
pub(super) fn parse_file<T>(
    path: &Path,
    parse_text: impl FnOnce(&str) -> Result<T, Diagnostic>,
) -> Result<T> {
    let text = std::fs::read_to_string(path).map_err(|source| Error::from_read(path, source))?;
    parse_text(text.trim_start_matches('\u{FEFF}')).map_err(|cause| {
        Error::InvalidArgument(Diagnostic::new(format!("in {}", path.display())).with_source(cause))
    })
}

/// Deserializes the text of a spec whose syntax and keys have been checked.
pub(super) fn deserialize_spec<T: DeserializeOwned>(text: &str) -> Result<T, Diagnostic> {
    serde_yaml::from_str(text).map_err(|cause| Diagnostic::new("invalid spec").with_source(cause))
}
