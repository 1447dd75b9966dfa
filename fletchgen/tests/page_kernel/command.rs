//! `fletchgen generate --input-format parquet`.

use crate::support::{TestDirectory, capture_output, create_record_batch, create_string_array};

fn run_generate(directory: &TestDirectory, arguments: &str) -> crate::support::CommandOutput {
    let columns = ["a", "b"].map(|name| (name, create_string_array([Some("abc")])));
    directory.write_table("table.parquet", &[create_record_batch(columns)]);
    capture_output(&mut directory.create_command(&format!("generate {arguments} --out kernel")))
}

#[test]
fn default_lane_count_is_proportional_to_the_bus_width() {
    let cases = [
        ("--schema table.parquet --column a --regex b", 24),
        ("--loadable", 22),
        ("--loadable --bus-width 128", 5),
        ("--loadable --page-lanes 7", 7),
    ];
    for (arguments, lane_count) in cases {
        let directory = TestDirectory::new();
        let arguments = format!("--input-format parquet {arguments}");
        let summary = run_generate(&directory, &arguments).into_text();
        assert!(summary.contains(&format!("page lanes  {lane_count},")), "{summary}");
        let manifest = directory.read_json("kernel/manifest.json");
        assert_eq!(manifest["parquet"]["lane_count"], lane_count);
    }
}

#[test]
fn invalid_arguments_are_rejected_with_their_values() {
    let directory = TestDirectory::new();
    let spec = "columns: {a: text, b: text}\noutputs:\n  \
                both: {all: [{column: a, regex: x}, {column: b, regex: y}]}\n";
    directory.write("spec.yaml", spec);
    let cases = [
        ("", "requires a spec, --schema or --loadable"),
        (" --loadable --page-lanes 0", "from 1 to 64 page lanes, not 0"),
        (" --loadable --page-lanes 65", "from 1 to 64 page lanes, not 65"),
        (" --loadable --bus-width 32", "at least 64 bits, not 32"),
        (" --loadable --rows-per-cycle 2", "--rows-per-cycle does not apply"),
        (" spec.yaml", "matches one column"),
        (" --schema table.parquet --kernel-name sum", "not a custom kernel"),
        (
            " --schema table.parquet --column a --regex abcdefgh --max-luts 100",
            "cannot be narrowed",
        ),
    ];
    for (arguments, message) in cases {
        run_generate(&directory, &format!("--input-format parquet{arguments}"))
            .assert_usage_error(&[message]);
    }
    run_generate(&directory, "--loadable --page-lanes 2")
        .assert_usage_error(&["--page-lanes requires --input-format parquet"]);
}
