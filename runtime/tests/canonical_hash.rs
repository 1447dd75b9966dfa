//! Two patterns have the same canonical hash if and only if they match the same values.

use fletchgen_runtime::{Dialect, Mode, Pattern, Query, Subject};
use fletchgen_test_support::{Case, random, select_test_size};

fn hash_pattern(pattern: Pattern) -> String {
    Query::any_of([pattern], Subject::Text).canonical_hash().unwrap().unwrap()
}

#[test]
fn only_equivalent_patterns_have_equal_hashes() {
    let create_regex = Pattern::regex;
    let equivalence_classes = [
        vec![
            Pattern::like("%Taxi%Taxi%", None),
            create_regex("(?s).*Taxi.*Taxi.*"),
            create_regex(r"Taxi(.|\n)*Taxi"),
            create_regex(r"Taxi[\s\S]*?Taxi"),
        ],
        vec![
            create_regex("Taxi.*Taxi"),
            create_regex(r"Taxi[^\n]*Taxi"),
            Pattern::regex_with_options("Taxi.*Taxi", Dialect::Python, Mode::Search),
        ],
        vec![Pattern::regex_with_options("Taxi.*Taxi", Dialect::Java, Mode::Search)],
        vec![
            create_regex("^(ab|cd)x{2}$"),
            Pattern::regex_with_options("cdxx|abxx", Dialect::Re2, Mode::Full),
        ],
        vec![Pattern::regex_with_options("^(ab|cd)x{2}$", Dialect::Python, Mode::Search)],
        vec![create_regex(r"^\w+@\w"), create_regex(r"^\w\w*@\w+")],
        vec![
            create_regex(""),
            create_regex("a*"),
            Pattern::like("%", None),
            create_regex("^$|(?s)."),
        ],
        vec![create_regex("a^"), create_regex(r"\b\B")],
    ];
    let mut hashes = Vec::new();
    for patterns in equivalence_classes {
        let expected = hash_pattern(patterns[0].clone());
        for pattern in patterns {
            assert_eq!(hash_pattern(pattern.clone()), expected, "{pattern}");
        }
        assert!(!hashes.contains(&expected));
        hashes.push(expected);
    }
    assert_eq!(&hashes[0][..16], "db3c5e1d347234ae", "kernel libraries are keyed by this hash");
}

#[test]
fn hash_is_none_when_dfa_exceeds_size_limit() {
    let query = Query::any_of([Pattern::regex("a[ab]{40}$")], Subject::Text);
    assert_eq!(query.canonical_hash().unwrap(), None);
}

#[test]
fn hash_changes_only_when_non_matching_literal_is_added() {
    let mut comparison_count = 0;
    for seed in 0..select_test_size(60, 5000) {
        let Case { pattern, subject, rows, expected } =
            random::generate_case(seed, [Subject::Text, Subject::Binary][seed as usize % 2], 4);
        let hash_patterns = |patterns: Vec<Pattern>| {
            Query::any_of(patterns, subject).canonical_hash().ok().flatten()
        };
        let Some(original_hash) = hash_patterns(vec![pattern.clone()]) else { continue };
        for (row, is_match) in rows.iter().zip(expected) {
            let literal: String = match subject {
                Subject::Text => str::from_utf8(row)
                    .unwrap()
                    .chars()
                    .map(|character| format!(r"\x{{{:x}}}", character as u32))
                    .collect(),
                Subject::Binary => row.iter().map(|byte| format!(r"(?-u:\x{byte:02x})")).collect(),
            };
            if let Some(extended_hash) =
                hash_patterns(vec![pattern.clone(), Pattern::regex(format!("^{literal}$"))])
            {
                assert_eq!(extended_hash == original_hash, is_match, "{pattern} and {literal}");
                comparison_count += 1;
            }
        }
    }
    assert!(comparison_count > 150, "only {comparison_count} hashes were compared");
}
