//! A generated kernel whose path has special characters, and a directory for fake tools.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use arrow_schema::{DataType, Field, Schema};
use fletchgen::{CustomKernel, Design, Settings};
use fletchgen_runtime::kernel::Manifest;
use fletchgen_runtime::{Pattern, Query, Subject};
use serde_json::Value;

use crate::support::{CommandOutput, TestDirectory, capture_output};

/// Contains the metacharacters of Tcl, XML and the shell.
const KERNEL_DIRECTORY: &str = r#"my $HOME [exit] {a "b' <&>;\ é"#;
pub const REGEX: &str = r#"hit|\[exit\]\$\{"<&"#;

pub struct KernelProject {
    pub directory: TestDirectory,
    pub manifest: Manifest,
}

impl KernelProject {
    /// Creates a kernel with a 32-bit bus, which is the fastest to build.
    pub fn with_narrow_bus() -> Self {
        Self::new(Settings { bus_width: 32, ..Settings::default() })
    }

    pub fn new(settings: Settings) -> Self {
        let query = Query::any_of([Pattern::regex(REGEX)], Subject::Text);
        let (directory, kernel) =
            (TestDirectory::new(), Design::new(query, settings).unwrap().render());
        kernel.write(&directory.path(KERNEL_DIRECTORY)).unwrap();
        fs::create_dir(directory.path("bin")).unwrap();
        Self { directory, manifest: kernel.manifest().clone() }
    }

    /// Creates the custom kernel `k`, which reads one column and has the custom `registers`.
    pub fn new_custom(registers: &[&str]) -> Self {
        let schema = Schema::new(vec![Field::new("n", DataType::Int8, false)]);
        let kernel = CustomKernel {
            registers: registers.iter().map(ToString::to_string).collect(),
            bus_width: Some(32),
            ..CustomKernel::new("k", vec![schema.with_metadata([("fletcher_name", "input")])])
        };
        let directory = TestDirectory::new();
        let manifest = kernel.generate(&directory.path(KERNEL_DIRECTORY)).unwrap().manifest;
        fs::create_dir(directory.path("bin")).unwrap();
        Self { directory, manifest }
    }

    /// Calls `apply_edit` on the manifest, and stores it with its new design hash.
    pub fn edit_manifest(&mut self, apply_edit: impl FnOnce(&mut Manifest)) {
        apply_edit(&mut self.manifest);
        self.manifest = self.manifest.clone().with_design_hash();
        let json = serde_json::to_vec(&self.manifest).unwrap();
        fs::write(self.kernel_directory().join(Manifest::FILE_NAME), json).unwrap();
    }

    /// Replaces the first `old` with `new` in the source whose file name is `file_name`.
    pub fn replace_in_source(&self, file_name: &str, old: &str, new: &str) {
        let mut paths =
            self.manifest.sources.iter().map(|source| self.kernel_directory().join(source));
        let path = paths.find(|path| path.ends_with(file_name)).unwrap();
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(old), "expected {old:?} in: {text}");
        fs::write(path, text.replacen(old, new, 1)).unwrap();
    }

    pub fn kernel_directory(&self) -> PathBuf {
        self.directory.path(KERNEL_DIRECTORY)
    }

    /// Returns the path of `file` in the kernel's `build` directory.
    pub fn get_build_path(&self, file: &str) -> PathBuf {
        self.kernel_directory().join("build").join(file)
    }

    pub fn read_build_file(&self, file: &str) -> String {
        fs::read_to_string(self.get_build_path(file))
            .unwrap_or_else(|error| panic!("{file}: {error}"))
    }

    pub fn read_build_json(&self, file: &str) -> Value {
        serde_json::from_str(&self.read_build_file(file)).unwrap()
    }

    pub fn append_to_matcher(&self, text: &str) {
        let path = self
            .kernel_directory()
            .join(format!("vhdl/{}.vhd", self.manifest.patterns().unwrap().matcher));
        fs::write(&path, fs::read_to_string(&path).unwrap() + text).unwrap();
    }

    /// Returns a command for `program` with the fake tools first on its `PATH`.
    pub fn create_command(&self, program: &str) -> Command {
        let path = std::env::var_os("PATH").unwrap();
        let search_paths =
            [self.directory.path("bin")].into_iter().chain(std::env::split_paths(&path));
        let mut command = Command::new(program);
        command.env("PATH", std::env::join_paths(search_paths).unwrap());
        command.current_dir(self.directory.path(""));
        command
    }

    /// Returns the command `fletchgen build` with `flags`, which are split at spaces.
    pub fn create_build_command(&self, flags: &str) -> Command {
        let mut command = self.create_command(env!("CARGO_BIN_EXE_fletchgen"));
        command.args(["build", KERNEL_DIRECTORY]).args(flags.split(' '));
        command
    }

    pub fn run_build(&self, flags: &str) -> CommandOutput {
        capture_output(&mut self.create_build_command(flags))
    }

    pub fn run_build_without_tools(&self, flags: &str) -> CommandOutput {
        let missing_directory = self.directory.path("none");
        capture_output(
            self.create_build_command(flags)
                .env("PATH", &missing_directory)
                .env("FLETCHGEN_TOOLS", &missing_directory),
        )
    }
}

impl CommandOutput {
    /// Asserts that the build succeeded, and returns the names of the steps that ran a tool.
    #[track_caller]
    pub fn into_executed_steps(self) -> Vec<String> {
        let stderr = self.assert_success().stderr;
        stderr.lines().filter_map(|line| Some(line.split_once(": running")?.0.into())).collect()
    }
}
