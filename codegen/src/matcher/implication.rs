//! Proves from the structure of a program that one stream is set wherever another is.

use fletchgen_regex::Program;
use fletchgen_regex::expr::ByteSet;
use fletchgen_regex::program::{Op, Tap};

/// Bounds the search, which keeps generation time linear. A failed proof costs only one more gate.
const MAX_STEP_COUNT: u32 = 256;

/// Returns whether `conclusion` is set wherever `premise` is. Returns false if no proof is found.
pub(super) fn is_implied(program: &Program, premise: Tap, conclusion: Tap) -> bool {
    ProofSearch { program, step_count: 0 }.is_implied(premise, conclusion)
}

struct ProofSearch<'a> {
    program: &'a Program,
    step_count: u32,
}

impl ProofSearch<'_> {
    fn is_implied(&mut self, premise: Tap, conclusion: Tap) -> bool {
        self.step_count += 1;
        if premise == conclusion || self.step_count > MAX_STEP_COUNT {
            return premise == conclusion;
        }
        let streams = &self.program.streams;
        let (premise_op, conclusion_op) =
            (&streams[premise.stream].op, &streams[conclusion.stream].op);
        let mut is_implied_by = |tap: Tap| self.is_implied(tap.delayed(premise.delay), conclusion);
        match (premise_op, conclusion_op) {
            (_, Op::And(taps)) if !conclusion.inverted => {
                taps.iter().all(|tap| self.is_implied(premise, tap.delayed(conclusion.delay)))
            }
            _ if premise.delay > conclusion.delay => false,
            (&Op::Bytes(premise_set), &Op::Bytes(conclusion_set))
                if premise.delay == conclusion.delay =>
            {
                let apply_inversion = |set: ByteSet, tap: Tap| {
                    if tap.inverted { !set } else { set }
                };
                let conclusion_bytes = apply_inversion(conclusion_set, conclusion);
                apply_inversion(premise_set, premise) | conclusion_bytes == conclusion_bytes
            }
            _ if premise.inverted => false,
            (Op::And(taps), _) => taps.iter().copied().any(is_implied_by),
            (Op::Or(taps), _) => taps.iter().copied().all(is_implied_by),
            (&Op::Run { enter, stay, .. }, _) => is_implied_by(stay) && is_implied_by(enter),
            _ => false,
        }
    }
}
