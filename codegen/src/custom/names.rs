//! Derives unique VHDL identifiers from user-supplied names.

use std::collections::HashSet;

use crate::identifiers::is_reserved;

const MAX_SEGMENT_LENGTH: usize = 48;

/// The identifiers of one VHDL scope. Comparisons ignore case.
#[derive(Default)]
pub(super) struct NameScope(HashSet<String>);

impl NameScope {
    /// Adds `name`, and returns false if it is reserved or already in use.
    pub fn try_insert(&mut self, name: &str) -> bool {
        !is_reserved(name) && self.0.insert(name.to_ascii_lowercase())
    }

    /// Returns a stem that is unused with each of `suffixes`, and adds those names to the scope.
    /// The stem is `preferred_stem`, followed by the lowest free number if there is a collision.
    pub fn allocate(&mut self, preferred_stem: &str, suffixes: &[impl AsRef<str>]) -> String {
        let expand_stem = |stem: &str| -> Vec<_> {
            suffixes
                .iter()
                .map(|suffix| format!("{stem}{}", suffix.as_ref()).to_ascii_lowercase())
                .collect()
        };
        let mut stems = std::iter::once(preferred_stem.to_owned())
            .chain((2..).map(|number| format!("{preferred_stem}_{number}")));
        let stem = stems.find(|stem| {
            expand_stem(stem).iter().all(|name| !self.0.contains(name) && !is_reserved(name))
        });
        let stem = stem.expect("the sequence of stems is infinite");
        self.0.extend(expand_stem(&stem));
        stem
    }
}

/// Returns the alphanumeric runs of `name` joined by underscores, or `fallback` if there are none.
/// The result can start with a digit.
pub(super) fn sanitize_name(name: &str, fallback: &str) -> String {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric());
    let mut sanitized = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    sanitized.truncate(MAX_SEGMENT_LENGTH);
    if sanitized.is_empty() { fallback.into() } else { sanitized.trim_end_matches('_').into() }
}
