//! The features that designs written for Fletcher need: external ports, ignored fields, legacy
//! schema files, bus specs and unused write commands.

use std::sync::Arc;

use arrow_array::{Int8Array, RecordBatch};
use arrow_ipc::MetadataVersion;
use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};
use arrow_schema::{DataType, Field};
use fletchgen::{Backend, CustomKernel};
use fletchgen_sim::Options;

use crate::fixture::{
    CustomKernelFixture, add_metadata, create_copy_kernel, create_schema, run_fletchgen, run_job,
};
use crate::support::{TestDirectory, create_record_batch, create_string_array};

const GENERATE_ARGUMENTS: &str = "generate --schema in.csv --kernel-name k --bus-width 32 \
                                  --read-latency 1 --external ports.yml --out kernel";
const EXTERNAL_PORTS: &str = "\
- record:
  name: fence
  fields:
    - field:
      name: req
      width: 1
    - field:
      name: ack
      width: 1
      reverse: true
- record:
  name: sensor
  reverse: true
  fields:
    - field:
      name: level
      width: 12
    - field: {name: enable, width: 1, vector: yes, reverse: true}
";

fn create_project(external_ports: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("in.csv", "word\na\n");
    directory.write("ports.yml", external_ports);
    directory
}

#[test]
fn external_ports_reach_the_top_level_and_are_tied_off() {
    let directory = create_project(EXTERNAL_PORTS);
    run_fletchgen(&directory, GENERATE_ARGUMENTS).into_text();
    let declarations = [
        "ext_fence_req : out std_logic;",
        "ext_fence_ack : in std_logic",
        "ext_sensor_level : in std_logic_vector(11 downto 0)",
        "ext_sensor_enable : out std_logic_vector(0 downto 0)",
    ];
    for path in ["kernel/k.vhd", "kernel/vhdl/k_top.vhd"] {
        let text = Vec::from_iter(directory.read(path).split_whitespace()).join(" ");
        assert!(declarations.iter().all(|declaration| text.contains(declaration)), "{text}");
    }

    let manifest = directory.read("kernel/manifest.json");
    directory.write("ports.yml", format!("\u{FEFF}{EXTERNAL_PORTS}").replace('\n', "\r\n"));
    let spec = "kernel_name: k\nbus_width: 32\nread_latency: 1\nexternal: ports.yml\n\
                batches: {in: {schema: in.csv}}\n";
    directory.write("spec.yaml", spec);
    run_fletchgen(&directory, "generate spec.yaml --out from_spec").into_text();
    assert_eq!(directory.read("from_spec/manifest.json"), manifest);

    let kernel = directory
        .read("kernel/k.vhd")
        .replace("done   <= is_started and not busy", "done <= ext_fence_ack")
        .replace("ext_fence_req <= '0'", "ext_fence_req <= is_started and not busy")
        .replace("result <= (others => '0')", "result <= 52d\"0\" & ext_sensor_level");
    directory.write("kernel/k.vhd", kernel);
    let run_kernel = |flags: &str| {
        let arguments = "run kernel --input in.csv --backend ghdl --sim-latency 2";
        run_fletchgen(&directory, &format!("{arguments} --sim-idle-cycles 100{flags}"))
    };
    assert!(run_kernel("").into_text().ends_with("\n0\n"));
    assert!(run_kernel(" --sim-external ext_sensor_level=-2").into_text().ends_with("\n4094\n"));
    run_kernel(" --sim-external ext_fence_ack=0").assert_failure(&[
        "has not set done",
        "ext_fence_ack",
        "--sim-external",
    ]);
    run_kernel(" --sim-external ext_fence_req=1")
        .assert_usage_error(&["no external input \"ext_fence_req\""]);
    run_kernel(" --sim-external ext_sensor_level=4096").assert_usage_error(&["12-bit port"]);
}

#[test]
fn invalid_external_port_file_is_rejected_by_name() {
    let cases = [
        ("reverse: true", "reversed: true", "\"ext_fence_ack\" has the unknown key `reversed`"),
        ("name: req", "nmae: req", "unknown key `nmae`"),
        ("name: req", "name: 'a; b'", "\"ext_fence_a; b\" cannot name a port"),
        ("name: req", "name: ACK", "\"ext_fence_ack\" cannot name a port"),
        ("width: 12", "width: 0", "`width` in the entry \"ext_sensor_level\""),
        ("      width: 12\n", "", "\"ext_sensor_level\" needs `width` or `fields`"),
        ("name: fence", "name: fence\n  width: 1", "both `fields` and `width`"),
        ("vector: yes", "vector: maybe", "`vector` in the entry \"ext_sensor_enable\""),
        (EXTERNAL_PORTS, "", "must have a list of entries"),
    ];
    for (old, new, fragment) in cases {
        let directory = create_project(&EXTERNAL_PORTS.replacen(old, new, 1));
        run_fletchgen(&directory, GENERATE_ARGUMENTS).assert_usage_error(&[fragment]);
        assert_eq!(directory.list_file_names(), ["in.csv", "ports.yml"]);
    }
}

fn ignore_field(field: Field) -> Field {
    add_metadata(field, "fletcher_ignore", true)
}

#[test]
fn ignored_fields_retain_their_buffer_registers() {
    let create_int_field = |name| Field::new(name, DataType::Int8, false);
    let members = vec![create_int_field("x"), ignore_field(create_int_field("y"))];
    let fields = vec![
        ignore_field(Field::new("text", DataType::Utf8, true)),
        Field::new("s", DataType::Utf8, false),
        Field::new_struct("p", members, false),
        create_int_field("n"),
        ignore_field(Field::new_list("tail", create_int_field("item"), false)),
    ];
    let fixture = CustomKernelFixture::new(&CustomKernel {
        registers: vec!["c:8:limit".into()],
        ..CustomKernel::new("kernel", vec![create_schema("in", "read", fields)])
    });
    let registers = fixture.generated.manifest.registers[2..7].iter();
    assert_eq!(
        Vec::from_iter(registers.map(|register| (register.name.as_str(), register.offset))),
        [
            ("in_s_offsets", 48),
            ("in_s_chars_values", 56),
            ("in_p_x_values", 64),
            ("in_n_values", 80),
            ("limit", 104)
        ]
    );
    assert!(fixture.generated.ports.iter().all(|port| !port.name.contains("text")));
}

#[test]
fn kernel_with_ignored_field_runs_without_that_column() {
    let ignored = ignore_field(Field::new("text", DataType::Utf8, true));
    let kernel = create_copy_kernel(vec![ignored, Field::new("n", DataType::Int8, false)]);
    let kernel = CustomKernel { bus_width: Some(32), ..kernel };
    let fixture = CustomKernelFixture::new_pass_through(&kernel, false);
    let accelerator = fixture.open_accelerator(Backend::Ghdl, Options::default());
    let batch = create_record_batch([("n", Arc::new(Int8Array::from(vec![4, 5])) as _)]);
    let report = run_job(&accelerator, accelerator.job().queue("in", &batch).unwrap());
    assert_eq!(report.batch("out").unwrap().columns(), batch.columns());
}

#[test]
fn ignored_fields_have_no_registers_if_the_space_is_too_small() {
    let create_field = |index| Field::new(format!("f{index}"), DataType::Int8, false);
    let fields = (1..600).map(|index| ignore_field(create_field(index))).chain([create_field(0)]);
    let schema = create_schema("in", "read", Vec::from_iter(fields));
    let generated = CustomKernelFixture::new(&CustomKernel::new("kernel", vec![schema])).generated;
    assert_eq!(generated.manifest.registers[2].offset, 24);
    assert!(generated.notes[0].contains("Fletcher's runtime cannot run"), "{:?}", generated.notes);
}

#[test]
fn legacy_schema_file_equals_current_one() {
    let directory = TestDirectory::new();
    let schema = create_schema("Drinks", "write", vec![Field::new("age", DataType::UInt8, false)]);
    let options = IpcWriteOptions::try_new(8, true, MetadataVersion::V4).unwrap();
    let writer = StreamWriter::try_new_with_options(Vec::new(), &schema, options).unwrap();
    assert_ne!(writer.get_ref()[..4], [0xFF; 4]);
    directory.write("legacy.as", writer.get_ref());
    directory.write_table("current.as", &[RecordBatch::new_empty(Arc::new(schema))]);
    let [legacy, current] = ["legacy", "current"].map(|name| {
        run_fletchgen(&directory, &format!("generate --schema {name}.as -n k --out {name}"))
            .into_text();
        directory.read(&format!("{name}/manifest.json"))
    });
    assert_eq!(legacy, current);
}

#[test]
fn bus_spec_limits_the_burst_length() {
    let generate_package = |bus_spec: &str| {
        let mut schema = create_schema("in", "read", vec![Field::new("n", DataType::Int8, false)]);
        schema.metadata.insert("fletcher_bus_spec".to_owned(), bus_spec.to_owned());
        let directory = TestDirectory::new();
        let generated = CustomKernel::new("k", vec![schema]).generate(&directory.path("kernel"));
        generated.map(|_| directory.read("kernel/vhdl/library/memory_pkg.vhd"))
    };
    for (max_beats, expected) in [(8, 8), (12, 8), (256, 16)] {
        let package = generate_package(&format!("64,64,8,1,{max_beats}")).unwrap();
        assert!(package.contains(&format!("constant burst_beats : positive := {expected};")));
    }
    let error = generate_package("64,64,8,1,4").unwrap_err().to_string();
    assert!(error.contains("at least 8 beats"), "{error}");
}

#[test]
fn unused_write_command_writes_no_rows() {
    let kernel = create_copy_kernel(vec![Field::new("s", DataType::Utf8, false)]);
    let fixture =
        CustomKernelFixture::new(&CustomKernel { bus_width: Some(32), read_latency: 1, ..kernel });
    fixture.set_assignment("out_s_valid", "'0'");
    fixture.set_assignment("done", "is_started and not is_unlock_pending(0)");
    let directory = TestDirectory::new();
    directory.write_table("in.arrow", &[create_record_batch([("s", create_string_array(["a"]))])]);
    let kernel_directory = fixture.directory.path().display();
    let arguments =
        format!("run {kernel_directory} -i in.arrow --backend ghdl --sim-idle-cycles 100");
    let output = run_fletchgen(&directory, &arguments).assert_success();
    assert!(output.stdout.ends_with(b"rows of out: 0\n0\n"));
    assert!(output.stderr.contains("sent no transfer on out_s"), "{}", output.stderr);
}

#[test]
fn unused_write_command_is_a_fault_while_input_is_pending() {
    let kernel = create_copy_kernel(vec![Field::new("s", DataType::Utf8, false)]);
    let fixture =
        CustomKernelFixture::new(&CustomKernel { bus_width: Some(32), read_latency: 1, ..kernel });
    fixture.set_assignment("out_s_valid", "'0'");
    fixture.set_assignment("in_s_ready", "'0'");
    fixture.set_assignment("done", "is_started");
    let directory = TestDirectory::new();
    directory.write_table("in.arrow", &[create_record_batch([("s", create_string_array(["a"]))])]);
    let kernel_directory = fixture.directory.path().display();
    let output =
        run_fletchgen(&directory, &format!("run {kernel_directory} -i in.arrow --backend ghdl"));
    assert!(output.stdout.is_empty() && output.stderr.contains("error: "), "{}", output.stderr);
}
