//! Extracts required literals from a pattern, and selects those with the lowest cost on a sample.

use std::collections::HashMap;
use std::ops::Range;

use fletchgen_regex::Expr;
use fletchgen_regex::expr::{ByteSet, Class, Side};

use super::sample::Sample;
use crate::cpu::byte_sets::{ByteSetSequence, merge_prefixes};

/// The maximum number of literals that a subexpression expands to.
const MAX_LITERAL_COUNT: usize = 16;
const MAX_LITERAL_BYTES: usize = 64;

// The cost model. All values are approximate.
const CYCLES_PER_HIT: f32 = 30.0;
const CYCLES_PER_VERIFIED_ROW: f32 = 15.0;
const CYCLES_PER_VERIFIED_BYTE: f32 = 0.3;
/// The cost of scanning one byte for one needle.
const CYCLES_PER_SCANNED_BYTE: f32 = 0.004;
/// Needles are rejected if an engine would have to verify this fraction of the bytes or more.
const MAX_VERIFIED_FRACTION: f32 = 0.8;
/// Encodings of a class with a lower hit rate are covered by a separate, inexact needle.
const RARE_ENCODING_RATE: f32 = 0.001;

/// A set of needles, at least one of which occurs in every matching row. A row that contains an exact needle matches.
pub(super) struct NeedleSet {
    pub needles: Vec<ByteSetSequence>,
    pub margins: Margins,
    /// The estimated cycles per byte.
    pub cost: f32,
}

/// The maximum number of bytes that a match reads before and after the start of its needle.
#[derive(Clone, Copy)]
pub(super) struct Margins {
    pub before: u32,
    pub after: u32,
}

impl Margins {
    const ENTIRE_ROW: Self = Self { before: u32::MAX, after: u32::MAX };

    fn combine_with(self, other: Self, operation: fn(u32, u32) -> u32) -> Self {
        Self {
            before: operation(self.before, other.before),
            after: operation(self.after, other.after),
        }
    }
}

/// The strings that a subexpression can match.
#[derive(Clone)]
struct LiteralSet {
    /// The literals with the common encoded length of each class, so that `(?i)s` is one byte.
    common: Vec<ByteSetSequence>,
    /// A prefix of all characters with other lengths, such as U+017F (long s) for `(?i)s`.
    rare_prefix: Option<Vec<ByteSet>>,
}

impl LiteralSet {
    fn from_sequence(sequence: ByteSetSequence) -> Self {
        Self { common: vec![sequence], rare_prefix: None }
    }

    fn from_empty_string() -> Self {
        Self::from_sequence(ByteSetSequence::EMPTY)
    }

    /// Returns the union with `other`, or `None` if it exceeds `MAX_LITERAL_COUNT`.
    fn try_union(mut self, other: Self) -> Option<Self> {
        self.merge_rare_prefix(other.rare_prefix.as_deref());
        self.common.extend(other.common);
        (self.common.len() <= MAX_LITERAL_COUNT).then_some(self)
    }

    /// Concatenates each literal with each of `suffixes`. Returns `None`, and changes nothing, if
    /// the result would exceed `MAX_LITERAL_COUNT` or `MAX_LITERAL_BYTES`.
    fn try_append(&mut self, suffixes: &Self) -> Option<()> {
        let get_max_length =
            |literals: &Self| literals.common.iter().map(|literal| literal.sets.len()).max();
        if self.common.len() * suffixes.common.len() > MAX_LITERAL_COUNT
            || get_max_length(self)? + get_max_length(suffixes)? > MAX_LITERAL_BYTES
        {
            return None;
        }
        let prefix_count = self.common.len();
        (1..suffixes.common.len()).for_each(|_| self.common.extend_from_within(..prefix_count));
        for (index, literal) in self.common.iter_mut().enumerate() {
            literal.append(&suffixes.common[index / prefix_count]);
        }
        self.merge_rare_prefix(suffixes.rare_prefix.as_deref());
        Some(())
    }

    fn merge_rare_prefix(&mut self, sets: Option<&[ByteSet]>) {
        if let Some(sets) = sets {
            self.rare_prefix =
                Some(merge_prefixes(self.rare_prefix.as_deref().unwrap_or(sets), sets));
        }
    }
}

pub(super) struct NeedleSelector<'a> {
    sample: &'a mut Sample,
    class_cache: HashMap<&'a Class, Option<LiteralSet>>,
}

/// The relation of a subexpression to the pattern that contains it.
#[derive(Clone, Copy)]
struct Context {
    /// Whether a match of the subexpression is a match of the entire pattern.
    is_entire_pattern: bool,
    /// The bytes that the rest of the pattern can read on each side of the subexpression.
    margins: Margins,
}

impl<'a> NeedleSelector<'a> {
    pub fn new(sample: &'a mut Sample) -> Self {
        Self { sample, class_cache: HashMap::new() }
    }

    /// Returns the lowest-cost needles for `expr`, or `None` if none is selective enough.
    pub fn select_needles(&mut self, expr: &'a Expr) -> Option<NeedleSet> {
        // An assertion can match falsely at the boundary of a candidate span, which forces a second
        // check of the entire row. A pattern with assertions therefore uses only short spans.
        let is_anchored = expr.is_anchored(Side::Front) || expr.is_anchored(Side::Back);
        let is_short = expr.max_extent() as f32 * 4.0 < self.sample.mean_row_bytes;
        let margins = match !expr.has_assertions() || (is_short && !is_anchored) {
            true => Margins { before: 0, after: 0 },
            false => Margins::ENTIRE_ROW,
        };
        self.select_in_expr(expr, Context { is_entire_pattern: true, margins })
    }

    fn select_in_expr(&mut self, expr: &'a Expr, context: Context) -> Option<NeedleSet> {
        match expr {
            Expr::Alternation(branches) => {
                let mut union =
                    NeedleSet { needles: Vec::new(), margins: context.margins, cost: 0.0 };
                for branch in branches {
                    let NeedleSet { needles, margins, cost } =
                        self.select_in_expr(branch, context)?;
                    union.needles.extend(needles);
                    union.margins = union.margins.combine_with(margins, u32::max);
                    union.cost += cost;
                }
                Some(union)
            }
            Expr::Concat(operands) => self.select_in_concat(operands, context),
            _ => self.select_in_concat(std::slice::from_ref(expr), context),
        }
    }

    /// Concatenates consecutive `operands` into maximal runs of literals, and returns the run with
    /// the lowest cost.
    fn select_in_concat(&mut self, operands: &'a [Expr], context: Context) -> Option<NeedleSet> {
        let mut prefix_sums = vec![0];
        for operand in operands {
            prefix_sums.push(prefix_sums[prefix_sums.len() - 1] + u64::from(operand.max_extent()));
        }
        let get_max_length = |range: Range<usize>| {
            u32::try_from(prefix_sums[range.end] - prefix_sums[range.start]).unwrap_or(u32::MAX)
        };
        // Returns the context of a needle that starts anywhere in `operands[range]`.
        let get_context = |range: Range<usize>| {
            let inner_margins = Margins {
                before: get_max_length(0..range.end),
                after: get_max_length(range.start..operands.len()),
            };
            let margins = context.margins.combine_with(inner_margins, u32::saturating_add);
            Context { is_entire_pattern: false, margins }
        };

        let mut needle_sets = Vec::new();
        let (mut run, mut run_start) = (LiteralSet::from_empty_string(), 0);
        let mut is_entire_pattern = context.is_entire_pattern;
        for (index, operand) in operands.iter().enumerate() {
            let literals = self.expand_expr(operand);
            if let Some(literals) = &literals {
                if literals.common.len() > 1
                    || (literals.rare_prefix.is_some() && run.rare_prefix.is_none())
                {
                    needle_sets.extend(self.build_needle_set(&run, get_context(run_start..index)));
                }
                if run.try_append(literals).is_some() {
                    continue;
                }
            }
            // The mandatory iterations of a repeat are both a prefix and a suffix of its match.
            let (mut affix, mut nested_expr) = (None, None);
            match *operand {
                Expr::Repeat { ref body, min: min @ 1.., .. } => {
                    affix = self.expand_repetitions(body, min.min(8));
                    nested_expr = affix.is_none().then_some(&**body);
                }
                Expr::Alternation(_) => nested_expr = Some(operand),
                _ => {}
            }
            needle_sets.extend(self.build_needle_set(&run, get_context(run_start..index)));
            if affix.as_ref().is_some_and(|affix| run.try_append(affix).is_some()) {
                needle_sets.extend(self.build_needle_set(&run, get_context(run_start..index + 1)));
            }
            needle_sets.extend(
                nested_expr
                    .and_then(|expr| self.select_in_expr(expr, get_context(index..index + 1))),
            );
            (run, run_start, is_entire_pattern) = match literals.or(affix) {
                Some(literals) => (literals, index, false),
                None => (LiteralSet::from_empty_string(), index + 1, false),
            };
        }
        let last_context = Context { is_entire_pattern, ..get_context(run_start..operands.len()) };
        needle_sets.extend(self.build_needle_set(&run, last_context));
        needle_sets.into_iter().min_by(|left, right| left.cost.total_cmp(&right.cost))
    }

    /// Returns all strings that `expr` matches, or `None` if they exceed the literal limits.
    fn expand_expr(&mut self, expr: &'a Expr) -> Option<LiteralSet> {
        match *expr {
            Expr::Class(ref class) => self.expand_class(class),
            Expr::Concat(ref operands) => {
                operands.iter().try_fold(LiteralSet::from_empty_string(), |mut product, operand| {
                    product.try_append(&self.expand_expr(operand)?).map(|()| product)
                })
            }
            Expr::Alternation(ref branches) => {
                let (first, rest) = branches.split_first()?;
                let first = self.expand_expr(first)?;
                rest.iter()
                    .try_fold(first, |union, branch| union.try_union(self.expand_expr(branch)?))
            }
            Expr::Repeat { ref body, min, max } => {
                let max = max.filter(|&max| max as usize <= MAX_LITERAL_BYTES && max - min < 3)?;
                let body_literals = self.expand_expr(body)?;
                let mut product = LiteralSet::from_empty_string();
                (0..min).try_for_each(|_| product.try_append(&body_literals))?;
                (min..max).try_fold(product.clone(), |union, _| {
                    product.try_append(&body_literals)?;
                    union.try_union(product.clone())
                })
            }
            _ => Some(LiteralSet::from_sequence(ByteSetSequence {
                is_exact: false,
                ..ByteSetSequence::EMPTY
            })),
        }
    }

    /// Returns the literals for up to `max_count` repetitions of `body`, within the literal limits.
    fn expand_repetitions(&mut self, body: &'a Expr, max_count: u32) -> Option<LiteralSet> {
        let body_literals = self.expand_expr(body)?;
        let mut product = body_literals.clone();
        (1..max_count).for_each(|_| _ = product.try_append(&body_literals));
        Some(product)
    }

    fn expand_class(&mut self, class: &'a Class) -> Option<LiteralSet> {
        if class.chars().is_empty() {
            let sequence = ByteSetSequence { sets: vec![class.bytes()], is_exact: true };
            return Some(LiteralSet::from_sequence(sequence));
        }
        let literals = self.class_cache.entry(class).or_insert_with(|| {
            let mut literals = LiteralSet { common: Vec::new(), rare_prefix: None };
            let mut rare_encodings = Vec::new();
            for encoding in ByteSetSequence::encode_class(class) {
                match self.sample.estimate_sequence_rate(&encoding.sets) < RARE_ENCODING_RATE {
                    true => rare_encodings.push(encoding),
                    false => literals.common.push(encoding),
                }
            }
            if literals.common.is_empty() {
                literals.common.push(rare_encodings.remove(0));
            }
            for encoding in &rare_encodings {
                literals.merge_rare_prefix(Some(&encoding.sets));
            }
            (literals.common.len() == 1).then_some(literals)
        });
        literals.clone()
    }

    /// Converts `literals` to needles and estimates their cost. Returns `None` if a literal is
    /// empty, or if the needles exceed `MAX_VERIFIED_FRACTION`.
    fn build_needle_set(&mut self, literals: &LiteralSet, context: Context) -> Option<NeedleSet> {
        let Context { is_entire_pattern, margins } = context;
        if literals.common.iter().any(|literal| literal.sets.is_empty()) {
            return None;
        }
        let mut needles = literals.common.clone();
        needles.iter_mut().for_each(|needle| needle.is_exact &= is_entire_pattern);
        needles.extend(
            literals.rare_prefix.clone().map(|sets| ByteSetSequence { sets, is_exact: false }),
        );
        let (mut hit_rate, mut inexact_hit_rate) = (0.0, 0.0);
        for needle in &needles {
            let rate = self.sample.estimate_sequence_rate(&needle.sets);
            hit_rate += rate;
            inexact_hit_rate += if needle.is_exact { 0.0 } else { rate };
        }
        let row_bytes = self.sample.mean_row_bytes;
        let margin_bytes =
            [margins.before, margins.after].map(|margin| f32::min(margin as f32, row_bytes / 2.0));
        let span_bytes = margin_bytes[0] + margin_bytes[1];
        let get_hit_probability = |rate: f32, byte_count: f32| -(-rate * byte_count).exp_m1();
        // Only the first hit in a row has a cost, unless the spans of later hits need verification.
        let first_hit_rate = get_hit_probability(hit_rate, row_bytes) / row_bytes;
        let verified_fraction = get_hit_probability(inexact_hit_rate, span_bytes);
        let cost = f32::max(first_hit_rate, verified_fraction / span_bytes) * CYCLES_PER_HIT
            + verified_fraction * (CYCLES_PER_VERIFIED_ROW / span_bytes + CYCLES_PER_VERIFIED_BYTE)
            + needles.len() as f32 * CYCLES_PER_SCANNED_BYTE;
        (verified_fraction < MAX_VERIFIED_FRACTION).then_some(NeedleSet { needles, margins, cost })
    }
}
