//! Adapts a generated custom kernel to a narrower bus.

use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::Manifest;

use super::shell::Shell;
use crate::{Error, Result};

/// Changes the bus width in each of `shell_sources` from `manifest.bus_width` to `bus_width`. They
/// are the package and the top level of the custom kernel that `manifest` describes.
///
/// The stored text is edited instead of being rendered again, because it instantiates the VHDL
/// library of the version that generated it. The kernel's ports and the host interface are
/// independent of the bus width, so the design hash is unchanged.
///
/// # Errors
///
/// Fails if `manifest` is not a custom kernel's, or if the kernel has a packed stream.
pub fn narrow_shell<'a>(
    manifest: &Manifest,
    shell_sources: impl IntoIterator<Item = &'a mut Vec<u8>>,
    bus_width: u32,
) -> Result<()> {
    let old_width = manifest.bus_width;
    if Shell::from_manifest(manifest)?.wiring.has_packed_stream() {
        let message =
            format!("the ports of a packed stream depend on the bus, which has {bus_width} bits");
        let help = format!("generate the kernel with --bus-width {bus_width}");
        return Err(Error::IncompatibleKernel(Diagnostic::new(message).with_help(help)));
    }
    let format_declarations = |width: u32| {
        [
            format!("constant bus_bits : positive := {width};"),
            format!("m_axi_rdata   : in    std_logic_vector({} downto 0)", width - 1),
            format!("m_axi_wdata   : out   std_logic_vector({} downto 0)", width - 1),
            format!("m_axi_wstrb   : out   std_logic_vector({} downto 0)", width / 8 - 1),
        ]
    };
    let [old_declarations, new_declarations] = [old_width, bus_width].map(format_declarations);
    for source in shell_sources {
        let text = String::from_utf8_lossy(source).into_owned();
        let replacements = old_declarations.iter().zip(&new_declarations);
        *source = replacements.fold(text, |text, (old, new)| text.replace(old, new)).into();
    }
    Ok(())
}
