//! Marker sets: the positions at which a match of a prefix of the pattern ends.

use super::Tap;
use super::builder::Builder;
use super::classes::{self, MemberStreams};

/// Maximum number of operands in one conjunction. A longer literal is split into several streams,
/// which keeps compile time linear.
const MAX_FACTORS: usize = 32;

/// A set of positions. A row of n bytes has n + 1 positions: its start, and one after each byte.
#[derive(Clone, Debug)]
pub(super) struct Markers {
    /// The position after a byte is marked if all of these taps are set at that byte. Deferring the
    /// conjunction lets a literal become one wide AND gate.
    factors: Vec<Tap>,
    /// Whether the start of every row is marked.
    pub at_start: bool,
    /// Whether positions inside a character may be marked, in addition to the one at its end.
    pub may_split_char: bool,
}

impl Markers {
    pub fn new(tap: Tap, at_start: bool) -> Self {
        Self::from_factors(vec![tap], at_start)
    }

    fn from_factors(mut factors: Vec<Tap>, at_start: bool) -> Self {
        factors.retain(|&tap| tap != Tap::ONES);
        Self { factors, at_start, may_split_char: false }
    }

    pub fn empty() -> Self {
        Self::new(Tap::ZEROS, false)
    }

    /// Returns a tap that is set where the position after the byte is marked.
    pub fn to_tap(&self, builder: &mut Builder) -> Tap {
        builder.and(self.factors.iter().copied())
    }

    /// Returns the same markers as a single stream, which several readers can share.
    pub fn materialize(&self, builder: &mut Builder) -> Self {
        Self {
            may_split_char: self.may_split_char,
            ..Self::new(self.to_tap(builder), self.at_start)
        }
    }

    pub fn union(builder: &mut Builder, marker_sets: &[&Self]) -> Self {
        if let [markers] = marker_sets {
            return (*markers).clone();
        }
        let taps: Vec<_> = marker_sets.iter().map(|markers| markers.to_tap(builder)).collect();
        let union = Self::new(builder.or(taps), marker_sets.iter().any(|markers| markers.at_start));
        Self { may_split_char: marker_sets.iter().any(|markers| markers.may_split_char), ..union }
    }

    /// Returns the markers that are also in `condition` or, if `negated`, those that are not.
    pub fn apply_guard(&self, builder: &mut Builder, condition: &Self, negated: bool) -> Self {
        let condition_tap = condition.to_tap(builder);
        let mut factors = self.factors.clone();
        factors.push(if negated { !condition_tap } else { condition_tap });
        if self.may_split_char && (negated || condition.may_split_char) {
            factors.push(!classes::mark_unfinished_chars(builder));
        }
        Self::from_factors(factors, self.at_start && condition.at_start != negated)
    }

    /// Returns the markers advanced over one member of `class`.
    pub fn consume_member(&self, builder: &mut Builder, class: &[MemberStreams]) -> Self {
        if let [members] = class {
            return self.consume_fixed_width(builder, *members);
        }
        let from = self.materialize(builder);
        let steps: Vec<_> =
            class.iter().map(|&members| from.consume_fixed_width(builder, members)).collect();
        Self::union(builder, &steps.iter().collect::<Vec<_>>())
    }

    fn consume_fixed_width(
        &self,
        builder: &mut Builder,
        MemberStreams { width, ends, non_initial_ends }: MemberStreams,
    ) -> Self {
        if !self.at_start {
            return self.advance(builder, width, non_initial_ends);
        }
        let tap = self.to_tap(builder);
        let predecessor = builder.or([Tap::ROW_START, tap.delayed(1)]);
        Self::from_factors(vec![ends, predecessor.delayed(width - 1)], false)
    }

    /// Returns the markers that follow a byte, advanced by `byte_count` and retained where
    /// `allowed` is set at the new position.
    pub fn advance(&self, builder: &mut Builder, byte_count: u32, allowed: Tap) -> Self {
        let factors = match self.factors.len() < MAX_FACTORS {
            true => self.factors.clone(),
            false => vec![self.to_tap(builder)],
        };
        let delayed = factors.into_iter().map(|tap| tap.delayed(byte_count));
        Self::from_factors(delayed.chain([allowed]).collect(), false)
    }
}
