//! Boolean expressions over patterns and column names.

use std::ops::Not;

use fletchgen_regex::Pattern;

/// A Boolean expression on a row, with SQL's three-valued logic: matching a null value yields null.
///
/// [`Query::new`](crate::Query::new) resolves the column names against a schema.
///
/// ```
/// # use fletchgen_runtime::{Pattern, Predicate};
/// // url LIKE '/api/%' AND NOT (agent ~ 'bot' OR agent ~ 'crawler')
/// let predicate = Predicate::All(vec![
///     Predicate::matches("url", Pattern::like("/api/%", None)),
///     !Predicate::matches_any("agent", ["bot", "crawler"].map(Pattern::regex)),
/// ]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Predicate {
    /// True if the value in `column` matches `pattern`.
    Matches {
        /// The column name, or a path to a struct field, such as `request.url`.
        column: String,
        /// The pattern to match.
        pattern: Pattern,
    },
    /// The AND of the operands.
    All(Vec<Predicate>),
    /// The OR of the operands.
    Any(Vec<Predicate>),
    /// The negation of the operand.
    Not(Box<Predicate>),
}

impl Predicate {
    /// Returns a predicate that is true if the value in `column` matches `pattern`.
    pub fn matches(column: impl Into<String>, pattern: Pattern) -> Self {
        Self::Matches { column: column.into(), pattern }
    }

    /// Returns a predicate that is true if the value in `column` matches any of `patterns`.
    pub fn matches_any(column: &str, patterns: impl IntoIterator<Item = Pattern>) -> Self {
        Self::Any(patterns.into_iter().map(|pattern| Self::matches(column, pattern)).collect())
    }
}

impl Not for Predicate {
    type Output = Self;
    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}
