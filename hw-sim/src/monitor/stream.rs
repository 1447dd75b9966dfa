//! Counts the transfers of one stream, and checks the kernel's side of its handshake.

use fletchgen_runtime::kernel::{KernelStream, StreamKind};

use super::probes::{Sample, Signal};

/// A violation of the stream protocol by the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Violation {
    /// Valid fell before ready, and the same transfer was offered again later.
    ValidWithdrawn,
    /// Valid fell before ready, and the transfer was not offered again.
    TransferDropped,
    /// A different transfer was offered before the previous one was accepted.
    PayloadChanged,
    CountOutOfRange,
    Undefined(Signal),
}

impl Violation {
    /// Returns whether a transfer of the kernel did not reach the memory side.
    pub fn loses_data(self) -> bool {
        matches!(self, Self::TransferDropped | Self::PayloadChanged)
    }

    /// Returns a description of this violation of `stream`, which occurred in `cycle`.
    pub fn describe(self, stream: &KernelStream, cycle: u64) -> String {
        let KernelStream { name, lane_count, .. } = stream;
        let description = match self {
            Self::ValidWithdrawn => {
                format!("the kernel withdrew {name}_valid before {name}_ready was set")
            }
            Self::TransferDropped => format!(
                "the kernel withdrew {name}_valid before {name}_ready was set, so a transfer was lost"
            ),
            Self::PayloadChanged => format!(
                "the kernel changed the payload of {name} before {name}_ready was set, so a \
                 transfer was lost"
            ),
            Self::CountOutOfRange => {
                format!("{name}_count exceeds the {lane_count} lanes, and counts as {lane_count}")
            }
            Self::Undefined(signal) => format!(
                "{name}_{signal} is undefined, which counts as 0 here but may differ in hardware"
            ),
        };
        format!("{description} (cycle {cycle})")
    }
}

/// The state of a stream in the current launch.
#[derive(Clone, Default)]
pub(super) struct StreamState {
    /// The ports in the latest cycle.
    pub sample: Sample,
    pub transfer_count: u64,
    pub element_count: u64,
    /// The number of transfers with `last` set.
    pub packet_count: u64,
    /// For an output stream of items, the sum of the lengths of the lists that were transferred.
    pub expected_element_count: u64,
    /// The transfer that the kernel has offered, and that has not been accepted.
    offered: Option<Sample>,
    /// The loss of `offered`, and its cycle. A loss is reported only at the next transfer, because
    /// the ports are irrelevant after the last one.
    pub pending_loss: Option<(Violation, u64)>,
}

impl StreamState {
    /// Records `sample`, and passes each violation and its cycle to `report_violation`.
    pub fn observe_cycle(
        &mut self,
        stream: &KernelStream,
        sample: Sample,
        cycle: u64,
        mut report_violation: impl FnMut(Violation, u64),
    ) {
        self.sample = sample;
        if sample.is_transfer() {
            self.transfer_count += 1;
            self.element_count += self.count_elements(stream);
            self.packet_count += u64::from(sample.last);
        }
        if !stream.is_kernel_output() {
            if sample.valid && sample.is_undefined(Signal::Ready) {
                report_violation(Violation::Undefined(Signal::Ready), cycle);
            }
            return;
        }

        let has_elements = sample.is_transfer() && sample.dvalid;
        let used_signals = [
            (Signal::Valid, sample.ready),
            (Signal::Dvalid, sample.is_transfer()),
            (Signal::Last, sample.is_transfer() && stream.kind == StreamKind::Rows),
            (Signal::Count, has_elements),
        ];
        for (signal, is_used) in used_signals {
            if is_used && sample.is_undefined(signal) {
                report_violation(Violation::Undefined(signal), cycle);
            }
        }
        if has_elements && sample.count > stream.lane_count {
            report_violation(Violation::CountOutOfRange, cycle);
        }
        self.check_stability(stream, cycle, report_violation);
    }

    fn check_stability(
        &mut self,
        stream: &KernelStream,
        cycle: u64,
        mut report_violation: impl FnMut(Violation, u64),
    ) {
        let sample = self.sample;
        match (self.offered, self.pending_loss) {
            (None, _) | (_, Some((Violation::PayloadChanged, _))) => {}
            (_, None) if !sample.valid => {
                self.pending_loss = Some((Violation::TransferDropped, cycle));
            }
            (Some(offered), _) if sample.valid => {
                if sample.is_payload_changed
                    || get_framing(stream, sample) != get_framing(stream, offered)
                {
                    self.pending_loss = Some((Violation::PayloadChanged, cycle));
                } else if let Some((_, withdrawal_cycle)) = self.pending_loss.take() {
                    report_violation(Violation::ValidWithdrawn, withdrawal_cycle);
                }
            }
            _ => {}
        }
        if sample.valid {
            self.offered = (!sample.ready && self.has_content(stream)).then_some(sample);
        }
        if let Some((violation, cycle)) = self.pending_loss.take_if(|_| sample.is_transfer()) {
            report_violation(violation, cycle);
        }
    }

    /// Returns the number of elements on the ports in the latest cycle.
    pub fn count_elements(&self, stream: &KernelStream) -> u64 {
        get_framing(stream, self.sample).0.into()
    }

    /// Returns whether a transfer in the latest cycle would have an effect. On an output, an empty
    /// transfer has none unless it ends a command.
    pub fn has_content(&self, stream: &KernelStream) -> bool {
        !stream.is_kernel_output() || get_framing(stream, self.sample) != (0, false)
    }
}

/// Returns the element count of `sample`, and whether it ends a command.
fn get_framing(stream: &KernelStream, sample: Sample) -> (u32, bool) {
    let element_count = match stream.kind {
        _ if !sample.dvalid => 0,
        StreamKind::Packed => 1,
        _ => sample.count.min(stream.lane_count),
    };
    (element_count, sample.last && stream.kind == StreamKind::Rows)
}
