//! Length bounds and anchoring of an expression.

use super::{Class, Expr, Lookahead};

/// The start or the end of a row or of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The start.
    Front,
    /// The end.
    Back,
}

impl Expr {
    /// Returns the minimum number of bytes that a match consumes.
    pub fn min_length(&self) -> u32 {
        match self {
            Self::Class(class) => *class.width_range().start(),
            Self::Concat(parts) => parts.iter().map(Self::min_length).fold(0, u32::saturating_add),
            Self::Alternation(parts) => {
                parts.iter().map(Self::min_length).min().unwrap_or(u32::MAX)
            }
            Self::Repeat { body, min, .. } => body.min_length().saturating_mul(*min),
            Self::Start | Self::Behind { .. } | Self::Ahead(_) => 0,
        }
    }

    /// Returns an upper bound on the number of bytes that a match consumes or inspects, or
    /// `u32::MAX` if it is unbounded.
    pub fn max_extent(&self) -> u32 {
        let get_max_width = |class: &Class| *class.width_range().end();
        match self {
            Self::Class(class) => get_max_width(class),
            Self::Concat(parts) => parts.iter().map(Self::max_extent).fold(0, u32::saturating_add),
            Self::Alternation(parts) => parts.iter().map(Self::max_extent).max().unwrap_or(0),
            Self::Repeat { body, max, .. } => {
                body.max_extent().saturating_mul(max.unwrap_or(u32::MAX))
            }
            Self::Start => 0,
            Self::Behind { body, .. } => body.max_extent(),
            Self::Ahead(lookahead) => lookahead.classes.iter().map(get_max_width).sum(),
        }
    }

    /// Returns whether a match depends on the surrounding input.
    pub fn has_assertions(&self) -> bool {
        match self {
            Self::Class(_) => false,
            Self::Concat(parts) | Self::Alternation(parts) => {
                parts.iter().any(Self::has_assertions)
            }
            Self::Repeat { body, .. } => body.has_assertions(),
            Self::Start | Self::Behind { .. } | Self::Ahead(_) => true,
        }
    }

    /// Returns whether every match consumes or inspects all input up to `side` of the row.
    pub fn is_anchored(&self, side: Side) -> bool {
        match self {
            Self::Concat(parts) => parts.iter().any(|part| part.is_anchored(side)),
            Self::Alternation(parts) => parts.iter().all(|part| part.is_anchored(side)),
            Self::Repeat { body, min, .. } => *min > 0 && body.is_anchored(side),
            Self::Start => side == Side::Front,
            Self::Ahead(Lookahead { requires_end, .. }) => side == Side::Back && *requires_end,
            Self::Class(_) | Self::Behind { .. } => false,
        }
    }
}
