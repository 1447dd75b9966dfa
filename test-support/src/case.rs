//! A test case: a pattern, input rows, and the results that every back end must return.

use fletchgen_regex::{Mode, Pattern, Subject, Syntax};

/// A pattern, input rows, and the expected result for each row.
#[derive(Clone, Debug)]
pub struct Case {
    /// The pattern.
    pub pattern: Pattern,
    /// Whether the rows are text or binary.
    pub subject: Subject,
    /// The input rows.
    pub rows: Vec<Vec<u8>>,
    /// Whether each row is expected to match.
    pub expected: Vec<bool>,
}

impl Case {
    /// Creates a case that searches for `regex` in the Rust dialect. The `regex` crate computes the
    /// expected results.
    pub fn from_regex_crate(regex: &str, subject: Subject, rows: Vec<Vec<u8>>) -> Self {
        Self::from_rust_pattern(Pattern::regex(regex), subject, rows)
    }

    /// Like [`Self::from_regex_crate`], for a `pattern` with any mode and case sensitivity.
    pub(crate) fn from_rust_pattern(
        pattern: Pattern,
        subject: Subject,
        rows: Vec<Vec<u8>>,
    ) -> Self {
        let expected = match_with_regex_crate(&pattern, subject, &rows).expect("a valid regex");
        Self { pattern, subject, rows, expected }
    }

    /// Returns a random subset with up to `max_row_count` matching rows and up to `max_row_count`
    /// non-matching rows.
    pub fn sample_rows(&self, seed: u64, max_row_count: usize) -> Self {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut sampled_indices = Vec::new();
        for is_match in [true, false] {
            let indices = (0..self.rows.len()).filter(|&index| self.expected[index] == is_match);
            sampled_indices.extend(rng.choose_multiple(indices, max_row_count));
        }
        sampled_indices.sort_unstable();
        Self {
            pattern: self.pattern.clone(),
            subject: self.subject,
            rows: sampled_indices.iter().map(|&index| self.rows[index].clone()).collect(),
            expected: sampled_indices.iter().map(|&index| self.expected[index]).collect(),
        }
    }

    /// Asserts that `results` equals [`Self::expected`]. The panic message names the pattern and
    /// the first row that differs.
    #[track_caller]
    pub fn assert_results(&self, results: &[bool]) {
        assert_eq!(results.len(), self.rows.len(), "wrong result count for {}", self.pattern);
        for (index, (row, (actual, expected))) in
            self.rows.iter().zip(results.iter().zip(&self.expected)).enumerate()
        {
            assert_eq!(
                actual,
                expected,
                "{} on {} row {index}, \"{}\"",
                self.pattern,
                self.subject,
                row.escape_ascii()
            );
        }
    }
}

/// Returns whether each of `rows` matches, or `None` if the `regex` crate rejects `pattern`.
pub(crate) fn match_with_regex_crate(
    pattern: &Pattern,
    subject: Subject,
    rows: &[Vec<u8>],
) -> Option<Vec<bool>> {
    const SIZE_LIMIT: usize = 1 << 30;
    let regex = match pattern.syntax {
        Syntax::Regex { mode: Mode::Prefix, .. } => format!(r"\A(?:{})", pattern.text),
        Syntax::Regex { mode: Mode::Full, .. } => format!(r"\A(?:{})\z", pattern.text),
        _ => pattern.text.clone(),
    };
    Some(match subject {
        Subject::Text => {
            let mut builder = regex::RegexBuilder::new(&regex);
            let oracle = builder
                .case_insensitive(pattern.ignore_case)
                .size_limit(SIZE_LIMIT)
                .build()
                .ok()?;
            rows.iter().map(|row| oracle.find(str::from_utf8(row).unwrap()).is_some()).collect()
        }
        Subject::Binary => {
            let mut builder = regex::bytes::RegexBuilder::new(&regex);
            let oracle = builder
                .case_insensitive(pattern.ignore_case)
                .size_limit(SIZE_LIMIT)
                .build()
                .ok()?;
            rows.iter().map(|row| oracle.is_match(row)).collect()
        }
    })
}
