//! The simulated cards shared by the C API and the OpenCL driver.

use std::sync::{Arc, Mutex};

use fletchgen_runtime::kernel::{Bitstream, Manifest};
use fletchgen_sim::{Engine, Options, Simulator};

use crate::config::{Event, FakeConfig, Operation, Rejected};
use crate::xclbin;

/// A card with an xclbin loaded.
pub struct Card {
    card_index: u32,
    pub manifest: Manifest,
    pub bitstream: Bitstream,
    pub units: Vec<Mutex<Simulator>>,
}

impl Card {
    pub fn load(card_index: u32, xclbin: &[u8]) -> Result<Arc<Self>, Rejected> {
        Event { operation: Operation::Load, card: card_index, unit: 0, bytes: xclbin.len() }
            .begin_operation()?;
        FakeConfig::write_loaded_uuid(card_index, &xclbin[xclbin::UUID_OFFSET..][..16]);
        let (kernel_directory, bitstream) = xclbin::read_payload(xclbin);
        let is_emulating = std::env::var("XCL_EMULATION_MODE").is_ok_and(|mode| mode == "hw_emu");
        assert_eq!(bitstream.hardware_emulation, is_emulating, "the xclbin is for another mode");
        let manifest = Manifest::read(&kernel_directory).unwrap();
        let options = Options { latency: 10, ..Options::default() };
        let open_simulator =
            |_| Simulator::open(Engine::Verilator, &kernel_directory, &manifest, &options).unwrap();
        let units = bitstream.unit_names().map(open_simulator).map(Mutex::new).collect();
        Ok(Arc::new(Self { card_index, manifest, bitstream, units }))
    }

    pub fn begin_operation(
        &self,
        operation: Operation,
        unit_index: u32,
        byte_count: usize,
    ) -> Result<bool, Rejected> {
        Event { operation, card: self.card_index, unit: unit_index, bytes: byte_count }
            .begin_operation()
    }
}
