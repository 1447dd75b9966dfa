//! The cards that Vitis targets, and the assignment of their memory to compute units.

use std::num::NonZeroU32;

/// The number of pseudo-channels in the two HBM stacks.
const HBM_CHANNEL_COUNT: u32 = 32;
/// The HBM subsystem has one port per pseudo-channel, and the shell's DMA engine uses one.
const MAX_HBM_UNIT_COUNT: u32 = HBM_CHANNEL_COUNT - 1;

pub(in crate::build) struct Card {
    pub device: &'static str,
    pub(super) platform: &'static str,
    pub(super) memory: Memory,
    pub(super) default_clock_mhz: f64,
    /// Whether the platform allows a kernel to access host memory.
    pub(super) has_host_memory: bool,
    /// Whether the xclbin must be converted to an Amazon FPGA Image before the host can load it.
    pub(super) needs_aws_image: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Memory {
    Hbm,
    /// One DDR bank per die (SLR).
    Ddr {
        bank_count: u32,
    },
}

pub(in crate::build) const U55C: Card = Card {
    device: "xcu55c-fsvh2892-2L-e",
    platform: "xilinx_u55c_gen3x16_xdma_3_202210_1",
    memory: Memory::Hbm,
    default_clock_mhz: 300.0,
    has_host_memory: true,
    needs_aws_image: false,
};

pub(in crate::build) const U50: Card =
    Card { device: "xcu50-fsvh2104-2-e", platform: "xilinx_u50_gen3x16_xdma_5_202210_1", ..U55C };

pub(in crate::build) const U250: Card = Card {
    device: "xcu250-figd2104-2L-e",
    platform: "xilinx_u250_gen3x16_xdma_4_1_202210_1",
    memory: Memory::Ddr { bank_count: 4 },
    ..U55C
};

/// The default clock is that of the F2 shell. The shell's port to host memory does not support
/// several outstanding reads with one AXI ID, which every kernel issues, and the Vitis platform
/// does not expose that port.
pub(in crate::build) const AWS_F2: Card = Card {
    device: "xcvu47p-fsvh2892-2-e",
    platform: "xilinx_aws-vu47p-f2_202420_3",
    memory: Memory::Hbm,
    default_clock_mhz: 250.0,
    has_host_memory: false,
    needs_aws_image: true,
};

impl Memory {
    pub fn get_max_unit_count(self) -> u32 {
        match self {
            Self::Hbm => MAX_HBM_UNIT_COUNT,
            Self::Ddr { bank_count } => bank_count,
        }
    }

    /// Returns the linker's tag for the memory of the compute unit at `unit_index`.
    ///
    /// The units partition the HBM into contiguous ranges. If they shared one range, XRT would
    /// allocate every buffer from its start, and all units would contend for one pseudo-channel.
    pub fn format_tag(self, unit_index: u32, unit_count: NonZeroU32) -> String {
        let Self::Hbm = self else { return format!("DDR[{unit_index}]") };
        let get_first_channel = |unit_index: u32| unit_index * HBM_CHANNEL_COUNT / unit_count;
        match (get_first_channel(unit_index), get_first_channel(unit_index + 1) - 1) {
            (first, last) if first == last => format!("HBM[{first}]"),
            (first, last) => format!("HBM[{first}:{last}]"),
        }
    }

    /// Returns the die to which the compute unit at `unit_index` is constrained, if any.
    pub fn get_die(self, unit_index: u32) -> Option<u32> {
        matches!(self, Self::Ddr { .. }).then_some(unit_index)
    }
}
