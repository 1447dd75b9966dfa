//! Creates, checks and writes the [`Report`] of a build.

use std::fs;
use std::path::Path;

use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::{Manifest, Report, Resources};

use super::measurement::AREA_VIOLATION;
use super::scope::BuildScope;
use super::target::Target;
use crate::{Error, Result};

impl BuildScope {
    /// Returns the resources of this scope in `report`, if it has been built.
    pub fn get_resources(self, report: &Report) -> Option<&Resources> {
        match self {
            Self::Kernel => report.kernel.as_ref(),
            Self::Matcher => report.matcher.as_ref(),
        }
    }

    pub(super) fn set_resources(self, report: &mut Report, resources: Resources) {
        match self {
            Self::Kernel => report.kernel = Some(resources),
            Self::Matcher => report.matcher = Some(resources),
        }
    }
}

pub(super) fn create_report(target: Target, manifest: &Manifest) -> Report {
    let (target, design_hash) = (target.to_string(), manifest.design_hash.clone());
    Report { target, design_hash, kernel: None, matcher: None, failures: Vec::new() }
}

/// Returns an error that lists the timing and area violations in `report`, if there are any.
pub fn check_report(report: &Report) -> Result<()> {
    if report.failures.is_empty() {
        return Ok(());
    }
    let mut diagnostic = Diagnostic::new(report.failures.join("\n"));
    if report.failures.iter().any(|failure| failure.contains(AREA_VIOLATION)) {
        diagnostic =
            diagnostic.with_help("generate the kernel with a lower --max-luts or --bus-width");
    }
    Err(Error::Build(diagnostic))
}

pub(super) fn write_report(report: &Report, directory: &Path) -> Result<()> {
    let path = directory.join(Report::FILE_NAME);
    let json = serde_json::to_string_pretty(report).expect("a report is serializable");
    fs::write(&path, json + "\n").map_err(|source| Error::from_write(path, source))
}
