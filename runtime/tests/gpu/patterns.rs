//! Tests every kind of pattern. Compiling a kernel takes about a second, so patterns share kernels.

use fastrand::Rng;
use fletchgen_runtime::{Filter, Pattern, Query, Subject};
use fletchgen_test_support::columns::Layout;
use fletchgen_test_support::{
    Case, CombinedCases, external, is_extended_run, load_corpus, random, select_test_size,
};

use crate::{GPU, assert_matches_cpu};

/// Runs `cases` on one column of all their rows, and asserts each case's results on its own rows.
fn assert_cases_pass(cases: &[Case], layouts: &[Layout]) {
    let rng = &mut Rng::with_seed(0);
    for group in CombinedCases::group_by_subject(cases) {
        let filter = Filter::on_gpu(Query::each_of(group.patterns(), group.subject), &GPU).unwrap();
        for &layout in layouts {
            let column = layout.build_array_without_nulls(rng, group.subject, &group.rows);
            group.assert_masks(&filter.masks(&column).unwrap());
            assert_matches_cpu(
                &filter,
                &layout.build_array_with_nulls(rng, group.subject, &group.rows),
            );
        }
    }
}

#[test]
fn corpus_passes_in_every_layout() {
    assert_cases_pass(&load_corpus(), &Layout::ALL);
}

#[test]
#[ignore = "needs FLETCHGEN_CASES"]
fn external_cases_pass() {
    let mut external = external::load().expect("FLETCHGEN_CASES must be set");
    let rng = &mut Rng::with_seed(0);
    for (cases, sample_size) in [(&mut external.cases, 120), (&mut external.user_agents, 12)] {
        rng.shuffle(cases);
        cases.truncate(if is_extended_run() { usize::MAX } else { sample_size });
        cases.chunks(60).for_each(|cases| assert_cases_pass(cases, &[Layout::Offsets32]));
        println!("{} external cases passed on {}", cases.len(), GPU.name());
    }
}

#[test]
fn random_patterns_match_reference() {
    for iteration in 0..select_test_size(1, 10) {
        let get_subject =
            |seed: u64| if seed.is_multiple_of(3) { Subject::Binary } else { Subject::Text };
        let cases = (60 * iteration..60 * (iteration + 1))
            .map(|seed| random::generate_case(seed, get_subject(seed), 60));
        // A Unicode word boundary next to raw bytes can exceed a compiler limit.
        let is_compilable =
            |case: &Case| Filter::new(Query::any_of([case.pattern.clone()], case.subject)).is_ok();
        let cases = Vec::from_iter(cases.filter(is_compilable));
        assert!(cases.len() > 50);
        assert_cases_pass(&cases, &[Layout::Offsets32]);
    }
}

#[test]
fn repetitions_across_word_and_cache_line_boundaries_match_cpu() {
    let regexes = [
        "^(ab)+$",
        "^x(абв)*y$",
        "a.{0,700}b",
        "a[^b]{70}c",
        "^(a|бc|d+e)*$",
        r"^\w+$",
        "a[a-z]{700}b",
        "^(.{0,7};)+$",
        r"\p{Lu}\p{Ll}{2,}\b",
        "^(ab{700})+$",
        "^(ab{31})+$",
        "^a|c[a-z]{70000}",
    ];
    let mut rows = Vec::new();
    for fragment in ["ab", "абв", "aбcdde", "xя;", "Яяя", "c", "b"] {
        for body_bytes in [31, 32, 70, 128, 699, 700, 701, 1400] {
            let body = fragment.repeat(body_bytes / fragment.len());
            let affixes = [("", ""), ("x", "y"), ("a", "b"), ("a", ""), ("", "!")];
            let build_rows = |(prefix, suffix)| {
                [1, 2].map(|count| format!("{prefix}{body}{suffix}").repeat(count))
            };
            rows.extend(affixes.into_iter().flat_map(build_rows).map(String::into_bytes));
        }
    }
    let column =
        Layout::Offsets32.build_array_with_nulls(&mut Rng::with_seed(0), Subject::Text, &rows);
    let filter = Filter::on_gpu(Query::each_of(regexes.map(Pattern::regex), Subject::Text), &GPU);
    let match_counts = assert_matches_cpu(&filter.unwrap(), &column);
    assert!(
        match_counts.iter().all(|count| (1..rows.len() * 3 / 4).contains(count)),
        "{match_counts:?}"
    );
}

#[test]
fn alternation_split_across_kernels_matches_cpu() {
    let rng = &mut Rng::with_seed(0);
    let words =
        Vec::from_iter((0..500).map(|_| String::from_iter((0..9).map(|_| rng.lowercase()))));
    let rows = words.iter().flat_map(|word| [format!("an {word}"), word[1..].into()]);
    let column = Layout::Offsets32.build_array_with_nulls(
        rng,
        Subject::Text,
        &Vec::from_iter(rows.map(String::into_bytes)),
    );
    let query = Query::any_of([Pattern::regex(words.join("|") + "|^$")], Subject::Text);
    let match_counts = assert_matches_cpu(&Filter::on_gpu(query, &GPU).unwrap(), &column);
    assert!((400..500).contains(&match_counts[0]));
}

#[test]
fn pattern_exceeding_operation_limit_is_rejected() {
    let query = Query::any_of([Pattern::regex("a.{9000}b")], Subject::Text);
    let error = Filter::on_gpu(query, &GPU).err().unwrap();
    assert!(error.is_bad_input() && error.to_string().contains("operations on a GPU"), "{error}");
}
