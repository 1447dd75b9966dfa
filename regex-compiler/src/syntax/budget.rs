//! Bounds the cost of parsing, because a short pattern can require a large amount of work.

use crate::{Expr, PatternError, expr, limits};

/// A class with more ranges than this counts towards [`limits::MAX_UNICODE_CLASSES`].
const MAX_SMALL_CLASS_RANGES: usize = 64;

#[derive(Default)]
pub(super) struct Budget {
    table_count: usize,
    step_count: usize,
    state_count: u64,
}

impl Budget {
    /// Charges the states of `part`. A short construct, such as a word boundary, can expand to many
    /// states.
    pub fn charge_states(&mut self, part: &Expr) -> Result<(), PatternError> {
        self.state_count += part.estimate_state_count();
        expr::check_state_count(self.state_count)
    }

    /// Charges the cost of moving the parts of `group` into the enclosing expression.
    pub fn charge_group(&mut self, group: &Expr) -> Result<(), PatternError> {
        const STEPS_PER_PART: usize = 10;
        self.charge_steps(match group {
            Expr::Concat(parts) | Expr::Alternation(parts) => parts.len() * STEPS_PER_PART,
            Expr::Class(class) => class.chars().ranges().len(),
            _ => 0,
        })
    }

    /// Charges the cost of looking up and storing a class of `range_count` ranges.
    pub fn charge_class(&mut self, range_count: usize) -> Result<(), PatternError> {
        self.table_count += usize::from(range_count > MAX_SMALL_CLASS_RANGES);
        if self.table_count > limits::MAX_UNICODE_CLASSES {
            let quantity = "the number of Unicode classes";
            return Err(PatternError::limit_exceeded(quantity, limits::MAX_UNICODE_CLASSES)
                .with_help(r"use a counted repetition such as \w{20}, or an ASCII class"));
        }
        self.charge_steps(range_count)
    }

    /// Charges `step_count` merged ranges or case-folded characters.
    pub fn charge_steps(&mut self, step_count: usize) -> Result<(), PatternError> {
        self.step_count += step_count;
        if self.step_count > limits::MAX_PARSE_STEPS {
            let quantity = "the number of steps to parse the pattern";
            return Err(PatternError::limit_exceeded(quantity, limits::MAX_PARSE_STEPS).with_help(
                "use fewer large classes and nested groups, or match wide classes case-sensitively",
            ));
        }
        Ok(())
    }
}
