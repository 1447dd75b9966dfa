//! RE2 as configured by pyarrow: UTF-8 for text columns, and Latin-1 for binary columns.

use std::sync::LazyLock;

use regex_syntax::hir::ClassUnicode;

use super::scanner::{Flags, Result, Scanner, decode_control_escape};
use super::{
    Atom, ClassItem, FlatClasses, Grammar, GroupOpener, Operand, Piece, RepeatBounds,
    missing_operand_error, parser, unknown_group_error, unknown_property_error,
};
use crate::expr::{ByteSet, Class};
use crate::syntax::assertion::{ASCII_WORD, WordAssertions};
use crate::syntax::code_points::{
    complement_if, contains, find_posix_class, from_ranges, get_all_code_points,
    get_ascii_shorthand, parse_ranges,
};
use crate::syntax::unicode::{CATEGORIES, CaseFolding, SCRIPTS, UNICODE_15_1};
use crate::syntax::{back_reference_error, look_around_error};
use crate::{ErrorKind, Expr, Subject};

/// RE2's maximum for a repetition count, and for the product of nested counts.
const MAX_COPY_COUNT: u32 = 1000;

static NAME_CHARS: LazyLock<ClassUnicode> =
    LazyLock::new(|| UNICODE_15_1.union_properties(&["L", "Nl", "Mn", "Mc", "Nd", "Pc"]));

pub(in crate::syntax) fn translate_pattern(
    text: &str,
    ignore_case: bool,
    subject: Subject,
) -> Result<Expr> {
    let flags = Flags { ignore_case, unicode_case: subject == Subject::Text, ..Flags::default() };
    parser::parse_pattern(
        &mut Re2 { may_have_posix_class: true },
        Scanner::new(text, flags, subject),
    )
}

struct Re2 {
    /// Cleared once a search finds no `:]` in the remainder of the pattern.
    may_have_posix_class: bool,
}

impl Grammar for Re2 {
    const HAS_POSSESSIVE_QUANTIFIERS: bool = false;
    const QUANTIFIER_SKIPS_FLAGS: bool = true;

    fn parse_bounds(&mut self, scanner: &mut Scanner) -> Result<Option<RepeatBounds>> {
        // If a count has a leading zero or ten digits, RE2 treats the braces as literals.
        let read_count = |scanner: &mut Scanner| match (scanner.peek(), scanner.read_digits(10, 10))
        {
            (_, (count, 1)) | (Some('1'..='9'), (count, ..10)) => Some(count),
            _ => None,
        };
        let mut read_bounds = || {
            let min = read_count(scanner)?;
            let max = match scanner.consume_char(',') {
                true if scanner.peek() == Some('}') => None,
                true => Some(read_count(scanner)?),
                false => Some(min),
            };
            scanner.consume_char('}').then_some((min, max))
        };
        Ok(read_bounds())
    }

    fn check_operand(&mut self, scanner: &Scanner, operand: Operand, _: char) -> Result<bool> {
        match operand {
            Operand::Nothing | Operand::Repeat => Err(missing_operand_error(scanner, operand)),
            Operand::Assertion | Operand::Other => Ok(true),
        }
    }

    fn check_repetition(
        &mut self,
        scanner: &Scanner,
        body: &Piece,
        (min, max): RepeatBounds,
    ) -> Result<()> {
        if body.copy_count.saturating_mul(max.unwrap_or(min)) <= MAX_COPY_COUNT {
            return Ok(());
        }
        Err(scanner
            .invalid_error(format!(
                "a count or product of nested counts exceeds the RE2 limit of {MAX_COPY_COUNT}"
            ))
            .with_help("reduce the counts, or use the `rust` dialect"))
    }

    fn parse_group_opener(&mut self, scanner: &mut Scanner) -> Result<GroupOpener> {
        if !scanner.consume_char('?') {
            return Ok(GroupOpener::Group);
        }
        let (is_python_style, has_angle) = (scanner.consume_char('P'), scanner.consume_char('<'));
        if !is_python_style && (scanner.consume_char('=') || scanner.consume_char('!')) {
            return Err(scanner.locate_error(look_around_error(ErrorKind::Invalid)));
        }
        if has_angle {
            let name = scanner.read_until('>')?;
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || contains(&NAME_CHARS, c);
            return match !name.is_empty() && name.chars().all(is_allowed) {
                true => Ok(GroupOpener::Group),
                false => {
                    Err(scanner
                        .invalid_error("a group name must consist of letters, digits and `_`"))
                }
            };
        }
        if is_python_style {
            return Err(unknown_group_error(scanner));
        }
        let (mut enable, mut needs_flag) = (true, false);
        loop {
            let c = scanner.next();
            match c {
                Some('i') => scanner.flags.ignore_case = enable,
                Some('m') => scanner.flags.multi_line = enable,
                Some('s') => scanner.flags.dot_all = enable,
                Some('U') => {}
                Some('-') if enable => enable = false,
                Some(':') if !needs_flag => return Ok(GroupOpener::Group),
                Some(')') if !needs_flag => return Ok(GroupOpener::Flags),
                _ => return Err(unknown_group_error(scanner)),
            }
            needs_flag = c == Some('-');
        }
    }

    fn parse_escape(&mut self, scanner: &mut Scanner) -> Result<Atom> {
        Ok(match scanner.read_escaped_char()? {
            'A' => Atom::Assertion(Expr::Start),
            'z' => Atom::Assertion(Expr::END),
            'b' => {
                Atom::Assertion(WordAssertions::new(&ASCII_WORD, scanner.subject).assert_boundary())
            }
            // RE2 inspects bytes, so `\B` also matches inside a character.
            'B' => Atom::Assertion(
                WordAssertions::new(&ASCII_WORD, Subject::Binary).assert_non_boundary(),
            ),
            'C' => Atom::Piece(Expr::Class(Class::from_bytes(ByteSet::ALL)).into()),
            'Q' => Atom::Quoted(read_quoted(scanner)),
            c => parse_escaped_item(scanner, c)?.into(),
        })
    }

    fn parse_class(&mut self, scanner: &mut Scanner) -> Result<ClassUnicode> {
        self.parse_flat_class(scanner)
    }

    fn translate_literal(&mut self, scanner: &Scanner, code: u32, _: bool) -> Result<ClassUnicode> {
        Ok(scanner.fold_case(from_ranges([code..=code]), CaseFolding::re2))
    }

    fn translate_dollar(&mut self, scanner: &Scanner) -> Expr {
        if scanner.flags.multi_line { super::assert_line_end(true) } else { Expr::END }
    }
}

impl FlatClasses for Re2 {
    const DASH_MAY_FOLLOW_SET: bool = true;

    fn parse_item(&mut self, scanner: &mut Scanner, first: char, _: bool) -> Result<ClassItem> {
        if first == '[' && scanner.peek() == Some(':') && self.may_have_posix_class {
            let end = scanner
                .remaining_units()
                .zip(scanner.remaining_units().skip(1))
                .skip(1)
                .position(|pair| pair == (':', ']'));
            self.may_have_posix_class = end.is_some();
            if let Some(length) = end {
                let name: String = scanner.remaining_units().skip(1).take(length).collect();
                scanner.position += length + 3;
                let create_error = || scanner.invalid_error("unknown POSIX class");
                return resolve_named_set(scanner, &name, false, find_posix_class)
                    .ok_or_else(create_error);
            }
        }
        self.parse_range_end(scanner, first)
    }

    fn parse_range_end(&mut self, scanner: &mut Scanner, first: char) -> Result<ClassItem> {
        match first {
            '\\' => scanner.read_escaped_char().and_then(|c| parse_escaped_item(scanner, c)),
            _ => Ok(ClassItem::Literal(first.into())),
        }
    }

    fn translate_range(
        &mut self,
        scanner: &mut Scanner,
        first: u32,
        last: Option<u32>,
    ) -> Result<ClassUnicode> {
        scanner.fold_range(first, last.unwrap_or(first), CaseFolding::re2)
    }
}

/// Consumes the text up to `\E` or the end of the pattern.
fn read_quoted(scanner: &mut Scanner) -> Vec<u32> {
    std::iter::from_fn(|| scanner.next().filter(|&c| c != '\\' || !scanner.consume_char('E')))
        .map(u32::from)
        .collect()
}

/// Parses an escape that has the same meaning inside and outside a class.
fn parse_escaped_item(scanner: &mut Scanner, c: char) -> Result<ClassItem> {
    let code = match c {
        'd' | 's' | 'w' | 'D' | 'S' | 'W' => {
            let set = match c.to_ascii_lowercase() {
                's' => parse_ranges("\t\n\x0C\r "),
                letter => get_ascii_shorthand(letter),
            };
            return Ok(ClassItem::Set(complement_if(
                c.is_uppercase(),
                scanner.fold_case(set, CaseFolding::re2),
            )));
        }
        'p' | 'P' => {
            let name = if scanner.consume_char('{') {
                scanner.read_until('}')?
            } else {
                scanner.next().into_iter().collect()
            };
            scanner.charge_folding(usize::MAX)?;
            return resolve_named_set(scanner, &name, c == 'P', find_property)
                .ok_or_else(|| unknown_property_error(scanner));
        }
        'x' => scanner.read_hex_escape()?,
        '1'..='9' if c > '7' || !matches!(scanner.peek(), Some('0'..='7')) => {
            return Err(scanner.locate_error(back_reference_error(ErrorKind::Invalid)));
        }
        '0'..='7' => {
            scanner.position -= 1;
            let (code, _) = scanner.read_digits(8, 3);
            scanner.check_code_point(code)?
        }
        _ if let Some(code) = decode_control_escape(c) => code,
        _ if c.is_ascii() && !c.is_ascii_alphanumeric() => c.into(),
        _ => return Err(scanner.unknown_escape_error()),
    };
    Ok(ClassItem::Literal(code))
}

/// Returns the set named `name`, which a leading `^` negates. Case folding precedes negation.
fn resolve_named_set(
    scanner: &Scanner,
    name: &str,
    negated: bool,
    find_set: fn(&str) -> Option<ClassUnicode>,
) -> Option<ClassItem> {
    let (name, negated) = name.strip_prefix('^').map_or((name, negated), |name| (name, !negated));
    Some(ClassItem::Set(complement_if(
        negated,
        scanner.fold_case(find_set(name)?, CaseFolding::re2),
    )))
}

fn find_property(name: &str) -> Option<ClassUnicode> {
    match name {
        "Any" => Some(get_all_code_points()),
        "C" => Some(UNICODE_15_1.union_properties(&["Cc", "Cf", "Co"])),
        "Cs" => Some(ClassUnicode::empty()),
        _ if CATEGORIES.contains(&name) => Some(UNICODE_15_1.union_properties(&[name])),
        _ if SCRIPTS.split(' ').any(|script| script == name) => UNICODE_15_1.find_script(name),
        _ => None,
    }
}
