//! Checks the results of compiled programs on the corpus and on the external cases.

use fletchgen_regex::{Compiled, ErrorKind, Subject};
use fletchgen_test_support::{Case, external, load_corpus, select_test_size};

fn assert_program_matches(case: &Case) {
    let compiled = case
        .pattern
        .parse(case.subject)
        .and_then(|expr| Compiled::new(vec![expr], case.subject))
        .unwrap_or_else(|error| panic!("{}: {error}", case.pattern));
    case.assert_results(&compiled.program.interpret(&case.rows)[0]);
}

#[test]
fn program_matches_corpus() {
    load_corpus().iter().for_each(assert_program_matches);
}

#[test]
#[ignore = "needs FLETCHGEN_CASES"]
fn program_matches_external_cases() {
    let external = external::load().expect("FLETCHGEN_CASES must be set");
    external.cases.iter().for_each(assert_program_matches);
    let sample_size = select_test_size(10, 2000) as usize;
    (0..)
        .zip(&external.user_agents)
        .for_each(|(seed, case)| assert_program_matches(&case.sample_rows(seed, sample_size)));
    let pattern_groups =
        external.user_agents.iter().map(|case| case.pattern.parse(case.subject).unwrap());
    Compiled::new(pattern_groups.collect(), Subject::Text)
        .expect("the user-agent patterns compile into one program");
    for (pattern, error) in &external.unsupported {
        let is_known_unsupported = ["look-ahead", "possessive"]
            .iter()
            .any(|construct| error.message().contains(construct));
        assert!(
            error.kind() == ErrorKind::Unsupported && is_known_unsupported,
            "{pattern}: {error}"
        );
    }
    for pattern in &external.invalid {
        assert!(pattern.parse(Subject::Text).is_err(), "invalid pattern {pattern} is accepted");
    }
    println!(
        "{} cases and {} user-agent patterns pass; {} invalid and {} unsupported patterns \
         are rejected; {} tests are skipped",
        external.cases.len(),
        external.user_agents.len(),
        external.invalid.len(),
        external.unsupported.len(),
        external.skipped_count,
    );
}
