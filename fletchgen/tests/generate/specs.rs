//! The parsing of YAML specs, including common formatting variants and mistakes.

use crate::fixture::{GENERATE_ARGUMENTS, create_log_directory, read_file_tree, run_fletchgen};
use crate::support::{CommandOutput, TestDirectory};

fn generate_from_spec(directory: &TestDirectory, spec: &str) -> CommandOutput {
    directory.write("spec.yaml", spec);
    run_fletchgen(directory, "generate spec.yaml --out kernel", &[])
}

/// Generates a kernel from `spec`, and returns the pattern texts in its manifest.
fn get_generated_patterns(spec: &str) -> Vec<String> {
    let directory = create_log_directory();
    generate_from_spec(&directory, spec).into_text();
    let manifest = directory.read_json("kernel/manifest.json");
    let pattern_groups = manifest["query"]["columns"][0]["tests"].as_array().unwrap().iter();
    pattern_groups
        .flat_map(|group| group.as_array().unwrap())
        .map(|pattern| pattern["text"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn spec_and_equivalent_flags_generate_identical_files() {
    let (flags_directory, spec_directory) = (create_log_directory(), create_log_directory());
    let flags = "--patterns-from more.txt --like b!% --ilike c --ignore-case --dialect python --mode full --escape ! \
                 --bus-width 256 --rows-per-cycle 2 --max-luts 9000 --kernel-name example --control xrt";
    flags_directory.write("more.txt", "x\ny\n");
    run_fletchgen(&flags_directory, &format!("{GENERATE_ARGUMENTS} a+ {flags}"), &[]).into_text();

    spec_directory.write("more.txt", "x\ny\n");
    let spec = "schema: logs.parquet\ncolumn: line\nignore_case: true\ndialect: python\nmode: full\nescape: '!'\n\
                any: [{regex: a+}, {patterns_from: more.txt}, {like: 'b!%'}, {ilike: c}]\n\
                bus_width: 256\nrows_per_cycle: 2\nmax_luts: 9000\nkernel_name: example\ncontrol: xrt\n";
    generate_from_spec(&spec_directory, spec).into_text();
    assert!(
        read_file_tree(&flags_directory.path("kernel"))
            == read_file_tree(&spec_directory.path("kernel"))
    );
}

#[test]
fn unquoted_yaml_scalars_are_preserved_verbatim() {
    for text in ["007", "1.10", "1e3", "true", "no", "0x1F", "a#b", r"\d+\.\d+", "2027-01-02"] {
        assert_eq!(
            get_generated_patterns(&format!(
                "columns: {{line: text}}\ncolumn: line\nregex: {text}\n"
            )),
            [text]
        );
    }
}

#[test]
fn formatting_variants_of_a_spec_are_equivalent() {
    let reference_spec = "schema: logs.parquet\ncolumn: line\nignore_case: true\nany:\n  - regex: 'a b'\n  - like: '%c'\n";
    let variants = [
        format!("\u{FEFF}{}", reference_spec.replace('\n', "\r\n")),
        format!("# A comment\n---\n\n{}...\n", reference_spec.replace('\n', "   # why\n")),
        reference_spec.replace("ignore_case: true", "ignore-case: Yes").replace("  - ", "- "),
        reference_spec.replace("'a b'", "|-\n      a b").trim_end().to_owned(),
    ];
    for variant in variants {
        assert_eq!(
            get_generated_patterns(&variant),
            get_generated_patterns(reference_spec),
            "{variant}"
        );
    }
}

#[test]
fn invalid_or_ambiguous_spec_is_rejected_with_the_cause() {
    let directory = create_log_directory();
    let assert_rejected = |suffix: &str, expected_fragments: &[&str]| {
        generate_from_spec(&directory, &format!("schema: logs.parquet\ncolumn: line\n{suffix}\n"))
            .assert_usage_error(expected_fragments)
    };
    assert_rejected("regx: a", &["spec.yaml", "unknown key `regx`", "did you mean `regex`?"]);
    assert_rejected(
        "any:\n  - regex: a\n    ignorecase: true",
        &["item 1 of `any`", "did you mean `ignore_case`?"],
    );
    assert_rejected("not: {regex: a, bus_width: 64}", &["belongs at the top"]);
    assert_rejected("regex: [0-9]", &["must be one string", "single quotes"]);
    assert_rejected("regex: [0-9]+", &["line 3", "single quotes"]);
    assert_rejected("like: %a%", &["line 3", "single quotes"]);
    assert_rejected("regex: \"\\bword\"", &["backspace"]);
    assert_rejected("regex: ticket #[0-9]+", &["line 3", "comment"]);
    assert_rejected("regex: \u{2018}a\u{2019}", &["typographic"]);
    assert_rejected("regex: |\n  a", &["line break", "|-"]);
    assert_rejected("regex:", &["has no value"]);
    assert_rejected("regex: a\nregex: b", &["duplicate"]);
    assert_rejected("regex: a\nlike: b", &["exactly one of", "`any` or `all`"]);
    assert_rejected("any:\n\t- regex: a", &["line 4", "indent with spaces"]);
    assert_rejected("regex: a\ndialect: perl", &["perl", "python"]);
    assert_rejected("regex: a\nformat: 2", &["format: 1"]);
    assert_rejected("any: []", &["empty"]);
    generate_from_spec(&directory, "schema: logs.parquet\nregex: a")
        .assert_usage_error(&["names no `column`"]);
    generate_from_spec(&directory, "column: line\nregex: a")
        .assert_usage_error(&["`schema`", "`columns`"]);
    assert_eq!(directory.list_file_names(), ["logs.parquet", "spec.yaml"]);
}

#[test]
fn example_spec_selects_the_same_rows_on_cpu_and_in_simulation() {
    let (directory, example) =
        (TestDirectory::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/web_log"));
    let (spec, data) = (format!("{example}/spec.yaml"), format!("{example}/requests.csv"));
    run_fletchgen(&directory, "generate --out kernel", &[&spec]).into_text();
    for backend in ["cpu", "ghdl"] {
        let arguments = format!("filter --kernel kernel --backend {backend} --emit indices --spec");
        assert_eq!(
            run_fletchgen(&directory, &arguments, &[&spec, &data]).into_numbers(),
            [1, 3, 6]
        );
    }
}
