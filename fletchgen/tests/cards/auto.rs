//! The kernel library and the `auto` back end, on fake cards.

use std::fs;
use std::process::Command;

use fletchgen_fake_xrt::{Effect, FakeConfig, Operation, xclbin};
use serde_json::json;

use crate::command::FilterJob;
use crate::harness::{BACKENDS, XrtInstallation, create_fault};
use crate::support::capture_output;
use crate::support::fixture::REGEX;

const ROW_COUNT: usize = 150_000;

/// A fake XRT installation and a kernel library that contains the job's kernel.
struct LibraryFixture {
    job: FilterJob,
    installation: XrtInstallation,
}

impl LibraryFixture {
    fn new() -> Self {
        let fixture = Self {
            job: FilterJob::new(ROW_COUNT, 1, false),
            installation: XrtInstallation::new_fake(1),
        };
        // At this clock frequency the link is the only bottleneck, so the estimated card throughput
        // far exceeds that of the CPU.
        let kernel = json!({"luts": 0, "flip_flops": 0, "block_rams": 0, "logic_levels": 0, "clock_mhz": 10_000});
        let report = json!({"target": "", "design_hash": "", "kernel": kernel, "failures": []});
        fs::write(fixture.job.target_directory.join("report.json"), report.to_string()).unwrap();
        let stdout = capture_output(
            fixture.create_command("library add").arg(fixture.job.kernel.directory.path()),
        )
        .into_text();
        assert!(stdout.contains(".alveo-u55c."), "{stdout}");
        fixture
    }

    fn create_command(&self, arguments: &str) -> Command {
        let mut command = self.job.directory.create_command(arguments);
        self.installation.set_environment(&mut command).env("FLETCHGEN_LIBRARY", "library");
        command
    }

    fn count_loads(&self) -> usize {
        FakeConfig::read_log(self.installation.root())
            .iter()
            .filter(|event| event.operation == Operation::Load)
            .count()
    }

    /// Returns an `explain` command with a CPU rate far below the card's and a separate timing
    /// cache.
    fn create_explain_command(&self) -> Command {
        let mut command = self.create_command("explain --cpu-rate 0.01 --regex");
        command.arg(REGEX).env("FLETCHGEN_CACHE", "timings");
        command
    }
}

#[test]
fn bitstream_is_loaded_from_library_on_demand() {
    let fixture = LibraryFixture::new();
    let run_filter = |backend: &str, regex| {
        capture_output(
            fixture
                .create_command(&format!(
                    "filter rows.arrow --emit count --card-timeout 60 --backend {backend}"
                ))
                .args(["--regex", regex]),
        )
    };
    assert_eq!(
        (run_filter("auto", REGEX).into_numbers(), fixture.count_loads()),
        (vec![ROW_COUNT / 3], 0),
        "the reload time exceeds the time that the card would save"
    );
    let report = capture_output(&mut fixture.create_explain_command()).into_text();
    assert!(
        report.contains("choice  cpu")
            && report.contains("startup takes 5.00s, so the device is selected after 3 batches"),
        "{report}"
    );

    assert_eq!(
        (run_filter("xrt", "^$|^a[^;]*é$").into_numbers(), fixture.count_loads()),
        (vec![ROW_COUNT / 3], 1)
    );
    run_filter("xrt", "another").assert_usage_error(&["needs a kernel"]);

    let report = capture_output(&mut fixture.create_explain_command()).into_text();
    assert!(report.contains("choice  xrt, with the fixed kernel library/"), "{report}");
    let report = capture_output(fixture.create_explain_command().env("XCL_EMULATION_MODE", "noop"))
        .into_text();
    assert!(report.contains("choice  cpu") && fixture.count_loads() == 1, "{report}");
}

#[test]
fn other_patterns_use_loadable_kernel_on_both_backends() {
    let fixture = LibraryFixture::new();
    capture_output(
        &mut fixture.create_command("generate --loadable --banks 2 --bus-width 64 --out any"),
    )
    .into_text();
    xclbin::build_target(&fixture.job.directory.path("any"), "alveo-u55c", 2, false);
    capture_output(&mut fixture.create_command("library add any")).into_text();
    for backend in &BACKENDS {
        let arguments =
            format!("filter rows.arrow --emit count --card-timeout 60 --backend {backend}");
        let mut command =
            fixture.create_command(&format!(r"{arguments} --regex \bno --force --stats s.json"));
        assert_eq!(capture_output(&mut command).into_numbers(), [ROW_COUNT / 3]);
        assert_eq!(fixture.job.directory.read_json("s.json")["rechecked_rows"], ROW_COUNT / 3);
    }
}

#[test]
fn card_failure_warns_once_and_falls_back_to_cpu() {
    let fixture = LibraryFixture::new();
    let fault = create_fault(Operation::Load, 0, Effect::Fail);
    FakeConfig { card_count: 1, fault: Some(fault) }.install(fixture.installation.root());
    // With a reload time of 0, the card is tried as soon as the CPU throughput has been measured.
    fs::create_dir_all(fixture.job.directory.path("timings/seconds/alveo-u55c")).unwrap();
    fixture.job.directory.write("timings/seconds/alveo-u55c/reload", "0");
    let files = ["rows.arrow"; 12].join(" ");
    let mut command =
        fixture.create_command(&format!("filter {files} --threads 1 --emit count --stats s.json"));
    let output = capture_output(
        command
            .args(["--regex", REGEX])
            .env("FLETCHGEN_CACHE", "timings")
            .env("FLETCHGEN_SIMD", "portable"),
    );
    assert_eq!(
        (output.status, output.stdout),
        (Some(0), format!("{}\n", 4 * ROW_COUNT).into_bytes())
    );
    assert_eq!(
        (output.stderr.matches("warning: the back end xrt failed").count(), fixture.count_loads()),
        (1, 1),
        "{}",
        output.stderr
    );
    assert_eq!(fixture.job.directory.read_json("s.json")["backend"], "cpu");
}
