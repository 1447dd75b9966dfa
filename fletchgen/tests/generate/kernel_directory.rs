//! The content of a generated kernel directory, and the protection of existing files.

use std::fs;

use crate::fixture::{GENERATE_ARGUMENTS, create_log_directory, read_file_tree, run_fletchgen};

const TIMEOUT_REGEX: &str = "timeout after [0-9]+ ?ms";

#[test]
fn generated_files_are_deterministic() {
    let trees = [0, 1].map(|_| {
        let directory = create_log_directory();
        run_fletchgen(
            &directory,
            GENERATE_ARGUMENTS,
            &[r"\bx(ab|c+d)*.{0,50}\d{3}", "--regex", "(?i)ÉtÉ"],
        )
        .into_text();
        read_file_tree(&directory.path("kernel"))
    });
    assert!(trees[0].len() > 20 && trees[0] == trees[1]);
}

#[test]
fn manifest_lists_the_sources_and_the_throughput() {
    let directory = create_log_directory();
    let report = run_fletchgen(
        &directory,
        GENERATE_ARGUMENTS,
        &[TIMEOUT_REGEX, "--bus-width", "128", "--kernel-name", "timeouts"],
    )
    .into_text();
    assert!(report.contains("16 bytes and up to 4 rows per cycle"), "{report}");
    let manifest = directory.read_json("kernel/manifest.json");
    assert_eq!(
        (manifest["format"].as_u64(), manifest["bytes_per_cycle"].as_u64()),
        (Some(1), Some(16))
    );
    assert_eq!(
        (manifest["top"].as_str(), manifest["matcher"].as_str()),
        (Some("timeouts"), Some("timeouts_matcher"))
    );
    let sources = manifest["sources"].as_array().unwrap();
    assert!(
        sources
            .iter()
            .all(|source| directory.path("kernel").join(source.as_str().unwrap()).is_file())
    );
    assert_eq!(sources.last().unwrap(), "vhdl/timeouts.vhd");
}

#[test]
fn regeneration_overwrites_only_unedited_generated_files() {
    let directory = create_log_directory();
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &["old", "--kernel-name", "old"]).into_text();
    directory.write("kernel/vhdl/user.vhd", "-- user text");
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &["new"]).into_text();
    assert_eq!(directory.read("kernel/vhdl/user.vhd"), "-- user text");
    assert!(!directory.path("kernel/vhdl/old.vhd").exists());

    directory.write("kernel/vhdl/regex_filter.vhd", "-- edited");
    let original_files = read_file_tree(&directory.path("kernel"));
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &["newer"])
        .assert_usage_error(&["regex_filter.vhd", "edited since"]);
    assert!(read_file_tree(&directory.path("kernel")) == original_files);
}

#[test]
fn existing_user_files_are_not_overwritten() {
    for name in ["README.md", "manifest.json"] {
        let directory = create_log_directory();
        fs::create_dir(directory.path("kernel")).unwrap();
        directory.write(&format!("kernel/{name}"), "{}");
        run_fletchgen(&directory, GENERATE_ARGUMENTS, &["a"])
            .assert_usage_error(&[name, "did not generate the file"]);
        assert_eq!(
            read_file_tree(&directory.path("kernel")).into_values().collect::<Vec<_>>(),
            [b"{}"]
        );
    }
    let directory = create_log_directory();
    directory.write("kernel", "a file");
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &["a"]).assert_usage_error(&["kernel"]);
    assert_eq!(directory.read("kernel"), "a file");
}

#[test]
fn invalid_input_is_reported_and_writes_no_files() {
    let directory = create_log_directory();
    directory.write("corrupt.parquet", "PAR1 and then no more");
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &[r#"(['"]).*\1"#]).assert_usage_error(&[
        "back-reference",
        "        ^^",
        "help: list the alternatives",
    ]);
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &["a(b"])
        .assert_usage_error(&["unclosed group", "a(b"]);
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &["a", "--bus-width", "48"])
        .assert_usage_error(&["32, 64, 128, 256 or 512"]);
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &["a", "--rows-per-cycle", "32"])
        .assert_usage_error(&["1, 2, 4, 8 or 16"]);
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &["a", "--kernel-name", "Entity"])
        .assert_usage_error(&["reserved word"]);
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &["a", "--kernel-name", "../a"])
        .assert_usage_error(&["letters and digits"]);
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &["a", "--kernel-name", "class_run"])
        .assert_usage_error(&["library uses that name"]);
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &["abcdef", "--max-luts", "1"])
        .assert_usage_error(&["even at 1 byte", "--max-luts"]);
    let run_generate = |flags: &str| {
        run_fletchgen(&directory, &format!("generate --out kernel --regex a {flags}"), &[])
    };
    run_generate("--schema logs.parquet --column lines").assert_usage_error(&[
        "no column \"lines\"",
        "code",
        "line",
    ]);
    run_generate("--schema logs.parquet --column code")
        .assert_usage_error(&["\"code\" has type Int32"]);
    run_generate("--schema corrupt.parquet --column line").assert_usage_error(&["corrupt.parquet"]);
    run_generate("--schema absent.parquet --column line")
        .assert_usage_error(&["absent.parquet", "No such file"]);
    assert_eq!(directory.list_file_names(), ["corrupt.parquet", "logs.parquet"]);
}

#[test]
fn large_matcher_is_narrowed_and_the_reason_is_printed() {
    let directory = create_log_directory();
    let report =
        run_fletchgen(&directory, GENERATE_ARGUMENTS, &["x([ab]{1,40}c?|b+d)*y"]).into_text();
    assert!(
        report.contains("narrowed")
            && report.contains("exceeds the maximum of 50000")
            && report.contains("the loop through"),
        "{report}"
    );
    assert!(directory.read_json("kernel/manifest.json")["bytes_per_cycle"].as_u64().unwrap() < 64);
}

#[test]
fn explain_prints_the_compiled_pattern() {
    let report =
        run_fletchgen(&create_log_directory(), "explain --like", &["%Taxi%Taxi%"]).into_text();
    for expected in [
        "normalized  Taxi(?s:.)*Taxi\n",
        "carry chains: 2",
        "throughput  64 bytes",
        "LUTs (UltraScale+, estimated)",
    ] {
        assert!(report.contains(expected), "{expected:?} in {report}");
    }
}

#[test]
fn kernel_accepts_only_equivalent_patterns() {
    let directory = create_log_directory();
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &[TIMEOUT_REGEX]).into_text();
    let filter_arguments =
        "filter logs.parquet --column line --kernel kernel --backend ghdl --emit indices --regex";
    assert_eq!(
        run_fletchgen(&directory, filter_arguments, &[".*(timeout) after [0-9]{1,} {0,1}ms.*"])
            .into_numbers(),
        [0, 3]
    );
    run_fletchgen(&directory, filter_arguments, &["timeout"])
        .assert_usage_error(&["generated for other patterns", TIMEOUT_REGEX]);

    let manifest = directory.read("kernel/manifest.json");
    directory.write("kernel/manifest.json", manifest.replace(TIMEOUT_REGEX, "timeout"));
    run_fletchgen(&directory, filter_arguments, &["timeout"])
        .assert_usage_error(&["manifest.json", "has been changed"]);
    directory.write("kernel/manifest.json", manifest.replace("\"format\": 1", "\"format\": 2"));
    run_fletchgen(&directory, filter_arguments, &[TIMEOUT_REGEX])
        .assert_usage_error(&["needs a newer fletchgen"]);
    directory.write("kernel/manifest.json", manifest.replace('\n', "\r\n"));
    assert_eq!(
        run_fletchgen(&directory, filter_arguments, &[TIMEOUT_REGEX, "--invert"]).into_numbers(),
        [2]
    );
}

#[test]
fn simulated_run_reports_cycles_and_writes_waveforms() {
    let directory = create_log_directory();
    // With tracing, Verilator takes a minute to compile a kernel with a 512-bit bus.
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &[TIMEOUT_REGEX, "--bus-width", "32"])
        .into_text();
    for backend in ["sim", "ghdl"] {
        let flags = format!(
            "--kernel kernel --backend {backend} --stats {backend}.json --sim-waveform {backend}.vcd --sim-latency 500"
        );
        let arguments = format!("filter logs.parquet --column line --emit indices {flags} --regex");
        assert_eq!(run_fletchgen(&directory, &arguments, &[TIMEOUT_REGEX]).into_numbers(), [0, 3]);
        let stats = directory.read_json(&format!("{backend}.json"));
        assert_eq!(
            (stats["backend"].as_str(), stats["bus_bytes"].as_u64()),
            (Some(backend), Some(4))
        );
        // The input read, the result write and the status write each incur the 500-cycle latency.
        assert!((1500..1700).contains(&stats["cycles"].as_u64().unwrap()), "{stats}");
        assert!(directory.read(&format!("{backend}.vcd")).contains("m_axi_araddr"));
        run_fletchgen(&directory, &arguments, &[TIMEOUT_REGEX])
            .assert_usage_error(&[".vcd exists"]);
    }
    assert_eq!(
        directory.read_json("sim.json")["cycles"],
        directory.read_json("ghdl.json")["cycles"]
    );
}

#[test]
fn build_warns_about_an_edited_kernel() {
    let directory = create_log_directory();
    run_fletchgen(&directory, GENERATE_ARGUMENTS, &["fine"]).into_text();
    let build_arguments = "build kernel --target xcup-estimate --dry-run";
    assert_eq!(run_fletchgen(&directory, build_arguments, &[]).stderr, "");
    let path = "kernel/vhdl/regex_filter_matcher.vhd";
    directory.write(path, directory.read(path) + "-- user text\n");
    let warning = run_fletchgen(&directory, build_arguments, &[]).stderr;
    assert!(warning.contains("regex_filter_matcher.vhd has been edited"), "{warning}");
}
