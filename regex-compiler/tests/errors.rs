//! Snapshots of the rendered errors of each dialect, including their help.

use std::fmt::Write;

use fletchgen_regex::{Dialect, Mode, Pattern, Subject};

fn render_errors(dialect: Dialect, subject: Subject, regexes: &[&str]) -> String {
    let mut text = String::new();
    for regex in regexes {
        let error =
            Pattern::regex_with_options(*regex, dialect, Mode::Search).parse(subject).unwrap_err();
        writeln!(text, "{:?}: {error}", error.kind()).unwrap();
        if let Some(help) = error.help() {
            writeln!(text, "  = help: {help}").unwrap();
        }
        text.push('\n');
    }
    text
}

#[test]
fn rust_errors_match_snapshot() {
    let regexes = [r#"(['"]).*\1"#, "a(?=b)", "é[z-a]", r"\p{Elvish}", "(?-u:.)", "(?x)a\n  (b\n"];
    insta::assert_snapshot!(render_errors(Dialect::Rust, Subject::Text, &regexes));
}

#[test]
fn re2_errors_match_snapshot() {
    let regexes = [r"(a)\1", "(?<!a)b", r"end\Z", "a*+", "(a{50}){50}", "[[:vowel:]]", "(a", "a)"];
    insta::assert_snapshot!(render_errors(Dialect::Re2, Subject::Text, &regexes));
}

#[test]
fn python_errors_match_snapshot() {
    let regexes = [
        r"(?P<q>a)(?P=q)",
        "api(?!/v1)",
        "a++",
        "(?>a)",
        "(a)?(?(1)b)",
        r"\N{DASH}",
        r"(?a:\W)",
        "(?i)𐐀",
        "a(?i)b",
        "(?<n>a)",
        r"[\w-.]",
        "*.csv",
        "中[a",
        "a{3,2}",
        r"C:\",
    ];
    insta::assert_snapshot!(render_errors(Dialect::Python, Subject::Text, &regexes));
}

#[test]
fn java_errors_match_snapshot() {
    let regexes =
        [r"\X", r"(a\R)+", "(^|a){2}", "[a&&]", r"\uD83D", "(?c)a", "a{,2}", r"\Qé\E\p{Elvish}"];
    insta::assert_snapshot!(render_errors(Dialect::Java, Subject::Text, &regexes));
}

#[test]
fn binary_column_errors_match_snapshot() {
    let java_errors = render_errors(Dialect::Java, Subject::Binary, &["a"]);
    insta::assert_snapshot!(
        java_errors + &render_errors(Dialect::Re2, Subject::Binary, &[r"é\x{100}"])
    );
}

#[test]
fn limit_errors_match_snapshot() {
    let (long_literal, deep_nesting, many_classes) =
        ("a".repeat(300_000), "(".repeat(300), r"\w".repeat(20_000));
    let regexes = [
        &long_literal,
        &deep_nesting,
        &many_classes,
        &long_literal[..260_000],
        "a{2000000}",
        "((ab){999}c){999}",
    ];
    insta::assert_snapshot!(render_errors(Dialect::Python, Subject::Text, &regexes));
}
