//! `generate --hdl verilog`. `hw-sim/tests` runs the cocotb test benches on the Verilog.

use fletchgen_codegen::vhdl::SourceCode;

use crate::fixture::{GENERATE_ARGUMENTS, create_log_directory, read_file_tree, run_fletchgen};
use crate::hdl_tools::{
    CUSTOM_ARGS, FIXED_ARGS, LOADABLE_ARGS, STREAM_ARGS, create_spec_directory, edit_file,
    generate_kernel, run_script,
};
use crate::support::TestDirectory;

/// Returns the sorted direction, name and width of each port of `top`, in VHDL and in Verilog.
fn list_ports(directory: &TestDirectory, name: &str, top: &str) -> [Vec<String>; 2] {
    let code = SourceCode::new(&directory.read_bytes(&format!("{name}/vhdl/{top}.vhd")));
    let vhdl_ports = code.parse_ports(top).unwrap().into_iter().map(|port| {
        let range = port.bit_width().filter(|&width| width > 1);
        let range = range.map(|width| format!("[{}:0] ", width - 1)).unwrap_or_default();
        format!("{}put {range}{}", port.mode, port.name)
    });
    let verilog = directory.read(&format!("{name}/verilog/{top}.v"));
    let (_, module) = verilog.split_once(&format!("module {top}\n  (")).unwrap();
    let verilog_ports = module.split_once(");").unwrap().0.split(',');
    let verilog_ports = verilog_ports.map(|port| Vec::from_iter(port.split_whitespace()).join(" "));
    let mut ports = [Vec::from_iter(vhdl_ports), Vec::from_iter(verilog_ports)];
    ports.iter_mut().for_each(|ports| ports.sort());
    ports
}

#[test]
fn every_kind_of_kernel_passes_lint_in_one_design() {
    let directory = create_spec_directory();
    // The user's kernel has identifiers that are keywords of Verilog and of SystemVerilog.
    generate_kernel(&directory, "custom", CUSTOM_ARGS);
    let source = directory.read("custom/custom.vhd");
    let source = source.replace("is_started", "input").replace("is_unlock_pending", "logic");
    directory.write("custom/custom.vhd", source);

    let kernels = [
        ("Fixed", "Fixed", FIXED_ARGS),
        ("banked", "banked", LOADABLE_ARGS),
        ("packets", "packets", STREAM_ARGS),
        ("custom", "custom_top", CUSTOM_ARGS),
    ];
    for (name, top, arguments) in kernels {
        generate_kernel(&directory, name, &format!("{arguments} --hdl verilog"));
        let [vhdl_ports, verilog_ports] = list_ports(&directory, name, top);
        assert_eq!(vhdl_ports, verilog_ports);
        let verilog = directory.read(&format!("{name}/verilog/{top}.v"));
        let mut modules = verilog.lines().filter_map(|line| line.strip_prefix("module "));
        assert!(modules.all(|module| module.starts_with(top)), "{name}");
    }
    assert!(directory.read("custom/verilog/custom_top.v").contains("\\logic "));
    let script = "verilator --lint-only -Wno-MULTITOP */verilog/*.v";
    assert_eq!(run_script(&directory, "", script).assert_success().stderr, "");
}

#[test]
fn fifo_is_inferred_as_a_ram() {
    let directory = create_spec_directory();
    generate_kernel(&directory, "k", &format!("{STREAM_ARGS} --hdl verilog"));
    let script = "yosys -q -p 'read_verilog verilog/k.v; hierarchy -check -top k; proc; \
                  memory -nomap; select -assert-count 1 t:$mem_v2'";
    run_script(&directory, "k", script).assert_success();
}

#[test]
fn verilog_is_an_additional_file_that_regeneration_removes() {
    let directory = create_log_directory();
    let run_generate = |hdl| {
        run_fletchgen(&directory, GENERATE_ARGUMENTS, &["fine", "--bus-width", "32", "--hdl", hdl])
    };
    run_generate("vhdl").into_text();
    let vhdl_files = read_file_tree(&directory.path("kernel"));
    let design_hash = directory.read_json("kernel/manifest.json")["design_hash"].clone();

    run_generate("verilog").into_text();
    let verilog_files = read_file_tree(&directory.path("kernel"));
    assert_eq!(verilog_files.len(), vhdl_files.len() + 1);
    assert_eq!(directory.read_json("kernel/manifest.json")["design_hash"], design_hash);
    let arguments = "filter logs.parquet --column line --regex fine --kernel kernel --backend ghdl";
    assert_eq!(run_fletchgen(&directory, arguments, &["--emit", "indices"]).into_numbers(), [2]);
    run_generate("verilog").into_text();
    assert!(read_file_tree(&directory.path("kernel")) == verilog_files);

    run_generate("vhdl").into_text();
    assert!(read_file_tree(&directory.path("kernel")) == vhdl_files);
}

#[test]
fn failed_conversion_writes_no_files() {
    let directory = create_spec_directory();
    generate_kernel(&directory, "k", CUSTOM_ARGS);
    edit_file(&directory, "k/k.vhd", "idle   <= not busy", "idle <= undeclared_signal");
    let original_files = read_file_tree(&directory.path("k"));
    let arguments = "generate custom.yaml --kernel-name k --hdl verilog --out";
    run_fletchgen(&directory, arguments, &["k"])
        .assert_failure(&["cannot convert k_top to Verilog", "undeclared_signal"]);
    assert!(read_file_tree(&directory.path("k")) == original_files);

    run_fletchgen(&directory, arguments, &["new", "--kernel-source", "k/k.vhd"])
        .assert_failure(&["undeclared_signal"]);
    assert!(!directory.path("new").exists());
}

#[test]
fn conversion_error_cites_the_file_that_the_user_edits() {
    let directory = create_spec_directory();
    generate_kernel(&directory, "k", CUSTOM_ARGS);
    edit_file(&directory, "k/k.vhd", "idle   <= not busy", "idle <= undeclared_signal");
    let source = directory.read("k/k.vhd");
    directory.write("rtl/mine.vhd", &source);
    let line_number = source.lines().position(|line| line.contains("undeclared")).unwrap() + 1;
    let cases = [("k", "k/k.vhd"), ("new --kernel-source rtl/mine.vhd", "rtl/mine.vhd")];
    for (flags, path) in cases {
        let arguments = format!("generate custom.yaml --kernel-name k --hdl verilog --out {flags}");
        run_fletchgen(&directory, &arguments, &[])
            .assert_failure(&[&format!("{path}:{line_number}:")]);
    }
}
