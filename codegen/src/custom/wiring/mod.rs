//! The streams of a kernel's fields, with their ports and the library entities that implement them.

mod builder;
mod stream_ports;

use std::ops::Range;

use fletchgen_runtime::kernel::{BufferKind, Direction, ProfiledStream};

use super::ports::Port;

#[derive(Default)]
pub(super) struct Wiring {
    pub ports: Vec<Port>,
    /// The port name prefix of each batch.
    pub batch_names: Vec<String>,
    /// The port name prefix of each node of the field tree.
    pub node_names: Vec<String>,
    /// One element per root of the field tree.
    pub fields: Vec<Field>,
    pub profiled_streams: Vec<ProfiledStream>,
    pub tag_width: u32,
    /// The number of ports in use on the read arbiter.
    pub read_port_count: usize,
    /// The number of ports in use on the write arbiter.
    pub write_port_count: usize,
    /// The names of two signals of the kernel template, which differ from every port's name.
    pub command_pending_signal: String,
    pub unlock_pending_signal: String,
}

/// A column or a dictionary. It has one command channel and one unlock channel.
pub(super) struct Field {
    pub index: usize,
    pub node_index: usize,
    pub name: String,
    pub mode: Direction,
    /// The VHDL expressions for the first index and the exclusive last index of all rows.
    pub range: (String, String),
    pub streams: Vec<Stream>,
    pub components: Vec<Component>,
    /// The ports of `streams`.
    pub stream_ports: Vec<Port>,
}

pub(super) struct Stream {
    /// The index in `Field::streams`.
    pub index: usize,
    pub node_index: usize,
    pub name: String,
    pub lane_count: u32,
    pub has_count: bool,
    pub is_item_stream: bool,
    pub is_packed: bool,
    /// The index in `Wiring::profiled_streams`.
    pub profile_index: Option<usize>,
}

/// A reader or writer that is connected to one data port of a stream.
pub(super) struct Component {
    pub node_index: usize,
    pub kind: ComponentKind,
    pub port: String,
    /// The index of the component's stream in `Field::streams`.
    pub stream_index: usize,
    /// For a list, the index of the stream of its items.
    pub item_stream_index: Option<usize>,
    pub bus_ports: Range<usize>,
}

/// The payload is the bit width of a value or an offset, or the size of a fixed-size list.
#[derive(Clone, Copy)]
pub(super) enum ComponentKind {
    Validity,
    Values(u32),
    Lengths(u32),
    Sizes(u32),
    Packed(u32),
}

impl Wiring {
    pub fn has_packed_stream(&self) -> bool {
        self.fields.iter().any(|field| field.streams[0].is_packed)
    }
}

impl Field {
    /// Returns the conjunction of `term` over the components of `stream`, with `#` replaced by the
    /// index of each component.
    pub fn format_conjunction(&self, stream: &Stream, term: &str) -> String {
        let components = self
            .components
            .iter()
            .enumerate()
            .filter(|(_, component)| component.stream_index == stream.index);
        components
            .map(|(index, _)| term.replace('#', &index.to_string()))
            .collect::<Vec<_>>()
            .join(" and ")
    }

    pub fn data_outputs(&self) -> impl Iterator<Item = &Port> {
        self.stream_ports.iter().filter(|port| !port.is_input)
    }
}

impl Component {
    pub fn buffer_kind(&self) -> Option<BufferKind> {
        match self.kind {
            ComponentKind::Validity => Some(BufferKind::Validity),
            ComponentKind::Values(_) => Some(BufferKind::Values),
            ComponentKind::Lengths(_) | ComponentKind::Packed(_) => Some(BufferKind::Offsets),
            ComponentKind::Sizes(_) => None,
        }
    }

    /// Returns the component's ports on the read arbiter, as a VHDL index or range.
    pub fn format_bus_ports(&self) -> Option<String> {
        let Range { start, end } = self.bus_ports;
        (start < end).then(|| {
            if start + 1 == end { start.to_string() } else { format!("{start} to {}", end - 1) }
        })
    }
}
