//! Queries the cards without loading a bitstream.

use std::path::Path;

use super::xclbin::{Uuid, read_uuid};
use super::xrt::NativeLibrary;
use super::{Library, Options, device_error, no_card_error, run_with_timeout};
use crate::Result;
use crate::opencl::XrtInstallation;

/// The UUID of the xclbin loaded into each selected physical card, if the card reports one.
pub(crate) struct CardInventory(Vec<Option<Uuid>>);

impl CardInventory {
    /// Returns an error if XRT is not installed or is in an emulation mode. Does not load XRT, so
    /// it is fast.
    pub fn check_environment() -> Result<()> {
        XrtInstallation::from_environment()?;
        match std::env::var_os("XCL_EMULATION_MODE") {
            Some(_) => {
                Err(device_error("XCL_EMULATION_MODE is set, so XRT reports only emulated cards"))
            }
            None => Ok(()),
        }
    }

    /// Queries the cards that `options` selects. Fails if there are none.
    pub fn probe(options: &Options) -> Result<Self> {
        Self::check_environment()?;
        let (installation, requested_cards) =
            (XrtInstallation::from_environment()?, options.cards.clone());
        run_with_timeout(options.timeout, move || {
            let xrt = NativeLibrary::load(&installation)?;
            let card_indices = (0..xrt.list_cards().len() as u32).filter(|card_index| {
                requested_cards.is_empty() || requested_cards.contains(card_index)
            });
            let loaded_uuids: Vec<_> =
                card_indices.map(|card_index| xrt.get_loaded_uuid(card_index)).collect();
            if loaded_uuids.is_empty() { Err(no_card_error()) } else { Ok(Self(loaded_uuids)) }
        })
    }

    /// Returns the number of cards.
    pub fn card_count(&self) -> u32 {
        self.0.len() as u32
    }

    /// Returns whether the xclbin at `xclbin_path` is already loaded into every card.
    pub fn is_loaded_on_all_cards(&self, xclbin_path: &Path) -> bool {
        read_uuid(xclbin_path)
            .is_ok_and(|uuid| self.0.iter().all(|&loaded_uuid| loaded_uuid == Some(uuid)))
    }
}
