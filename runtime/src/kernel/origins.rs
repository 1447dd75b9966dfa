//! The locations of the user's files that were copied into a kernel directory.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::manifest::corrupt_file_error;
use super::{Manifest, read_vhdl};
use crate::{Diagnostic, Error, Result};

/// The path of the original of each copied source, by the path of the copy. Both are relative to
/// the kernel directory.
///
/// These paths are not in the manifest, so that the design hash does not depend on them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceOrigins(BTreeMap<String, String>);

impl SourceOrigins {
    /// The path of the file in a kernel directory. It exists only if a source was copied.
    pub const FILE_NAME: &str = "sources/origins.json";

    /// Reads the origins in `kernel_directory`. They are empty if the file does not exist.
    pub fn read(kernel_directory: &Path) -> Result<Self> {
        let path = kernel_directory.join(Self::FILE_NAME);
        match fs::read(&path) {
            Ok(text) => {
                serde_json::from_slice(&text).map_err(|source| corrupt_file_error(&path, source))
            }
            Err(source) if source.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(source) => Err(Error::from_read(path, source)),
        }
    }

    /// Records that `source` is a copy of `original`. `kernel_directory` need not exist.
    pub fn insert(&mut self, kernel_directory: &Path, source: &str, original: &Path) -> Result<()> {
        let base = resolve_path(kernel_directory)?;
        // The file itself is not resolved, so that a symbolic link with a new target is a change.
        let original = std::path::absolute(original).map_err(map_read_error(original))?;
        let parent = resolve_path(original.parent().unwrap_or(&original))?;
        let common_count = base
            .components()
            .zip(parent.components())
            .take_while(|(left, right)| left == right)
            .count();
        let ascent = base.components().skip(common_count).map(|_| Component::ParentDir);
        let directory = PathBuf::from_iter(ascent.chain(parent.components().skip(common_count)));
        let path = directory.join(original.file_name().unwrap_or_default());
        self.0.insert(source.into(), path.to_string_lossy().into());
        Ok(())
    }

    /// Returns the content of [`Self::FILE_NAME`], or `None` if no source was copied.
    pub fn to_json(&self) -> Option<String> {
        let json = serde_json::to_string_pretty(self).expect("a map of strings is serializable");
        (!self.0.is_empty()).then(|| json + "\n")
    }

    /// Returns the path by which a message refers to `source`: that of its original if the two
    /// files are equal, and otherwise that of the file in `kernel_directory`.
    pub fn resolve_display_path(&self, kernel_directory: &Path, source: &str) -> PathBuf {
        let copy = kernel_directory.join(source);
        let original = self.find_original(kernel_directory, source);
        original.filter(|path| read_vhdl(path).ok() == read_vhdl(&copy).ok()).unwrap_or(copy)
    }

    /// Returns the first copied source whose original does not exist on this machine.
    pub fn find_missing_original(&self, kernel_directory: &Path) -> Option<&str> {
        let mut sources = self.0.keys().map(String::as_str);
        sources.find(|source| self.find_original(kernel_directory, source).is_none())
    }

    /// Returns the path of the original of `source` if it exists, relative to the working directory
    /// if it is inside that.
    fn find_original(&self, kernel_directory: &Path, source: &str) -> Option<PathBuf> {
        let path = kernel_directory.join(self.0.get(source)?).canonicalize().ok()?;
        let working_directory = std::env::current_dir().unwrap_or_default();
        Some(path.strip_prefix(working_directory).unwrap_or(&path).to_owned())
    }
}

impl Manifest {
    /// Checks that no source in `kernel_directory` is an outdated copy. A copy whose original does
    /// not exist, as on another machine, is not outdated.
    ///
    /// # Errors
    ///
    /// Fails if an original is unreadable, or has changed since the kernel was generated.
    pub fn check_source_origins(&self, kernel_directory: &Path) -> Result<()> {
        let origins = SourceOrigins::read(kernel_directory)?;
        for source in &self.sources {
            let Some(original) = origins.find_original(kernel_directory, source) else { continue };
            let (text, copy) = (read_vhdl(&original)?, kernel_directory.join(source));
            if self.is_edited(source, &text) && read_vhdl(&copy).ok() != Some(text) {
                let message = format!(
                    "{} has changed since the kernel was generated, so the copy {} is outdated",
                    original.display(),
                    copy.display()
                );
                let help = format!(
                    "run `fletchgen generate` again; to use the copy instead, delete {}",
                    kernel_directory.join(SourceOrigins::FILE_NAME).display()
                );
                return Err(Error::IncompatibleKernel(Diagnostic::new(message).with_help(help)));
            }
        }
        Ok(())
    }
}

/// Returns the absolute form of `path` without symbolic links. Its last components need not exist.
fn resolve_path(path: &Path) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path).map_err(map_read_error(path))?.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}

fn map_read_error(path: &Path) -> impl Fn(io::Error) -> Error {
    move |source| Error::from_read(path, source)
}
