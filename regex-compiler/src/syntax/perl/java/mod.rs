//! The `java.util.regex` dialect of Java 17.

mod anchors;
mod blocks;
mod class;
mod properties;
mod surrogates;

use std::collections::HashSet;

use regex_syntax::hir::ClassUnicode;

use super::scanner::{Flags, Result, Scanner, decode_control_escape};
use super::{
    Atom, ClassItem, Grammar, GroupOpener, Operand, Piece, RepeatBounds, atomic_group_error,
    missing_operand_error, named_character_error, parser, unknown_group_error,
};
use crate::syntax::code_points::{
    LAST_IN_BMP, complement, complement_if, from_ranges, parse_ranges,
};
use crate::syntax::unicode::{CaseFolding, UNICODE_13};
use crate::syntax::{back_reference_error, look_around_error};
use crate::{ErrorKind, Expr, Mode, PatternError, Subject};

pub(in crate::syntax) fn translate_pattern(
    text: &str,
    ignore_case: bool,
    mode: Mode,
    subject: Subject,
) -> Result<Expr> {
    if subject == Subject::Binary {
        let message = "the Java dialect requires a text column, but the column is binary";
        return Err(PatternError::new(ErrorKind::Unsupported, message)
            .with_span(text, 0..text.len())
            .with_help("use the `rust`, `re2` or `python` dialect, or cast the column to text"));
    }
    let flags = Flags { ignore_case, unicode_lines: true, ..Flags::default() };
    let create_scanner = || Scanner::from_units(text, expand_quotes(text), flags, subject);
    let has_supplementary_char = text.chars().any(|c| u32::from(c) > LAST_IN_BMP);
    let mut java = Java { steps_by_code_point: has_supplementary_char, ..Java::default() };
    let expr = parser::parse_pattern(&mut java, create_scanner())?;
    let may_split_pair = mode == Mode::Search && !java.steps_by_code_point;
    if may_split_pair && java.has_non_boundary && surrogates::may_start_inside_pair(&expr) {
        return parser::parse_pattern(
            &mut Java { models_surrogates: true, ..Java::default() },
            create_scanner(),
        );
    }
    Ok(expr)
}

#[derive(Default)]
struct Java {
    group_names: HashSet<String>,
    /// Whether the pattern contains `\B`.
    has_non_boundary: bool,
    /// Whether the pattern contains a construct that makes Java advance the search by code points,
    /// so that a match cannot start inside a surrogate pair.
    steps_by_code_point: bool,
    /// Whether to model matches that start inside a surrogate pair. See [`surrogates`].
    models_surrogates: bool,
}

/// Replaces `\Q...\E` with escapes. Java does this before parsing, so quoting also applies in
/// classes.
fn expand_quotes(text: &str) -> Vec<(char, usize)> {
    let mut units = Vec::new();
    let mut chars = text.char_indices().peekable();
    // The byte offset of the first quoted character, while inside a quote.
    let mut quote_start = None;
    while let Some((offset, c)) = chars.next() {
        let mut is_escape = |letter| c == '\\' && chars.next_if(|&(_, c)| c == letter).is_some();
        let prefix = match quote_start {
            None if is_escape('Q') => {
                quote_start = Some(offset + 2);
                continue;
            }
            Some(_) if is_escape('E') => {
                quote_start = None;
                continue;
            }
            // A leading digit is hex-escaped so that it cannot extend an escape that precedes the
            // quote.
            Some(first) if offset == first && c.is_ascii_digit() => r"\x3",
            Some(_) if c.is_ascii() && !c.is_ascii_alphanumeric() => r"\",
            _ => "",
        };
        units.extend(prefix.chars().chain([c]).map(|c| (c, offset)));
        if quote_start.is_none() && c == '\\' {
            units.extend(chars.next().map(|(offset, c)| (c, offset)));
        }
    }
    units
}

impl Grammar for Java {
    const HAS_POSSESSIVE_QUANTIFIERS: bool = true;

    fn parse_bounds(&mut self, scanner: &mut Scanner) -> Result<Option<RepeatBounds>> {
        let min =
            scanner.peek_raw(0).filter(char::is_ascii_digit).and_then(|_| scanner.read_decimal());
        let max = if scanner.consume_char(',') { scanner.read_decimal() } else { min };
        match min {
            Some(min) if scanner.consume_char('}') => {
                match i32::try_from(max.unwrap_or(min)) {
                    Ok(_) => Ok(Some((min, max))),
                    Err(_) => Err(scanner
                        .invalid_error("repetition count exceeds Java's maximum of 2147483647")),
                }
            }
            _ => Err(scanner
                .invalid_error("repetition bounds must have the form {n}, {n,} or {n,m}")
                .with_help(r"write \{ to match a brace")),
        }
    }

    fn check_operand(
        &mut self,
        scanner: &Scanner,
        operand: Operand,
        operator: char,
    ) -> Result<bool> {
        match operand {
            Operand::Assertion | Operand::Other => Ok(true),
            _ if operator == '{' => Ok(false),
            _ => Err(missing_operand_error(scanner, operand)),
        }
    }

    fn check_repetition(
        &mut self,
        scanner: &Scanner,
        body: &Piece,
        bounds: RepeatBounds,
    ) -> Result<()> {
        if body.has_line_break && !body.has_alternatives && bounds != (0, Some(1)) {
            return Err(scanner
                .unsupported_error(
                    r"Java does not backtrack into a `\R` in a repeated group without alternatives",
                )
                .with_help(r"write (?:\r\n|\v) for the `\R`"));
        }
        let expr = &body.expr;
        let is_conditionally_empty = || expr.may_match_empty() && !expr.always_matches_empty();
        if bounds.0 > 1 && is_conditionally_empty() && !expr.is_zero_width() {
            return Err(scanner
                .unsupported_error(
                    "Java ends this repetition early when an iteration matches only an assertion",
                )
                .with_help("move the assertion out of the group, or unroll the repetition"));
        }
        Ok(())
    }

    fn parse_group_opener(&mut self, scanner: &mut Scanner) -> Result<GroupOpener> {
        if !scanner.consume_char('?') {
            return Ok(GroupOpener::Group);
        }
        match scanner.next_raw() {
            Some('=' | '!') => Err(scanner.locate_error(look_around_error(ErrorKind::Unsupported))),
            Some('<') if scanner.consume_char('=') || scanner.consume_char('!') => {
                Err(scanner.locate_error(look_around_error(ErrorKind::Unsupported)))
            }
            Some('<') => match self.group_names.insert(read_group_name(scanner)?) {
                true => Ok(GroupOpener::Group),
                false => Err(scanner.invalid_error("duplicate group name")),
            },
            Some('>') => Err(atomic_group_error(scanner)),
            Some('P') => {
                Err(unknown_group_error(scanner).with_help("a named group is (?<name>...) in Java"))
            }
            Some(_) => {
                scanner.position -= 1;
                parse_flags(scanner)
            }
            None => Err(unknown_group_error(scanner)),
        }
    }

    fn parse_escape(&mut self, scanner: &mut Scanner) -> Result<Atom> {
        let create_grapheme_error =
            |scanner: &Scanner| scanner.unsupported_error("grapheme clusters are not supported");
        Ok(match scanner.read_escaped_char()? {
            // `\G` is the end of the previous match, which is the start of the row in the first
            // search.
            'A' | 'G' => Atom::Assertion(Expr::Start),
            'z' => Atom::Assertion(Expr::END),
            'Z' => Atom::Assertion(anchors::assert_line_end(scanner.flags, false)),
            'b' if scanner.peek() == Some('{') && scanner.peek_raw(1) == Some('g') => {
                return Err(create_grapheme_error(scanner));
            }
            'b' => Atom::Assertion(anchors::assert_word_boundary(scanner.flags, false)),
            'B' => {
                self.has_non_boundary = true;
                let inside_pair = self.models_surrogates.then(surrogates::assert_inside_pair);
                let between_characters = anchors::assert_word_boundary(scanner.flags, true);
                Atom::Assertion(Expr::alternation(
                    inside_pair.into_iter().chain([between_characters]),
                ))
            }
            'R' => {
                let is_repeated = matches!(scanner.peek(), Some('?' | '*' | '+' | '{'));
                let piece = anchors::match_line_break(is_repeated).into();
                Atom::Piece(Piece { has_line_break: !is_repeated, ..piece })
            }
            'X' => return Err(create_grapheme_error(scanner)),
            'k' if scanner.consume_char('<')
                && self.group_names.contains(&read_group_name(scanner)?) =>
            {
                return Err(scanner.locate_error(back_reference_error(ErrorKind::Unsupported)));
            }
            'k' => return Err(scanner.invalid_error("unknown group name")),
            '1'..='9' => {
                return Err(scanner.locate_error(back_reference_error(ErrorKind::Unsupported)));
            }
            c => match self.parse_escaped_item(scanner, c)? {
                ClassItem::Literal(code) if char::from_u32(code).is_none() => {
                    return Err(scanner.unsupported_error("an unpaired surrogate is not supported"));
                }
                item => item.into(),
            },
        })
    }

    fn parse_class(&mut self, scanner: &mut Scanner) -> Result<ClassUnicode> {
        self.parse_bracketed(scanner, 0)
    }

    fn translate_literal(
        &mut self,
        scanner: &Scanner,
        code: u32,
        is_standalone: bool,
    ) -> Result<ClassUnicode> {
        let mut set = from_ranges([code..=code]);
        self.steps_by_code_point |=
            is_standalone && (code > LAST_IN_BMP || set.ranges().is_empty());
        if let Some(c) =
            char::from_u32(code).filter(|_| scanner.flags.ignore_case && scanner.flags.unicode_case)
        {
            let uppercase = UNICODE_13.to_simple_uppercase(c);
            let lowercase = UNICODE_13.to_simple_lowercase(uppercase);
            // Java treats a standalone `ß` as uncased.
            if is_standalone && uppercase == lowercase {
                return Ok(set);
            }
            self.steps_by_code_point |= is_standalone;
            set = from_ranges([lowercase.into()..=lowercase.into()]);
        }
        Ok(scanner.fold_case(set, CaseFolding::java))
    }

    fn translate_dot(&mut self, scanner: &Scanner) -> Expr {
        let line_terminators =
            if scanner.flags.dot_all { "" } else { anchors::get_line_terminators(scanner.flags) };
        let dot = scanner.build_class_expr(&complement(parse_ranges(line_terminators)));
        match self.models_surrogates && self.has_non_boundary {
            true => Expr::alternation([dot, surrogates::match_low_surrogate()]),
            false => dot,
        }
    }

    fn translate_caret(&mut self, scanner: &Scanner) -> Expr {
        if scanner.flags.multi_line {
            anchors::assert_line_start(scanner.flags)
        } else {
            Expr::Start
        }
    }

    fn translate_dollar(&mut self, scanner: &Scanner) -> Expr {
        anchors::assert_line_end(scanner.flags, scanner.flags.multi_line)
    }
}

impl Java {
    /// Parses an escape that is valid in a class.
    fn parse_escaped_item(&mut self, scanner: &mut Scanner, c: char) -> Result<ClassItem> {
        let code = match c {
            'd' | 's' | 'w' | 'h' | 'v' | 'D' | 'S' | 'W' | 'H' | 'V' | 'p' | 'P' => {
                let named_class = match c.to_ascii_lowercase() {
                    'p' => properties::parse_property(scanner)?,
                    letter => properties::translate_shorthand(letter, scanner.flags),
                };
                self.steps_by_code_point |= c.is_uppercase() || named_class.is_unicode;
                return Ok(ClassItem::Set(complement_if(c.is_uppercase(), named_class.set)));
            }
            '0' => {
                let max_digit_count = if matches!(scanner.peek(), Some('0'..='3')) { 3 } else { 2 };
                match scanner.read_digits(8, max_digit_count) {
                    (_, 0) => {
                        return Err(scanner.invalid_error(r"`\0` must be followed by octal digits"));
                    }
                    (code, _) => code,
                }
            }
            'c' => u32::from(scanner.next().ok_or_else(|| scanner.unknown_escape_error())?) ^ 0x40,
            'e' => 0x1B,
            'x' => scanner.read_hex_escape()?,
            'u' => read_utf16_escape(scanner)?,
            'N' if scanner.consume_char('{') => return Err(named_character_error(scanner)),
            _ if let Some(code) = decode_control_escape(c) => code,
            _ if c.is_ascii_alphanumeric() => return Err(scanner.unknown_escape_error()),
            _ => c.into(),
        };
        Ok(ClassItem::Literal(code))
    }
}

/// Consumes the operand of `\u`, and a second `\u` escape if the two form a surrogate pair.
fn read_utf16_escape(scanner: &mut Scanner) -> Result<u32> {
    let first = scanner.read_hex(4)?;
    let after_first = scanner.position;
    if char::from_u32(first).is_none() && scanner.consume_char('\\') && scanner.consume_char('u') {
        let pair = [first, scanner.read_hex(4)?].map(|unit| unit as u16);
        if let Some(Ok(c)) = char::decode_utf16(pair).next() {
            return Ok(c.into());
        }
    }
    scanner.position = after_first;
    Ok(first)
}

fn read_group_name(scanner: &mut Scanner) -> Result<String> {
    let name: String =
        std::iter::from_fn(|| scanner.next_if(|c| c.is_ascii_alphanumeric())).collect();
    match name.starts_with(char::is_alphabetic) && scanner.consume_char('>') {
        true => Ok(name),
        false => Err(scanner.invalid_error(
            "a group name must be an ASCII letter followed by letters or digits, and end with `>`",
        )),
    }
}

fn parse_flags(scanner: &mut Scanner) -> Result<GroupOpener> {
    let mut enable = true;
    loop {
        match scanner.next() {
            Some('i') => scanner.flags.ignore_case = enable,
            Some('m') => scanner.flags.multi_line = enable,
            Some('s') => scanner.flags.dot_all = enable,
            Some('x') => scanner.flags.ignore_whitespace = enable,
            Some('d') => scanner.flags.unicode_lines = !enable,
            Some('u') => scanner.flags.unicode_case = enable,
            Some('U') => {
                (scanner.flags.unicode_classes, scanner.flags.unicode_case) = (enable, enable)
            }
            Some('c') if enable => {
                return Err(scanner.unsupported_error("canonical equivalence is not supported"));
            }
            Some('c') => {}
            Some('-') if enable => enable = false,
            Some(':') => return Ok(GroupOpener::Group),
            Some(')') => return Ok(GroupOpener::Flags),
            _ => return Err(unknown_group_error(scanner)),
        }
    }
}
