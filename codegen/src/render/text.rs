//! Escapes and wraps text for generated files, so that user input is never interpreted as code.

use std::fmt::Display;

const MAX_LINE_LENGTH: usize = 100;

/// Returns `text` with escapes for all but printable ASCII, and for the VHDL comment delimiter.
pub(super) fn escape_text(text: &str) -> String {
    let escape_character = |character: char| {
        if character == ' ' || character.is_ascii_graphic() {
            character.to_string()
        } else {
            character.escape_default().to_string()
        }
    };
    text.chars().map(escape_character).collect::<String>().replace("--", r"-\x2D")
}

/// Returns `text` as lines that each start with `prefix`. A `prefix` that ends in punctuation
/// prevents a tool from parsing a line as a directive such as `-- synthesis translate_off`.
pub(crate) fn format_quoted_lines(prefix: &str, text: impl Display) -> String {
    let text = escape_text(&text.to_string());
    let lines = text
        .as_bytes()
        .chunks(MAX_LINE_LENGTH)
        .map(|line| format!("{prefix} {}", String::from_utf8_lossy(line).trim_end()));
    lines.collect::<Vec<_>>().join("\n")
}

/// Returns `text` as the contents of a one-line C comment, without a comment delimiter or trigraph.
pub(crate) fn format_c_comment(text: &str) -> String {
    escape_text(text).replace("*/", r"*\x2F").replace("/*", r"\x2F*").replace("??", r"?\x3F")
}

/// Returns `text` as a DOT string literal, truncated to `MAX_LINE_LENGTH` bytes.
pub(crate) fn format_dot_string(text: &str) -> String {
    let mut text = escape_text(text);
    if text.len() > MAX_LINE_LENGTH {
        text.replace_range(MAX_LINE_LENGTH.., "...");
    }
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}

/// Joins `items` with `separator`, and wraps the lines. Continuation lines are indented by `indent`
/// spaces.
pub(crate) fn join_wrapped(
    items: impl IntoIterator<Item = String>,
    separator: &str,
    indent: usize,
) -> String {
    let (mut text, mut column) = (String::new(), indent);
    for item in items {
        if !text.is_empty() && column + separator.len() + item.len() > MAX_LINE_LENGTH {
            text += &format!("{}\n{:indent$}", separator.trim_end(), "");
            column = indent;
        } else if !text.is_empty() {
            text += separator;
            column += separator.len();
        }
        column += item.len();
        text += &item;
    }
    text
}
