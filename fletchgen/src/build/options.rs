//! The options of a build.

use std::num::NonZeroU32;

/// The options of a build. An option that does not apply to the target is rejected.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The clock frequency that the design must meet. Overrides the target's default.
    pub clock_mhz: Option<f64>,
    /// The number of kernel instances on a card. Each uses separate memory banks.
    pub compute_unit_count: Option<NonZeroU32>,
    /// Whether the compute units access host memory instead of the card's memory banks.
    pub host_memory: bool,
    /// The name or the path of a Vitis platform. Overrides the card's default platform.
    pub platform: Option<String>,
    /// Whether to link for Vitis hardware emulation instead of the card. The build then has no
    /// matcher, area or timing, and its directory is `build/TARGET-hw-emu`.
    pub hardware_emulation: bool,
    /// The FPGA device for `vivado-ooc`. The default is the device of the Alveo U55C.
    pub device: Option<String>,
    /// Forces `..Default::default()` in a struct expression, so that fields can be added.
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

impl Options {
    pub(super) fn compute_unit_count(&self) -> NonZeroU32 {
        self.compute_unit_count.unwrap_or(NonZeroU32::MIN)
    }
}
