//! Prefixes the design units of the VHDL library with a kernel's name, so that several kernels and
//! the user's own units can be compiled into one VHDL library.
//!
//! The units of the kernel `k` are named `fletchgen_k_UNIT`. No kernel's name starts with
//! `fletchgen`, and no unit's name ends with `_` and another's, so different kernels have
//! different units.

use std::collections::BTreeSet;

/// The prefix that is reserved for generated names.
pub(crate) const RESERVED_PREFIX: &str = "fletchgen";

/// The words that can precede the name of a design unit, in its declaration or in a reference.
const UNIT_INTRODUCERS: [&str; 5] = ["entity", "package", "body", "of", "work"];

/// A set of library units, and the prefix that they have in one kernel.
pub(crate) struct Namespace {
    prefix: String,
    units: BTreeSet<&'static str>,
}

impl Namespace {
    /// Creates a namespace in which each of `units` is named `fletchgen_{kernel_name}_{unit}`.
    pub fn new(kernel_name: &str, units: impl IntoIterator<Item = &'static str>) -> Self {
        Self::with_prefix(&format!("{RESERVED_PREFIX}_{kernel_name}"), units)
    }

    /// Creates a namespace in which each of `units` is named `{prefix}_{unit}`.
    pub fn with_prefix(prefix: &str, units: impl IntoIterator<Item = &'static str>) -> Self {
        Self { prefix: format!("{prefix}_"), units: units.into_iter().collect() }
    }

    /// Returns the name that the library's `unit` has in this namespace.
    pub fn qualify_unit(&self, unit: &str) -> String {
        if self.units.contains(unit) { format!("{}{unit}", self.prefix) } else { unit.into() }
    }

    /// Renames the units in `text`, which is VHDL that this crate generated. Labels and comments
    /// are unchanged.
    pub fn qualify_source(&self, text: &str) -> String {
        let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '_';
        let mut qualified = String::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            let (code, comment) = line.split_at(line.find("--").unwrap_or(line.len()));
            let mut previous_word = "";
            for token in code.split_inclusive(is_separator) {
                let word = token.trim_end_matches(is_separator);
                if UNIT_INTRODUCERS.contains(&previous_word) && self.units.contains(word) {
                    qualified += &self.prefix;
                }
                qualified += token;
                previous_word = word;
            }
            qualified += comment;
        }
        qualified
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_and_references_are_renamed_but_labels_and_comments_are_not() {
        let source = "use work.types.all; -- matches work.fifo\n\
                      architecture rtl of fifo is\n\
                      fifo : entity work.fifo\n\
                      other : entity work.fifo_2\n\
                      end package body types;";
        let expected = "use work.k_types.all; -- matches work.fifo\n\
                        architecture rtl of k_fifo is\n\
                        fifo : entity work.k_fifo\n\
                        other : entity work.fifo_2\n\
                        end package body k_types;";
        assert_eq!(Namespace::with_prefix("k", ["fifo", "types"]).qualify_source(source), expected);
    }

    /// With the units `fifo` and `stream_fifo`, the kernels `k_stream` and `k` would share a name.
    #[test]
    fn no_unit_name_is_a_suffix_of_another() {
        for (unit, _) in crate::library::list_all_units() {
            for (other_unit, _) in crate::library::list_all_units() {
                assert!(!other_unit.ends_with(&format!("_{unit}")), "{unit} and {other_unit}");
            }
        }
    }
}
