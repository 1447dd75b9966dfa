//! The `re` module of Python 3.11, with a `str` pattern for text columns and a `bytes` pattern for
//! binary columns.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex_syntax::hir::ClassUnicode;

use super::scanner::{Flags, Result, Scanner, decode_control_escape, is_space};
use super::{
    Atom, ClassItem, FlatClasses, Grammar, GroupOpener, Operand, RepeatBounds, atomic_group_error,
    missing_operand_error, named_character_error, parser, unknown_group_error,
};
use crate::expr::Class;
use crate::syntax::assertion::{ASCII_WORD, WordAssertions};
use crate::syntax::code_points::{
    LAST_IN_BMP, complement_if, contains, from_ranges, get_all_code_points, get_ascii_shorthand,
    parse_ranges, to_class, union,
};
use crate::syntax::unicode::{CaseFolding, UNICODE_14};
use crate::syntax::{back_reference_error, look_around_error};
use crate::{ErrorKind, Expr, Subject};

static DIGIT: LazyLock<ClassUnicode> = LazyLock::new(|| UNICODE_14.union_properties(&["Nd"]));
static SPACE: LazyLock<ClassUnicode> = LazyLock::new(|| {
    union(UNICODE_14.union_properties(&["White_Space"]), &parse_ranges("\x1C-\x1F"))
});
static WORD: LazyLock<ClassUnicode> =
    LazyLock::new(|| union(UNICODE_14.union_properties(&["L", "N"]), &parse_ranges("_")));
static WORD_ASSERTIONS: LazyLock<WordAssertions> =
    LazyLock::new(|| WordAssertions::new(&Class::from_chars(&WORD), Subject::Text));
static NAME_CHARS: LazyLock<[ClassUnicode; 2]> = LazyLock::new(|| {
    ["XID_Start", "XID_Continue"].map(|name| UNICODE_14.union_properties(&[name]))
});

pub(in crate::syntax) fn translate_pattern(
    text: &str,
    ignore_case: bool,
    subject: Subject,
) -> Result<Expr> {
    let unicode = subject == Subject::Text;
    let flags =
        Flags { ignore_case, unicode_classes: unicode, unicode_case: unicode, ..Flags::default() };
    let mut python = Python { is_unicode: unicode, ..Python::default() };
    parser::parse_pattern(&mut python, Scanner::new(text, flags, subject))
}

#[derive(Default)]
struct Python {
    /// The position after the leading flags, comments and whitespace.
    prelude_end: usize,
    /// The character set flag, `a` or `u`, among the leading flags.
    charset_flag: Option<char>,
    /// Whether the global flags select Unicode matching.
    is_unicode: bool,
    group_count: u32,
    group_names: HashSet<String>,
}

impl Grammar for Python {
    const HAS_POSSESSIVE_QUANTIFIERS: bool = true;

    fn skip_trivia(&mut self, scanner: &mut Scanner) -> Result<()> {
        let in_prelude = scanner.position == self.prelude_end;
        loop {
            scanner.item_start = scanner.position;
            if scanner.remaining_units().take(3).eq("(?#".chars()) {
                if !skip_through(scanner, ')')? {
                    return Err(scanner.invalid_error("unclosed comment"));
                }
            } else if scanner.flags.verbose && scanner.consume_char('#') {
                skip_through(scanner, '\n')?;
            } else if !scanner.flags.verbose || scanner.next_if(is_space).is_none() {
                break;
            }
        }
        if in_prelude {
            self.prelude_end = scanner.position;
        }
        Ok(())
    }

    fn parse_bounds(&mut self, scanner: &mut Scanner) -> Result<Option<RepeatBounds>> {
        let min = scanner.read_decimal();
        let has_comma = scanner.consume_char(',');
        let max = if has_comma { scanner.read_decimal() } else { min };
        if (min.is_none() && !has_comma) || !scanner.consume_char('}') {
            return Ok(None);
        }
        if min == Some(u32::MAX) || max == Some(u32::MAX) {
            return Err(
                scanner.invalid_error("repetition count exceeds Python's maximum of 4294967294")
            );
        }
        Ok(Some((min.unwrap_or(0), max)))
    }

    fn check_operand(&mut self, scanner: &Scanner, operand: Operand, _: char) -> Result<bool> {
        if operand == Operand::Other {
            Ok(true)
        } else {
            Err(missing_operand_error(scanner, operand))
        }
    }

    fn parse_group_opener(&mut self, scanner: &mut Scanner) -> Result<GroupOpener> {
        if !scanner.consume_char('?') {
            self.group_count += 1;
            return Ok(GroupOpener::Group);
        }
        match scanner.next() {
            Some(':') => Ok(GroupOpener::Group),
            Some('P') if scanner.consume_char('<') => self.parse_named_group(scanner),
            Some('P') if scanner.consume_char('=') => {
                match self.group_names.contains(&scanner.read_until(')')?) {
                    true => Err(scanner.locate_error(back_reference_error(ErrorKind::Unsupported))),
                    false => Err(scanner.invalid_error("unknown group name")),
                }
            }
            Some('=' | '!') => Err(scanner.locate_error(look_around_error(ErrorKind::Unsupported))),
            Some('<') if scanner.consume_char('=') || scanner.consume_char('!') => {
                Err(scanner.locate_error(look_around_error(ErrorKind::Unsupported)))
            }
            Some('<') => {
                Err(unknown_group_error(scanner)
                    .with_help("a named group is (?P<name>...) in Python"))
            }
            Some('>') => Err(atomic_group_error(scanner)),
            Some('(') => Err(scanner
                .unsupported_error("a conditional group is not supported")
                .with_help("write the two cases as alternatives")),
            Some(_) => {
                scanner.position -= 1;
                self.parse_flags(scanner)
            }
            None => Err(unknown_group_error(scanner)),
        }
    }

    fn parse_escape(&mut self, scanner: &mut Scanner) -> Result<Atom> {
        let is_octal = (0..3).all(|distance| matches!(scanner.peek_raw(distance), Some('0'..='7')));
        Ok(match scanner.read_escaped_char()? {
            'A' => Atom::Assertion(Expr::Start),
            'Z' => Atom::Assertion(Expr::END),
            c @ ('b' | 'B') => Atom::Assertion(assert_word_boundary(scanner, c == 'B')),
            '1'..='9' if !is_octal => {
                scanner.position -= 1;
                return Err(match scanner.read_digits(10, 2).0 <= self.group_count {
                    true => scanner.locate_error(back_reference_error(ErrorKind::Unsupported)),
                    false => scanner.invalid_error("unknown group number"),
                });
            }
            c => self.parse_escaped_item(scanner, c, false)?.into(),
        })
    }

    fn parse_class(&mut self, scanner: &mut Scanner) -> Result<ClassUnicode> {
        self.parse_flat_class(scanner)
    }

    fn translate_literal(&mut self, scanner: &Scanner, code: u32, _: bool) -> Result<ClassUnicode> {
        let is_uppercase =
            || char::from_u32(code).is_some_and(|c| UNICODE_14.to_simple_lowercase(c) != c);
        if scanner.flags.ignore_case
            && scanner.flags.unicode_case
            && code > LAST_IN_BMP
            && is_uppercase()
        {
            let message =
                "Python may fail to match a case-insensitive uppercase letter above U+FFFF";
            return Err(scanner.unsupported_error(message).with_help("use the lowercase letter"));
        }
        Ok(scanner.fold_case(from_ranges([code..=code]), CaseFolding::python))
    }
}

impl FlatClasses for Python {
    const DASH_MAY_FOLLOW_SET: bool = false;

    fn parse_item(
        &mut self,
        scanner: &mut Scanner,
        first: char,
        negated: bool,
    ) -> Result<ClassItem> {
        match first {
            '\\' => scanner
                .read_escaped_char()
                .and_then(|c| self.parse_escaped_item(scanner, c, negated)),
            _ => Ok(ClassItem::Literal(first.into())),
        }
    }

    fn translate_range(
        &mut self,
        scanner: &mut Scanner,
        first: u32,
        last: Option<u32>,
    ) -> Result<ClassUnicode> {
        let Some(last) = last else { return self.translate_literal(scanner, first, true) };
        let set = scanner.fold_range(first, last, CaseFolding::python)?;
        // For a range that ends above U+FFFF, Python also tests the uppercase form, even in ASCII
        // mode.
        Ok(match scanner.flags.ignore_case && last > LAST_IN_BMP {
            true => union(
                set,
                &CaseFolding::python_uppercase().fold_set(&scanner.build_range(first, last)?),
            ),
            false => set,
        })
    }
}

impl Python {
    fn parse_named_group(&mut self, scanner: &mut Scanner) -> Result<GroupOpener> {
        let name = scanner.read_until('>')?;
        let is_allowed = |(offset, c): (usize, char)| {
            c == '_' || c.is_ascii_alphabetic() || contains(&NAME_CHARS[offset.min(1)], c)
        };
        if name.is_empty() || !name.char_indices().all(is_allowed) {
            return Err(scanner.invalid_error("a group name must be a Python identifier"));
        }
        if !self.group_names.insert(name) {
            return Err(scanner.invalid_error("duplicate group name"));
        }
        self.group_count += 1;
        Ok(GroupOpener::Group)
    }

    fn parse_flags(&mut self, scanner: &mut Scanner) -> Result<GroupOpener> {
        let read_letters = |scanner: &mut Scanner, allowed: &str| -> String {
            std::iter::from_fn(|| scanner.next_if(|c| allowed.contains(c))).collect()
        };
        let enabled = read_letters(
            scanner,
            if scanner.subject == Subject::Text { "imsxtau" } else { "imsxtaL" },
        );
        let disabled = scanner.consume_char('-').then(|| read_letters(scanner, "imsx"));
        let opener = match (scanner.next(), disabled.as_deref()) {
            (Some(')'), None) if !enabled.is_empty() => GroupOpener::Flags,
            (Some(':'), disabled) if disabled != Some("") && !enabled.contains('t') => {
                GroupOpener::Group
            }
            _ => return Err(unknown_group_error(scanner)),
        };
        let disabled = disabled.unwrap_or_default();
        let is_global = matches!(opener, GroupOpener::Flags);
        if is_global && scanner.item_start != self.prelude_end {
            return Err(scanner
                .invalid_error("Python accepts global flags only at the start of the pattern")
                .with_help(
                    "move the flags to the start, or scope them to a group, as in (?i:...)",
                ));
        }
        let mut charset_flag = self.charset_flag.filter(|_| is_global);
        for letter in enabled.chars() {
            let is_charset_flag = "auL".contains(letter);
            if disabled.contains(letter)
                || (is_charset_flag && *charset_flag.get_or_insert(letter) != letter)
            {
                return Err(scanner.invalid_error("conflicting flags"));
            }
        }
        if enabled.contains(['L', 't']) {
            return Err(
                scanner.unsupported_error("the locale and template flags are not supported")
            );
        }
        let flags = &mut scanner.flags;
        for (letter, flag) in [
            ('i', &mut flags.ignore_case),
            ('m', &mut flags.multi_line),
            ('s', &mut flags.dot_all),
            ('x', &mut flags.verbose),
        ] {
            *flag = enabled.contains(letter) || (*flag && !disabled.contains(letter));
        }
        if let Some(letter) = charset_flag {
            (flags.unicode_classes, flags.unicode_case) = (letter == 'u', letter == 'u');
        }
        if is_global {
            (self.prelude_end, self.charset_flag, self.is_unicode) =
                (scanner.position, charset_flag, flags.unicode_classes);
        }
        Ok(opener)
    }

    /// Parses an escape that is valid in a class. `negated` is whether the enclosing class is
    /// negated.
    fn parse_escaped_item(
        &self,
        scanner: &mut Scanner,
        c: char,
        negated: bool,
    ) -> Result<ClassItem> {
        let is_text = scanner.subject == Subject::Text;
        let code = match c {
            'd' | 's' | 'w' | 'D' | 'S' | 'W' => {
                return self.translate_shorthand(scanner, c, negated);
            }
            'b' => 0x08,
            'x' => scanner.read_hex(2)?,
            'u' if is_text => scanner.read_hex(4)?,
            'U' if is_text => scanner.read_hex(8)?,
            'N' if is_text && scanner.consume_char('{') => {
                return Err(named_character_error(scanner));
            }
            '0'..='7' => {
                scanner.position -= 1;
                match scanner.read_digits(8, 3) {
                    (code @ ..=0xFF, _) => code,
                    _ => {
                        return Err(
                            scanner.invalid_error(r"octal escape exceeds the maximum of \377")
                        );
                    }
                }
            }
            _ if let Some(code) = decode_control_escape(c) => code,
            _ if c.is_ascii_alphanumeric() => return Err(scanner.unknown_escape_error()),
            _ => c.into(),
        };
        Ok(ClassItem::Literal(code))
    }

    fn translate_shorthand(
        &self,
        scanner: &Scanner,
        letter: char,
        in_negated_class: bool,
    ) -> Result<ClassItem> {
        let is_unicode = scanner.flags.unicode_classes;
        // Python's search skips to a candidate first character, which it tests under the global
        // flags.
        let is_negated = letter.is_uppercase() != in_negated_class;
        if is_unicode != self.is_unicode && is_unicode != is_negated {
            return Err(scanner
                .unsupported_error("Python may ignore a group's `a` or `u` flag for this class")
                .with_help(
                    "move the flag to the start of the pattern, or list the members of the class",
                ));
        }
        let set = match (letter.to_ascii_lowercase(), is_unicode) {
            ('d', true) => DIGIT.clone(),
            ('s', true) => SPACE.clone(),
            (_, true) => WORD.clone(),
            (letter, false) => get_ascii_shorthand(letter),
        };
        Ok(ClassItem::Set(complement_if(letter.is_uppercase(), set)))
    }
}

/// Consumes the input up to and including the first unescaped `terminator`, and returns whether one
/// was found.
fn skip_through(scanner: &mut Scanner, terminator: char) -> Result<bool> {
    while let Some(c) = scanner.next() {
        if c == terminator {
            return Ok(true);
        } else if c == '\\' {
            scanner.read_escaped_char()?;
        }
    }
    Ok(false)
}

fn assert_word_boundary(scanner: &Scanner, negated: bool) -> Expr {
    let assertions = if scanner.flags.unicode_classes {
        &WORD_ASSERTIONS
    } else {
        &WordAssertions::new(&ASCII_WORD, scanner.subject)
    };
    if !negated {
        return assertions.assert_boundary();
    }
    // Python's `\B` does not match in an empty row.
    let before_char = Expr::lookahead([to_class(&get_all_code_points(), scanner.subject)]);
    Expr::concat([
        assertions.assert_non_boundary(),
        Expr::alternation([Expr::Start.into_negative_lookbehind(), before_char]),
    ])
}
