//! The dialects derived from Perl. A shared parser handles alternations, groups and repetitions,
//! and delegates every construct in which the engines differ to a [`Grammar`].

pub(super) mod java;
mod parser;
pub(super) mod python;
pub(super) mod re2;
mod scanner;

use regex_syntax::hir::ClassUnicode;

use super::assertion::{assert_end_or_before, assert_start_or_after, to_ascii_class};
use super::code_points::{complement, complement_if, parse_ranges};
use crate::{ErrorKind, Expr, PatternError};
use scanner::{Result, Scanner};

/// The minimum count of a repetition, and the maximum count or `None` if unbounded.
type RepeatBounds = (u32, Option<u32>);

/// A parsed atom, such as an escape sequence.
enum Atom {
    Literal(u32),
    /// The text between `\Q` and `\E`.
    Quoted(Vec<u32>),
    Set(ClassUnicode),
    Assertion(Expr),
    Piece(Piece),
}

/// The construct that `(` and the characters after it introduce. Parsing either variant may have
/// changed the flags of the scanner.
enum GroupOpener {
    Group,
    /// Sets flags until the end of the enclosing group, as `(?i)` does.
    Flags,
}

/// The kind of construct that precedes a quantifier.
#[derive(Clone, Copy, PartialEq)]
enum Operand {
    Nothing,
    Assertion,
    Repeat,
    Other,
}

/// A parsed subpattern, with the syntactic properties that affect how the engines treat it.
struct Piece {
    expr: Expr,
    /// The largest product of nested repetition counts.
    copy_count: u32,
    /// Whether the subpattern contains an alternation or a repetition with a variable count.
    has_alternatives: bool,
    /// Whether the subpattern contains Java's `\R`.
    has_line_break: bool,
}

impl From<Expr> for Piece {
    fn from(expr: Expr) -> Self {
        Self { expr, copy_count: 1, has_alternatives: false, has_line_break: false }
    }
}

/// The engine-specific parts of the syntax. Each method is called after the scanner has consumed
/// the character that introduces the construct.
trait Grammar {
    /// Whether `+` after a quantifier makes the quantifier possessive.
    const HAS_POSSESSIVE_QUANTIFIERS: bool;
    /// Whether `a(?i)*` repeats the `a`.
    const QUANTIFIER_SKIPS_FLAGS: bool = false;

    /// Skips comments and insignificant whitespace between two items.
    fn skip_trivia(&mut self, _: &mut Scanner) -> Result<()> {
        Ok(())
    }

    /// Parses the repetition bounds after `{`. Returns `None` if the `{` is a literal.
    fn parse_bounds(&mut self, scanner: &mut Scanner) -> Result<Option<RepeatBounds>>;

    /// Returns whether the quantifier `operator` applies to `operand` rather than to the empty
    /// string, or an error if the engine rejects the combination.
    fn check_operand(
        &mut self,
        scanner: &Scanner,
        operand: Operand,
        operator: char,
    ) -> Result<bool>;

    /// Returns an error if the engine rejects this repetition of `body` or assigns it nonstandard
    /// semantics.
    fn check_repetition(&mut self, _: &Scanner, _body: &Piece, _: RepeatBounds) -> Result<()> {
        Ok(())
    }

    /// Parses the group type or the flags after `(`.
    fn parse_group_opener(&mut self, scanner: &mut Scanner) -> Result<GroupOpener>;

    /// Parses the escape sequence after a `\` outside a class.
    fn parse_escape(&mut self, scanner: &mut Scanner) -> Result<Atom>;

    /// Parses the class after `[`.
    fn parse_class(&mut self, scanner: &mut Scanner) -> Result<ClassUnicode>;

    /// Returns the characters that the literal `code` matches. `is_standalone` is false if the
    /// literal is part of a run of unquantified literals.
    fn translate_literal(
        &mut self,
        scanner: &Scanner,
        code: u32,
        is_standalone: bool,
    ) -> Result<ClassUnicode>;

    /// Returns the expression for `.`.
    fn translate_dot(&mut self, scanner: &Scanner) -> Expr {
        scanner.build_class_expr(&complement(parse_ranges(if scanner.flags.dot_all {
            ""
        } else {
            "\n"
        })))
    }

    /// Returns the expression for `^`.
    fn translate_caret(&mut self, scanner: &Scanner) -> Expr {
        if scanner.flags.multi_line {
            assert_start_or_after(Expr::Class(to_ascii_class(b"\n")))
        } else {
            Expr::Start
        }
    }

    /// Returns the expression for `$`.
    fn translate_dollar(&mut self, scanner: &Scanner) -> Expr {
        assert_line_end(scanner.flags.multi_line)
    }
}

/// Asserts the end of the row, or the position before a `\n`. Unless `multi_line` is set, that `\n`
/// must be the last character of the row.
fn assert_line_end(multi_line: bool) -> Expr {
    match multi_line {
        true => assert_end_or_before(to_ascii_class(b"\n")),
        false => Expr::alternation([Expr::END, Expr::lookahead_to_end([to_ascii_class(b"\n")])]),
    }
}

/// One item of a bracketed class.
enum ClassItem {
    Literal(u32),
    Set(ClassUnicode),
}

impl From<ClassItem> for Atom {
    fn from(item: ClassItem) -> Self {
        match item {
            ClassItem::Literal(code) => Self::Literal(code),
            ClassItem::Set(set) => Self::Set(set),
        }
    }
}

/// A grammar whose classes are flat lists, without nesting or set operators.
trait FlatClasses {
    /// Whether `[\w-x]` is three items rather than an error.
    const DASH_MAY_FOLLOW_SET: bool;

    /// Parses the item that starts with `first`, which is already consumed.
    fn parse_item(
        &mut self,
        scanner: &mut Scanner,
        first: char,
        negated: bool,
    ) -> Result<ClassItem>;

    /// Parses the upper endpoint of a range.
    fn parse_range_end(&mut self, scanner: &mut Scanner, first: char) -> Result<ClassItem> {
        self.parse_item(scanner, first, false)
    }

    /// Returns the characters that the range from `first` to `last` matches. `last` is `None` for a
    /// single character.
    fn translate_range(
        &mut self,
        scanner: &mut Scanner,
        first: u32,
        last: Option<u32>,
    ) -> Result<ClassUnicode>;

    fn parse_flat_class(&mut self, scanner: &mut Scanner) -> Result<ClassUnicode> {
        let open_position = scanner.item_start;
        let negated = scanner.consume_char('^');
        let (first_item_position, mut ranges) = (scanner.position, Vec::new());
        loop {
            scanner.item_start = scanner.position;
            let item = match scanner.next() {
                None => return Err(unclosed_class_error(scanner, open_position)),
                Some(']') if scanner.item_start > first_item_position => break,
                Some(c) => self.parse_item(scanner, c, negated)?,
            };
            let end = scanner.peek_raw(1).filter(|&c| scanner.peek_raw(0) == Some('-') && c != ']');
            let set = match (item, end) {
                (ClassItem::Literal(code), None) => self.translate_range(scanner, code, None)?,
                (ClassItem::Set(set), _) if end.is_none() || Self::DASH_MAY_FOLLOW_SET => set,
                (item, end) => {
                    scanner.position += 2;
                    match (item, end.map(|c| self.parse_range_end(scanner, c)).transpose()?) {
                        (ClassItem::Literal(first), Some(ClassItem::Literal(last))) => {
                            self.translate_range(scanner, first, Some(last))?
                        }
                        _ => return Err(range_endpoint_error(scanner)),
                    }
                }
            };
            scanner.charge_class(&set)?;
            ranges.extend(set.ranges());
        }
        scanner.item_start = open_position;
        Ok(complement_if(negated, ClassUnicode::new(ranges)))
    }
}

fn unclosed_class_error(scanner: &mut Scanner, open_position: usize) -> PatternError {
    (scanner.item_start, scanner.position) = (open_position, open_position + 1);
    scanner
        .invalid_error("unclosed character class")
        .with_help(r"add `]`, or write \[ to match a bracket")
}

fn range_endpoint_error(scanner: &Scanner) -> PatternError {
    scanner
        .invalid_error("each endpoint of a range must be a single character")
        .with_help(r"write \- to match a hyphen")
}

fn missing_operand_error(scanner: &Scanner, operand: Operand) -> PatternError {
    match operand {
        Operand::Repeat => scanner
            .invalid_error("a quantifier cannot follow another quantifier")
            .with_help("enclose the first repetition in a group, as in (?:a+)*"),
        _ => scanner
            .invalid_error("quantifier has no operand")
            .with_help("escape the character with a backslash to match it literally"),
    }
}

fn unknown_group_error(scanner: &Scanner) -> PatternError {
    scanner.invalid_error("unknown group type or flag in this dialect")
}

fn unknown_property_error(scanner: &Scanner) -> PatternError {
    scanner.invalid_error("unknown Unicode property in this dialect")
}

fn named_character_error(scanner: &Scanner) -> PatternError {
    scanner
        .unsupported_error("named characters are not supported")
        .with_help(r"write the character itself, or its code point as in \u00E9")
}

fn backtracking_error(construct: &str) -> PatternError {
    let message = format!("{construct} is not supported, because the matcher does not backtrack");
    PatternError::new(ErrorKind::Unsupported, message)
}

fn atomic_group_error(scanner: &Scanner) -> PatternError {
    scanner
        .locate_error(backtracking_error("an atomic group"))
        .with_help("use a non-capturing group, (?:...)")
}
