//! Compatibility with Fletcher: its kernel conventions, its register order and its platform
//! libraries.

use std::os::unix::fs::symlink;
use std::path::Path;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field};
use fletchgen::{Backend, CustomKernel};
use fletchgen_fake_xrt::AFU_ID;
use fletchgen_runtime::device::{Access, Platform};
use fletchgen_sim::{Engine, Options, Simulator};

use crate::fixture::{
    CustomKernelFixture, add_metadata, assert_fails, create_schema, create_stall_options, run_job,
};
use crate::support::{TestDirectory, capture_output, create_record_batch, create_string_array};

const LINES: [&str; 5] = ["Skip me", "four and 4", "", "ÉÉÉ", "abcdefgh"];

fn generate_letters_kernel() -> CustomKernelFixture {
    let metadata =
        [("fletcher_epc", "4"), ("fletcher_tag_width", "3"), ("fletcher_profile", "true")];
    let line = Field::new("line", DataType::Utf8, true).with_metadata(metadata);
    let ignored =
        add_metadata(Field::new("nothing", DataType::Null, true), "fletcher_ignore", true);
    let mut input_schema = create_schema("Text", "read", vec![ignored, line]);
    input_schema.metadata.insert("fletcher_bus_spec".to_owned(), "64,128,8,1,16".to_owned());
    let source_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/custom");
    CustomKernelFixture::new(&CustomKernel {
        registers: ["c:40:weight:0x100000001", "s:16:strings", "s:1:tagged"].map(Into::into).into(),
        sources: vec![
            source_directory.join("letters.vhd"),
            source_directory.join("letters_pkg.vhd"),
        ],
        ..CustomKernel::new("Letters", vec![input_schema])
    })
}

#[test]
fn fletcher_kernel_runs_unchanged() {
    let fixture = generate_letters_kernel();
    assert_eq!(fixture.generated.manifest.bus_width, 128);
    assert!(fixture.generated.notes[0].contains("has no port Text_line_validity"));
    for backend in [Backend::Ghdl, Backend::Sim] {
        let accelerator = fixture.open_accelerator(backend, create_stall_options(1));
        let mut job = accelerator.job();
        job.queue("Text", &create_record_batch([("line", create_string_array(LINES))])).unwrap();
        assert_eq!(run_job(&accelerator, &job).result(), 20 * 0x1_0000_0001);

        let report = run_job(
            &accelerator,
            job.set_range("Text", 1..5).unwrap().set_register("weight", 3).unwrap(),
        );
        assert_eq!(report.result(), 45);
        assert_eq!(
            report.registers(),
            [("strings".into(), 4u8.into()), ("tagged".into(), 1u8.into())]
        );
        assert_fails(
            job.queue(
                "Text",
                &create_record_batch([("line", create_string_array([None::<&str>]))]),
            ),
            "has nulls",
        );
    }
}

/// Writes only the registers that Fletcher's runtime writes: no buffer sizes, token or status
/// buffer.
#[test]
fn kernel_runs_with_only_fletcher_registers_set() {
    let fixture = generate_letters_kernel();
    let mut device = Simulator::open(
        Engine::Verilator,
        fixture.directory.path(),
        &fixture.generated.manifest,
        &Options::default(),
    )
    .unwrap();
    let lines = create_string_array(LINES).to_data();
    let mut words = vec![1, 5];
    for bytes in lines.buffers() {
        let buffer = device.allocate(bytes.len(), 4, Access::Read).unwrap();
        device.upload(buffer, bytes).unwrap();
        words.extend([buffer.0 as u32, (buffer.0 >> 32) as u32]);
    }
    let read_register = |device: &mut Simulator, register_index: u32| {
        device.access_register(4 * register_index, None).unwrap()
    };
    assert_eq!([10, 11, 14].map(|index| read_register(&mut device, index)), [1, 1, 1]);
    for (index, word) in (4..).zip(words).chain([(10, 2), (11, 0), (0, 0b100), (0, 0b001)]) {
        device.access_register(4 * index, Some(word)).unwrap();
    }
    assert!((0..1000).any(|_| read_register(&mut device, 1) & 0b100 != 0));
    // The result, the status registers, and the element and packet counters of the length and byte
    // streams.
    assert_eq!(
        [2, 3, 12, 13, 16, 20, 22, 26].map(|index| read_register(&mut device, index)),
        [30, 0, 4, 1, 4, 1, 24, 4]
    );
}

#[test]
fn registers_follow_fletcher_order() {
    let create_int_field = |name, nullable| Field::new(name, DataType::Int32, nullable);
    let nested = Field::new_struct(
        "p",
        vec![
            Field::new_list("l", create_int_field("item", true), false),
            create_int_field("x", false),
        ],
        true,
    );
    let schemas = vec![
        create_schema("a", "write", vec![create_int_field("n", false)]),
        create_schema("c", "read", vec![Field::new("s", DataType::Binary, true)]),
        create_schema("b", "read", vec![nested]),
    ];
    let registers = ["c:33:wide", "s:8:seen", "c:1:flag"].map(Into::into).into();
    let fixture = CustomKernelFixture::new(&CustomKernel {
        registers,
        ..CustomKernel::new("kernel", schemas)
    });
    let actual: Vec<_> = fixture
        .generated
        .manifest
        .registers
        .iter()
        .map(|register| format!("{} {}", register.offset, register.name))
        .collect();
    let expected = "16 b_firstidx, 20 b_lastidx, 24 c_firstidx, 28 c_lastidx, 32 a_firstidx, 36 a_lastidx, \
        40 b_p_validity, 48 b_p_l_offsets, 56 b_p_l_item_validity, 64 b_p_l_item_values, 72 b_p_x_values, \
        80 c_s_validity, 88 c_s_offsets, 96 c_s_bytes_values, 104 a_n_values, \
        112 wide_0, 116 wide_1, 124 flag, 128 profile_enable, 136 status";
    assert_eq!(actual[..20].join(", "), expected);
}

#[test]
fn platform_library_runs_custom_kernels_and_filters() {
    let (fixture, directory) = (generate_letters_kernel(), TestDirectory::new());
    let library = fletchgen_fake_xrt::find_library();
    symlink(library, directory.path("libfletcher_fake.so")).unwrap();
    let lines = RecordBatch::try_from_iter([("line", create_string_array(LINES))]).unwrap();
    directory.write_table("lines.arrow", &[lines]);
    let run_fletchgen = |arguments: &str, kernel_directory: Option<&Path>| {
        let mut command = directory.create_command(arguments);
        capture_output(
            command
                .env("LD_LIBRARY_PATH", directory.path(""))
                .envs(kernel_directory.map(|path| ("FAKE_XRT_KERNEL", path))),
        )
    };

    let run_arguments = format!(
        "run {} --input lines.arrow --reg weight=2 --backend fletcher:",
        fixture.directory.path().display()
    );
    assert!(
        run_fletchgen(&format!("{run_arguments}fake"), Some(fixture.directory.path()))
            .into_text()
            .ends_with("\n40\n")
    );
    run_fletchgen(&format!("{run_arguments}fake"), None)
        .assert_failure(&["platformInit of fletcher:fake finds no device"]);
    run_fletchgen(&format!("{run_arguments}other"), None)
        .assert_failure(&["cannot load libfletcher_other.so"]);
    run_fletchgen(&format!("{run_arguments}../x"), None).assert_usage_error(&["fletcher:NAME"]);

    run_fletchgen(
        "generate --schema lines.arrow --column line --regex [A-Z] --bus-width 32 --out filter",
        None,
    )
    .into_text();
    let filter_arguments =
        "filter lines.arrow --regex [A-Z] --emit indices --kernel filter --backend fletcher:fake";
    assert_eq!(run_fletchgen(filter_arguments, Some(&directory.path("filter"))).into_text(), "0\n");
}

/// The fake behaves as Fletcher's OPAE platform does: its copy functions do nothing. It aborts
/// if a buffer is still pinned at exit.
#[test]
fn opae_platform_shares_pinned_buffers_and_rejects_inaccessible_copies() {
    let (fixture, directory) = (generate_letters_kernel(), TestDirectory::new());
    symlink(fletchgen_fake_xrt::find_library(), directory.path("libfletcher_opae.so")).unwrap();
    let lines = create_record_batch([("line", create_string_array(LINES))]);
    directory.write_table("lines.arrow", &[lines]);
    let run_fletchgen = |afu_id: &str, max_pinned_bytes: &str| {
        let mut command = directory
            .create_command("run --input lines.arrow --reg weight=2 --backend fletcher:opae");
        command.arg(fixture.directory.path()).env("LD_LIBRARY_PATH", directory.path(""));
        command.env("FAKE_XRT_KERNEL", fixture.directory.path()).env("FLETCHGEN_AFU_ID", afu_id);
        capture_output(command.env("FAKE_OPAE_MAX_PINNED_BYTES", max_pinned_bytes))
    };

    assert!(run_fletchgen(AFU_ID, "1000000").into_text().ends_with("\n40\n"));
    run_fletchgen(AFU_ID, "0")
        .assert_failure(&["fletcher:opae can neither copy nor share a buffer"]);
    run_fletchgen("", "1000000").assert_usage_error(&["FLETCHGEN_AFU_ID"]);
}
