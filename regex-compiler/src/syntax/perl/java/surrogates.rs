//! Java strings are UTF-16, so a search can start between the two surrogates of a pair. At that
//! position `\B` matches, and `.` consumes the low surrogate. In UTF-8, the position is modeled as
//! the one after the lead byte.

use crate::Expr;
use crate::expr::{ByteSet, Class};

/// Returns whether `expr` can match the empty string or start with `.`.
pub(super) fn may_start_inside_pair(expr: &Expr) -> bool {
    expr.may_match_empty() || may_start_with_dot(expr)
}

fn may_start_with_dot(expr: &Expr) -> bool {
    match expr {
        Expr::Class(class) => class.chars().contains(char::MAX),
        Expr::Concat(parts) => {
            let optional_count = parts.iter().take_while(|part| part.may_match_empty()).count();
            parts.iter().take(optional_count + 1).any(may_start_with_dot)
        }
        Expr::Alternation(parts) => parts.iter().any(may_start_with_dot),
        Expr::Repeat { body, .. } => may_start_with_dot(body),
        Expr::Start | Expr::Behind { .. } | Expr::Ahead(_) => false,
    }
}

/// Asserts the position between the two surrogates of a pair.
pub(super) fn assert_inside_pair() -> Expr {
    Expr::Class(Class::from_bytes(ByteSet::from_range(0xF0..=0xF4))).into_lookbehind()
}

/// Matches the low surrogate. Three consecutive continuation bytes are always the remainder of a
/// four-byte character.
pub(super) fn match_low_surrogate() -> Expr {
    Expr::Class(Class::from_bytes(ByteSet::CONTINUATION)).repeat(3, Some(3))
}
