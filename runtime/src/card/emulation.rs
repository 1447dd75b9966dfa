//! Selects between hardware builds and builds for Vitis hardware emulation. A card cannot load an
//! emulation build, and the emulator cannot load a hardware build.

use std::path::{Path, PathBuf};

use crate::environment::{get_path, get_setting};
use crate::kernel::Bitstream;
use crate::{Diagnostic, Error, Result};

/// Returns the target directories under `kernel_directory` that XRT can load in the mode that
/// `XCL_EMULATION_MODE` selects. Fails if the builds or the environment are for the other mode.
pub(super) fn select_target_directories(kernel_directory: &Path) -> Result<Vec<PathBuf>> {
    let hardware_directories = Bitstream::list_target_directories(kernel_directory);
    let emulation_directories = Bitstream::list_emulation_directories(kernel_directory);
    let is_emulating = get_setting("XCL_EMULATION_MODE").is_some_and(|mode| mode == "hw_emu");
    let kernel = kernel_directory.display();
    let diagnostic = match (is_emulating, emulation_directories.first()) {
        (false, Some(directory)) if hardware_directories.is_empty() => {
            Diagnostic::new(format!("{kernel} has been built only for hardware emulation"))
                .with_help(Bitstream::describe_emulation_environment(directory))
        }
        (false, _) => return Ok(hardware_directories),
        (true, None) => Diagnostic::new(format!(
            "XCL_EMULATION_MODE is hw_emu, but {kernel} has no emulation build"
        ))
        .with_help("run `fletchgen build` with --hw-emu, or unset XCL_EMULATION_MODE"),
        // Without this file, XRT emulates a default device instead of the build's platform.
        (true, Some(directory)) if !has_emulation_config() => Diagnostic::new(format!(
            "EMCONFIG_PATH does not name a directory that contains {}",
            Bitstream::EMULATION_CONFIG_FILE_NAME
        ))
        .with_help(Bitstream::describe_emulation_environment(directory)),
        (true, Some(_)) => return Ok(emulation_directories),
    };
    Err(Error::InvalidArgument(diagnostic))
}

fn has_emulation_config() -> bool {
    get_path("EMCONFIG_PATH")
        .is_some_and(|directory| directory.join(Bitstream::EMULATION_CONFIG_FILE_NAME).is_file())
}
