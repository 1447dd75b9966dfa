//! Character classes and byte classes.

use std::ops::RangeInclusive;

use regex_syntax::hir::{self, ClassUnicode, Hir, HirKind};

use super::{ByteSet, CharSet};

/// A set of characters, or a set of bytes.
///
/// An ASCII character is both. A class never contains both a raw byte (a byte above 0x7F) and a
/// multi-byte character, so the number of bytes that it consumes at a position is unambiguous.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Class {
    bytes: ByteSet,
    chars: CharSet,
}

impl Class {
    /// Creates a class that matches one byte of `bytes`.
    pub(crate) fn from_bytes(bytes: ByteSet) -> Self {
        Self { bytes, chars: CharSet::default() }
    }

    /// Creates a class that matches one character of `class`.
    pub(crate) fn from_chars(class: &ClassUnicode) -> Self {
        let ascii = class.iter().take_while(|range| range.start().is_ascii());
        let bytes =
            ascii.flat_map(|range| range.start() as u8..=range.end().min('\x7F') as u8).collect();
        Self { bytes, chars: CharSet::from_non_ascii(class) }
    }

    /// Parses `regex`, a constant in the syntax of the `regex` crate, such as `\w`.
    ///
    /// # Panics
    ///
    /// Panics if `regex` is not a single Unicode class.
    pub(crate) fn from_regex(regex: &'static str) -> Self {
        match regex_syntax::parse(regex).map(Hir::into_kind) {
            Ok(HirKind::Class(hir::Class::Unicode(class))) => Self::from_chars(&class),
            _ => panic!("{regex} is not a Unicode class"),
        }
    }

    /// Creates a class that matches any character.
    pub fn any_char() -> Self {
        Self { bytes: ByteSet::ASCII, chars: CharSet::all() }
    }

    /// Returns the single bytes in the class.
    pub fn bytes(&self) -> ByteSet {
        self.bytes
    }

    /// Returns the multi-byte characters in the class.
    pub fn chars(&self) -> &CharSet {
        &self.chars
    }

    /// Returns whether the class has no members.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty() && self.chars.is_empty()
    }

    /// Returns whether the class can consume a part of a multi-byte character.
    pub(crate) fn has_raw_bytes(&self) -> bool {
        !(self.bytes & !ByteSet::ASCII).is_empty()
    }

    /// Returns the minimum and maximum width of a member, in bytes.
    pub(crate) fn width_range(&self) -> RangeInclusive<u32> {
        let ranges = self.chars.ranges();
        let (Some((first, _)), Some((_, last))) = (ranges.first(), ranges.last()) else {
            return 1..=1;
        };
        let min_width = if self.bytes.is_empty() { first.len_utf8() } else { 1 };
        min_width as u32..=last.len_utf8() as u32
    }

    /// Returns the width in bytes if all members have the same width.
    pub(crate) fn fixed_width(&self) -> Option<u32> {
        let (min_width, max_width) = self.width_range().into_inner();
        (min_width == max_width).then_some(max_width)
    }

    /// Returns the characters that are not in this character class.
    pub(crate) fn complement_chars(&self) -> Self {
        Self { bytes: ByteSet::ASCII & !self.bytes, chars: CharSet::all().difference(&self.chars) }
    }

    /// Returns the members that are `width` bytes wide.
    pub(crate) fn filter_by_width(&self, width: u32) -> Self {
        let bytes = if width == 1 { self.bytes } else { ByteSet::EMPTY };
        Self { bytes, chars: self.chars.intersection(&CharSet::from_width(width)) }
    }

    /// Returns whether one of the two classes has raw bytes and the other has multi-byte
    /// characters.
    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        let has_conflict =
            |left: &Self, right: &Self| left.has_raw_bytes() && !right.chars.is_empty();
        has_conflict(self, other) || has_conflict(other, self)
    }

    /// Returns the members of both classes, which must not [conflict](Self::conflicts_with).
    pub(crate) fn intersection(&self, other: &Self) -> Self {
        debug_assert!(!self.conflicts_with(other));
        Self { bytes: self.bytes & other.bytes, chars: self.chars.intersection(&other.chars) }
    }

    /// Returns the union of `classes` as one class, or as two if the classes conflict.
    pub(crate) fn union_all(classes: &[Self]) -> impl Iterator<Item = Self> + use<> {
        let bytes = classes.iter().fold(ByteSet::EMPTY, |bytes, class| bytes | class.bytes);
        let chars = match classes {
            [class] => class.chars.clone(),
            _ => CharSet::union_all(classes.iter().map(Self::chars)),
        };
        let raw_bytes = if chars.is_empty() { ByteSet::EMPTY } else { bytes & !ByteSet::ASCII };
        let parts = [Self::from_bytes(raw_bytes), Self { bytes: bytes & !raw_bytes, chars }];
        parts.into_iter().filter(|class| !class.is_empty())
    }

    /// Returns the class as alternative sequences of byte classes.
    pub(crate) fn to_byte_sequences(&self) -> impl Iterator<Item = Vec<Self>> {
        let single_byte = (!self.bytes.is_empty()).then(|| vec![self.bytes]);
        let encodings = single_byte.into_iter().chain(self.chars.to_byte_sequences());
        encodings.map(|bytes| bytes.into_iter().map(Self::from_bytes).collect())
    }
}
