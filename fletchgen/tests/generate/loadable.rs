//! `generate --loadable`, and filtering with a loadable kernel.

use crate::fixture::{
    GENERATE_LOADABLE_ARGUMENTS, create_log_directory, read_file_tree, run_fletchgen,
};

#[test]
fn loadable_kernel_runs_patterns_and_reports_load_statistics() {
    let directory = create_log_directory();
    let report = run_fletchgen(
        &directory,
        GENERATE_LOADABLE_ARGUMENTS,
        &["kernel", "--schema", "logs.parquet", "--column", "line"],
    );
    assert!(report.into_text().contains("2 banks of 8 cells"));
    let manifest = directory.read_json("kernel/manifest.json");
    assert!(manifest["matcher"] == "regex_filter_matcher" && manifest["bytes_per_cycle"] == 8);

    let arguments = "filter logs.parquet --column line --kernel kernel --backend sim --emit indices --force --stats s.json";
    for (pattern, expected_rows, rechecked_count) in
        [(["--like", "%5ms"], &[3][..], 0), (["--regex", r"\bms"], &[0], 2)]
    {
        assert_eq!(run_fletchgen(&directory, arguments, &pattern).into_numbers(), expected_rows);
        let stats = directory.read_json("s.json");
        assert!(
            stats["rechecked_rows"] == rechecked_count && stats["load_cycles"].as_u64() > Some(0),
            "{stats}"
        );
    }
    assert_eq!(
        run_fletchgen(&directory, arguments, &["--regex", r"\bms", "--invert"]).into_numbers(),
        [2, 3]
    );
}

#[test]
fn loadable_spec_and_equivalent_flags_generate_identical_files() {
    let directory = create_log_directory();
    directory.write("spec.yaml", "loadable: yes\nbanks: 2\nbus-width: 64\n");
    run_fletchgen(&directory, "generate spec.yaml --out from_spec", &[]).into_text();
    run_fletchgen(&directory, GENERATE_LOADABLE_ARGUMENTS, &["from_flags"]).into_text();
    assert_eq!(
        read_file_tree(&directory.path("from_spec")),
        read_file_tree(&directory.path("from_flags"))
    );

    run_fletchgen(&directory, "filter logs.parquet --spec spec.yaml", &[])
        .assert_usage_error(&["`loadable`", "no pattern"]);
    directory.write("spec.yaml", "loadable: true\nbank: 2\n");
    run_fletchgen(&directory, "generate spec.yaml --out from_spec", &[])
        .assert_usage_error(&["bank", "banks"]);
}

#[test]
fn invalid_loadable_flags_are_rejected() {
    let directory = create_log_directory();
    for (flags, expected_message) in [
        ("--loadable --banks 0", "from 1 to 16 banks"),
        ("--loadable --banks 17", "from 1 to 16 banks"),
        ("--loadable --regex a", "cannot be used with"),
        ("--loadable --kernel-name loadable_cell", "the VHDL library uses that name"),
        ("--loadable --schema logs.parquet --column code", "a pattern needs strings"),
        ("--schema logs.parquet --column line --regex a --banks 2", "--loadable"),
    ] {
        run_fletchgen(&directory, &format!("generate --out kernel {flags}"), &[])
            .assert_usage_error(&[expected_message]);
    }
    assert_eq!(directory.list_file_names(), ["logs.parquet"]);
}
