//! The user's VHDL files: libraries, outdated copies, the locations in errors, and waveforms.

use std::fs;

use crate::fixture::run_fletchgen;
use crate::support::TestDirectory;

const GENERATE_ARGUMENTS: &str =
    "generate --schema in.csv --kernel-name k --bus-width 32 --read-latency 1";
const RUN_ARGUMENTS: &str = "run kernel --input in.csv --sim-latency 2 --backend";
const RESULT_ASSIGNMENT: &str = "result <= (others => '0');";

/// Returns a directory with the template as `src/k.vhd`, in which `statement` drives the result.
fn create_project(statement: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("in.csv", "word\na\n");
    run_fletchgen(&directory, &format!("{GENERATE_ARGUMENTS} --out template")).into_text();
    let text = directory.read("template/k.vhd").replace(RESULT_ASSIGNMENT, statement);
    directory.write("src/k.vhd", text);
    directory
}

fn generate_kernel(directory: &TestDirectory, sources: &str) {
    run_fletchgen(
        directory,
        &format!("{GENERATE_ARGUMENTS} --out kernel --kernel-source {sources}"),
    )
    .into_text();
}

fn edit_file(directory: &TestDirectory, path: &str, old: &str, new: &str) {
    let text = directory.read(path);
    assert!(text.contains(old), "expected {old:?} in: {text}");
    directory.write(path, text.replacen(old, new, 1));
}

/// Returns `PATH:LINE` for the first line of the file at `path` that contains `fragment`.
fn format_location(directory: &TestDirectory, path: &str, fragment: &str) -> String {
    let index = directory.read(path).lines().position(|line| line.contains(fragment));
    format!("{path}:{}", index.unwrap() + 1)
}

fn format_package(name: &str, context: &str, value: &str) -> String {
    format!("{context}\npackage {name} is\n  constant value : natural := {value};\nend package;\n")
}

#[test]
fn sources_compile_into_named_libraries_in_both_simulators() {
    let sum =
        "result <= std_logic_vector(to_unsigned(outer.values.value + work.values.value, 64));";
    let directory = create_project(sum);
    edit_file(&directory, "src/k.vhd", "library ieee;", "library ieee, outer;");
    directory.write("a/values.vhd", format_package("values", "", "1"));
    directory.write("b/values.vhd", format_package("values", "", "work.base.value + 20"));
    directory.write("b/base.vhd", format_package("base", "library inner;", "inner.values.value"));
    directory.write("c/values.vhd", format_package("values", "", "300"));
    let sources = "src/k.vhd a/values.vhd Outer=b/values.vhd outer=b/base.vhd inner=c/values.vhd";
    generate_kernel(&directory, sources);
    for backend in ["ghdl", "sim"] {
        let stdout = run_fletchgen(&directory, &format!("{RUN_ARGUMENTS} {backend}")).into_text();
        assert!(stdout.ends_with("\n321\n"), "{stdout}");
    }

    let spec = "kernel_name: k\nbus_width: 32\nread_latency: 1\nbatches: {in: {schema: in.csv}}\n\
                sources: [src/k.vhd, a/values.vhd]\n\
                libraries: {outer: [b/values.vhd, b/base.vhd], inner: [c/values.vhd]}\n";
    directory.write("spec.yaml", spec);
    run_fletchgen(&directory, "generate spec.yaml --out from_spec").into_text();
    assert_eq!(directory.read("from_spec/manifest.json"), directory.read("kernel/manifest.json"));

    for library in ["ieee", "a;b", "--std"] {
        let flags = format!("--out rejected --kernel-source={library}=c/values.vhd");
        run_fletchgen(&directory, &format!("{GENERATE_ARGUMENTS} {flags}"))
            .assert_usage_error(&[&format!("{library:?} cannot name a library")]);
        assert!(!directory.path("rejected").exists());
    }
}

#[test]
fn user_units_may_have_the_names_of_library_units() {
    let directory = create_project("fifo : entity work.stream_fifo port map (result);");
    directory.write("common_pkg.vhd", format_package("common_pkg", "", "77"));
    let fifo = "library ieee; use ieee.std_logic_1164.all, ieee.numeric_std.all;\n\
                entity stream_fifo is port (word : out std_logic_vector(63 downto 0)); end;\n\
                architecture rtl of stream_fifo is begin\n\
                word <= std_logic_vector(to_unsigned(work.common_pkg.value, 64)); end;\n";
    directory.write("stream_fifo.vhd", fifo);
    generate_kernel(&directory, "src/k.vhd stream_fifo.vhd common_pkg.vhd");
    assert!(
        run_fletchgen(&directory, &format!("{RUN_ARGUMENTS} ghdl")).into_text().ends_with("\n77\n")
    );
}

#[test]
fn comment_delimiter_in_a_literal_does_not_hide_a_dependency() {
    let declarations = r#"constant glob : string := "logs/*"; constant quote : character := '"';"#;
    let statement = format!(
        "literals : block is {declarations} constant mask : std_logic_vector := \"--1\"; begin \
         result <= std_logic_vector(to_unsigned(work.values.value, 64)); end block;"
    );
    let directory = create_project(&statement);
    directory.write("values.vhd", format_package("values", "", "58"));
    generate_kernel(&directory, "src/k.vhd values.vhd");
    let stdout = run_fletchgen(&directory, &format!("{RUN_ARGUMENTS} ghdl")).into_text();
    assert!(stdout.ends_with("\n58\n"), "{stdout}");
}

/// Released versions accepted these names, and `run` derives the ports from the manifest again.
#[test]
fn register_may_have_the_name_of_a_template_signal() {
    let directory = TestDirectory::new();
    directory.write("in.csv", "word\na\n");
    let flags = "--out kernel --regs c:64:is_command_pending s:8:is_unlock_pending";
    run_fletchgen(&directory, &format!("{GENERATE_ARGUMENTS} {flags}")).into_text();
    edit_file(&directory, "kernel/k.vhd", RESULT_ASSIGNMENT, "result <= is_command_pending;");
    let arguments = format!("{RUN_ARGUMENTS} ghdl --reg is_command_pending=91");
    let stdout = run_fletchgen(&directory, &arguments).into_text();
    assert!(stdout.ends_with("\n91\n"), "{stdout}");
}

#[test]
fn changed_original_is_an_error_and_missing_original_is_not() {
    let directory = create_project("result <= 64d\"1\";");
    generate_kernel(&directory, "src/k.vhd");
    edit_file(&directory, "src/k.vhd", "64d\"1\"", "64d\"2\"");
    for command in [&format!("{RUN_ARGUMENTS} ghdl"), "build kernel --target ecp5-ooc --dry-run"] {
        run_fletchgen(&directory, command)
            .assert_usage_error(&["error: src/k.vhd has changed", "fletchgen generate"]);
    }

    generate_kernel(&directory, "src/k.vhd");
    assert!(
        run_fletchgen(&directory, &format!("{RUN_ARGUMENTS} ghdl")).into_text().ends_with("\n2\n")
    );

    fs::rename(directory.path("src"), directory.path("moved")).unwrap();
    let output = run_fletchgen(&directory, &format!("{RUN_ARGUMENTS} ghdl")).assert_success();
    assert!(output.stdout.ends_with(b"\n2\n") && output.stderr.contains("the copy is used"));

    let mut command =
        directory.create_command(&format!("{GENERATE_ARGUMENTS} --out a/b --kernel-source"));
    assert!(command.arg(directory.path("moved/k.vhd")).output().unwrap().status.success());
    let read_hash = |path| directory.read_json(path)["design_hash"].clone();
    assert_eq!(read_hash("a/b/manifest.json"), read_hash("kernel/manifest.json"));
    assert_eq!(
        directory.read_json("a/b/sources/origins.json")["sources/k.vhd"],
        "../../moved/k.vhd"
    );
}

#[test]
fn errors_cite_the_original_file_and_line() {
    let cases = [
        ("result <= undeclared;", "ghdl", "no declaration"),
        ("result <= undeclared;", "sim", "no declaration"),
        (
            "result <= (others => '0'); assert start /= '1' report \"no\" severity failure;",
            "ghdl",
            "no",
        ),
        (
            "process begin result <= (others => '0'); wait for 1 us; end process;",
            "sim",
            "--backend ghdl",
        ),
    ];
    for (statement, backend, fragment) in cases {
        let directory = create_project(statement);
        generate_kernel(&directory, "src/k.vhd");
        let location = format_location(&directory, "src/k.vhd", statement);
        run_fletchgen(&directory, &format!("{RUN_ARGUMENTS} {backend}"))
            .assert_failure(&[&format!("{location}:"), fragment]);
    }
}

#[test]
fn run_checks_the_ports_of_an_edited_kernel() {
    let directory = create_project(RESULT_ASSIGNMENT);
    fs::rename(directory.path("template"), directory.path("kernel")).unwrap();
    edit_file(&directory, "kernel/k.vhd", "library ieee;", "/* two\nlines */ library ieee;");
    edit_file(&directory, "kernel/k.vhd", "(63 downto 0)", "(31 downto 0)");
    edit_file(&directory, "kernel/k.vhd", "in_word_unl_tag", "in_word_unl_tog");
    let format_source_location = |fragment| format_location(&directory, "kernel/k.vhd", fragment);
    run_fletchgen(&directory, &format!("{RUN_ARGUMENTS} ghdl")).assert_usage_error(&[
        &format!("{}: the ports of k are incompatible", format_source_location("entity k is")),
        "missing: in_word_unl_tag",
        &format!(
            "result must be std_logic_vector(63 downto 0), at {}\n",
            format_source_location("  result ")
        ),
        &format!("undriven: in_word_unl_tog, at {}\n", format_source_location("unl_tog")),
        "kernel/template/k.vhd",
    ]);
}

#[test]
fn ghw_waveform_contains_records_and_arrays() {
    let directory = create_project("result <= undeclared;");
    generate_kernel(&directory, "src/k.vhd");
    let run_with_waveform = |backend| {
        run_fletchgen(&directory, &format!("{RUN_ARGUMENTS} {backend} --sim-waveform wave.ghw"))
    };
    run_with_waveform("sim").assert_usage_error(&["wave.ghw", "--backend ghdl"]);
    run_with_waveform("ghdl").assert_failure(&["undeclared"]);

    edit_file(&directory, "src/k.vhd", "undeclared", "(others => '0')");
    let declarations = "type point_t is record abscissa : bit; end record;\n\
                        type point_array is array (0 to 1) of point_t;\n\
                        signal corners : point_array;\n  signal is_started";
    edit_file(&directory, "src/k.vhd", "signal is_started", declarations);
    generate_kernel(&directory, "src/k.vhd");
    run_with_waveform("ghdl").into_text();
    let waveform = directory.read_bytes("wave.ghw");
    let text = String::from_utf8_lossy(&waveform);
    // The string table omits the prefix that a name shares with the previous one.
    assert!(text.starts_with("GHDLwave") && text.contains("scissa") && text.contains("rners"));
}
