//! The file to which a simulator writes its signals.

use std::fs;
use std::path::{Path, PathBuf};

use fletchgen_runtime::{Diagnostic, Error, Result};

use crate::{Engine, map_write_error};

/// Returns whether `path` selects GHDL's own format, which unlike VCD stores records, arrays and
/// enumerations.
pub(crate) fn is_ghw_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ghw"))
}

/// Creates an empty file at `path`, and returns its absolute path. Neither simulator reports a
/// failure to create the file.
pub(crate) fn create_waveform_file(path: &Path, engine: Engine) -> Result<PathBuf> {
    let (message, help) = if engine == Engine::Verilator && is_ghw_file(path) {
        ("cannot be written by the back end sim", "use `--backend ghdl`, or the extension .vcd")
    } else if path.exists() {
        ("exists", "delete the file, or choose another waveform path")
    } else {
        let file = fs::File::create_new(path);
        return file.and_then(|_| std::path::absolute(path)).map_err(map_write_error(path));
    };
    let diagnostic = Diagnostic::new(format!("{} {message}", path.display()));
    Err(Error::InvalidArgument(diagnostic.with_help(help)))
}
