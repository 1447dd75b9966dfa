//! The anchors and word boundaries of the `regex` crate.

use std::sync::LazyLock;

use regex_syntax::hir::Look;

use crate::expr::{ByteSet, Class};
use crate::syntax::assertion::{
    ASCII_WORD, WordAssertions, assert_end_or_before, assert_not_before, assert_start_or_after,
    to_ascii_class,
};
use crate::{Expr, Subject};

static UNICODE_WORD: LazyLock<Class> = LazyLock::new(|| Class::from_regex(r"\w"));
static TEXT_ASSERTIONS: LazyLock<[WordAssertions; 2]> = LazyLock::new(|| {
    [build_unicode_assertions(Subject::Text), build_strict_assertions(Subject::Text)]
});
static BINARY_ASSERTIONS: LazyLock<[WordAssertions; 2]> = LazyLock::new(|| {
    [build_unicode_assertions(Subject::Binary), build_strict_assertions(Subject::Binary)]
});

pub(super) fn translate_look(look: Look, subject: Subject) -> Expr {
    let create_ascii_assertions = || WordAssertions::new(&ASCII_WORD, subject);
    let assertions = if subject == Subject::Text { &TEXT_ASSERTIONS } else { &BINARY_ASSERTIONS };
    let (get_unicode, get_strict) = (|| &assertions[0], || &assertions[1]);
    let (cr, lf) = (to_ascii_class(b"\r"), to_ascii_class(b"\n"));
    match look {
        Look::Start => Expr::Start,
        Look::End => Expr::END,
        Look::StartLF => assert_start_or_after(Expr::Class(lf)),
        Look::EndLF => assert_end_or_before(lf),
        Look::StartCRLF => Expr::alternation([
            Expr::concat([Expr::Class(cr).into_lookbehind(), assert_not_before(&lf, subject)]),
            assert_start_or_after(Expr::Class(lf)),
        ]),
        Look::EndCRLF => Expr::alternation([
            Expr::concat([
                Expr::Class(cr.clone()).into_negative_lookbehind(),
                Expr::lookahead([lf]),
            ]),
            assert_end_or_before(cr),
        ]),
        Look::WordAscii => create_ascii_assertions().assert_boundary(),
        Look::WordAsciiNegate => create_ascii_assertions().assert_non_boundary(),
        Look::WordStartAscii => create_ascii_assertions().assert_word_start(),
        Look::WordEndAscii => create_ascii_assertions().assert_word_end(),
        Look::WordStartHalfAscii => create_ascii_assertions().non_word_behind,
        Look::WordEndHalfAscii => create_ascii_assertions().non_word_ahead,
        Look::WordUnicode => get_unicode().assert_boundary(),
        Look::WordStartUnicode => get_unicode().assert_word_start(),
        Look::WordEndUnicode => get_unicode().assert_word_end(),
        Look::WordUnicodeNegate => get_strict().assert_non_boundary(),
        Look::WordStartHalfUnicode => get_strict().non_word_behind.clone(),
        Look::WordEndHalfUnicode => get_strict().non_word_ahead.clone(),
    }
}

/// Returns assertions that treat invalid UTF-8 as a non-word character.
fn build_unicode_assertions(subject: Subject) -> WordAssertions {
    let word = match_preceding_char(&UNICODE_WORD, subject);
    WordAssertions {
        word_behind: word.clone().into_lookbehind(),
        non_word_behind: word.into_negative_lookbehind(),
        ..WordAssertions::new(&UNICODE_WORD, subject)
    }
}

/// Returns assertions that never match next to invalid UTF-8, for the boundaries that could
/// otherwise split a character.
fn build_strict_assertions(subject: Subject) -> WordAssertions {
    let non_word = UNICODE_WORD.complement_chars();
    WordAssertions {
        non_word_behind: assert_start_or_after(match_preceding_char(&non_word, subject)),
        non_word_ahead: assert_end_or_before(non_word),
        ..build_unicode_assertions(subject)
    }
}

/// Returns an expression for a character of `class` before a position. The `regex` crate finds that
/// character by scanning back over up to three continuation bytes, and ignores any excess ones.
fn match_preceding_char(class: &Class, subject: Subject) -> Expr {
    if subject == Subject::Text {
        return Expr::class(class.clone());
    }
    let continuation = Expr::Class(Class::from_bytes(ByteSet::CONTINUATION));
    Expr::alternation((1..=4).map(|width| {
        Expr::concat([
            Expr::class(class.filter_by_width(width)),
            continuation.clone().repeat(0, Some(4 - width)),
        ])
    }))
}
