//! Java's bracketed classes, which support nesting and intersection.

use regex_syntax::hir::ClassUnicode;

use super::Java;
use crate::syntax::code_points::{LAST_IN_BMP, complement_if};
use crate::syntax::perl::scanner::{Result, Scanner};
use crate::syntax::perl::{ClassItem, Grammar, range_endpoint_error, unclosed_class_error};
use crate::syntax::unicode::CaseFolding;
use crate::{PatternError, limits};

const FIRST_SURROGATE: u32 = 0xD800;
const LAST_SURROGATE: u32 = 0xDFFF;
const VERTICAL_TAB: u32 = 0x0B;

impl Java {
    /// Parses a class whose `[` is already consumed, including its `]`.
    pub(super) fn parse_bracketed(
        &mut self,
        scanner: &mut Scanner,
        depth: u32,
    ) -> Result<ClassUnicode> {
        let open_position = scanner.position - 1;
        let negated = scanner.peek_raw(0) == Some('^') && scanner.consume_char('^');
        self.steps_by_code_point |= negated;
        let set = self.parse_items(scanner, open_position, depth)?;
        scanner.next();
        scanner.item_start = open_position;
        Ok(complement_if(negated, set))
    }

    /// Parses the items before the `]` of the class that starts at `open_position`.
    fn parse_items(
        &mut self,
        scanner: &mut Scanner,
        open_position: usize,
        depth: u32,
    ) -> Result<ClassUnicode> {
        if depth == limits::MAX_NESTING_DEPTH {
            return Err(scanner.locate_error(PatternError::limit_exceeded(
                "the nesting depth",
                limits::MAX_NESTING_DEPTH,
            )));
        }
        let mut ranges: Option<Vec<_>> = None;
        loop {
            let Some(c) = scanner.peek() else {
                return Err(unclosed_class_error(scanner, open_position));
            };
            if let Some(ranges) = ranges.take_if(|_| c == ']') {
                return Ok(ClassUnicode::new(ranges));
            }
            scanner.item_start = scanner.position;
            scanner.position += 1;
            let set = match c {
                '[' => self.parse_bracketed(scanner, depth + 1)?,
                '&' if scanner.consume_char('&') => {
                    let mut set = self.parse_right_operand(scanner, open_position, depth)?;
                    ranges
                        .take()
                        .into_iter()
                        .for_each(|left| set.intersect(&ClassUnicode::new(left)));
                    set
                }
                '&' if scanner.position > scanner.item_start + 1 => {
                    return Err(ampersand_error(scanner));
                }
                _ => self.parse_range(scanner, c)?,
            };
            scanner.charge_class(&set)?;
            ranges.get_or_insert_default().extend(set.ranges());
        }
    }

    /// Parses the right operand of `&&`: bracketed classes, optionally followed by all remaining
    /// items.
    fn parse_right_operand(
        &mut self,
        scanner: &mut Scanner,
        open_position: usize,
        depth: u32,
    ) -> Result<ClassUnicode> {
        let mut ranges: Option<Vec<_>> = None;
        loop {
            let set = match scanner.peek() {
                Some('[') if scanner.consume_char('[') => {
                    self.parse_bracketed(scanner, depth + 1)?
                }
                Some('&') if scanner.peek_raw(1) != Some('&') => {
                    return Err(ampersand_error(scanner));
                }
                Some(']' | '&') => {
                    return ranges.map(ClassUnicode::new).ok_or_else(|| ampersand_error(scanner));
                }
                _ => self.parse_items(scanner, open_position, depth + 1)?,
            };
            scanner.charge_class(&set)?;
            ranges.get_or_insert_default().extend(set.ranges());
        }
    }

    /// Parses the item or range that starts with `c`, which is already consumed.
    fn parse_range(&mut self, scanner: &mut Scanner, c: char) -> Result<ClassUnicode> {
        let starts_range = scanner.peek_raw(1) == Some('-');
        let first = match self.parse_item(scanner, c, starts_range)? {
            ClassItem::Literal(first) => first,
            ClassItem::Set(set) => return Ok(set),
        };
        if scanner.peek() != Some('-') || matches!(scanner.peek_raw(1), None | Some('[' | ']')) {
            let previous_setting = self.steps_by_code_point;
            let set = self.translate_literal(scanner, first, true)?;
            // Java stores characters that fold within Latin-1 in a bitmap, which does not make the
            // search advance by code points.
            if set.iter().all(|range| range.end() <= 'ÿ') && first <= 0xFF {
                self.steps_by_code_point = previous_setting;
            }
            return Ok(set);
        }
        scanner.position += 1;
        let end = scanner.next().map(|c| self.parse_item(scanner, c, true)).transpose()?;
        let Some(ClassItem::Literal(last)) = end else { return Err(range_endpoint_error(scanner)) };
        let has_surrogates = first <= LAST_SURROGATE && last >= FIRST_SURROGATE;
        self.steps_by_code_point |=
            scanner.flags.ignore_case || has_surrogates || last > LAST_IN_BMP;
        scanner.fold_range(first, last, CaseFolding::java)
    }

    fn parse_item(&mut self, scanner: &mut Scanner, c: char, in_range: bool) -> Result<ClassItem> {
        if c != '\\' {
            return Ok(ClassItem::Literal(c.into()));
        }
        match scanner.read_escaped_char()? {
            'v' if in_range => Ok(ClassItem::Literal(VERTICAL_TAB)),
            c => self.parse_escaped_item(scanner, c),
        }
    }
}

fn ampersand_error(scanner: &Scanner) -> PatternError {
    scanner
        .unsupported_error("the meaning of `&` at this position is not well defined in Java")
        .with_help(r"put a class on each side of `&&`, or write \& to match an ampersand")
}
