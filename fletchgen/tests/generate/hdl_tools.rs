//! Kernels of every kind, and the commands that a user runs in a kernel directory.

use std::process::Command;

use fletchgen_sim::tools::GHDL;

use crate::fixture::run_fletchgen;
use crate::support::{CommandOutput, TestDirectory, capture_output};

/// A spec with two columns and two outputs, and names that are special in VHDL, Verilog and C.
const FILTER_SPEC: &str = r#"
columns: {path: text, "*/ status": binary}
outputs:
  failed: {all: [{column: path, like: '/api/%'}, {column: "*/ status", regex: '^5[0-9]{2}$'}]}
  "not\n/* é": {column: path, not: {regex: 'é+|\*/\?\?/'}}
"#;

const CUSTOM_SPEC: &str = "
kernel_name: user_kernel
registers: ['c:40:limit:0x1234', 's:8:faults']
batches:
  orders: {fields: {note: {type: Utf8, nullable: true}}}
  totals: {mode: write, fields: {total: UInt32}}
";

pub const STREAM_ARGS: &str = "--input-format axi-stream --regex a[bé]+c|^$ --regex \\*/\\?\\?/";
pub const FIXED_ARGS: &str = "filter.yaml";
pub const LOADABLE_ARGS: &str = "--loadable --banks 2 --control xrt";
pub const CUSTOM_ARGS: &str = "custom.yaml";

/// Creates a temporary directory with the specs of [`FIXED_ARGS`] and [`CUSTOM_ARGS`].
pub fn create_spec_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write(FIXED_ARGS, FILTER_SPEC);
    directory.write(CUSTOM_ARGS, CUSTOM_SPEC);
    directory
}

/// Generates the kernel `name` with a 32-bit bus, into the subdirectory `name`.
#[track_caller]
pub fn generate_kernel(directory: &TestDirectory, name: &str, arguments: &str) {
    let arguments =
        format!("generate {arguments} --bus-width 32 --kernel-name {name} --out {name}");
    run_fletchgen(directory, &arguments, &[]).assert_success();
}

/// Runs `script` in `subdirectory`, with GHDL in `PATH`. Returns all output as `stderr`.
pub fn run_script(directory: &TestDirectory, subdirectory: &str, script: &str) -> CommandOutput {
    let ghdl_path = GHDL.require_installation().unwrap().path;
    let search_path =
        format!("{}:{}", ghdl_path.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = Command::new("sh");
    command.args(["-ec", &format!("exec >&2\n{script}")]).env("PATH", search_path);
    capture_output(command.current_dir(directory.path(subdirectory)))
}

/// Runs the commands in the README of the kernel `name`. `flags` are appended to the last command.
pub fn run_test_bench(directory: &TestDirectory, name: &str, flags: &str) -> CommandOutput {
    let readme = directory.read(&format!("{name}/README.md"));
    let (script, _) = readme.split_once("```sh\n").unwrap().1.split_once("\n```").unwrap();
    run_script(directory, name, &format!("{script} {flags}"))
}

/// Replaces the first occurrence of `old` in the file at `path`.
#[track_caller]
pub fn edit_file(directory: &TestDirectory, path: &str, old: &str, new: &str) {
    let text = directory.read(path);
    assert!(text.contains(old), "{path} does not contain {old:?}");
    directory.write(path, text.replacen(old, new, 1));
}
