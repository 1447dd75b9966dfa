//! Determines the manifest of the design on a ULX3S board.
//!
//! A filter with a wide bus is regenerated at 32 bits for the board, which changes its design hash.
//! The hash covers the VHDL text, so it also depends on the version of fletchgen that ran the
//! build.

use std::fs;
use std::path::Path;

use fletchgen_runtime::kernel::Manifest;

use super::target::Target;
use super::ulx3s::{TOP_ENTITY, generate_narrowed_kernel};
use crate::Result;

const DESIGN_HASH_LENGTH: usize = 16;

/// Returns the manifest of the design that a ULX3S runs for the kernel that `manifest` describes.
///
/// For a filter with a wide bus, that is the design in `kernel_directory/build/ulx3s` if it was
/// built for this kernel, and otherwise the design that this version generates.
pub(crate) fn resolve_board_manifest(
    kernel_directory: &Path,
    manifest: Manifest,
) -> Result<Manifest> {
    let Some(narrowed_kernel) = generate_narrowed_kernel(&manifest)? else { return Ok(manifest) };
    let build_directory = Target::Ulx3s.get_build_directory(kernel_directory);
    let regenerated = narrowed_kernel.manifest();
    Ok(reconstruct_manifest(&build_directory, &manifest, regenerated)
        .unwrap_or_else(|| regenerated.clone()))
}

/// Returns the manifest of the design in `build_directory`, if that design differs from
/// `regenerated` only in its source files.
///
/// A build stores the design's sources and hash, but not its manifest. The stored hash alone cannot
/// be trusted: `generate` preserves the build directory when the patterns change, and a stale
/// bitstream would select the wrong rows. So the hash is recomputed from the stored sources and
/// from the query, the registers and the parameters in `regenerated`, and must equal the stored
/// hash.
fn reconstruct_manifest(
    build_directory: &Path,
    original: &Manifest,
    regenerated: &Manifest,
) -> Option<Manifest> {
    let read_file = |file: &str| fs::read_to_string(build_directory.join(file)).ok();
    let top_source = read_file(&format!("src/{TOP_ENTITY}.vhd"))?;
    let stored_hash = top_source.split_once("design_hash => x\"")?.1.get(..DESIGN_HASH_LENGTH)?;

    // `src` can contain files of earlier builds. The script lists the current ones in compile
    // order.
    let script = read_file("kernel.sh")?;
    let (mut sources, mut source_text) = (Vec::new(), String::new());
    for file in script.split_whitespace() {
        let Some(file_name) = file.strip_prefix(&format!("src/{:02}_", sources.len())) else {
            continue;
        };
        let source = format!("vhdl/{file_name}");
        let is_library_unit = !original.sources.contains(&source);
        sources.push(if is_library_unit { format!("vhdl/library/{file_name}") } else { source });
        source_text += &read_file(file)?;
    }

    let source_text = source_text.replace(stored_hash, &"0".repeat(DESIGN_HASH_LENGTH));
    let source_digest = Manifest::compute_digest(source_text.as_bytes());
    let manifest =
        Manifest { sources, source_digest, files: Default::default(), ..regenerated.clone() };
    Some(manifest.with_design_hash()).filter(|manifest| manifest.design_hash == stored_hash)
}
