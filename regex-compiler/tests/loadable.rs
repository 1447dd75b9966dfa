//! Checks that programs for the loadable matcher have no false negatives, and have false positives
//! only where their exactness permits.

use fletchgen_regex::loadable::{Exactness, Image};
use fletchgen_regex::{Pattern, Subject};
use fletchgen_test_support::{Case, external, load_corpus, random, select_test_size};

const DEFAULT_BANK_COUNT: usize = 4;

/// Checks the image of `case` on every row. Returns its exactness, and the fraction of the
/// non-matching rows that it rejects.
fn check_image(case: &Case, bank_count: usize) -> (Exactness, f64) {
    let expr = case.pattern.parse(case.subject).unwrap();
    let [image] = &Image::compile(&[expr], case.subject, bank_count)[..] else {
        panic!("expected one image for one pattern group")
    };
    let (exactness, mut non_matching_count, mut rejected_count) =
        (image.pattern_groups[0].exactness, 0, 0);
    for (row, &expected) in case.rows.iter().zip(&case.expected) {
        let actual = image.interpret(row)[0];
        let is_exact = exactness == Exactness::Exact
            || (exactness == Exactness::ExactOnAscii && row.is_ascii());
        assert!(
            actual == expected || (actual && !is_exact),
            "{} on \"{}\" with {bank_count} banks",
            case.pattern,
            row.escape_ascii()
        );
        (non_matching_count, rejected_count) =
            (non_matching_count + u32::from(!expected), rejected_count + u32::from(!actual));
    }
    (exactness, f64::from(rejected_count + 1) / f64::from(non_matching_count + 1))
}

#[test]
fn image_matches_random_patterns() {
    let mut exact_count = 0;
    for seed in 0..select_test_size(1500, 100_000) {
        let subject = [Subject::Text, Subject::Binary][seed as usize % 2];
        let case = random::generate_case(seed, subject, 30);
        if case.pattern.parse(subject).is_ok() {
            exact_count += u32::from(
                check_image(&case, [1, DEFAULT_BANK_COUNT, 16][seed as usize % 3]).0
                    < Exactness::Superset,
            );
        }
    }
    assert!(exact_count > 300, "only {exact_count} patterns are not over-approximated");
}

fn check_cases(cases: &[Case]) {
    for case in cases {
        check_image(case, 1);
        check_image(case, DEFAULT_BANK_COUNT);
    }
}

#[test]
fn image_matches_corpus() {
    check_cases(&load_corpus());
}

#[test]
#[ignore = "needs FLETCHGEN_CASES"]
fn image_matches_external_cases() {
    check_cases(&external::load().expect("FLETCHGEN_CASES must be set").cases);
}

#[test]
fn image_reports_expected_exactness() {
    let cases = [
        (Exactness::Exact, r"(?i-u)teratide[ \t\n]+diving[ \t\n]+(sub)+surface"),
        (Exactness::Exact, ".*Taxi.*Taxi.*"),
        (Exactness::Exact, r".*[a-zA-Z0-9._]+@[a-zA-Z0-9.]+\.[a-z][a-z]+.*"),
        (Exactness::Exact, ".*(ERROR|FATAL|panic|timeout|refused).*"),
        (Exactness::Exact, "^(ab)*(c|d(e|fg)?)я+$|中[0-9]{2,5}x"),
        (Exactness::ExactOnAscii, r"timeout after \d+ ?ms.$"),
        (Exactness::Superset, r"\bword\b"),
        (Exactness::Superset, "x(ab|c+d)*y"),
        (Exactness::Superset, "a.{0,200}b"),
    ];
    for (exactness, regex) in cases {
        let rows =
            random::generate_rows(&mut fastrand::Rng::with_seed(1), regex, Subject::Text, 500);
        assert_eq!(
            check_image(&Case::from_regex_crate(regex, Subject::Text, rows), DEFAULT_BANK_COUNT).0,
            exactness,
            "{regex}"
        );
    }
}

#[test]
fn small_pattern_groups_share_an_image() {
    let long_literal = "x".repeat(40);
    let pattern_groups = ["a", &long_literal, "b$", "^c", "d"]
        .map(|regex| Pattern::regex(regex).parse(Subject::Text).unwrap());
    let images = Image::compile(&pattern_groups, Subject::Text, DEFAULT_BANK_COUNT);
    let result_banks: Vec<Vec<_>> = images
        .iter()
        .map(|image| image.pattern_groups.iter().map(|group| group.bank).collect())
        .collect();
    assert_eq!(result_banks, [vec![0, 2, 3], vec![0, 1]]);
    assert_eq!(
        [images[0].interpret(b"cab"), images[1].interpret(b"cab")].concat(),
        [true, false, true, true, false]
    );
}

#[test]
#[ignore = "needs FLETCHGEN_CASES"]
fn external_user_agents_are_exact_or_selective() {
    let external = external::load().expect("FLETCHGEN_CASES must be set");
    let results: Vec<_> = external
        .user_agents
        .iter()
        .map(|case| {
            check_image(
                &case.sample_rows(1, select_test_size(150, 2000) as usize),
                DEFAULT_BANK_COUNT,
            )
        })
        .collect();
    let exact_count =
        results.iter().filter(|(exactness, _)| *exactness < Exactness::Superset).count();
    let selective_count =
        results.iter().filter(|(_, rejected_fraction)| *rejected_fraction >= 0.9).count();
    println!(
        "Of {} user-agent patterns, {exact_count} are exact on ASCII, and {selective_count} \
         reject 90% of the non-matching rows",
        results.len()
    );
    assert!(exact_count * 100 >= results.len() * 60 && selective_count * 100 >= results.len() * 95);
}
