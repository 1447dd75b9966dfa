//! A kernel's manifest and the current content of its VHDL sources.

use std::path::Path;

use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::Manifest;

use crate::{Error, Kernel, Result};

pub(super) struct Sources {
    pub manifest: Manifest,
    /// The files of `manifest.sources`, in compile order.
    pub files: Vec<SourceFile>,
}

pub(super) struct SourceFile {
    /// `INDEX_STEM`, which contains only ASCII letters, digits and underscores.
    pub name: String,
    pub text: Vec<u8>,
    /// The VHDL library into which the file is compiled, or `None` for `work`.
    pub library: Option<String>,
}

impl Sources {
    pub fn read(kernel_directory: &Path) -> Result<Self> {
        Self::new(Manifest::read(kernel_directory)?, |source| {
            Ok(fletchgen_runtime::kernel::read_vhdl(&kernel_directory.join(source))?)
        })
    }

    pub fn from_kernel(kernel: &Kernel) -> Result<Self> {
        Self::new(kernel.manifest().clone(), |source| Ok(kernel.file_contents(source).into()))
    }

    /// Returns the first source that was edited after it was generated.
    pub fn find_edited_source(&self) -> Option<&String> {
        let mut sources = self.manifest.sources.iter().zip(&self.files);
        sources
            .find(|(source, file)| self.manifest.is_edited(source, &file.text))
            .map(|(source, _)| source)
    }

    /// Fails if the top level has an external port, which `shell` would leave unconnected.
    pub fn reject_external_ports(&self, shell: &str) -> Result<()> {
        let ports =
            self.manifest.interface().map_or(&[][..], |interface| &interface.external_ports);
        let names = Vec::from_iter(ports.iter().map(|port| port.name.as_str()));
        if names.is_empty() {
            return Ok(());
        }
        let message =
            format!("{shell} cannot connect the kernel's external ports: {}", names.join(", "));
        let help = "instantiate the top level in your own design, or build it out of context with \
                    --target vivado-ooc or ecp5-ooc";
        Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)))
    }

    fn new(manifest: Manifest, read_source: impl Fn(&str) -> Result<Vec<u8>>) -> Result<Self> {
        // These names are inserted into Tcl, XML and shell commands without escaping.
        let registers = manifest.registers.iter().map(|register| register.name.as_str());
        let entities = manifest.matcher().into_iter().chain([manifest.top.as_str()]);
        let libraries = manifest.sources.iter().filter_map(|source| manifest.get_library(source));
        let is_invalid =
            |name: &&str| name.is_empty() || !name.chars().all(is_identifier_character);
        if let Some(name) = registers.chain(entities).chain(libraries).find(is_invalid) {
            return Err(Error::InvalidArgument(
                format!("{name:?} in the manifest is not a VHDL identifier").into(),
            ));
        }
        let files = manifest.sources.iter().enumerate().map(|(index, source)| {
            let stem = Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
            let stem = stem.replace(|character| !is_identifier_character(character), "_");
            let library = manifest.get_library(source).map(String::from);
            Ok(SourceFile {
                name: format!("{index:02}_{stem}"),
                text: read_source(source)?,
                library,
            })
        });
        Ok(Self { files: files.collect::<Result<_>>()?, manifest })
    }
}

fn is_identifier_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
