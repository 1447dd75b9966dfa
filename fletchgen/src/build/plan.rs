//! The files and the steps that build one scope.

use std::fs;
use std::path::{Path, PathBuf};

use askama::Template;
use fletchgen_codegen::render_template;
use fletchgen_runtime::kernel::Bitstream;

use super::job::Job;
use super::scope::BuildScope;
use super::sources::SourceFile;
use super::step::{Progress, Step, ToolCache, remove_if_exists};
use crate::{Error, Result};

/// The files and the steps that build one scope. Every path is relative to the build directory and
/// has no special characters, so no tool's language requires quoting and the directory is
/// relocatable.
pub(super) struct Plan<'a> {
    scope: BuildScope,
    directory: &'a Path,
    files: Vec<(String, Vec<u8>)>,
    /// The VHDL-2008 files in `files`, in compile order.
    vhdl_files: Vec<VhdlFile>,
    steps: Vec<Step>,
    bitstream: Option<Bitstream>,
}

pub(super) struct VhdlFile {
    pub path: String,
    /// The VHDL library into which the file is compiled, or `None` for `work`.
    pub library: Option<String>,
}

#[derive(Template)]
#[template(path = "flows/steps.sh.j2", escape = "none")]
struct Script<'a> {
    scope: BuildScope,
    steps: &'a [Step],
    /// The content of `bitstream.json`.
    bitstream_json: Option<String>,
    /// Whether the host loads an AWS image, which the steps make stale.
    has_aws_image: bool,
}

impl<'a> Plan<'a> {
    /// Creates a plan with the sources of `job` and no steps.
    pub fn new(job: &Job<'a>) -> Self {
        let (files, vhdl_files, steps, bitstream) = Default::default();
        let mut plan = Self {
            scope: job.scope,
            directory: job.directory,
            files,
            vhdl_files,
            steps,
            bitstream,
        };
        for SourceFile { name, text, library } in &job.sources.files {
            plan.add_vhdl_to_library(name, text.as_slice(), library.clone());
        }
        plan
    }

    /// Adds a file, and returns `path`.
    pub fn add_file(&mut self, path: String, text: impl Into<Vec<u8>>) -> String {
        self.files.push((path.clone(), text.into()));
        path
    }

    /// Appends a design unit of the library `work` to the compile order.
    pub fn add_vhdl(&mut self, name: &str, text: impl Into<Vec<u8>>) {
        self.add_vhdl_to_library(name, text, None);
    }

    fn add_vhdl_to_library(
        &mut self,
        name: &str,
        text: impl Into<Vec<u8>>,
        library: Option<String>,
    ) {
        let path = self.add_file(format!("src/{name}.vhd"), text);
        self.vhdl_files.push(VhdlFile { path, library });
    }

    pub fn add_step(&mut self, step: Step) {
        self.steps.push(step);
    }

    /// Sets the xclbin's metadata, which is written to `bitstream.json` after the last step.
    pub fn set_bitstream(&mut self, bitstream: Bitstream) {
        self.bitstream = Some(bitstream);
    }

    pub fn vhdl_files(&self) -> &[VhdlFile] {
        &self.vhdl_files
    }

    pub fn list_vhdl_paths(&self) -> impl Iterator<Item = &str> {
        self.vhdl_files.iter().map(|file| file.path.as_str())
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Writes the files and a shell script that runs the steps. Returns the script's path.
    pub fn write_files(&self) -> Result<PathBuf> {
        for (path, text) in &self.files {
            write_if_changed(&self.directory.join(path), text)?;
        }
        let script_path = self.directory.join(format!("{}.sh", self.scope));
        let bitstream_json = self.bitstream.as_ref().map(serde_json::to_string_pretty);
        let bitstream_json = bitstream_json.transpose().expect("the metadata is serializable");
        let has_aws_image = self.bitstream.as_ref().is_some_and(Bitstream::is_aws_image);
        let script =
            Script { scope: self.scope, steps: &self.steps, bitstream_json, has_aws_image };
        write_if_changed(&script_path, render_template(&script).as_bytes()).map(|()| script_path)
    }

    /// Returns whether every file and every step is up to date.
    pub fn is_up_to_date(&self, tools: &ToolCache) -> bool {
        self.files.iter().all(|(path, text)| has_content(&self.directory.join(path), text))
            && self.steps.iter().all(|step| step.is_up_to_date(self.directory, tools))
    }

    pub fn run_steps(
        &self,
        tools: &ToolCache,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        let metadata_path = self.directory.join(Bitstream::FILE_NAME);
        self.bitstream.iter().try_for_each(|_| remove_if_exists(&metadata_path))?;
        for (index, step) in self.steps.iter().enumerate() {
            if let Err(error) = step.run_tool(self.directory, tools, on_progress) {
                // The outputs of the later steps are stale, and must not be reported for this
                // design.
                let mut later_steps = self.steps[index + 1..].iter();
                later_steps.try_for_each(|later_step| later_step.remove_outputs(self.directory))?;
                return Err(error);
            }
        }
        (self.bitstream.iter())
            .try_for_each(|bitstream| bitstream.write(self.directory))
            .map_err(|source| Error::from_write(metadata_path, source))
    }
}

fn has_content(path: &Path, expected: &[u8]) -> bool {
    fs::read(path).is_ok_and(|content| content == expected)
}

/// Does not rewrite an unchanged file, because a concurrent build of another scope may be reading
/// it.
fn write_if_changed(path: &Path, text: &[u8]) -> Result<()> {
    if has_content(path, text) {
        return Ok(());
    }
    (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::write(path, text))
        .map_err(|source| Error::from_write(path, source))
}
