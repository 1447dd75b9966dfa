//! `vivado-ooc` and the Alveo targets, with the fake tools in `fakes/`. The tests show that the
//! scripts are valid Tcl and mutually consistent, not that AMD's tools accept them.

use std::fs;

use fletchgen::Settings;
use fletchgen::build::{Build, BuildScope, Target};
use fletchgen_runtime::kernel::{Bitstream, Control};
use fletchgen_sim::tools::{self, GHDL};
use serde_json::json;

use crate::fake_vendor_tools::{
    FAKES_DIRECTORY, create_project_with_fakes, create_vendor_command, run_vendor_build,
};
use crate::project::KernelProject;
use crate::support::capture_output;

#[test]
fn vivado_reports_resources_of_kernel_and_matcher() {
    let project = create_project_with_fakes(Settings::default());
    run_vendor_build(&project, "vivado-ooc --device xcvu9p-flga2104-2L-e", &[]).assert_success();
    let report = project.read_build_json("vivado-ooc/report.json");
    let expected = json!({
        "luts": 7421, "flip_flops": 9035, "block_rams": 23, "logic_levels": 4,
        "fmax_mhz": 320.0, "clock_mhz": 300.0,
    });
    assert_eq!([&report["kernel"], &report["matcher"]], [&expected; 2]);
    assert_eq!(
        project.read_build_file("vivado-ooc/kernel.implement.log"),
        "device xcvu9p-flga2104-2L-e\n"
    );
}

#[test]
fn vivado_reports_timing_and_area_violations() {
    let project = create_project_with_fakes(Settings::default());
    run_vendor_build(&project, "vivado-ooc --clock-mhz 400", &[("FAKE_SLACK", "-0.625")])
        .assert_failure(&["kernel reaches 320.00 MHz", "400 MHz clock by 80.00 MHz (0.625 ns)"]);
    assert_eq!(project.read_build_json("vivado-ooc/report.json")["kernel"]["fmax_mhz"], 320.0);

    run_vendor_build(&project, "vivado-ooc", &[("FAKE_LUTS", "1400000")])
        .assert_failure(&["by 96320 LUTs: 1400000 required, 1303680 available"]);
    let kernel = &project.read_build_json("vivado-ooc/report.json")["kernel"];
    assert!(kernel["luts"] == 1_400_000 && kernel["fmax_mhz"].is_null(), "{kernel}");
}

#[test]
fn each_compute_unit_is_connected_to_a_bank_or_to_host_memory() {
    let project = create_project_with_fakes(Settings { name: "k".into(), ..Settings::default() });
    let cases: [(_, _, &[&str]); 4] = [
        (
            "alveo-u55c",
            false,
            &["sp=k_vitis_1.m_axi_gmem:HBM[0:15]", "sp=k_vitis_2.m_axi_gmem:HBM[16:31]"],
        ),
        (
            "alveo-u50",
            false,
            &["sp=k_vitis_1.m_axi_gmem:HBM[0:15]", "sp=k_vitis_2.m_axi_gmem:HBM[16:31]"],
        ),
        (
            "alveo-u55c",
            true,
            &["sp=k_vitis_1.m_axi_gmem:HOST[0]", "sp=k_vitis_2.m_axi_gmem:HOST[0]"],
        ),
        (
            "alveo-u250",
            false,
            &[
                "sp=k_vitis_1.m_axi_gmem:DDR[0]",
                "slr=k_vitis_1:SLR0",
                "sp=k_vitis_2.m_axi_gmem:DDR[1]",
                "slr=k_vitis_2:SLR1",
            ],
        ),
    ];
    for (target, host_memory, expected_connections) in cases {
        let host_flag = if host_memory { " --host-memory" } else { "" };
        run_vendor_build(&project, &format!("{target} --compute-units 2{host_flag}"), &[])
            .assert_success();
        let config = project.read_build_file(&format!("{target}/link.cfg"));
        let (_, connectivity) = config.split_once("nk=k_vitis:2:k_vitis_1.k_vitis_2\n").unwrap();
        assert_eq!(connectivity.lines().collect::<Vec<_>>(), expected_connections);
        assert!(
            project.read_build_file(&format!("{target}/kernel.link.log")).contains(&target[6..])
        );

        let bitstream = Bitstream::read(&project.get_build_path(target)).unwrap();
        assert_eq!(
            bitstream,
            Bitstream::new(&project.manifest, 2.try_into().unwrap(), host_memory)
        );
        let xclbin = project.read_build_file(&format!("{target}/{}", bitstream.file.display()));
        assert!(xclbin.starts_with("packed linked hw ") && xclbin.contains(&config));

        let report = project.read_build_json(&format!("{target}/report.json"));
        let expected_kernel = json!({
            "luts": 7421, "flip_flops": 8501, "block_rams": 24, "logic_levels": 4,
            "fmax_mhz": 320.0, "clock_mhz": 300.0,
        });
        assert_eq!(
            (&report["kernel"], &report["matcher"]["flip_flops"]),
            (&expected_kernel, &json!(9035))
        );
    }
}

#[test]
fn link_reruns_only_if_its_inputs_change() {
    let project = create_project_with_fakes(Settings::default());
    let run_steps = |flags: &str| {
        run_vendor_build(&project, &format!("alveo-u55c{flags}"), &[]).into_executed_steps()
    };
    assert_eq!(
        run_steps(""),
        ["matcher.implement", "kernel.package", "kernel.link", "kernel.pack"]
    );
    fs::remove_dir_all(project.get_build_path("alveo-u55c/ip")).unwrap();
    assert_eq!(run_steps(""), [""; 0]);
    assert_eq!(run_steps(" --compute-units 3"), ["kernel.link", "kernel.pack"]);
}

#[test]
fn alveo_build_reports_timing_and_area_violations() {
    let project = create_project_with_fakes(Settings::default());
    let (xclbin, bitstream_json) = ("alveo-u250/kernel.xclbin", "alveo-u250/bitstream.json");
    run_vendor_build(&project, "alveo-u250 --part kernel", &[("FAKE_SLACK", "-0.667")])
        .assert_failure(&["misses its 300 MHz clock by 50.00 MHz"]);
    // Vitis lowers the clock to the achieved frequency, so the xclbin is usable.
    assert!(
        project.get_build_path(xclbin).exists() && project.get_build_path(bitstream_json).exists()
    );

    run_vendor_build(
        &project,
        "alveo-u250 --part kernel --compute-units 4",
        &[("FAKE_LUTS", "300000")],
    )
    .assert_failure(&["by 50000 LUTs: 1200000 required, 1150000 available"]);
    assert_eq!(project.read_build_json("alveo-u250/report.json")["kernel"]["luts"], 300_000);
    assert!(
        !project.get_build_path(xclbin).exists()
            && !project.get_build_path(bitstream_json).exists()
    );
}

#[test]
fn shell_script_quotes_special_characters_in_the_platform_path() {
    let project = create_project_with_fakes(Settings::default());
    let name = "a \"$(b)\" [c] 'd'.xpfm";
    project.directory.write(name, "");
    let expected =
        format!("platform {}\n", project.directory.path(name).canonicalize().unwrap().display());
    capture_output(
        create_vendor_command(&project, "alveo-u250 --part kernel --platform").arg(name),
    )
    .assert_success();
    assert_eq!(project.read_build_file("alveo-u250/kernel.link.log"), expected);

    let bitstream_json = project.read_build_file("alveo-u250/bitstream.json");
    fs::remove_file(project.get_build_path("alveo-u250/bitstream.json")).unwrap();
    let mut script = project.create_command("sh");
    let output = capture_output(
        script
            .arg(project.get_build_path("alveo-u250/kernel.sh"))
            .env("FAKES_DIRECTORY", FAKES_DIRECTORY),
    );
    assert!(output.into_text().ends_with(&expected));
    assert_eq!(project.read_build_file("alveo-u250/bitstream.json"), bitstream_json);
}

#[test]
fn kernel_xml_lists_the_manifest_registers() {
    const LIST_ARGUMENTS_SCRIPT: &str = "import sys, xml.etree.ElementTree as tree
for argument in tree.parse(sys.argv[1]).iter('arg'):
    print(*(argument.get(key) for key in 'id name offset size addressQualifier port'.split()))";
    let project = KernelProject::new(Settings::default());
    project.run_build_without_tools("--target alveo-u55c --dry-run").assert_success();
    let xml = project.get_build_path("alveo-u55c/kernel.xml");
    let expected = project.manifest.registers.iter().enumerate().map(|(id, register)| {
        let port = if register.role.is_buffer() { "1 m_axi_gmem" } else { "0 s_axi_control" };
        format!("{id} {} {:#x} {:#x} {port}\n", register.name, register.offset, register.bits / 8)
    });
    let actual = capture_output(
        project.create_command("python3").args(["-c", LIST_ARGUMENTS_SCRIPT]).arg(xml),
    )
    .into_text();
    assert_eq!(actual, expected.collect::<String>());
}

#[test]
fn simulated_vitis_top_is_vhdl_93_and_uses_xrt_control_registers() {
    let project = KernelProject::with_narrow_bus();
    assert_eq!(project.manifest.control, Control::Fletcher);
    let build = Build::new(&project.kernel_directory(), Target::AlveoU55c).unwrap();
    build.configure(BuildScope::Kernel).unwrap();
    let (top_file, ghdl) = ("src/regex_filter_vitis.vhd", GHDL.require_installation().unwrap());
    let create_ghdl_command = || ghdl.create_command(build.directory());
    tools::run_command(create_ghdl_command().args(["-a", "--std=93", top_file])).unwrap();

    // Register 0 reads as idle in XRT's control protocol, and as zero in Fletcher's.
    let text = fs::read_to_string(build.directory().join(top_file)).unwrap();
    let ports = text.split_once("end entity").unwrap().0.lines();
    let inputs =
        ports.filter_map(|line| line.trim().split_once(" : in ")).map(|(name, subtype)| {
            let actual = match name {
                "ap_clk" | "ap_rst_n" => name,
                "s_axi_control_arvalid" => "ap_rst_n",
                _ if subtype.contains("vector") => "(others => '0')",
                _ => "'0'",
            };
            format!("{name} => {actual}, ")
        });
    let testbench = format!(
        "library ieee; use ieee.std_logic_1164.all;
        entity testbench is end;
        architecture test of testbench is
          signal ap_clk, ap_rst_n : std_logic := '0';
          signal read_data : std_logic_vector(31 downto 0);
        begin
          ap_clk <= not ap_clk after 1 ns;
          ap_rst_n <= '1' after 20 ns;
          top : entity work.regex_filter_vitis port map ({}s_axi_control_rdata => read_data);
          process begin wait for 50 ns; report \"read \" & to_hstring(read_data); std.env.finish; end process;
        end;",
        inputs.collect::<String>()
    );
    fs::write(build.directory().join("testbench.vhd"), testbench).unwrap();
    let sources = build.list_vhdl_files(BuildScope::Kernel).unwrap();
    let sources = sources.iter().map(|path| path.strip_prefix(build.directory()).unwrap());
    tools::run_command(
        create_ghdl_command()
            .args(["-a", "--std=08"])
            .args(sources)
            .args([top_file, "testbench.vhd"]),
    )
    .unwrap();
    let run_arguments = ["--elab-run", "--std=08", "testbench", "--ieee-asserts=disable"];
    let output =
        String::from_utf8(tools::run_command(create_ghdl_command().args(run_arguments)).unwrap())
            .unwrap();
    assert!(output.contains("read 00000004"), "{output}");
}

#[test]
fn unit_name_that_exceeds_the_xclbin_limit_is_rejected() {
    let create_project = |name_length| {
        KernelProject::new(Settings { name: "k".repeat(name_length), ..Settings::default() })
    };
    create_project(24).run_build("--target alveo-u55c --dry-run").assert_success();
    let project = create_project(25);
    project
        .run_build("--target alveo-u55c --dry-run")
        .assert_usage_error(&["63 characters", "--kernel-name"]);
    assert!(!project.get_build_path("").exists());
}
