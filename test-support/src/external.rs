//! Loads third-party test cases from the directory in `FLETCHGEN_CASES`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use fletchgen_regex::{Dialect, Mode, Pattern, PatternError, Subject};
use regex_test::{CompiledRegex, RegexTest, RegexTests, TestResult, TestRunner};
use serde_json::Value;

use crate::Case;

/// The external cases, grouped by how tests use them.
#[derive(Debug, Default)]
pub struct ExternalCases {
    /// Cases with a few short rows: the `regex` crate's tests, dialect differences and known bugs.
    pub cases: Vec<Case>,
    /// Production patterns that share one long list of rows. [`Case::sample_rows`] returns a
    /// subset.
    pub user_agents: Vec<Case>,
    /// Patterns that their reference engine rejects, and that the compiler must reject too.
    pub invalid: Vec<Pattern>,
    /// Patterns that their reference engine accepts and that the compiler does not support.
    pub unsupported: Vec<(Pattern, PatternError)>,
    /// The number of cases that do not apply to a filter over non-null rows.
    pub skipped_count: usize,
}

/// Loads the external cases, or returns `None` if `FLETCHGEN_CASES` is not set.
pub fn load() -> Option<ExternalCases> {
    let directory = PathBuf::from(env::var_os("FLETCHGEN_CASES")?);
    let mut external = ExternalCases::default();
    external.add_regex_tests(&directory.join("rust-regex"));
    external.add_dialect_cases(&directory.join("dialects.jsonl"));
    external.add_regression_cases(&directory.join("filter-faults.jsonl"));
    external.add_user_agents(&directory.join("user-agents"));
    Some(external)
}

impl ExternalCases {
    fn add_case(&mut self, case: Case) {
        match case.pattern.parse(case.subject) {
            Ok(_) => self.cases.push(case),
            Err(error) => self.unsupported.push((case.pattern, error)),
        }
    }

    /// `regex-test` does not expose a test's expected result. The `regex` crate therefore computes
    /// one per pattern, and the runner verifies that their disjunction equals the recorded result.
    fn add_regex_tests(&mut self, directory: &Path) {
        let mut paths: Vec<_> =
            fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
        paths.sort();
        let mut tests = RegexTests::new();
        paths.iter().for_each(|path| tests.load(path).unwrap());
        let mut runner = TestRunner::new().unwrap();
        runner.test_iter(tests.iter(), |test, regexes| {
            let bounds = test.bounds().start..test.bounds().end;
            if bounds != (0..test.haystack().len()) || test.line_terminator() != b'\n' {
                self.skipped_count += 1;
                return Ok(CompiledRegex::skip());
            }
            let cases: Vec<_> =
                regexes.iter().map(|regex| convert_regex_test(test, regex)).collect();
            let matched = cases.iter().any(|case| case.expected[0]);
            cases.into_iter().for_each(|case| self.add_case(case));
            Ok(CompiledRegex::compiled(move |_| TestResult::matched(matched)))
        });
        runner.assert();
    }

    fn add_dialect_cases(&mut self, path: &Path) {
        const ENGINES: [(&str, Dialect); 4] = [
            ("polars", Dialect::Rust),
            ("pyarrow", Dialect::Re2),
            ("python_re", Dialect::Python),
            ("java17", Dialect::Java),
        ];
        const LIKE_ENGINES: [(&str, Dialect); 1] = [("datafusion_nosimplify", Dialect::Rust)];
        for line in read_json_lines(path) {
            let is_like = line["op"] == "like" || line["op"] == "ilike";
            for &(engine, dialect) in if is_like { &LIKE_ENGINES[..] } else { &ENGINES } {
                let pattern = parse_pattern(&line, dialect);
                match &line[engine] {
                    Value::String(_) => self.invalid.push(pattern),
                    result => self.add_rows(pattern, [(&line["text"], result)]),
                }
            }
        }
    }

    fn add_regression_cases(&mut self, path: &Path) {
        for line in read_json_lines(path) {
            let dialect = line["dialect"].as_str().map(|name| name.parse().unwrap());
            let pattern = parse_pattern(&line, dialect.unwrap_or_default());
            let [texts, results] = ["texts", "expected"].map(|key| line[key].as_array().unwrap());
            // An engine in non-strict mode returns only nulls for an invalid pattern.
            match results.iter().all(Value::is_null) {
                true => self.invalid.push(pattern),
                false => self.add_rows(pattern, texts.iter().zip(results)),
            }
        }
    }

    /// Adds a case with the non-null `rows`, each a pair of text and expected result.
    fn add_rows<'a>(
        &mut self,
        pattern: Pattern,
        rows: impl IntoIterator<Item = (&'a Value, &'a Value)>,
    ) {
        let (rows, expected): (Vec<_>, _) = rows
            .into_iter()
            .filter_map(|(text, result)| Some((text.as_str()?.into(), result.as_bool()?)))
            .unzip();
        match rows.is_empty() {
            true => self.skipped_count += 1,
            false => self.add_case(Case { pattern, subject: Subject::Text, rows, expected }),
        }
    }

    fn add_user_agents(&mut self, directory: &Path) {
        let agents = read_json_lines(&directory.join("agents.jsonl"));
        let rows: Vec<_> =
            agents.iter().map(|line| line["agent"].as_str().unwrap().into()).collect();
        let patterns = fs::read_to_string(directory.join("patterns.txt")).unwrap();
        let create_case = |regex| Case::from_regex_crate(regex, Subject::Text, rows.clone());
        self.user_agents = patterns.lines().map(create_case).collect();
    }
}

fn convert_regex_test(test: &RegexTest, regex: &str) -> Case {
    let text = if test.unicode() { regex.to_owned() } else { format!("(?-u){regex}") };
    let mode = if test.anchored() { Mode::Prefix } else { Mode::Search };
    let pattern = Pattern::regex_with_options(text, Dialect::Rust, mode)
        .case_insensitive(test.case_insensitive());
    let is_text = test.utf8() && str::from_utf8(test.haystack()).is_ok();
    let subject = if is_text { Subject::Text } else { Subject::Binary };
    Case::from_rust_pattern(pattern, subject, vec![test.haystack().to_vec()])
}

fn parse_pattern(line: &Value, dialect: Dialect) -> Pattern {
    let [text, operation] = ["pattern", "op"].map(|key| line[key].as_str().unwrap());
    let escape = line["escape"].as_str().map_or(Some('\\'), |escape| escape.chars().next());
    let pattern = match operation {
        "contains" | "icontains" => Pattern::regex_with_options(text, dialect, Mode::Search),
        "match" => Pattern::regex_with_options(text, dialect, Mode::Prefix),
        "fullmatch" => Pattern::regex_with_options(text, dialect, Mode::Full),
        "like" | "ilike" => Pattern::like(text, escape),
        "starts_with" => Pattern::regex(format!("^{}", regex::escape(text))),
        "ends_with" => Pattern::regex(format!("{}$", regex::escape(text))),
        _ => panic!("{operation} is not a known operation"),
    };
    pattern.case_insensitive(matches!(operation, "icontains" | "ilike"))
}

fn read_json_lines(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
