//! Java's named classes.

use std::sync::LazyLock;

use regex_syntax::hir::ClassUnicode;

use super::blocks::find_block;
use crate::syntax::code_points::{
    complement, find_posix_class, get_all_code_points, get_ascii_shorthand, parse_ranges, union,
};
use crate::syntax::perl::scanner::{Flags, Result, Scanner};
use crate::syntax::perl::unknown_property_error;
use crate::syntax::unicode::{CATEGORIES, SCRIPTS, UNICODE_13};

pub(super) static WORD: LazyLock<ClassUnicode> =
    LazyLock::new(|| union_properties(&["Alphabetic", "M", "Nd", "Pc", "Join_Control"]));

const CASED: &[&str] = &["Lowercase", "Uppercase", "Lt"];

/// Substrings of the property names that Java supports and this crate has no table for.
const UNSUPPORTED_NAMES: &[&str] = &["javamirrored", "javaunicodeidentifier", "surrogates"];

/// A resolved named class.
pub(super) struct NamedClass {
    pub set: ClassUnicode,
    /// Whether the class comes from the Unicode tables, which Java tests on complete code points.
    pub is_unicode: bool,
}

fn union_properties(properties: &[&str]) -> ClassUnicode {
    UNICODE_13.union_properties(properties)
}

/// Returns the class `\d`, `\s`, `\w`, `\h` or `\v`, given the lowercase `letter`.
pub(super) fn translate_shorthand(letter: char, flags: Flags) -> NamedClass {
    let is_unicode = flags.unicode_classes && !matches!(letter, 'h' | 'v');
    let set = match letter {
        'h' => parse_ranges("\t \u{A0}\u{1680}\u{180E}\u{2000}-\u{200A}\u{202F}\u{205F}\u{3000}"),
        'v' => parse_ranges("\n-\r\u{85}\u{2028}\u{2029}"),
        _ if !is_unicode => get_ascii_shorthand(letter),
        'd' => union_properties(&["Nd"]),
        's' => union_properties(&["White_Space"]),
        _ => WORD.clone(),
    };
    NamedClass { set, is_unicode }
}

/// Parses the property name after `\p`.
pub(super) fn parse_property(scanner: &mut Scanner) -> Result<NamedClass> {
    let name = match scanner.consume_char('{') {
        true if scanner.peek().is_some() => scanner.read_until('}')?,
        _ => scanner.next().into_iter().collect(),
    };
    let ignore_case = scanner.flags.ignore_case;
    let to_unicode_class = |set| NamedClass { set, is_unicode: true };
    let find_unprefixed = |name| {
        let ascii =
            find_ascii_class(name, ignore_case).map(|set| NamedClass { set, is_unicode: false });
        ascii.or_else(|| {
            find_category(name, ignore_case)
                .or_else(|| find_method_class(name, ignore_case))
                .map(to_unicode_class)
        })
    };
    let named_class = if let Some((key, value)) = name.split_once('=') {
        match key.to_lowercase().as_str() {
            "sc" | "script" => find_script(value).map(to_unicode_class),
            "gc" | "general_category" => find_unprefixed(value),
            "blk" | "block" => find_block(value).map(to_unicode_class),
            _ => None,
        }
    } else if let Some(name) = name.strip_prefix("In") {
        find_block(name).map(to_unicode_class)
    } else if let Some(name) = name.strip_prefix("Is") {
        let binary = find_binary_property(name, ignore_case)
            .or_else(|| find_unicode_posix(name, ignore_case));
        binary
            .map(to_unicode_class)
            .or_else(|| find_unprefixed(name))
            .or_else(|| find_script(name).map(to_unicode_class))
    } else {
        let posix_class =
            scanner.flags.unicode_classes.then(|| find_unicode_posix(&name, ignore_case));
        posix_class.flatten().map(to_unicode_class).or_else(|| find_unprefixed(&name))
    };
    let is_unsupported =
        || UNSUPPORTED_NAMES.iter().any(|substring| name.to_lowercase().contains(substring));
    named_class.ok_or_else(|| match is_unsupported() {
        true => scanner.unsupported_error("this property is not supported"),
        false => unknown_property_error(scanner),
    })
}

fn find_ascii_class(name: &str, ignore_case: bool) -> Option<ClassUnicode> {
    match name {
        "Lower" | "Upper" if ignore_case => find_posix_class("alpha"),
        "Alnum" | "Alpha" | "ASCII" | "Blank" | "Cntrl" | "Digit" | "Graph" | "Lower" | "Print"
        | "Punct" | "Space" | "Upper" | "XDigit" => find_posix_class(&name.to_lowercase()),
        "L1" => Some(parse_ranges("\0-ÿ")),
        _ => None,
    }
}

fn find_category(name: &str, ignore_case: bool) -> Option<ClassUnicode> {
    Some(match name {
        "Lu" | "Ll" | "Lt" if ignore_case => union_properties(&["LC"]),
        "LC" => union_properties(&["LC"]),
        "LD" => union_properties(&["L", "Nd"]),
        "C" => union(union_properties(&["Cc", "Cf", "Co"]), &UNICODE_13.collect_unassigned()),
        "Cn" => UNICODE_13.collect_unassigned(),
        "Cs" => ClassUnicode::empty(),
        "all" => get_all_code_points(),
        _ if CATEGORIES.contains(&name) => union_properties(&[name]),
        _ => return None,
    })
}

/// Returns the class that is named after a method of `java.lang.Character`.
fn find_method_class(name: &str, ignore_case: bool) -> Option<ClassUnicode> {
    let collect_ignorable =
        || union(union_properties(&["Cf"]), &parse_ranges("\0-\x08\x0E-\x1B\x7F-\u{9F}"));
    Some(match name.strip_prefix("java")? {
        name @ ("LowerCase" | "UpperCase" | "TitleCase" | "Alphabetic" | "Ideographic"
        | "Letter") => {
            return find_binary_property(name, ignore_case);
        }
        "Defined" => union_properties(&["Assigned"]),
        "Digit" => union_properties(&["Nd"]),
        "LetterOrDigit" => union_properties(&["L", "Nd"]),
        "ISOControl" => union_properties(&["Cc"]),
        "SpaceChar" => union_properties(&["Z"]),
        "Whitespace" => {
            let mut set = union(union_properties(&["Z"]), &parse_ranges("\t-\r\x1C-\x1F"));
            set.difference(&parse_ranges("\u{A0}\u{2007}\u{202F}"));
            set
        }
        "IdentifierIgnorable" => collect_ignorable(),
        "JavaIdentifierStart" => union_properties(&["L", "Nl", "Sc", "Pc"]),
        "JavaIdentifierPart" => union(
            union_properties(&["L", "Nl", "Sc", "Pc", "Nd", "Mc", "Mn"]),
            &collect_ignorable(),
        ),
        _ => return None,
    })
}

fn find_binary_property(name: &str, ignore_case: bool) -> Option<ClassUnicode> {
    Some(match name.to_uppercase().as_str() {
        "LOWERCASE" | "UPPERCASE" | "TITLECASE" if ignore_case => union_properties(CASED),
        "LOWERCASE" => union_properties(&["Lowercase"]),
        "UPPERCASE" => union_properties(&["Uppercase"]),
        "TITLECASE" => union_properties(&["Lt"]),
        "ALPHABETIC" => union_properties(&["Alphabetic"]),
        "ASSIGNED" => union_properties(&["Assigned"]),
        "CONTROL" => union_properties(&["Cc"]),
        "HEXDIGIT" | "HEX_DIGIT" => union_properties(&["Nd", "Hex_Digit"]),
        "IDEOGRAPHIC" => union_properties(&["Ideographic"]),
        "JOINCONTROL" | "JOIN_CONTROL" => union_properties(&["Join_Control"]),
        "LETTER" => union_properties(&["L"]),
        "NONCHARACTERCODEPOINT" | "NONCHARACTER_CODE_POINT" => {
            union_properties(&["Noncharacter_Code_Point"])
        }
        "PUNCTUATION" => union_properties(&["P"]),
        "WHITESPACE" | "WHITE_SPACE" => union_properties(&["White_Space"]),
        "WORD" => WORD.clone(),
        _ => return None,
    })
}

/// Returns the Unicode version of the POSIX class `name`.
fn find_unicode_posix(name: &str, ignore_case: bool) -> Option<ClassUnicode> {
    let collect_assigned_except = |properties| {
        complement(union(union_properties(properties), &UNICODE_13.collect_unassigned()))
    };
    let find_property = |name| find_binary_property(name, ignore_case);
    match name.to_uppercase().as_str() {
        "ALPHA" => find_property("Alphabetic"),
        "LOWER" => find_property("Lowercase"),
        "UPPER" => find_property("Uppercase"),
        "SPACE" => find_property("White_Space"),
        "PUNCT" => find_property("Punctuation"),
        "XDIGIT" => find_property("Hex_Digit"),
        "CNTRL" => find_property("Control"),
        "ALNUM" => Some(union_properties(&["Alphabetic", "Nd"])),
        "DIGIT" => Some(union_properties(&["Nd"])),
        "BLANK" => Some(union(union_properties(&["Zs"]), &parse_ranges("\t"))),
        "GRAPH" => Some(collect_assigned_except(&["Z", "Cc"])),
        "PRINT" => Some(collect_assigned_except(&["Zl", "Zp", "Cc"])),
        _ => None,
    }
}

/// Returns the script with the case-insensitive name or four-letter code `name`.
fn find_script(name: &str) -> Option<ClassUnicode> {
    if name.eq_ignore_ascii_case("Unknown") || name.eq_ignore_ascii_case("Zzzz") {
        return Some(union(union_properties(&["Co"]), &UNICODE_13.collect_unassigned()));
    }
    let is_code = name.len() == 4 && name.chars().all(|c| c.is_ascii_alphabetic());
    let is_name = SCRIPTS.split(' ').any(|script| script.eq_ignore_ascii_case(name));
    (is_code || is_name).then(|| UNICODE_13.find_script(name))?
}
