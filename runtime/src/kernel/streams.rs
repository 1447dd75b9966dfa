//! The handshaked streams on a custom kernel's ports, which a simulator monitors.

use super::Direction;

/// A stream between a custom kernel and its readers or writers. In a kernel's list of streams,
/// those of a field are consecutive: the command stream, the data streams, and the unlock stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelStream {
    /// The prefix of the stream's ports, such as `orders_price` or `orders_price_cmd`.
    pub name: String,
    /// The role of the stream in its field.
    pub kind: StreamKind,
    /// The index of the stream's batch.
    pub batch_index: usize,
    /// Whether the kernel reads or writes the stream's field.
    pub mode: Direction,
    /// The maximum number of elements per transfer. A stream with several lanes has a count port.
    pub lane_count: u32,
    /// The ports that have one element per lane, and whose value the receiver uses.
    pub payload_ports: Vec<String>,
}

/// The role of a [`KernelStream`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StreamKind {
    /// The commands of a field.
    Command,
    /// The completions of the commands.
    Unlock,
    /// A field's own stream, on which `last` ends a command.
    Rows,
    /// A packed stream of strings.
    Packed,
    /// The items of lists, or the bytes of strings.
    Items {
        /// The index of the stream that carries the lists, among all streams of the kernel.
        list_stream_index: usize,
        /// The source of the lists' lengths.
        length: ListLength,
    },
}

/// The length of the lists that a stream carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListLength {
    /// The port with this name has a 32-bit length per lane.
    Port(String),
    /// Every list has this number of items.
    Fixed(u32),
}

impl KernelStream {
    /// Returns whether the kernel drives the stream's `valid` and payload.
    pub fn is_kernel_output(&self) -> bool {
        match self.kind {
            StreamKind::Command => true,
            StreamKind::Unlock => false,
            _ => self.mode == Direction::Write,
        }
    }

    /// Returns whether the stream carries data, and not commands or unlocks.
    pub fn is_data(&self) -> bool {
        !matches!(self.kind, StreamKind::Command | StreamKind::Unlock)
    }
}
