//! Assertions from which the dialects build their anchors and word boundaries.

use std::sync::LazyLock;

use super::code_points::get_ascii_shorthand;
use crate::expr::{ByteSet, Class};
use crate::{Expr, Subject};

pub(super) static ASCII_WORD: LazyLock<Class> =
    LazyLock::new(|| Class::from_chars(&get_ascii_shorthand('w')));

/// Returns the class of the characters in `ascii`.
pub(super) fn to_ascii_class(ascii: &[u8]) -> Class {
    Class::from_bytes(ascii.iter().copied().collect())
}

/// Asserts the start of the row, or that `preceding` matches before the position.
pub(super) fn assert_start_or_after(preceding: Expr) -> Expr {
    Expr::alternation([Expr::Start, preceding]).into_lookbehind()
}

/// Asserts the end of the row, or that `class` matches next.
pub(super) fn assert_end_or_before(class: Class) -> Expr {
    Expr::alternation([Expr::END, Expr::lookahead([class])])
}

/// Asserts that `class` does not match next. For [`Subject::Text`], the position must also be a
/// character boundary.
pub(super) fn assert_not_before(class: &Class, subject: Subject) -> Expr {
    match subject {
        Subject::Text => assert_end_or_before(class.complement_chars()),
        Subject::Binary if class.chars().is_empty() => {
            assert_end_or_before(Class::from_bytes(!class.bytes()))
        }
        Subject::Binary => Expr::alternation([
            assert_end_or_before(class.complement_chars()),
            assert_invalid_utf8(),
        ]),
    }
}

/// Asserts that the next bytes are invalid UTF-8: an invalid lead byte or a truncated sequence.
fn assert_invalid_utf8() -> Expr {
    let mut leads = ByteSet::ASCII;
    let mut alternatives = Vec::new();
    for encoding in Class::any_char().chars().to_byte_sequences() {
        leads = leads | encoding[0];
        for prefix_length in 1..encoding.len() {
            let iter_prefix = || encoding[..prefix_length].iter().copied().map(Class::from_bytes);
            alternatives.push(Expr::lookahead_to_end(iter_prefix()));
            alternatives.push(Expr::lookahead(
                iter_prefix().chain([Class::from_bytes(!encoding[prefix_length])]),
            ));
        }
    }
    alternatives.push(Expr::lookahead([Class::from_bytes(!leads)]));
    Expr::alternation(alternatives)
}

/// The four assertions that a word character does or does not precede or follow a position.
pub(super) struct WordAssertions {
    pub word_behind: Expr,
    pub non_word_behind: Expr,
    pub word_ahead: Expr,
    pub non_word_ahead: Expr,
}

impl WordAssertions {
    /// Creates the assertions for the class of word characters `word`.
    pub fn new(word: &Class, subject: Subject) -> Self {
        Self {
            word_behind: Expr::class(word.clone()).into_lookbehind(),
            non_word_behind: Expr::class(word.clone()).into_negative_lookbehind(),
            word_ahead: Expr::lookahead([word.clone()]),
            non_word_ahead: assert_not_before(word, subject),
        }
    }

    pub fn assert_word_start(&self) -> Expr {
        Expr::concat([self.non_word_behind.clone(), self.word_ahead.clone()])
    }

    pub fn assert_word_end(&self) -> Expr {
        Expr::concat([self.word_behind.clone(), self.non_word_ahead.clone()])
    }

    /// Returns the assertion `\b`.
    pub fn assert_boundary(&self) -> Expr {
        Expr::alternation([self.assert_word_start(), self.assert_word_end()])
    }

    /// Returns the assertion `\B`.
    pub fn assert_non_boundary(&self) -> Expr {
        Expr::alternation([
            Expr::concat([self.word_behind.clone(), self.word_ahead.clone()]),
            Expr::concat([self.non_word_behind.clone(), self.non_word_ahead.clone()]),
        ])
    }
}
