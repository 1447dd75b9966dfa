//! Lowers a bit-stream program to steps that a CPU executes efficiently.

use std::collections::HashMap;

use fletchgen_regex::Program;
use fletchgen_regex::expr::{ByteSet, CharSet, Coverage};
use fletchgen_regex::program::{Loop, Op, Output, StreamId, Tap};

use super::characters::CharTable;
use super::streams::{BLOCK_BYTES, TILE_BYTES};
use crate::cpu::byte_classifier::ByteClassifier;

/// A program with more streams uses blocks of one tile, which bounds its memory usage.
const LARGE_PROGRAM_STREAM_COUNT: usize = 2000;

/// In a plan, stream 0 is all zeros, so no step has to write it.
const ZEROS: Tap = Tap::from_stream(0);
pub(super) const ROW_START: StreamId = Tap::ROW_START.stream;

/// Computes one stream or, for `Loop`, one consecutive stream per state.
pub(super) enum Step {
    /// Marks the bytes that `classifier` accepts, of which the smallest is `min_byte`.
    Bytes {
        classifier: ByteClassifier,
        min_byte: u8,
        excludes_row_starts: bool,
    },
    And(Vec<Tap>),
    Or(Vec<Tap>),
    Run {
        enter: Tap,
        stay: Tap,
    },
    /// Uses the stream `propagate` as scratch space.
    StridedRun {
        enter: Tap,
        stay: Tap,
        stride: u32,
        propagate: StreamId,
    },
    /// Marks the positions with at most `limit` set bits of `tick` since the last `enter`.
    Within {
        enter: Tap,
        tick: Tap,
        limit: u32,
    },
    /// Marks the positions in `ends` at which a character in `table` ends.
    Decode {
        ends: Tap,
        table: CharTable,
    },
    Loop(Vec<LoopState>),
}

pub(super) struct LoopState {
    pub enter: Tap,
    /// The condition of this state's self-loop.
    pub stay: Tap,
    /// The source state index and the condition of each transition from another state.
    pub incoming: Vec<(usize, Tap)>,
}

pub(super) struct Plan {
    pub steps: Vec<(StreamId, Step)>,
    /// For each stream, the maximum delay with which it is read, in bytes of input.
    pub max_delays: Vec<u32>,
    pub output: Output,
    pub block_bytes: usize,
    /// The bytes that the rows may contain.
    alphabet: ByteSet,
}

impl Plan {
    /// Returns the plan for the only output of `program`, for rows whose bytes are in `alphabet`.
    pub fn new(program: &Program, alphabet: ByteSet) -> Self {
        let mut plan = Self {
            steps: Vec::new(),
            max_delays: vec![0; 2],
            output: program.outputs[0],
            block_bytes: if program.streams.len() > LARGE_PROGRAM_STREAM_COUNT {
                TILE_BYTES
            } else {
                BLOCK_BYTES
            },
            alphabet,
        };
        let mut stream_map = vec![!ZEROS, Tap::ROW_START];
        let fused_sets = find_fusible_byte_sets(program);
        for (id, stream) in program.streams.iter().enumerate().skip(2) {
            if let Some(&set) = fused_sets.get(&id) {
                stream_map.push(set.map_or(ZEROS, |set| plan.lower_byte_set(set, true)));
                continue;
            }
            let mut op = stream.op.clone();
            op.taps_mut().into_iter().for_each(|tap| *tap = plan.remap_tap(*tap, &stream_map));
            stream_map.push(plan.lower_op(op, &stream_map));
        }
        plan.output.matched = plan.remap_tap(plan.output.matched, &stream_map);
        plan
    }

    /// Converts an operand of the program to an operand of the plan. `stream_map` is indexed by
    /// the program's stream IDs.
    fn remap_tap(&mut self, tap: Tap, stream_map: &[Tap]) -> Tap {
        let remapped = self.delay_tap(stream_map[tap.stream], tap.delay);
        if tap.inverted { !remapped } else { remapped }
    }

    fn delay_tap(&mut self, tap: Tap, delay: u32) -> Tap {
        let tap = tap.delayed(delay);
        self.max_delays[tap.stream] = self.max_delays[tap.stream].max(tap.delay);
        tap
    }

    fn add_stream(&mut self, max_delay: u32) -> StreamId {
        self.max_delays.push(max_delay);
        self.max_delays.len() - 1
    }

    /// Adds a step that reads its own stream with a delay of up to `max_delay` bytes.
    fn add_step(&mut self, step: Step, max_delay: u32) -> Tap {
        let stream = self.add_stream(max_delay);
        self.steps.push((stream, step));
        Tap::from_stream(stream)
    }

    fn lower_op(&mut self, op: Op, stream_map: &[Tap]) -> Tap {
        match op {
            Op::Ones => !ZEROS,
            Op::RowStart => Tap::ROW_START,
            Op::Bytes(set) => self.lower_byte_set(set, false),
            Op::Chars { set, width, well_formed } => self.lower_char_set(&set, width, well_formed),
            Op::And(taps) => self.add_step(Step::And(taps), 0),
            Op::Or(taps) => self.add_step(Step::Or(taps), 0),
            Op::Run { enter, stay, stride: 1 } => self.add_step(Step::Run { enter, stay }, 1),
            Op::Run { enter, stay, stride } => {
                let max_delay = self.block_bytes as u32 + stride;
                let propagate = self.add_stream(max_delay);
                self.add_step(Step::StridedRun { enter, stay, stride, propagate }, max_delay)
            }
            // The most recent marker dominates earlier ones, both for `stay` and for the count.
            Op::BoundedRun { enter, stay, tick, limit } => {
                let run = self.add_step(Step::Run { enter, stay }, 1);
                let within = self.add_step(Step::Within { enter, tick, limit }, 1);
                self.add_step(Step::And(vec![run, within]), 0)
            }
            Op::Loop(automaton) => self.lower_loop(automaton),
            Op::LoopState { loop_stream: loop_id, state } => {
                Tap::from_stream(stream_map[loop_id].stream + state)
            }
        }
    }

    fn lower_byte_set(&mut self, set: ByteSet, excludes_row_starts: bool) -> Tap {
        let set = set & self.alphabet;
        match set.iter().next() {
            Some(min_byte) => {
                let classifier = ByteClassifier::new(set);
                self.add_step(Step::Bytes { classifier, min_byte, excludes_row_starts }, 0)
            }
            None => ZEROS,
        }
    }

    /// The lead byte determines membership for most characters, so only the others are decoded.
    fn lower_char_set(&mut self, set: &CharSet, width: u32, well_formed: Tap) -> Tap {
        let mut filter_by_lead_byte = |coverage| {
            let lead_bytes = (0..0x80 >> width)
                .filter(|&bits| set.compute_coverage(width, bits, width - 1) == coverage)
                .map(|bits| (0xFF00 >> width | bits) as u8);
            let lead_tap = self.lower_byte_set(lead_bytes.collect(), false);
            let lead_tap = self.delay_tap(lead_tap, width - 1);
            self.add_step(Step::And(vec![well_formed, lead_tap]), 0)
        };
        let (members, ends) =
            (filter_by_lead_byte(Coverage::All), filter_by_lead_byte(Coverage::Some));
        let decoded = self.add_step(Step::Decode { ends, table: CharTable::new(set, width) }, 0);
        self.add_step(Step::Or(vec![members, decoded]), 0)
    }

    fn lower_loop(&mut self, Loop { enter, transitions }: Loop) -> Tap {
        let states =
            enter.iter().map(|&enter| LoopState { enter, stay: ZEROS, incoming: Vec::new() });
        let mut states: Vec<_> = states.collect();
        for transition in transitions {
            let state = &mut states[transition.to];
            match transition.from == transition.to {
                true => state.stay = transition.condition,
                false => state.incoming.push((transition.from, transition.condition)),
            }
        }
        if states.is_empty() {
            return ZEROS;
        }
        let first_state = self.add_step(Step::Loop(states), 1);
        self.max_delays.resize(first_state.stream + enter.len(), 1);
        first_state
    }
}

/// Finds each `Op::Bytes` whose only reader masks out row starts, which is the common case. Such a
/// pair is fused into one step: the result maps the reader to the set, and the `Op::Bytes` to
/// `None`.
fn find_fusible_byte_sets(program: &Program) -> HashMap<StreamId, Option<ByteSet>> {
    let mut reader_counts = vec![0; program.streams.len()];
    let operands = program.streams.iter().flat_map(|stream| stream.op.taps());
    operands.chain([program.outputs[0].matched]).for_each(|tap| reader_counts[tap.stream] += 1);
    let mut fused_sets = HashMap::new();
    for (id, stream) in program.streams.iter().enumerate() {
        if let Op::And(taps) = &stream.op
            && let [mask_tap, bytes_tap] = taps[..]
            && let Op::Bytes(set) = program.streams[bytes_tap.stream].op
            && (mask_tap, bytes_tap, reader_counts[bytes_tap.stream])
                == (!Tap::ROW_START, Tap::from_stream(bytes_tap.stream), 1)
        {
            fused_sets.extend([(bytes_tap.stream, None), (id, Some(set))]);
        }
    }
    fused_sets
}
