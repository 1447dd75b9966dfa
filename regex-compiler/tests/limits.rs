//! Checks that each limit is enforced in each dialect, on the default 2 MiB stack of a spawned
//! thread.

use fletchgen_regex::{Compiled, Dialect, ErrorKind, Mode, Pattern, PatternError, Subject, limits};
use fletchgen_test_support::scalable_patterns::{PATTERN_FAMILIES, find_max_size};
use fletchgen_test_support::{DIALECTS, select_test_size};

fn compile_on_small_stack(regex: &str, dialect: Dialect) -> Result<Compiled, PatternError> {
    let compile_regex = || {
        let expr =
            Pattern::regex_with_options(regex, dialect, Mode::Search).parse(Subject::Text)?;
        Compiled::new(vec![expr], Subject::Text)
    };
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, compile_regex).unwrap().join().unwrap())
}

#[track_caller]
fn assert_limit_exceeded(limit: usize, regex: &str, dialects: &[Dialect]) {
    for &dialect in dialects {
        let Err(error) = compile_on_small_stack(regex, dialect) else {
            panic!("{dialect} does not enforce the limit of {limit}")
        };
        assert_eq!(error.kind(), ErrorKind::TooLarge, "{dialect}: {error}");
        assert!(error.message().ends_with(&format!("limit of {limit}")), "{dialect}: {error}");
    }
}

#[test]
fn pattern_length_limit_is_enforced() {
    let build_class = |byte_count: usize| format!("[{}]", "a".repeat(byte_count - 2));
    assert_limit_exceeded(
        limits::MAX_PATTERN_BYTES,
        &build_class(limits::MAX_PATTERN_BYTES + 1),
        &DIALECTS,
    );
    for dialect in DIALECTS {
        compile_on_small_stack(&build_class(limits::MAX_PATTERN_BYTES), dialect).unwrap();
    }
    let like = Pattern::like("%".repeat(limits::MAX_PATTERN_BYTES + 1), None);
    assert_eq!(like.parse(Subject::Text).unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn nesting_limit_is_enforced() {
    let depth = limits::MAX_NESTING_DEPTH as usize;
    let build_nested =
        |depth, open: &str, close: &str| open.repeat(depth) + "a" + &close.repeat(depth);
    assert_limit_exceeded(depth, &build_nested(depth + 1, "(", ")"), &DIALECTS);
    assert_limit_exceeded(
        depth,
        &build_nested(depth + 1, "[", "]"),
        &[Dialect::Rust, Dialect::Java],
    );
    assert_limit_exceeded(
        depth,
        &build_nested(depth + 1, "[a&&", "]"),
        &[Dialect::Rust, Dialect::Java],
    );
    for dialect in DIALECTS {
        compile_on_small_stack(&build_nested(depth, "(", ")"), dialect).unwrap();
    }
    // Only the Rust dialect counts repetitions, alternations and sequences as nesting levels.
    for &dialect in &DIALECTS[1..] {
        let program =
            compile_on_small_stack(&build_nested(depth, "(xy|a", ")?b"), dialect).unwrap().program;
        assert_eq!(program.interpret(&["b", "a"]), [[true, false]]);
    }
}

#[test]
fn repeat_state_and_stream_limits_are_enforced() {
    let non_re2_dialects = [Dialect::Rust, Dialect::Python, Dialect::Java];
    assert_limit_exceeded(
        limits::MAX_REPEAT_COUNT as usize,
        "((a{1000}){1000}){1000}",
        &non_re2_dialects,
    );
    assert_limit_exceeded(limits::MAX_STATES as usize, &"(ab){1000}".repeat(100), &DIALECTS);
    assert_limit_exceeded(limits::MAX_STATES as usize, &r"\b".repeat(100_000), &DIALECTS);
    assert_limit_exceeded(limits::MAX_STREAMS, r"\w{200000}", &[Dialect::Rust]);
}

#[test]
fn class_and_parse_step_limits_are_enforced() {
    let tables = r"\pL".repeat(limits::MAX_UNICODE_CLASSES + 1);
    assert_limit_exceeded(
        limits::MAX_UNICODE_CLASSES,
        &tables,
        &[Dialect::Rust, Dialect::Re2, Dialect::Java],
    );
    assert_limit_exceeded(
        limits::MAX_UNICODE_CLASSES,
        &tables.replace("pL", "w"),
        &[Dialect::Python],
    );
    assert_limit_exceeded(
        limits::MAX_PARSE_STEPS,
        &format!("(?i){}", "[é-\u{10FFFF}]".repeat(2000)),
        &DIALECTS,
    );
}

#[test]
fn loop_limits_are_enforced() {
    assert_limit_exceeded(
        limits::MAX_LOOP_TRANSITIONS,
        &format!("^({})*$", "a?b?".repeat(100)),
        &DIALECTS,
    );
    assert_limit_exceeded(
        limits::MAX_LOOP_STEPS,
        &format!("^({})*$", r"(\b|\B|ab)".repeat(100)),
        &DIALECTS,
    );
}

#[test]
fn worst_case_patterns_compile_or_exceed_a_limit() {
    for family @ (name, generate_pattern) in PATTERN_FAMILIES {
        let size = select_test_size(30, u64::MAX).min(find_max_size(family) as u64);
        let results = DIALECTS.map(|dialect| {
            compile_on_small_stack(&generate_pattern(size as usize), dialect).map(drop)
        });
        let is_valid_syntax = |result: &Result<(), PatternError>| {
            result.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::TooLarge)
        };
        assert!(results.iter().any(is_valid_syntax), "{name} is valid in no dialect");
    }
}
