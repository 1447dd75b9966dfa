//! Lowers repetitions of one class with carry chains, doubling or character counters.

use super::builder::Builder;
use super::classes::{self, ClassStreams, MemberStreams};
use super::marker::Markers;
use super::{Op, Tap};
use crate::expr::{ByteSet, Class};

/// Maximum number of optional variable-width characters for which unrolled steps are smaller than a
/// counter.
const MAX_UNROLLED_STEPS: u32 = 4;

/// Returns `from` advanced over `min` to `max` members of `class`.
pub(super) fn lower_repetition(
    builder: &mut Builder,
    classes: &mut ClassStreams,
    from: &Markers,
    class: &Class,
    (min, max): (u32, Option<u32>),
) -> Markers {
    let members = classes.lower_class(builder, class);
    let mut repetition = Repetition { builder, classes, class, members };
    if min > 0 {
        let required = repetition.consume_exactly(from, min);
        return repetition.consume_optional(&required, max.map(|max| max - min));
    }
    if max.is_none() && !from.at_start && repetition.find_simple_run().is_some() {
        return repetition.consume_optional(from, None);
    }
    let from = from.materialize(repetition.builder);
    let after_first = from.consume_member(repetition.builder, &repetition.members);
    let after_rest = repetition.consume_optional(&after_first, max.map(|max| max - 1));
    Markers::union(repetition.builder, &[&from, &after_rest])
}

struct Repetition<'a> {
    builder: &'a mut Builder,
    classes: &'a mut ClassStreams,
    class: &'a Class,
    members: Vec<MemberStreams>,
}

impl Repetition<'_> {
    fn consume_exactly(&mut self, from: &Markers, count: u32) -> Markers {
        let first = from.consume_member(self.builder, &self.members);
        match self.members[..] {
            [members] if count > 1 => {
                let rest_condition = self.match_consecutive(members, count - 1);
                first.advance(self.builder, (count - 1) * members.width, rest_condition)
            }
            // An oversized program is rejected, so the remaining steps are skipped.
            _ => (1..count).fold(first, |markers, _| match self.builder.is_too_large() {
                true => markers,
                false => markers.consume_member(self.builder, &self.members),
            }),
        }
    }

    /// Returns a tap that is set where `count` consecutive members of one width end.
    fn match_consecutive(&mut self, members: MemberStreams, count: u32) -> Tap {
        self.builder.and_window(members.non_initial_ends, count, members.width)
    }

    /// Returns the markers of `from` that follow a byte, and those markers advanced over up to
    /// `limit` more members.
    fn consume_optional(&mut self, from: &Markers, limit: Option<u32>) -> Markers {
        match (limit, &self.members.clone()[..]) {
            (Some(0), _) => from.clone(),
            (Some(limit), &[members]) => self.consume_by_doubling(from, members, limit),
            (Some(limit @ ..=MAX_UNROLLED_STEPS), _) => {
                (0..limit).fold(from.clone(), |markers, _| {
                    let markers = markers.materialize(self.builder);
                    let step = markers.consume_member(self.builder, &self.members);
                    Markers::union(self.builder, &[&markers, &step])
                })
            }
            (None, _) if let Some((stay, stride)) = self.find_simple_run() => {
                let enter = from.to_tap(self.builder);
                let mut run = Markers::new(self.builder.add_run(enter, stay, stride), false);
                run.may_split_char = from.may_split_char || self.members.len() > 1;
                run
            }
            _ => self.consume_bytewise(from, limit),
        }
    }

    /// Returns the `stay` operand and the stride of a run that needs no character boundaries, if
    /// the class has such a run.
    fn find_simple_run(&mut self) -> Option<(Tap, u32)> {
        if let [members] = self.members[..] {
            return Some((members.non_initial_ends, members.width));
        }
        // In valid UTF-8, a class such as `.` or `[^;]` accepts every non-ASCII byte.
        if !(self.classes.is_char_aligned && self.class.chars().is_all()) {
            return None;
        }
        let bytes = Class::from_bytes(self.class.bytes() | !ByteSet::ASCII);
        Some((self.classes.lower_class(self.builder, &bytes)[0].non_initial_ends, 1))
    }

    fn consume_by_doubling(
        &mut self,
        from: &Markers,
        members: MemberStreams,
        limit: u32,
    ) -> Markers {
        let mut markers = from.materialize(self.builder);
        let (mut covered_count, mut jump_count, mut jump_condition) =
            (0, 1, members.non_initial_ends);
        while covered_count < limit {
            if covered_count + jump_count > limit {
                jump_count = limit - covered_count;
                jump_condition = self.match_consecutive(members, jump_count);
            }
            let advanced =
                markers.advance(self.builder, jump_count * members.width, jump_condition);
            markers = Markers::union(self.builder, &[&markers, &advanced]);
            covered_count += jump_count;
            jump_condition = self
                .builder
                .and([jump_condition, jump_condition.delayed(jump_count * members.width)]);
            jump_count *= 2;
        }
        markers
    }

    fn consume_bytewise(&mut self, from: &Markers, limit: Option<u32>) -> Markers {
        let enter = from.to_tap(self.builder);
        let stay = self.classes.lower_run_condition(self.builder, self.class);
        let tick = !classes::mark_unfinished_chars(self.builder);
        let run = match limit {
            Some(limit) if !enter.is_constant() => {
                self.builder.add(Op::BoundedRun { enter, stay, tick, limit })
            }
            _ => self.builder.add_run(enter, stay, 1),
        };
        Markers::new(self.builder.and([run, tick]), false)
    }
}
