//! A pass-through kernel returns its input batches unchanged.

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Fields};
use fastrand::Rng;
use fletchgen::{Backend, CustomKernel};
use fletchgen_runtime::custom::Accelerator;
use fletchgen_test_support::random::choose_element;
use fletchgen_test_support::select_test_size;

use crate::fixture::{
    CustomKernelFixture, add_metadata, create_copy_kernel, create_stall_options, run_job,
};
use crate::random;

pub fn generate_batch(rng: &mut Rng, fields: &Fields, row_count: usize) -> RecordBatch {
    let columns =
        fields.iter().map(|field| (field.name(), random::generate_array(rng, field, row_count)));
    RecordBatch::try_from_iter(columns).unwrap()
}

/// For each of `row_counts`, passes a range of a random batch through the kernel and compares the
/// output with the input.
fn check_round_trip(
    rng: &mut Rng,
    accelerator: &Accelerator,
    fields: &Fields,
    row_counts: &[usize],
) {
    for &row_count in row_counts {
        let batch = generate_batch(rng, fields, row_count);
        let first_row = *choose_element(rng, &[0, row_count / 3]);
        let end_row = *choose_element(rng, &[row_count, row_count - row_count / 5]);
        let report = run_job(
            accelerator,
            accelerator
                .job()
                .queue("in", &batch)
                .unwrap()
                .set_range("in", first_row..end_row)
                .unwrap(),
        );
        let output = report.batch("out").unwrap();
        assert_eq!(output.schema().fields(), fields);
        for (actual, expected) in
            output.columns().iter().zip(batch.slice(first_row, end_row - first_row).columns())
        {
            assert_eq!(actual, expected, "rows {first_row}..{end_row} of {}", expected.data_type());
        }
    }
}

fn check_random_schema(seed: u64, backend: Backend, column_count: usize, row_counts: &[usize]) {
    let rng = &mut Rng::with_seed(seed);
    let fields: Fields = ["a", "b", "c"][..column_count]
        .iter()
        .map(|name| random::generate_field(rng, name, 3))
        .collect();
    let bus_width = *choose_element(rng, &[32, 64, 128, 512]);
    println!("seed {seed}, {bus_width} bits: {}", DataType::Struct(fields.clone()));
    let fixture = CustomKernelFixture::new_pass_through(
        &CustomKernel { bus_width: Some(bus_width), ..create_copy_kernel(fields.clone()) },
        rng.u8(..4) > 0,
    );
    check_round_trip(
        rng,
        &fixture.open_accelerator(backend, create_stall_options(seed)),
        &fields,
        row_counts,
    );
}

#[test]
fn random_schemas_round_trip_in_ghdl() {
    (0..select_test_size(10, 300))
        .for_each(|seed| check_random_schema(seed, Backend::Ghdl, 1, &[25, 0, 1]));
}

#[test]
#[ignore = "slow: make test-long"]
fn random_schemas_round_trip_in_verilator() {
    let row_counts = [0, 1, 2, 7, 64, 65, 300, 1500];
    (1000..1000 + select_test_size(2, 30))
        .for_each(|seed| check_random_schema(seed, Backend::Sim, 3, &row_counts.repeat(3)));
}

#[test]
fn every_fixed_width_type_round_trips() {
    let rng = &mut Rng::with_seed(1);
    let create_field = |(index, data_type)| {
        add_metadata(
            Field::new(format!("f{index}"), data_type, false),
            "fletcher_epc",
            1 << (index % 3),
        )
    };
    let fields: Fields =
        random::list_fixed_width_types().into_iter().enumerate().map(create_field).collect();
    let fixture = CustomKernelFixture::new_pass_through(
        &CustomKernel { bus_width: Some(64), ..create_copy_kernel(fields.clone()) },
        false,
    );
    check_round_trip(
        rng,
        &fixture.open_accelerator(Backend::Ghdl, create_stall_options(1)),
        &fields,
        &[11],
    );
}

#[test]
fn field_names_invalid_in_vhdl_round_trip() {
    let names = ["a", "A", "a_valid", "a b", "2nd", "π", "", "x\n-- \"y\"", "firstidx", "signal"];
    let mut fields: Vec<_> =
        names.iter().map(|name| Field::new(*name, DataType::UInt8, false)).collect();
    let members = ["ready", "Ready", "last"].map(|name| Field::new(name, DataType::Boolean, false));
    fields.push(Field::new_struct("s", members.to_vec(), false));
    let fields = Fields::from(fields);
    let fixture = CustomKernelFixture::new_pass_through(
        &CustomKernel { bus_width: Some(32), ..create_copy_kernel(fields.clone()) },
        false,
    );
    check_round_trip(
        &mut Rng::with_seed(2),
        &fixture.open_accelerator(Backend::Ghdl, create_stall_options(2)),
        &fields,
        &[9],
    );
}

/// Issues one command per row, and queues each command while the previous one is in progress.
#[test]
fn successive_commands_append_to_output() {
    let rng = &mut Rng::with_seed(3);
    let fields =
        Fields::from(vec![Field::new_list("v", Field::new("item", DataType::Boolean, true), true)]);
    let fixture = CustomKernelFixture::new_pass_through(
        &CustomKernel { bus_width: Some(32), ..create_copy_kernel(fields.clone()) },
        true,
    );
    fixture.replace_in_source(
        "  signal noise",
        "  signal in_row, out_row, unlock_count : unsigned(31 downto 0);\n  signal noise",
    );
    let mut counters = String::new();
    for batch_name in ["in", "out"] {
        fixture.set_assignment(
            &format!("{batch_name}_v_cmd_valid"),
            &format!("is_started when {batch_name}_row < unsigned(in_lastidx) else '0'"),
        );
        fixture.set_assignment(
            &format!("{batch_name}_v_cmd_firstIdx"),
            &format!("std_logic_vector({batch_name}_row)"),
        );
        fixture.set_assignment(
            &format!("{batch_name}_v_cmd_lastIdx"),
            &format!("std_logic_vector({batch_name}_row + 1)"),
        );
        counters += &format!(
            "{batch_name}_row <= unsigned(in_firstidx) when kcd_reset else {batch_name}_row + ({batch_name}_v_cmd_valid and {batch_name}_v_cmd_ready);\n"
        );
    }
    counters += "unlock_count <= unsigned(in_firstidx) when kcd_reset \
        else unlock_count + out_v_unl_valid;\n";
    fixture.replace_in_source("      if start = '1' or", &(counters + "      if start = '1' or"));
    fixture.set_assignment("done", "'1' when unlock_count = unsigned(in_lastidx) else '0'");
    check_round_trip(
        rng,
        &fixture.open_accelerator(Backend::Ghdl, create_stall_options(3)),
        &fields,
        &[30, 21],
    );
}
