//! Checks that simplification removes exactly the subexpressions that cannot affect whether a row
//! matches.

use fletchgen_regex::{Dialect, Mode, Pattern, Subject};

fn format_simplified(pattern: &Pattern) -> String {
    pattern.parse(Subject::Text).unwrap().to_string()
}

#[track_caller]
fn assert_simplifies_to(pairs: &[(&str, &str)]) {
    for &(regex, expected) in pairs {
        assert_eq!(format_simplified(&Pattern::regex(regex)), expected, "for {regex}");
    }
}

#[test]
fn leading_and_trailing_optional_parts_are_removed() {
    assert_simplifies_to(&[
        (".*x.*", "x"),
        ("a?(bc)*x[0-9]{0,5}", "x"),
        ("(a*|b)x", "x"),
        (".*", ""),
    ]);
}

#[test]
fn leading_and_trailing_repetitions_reduce_to_minimum_count() {
    assert_simplifies_to(&[("a+xb+", "axb"), ("a{2,}xb{3,9}", "a{2}xb{3}"), ("(a+b)+x", "abx")]);
}

#[test]
fn each_alternative_is_trimmed() {
    assert_simplifies_to(&[(".*ab|cd+", "(ab|cd)"), ("(a*bc|d+e)x", "(bc|de)x"), ("ab|c*", "")]);
}

#[test]
fn inner_and_anchored_repetitions_are_preserved() {
    assert_simplifies_to(&[("a.*b", "a.*b"), ("^a*xb+$", "^a*xb+$"), ("(a+b){2}", "(a+b){2}")]);
}

#[test]
fn anchor_next_to_unbounded_wildcard_is_removed() {
    assert_simplifies_to(&[("(?s)^.*x.*$", "x"), ("(?s)^.{2,}x.+$", "(?s:.){2}x(?s:.)")]);
    assert_eq!(format_simplified(&Pattern::like("%x%", None)), "x");
    assert_eq!(format_simplified(&Pattern::like("x%_", None)), "^x(?s:.)");
    assert_eq!(
        format_simplified(&Pattern::regex_with_options("(?s).*x.*", Dialect::Java, Mode::Full)),
        "x"
    );
}

#[test]
fn anchor_next_to_restricted_wildcard_is_preserved() {
    assert_simplifies_to(&[("^.*x.*$", "^.*x.*$"), ("(?s)^.{0,9}x", "^(?s:.){0,9}x")]);
    // Invalid UTF-8 terminates a repetition of characters.
    let binary_expr = Pattern::regex("(?s)^.*x").parse(Subject::Binary).unwrap();
    assert_eq!(binary_expr.to_string(), "^(?s:.)*x");
}

#[test]
fn nested_repetitions_merge_unless_counts_have_gaps() {
    assert_simplifies_to(&[
        ("^(a+)*$", "^a*$"),
        ("^(a{2,3}){2}$", "^a{4,6}$"),
        ("^(a{3})+$", "^(a{3})+$"),
    ]);
}
