//! The VHDL files of a design, and their analysis and synthesis with GHDL.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fletchgen_runtime::kernel::{Manifest, SourceOrigins, read_vhdl};
use fletchgen_runtime::{Diagnostic, Error, Result};
use tempfile::TempDir;

use crate::pins::ProbeWords;
use crate::tools::{self, GHDL, GHDL_LANGUAGE_FLAGS, InstalledTool, get_ghdl_synthesis_arguments};
use crate::{device_error, map_write_error};

/// VHDL files in compile order.
pub(crate) struct Sources {
    files: Vec<SourceFile>,
    /// The number of pin words that the design has in addition to the kernel's AXI ports.
    pub probe_words: ProbeWords,
}

struct SourceFile {
    /// The path that messages show.
    path: PathBuf,
    /// The VHDL library, or `None` for `work`.
    library: Option<String>,
    text: Vec<u8>,
}

/// A temporary directory with copies of the sources, and the libraries that GHDL compiled them into.
pub(super) struct WorkDirectory {
    directory: TempDir,
    /// The path that messages show for each copy.
    source_paths: Vec<PathBuf>,
}

impl Sources {
    /// Reads the current content of the sources in `kernel_directory`.
    pub fn from_kernel(kernel_directory: &Path, manifest: &Manifest) -> Result<Self> {
        let origins = SourceOrigins::read(kernel_directory)?;
        Self::from_manifest(manifest, |source| {
            let text = read_vhdl(&kernel_directory.join(source))?;
            Ok((origins.resolve_display_path(kernel_directory, source), text))
        })
    }

    /// For each of `manifest.sources`, `read_source` returns the path that messages show, and the
    /// text.
    pub fn from_manifest<'a>(
        manifest: &'a Manifest,
        read_source: impl Fn(&'a str) -> Result<(PathBuf, Vec<u8>)>,
    ) -> Result<Self> {
        let files = manifest.sources.iter().map(|source| {
            let (path, text) = read_source(source)?;
            Ok(SourceFile { path, library: manifest.get_library(source).map(String::from), text })
        });
        Ok(Self { files: files.collect::<Result<_>>()?, probe_words: ProbeWords::default() })
    }

    pub fn from_files(paths: &[PathBuf]) -> Result<Self> {
        let files = paths.iter().map(|path| {
            Ok(SourceFile { path: path.clone(), library: None, text: read_vhdl(path)? })
        });
        Ok(Self { files: files.collect::<Result<_>>()?, probe_words: ProbeWords::default() })
    }

    pub fn with_file(mut self, name: &str, text: String) -> Self {
        self.files.push(SourceFile { path: name.into(), library: None, text: text.into() });
        self
    }

    /// Returns the text of the last file, which is a kernel's top level.
    pub fn get_top_level(&self) -> Option<&str> {
        str::from_utf8(&self.files.last()?.text).ok()
    }

    /// Replaces the text of the last file with `top_level`, and inserts the file `name` before it.
    pub fn with_top_level(mut self, top_level: String, name: &str, dependency: &str) -> Self {
        let original = self.files.pop().expect("a kernel has a top level");
        self = self.with_file(name, dependency.into());
        self.files.push(SourceFile { text: top_level.into(), ..original });
        self
    }

    /// Returns the inputs that determine the design: each file's library and text.
    pub fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.files
            .iter()
            .flat_map(|file| [file.library.as_deref().unwrap_or("").as_bytes(), &file.text])
    }

    pub(super) fn analyze(&self, ghdl: &InstalledTool) -> Result<WorkDirectory> {
        let work_directory = WorkDirectory {
            directory: TempDir::new().map_err(map_write_error(&std::env::temp_dir()))?,
            source_paths: self.files.iter().map(|file| file.path.clone()).collect(),
        };
        let path = work_directory.path();
        let mut copy_names = (0..).map(format_copy_name);
        for files in self.files.chunk_by(|left, right| left.library == right.library) {
            let mut command = ghdl.create_command(path);
            command.arg("-a").args(GHDL_LANGUAGE_FLAGS);
            command.args(files[0].library.as_ref().map(|library| format!("--work={library}")));
            for (file, name) in files.iter().zip(&mut copy_names) {
                fs::write(path.join(&name), &file.text).map_err(map_write_error(path))?;
                command.arg(name);
            }
            work_directory.run_command(&mut command).map_err(device_error)?;
        }
        Ok(work_directory)
    }

    pub fn synthesize(&self, entity: &str) -> Result<Vec<u8>> {
        let ghdl = GHDL.require_installation()?;
        let work_directory = self.analyze(&ghdl)?;
        let mut command = ghdl.create_command(work_directory.path());
        command.args(get_ghdl_synthesis_arguments()).arg(entity);
        work_directory.run_command(&mut command).map_err(|message| {
            let help = "the back end sim needs synthesizable VHDL; `--backend ghdl` also runs code \
                        that is only for simulation, such as wait statements and text I/O";
            let diagnostic = Diagnostic::new("cannot synthesize the kernel").with_source(message);
            Error::Device(diagnostic.with_help(help))
        })
    }
}

impl WorkDirectory {
    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// Returns GHDL's `message` with the path of each source in place of the name of its copy.
    pub fn restore_paths(&self, message: &str) -> String {
        let paths = self.source_paths.iter().enumerate();
        paths.fold(message.to_owned(), |message, (index, path)| {
            message.replace(&format_copy_name(index), &path.to_string_lossy())
        })
    }

    fn run_command(&self, command: &mut Command) -> Result<Vec<u8>, String> {
        tools::run_command(command).map_err(|error| self.restore_paths(&error.to_string()))
    }
}

fn format_copy_name(index: usize) -> String {
    format!("fletchgen_source_{index}.vhd")
}
