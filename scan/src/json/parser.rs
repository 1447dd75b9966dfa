//! Validates JSON, and splits an object into members or an array into items.
//!
//! serde_json takes twice as long on flat rows, and rejects the `NaN`, `Infinity` and `-Infinity`
//! that Python writes.

use super::Value;
use super::string::{ESCAPES, JsonString};
use crate::FileResult;
use crate::delimiters::DelimiterScanner;

/// The maximum nesting depth, which bounds the stack of the recursive descent.
const MAX_DEPTH: usize = 512;

/// Passes each key and value of the object `source` to `visit_member`.
pub(super) fn for_each_member<'a>(
    source: &'a str,
    visit_member: impl FnMut(JsonString<'a>, Value<'a>),
) -> FileResult<()> {
    let mut parser = Parser::new(source);
    let result = parser.parse_object(visit_member);
    parser.finish(result)
}

/// Passes each item of the array `source` to `visit_item`.
pub(super) fn for_each_item<'a>(
    source: &'a str,
    visit_item: impl FnMut(Value<'a>),
) -> FileResult<()> {
    let mut parser = Parser::new(source);
    let result = parser.parse_array(visit_item);
    parser.finish(result)
}

/// Each method returns `None` for invalid JSON, and leaves `offset` at the cause.
struct Parser<'a> {
    source: &'a str,
    offset: usize,
    depth: usize,
    /// Finds the bytes that end a string or are not literal in one.
    string_scanner: DelimiterScanner<'a, 2>,
}

impl<'a> Parser<'a> {
    #[inline(always)]
    fn new(source: &'a str) -> Self {
        let string_scanner = DelimiterScanner::new(source.as_bytes(), *br#""\"#, b' ');
        Self { source, offset: 0, depth: 0, string_scanner }
    }

    #[inline(always)]
    fn finish(&mut self, result: Option<()>) -> FileResult<()> {
        if result.is_some() && self.skip_space().is_none() {
            return Ok(());
        }
        Err(self.describe_error().into())
    }

    #[cold]
    fn describe_error(&self) -> String {
        let cause = match self.source.get(self.offset..).and_then(|rest| rest.chars().next()) {
            _ if self.depth > MAX_DEPTH => {
                format!("nesting exceeds the maximum of {MAX_DEPTH} levels")
            }
            Some(character) => format!("unexpected {character:?} at byte {}", self.offset + 1),
            None => "unexpected end".to_owned(),
        };
        format!("each row must be one JSON object: {cause}")
    }

    #[inline(always)]
    fn parse_object(
        &mut self,
        mut visit_member: impl FnMut(JsonString<'a>, Value<'a>),
    ) -> Option<()> {
        self.consume_punctuation(b'{')?;
        if self.consume_punctuation(b'}').is_some() {
            return Some(());
        }
        loop {
            (self.skip_space()? == b'"').then_some(())?;
            let key = self.parse_string()?;
            self.consume_punctuation(b':')?;
            visit_member(key, self.parse_value()?);
            if self.consume_punctuation(b',').is_none() {
                return self.consume_punctuation(b'}');
            }
        }
    }

    fn parse_array(&mut self, mut visit_item: impl FnMut(Value<'a>)) -> Option<()> {
        self.consume_punctuation(b'[')?;
        if self.consume_punctuation(b']').is_some() {
            return Some(());
        }
        loop {
            visit_item(self.parse_value()?);
            if self.consume_punctuation(b',').is_none() {
                return self.consume_punctuation(b']');
            }
        }
    }

    #[inline(always)]
    fn peek(&self) -> Option<u8> {
        self.source.as_bytes().get(self.offset).copied()
    }

    #[inline(always)]
    fn consume_if(&mut self, predicate: impl Fn(u8) -> bool) -> Option<()> {
        predicate(self.peek()?).then(|| self.offset += 1)
    }

    /// Returns the next byte that is not white space.
    #[inline(always)]
    fn skip_space(&mut self) -> Option<u8> {
        while self.consume_if(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).is_some() {}
        self.peek()
    }

    #[inline(always)]
    fn consume_punctuation(&mut self, expected: u8) -> Option<()> {
        (self.peek()? == expected || self.skip_space()? == expected).then(|| self.offset += 1)
    }

    #[inline(always)]
    fn parse_value(&mut self) -> Option<Value<'a>> {
        let (first, start) = (self.skip_space()?, self.offset);
        let create_value = match first {
            b'"' => return self.parse_string().map(Value::String),
            b'n' => return self.consume_word("null").map(|()| Value::Null),
            b't' => self.consume_word("true").map(|()| Value::Boolean as fn(_) -> _),
            b'f' => self.consume_word("false").map(|()| Value::Boolean as _),
            b'[' => self.skip_nested(first).map(|()| Value::List as _),
            b'{' => self.skip_nested(first).map(|()| Value::Object as _),
            b'N' => self.consume_word("NaN").map(|()| Value::Number as _),
            _ => {
                return self
                    .consume_number()
                    .map(|()| Value::Number(&self.source[start..self.offset]));
            }
        };
        Some(create_value?(&self.source[start..self.offset]))
    }

    fn consume_word(&mut self, word: &str) -> Option<()> {
        self.source[self.offset..].starts_with(word).then(|| self.offset += word.len())
    }

    #[inline(never)]
    fn skip_nested(&mut self, bracket: u8) -> Option<()> {
        self.depth += 1;
        match bracket {
            _ if self.depth > MAX_DEPTH => return None,
            b'[' => self.parse_array(|_| {})?,
            _ => self.parse_object(|_, _| {})?,
        }
        self.depth -= 1;
        Some(())
    }

    #[inline(always)]
    fn consume_number(&mut self) -> Option<()> {
        self.consume_if(|byte| byte == b'-');
        if self.consume_if(|byte| byte == b'0').or_else(|| self.consume_digits()).is_none() {
            return self.consume_word("Infinity");
        }
        if self.consume_if(|byte| byte == b'.').is_some() {
            self.consume_digits()?;
        }
        if self.consume_if(|byte| matches!(byte, b'e' | b'E')).is_some() {
            self.consume_if(|byte| matches!(byte, b'+' | b'-'));
            self.consume_digits()?;
        }
        Some(())
    }

    #[inline(always)]
    fn consume_digits(&mut self) -> Option<()> {
        let start = self.offset;
        while self.consume_if(|byte| byte.is_ascii_digit()).is_some() {}
        (self.offset > start).then_some(())
    }

    /// `offset` must be at the opening quote.
    #[inline(always)]
    fn parse_string(&mut self) -> Option<JsonString<'a>> {
        let (start, mut has_escapes) = (self.offset + 1, false);
        self.offset = start;
        loop {
            self.offset = self.string_scanner.find_next(self.offset);
            self.offset += match self.source.as_bytes()[self.offset..] {
                [b'"', ..] => {
                    let source = &self.source[start..self.offset];
                    self.offset += 1;
                    return Some(JsonString { source, has_escapes });
                }
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => {
                    6
                }
                [b'\\', letter, ..] if ESCAPES[usize::from(letter)] != 0 => 2,
                _ => return None,
            };
            has_escapes = true;
        }
    }
}
