//! One tool invocation, with its log and its up-to-date check.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use fletchgen_runtime::kernel::Manifest;
use fletchgen_sim::tools::{self, InstalledTool, Tool};

use super::job::Job;
use crate::{Error, Result};

/// A progress event of a build. A step name has the form `SCOPE.STEP`, such as `kernel.route`.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The step's tool has started.
    Started {
        /// The step name.
        step: &'a str,
        /// The file that receives the tool's messages.
        log_path: &'a Path,
    },
    /// The step's tool has succeeded.
    Finished {
        /// The step name.
        step: &'a str,
        /// The tool's run time.
        elapsed: Duration,
    },
    /// The step was skipped, because an earlier build ran it with the same inputs and tool version.
    Reused {
        /// The step name.
        step: &'a str,
    },
}

pub(super) struct Step {
    name: String,
    tool: Tool,
    arguments: Vec<String>,
    inputs: Vec<String>,
    outputs: Vec<String>,
    /// Other files and directories that the tool creates. Deleting one does not rerun the step.
    byproducts: Vec<String>,
    /// The output file that receives the tool's standard output.
    stdout_file: Option<String>,
}

/// The reason why a step failed. `Display` continues a sentence that starts with the tool's name.
#[derive(Debug, thiserror::Error)]
enum StepFailure {
    #[error("could not be started ({0})")]
    Spawn(#[source] io::Error),
    #[error("failed ({0})")]
    Exit(std::process::ExitStatus),
    #[error("succeeded, but {file} is unreadable ({source})")]
    UnreadableFile { file: String, source: io::Error },
}

/// The installed tools of a build by name, so that each is located only once.
pub(super) struct ToolCache(HashMap<&'static str, InstalledTool>);

impl ToolCache {
    pub fn from_steps<'a>(steps: impl Iterator<Item = &'a Step>) -> Result<Self> {
        let mut installed_tools = HashMap::new();
        for Step { tool, .. } in steps {
            if !installed_tools.contains_key(tool.name) {
                installed_tools.insert(tool.name, tool.require_installation()?);
            }
        }
        Ok(Self(installed_tools))
    }
}

fn to_strings(items: impl IntoIterator<Item = impl ToString>) -> impl Iterator<Item = String> {
    items.into_iter().map(|item| item.to_string())
}

impl Step {
    pub fn new(job: &Job, name: &str, tool: Tool) -> Self {
        let name = job.format_file_name(name);
        let (arguments, inputs, outputs, byproducts) = Default::default();
        Self { name, tool, arguments, inputs, outputs, byproducts, stdout_file: None }
    }

    pub fn with_arguments(mut self, arguments: impl IntoIterator<Item = impl ToString>) -> Self {
        self.arguments.extend(to_strings(arguments));
        self
    }

    pub fn with_inputs(mut self, files: impl IntoIterator<Item = impl ToString>) -> Self {
        self.inputs.extend(to_strings(files));
        self
    }

    pub fn with_outputs(mut self, files: impl IntoIterator<Item = impl ToString>) -> Self {
        self.outputs.extend(to_strings(files));
        self
    }

    pub fn with_byproducts(mut self, files: impl IntoIterator<Item = impl ToString>) -> Self {
        self.byproducts.extend(to_strings(files));
        self
    }

    pub fn with_stdout_file(self, file: &str) -> Self {
        Self { stdout_file: Some(file.to_owned()), ..self }.with_outputs([file])
    }

    /// Returns the step as one line of a shell script.
    pub fn to_shell_command(&self) -> String {
        let arguments = self.arguments.iter().map(String::as_str);
        let arguments = shlex::try_join(arguments).expect("no argument contains a NUL character");
        let redirection = self.stdout_file.as_ref().map(|file| format!(" >{file}"));
        format!("{} {arguments}{}", self.tool.to_shell_command(), redirection.unwrap_or_default())
    }

    pub fn is_up_to_date(&self, directory: &Path, tool_cache: &ToolCache) -> bool {
        let Some(tool) = tool_cache.0.get(self.tool.name) else { return false };
        fs::read_to_string(directory.join(self.format_stamp_name())).is_ok_and(|stamp| {
            self.compute_fingerprint(directory, tool).is_ok_and(|fingerprint| fingerprint == stamp)
        })
    }

    /// Removes the outputs, the byproducts, the log and the stamp file of an earlier run.
    pub fn remove_outputs(&self, directory: &Path) -> Result<()> {
        let metadata_files = [self.format_stamp_name(), self.format_log_name()];
        let mut files = metadata_files.iter().chain(&self.outputs).chain(&self.byproducts);
        files.try_for_each(|file| remove_if_exists(&directory.join(file)))
    }

    /// Runs the tool in `directory`, unless the step is up to date.
    pub fn run_tool(
        &self,
        directory: &Path,
        tool_cache: &ToolCache,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let (step, tool) = (self.name.as_str(), &tool_cache.0[self.tool.name]);
        if self.is_up_to_date(directory, tool_cache) {
            on_progress(Progress::Reused { step });
            return Ok(());
        }
        self.remove_outputs(directory)?;
        let (log_path, start_time) = (directory.join(self.format_log_name()), Instant::now());
        on_progress(Progress::Started { step, log_path: &log_path });

        let create_file =
            |path: &Path| File::create(path).map_err(|source| Error::from_write(path, source));
        let stderr = create_file(&log_path)?;
        let stdout = match &self.stdout_file {
            Some(file) => create_file(&directory.join(file))?,
            None => stderr.try_clone().map_err(|source| Error::from_write(&log_path, source))?,
        };
        let mut command = tool.create_command(directory);
        command.args(&self.arguments).stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        let fingerprint = match command.status() {
            Ok(status) if status.success() => self.compute_fingerprint(directory, tool),
            Ok(status) => Err(StepFailure::Exit(status)),
            Err(source) => Err(StepFailure::Spawn(source)),
        };
        let fingerprint = fingerprint.map_err(|failure| {
            let excerpt = tools::extract_log_excerpt(&fs::read(&log_path).unwrap_or_default());
            let (name, log_path) = (self.tool.name, log_path.display());
            Error::Build(format!("{name} {failure}; excerpt of {log_path}:\n{excerpt}").into())
        })?;

        let stamp_path = directory.join(self.format_stamp_name());
        fs::write(&stamp_path, fingerprint)
            .map_err(|source| Error::from_write(stamp_path, source))?;
        on_progress(Progress::Finished { step, elapsed: start_time.elapsed() });
        Ok(())
    }

    fn format_log_name(&self) -> String {
        format!("{}.log", self.name)
    }

    fn format_stamp_name(&self) -> String {
        format!(".{}.done", self.name)
    }

    /// Returns the tool version, the arguments and the digests of the inputs and the outputs.
    /// Including the outputs reruns the step if one is corrupt or missing.
    fn compute_fingerprint(
        &self,
        directory: &Path,
        tool: &InstalledTool,
    ) -> Result<String, StepFailure> {
        let mut fingerprint = format!("{} {:?}\n", tool.version, self.arguments);
        for file in self.inputs.iter().chain(&self.outputs) {
            let bytes = fs::read(directory.join(file))
                .map_err(|source| StepFailure::UnreadableFile { file: file.clone(), source })?;
            fingerprint += &format!("{} {file}\n", Manifest::compute_digest(&bytes));
        }
        Ok(fingerprint)
    }
}

/// Removes the file or the directory at `path`. A missing `path` is not an error.
pub(super) fn remove_if_exists(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.map_err(|source| Error::from_write(path, source)),
    }
}
