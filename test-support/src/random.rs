//! Seeded generators of patterns in the Rust dialect, and of matching and nearly matching rows.

use fastrand::Rng;
use fletchgen_regex::Subject;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::Case;

/// A small alphabet, so that random rows often match. It covers every UTF-8 sequence length.
const CHARACTERS: &[char] = &[
    'a', 'a', 'a', 'b', 'b', 'c', 'k', 'K', 'A', '0', '7', '_', ' ', '-', ';', '\n', '\r', '\0',
    'é', 'É', 'я', '٣', '×', '\u{A0}', '中', '\u{212A}', '€', '３', '😀', '𝟘',
];
const INVALID_UTF8_BYTES: &[u8] =
    &[0x80, 0xA9, 0xBF, 0xC0, 0xC3, 0xE0, 0xE4, 0xED, 0xF0, 0xF4, 0xFF];

const LITERALS: &[&str] =
    &["a", "a", "b", "b", "c", "k", "0", " ", ";", r"\n", r"\r", "é", "я", "中", "😀", "ab", "abc"];
const CLASSES: &[&str] = &[
    "[ab]",
    "[a-c]",
    "[^a]",
    "[^;]",
    "[^é]",
    ".",
    ".",
    "(?s:.)",
    "[0-9]",
    r"\d",
    r"\s",
    r"\S",
    "[aé中]",
    "[а-я]",
    r"(?-u:\w)",
    "[é😀]",
    "[^a中]",
];
const UNICODE_TABLE_ATOMS: &[&str] = &[
    r"\w",
    r"\W",
    r"\D",
    r"\p{Lu}",
    r"\b",
    r"\B",
    r"\b{start}",
    r"\b{end}",
    r"\b{start-half}",
    r"\b{end-half}",
];
const ASSERTIONS: &[&str] = &[
    "^",
    "$",
    "(?m:^)",
    "(?m:$)",
    "(?Rm:^)",
    "(?Rm:$)",
    r"(?-u:\b)",
    r"(?-u:\B)",
    r"(?-u:\b{start-half})",
    r"(?-u:\b{end})",
];
const RAW_BYTES: &[&str] =
    &[r"(?-u:\xC3)", r"(?-u:\xA9)", r"(?-u:[\x80-\xBF])", "(?-u:[^a])", "(?s-u:.)", r"(?-u:\xFF)"];

/// Returns a case with a random pattern and `row_count` rows. The `regex` crate computes the
/// expected results.
pub fn generate_case(seed: u64, subject: Subject, row_count: usize) -> Case {
    let rng = &mut Rng::with_seed(seed);
    let regex = generate_regex(rng, subject);
    let rows = generate_rows(rng, &regex, subject, row_count);
    Case::from_regex_crate(&regex, subject, rows)
}

/// Returns a random valid regex. Most are anchored, so that repetition bounds affect the result.
pub fn generate_regex(rng: &mut Rng, subject: Subject) -> String {
    let (start, end) =
        *choose_element(rng, &[("", ""), ("", ""), ("^", "$"), ("^", ""), ("", "$"), ("c", ";")]);
    format!("{start}{}{end}", generate_concatenation(rng, subject, 2))
}

fn generate_concatenation(rng: &mut Rng, subject: Subject, depth: u32) -> String {
    (0..rng.usize(1..=2 + depth as usize))
        .map(|_| generate_repetition(rng, subject, depth))
        .collect()
}

fn generate_repetition(rng: &mut Rng, subject: Subject, depth: u32) -> String {
    let is_group = depth > 0 && rng.u8(..10) < 3;
    let atom = match rng.u8(..20) {
        _ if is_group => {
            let mut alternatives: Vec<_> = (0..rng.u8(1..=3))
                .map(|_| generate_concatenation(rng, subject, depth - 1))
                .collect();
            alternatives.extend((rng.u8(..8) == 0).then(String::new));
            format!("({}{})", choose_element(rng, &["", "?:", "?:", "?i:"]), alternatives.join("|"))
        }
        0 => (*choose_element(rng, UNICODE_TABLE_ATOMS)).to_owned(),
        1 => (*choose_element(rng, ASSERTIONS)).to_owned(),
        2..5 if subject == Subject::Binary => (*choose_element(rng, RAW_BYTES)).to_owned(),
        2..11 => (*choose_element(rng, CLASSES)).to_owned(),
        _ => (*choose_element(rng, LITERALS)).to_owned(),
    };
    // Large repetition bounds occur only outside groups, because nested bounds multiply.
    let max_bound = if depth == 2 && !is_group { *choose_element(rng, &[3, 9, 80]) } else { 2 };
    let (min, extra_count) = (rng.u32(..=max_bound.min(20)), rng.u32(..=max_bound));
    match rng.u8(..16) {
        0 | 1 => format!("{atom}*"),
        2 | 3 => format!("{atom}+"),
        4 => format!("{atom}?"),
        5 => format!("{atom}{{{min}}}"),
        6 => format!("{atom}{{{min},}}"),
        7 | 8 => format!("{atom}{{{min},{}}}", min + extra_count),
        _ => atom,
    }
}

/// Returns `row_count` rows for `regex`: matches, near misses, random text and empty rows.
pub fn generate_rows(
    rng: &mut Rng,
    regex: &str,
    subject: Subject,
    row_count: usize,
) -> Vec<Vec<u8>> {
    let hir = regex_syntax::ParserBuilder::new().utf8(false).build().parse(regex).unwrap();
    let rows = (0..row_count).map(|_| {
        let mut characters = Vec::new();
        if rng.u8(..8) > 0 {
            append_matching_text(rng, &hir, &mut characters);
        }
        for _ in 0..*choose_element(rng, &[0, 0, 1, 1, 1, 2, 6]) {
            let index = rng.usize(..=characters.len());
            match rng.u8(..6) {
                0 if index < characters.len() => drop(characters.remove(index)),
                1 if index < characters.len() => characters[index] = generate_noise(rng, subject),
                2 if index < characters.len() => {
                    characters.insert(index, characters[index].clone())
                }
                3 => characters.insert(0, generate_noise(rng, subject)),
                4 => characters.push(generate_noise(rng, subject)),
                _ => characters.insert(index, generate_noise(rng, subject)),
            }
        }
        characters.concat()
    });
    rows.collect()
}

/// Returns one random character or, for a binary `subject`, sometimes a byte that is invalid UTF-8.
pub fn generate_noise(rng: &mut Rng, subject: Subject) -> Vec<u8> {
    match subject {
        Subject::Binary if rng.u8(..3) == 0 => vec![*choose_element(rng, INVALID_UTF8_BYTES)],
        _ => choose_element(rng, CHARACTERS).to_string().into_bytes(),
    }
}

/// Appends to `characters` a random string that matches `hir` if its assertions are ignored.
fn append_matching_text(rng: &mut Rng, hir: &Hir, characters: &mut Vec<Vec<u8>>) {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => {
            for chunk in literal.0.utf8_chunks() {
                characters.extend(
                    chunk.valid().chars().map(|character| character.to_string().into_bytes()),
                );
                characters.extend(chunk.invalid().iter().map(|&byte| vec![byte]));
            }
        }
        HirKind::Class(class) if class.is_empty() => {}
        HirKind::Class(Class::Unicode(class)) => {
            let (candidate, range) =
                (*choose_element(rng, CHARACTERS), choose_element(rng, class.ranges()));
            let is_member =
                class.iter().any(|range| (range.start()..=range.end()).contains(&candidate));
            let character = if is_member {
                candidate
            } else {
                *choose_element(rng, &[range.start(), range.end()])
            };
            characters.push(character.to_string().into_bytes());
        }
        HirKind::Class(Class::Bytes(class)) => {
            let range = choose_element(rng, class.ranges());
            characters.push(vec![rng.u8(range.start()..=range.end())]);
        }
        HirKind::Repetition(repetition) => {
            let max =
                repetition.max.unwrap_or(repetition.min + if rng.u8(..20) == 0 { 40 } else { 3 });
            let random_count = rng.u32(repetition.min..=max);
            for _ in 0..*choose_element(rng, &[repetition.min, random_count, max]) {
                if characters.len() < 5000 {
                    append_matching_text(rng, &repetition.sub, characters);
                }
            }
        }
        HirKind::Capture(capture) => append_matching_text(rng, &capture.sub, characters),
        HirKind::Concat(children) => {
            children.iter().for_each(|child| append_matching_text(rng, child, characters))
        }
        HirKind::Alternation(children) => {
            let child = choose_element(rng, children);
            append_matching_text(rng, child, characters);
        }
    }
}

/// Returns a random element of `choices`.
pub fn choose_element<'a, T>(rng: &mut Rng, choices: &'a [T]) -> &'a T {
    &choices[rng.usize(..choices.len())]
}
