//! JSON strings and the text that they denote.

use std::borrow::Cow;
use std::fmt::{self, Write};

use crate::FileResult;
use crate::delimiters::DelimiterScanner;

/// The byte that each letter denotes after a backslash, or 0. A `match` would be mispredicted.
pub(super) const ESCAPES: [u8; 256] = {
    let (letters, bytes) = (b"\"\\/bfnrt", b"\"\\/\x08\x0C\n\r\t");
    let (mut table, mut index) = ([0; 256], 0);
    while index < letters.len() {
        table[letters[index] as usize] = bytes[index];
        index += 1;
    }
    table
};

/// The source between the quotes of a valid string.
#[derive(Clone, Copy)]
pub(crate) struct JsonString<'a> {
    pub source: &'a str,
    pub has_escapes: bool,
}

impl<'a> JsonString<'a> {
    /// Returns the text, with U+FFFD for each lone surrogate.
    #[inline(always)]
    pub fn to_text_lossy(self) -> Cow<'a, str> {
        if self.has_escapes { self.unescape_lossy().into() } else { self.source.into() }
    }

    #[cold]
    fn unescape_lossy(self) -> String {
        let mut text = String::with_capacity(self.source.len());
        self.write_lossy(&mut text).expect("writing to a String cannot fail");
        text
    }

    /// Writes the text, and rejects a lone surrogate, which UTF-8 cannot represent.
    pub fn write_exact(self, output: &mut impl Write) -> FileResult<()> {
        match self.write_lossy(output)? {
            Some(surrogate) => Err(format!(
                "a string has the lone surrogate \\u{surrogate:04x} or an invalid byte, which \
                 UTF-8 cannot represent; write JSON Lines"
            )
            .into()),
            None => Ok(()),
        }
    }

    /// Writes the text with U+FFFD for each lone surrogate, and returns the last such surrogate.
    pub fn write_lossy(self, output: &mut impl Write) -> Result<Option<u16>, fmt::Error> {
        let Self { source, has_escapes } = self;
        if !has_escapes {
            return output.write_str(source).map(|()| None);
        }
        let mut backslashes = DelimiterScanner::new(source.as_bytes(), *b"\\", 0);
        let (mut offset, mut lone_surrogate) = (0, None);
        loop {
            let escape_offset = backslashes.find_next(offset);
            output.write_str(&source[offset..escape_offset])?;
            offset = escape_offset;
            match source.as_bytes().get(offset + 1) {
                None => return Ok(lone_surrogate),
                Some(b'u') => {
                    let units = std::iter::from_fn(|| {
                        let digits = &source[offset..].strip_prefix("\\u")?[..4];
                        offset += 6;
                        u16::from_str_radix(digits, 16).ok()
                    });
                    for character in char::decode_utf16(units) {
                        output.write_char(character.unwrap_or_else(|error| {
                            lone_surrogate = Some(error.unpaired_surrogate());
                            char::REPLACEMENT_CHARACTER
                        }))?;
                    }
                }
                Some(&letter) => {
                    output.write_char(ESCAPES[usize::from(letter)].into())?;
                    offset += 2;
                }
            }
        }
    }
}

/// Replaces each invalid byte of JSON source by the lone surrogate `\udcXX`, which Python's
/// `surrogateescape` error handler converts back to that byte.
pub(crate) fn escape_invalid_bytes(source: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = simdutf8::basic::from_utf8(source) {
        return text.into();
    }
    let mut text = String::with_capacity(source.len());
    for chunk in source.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\udc{byte:02x}")));
    }
    text.into()
}

/// Appends `text` as a JSON string. Invalid bytes are escaped as by [`escape_invalid_bytes`].
pub(crate) fn append_json_string(text: &[u8], output: &mut Vec<u8>) {
    output.push(b'"');
    for chunk in text.utf8_chunks() {
        let quoted = serde_json::Value::from(chunk.valid()).to_string();
        output.extend_from_slice(&quoted.as_bytes()[1..quoted.len() - 1]);
        output.extend_from_slice(escape_invalid_bytes(chunk.invalid()).as_bytes());
    }
    output.push(b'"');
}
