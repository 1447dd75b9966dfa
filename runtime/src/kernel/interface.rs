//! The host interface of a custom kernel: batches, registers and profiling counters.

use std::collections::BTreeMap;

use num_bigint::{BigInt, BigUint};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{Batch, BufferKind, Direction, Tree};
use crate::{Diagnostic, Error};

/// The host interface of a custom kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// The name of the user's VHDL entity.
    pub kernel: String,
    /// The input batches followed by the output batches, each group sorted by name.
    pub batches: Vec<Batch>,
    /// The user-defined registers.
    pub registers: Vec<CustomRegister>,
    /// The streams that have profiling counters.
    pub profiled: Vec<ProfiledStream>,
    /// The ports of the kernel that are also ports of the top level.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub external_ports: Vec<ExternalPort>,
    /// The VHDL library of each source that is not compiled into `work`, by the source's path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub libraries: BTreeMap<String, String>,
    /// The buffers of the ignored fields, in register order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored_buffers: Vec<IgnoredBuffer>,
}

/// A buffer of a field that the kernel ignores. As in Fletcher, it still has an address register.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IgnoredBuffer {
    /// The dot-separated path from the batch name to the buffer's array.
    pub path: String,
    /// The kind of the buffer.
    pub kind: BufferKind,
    /// The index of the first [`Tree`] node whose registers follow this buffer's register.
    pub next_node_index: usize,
}

/// A port that passes unchanged from the kernel through the top level.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExternalPort {
    /// The name of the port, such as `ext_platform_complete_req`.
    pub name: String,
    /// `Read` for an input of the kernel, `Write` for an output.
    pub mode: Direction,
    /// The width in bits.
    pub bits: u32,
    /// Whether the port is a `std_logic_vector`. Otherwise it is a `std_logic`.
    pub is_vector: bool,
}

impl ExternalPort {
    /// Returns the VHDL expression that drives this input in simulation, on the clock named `clock`.
    /// It completes a handshake with an output in `ports`, or is zero if it is not part of one.
    pub fn format_default_driver(&self, ports: &[Self], clock: &str) -> String {
        let name = self.name.to_ascii_lowercase();
        let find_counterpart = |input_suffix, output_suffix| {
            let output_name = format!("{}{output_suffix}", name.strip_suffix(input_suffix)?);
            ports.iter().find(|port| {
                port.name.eq_ignore_ascii_case(&output_name)
                    && (port.mode, port.bits, port.is_vector)
                        == (Direction::Write, self.bits, self.is_vector)
            })
        };
        if let Some(request) = find_counterpart("_ack", "_req") {
            // The register prevents a combinational loop through the kernel.
            return format!("{} when rising_edge({clock})", request.name);
        }
        let level = u8::from(find_counterpart("_ready", "_valid").is_some());
        if self.is_vector { format!("(others => '{level}')") } else { format!("'{level}'") }
    }
}

/// A control register, which the kernel reads, or a status register, which it writes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CustomRegister {
    /// The name of the register and of its port.
    pub name: String,
    /// `Read` for a control register, `Write` for a status register.
    pub mode: Direction,
    /// The width in bits.
    pub bits: u32,
    /// The initial value as 32-bit words, least significant first.
    pub initial: Vec<u32>,
}

impl CustomRegister {
    /// Returns the number of 32-bit words that the register occupies.
    pub fn word_count(&self) -> usize {
        self.bits.div_ceil(32) as usize
    }

    /// Returns the initial value.
    pub(crate) fn initial_value(&self) -> BigUint {
        BigUint::from_slice(&self.initial)
    }

    /// Interprets `value` as a two's complement integer of the register's width.
    pub fn decode_signed(&self, value: &BigUint) -> BigInt {
        BigInt::from(value.clone())
            - (BigInt::from(value.bit(u64::from(self.bits) - 1)) << self.bits)
    }
}

/// A stream that has profiling counters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProfiledStream {
    /// The prefix of the stream's port names.
    pub name: String,
    /// Whether the kernel reads or writes the stream.
    pub mode: Direction,
}

/// The counters of a profiled stream, in status buffer order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray, strum::Display, strum::EnumMessage)]
#[strum(serialize_all = "lowercase")]
pub enum Counter {
    /// The number of elements transferred.
    Elements,
    /// The number of cycles in which valid was asserted.
    Valids,
    /// The number of cycles in which ready was asserted.
    Readies,
    /// The number of cycles in which both valid and ready were asserted.
    Transfers,
    /// The number of transfers with `last` set.
    Packets,
    /// The number of cycles for which the kernel ran.
    Cycles,
}

/// A 32-bit word that a custom kernel appends to the status buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusEntry {
    /// The word at this index of the 64-bit result.
    Result(usize),
    /// A word of a status register: the register index and the word index.
    Register(usize, usize),
    /// The number of elements written to the stream of the node at this index, including those that
    /// exceeded the buffer capacity.
    Written(usize),
    /// A counter of the profiled stream at this index.
    Counter(usize, Counter),
}

impl Interface {
    /// Returns the error for using this kernel as a filter.
    pub(crate) fn not_a_filter_error(&self) -> Error {
        let message = format!("{} is a custom kernel, not a filter", self.kernel);
        Error::IncompatibleKernel(Diagnostic::new(message).with_help("run it with `fletchgen run`"))
    }

    /// Returns the entries that follow the [`StatusWord`](super::StatusWord)s in the status buffer,
    /// in order.
    pub fn list_status_entries(&self, tree: &Tree) -> Vec<StatusEntry> {
        let mut entries = vec![StatusEntry::Result(0), StatusEntry::Result(1)];
        for (index, register) in self.registers.iter().enumerate() {
            let word_indices =
                0..register.word_count() * usize::from(register.mode == Direction::Write);
            entries.extend(word_indices.map(|word_index| StatusEntry::Register(index, word_index)));
        }
        let output_nodes =
            tree.streams().filter(|&node_index| tree[node_index].mode == Direction::Write);
        entries.extend(output_nodes.map(StatusEntry::Written));
        for stream_index in 0..self.profiled.len() {
            entries.extend(
                Counter::VARIANTS
                    .iter()
                    .map(|&counter| StatusEntry::Counter(stream_index, counter)),
            );
        }
        entries
    }
}
