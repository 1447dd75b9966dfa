//! The dialect-independent representation of a pattern.

mod ascii;
mod byte_set;
mod char_set;
mod class;
mod display;
mod extent;
mod search;

pub use byte_set::ByteSet;
pub use char_set::{CharSet, Coverage};
pub use class::Class;
pub use extent::Side;

use crate::{PatternError, limits};

/// A regular expression with assertions. A match may start at any byte of a row.
///
/// Use the constructors, which normalize the expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// Matches one character or byte.
    Class(Class),
    /// Matches the parts in sequence. An empty list matches the empty string.
    Concat(Vec<Expr>),
    /// Matches any of the parts. An empty list never matches.
    Alternation(Vec<Expr>),
    /// Matches `body` between `min` and `max` times.
    Repeat {
        /// The repeated expression.
        body: Box<Expr>,
        /// The minimum count.
        min: u32,
        /// The maximum count, or `None` if unbounded.
        max: Option<u32>,
    },
    /// Asserts the start of the row.
    Start,
    /// A look-behind: asserts that a match of `body` ends at the current position.
    Behind {
        /// The expression that must precede the position. It contains no look-ahead.
        body: Box<Expr>,
        /// Whether the assertion is inverted.
        negated: bool,
    },
    /// A look-ahead: asserts that the input after the current position satisfies the condition.
    Ahead(Lookahead),
}

/// A bounded condition on the input after the current position.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookahead {
    /// The classes that must match next, in sequence.
    pub classes: Vec<Class>,
    /// Whether the row must end after `classes`.
    pub requires_end: bool,
}

impl Expr {
    /// Matches the empty string.
    pub const EMPTY: Self = Self::Concat(Vec::new());
    /// Never matches.
    pub const NEVER: Self = Self::Alternation(Vec::new());
    /// Asserts the end of the row.
    pub const END: Self = Self::Ahead(Lookahead { classes: Vec::new(), requires_end: true });

    /// Returns an expression that matches one character or byte of `class`.
    pub(crate) fn class(class: Class) -> Self {
        if class.is_empty() { Self::NEVER } else { Self::Class(class) }
    }

    /// Returns an expression that matches exactly `bytes`. Valid UTF-8 sequences become character
    /// classes, and other bytes become byte classes.
    pub(crate) fn literal(bytes: &[u8]) -> Self {
        use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};
        let to_byte_class = |byte| Class::from_bytes(ByteSet::from_iter([byte]));
        let to_char_class = |c: char| match c.is_ascii() {
            true => to_byte_class(c as u8),
            false => Class::from_chars(&ClassUnicode::new([ClassUnicodeRange::new(c, c)])),
        };
        let classes = bytes.utf8_chunks().flat_map(|chunk| {
            chunk
                .valid()
                .chars()
                .map(to_char_class)
                .chain(chunk.invalid().iter().copied().map(to_byte_class))
        });
        Self::concat(classes.map(Self::Class))
    }

    /// Returns the concatenation of `parts`.
    pub(crate) fn concat(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flattened = Vec::new();
        for part in parts {
            match part {
                Self::Concat(inner) => flattened.extend(inner),
                part => flattened.push(part),
            }
        }
        if flattened.contains(&Self::NEVER) {
            return Self::NEVER;
        }
        if flattened.len() == 1 { flattened.remove(0) } else { Self::Concat(flattened) }
    }

    /// Returns the alternation of `parts`. Parts that are single classes are merged into one class,
    /// and an empty part makes the alternation optional.
    pub fn alternation(parts: impl IntoIterator<Item = Self>) -> Self {
        let flattened = parts.into_iter().flat_map(|part| match part {
            Self::Alternation(inner) => inner,
            part => vec![part],
        });
        let (mut alternatives, mut classes, mut is_optional) = (Vec::new(), Vec::new(), false);
        for part in flattened {
            match part {
                Self::Class(class) => classes.push(class),
                _ if part == Self::EMPTY => is_optional = true,
                _ => alternatives.push(part),
            }
        }
        alternatives.extend(Class::union_all(&classes).map(Self::Class));
        let alternation = if alternatives.len() == 1 {
            alternatives.remove(0)
        } else {
            Self::Alternation(alternatives)
        };
        if is_optional { alternation.repeat(0, Some(1)) } else { alternation }
    }

    /// Returns this expression repeated between `min` and `max` times.
    pub fn repeat(self, min: u32, max: Option<u32>) -> Self {
        if max == Some(0) || (min == 0 && self.is_zero_width()) {
            return Self::EMPTY;
        }
        if (min, max) == (1, Some(1)) || self.is_zero_width() {
            return self;
        }
        let min = if self.always_matches_empty() { 0 } else { min };
        match self {
            Self::Repeat { body, min: inner_min, max: inner_max }
                if let Some((min, max)) =
                    merge_repeat_bounds((inner_min, inner_max), (min, max)) =>
            {
                Self::Repeat { body, min, max }
            }
            body => Self::Repeat { body: Box::new(body), min, max },
        }
    }

    /// Returns a look-behind for this expression, which must contain no look-ahead.
    pub(crate) fn into_lookbehind(self) -> Self {
        Self::Behind { body: Box::new(self), negated: false }
    }

    /// Returns a negative look-behind for this expression, which must contain no look-ahead.
    pub(crate) fn into_negative_lookbehind(self) -> Self {
        Self::Behind { body: Box::new(self), negated: true }
    }

    /// Returns a look-ahead that requires `classes` to match next.
    pub(crate) fn lookahead(classes: impl IntoIterator<Item = Class>) -> Self {
        Self::Ahead(Lookahead { classes: classes.into_iter().collect(), requires_end: false })
    }

    /// Returns a look-ahead that requires `classes` to match the remainder of the row.
    pub(crate) fn lookahead_to_end(classes: impl IntoIterator<Item = Class>) -> Self {
        Self::Ahead(Lookahead { classes: classes.into_iter().collect(), requires_end: true })
    }

    /// Returns whether the expression matches the empty string regardless of context.
    pub(crate) fn always_matches_empty(&self) -> bool {
        match self {
            Self::Concat(parts) => parts.iter().all(Self::always_matches_empty),
            Self::Alternation(parts) => parts.iter().any(Self::always_matches_empty),
            Self::Repeat { min, .. } => *min == 0,
            _ => false,
        }
    }

    pub(crate) fn matches_empty_row(&self) -> bool {
        match self {
            Self::Class(_) => false,
            Self::Concat(parts) => parts.iter().all(Self::matches_empty_row),
            Self::Alternation(parts) => parts.iter().any(Self::matches_empty_row),
            Self::Repeat { body, min, .. } => *min == 0 || body.matches_empty_row(),
            Self::Start => true,
            Self::Behind { body, negated } => body.matches_empty_row() != *negated,
            Self::Ahead(lookahead) => lookahead.classes.is_empty(),
        }
    }

    /// Returns whether the expression matches the empty string if all its assertions are true.
    pub(crate) fn may_match_empty(&self) -> bool {
        match self {
            Self::Class(_) => false,
            Self::Concat(parts) => parts.iter().all(Self::may_match_empty),
            Self::Alternation(parts) => parts.iter().any(Self::may_match_empty),
            Self::Repeat { body, min, .. } => *min == 0 || body.may_match_empty(),
            Self::Start | Self::Behind { .. } | Self::Ahead(_) => true,
        }
    }

    pub(crate) fn is_zero_width(&self) -> bool {
        match self {
            Self::Class(_) | Self::Repeat { .. } => false,
            Self::Concat(parts) | Self::Alternation(parts) => parts.iter().all(Self::is_zero_width),
            Self::Start | Self::Behind { .. } | Self::Ahead(_) => true,
        }
    }

    /// Returns whether any class can consume or inspect a part of a multi-byte character.
    pub(crate) fn has_raw_bytes(&self) -> bool {
        match self {
            Self::Class(class) => class.has_raw_bytes(),
            Self::Concat(parts) | Self::Alternation(parts) => parts.iter().any(Self::has_raw_bytes),
            Self::Repeat { body, .. } | Self::Behind { body, .. } => body.has_raw_bytes(),
            Self::Ahead(lookahead) => lookahead.classes.iter().any(Class::has_raw_bytes),
            Self::Start => false,
        }
    }

    /// Returns the approximate number of automaton states after counted repetitions are unrolled.
    pub(crate) fn estimate_state_count(&self) -> u64 {
        match self {
            Self::Concat(parts) | Self::Alternation(parts) => {
                parts.iter().map(Self::estimate_state_count).fold(1, u64::saturating_add)
            }
            Self::Repeat { body, min, max } => match &**body {
                Self::Class(class) if class.fixed_width().is_some() => 1,
                Self::Class(_) => u64::from(*min) + 1,
                body => {
                    body.estimate_state_count().saturating_mul(max.unwrap_or(*min).max(1).into())
                }
            },
            Self::Behind { body, .. } => body.estimate_state_count().saturating_add(1),
            Self::Class(_) | Self::Start | Self::Ahead(_) => 1,
        }
    }

    fn find_max_repeat_count(&self) -> u32 {
        match self {
            Self::Concat(parts) | Self::Alternation(parts) => {
                parts.iter().map(Self::find_max_repeat_count).max().unwrap_or(0)
            }
            Self::Repeat { body, min, max } => {
                max.unwrap_or(*min).max(body.find_max_repeat_count())
            }
            _ => 0,
        }
    }

    pub(crate) fn check_size(&self) -> Result<(), PatternError> {
        let count = self.find_max_repeat_count();
        if count > limits::MAX_REPEAT_COUNT {
            let quantity = format!("a repeat count of {count}");
            return Err(PatternError::limit_exceeded(&quantity, limits::MAX_REPEAT_COUNT));
        }
        check_state_count(self.estimate_state_count())
    }
}

pub(crate) fn check_state_count(state_count: u64) -> Result<(), PatternError> {
    if state_count <= limits::MAX_STATES {
        return Ok(());
    }
    let quantity = format!("an automaton of {state_count} states");
    Err(PatternError::limit_exceeded(&quantity, limits::MAX_STATES).with_help(
        "a counted group is unrolled once per repetition: reduce the counts, or use + or *",
    ))
}

type RepeatBounds = (u32, Option<u32>);

/// Returns the bounds of one repetition that is equivalent to two nested repetitions, or `None` if
/// the possible counts have gaps, as in `(a{3})+`.
fn merge_repeat_bounds(
    (inner_min, inner_max): RepeatBounds,
    (min, max): RepeatBounds,
) -> Option<RepeatBounds> {
    let compute_max_total = |outer_count: u32| match inner_max {
        Some(inner_max) => u64::from(inner_max) * u64::from(outer_count),
        None if outer_count == 0 => 0,
        None => u64::MAX - 1,
    };
    // No later gap is wider than the first, so only the first is checked.
    let has_gap = max != Some(min)
        && compute_max_total(min) + 1 < u64::from(inner_min) * (u64::from(min) + 1);
    if has_gap {
        return None;
    }
    let max = inner_max.zip(max).map(|(inner_max, max)| inner_max.saturating_mul(max));
    Some((inner_min.saturating_mul(min), max))
}
