//! The design of a fixed kernel: a query, settings, and the widest matchers within the LUT budget.

use fletchgen_runtime::kernel::Control;
use fletchgen_runtime::{Diagnostic, Query};

use crate::identifiers::check_kernel_name;
use crate::matcher::{Matcher, estimate_min_luts_per_lane};
use crate::memory::{DEFAULT_BURST_BEATS, DEFAULT_READ_LATENCY, MemoryParameters};
use crate::{Error, Result};

/// The control port addresses 1,024 words, and each column uses nine.
const MAX_COLUMN_COUNT: usize = 64;
const MAX_OUTPUT_COUNT: usize = 1024;
/// LUTs per lane above which designing a matcher is slow, so that widths whose lower bound exceeds
/// the budget are skipped.
const PRUNING_THRESHOLD_LUTS_PER_LANE: u64 = 5000;

/// The parameters of a kernel that are independent of its patterns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The name of the top-level entity.
    pub name: String,
    /// The data width of the memory bus in bits: a power of two from 32 to 512.
    pub bus_width: u32,
    /// The maximum number of rows that end in one cycle: a power of two up to 16. It is clamped to
    /// `bus_width / 32`, the number of offsets per beat.
    pub rows_per_cycle: u32,
    /// The LUT budget of all matchers. If they exceed it, they process fewer bytes per cycle.
    pub max_luts: u64,
    /// The memory latency in cycles up to which the readers saturate the bus: from 1 to 8,000.
    pub read_latency: u32,
    /// The maximum burst length in beats: a power of two from 8 to 256, and at most 4 KiB.
    pub burst_beats: u32,
    /// The protocol of the control registers.
    pub control: Control,
    /// Forces `..Default::default()` in a struct expression, so that fields can be added.
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            name: "regex_filter".into(),
            bus_width: 512,
            rows_per_cycle: 16,
            max_luts: 50_000,
            read_latency: DEFAULT_READ_LATENCY,
            burst_beats: DEFAULT_BURST_BEATS,
            control: Control::default(),
            _non_exhaustive: (),
        }
    }
}

/// The design of a kernel with fixed patterns. [`Design::render`] generates its files.
///
/// ```
/// use fletchgen_codegen::{Design, Settings};
/// use fletchgen_runtime::{Pattern, Query, Subject};
///
/// let query = Query::any_of([Pattern::regex("timeout after [0-9]+ ms")], Subject::Text);
/// let design = Design::new(query, Settings { bus_width: 128, ..Settings::default() })?;
/// assert_eq!(design.bytes_per_cycle(), 16);
///
/// let kernel = design.render();
/// assert_eq!(kernel.manifest().top, "regex_filter");
/// # Ok::<(), fletchgen_codegen::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Design {
    pub(crate) query: Query,
    pub(crate) settings: Settings,
    pub(crate) matchers: Vec<Matcher>,
    narrowing_reason: Option<String>,
}

impl Design {
    /// Designs the widest kernel for `query` that `settings` allow.
    ///
    /// # Errors
    ///
    /// Fails if a setting or a pattern is invalid, if `query` has too many columns or outputs, or
    /// if the matchers exceed `settings.max_luts` even at 1 byte per cycle.
    pub fn new(query: Query, settings: Settings) -> Result<Self> {
        let settings = settings.validate()?;
        check_query_size(&query)?;
        let compiled = query
            .columns()
            .iter()
            .map(|column| column.compile_patterns())
            .collect::<Result<Vec<_>, _>>()?;
        let design_matchers = |lane_count| {
            compiled
                .iter()
                .map(|compiled| Matcher::new(compiled.clone(), lane_count))
                .collect::<Vec<_>>()
        };

        let mut lane_count = settings.bus_width / 8;
        let mut narrowing_reason = None;
        let min_lane_luts: u64 =
            compiled.iter().map(|column| estimate_min_luts_per_lane(&column.program)).sum();
        while min_lane_luts > PRUNING_THRESHOLD_LUTS_PER_LANE
            && min_lane_luts * u64::from(lane_count) > settings.max_luts
        {
            let reason = format_budget_excess(
                lane_count,
                "at least",
                min_lane_luts * u64::from(lane_count),
                settings.max_luts,
            );
            if lane_count == 1 {
                return Err(lut_budget_error(&reason));
            }
            narrowing_reason.get_or_insert(reason);
            lane_count /= 2;
        }
        loop {
            let matchers = design_matchers(lane_count);
            let lut_count: u64 = matchers.iter().map(Matcher::estimated_luts).sum();
            if lut_count <= settings.max_luts {
                return Ok(Self { query, settings, matchers, narrowing_reason });
            }
            let format_reason = || {
                format_budget_excess(lane_count, "about", lut_count, settings.max_luts)
                    + &format_largest_subpattern(&matchers)
            };
            if lane_count == 1 {
                return Err(lut_budget_error(&format_reason()));
            }
            narrowing_reason.get_or_insert_with(format_reason);
            // Area is roughly linear in the lane count, so skip widths that cannot meet the budget.
            lane_count = (lane_count
                >> (lut_count / settings.max_luts.max(1)).ilog2().saturating_sub(4).clamp(1, 6))
            .max(1);
        }
    }

    /// Returns the query that the kernel evaluates.
    pub fn query(&self) -> &Query {
        &self.query
    }

    /// Returns the settings, with `rows_per_cycle` clamped to the bus width.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Returns one matcher per column of the query.
    pub fn matchers(&self) -> &[Matcher] {
        &self.matchers
    }

    /// Returns the number of bytes of each column that the kernel matches per cycle.
    pub fn bytes_per_cycle(&self) -> u32 {
        self.matchers[0].lane_count
    }

    /// Returns the reason why `bytes_per_cycle` is less than the bus width, if it is.
    pub fn narrowing_reason(&self) -> Option<&str> {
        self.narrowing_reason.as_deref()
    }
}

fn format_budget_excess(lane_count: u32, qualifier: &str, lut_count: u64, max_luts: u64) -> String {
    let width = match lane_count {
        1 => "even at 1 byte".to_owned(),
        lane_count => format!("at {lane_count} bytes"),
    };
    format!(
        "{width} per cycle the matcher needs {qualifier} {lut_count} LUTs, \
         which exceeds the maximum of {max_luts}"
    )
}

fn format_largest_subpattern(matchers: &[Matcher]) -> String {
    let subpatterns = matchers.iter().flat_map(Matcher::largest_subpatterns);
    let (description, lut_count) =
        subpatterns.max_by_key(|(_, lut_count)| *lut_count).unwrap_or_default();
    format!("; the largest subpattern, with {lut_count} LUTs, is {description}")
}

fn lut_budget_error(reason: &str) -> Error {
    let help = "increase --max-luts, or simplify the pattern";
    Error::LimitExceeded(Diagnostic::new(reason).with_help(help))
}

pub(crate) fn check_bus_width(bus_width: u32) -> Result<()> {
    if !(bus_width.is_power_of_two() && (32..=512).contains(&bus_width)) {
        let message =
            format!("the bus width must be 32, 64, 128, 256 or 512 bits, not {bus_width}");
        return Err(Error::InvalidArgument(message.into()));
    }
    Ok(())
}

impl Settings {
    pub(crate) fn get_memory_parameters(&self) -> Result<MemoryParameters> {
        MemoryParameters::new(self.read_latency, self.burst_beats, self.bus_width)
    }

    /// Validates the settings, and returns them with `rows_per_cycle` clamped to the bus width.
    pub(crate) fn validate(self) -> Result<Self> {
        let Self { ref name, bus_width, rows_per_cycle, .. } = self;
        check_bus_width(bus_width)?;
        self.get_memory_parameters()?;
        if !(rows_per_cycle.is_power_of_two() && rows_per_cycle <= 16) {
            let message =
                format!("the rows per cycle must be 1, 2, 4, 8 or 16, not {rows_per_cycle}");
            return Err(Error::InvalidArgument(message.into()));
        }
        check_kernel_name(name).map_err(|cause| cause.into_error("kernel", name))?;
        Ok(Self { rows_per_cycle: rows_per_cycle.min(bus_width / 32), ..self })
    }
}

fn check_query_size(query: &Query) -> Result<()> {
    let (column_count, output_count) = (query.columns().len(), query.outputs().len());
    let message = if column_count > MAX_COLUMN_COUNT {
        format!("a kernel reads at most {MAX_COLUMN_COUNT} columns, not {column_count}")
    } else if !(1..=MAX_OUTPUT_COUNT).contains(&output_count) {
        format!("a kernel has from 1 to {MAX_OUTPUT_COUNT} outputs, not {output_count}")
    } else {
        return Ok(());
    };
    Err(Error::LimitExceeded(message.into()))
}
