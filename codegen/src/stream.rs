//! The design of a stream matcher, which matches the packets of an AXI4-Stream.

use fletchgen_runtime::{Diagnostic, Query};

use crate::{Design, Error, Matcher, Result, Settings};

/// The cycles that `axis_framer.vhd` and `axis_readout.vhd` add to the matcher's latency.
pub(crate) const FRAMING_LATENCY: u32 = 3;
/// The latency of `axis_result_queue.vhd`.
const QUEUE_LATENCY: u32 = 2;

/// The design of a kernel that matches one AXI4-Stream packet per row, at one beat per cycle, and
/// sends one result per packet. `docs/embedding.md` specifies its ports.
///
/// ```
/// use fletchgen_codegen::{Settings, StreamDesign};
/// use fletchgen_runtime::{Pattern, Query, Subject};
///
/// let query = Query::each_of(["^GET ", "^POST "].map(Pattern::regex), Subject::Binary);
/// let design = StreamDesign::new(query, Settings { bus_width: 64, ..Settings::default() })?;
/// assert_eq!(design.render().manifest().bytes_per_cycle, 8);
/// # Ok::<(), fletchgen_codegen::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct StreamDesign(pub(crate) Design);

impl StreamDesign {
    /// Designs a stream matcher for `query`. Only `name`, `bus_width` and `max_luts` of `settings`
    /// affect it.
    ///
    /// # Errors
    ///
    /// Fails as [`Design::new`] does, if `query` has several columns, or if the matcher exceeds
    /// `settings.max_luts` at the full bus width.
    pub fn new(query: Query, settings: Settings) -> Result<Self> {
        if query.columns().len() > 1 {
            let names = Vec::from_iter(query.columns().iter().map(|column| &column.name));
            let message =
                format!("an AXI4-Stream carries one column, but the conditions read {names:?}");
            let help = "generate one matcher per column";
            return Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)));
        }
        let design = Design::new(query, settings)?;
        if let Some(reason) = design.narrowing_reason() {
            let message = format!("a stream matcher must accept one beat per cycle, but {reason}");
            let help = format!(
                "increase --max-luts, or set --bus-width below {}",
                design.settings.bus_width
            );
            return Err(Error::LimitExceeded(Diagnostic::new(message).with_help(help)));
        }
        Ok(Self(design))
    }

    /// Returns the query, whose outputs are the bits of a result.
    pub fn query(&self) -> &Query {
        self.0.query()
    }

    /// Returns the settings.
    pub fn settings(&self) -> &Settings {
        self.0.settings()
    }

    /// Returns the matcher.
    pub fn matcher(&self) -> &Matcher {
        &self.0.matchers[0]
    }

    /// Returns the cycles from the last beat of a packet to its result, without backpressure.
    pub fn latency(&self) -> u32 {
        self.matcher().latency() + FRAMING_LATENCY + QUEUE_LATENCY
    }
}
