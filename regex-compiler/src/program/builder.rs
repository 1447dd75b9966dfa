//! Builds a program, with constant folding and deduplication of identical streams.

use std::collections::HashMap;

use super::{Op, Output, Program, Stream, StreamId, StreamOrigin, Tap};
use crate::expr::{ByteSet, Class};
use crate::{PatternError, limits};

/// A builder for a [`Program`].
pub struct Builder {
    streams: Vec<Stream>,
    stream_ids: HashMap<Op, StreamId>,
    /// The origin that is assigned to new streams.
    pub origin: StreamOrigin,
}

impl Default for Builder {
    fn default() -> Self {
        let mut builder = Self {
            streams: Vec::new(),
            stream_ids: HashMap::new(),
            origin: StreamOrigin::Text("ones"),
        };
        builder.add(Op::Ones);
        builder.origin = StreamOrigin::Text("row start");
        builder.add(Op::RowStart);
        builder
    }
}

impl Builder {
    /// Returns the streams added so far.
    pub fn streams(&self) -> &[Stream] {
        &self.streams
    }

    /// Returns a tap on the stream that computes `op`, and adds the stream if it does not exist.
    pub fn add(&mut self, op: Op) -> Tap {
        let id = self.stream_ids.entry(op).or_insert_with_key(|op| {
            self.streams.push(Stream { op: op.clone(), origin: self.origin.clone() });
            self.streams.len() - 1
        });
        Tap::from_stream(*id)
    }

    pub(super) fn is_too_large(&self) -> bool {
        self.streams.len() > limits::MAX_STREAMS
    }

    /// Returns an error if the program exceeds [`limits::MAX_STREAMS`].
    pub(super) fn check_size(&self) -> Result<(), PatternError> {
        if !self.is_too_large() {
            return Ok(());
        }
        Err(PatternError::limit_exceeded(
            "the number of streams in the program",
            limits::MAX_STREAMS,
        )
        .with_help("reduce the counts, or compile fewer patterns together"))
    }

    /// Calls `build`, and assigns `origin` to the streams that it adds.
    pub fn with_origin<T>(
        &mut self,
        origin: StreamOrigin,
        build: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer_origin = std::mem::replace(&mut self.origin, origin);
        let result = build(self);
        self.origin = outer_origin;
        result
    }

    /// Returns a tap that is set where the byte is in `set`.
    pub(super) fn match_bytes(&mut self, set: ByteSet) -> Tap {
        match set {
            ByteSet::EMPTY => Tap::ZEROS,
            ByteSet::ALL => Tap::ONES,
            // A set and its complement share one stream.
            _ if set.contains(0) => !self.match_bytes(!set),
            _ => self.with_origin(StreamOrigin::Class(Class::from_bytes(set)), |builder| {
                builder.add(Op::Bytes(set))
            }),
        }
    }

    /// Returns the conjunction of `taps`.
    pub fn and(&mut self, taps: impl IntoIterator<Item = Tap>) -> Tap {
        self.add_gate(Op::And, Tap::ONES, taps)
    }

    /// Returns the disjunction of `taps`.
    pub fn or(&mut self, taps: impl IntoIterator<Item = Tap>) -> Tap {
        self.add_gate(Op::Or, Tap::ZEROS, taps)
    }

    /// Returns the conjunction of `tap` at the last `count` multiples of `stride`. Each level
    /// combines up to four overlapping windows whose length is a power of four.
    pub(super) fn and_window(&mut self, tap: Tap, count: u32, stride: u32) -> Tap {
        if count == 1 {
            return tap;
        }
        let window = 4_u32.pow((count - 1).ilog(4));
        let window_tap = self.and_window(tap, window, stride);
        self.and(
            (0..4).map(|index| window_tap.delayed((index * window).min(count - window) * stride)),
        )
    }

    fn add_gate(
        &mut self,
        op: fn(Vec<Tap>) -> Op,
        identity: Tap,
        taps: impl IntoIterator<Item = Tap>,
    ) -> Tap {
        let mut taps: Vec<_> = taps.into_iter().filter(|&tap| tap != identity).collect();
        taps.sort_unstable();
        taps.dedup();
        if taps.contains(&!identity) || taps.windows(2).any(|pair| pair[0] == !pair[1]) {
            return !identity;
        }
        match taps[..] {
            [] => identity,
            [tap] => tap,
            _ => self.add(op(taps)),
        }
    }

    pub(super) fn add_run(&mut self, enter: Tap, stay: Tap, stride: u32) -> Tap {
        if enter.is_constant() || stay == Tap::ZEROS {
            return enter;
        }
        self.add(Op::Run { enter, stay, stride })
    }

    /// Returns the program, without the streams that `outputs` do not depend on.
    pub fn finish(self, mut outputs: Vec<Output>) -> Program {
        let mut streams = self.streams;
        let mut is_live = vec![false; streams.len()];
        for tap in outputs.iter().map(|output| output.matched).chain([Tap::ONES, Tap::ROW_START]) {
            is_live[tap.stream] = true;
        }
        for id in (0..streams.len()).rev() {
            if is_live[id] {
                collect_operands(&mut streams[id].op)
                    .into_iter()
                    .for_each(|operand| is_live[*operand] = true);
            }
        }

        let mut new_ids = Vec::with_capacity(streams.len());
        let mut live_streams = Vec::new();
        for (mut stream, is_live) in streams.into_iter().zip(is_live) {
            new_ids.push(live_streams.len());
            if is_live {
                collect_operands(&mut stream.op)
                    .into_iter()
                    .for_each(|operand| *operand = new_ids[*operand]);
                live_streams.push(stream);
            }
        }
        for output in &mut outputs {
            output.matched.stream = new_ids[output.matched.stream];
        }
        Program { streams: live_streams, outputs }
    }
}

fn collect_operands(op: &mut Op) -> Vec<&mut StreamId> {
    match op {
        Op::LoopState { loop_stream, .. } => vec![loop_stream],
        op => op.taps_mut().into_iter().map(|tap| &mut tap.stream).collect(),
    }
}
