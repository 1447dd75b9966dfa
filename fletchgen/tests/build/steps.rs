//! Behaviour that all flows share: dry runs, incremental builds, logs and flag validation.

use std::fs::{self, File};

use fletchgen::build::Target;
use strum::VariantNames;

use crate::fake_tools::FAKE_YOSYS;
use crate::project::KernelProject;
use crate::support::capture_output;

const ESTIMATE_FLAGS: &str = "--target xcup-estimate --part matcher";

#[test]
fn missing_tool_fails_a_build_but_not_a_dry_run() {
    let project = KernelProject::with_narrow_bus();
    for target in Target::VARIANTS {
        let stdout =
            project.run_build_without_tools(&format!("--target {target} --dry-run")).into_text();
        for script in ["kernel.sh", "matcher.sh"] {
            let path = project.get_build_path(&format!("{target}/{script}"));
            assert!(stdout.contains(&format!("{target}/{script}")), "{stdout}");
            capture_output(project.create_command("sh").arg("-n").arg(path)).assert_success();
        }
        project
            .run_build_without_tools(&format!("--target {target}"))
            .assert_failure(&["is missing", "help:"]);
        assert!(!project.get_build_path(&format!("{target}/report.json")).exists());
    }
}

#[test]
fn only_out_of_date_steps_are_executed() {
    let project = KernelProject::with_narrow_bus();
    project.directory.write_fake_tool("yosys", FAKE_YOSYS);
    let all_steps = ["matcher.elaborate", "matcher.synthesize"];
    assert_eq!(project.run_build(ESTIMATE_FLAGS).into_executed_steps(), all_steps);
    assert_eq!(project.read_build_file("xcup-estimate/matcher.synthesize.log"), "ran matcher.ys\n");
    assert_eq!(project.run_build(ESTIMATE_FLAGS).into_executed_steps(), [""; 0]);

    fs::write(project.get_build_path("xcup-estimate/matcher.json"), "{").unwrap();
    assert_eq!(project.run_build(ESTIMATE_FLAGS).into_executed_steps(), all_steps[1..]);
    project.directory.write_fake_tool("yosys", &FAKE_YOSYS.replace("0.23", "0.24"));
    assert_eq!(project.run_build(ESTIMATE_FLAGS).into_executed_steps(), all_steps[1..]);
    project.append_to_matcher("-- This comment does not change the netlist.\n");
    assert_eq!(project.run_build(ESTIMATE_FLAGS).into_executed_steps(), all_steps[..1]);
}

#[test]
fn report_retains_the_other_scope_while_it_is_up_to_date() {
    let project = KernelProject::with_narrow_bus();
    project.directory.write_fake_tool("yosys", FAKE_YOSYS);
    let read_lut_counts = || {
        let report = project.read_build_json("xcup-estimate/report.json");
        ["matcher", "kernel"].map(|scope| report[scope]["luts"].as_u64())
    };
    project.run_build(ESTIMATE_FLAGS).assert_success();
    assert_eq!(read_lut_counts(), [Some(1), None]);
    project.run_build("--target xcup-estimate --part kernel").assert_success();
    assert_eq!(read_lut_counts(), [Some(1), Some(1)]);
    project.append_to_matcher("-- Changed.\n");
    project.run_build(ESTIMATE_FLAGS).assert_success();
    assert_eq!(read_lut_counts(), [Some(1), None]);
}

#[test]
fn failed_step_prints_its_log_and_removes_stale_outputs() {
    let project = KernelProject::with_narrow_bus();
    project.directory.write_fake_tool("yosys", FAKE_YOSYS);
    project.run_build(ESTIMATE_FLAGS).assert_success();
    project.append_to_matcher("this is not VHDL\n");
    project.run_build(ESTIMATE_FLAGS).assert_failure(&[
        "ghdl failed",
        "matcher.elaborate.log",
        "this is not VHDL",
    ]);
    for stale_file in ["report.json", "matcher.json"] {
        assert!(!project.get_build_path("xcup-estimate").join(stale_file).exists(), "{stale_file}");
    }
}

#[test]
fn missing_tool_output_fails_the_build() {
    let project = KernelProject::with_narrow_bus();
    project.directory.write_fake_tool("yosys", "#!/bin/sh\necho Yosys 0.23\n");
    project
        .run_build(ESTIMATE_FLAGS)
        .assert_failure(&["yosys succeeded, but matcher.json is unreadable"]);
}

#[test]
fn concurrent_build_of_the_same_scope_fails() {
    let project = KernelProject::with_narrow_bus();
    project.run_build(&format!("{ESTIMATE_FLAGS} --dry-run")).assert_success();
    let lock = File::create(project.get_build_path("xcup-estimate/.matcher.lock")).unwrap();
    lock.lock().unwrap();
    project.run_build(ESTIMATE_FLAGS).assert_failure(&["another build of the matcher"]);
}

#[test]
fn invalid_flags_are_rejected() {
    let project = KernelProject::with_narrow_bus();
    for (flags, expected_message) in [
        ("xcup-estimate --clock-mhz 300", "has no timing"),
        ("ecp5-ooc --clock-mhz 0", "from 1 to 2000"),
        ("ecp5-ooc --clock-mhz NaN", "from 1 to 2000"),
        ("ulx3s --clock-mhz 50", "25 MHz oscillator"),
        ("ecp5-ooc --compute-units 2", "--compute-units applies to alveo-u50, alveo-u55c"),
        ("vivado-ooc --host-memory", "--host-memory applies to alveo"),
        ("alveo-u250 --compute-units 5", "at most 4 compute units"),
        ("alveo-u55c --compute-units 32", "at most 31 compute units"),
        ("alveo-u50 --compute-units 32", "at most 31 compute units"),
        ("aws-f2 --host-memory", "f2_202420_3 does not support --host-memory"),
        ("alveo-u55c --clock-mhz 312.5 --dry-run", "set --clock-mhz to 312 or 313"),
        ("vivado-ooc --hw-emu", "--hw-emu applies to alveo"),
        ("aws-f2 --hw-emu --part matcher", "an emulation build has no matcher"),
        ("alveo-u55c --compute-units 0", "zero"),
        ("alveo-u55c --device xcu250-figd2104-2L-e", "--device applies to vivado-ooc"),
        ("vivado-ooc --device x[exit]", "invalid device name"),
    ] {
        project.run_build(&format!("--target {flags}")).assert_usage_error(&[expected_message]);
    }
    assert!(!project.get_build_path("").exists());
}
