//! Infers from the state of a kernel's streams why the kernel does not finish.

use fletchgen_runtime::kernel::{Direction, KernelStream, StreamKind};

use super::probes::Signal;
use super::stream::Violation;
use super::{FIRST_DONE_CYCLE, LaunchState};

/// A kernel that made progress within this many cycles of a timeout is considered to be running.
const MAX_ACTIVE_IDLE_CYCLES: u64 = 1000;
const MAX_FINDING_COUNT: usize = 4;

/// The streams of a kernel at some cycle of a launch.
pub(super) struct Snapshot<'a> {
    pub streams: &'a [KernelStream],
    pub external_inputs: &'a [String],
    pub launch: &'a LaunchState,
}

/// A possible cause of a hang. The variants are in decreasing order of likelihood: each state is
/// often only a consequence of an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    LostTransfer,
    /// An output is valid, but its field has no command in progress.
    OutputWithoutCommand,
    /// A field has no command, although the kernel waits for it or reads others of its batch.
    MissingReadCommand,
    InputNeverReady,
    InputBlocked,
    /// A field has no command, and nothing else indicates that the kernel needs it.
    UnusedField,
    MissingItems,
    OutputNeverValid,
    MissingLast,
    UnlockNotAccepted,
}

impl Snapshot<'_> {
    /// Returns the likely cause of a hang, followed by the other findings and a table of streams.
    pub fn diagnose_hang(&self) -> String {
        let stream_indices = 0..self.streams.len();
        let mut findings = Vec::from_iter(
            stream_indices.filter_map(|index| Some((self.find_cause(index)?, index))),
        );
        findings.sort();
        let mut sentences = Vec::from_iter(
            findings
                .iter()
                .take(MAX_FINDING_COUNT)
                .map(|&(cause, index)| self.describe_cause(cause, index)),
        );
        let is_command = |index: usize| self.streams[index].kind == StreamKind::Command;
        let has_commands = (0..self.streams.len())
            .any(|index| is_command(index) && self.launch.states[index].transfer_count > 0);
        let has_open_command = findings.iter().any(|&(cause, _)| {
            !matches!(
                cause,
                Cause::MissingReadCommand | Cause::UnusedField | Cause::UnlockNotAccepted
            )
        });
        if sentences.is_empty() || has_commands && !has_open_command {
            sentences.push(self.describe_missing_done());
        }
        if !self.external_inputs.is_empty() {
            sentences.push(format!(
                "if the kernel waits for an external input ({}), set it with --sim-external",
                self.external_inputs.join(", ")
            ));
        }
        let finding_indices = Vec::from_iter(findings.iter().map(|&(_, index)| index));
        format!("{}\n{}", sentences.join("\n  also: "), self.format_table(&finding_indices))
    }

    /// Returns the state of a kernel that was stopped by a timeout, and that may not hang.
    pub fn diagnose_timeout(&self) -> String {
        match self.launch.idle_cycle_count {
            ..MAX_ACTIVE_IDLE_CYCLES => {
                let (cycle, table) = (self.launch.cycle, self.format_table(&[]));
                format!("the streams or the bus were still active in cycle {cycle}\n{table}")
            }
            cycle_count => {
                format!("no progress for {cycle_count} cycles: {}", self.diagnose_hang())
            }
        }
    }

    /// Returns the index of each incomplete stream that lost a transfer, with the violation and its
    /// cycle.
    pub fn list_losses(&self) -> Vec<(usize, Violation, u64)> {
        let losses = self.launch.states.iter().enumerate().filter_map(|(index, state)| {
            let (violation, cycle) = state.pending_loss.filter(|_| self.is_incomplete(index))?;
            Some((index, violation, cycle))
        });
        losses.collect()
    }

    /// Returns the names of the output fields that have a command, but no transfer.
    pub fn list_unused_outputs(&self) -> impl Iterator<Item = &str> {
        let streams = self.streams.iter().zip(&self.launch.states).enumerate();
        streams.filter_map(|(index, (stream, state))| {
            let is_output = (&stream.kind, stream.mode) == (&StreamKind::Rows, Direction::Write);
            (is_output && self.is_incomplete(index) && state.transfer_count == 0)
                .then_some(stream.name.as_str())
        })
    }

    /// Returns the number of commands of the field that has the stream at `index`.
    fn count_commands(&self, index: usize) -> u64 {
        let is_command = |stream: &KernelStream| stream.kind == StreamKind::Command;
        let command_index = self.streams[..=index].iter().rposition(is_command);
        self.launch.states[command_index.expect("a field starts with a command")].transfer_count
    }

    /// Returns whether the memory side still expects a transfer on the output stream at `index`.
    fn is_incomplete(&self, index: usize) -> bool {
        let (state, command_count) = (&self.launch.states[index], self.count_commands(index));
        match self.streams[index].kind {
            StreamKind::Command => command_count == 0,
            StreamKind::Items { .. } => state.element_count < state.expected_element_count,
            _ => state.packet_count < command_count,
        }
    }

    fn find_cause(&self, index: usize) -> Option<Cause> {
        let (stream, state) = (&self.streams[index], &self.launch.states[index]);
        let (is_blocked, is_unused) = (state.sample.is_blocked(), state.transfer_count == 0);
        match (&stream.kind, stream.mode) {
            _ if state.pending_loss.is_some() && self.is_incomplete(index) => {
                Some(Cause::LostTransfer)
            }
            (StreamKind::Command, _) => self.find_command_cause(index),
            (StreamKind::Unlock, _) => is_blocked.then_some(Cause::UnlockNotAccepted),
            (_, Direction::Read) if is_unused => is_blocked.then_some(Cause::InputNeverReady),
            (_, Direction::Read) => is_blocked.then_some(Cause::InputBlocked),
            _ if is_blocked || !self.is_incomplete(index) => None,
            (StreamKind::Items { .. }, _) => Some(Cause::MissingItems),
            _ if is_unused => Some(Cause::OutputNeverValid),
            _ => Some(Cause::MissingLast),
        }
    }

    fn find_command_cause(&self, index: usize) -> Option<Cause> {
        let (command, command_count) =
            (&self.streams[index], self.launch.states[index].transfer_count);
        let data_indices =
            (index + 1..).take_while(|&data_index| self.streams[data_index].is_data());
        let mut data_samples =
            data_indices.clone().map(|data_index| self.launch.states[data_index].sample);
        if command.mode == Direction::Write {
            let is_closed = !data_indices.clone().any(|data_index| self.is_incomplete(data_index));
            if is_closed && data_samples.any(|sample| sample.is_blocked()) {
                return Some(Cause::OutputWithoutCommand);
            }
        } else if command_count == 0 {
            let mut streams = self.streams.iter().zip(&self.launch.states);
            let is_batch_blocked = streams.any(|(stream, state)| {
                stream.batch_index == command.batch_index
                    && stream.is_data()
                    && state.sample.is_blocked()
            });
            if is_batch_blocked || data_samples.any(|sample| sample.ready) {
                return Some(Cause::MissingReadCommand);
            }
        }
        (command_count == 0).then_some(Cause::UnusedField)
    }

    fn describe_cause(&self, cause: Cause, index: usize) -> String {
        let (stream, state) = (&self.streams[index], &self.launch.states[index]);
        let (name, transfer_count, element_count) =
            (&stream.name, state.transfer_count, state.element_count);
        match cause {
            Cause::LostTransfer => {
                let (violation, cycle) = state.pending_loss.expect("the cause is a pending loss");
                violation.describe(stream, cycle)
            }
            Cause::OutputWithoutCommand if transfer_count > 0 => format!(
                "the kernel offers more output after `last` ended its command, but has not issued \
                 another command on {name}"
            ),
            Cause::OutputWithoutCommand | Cause::MissingReadCommand | Cause::UnusedField => {
                format!(
                    "the kernel never issued a command on {name}, so the field transfers no data; set \
                 {name}_valid until {name}_ready is set"
                )
            }
            Cause::InputNeverReady => format!(
                "the kernel never accepted the input {name}: {name}_valid is set, but {name}_ready \
                 is not"
            ),
            Cause::InputBlocked => format!(
                "the kernel stopped accepting the input {name} after transfer {transfer_count}: \
                 {name}_valid is set, but {name}_ready is not"
            ),
            Cause::MissingItems => format!(
                "the element count of the output {name} is {element_count}, but the lengths that \
                 the kernel sent sum to {}",
                state.expected_element_count
            ),
            Cause::OutputNeverValid => format!(
                "the kernel issued a command for the output {name}, but never set {name}_valid; a \
                 command ends only with a transfer that has {name}_last set"
            ),
            Cause::MissingLast => format!(
                "the kernel has not set {name}_last on the output {name}, so its command does not \
                 end, and no unlock is sent"
            ),
            Cause::UnlockNotAccepted => format!(
                "the kernel has not accepted the unlock on {name}: {name}_valid is set, but \
                 {name}_ready is not"
            ),
        }
    }

    fn describe_missing_done(&self) -> String {
        let mut sentence =
            "every issued command has completed, but the kernel has not set done".to_owned();
        if self.launch.control.is_undefined(Signal::Ready) {
            sentence += ", which is undefined";
        } else if self.launch.was_done_early {
            sentence += &format!(" since cycle {FIRST_DONE_CYCLE}, in which it is first sampled");
        }
        sentence
    }

    /// Returns a table of all streams, which starts with those at `first_indices`.
    fn format_table(&self, first_indices: &[usize]) -> String {
        let width = self.streams.iter().map(|stream| stream.name.len()).max().unwrap_or(0);
        let format_row = |[name, source, valid, ready, transfers, elements, packets]: [&str; 7]| {
            format!(
                "  {name:width$}  {source:6}  {valid:>5}  {ready:>5}  {transfers:>9}  \
                 {elements:>9}  {packets:>7}"
            )
        };
        let other_indices = (0..self.streams.len()).filter(|index| !first_indices.contains(index));
        let rows = first_indices.iter().copied().chain(other_indices).map(|index| {
            let (stream, state) = (&self.streams[index], &self.launch.states[index]);
            let format_level = |signal, level| match level {
                _ if state.sample.is_undefined(signal) => "X",
                true => "1",
                false => "0",
            };
            let format_count =
                |count: u64| if stream.is_data() { count.to_string() } else { "-".into() };
            format_row([
                &stream.name,
                if stream.is_kernel_output() { "kernel" } else { "memory" },
                format_level(Signal::Valid, state.sample.valid),
                format_level(Signal::Ready, state.sample.ready),
                &state.transfer_count.to_string(),
                &format_count(state.element_count),
                &format_count(state.packet_count),
            ])
        });
        let header = ["stream", "source", "valid", "ready", "transfers", "elements", "packets"];
        [format_row(header)].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
    }
}
