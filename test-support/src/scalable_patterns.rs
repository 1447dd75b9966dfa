//! Pattern families that scale with a size parameter. Each stresses a different part of the
//! compiler.

use fletchgen_regex::limits::MAX_PATTERN_BYTES;

/// A family's name, and a function that returns its pattern for a size. Most patterns are valid in
/// every dialect.
pub type PatternFamily = (&'static str, fn(usize) -> String);

/// Every pattern family.
pub const PATTERN_FAMILIES: &[PatternFamily] = &[
    ("literal", |size| "abcdefg".chars().cycle().take(size).collect()),
    ("keywords", |size| join_items(size, "|", create_word)),
    ("keywords in \\b", |size| {
        join_items(size, "|", |index| format!(r"\b{}\b", create_word(index)))
    }),
    ("keywords, (?i)", |size| format!("(?i){}", join_items(size, "|", create_word))),
    ("many \\w", |size| r"\w-".repeat(size)),
    ("many \\d+", |size| r"\d+\.".repeat(size)),
    ("many \\b", |size| r"\b".repeat(size)),
    ("many \\b.", |size| r"\b.".repeat(size)),
    ("many optional \\b", |size| format!("^{}x", r"(?:\b|.)".repeat(size))),
    ("many $", |size| "(?:$|\n)".repeat(size)),
    ("many (?m)^", |size| format!("(?m){}", "^.?".repeat(size))),
    ("many .*", |size| "a.*".repeat(size)),
    ("many optional", |size| format!("^{}$", "a?b?".repeat(size))),
    ("distinct tables", |size| {
        join_items(size, "", |index| format!(r"[^\w{}]", create_character(index)))
    }),
    ("distinct tables in \\b", |size| {
        join_items(size, "", |index| format!(r"\b[\w{}]", create_character(index)))
    }),
    ("alternation of characters", |size| {
        join_items(size, "|", |index| create_character(index).to_string())
    }),
    ("alternation of classes", |size| {
        join_items(size, "|", |index| format!("[a{}]", create_character(index)))
    }),
    ("long class", |size| {
        format!("[{}]", (0..size).rev().map(create_character).collect::<String>())
    }),
    ("long class, counted", |size| {
        format!("(?:[{}]x){{999}}", (0..size).map(create_character).collect::<String>())
    }),
    ("long class of tables", |size| {
        format!("[{}]", join_items(size, "", |index| format!(r"\W{}", create_character(index))))
    }),
    ("long intersection", |size| {
        format!(
            "[{}{}]",
            (0..size).map(create_character).collect::<String>(),
            "&&[^a]".repeat(size)
        )
    }),
    ("wide classes, (?i)", |size| format!("(?i){}", "[é-\u{10FFFF}]".repeat(size))),
    ("properties, (?i)", |size| format!("(?i){}", r"\pL".repeat(size))),
    ("scripts", |size| r"\p{IsHan}".repeat(size)),
    ("named groups", |size| join_items(size, "", |index| format!("(?P<{}>a)", create_word(index)))),
    ("nested groups", |size| format!("{}{}", "(a".repeat(size), ")".repeat(size))),
    ("nested around a literal", |size| {
        format!("{}{}{}", "(a".repeat(120), "b".repeat(size), ")".repeat(120))
    }),
    ("nested classes", |size| format!("{}{}", "[a".repeat(size), "]".repeat(size))),
    ("nested loops", |size| format!("^{}{}$", "(a".repeat(size), ")*b".repeat(size))),
    ("nested counts", |size| format!("{}{}", "(a".repeat(size), "){2}".repeat(size))),
    ("counted group", |size| format!("^(ab|c){{{size}}}$")),
    ("counted class", |size| format!(r"^\w{{{size}}}.{{0,{size}}}$")),
    ("counted \\b", |size| format!(r"^(\w+\b.){{{size}}}$")),
    ("loop of keywords", |size| format!("^({})*$", join_items(size, "|", create_word))),
    ("loop of optionals", |size| format!("^({})*$", "a?b?".repeat(size))),
    ("loop of empty alternatives", |size| format!("^({})*$", "(ab|(cd)*)".repeat(size))),
    ("loop of assertions", |size| format!("^({})*$", r"(?:\b|\B|ab)".repeat(size))),
    ("many loops", |size| "(ab|c+d)*e".repeat(size)),
    ("many dense loops", |size| format!("x({})*", "a?b?".repeat(40)).repeat(size)),
    ("many long runs", |size| "x[ab]{999,1000}y.{0,4}".repeat(size)),
    ("many counted loops", |size| "x(a.{0,900}b)*".repeat(size)),
];

/// Returns, to within 10%, the largest size at which the family's pattern does not exceed the
/// maximum pattern length.
pub fn find_max_size((_, create_pattern): &PatternFamily) -> usize {
    let mut sizes = std::iter::successors(Some(MAX_PATTERN_BYTES), |size| Some(size * 9 / 10));
    sizes.find(|&size| create_pattern(size).len() <= MAX_PATTERN_BYTES).unwrap()
}

fn join_items(item_count: usize, separator: &str, create_item: impl Fn(usize) -> String) -> String {
    (0..item_count).map(create_item).collect::<Vec<_>>().join(separator)
}

/// Returns a short word that is distinct for each `index`.
fn create_word(index: usize) -> String {
    let digits = (index * 7919 + 1).to_string();
    digits.bytes().rev().map(|digit| char::from(digit - b'0' + b'g')).collect()
}

/// Returns a character that is distinct for each `index`. No two code points are adjacent.
fn create_character(index: usize) -> char {
    char::from_u32(0x40000 + 2 * index as u32 % 0xC0000).unwrap()
}
