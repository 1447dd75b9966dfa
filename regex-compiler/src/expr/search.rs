//! Removes subexpressions that cannot affect whether a row matches: `.*x+.*` simplifies to `x`.

use super::{ByteSet, Class, Expr, Side};
use crate::Subject;

impl Expr {
    /// Returns a simplified expression that matches the same rows.
    pub(crate) fn simplify_for_search(self, subject: Subject) -> Self {
        let wildcard = match subject {
            Subject::Text if !self.has_raw_bytes() => Class::any_char(),
            _ => Class::from_bytes(ByteSet::ALL),
        };
        let wildcard = Self::Class(wildcard);
        self.trim_side(Side::Front, &wildcard).trim_side(Side::Back, &wildcard)
    }

    fn trim_side(self, side: Side, wildcard: &Self) -> Self {
        if self.always_matches_empty() {
            return Self::EMPTY;
        }
        match self {
            Self::Concat(parts) => trim_sequence(parts, side, wildcard),
            Self::Alternation(parts) => {
                Self::alternation(parts.into_iter().map(|part| part.trim_side(side, wildcard)))
            }
            Self::Repeat { body, min: 1, .. } => body.trim_side(side, wildcard),
            Self::Repeat { body, min, .. } => body.repeat(min, Some(min)),
            expr => expr,
        }
    }
}

fn trim_sequence(mut parts: Vec<Expr>, side: Side, wildcard: &Expr) -> Expr {
    // Orders `parts` so that `side` is at the end of the vector, where removal is cheap.
    let orient_parts = |parts: &mut Vec<Expr>| match side {
        Side::Front => parts.reverse(),
        Side::Back => {}
    };
    let anchor = match side {
        Side::Front => Expr::Start,
        Side::Back => Expr::END,
    };
    orient_parts(&mut parts);
    while let Some(outer) = parts.pop() {
        if outer == anchor
            && parts.last().is_some_and(|inner| is_unbounded_wildcard(inner, wildcard))
        {
            continue;
        }
        let outer = outer.trim_side(side, wildcard);
        if outer != Expr::EMPTY {
            parts.push(outer);
            break;
        }
    }
    orient_parts(&mut parts);
    Expr::concat(parts)
}

/// Returns whether `expr` is an unbounded repetition of `wildcard`, which can always extend to the
/// row boundary.
fn is_unbounded_wildcard(expr: &Expr, wildcard: &Expr) -> bool {
    matches!(expr, Expr::Repeat { body, max: None, .. } if **body == *wildcard)
}
