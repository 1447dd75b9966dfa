//! Formats the operation and the operands of each stream as VHDL.

use fletchgen_regex::program::{Loop, Op, StreamId, Tap};

use super::names::format_nibble;
use crate::matcher::{Matcher, Nibble, Trie};
use crate::render::text::join_wrapped;

/// The form of the statement that drives a stream. Each `String` is a VHDL expression.
pub(super) enum StatementKind {
    Wire { value: String },
    Run { entry: String, continuation: String, stride: u32 },
    BoundedRun { entry: String, continuation: String, increment: String, limit: u32 },
    Table { sequence_end: String, width: u32, directory: String, pages: String, leaves: String },
    Loop { entries: Vec<String>, enables: Vec<String>, transitions: String },
}

pub(super) struct ExpressionFormatter<'a> {
    pub matcher: &'a Matcher,
    pub names: Vec<String>,
}

impl ExpressionFormatter<'_> {
    /// Returns the signal that carries stream `id` in `stage`.
    pub fn format_stream(&self, id: StreamId, stage: u32) -> String {
        let name = &self.names[id];
        if stage == self.matcher.schedule.slots[id].ready.stage {
            name.clone()
        } else {
            format!("{name}_stage({stage})")
        }
    }

    pub fn format_tail(&self, id: StreamId, stage: u32) -> String {
        format!("{}_tail{stage}", self.names[id])
    }

    pub fn format_operand(&self, tap: Tap, stage: u32) -> String {
        let expression = match tap.delay {
            _ if tap.is_constant() => "all_lanes".to_owned(),
            0 => self.format_stream(tap.stream, stage),
            delay => format!(
                "delay_stream({}, {}, {delay})",
                self.format_stream(tap.stream, stage),
                self.format_tail(tap.stream, stage)
            ),
        };
        if tap.inverted { format!("not {expression}") } else { expression }
    }

    pub fn format_statement(&self, id: StreamId) -> StatementKind {
        let (op, slot) = (&self.matcher.gates.streams[id].op, self.matcher.schedule.slots[id]);
        let stage = slot.start_stage;
        let format_operand = |tap: Tap| self.format_operand(tap, stage);
        let format_gate = |taps: &[Tap], operator| {
            // List the operands in pattern order.
            let mut taps = taps.to_vec();
            taps.sort_by_key(|tap| std::cmp::Reverse(tap.delay));
            StatementKind::Wire {
                value: join_wrapped(taps.into_iter().map(format_operand), operator, 4),
            }
        };
        match *op {
            Op::Ones => StatementKind::Wire { value: format_operand(Tap::ONES) },
            Op::RowStart => StatementKind::Wire { value: "in_starts".into() },
            Op::Bytes(set) => {
                let (half, digits) = format_nibble(Nibble::from_byte_set(set));
                StatementKind::Wire { value: format!("match_nibble({half}_nibble, \"{digits}\")") }
            }
            Op::And(ref taps) if slot.is_product => {
                // There are few distinct high-nibble comparisons, so using those as the reset
                // minimizes the number of reset nets.
                let streams = &self.matcher.gates.streams;
                let is_low = |tap: Tap| matches!(streams[tap.stream].op, Op::Bytes(set) if !Nibble::from_byte_set(set).is_high);
                let (data_tap, enable_tap) =
                    if is_low(taps[0]) { (taps[0], taps[1]) } else { (taps[1], taps[0]) };
                StatementKind::Wire {
                    value: format!(
                        "clear_lanes({}, {})",
                        format_operand(data_tap),
                        format_operand(!enable_tap)
                    ),
                }
            }
            Op::And(ref taps) => format_gate(taps, " and "),
            Op::Or(ref taps) => format_gate(taps, " or "),
            Op::Run { enter, stay, stride } => StatementKind::Run {
                entry: format_operand(enter),
                continuation: format_operand(stay),
                stride,
            },
            Op::BoundedRun { enter, stay, tick, limit } => StatementKind::BoundedRun {
                entry: format_operand(enter),
                continuation: format_operand(stay),
                increment: format_operand(tick),
                limit,
            },
            Op::Chars { ref set, width, well_formed } => {
                let Trie { directory, pages, leaves } = Trie::new(set);
                StatementKind::Table {
                    sequence_end: format_operand(well_formed),
                    width,
                    directory: format_aggregate(directory.iter().map(usize::to_string)),
                    pages: format_aggregate(pages.iter().flatten().map(usize::to_string)),
                    leaves: format_aggregate(leaves.iter().map(|leaf| format!("x\"{leaf:016X}\""))),
                }
            }
            Op::Loop(Loop { ref enter, ref transitions }) => {
                let mut edges: Vec<_> = transitions
                    .iter()
                    .map(|transition| {
                        (
                            format!("({}, {})", transition.from, transition.to),
                            format_operand(transition.condition),
                        )
                    })
                    .collect();
                // VHDL has no empty aggregate.
                edges.extend(
                    edges.is_empty().then(|| ("(0, 0)".to_owned(), format_operand(Tap::ZEROS))),
                );
                let (pairs, enables): (Vec<_>, _) = edges.into_iter().unzip();
                StatementKind::Loop {
                    entries: enter.iter().copied().map(format_operand).collect(),
                    enables,
                    transitions: format_aggregate(pairs),
                }
            }
            Op::LoopState { loop_stream, state } => {
                StatementKind::Wire { value: format!("{}({state})", self.names[loop_stream]) }
            }
        }
    }
}

/// Returns the contents of an array aggregate. VHDL requires a named index for a single element.
fn format_aggregate(elements: impl IntoIterator<Item = String>) -> String {
    match &elements.into_iter().collect::<Vec<_>>()[..] {
        [element] => format!("0 => {element}"),
        elements => join_wrapped(elements.iter().cloned(), ", ", 8),
    }
}
