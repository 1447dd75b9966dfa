//! The files of a generated kernel, and the manifest that records their digests.

mod write;

use std::path::{Path, PathBuf};

use askama::Template;
use fletchgen_runtime::kernel::Manifest;

use crate::Settings;
use crate::embedding::{Embedding, rewrite_netlist};
use crate::library::Unit;
use crate::memory::MemoryParameters;
use crate::namespace::Namespace;
use crate::render::render_template;

/// The files of a generated kernel.
#[derive(Clone, Debug)]
pub struct Kernel {
    manifest: Manifest,
    /// The manifest file is the last element.
    files: Vec<File>,
}

#[derive(Clone, Debug)]
struct File {
    path: String,
    text: Vec<u8>,
    ownership: Ownership,
    /// For a user's source, the path from which it was read.
    original_path: Option<PathBuf>,
}

impl File {
    fn from_generated(path: String, text: String) -> Self {
        Self { path, text: text.into(), ownership: Ownership::Generated, original_path: None }
    }
}

#[derive(Template)]
#[template(path = "embedding/verilog.md.j2", escape = "none")]
struct VerilogSection<'a> {
    top: &'a str,
    path: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ownership {
    Generated,
    /// The file is written only if it does not exist, and is never modified.
    User,
}

/// Collects a kernel's source files in compile order.
pub(crate) struct KernelBuilder {
    namespace: Namespace,
    files: Vec<File>,
    pub embedding: Embedding,
}

impl KernelBuilder {
    /// Creates a builder that contains `units`, all of which are prefixed with the kernel's name.
    pub fn for_filter(
        settings: &Settings,
        units: impl Iterator<Item = &'static Unit> + Clone,
    ) -> Self {
        let namespace = Namespace::new(&settings.name, units.clone().map(|&(name, _)| name));
        let memory = settings.get_memory_parameters().expect("a design has valid settings");
        Self::with_library(namespace, memory, units)
    }

    pub fn with_library(
        namespace: Namespace,
        memory: MemoryParameters,
        units: impl Iterator<Item = &'static Unit>,
    ) -> Self {
        let mut builder = Self { namespace, files: Vec::new(), embedding: Embedding::default() };
        for &(name, text) in units {
            let text =
                if name == "memory_pkg" { memory.substitute_constants(text) } else { text.into() };
            builder.add_vhdl(&format!("library/{name}"), &text);
        }
        builder
    }

    /// Adds generated VHDL, in which the library's units have their unprefixed names.
    pub fn add_vhdl(&mut self, name: &str, text: &str) {
        let text = self.namespace.qualify_source(text);
        self.add_source(format!("vhdl/{name}.vhd"), text.into(), Ownership::Generated);
    }

    pub fn add_source(&mut self, path: String, text: Vec<u8>, ownership: Ownership) {
        self.files.push(File { path, text, ownership, original_path: None });
    }

    /// Adds a source that was read from `original_path`.
    pub fn add_user_source(
        &mut self,
        path: String,
        text: Vec<u8>,
        ownership: Ownership,
        original_path: PathBuf,
    ) {
        self.files.push(File { path, text, ownership, original_path: Some(original_path) });
    }

    /// Appends the package that contains the design hash, and the top level, and completes
    /// `manifest`, whose design hash must be zero. `render_extra_files` returns the path and the
    /// text of each file that is not a source.
    pub fn finalize(
        mut self,
        mut manifest: Manifest,
        top_level: String,
        render_package: impl Fn(&Manifest) -> String,
        render_extra_files: impl FnOnce(&Manifest) -> Vec<(String, String)>,
    ) -> Kernel {
        let package_index = self.files.len();
        self.add_vhdl(&format!("{}_pkg", manifest.top), &render_package(&manifest));
        self.add_vhdl(&manifest.top, &top_level);
        manifest.sources = self.files.iter().map(|file| file.path.clone()).collect();
        let texts: Vec<_> = self.files.iter().map(|file| file.text.as_slice()).collect();
        manifest.source_digest = Manifest::compute_digest(&texts.concat());
        let manifest = manifest.with_design_hash();
        self.files[package_index].text =
            self.namespace.qualify_source(&render_package(&manifest)).into();

        let (readme_section, embedding_files) = self.embedding.render_files(&manifest, &top_level);
        for (path, text) in render_extra_files(&manifest).into_iter().chain(embedding_files) {
            self.add_source(path, text.into(), Ownership::Generated);
        }
        append_to_readme(&mut self.files, &readme_section);
        Kernel::new(manifest, self.files)
    }
}

fn append_to_readme(files: &mut [File], section: &str) {
    let readme = files.iter_mut().rfind(|file| file.path == "README.md");
    readme.expect("every kernel has a README").text.extend(section.bytes());
}

impl Kernel {
    /// Records the digests of the generated `files` in `manifest`, and appends the manifest file.
    fn new(mut manifest: Manifest, mut files: Vec<File>) -> Self {
        let generated = files.iter().filter(|file| file.ownership == Ownership::Generated);
        manifest.files = generated
            .map(|file| (file.path.clone(), Manifest::compute_digest(&file.text)))
            .collect();
        let json = serde_json::to_string_pretty(&manifest)
            .expect("serializing a manifest cannot fail")
            + "\n";
        files.push(File::from_generated(Manifest::FILE_NAME.into(), json));
        Self { manifest, files }
    }

    /// Returns the kernel with the additional file `verilog/TOP.v`. `netlist` must be the Verilog
    /// that GHDL synthesizes from the kernel's sources. The design hash is unchanged.
    pub fn with_verilog(self, netlist: &str) -> Self {
        let Self { manifest, mut files } = self;
        let Manifest { top, design_hash, .. } = &manifest;
        let path = format!("verilog/{top}.v");
        files.retain(|file| file.path != Manifest::FILE_NAME && file.path != path);
        append_to_readme(&mut files, &render_template(&VerilogSection { top, path: &path }));
        let verilog = format!(
            "// Generated by fletchgen from the VHDL of design {design_hash}. The top module is {top}.\n\n{}",
            rewrite_netlist(netlist, top)
        );
        files.push(File::from_generated(path, verilog));
        Self::new(manifest, files)
    }

    /// Returns the manifest.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Returns the contents of the file at `path`, which is relative to the kernel directory.
    ///
    /// # Panics
    ///
    /// Panics if the kernel has no such file. Every path in the manifest is valid.
    pub fn file_contents(&self, path: &str) -> &[u8] {
        &self.get_file(path).text
    }

    /// Returns the path by which a message refers to the file at `path`: the user's file from which
    /// it was read or, for a generated file, `path` itself.
    ///
    /// # Panics
    ///
    /// Panics if the kernel has no such file.
    pub fn get_display_path(&self, path: &str) -> &Path {
        let file = self.get_file(path);
        file.original_path.as_deref().unwrap_or(file.path.as_ref())
    }

    fn get_file(&self, path: &str) -> &File {
        let file = self.files.iter().find(|file| file.path == path);
        file.expect("the path must name a file of the kernel")
    }
}
