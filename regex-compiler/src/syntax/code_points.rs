//! Sets of code points. For a binary column, each byte is the code point with the same value.

use std::ops::RangeInclusive;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use crate::Subject;
use crate::expr::{ByteSet, Class};

pub(super) const LAST_IN_BMP: u32 = 0xFFFF;

/// Returns the union of `ranges` without the surrogates, which cannot occur in a row.
pub(super) fn from_ranges(ranges: impl IntoIterator<Item = RangeInclusive<u32>>) -> ClassUnicode {
    ClassUnicode::new(ranges.into_iter().filter_map(|range| {
        let first = char::from_u32(*range.start()).unwrap_or('\u{E000}');
        let last = char::from_u32(*range.end()).unwrap_or('\u{D7FF}');
        (first <= last).then(|| ClassUnicodeRange::new(first, last))
    }))
}

/// Parses `list`, which has the syntax of the contents of a bracketed class, such as `a-z_`.
pub(super) fn parse_ranges(list: &str) -> ClassUnicode {
    let mut chars = list.chars().peekable();
    ClassUnicode::new(std::iter::from_fn(|| {
        let first = chars.next()?;
        let last = chars.next_if_eq(&'-').and_then(|_| chars.next());
        Some(ClassUnicodeRange::new(first, last.unwrap_or(first)))
    }))
}

pub(super) fn get_all_code_points() -> ClassUnicode {
    parse_ranges("\0-\u{10FFFF}")
}

pub(super) fn complement(set: ClassUnicode) -> ClassUnicode {
    let mut result = get_all_code_points();
    result.difference(&set);
    result
}

pub(super) fn complement_if(negated: bool, set: ClassUnicode) -> ClassUnicode {
    if negated { complement(set) } else { set }
}

pub(super) fn union(mut set: ClassUnicode, other: &ClassUnicode) -> ClassUnicode {
    set.union(other);
    set
}

pub(super) fn contains(set: &ClassUnicode, c: char) -> bool {
    let index = set.ranges().partition_point(|range| range.end() < c);
    set.ranges().get(index).is_some_and(|range| range.start() <= c)
}

/// Returns the ASCII class with the POSIX name `name`.
pub(super) fn find_posix_class(name: &str) -> Option<ClassUnicode> {
    Some(parse_ranges(match name {
        "alnum" => "0-9A-Za-z",
        "alpha" => "A-Za-z",
        "ascii" => "\0-\x7F",
        "blank" => "\t ",
        "cntrl" => "\0-\x1F\x7F",
        "digit" => "0-9",
        "graph" => "!-~",
        "lower" => "a-z",
        "print" => " -~",
        "punct" => "!-/:-@[-`{-~",
        "space" => "\t-\r ",
        "upper" => "A-Z",
        "word" => "0-9A-Za-z_",
        "xdigit" => "0-9A-Fa-f",
        _ => return None,
    }))
}

/// Returns the ASCII class of `\d`, `\s` or `\w`, given the lowercase `letter`.
pub(super) fn get_ascii_shorthand(letter: char) -> ClassUnicode {
    let name = match letter {
        'd' => "digit",
        's' => "space",
        _ => "word",
    };
    find_posix_class(name).expect("`name` is a POSIX class")
}

/// Returns the class that matches one character or, for a binary column, one byte of `set`.
pub(super) fn to_class(set: &ClassUnicode, subject: Subject) -> Class {
    match subject {
        Subject::Text => Class::from_chars(set),
        Subject::Binary => {
            let bytes = set.iter().map_while(|range| {
                let first = u8::try_from(range.start()).ok()?;
                Some(ByteSet::from_range(first..=u8::try_from(range.end()).unwrap_or(u8::MAX)))
            });
            Class::from_bytes(bytes.fold(ByteSet::EMPTY, |union, bytes| union | bytes))
        }
    }
}
