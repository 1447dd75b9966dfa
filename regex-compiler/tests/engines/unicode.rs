//! Compares every named class and every case folding with the reference engines, across the code
//! points.

use fletchgen_regex::{Compiled, Dialect, ErrorKind, Expr, Mode, Pattern, Subject};
use fletchgen_test_support::{DIALECTS, ReferenceEngine, select_test_size};
use unicode_blocks::find_unicode_block;

use crate::scripts::SCRIPTS;

const CATEGORIES: &str = "L Lu Ll Lt Lm Lo LC LD L1 M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po S \
    Sm Sc Sk So Z Zs Zl Zp C Cc Cf Co Cs Cn Any all Letter lu greek Grek";
const JAVA_NAMES: &str = "Alnum Alpha ASCII Blank Cntrl Digit Graph Lower Print Punct Space Upper \
    XDigit Alphabetic Assigned Control Hex_Digit Ideographic Join_Control Lowercase Uppercase \
    Titlecase Noncharacter_Code_Point Punctuation White_Space Word Unknown Emoji javaLowerCase \
    javaUpperCase javaTitleCase javaAlphabetic javaIdeographic javaLetter javaDefined javaDigit \
    javaLetterOrDigit javaISOControl javaSpaceChar javaWhitespace javaIdentifierIgnorable \
    javaJavaIdentifierStart javaJavaIdentifierPart";

/// Returns the members of `class`, which is in the Rust dialect.
fn collect_class_chars(class: &str) -> Vec<char> {
    let expr = Pattern::regex(class).parse(Subject::Text).unwrap();
    ('\0'..=char::MAX).filter(|&c| class_contains(&expr, c)).collect()
}

/// Returns every code point in an extended run. Otherwise the large uniform blocks are sampled.
fn sample_code_points() -> Vec<char> {
    let mut chars = collect_class_chars(r"[^\p{Cn}\p{Co}\p{Lo}\p{So}]");
    chars.extend(('\0'..=char::MAX).step_by(select_test_size(97, 1) as usize));
    chars.sort_unstable();
    chars.dedup();
    chars
}

fn class_contains(class: &Expr, c: char) -> bool {
    match class {
        Expr::Class(class) if c.is_ascii() => class.bytes().contains(c as u8),
        Expr::Class(class) => class.chars().contains(c),
        _ if *class == Expr::NEVER => false,
        _ => panic!("{class} is not a class"),
    }
}

/// Asserts that each of `patterns`, which are single classes, matches the same `chars` as in the
/// reference engine.
fn assert_classes_match(
    dialect: Dialect,
    chars: &[char],
    patterns: impl IntoIterator<Item = String>,
) {
    let mut engine = ReferenceEngine::start(dialect);
    engine.load_rows(Subject::Text, &chars.iter().map(char::to_string).collect::<Vec<_>>());
    let mut failures = Vec::new();
    for text in patterns {
        let pattern = Pattern::regex_with_options(text, dialect, Mode::Search);
        match (pattern.parse(Subject::Text), engine.match_rows(&pattern)) {
            (Ok(class), Some(expected)) => {
                let mismatches = chars
                    .iter()
                    .zip(expected)
                    .filter(|&(&c, is_match)| class_contains(&class, c) != is_match);
                let mismatches: Vec<_> = mismatches.map(|(&c, _)| u32::from(c)).take(40).collect();
                failures.extend(
                    (!mismatches.is_empty()).then(|| format!("{pattern} on {mismatches:X?}")),
                );
            }
            (Err(error), None) if error.kind() == ErrorKind::Invalid => {}
            (Ok(_), None) => {
                failures.push(format!("{pattern} compiles, but the engine rejects it"))
            }
            (Err(error), _) => failures.push(format!("{pattern}: {error}")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Returns each of `templates` with each of `names` substituted for `@`.
fn expand_templates(templates: &[&str], names: &str) -> Vec<String> {
    let iter_names = || names.split_whitespace();
    templates
        .iter()
        .flat_map(|template| iter_names().map(|name| template.replace('@', name)))
        .collect()
}

#[test]
fn re2_classes_match_engine() {
    let patterns = [
        expand_templates(&[r"\@", r"(?i)\@"], "d s w D S W"),
        expand_templates(&[r"\p{@}", r"(?i)\P{@}"], CATEGORIES),
        expand_templates(&[r"\p{@}"], SCRIPTS),
        expand_templates(&["[[:@:]]", "(?i)[[:^@:]]"], &JAVA_NAMES.to_lowercase()),
    ];
    assert_classes_match(Dialect::Re2, &sample_code_points(), patterns.concat());
}

#[test]
fn python_classes_match_engine() {
    let patterns = [
        expand_templates(&[r"\@", r"(?a)\@", r"(?i)[a\@]"], "d s w D S W"),
        expand_templates(&[r"(?i)[@-\U0010ffff]", r"(?ai)[@-\U00010410]"], "a Ā ʰ Ά"),
    ];
    assert_classes_match(Dialect::Python, &sample_code_points(), patterns.concat());
}

/// Returns a pattern for each block, in one of Java's three name formats, and for the legacy block
/// names.
fn generate_block_patterns() -> Vec<String> {
    let mut blocks: Vec<_> = ('\0'..=char::MAX).filter_map(find_unicode_block).collect();
    blocks.dedup();
    let patterns = blocks.iter().enumerate().map(|(index, block)| match index % 3 {
        0 => format!(r"\p{{In{}}}", block.name().replace(' ', "")),
        1 => format!(r"\p{{In{}}}", block.name().replace([' ', '-'], "_")),
        _ => format!(r"\p{{blk={}}}", block.name()),
    });
    let legacy_names = "Greek Greek_and_Coptic CyrillicSupplementary Combining_Marks_for_Symbols";
    patterns.chain(expand_templates(&[r"\p{In@}"], legacy_names)).collect()
}

#[test]
fn java_classes_match_engine() {
    let patterns = [
        expand_templates(&[r"\@", r"(?U)\@", r"(?iu)\@"], "d s w h v D S W H V"),
        expand_templates(&[r"\p{@}", r"(?i)\P{gc=@}"], CATEGORIES),
        expand_templates(&[r"\p{@}", r"(?iU)\p{@}", r"\p{Is@}"], JAVA_NAMES),
        expand_templates(&[r"\p{Is@}"], SCRIPTS),
        generate_block_patterns(),
        expand_templates(&[r"\p{sc=@}"], "Hani zyyy LATIN OldItalic"),
    ];
    assert_classes_match(Dialect::Java, &sample_code_points(), patterns.concat());
}

#[test]
fn case_folding_matches_engines() {
    let cased = collect_class_chars(r"\p{Changes_When_Casemapped}");
    let supplementary_uppercase = collect_class_chars(r"[\p{Lu}&&[^\x00-\uFFFF]]");
    // Except in an extended run, the regular alphabets, whose letters have two forms, are only
    // sampled.
    let irregular = "iIİıkKſßẞµÿÅǅǆΐςσϑϴᲀᲄẛᾀᾈᾳᾼιΐΩﬅɤⱟꟀაᏸ";
    let sample_chars =
        || cased.iter().copied().step_by(select_test_size(29, 1) as usize).chain(irregular.chars());
    let generate_literals = |flags| sample_chars().map(move |c| format!("(?{flags}){c}"));
    let generate_ranges = |flags| sample_chars().map(move |c| format!("(?{flags})[{c}-{c}]"));
    let is_supported = |text: &String| !text.contains(&supplementary_uppercase[..]);
    assert_classes_match(Dialect::Re2, &cased, generate_literals("i").chain(generate_ranges("i")));
    assert_classes_match(
        Dialect::Python,
        &cased,
        generate_literals("i").filter(is_supported).chain(generate_ranges("i")),
    );
    let in_classes = sample_chars().map(|c| format!("(?iu)[{c}0]"));
    assert_classes_match(
        Dialect::Java,
        &cased,
        generate_literals("iu").chain(generate_ranges("iu")).chain(in_classes),
    );
}

#[test]
fn word_boundaries_match_engines() {
    let chars = sample_code_points();
    let rows: Vec<_> = chars.iter().map(|c| format!("a{c}")).collect();
    for dialect in DIALECTS {
        let mut engine = ReferenceEngine::start(dialect);
        engine.load_rows(Subject::Text, &rows);
        for text in [r"a\b", r"a.\B"] {
            let pattern = Pattern::regex_with_options(text, dialect, Mode::Prefix);
            let expr = pattern.parse(Subject::Text).unwrap();
            let results =
                Compiled::new(vec![expr], Subject::Text).unwrap().program.interpret(&rows);
            let expected = engine.match_rows(&pattern).unwrap();
            let first_mismatch =
                (0..rows.len()).find(|&index| results[0][index] != expected[index]);
            assert_eq!(first_mismatch.map(|index| chars[index]), None, "{pattern}");
        }
    }
}
