//! Differential tests of seeded random patterns and columns against the `regex` crate.

use fastrand::Rng;
use fletchgen_runtime::{CpuOptions, Filter, Pattern, Query, Subject};
use fletchgen_test_support::columns::Layout;
use fletchgen_test_support::random::{self, choose_element};
use fletchgen_test_support::{Case, select_test_size};

use crate::{
    LAYOUTS, assert_case, assert_mask, build_column, create_filter, get_simd_level,
    list_configurations,
};

/// Returns about `target_bytes` of rows that mix matches and near misses of `regexes` with filler.
/// ASCII and non-ASCII regions alternate, and a few rows are longer than any engine's block.
fn generate_rows(
    rng: &mut Rng,
    regexes: &[String],
    subject: Subject,
    target_bytes: usize,
) -> Vec<Vec<u8>> {
    let samples: Vec<_> =
        regexes.iter().flat_map(|regex| random::generate_rows(rng, regex, subject, 40)).collect();
    let (filler, max_length) = (
        *choose_element(rng, &["xyz", "xyzw ", "xyzюж", "xa b0"]),
        *choose_element(rng, &[6, 40, 300, 300, 3000]),
    );
    let filler: Vec<_> = filler.chars().collect();
    let (mut rows, mut total_bytes, mut is_ascii_region) = (Vec::new(), 0, rng.bool());
    let has_non_ascii_outliers = rng.bool();
    while total_bytes < target_bytes {
        let length = if rng.usize(..target_bytes / max_length) == 0 {
            20_000
        } else {
            rng.usize(..max_length)
        };
        let generate_filler = |rng: &mut Rng| -> Vec<u8> {
            (0..rng.usize(..=length))
                .map(|_| choose_element(rng, &filler))
                .collect::<String>()
                .into()
        };
        let mut row = match rng.u8(..12) {
            0..3 => choose_element(rng, &samples).clone(),
            3 => [choose_element(rng, &samples).clone(), generate_filler(rng)].concat(),
            4 => [generate_filler(rng), choose_element(rng, &samples).clone()].concat(),
            5 => {
                [generate_filler(rng), choose_element(rng, &samples).clone(), generate_filler(rng)]
                    .concat()
            }
            6 if length > max_length => choose_element(rng, &samples)
                .iter()
                .copied()
                .filter(u8::is_ascii)
                .cycle()
                .take(length)
                .collect(),
            _ => generate_filler(rng),
        };
        let is_outlier = has_non_ascii_outliers && rng.u8(..10) == 0;
        row.retain(|byte| !is_ascii_region || is_outlier || byte.is_ascii());
        is_ascii_region ^= rng.usize(..12_000) < row.len();
        total_bytes += row.len() + 4;
        rows.push(row);
    }
    rows
}

/// Checks `regex` in every configuration. Returns the case, or `None` if `regex` is unsupported.
fn check_regex(rng: &mut Rng, index: u64, regex: String, subject: Subject) -> Option<Case> {
    let rows = generate_rows(rng, std::slice::from_ref(&regex), subject, 30_000);
    let case = Case::from_regex_crate(&regex, subject, rows);
    // A Unicode word boundary next to raw bytes can exceed a compiler limit.
    create_filter(&case, CpuOptions::default()).ok()?;
    let layout = *choose_element(rng, &LAYOUTS);
    let column = build_column(rng, layout, subject, &case.rows);
    list_configurations(get_simd_level(index))
        .for_each(|options| assert_case(&case, &column, options));
    Some(case)
}

fn assert_matches_reference(
    seed_count: u64,
    subject: Subject,
    generate_regex: impl Fn(&mut Rng) -> String,
) {
    let (mut case_count, mut match_count, mut row_count) = (0, 0, 0);
    for seed in 0..seed_count {
        let rng = &mut Rng::with_seed(seed);
        let regex = generate_regex(rng);
        let Some(case) = check_regex(rng, seed, regex, subject) else { continue };
        case_count += 1;
        match_count += case.expected.iter().filter(|&&matched| matched).count();
        row_count += case.rows.len();
    }
    assert!(case_count >= seed_count * 97 / 100, "only {case_count} patterns were supported");
    assert!(
        (row_count / 20..row_count * 3 / 4).contains(&match_count),
        "{match_count} of {row_count} rows match"
    );
}

#[test]
fn random_patterns_match_reference_on_text() {
    assert_matches_reference(select_test_size(400, 20_000), Subject::Text, |rng| {
        random::generate_regex(rng, Subject::Text)
    });
}

#[test]
fn random_patterns_match_reference_on_binary() {
    assert_matches_reference(select_test_size(200, 10_000), Subject::Binary, |rng| {
        random::generate_regex(rng, Subject::Binary)
    });
}

/// Returns a mostly literal pattern, for which the prefilters are exact or highly selective.
fn generate_literal_regex(rng: &mut Rng) -> String {
    const FRAGMENTS: &[&str] = &[
        "a",
        "b",
        "c",
        "k",
        "s",
        "0",
        " ",
        "é",
        "я",
        "中",
        "😀",
        "abc",
        "0123456789",
        "[ab]",
        "[bc]",
        "[ая]",
        r"\d",
        "b?",
        "(a|bc)",
        "c{2}",
        "(?i:k)",
        "(?i:в)",
        r"\b",
        ".",
        "a+",
        "[a-k]{20}",
    ];
    let generate_word = |rng: &mut Rng| -> String {
        let fragment_count = *choose_element(rng, &[13, FRAGMENTS.len()]);
        (0..rng.usize(1..8)).map(|_| *choose_element(rng, &FRAGMENTS[..fragment_count])).collect()
    };
    let words: Vec<_> =
        (0..*choose_element(rng, &[1, 1, 1, 2, 10])).map(|_| generate_word(rng)).collect();
    let (flags, start) =
        (choose_element(rng, &["", "", "(?i)"]), choose_element(rng, &["", "", "^"]));
    format!(
        "{flags}{start}({}){}",
        words.join("|"),
        choose_element(rng, &["", "", "", "$", "\n?$"])
    )
}

#[test]
fn literal_patterns_match_reference() {
    assert_matches_reference(select_test_size(400, 20_000), Subject::Text, generate_literal_regex);
}

#[test]
fn repeats_across_block_boundaries_match_reference() {
    let regexes = [
        "^(ab)+$",
        "^x(абв)*y$",
        "^[ю-я]+$",
        "a.{0,9000}b",
        "a[^b]{70}c",
        "^(a|бc|d+e)*$",
        r"^\w+$",
        "a[a-z]{9000}b",
        "^(.{0,70};)+$",
        r"\p{Lu}\p{Ll}{2,}\b",
        "^(ab{9000})+$",
    ];
    for (index, regex) in (0..).zip(regexes) {
        let rng = &mut Rng::with_seed(index);
        let mut rows = random::generate_rows(rng, regex, Subject::Text, 20);
        for unit in ["ab", "абв", "ю", "aбcdde", "xя;", "Яя", "c", "b"] {
            for byte_count in [70, 8999, 9000, 9001, 18_000] {
                let body = unit.repeat(byte_count / unit.len());
                let affixes = [("", ""), ("x", "y"), ("a", "b"), ("a", ""), ("", "!")];
                rows.extend(
                    affixes.map(|(prefix, suffix)| format!("{prefix}{body}{suffix}").into_bytes()),
                );
            }
        }
        // The reference interpreter is the oracle, because `regex` is quadratic on large counts.
        let pattern = Pattern::regex(regex);
        let compiled =
            Query::any_of([pattern.clone()], Subject::Text).columns()[0].compile_patterns();
        let expected = compiled.unwrap().program.interpret(&rows).remove(0);
        assert!(expected.contains(&true) && expected.contains(&false), "{regex}");
        let case = Case { pattern, subject: Subject::Text, rows, expected };
        let column = build_column(rng, Layout::Offsets32, Subject::Text, &case.rows);
        list_configurations(get_simd_level(index))
            .for_each(|options| assert_case(&case, &column, options));
    }
}

#[test]
fn large_pattern_sets_match_reference() {
    for seed in 0..select_test_size(8, 200) {
        let rng = &mut Rng::with_seed(seed);
        let regexes: Vec<_> = (0..[3, 20, 150, 150][seed as usize / 2 % 4])
            .map(|index| match rng.u8(..8) {
                0 if index < 20 => format!("q{}", random::generate_regex(rng, Subject::Text)),
                1 | 2 => format!("q{}", generate_literal_regex(rng)),
                _ => format!(
                    "{}w{index:03}{}",
                    choose_element(rng, &["", "(?i)", "ord"]),
                    choose_element(rng, &["", "ы", r"\d+;"])
                ),
            })
            .collect();
        let rows = generate_rows(rng, &regexes, Subject::Text, 60_000);
        let create_case =
            |regex: &String| Case::from_regex_crate(regex, Subject::Text, rows.clone());
        let cases: Vec<_> = regexes.iter().map(create_case).collect();
        let expected = (0..rows.len()).map(|row| cases.iter().any(|case| case.expected[row]));
        let union = Case { expected: expected.collect(), ..cases[0].clone() };
        let column = build_column(rng, LAYOUTS[seed as usize % 4], Subject::Text, &rows);
        for options in list_configurations(get_simd_level(seed)) {
            let compute_masks =
                |query| Filter::on_cpu_with(query, options).unwrap().masks(&column).unwrap();
            let iter_patterns = || regexes.iter().map(Pattern::regex);
            for (case, mask) in
                cases.iter().zip(compute_masks(Query::each_of(iter_patterns(), Subject::Text)))
            {
                assert_mask(case, &column, &mask, options);
            }
            assert_mask(
                &union,
                &column,
                &compute_masks(Query::any_of(iter_patterns(), Subject::Text))[0],
                options,
            );
        }
    }
}
