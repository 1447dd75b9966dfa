//! The `generate`, `run` and `build` commands on custom kernels.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{DictionaryArray, Int8Array, RecordBatch, UInt32Array};
use arrow_schema::{DataType, Field, Schema};
use fletchgen::Backend;

use crate::fixture::{
    CustomKernelFixture, add_metadata, create_copy_kernel, create_schema, run_fletchgen, run_job,
};
use crate::support::{TestDirectory, capture_output, create_record_batch, create_string_array};

fn write_schema(directory: &TestDirectory, name: &str, schema: Schema) {
    directory.write_table(name, &[RecordBatch::new_empty(Arc::new(schema))]);
}

/// Returns a directory with the example kernel `name` generated in `kernel/`.
fn generate_example(name: &str) -> TestDirectory {
    let (directory, examples) =
        (TestDirectory::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/kernels"));
    capture_output(
        directory
            .create_command("generate --out kernel")
            .arg(examples.join(name).join("kernel.yaml")),
    )
    .into_text();
    directory
}

/// Executes each code block of the tutorial: writes the files, applies the diffs, and checks the
/// output of the commands.
#[test]
fn tutorial_commands_print_documented_output() {
    let directory = TestDirectory::new();
    let mut blocks =
        include_str!("../../../docs/tutorial.md").split("```").skip(1).step_by(2).peekable();
    let mut command_count = 0;
    while let Some((kind, text)) = blocks.next().and_then(|block| block.split_once('\n')) {
        match kind.split_once(' ') {
            Some(("diff", file)) => {
                let mut vhdl = directory.read(file);
                for hunk in text.split("@@\n") {
                    let omit_lines = |prefix| {
                        hunk.lines()
                            .filter(|line| !line.starts_with(prefix))
                            .map(|line| line.get(1..).unwrap_or(""))
                            .collect::<Vec<_>>()
                            .join("\n")
                    };
                    assert!(vhdl.contains(&omit_lines('+')), "cannot apply {hunk} to: {vhdl}");
                    vhdl = vhdl.replacen(&omit_lines('+'), &omit_lines('-'), 1);
                }
                directory.write(file, vhdl);
            }
            Some((_, file)) => directory.write(file, text),
            None if kind == "sh" && !text.contains("build") => {
                let actual =
                    run_fletchgen(&directory, text.trim().strip_prefix("fletchgen ").unwrap())
                        .into_text();
                let expected = blocks.next_if(|block| block.starts_with("text\n")).unwrap();
                assert_eq!(actual, expected["text\n".len()..]);
                command_count += 1;
            }
            None => {}
        }
    }
    assert_eq!(command_count, 3);
}

#[test]
fn edited_kernel_is_never_overwritten() {
    let directory = TestDirectory::new();
    directory.write_table(
        "words.parquet",
        &[create_record_batch([("word", create_string_array(["a", "b"]))])],
    );
    let generate_arguments = "generate --schema words.parquet --kernel-name Mine --out kernel";
    run_fletchgen(&directory, generate_arguments).into_text();
    let original_manifest = directory.read("kernel/manifest.json");
    run_fletchgen(&directory, generate_arguments).into_text();
    assert_eq!(directory.read("kernel/manifest.json"), original_manifest);

    let edited = directory
        .read("kernel/Mine.vhd")
        .replace("result <= (others => '0')", "result <= x\"fffffffffffffffe\"");
    directory.write("kernel/Mine.vhd", format!("\u{FEFF}-- naïve\n{edited}").replace('\n', "\r\n"));
    let edited = directory.read("kernel/Mine.vhd");
    let regenerated = run_fletchgen(&directory, &format!("{generate_arguments} --regs c:8:more"));
    assert!(regenerated.stderr.contains("missing: more"), "{}", regenerated.stderr);
    assert!(directory.read("kernel/template/Mine.vhd").contains("more"));
    run_fletchgen(&directory, generate_arguments).into_text();
    assert_eq!(directory.read("kernel/Mine.vhd"), edited);

    let run_arguments = "run kernel --input words.parquet --backend ghdl";
    assert!(
        run_fletchgen(&directory, run_arguments).into_text().ends_with("\n18446744073709551614\n")
    );
    assert!(
        run_fletchgen(&directory, &format!("{run_arguments} --signed"))
            .into_text()
            .ends_with("\n-2\n")
    );

    run_fletchgen(&directory, &format!("{run_arguments} --out found.csv"))
        .assert_usage_error(&["fletcher_mode"]);

    // The edited file is also preserved when it is no longer a source, and when a filter is
    // generated into the same directory.
    fs::copy(directory.path("kernel/Mine.vhd"), directory.path("outside.vhd")).unwrap();
    run_fletchgen(&directory, &format!("{generate_arguments} --kernel-source outside.vhd"))
        .into_text();
    run_fletchgen(
        &directory,
        &format!("{generate_arguments} --kernel-source outside.vhd --regs s:8:more"),
    )
    .assert_usage_error(&["missing: more"]);
    run_fletchgen(
        &directory,
        &format!("{generate_arguments} --kernel-source kernel/sources/outside.vhd"),
    )
    .into_text();
    run_fletchgen(
        &directory,
        "generate --schema words.parquet --column word --regex a --out kernel",
    )
    .into_text();
    assert_eq!(directory.read("kernel/Mine.vhd"), edited);
    assert_eq!(directory.read("kernel/sources/outside.vhd"), edited.trim_start_matches('\u{FEFF}'));
}

#[test]
fn reversed_port_direction_is_reported() {
    let directory = TestDirectory::new();
    directory.write("words.csv", "word\n");
    let generate_with_register = |register| {
        run_fletchgen(
            &directory,
            &format!("generate --schema words.csv --kernel-name Mine --regs {register} --out mine"),
        )
    };
    generate_with_register("c:8:level").into_text();
    let stderr = generate_with_register("s:8:level").stderr;
    assert!(stderr.contains("wrong direction: level"), "{stderr}");
}

#[test]
fn run_converts_every_format_and_rejects_invalid_input() {
    let directory = generate_example("spell");
    let numbers = create_record_batch([(
        "number",
        Arc::new(UInt32Array::from(vec![Some(7), None, Some(120)])) as _,
    )]);
    directory.write_table("n.parquet", std::slice::from_ref(&numbers));
    directory.write_table("n.arrows", &[numbers.slice(0, 1), numbers.slice(1, 2)]);
    directory.write("n.csv", "\u{FEFF}Numbers\r\nname;Number\r\na; 007\r\nb;\r\nc;120\r\n");
    directory.write("n.jsonl", "{\"number\": 7}\n{\"other\": 1}\n\n{\"number\": 120}\n");
    let run_arguments = "run kernel --backend ghdl --sim-latency 2 --input";
    for input in ["n.parquet", "n.arrows", "numbers=n.csv", "n.jsonl"] {
        run_fletchgen(&directory, &format!("{run_arguments} {input} --out words.parquet"))
            .into_text();
        assert_eq!(
            &directory.read_table("words.parquet")["word"],
            &create_string_array([Some("7"), None, Some("120")])
        );
    }
    let stdout = run_fletchgen(
        &directory,
        &format!(
            "{run_arguments} n.csv n.parquet --reg numbers_firstidx=2 --reg numbers_lastidx=4"
        ),
    )
    .into_text();
    assert!(stdout.starts_with("{\"word\":\"120\"}\n{\"word\":\"7\"}\nstream "), "{stdout}");

    directory.write("bad.csv", "number\n1\n1.5\n");
    directory.write("bad.jsonl", "{\"number\": 1.5}\n");
    directory.write("none.jsonl", "{\"numbre\": 1}\n");
    let initial_file_names = directory.list_file_names();
    run_fletchgen(&directory, &format!("{run_arguments} bad.jsonl")).assert_usage_error(&["1.5"]);
    run_fletchgen(&directory, &format!("{run_arguments} none.jsonl"))
        .assert_usage_error(&["no column \"number\""]);
    run_fletchgen(&directory, &format!("{run_arguments} bad.csv --out x.csv"))
        .assert_usage_error(&["bad.csv", "number", "1.5"]);
    run_fletchgen(&directory, &format!("{run_arguments} words.parquet"))
        .assert_usage_error(&["words.parquet", "\"number\" of type UInt32 is missing"]);
    run_fletchgen(&directory, &format!("{run_arguments} n.csv --out n.csv"))
        .assert_usage_error(&["already uses n.csv"]);
    run_fletchgen(&directory, &format!("{run_arguments} n.csv --out x.csv --capacity words=2"))
        .assert_usage_error(&["wrote 3 elements"]);
    run_fletchgen(&directory, &format!("{run_arguments} n.csv --reg nope=1"))
        .assert_usage_error(&["no control register \"nope\""]);
    run_fletchgen(&directory, "run kernel")
        .assert_usage_error(&["missing --input for the batch \"numbers\""]);
    run_fletchgen(&directory, "run kernel --input n.csv --backend cpu")
        .assert_usage_error(&["cannot run on the CPU"]);
    run_fletchgen(&directory, "filter n.csv --column name --regex a --kernel kernel")
        .assert_usage_error(&["is a custom kernel"]);
    assert_eq!(directory.list_file_names(), initial_file_names);
}

/// The output strings are longer than any input value, so the initial capacity estimate is too
/// small.
#[test]
fn output_buffers_grow_to_required_capacity() {
    let directory = generate_example("spell");
    directory.write("n.csv", format!("number\n{}", "4000000000\n".repeat(200)));
    let output = run_fletchgen(&directory, "run kernel --input n.csv --out words.txt");
    assert!(
        output.stderr.contains("back end sim") && output.stderr.contains("launched again"),
        "{}",
        output.stderr
    );
    assert_eq!(directory.read("words.txt"), "4000000000\n".repeat(200));
}

#[test]
fn generate_errors_name_their_cause() {
    let create_int_field = || Field::new("n", DataType::Int8, false);
    let wrap_in_struct = |member| Field::new_struct("outer", vec![member], false);
    let many_fields =
        (0..400).map(|index| create_int_field().with_name(format!("f{index}"))).collect::<Vec<_>>();
    let cases = [
        (
            vec![wrap_in_struct(Field::new("v", DataType::Utf8View, true))],
            "",
            "\"in.outer.v\" has type Utf8View",
        ),
        (
            vec![add_metadata(create_int_field(), "fletcher_epc", 3)],
            "",
            "fletcher_epc of \"in.n\" must be a power of two",
        ),
        (
            vec![add_metadata(create_int_field(), "fletcher_ecp", 4)],
            "",
            "unknown metadata \"fletcher_ecp\"",
        ),
        (vec![add_metadata(create_int_field(), "fletchgen_packed", true)], "", "cannot be packed"),
        (vec![create_int_field(), create_int_field()], "", "several fields are named \"in.n\""),
        (
            vec![Field::new("w", DataType::FixedSizeBinary(5000), false)],
            "",
            "exceeds the maximum of 16384",
        ),
        (many_fields, "", "words of registers"),
        (vec![create_int_field()], " --regs x:8:a", "is not a register"),
        (vec![create_int_field()], " --regs c:4:a:0x10", "is not a register"),
        (vec![create_int_field()], " --regs c:8:start", "the kernel has that name already"),
        (vec![create_int_field()], " --regs c:8:a;b", "cannot name a register"),
        (vec![create_int_field()], " --schema in.arrow", "two schemas are named \"in\""),
        (vec![create_int_field()], " --kernel-source none.vhd", "cannot read none.vhd"),
        (vec![create_int_field()], " --matcher k=a", "k is declared twice"),
    ];
    for (fields, flags, fragment) in cases {
        let directory = TestDirectory::new();
        write_schema(&directory, "in.arrow", create_schema("in", "read", fields));
        run_fletchgen(
            &directory,
            &format!("generate --schema in.arrow --kernel-name k --out kernel{flags}"),
        )
        .assert_usage_error(&[fragment]);
        assert_eq!(directory.list_file_names(), ["in.arrow"]);
    }

    let directory = TestDirectory::new();
    for (fields, fragment) in [
        ("n: {type: Int8, nulable: yes}", "did you mean `nullable`?"),
        ("n: Integer", "\"Integer\" is not a type"),
        ("n:", "needs a `type`"),
    ] {
        directory.write(
            "spec.yaml",
            format!("kernel_name: k\nbatches:\n  b:\n    fields:\n      {fields}\n"),
        );
        run_fletchgen(&directory, "generate spec.yaml --out kernel").assert_usage_error(&[
            "spec.yaml",
            "b.n",
            fragment,
        ]);
    }
}

#[test]
fn custom_kernel_builds_for_every_target() {
    let directory = TestDirectory::new();
    write_schema(
        &directory,
        "in.arrow",
        create_schema("in", "read", vec![Field::new("n", DataType::Int8, false)]),
    );
    run_fletchgen(
        &directory,
        "generate --schema in.arrow --kernel-name k --bus-width 64 --regs s:8:seen --out kernel",
    )
    .into_text();
    for target in ["ecp5-ooc", "ulx3s", "vivado-ooc", "alveo-u55c", "alveo-u250"] {
        run_fletchgen(&directory, &format!("build kernel --target {target} --dry-run")).into_text();
    }
    assert!(directory.read("kernel/build/alveo-u55c/kernel.xml").contains("name=\"in_n_values\""));
    run_fletchgen(&directory, "build kernel --target xcup-estimate --part matcher")
        .assert_usage_error(&["no matcher"]);
    assert_eq!(run_fletchgen(&directory, "build kernel --target xcup-estimate").status, Some(0));
    let report = directory.read_json("kernel/build/xcup-estimate/report.json");
    assert!(report["kernel"]["luts"].as_u64().unwrap() > 100 && report["matcher"].is_null());
}

#[test]
fn component_without_source_is_an_error() {
    let directory = TestDirectory::new();
    directory.write("in.csv", "word\na\n");
    run_fletchgen(&directory, "generate --schema in.csv --kernel-name k --out kernel").into_text();
    let unbound_component = "  component part is port (x : out std_logic); end component;\nbegin\n  inside : part port map (open);\n";
    directory.write(
        "kernel/k.vhd",
        directory.read("kernel/k.vhd").replacen("\nbegin\n", unbound_component, 1),
    );
    run_fletchgen(&directory, "run kernel --input in.csv --backend ghdl")
        .assert_failure(&["not bound"]);
}

#[test]
fn result_is_sampled_when_done_is_asserted() {
    let fixture =
        CustomKernelFixture::new(&create_copy_kernel(vec![Field::new("n", DataType::Int8, false)]));
    fixture.set_assignment("done", "out_n_unl_valid");
    fixture.set_assignment("result", "(0 => done, others => '0')");
    let accelerator = fixture.open_accelerator(Backend::Ghdl, Default::default());
    let batch = create_record_batch([("n", Arc::new(Int8Array::from(vec![1])) as _)]);
    assert_eq!(run_job(&accelerator, accelerator.job().queue("in", &batch).unwrap()).result(), 1);
}

#[test]
fn dictionary_keys_and_type_are_preserved() {
    let keys = Int8Array::from(vec![2, 2, 1, 1]);
    let batch = create_record_batch([(
        "d",
        Arc::new(DictionaryArray::new(keys.clone(), create_string_array(["lo", "mid", "hi"]))) as _,
    )]);
    let (fixture, directory) = (
        CustomKernelFixture::new_pass_through(
            &create_copy_kernel(batch.schema().fields().clone()),
            false,
        ),
        TestDirectory::new(),
    );
    directory.write_table("a.arrow", &[batch.slice(0, 1), batch.slice(1, 1)]);
    directory.write_table("b.arrows", &[batch.slice(2, 2)]);
    let kernel = fixture.directory.path().display();
    run_fletchgen(
        &directory,
        &format!("run {kernel} --input a.arrow b.arrows --out out.arrow --backend ghdl"),
    )
    .into_text();
    assert_eq!(directory.read_table("out.arrow")["d"].as_dictionary().keys(), &keys);
}
