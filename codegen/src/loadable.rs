//! The design of a loadable kernel, whose patterns are loaded at run time.

use fletchgen_regex::loadable::BANK_CELLS;

use crate::{Error, Result, Settings};

const MAX_BANK_COUNT: u32 = 16;
/// Must equal the cell latency in `loadable_pkg.vhd`.
const CELL_LATENCY: u32 = 4;
/// Yosys's LUT count for the default configuration, divided by its bank and lane counts.
const LUTS_PER_BANK_AND_LANE: u64 = 190;

/// The design of a filter kernel into which the host loads patterns at run time. It always matches
/// one full bus beat per cycle.
///
/// ```
/// use fletchgen_codegen::{LoadableDesign, Settings};
///
/// let design = LoadableDesign::new(2, Settings { bus_width: 64, ..Settings::default() })?;
/// assert_eq!(design.bytes_per_cycle(), 8);
///
/// let directory = tempfile::tempdir()?;
/// design.render().write(directory.path())?;
/// assert!(directory.path().join("manifest.json").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct LoadableDesign {
    bank_count: u32,
    settings: Settings,
}

impl LoadableDesign {
    /// The default number of banks.
    pub const DEFAULT_BANK_COUNT: u32 = 4;

    /// Designs a kernel with `bank_count` banks of cells. `settings.max_luts` is ignored.
    ///
    /// # Errors
    ///
    /// Fails if `bank_count` is not in `1..=16`, or if a setting is invalid.
    pub fn new(bank_count: u32, settings: Settings) -> Result<Self> {
        if !(1..=MAX_BANK_COUNT).contains(&bank_count) {
            let message =
                format!("a loadable kernel has from 1 to {MAX_BANK_COUNT} banks, not {bank_count}");
            return Err(Error::InvalidArgument(message.into()));
        }
        Ok(Self { bank_count, settings: settings.validate()? })
    }

    /// Returns the number of banks.
    pub fn bank_count(&self) -> u32 {
        self.bank_count
    }

    /// Returns the settings, with `rows_per_cycle` clamped to the bus width.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Returns the number of bytes that the kernel matches per cycle.
    pub fn bytes_per_cycle(&self) -> u32 {
        self.settings.bus_width / 8
    }

    /// Returns the matcher's latency in cycles, from an input beat to its results.
    pub fn latency(&self) -> u32 {
        self.bank_count * BANK_CELLS as u32 * CELL_LATENCY + 2
    }

    /// Returns the matcher's area in UltraScale+ LUTs, estimated without synthesis.
    pub fn estimated_luts(&self) -> u64 {
        u64::from(self.bank_count * self.bytes_per_cycle()) * LUTS_PER_BANK_AND_LANE
    }
}
