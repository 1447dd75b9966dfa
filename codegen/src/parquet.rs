//! The design of a kernel that decompresses and matches Parquet pages.

use fletchgen_runtime::kernel::PageKernel;
use fletchgen_runtime::{Diagnostic, Query};

use crate::{Design, Error, LoadableDesign, Result, Settings};

/// With the default banks, this many lanes stay within 400,000 LUTs, and still fill the link. Both
/// are extrapolations: see the figures in `docs/parquet-kernel.md`.
const DEFAULT_LOADABLE_LANE_COUNT: u32 = 22;
const MAX_LANE_COUNT: u32 = 64;
/// A lane reads 8 bytes per cycle, and a record has 8 bytes.
const MIN_BUS_WIDTH: u32 = 64;
/// A result word contains the results of at least one value.
const MAX_GROUP_COUNT: usize = 32;

/// The design of a kernel whose lanes each decompress and match one Parquet page at a time.
/// `docs/parquet-kernel.md` describes it.
///
/// ```
/// use fletchgen_codegen::{ParquetDesign, Settings};
/// use fletchgen_runtime::{Pattern, Query, Subject};
///
/// let query = Query::any_of([Pattern::regex("timeout after [0-9]+ ms")], Subject::Text);
/// let design = ParquetDesign::new(query, Some(2), Settings::default())?;
/// assert_eq!(design.render().manifest().bytes_per_cycle, 32);
/// # Ok::<(), fletchgen_codegen::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ParquetDesign {
    pub(crate) matcher: LaneMatcher,
    lane_count: u32,
    settings: Settings,
}

/// The design from which each lane takes its matcher.
#[derive(Clone, Debug)]
pub(crate) enum LaneMatcher {
    Fixed(Design),
    Loadable(LoadableDesign),
}

impl ParquetDesign {
    /// The default lane count on a 512-bit bus, which fills a 12 GB/s link at compression ratios up
    /// to 5.
    pub const DEFAULT_LANE_COUNT: u32 = 24;
    /// The default number of banks. Each lane has a matcher, so it is lower than in other kernels.
    pub const DEFAULT_BANK_COUNT: u32 = 3;

    /// Designs a kernel for `query`. `lane_count` defaults to the number that fills the link.
    /// `settings.max_luts` limits the matcher of one lane, and `settings.rows_per_cycle` is ignored.
    ///
    /// # Errors
    ///
    /// Fails as [`Design::new`] does, if `query` has several columns or more than 32 pattern groups,
    /// if `lane_count` is not in `1..=64`, or if the bus is narrower than 64 bits.
    pub fn new(query: Query, lane_count: Option<u32>, settings: Settings) -> Result<Self> {
        let help = "generate the kernel with --loadable, which supports any query";
        let [column] = query.columns() else {
            let names = Vec::from_iter(query.columns().iter().map(|column| &column.name));
            let message =
                format!("a fixed Parquet kernel matches one column, but the query reads {names:?}");
            return Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)));
        };
        let group_count = column.pattern_groups.len();
        if group_count > MAX_GROUP_COUNT {
            let message = format!(
                "a fixed Parquet kernel has at most {MAX_GROUP_COUNT} pattern groups, \
                 not {group_count}"
            );
            return Err(Error::LimitExceeded(Diagnostic::new(message).with_help(help)));
        }
        Self::with_matcher(lane_count, Self::DEFAULT_LANE_COUNT, settings, |lane_settings| {
            let design = Design::new(query, lane_settings)?;
            let Some(reason) = design.narrowing_reason() else {
                return Ok(LaneMatcher::Fixed(design));
            };
            let message = format!("a page lane's matcher cannot be narrowed, but {reason}");
            Err(Error::LimitExceeded(Diagnostic::new(message).with_help("increase --max-luts")))
        })
    }

    /// Designs a kernel whose lanes have loadable matchers with `bank_count` banks.
    ///
    /// # Errors
    ///
    /// Fails as [`LoadableDesign::new`] does, if `lane_count` is not in `1..=64`, or if the bus is
    /// narrower than 64 bits.
    pub fn new_loadable(
        bank_count: u32,
        lane_count: Option<u32>,
        settings: Settings,
    ) -> Result<Self> {
        Self::with_matcher(lane_count, DEFAULT_LOADABLE_LANE_COUNT, settings, |lane_settings| {
            LoadableDesign::new(bank_count, lane_settings).map(LaneMatcher::Loadable)
        })
    }

    fn with_matcher(
        lane_count: Option<u32>,
        lanes_per_512_bits: u32,
        settings: Settings,
        design_matcher: impl FnOnce(Settings) -> Result<LaneMatcher>,
    ) -> Result<Self> {
        let settings = settings.validate()?;
        let bus_width = settings.bus_width;
        let lane_count = lane_count.unwrap_or(lanes_per_512_bits * bus_width / 512);
        if bus_width < MIN_BUS_WIDTH {
            let message = format!(
                "a Parquet kernel needs a bus of at least {MIN_BUS_WIDTH} bits, not {bus_width}"
            );
            return Err(Error::InvalidArgument(message.into()));
        } else if !(1..=MAX_LANE_COUNT).contains(&lane_count) {
            let message =
                format!("a kernel has from 1 to {MAX_LANE_COUNT} page lanes, not {lane_count}");
            return Err(Error::InvalidArgument(message.into()));
        }
        let matcher = design_matcher(Settings {
            name: settings.name.clone(),
            bus_width: 8 * PageKernel::LANE_BYTES,
            max_luts: settings.max_luts,
            ..Settings::default()
        })?;
        Ok(Self { matcher, lane_count, settings })
    }

    /// Returns the number of page lanes.
    pub fn lane_count(&self) -> u32 {
        self.lane_count
    }

    /// Returns the settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }
}
