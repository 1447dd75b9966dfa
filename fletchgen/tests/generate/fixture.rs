//! The test data and the command helpers of this test program.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{
    CommandOutput, TestDirectory, capture_output, create_record_batch, create_string_array,
};

/// Creates a temporary directory that contains `logs.parquet`.
pub fn create_log_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    let lines = create_string_array([
        Some("timeout after 30 ms"),
        None,
        Some("fine"),
        Some("a timeout after 5ms"),
    ]);
    let codes = std::sync::Arc::new(arrow_array::Int32Array::from(vec![1, 2, 3, 4]));
    directory
        .write_table("logs.parquet", &[create_record_batch([("code", codes), ("line", lines)])]);
    directory
}

/// Returns the `fletchgen` command with `arguments`, which are split at spaces, followed by
/// `literal_arguments`, which are not split.
pub fn create_fletchgen_command(
    directory: &TestDirectory,
    arguments: &str,
    literal_arguments: &[&str],
) -> Command {
    let mut command = directory.create_command(arguments);
    command.args(literal_arguments);
    command
}

pub fn run_fletchgen(
    directory: &TestDirectory,
    arguments: &str,
    literal_arguments: &[&str],
) -> CommandOutput {
    capture_output(&mut create_fletchgen_command(directory, arguments, literal_arguments))
}

pub const GENERATE_ARGUMENTS: &str =
    "generate --schema logs.parquet --column line --out kernel --regex";
pub const GENERATE_LOADABLE_ARGUMENTS: &str = "generate --loadable --banks 2 --bus-width 64 --out";

/// Returns the content of every file under `root`, keyed by relative path.
pub fn read_file_tree(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let (mut files, mut pending) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else {
            files
                .insert(path.strip_prefix(root).unwrap().to_owned(), std::fs::read(&path).unwrap());
        }
    }
    files
}
