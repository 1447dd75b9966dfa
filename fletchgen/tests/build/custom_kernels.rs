//! The register names, external ports and VHDL libraries of a custom kernel, in every flow.

use std::fs;

use fletchgen_runtime::kernel::{Direction, ExternalPort, Interface, KernelKind, Manifest};

use crate::fake_tools::FAKE_YOSYS;
use crate::fake_vendor_tools::{install_fake_vendor_tools, run_vendor_build};
use crate::project::KernelProject;

const VITIS_TARGETS: [&str; 5] =
    ["alveo-u50", "alveo-u55c", "alveo-u250", "aws-f2", "aws-f2 --hw-emu"];

fn get_interface(manifest: &mut Manifest) -> &mut Interface {
    let KernelKind::Custom { interface } = &mut manifest.kind else {
        panic!("not a custom kernel")
    };
    interface
}

#[test]
fn reserved_register_name_is_rejected_only_for_vitis() {
    let names = ["CTRL", "gier", "Ip_Isr", "m_axi_gmem", "int"];
    for (name, target) in names.into_iter().zip(VITIS_TARGETS) {
        let project = KernelProject::new_custom(&[&format!("c:32:{name}")]);
        project
            .run_build(&format!("--target {target} --dry-run"))
            .assert_usage_error(&[&format!("register {name:?}"), "rename"]);
        assert!(!project.get_build_path("").exists());
        project.run_build("--target vivado-ooc --dry-run").assert_success();
    }
}

/// A status register is not an argument, a wide register's words have suffixes, and C is
/// case-sensitive.
#[test]
fn register_name_that_does_not_conflict_is_packaged() {
    let project = KernelProject::new_custom(&["s:32:CTRL", "c:64:GIER", "c:32:Int"]);
    install_fake_vendor_tools(&project);
    run_vendor_build(&project, "alveo-u50", &[]).assert_success();
    let xml = project.read_build_file("alveo-u50/kernel.xml");
    assert!(xml.contains("name=\"GIER_1\"") && xml.contains("name=\"Int\""), "{xml}");
}

#[test]
fn external_port_is_rejected_in_a_shell_and_registered_out_of_context() {
    let mut project = KernelProject::new_custom(&[]);
    let name = "ext_request".into();
    let port = ExternalPort { name, mode: Direction::Write, bits: 1, is_vector: false };
    project.edit_manifest(|manifest| get_interface(manifest).external_ports.push(port));
    project.replace_in_source("k_top.vhd", "port (", "port (ext_request : out std_logic;");
    for target in VITIS_TARGETS.into_iter().chain(["ulx3s"]) {
        project
            .run_build(&format!("--target {target} --dry-run"))
            .assert_usage_error(&["external ports: ext_request"]);
    }
    assert!(!project.get_build_path("").exists());

    for target in ["vivado-ooc", "ecp5-ooc"] {
        project.run_build(&format!("--target {target} --dry-run")).assert_success();
        let wrapper =
            project.read_build_file(&format!("{target}/src/fletchgen_registered_kernel.vhd"));
        assert!(wrapper.contains("ext_request <= inner_ext_request;"), "{wrapper}");
    }
}

/// Creates a kernel that uses a package of the library `helpers`, which the manifest assigns to
/// `library`.
fn create_project_with_library(library: &str) -> KernelProject {
    let mut project = KernelProject::new_custom(&[]);
    let package = "package limits is constant max_count : natural := 7; end package;";
    fs::write(project.kernel_directory().join("limits.vhd"), package).unwrap();
    let context = "library helpers; use helpers.limits.max_count; entity k is";
    project.replace_in_source("k.vhd", "entity k is", context);
    project.edit_manifest(|manifest| {
        manifest.sources.insert(1, "limits.vhd".into());
        get_interface(manifest).libraries.insert("limits.vhd".into(), library.into());
    });
    project
}

#[test]
fn ghdl_compiles_a_source_into_its_library() {
    let project = create_project_with_library("helpers");
    project.directory.write_fake_tool("yosys", FAKE_YOSYS);
    project.run_build("--target xcup-estimate").assert_success();
    assert!(project.read_build_file("xcup-estimate/kernel.v").contains("module k_top"));
    for target in ["ecp5-ooc", "ulx3s"] {
        project.run_build(&format!("--target {target} --dry-run")).assert_success();
        let script = project.read_build_file(&format!("{target}/kernel.sh")).replace('\'', "");
        assert!(
            script.contains(" --work=helpers src/01_limits.vhd --work=work src/02_"),
            "{script}"
        );
    }
}

#[test]
fn vivado_compiles_a_source_into_its_library() {
    let project = create_project_with_library("helpers");
    install_fake_vendor_tools(&project);
    for (target, step) in [("vivado-ooc", "implement"), ("alveo-u55c", "package")] {
        run_vendor_build(&project, target, &[]).assert_success();
        let log = project.read_build_file(&format!("{target}/kernel.{step}.log"));
        let library_lines = Vec::from_iter(log.lines().filter(|line| line.starts_with("library")));
        assert_eq!(library_lines, ["library helpers src/01_limits.vhd"]);
    }
}

#[test]
fn library_name_that_is_not_an_identifier_is_rejected() {
    for library in ["a [exit]", ""] {
        let project = create_project_with_library(library);
        project.run_build("--target vivado-ooc --dry-run").assert_usage_error(&[&format!(
            "{library:?} in the manifest is not a VHDL identifier"
        )]);
        assert!(!project.get_build_path("").exists());
    }
}
