//! Specializes an expression for rows that contain only ASCII.

use super::{ByteSet, Class, Expr, Lookahead};

impl Expr {
    /// Returns an expression without multi-byte characters that matches the same ASCII rows.
    pub fn restrict_to_ascii(&self) -> Self {
        let restrict_class = |class: &Class| Class::from_bytes(class.bytes() & ByteSet::ASCII);
        match self {
            Self::Class(class) => Self::class(restrict_class(class)),
            Self::Concat(parts) => Self::concat(parts.iter().map(Self::restrict_to_ascii)),
            Self::Alternation(parts) => {
                Self::alternation(parts.iter().map(Self::restrict_to_ascii))
            }
            Self::Repeat { body, min, max } => body.restrict_to_ascii().repeat(*min, *max),
            Self::Start => Self::Start,
            &Self::Behind { ref body, negated } => {
                Self::Behind { body: Box::new(body.restrict_to_ascii()), negated }
            }
            &Self::Ahead(Lookahead { ref classes, requires_end }) => {
                let classes: Vec<_> = classes.iter().map(restrict_class).collect();
                match classes.iter().any(Class::is_empty) {
                    true => Self::NEVER,
                    false => Self::Ahead(Lookahead { classes, requires_end }),
                }
            }
        }
    }
}
