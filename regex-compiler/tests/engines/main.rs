//! Compares each dialect with its reference engine.

mod patterns;
#[path = "../../src/syntax/unicode/scripts.rs"]
mod scripts;
mod unicode;

use fastrand::Rng;
use fletchgen_regex::{Compiled, Dialect, ErrorKind, Mode, Pattern, Subject, Syntax};
use fletchgen_test_support::random::choose_element;
use fletchgen_test_support::{Case, DIALECTS, ReferenceEngine, load_corpus, select_test_size};

#[derive(Debug, Default)]
struct Statistics {
    compiled_count: u64,
    invalid_count: u64,
    unsupported_count: u64,
    row_count: usize,
    match_count: usize,
}

/// Compares `pattern_count` seeded patterns with the reference engine. Each pattern must produce
/// the same results, be rejected by both, or be reported as unsupported or too large.
fn compare_with_engine(dialect: Dialect, pattern_count: u64, is_fuzzed: bool) -> Statistics {
    let (mut engine, mut statistics) = (ReferenceEngine::start(dialect), Statistics::default());
    for seed in 0..pattern_count {
        let rng = &mut Rng::with_seed(seed);
        let is_binary = dialect != Dialect::Java && rng.u8(..4) == 0;
        let subject = if is_binary { Subject::Binary } else { Subject::Text };
        let generate_text =
            if is_fuzzed { patterns::generate_fuzzed } else { patterns::generate_well_formed };
        let text = generate_text(rng, dialect);
        // Two of the engines implement a mode by enclosing the pattern in a group, which a fuzzed
        // pattern could close.
        let is_search =
            rng.bool() || (is_fuzzed && matches!(dialect, Dialect::Rust | Dialect::Re2));
        let mode = if is_search {
            Mode::Search
        } else {
            *choose_element(rng, &[Mode::Prefix, Mode::Full])
        };
        let rows = patterns::generate_rows(rng, &text, subject);
        let pattern =
            Pattern::regex_with_options(text, dialect, mode).case_insensitive(rng.u8(..5) == 0);
        engine.load_rows(subject, &rows);
        match pattern.parse(subject).and_then(|expr| Compiled::new(vec![expr], subject)) {
            Ok(compiled) => {
                let expected = engine.match_rows(&pattern);
                let expected = expected.unwrap_or_else(|| {
                    panic!("{pattern} compiles for {subject}, but the engine rejects it")
                });
                statistics.compiled_count += 1;
                statistics.row_count += rows.len();
                statistics.match_count += expected.iter().filter(|&&matched| matched).count();
                let results = compiled.program.interpret(&rows);
                Case { pattern, subject, rows, expected }.assert_results(&results[0]);
            }
            Err(error) => {
                let message = error.to_string();
                assert!(error.span().is_some() || error.kind() == ErrorKind::TooLarge, "{message}");
                if error.kind() == ErrorKind::Invalid {
                    assert!(
                        engine.match_rows(&pattern).is_none(),
                        "{pattern} on {subject}: {message}"
                    );
                    statistics.invalid_count += 1;
                } else {
                    statistics.unsupported_count += 1;
                }
            }
        }
    }
    println!("{dialect}: {statistics:?}");
    statistics
}

/// Returns the number of patterns to test. It is lower for the `regex` crate, which takes
/// milliseconds to compile a Unicode class and is also covered by `differential.rs`.
fn get_pattern_count(dialect: Dialect, default_count: u64) -> u64 {
    select_test_size(default_count, default_count * 30)
        / if dialect == Dialect::Rust { 10 } else { 1 }
}

fn assert_generated_patterns_match(dialect: Dialect) {
    let pattern_count = get_pattern_count(dialect, 2000);
    let statistics = compare_with_engine(dialect, pattern_count, false);
    assert!(
        statistics.compiled_count >= pattern_count * 9 / 10
            && statistics.unsupported_count <= pattern_count / 50
    );
    assert!(
        (statistics.row_count / 8..statistics.row_count * 3 / 4).contains(&statistics.match_count),
        "unbalanced match rate: {statistics:?}"
    );
}

fn assert_fuzzed_patterns_match(dialect: Dialect) {
    let pattern_count = get_pattern_count(dialect, 5000);
    let statistics = compare_with_engine(dialect, pattern_count, true);
    assert!(
        statistics.compiled_count > pattern_count / 5
            && statistics.invalid_count > pattern_count / 5,
        "unbalanced valid and invalid patterns: {statistics:?}"
    );
    assert!(statistics.unsupported_count < pattern_count / 8);
}

#[test]
fn rust_dialect_matches_engine() {
    assert_generated_patterns_match(Dialect::Rust);
}

#[test]
fn re2_dialect_matches_engine() {
    assert_generated_patterns_match(Dialect::Re2);
}

#[test]
fn python_dialect_matches_engine() {
    assert_generated_patterns_match(Dialect::Python);
}

#[test]
fn java_dialect_matches_engine() {
    assert_generated_patterns_match(Dialect::Java);
}

#[test]
fn rust_dialect_matches_engine_on_fuzzed_patterns() {
    assert_fuzzed_patterns_match(Dialect::Rust);
}

#[test]
fn re2_dialect_matches_engine_on_fuzzed_patterns() {
    assert_fuzzed_patterns_match(Dialect::Re2);
}

#[test]
fn python_dialect_matches_engine_on_fuzzed_patterns() {
    assert_fuzzed_patterns_match(Dialect::Python);
}

#[test]
fn java_dialect_matches_engine_on_fuzzed_patterns() {
    assert_fuzzed_patterns_match(Dialect::Java);
}

#[test]
fn corpus_matches_reference_engines() {
    for dialect in DIALECTS {
        let mut engine = ReferenceEngine::start(dialect);
        let mut cases = load_corpus();
        cases.retain(|case| {
            matches!(case.pattern.syntax, Syntax::Regex { dialect: case_dialect, .. } if case_dialect == dialect)
        });
        assert!(!cases.is_empty());
        for case in cases {
            engine.load_rows(case.subject, &case.rows);
            case.assert_results(&engine.match_rows(&case.pattern).unwrap());
        }
    }
}
