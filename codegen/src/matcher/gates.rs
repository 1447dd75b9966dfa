//! Lowers a program to gates that map well to LUTs: nibble comparisons, and narrow ANDs and ORs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fletchgen_regex::Program;
use fletchgen_regex::expr::ByteSet;
use fletchgen_regex::program::{Builder, Op, Output, StreamOrigin, Tap};

use super::implication::is_implied;
use super::nibbles::{self, Nibble};
use super::schedule::{MAX_STAGE_INPUTS, ReadyTime, schedule_operation};

const NIBBLE_ORIGIN: StreamOrigin = StreamOrigin::Text("nibbles");

pub(super) fn lower_program(program: &Program, lane_count: u32) -> Program {
    let mut builder = Builder::default();
    // Nearly every gate requires the inverted row starts, so they are inverted once, at the input.
    let within_row = builder.with_origin(StreamOrigin::Text("within row"), |builder| {
        builder.add(Op::And(vec![!Tap::ROW_START]))
    });
    let mut lowering = GateLowering { builder, within_row, ready_times: Vec::new(), lane_count };
    let mut lowered: Vec<Tap> = Vec::with_capacity(program.streams.len());
    let remap_tap = |lowered: &[Tap], tap: Tap| {
        let uninverted = lowered[tap.stream].delayed(tap.delay);
        if tap.inverted { !uninverted } else { uninverted }
    };
    for stream in &program.streams {
        let mut op = stream.op.clone();
        op.taps_mut().into_iter().for_each(|tap| *tap = remap_tap(&lowered, *tap));
        lowering.builder.origin = stream.origin.clone();
        lowered.push(match op {
            Op::RowStart => !within_row,
            Op::Bytes(set) => lowering.lower_byte_set(set),
            Op::And(_)
                if let Some([high, low]) =
                    nibbles::match_product_within_row(program, &stream.op) =>
            {
                lowering.lower_product_within_row(high, low)
            }
            Op::And(taps) => lowering.build_tree(Builder::and, taps),
            Op::Run { enter, stay, stride } => {
                let taps = stream.op.taps();
                let stay = match is_implied(program, taps[0], taps[1]) {
                    true => stay,
                    false => lowering.build_tree(Builder::or, vec![enter, stay]),
                };
                lowering.builder.add(Op::Run { enter, stay, stride })
            }
            Op::Or(taps) => lowering.build_tree(Builder::or, taps),
            Op::LoopState { loop_stream: loop_id, state } => {
                lowering.builder.add(Op::LoopState { loop_stream: lowered[loop_id].stream, state })
            }
            block => lowering.builder.add(block),
        });
    }
    let outputs = program
        .outputs
        .iter()
        .map(|output| Output { matched: remap_tap(&lowered, output.matched), ..*output });
    lowering.builder.finish(outputs.collect())
}

type GateConstructor = fn(&mut Builder, Vec<Tap>) -> Tap;

struct GateLowering {
    builder: Builder,
    within_row: Tap,
    ready_times: Vec<ReadyTime>,
    lane_count: u32,
}

impl GateLowering {
    fn lower_byte_set(&mut self, set: ByteSet) -> Tap {
        let products = nibbles::split_into_products(set).into_iter().map(|comparisons| {
            let comparisons = comparisons.map(|comparison| self.lower_nibble(comparison));
            self.builder.and(comparisons)
        });
        let products = products.collect();
        self.build_tree(Builder::or, products)
    }

    /// Merges the row starts into the high nibble's comparison, once for all classes that share it.
    fn lower_product_within_row(&mut self, high: Nibble, low: Nibble) -> Tap {
        let (high, low) = (self.lower_nibble(high), self.lower_nibble(low));
        let is_excluded = self
            .builder
            .with_origin(NIBBLE_ORIGIN, |builder| builder.or([!high, !self.within_row]));
        self.builder.and([!is_excluded, low])
    }

    /// A comparison and its complement share one LUT.
    fn lower_nibble(&mut self, comparison: Nibble) -> Tap {
        let values = comparison.values;
        if (values.count_ones(), values) > (values.count_zeros(), !values) {
            return !self.lower_nibble(Nibble { values: !values, ..comparison });
        }
        if values == 0 {
            return Tap::ZEROS;
        }
        self.builder
            .with_origin(NIBBLE_ORIGIN, |builder| builder.add(Op::Bytes(comparison.to_byte_set())))
    }

    /// Combines `taps` in a tree of gates with at most `MAX_STAGE_INPUTS` inputs each. Early
    /// operands are combined first, so that only one stream is delayed to the stage of the others.
    fn build_tree(&mut self, create_gate: GateConstructor, taps: Vec<Tap>) -> Tap {
        let to_queue_entry =
            |time: ReadyTime, tap: Tap| Reverse((time.stage, tap.delay, tap, time.input_count));
        let mut queue: BinaryHeap<_> =
            taps.into_iter().map(|tap| to_queue_entry(self.get_ready_time(tap), tap)).collect();
        loop {
            let stage = queue.peek().map_or(0, |Reverse((stage, ..))| *stage);
            let (mut operands, mut input_count) = (Vec::new(), 0);
            while let Some(&Reverse((next_stage, _, tap, added_input_count))) = queue.peek()
                && next_stage == stage
                && input_count + added_input_count <= MAX_STAGE_INPUTS
            {
                queue.pop();
                operands.push(tap);
                input_count += added_input_count;
            }
            let combined = self.build_factored_gate(create_gate, operands);
            let Some(Reverse((next_stage, ..))) = queue.peek() else { return combined };
            queue.push(to_queue_entry(
                ReadyTime::from_register((stage + 1).max(*next_stage)),
                combined,
            ));
        }
    }

    /// Builds one gate with the common delay of `taps` factored out, so that equal substrings share
    /// the gate.
    fn build_factored_gate(&mut self, create_gate: GateConstructor, taps: Vec<Tap>) -> Tap {
        let common_delay = taps.iter().map(|tap| tap.delay).min().unwrap_or(0);
        let taps = taps.into_iter().map(|tap| Tap { delay: tap.delay - common_delay, ..tap });
        create_gate(&mut self.builder, taps.collect()).delayed(common_delay)
    }

    fn get_ready_time(&mut self, tap: Tap) -> ReadyTime {
        for stream in &self.builder.streams()[self.ready_times.len()..] {
            self.ready_times
                .push(schedule_operation(&stream.op, &self.ready_times, self.lane_count).ready);
        }
        self.ready_times[tap.stream]
    }
}
