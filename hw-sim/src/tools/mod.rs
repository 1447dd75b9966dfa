//! Locates and runs external programs.

mod version;

use std::path::{Path, PathBuf};
use std::process::Command;

use fletchgen_runtime::{Diagnostic, Error, Result};

use crate::{device_error, wrap_error};

/// An external program that fletchgen runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tool {
    /// The name of the executable.
    pub name: &'static str,
    /// The features that require the tool.
    pub purpose: &'static str,
    /// The installation instructions.
    pub remedy: &'static str,
    /// The minimum supported major version, and the reason that older versions are unsupported.
    min_version: Option<(u32, &'static str)>,
    version_flag: &'static str,
    /// Whether YoWASP's build, `yowasp-NAME`, is accepted as a fallback.
    has_yowasp_build: bool,
}

/// GHDL, which simulates VHDL and synthesizes it for Verilator and Yosys.
pub const GHDL: Tool = Tool::new(
    "ghdl",
    "simulation and synthesis",
    "run scripts/install-tools.sh from fletchgen's repository, or install GHDL 5 \
     (Debian 13: apt install ghdl)",
)
.with_min_version(5, "older versions synthesize wrong circuits without a warning");

/// Selects VHDL-2008 with the relaxed rules that kernels written for other tools require. Without
/// `-Werror=binding`, an unbound component is only a warning and simulates with unconnected ports.
pub(crate) const GHDL_LANGUAGE_FLAGS: [&str; 6] =
    ["--std=08", "-frelaxed", "-fsynopsys", "--mb-comments", "-Wno-hide", "-Werror=binding"];

/// Returns the arguments with which GHDL synthesizes a design and prints it as Verilog.
pub fn get_ghdl_synthesis_arguments() -> impl Iterator<Item = &'static str> {
    ["--synth"].into_iter().chain(GHDL_LANGUAGE_FLAGS).chain([
        "--latches",
        "--no-formal",
        "--out=verilog",
    ])
}

/// Verilator, which compiles the synthesized netlist into a C++ model.
pub const VERILATOR: Tool = Tool::new("verilator", "the sim back end", "apt install verilator")
    .with_min_version(5, "older versions lack the API that the model uses");

/// The C++ compiler, which builds Verilator's models.
pub const CXX: Tool = Tool::new("g++", "the sim back end", "apt install g++");

/// Make, which runs the compilation of Verilator's models.
pub const MAKE: Tool = Tool::new("make", "the sim back end", "apt install make");

/// A tool that was found on this machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InstalledTool {
    /// The absolute path of the executable.
    pub path: PathBuf,
    /// The version number, such as `5.0.1`.
    pub version: String,
}

impl Tool {
    /// Describes a tool that accepts `--version` and has no minimum version.
    pub const fn new(name: &'static str, purpose: &'static str, remedy: &'static str) -> Self {
        Self {
            name,
            purpose,
            remedy,
            min_version: None,
            version_flag: "--version",
            has_yowasp_build: false,
        }
    }

    /// Sets the flag that makes the tool print its version.
    pub const fn with_version_flag(self, version_flag: &'static str) -> Self {
        Self { version_flag, ..self }
    }

    /// Rejects major versions below `major`. `reason` is included in the error message.
    pub const fn with_min_version(self, major: u32, reason: &'static str) -> Self {
        Self { min_version: Some((major, reason)), ..self }
    }

    /// Accepts YoWASP's build, `yowasp-NAME`, as a fallback. That build can access only part of
    /// the file system, so callers must pass relative paths.
    pub const fn with_yowasp_build(self) -> Self {
        Self { has_yowasp_build: true, ..self }
    }

    /// Returns the shell expression that expands to the tool's command.
    pub fn to_shell_command(&self) -> String {
        match self.name {
            name if self.has_yowasp_build => {
                format!("\"$(command -v {name} || echo yowasp-{name})\"")
            }
            name => name.to_owned(),
        }
    }

    /// Searches fletchgen's tools directory and then `PATH`. Does not check the version.
    pub fn find_installation(&self) -> Option<InstalledTool> {
        let locate_program = |name: &str| {
            let bundled_path = get_tools_directory()
                .and_then(|directory| which::which(directory.join("bin").join(name)).ok());
            bundled_path.or_else(|| which::which(name).ok())
        };
        let locate_yowasp =
            || locate_program(&format!("yowasp-{}", self.name)).filter(|_| self.has_yowasp_build);
        let path = std::path::absolute(locate_program(self.name).or_else(locate_yowasp)?).ok()?;
        Some(InstalledTool { version: version::get_version(&path, self.version_flag)?, path })
    }

    /// Returns the reason that the version of `installed` is unsupported, or `None` if it is
    /// supported.
    pub fn diagnose_version(&self, installed: &InstalledTool) -> Option<String> {
        let (min_major, reason) = self.min_version?;
        let major = installed.version.split('.').next().and_then(|major| major.parse::<u32>().ok());
        (major < Some(min_major))
            .then(|| format!("version {min_major} or later is needed, because {reason}"))
    }

    /// Returns the installed tool. Fails with installation instructions if it is missing or too
    /// old.
    pub fn require_installation(&self) -> Result<InstalledTool> {
        let Self { name, purpose, remedy, .. } = self;
        let tool_error =
            |message: String| Error::Device(Diagnostic::new(message).with_help(*remedy));
        let installed = self
            .find_installation()
            .ok_or_else(|| tool_error(format!("{name} is missing, and is needed for {purpose}")))?;
        match self.diagnose_version(&installed) {
            Some(reason) => {
                let (path, version) = (installed.path.display(), &installed.version);
                Err(tool_error(format!("{path} is version {version}; {reason}")))
            }
            None => Ok(installed),
        }
    }
}

impl InstalledTool {
    /// Creates a command that runs the tool in `working_directory`.
    pub fn create_command(&self, working_directory: &Path) -> Command {
        let mut command = Command::new(&self.path);
        command.current_dir(working_directory);
        command
    }
}

/// Returns the directory in which `scripts/install-tools.sh` installs tools that have no system
/// package.
fn get_tools_directory() -> Option<PathBuf> {
    std::env::var_os("FLETCHGEN_TOOLS")
        .map(PathBuf::from)
        .or_else(|| Some(dirs::data_dir()?.join("fletchgen/tools")))
}

/// Runs `command` and returns its standard output. On failure, the error includes an excerpt of its
/// standard error.
pub fn run_command(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output =
        command.output().map_err(|source| wrap_error(format!("cannot run {program}"), source))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(device_error(format_args!(
        "{program} failed ({}):\n{}",
        output.status,
        extract_log_excerpt(&output.stderr)
    )))
}

/// Returns the lines of `log` to include in an error: the last 20 or, if the first error precedes
/// them, the 20 that start at that error.
pub fn extract_log_excerpt(log: &[u8]) -> String {
    const MAX_LINE_COUNT: usize = 20;
    let log = String::from_utf8_lossy(log);
    let lines: Vec<_> = log.lines().collect();
    let first_error = lines.iter().position(|line| line.contains(":error:")).unwrap_or(usize::MAX);
    let excerpt = lines.iter().skip(first_error.min(lines.len().saturating_sub(MAX_LINE_COUNT)));
    excerpt.take(MAX_LINE_COUNT).copied().collect::<Vec<_>>().join("\n")
}
