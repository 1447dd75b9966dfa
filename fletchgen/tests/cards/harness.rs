//! XRT installations, fake cards, and a harness that opens filters on them.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use fastrand::Rng;
use fletchgen::{Backend, BackendOptions, Settings};
use fletchgen_fake_xrt::{Effect, Event, FakeConfig, Fault, Operation, xclbin};
use fletchgen_runtime::device::Overlap;
use fletchgen_runtime::{Filter, Pattern, Query, Subject, card};
use fletchgen_test_support::columns::Layout;
use tempfile::TempDir;

use crate::support::fixture::{KernelFixture, REGEX, SampleColumn};

pub const BACKENDS: [Backend; 2] = [Backend::Xrt, Backend::XrtOpencl];

/// Generates a kernel for `regex` with a 64-bit bus, which Verilator builds quickly.
pub fn generate_kernel(regex: &str) -> KernelFixture {
    let query = Query::any_of([Pattern::regex(regex)], Subject::Text);
    KernelFixture::new(query, Settings { bus_width: 64, ..Settings::default() })
}

/// Generates a column for [`REGEX`] with about 30 bytes per row.
pub fn generate_sample(seed: u64, layout: Layout, row_count: usize) -> SampleColumn {
    SampleColumn::new(&mut Rng::with_seed(seed), REGEX, Subject::Text, layout, row_count)
}

/// Returns a fault on every compute unit of card 0 that takes effect after `skip_count` operations.
pub fn create_fault(operation: Operation, skip_count: usize, effect: Effect) -> Fault {
    Fault { card: 0, unit: None, operation, skip_count, effect }
}

pub fn get_debian_library_directory() -> PathBuf {
    format!("/usr/lib/{}-linux-gnu", env::consts::ARCH).into()
}

/// A temporary directory to use as `XILINX_XRT`. It contains an OpenCL ICD file.
pub struct XrtInstallation(TempDir);

impl XrtInstallation {
    pub fn new_fake(card_count: u32) -> Self {
        let library = fletchgen_fake_xrt::find_library();
        let installation = Self::with_icd(&library);
        fs::create_dir(installation.root().join("lib")).unwrap();
        for name in ["coreutil", "core", "hwemu"] {
            symlink(&library, installation.root().join(format!("lib/libxrt_{name}.so.2"))).unwrap();
        }
        FakeConfig { card_count, fault: None }.install(installation.root());
        installation
    }

    /// Links to Debian's XRT, which is installed in the system library directory.
    pub fn new_debian() -> Self {
        let library_directory = get_debian_library_directory();
        let icd = library_directory.join("libxilinxopencl.so.2");
        assert!(icd.exists(), "XRT is missing; run scripts/install-tools.sh --for-tests");
        let installation = Self::with_icd(&icd);
        symlink(library_directory, installation.root().join("lib")).unwrap();
        installation
    }

    fn with_icd(library: &Path) -> Self {
        let directory = TempDir::new().unwrap();
        fs::write(directory.path().join("xilinx.icd"), format!("{}\n", library.display())).unwrap();
        Self(directory)
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    /// Sets the environment of `command` so that it finds only this installation.
    pub fn set_environment<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("XILINX_XRT", self.root()).env("OCL_ICD_VENDORS", self.root());
        command
            .env_remove("XCL_EMULATION_MODE")
            .env_remove("EMCONFIG_PATH")
            .env_remove("FLETCHGEN_CARDS")
    }
}

/// One card back end, in a process dedicated to a single test.
pub struct CardHarness {
    backend: Backend,
    root: PathBuf,
    pub kernel: KernelFixture,
    pub options: card::Options,
}

/// Runs the calling test in one subprocess per back end. A subprocess is required because the
/// environment selects the libraries, they are never unloaded, and they must not crash at exit.
pub fn run_in_subprocess(
    create_installation: impl Fn() -> XrtInstallation,
    emulation_mode: Option<&str>,
    run_test: impl FnOnce(CardHarness),
) {
    const BACKEND_VARIABLE: &str = "FLETCHGEN_TEST_BACKEND";
    if let Ok(backend) = env::var(BACKEND_VARIABLE) {
        let overlap = Overlap { chunk_bytes: 16 << 10, ..Overlap::default() };
        return run_test(CardHarness {
            backend: backend.parse().unwrap(),
            root: env::var_os("XILINX_XRT").unwrap().into(),
            kernel: generate_kernel(REGEX),
            // The timeout includes the Verilator build, which runs when a card is opened.
            options: card::Options {
                overlap,
                timeout: Duration::from_secs(60),
                cards: vec![],
                ..Default::default()
            },
        });
    }
    for backend in &BACKENDS {
        let (installation, test_thread) = (create_installation(), thread::current());
        let mut command = Command::new(env::current_exe().unwrap());
        installation.set_environment(command.args([
            test_thread.name().unwrap(),
            "--exact",
            "--nocapture",
        ]));
        command.envs(emulation_mode.map(|mode| ("XCL_EMULATION_MODE", mode)));
        let output = command.env(BACKEND_VARIABLE, backend.to_string()).output().unwrap();
        let text = [output.stdout, output.stderr].concat();
        let text = String::from_utf8_lossy(&text);
        assert!(output.status.success() && text.contains(" 1 passed"), "on {backend}: {text}");
    }
}

/// Calls [`run_in_subprocess`] with a fake XRT that has `card_count` cards.
pub fn run_on_fake_cards(card_count: u32, run_test: impl FnOnce(CardHarness)) {
    run_in_subprocess(|| XrtInstallation::new_fake(card_count), None, run_test);
}

impl CardHarness {
    /// Builds an xclbin with `unit_count` compute units per card, and opens a filter on it.
    pub fn open_filter(&self, unit_count: u32, use_host_memory: bool) -> Filter {
        xclbin::build_target(
            self.kernel.directory.path(),
            "alveo-u55c",
            unit_count,
            use_host_memory,
        );
        self.try_open_filter(&self.kernel).unwrap_or_else(|error| panic!("{error}"))
    }

    pub fn try_open_filter(&self, kernel: &KernelFixture) -> fletchgen::Result<Filter> {
        let options = BackendOptions {
            backend: self.backend.clone(),
            kernel: Some(kernel.directory.path().to_owned()),
            cards: self.options.clone(),
            ..BackendOptions::default()
        };
        let filter = fletchgen::open(kernel.design.query().clone(), &options)?;
        assert_eq!(filter.backend(), self.backend.to_string());
        Ok(filter)
    }

    pub fn set_fault(&self, fault: impl Into<Option<Fault>>) {
        FakeConfig { fault: fault.into(), ..FakeConfig::from_environment() }.install(&self.root);
    }

    /// Returns the logged events for `operation`.
    pub fn get_events(&self, operation: Operation) -> Vec<Event> {
        let mut events = FakeConfig::read_log(&self.root);
        events.retain(|event| event.operation == operation);
        events
    }

    /// Waits until `operation` has been logged `expected_count` times, and returns whether the
    /// count is exact. Only a failing test reaches the deadline.
    pub fn wait_for_event_count(&self, expected_count: usize, operation: Operation) -> bool {
        let deadline = Instant::now() + Duration::from_secs(30);
        while self.get_events(operation).len() < expected_count && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        self.get_events(operation).len() == expected_count
    }
}
