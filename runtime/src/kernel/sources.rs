//! The VHDL sources in a kernel directory.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::Manifest;
use crate::{Error, Result};

/// Reads a VHDL file, without the byte order mark that some editors add and no tool accepts.
pub fn read_vhdl(path: &Path) -> Result<Vec<u8>> {
    let text = fs::read(path).map_err(|source| Error::from_read(path, source))?;
    Ok(text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&text).to_vec())
}

/// Returns whether the relative path `path` cannot leave the directory that it is joined to.
pub fn is_inside_directory(path: &Path) -> bool {
    path.components().all(|component| matches!(component, Component::Normal(_)))
}

impl Manifest {
    /// Returns the VHDL library into which `source` is compiled, or `None` for `work`.
    pub fn get_library(&self, source: &str) -> Option<&str> {
        self.interface().ok()?.libraries.get(source).map(String::as_str)
    }

    /// Returns whether `source` is a generated file whose recorded digest does not match `text`.
    pub fn is_edited(&self, source: &str, text: &[u8]) -> bool {
        self.files.get(source).is_some_and(|digest| *digest != Self::compute_digest(text))
    }

    /// Returns the first source in `kernel_directory` that was edited after it was generated.
    pub fn find_edited_source(&self, kernel_directory: &Path) -> Result<Option<PathBuf>> {
        for source in &self.sources {
            let path = kernel_directory.join(source);
            if self.is_edited(source, &read_vhdl(&path)?) {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }
}
