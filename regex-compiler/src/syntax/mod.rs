//! The parsers. Each translates one pattern language into an [`Expr`] with identical semantics.

mod assertion;
mod budget;
mod code_points;
mod like;
mod perl;
mod rust;
mod unicode;

use crate::{Dialect, ErrorKind, Expr, Mode, Pattern, PatternError, Subject, Syntax, limits};

impl Pattern {
    /// Parses the pattern for a column of type `subject`.
    ///
    /// The result is an unanchored expression, without the subexpressions that cannot affect
    /// whether a row matches.
    ///
    /// # Errors
    ///
    /// Returns an error if the pattern is invalid in its dialect, has no exact translation, or
    /// exceeds one of the [`limits`]. [`PatternError::kind`] distinguishes these cases.
    ///
    /// # Examples
    ///
    /// ```
    /// use fletchgen_regex::{ErrorKind, Pattern, Subject};
    ///
    /// let expr = Pattern::regex(".*error.*").parse(Subject::Text)?;
    /// assert_eq!(expr.to_string(), "error");
    ///
    /// let error = Pattern::regex("a(?=b)").parse(Subject::Text).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Unsupported);
    /// assert_eq!(error.span(), Some(1..4));
    /// # Ok::<(), fletchgen_regex::PatternError>(())
    /// ```
    pub fn parse(&self, subject: Subject) -> Result<Expr, PatternError> {
        if self.text.len() > limits::MAX_PATTERN_BYTES {
            let quantity = format!("a pattern of {} bytes", self.text.len());
            return Err(PatternError::limit_exceeded(&quantity, limits::MAX_PATTERN_BYTES)
                .with_help(
                    "split the pattern into several patterns, which still run in one pass",
                ));
        }
        let expr = translate_pattern(self, subject)?;
        expr.check_size().map_err(|error| error.with_span(&self.text, 0..self.text.len()))?;
        Ok(expr.simplify_for_search(subject))
    }
}

/// Returns an expression whose unanchored search matches the same rows as `pattern`.
fn translate_pattern(pattern: &Pattern, subject: Subject) -> Result<Expr, PatternError> {
    let &Pattern { ref text, ref syntax, ignore_case } = pattern;
    let (expr, mode) = match *syntax {
        Syntax::Regex { dialect, mode } => {
            let expr = match dialect {
                Dialect::Rust => rust::translate_pattern(text, ignore_case, subject),
                Dialect::Re2 => perl::re2::translate_pattern(text, ignore_case, subject),
                Dialect::Python => perl::python::translate_pattern(text, ignore_case, subject),
                Dialect::Java => perl::java::translate_pattern(text, ignore_case, mode, subject),
            };
            (expr?, mode)
        }
        Syntax::Like { escape } => {
            (like::translate_pattern(text, escape, ignore_case, subject), Mode::Full)
        }
    };
    Ok(match mode {
        Mode::Search => expr,
        Mode::Prefix => Expr::concat([Expr::Start, expr]),
        Mode::Full => Expr::concat([Expr::Start, expr, Expr::END]),
    })
}

fn back_reference_error(kind: ErrorKind) -> PatternError {
    let message =
        "a back-reference is not supported, because a finite automaton cannot store arbitrary text";
    PatternError::new(kind, message)
        .with_help(r#"list the alternatives explicitly, as in '.*'|".*""#)
}

fn look_around_error(kind: ErrorKind) -> PatternError {
    PatternError::new(kind, "look-ahead and look-behind are not supported").with_help(
        "match the surrounding text, or combine two patterns with `all` and `not` in a spec",
    )
}
