//! Tool discovery, and the errors for a missing or outdated tool.

use std::fs;

use crate::fixture::{
    GENERATE_ARGUMENTS, create_fletchgen_command, create_log_directory, run_fletchgen,
};
use crate::support::{CommandOutput, TestDirectory, capture_output};

/// Runs `fletchgen` with only the tools in the `bin` subdirectory of `directory`.
fn run_with_isolated_tools(directory: &TestDirectory, arguments: &str) -> CommandOutput {
    let mut command = create_fletchgen_command(directory, arguments, &[]);
    command
        .env("PATH", directory.path("bin"))
        .env("FLETCHGEN_TOOLS", directory.path("none"))
        .env("OCL_ICD_VENDORS", directory.path(""))
        .env("FLETCHGEN_CACHE", directory.path("cache"));
    capture_output(&mut command)
}

const FILTER_ARGUMENTS: &str = "filter logs.parquet --column line --regex fine --emit indices";

#[test]
fn generate_and_cpu_backend_require_no_tools() {
    let directory = create_log_directory();
    run_with_isolated_tools(&directory, &format!("{GENERATE_ARGUMENTS} fine")).into_text();
    assert_eq!(run_with_isolated_tools(&directory, FILTER_ARGUMENTS).into_numbers(), [2]);

    run_with_isolated_tools(
        &directory,
        &format!("{FILTER_ARGUMENTS} --backend sim --out rows.txt"),
    )
    .assert_failure(&["ghdl is missing", "install-tools.sh"]);
    assert!(!directory.path("rows.txt").exists());
    let report: serde_json::Value =
        serde_json::from_str(&run_with_isolated_tools(&directory, "doctor --json").into_text())
            .unwrap();
    assert!(
        report["tools"]["verilator"]["path"].is_null()
            && report["devices"] == serde_json::json!(["cpu"]),
        "{report}"
    );
    assert!(
        run_with_isolated_tools(&directory, "doctor").into_text().contains("apt install verilator")
    );
}

#[test]
fn ghdl_2_is_rejected_before_synthesis() {
    let directory = create_log_directory();
    for (tool, banner) in
        [("ghdl", "GHDL 2.0.0 (Debian 2.0.0+dfsg-6.2) [Dunoon edition]"), ("yosys", "Yosys 0.23")]
    {
        let log_path = directory.path("calls");
        let script =
            format!("#!/bin/sh\necho \"$1\" >>'{}'\necho '{banner}'\n", log_path.display());
        directory.write_fake_tool(tool, &script);
    }
    run_with_isolated_tools(&directory, &format!("{GENERATE_ARGUMENTS} fine")).into_text();
    run_with_isolated_tools(&directory, &format!("{FILTER_ARGUMENTS} --backend sim"))
        .assert_failure(&["version 2.0.0", "wrong circuits"]);
    run_with_isolated_tools(&directory, "build kernel --target xcup-estimate")
        .assert_failure(&["version 2.0.0", "wrong circuits"]);
    assert!(
        run_with_isolated_tools(&directory, "doctor")
            .into_text()
            .contains("version 5 or later is needed")
    );
    assert!(directory.read("calls").lines().all(|call| ["--version", "-V"].contains(&call)));
}

#[test]
fn doctor_finds_the_installed_tools() {
    let report: serde_json::Value = serde_json::from_str(
        &run_fletchgen(&TestDirectory::new(), "doctor --json", &[]).into_text(),
    )
    .unwrap();
    assert_eq!(report["devices"], serde_json::json!(["cpu", "ghdl", "sim", "opencl"]));
    for tool in ["ghdl", "verilator", "yosys"] {
        let tool = &report["tools"][tool];
        assert!(
            fs::exists(tool["path"].as_str().unwrap()).unwrap()
                && tool["version"].as_str().unwrap().contains('.')
        );
    }
}
