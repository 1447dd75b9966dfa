//! The simulators' diagnosis of a kernel that hangs, and their checks of the stream protocol.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::{Int32Array, RecordBatch};
use arrow_schema::{DataType, Field};
use fletchgen::{Backend, CustomKernel};
use fletchgen_runtime::custom::{Accelerator, Job};
use fletchgen_sim::Options;

use crate::fixture::{CustomKernelFixture, assert_fails, create_copy_kernel, run_job, try_run_job};
use crate::support::{
    CommandOutput, TestDirectory, capture_output, create_record_batch, create_string_array,
};

const ROW_COUNT: i32 = 12;

/// A port, its correct value, and its value if the register `bug` selects this entry.
type Bug = (&'static str, &'static str, &'static str);

/// Each bug makes the kernel hang. The text is the start of the expected diagnosis.
const HANGS: [(Bug, &str); 10] = [
    (
        ("in_n_cmd_valid", "is_command_pending(0)", "'0'"),
        "the kernel never issued a command on in_n_cmd,",
    ),
    (
        ("out_n_cmd_valid", "is_command_pending(2)", "'0'"),
        "the kernel never issued a command on out_n_cmd,",
    ),
    (("in_n_ready", "out_n_ready", "'0'"), "the kernel never accepted the input in_n:"),
    (("out_n_last", "in_n_last", "'0'"), "the kernel has not set out_n_last"),
    (
        ("out_n_valid", "in_n_valid", "'0'"),
        "the kernel issued a command for the output out_n, but never set out_n_valid",
    ),
    (
        ("out_s_chars_dvalid", "in_s_chars_dvalid", "in_s_chars_dvalid and not in_s_chars_last"),
        "the element count of the output out_s_chars is 24, but the lengths that the kernel sent \
         sum to 36",
    ),
    (("out_s_last", "in_s_last", "'1'"), "the kernel offers more output after `last`"),
    (("in_s_unl_ready", "'1'", "'0'"), "the kernel has not accepted the unlock on in_s_unl:"),
    (
        ("done", "is_started and not busy and not in_s_unl_valid", "'0'"),
        "every issued command has completed, but the kernel has not set done\n",
    ),
    (
        ("in_s_cmd_valid", "is_command_pending(1)", "'0'"),
        "the kernel never issued a command on in_s_cmd,",
    ),
];

/// The IDs of the bugs in the shared kernel that follow [`HANGS`].
const IGNORED_READY_ID: usize = HANGS.len() + 1;
const COMMAND_PULSE_ID: usize = HANGS.len() + 2;
const LONG_COMPUTATION_ID: usize = HANGS.len() + 3;

/// Generates a copy kernel in which the value N of the register `bug` selects `bugs[N - 1]`.
fn generate_kernel(bugs: impl IntoIterator<Item = Bug>) -> CustomKernelFixture {
    let number = Field::new("n", DataType::Int32, false).with_metadata([("fletcher_epc", "2")]);
    let kernel = CustomKernel {
        registers: vec!["c:4:bug".into()],
        bus_width: Some(32),
        read_latency: 1,
        ..create_copy_kernel(vec![number, Field::new("s", DataType::Utf8, false)])
    };
    let fixture = CustomKernelFixture::new_pass_through(&kernel, false);
    for (bug_id, (port, correct_value, faulty_value)) in (1..).zip(bugs) {
        let value = format!("{faulty_value} when unsigned(bug) = {bug_id} else {correct_value}");
        fixture.set_assignment(port, &value);
    }
    fixture
}

/// Generates the kernel that all tests in Verilator use, so that one model is compiled.
fn generate_shared_kernel() -> CustomKernelFixture {
    let other_bugs = [
        ("in_s_chars_ready", "out_s_chars_ready", "'1'"),
        ("out_s_cmd_valid", "is_command_pending(3)", "start"),
        ("busy", "(or is_unlock_pending)", "not timer(timer'high)"),
    ];
    let fixture = generate_kernel(HANGS.map(|(bug, _)| bug).into_iter().chain(other_bugs));
    let timer = "\n  signal timer : unsigned(16 downto 0);\nbegin\n  \
                 timer <= (timer + 1) and is_started when rising_edge(kcd_clk);\n";
    fixture.replace_in_source("\nbegin\n", timer);
    fixture
}

fn create_input() -> RecordBatch {
    create_record_batch([
        ("n", Arc::new(Int32Array::from_iter_values(1..=ROW_COUNT)) as _),
        ("s", create_string_array(["abc"; ROW_COUNT as usize])),
    ])
}

fn create_job(accelerator: &Accelerator, bug_id: usize) -> Job {
    let mut job = accelerator.job();
    job.queue("in", &create_input()).unwrap().set_register("bug", bug_id).unwrap();
    job.set_capacity("out", 2 * ROW_COUNT as usize).unwrap();
    job
}

fn run_command(fixture: &CustomKernelFixture, flags: &str) -> CommandOutput {
    let directory = TestDirectory::new();
    directory.write_table("in.arrow", &[create_input()]);
    let arguments = format!("run --input in.arrow --backend ghdl --sim-latency 2 {flags}");
    capture_output(directory.create_command(&arguments).arg("--").arg(fixture.directory.path()))
}

fn check_hang_diagnoses(backend: Backend, stall_seed: Option<u64>) {
    let options =
        Options { latency: 2, max_idle_cycles: Some(100), stall_seed, ..Options::default() };
    let accelerator = generate_shared_kernel().open_accelerator(backend, options);
    for (bug_id, (_, diagnosis)) in (1..).zip(HANGS) {
        let result = try_run_job(&accelerator, &create_job(&accelerator, bug_id));
        assert_fails(result, &format!("after 100 cycles without progress: {diagnosis}"));
    }
    assert_copies_input(&accelerator, 0);
}

#[track_caller]
fn assert_copies_input(accelerator: &Accelerator, bug_id: usize) {
    let report = run_job(accelerator, &create_job(accelerator, bug_id));
    assert_eq!(report.batch("out").unwrap().columns(), create_input().columns());
}

#[test]
fn each_hang_has_its_own_diagnosis_in_ghdl() {
    check_hang_diagnoses(Backend::Ghdl, None);
}

#[test]
fn each_hang_has_its_own_diagnosis_in_verilator_under_backpressure() {
    check_hang_diagnoses(Backend::Sim, Some(1));
}

#[test]
fn hang_report_lists_faulty_stream_first_and_names_the_flag() {
    let fixture = generate_kernel([("out_n_last", "in_n_last", "'0'")]);
    let output = run_command(&fixture, "--reg bug=1 --sim-idle-cycles 200");
    let rows = output.stderr.lines().skip(1).take(3);
    assert_eq!(
        Vec::from_iter(rows.map(|row| Vec::from_iter(row.split_whitespace()).join(" "))),
        [
            "stream source valid ready transfers elements packets",
            "out_n kernel 0 1 6 12 0",
            "in_n_cmd kernel 0 1 1 - -"
        ]
    );
    output.assert_failure(&["after 200 cycles", "--sim-idle-cycles"]);
}

#[test]
fn timeout_reports_streams_if_idle_limit_is_disabled() {
    let options = Options { latency: 2, max_idle_cycles: Some(0), ..Options::default() };
    let fixture = generate_shared_kernel();
    let accelerator = fixture.open_accelerator(Backend::Sim, options);
    let result =
        accelerator.start(&create_job(&accelerator, 4)).unwrap().wait(Duration::from_secs(1));
    let message = result.unwrap_err().to_string();
    assert!(message.starts_with("timed out: the kernel is not done after 1s"), "{message}");
    assert!(message.contains(HANGS[3].1), "{message}");
}

#[test]
fn idle_limit_excludes_memory_latency_and_allows_computation() {
    let fixture = generate_shared_kernel();
    let accelerator = fixture.open_accelerator(Backend::Sim, Options::default());
    assert_copies_input(&accelerator, LONG_COMPUTATION_ID);

    let options = Options { latency: 1000, max_idle_cycles: Some(100), ..Options::default() };
    let accelerator = fixture.open_accelerator(Backend::Sim, options);
    assert_copies_input(&accelerator, 0);
    let job = create_job(&accelerator, LONG_COMPUTATION_ID);
    assert_fails(try_run_job(&accelerator, &job), "has not set done");
}

#[test]
fn data_loss_under_backpressure_is_an_error() {
    let fixture = generate_shared_kernel();
    let [without_stalls, with_stalls] = [None, Some(1)].map(|stall_seed| {
        let options = Options { max_idle_cycles: Some(100), stall_seed, ..Options::default() };
        fixture.open_accelerator(Backend::Sim, options)
    });
    let expected_errors = [
        (IGNORED_READY_ID, "violation: the kernel changed the payload of out_s_chars before"),
        (COMMAND_PULSE_ID, "the kernel withdrew out_s_cmd_valid before out_s_cmd_ready"),
    ];
    for (bug_id, fragment) in expected_errors {
        // Without backpressure these streams are always ready, so the bug has no effect.
        assert_copies_input(&without_stalls, bug_id);
        // The stalls are random, so a single launch may miss the bug.
        let job = create_job(&with_stalls, bug_id);
        assert_fails((0..24).try_for_each(|_| try_run_job(&with_stalls, &job).map(drop)), fragment);
    }
}

#[test]
fn harmless_violations_are_warnings() {
    let fixture = generate_kernel([]);
    fixture.set_assignment("out_n_count", "\"11\"");
    fixture.set_assignment("in_n_unl_ready", "'U'");
    fixture.set_assignment("out_s_chars_valid", "in_s_chars_valid and noise(0)");
    fixture.set_assignment("in_s_chars_ready", "out_s_chars_ready and noise(0)");
    let output = run_command(&fixture, "--sim-stall-seed 1").assert_success();
    let warnings = [
        "out_n_count exceeds the 2 lanes",
        "in_n_unl_ready is undefined",
        "the kernel withdrew out_s_chars_valid before out_s_chars_ready was set (cycle",
    ];
    for warning in warnings {
        let expected = format!("warning: stream protocol violation: {warning}");
        assert!(output.stderr.contains(&expected), "expected {expected:?} in: {}", output.stderr);
    }
    assert_eq!(output.stderr.lines().count(), warnings.len(), "{}", output.stderr);
    let rows = (1..=ROW_COUNT).map(|number| format!("{{\"n\":{number},\"s\":\"abc\"}}\n"));
    assert!(output.stdout.starts_with(String::from_iter(rows).as_bytes()));
}
