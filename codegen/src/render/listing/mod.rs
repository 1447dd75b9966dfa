//! Translates a matcher into VHDL signals and statements, grouped by pipeline stage.

mod expressions;
mod names;

use askama::Template;
use fletchgen_regex::program::{Loop, Op, StreamId, Tap};
use fletchgen_runtime::query::Column;

use self::expressions::{ExpressionFormatter, StatementKind};
use self::names::assign_stream_names;
use super::text;
use crate::labels::Labels;
use crate::matcher::{Matcher, ReadDelays};

#[derive(Template)]
#[template(path = "matcher.vhd.j2", escape = "none")]
pub(crate) struct Listing<'a> {
    entity: &'a str,
    column: &'a Column,
    matcher: &'a Matcher,
    signals: Vec<Signal>,
    stages: Vec<Stage>,
    /// The last stage in which a character table reads the input bytes.
    last_byte_stage: u32,
    outputs: Vec<String>,
}

enum Signal {
    Stream {
        name: String,
    },
    /// The registered copies of a stream in the stages `first_stage..=last_stage`.
    Pipeline {
        name: String,
        first_stage: u32,
        last_stage: u32,
    },
    /// The last `byte_count` bits of a stream that precede the current beat.
    Tail {
        name: String,
        byte_count: u32,
    },
    StreamArray {
        name: String,
        length: usize,
    },
}

#[derive(Default)]
struct Stage {
    statements: Vec<Statement>,
    /// The registers that are updated in every cycle.
    pipeline_updates: Vec<Assignment>,
    /// The registers that are updated only on a valid beat.
    tail_updates: Vec<Assignment>,
}

struct Statement {
    /// Present if the statement implements a different subpattern than the preceding one.
    comment: Option<String>,
    name: String,
    kind: StatementKind,
}

struct Assignment {
    target: String,
    value: String,
}

impl<'a> Listing<'a> {
    pub fn new(matcher: &'a Matcher, entity: &'a str, column: &'a Column) -> Self {
        let Matcher { gates, schedule, .. } = matcher;
        let labels = Labels::new(&matcher.compiled.automaton);
        let formatter =
            ExpressionFormatter { matcher, names: assign_stream_names(matcher, &labels) };
        let mut listing = Self {
            entity,
            column,
            matcher,
            signals: Vec::new(),
            stages: (0..schedule.latency).map(|_| Stage::default()).collect(),
            last_byte_stage: 0,
            outputs: gates
                .outputs
                .iter()
                .map(|output| formatter.format_operand(output.matched, schedule.latency - 1))
                .collect(),
        };

        let mut previous_origins = vec![None; listing.stages.len()];
        let mut order: Vec<_> = (Tap::ROW_START.stream..gates.streams.len()).collect();
        order.sort_by_key(|&id| {
            (schedule.slots[id].start_stage, !matches!(gates.streams[id].op, Op::Bytes(_)))
        });
        for id in order {
            let (stream, name, start_stage) =
                (&gates.streams[id], formatter.names[id].clone(), schedule.slots[id].start_stage);
            match &stream.op {
                Op::Loop(Loop { enter: entries, transitions }) => {
                    let arrays = [
                        ("", entries.len()),
                        ("_entry", entries.len()),
                        ("_enable", transitions.len().max(1)),
                    ];
                    listing.signals.extend(arrays.map(|(suffix, length)| Signal::StreamArray {
                        name: format!("{name}{suffix}"),
                        length,
                    }));
                }
                _ => listing.signals.push(Signal::Stream { name: name.clone() }),
            }
            if matches!(stream.op, Op::Chars { .. }) {
                listing.last_byte_stage = listing.last_byte_stage.max(start_stage);
            }
            let has_new_origin = previous_origins[start_stage as usize].replace(&stream.origin)
                != Some(&stream.origin);
            let comment =
                has_new_origin.then(|| text::escape_text(&labels.describe_origin(&stream.origin)));
            listing.stages[start_stage as usize].statements.push(Statement {
                comment,
                name,
                kind: formatter.format_statement(id),
            });
            listing.add_registers(&formatter, id, &schedule.read_delays[id]);
        }
        listing
    }

    fn add_registers(
        &mut self,
        formatter: &ExpressionFormatter<'_>,
        id: StreamId,
        read_delays: &ReadDelays,
    ) {
        let (name, ready_stage) =
            (&formatter.names[id], self.matcher.schedule.slots[id].ready.stage);
        if let Some((&last_stage, _)) =
            read_delays.last_key_value().filter(|(last_stage, _)| **last_stage > ready_stage)
        {
            let (first_stage, pipeline_name) = (ready_stage + 1, format!("{name}_stage"));
            self.stages[ready_stage as usize].pipeline_updates.push(
                match last_stage - first_stage {
                    0 => Assignment {
                        target: format!("{pipeline_name}({first_stage})"),
                        value: name.clone(),
                    },
                    _ => Assignment {
                        target: pipeline_name.clone(),
                        value: format!(
                            "{name} & {pipeline_name}({first_stage} to {})",
                            last_stage - 1
                        ),
                    },
                },
            );
            self.signals.push(Signal::Pipeline { name: pipeline_name, first_stage, last_stage });
        }
        for (&stage, &byte_count) in read_delays.iter().filter(|(_, byte_count)| **byte_count > 0) {
            let tail = formatter.format_tail(id, stage);
            let value = format!("update_tail({}, {tail})", formatter.format_stream(id, stage));
            self.stages[stage as usize]
                .tail_updates
                .push(Assignment { target: tail.clone(), value });
            self.signals.push(Signal::Tail { name: tail, byte_count });
        }
    }
}
