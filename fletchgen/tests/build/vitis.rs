//! The memory assignment, the AXI parameters, `aws-f2` and hardware emulation, with fake AMD tools.

use std::fs;
use std::num::NonZeroU32;

use fletchgen::Settings;
use fletchgen::build::{Build, BuildScope, Options, Target};
use fletchgen_runtime::kernel::Bitstream;

use crate::fake_vendor_tools::{FAKES_DIRECTORY, create_project_with_fakes, run_vendor_build};
use crate::project::KernelProject;
use crate::support::capture_output;

#[test]
fn compute_units_partition_all_hbm_channels() {
    let project = KernelProject::with_narrow_bus();
    let cases = [Target::AlveoU50, Target::AlveoU55c, Target::AwsF2].map(|target| (target, 1));
    for (target, unit_count) in
        cases.into_iter().chain([3, 20, 31].map(|count| (Target::AwsF2, count)))
    {
        let options =
            Options { compute_unit_count: NonZeroU32::new(unit_count), ..Default::default() };
        let build = Build::with_options(&project.kernel_directory(), target, &options).unwrap();
        build.configure(BuildScope::Kernel).unwrap();
        let config = project.read_build_file(&format!("{target}/link.cfg"));
        let ranges = Vec::from_iter(config.lines().filter_map(|line| {
            let range = line.split_once(":HBM[")?.1.strip_suffix(']')?;
            let (first, last) = range.split_once(':').unwrap_or((range, range));
            Some(first.parse::<u32>().unwrap()..=last.parse().unwrap())
        }));
        assert_eq!(ranges.len(), unit_count as usize, "{config}");
        let min_channel_count = 32 / ranges.len();
        assert!(ranges.iter().all(|range| range.clone().count() >= min_channel_count), "{config}");
        assert!(ranges.into_iter().flatten().eq(0..32), "{config}");
    }
}

/// Packages the kernel, and returns the burst length and the read and write burst counts.
fn read_packaged_burst_limits(project: &KernelProject) -> Vec<u32> {
    run_vendor_build(project, "alveo-u50 --part kernel", &[]).assert_success();
    let log = project.read_build_file("alveo-u50/kernel.package.log");
    let get_parameter = |name| log.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let names = ["MAX_BURST_LENGTH ", "NUM_READ_OUTSTANDING ", "NUM_WRITE_OUTSTANDING "];
    names.map(|name| get_parameter(name).parse().unwrap()).into()
}

#[test]
fn packaged_kernel_declares_its_burst_limits() {
    for (read_latency, burst_beats, expected) in
        [(500, 16, [16, 32, 64]), (900, 64, [64, 16, 32]), (8000, 8, [8, 256, 256])]
    {
        let settings = Settings { read_latency, burst_beats, ..Settings::default() };
        assert_eq!(read_packaged_burst_limits(&create_project_with_fakes(settings)), expected);
    }
}

#[test]
fn package_with_only_a_burst_length_has_32_outstanding_bursts() {
    let project = create_project_with_fakes(Settings { burst_beats: 8, ..Settings::default() });
    for name in ["outstanding_beats", "max_write_bursts"] {
        let declaration = format!("constant {name}");
        project.replace_in_source("memory_pkg.vhd", &declaration, &format!("-- {declaration}"));
    }
    assert_eq!(read_packaged_burst_limits(&project), [8, 32, 32]);
}

#[test]
fn burst_limit_that_is_not_a_literal_is_rejected() {
    let project = KernelProject::with_narrow_bus();
    project.replace_in_source("memory_pkg.vhd", ":= 16;", ":= 2 * 8;");
    project
        .run_build("--target alveo-u50 --dry-run")
        .assert_usage_error(&["constant burst_beats", "memory_pkg.vhd"]);
    assert!(!project.get_build_path("").exists());
}

#[test]
fn aws_build_describes_the_image_and_removes_a_stale_one() {
    let project = create_project_with_fakes(Settings::default());
    let variables = [("FAKE_CLOCK", "clk_out1_clk_mmcm_c")];
    let run_build = |flags: &str| run_vendor_build(&project, &format!("aws-f2{flags}"), &variables);
    let stderr = run_build("").assert_success().stderr;
    assert!(stderr.contains("create_vitis_afi.sh") && stderr.contains("-o=kernel"), "{stderr}");
    let read_file = |file: &str| project.read_build_file(&format!("aws-f2/{file}"));
    assert!(read_file("kernel.package.log").contains("device xcvu47p-fsvh2892-2-e\n"));
    assert_eq!(read_file("kernel.link.log"), "platform xilinx_aws-vu47p-f2_202420_3\n");
    assert!(read_file("kernel.xclbin").contains("kernel_frequency=0:250\n"));
    assert_eq!(project.read_build_json("aws-f2/bitstream.json")["file"], "kernel.awsxclbin");
    assert_eq!(project.read_build_json("aws-f2/report.json")["kernel"]["fmax_mhz"], 263.71);

    let image_path = project.get_build_path("aws-f2/kernel.awsxclbin");
    fs::write(&image_path, "image").unwrap();
    let stderr = run_build("").assert_success().stderr;
    assert!(image_path.exists() && !stderr.contains("create_vitis_afi.sh"), "{stderr}");
    run_build(" --compute-units 2").assert_success();
    assert!(!image_path.exists());

    fs::write(&image_path, "image").unwrap();
    let mut script = project.create_command("sh");
    script.arg(project.get_build_path("aws-f2/kernel.sh")).env("FAKES_DIRECTORY", FAKES_DIRECTORY);
    capture_output(&mut script).assert_success();
    assert!(!image_path.exists());
}

#[test]
fn clock_with_an_unknown_name_is_identified_by_a_path_in_the_compute_unit() {
    let project = create_project_with_fakes(Settings { name: "k".into(), ..Settings::default() });
    let variables = [("FAKE_CLOCK", "other_clock"), ("FAKE_INSTANCE", "k_vitis_1")];
    run_vendor_build(&project, "alveo-u50 --part kernel", &variables).assert_success();
    assert_eq!(project.read_build_json("alveo-u50/report.json")["kernel"]["fmax_mhz"], 320.0);
    run_vendor_build(&project, "aws-f2 --part kernel", &variables[..1])
        .assert_failure(&["no path in the kernel's clock domain"]);
}

#[test]
fn emulation_build_has_its_own_directory_and_an_emconfig_file() {
    let project = create_project_with_fakes(Settings::default());
    for (target, platform) in [
        ("alveo-u50", "xilinx_u50_gen3x16_xdma_5_202210_1"),
        ("aws-f2", "xilinx_aws-vu47p-f2_202420_3"),
    ] {
        let run_build = || run_vendor_build(&project, &format!("{target} --hw-emu"), &[]);
        let output = run_build();
        assert!(output.stderr.contains("EMCONFIG_PATH"), "{}", output.stderr);
        assert_eq!(
            output.into_executed_steps(),
            ["kernel.package", "kernel.link", "kernel.pack", "kernel.emconfig"]
        );
        assert_eq!(run_build().into_executed_steps(), [""; 0]);
        assert!(!project.get_build_path(target).exists());

        let directory = format!("{target}-hw-emu");
        let read_json = |file| project.read_build_json(&format!("{directory}/{file}"));
        assert_eq!(read_json("emconfig.json")["Platform"], platform);
        assert!(read_json("report.json")["kernel"].is_null());
        let bitstream = Bitstream::read(&project.get_build_path(&directory)).unwrap();
        let xclbin = project.read_build_file(&format!("{directory}/{}", bitstream.file.display()));
        assert!(bitstream.hardware_emulation && xclbin.starts_with("packed linked hw_emu "));
    }
}
