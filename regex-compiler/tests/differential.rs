//! Compares compiled programs with the `regex` crate on seeded random patterns and rows.

use fletchgen_regex::{Compiled, ErrorKind, Program, Subject};
use fletchgen_test_support::{Case, random, select_test_size};

/// Returns the program for `cases`, or `None` if it exceeds a limit on a binary column. A Unicode
/// word boundary next to raw bytes or a loop can exceed a limit.
fn compile_cases(cases: &[Case]) -> Option<Program> {
    let subject = cases[0].subject;
    let pattern_groups = cases.iter().map(|case| case.pattern.parse(subject).unwrap()).collect();
    match Compiled::new(pattern_groups, subject) {
        Ok(compiled) => Some(compiled.program),
        Err(error) if subject == Subject::Binary && error.kind() == ErrorKind::TooLarge => None,
        Err(error) => panic!("{}: {error}", cases[0].pattern),
    }
}

fn assert_matches_regex_crate(subject: Subject) {
    let (mut match_count, mut row_count) = (0, 0);
    let pattern_count = select_test_size(1000, 30_000) as usize;
    for seed in 0..pattern_count {
        let case = random::generate_case(seed as u64, subject, 30);
        let Some(program) = compile_cases(std::slice::from_ref(&case)) else { continue };
        case.assert_results(&program.interpret(&case.rows)[0]);
        match_count += case.expected.iter().filter(|&&matched| matched).count();
        row_count += case.rows.len();
    }
    assert!(row_count >= pattern_count * 30 * 98 / 100, "only {row_count} rows were tested");
    assert!(
        (row_count / 4..row_count * 3 / 4).contains(&match_count),
        "{match_count} of {row_count} rows match, expected 25% to 75%"
    );
}

#[test]
fn program_matches_regex_crate_on_text() {
    assert_matches_regex_crate(Subject::Text);
}

#[test]
fn program_matches_regex_crate_on_binary() {
    assert_matches_regex_crate(Subject::Binary);
}

#[test]
fn multi_pattern_program_matches_regex_crate() {
    for seed in 0..select_test_size(40, 1000) {
        let subject = [Subject::Text, Subject::Binary][seed as usize % 2];
        let cases: Vec<_> =
            (0..5).map(|index| random::generate_case(seed << 32 | index, subject, 20)).collect();
        let Some(program) = compile_cases(&cases) else { continue };
        for (index, case) in cases.iter().enumerate() {
            case.assert_results(&program.interpret(&case.rows)[index]);
        }
    }
}
