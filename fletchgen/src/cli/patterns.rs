//! The flags that specify patterns.

use std::path::PathBuf;

use arrow_schema::Schema;
use fletchgen::{Error, PatternFile, Result};
use fletchgen_runtime::{Dialect, Mode, Pattern, Predicate, Query, Subject};
use fletchgen_scan::Inputs;

use super::parsers::create_enum_parser;

#[derive(clap::Args)]
#[command(next_help_heading = "Patterns (a row is selected if any pattern matches)")]
pub struct PatternArgs {
    /// A regular expression
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    regex: Vec<String>,

    /// A SQL LIKE pattern: % matches any text, and _ matches one character
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    like: Vec<String>,

    /// A case-insensitive LIKE pattern
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    ilike: Vec<String>,

    /// A file with one regex per line; blank lines are skipped
    #[arg(long, value_name = "FILE")]
    pub patterns_from: Vec<PathBuf>,

    /// Ignore case in every pattern
    #[arg(long, short)]
    ignore_case: bool,

    /// The regex syntax and semantics
    #[arg(long, default_value_t, value_parser = create_enum_parser::<Dialect>())]
    dialect: Dialect,

    /// How a regex is anchored: unanchored, at the start of the value, or at both ends
    #[arg(long, default_value_t, value_parser = create_enum_parser::<Mode>())]
    mode: Mode,

    /// The escape character of LIKE patterns, or '' for none
    #[arg(long, value_name = "CHAR", default_value = "\\", allow_hyphen_values = true)]
    escape: String,
}

impl PatternArgs {
    pub fn is_empty(&self) -> bool {
        [&self.regex, &self.like, &self.ilike].iter().all(|texts| texts.is_empty())
            && self.patterns_from.is_empty()
    }

    /// Returns the patterns of all flags and files. Fails if no pattern flag is set.
    pub fn read_patterns(&self) -> Result<Patterns> {
        let escape = fletchgen::parse_escape_character(&self.escape)?;
        if self.is_empty() {
            return Err(Error::InvalidArgument(
                "missing pattern: set --regex, --like, --ilike or --patterns-from".into(),
            ));
        }
        let create_regex = |text: &str| {
            Pattern::regex_with_options(text, self.dialect, self.mode)
                .case_insensitive(self.ignore_case)
        };
        let files = self.patterns_from.iter().map(|path| PatternFile::read(path, create_regex));
        let files = files.collect::<Result<Vec<_>, _>>()?;

        let create_like =
            |text, ignore_case| Pattern::like(text, escape).case_insensitive(ignore_case);
        let mut patterns = Vec::from_iter(self.regex.iter().map(|text| create_regex(text)));
        patterns.extend(files.iter().flat_map(PatternFile::patterns));
        patterns.extend(self.like.iter().map(|text| create_like(text, self.ignore_case)));
        patterns.extend(self.ilike.iter().map(|text| create_like(text, true)));
        Ok(Patterns { patterns, files })
    }
}

/// Patterns that are not yet bound to a column. The `into_*` queries select a row if any matches.
pub struct Patterns {
    patterns: Vec<Pattern>,
    files: Vec<PatternFile>,
}

impl Patterns {
    /// Returns a query on the single column with which `inputs` was opened.
    pub fn into_input_query(self, inputs: &Inputs) -> Result<Query> {
        self.into_column_query(inputs.schema(), inputs.schema().field(0).name())
    }

    /// Returns a query on the column of `inputs` with one output per pattern, named by the
    /// pattern's text.
    pub fn create_match_query(&self, inputs: &Inputs) -> Result<Query> {
        let column = inputs.schema().field(0).name();
        let outputs = self
            .patterns
            .iter()
            .map(|pattern| (pattern.text.clone(), Predicate::matches(column, pattern.clone())));
        Ok(Query::new(inputs.schema(), outputs)?)
    }

    pub fn into_column_query(self, schema: &Schema, column: &str) -> Result<Query> {
        let predicate = Predicate::matches_any(column, self.patterns);
        validate_pattern_files(
            Query::new(schema, [("selected".to_owned(), predicate)])?,
            &self.files,
        )
    }

    /// Returns a query on a single array, with one output per pattern.
    pub fn into_per_pattern_query(self, value_type: Subject) -> Result<Query> {
        validate_pattern_files(Query::each_of(self.patterns, value_type), &self.files)
    }

    pub fn into_array_query(self, value_type: Subject) -> Result<Query> {
        validate_pattern_files(Query::any_of(self.patterns, value_type), &self.files)
    }
}

/// Returns `query` if every pattern in `files` is valid for the type of its column.
fn validate_pattern_files(query: Query, files: &[PatternFile]) -> Result<Query> {
    files.iter().try_for_each(|file| file.validate(query.columns()[0].subject))?;
    Ok(query)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        patterns: PatternArgs,
    }

    fn parse_pattern_file(lines: &str, value_type: Subject) -> Result<Query> {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("list.txt");
        std::fs::write(&path, lines).unwrap();
        let flags = Flags::parse_from(["fletchgen", "--patterns-from", path.to_str().unwrap()]);
        flags.patterns.read_patterns()?.into_array_query(value_type)
    }

    #[track_caller]
    fn assert_rejected(lines: &str, expected_message: &str) {
        let error = parse_pattern_file(lines, Subject::Text).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(expected_message), "{error}");
    }

    #[test]
    fn invalid_pattern_is_reported_with_its_line_number_for_every_line_ending() {
        for lines in ["a\n\nb(\n[", "\u{FEFF}a\r\n\r\nb(\r\n", "a\r \rb("] {
            assert_rejected(lines, "list.txt: line 3: unclosed group");
        }
    }

    #[test]
    fn pattern_file_is_validated_for_the_column_type() {
        assert_rejected("a\n(?-u:.)", "list.txt: line 2: this expression can match invalid UTF-8");
        parse_pattern_file("a\n(?-u:.)", Subject::Binary).unwrap();
    }
}
