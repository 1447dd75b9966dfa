//! Parses the pattern files and pattern options that flags and specs have in common.

use std::path::{Path, PathBuf};

use fletchgen_runtime::{Diagnostic, Pattern, Subject};

use crate::{Error, Result};

/// Parses the escape character of a LIKE pattern. Returns `None` if `text` is empty.
///
/// # Errors
///
/// Fails if `text` has more than one character.
pub fn parse_escape_character(text: &str) -> Result<Option<char>> {
    let mut chars = text.chars();
    match (chars.next(), chars.next()) {
        (escape, None) => Ok(escape),
        _ => Err(Error::InvalidArgument(
            format!("the escape must be one character, or empty for none, not {text:?}").into(),
        )),
    }
}

/// A file with one pattern per line.
#[derive(Clone, Debug)]
pub struct PatternFile {
    path: PathBuf,
    /// The patterns, each with its 1-based line number.
    lines: Vec<(usize, Pattern)>,
}

impl PatternFile {
    /// Reads the file at `path`, and converts each line with `create_pattern`. Blank lines are
    /// skipped, because they would match most rows. Trailing white space is logged as a warning.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read or contains no pattern.
    pub fn read(path: &Path, create_pattern: impl Fn(&str) -> Pattern) -> Result<Self> {
        let text =
            std::fs::read_to_string(path).map_err(|source| Error::from_read(path, source))?;
        let text = text.trim_start_matches('\u{FEFF}').replace("\r\n", "\n");
        let mut lines = Vec::from_iter((1..).zip(text.split(['\n', '\r'])));
        lines.retain(|(_, line)| !line.trim().is_empty());
        if lines.is_empty() {
            return Err(Error::InvalidArgument(
                format!("{} contains no pattern", path.display()).into(),
            ));
        }
        if let Some((_, line)) = lines.iter().find(|(_, line)| line.trim_end() != *line) {
            log::warn!(
                "{line:?} in {} ends in white space, which is part of the pattern",
                path.display()
            );
        }
        let lines =
            lines.into_iter().map(|(line_number, line)| (line_number, create_pattern(line)));
        Ok(Self { path: path.to_owned(), lines: lines.collect() })
    }

    /// Returns the patterns in file order.
    pub fn patterns(&self) -> impl Iterator<Item = Pattern> {
        self.lines.iter().map(|(_, pattern)| pattern.clone())
    }

    /// Checks that every pattern is valid for `subject`. Unlike the error of a query, the error
    /// includes the path and the line number.
    pub fn validate(&self, subject: Subject) -> Result<()> {
        self.lines.iter().try_for_each(|(line_number, pattern)| {
            pattern.parse(subject).map(drop).map_err(|cause| {
                let location = format!("in {}: line {line_number}", self.path.display());
                Error::InvalidArgument(Diagnostic::new(location).with_source(cause))
            })
        })
    }
}
