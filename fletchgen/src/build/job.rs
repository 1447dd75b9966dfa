//! The inputs of a flow for one scope of one build.

use std::error::Error as StdError;
use std::fs;
use std::path::Path;

use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::Manifest;

use super::clock::Clock;
use super::scope::BuildScope;
use super::sources::Sources;
use crate::{Error, Result};

pub(super) struct Job<'a> {
    pub scope: BuildScope,
    pub clock: Clock,
    pub sources: &'a Sources,
    pub directory: &'a Path,
}

impl Job<'_> {
    pub fn manifest(&self) -> &Manifest {
        &self.sources.manifest
    }

    pub fn entity(&self) -> &str {
        match (self.scope, self.manifest().matcher()) {
            (BuildScope::Matcher, Some(matcher)) => matcher,
            _ => &self.manifest().top,
        }
    }

    pub fn clock_mhz(&self) -> f64 {
        self.clock.mhz().expect("only flows with timing analysis read the clock frequency")
    }

    /// Returns `SCOPE.EXTENSION`, such as `kernel.json`.
    pub fn format_file_name(&self, extension: &str) -> String {
        format!("{}.{extension}", self.scope)
    }

    /// Applies `parse_text` to the tool output at `relative_path` in the build directory.
    pub fn parse_file<T, E: StdError + Send + Sync + 'static>(
        &self,
        relative_path: impl AsRef<Path>,
        parse_text: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T> {
        let path = self.directory.join(relative_path);
        let bytes = fs::read(&path).map_err(|source| tool_output_error(&path, source))?;
        parse_text(&String::from_utf8_lossy(&bytes))
            .map_err(|source| tool_output_error(&path, source))
    }

    /// Like [`Job::parse_file`], but returns `None` if the tool stopped before it wrote the file.
    pub fn parse_optional_file<T, E: StdError + Send + Sync + 'static>(
        &self,
        relative_path: String,
        parse_text: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let exists = self.directory.join(&relative_path).exists();
        exists.then(|| self.parse_file(relative_path, parse_text)).transpose()
    }
}

fn tool_output_error(path: &Path, source: impl StdError + Send + Sync + 'static) -> Error {
    Error::Build(Diagnostic::new(format!("cannot read {}", path.display())).with_source(source))
}
