//! Compares `LIKE` and `ILIKE` with Arrow's kernels on seeded patterns and rows.

use arrow_array::StringArray;
use arrow_string::like::{ilike, like};
use fastrand::Rng;
use fletchgen_regex::{Compiled, Pattern, Subject};
use fletchgen_test_support::random::choose_element;
use fletchgen_test_support::{Case, select_test_size};

const CHARACTERS: &[char] = &[
    '%', '%', '%', '_', '_', '\\', 'k', 'K', '\u{212A}', 'ß', 'ẞ', 'İ', 'i', '.', '*', '\n', '😀',
];

fn generate_text(rng: &mut Rng, max_length: usize) -> String {
    (0..rng.usize(..=max_length)).map(|_| *choose_element(rng, CHARACTERS)).collect()
}

/// Generates a row from `pattern` by substituting its wildcards and randomly replacing some
/// literals.
fn generate_row(rng: &mut Rng, pattern: &str) -> String {
    let parts = pattern.chars().map(|c| match c {
        '%' => generate_text(rng, 2),
        '_' => choose_element(rng, CHARACTERS).to_string(),
        _ if rng.u8(..4) == 0 => generate_text(rng, 1),
        _ => c.to_string(),
    });
    parts.collect()
}

#[test]
fn like_matches_arrow_for_each_escape_character() {
    let (pattern_count, mut match_count) = (select_test_size(1000, 100_000), 0);
    for seed in 0..pattern_count {
        let rng = &mut Rng::with_seed(seed);
        let (pattern_text, ignore_case) = (generate_text(rng, 6), rng.bool());
        let rows: Vec<_> = (0..20).map(|_| generate_row(rng, &pattern_text)).collect();
        // Arrow supports only the backslash, so Arrow's pattern and rows use it instead of the
        // escape character.
        let (escape, backslash_replacement, arrow_pattern) = match rng.u8(..3) {
            0 => (Some('\\'), "\\", pattern_text.clone()),
            1 => (Some('§'), "§", pattern_text.clone()),
            _ => (None, "\\", pattern_text.replace('\\', r"\\")),
        };
        let kernel = if ignore_case { ilike } else { like };
        let expected =
            kernel(&StringArray::from(rows.clone()), &StringArray::new_scalar(arrow_pattern));
        let case = Case {
            pattern: Pattern::like(pattern_text.replace('\\', backslash_replacement), escape)
                .case_insensitive(ignore_case),
            subject: Subject::Text,
            rows: rows
                .iter()
                .map(|row| row.replace('\\', backslash_replacement).into_bytes())
                .collect(),
            expected: expected.unwrap().values().iter().collect(),
        };
        let compiled = Compiled::new(vec![case.pattern.parse(case.subject).unwrap()], case.subject);
        case.assert_results(&compiled.unwrap().program.interpret(&case.rows)[0]);
        match_count += case.expected.iter().filter(|&&matched| matched).count() as u64;
    }
    assert!(
        (pattern_count * 5..pattern_count * 15).contains(&match_count),
        "{match_count} matches, expected 25% to 75% of the rows"
    );
}
