//! Checks the area and clock frequency of kernels with default settings. With `--nocapture`, prints
//! the tables in the docs. Place and route takes minutes, so those tests are ignored by default.

use fletchgen::build::{Build, BuildScope, Resources, Target};
use fletchgen::workload::PATTERN_A;

use crate::patterns::{EMAIL_ADDRESS, FIVE_WORDS, TWO_WORDS};
use crate::support::fixture::KernelFixture;

/// The name and regex of each benchmark pattern, and the highest throughput that vhdre reaches on
/// it in the same flow, in MB/s per LUT4.
const VHDRE_BASELINES: [(&str, &str, f64); 4] = [
    ("A", PATTERN_A, 1.55),
    ("B", TWO_WORDS, 4.24),
    ("C", EMAIL_ADDRESS, 3.93),
    ("D", FIVE_WORDS, 2.35),
];

/// Patterns for which the generator has not been tuned.
const UNTUNED_PATTERNS: [&str; 10] = [
    r"timeout after [0-9]+ ?ms",
    r"(?i)select .* from .* where",
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T",
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"\.(png|jpe?g|gif)$",
    r"[а-яё]+ов",
    r"\p{Greek}{3}",
    r"Android.{0,40}Mobile",
    r"x(ab|c+d)*y",
    r"https?://([a-z]+\.)+(com|org)",
];

fn synthesize_regex(regex: &str, target: Target, scope: BuildScope) -> Resources {
    let fixture = KernelFixture::from_regex(regex);
    assert_eq!(fixture.design.bytes_per_cycle(), 64);
    Build::new(fixture.directory.path(), target).unwrap().synthesize(scope).unwrap()
}

/// Places and routes the matcher. Prints and returns its frequency in MHz and its throughput in
/// MB/s per LUT4.
fn route_matcher(name: &str, regex: &str) -> (f64, f64) {
    let Resources { luts: lut_count, fmax_mhz, .. } =
        synthesize_regex(regex, Target::Ecp5Ooc, BuildScope::Matcher);
    let mhz = fmax_mhz.unwrap();
    let throughput_per_lut = 64.0 * mhz / lut_count as f64;
    println!("| {name} | {lut_count} | {mhz:.0} | {:.1} | {throughput_per_lut:.2} |", 0.064 * mhz);
    (mhz, throughput_per_lut)
}

#[test]
fn pattern_a_kernel_is_within_area_budget_on_ultrascale() {
    let resources = synthesize_regex(PATTERN_A, Target::XcupEstimate, BuildScope::Kernel);
    println!("{resources}");
    assert!(
        resources.luts <= 8000 && resources.block_rams <= 32 && resources.logic_levels <= 5,
        "{resources}"
    );
}

/// Yosys takes 15 minutes and 5 GB of memory.
#[test]
#[ignore = "slow: make test-long"]
fn loadable_kernel_is_within_area_budget() {
    let fixture = KernelFixture::with_default_banks(PATTERN_A);
    let build = Build::new(fixture.directory.path(), Target::XcupEstimate).unwrap();
    let resources = build.synthesize(BuildScope::Kernel).unwrap();
    println!("{resources}");
    assert!(resources.luts <= 60_000 && resources.block_rams <= 200 && resources.logic_levels <= 5);
}

#[test]
#[ignore = "slow: make test-long"]
fn matchers_reach_twice_vhdre_throughput_per_lut() {
    for (name, regex, vhdre_throughput_per_lut) in VHDRE_BASELINES {
        let (mhz, throughput_per_lut) = route_matcher(name, regex);
        assert!(mhz >= 180.0 && throughput_per_lut >= 2.0 * vhdre_throughput_per_lut, "{name}");
    }
}

#[test]
#[ignore = "slow: make test-long"]
fn kernels_reach_125_mhz_on_ecp5() {
    for (name, regex, _) in VHDRE_BASELINES {
        let resources = synthesize_regex(regex, Target::Ecp5Ooc, BuildScope::Kernel);
        println!("{name}: {resources}");
        assert!(resources.fmax_mhz >= Some(125.0), "{name}");
    }
}

#[test]
#[ignore = "slow: make test-long"]
fn untuned_matchers_reach_125_mhz_on_ecp5() {
    let slow_patterns: Vec<_> = UNTUNED_PATTERNS
        .into_iter()
        .filter(|regex| route_matcher(&format!("`{regex}`"), regex).0 < 125.0)
        .collect();
    assert!(slow_patterns.is_empty(), "{slow_patterns:?}");
}
