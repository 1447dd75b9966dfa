//! A custom kernel in a temporary directory, implemented by editing the generated template.

use std::fs;
use std::time::Duration;

use arrow_schema::{Field, Fields, Schema};
use fletchgen::{Backend, BackendOptions, CustomKernel, GeneratedKernel};
use fletchgen_runtime::Result;
use fletchgen_runtime::custom::{Accelerator, Job, Report};
use fletchgen_sim::Options;
use tempfile::TempDir;

use crate::support::fixture::create_stall_options_with_latency;
use crate::support::{CommandOutput, TestDirectory, assert_error_contains, capture_output};

/// Only a failing test reaches this timeout.
const JOB_TIMEOUT: Duration = Duration::from_secs(120);

/// An LFSR for random stalls. Each stream transfers only while its bit of `noise` is set.
const NOISE_GENERATOR: &str = "
  noise <= noise(30 downto 0) & (noise(31) xor noise(21) xor noise(1) xor noise(0)) when rising_edge(kcd_clk);
end architecture";

pub struct CustomKernelFixture {
    pub directory: TempDir,
    pub generated: GeneratedKernel,
}

pub fn create_schema(name: &str, mode: &str, fields: impl Into<Fields>) -> Schema {
    Schema::new(fields).with_metadata([("fletcher_name", name), ("fletcher_mode", mode)])
}

pub fn add_metadata(mut field: Field, key: &str, value: impl ToString) -> Field {
    field.metadata_mut().insert(key.to_owned(), value.to_string());
    field
}

/// Returns a kernel that reads `fields` from the batch `in` and writes them to the batch `out`.
pub fn create_copy_kernel(fields: impl Into<Fields>) -> CustomKernel {
    let fields = fields.into();
    CustomKernel::new(
        "kernel",
        vec![create_schema("in", "read", fields.clone()), create_schema("out", "write", fields)],
    )
}

impl CustomKernelFixture {
    pub fn new(kernel: &CustomKernel) -> Self {
        let directory = TempDir::new().unwrap();
        let generated = kernel.generate(directory.path()).unwrap_or_else(|error| panic!("{error}"));
        Self { directory, generated }
    }

    /// Generates `kernel` and connects each stream of `in` to the corresponding stream of `out`. If
    /// `has_stalls` is set, each stream stalls at random.
    pub fn new_pass_through(kernel: &CustomKernel, has_stalls: bool) -> Self {
        let fixture = Self::new(kernel);
        let is_control = |name: &str| name.contains("_cmd_") || name.contains("_unl_");
        let outputs =
            fixture.generated.ports.iter().filter(|port| !port.is_input && !is_control(&port.name));
        for name in outputs.map(|port| &port.name) {
            let counterpart = match name.split_once('_') {
                Some(("in", suffix)) => format!("out_{suffix}"),
                Some(("out", suffix)) => format!("in_{suffix}"),
                _ => continue,
            };
            let stream = counterpart.split_once('_').and_then(|(_, suffix)| {
                suffix.strip_suffix("_valid").or(suffix.strip_suffix("_ready"))
            });
            let bit_index = stream
                .filter(|_| has_stalls)
                .map(|stream| stream.bytes().map(u32::from).sum::<u32>() % 32);
            fixture.set_assignment(
                name,
                &(counterpart
                    + &bit_index
                        .map_or(String::new(), |bit_index| format!(" and noise({bit_index})"))),
            );
        }
        fixture.replace_in_source(
            "  signal is_started",
            "  signal noise : std_logic_vector(31 downto 0) := x\"9e3779b9\";\n  signal is_started",
        );
        fixture.replace_in_source("\nend architecture", NOISE_GENERATOR);
        fixture
    }

    fn get_source_path(&self) -> std::path::PathBuf {
        self.directory.path().join("kernel.vhd")
    }

    pub fn replace_in_source(&self, old: &str, new: &str) {
        let text = fs::read_to_string(self.get_source_path()).unwrap();
        assert!(text.contains(old), "expected {old:?} in: {text}");
        fs::write(self.get_source_path(), text.replacen(old, new, 1)).unwrap();
    }

    /// Replaces the VHDL assignment to `port` with the expression `value`.
    pub fn set_assignment(&self, port: &str, value: &str) {
        let text = fs::read_to_string(self.get_source_path()).unwrap();
        let line = text.lines().find(|line| line.split_whitespace().take(2).eq([port, "<="]));
        self.replace_in_source(
            &format!("\n{}", line.unwrap_or_else(|| panic!("no assignment to {port} in: {text}"))),
            &format!("\n  {port} <= {value};"),
        );
    }

    pub fn open_accelerator(&self, backend: Backend, simulation: Options) -> Accelerator {
        let options = BackendOptions { backend, simulation, ..BackendOptions::default() };
        fletchgen::open_custom(self.directory.path(), &options)
            .unwrap_or_else(|error| panic!("{error}"))
    }
}

pub fn run_fletchgen(directory: &TestDirectory, arguments: &str) -> CommandOutput {
    capture_output(&mut directory.create_command(arguments))
}

pub fn try_run_job(accelerator: &Accelerator, job: &Job) -> Result<Report> {
    accelerator.start(job)?.wait(JOB_TIMEOUT)
}

#[track_caller]
pub fn run_job(accelerator: &Accelerator, job: &Job) -> Report {
    try_run_job(accelerator, job).unwrap_or_else(|error| panic!("{error}"))
}

pub fn create_stall_options(seed: u64) -> Options {
    create_stall_options_with_latency(seed, 1..40)
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, fragment: &str) {
    let error = result.err().unwrap_or_else(|| panic!("expected an error containing {fragment:?}"));
    assert_error_contains(error, fragment);
}
