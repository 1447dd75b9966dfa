//! Java's line terminators and word boundaries.

use std::sync::LazyLock;

use super::properties;
use crate::expr::Class;
use crate::syntax::assertion::{
    WordAssertions, assert_end_or_before, assert_start_or_after, to_ascii_class,
};
use crate::syntax::code_points::{parse_ranges, union};
use crate::syntax::perl::{self, scanner::Flags};
use crate::syntax::unicode::UNICODE_13;
use crate::{Expr, Subject};

fn parse_class(list: &str) -> Class {
    Class::from_chars(&parse_ranges(list))
}

/// Returns the characters that terminate a line under `flags`.
pub(super) fn get_line_terminators(flags: Flags) -> &'static str {
    if flags.unicode_lines { "\n\r\u{85}\u{2028}\u{2029}" } else { "\n" }
}

/// Asserts the start of a line, which is neither at the end of the row nor inside `\r\n`.
pub(super) fn assert_line_start(flags: Flags) -> Expr {
    let assert_start_after = |list| {
        Expr::concat([
            assert_start_or_after(Expr::Class(parse_class(list))),
            Expr::lookahead([Class::any_char()]),
        ])
    };
    if !flags.unicode_lines {
        return assert_start_after("\n");
    }
    Expr::alternation([
        assert_start_after("\n\u{85}\u{2028}\u{2029}"),
        Expr::concat([
            Expr::Class(to_ascii_class(b"\r")).into_lookbehind(),
            Expr::lookahead([to_ascii_class(b"\n").complement_chars()]),
        ]),
    ])
}

/// Asserts the end of the row, or the position before a line terminator. Unless `multi_line` is
/// set, that terminator must end the row.
pub(super) fn assert_line_end(flags: Flags, multi_line: bool) -> Expr {
    if !flags.unicode_lines {
        return perl::assert_line_end(multi_line);
    }
    let assert_before =
        |class| if multi_line { Expr::lookahead([class]) } else { Expr::lookahead_to_end([class]) };
    let (cr, lf) = (to_ascii_class(b"\r"), to_ascii_class(b"\n"));
    Expr::alternation([
        Expr::END,
        assert_before(parse_class("\r\u{85}\u{2028}\u{2029}")),
        Expr::concat([
            Expr::Class(cr.clone()).into_negative_lookbehind(),
            assert_before(lf.clone()),
        ]),
        if multi_line { Expr::NEVER } else { Expr::lookahead_to_end([cr, lf]) },
    ])
}

/// Returns the expression for `\R`. If `is_repeated`, it never matches only the `\r` of `\r\n`.
pub(super) fn match_line_break(is_repeated: bool) -> Expr {
    let not_before_lf = assert_end_or_before(to_ascii_class(b"\n").complement_chars());
    Expr::alternation([
        Expr::literal(b"\r\n"),
        Expr::concat([Expr::literal(b"\r"), if is_repeated { not_before_lf } else { Expr::EMPTY }]),
        Expr::Class(parse_class("\n-\x0C\u{85}\u{2028}\u{2029}")),
    ])
}

/// Returns the assertion `\b` or, if `negated`, `\B`.
pub(super) fn assert_word_boundary(flags: Flags, negated: bool) -> Expr {
    static DEFAULT_BOUNDARIES: LazyLock<[Expr; 2]> = LazyLock::new(build_default_boundaries);
    static UNICODE_BOUNDARIES: LazyLock<[Expr; 2]> = LazyLock::new(|| {
        let assertions = WordAssertions::new(&Class::from_chars(&properties::WORD), Subject::Text);
        [assertions.assert_boundary(), assertions.assert_non_boundary()]
    });
    (if flags.unicode_classes { &UNICODE_BOUNDARIES } else { &DEFAULT_BOUNDARIES })
        [usize::from(negated)]
    .clone()
}

/// Returns the default `\b` and `\B`. Unlike `\w`, they treat letters and digits of any script as
/// word characters. A non-spacing mark is a word character if it follows a letter or digit, which
/// Java finds only by scanning back over characters up to U+FFFF.
fn build_default_boundaries() -> [Expr; 2] {
    let (letters, marks) =
        (UNICODE_13.union_properties(&["L", "Nd"]), UNICODE_13.union_properties(&["Mn"]));
    let word_chars = union(letters.clone(), &parse_ranges("_"));
    let non_word_or_mark = Class::from_chars(&union(word_chars.clone(), &marks)).complement_chars();
    let [letter, mark, word] = [letters, marks, word_chars].map(|set| Class::from_chars(&set));
    let bmp = parse_class("\0-\u{FFFF}");
    let base = letter.intersection(&bmp);
    let non_base = Expr::Class(word.intersection(&base.complement_chars()));
    let bmp_marks = Expr::Class(mark.intersection(&bmp)).repeat(0, None);
    let base_with_marks = Expr::concat([Expr::Class(base), bmp_marks]);
    let in_word = Expr::alternation([base_with_marks.clone(), non_base.clone()]);

    let concat_pair = |behind: Expr, ahead: Expr| Expr::concat([behind, ahead]);
    let boundary = Expr::alternation([
        concat_pair(in_word.clone().into_negative_lookbehind(), Expr::lookahead([word.clone()])),
        concat_pair(in_word.clone().into_lookbehind(), assert_end_or_before(non_word_or_mark)),
        concat_pair(non_base.into_lookbehind(), Expr::lookahead([mark.clone()])),
    ]);
    let non_boundary = Expr::alternation([
        concat_pair(
            in_word.clone().into_negative_lookbehind(),
            assert_end_or_before(word.complement_chars()),
        ),
        concat_pair(in_word.into_lookbehind(), Expr::lookahead([word])),
        concat_pair(base_with_marks.into_lookbehind(), Expr::lookahead([mark])),
    ]);
    [boundary, non_boundary]
}
