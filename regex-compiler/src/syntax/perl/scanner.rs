//! Reads a pattern one character at a time, and creates errors with spans.

use regex_syntax::hir::ClassUnicode;

use crate::syntax::budget::Budget;
use crate::syntax::code_points::{from_ranges, to_class};
use crate::syntax::unicode::CaseFolding;
use crate::{ErrorKind, Expr, PatternError, Subject};

pub(super) type Result<T> = std::result::Result<T, PatternError>;

/// The flags that are in effect at a position in a pattern.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Flags {
    pub ignore_case: bool,
    pub multi_line: bool,
    pub dot_all: bool,
    /// Whitespace and comments are ignored between items.
    pub verbose: bool,
    /// Whitespace and comments are ignored almost everywhere, including in classes and escapes.
    pub ignore_whitespace: bool,
    /// `\d`, `\s` and `\w` include non-ASCII characters.
    pub unicode_classes: bool,
    /// Case folding includes non-ASCII characters.
    pub unicode_case: bool,
    /// Characters other than `\n` also terminate a line.
    pub unicode_lines: bool,
}

pub(super) struct Scanner<'p> {
    text: &'p str,
    /// The code units that the engine parses, each with the byte offset of its source character in
    /// `text`.
    units: Vec<(char, usize)>,
    /// The index of the next unit.
    pub position: usize,
    /// The index of the first unit of the current item, where the span of an error starts.
    pub item_start: usize,
    pub flags: Flags,
    pub subject: Subject,
    budget: Budget,
}

impl<'p> Scanner<'p> {
    /// Creates a scanner over the characters of `text` or, for a binary column, its bytes.
    pub fn new(text: &'p str, flags: Flags, subject: Subject) -> Self {
        let units = match subject {
            Subject::Text => text.char_indices().map(|(offset, c)| (c, offset)).collect(),
            Subject::Binary => {
                let bytes = text.bytes().enumerate();
                bytes
                    .map(|(offset, byte)| (byte.into(), text.floor_char_boundary(offset)))
                    .collect()
            }
        };
        Self::from_units(text, units, flags, subject)
    }

    pub fn from_units(
        text: &'p str,
        units: Vec<(char, usize)>,
        flags: Flags,
        subject: Subject,
    ) -> Self {
        Self { text, units, position: 0, item_start: 0, flags, subject, budget: Budget::default() }
    }

    /// Returns the unconsumed units, including whitespace and comments.
    pub fn remaining_units(&self) -> impl Iterator<Item = char> {
        self.units[self.position..].iter().map(|&(c, _)| c)
    }

    /// Returns the unit at `distance` after the next unit, without skipping whitespace or comments.
    pub fn peek_raw(&self, distance: usize) -> Option<char> {
        self.units.get(self.position + distance).map(|&(c, _)| c)
    }

    pub fn next_raw(&mut self) -> Option<char> {
        self.peek_raw(0).inspect(|_| self.position += 1)
    }

    pub fn peek(&mut self) -> Option<char> {
        let mut in_comment = false;
        while let Some(c) = self.peek_raw(0).filter(|_| self.flags.ignore_whitespace) {
            let ends_line = match c {
                '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => self.flags.unicode_lines,
                _ => c == '\n' || c == '\0',
            };
            in_comment = c == '#' || (in_comment && !ends_line);
            if !in_comment && !is_space(c) {
                break;
            }
            self.position += 1;
        }
        self.peek_raw(0)
    }

    pub fn next(&mut self) -> Option<char> {
        self.next_if(|_| true)
    }

    pub fn next_if(&mut self, predicate: impl FnOnce(char) -> bool) -> Option<char> {
        self.peek().filter(|&c| predicate(c)).inspect(|_| self.position += 1)
    }

    /// Consumes the next unit if it equals `expected`, and returns whether it did.
    pub fn consume_char(&mut self, expected: char) -> bool {
        self.next_if(|c| c == expected).is_some()
    }

    /// Consumes the input up to and including `terminator`, and returns the text before it.
    pub fn read_until(&mut self, terminator: char) -> Result<String> {
        let text: String = self.remaining_units().take_while(|&c| c != terminator).collect();
        self.position += text.chars().count();
        self.next_raw()
            .map(|_| text)
            .ok_or_else(|| self.invalid_error(format!("missing `{terminator}`")))
    }

    /// Consumes up to `max_count` digits, and returns their value and their count.
    pub fn read_digits(&mut self, radix: u32, max_count: usize) -> (u32, usize) {
        let digits = std::iter::from_fn(|| self.next_if(|c| c.is_digit(radix))?.to_digit(radix));
        digits.take(max_count).fold((0, 0), |(value, count), digit| {
            (value.saturating_mul(radix).saturating_add(digit), count + 1)
        })
    }

    /// Consumes a decimal number, if one follows.
    pub fn read_decimal(&mut self) -> Option<u32> {
        let (value, digit_count) = self.read_digits(10, usize::MAX);
        (digit_count > 0).then_some(value)
    }

    /// Consumes a code point of exactly `digit_count` hexadecimal digits.
    pub fn read_hex(&mut self, digit_count: usize) -> Result<u32> {
        match self.read_digits(16, digit_count) {
            (code, actual_count) if actual_count == digit_count => self.check_code_point(code),
            _ => Err(self
                .invalid_error(format!("this escape requires {digit_count} hexadecimal digits"))),
        }
    }

    /// Consumes the operand of `\x`: two hexadecimal digits, or any number of digits in braces.
    pub fn read_hex_escape(&mut self) -> Result<u32> {
        if !self.consume_char('{') {
            return self.read_hex(2);
        }
        match self.read_digits(16, usize::MAX) {
            (code, 1..) if self.consume_char('}') => self.check_code_point(code),
            _ => Err(self.invalid_error("this escape requires hexadecimal digits followed by `}`")),
        }
    }

    /// Returns `code`, or an error if it exceeds the maximum for the value type of the column.
    pub fn check_code_point(&self, code: u32) -> Result<u32> {
        match self.subject {
            Subject::Text if code > char::MAX.into() => {
                Err(self.invalid_error("code point exceeds the maximum of U+10FFFF"))
            }
            Subject::Binary if code > 0xFF => {
                Err(self.invalid_error("code point exceeds 0xFF, the maximum for a binary column"))
            }
            _ => Ok(code),
        }
    }

    /// Consumes the character after a backslash.
    pub fn read_escaped_char(&mut self) -> Result<char> {
        self.next_raw().ok_or_else(|| {
            self.invalid_error("the pattern ends with an incomplete escape")
                .with_help(r"write \\ to match a backslash")
        })
    }

    /// Returns an expression that matches one character or byte of `set`.
    pub fn build_class_expr(&self, set: &ClassUnicode) -> Expr {
        Expr::class(to_class(set, self.subject))
    }

    /// Returns the set from `first` to `last`, or an error if `first` is greater than `last`.
    pub fn build_range(&self, first: u32, last: u32) -> Result<ClassUnicode> {
        match first <= last {
            true => Ok(from_ranges([first..=last])),
            false => Err(self.invalid_error("the start of the range is greater than its end")),
        }
    }

    /// Returns the characters that `set` matches under the current flags. `unicode_folding` returns
    /// the engine's non-ASCII case folding.
    pub fn fold_case(
        &self,
        set: ClassUnicode,
        unicode_folding: fn() -> &'static CaseFolding,
    ) -> ClassUnicode {
        match self.flags {
            Flags { ignore_case: false, .. } => set,
            Flags { unicode_case: false, .. } => CaseFolding::ascii().fold_set(&set),
            _ => unicode_folding().fold_set(&set),
        }
    }

    /// Returns the characters that the range from `first` to `last` matches under the current
    /// flags.
    pub fn fold_range(
        &mut self,
        first: u32,
        last: u32,
        unicode_folding: fn() -> &'static CaseFolding,
    ) -> Result<ClassUnicode> {
        let set = self.build_range(first, last)?;
        self.charge_folding((last - first) as usize)?;
        Ok(self.fold_case(set, unicode_folding))
    }

    /// Charges the cost of case-folding `char_count` characters if `ignore_case` is set.
    pub fn charge_folding(&mut self, char_count: usize) -> Result<()> {
        let step_count =
            if self.flags.ignore_case { CaseFolding::estimate_steps(char_count) } else { 0 };
        self.charge_budget(|budget| budget.charge_steps(step_count))
    }

    /// Charges the cost of `set`, which becomes a class or a part of one.
    pub fn charge_class(&mut self, set: &ClassUnicode) -> Result<()> {
        self.charge_budget(|budget| budget.charge_class(set.ranges().len()))
    }

    /// Calls `action` with the budget of the pattern, and locates any error at the current item.
    pub fn charge_budget(&mut self, action: impl FnOnce(&mut Budget) -> Result<()>) -> Result<()> {
        action(&mut self.budget).map_err(|error| self.locate_error(error))
    }

    /// Sets the span of `error` to the current item.
    pub fn locate_error(&self, error: PatternError) -> PatternError {
        let get_offset =
            |index: usize| self.units.get(index).map_or(self.text.len(), |&(_, offset)| offset);
        let last_offset = get_offset(self.position.saturating_sub(1).max(self.item_start));
        error.with_span(
            self.text,
            get_offset(self.item_start)..self.text.ceil_char_boundary(last_offset + 1),
        )
    }

    pub fn invalid_error(&self, message: impl Into<String>) -> PatternError {
        self.locate_error(PatternError::new(ErrorKind::Invalid, message))
    }

    pub fn unsupported_error(&self, message: impl Into<String>) -> PatternError {
        self.locate_error(PatternError::new(ErrorKind::Unsupported, message))
    }

    pub fn unknown_escape_error(&self) -> PatternError {
        self.invalid_error("unknown escape sequence for this dialect and context")
    }
}

pub(super) fn is_space(c: char) -> bool {
    matches!(c, '\t'..='\r' | ' ')
}

/// Returns the control character of the escape `\a`, `\f`, `\n`, `\r`, `\t` or `\v`.
pub(super) fn decode_control_escape(letter: char) -> Option<u32> {
    Some(match letter {
        'a' => 0x07,
        't' => 0x09,
        'n' => 0x0A,
        'v' => 0x0B,
        'f' => 0x0C,
        'r' => 0x0D,
        _ => return None,
    })
}
