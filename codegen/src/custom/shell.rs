//! The generated logic around a custom kernel: its streams and its registers.

use fletchgen_runtime::kernel::{Interface, Manifest, Tree};

use super::registers::RegisterMap;
use super::wiring::Wiring;
use crate::Result;

/// The structures that are derived from a kernel's batches, registers and bus width.
pub(super) struct Shell {
    pub interface: Interface,
    pub tree: Tree,
    pub wiring: Wiring,
    pub register_map: RegisterMap,
}

impl Shell {
    pub fn from_manifest(manifest: &Manifest) -> Result<Self> {
        Self::new(manifest.interface()?.clone(), manifest.bus_width)
    }

    pub fn new(mut interface: Interface, bus_width: u32) -> Result<Self> {
        let tree = Tree::new(&interface.batches)?;
        let wiring = Wiring::new(&interface, &tree, bus_width)?;
        interface.profiled = wiring.profiled_streams.clone();
        let register_map = RegisterMap::new(&interface, &tree, &wiring)?;
        Ok(Self { interface, tree, wiring, register_map })
    }
}
