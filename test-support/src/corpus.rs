//! Loads the test cases in `corpus/`.

use fletchgen_regex::{Dialect, Mode, Pattern, Subject};
use serde::Deserialize;

use crate::Case;

const FILES: &[(Dialect, &str)] = &[
    (Dialect::Rust, include_str!("../corpus/rust.yaml")),
    (Dialect::Rust, include_str!("../corpus/like.yaml")),
    (Dialect::Re2, include_str!("../corpus/re2.yaml")),
    (Dialect::Python, include_str!("../corpus/python.yaml")),
    (Dialect::Java, include_str!("../corpus/java.yaml")),
];

/// Returns the cases that every back end runs. They cover each kind of pattern, dialect and mode.
pub fn load_corpus() -> Vec<Case> {
    let cases = FILES.iter().flat_map(|&(dialect, file)| {
        let entries: Vec<Entry> = serde_yaml::from_str(file).unwrap();
        entries.into_iter().map(move |entry| entry.into_case(dialect))
    });
    cases.collect()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(alias = "like")]
    regex: String,
    /// The escape character. Present only for LIKE; an empty string means no escape character.
    escape: Option<String>,
    #[serde(default)]
    mode: Mode,
    #[serde(default)]
    ignore_case: bool,
    /// If set, each character of a row encodes one byte.
    #[serde(default)]
    binary: bool,
    hits: Vec<String>,
    misses: Vec<String>,
}

impl Entry {
    fn into_case(self, dialect: Dialect) -> Case {
        let pattern = match self.escape {
            Some(escape) => Pattern::like(self.regex, escape.chars().next()),
            None => Pattern::regex_with_options(self.regex, dialect, self.mode),
        };
        let encode_row = |row: &String| match self.binary {
            true => row.chars().map(|character| u8::try_from(character).unwrap()).collect(),
            false => row.clone().into_bytes(),
        };
        // Interleave hits and misses, so that state that leaks into the next row changes its
        // result.
        let hits = self.hits.iter().enumerate().map(|(index, row)| (index, true, row));
        let misses = self.misses.iter().enumerate().map(|(index, row)| (index, false, row));
        let mut rows: Vec<_> = hits.chain(misses).collect();
        rows.sort_by_key(|&(index, ..)| index);
        Case {
            pattern: pattern.case_insensitive(self.ignore_case),
            subject: if self.binary { Subject::Binary } else { Subject::Text },
            rows: rows.iter().map(|(.., row)| encode_row(row)).collect(),
            expected: rows.iter().map(|&(_, is_match, _)| is_match).collect(),
        }
    }
}
