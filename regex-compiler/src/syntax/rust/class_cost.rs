//! Estimates the cost of translating a class in `regex-syntax`, which merges each item into all
//! preceding items, and folds case by visiting every code point of a range.

use regex_syntax::ast::{self, Ast, ClassSet, ClassSetItem, ClassUnicodeKind};

use crate::PatternError;
use crate::syntax::budget::Budget;

/// Approximate number of ranges in the largest Unicode tables.
const TABLE_RANGE_COUNT: usize = 800;
/// Approximate number of code points in the ranges of a table that contain cased characters.
const TABLE_CHAR_COUNT: usize = 20_000;
const MAX_CHAR_COUNT: usize = char::MAX as usize;

/// Returns whether `ast` is a class that case folding cannot change, such as `[\s\S]` or `[^\W_]`.
pub(super) fn is_closed_under_folding(ast: &Ast) -> bool {
    fn is_closed(item: &ClassSetItem) -> bool {
        match item {
            ClassSetItem::Perl(_) => true,
            ClassSetItem::Literal(literal) => literal.c.is_ascii() && !literal.c.is_alphabetic(),
            ClassSetItem::Union(union) => union.items.iter().all(is_closed),
            _ => false,
        }
    }
    matches!(ast, Ast::ClassBracketed(class) if matches!(&class.kind, ClassSet::Item(item) if is_closed(item)))
}

/// Charges the cost of `ast` to `budget` if `ast` is a class.
pub(super) fn charge_class_cost(
    ast: &Ast,
    folds_case: bool,
    budget: &mut Budget,
) -> Result<(), PatternError> {
    ast::visit(ast, CostVisitor { budget, folds_case, range_count: 0, char_count: 0 })
}

struct CostVisitor<'b> {
    budget: &'b mut Budget,
    folds_case: bool,
    /// Upper bound on the number of ranges in the class so far.
    range_count: usize,
    /// Upper bound on the number of characters to case-fold in the class so far.
    char_count: usize,
}

impl CostVisitor<'_> {
    fn add_counts(&mut self, range_count: usize, char_count: usize) {
        self.range_count += range_count;
        self.char_count = MAX_CHAR_COUNT.min(self.char_count + char_count);
    }

    fn add_table(&mut self, is_wide: bool) -> Result<(), PatternError> {
        self.add_counts(TABLE_RANGE_COUNT, if is_wide { MAX_CHAR_COUNT } else { TABLE_CHAR_COUNT });
        self.budget.charge_class(TABLE_RANGE_COUNT)
    }

    fn add_property(&mut self, class: &ast::ClassUnicode) -> Result<(), PatternError> {
        let (ClassUnicodeKind::Named(name) | ClassUnicodeKind::NamedValue { value: name, .. }) =
            &class.kind
        else {
            return self.add_table(class.is_negated());
        };
        let letters: String = name.matches(char::is_alphabetic).collect();
        self.add_table(class.is_negated() || letters.to_lowercase().ends_with("any"))
    }

    fn charge_merge(&mut self, folds_case: bool) -> Result<(), PatternError> {
        self.budget.charge_steps(
            self.range_count + if folds_case && self.folds_case { self.char_count } else { 0 },
        )
    }
}

impl ast::Visitor for CostVisitor<'_> {
    type Output = ();
    type Err = PatternError;

    fn finish(mut self) -> Result<(), PatternError> {
        self.charge_merge(true)
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), PatternError> {
        match ast {
            Ast::ClassPerl(_) => self.budget.charge_class(TABLE_RANGE_COUNT),
            Ast::ClassUnicode(class) => self.add_property(class),
            _ => Ok(()),
        }
    }

    fn visit_class_set_item_post(&mut self, item: &ClassSetItem) -> Result<(), PatternError> {
        match item {
            ClassSetItem::Empty(_) | ClassSetItem::Union(_) => return Ok(()),
            ClassSetItem::Literal(_) => self.add_counts(1, 1),
            ClassSetItem::Range(range) => {
                self.add_counts(1, range.end.c as usize - range.start.c as usize)
            }
            ClassSetItem::Ascii(class) => {
                self.add_counts(1, if class.negated { MAX_CHAR_COUNT } else { 0 })
            }
            ClassSetItem::Bracketed(class) => {
                self.add_counts(1, if class.negated { MAX_CHAR_COUNT } else { 0 })
            }
            ClassSetItem::Perl(class) => self.add_table(class.negated)?,
            ClassSetItem::Unicode(class) => self.add_property(class)?,
        }
        match item {
            // These items are inserted at their sorted position, which requires no merge.
            ClassSetItem::Literal(_) | ClassSetItem::Range(_) => Ok(()),
            _ => self.charge_merge(matches!(
                item,
                ClassSetItem::Bracketed(_) | ClassSetItem::Unicode(_)
            )),
        }
    }

    fn visit_class_set_binary_op_post(
        &mut self,
        _: &ast::ClassSetBinaryOp,
    ) -> Result<(), PatternError> {
        self.charge_merge(true)
    }
}
