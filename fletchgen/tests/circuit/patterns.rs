//! Checks the results of every kind of pattern in a complete kernel, under random stalls.

use fastrand::Rng;
use fletchgen::workload::PATTERN_A;
use fletchgen::{Backend, Design, Settings};
use fletchgen_runtime::{Query, Subject};
use fletchgen_test_support::columns::Layout;
use fletchgen_test_support::{Case, external, load_corpus, random, select_test_size};

use crate::support::fixture::{KernelFixture, SIMULATORS, SampleColumn, create_stall_options};

pub const TWO_WORDS: &str = ".*Taxi.*Taxi.*";
pub const EMAIL_ADDRESS: &str = r".*[a-zA-Z0-9._]+@[a-zA-Z0-9.]+\.[a-z][a-z]+.*";
pub const FIVE_WORDS: &str = ".*(ERROR|FATAL|panic|timeout|refused).*";

/// Returns settings whose LUT limit allows many patterns at the full bus width.
fn create_large_settings() -> Settings {
    Settings { max_luts: 1_000_000, ..Settings::default() }
}

fn check_regex(regex: &str) {
    let fixture = KernelFixture::from_regex(regex);
    assert_eq!(fixture.design.bytes_per_cycle(), 64);
    for (backend, (seed_count, row_count)) in SIMULATORS.iter().zip([(8, 3000), (2, 200)]) {
        for seed in 0..seed_count {
            let layout = Layout::ALL[seed / 2 % 2];
            let sample = SampleColumn::new(
                &mut Rng::with_seed(seed as u64),
                regex,
                Subject::Text,
                layout,
                row_count,
            );
            assert!(
                sample.expected.contains(&Some(true)) && sample.expected.contains(&Some(false))
            );
            sample.assert_selection(
                &fixture.open_filter(backend, create_stall_options(seed as u64)),
                seed,
            );
        }
    }
}

#[test]
fn kernel_matches_pattern_a() {
    check_regex(PATTERN_A);
}

/// One kernel covers the three benchmark patterns whose separate kernels are slow to compile.
#[test]
fn kernel_matches_other_benchmark_patterns() {
    let rng = &mut Rng::with_seed(1);
    let cases = [TWO_WORDS, EMAIL_ADDRESS, FIVE_WORDS].map(|regex| {
        let rows = random::generate_rows(rng, regex, Subject::Text, 200);
        Case::from_regex_crate(regex, Subject::Text, rows)
    });
    check_in_groups(cases.into(), 3, &[Backend::Ghdl], &Settings::default());
}

#[test]
#[ignore = "slow: make test-long"]
fn kernel_matches_two_words_in_sequence() {
    check_regex(TWO_WORDS);
}

#[test]
#[ignore = "slow: make test-long"]
fn kernel_matches_email_address() {
    check_regex(EMAIL_ADDRESS);
}

#[test]
#[ignore = "slow: make test-long"]
fn kernel_matches_alternation_of_five_words() {
    check_regex(FIVE_WORDS);
}

/// Checks `cases` in kernels with up to `cases_per_kernel` outputs. Text and binary cases use
/// separate kernels.
fn check_in_groups(
    cases: Vec<Case>,
    cases_per_kernel: usize,
    backends: &[Backend],
    settings: &Settings,
) {
    let (text_cases, binary_cases): (Vec<_>, Vec<_>) =
        cases.into_iter().partition(|case| case.subject == Subject::Text);
    for (seed, group) in
        (0..).zip(text_cases.chunks(cases_per_kernel).chain(binary_cases.chunks(cases_per_kernel)))
    {
        let fixture = KernelFixture::from_cases(group, settings.clone());
        backends.iter().for_each(|backend| fixture.check_cases(backend, seed, group));
    }
}

/// Generates random cases whose matcher runs at the full bus width and needs fewer than `lut_limit`
/// LUTs. Larger matchers are slow to simulate.
fn generate_random_cases(
    subject: Subject,
    row_count: usize,
    lut_limit: u64,
) -> impl Iterator<Item = Case> {
    (0..).map(move |seed| random::generate_case(seed, subject, row_count)).filter(move |case| {
        let design =
            Design::new(Query::any_of([case.pattern.clone()], case.subject), Settings::default());
        design.is_ok_and(|design| {
            design.bytes_per_cycle() == 64 && design.matchers()[0].estimated_luts() < lut_limit
        })
    })
}

#[test]
fn random_patterns_match_in_both_simulators() {
    let cases = [Subject::Text, Subject::Binary].into_iter().flat_map(|subject| {
        generate_random_cases(subject, 25, 25_000).take(select_test_size(6, 12) as usize)
    });
    check_in_groups(cases.collect(), 12, &SIMULATORS, &create_large_settings());
}

/// Checks each pattern on the rows of every pattern in its kernel. An extended run checks more than
/// a million (pattern, row) pairs.
#[test]
#[ignore = "slow: make test-long"]
fn random_patterns_match_on_shared_rows() {
    const CASES_PER_KERNEL: usize = 12;
    // Verilator takes a minute per large Unicode table, so the corpus test covers those in GHDL.
    const MAX_LUTS: u64 = 6000;
    let (kernel_count, mut pair_count) = (select_test_size(1, 4) as usize, 0);
    for subject in [Subject::Text, Subject::Binary] {
        let cases: Vec<_> = generate_random_cases(subject, 1000, MAX_LUTS)
            .take(kernel_count * CASES_PER_KERNEL)
            .collect();
        for (seed, group) in (0..).zip(cases.chunks(CASES_PER_KERNEL)) {
            let rows: Vec<_> = group.iter().flat_map(|case| case.rows.clone()).collect();
            let create_shared_case =
                |case: &Case| Case::from_regex_crate(&case.pattern.text, subject, rows.clone());
            let group: Vec<_> = group.iter().map(create_shared_case).collect();
            KernelFixture::from_cases(&group, create_large_settings()).check_cases_on_shared_rows(
                &Backend::Sim,
                seed,
                &group,
            );
            pair_count += group.len() * rows.len();
        }
    }
    println!("simulated {pair_count} (pattern, row) pairs");
}

#[test]
fn kernel_matches_corpus() {
    check_in_groups(
        load_corpus(),
        100,
        &SIMULATORS[select_test_size(1, 0) as usize..],
        &create_large_settings(),
    );
}

#[test]
#[ignore = "needs FLETCHGEN_CASES"]
fn kernel_matches_external_cases() {
    let mut external = external::load().expect("FLETCHGEN_CASES is not set");
    Rng::with_seed(1).shuffle(&mut external.cases);
    external.cases.truncate(select_test_size(80, u64::MAX) as usize);
    println!(
        "simulating {} external cases; {} patterns are unsupported",
        external.cases.len(),
        external.unsupported.len()
    );
    check_in_groups(external.cases, 100, &[Backend::Ghdl], &create_large_settings());
}

#[test]
#[ignore = "slow, and needs FLETCHGEN_CASES: make test-long"]
fn slow_kernel_matches_external_user_agents() {
    let mut external = external::load().expect("FLETCHGEN_CASES is not set");
    let widths = external.user_agents.iter().map(|case| {
        Design::new(Query::any_of([case.pattern.clone()], Subject::Text), Settings::default())
            .unwrap()
            .bytes_per_cycle()
    });
    let (full_width_count, pattern_count) =
        (widths.filter(|&width_bytes| width_bytes == 64).count(), external.user_agents.len());
    println!(
        "{full_width_count} of {pattern_count} user-agent patterns process 64 bytes per cycle"
    );
    assert!(full_width_count * 100 >= pattern_count * 95);

    Rng::with_seed(1).shuffle(&mut external.user_agents);
    external.user_agents.truncate(select_test_size(20, u64::MAX) as usize);
    for (seed, group) in (0..).zip(external.user_agents.chunks(select_test_size(20, 44) as usize)) {
        let fixture = KernelFixture::from_cases(group, create_large_settings());
        for backend in &SIMULATORS[usize::from(seed > 0)..] {
            fixture.check_cases_on_shared_rows(backend, seed, group);
        }
    }
}
