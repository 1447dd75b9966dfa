//! Synthesizes a kernel into Verilog, in the same way as for the Verilator model.

use std::path::Path;

use fletchgen_runtime::Result;
use fletchgen_runtime::kernel::Manifest;

use crate::ghdl::Sources;

/// Returns GHDL's Verilog netlist of the kernel that `manifest` describes. Its last module is the
/// top level. For each of `manifest.sources`, `get_source` returns the path that errors cite, and
/// the text.
///
/// # Errors
///
/// Fails if GHDL 5 is missing, or if a source is invalid or not synthesizable.
pub fn synthesize_netlist<'a>(
    manifest: &'a Manifest,
    get_source: impl Fn(&'a str) -> (&'a Path, &'a [u8]),
) -> Result<String> {
    let sources = Sources::from_manifest(manifest, |source| {
        let (path, text) = get_source(source);
        Ok((path.into(), text.into()))
    })?;
    Ok(String::from_utf8_lossy(&sources.synthesize(&manifest.top)?).into_owned())
}
