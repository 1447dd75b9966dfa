//! `report.json`: the area and the timing of a build.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The resource usage and timing of a design, in cells of the target device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resources {
    /// The number of LUTs, including those used as memory, shift registers or carry cells.
    pub luts: u64,
    /// The number of flip-flops.
    pub flip_flops: u64,
    /// The number of block RAMs: 18 Kib each on ECP5, and 36 Kib on UltraScale+, where two 18 Kib
    /// blocks count as one.
    pub block_rams: u64,
    /// The maximum number of LUTs on a path between registers, excluding carry chains and slice
    /// multiplexers. For Vivado, the number of LUTs on the critical path.
    pub logic_levels: u32,
    /// The maximum clock frequency of the routed design, in MHz.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fmax_mhz: Option<f64>,
    /// The target clock frequency, in MHz.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock_mhz: Option<f64>,
}

impl fmt::Display for Resources {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { luts, flip_flops, block_rams, logic_levels, .. } = self;
        write!(
            formatter,
            "{luts} LUTs, {flip_flops} flip-flops, {block_rams} block RAMs, \
             {logic_levels} LUT levels"
        )?;
        let Some((fmax, clock)) = self.fmax_mhz.zip(self.clock_mhz) else { return Ok(()) };
        let comparison = if fmax < clock { "below" } else { "meets" };
        write!(formatter, ", {fmax:.2} MHz ({comparison} {clock} MHz)")
    }
}

/// The contents of `report.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The name of the build target.
    pub target: String,
    /// The `design_hash` of the kernel that was built.
    pub design_hash: String,
    /// The resources of the top-level entity, or `None` if only the matcher was built or the
    /// build is for hardware emulation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel: Option<Resources>,
    /// The resources of the first column's matcher, or `None` if only the kernel was built.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matcher: Option<Resources>,
    /// One message per violated timing constraint or exhausted cell type, with the size of the
    /// violation.
    pub failures: Vec<String>,
}

impl Report {
    /// The file name in a build directory.
    pub const FILE_NAME: &str = "report.json";
}
