//! The `filter`, `run` and `doctor` commands with cards, and with missing or corrupt components.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use fletchgen::Backend;
use fletchgen_fake_xrt::{Effect, FakeConfig, Fault, Operation, xclbin};
use serde_json::json;

use crate::harness::{BACKENDS, XrtInstallation, create_fault, generate_kernel};
use crate::support::fixture::{KernelFixture, REGEX};
use crate::support::{TestDirectory, capture_output, create_record_batch, create_string_array};

/// A kernel with an xclbin, and an input file in which every third row matches.
pub struct FilterJob {
    pub kernel: KernelFixture,
    pub target_directory: std::path::PathBuf,
    pub directory: TestDirectory,
}

impl FilterJob {
    pub fn new(row_count: usize, unit_count: u32, use_host_memory: bool) -> Self {
        let (kernel, directory) = (generate_kernel(REGEX), TestDirectory::new());
        let lines = ["a row that ends in é", "a row; é", "no"].into_iter().cycle().take(row_count);
        directory.write_table(
            "rows.arrow",
            &[create_record_batch([("line", create_string_array(lines))])],
        );
        let target_directory = xclbin::build_target(
            kernel.directory.path(),
            "alveo-u55c",
            unit_count,
            use_host_memory,
        );
        Self { kernel, target_directory, directory }
    }

    pub fn create_command(&self, backend: &Backend, installation: &XrtInstallation) -> Command {
        let arguments = format!("rows.arrow --column line --emit indices --backend {backend}");
        let mut command = self.directory.create_filter_command(&arguments);
        command.args(["--regex", REGEX, "--kernel"]).arg(self.kernel.directory.path());
        installation.set_environment(&mut command);
        command
    }
}

/// Asserts that `command` exits with `status`, writes `fragment` to stderr and nothing to stdout.
/// Returns stderr.
#[track_caller]
pub fn assert_exits_with(command: &mut Command, status: i32, fragment: &str) -> String {
    let output = capture_output(command);
    assert!(output.status == Some(status) && output.stderr.contains(fragment), "{}", output.stderr);
    assert_eq!(String::from_utf8_lossy(&output.stdout), "");
    output.stderr
}

pub fn run_doctor(
    installation: &XrtInstallation,
    configure_command: impl FnOnce(&mut Command),
) -> serde_json::Value {
    let directory = TestDirectory::new();
    let mut command = directory.create_command("doctor --json");
    configure_command(installation.set_environment(&mut command));
    serde_json::from_str(&capture_output(&mut command).into_text()).unwrap()
}

#[test]
fn filter_runs_on_fake_cards_and_reports_card_failure() {
    let job = FilterJob::new(150_000, 2, false);
    for backend in &BACKENDS {
        let installation = XrtInstallation::new_fake(2);
        let mut command = job.create_command(backend, &installation);
        command.args(["--card-timeout", "60", "--force", "--stats", "stats.json"]);
        assert_eq!(
            capture_output(&mut command).into_numbers(),
            Vec::from_iter((0..150_000).step_by(3))
        );
        let stats = job.directory.read_json("stats.json");
        assert!(stats["backend"] == backend.to_string() && stats["launches"].as_u64() > Some(4));

        let fault = Fault { card: 1, ..create_fault(Operation::Run, 1, Effect::Fail) };
        FakeConfig { card_count: 2, fault: Some(fault) }.install(installation.root());
        assert_exits_with(&mut command, 1, "card 1, compute unit");
        assert_eq!(
            capture_output(command.env("FLETCHGEN_CARDS", "0")).into_numbers().len(),
            50_000
        );
        assert_exits_with(command.env("FLETCHGEN_CARDS", "first"), 2, "not a list of numbers");
        assert_eq!(capture_output(command.args(["--cards", "0"])).into_numbers().len(), 50_000);
    }
}

#[test]
fn doctor_lists_cards_or_reports_their_absence() {
    let report = run_doctor(&XrtInstallation::new_fake(2), |_| {});
    assert_eq!(report["cards"]["xrt"]["names"].as_array().unwrap().len(), 2);
    assert_eq!(report["cards"]["xrt-opencl"]["names"], json!(["fake-xrt 0", "fake-xrt 1"]));
    assert!(report["devices"].as_array().unwrap().ends_with(&[json!("xrt"), json!("xrt-opencl")]));

    let report = run_doctor(&XrtInstallation::new_fake(0), |_| {});
    for backend in ["xrt", "xrt-opencl"] {
        let problem = report["cards"][backend]["problem"].as_str().unwrap();
        assert!(problem.contains("finds no card") && problem.contains("xrt-smi examine"));
        assert!(!report["devices"].as_array().unwrap().contains(&json!(backend)));
    }
}

#[test]
fn recent_xrt_is_found_in_the_library_directory_of_the_distribution() {
    for name in ["lib64", &format!("lib/{}-linux-gnu", std::env::consts::ARCH)] {
        let installation = XrtInstallation::new_fake(1);
        let directory = installation.root().join(name);
        fs::remove_dir_all(installation.root().join("lib")).unwrap();
        fs::create_dir_all(&directory).unwrap();
        let file_name = "libxrt_coreutil.so.2.20.0";
        fs::copy(fletchgen_fake_xrt::find_library(), directory.join(file_name)).unwrap();
        for soname in ["libxrt_coreutil.so.2", "libxrt_core.so.2"] {
            symlink(file_name, directory.join(soname)).unwrap();
        }
        let report = run_doctor(&installation, |_| {});
        assert_eq!(report["cards"]["xrt"]["names"], json!(["XRT device 0"]), "{report}");
    }
}

#[test]
fn failed_host_memory_allocation_explains_the_reservation() {
    let (job, installation) = (FilterJob::new(3, 1, true), XrtInstallation::new_fake(1));
    let fault = Some(create_fault(Operation::Allocate, 0, Effect::Fail));
    FakeConfig { card_count: 1, fault }.install(installation.root());
    for backend in &BACKENDS {
        let mut command = job.create_command(backend, &installation);
        assert_exits_with(&mut command, 1, "xrt-smi configure --host-mem");
    }
}

#[test]
fn missing_or_corrupt_shared_library_is_reported() {
    let (job, installation) = (FilterJob::new(3, 1, false), XrtInstallation::new_fake(1));
    fs::remove_file(installation.root().join("xilinx.icd")).unwrap();
    assert_exits_with(
        &mut job.create_command(&Backend::XrtOpencl, &installation),
        1,
        "has no Xilinx platform",
    );

    // The dynamic loader stops at the first file with this name, even if it is not a shared
    // library.
    fs::write(installation.root().join("libOpenCL.so.1"), "").unwrap();
    let mut command = job.create_command(&Backend::XrtOpencl, &installation);
    assert_exits_with(
        command.env("LD_LIBRARY_PATH", installation.root()),
        1,
        "cannot load libOpenCL",
    );

    let shim_path = installation.root().join("lib/libxrt_core.so.2");
    fs::remove_file(&shim_path).unwrap();
    for backend in &BACKENDS {
        assert_exits_with(
            &mut job.create_command(backend, &installation),
            1,
            &format!("no {}", shim_path.display()),
        );
    }
    fs::write(&shim_path, "not a library").unwrap();
    let fragment = format!("cannot load {}", shim_path.display());
    assert_exits_with(&mut job.create_command(&Backend::Xrt, &installation), 1, &fragment);
}

#[test]
fn missing_or_invalid_bitstream_is_bad_input() {
    let installation = XrtInstallation::new_fake(1);
    for backend in &BACKENDS {
        let job = FilterJob::new(3, 1, false);
        let assert_rejected = |fragment| {
            assert_exits_with(&mut job.create_command(backend, &installation), 2, fragment)
        };
        let path = job.target_directory.join("kernel.xclbin");
        let valid_bytes = fs::read(&path).unwrap();
        let mut out_of_bounds_section = valid_bytes.clone();
        out_of_bounds_section[484] = 1;
        for corrupt_bytes in [
            &b"text"[..],
            &valid_bytes[..400],
            &valid_bytes[..valid_bytes.len() - 1],
            &out_of_bounds_section,
        ] {
            fs::write(&path, corrupt_bytes).unwrap();
            assert_rejected("the file is truncated or is not an xclbin");
        }

        let (other_kernel, description_path) =
            (generate_kernel("another"), job.target_directory.join("bitstream.json"));
        let other_target_directory =
            xclbin::build_target(other_kernel.directory.path(), "alveo-u55c", 1, false);
        fs::copy(other_target_directory.join("bitstream.json"), &description_path).unwrap();
        assert_rejected("the xclbin was built for other patterns");
        fs::write(&description_path, r#"{"format": 2}"#).unwrap();
        assert_rejected("needs a newer fletchgen");
        fs::remove_dir_all(&job.target_directory).unwrap();
        assert_rejected("has no xclbin");

        let arguments = format!("rows.arrow --column line --regex a --backend {backend}");
        assert_exits_with(
            &mut job.directory.create_filter_command(&arguments),
            2,
            "needs a kernel",
        );
    }
    assert_eq!(FakeConfig::read_log(installation.root()), []);
}

#[test]
fn custom_kernel_runs_on_cards() {
    let (installation, directory) = (XrtInstallation::new_fake(1), TestDirectory::new());
    let spec = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/kernels/spell/kernel.yaml");
    capture_output(
        installation.set_environment(directory.create_command("generate --out kernel").arg(spec)),
    )
    .into_text();
    xclbin::build_target(&directory.path("kernel"), "alveo-u55c", 1, false);
    directory.write("in.csv", "number\n007\n31\n");
    for backend in ["xrt", "xrt-opencl", "auto"] {
        let output = capture_output(installation.set_environment(
            directory.create_command("run kernel -i in.csv -o out.txt --backend").arg(backend),
        ));
        assert_eq!(
            (output.status, output.stderr.contains("back end xrt")),
            (Some(0), backend == "auto"),
            "{}",
            output.stderr
        );
        assert_eq!(directory.read("out.txt"), "7\n31\n");
        fs::remove_file(directory.path("out.txt")).unwrap();
    }
}
