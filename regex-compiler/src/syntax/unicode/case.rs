//! The case folding rules of each engine.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use super::{UNICODE_13, UNICODE_14, UNICODE_15_1, UnicodeVersion};

/// Sorted pairs of a pattern character and a different input character that it matches.
pub(in crate::syntax) struct CaseFolding(Vec<(char, char)>);

impl CaseFolding {
    /// Returns the folding of the ASCII letters only.
    pub fn ascii() -> &'static Self {
        static FOLDING: LazyLock<CaseFolding> = LazyLock::new(|| {
            CaseFolding::new(
                ('a'..='z').zip('A'..='Z').flat_map(|(left, right)| [(left, right), (right, left)]),
            )
        });
        &FOLDING
    }

    /// Returns Unicode simple case folding, in which the Turkish `İ` and `ı` match only themselves.
    pub fn re2() -> &'static Self {
        static FOLDING: LazyLock<CaseFolding> = LazyLock::new(|| {
            CaseFolding::from_uppercase_forms(&UNICODE_15_1, |c| !matches!(c, 'İ' | 'ı'))
        });
        &FOLDING
    }

    /// Returns Python's folding: two characters match if their lowercase forms have the same
    /// uppercase form.
    pub fn python() -> &'static Self {
        static FOLDING: LazyLock<CaseFolding> =
            LazyLock::new(|| CaseFolding::from_uppercase_forms(&UNICODE_14, |_| true));
        &FOLDING
    }

    /// Returns the mapping to each character from the first character of its uppercase form.
    pub fn python_uppercase() -> &'static Self {
        static FOLDING: LazyLock<CaseFolding> = LazyLock::new(|| {
            let get_uppercase = |c: char| UNICODE_14.restrict_mapping(c, c.to_uppercase().next());
            CaseFolding::new(
                UNICODE_14.collect_cased_chars().into_iter().map(|c| (get_uppercase(c), c)),
            )
        });
        &FOLDING
    }

    /// Returns Java's folding: an input character matches its uppercase form, and the lowercase
    /// form of that uppercase form.
    pub fn java() -> &'static Self {
        static FOLDING: LazyLock<CaseFolding> = LazyLock::new(|| {
            CaseFolding::new(UNICODE_13.collect_cased_chars().into_iter().flat_map(|c| {
                let uppercase = UNICODE_13.to_simple_uppercase(c);
                [(uppercase, c), (UNICODE_13.to_simple_lowercase(uppercase), c)]
            }))
        });
        &FOLDING
    }

    fn new(pairs: impl Iterator<Item = (char, char)>) -> Self {
        let mut pairs: Vec<_> = pairs.filter(|(left, right)| left != right).collect();
        pairs.sort_unstable();
        Self(pairs)
    }

    fn from_uppercase_forms(unicode: &UnicodeVersion, is_included: fn(char) -> bool) -> Self {
        let mut groups: BTreeMap<[Option<char>; 3], Vec<char>> = BTreeMap::new();
        for c in unicode.collect_cased_chars().into_iter().filter(|&c| is_included(c)) {
            let mut full_uppercase = unicode.to_simple_lowercase(c).to_uppercase();
            groups.entry(std::array::from_fn(|_| full_uppercase.next())).or_default().push(c);
        }
        Self::new(groups.values().flat_map(|group| {
            group.iter().flat_map(move |&left| group.iter().map(move |&right| (left, right)))
        }))
    }

    /// Returns the approximate number of steps to fold a set of `char_count` characters.
    pub fn estimate_steps(char_count: usize) -> usize {
        const CASED_CHAR_COUNT: usize = 3000;
        const SORT_STEPS_PER_CHAR: usize = 10;
        char_count.min(CASED_CHAR_COUNT) * SORT_STEPS_PER_CHAR
    }

    /// Returns the characters that `set` matches case-insensitively.
    pub fn fold_set(&self, set: &ClassUnicode) -> ClassUnicode {
        let equivalents = set.iter().flat_map(|range| {
            let range = range.start()..=range.end();
            let start_index = self.0.partition_point(|(from, _)| from < range.start());
            let end_index = self.0.partition_point(|(from, _)| from <= range.end());
            self.0[start_index..end_index].iter().filter(move |(_, to)| !range.contains(to))
        });
        let equivalents = equivalents.map(|&(_, to)| ClassUnicodeRange::new(to, to));
        ClassUnicode::new(set.iter().copied().chain(equivalents))
    }
}

impl UnicodeVersion {
    /// Returns the single-character lowercase form of `c`.
    pub fn to_simple_lowercase(&self, c: char) -> char {
        self.restrict_mapping(c, c.to_lowercase().next())
    }

    /// Returns the single-character uppercase form of `c`.
    pub fn to_simple_uppercase(&self, c: char) -> char {
        let mut full_uppercase = c.to_uppercase();
        let uppercase = match c {
            _ if full_uppercase.len() == 1 => full_uppercase.next(),
            // Greek letters with an iota subscript have a two-character full uppercase form and a
            // single-character simple one.
            '\u{1F80}'..='\u{1FAF}' => char::from_u32(u32::from(c) | 8),
            '\u{1FB3}' | '\u{1FC3}' | '\u{1FF3}' => char::from_u32(u32::from(c) + 9),
            _ => None,
        };
        self.restrict_mapping(c, uppercase)
    }

    /// Returns `to` if this version assigns both characters, and `from` otherwise. Later versions
    /// add case mappings only together with new characters.
    fn restrict_mapping(&self, from: char, to: Option<char>) -> char {
        to.filter(|&to| to == from || (self.is_assigned(from) && self.is_assigned(to)))
            .unwrap_or(from)
    }

    fn collect_cased_chars(&self) -> Vec<char> {
        let cased = self.union_properties(&["Changes_When_Casemapped"]);
        cased.iter().flat_map(|range| range.start()..=range.end()).collect()
    }
}
