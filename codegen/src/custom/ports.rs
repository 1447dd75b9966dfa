//! The ports of a user's kernel.

use fletchgen_runtime::kernel::{Direction, ExternalPort};

use crate::vhdl;

/// A port of a user's kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// The VHDL identifier.
    pub name: String,
    /// Whether the port is an input of the kernel.
    pub is_input: bool,
    pub(super) width: Width,
    /// The comment above the group of ports that this port starts.
    pub(super) heading: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Width {
    Bit,
    /// A `std_logic` on the kernel, and a one-element vector on the library's entities.
    OneLane,
    Bits(u32),
    Index,
    Tag,
    /// The row-end record of a packed stream, with the bus width in bits.
    RowEnds(u32),
}

/// A port's name suffix, whether it is an input of the kernel, and its width.
pub(super) type PortDefinition = (&'static str, bool, Width);

pub(super) const CONTROL_PORTS: [PortDefinition; 8] = [
    ("kcd_reset", true, Width::Bit),
    ("start", true, Width::Bit),
    ("stop", true, Width::Bit),
    ("reset", true, Width::Bit),
    ("idle", false, Width::Bit),
    ("busy", false, Width::Bit),
    ("done", false, Width::Bit),
    ("result", false, Width::Bits(64)),
];

pub(super) const RANGE_PORTS: [PortDefinition; 2] =
    [("_firstidx", true, Width::Bits(32)), ("_lastidx", true, Width::Bits(32))];

pub(super) const COMMAND_PORTS: [PortDefinition; 8] = [
    ("_cmd_valid", false, Width::Bit),
    ("_cmd_ready", true, Width::Bit),
    ("_cmd_firstIdx", false, Width::Index),
    ("_cmd_lastIdx", false, Width::Index),
    ("_cmd_tag", false, Width::Tag),
    ("_unl_valid", true, Width::Bit),
    ("_unl_ready", false, Width::Bit),
    ("_unl_tag", true, Width::Tag),
];

impl Width {
    pub fn from_bit_count(bit_count: u32) -> Self {
        if bit_count == 1 { Self::OneLane } else { Self::Bits(bit_count) }
    }

    /// Returns whether the subtype of `declared` is certain to be incompatible with this width.
    pub fn conflicts_with(self, declared: &vhdl::Port) -> bool {
        let subtype = declared.subtype.trim().to_ascii_lowercase();
        let is_scalar = ["std_logic", "std_ulogic"].contains(&subtype.as_str());
        match (self, declared.bit_width()) {
            (Self::Bit | Self::OneLane, declared_bits) => declared_bits.is_some(),
            (Self::Bits(bit_count), Some(declared_bits)) => bit_count != declared_bits,
            (Self::Index, Some(declared_bits)) => declared_bits != 32,
            _ => is_scalar,
        }
    }

    pub fn format_subtype(self) -> String {
        match self {
            Self::Bit | Self::OneLane => "std_logic".into(),
            Self::Bits(bit_count) => format!("std_logic_vector({} downto 0)", bit_count - 1),
            Self::Index => "std_logic_vector(INDEX_WIDTH - 1 downto 0)".into(),
            Self::Tag => "std_logic_vector(TAG_WIDTH - 1 downto 0)".into(),
            Self::RowEnds(bus_width) => {
                let (last_lane, position_msb) = (bus_width / 32 - 1, (bus_width / 8).ilog2() - 1);
                let lane_range = format!("({last_lane} downto 0)");
                format!(
                    "row_ends_t(rows{lane_range}, ending{lane_range}, stops(0 to {last_lane})({position_msb} downto 0), empty{lane_range})"
                )
            }
        }
    }
}

impl Port {
    pub(super) fn from_external(port: &ExternalPort) -> Self {
        Self {
            name: port.name.clone(),
            is_input: port.mode == Direction::Read,
            width: if port.is_vector { Width::Bits(port.bits) } else { Width::Bit },
            heading: None,
        }
    }

    /// Returns the VHDL expression for a value of the port with all bits clear.
    pub(super) fn format_zero(&self) -> &'static str {
        if matches!(self.width, Width::Bit | Width::OneLane) { "'0'" } else { "(others => '0')" }
    }

    /// Returns the VHDL subtype of the port.
    pub(super) fn format_subtype(&self) -> String {
        self.width.format_subtype()
    }

    /// Returns the VHDL subtype of the signal to which the port is connected.
    pub(super) fn format_signal_subtype(&self) -> String {
        if self.width == Width::OneLane {
            Width::Bits(1).format_subtype()
        } else {
            self.format_subtype()
        }
    }
}
