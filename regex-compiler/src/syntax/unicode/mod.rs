//! The Unicode version of each engine, derived by restricting the tables of `regex-syntax` to an
//! older version.

mod case;
mod scripts;

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use regex_syntax::hir::{self, ClassUnicode, HirKind};

pub(super) use case::CaseFolding;
pub(super) use scripts::SCRIPTS;

use super::code_points::{complement, contains, from_ranges};

pub(super) static UNICODE_13: UnicodeVersion = UnicodeVersion::new(13, 0);
pub(super) static UNICODE_14: UnicodeVersion = UnicodeVersion::new(14, 0);
pub(super) static UNICODE_15_1: UnicodeVersion = UnicodeVersion::new(15, 1);

/// The general categories of assigned characters.
pub(super) const CATEGORIES: &[&str] = &[
    "L", "Lu", "Ll", "Lt", "Lm", "Lo", "M", "Mn", "Mc", "Me", "N", "Nd", "Nl", "No", "P", "Pc",
    "Pd", "Ps", "Pe", "Pi", "Pf", "Po", "S", "Sm", "Sc", "Sk", "So", "Z", "Zs", "Zl", "Zp", "Cc",
    "Cf", "Co",
];

/// Characters that a major version moved from one property to another.
struct PropertyChange {
    version: u8,
    from: &'static str,
    to: &'static str,
    chars: &'static [RangeInclusive<u32>],
}

const PROPERTY_CHANGES: &[PropertyChange] = &[
    PropertyChange { version: 14, from: "Mn", to: "Mc", chars: &[0x1734..=0x1734] },
    PropertyChange { version: 14, from: "sc=Common", to: "sc=Han", chars: &[0x16FE2..=0x16FE3] },
    PropertyChange {
        version: 15,
        from: "",
        to: "Alphabetic",
        chars: &[0xC04..=0xC04, 0xF82..=0xF83, 0x11080..=0x11081],
    },
    PropertyChange {
        version: 15,
        from: "",
        to: "Lowercase",
        chars: &[0x10FC..=0x10FC, 0xAB69..=0xAB69],
    },
    PropertyChange { version: 16, from: "Mn", to: "Mc", chars: &[0x1171E..=0x1171E] },
    PropertyChange {
        version: 16,
        from: "",
        to: "Alphabetic",
        chars: &[0x363..=0x36F, 0x1DD3..=0x1DE6],
    },
];

/// One version of Unicode.
pub(super) struct UnicodeVersion {
    major: u8,
    minor: u8,
    assigned: OnceLock<ClassUnicode>,
}

impl UnicodeVersion {
    const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor, assigned: OnceLock::new() }
    }

    fn get_assigned(&self) -> &ClassUnicode {
        let load_age_table = || find_latest_property(&format!("Age={}.{}", self.major, self.minor));
        self.assigned.get_or_init(|| {
            load_age_table().expect("`regex-syntax` has an Age table for this version")
        })
    }

    /// Returns whether this version assigns `c`.
    pub fn is_assigned(&self, c: char) -> bool {
        contains(self.get_assigned(), c)
    }

    /// Returns the characters that have any of `properties`.
    pub fn union_properties(&self, properties: &[&str]) -> ClassUnicode {
        let mut set = ClassUnicode::empty();
        for property in properties {
            set.union(
                &self.find_property(property).expect("`properties` contains only valid names"),
            );
        }
        set
    }

    /// Returns the code points that this version does not assign.
    pub fn collect_unassigned(&self) -> ClassUnicode {
        complement(self.union_properties(&["Assigned"]))
    }

    /// Returns the characters of the script with the name or code `name`, if this version defines
    /// it.
    pub fn find_script(&self, name: &str) -> Option<ClassUnicode> {
        self.find_property(&format!("sc={name}")).filter(|script| !script.ranges().is_empty())
    }

    fn find_property(&self, name: &str) -> Option<ClassUnicode> {
        let mut set = find_latest_property(name)?;
        for change in PROPERTY_CHANGES.iter().filter(|change| change.version > self.major) {
            let chars = from_ranges(change.chars.iter().cloned());
            // Script names have aliases, so scripts are compared by their tables.
            let is_same_property =
                |other_name: &str| match other_name.starts_with("sc=") && name.starts_with("sc=") {
                    true => find_latest_property(other_name) == find_latest_property(name),
                    false => other_name == name,
                };
            if is_same_property(change.from) {
                set.union(&chars);
            } else if is_same_property(change.to) {
                set.difference(&chars);
            }
        }
        set.intersect(self.get_assigned());
        Some(set)
    }
}

/// Returns the characters with `property` in the Unicode version of `regex-syntax`.
fn find_latest_property(property: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(&format!(r"\p{{{property}}}")).ok()?.into_kind() {
        HirKind::Class(hir::Class::Unicode(set)) => Some(set),
        HirKind::Literal(literal) => {
            let literal = str::from_utf8(&literal.0).ok()?.chars().map(u32::from);
            Some(from_ranges(literal.map(|c| c..=c)))
        }
        _ => None,
    }
}
