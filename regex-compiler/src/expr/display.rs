//! Formats expressions in regex notation, in printable ASCII. Long classes are truncated.

use std::fmt::{self, Display, Formatter, Write};
use std::sync::LazyLock;

use super::{ByteSet, CharSet, Class, Expr, Lookahead};

const MAX_DISPLAYED_RANGES: usize = 12;

static NAMED_CLASSES: LazyLock<[(&str, Class); 8]> = LazyLock::new(|| {
    [r"\d", r"\s", r"\w", r"\D", r"\S", r"\W", ".", "(?s:.)"]
        .map(|name| (name, Class::from_regex(name)))
});

impl Display for Expr {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Class(class) => class.fmt(formatter),
            Self::Concat(parts) => parts.iter().try_for_each(|part| part.fmt(formatter)),
            Self::Alternation(parts) if parts.is_empty() => formatter.write_str("[]"),
            Self::Alternation(parts) => {
                let alternatives: Vec<_> = parts.iter().map(Self::to_string).collect();
                write!(formatter, "({})", alternatives.join("|"))
            }
            Self::Repeat { body, min, max } => {
                match **body {
                    Self::Class(_) | Self::Alternation(_) => body.fmt(formatter)?,
                    _ => write!(formatter, "({body})")?,
                }
                match (*min, *max) {
                    (0, None) => formatter.write_str("*"),
                    (1, None) => formatter.write_str("+"),
                    (0, Some(1)) => formatter.write_str("?"),
                    (min, None) => write!(formatter, "{{{min},}}"),
                    (min, Some(max)) if min == max => write!(formatter, "{{{min}}}"),
                    (min, Some(max)) => write!(formatter, "{{{min},{max}}}"),
                }
            }
            Self::Start => formatter.write_str("^"),
            Self::Behind { body, negated: false } => write!(formatter, "(?<={body})"),
            Self::Behind { body, negated: true } => write!(formatter, "(?<!{body})"),
            Self::Ahead(Lookahead { classes, .. }) if classes.is_empty() => {
                formatter.write_str("$")
            }
            Self::Ahead(Lookahead { classes, requires_end }) => {
                formatter.write_str("(?=")?;
                classes.iter().try_for_each(|class| class.fmt(formatter))?;
                formatter.write_str(if *requires_end { "$)" } else { ")" })
            }
        }
    }
}

impl Display for Class {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        if self.chars().is_empty() {
            return self.bytes().fmt(formatter);
        }
        if let Some((name, _)) = NAMED_CLASSES.iter().find(|(_, class)| class == self) {
            return formatter.write_str(name);
        }
        let negated = self.chars().contains(char::MAX);
        let displayed = if negated { &self.complement_chars() } else { self };
        let ranges = collect_byte_ranges(displayed.bytes())
            .into_iter()
            .chain(iter_char_ranges(displayed.chars()));
        write_ranges(formatter, negated, &ranges.collect::<Vec<_>>())
    }
}

impl Display for ByteSet {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let negated = self.len() > 128 && *self != Self::ALL;
        write_ranges(formatter, negated, &collect_byte_ranges(if negated { !*self } else { *self }))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Symbol {
    Byte(u8),
    Char(char),
}

fn collect_byte_ranges(bytes: ByteSet) -> Vec<(Symbol, Symbol)> {
    let bytes: Vec<_> = bytes.iter().collect();
    let runs = bytes.chunk_by(|previous, next| previous + 1 == *next);
    runs.map(|run| (Symbol::Byte(run[0]), Symbol::Byte(run[run.len() - 1]))).collect()
}

fn iter_char_ranges(chars: &CharSet) -> impl Iterator<Item = (Symbol, Symbol)> {
    chars.ranges().iter().map(|&(first, last)| (Symbol::Char(first), Symbol::Char(last)))
}

fn write_ranges(
    formatter: &mut Formatter<'_>,
    negated: bool,
    ranges: &[(Symbol, Symbol)],
) -> fmt::Result {
    if let (false, &[(first, last)]) = (negated, ranges)
        && first == last
    {
        return write_symbol(formatter, first, br"\.+*?()|[]{}^$");
    }
    formatter.write_str(if negated { "[^" } else { "[" })?;
    for &(first, last) in ranges.iter().take(MAX_DISPLAYED_RANGES) {
        write_symbol(formatter, first, br"\[]^-")?;
        if first != last {
            formatter.write_char('-')?;
            write_symbol(formatter, last, br"\[]^-")?;
        }
    }
    if ranges.len() > MAX_DISPLAYED_RANGES {
        write!(formatter, " and {} more ranges", ranges.len() - MAX_DISPLAYED_RANGES)?;
    }
    formatter.write_char(']')
}

fn write_symbol(
    formatter: &mut Formatter<'_>,
    symbol: Symbol,
    metacharacters: &[u8],
) -> fmt::Result {
    match symbol {
        Symbol::Char(c) => c.escape_unicode().fmt(formatter),
        Symbol::Byte(byte) if metacharacters.contains(&byte) => {
            write!(formatter, "\\{}", char::from(byte))
        }
        Symbol::Byte(byte @ (b'"' | b'\'')) => formatter.write_char(byte.into()),
        Symbol::Byte(byte) => byte.escape_ascii().fmt(formatter),
    }
}
