//! The targets `xcup-estimate` and `ecp5-ooc`.

use std::fs;

use crate::fake_tools::install_fake_nextpnr;
use crate::project::KernelProject;
use crate::support::capture_output;

#[test]
fn relocated_dry_run_script_produces_the_same_netlist() {
    let project = KernelProject::with_narrow_bus();
    project.run_build("--target xcup-estimate --part matcher").assert_success();
    let matcher = &project.read_build_json("xcup-estimate/report.json")["matcher"];
    assert!(matcher["luts"].as_u64() > Some(10) && matcher["fmax_mhz"].is_null(), "{matcher}");
    let netlist = project.read_build_file("xcup-estimate/matcher.json");

    fs::remove_dir_all(project.get_build_path("")).unwrap();
    project.run_build("--target xcup-estimate --dry-run").assert_success();
    let moved_directory = project.directory.path("moved away");
    fs::rename(project.get_build_path("xcup-estimate"), &moved_directory).unwrap();
    capture_output(project.create_command("sh").arg(moved_directory.join("matcher.sh")))
        .assert_success();
    assert!(fs::read_to_string(moved_directory.join("matcher.json")).unwrap() == netlist);
}

#[test]
fn violation_of_requested_clock_fails_and_writes_the_report() {
    let project = KernelProject::with_narrow_bus();
    let output = project.run_build("--target ecp5-ooc --part matcher --clock-mhz 1500");
    let report = project.read_build_json("ecp5-ooc/report.json");
    let matcher = &report["matcher"];
    let fmax = matcher["fmax_mhz"].as_f64().unwrap();
    output.assert_failure(&[&format!("misses its 1500 MHz clock by {:.2} MHz", 1500.0 - fmax)]);
    assert!((100.0..1000.0).contains(&fmax) && report["failures"][0].is_string(), "{report}");
    assert!((1..=5).contains(&matcher["logic_levels"].as_u64().unwrap()), "{report}");
    assert!(matcher["luts"].as_u64() > Some(20), "{report}");

    // Every port must be registered, so no LUT input is connected to a port.
    let netlist = project.read_build_json("ecp5-ooc/matcher.json");
    let top = &netlist["modules"]["fletchgen_registered_matcher"];
    let ports = top["ports"].as_object().unwrap().values();
    let port_nets: Vec<_> = ports.flat_map(|port| port["bits"].as_array().unwrap()).collect();
    assert_eq!(port_nets.len(), 1 + 1 + 32 + 4 + 1 + 4);
    for cell in top["cells"].as_object().unwrap().values() {
        let inputs = ["A", "B", "C", "D"].map(|pin| &cell["connections"][pin][0]);
        assert!(
            cell["type"] != "LUT4" || inputs.iter().all(|net| !port_nets.contains(net)),
            "{cell}"
        );
    }
}

#[test]
fn violation_of_default_ecp5_clock_is_not_an_error() {
    let project = KernelProject::with_narrow_bus();
    let timing_command = r#"echo '{"fmax": {"clk": {"achieved": 92.669}}}' >matcher.timing.json"#;
    install_fake_nextpnr(&project, 116, timing_command);
    let stdout = project.run_build("--target ecp5-ooc --part matcher").assert_success().stdout;
    let stdout = String::from_utf8(stdout).unwrap();
    assert!(stdout.starts_with("matcher: 116 LUTs, 91 flip-flops, 3 block RAMs"), "{stdout}");
    assert!(stdout.contains("92.66 MHz (below 180 MHz)"), "{stdout}");

    let steps = project
        .run_build("--target ecp5-ooc --part matcher --clock-mhz 92.66")
        .into_executed_steps();
    assert_eq!(steps, ["matcher.route"]);
    let output = project.run_build("--target ecp5-ooc --part matcher --clock-mhz 100");
    output.assert_failure(&["by 7.34 MHz (0.792 ns)"]);
}

#[test]
fn area_violation_reports_the_excess_lut_count() {
    let project = KernelProject::with_narrow_bus();
    let failing_command = "echo 'ERROR: Unable to place cell'; exit 255";
    install_fake_nextpnr(&project, 100_000, failing_command);
    let output = project.run_build("--target ecp5-ooc --part matcher");
    output.assert_failure(&[
        "by 16360 LUTs: 100000 required, 83640 available",
        "help: generate the kernel",
    ]);
    let matcher = &project.read_build_json("ecp5-ooc/report.json")["matcher"];
    assert!(matcher["luts"] == 100_000 && matcher["fmax_mhz"].is_null(), "{matcher}");

    install_fake_nextpnr(&project, 100, failing_command);
    project.run_build("--target ecp5-ooc --part matcher").assert_failure(&["Unable to place cell"]);
    assert!(!project.get_build_path("ecp5-ooc/report.json").exists());
}

#[test]
#[ignore = "slow: make test-long"]
fn complete_kernel_is_placed_and_routed() {
    let project = KernelProject::with_narrow_bus();
    project.run_build("--target ecp5-ooc").assert_success();
    let report = project.read_build_json("ecp5-ooc/report.json");
    assert!(report["kernel"]["fmax_mhz"].as_f64() > Some(50.0), "{report}");
    assert!(report["kernel"]["luts"].as_u64() > report["matcher"]["luts"].as_u64(), "{report}");
}
