//! Kernels with non-default bus widths, and with several columns and outputs.

use arrow_array::RecordBatch;
use fastrand::Rng;
use fletchgen::{Backend, Settings};
use fletchgen_runtime::kernel::Control;
use fletchgen_runtime::{Format, Pattern, Predicate, Query, Subject};
use fletchgen_test_support::columns::Layout;
use fletchgen_test_support::select_test_size;

use crate::support::fixture::{KernelFixture, SIMULATORS, SampleColumn, create_stall_options};

/// Exercises a strided repetition, a counter, a Unicode table and a general loop.
const REGEX: &str = r"^(abc)*.{0,9}\d(x|y+z)*$";

fn check_kernel(settings: Settings, backends: &[Backend]) -> KernelFixture {
    let fixture =
        KernelFixture::new(Query::any_of([Pattern::regex(REGEX)], Subject::Text), settings);
    for backend in backends {
        for variant_index in 0..if *backend == Backend::Sim { 24 } else { 2 } {
            let (seed, layout) = (variant_index as u64, Layout::ALL[variant_index % 3 % 2]);
            let sample = SampleColumn::new(
                &mut Rng::with_seed(seed),
                REGEX,
                Subject::Text,
                layout,
                64 + variant_index * 16,
            );
            sample.assert_selection(
                &fixture.open_filter(backend, create_stall_options(seed)),
                variant_index,
            );
        }
    }
    fixture
}

#[test]
fn kernel_matches_on_32_bit_bus() {
    check_kernel(Settings { bus_width: 32, ..Settings::default() }, &SIMULATORS);
}

#[test]
fn kernel_matches_for_each_bus_width_and_rows_per_cycle() {
    let configurations = [(64, 16), (128, 1), (256, 4), (512, 2), (512, 8)];
    for (bus_width, rows_per_cycle) in
        configurations.into_iter().take(select_test_size(4, 5) as usize)
    {
        let settings = Settings { bus_width, rows_per_cycle, ..Settings::default() };
        let fixture = check_kernel(settings, &SIMULATORS[select_test_size(1, 0) as usize..]);
        assert_eq!(fixture.design.bytes_per_cycle(), bus_width / 8);
    }
}

/// These settings produce the smallest and the largest FIFOs relative to a burst.
#[test]
fn kernel_matches_for_extreme_latencies_and_burst_lengths() {
    for (read_latency, burst_beats) in [(1, 8), (1, 256), (8000, 8)] {
        let settings = Settings { bus_width: 32, read_latency, burst_beats, ..Settings::default() };
        check_kernel(settings, &SIMULATORS[select_test_size(1, 0) as usize..]);
    }
}

#[test]
fn lut_limit_narrows_matcher_below_bus_width() {
    let fixture = check_kernel(
        Settings { max_luts: 2000, control: Control::Xrt, ..Settings::default() },
        &SIMULATORS[select_test_size(1, 0) as usize..],
    );
    assert!((2..64).contains(&fixture.design.bytes_per_cycle()));
    assert!(fixture.design.narrowing_reason().unwrap().contains("exceeds the maximum of 2000"));
}

#[test]
fn kernel_matches_at_one_byte_per_cycle() {
    let default_design = fletchgen::Design::new(
        Query::any_of([Pattern::regex(REGEX)], Subject::Text),
        Settings::default(),
    )
    .unwrap();
    let mut settings = Settings {
        max_luts: default_design.matchers()[0].estimated_luts(),
        bus_width: 64,
        ..Settings::default()
    };
    while let Ok(design) = fletchgen::Design::new(default_design.query().clone(), settings.clone())
        && design.bytes_per_cycle() > 1
    {
        settings.max_luts = design.matchers()[0].estimated_luts() - 1;
    }
    assert_eq!(check_kernel(settings, &[Backend::Ghdl]).design.bytes_per_cycle(), 1);
}

#[test]
fn multi_column_predicates_follow_sql_null_semantics() {
    let regexes = ["^a+b?", "[0-9]$", "k.;"];
    let subjects = [Subject::Text, Subject::Binary, Subject::Text];
    let match_column = |column_index: usize| {
        Predicate::matches(column_index.to_string(), Pattern::regex(regexes[column_index]))
    };
    let predicates = [
        Predicate::All(vec![match_column(0), !match_column(1)]),
        !Predicate::Any(vec![match_column(1), match_column(2)]),
        match_column(2),
    ];

    let apply_kleene_or = |left: Option<bool>, right: Option<bool>| {
        if left == Some(true) || right == Some(true) { Some(true) } else { left.and(right) }
    };
    let apply_kleene_not = |operand: Option<bool>| operand.map(|value| !value);
    let (mut fixture, mut loadable) = (None, crate::loadable::generate_small_loadable_kernel(""));
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let row_count = [0, 64, 150, 1000][(seed as usize + 2) % 4];
        let samples = [0, 1, 2].map(|column_index| {
            let layout = Layout::ALL[rng.usize(..4)];
            SampleColumn::new(rng, regexes[column_index], subjects[column_index], layout, row_count)
        });
        let batch =
            RecordBatch::try_from_iter((0..3).rev().map(|column_index| {
                (column_index.to_string(), samples[column_index].column.clone())
            }))
            .unwrap();
        let expected: Vec<_> = (0..row_count)
            .map(|row| samples.each_ref().map(|sample| sample.expected[row]))
            .map(|[first, second, third]| {
                [
                    apply_kleene_not(apply_kleene_or(apply_kleene_not(first), second)),
                    apply_kleene_not(apply_kleene_or(second, third)),
                    third,
                ]
            })
            .collect();
        let find_rows_with_result = |result| {
            (0..)
                .zip(&expected)
                .filter(|(_, row)| {
                    row.iter().copied().reduce(apply_kleene_or) == Some(Some(result))
                })
                .map(|(row_index, _)| row_index)
                .collect::<Vec<u32>>()
        };

        let fixture = fixture.get_or_insert_with(|| {
            let query = Query::new(
                &batch.schema(),
                predicates.clone().map(|predicate| (String::new(), predicate)),
            )
            .unwrap();
            KernelFixture::new(query, Settings { bus_width: 128, ..Settings::default() })
        });
        loadable.query = fixture.query.clone();
        let backends = [Backend::Cpu, if seed == 0 { Backend::Ghdl } else { Backend::Sim }];
        let filters =
            backends.iter().map(|backend| fixture.open_filter(backend, create_stall_options(seed)));
        for filter in
            filters.chain([loadable.open_filter(&Backend::Sim, create_stall_options(seed))])
        {
            let backend = filter.backend();
            for (output_index, mask) in filter.masks(&batch).unwrap().iter().enumerate() {
                assert!(
                    mask.iter().eq(expected.iter().map(|row| row[output_index])),
                    "output {output_index} on {backend}, seed {seed}"
                );
            }
            let format = [Format::Indices, Format::Bitmap][seed as usize / 4 % 2];
            assert_eq!(
                filter.select(&batch, format).unwrap().indices(),
                find_rows_with_result(true)
            );
            assert_eq!(
                filter.select_inverted(&batch, format).unwrap().indices(),
                find_rows_with_result(false)
            );
        }
    }
}
