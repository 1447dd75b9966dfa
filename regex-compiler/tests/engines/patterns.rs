//! Generates seeded patterns in each dialect, and rows that are short enough to bound backtracking.

use fastrand::Rng;
use fletchgen_regex::{Dialect, Subject};
use fletchgen_test_support::random::{choose_element, generate_noise};

/// Characters on which the engines differ: line terminators, spaces, marks, and letters with
/// irregular case mappings.
const EDGE_CASE_CHARS: &str = "\n\r\x0B\x1C\u{85}\u{2028}\u{301}\u{1D167}_²İıiſsßẞσςµÿŸ𐐀𐐨😀";

/// The tokens of a dialect, as whitespace-separated lists.
struct Tokens {
    atoms: &'static str,
    assertions: &'static str,
    groups: &'static str,
    prefixes: &'static str,
}

const COMMON_TOKENS: Tokens = Tokens {
    atoms: r"a a a b b k s i _ 0 é ß σ 中 😀 𐐨 \n \r \x20 \xe9 \. . . . \d \s \w \D \S \W [ab] [^a]
        [a-k] [^\W\d] [\s\S] [à-ÿ] [^é\n] []a] [a-] [K-k] [ÿ-😀] [ßµ]",
    assertions: r"^ $ $ \A \b \b \B",
    groups: "( (?: (?i: (?-i: (?m: (?s:",
    prefixes: "(?i) (?m) (?s) (?ms)",
};

fn get_dialect_tokens(dialect: Dialect) -> Tokens {
    match dialect {
        Dialect::Re2 => Tokens {
            atoms: r"\C \pL \p{Lu} \PN \p{^Greek} [[:alpha:]] [^[:^lower:]é] \Qa.\E \x{e9} \141 a{,2}",
            assertions: r"\z \B",
            groups: "(?P<n> (?<é> (?U: ((?i)",
            prefixes: "(?U)",
        },
        Dialect::Python => Tokens {
            atoms: r"\141 [\b] \v a(?#c) [a&&b] [[a] {",
            assertions: r"\Z",
            groups: "(?x: (?a:",
            prefixes: "(?a) (?ai) (?x)",
        },
        Dialect::Rust => Tokens {
            atoms: r"\pL \P{Greek} [[:alpha:]] [a-k--b] [^a[é]] [\w~~\d] [^\W_] (?-u:\w) \u{e9}",
            assertions: r"\z \< \> \b{start-half}",
            groups: "(?x: (?U: (?Rm: ((?i) ((?s-i)",
            prefixes: "(?x) (?R) (?Rm)",
        },
        Dialect::Java => Tokens {
            atoms: r"\R \h \v \V \pL \p{Lu} \P{IsGreek} \p{Alpha} \p{Lower} [a-k&&[^b]] [^a[é]] \Qa.\E
                [\Q^]\E] \0141 \cJ \uD83D\uDE00 \x{10400} [\w&&\D]",
            assertions: r"\z \Z \G \B",
            groups: "(?iu: (?U: (?d: (?x: ((?iu)",
            prefixes: "(?iu) (?U) (?iU) (?d) (?md) (?x)",
        },
    }
}

fn pick_token(rng: &mut Rng, token_list: &'static str) -> &'static str {
    choose_element::<&str>(rng, &token_list.split_whitespace().collect::<Vec<_>>())
}

fn pick_dialect_token(
    rng: &mut Rng,
    dialect: Dialect,
    select_list: fn(&Tokens) -> &'static str,
) -> &'static str {
    let tokens = if rng.u8(..4) == 0 { get_dialect_tokens(dialect) } else { COMMON_TOKENS };
    pick_token(rng, select_list(&tokens))
}

/// Generates a pattern from the grammar of `dialect`. It is almost always valid.
pub fn generate_well_formed(rng: &mut Rng, dialect: Dialect) -> String {
    let prefix = if rng.u8(..3) == 0 {
        pick_dialect_token(rng, dialect, |tokens| tokens.prefixes)
    } else {
        ""
    };
    format!("{prefix}{}", generate_alternation(rng, dialect, 2))
}

fn generate_alternation(rng: &mut Rng, dialect: Dialect, depth: u32) -> String {
    let alternative_count = *choose_element(rng, &[1, 1, 1, 2, 3]);
    let mut generate_sequence =
        || (0..rng.u8(1..=3)).map(|_| generate_piece(rng, dialect, depth)).collect();
    (0..alternative_count).map(|_| generate_sequence()).collect::<Vec<String>>().join("|")
}

fn generate_piece(rng: &mut Rng, dialect: Dialect, depth: u32) -> String {
    let atom = match rng.u8(..12) {
        0..3 => return pick_dialect_token(rng, dialect, |tokens| tokens.assertions).to_owned(),
        3 | 4 if depth > 0 => {
            let opening = pick_dialect_token(rng, dialect, |tokens| tokens.groups);
            format!("{opening}{})", generate_alternation(rng, dialect, depth - 1))
        }
        _ => pick_dialect_token(rng, dialect, |tokens| tokens.atoms).to_owned(),
    };
    atom + if rng.u8(..3) == 0 {
        pick_token(rng, "* + ? *? +? {2} {0,2} {2,} {1,3}? {0}")
    } else {
        ""
    }
}

/// Generates a random sequence of tokens from the syntax of all dialects.
pub fn generate_fuzzed(rng: &mut Rng, dialect: Dialect) -> String {
    const FRAGMENTS: &str = r"a b c A z 0 1 2 7 8 é 😀 ( ) ) (? (?P< (?< > [ ] ] [^ ^ $ - - & && : [: :]
        { } , {2} {1, {,2} {01} * + ? | . \ \ # = ! ' _ i m s x u U d L P \Q \E \x \u \0 \1 \c \p \p{ \k
        \N \v \b \d \W (?x) (?i) (?-i) (?a) (?# [:word:] \u00e9 \uD83D {1001} {2,1} (?:)";
    let pick_fragment = |rng: &mut Rng| match rng.u8(..16) {
        0 => *choose_element(rng, &[" ", " ", "\n", "\r", "\0"]),
        1 => pick_dialect_token(rng, dialect, |tokens| tokens.atoms),
        _ => pick_token(rng, FRAGMENTS),
    };
    let (open, close) = *choose_element(
        rng,
        &[("", ""), ("", ""), ("[", "]"), ("[a", "]"), ("(?", ")"), ("(?x)", ""), ("(?x)[", "]")],
    );
    format!("{open}{}{close}", (0..rng.u8(1..=6)).map(|_| pick_fragment(rng)).collect::<String>())
}

/// Generates rows from the characters of `pattern`, edge-case characters and random noise.
pub fn generate_rows(rng: &mut Rng, pattern: &str, subject: Subject) -> Vec<Vec<u8>> {
    let [pattern_chars, edge_case_chars] =
        [pattern, EDGE_CASE_CHARS].map(|text| text.chars().collect::<Vec<_>>());
    let mut generate_row = || {
        let units =
            (0..*choose_element(rng, &[0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 6])).map(|_| {
                match rng.u8(..8) {
                    0..3 => choose_element(rng, &pattern_chars).to_string().into_bytes(),
                    3 | 4 => choose_element(rng, &edge_case_chars).to_string().into_bytes(),
                    5 => choose_element(rng, &["a", "b", "\n", "\r\n"]).as_bytes().to_vec(),
                    _ => generate_noise(rng, subject),
                }
            });
        units.flatten().collect()
    };
    (0..60).map(|_| generate_row()).collect()
}
