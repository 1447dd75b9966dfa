//! Programs over streams that have one bit per byte of a column's value buffer.
//!
//! A set bit in a marker stream means that a match of a prefix of the pattern ends with that byte.
//! Every operation reads only the current and earlier bytes, and an output never depends on a byte
//! before its own row. A back end may therefore split the buffer into beats of any width, start at
//! any row with any state, and read the result for a row as soon as its last byte is processed.

mod builder;
mod classes;
mod context;
mod interpret;
mod loops;
mod lower;
mod marker;
mod repeats;

use std::ops::Not;
use std::sync::Arc;

pub use self::builder::Builder;
use crate::automaton::StateId;
use crate::expr::{ByteSet, CharSet};

/// An index into [`Program::streams`].
pub type StreamId = usize;

/// An operand: a stream that is delayed by `delay` bytes and optionally inverted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tap {
    /// The stream to read.
    pub stream: StreamId,
    /// The delay, in bytes.
    pub delay: u32,
    /// Whether the bit is inverted.
    pub inverted: bool,
}

impl Tap {
    /// Set at every byte.
    pub const ONES: Self = Self::from_stream(0);
    /// Set at no byte.
    pub const ZEROS: Self = Self { inverted: true, ..Self::ONES };
    /// Set at the first byte of each row.
    pub const ROW_START: Self = Self::from_stream(1);

    /// Creates a tap on `stream` with no delay and no inversion.
    pub const fn from_stream(stream: StreamId) -> Self {
        Self { stream, delay: 0, inverted: false }
    }

    /// Returns this tap with its delay increased by `byte_count`.
    pub fn delayed(self, byte_count: u32) -> Self {
        if self.is_constant() { self } else { Self { delay: self.delay + byte_count, ..self } }
    }

    /// Returns whether this tap is [`ONES`](Self::ONES) or [`ZEROS`](Self::ZEROS).
    pub fn is_constant(self) -> bool {
        self.stream == Self::ONES.stream
    }
}

impl Not for Tap {
    type Output = Self;
    fn not(self) -> Self {
        Self { inverted: !self.inverted, ..self }
    }
}

/// The operation that computes the bit of a stream at byte `j`. Operands are earlier streams.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Always set. This is always stream 0.
    Ones,
    /// Byte `j` starts a row. This is always stream 1.
    RowStart,
    /// Byte `j` is in the set.
    Bytes(ByteSet),
    /// The `width` bytes that end at `j` are the UTF-8 encoding of a character in `set`.
    Chars {
        /// The characters, all of which are `width` bytes wide.
        set: CharSet,
        /// The width in bytes, from 2 to 4.
        width: u32,
        /// Set where the `width` bytes that end at `j` are a lead byte for that width and its
        /// continuation bytes, all in one row. The result is clear wherever this operand is clear.
        well_formed: Tap,
    },
    /// Every operand is set.
    And(Vec<Tap>),
    /// At least one operand is set.
    Or(Vec<Tap>),
    /// `s[j] = enter[j] or (stay[j] and s[j - stride])`, which is the carry chain of an addition.
    Run {
        /// Set where a marker enters the run.
        enter: Tap,
        /// Set where a marker may propagate.
        stay: Tap,
        /// The number of bytes by which a marker advances per step.
        stride: u32,
    },
    /// A run of stride 1 in which a marker propagates over at most `limit` ticks after it last
    /// entered.
    BoundedRun {
        /// Set where a marker enters the run. A tick at that byte is not counted.
        enter: Tap,
        /// Set where a marker may propagate.
        stay: Tap,
        /// Set at the counted bytes: the last byte of each character.
        tick: Tap,
        /// The maximum number of ticks.
        limit: u32,
    },
    /// Mutually dependent states. This stream has no bits: [`Op::LoopState`] reads each state.
    Loop(Loop),
    /// One state of an [`Op::Loop`].
    LoopState {
        /// The [`Op::Loop`] stream.
        loop_stream: StreamId,
        /// The index of the state in [`Loop::enter`].
        state: usize,
    },
}

/// The recurrence `x[to][j] = enter[to][j] or (x[from][j - 1] and condition[j])`, over all
/// transitions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    /// For each state, the positions at which a marker enters from outside the loop.
    pub enter: Vec<Tap>,
    /// The transitions, at most one per pair of states.
    pub transitions: Vec<Transition>,
}

/// A transition between two states of a [`Loop`] that consumes one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transition {
    /// The state at the previous byte.
    pub from: usize,
    /// The state at the current byte.
    pub to: usize,
    /// Set where the transition is enabled.
    pub condition: Tap,
}

impl Op {
    /// Returns the operands, excluding the loop that an [`Op::LoopState`] reads.
    pub fn taps(&self) -> Vec<Tap> {
        self.clone().taps_mut().into_iter().map(|tap| *tap).collect()
    }

    /// Returns mutable references to the operands.
    pub fn taps_mut(&mut self) -> Vec<&mut Tap> {
        match self {
            Self::Ones | Self::RowStart | Self::Bytes(_) | Self::LoopState { .. } => Vec::new(),
            Self::Chars { well_formed, .. } => vec![well_formed],
            Self::And(taps) | Self::Or(taps) => taps.iter_mut().collect(),
            Self::Run { enter, stay, .. } => vec![enter, stay],
            Self::BoundedRun { enter, stay, tick, .. } => vec![enter, stay, tick],
            Self::Loop(Loop { enter, transitions }) => enter
                .iter_mut()
                .chain(transitions.iter_mut().map(|transition| &mut transition.condition))
                .collect(),
        }
    }
}

/// The part of the pattern that a stream implements, for names and comments in generated code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StreamOrigin {
    /// An input, or a property of the text that is independent of the patterns.
    Text(&'static str),
    /// The membership test of a class.
    Class(crate::expr::Class),
    /// Part of the computation of the markers of this state.
    State(StateId),
    /// Part of the computation of the markers of these states, which form a general loop.
    Loop(Arc<[StateId]>),
    /// Part of the computation of the result of the pattern group with this index.
    Output(usize),
}

/// One stream of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    /// The operation that computes the stream.
    pub op: Op,
    /// The part of the pattern that first required the stream.
    pub origin: StreamOrigin,
}

/// The result of one pattern group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output {
    /// Set at the last byte of a row if the row matches.
    pub matched: Tap,
    /// Whether an empty row, which has no last byte, matches.
    pub empty_row: bool,
}

/// A list of streams in topological order, and the outputs that read them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// The streams. Every stream except the first two is a dependency of an output.
    pub streams: Vec<Stream>,
    /// One output per pattern group.
    pub outputs: Vec<Output>,
}
