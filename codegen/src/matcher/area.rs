//! Estimates a matcher's UltraScale+ LUTs without synthesis. The constants are calibrated
//! against Yosys.

use std::collections::BTreeSet;

use fletchgen_regex::Program;
use fletchgen_regex::program::{Loop, Op};

use super::schedule::Schedule;
use super::trie::Trie;

/// The number of inputs of a LUT, minus one.
const EXTRA_INPUTS_PER_LUT: f64 = 5.0;

/// Above this number of nibble comparisons, Yosys splits some of them to share subexpressions.
const MAX_UNSPLIT_NIBBLE_COMPARISONS: usize = 6;
const LUTS_PER_SPLIT: f64 = 0.5;

/// The fraction of a loop's product terms that remains after equal and constant ones are removed.
const LOOP_RETAINED_FRACTION: f64 = 0.72;

/// A loop's estimate saturates at this LUT count: no device is that large, and the exact value is
/// slow to compute.
const MAX_LOOP_LUTS: f64 = 1e7;

/// Returns the estimated LUT count of each stream of `gates`.
pub(super) fn estimate_stream_luts(
    gates: &Program,
    schedule: &Schedule,
    bytes_per_cycle: u32,
) -> Vec<u64> {
    let lane_count = f64::from(bytes_per_cycle);
    let mut reader_counts = vec![0; gates.streams.len()];
    for tap in gates.streams.iter().flat_map(|stream| stream.op.taps()) {
        reader_counts[tap.stream] += 1;
    }

    // A gate whose only reader is in the same stage merges into that reader, which inherits its
    // inputs.
    let mut inherited_input_counts = vec![1; gates.streams.len()];
    let mut comparison_count = 0;
    let stream_luts = gates.streams.iter().enumerate().map(|(id, stream)| {
        let (stage, read_delays) = (schedule.slots[id].ready.stage, &schedule.read_delays[id]);
        let input_counts =
            stream.op.taps().into_iter().map(|tap| inherited_input_counts[tap.stream]);
        // The input count if the operands merge into one gate, and their LUT count if each is
        // registered separately.
        let (merged_input_count, registered_luts): (usize, f64) =
            (input_counts.clone().sum(), input_counts.map(estimate_gate_luts).sum());
        let (block_luts, input_count) = match &stream.op {
            Op::Ones | Op::RowStart | Op::LoopState { .. } => (0.0, 1),
            Op::Bytes(_) => {
                comparison_count += 1;
                (
                    if comparison_count > MAX_UNSPLIT_NIBBLE_COMPARISONS {
                        lane_count * LUTS_PER_SPLIT
                    } else {
                        0.0
                    },
                    4,
                )
            }
            Op::And(_) if schedule.slots[id].is_product => (lane_count * registered_luts, 1),
            // The inverter of the row-start stream.
            Op::And(taps) if taps.len() == 1 => (lane_count, 1),
            Op::And(_) | Op::Or(_) => (0.0, merged_input_count),
            Op::Run { .. } => (lane_count * (1.0 + registered_luts), 3),
            &Op::BoundedRun { limit, .. } => (estimate_bounded_run_luts(lane_count, limit), 3),
            Op::Chars { set, width, .. } => {
                (estimate_table_luts(&Trie::new(set), lane_count, *width), 1)
            }
            Op::Loop(states) => {
                (LOOP_RETAINED_FRACTION * estimate_loop_luts(states, bytes_per_cycle), 1)
            }
        };
        let is_merged =
            reader_counts[id] == 1 && read_delays.keys().eq([&stage]) && input_count <= 4;
        let output_luts = if is_merged { 0.0 } else { estimate_gate_luts(input_count) };
        inherited_input_counts[id] = if is_merged { input_count } else { 1 };

        let delays = read_delays
            .keys()
            .scan(stage, |previous, &next| Some(next - std::mem::replace(previous, next)));
        let tail_luts = read_delays.values().map(|&byte_count| {
            lane_count * estimate_shift_register_luts(byte_count / bytes_per_cycle)
        });
        (block_luts
            + lane_count * (output_luts + delays.map(estimate_shift_register_luts).sum::<f64>())
            + tail_luts.sum::<f64>())
        .round() as u64
    });
    stream_luts.collect()
}

/// Returns a lower bound on the LUTs per lane of `program`. It is much faster than a full estimate.
pub(crate) fn estimate_min_luts_per_lane(program: &Program) -> u64 {
    let extra_input_counts = program.streams.iter().map(|stream| match &stream.op {
        Op::And(taps) | Op::Or(taps) => taps.len() - 1,
        _ => 0,
    });
    (extra_input_counts.sum::<usize>() as f64 / EXTRA_INPUTS_PER_LUT) as u64
}

fn estimate_gate_luts(input_count: usize) -> f64 {
    ((input_count - 1) as f64 / EXTRA_INPUTS_PER_LUT).ceil()
}

/// A chain of three or more flip-flops maps to 32-bit shift registers, each of which uses one LUT.
fn estimate_shift_register_luts(cycle_count: u32) -> f64 {
    if cycle_count < 3 { 0.0 } else { cycle_count.div_ceil(32).into() }
}

fn estimate_bounded_run_luts(lane_count: f64, limit: u32) -> f64 {
    let level_count = lane_count.log2();
    lane_count * (6.0 + level_count * level_count / 2.0) + 2.0 * f64::from(limit.ilog2())
}

fn estimate_table_luts(trie: &Trie, lane_count: f64, width: u32) -> f64 {
    let (width, leaf_count, page_count) =
        (f64::from(width), trie.leaves.len() as f64, trie.pages.len() as f64);
    let decoder_luts = 5.0 * width + 1.0;
    (lane_count / width).ceil()
        * (decoder_luts + 1.3 * (leaf_count + page_count * leaf_count.log2()))
        + 2.0 * lane_count
}

/// Models `state_loop.vhd`, which squares the transition matrix each time that it halves the lanes.
fn estimate_loop_luts(states: &Loop, mut lane_count: u32) -> f64 {
    let mut targets = vec![BTreeSet::new(); states.enter.len()];
    for transition in &states.transitions {
        targets[transition.from].insert(transition.to);
    }
    let estimate_sum_luts =
        |product_count: usize, sum_count: usize| (product_count as f64 / 2.5).max(sum_count as f64);
    let mut lut_count = 0.0;
    loop {
        let transition_count: usize = targets.iter().map(BTreeSet::len).sum();
        let step_luts = estimate_sum_luts(transition_count, targets.len());
        if lane_count == 1 {
            return lut_count + step_luts;
        }
        let pair_count = f64::from(lane_count / 2);
        let path_count: usize =
            targets.iter().flatten().map(|&state_index| targets[state_index].len()).sum();
        let delay_luts = estimate_shift_register_luts(2 * lane_count.ilog2())
            * (transition_count + targets.len()) as f64;
        if lut_count + pair_count * estimate_sum_luts(path_count, 0) > MAX_LOOP_LUTS {
            return MAX_LOOP_LUTS;
        }
        targets = targets
            .iter()
            .map(|successors| {
                successors.iter().flat_map(|&state_index| &targets[state_index]).copied().collect()
            })
            .collect();
        lut_count += pair_count
            * (2.0 * step_luts
                + delay_luts
                + estimate_sum_luts(path_count, targets.iter().map(BTreeSet::len).sum()));
        lane_count /= 2;
    }
}
