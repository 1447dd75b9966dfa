//! JSON that is decoded no further than needed, so that numbers and key order stay as written.

mod columns;
mod parser;
mod string;

use std::borrow::Cow;

pub(crate) use self::columns::JsonColumns;
use self::string::JsonString;
pub(crate) use self::string::{append_json_string, escape_invalid_bytes};
use crate::FileResult;

/// A valid JSON value, with its source.
#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Null,
    Boolean(&'a str),
    Number(&'a str),
    String(JsonString<'a>),
    List(&'a str),
    Object(&'a str),
}

impl<'a> Value<'a> {
    /// Returns the source, which for a string excludes the quotes.
    pub fn source(self) -> &'a str {
        match self {
            Self::Null => "null",
            Self::String(string) => string.source,
            Self::Boolean(source)
            | Self::Number(source)
            | Self::List(source)
            | Self::Object(source) => source,
        }
    }

    /// Appends the value as it was written.
    pub fn append_source(self, output: &mut Vec<u8>) {
        let quote: &[u8] = if let Self::String(_) = self { b"\"" } else { b"" };
        [quote, self.source().as_bytes(), quote]
            .into_iter()
            .for_each(|part| output.extend_from_slice(part));
    }

    /// Returns the items of a list. Other values have none.
    pub fn parse_items(self) -> FileResult<Vec<Self>> {
        let mut items = Vec::new();
        if let Self::List(source) = self {
            parser::for_each_item(source, |item| items.push(item))?;
        }
        Ok(items)
    }

    /// Returns the members of an object. Other values have none.
    fn parse_members(self) -> FileResult<Object<'a>> {
        let Self::Object(source) = self else { return Ok(Object::default()) };
        Object::parse(source)
    }
}

/// The members of an object, in order.
#[derive(Default)]
pub(crate) struct Object<'a>(Vec<(Cow<'a, str>, Value<'a>)>);

impl<'a> Object<'a> {
    pub fn parse(source: &'a str) -> FileResult<Self> {
        let mut object = Self::default();
        object.parse_in_place(source).map(|()| object)
    }

    /// Replaces the members by those of `source`, and reuses the allocation.
    pub fn parse_in_place(&mut self, source: &'a str) -> FileResult<()> {
        self.0.clear();
        parser::for_each_member(source, |key, value| self.0.push((key.to_text_lossy(), value)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the value of `key`. If `key` is duplicated, the last value is returned.
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        self.0.iter().rev().find(|(name, _)| name == key).map(|&(_, value)| value)
    }

    /// Returns the value of the key `path` or, if there is none, at a path such as `request.url`.
    pub fn find(&self, path: &str) -> Option<Value<'a>> {
        self.get(path).or_else(|| {
            self.0.iter().rev().find_map(|(key, value)| {
                let rest = path.strip_prefix(&**key)?.strip_prefix('.')?;
                value.parse_members().ok()?.find(rest)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::value::RawValue;

    use super::*;

    #[test]
    fn object_parser_matches_serde_json() {
        let values = r#"0 -1.50 2e+9 null true false "" "é\n" [1,{"a":[]}] {} "\u00e9\"""#;
        let mutations =
            ["", " ", "\t", "\u{1}", "\"", "\\", ",", ":", "{", "}", "]", "0", ".", "e", "-"];
        let (values, mut random) = (Vec::from_iter(values.split(' ')), fastrand::Rng::with_seed(1));
        let mut valid_count = 0;
        for _ in 0..50_000 {
            let members = Vec::from_iter((0..random.usize(..6)).map(|index| {
                format!(
                    r#""k{index}{}":{}"#,
                    "y".repeat(index * 9),
                    random.choice(&values).unwrap()
                )
            }));
            let mut line = format!("{{{}}}", members.join(","));
            let [start, length] = [random.usize(..=line.len()), random.usize(..2)];
            let range = line.floor_char_boundary(start)..line.floor_char_boundary(start + length);
            line.replace_range(range, random.choice(mutations).unwrap());

            let actual = Object::parse(&line).ok().map(|object| {
                Vec::from_iter(object.0.into_iter().map(|(key, value)| {
                    let mut source = Vec::new();
                    value.append_source(&mut source);
                    (key.into_owned(), source)
                }))
            });
            let expected =
                serde_json::from_str::<indexmap::IndexMap<String, &RawValue>>(&line).ok();
            let expected = expected.map(|object| {
                Vec::from_iter(object.into_iter().map(|(key, raw)| (key, raw.get().into())))
            });
            assert_eq!(actual, expected, "{line}");
            valid_count += usize::from(actual.is_some());
        }
        assert!((10_000..40_000).contains(&valid_count), "{valid_count}");
    }

    #[test]
    fn string_decoder_matches_serde_json() {
        let pieces = r#"a é u 0041 \\ \" \/ \b \f \n \r \t \u0000 \u00E9 \ud83d \uDE00 \u12 \x"#;
        let pieces: Vec<_> = pieces.split(' ').collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let content: String =
                (0..random.u8(..5)).map(|_| *random.choice(&pieces).unwrap()).collect();
            let line = format!(r#"{{"s": "{content}"}}"#);
            let actual = Object::parse(&line).ok().and_then(|object| {
                let (Some(Value::String(string)), mut text) = (object.get("s"), String::new())
                else {
                    return None;
                };
                string.write_exact(&mut text).ok().map(|()| text)
            });
            let expected = serde_json::from_str::<String>(&format!(r#""{content}""#));
            assert_eq!(actual, expected.ok(), "{content}");
        }
    }

    #[test]
    fn excessive_nesting_is_an_error() {
        let line = format!(r#"{{"a":{}}}"#, "[".repeat(100_000));
        let error = Object::parse(&line).err().unwrap();
        assert!(error.to_string().contains("512 levels"), "{error}");
    }
}
