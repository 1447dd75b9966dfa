//! Streams that test class membership. A multi-byte character is tested at its last byte.

use std::collections::HashMap;

use super::builder::Builder;
use super::{Op, StreamOrigin, Tap};
use crate::expr::{ByteSet, CharSet, Class};

/// Maximum number of byte sequences for which byte comparisons are smaller than a table lookup.
const MAX_COMPARED_SEQUENCES: usize = 8;

/// The streams for the members of a class that are `width` bytes wide.
#[derive(Clone, Copy)]
pub(super) struct MemberStreams {
    pub width: u32,
    /// Set at the last byte of each member.
    pub ends: Tap,
    /// Like `ends`, but only for members that do not start a row and so can follow a marker.
    pub non_initial_ends: Tap,
}

pub(super) struct ClassStreams {
    /// Whether every row whose result is used is valid UTF-8, and every step starts at a character
    /// boundary.
    pub is_char_aligned: bool,
    cache: HashMap<Class, Vec<MemberStreams>>,
}

impl ClassStreams {
    pub fn new(is_char_aligned: bool) -> Self {
        Self { is_char_aligned, cache: HashMap::new() }
    }

    /// Returns the streams of `class`, one entry per width that has members.
    pub fn lower_class(&mut self, builder: &mut Builder, class: &Class) -> Vec<MemberStreams> {
        if let Some(members) = self.cache.get(class) {
            return members.clone();
        }
        let members: Vec<_> = builder.with_origin(StreamOrigin::Class(class.clone()), |builder| {
            let widths = if class.chars().is_empty() { 1..=1 } else { 1..=4 };
            let members = widths.map(|width| {
                let ends = match width {
                    1 => builder.match_bytes(class.bytes()),
                    _ => self.match_chars(builder, class.filter_by_width(width).chars(), width),
                };
                let non_initial_ends = builder.and([ends, !Tap::ROW_START.delayed(width - 1)]);
                MemberStreams { width, ends, non_initial_ends }
            });
            members.filter(|members| members.ends != Tap::ZEROS).collect()
        });
        self.cache.insert(class.clone(), members.clone());
        members
    }

    /// Returns a tap that is set where a character of `set` ends. Every character of `set` must be
    /// `width` bytes wide.
    fn match_chars(&self, builder: &mut Builder, set: &CharSet, width: u32) -> Tap {
        let all_chars = CharSet::from_width(width);
        let complement = all_chars.difference(set);
        if complement.is_empty() {
            return match self.is_char_aligned {
                true => mark_well_formed(builder, width),
                false => compare_encodings(builder, set),
            };
        }
        // A set and its complement share one stream.
        if set.contains(all_chars.ranges()[0].1) {
            let (any_char, excluded) = (
                self.match_chars(builder, &all_chars, width),
                self.match_enumerated_chars(builder, &complement, width),
            );
            return builder.and([any_char, !excluded]);
        }
        self.match_enumerated_chars(builder, set, width)
    }

    fn match_enumerated_chars(&self, builder: &mut Builder, set: &CharSet, width: u32) -> Tap {
        if set.has_at_most_sequences(MAX_COMPARED_SEQUENCES) {
            return compare_encodings(builder, set);
        }
        let well_formed = mark_well_formed(builder, width);
        builder.add(Op::Chars { set: set.clone(), width, well_formed })
    }

    /// Returns a tap that is set at each single-byte member and, if `class` has multi-byte members,
    /// at every lead byte.
    pub fn mark_first_bytes(&mut self, builder: &mut Builder, class: &Class) -> Tap {
        let leads = if class.chars().is_empty() { ByteSet::EMPTY } else { ByteSet::LEAD_BYTES };
        builder.match_bytes(class.bytes() | leads)
    }

    /// Returns a tap that is set at each continuation byte, except the last byte of a character
    /// that is not in `class`.
    pub fn mark_later_bytes(&mut self, builder: &mut Builder, class: &Class) -> Tap {
        let members = self.lower_class(builder, class);
        let ends = members.iter().filter(|members| members.width > 1).map(|members| members.ends);
        builder.with_origin(StreamOrigin::Class(class.clone()), |builder| {
            let middle = mark_middle_bytes(builder);
            builder.or(ends.chain([middle]))
        })
    }

    /// Returns a tap that is set where a marker may propagate bytewise through variable-width
    /// members of `class`.
    pub fn lower_run_condition(&mut self, builder: &mut Builder, class: &Class) -> Tap {
        let (first, later) =
            (self.mark_first_bytes(builder, class), self.mark_later_bytes(builder, class));
        let truncated = if self.is_char_aligned {
            Tap::ZEROS
        } else {
            mark_unfinished_chars(builder).delayed(1)
        };
        builder.with_origin(StreamOrigin::Class(class.clone()), |builder| {
            let first = builder.and([first, !Tap::ROW_START, !truncated]);
            builder.or([first, later])
        })
    }
}

/// Returns a tap that is set at every byte of a multi-byte character except the last.
pub(super) fn mark_unfinished_chars(builder: &mut Builder) -> Tap {
    builder.with_origin(StreamOrigin::Text("unfinished character"), |builder| {
        let (lead, middle) = (builder.match_bytes(ByteSet::LEAD_BYTES), mark_middle_bytes(builder));
        builder.or([lead, middle])
    })
}

fn mark_middle_bytes(builder: &mut Builder) -> Tap {
    builder.with_origin(StreamOrigin::Text("middle byte"), |builder| {
        let continuation = mark_continuation_bytes(builder);
        let (lead_3, lead_4) = (mark_lead_bytes(builder, 3), mark_lead_bytes(builder, 4));
        let second = [lead_3, lead_4].map(|lead| builder.and([continuation, lead.delayed(1)]));
        let third = builder.and([continuation, continuation.delayed(1), lead_4.delayed(2)]);
        builder.or(second.into_iter().chain([third]))
    })
}

/// Returns a tap that is set where a lead byte for `width` and its continuation bytes end, all in
/// one row.
fn mark_well_formed(builder: &mut Builder, width: u32) -> Tap {
    let name =
        ["two-byte character", "three-byte character", "four-byte character"][width as usize - 2];
    builder.with_origin(StreamOrigin::Text(name), |builder| {
        let (lead, continuation) =
            (mark_lead_bytes(builder, width), mark_continuation_bytes(builder));
        builder.and(
            (0..width - 1)
                .map(|delay| continuation.delayed(delay))
                .chain([lead.delayed(width - 1)]),
        )
    })
}

fn mark_lead_bytes(builder: &mut Builder, width: u32) -> Tap {
    let leads = [0xC0..=0xDF, 0xE0..=0xEF, 0xF0..=0xF7][width as usize - 2].clone();
    builder.match_bytes(ByteSet::from_range(leads))
}

fn mark_continuation_bytes(builder: &mut Builder) -> Tap {
    builder.with_origin(StreamOrigin::Text("continuation byte"), |builder| {
        let byte = builder.match_bytes(ByteSet::CONTINUATION);
        builder.and([byte, !Tap::ROW_START])
    })
}

fn compare_encodings(builder: &mut Builder, set: &CharSet) -> Tap {
    let alternatives: Vec<_> = set
        .to_byte_sequences()
        .iter()
        .map(|encoding| {
            let mut taps = Vec::new();
            for (delay, (index, &bytes)) in (0..).zip(encoding.iter().enumerate().rev()) {
                let byte = builder.match_bytes(bytes);
                let in_row = if index == 0 { byte } else { builder.and([byte, !Tap::ROW_START]) };
                taps.push(in_row.delayed(delay));
            }
            builder.and(taps)
        })
        .collect();
    builder.or(alternatives)
}
