//! Derives sample rows from patterns: probable matches, and rows that differ slightly from them.

use fastrand::Rng;
use fletchgen_regex::expr::Class;
use fletchgen_regex::{Compiled, Expr, Subject};

/// The maximum row length. A pattern whose matches exceed it has only non-matching samples.
const MAX_ROW_BYTES: usize = 2048;
/// The maximum number of subexpressions that one sample visits.
const MAX_SAMPLE_STEPS: usize = 4 * MAX_ROW_BYTES;
const MIN_SAMPLE_COUNT: usize = 12;
const MIN_SAMPLES_PER_GROUP: usize = 2;
/// Longer than one beat of the widest bus.
const LONG_PADDING: &str =
    "The quick brown fox jumps over the lazy dog, and 0123456789 follows it. ";

/// Returns rows for the pattern groups of `compiled`, most useful first. The samples ignore
/// assertions, so the caller must evaluate each row.
pub(super) fn generate_rows(compiled: &Compiled, rng: &mut Rng) -> Vec<Vec<u8>> {
    let groups = &compiled.pattern_groups;
    let iteration_count = MIN_SAMPLE_COUNT.div_ceil(groups.len()).max(MIN_SAMPLES_PER_GROUP);
    let mut rows = vec![Vec::new(), b"~".to_vec()];
    for _ in 0..iteration_count {
        let samples = Vec::from_iter(groups.iter().filter_map(|expr| sample_match(expr, rng)));
        rows.extend(samples.iter().cloned());
        // A conjunction needs a row in which several groups match.
        rows.extend([samples.join(&b' '), samples.concat()]);
        for sample in samples {
            let truncated = &sample[..sample.len().saturating_sub(1)];
            let mut mutated = sample.clone();
            if !mutated.is_empty() {
                mutated[rng.usize(..sample.len())] = b'~';
            }
            let padding = &LONG_PADDING.as_bytes()[rng.usize(..8)..];
            rows.extend([truncated.into(), mutated, [padding, &sample].concat()]);
            rows.push([&sample[..], b" ~"].concat());
        }
    }
    let mut rows = indexmap::IndexSet::<_>::from_iter(rows);
    rows.retain(|row| {
        row.len() <= MAX_ROW_BYTES
            && (compiled.subject == Subject::Binary || str::from_utf8(row).is_ok())
    });
    rows.into_iter().collect()
}

fn sample_match(expr: &Expr, rng: &mut Rng) -> Option<Vec<u8>> {
    let mut sampler = Sampler { rng, row: Vec::new(), remaining_steps: MAX_SAMPLE_STEPS };
    sampler.append_match(expr)?;
    Some(sampler.row)
}

struct Sampler<'a> {
    rng: &'a mut Rng,
    row: Vec<u8>,
    remaining_steps: usize,
}

impl Sampler<'_> {
    /// Returns `None` if `expr` never matches, or if the sample exceeds `MAX_SAMPLE_STEPS`.
    fn append_match(&mut self, expr: &Expr) -> Option<()> {
        self.remaining_steps = self.remaining_steps.checked_sub(1)?;
        match expr {
            Expr::Class(class) => self.append_member(class),
            Expr::Concat(parts) => parts.iter().try_for_each(|part| self.append_match(part)),
            Expr::Alternation(parts) => {
                let part = self.rng.choice(parts)?;
                self.append_match(part)
            }
            &Expr::Repeat { ref body, min, max } => {
                let repetition_count = self.rng.u32(min..=max.unwrap_or(u32::MAX).min(min + 2));
                (0..repetition_count).try_for_each(|_| self.append_match(body))
            }
            Expr::Start | Expr::Behind { .. } | Expr::Ahead(_) => Some(()),
        }
    }

    /// Prefers printable ASCII, so that the rows are readable.
    fn append_member(&mut self, class: &Class) -> Option<()> {
        let (bytes, ranges) = (Vec::from_iter(class.bytes().iter()), class.chars().ranges());
        if bytes.is_empty() || (!ranges.is_empty() && self.rng.u8(..8) == 0) {
            let &(first, last) = self.rng.choice(ranges)?;
            self.row.extend(self.rng.char(first..=last).to_string().bytes());
        } else {
            let printable = Vec::from_iter(bytes.iter().filter(|byte| byte.is_ascii_graphic()));
            let byte = self.rng.choice(printable).or_else(|| self.rng.choice(&bytes))?;
            self.row.push(*byte);
        }
        Some(())
    }
}
