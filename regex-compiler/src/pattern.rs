//! The source text of a pattern, and the options that determine its semantics.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The regex engine whose syntax and semantics a pattern follows.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::Display,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Dialect {
    /// The `regex` crate, as in Polars and DataFusion.
    #[default]
    Rust,
    /// RE2, as in pyarrow and DuckDB.
    Re2,
    /// Python's `re`.
    Python,
    /// `java.util.regex`, as in Spark and Dremio.
    Java,
}

/// The anchoring of a regex within a row.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::Display,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    /// The match may start and end at any position.
    #[default]
    Search,
    /// The match must start at the start of the row.
    Prefix,
    /// The match must span the entire row.
    Full,
}

/// The language of a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    /// A regular expression.
    Regex {
        /// The engine whose syntax and semantics the regex follows.
        dialect: Dialect,
        /// The anchoring of the regex.
        mode: Mode,
    },
    /// SQL `LIKE`, or `ILIKE` if [`Pattern::ignore_case`] is set.
    Like {
        /// The escape character, which makes the next character a literal.
        escape: Option<char>,
    },
}

/// The value type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Subject {
    /// Valid UTF-8.
    Text,
    /// Arbitrary bytes.
    Binary,
}

/// The source text and the options of a pattern.
///
/// ```
/// use fletchgen_regex::{Dialect, Mode, Pattern, Syntax};
///
/// let regex = Pattern::regex(r"\d+ ms");
/// assert_eq!(regex.syntax, Syntax::Regex { dialect: Dialect::Rust, mode: Mode::Search });
///
/// let ilike = Pattern { ignore_case: true, ..Pattern::like("%error%", Some('\\')) };
/// assert_eq!(ilike.to_string(), "ilike '%error%'");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pattern {
    /// The source text.
    pub text: String,
    /// The language of `text`.
    pub syntax: Syntax,
    /// Whether matching is case-insensitive, by the case folding rules of `syntax`.
    pub ignore_case: bool,
}

impl Pattern {
    /// Creates an unanchored regex in the Rust dialect.
    pub fn regex(text: impl Into<String>) -> Self {
        Self::regex_with_options(text, Dialect::Rust, Mode::Search)
    }

    /// Creates a regex with the given `dialect` and `mode`.
    pub fn regex_with_options(text: impl Into<String>, dialect: Dialect, mode: Mode) -> Self {
        Self { text: text.into(), syntax: Syntax::Regex { dialect, mode }, ignore_case: false }
    }

    /// Creates a SQL `LIKE` pattern with an optional `escape` character.
    pub fn like(text: impl Into<String>, escape: Option<char>) -> Self {
        Self { text: text.into(), syntax: Syntax::Like { escape }, ignore_case: false }
    }

    /// Returns this pattern with case-insensitive matching set to `ignore_case`.
    pub fn case_insensitive(self, ignore_case: bool) -> Self {
        Self { ignore_case, ..self }
    }
}

/// Formats the pattern with the terms of the command line, such as `regex 'a+' (python, full)`.
impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut options = Vec::new();
        let name = match self.syntax {
            Syntax::Regex { dialect, mode } => {
                options.extend((dialect != Dialect::Rust).then(|| dialect.to_string()));
                options.extend((mode != Mode::Search).then(|| mode.to_string()));
                options.extend(self.ignore_case.then(|| "ignoring case".to_owned()));
                "regex"
            }
            Syntax::Like { escape } => {
                match escape {
                    Some('\\') => {}
                    Some(escape) => options.push(format!("escape {escape:?}")),
                    None => options.push("no escape".to_owned()),
                }
                if self.ignore_case { "ilike" } else { "like" }
            }
        };
        write!(formatter, "{name} '{}'", self.text)?;
        if !options.is_empty() {
            write!(formatter, " ({})", options.join(", "))?;
        }
        Ok(())
    }
}
