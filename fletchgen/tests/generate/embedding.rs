//! The file lists, the C header and the test bench of a kernel.

use crate::hdl_tools::{
    CUSTOM_ARGS, FIXED_ARGS, LOADABLE_ARGS, STREAM_ARGS, create_spec_directory, edit_file,
    generate_kernel, run_script, run_test_bench,
};
use crate::support::{CommandOutput, TestDirectory};

#[track_caller]
fn assert_passes(output: CommandOutput) {
    let log = output.assert_success().stderr;
    assert!(log.contains("PASS") && !log.contains("warning"), "{log}");
}

#[track_caller]
fn assert_fails(output: CommandOutput, expected_message: &str) {
    let CommandOutput { status, stderr: log, .. } = output;
    assert!(status != Some(0) && log.contains(expected_message) && !log.contains("PASS"), "{log}");
}

/// Generates the kernel `k`, and checks that its test bench passes.
#[track_caller]
fn generate_verified_kernel(arguments: &str) -> TestDirectory {
    let directory = create_spec_directory();
    generate_kernel(&directory, "k", arguments);
    assert_passes(run_test_bench(&directory, "k", ""));
    directory
}

#[test]
fn filter_test_bench_detects_a_wrong_result_and_a_timeout() {
    let directory = generate_verified_kernel(FIXED_ARGS);
    assert_fails(run_test_bench(&directory, "k", "-gtimeout_cycles=400"), "FAIL: timeout");
    edit_file(&directory, "k/vhdl/k_matcher_1.vhd", "(in_bytes, 0)", "(in_bytes, 4)");
    assert_fails(run_test_bench(&directory, "k", ""), "FAIL: output 0 of row");
}

#[test]
#[ignore = "slow: make test-long"]
fn loadable_test_bench_detects_a_wrong_result() {
    let directory = generate_verified_kernel(LOADABLE_ARGS);
    edit_file(
        &directory,
        "k/vhdl/k.vhd",
        "=> beat_data,\n        in_starts",
        "=> not beat_data, in_starts",
    );
    assert_fails(run_test_bench(&directory, "k", ""), "FAIL: output 0 of row");
}

#[test]
#[ignore = "slow: make test-long"]
fn parquet_test_bench_detects_a_wrong_result() {
    let directory = crate::fixture::create_log_directory();
    for matcher in ["--loadable --banks 2", "--schema logs.parquet --column line --regex a[bé]+c"]
    {
        let flags = "--input-format parquet --page-lanes 1 --kernel-name k --out k";
        crate::fixture::run_fletchgen(&directory, &format!("generate {flags} {matcher}"), &[])
            .assert_success();
        assert_passes(run_test_bench(&directory, "k", ""));
    }
    edit_file(&directory, "k/vhdl/k_matcher.vhd", "(in_bytes, 0)", "(in_bytes, 4)");
    assert_fails(run_test_bench(&directory, "k", ""), "of the result");
}

#[test]
fn stream_test_bench_detects_a_wrong_result_and_a_stall() {
    let directory = generate_verified_kernel(STREAM_ARGS);
    edit_file(&directory, "k/vhdl/library/axis_result_queue.vhd", "(out_ready or not", "(not");
    assert_fails(run_test_bench(&directory, "k", ""), "FAIL: s_axis_tready is clear");
    edit_file(&directory, "k/vhdl/k_matcher.vhd", "(in_bytes, 0)", "(in_bytes, 4)");
    assert_fails(run_test_bench(&directory, "k", ""), "FAIL: m_axis_tdata of row");
}

#[test]
fn custom_test_bench_detects_a_protocol_error_a_fault_and_a_hang() {
    let directory = generate_verified_kernel(CUSTOM_ARGS);
    let cases = [
        ("k/vhdl/k_top.vhd", "m_axi_arburst <= axi_burst_incr", "m_axi_arburst <= \"00\"", "INCR"),
        (
            "k/vhdl/k_top.vhd",
            "m_axi_awvalid <= write_burst.valid",
            "m_axi_awvalid <= write_burst.valid and not m_axi_awvalid when rising_edge(aclk)",
            "m_axi_awvalid or its payload changed",
        ),
        (
            "k/k.vhd",
            "orders_note_cmd_firstIdx <= ",
            "orders_note_cmd_firstIdx <= x\"00000009\"; --",
            "word faults",
        ),
        ("k/k.vhd", "done   <= is_started and not busy", "done <= '0'", "FAIL: timeout"),
    ];
    for (path, old, new, expected_message) in cases {
        let original = directory.read(path);
        edit_file(&directory, path, old, new);
        assert_fails(run_test_bench(&directory, "k", "-gtimeout_cycles=2000"), expected_message);
        directory.write(path, original);
    }
}

#[test]
fn kernels_and_a_user_package_share_one_library() {
    let directory = create_spec_directory();
    // A custom kernel whose source names no library package gets a fully prefixed library.
    generate_kernel(&directory, "custom", CUSTOM_ARGS);
    generate_kernel(&directory, "custom", CUSTOM_ARGS);
    generate_kernel(&directory, "first", FIXED_ARGS);
    generate_kernel(&directory, "second", &format!("{LOADABLE_ARGS} --read-latency 100"));
    generate_kernel(&directory, "packets", STREAM_ARGS);
    directory.write(
        "user.vhd",
        "package common_pkg is constant user_value : natural := 42; end;
         use work.common_pkg.all;
         entity system is end;
         architecture test of system is begin
           first : entity work.first_tb;
           second : entity work.second_tb;
           packets : entity work.packets_tb;
           custom : entity work.custom_top_tb;
           assert user_value /= 42 report \"elaborated\" severity note;
         end;",
    );
    let script = "flags=\"--std=08 -Wno-hide -Werror=library --workdir=$PWD\"
        for kernel in first second packets custom; do
          (cd $kernel && ghdl -a $flags $(sed \"s|^|$PWD/|\" files.f tb/files.f))
        done
        ghdl -a $flags user.vhd
        ghdl --elab-run $flags system --ieee-asserts=disable --stop-time=200ns";
    let log = run_script(&directory, "", script).assert_success().stderr;
    assert!(log.contains("elaborated") && !log.contains("warning"), "{log}");

    for name in ["first", "second", "packets", "custom"] {
        let manifest = directory.read_json(&format!("{name}/manifest.json"));
        let file_list = directory.read(&format!("{name}/files.f"));
        assert_eq!(manifest["sources"], serde_json::json!(Vec::from_iter(file_list.lines())));
    }
}

#[test]
fn kernel_name_may_extend_another_by_the_name_of_a_library_unit() {
    let directory = create_spec_directory();
    let kernels = [
        ("url", LOADABLE_ARGS),
        ("url_string", FIXED_ARGS),
        ("url_loadable", STREAM_ARGS),
        ("url_stream_fifo", STREAM_ARGS),
        ("url_tb_memory", STREAM_ARGS),
    ];
    for (name, arguments) in kernels {
        generate_kernel(&directory, name, arguments);
    }
    // `-Werror=library` makes the redefinition of a unit an error.
    let script = "flags=\"--std=08 -Wno-hide -Werror=library --workdir=$PWD\"
        for kernel in url*; do
          (cd $kernel && ghdl -a $flags $(sed \"s|^|$PWD/|\" files.f tb/files.f))
        done";
    assert_eq!(run_script(&directory, "", script).assert_success().stderr, "");
}

#[test]
fn headers_compile_together_and_match_the_manifests() {
    let directory = create_spec_directory();
    let mut program = String::new();
    let mut conditions = Vec::from_iter(
        [
            "FIXED_CONTROL_START_MASK == 1 && FIXED_STATE_OFFSET == 4 && FIXED_STATE_DONE_MASK == 4",
            "FIXED_REG_COLUMN_1_LAYOUT_VALIDITY_SHIFT_MASK == 0x700 && FIXED_OUTPUT_COUNT == 2",
            "FIXED_REG_OPTIONS_INVERT_SHIFT == 1 && FIXED_FAULT_OVERFLOW == 8",
            "FIXED_STATUS_TOKEN_INDEX == 4 && FIXED_STATUS_WORD_COUNT == 5",
            "BANKED_CONTROL_DONE_MASK == 2 && BANKED_STATUS_LOAD_CYCLES_INDEX == 5",
            "CUSTOM_TOP_REG_FAULTS_OFFSET == CUSTOM_TOP_REG_LIMIT_1_OFFSET + 4",
            "CUSTOM_TOP_STATUS_FAULTS_INDEX == 2 && CUSTOM_TOP_STATUS_FAULTS_INDEX_2 == 7",
            "CUSTOM_TOP_CONTROL_OFFSET == 0 && CUSTOM_TOP_FAULT_UNFINISHED == 64",
            "PACKETS_RESULT_BYTES == 1 && PACKETS_OUTPUT_PATTERN_1_BIT == 1",
        ]
        .map(String::from),
    );
    let kernels = [
        ("fixed", FIXED_ARGS),
        ("banked", LOADABLE_ARGS),
        ("custom", CUSTOM_ARGS),
        ("packets", STREAM_ARGS),
    ];
    for (name, arguments) in kernels {
        generate_kernel(&directory, name, arguments);
        let manifest = fletchgen_runtime::kernel::Manifest::read(&directory.path(name)).unwrap();
        program += &format!("#include \"{name}/include/{}.h\"\n", manifest.top).repeat(2);
        let prefix = manifest.top.to_uppercase();
        conditions.push(format!("{prefix}_DESIGN_HASH == 0x{}u", manifest.design_hash));
        conditions.extend(manifest.registers.iter().map(|register| {
            let stem = format!("{prefix}_REG_{}", register.name.to_uppercase());
            format!("{stem}_OFFSET == {} && {stem}_BITS == {}", register.offset, register.bits)
        }));
    }
    for (index, condition) in conditions.iter().enumerate() {
        program += &format!("typedef char check_{index}[{condition} ? 1 : -1];\n");
    }
    directory.write("host.c", program);
    let script = "flags='-Wall -Wextra -Werror -pedantic -fsyntax-only'
        gcc -std=c99 $flags host.c
        g++ -std=c++11 -x c++ $flags host.c";
    run_script(&directory, "", script).assert_success();
}
