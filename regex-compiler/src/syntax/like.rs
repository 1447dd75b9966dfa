//! SQL `LIKE` and `ILIKE`, with the semantics of Arrow's kernels.

use super::code_points::{from_ranges, get_all_code_points, to_class};
use super::unicode::CaseFolding;
use crate::{Expr, Subject};

pub(super) fn translate_pattern(
    text: &str,
    escape: Option<char>,
    ignore_case: bool,
    subject: Subject,
) -> Expr {
    let wildcard = Expr::Class(to_class(&get_all_code_points(), subject));
    let translate_code = |code: u32| {
        let mut set = from_ranges([code..=code]);
        match subject {
            Subject::Text if ignore_case => set.case_fold_simple(),
            Subject::Binary if ignore_case => set = CaseFolding::ascii().fold_set(&set),
            _ => {}
        }
        Expr::Class(to_class(&set, subject))
    };
    let translate_literal = |c: char| match subject {
        Subject::Text => translate_code(c.into()),
        Subject::Binary => {
            Expr::concat(c.to_string().bytes().map(|byte| translate_code(byte.into())))
        }
    };

    let mut parts = Vec::new();
    // Consecutive wildcards become one repetition, defined by the number of `_` and the presence of
    // `%`.
    let (mut underscore_count, mut has_percent) = (0, false);
    let repeat_wildcard = |underscore_count, has_percent: bool| {
        wildcard.clone().repeat(underscore_count, (!has_percent).then_some(underscore_count))
    };
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            '%' if escape != Some(c) => has_percent = true,
            '_' if escape != Some(c) => underscore_count += 1,
            _ => {
                // A trailing escape character is a literal.
                let c = if escape == Some(c) { chars.next().unwrap_or(c) } else { c };
                parts
                    .extend([repeat_wildcard(underscore_count, has_percent), translate_literal(c)]);
                (underscore_count, has_percent) = (0, false);
            }
        }
    }
    parts.push(repeat_wildcard(underscore_count, has_percent));
    Expr::concat(parts)
}
