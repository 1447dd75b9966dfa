//! `generate --input-format axi-stream`. `hw-sim/tests` checks the circuit with cocotbext-axi.

use crate::fixture::{create_log_directory, run_fletchgen};
use crate::hdl_tools::{create_spec_directory, generate_kernel, run_test_bench};

const GENERATE_STREAM: &str = "generate --input-format axi-stream --out kernel";

#[test]
fn flags_produce_one_result_bit_per_pattern() {
    let directory = create_log_directory();
    directory.write("list.txt", "c\nd\ne\nf\ng\nh\n");
    let flags = "--like z% --regex a --regex b --patterns-from list.txt --bus-width 64";
    let report = run_fletchgen(&directory, &format!("{GENERATE_STREAM} {flags}"), &[]).into_text();
    assert!(report.contains("8 bytes and up to 1 packet per cycle"), "{report}");
    assert!(report.contains("bit 8  text column \"value\" matches like 'z%'"), "{report}");
    assert_eq!(directory.read_json("kernel/manifest.json")["stream"]["result_width"], 16);
}

#[test]
fn value_type_comes_from_the_flag_the_schema_or_the_spec() {
    let directory = create_log_directory();
    directory.write("untyped.yaml", "column: payload\nregex: a\n");
    directory.write("typed.yaml", "columns: {payload: binary}\ncolumn: payload\nregex: a\n");
    let cases = [
        ("--regex a", "text"),
        ("--regex a --binary", "binary"),
        ("--regex a --schema logs.parquet --column line", "text"),
        ("untyped.yaml", "text"),
        ("typed.yaml", "binary"),
    ];
    for (flags, expected_type) in cases {
        run_fletchgen(&directory, &format!("{GENERATE_STREAM} {flags}"), &[]).into_text();
        let manifest = directory.read_json("kernel/manifest.json");
        assert_eq!(manifest["stream"]["query"]["columns"][0]["subject"], expected_type, "{flags}");
    }
}

#[test]
fn spec_outputs_combine_patterns() {
    let directory = create_spec_directory();
    let spec = "column: payload
outputs:
  both: {all: [{regex: 'GET'}, {not: {ilike: '%.php'}}]}
  short_or_digit: {any: [{not: {regex: '.{3}'}}, {regex: '[0-9]'}]}";
    directory.write("stream.yaml", spec);
    generate_kernel(&directory, "k", "stream.yaml --input-format axi-stream");
    run_test_bench(&directory, "k", "").assert_success();
    assert!(directory.read("k/include/k.h").contains("#define K_OUTPUT_SHORT_OR_DIGIT_BIT 1\n"));
}

#[test]
fn unsupported_input_is_reported_and_writes_no_files() {
    let directory = create_spec_directory();
    let cases: [(&str, &[&str]); 10] = [
        ("--kernel-name k", &["missing pattern"]),
        ("--loadable", &["axi-stream cannot be combined with --loadable"]),
        ("--regex a --regs c:1:x", &["flags of a custom kernel"]),
        ("--regex a --read-latency 10", &["--read-latency does not apply"]),
        ("--regex a --control xrt", &["--control does not apply"]),
        ("--regex a --bus-width 24", &["not 24"]),
        ("--regex a --schema filter.yaml", &["--schema requires --column"]),
        ("--regex abcdef --max-luts 100", &["one beat per cycle", "at 64 bytes", "--bus-width"]),
        ("filter.yaml", &["carries one column", "path"]),
        ("custom.yaml", &["describes a custom kernel"]),
    ];
    for (flags, fragments) in cases {
        run_fletchgen(&directory, &format!("{GENERATE_STREAM} {flags}"), &[])
            .assert_usage_error(fragments);
    }
    run_fletchgen(&directory, "generate --loadable --binary --out kernel", &[])
        .assert_usage_error(&["--binary requires --input-format axi-stream"]);
    run_fletchgen(&directory, "generate --input-format arrow --regex a --out kernel", &[])
        .assert_usage_error(&["requires a spec, --schema or --loadable"]);
    assert_eq!(directory.list_file_names(), ["custom.yaml", "filter.yaml"]);
}

#[test]
fn only_out_of_context_builds_accept_a_stream_matcher() {
    let directory = create_log_directory();
    run_fletchgen(&directory, &format!("{GENERATE_STREAM} --regex a --bus-width 32"), &[])
        .into_text();
    for arguments in [
        "filter logs.parquet --column line --regex a --backend ghdl --kernel kernel",
        "filter logs.parquet --column line --regex a --backend auto --kernel kernel",
        "run kernel",
        "library add kernel",
        "build kernel --target ulx3s --dry-run",
        "build kernel --target alveo-u250 --dry-run",
    ] {
        run_fletchgen(&directory, arguments, &[])
            .assert_usage_error(&["regex_filter is an AXI4-Stream matcher", "your own design"]);
    }
    assert!(!directory.path("kernel/build").exists());
    for target in ["xcup-estimate", "ecp5-ooc", "vivado-ooc"] {
        run_fletchgen(&directory, &format!("build kernel --target {target} --dry-run"), &[])
            .assert_success();
    }
}
