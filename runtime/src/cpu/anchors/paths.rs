//! Enumerates the possible prefixes or suffixes of a matching row.

use fletchgen_regex::Expr;
use fletchgen_regex::expr::{Class, Lookahead, Side};

use crate::cpu::byte_sets::ByteSetSequence;

pub(super) const MAX_PATH_COUNT: usize = 16;
const MAX_PATH_BYTES: usize = 64;

/// One path through an expression, as byte sets ordered from a row boundary inwards.
#[derive(Clone, PartialEq)]
pub(super) struct Path {
    /// Exact if every row that has these bytes matches the expression.
    pub sequence: ByteSetSequence,
    /// Whether the row has no bytes beyond `sequence`.
    pub is_entire_row: bool,
    is_anchored: bool,
    /// Whether `sequence` covers the expression so far, and can therefore be extended.
    is_active: bool,
}

impl Path {
    fn deactivate(&mut self) {
        (self.is_active, self.sequence.is_exact) = (false, false);
    }
}

/// Returns paths from `side`, of which every matching row has at least one. Returns `None` if any
/// path is not anchored.
pub(super) fn enumerate_paths(expr: &Expr, side: Side) -> Option<Vec<Path>> {
    let mut paths = vec![Path {
        sequence: ByteSetSequence::EMPTY,
        is_entire_row: false,
        is_anchored: false,
        is_active: true,
    }];
    append_expr(expr, side, &mut paths);
    paths.iter().all(|path| path.is_anchored).then_some(paths)
}

fn iter_active(paths: &mut [Path]) -> impl Iterator<Item = &mut Path> {
    paths.iter_mut().filter(|path| path.is_active)
}

fn append_expr(expr: &Expr, side: Side, paths: &mut Vec<Path>) {
    if iter_active(paths).next().is_none() {
        return;
    }
    match (expr, side) {
        (Expr::Class(class), _) => append_class(class, side, paths),
        (Expr::Concat(operands), Side::Front) => {
            operands.iter().for_each(|operand| append_expr(operand, side, paths))
        }
        (Expr::Concat(operands), Side::Back) => {
            operands.iter().rev().for_each(|operand| append_expr(operand, side, paths))
        }
        (Expr::Alternation(branches), _) => append_alternation(branches, side, paths),
        (&Expr::Repeat { ref body, min, max }, _) => {
            (0..min.min(MAX_PATH_BYTES as u32)).for_each(|_| append_expr(body, side, paths));
            match max.map(|max| max - min) {
                _ if min > MAX_PATH_BYTES as u32 => iter_active(paths).for_each(Path::deactivate),
                Some(0) => {}
                Some(1) => append_alternation([&Expr::EMPTY, &**body], side, paths),
                _ => iter_active(paths).for_each(Path::deactivate),
            }
        }
        (Expr::Start, Side::Front) => anchor_paths(&[], side, paths),
        (Expr::Ahead(Lookahead { classes, requires_end: true }), Side::Back) => {
            anchor_paths(classes, side, paths)
        }
        _ if *expr == Expr::Start || *expr == Expr::END => {
            iter_active(paths).for_each(|path| path.is_entire_row = true)
        }
        _ => iter_active(paths).for_each(|path| path.sequence.is_exact = false),
    }
}

/// Applies an assertion that exactly `classes` are between the current position and the boundary.
fn anchor_paths(classes: &[Class], side: Side, paths: &mut Vec<Path>) {
    for path in iter_active(paths) {
        let is_empty = path.sequence == ByteSetSequence::EMPTY && !path.is_entire_row;
        let is_exact = is_empty && (classes.is_empty() || !path.is_anchored);
        path.sequence = ByteSetSequence { is_exact, ..ByteSetSequence::EMPTY };
        (path.is_anchored, path.is_entire_row) = (true, false);
    }
    classes.iter().rev().for_each(|class| append_class(class, side, paths));
}

fn append_alternation<'e>(
    branches: impl IntoIterator<Item = &'e Expr>,
    side: Side,
    paths: &mut Vec<Path>,
) {
    let (active_paths, mut new_paths): (Vec<_>, Vec<_>) =
        paths.iter().cloned().partition(|path| path.is_active);
    for branch in branches {
        let mut branch_paths = active_paths.clone();
        append_expr(branch, side, &mut branch_paths);
        branch_paths.retain(|path| !new_paths.contains(path));
        new_paths.extend(branch_paths);
        if new_paths.len() > MAX_PATH_COUNT {
            return iter_active(paths).for_each(Path::deactivate);
        }
    }
    *paths = new_paths;
}

/// Extends each active path with the shortest encodings of `class`. Longer encodings fork an
/// inactive path that ends with their outermost byte.
fn append_class(class: &Class, side: Side, paths: &mut Vec<Path>) {
    let mut encodings = ByteSetSequence::encode_class(class);
    if side == Side::Back {
        encodings.iter_mut().for_each(|encoding| encoding.sets.reverse());
    }
    let longer_encodings = encodings.iter().skip(1);
    let fork_bytes =
        longer_encodings.map(|encoding| encoding.sets[0]).reduce(|left, right| left | right);
    // A path cannot consume bytes beyond the opposite boundary of the row.
    paths.retain(|path| !(path.is_active && (path.is_entire_row || encodings.is_empty())));
    for index in 0..paths.len() {
        let is_full = fork_bytes.is_some() && paths.len() >= MAX_PATH_COUNT;
        let path = &mut paths[index];
        if is_full && path.is_active || path.sequence.sets.len() >= MAX_PATH_BYTES {
            path.deactivate();
        }
        if path.is_active {
            let mut fork = path.clone();
            path.sequence.append(&encodings[0]);
            fork.sequence.sets.extend(fork_bytes);
            fork.deactivate();
            paths.extend(fork_bytes.map(|_| fork));
        }
    }
}
