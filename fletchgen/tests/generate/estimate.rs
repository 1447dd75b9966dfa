//! The back end choice and the speedup that `explain` predicts on a machine with no card.

use crate::fixture::{create_fletchgen_command, create_log_directory, run_fletchgen};
use crate::support::{TestDirectory, capture_output};

fn run_explain(directory: &TestDirectory, flags: &str) -> String {
    let mut explain_command = create_fletchgen_command(directory, &format!("explain {flags}"), &[]);
    explain_command.env_remove("XILINX_XRT");
    capture_output(&mut explain_command).into_text()
}

#[track_caller]
fn assert_contains_lines(report: &str, lines: &[&str]) {
    lines.iter().for_each(|line| assert!(report.contains(line), "{line:?} in {report}"));
}

#[test]
fn explain_reports_choice_break_even_size_and_speedup() {
    // A card has 12 times the CPU's throughput, so the speedups are
    // 1 / (0.5 + 0.5 / 12) and 1 / (0.5 + 0.5 / 48).
    let report = run_explain(
        &create_log_directory(),
        "--regex a+b --cpu-rate 1 --filter-share 0.5 --devices 1,4",
    );
    let lines = [
        "choice  cpu",
        "reason  there is no card",
        "1.85x with 1, 1.96x with 4",
        "matches exactly\n",
    ];
    assert_contains_lines(&report, &lines);
    // A launch has 62 microseconds of latency, and then takes 0.15 ns per byte instead of 1 ns.
    assert_contains_lines(&report, &["break-even  batches of 7"]);

    let report = run_explain(
        &create_log_directory(),
        r"--regex \bx --cpu-rate 20 --devices 1 --filter-share 1",
    );
    assert_contains_lines(
        &report,
        &["the CPU is faster at every batch size", "0.60x with 1", "matches a superset"],
    );
}

#[test]
fn explain_measures_cpu_throughput_on_the_sample_file() {
    let directory = create_log_directory();
    assert_contains_lines(
        &run_explain(&directory, "--regex a --sample logs.parquet --column line"),
        &["measured on logs.parquet"],
    );
    run_fletchgen(&directory, "explain --regex a --sample logs.parquet", &[])
        .assert_usage_error(&["specify --column"]);
    run_fletchgen(&directory, "explain --regex a --filter-share 90", &[])
        .assert_usage_error(&["from 0 to 1"]);
}
