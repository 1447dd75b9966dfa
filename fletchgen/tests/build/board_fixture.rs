//! Starts a simulated ULX3S board, and runs `fletchgen filter` on it.

use std::path::Path;
use std::time::Duration;

use fletchgen::build::{Build, BuildScope, Target};
use fletchgen_sim::board::SimulatedBoard;

use crate::project::{KernelProject, REGEX};
use crate::support::{CommandOutput, capture_output, create_record_batch, create_string_array};

/// The reply timeout for tests that must not time out, even on a heavily loaded machine.
pub const LONG_TIMEOUT: Duration = Duration::from_secs(60);

pub fn simulate_board(kernel_directory: &Path) -> SimulatedBoard {
    let build = Build::new(kernel_directory, Target::Ulx3s).unwrap();
    build.configure(BuildScope::Kernel).unwrap();
    SimulatedBoard::start(&build.list_vhdl_files(BuildScope::Kernel).unwrap()).unwrap()
}

/// Filters five rows on the board at `serial_port`. `REGEX` matches the rows 0 and 4.
pub fn run_board_filter(project: &KernelProject, serial_port: Option<&Path>) -> CommandOutput {
    let rows = create_string_array([Some("a hit"), None, Some("~}"), Some(""), Some("hit")]);
    project.directory.write_table("rows.arrow", &[create_record_batch([("line", rows)])]);
    let mut command = project
        .directory
        .create_filter_command("rows.arrow --column line --emit indices --backend ulx3s");
    command.args(["--regex", REGEX, "--kernel"]).arg(project.kernel_directory());
    command.env_remove("FLETCHGEN_SERIAL_PORT");
    command.envs(serial_port.map(|path| ("FLETCHGEN_SERIAL_PORT", path)));
    capture_output(&mut command)
}
