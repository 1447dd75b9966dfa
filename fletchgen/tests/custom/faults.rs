//! An invalid batch, a faulty kernel and a bus failure each return an error, and the next job
//! succeeds.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, Int32Array, RecordBatch, StringArray, StructArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::{DataType, Field};
use fletchgen::{Backend, CustomKernel};
use fletchgen_runtime::custom::{Accelerator, Job};
use fletchgen_sim::{InjectedFault, Options};

use crate::fixture::{
    CustomKernelFixture, assert_fails, create_copy_kernel, create_stall_options, run_job,
    try_run_job,
};
use crate::support::{create_record_batch, create_string_array};

/// Generates a copy kernel whose control register selects one of eight protocol violations, or none
/// if it is 0.
fn generate_faulty_kernel() -> CustomKernelFixture {
    let fields =
        vec![Field::new("n", DataType::Int32, false), Field::new("s", DataType::Utf8, true)];
    let kernel = CustomKernel {
        registers: vec!["c:4:violation".into()],
        bus_width: Some(64),
        ..create_copy_kernel(fields)
    };
    let fixture = CustomKernelFixture::new_pass_through(&kernel, false);
    let violations = [
        ("in_n_cmd_lastIdx", "in_lastidx", "std_logic_vector(unsigned(in_lastidx) + 1)"),
        ("in_s_cmd_firstIdx", "in_firstidx", "x\"7fffffff\""),
        ("out_s_chars", "in_s_chars", "x\"ff\""),
        ("out_n_dvalid", "in_n_dvalid", "in_n_dvalid and not in_n_last"),
        ("out_s_length", "in_s_length", "x\"00000001\""),
        ("out_s_last", "in_s_last", "'0'"),
        ("out_n_cmd_valid", "is_command_pending(2)", "is_started"),
        ("in_n_cmd_valid", "is_command_pending(0)", "'0'"),
    ];
    for (violation_id, (port, correct_value, faulty_value)) in (1..).zip(violations) {
        fixture.set_assignment(
            port,
            &format!(
                "{faulty_value} when unsigned(violation) = {violation_id} else {correct_value}"
            ),
        );
    }
    fixture.set_assignment(
        "in_s_chars_ready",
        "'1' when unsigned(violation) = 5 and is_unlock_pending(3) = '0' else out_s_chars_ready",
    );
    fixture.set_assignment("done", "is_started and not (is_unlock_pending(0) or is_unlock_pending(1)) when unsigned(violation) = 6 else is_started and not busy");
    fixture
}

fn create_input(row_count: i32) -> RecordBatch {
    let texts: Vec<_> = (0..row_count).map(|row| format!("row {row}")).collect();
    create_record_batch([
        ("s", create_string_array(texts.iter().map(String::as_str))),
        ("n", Arc::new(Int32Array::from_iter_values(0..row_count))),
    ])
}

fn create_job(accelerator: &Accelerator, row_count: i32) -> Job {
    accelerator.job().queue("in", &create_input(row_count)).unwrap().clone()
}

#[track_caller]
fn assert_copies_input(accelerator: &Accelerator, job: &Job, row_count: i32) {
    let (actual, expected) =
        (run_job(accelerator, job).batch("out").unwrap().clone(), create_input(row_count));
    assert_eq!([&actual["n"], &actual["s"]], [&expected["n"], &expected["s"]]);
}

#[test]
fn kernel_protocol_violations_are_reported() {
    let accelerator =
        generate_faulty_kernel().open_accelerator(Backend::Sim, create_stall_options(1));
    let expected_errors = [
        r#"requested rows of "in.n" that are outside the batch"#,
        r#"requested rows of "in.s""#,
        "UTF8",
        r#""out.n" has 299 rows, but "out.s" has 300"#,
        r#""out.s.chars" has"#,
        r#"has not completed its command to "out.s""#,
        r#"command to "out.n" does not start at the end"#,
    ];
    for (violation_id, fragment) in (1..).zip(expected_errors) {
        assert_fails(
            try_run_job(
                &accelerator,
                create_job(&accelerator, 300).set_register("violation", violation_id).unwrap(),
            ),
            fragment,
        );
        assert_copies_input(&accelerator, &create_job(&accelerator, 77), 77);
    }

    let hanging_job = accelerator
        .start(create_job(&accelerator, 5).set_register("violation", 8).unwrap())
        .unwrap();
    assert_fails(hanging_job.wait(Duration::from_millis(200)), "timed out");
    assert_copies_input(&accelerator, &create_job(&accelerator, 5), 5);
}

/// The simulator fails any launch that writes outside its buffers.
#[test]
fn undersized_output_buffer_is_reported() {
    let accelerator =
        generate_faulty_kernel().open_accelerator(Backend::Sim, create_stall_options(2));
    let string_bytes = 10 * 5 + 90 * 6;
    for (output, required_count) in [("out", 100), ("out.s.chars", string_bytes)] {
        for capacity in [0, required_count - 1] {
            let result = try_run_job(
                &accelerator,
                create_job(&accelerator, 100).set_capacity(output, capacity).unwrap(),
            );
            assert_fails(
                result,
                &format!(
                    "{output:?} is too small: the kernel wrote {required_count} elements, but its capacity is {capacity}"
                ),
            );
        }
        assert_copies_input(
            &accelerator,
            create_job(&accelerator, 100).set_capacity(output, required_count).unwrap(),
            100,
        );
    }
    assert_fails(accelerator.job().set_capacity("out.s", 1), r#"it has ["out", "out.s.chars"]"#);
}

#[test]
fn bus_faults_are_reported() {
    let faults = [
        (InjectedFault::ReadError(40), "error response to a read"),
        (InjectedFault::WriteError(3), "error response to a write"),
        (InjectedFault::Stop(400), "the host stopped the kernel"),
        (InjectedFault::Reset(400), "went idle without finishing"),
    ];
    let fault_schedule = faults.iter().flat_map(|&(fault, _)| [Some(fault), None]).collect();
    let accelerator = generate_faulty_kernel().open_accelerator(
        Backend::Sim,
        Options { injected_faults: fault_schedule, ..create_stall_options(3) },
    );
    for (_, fragment) in faults {
        assert_fails(try_run_job(&accelerator, &create_job(&accelerator, 500)), fragment);
        assert_copies_input(&accelerator, &create_job(&accelerator, 500), 500);
    }
}

#[test]
fn concurrent_jobs_return_their_own_results() {
    let accelerator = generate_faulty_kernel().open_accelerator(Backend::Sim, Options::default());
    let handles: Vec<_> = (0..6)
        .map(|index| accelerator.start(&create_job(&accelerator, index * 50)).unwrap())
        .collect();
    let row_counts = handles.into_iter().map(|handle| {
        handle.wait(Duration::from_secs(600)).unwrap().batch("out").unwrap().num_rows()
    });
    assert!(row_counts.eq((0..6).map(|index| index * 50)));
}

#[test]
fn job_incompatible_with_kernel_is_rejected() {
    let mut job = Job::new(&generate_faulty_kernel().generated.manifest).unwrap();
    assert_fails(job.validate(), r#"no batch is queued for "in""#);
    let mismatched_batch =
        create_record_batch([("n", create_string_array(["1"])), ("t", create_string_array(["a"]))]);
    assert_fails(
        job.queue("in", &mismatched_batch),
        r#""n" is Utf8, but the kernel expects Int32"#,
    );
    assert_fails(
        job.queue("in", &mismatched_batch),
        r#""s" of type Utf8 is missing; the fields are ["n", "t"]"#,
    );
    assert_fails(job.queue("out", &create_input(1)), r#"no batch to read "out"; it has ["in"]"#);

    let create_int_array =
        |values: Vec<Option<i32>>| Arc::new(Int32Array::from(values)) as ArrayRef;
    assert_fails(
        job.queue(
            "in",
            &create_record_batch([
                ("n", create_int_array(vec![None])),
                ("s", create_string_array(["a"])),
            ]),
        ),
        r#""in.n" has nulls"#,
    );
    // SAFETY: the offsets decrease, but the array is only passed to the job, which validates them
    // and reads no value.
    let corrupt_array = unsafe {
        StringArray::new_unchecked(
            OffsetBuffer::new_unchecked(vec![0, 3, 2].into()),
            Buffer::from(b"abc"),
            None,
        )
    };
    let corrupt_batch = create_record_batch([
        ("n", create_int_array(vec![Some(1); 2])),
        ("s", Arc::new(corrupt_array)),
    ]);
    assert_fails(job.queue("in", &corrupt_batch), r#""in.s" is corrupt"#);

    job.queue("in", &create_input(3)).unwrap().set_range("in", 1..4).unwrap();
    assert_fails(job.validate(), r#"the range 1..4 exceeds the 3 rows of "in""#);
    assert_fails(
        job.set_register("violation", 16),
        "16 is out of range for the 4-bit register violation",
    );
    assert_fails(job.set_register("violation", -9), "is out of range");
    assert_fails(job.set_register("violaton", 1), r#"it has ["violation"]"#);
}

#[test]
fn non_nullable_member_may_be_null_only_under_null_struct() {
    let member = Field::new("x", DataType::Int32, false);
    let fixture = CustomKernelFixture::new(&create_copy_kernel(vec![Field::new_struct(
        "p",
        vec![member.clone()],
        true,
    )]));
    let add_struct_batch = |is_valid: [bool; 2]| {
        let members = vec![Arc::new(Int32Array::from(vec![Some(1), None])) as _];
        let structs = StructArray::new(
            vec![member.clone().with_nullable(true)].into(),
            members,
            Some(is_valid.to_vec().into()),
        );
        Job::new(&fixture.generated.manifest)
            .unwrap()
            .queue("in", &create_record_batch([("p", Arc::new(structs) as _)]))
            .map(drop)
    };
    add_struct_batch([true, false]).unwrap();
    assert_fails(add_struct_batch([false, true]), r#""in.p.x" has nulls"#);
}
