//! Assigns each gate to the earliest pipeline stage in which the logic depth stays bounded.

use std::collections::BTreeMap;

use fletchgen_regex::Program;
use fletchgen_regex::program::{Op, Tap};

/// The maximum number of register bits on which one bit of a stage depends: two levels of LUTs.
pub(super) const MAX_STAGE_INPUTS: u32 = 16;

/// The weight of a nibble comparison. One stage can combine two comparisons and a row start.
const NIBBLE_INPUTS: u32 = MAX_STAGE_INPUTS / 2 - 1;

/// The time at which a signal is ready: in `stage`, after logic that reads `input_count` register
/// bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ReadyTime {
    pub stage: u32,
    pub input_count: u32,
}

impl ReadyTime {
    pub(super) fn from_register(stage: u32) -> Self {
        Self { stage, input_count: 1 }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    /// The stage in which the operands are read.
    pub start_stage: u32,
    pub ready: ReadyTime,
    /// See [`is_product`].
    pub is_product: bool,
}

/// Maps each stage that reads a stream to the maximum delay of its readers, in bytes.
pub(crate) type ReadDelays = BTreeMap<u32, u32>;

#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    pub slots: Vec<Slot>,
    pub read_delays: Vec<ReadDelays>,
    /// The index of the stage after the output registers.
    pub latency: u32,
}

impl Schedule {
    pub fn new(gates: &Program, lane_count: u32) -> Self {
        let (mut slots, mut ready_times) = (Vec::new(), Vec::new());
        for stream in &gates.streams {
            let slot = schedule_operation(&stream.op, &ready_times, lane_count);
            slots.push(slot);
            ready_times.push(slot.ready);
        }
        let last_stage = gates
            .outputs
            .iter()
            .map(|output| ready_times[output.matched.stream].stage)
            .max()
            .unwrap_or(0);

        let mut read_delays = vec![ReadDelays::new(); gates.streams.len()];
        let operands = gates.streams.iter().zip(&slots).flat_map(|(stream, slot)| {
            stream.op.taps().into_iter().map(|tap| (tap, slot.start_stage))
        });
        let outputs = gates.outputs.iter().map(|output| (output.matched, last_stage));
        for (Tap { stream, delay, .. }, stage) in
            operands.chain(outputs).filter(|(tap, _)| !tap.is_constant())
        {
            let max_delay = read_delays[stream].entry(stage).or_default();
            *max_delay = delay.max(*max_delay);
        }
        Self { slots, read_delays, latency: last_stage + 1 }
    }
}

/// Returns the slot of `op`, given the `ready_times` of the preceding streams. The latencies are
/// those that the entities of the VHDL library document.
pub(super) fn schedule_operation(op: &Op, ready_times: &[ReadyTime], lane_count: u32) -> Slot {
    let operands: Vec<_> = op.taps().into_iter().map(|tap| ready_times[tap.stream]).collect();
    let stage = operands.iter().map(|time| time.stage).max().unwrap_or(0);
    let input_count =
        operands.iter().map(|time| if time.stage == stage { time.input_count } else { 1 }).sum();
    let operand_count = operands.len() as u32;
    // Most blocks contain deep logic, so their operands must come directly from registers.
    let registered_stage = stage + u32::from(input_count > operand_count);
    let is_product = is_product(op, ready_times);
    let (start_stage, latency, input_count) = match op {
        Op::Ones | Op::RowStart => (0, 0, 1),
        Op::Bytes(_) => (0, 0, NIBBLE_INPUTS),
        Op::And(_) if is_product => (0, 0, MAX_STAGE_INPUTS),
        Op::And(_) | Op::Or(_) if input_count <= MAX_STAGE_INPUTS => (stage, 0, input_count),
        Op::And(_) | Op::Or(_) => (stage + 1, 0, operand_count),
        Op::Run { .. } => (stage, 2, 3),
        Op::BoundedRun { .. } => (registered_stage, lane_count.ilog2() + 3, 3),
        Op::Chars { .. } => (registered_stage, 4, 1),
        Op::Loop(_) => (registered_stage, 2 * lane_count.ilog2() + 1, 1),
        &Op::LoopState { loop_stream, .. } => {
            return Slot {
                start_stage: ready_times[loop_stream].stage,
                ready: ready_times[loop_stream],
                is_product,
            };
        }
    };
    Slot { start_stage, ready: ReadyTime { stage: start_stage + latency, input_count }, is_product }
}

/// Returns whether `op` combines the comparisons of a byte's two nibbles. Such a gate is always the
/// last in its stage, and uses no LUT: one comparison drives a flip-flop's input, the other its
/// reset.
fn is_product(op: &Op, ready_times: &[ReadyTime]) -> bool {
    let is_comparison = |tap: &Tap| {
        let ReadyTime { stage, input_count } = ready_times[tap.stream];
        tap.delay == 0 && stage == 0 && (NIBBLE_INPUTS..=NIBBLE_INPUTS + 1).contains(&input_count)
    };
    matches!(op, Op::And(taps) if taps.len() == 2 && taps.iter().all(is_comparison))
}
