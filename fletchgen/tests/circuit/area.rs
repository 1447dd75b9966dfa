//! Compares the estimated LUT count of a matcher with the count that Yosys reports. With
//! `--nocapture`, prints both.

use fletchgen::build::{Build, BuildScope, Target};
use fletchgen::workload::PATTERN_A;
use fletchgen::{Design, Settings};
use fletchgen_runtime::{Pattern, Query, Subject};
use fletchgen_test_support::{external, random, select_test_size};

use crate::support::fixture::KernelFixture;

fn check_lut_estimates(configurations: impl IntoIterator<Item = (String, u32)>) {
    let mut failed_regexes = Vec::new();
    for (regex, bus_width) in configurations {
        let fixture = KernelFixture::new(
            Query::any_of([Pattern::regex(&regex)], Subject::Text),
            Settings { bus_width, ..Settings::default() },
        );
        let estimated_count = fixture.design.matchers()[0].estimated_luts();
        let resources = Build::new(fixture.directory.path(), Target::XcupEstimate)
            .unwrap()
            .synthesize(BuildScope::Matcher)
            .unwrap();
        let error_percent = 100.0 * (estimated_count as f64 / resources.luts as f64 - 1.0);
        println!(
            "{estimated_count:6} LUTs estimated, {:6} actual ({error_percent:+3.0}%), {} levels, at {bus_width} bits: {regex}",
            resources.luts, resources.logic_levels
        );
        failed_regexes
            .extend((error_percent.abs() > 25.0 || resources.logic_levels > 5).then_some(regex));
    }
    assert!(
        failed_regexes.is_empty(),
        "the estimate differs by more than 25%, or the logic depth exceeds 5 LUTs: {failed_regexes:?}"
    );
}

fn check_block_kinds(regexes: &[&str]) {
    let bus_width = select_test_size(128, 512) as u32;
    check_lut_estimates(regexes.iter().map(|&regex| (regex.to_owned(), bus_width)));
}

#[test]
fn lut_estimate_is_accurate_for_literals_and_loops() {
    check_block_kinds(&[PATTERN_A, "^(ab|c+d)*$"]);
}

#[test]
#[ignore = "slow: make test-long"]
fn lut_estimate_is_accurate_for_counters_and_unicode_tables() {
    check_block_kinds(&["a.{0,200}b", r"x\d"]);
}

#[test]
#[ignore = "slow: make test-long"]
fn lut_estimate_is_accurate_for_random_patterns() {
    let regexes = (0..)
        .map(|seed| random::generate_regex(&mut fastrand::Rng::with_seed(seed), Subject::Text));
    // Skip large matchers, which take Yosys minutes, and constant ones, which have no LUTs.
    let medium_regexes = regexes.filter(|regex| {
        let design =
            Design::new(Query::any_of([Pattern::regex(regex)], Subject::Text), Settings::default())
                .unwrap();
        design.bytes_per_cycle() == 64
            && (1..select_test_size(8000, 25_000)).contains(&design.matchers()[0].estimated_luts())
    });
    check_lut_estimates(
        medium_regexes
            .take(select_test_size(4, 24) as usize)
            .zip([64, 128, 64, select_test_size(128, 512) as u32].into_iter().cycle()),
    );
}

#[test]
#[ignore = "slow, and needs FLETCHGEN_CASES: make test-long"]
fn slow_lut_estimate_is_accurate_for_external_user_agents() {
    let external = external::load().expect("FLETCHGEN_CASES is not set");
    // At the full bus width, Yosys takes minutes to synthesize the Unicode tables of these
    // patterns.
    let sample = fastrand::Rng::with_seed(2)
        .choose_multiple(external.user_agents, select_test_size(2, 12) as usize);
    check_lut_estimates(
        sample.into_iter().map(|case| (case.pattern.text, select_test_size(32, 64) as u32)),
    );
}
