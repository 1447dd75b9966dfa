//! The filter-specific sections of a manifest.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Error, Pattern, Query, Result};

/// The query and the matchers of a filter with fixed patterns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patterns {
    /// The entity name of the first column's matcher, which can be instantiated separately.
    pub matcher: String,
    /// The maximum number of rows that can end per cycle.
    pub rows_per_cycle: u32,
    /// The columns, patterns and outputs.
    pub query: Query,
    /// The matcher of each column.
    pub matchers: Vec<MatcherInfo>,
}

/// The dimensions of a loadable kernel, which reads one column and has one output per bank.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loadable {
    /// The entity name of the matcher, which can be instantiated separately.
    pub matcher: String,
    /// The maximum number of rows that can end per cycle.
    pub rows_per_cycle: u32,
    /// The number of cell banks available to a program.
    pub banks: u32,
    /// The number of cycles from an input beat to its match results.
    pub latency: u32,
}

/// The query and the dimensions of a kernel that matches the packets of an AXI4-Stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StreamMatcher {
    /// The patterns of the single column, and one output per result bit.
    pub query: Query,
    /// The matcher.
    pub matcher: MatcherInfo,
    /// The width of `m_axis_tdata` in bits.
    pub result_width: u32,
    /// The number of cycles from the last beat of a packet to its result, without backpressure.
    pub latency: u32,
}

impl StreamMatcher {
    /// Returns the error for using the stream matcher `top` where a host must launch a kernel.
    pub(crate) fn no_host_interface_error(top: &str) -> Error {
        let message = format!(
            "{top} is an AXI4-Stream matcher, which has no registers or memory bus for a host to use"
        );
        let help =
            "instantiate it in your own design, or generate it without --input-format axi-stream";
        Error::IncompatibleKernel(Diagnostic::new(message).with_help(help))
    }
}

/// The properties of one column's matcher.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatcherInfo {
    /// The VHDL entity name.
    pub entity: String,
    /// The number of cycles from an input beat to its match results.
    pub latency: u32,
    /// The number of UltraScale+ LUTs, estimated without synthesis.
    pub estimated_luts: u64,
}

/// Checks that `query` is equivalent to `kernel_query`, ignoring pattern syntax and column names.
pub(super) fn check_equivalent_query(kernel_query: &Query, query: &Query) -> Result<()> {
    if parse_structure(query)? == parse_structure(kernel_query)? {
        return Ok(());
    }
    if let Some(hash) = query.canonical_hash()?
        && Some(hash) == kernel_query.canonical_hash()?
    {
        return Ok(());
    }
    Err(Error::IncompatibleKernel(
        format!(
            "the kernel was generated for other patterns\n  \
             kernel query:    {kernel_query}\n  \
             requested query: {query}"
        )
        .into(),
    ))
}

/// Returns the parsed patterns and output conditions of `query`. They are faster to compare than
/// the canonical hash, which not every query has.
fn parse_structure(query: &Query) -> Result<impl PartialEq + use<>> {
    let mut columns = Vec::new();
    for column in query.columns() {
        let parse_group = |patterns: &Vec<Pattern>| -> Result<HashSet<_>, _> {
            patterns.iter().map(|pattern| pattern.parse(column.subject)).collect()
        };
        columns.push((
            column.subject,
            column.pattern_groups.iter().map(parse_group).collect::<Result<Vec<_>, _>>()?,
        ));
    }
    Ok((columns, query.outputs().iter().map(|output| output.condition.clone()).collect::<Vec<_>>()))
}
