//! A loadable kernel returns correct results for every pattern, and retains no state from the
//! previous program.

use arrow_array::StringArray;
use fastrand::Rng;
use fletchgen::workload::PATTERN_A;
use fletchgen::{Backend, LoadableDesign, Settings};
use fletchgen_runtime::{Filter, Format, LoadableKernelStats, Pattern, Query, Subject};
use fletchgen_sim::{InjectedFault, Options};
use fletchgen_test_support::columns::Layout;
use fletchgen_test_support::{Case, external, load_corpus, random, select_test_size};

use crate::patterns::{EMAIL_ADDRESS, FIVE_WORDS, TWO_WORDS};
use crate::support::fixture::{
    KernelFixture, REGEX, SIMULATORS, SampleColumn, create_stall_options,
};

/// Generates a loadable kernel with 2 banks and a 64-bit bus. It simulates quickly, and rows span
/// many beats.
pub fn generate_small_loadable_kernel(regex: &str) -> KernelFixture<LoadableDesign> {
    KernelFixture::new_loadable(regex, 2, Settings { bus_width: 64, ..Settings::default() })
}

fn get_load_stats(filter: &Filter) -> LoadableKernelStats {
    filter.device_usage().unwrap().loadable_stats.unwrap()
}

/// Checks `cases` in groups of 8. Each group is one query, so its programs are loaded in sequence
/// on one device.
fn check_in_groups(mut fixture: KernelFixture<LoadableDesign>, cases: Vec<Case>) {
    let (text_cases, binary_cases): (Vec<_>, Vec<_>) =
        cases.into_iter().partition(|case| case.subject == Subject::Text);
    for (seed, group) in (0..).zip(text_cases.chunks(8).chain(binary_cases.chunks(8))) {
        fixture.query =
            Query::each_of(group.iter().map(|case| case.pattern.clone()), group[0].subject);
        fixture.check_cases(&Backend::Sim, seed, group);
    }
}

#[test]
fn benchmark_patterns_load_within_25000_cycles_and_need_no_recheck() {
    for (variant_index, regex) in
        [PATTERN_A, TWO_WORDS, EMAIL_ADDRESS, FIVE_WORDS].into_iter().enumerate()
    {
        let filter = KernelFixture::with_default_banks(regex)
            .open_filter(&Backend::Sim, create_stall_options(variant_index as u64));
        let sample = SampleColumn::new(
            &mut Rng::with_seed(1),
            regex,
            Subject::Text,
            Layout::ALL[variant_index],
            3000,
        );
        sample.assert_selection(&filter, variant_index);
        let initial_stats = get_load_stats(&filter);
        assert!(
            (1..25_000).contains(&initial_stats.load_cycles) && initial_stats.rechecked_rows == 0,
            "{initial_stats:?}"
        );
        sample.assert_selection(&filter, variant_index + 1);
        assert_eq!(
            get_load_stats(&filter),
            initial_stats,
            "a loaded program must not be loaded again"
        );
    }
}

#[test]
fn kernel_matches_corpus_and_random_patterns() {
    let generate_cases = |seeds: std::ops::Range<u64>| {
        let cases = seeds.map(|seed| {
            random::generate_case(seed, [Subject::Text, Subject::Binary][seed as usize % 2], 40)
        });
        Vec::from_iter(cases.filter(|case| case.pattern.parse(case.subject).is_ok()))
    };
    check_in_groups(
        KernelFixture::with_default_banks(REGEX),
        [load_corpus(), generate_cases(0..select_test_size(100, 5000))].concat(),
    );
    check_in_groups(
        generate_small_loadable_kernel(REGEX),
        [load_corpus(), generate_cases(5000..5000 + select_test_size(400, 20_000))].concat(),
    );
}

#[test]
#[ignore = "needs FLETCHGEN_CASES"]
fn kernel_matches_external_cases() {
    let external = external::load().expect("FLETCHGEN_CASES is not set");
    check_in_groups(generate_small_loadable_kernel(REGEX), external.cases);
}

/// A default run samples 20 patterns. The tests of the compiler's interpreter, which is faster,
/// measure these fractions over all patterns.
#[test]
#[ignore = "needs FLETCHGEN_CASES"]
fn external_user_agents_match_with_few_rechecks() {
    let mut external = external::load().expect("FLETCHGEN_CASES is not set");
    Rng::with_seed(1).shuffle(&mut external.user_agents);
    external.user_agents.truncate(select_test_size(20, u64::MAX) as usize);
    let (mut fixture, mut exact_count, mut selective_count) =
        (KernelFixture::with_default_banks(REGEX), 0, 0);
    for case in &external.user_agents {
        fixture.query = Query::any_of([case.pattern.clone()], Subject::Text);
        let filter = fixture.open_filter(&Backend::Sim, Options::default());
        let rows =
            StringArray::from_iter_values(case.rows.iter().map(|row| str::from_utf8(row).unwrap()));
        let selection = filter.select(&rows, Format::Indices).unwrap();
        case.assert_results(&Vec::from_iter(selection.bitmap().iter()));

        let (rechecked_count, match_count) =
            (get_load_stats(&filter).rechecked_rows as usize, selection.selected_count());
        let non_ascii_count = case.rows.iter().filter(|row| !row.is_ascii()).count();
        exact_count += usize::from(
            rechecked_count <= non_ascii_count
                && (rechecked_count == 0 || rechecked_count < match_count),
        );
        selective_count += usize::from(
            rechecked_count.saturating_sub(match_count) * 10 <= case.rows.len() - match_count,
        );
    }
    let pattern_count = external.user_agents.len();
    println!(
        "Of {pattern_count} patterns, {exact_count} had no ASCII row rechecked, and {selective_count} eliminated 90% of the non-matching rows"
    );
    assert!(exact_count * 100 >= pattern_count * 60 && selective_count * 100 >= pattern_count * 95);
}

#[test]
fn every_layout_matches_with_and_without_rechecks() {
    for (regex, is_rechecked) in
        [(REGEX, false), ("^(a[^;я]+é)?$", true), (r"\bx(ab|c+d)*y|^$", true)]
    {
        let fixture = generate_small_loadable_kernel(regex);
        for (backend, seed_count) in SIMULATORS.iter().zip([select_test_size(32, 1000), 1]) {
            for seed in 0..seed_count as usize {
                let filter = fixture.open_filter(
                    backend,
                    Options { memory_bytes: 16_000, ..create_stall_options(seed as u64) },
                );
                let (rng, layout) = (&mut Rng::with_seed(seed as u64), Layout::ALL[seed % 4]);
                let row_count = if *backend == Backend::Sim { 1500 } else { 60 };
                SampleColumn::new(rng, regex, Subject::Text, layout, row_count)
                    .assert_selection(&filter, seed / 4);
                assert_eq!(get_load_stats(&filter).rechecked_rows > 0, is_rechecked, "{regex}");
            }
        }
    }
}

#[test]
fn small_patterns_share_one_launch() {
    let mut fixture = KernelFixture::with_default_banks(REGEX);
    fixture.query = Query::each_of(["ab", "^$", "b+c$", "x|y"].map(Pattern::regex), Subject::Text);
    let filter = fixture.open_filter(&Backend::Sim, Options::default());
    let masks = filter.masks(&StringArray::from(vec!["abbc", "", "y"])).unwrap();
    let rows = Vec::from_iter(masks.iter().map(|mask| Vec::from_iter(mask.values().set_indices())));
    assert_eq!(
        (rows, filter.device_usage().unwrap().launch_count),
        (vec![vec![0], vec![1], vec![0], vec![2]], 1)
    );
}

#[test]
fn failed_program_load_is_repeated_for_next_batch() {
    let fixture = generate_small_loadable_kernel(REGEX);
    let sample =
        SampleColumn::new(&mut Rng::with_seed(1), REGEX, Subject::Text, Layout::Offsets32, 500);
    // Reading the program takes 264 beats and at least 528 cycles.
    let read_errors = (0..270).step_by(9).chain([262, 263]).map(InjectedFault::ReadError);
    let cycle_indices = (0..700).step_by(11);
    for fault in read_errors
        .chain(cycle_indices.clone().map(InjectedFault::Stop))
        .chain(cycle_indices.map(InjectedFault::Reset))
    {
        let filter = fixture.open_filter(
            &Backend::Sim,
            Options { injected_faults: vec![Some(fault)], ..Options::default() },
        );
        assert!(!filter.select(&sample.column, Format::Bitmap).unwrap_err().is_bad_input());
        sample.assert_selection(&filter, 0);
    }
}
