//! Helper functions that the templates of all kernels share.

use askama::Template;
use fletchgen_runtime::kernel::Register;
use strum::EnumMessage;

/// Returns the VHDL range that the register at byte `offset` occupies in the argument vector.
pub(crate) fn format_bit_range(offset: u32, bit_width: u32) -> String {
    let low_bit = (offset - Register::FIRST_OFFSET) * 8;
    format!("{} downto {low_bit}", low_bit + bit_width - 1)
}

/// Returns the doc comment of an enum variant.
pub(crate) fn get_description(variant: &impl EnumMessage) -> &'static str {
    variant.get_documentation().unwrap_or_default()
}

/// Renders `template`, and appends the final newline that askama removes.
pub fn render_template(template: &impl Template) -> String {
    template.render().expect("writing to a string cannot fail") + "\n"
}
