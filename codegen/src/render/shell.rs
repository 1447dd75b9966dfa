//! The parameters of the shell around a filter's matchers: its readers, writer and registers.

use fletchgen_runtime::kernel::MatcherInfo;

/// The properties of the matchers on which the top level depends.
pub(super) struct Shell {
    pub columns: Vec<Column>,
    pub outputs: Vec<Output>,
    pub bytes_per_cycle: u32,
    pub rows_per_cycle: u32,
    pub is_loadable: bool,
}

pub(super) struct Column {
    pub name: String,
    pub matcher: MatcherInfo,
    /// A bit string with one bit per pattern group, which is set if an empty row matches the group.
    pub empty_row_mask: String,
}

pub(super) struct Output {
    pub name: String,
    pub description: String,
    /// The VHDL expression for the bitmap word of the rows for which the output is true.
    pub true_expression: String,
    /// The VHDL expression for the bitmap word of the rows for which the output is false.
    pub false_expression: String,
}
