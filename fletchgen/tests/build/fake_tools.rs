//! Shell scripts that replace Yosys and nextpnr.

use crate::project::KernelProject;

/// A fake Yosys that writes a netlist with one LUT.
pub const FAKE_YOSYS: &str = r#"#!/bin/sh
[ "$1" = -V ] && exec echo Yosys 0.23
echo "ran $2"
echo '{"modules": {"m": {"attributes": {"top": 1}, "cells": {"c": {"type": "LUT2", "connections": {}}}}}}' >"${2%.ys}.json"
"#;

/// Installs a fake nextpnr that reports `lut_count` LUTs, and then runs the shell `commands`.
pub fn install_fake_nextpnr(project: &KernelProject, lut_count: u64, commands: &str) {
    let script = format!(
        "#!/bin/sh
[ \"$1\" = --version ] && exec echo '(Version nextpnr-0.11.1)'
cat <<END
Info: Device utilisation:
Info: \t              DP16KD:       3/    208     1%
Info: \t          TRELLIS_FF:      91/  83640     0%
Info: \t        TRELLIS_COMB:  {lut_count}/  83640     0%

END
{commands}
"
    );
    project.directory.write_fake_tool("nextpnr-ecp5", &script);
}
