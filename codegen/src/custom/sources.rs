//! The user's VHDL files, their paths in the kernel directory, and their compile order.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::{Manifest, SourceOrigins};

use crate::identifiers::check_identifier;
use crate::namespace::Namespace;
use crate::vhdl::SourceCode;
use crate::{CustomKernel, Error, Result, library};

/// The library packages that the template of a kernel with a packed stream uses.
const PACKED_STREAM_PACKAGES: [&str; 2] = ["common_pkg", "string_pkg"];
const DEFAULT_LIBRARY: &str = "work";

pub(super) struct UserSources {
    /// The files in compile order.
    pub files: Vec<Source>,
    pub origins: SourceOrigins,
    /// Whether no file declares the kernel's entity, so that a template must be generated.
    pub needs_template: bool,
    /// Whether the kernel directory already contains a custom kernel.
    replaces_kernel: bool,
}

pub(super) struct Source {
    /// The path relative to the kernel directory.
    pub path: String,
    /// The path from which the file was read.
    pub original_path: PathBuf,
    /// The VHDL library, in lower case.
    library: String,
    pub text: Vec<u8>,
    /// Whether the file is outside the kernel directory, and is therefore copied into it.
    pub is_copy: bool,
    /// Whether the user specified the file. Otherwise it was found in the kernel directory.
    pub is_explicit: bool,
    pub code: SourceCode,
}

impl UserSources {
    /// Reads the sources of `kernel` and, unless one declares its entity, the kernel file in
    /// `directory`.
    pub fn collect(kernel: &CustomKernel, directory: &Path) -> Result<Self> {
        let entity = &kernel.name;
        let library_paths =
            kernel.library_sources.iter().map(|(library, path)| (library.as_str(), path));
        let paths = library_paths.chain(kernel.sources.iter().map(|path| (DEFAULT_LIBRARY, path)));
        let mut files: Vec<Source> = Vec::new();
        for (library, path) in paths {
            let source = Source::read(library, path, directory)?;
            match files.iter().find(|existing| existing.path == source.path) {
                None => files.push(source),
                Some(existing) if existing.library != source.library => {
                    let message = format!(
                        "{} cannot be in both of the libraries {} and {}",
                        source.path, existing.library, source.library
                    );
                    return Err(Error::InvalidArgument(message.into()));
                }
                Some(existing) if existing.text == source.text => {}
                Some(_) => {
                    return Err(Error::InvalidArgument(
                        format!("two different sources map to the path {}", source.path).into(),
                    ));
                }
            }
        }
        let kernel_path = directory.join(format_kernel_file_name(entity));
        let declares_entity = |source: &Source| source.is_in_work() && source.declares_unit(entity);
        let mut needs_template = !files.iter().any(declares_entity);
        if needs_template && kernel_path.exists() {
            let source = Source::read(DEFAULT_LIBRARY, &kernel_path, directory)?;
            files.push(Source { is_explicit: false, ..source });
            needs_template = false;
        }

        let mut origins = SourceOrigins::default();
        for source in files.iter().filter(|source| source.is_copy) {
            origins.insert(directory, &source.path, &source.original_path)?;
        }
        let replaces_kernel =
            Manifest::read(directory).is_ok_and(|manifest| manifest.interface().is_ok());
        Ok(Self { files: sort_by_dependencies(files), origins, needs_template, replaces_kernel })
    }

    /// Returns the library of each source that is not in `work`, by the source's path.
    pub fn list_libraries(&self) -> BTreeMap<String, String> {
        let sources = self.files.iter().filter(|source| !source.is_in_work());
        sources.map(|source| (source.path.clone(), source.library.clone())).collect()
    }

    /// Returns the sources that share the library `work` with the generated units.
    pub fn iter_work_sources(&self) -> impl Iterator<Item = &Source> {
        self.files.iter().filter(|source| source.is_in_work())
    }

    /// Returns the namespace of the library for the kernel `entity`. A unit has no prefix if a
    /// source uses its unprefixed name, or if the template that is about to be written does. A
    /// unit of the user's with the same name takes precedence.
    pub fn create_namespace(&self, entity: &str, has_packed_stream: bool) -> Namespace {
        let declared_units = Vec::from_iter(self.list_declared_units());
        let mut used_units =
            Vec::from_iter(self.iter_work_sources().flat_map(|Source { code, .. }| {
                [code.find_dependencies(), code.find_components()].concat()
            }));
        if self.needs_template && has_packed_stream {
            used_units.extend(PACKED_STREAM_PACKAGES);
        }
        let units = library::list_custom_kernel_units().map(|&(unit, _)| unit);
        let is_prefixed = |unit: &&str| declared_units.contains(unit) || !used_units.contains(unit);
        Namespace::new(entity, units.filter(is_prefixed))
    }

    /// Checks that the user's units, the library's units and `generated_units` have distinct names.
    pub fn check_unit_names(
        &self,
        entity: &str,
        generated_units: &[String],
        namespace: &Namespace,
    ) -> Result<()> {
        let library_units =
            library::list_custom_kernel_units().map(|(unit, _)| namespace.qualify_unit(unit));
        let user_units = self.list_declared_units().chain(self.needs_template.then_some(entity));
        let named_sources = self.files.iter().filter(|source| !source.is_in_work());
        let named_units = named_sources.flat_map(|source| {
            let units = source.code.find_declared_units().into_iter();
            units.map(|unit| format!("{}.{unit}", source.library))
        });
        let units = library_units
            .chain(named_units)
            .chain(generated_units.iter().cloned())
            .chain(user_units.map(String::from));
        let mut seen_units = HashSet::new();
        for unit in units.map(|unit| unit.to_ascii_lowercase()) {
            if let Some(unit) = seen_units.replace(unit) {
                let message = format!(
                    "{unit} is declared twice, among the sources, the matchers and fletchgen's library"
                );
                let help = "rename one of the units, or specify its source only once";
                return Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)));
            }
        }
        Ok(())
    }

    fn list_declared_units(&self) -> impl Iterator<Item = &str> {
        self.iter_work_sources().flat_map(|source| source.code.find_declared_units())
    }

    /// Returns a warning if a template is generated although the user probably expects an
    /// implementation of `entity`.
    pub fn create_template_warning(&self, entity: &str) -> Option<String> {
        let is_unexpected = self.needs_template && (!self.files.is_empty() || self.replaces_kernel);
        is_unexpected.then(|| {
            let file_name = format_kernel_file_name(entity);
            format!("no source declares the entity {entity}, so {file_name} is a template without an implementation")
        })
    }
}

pub(super) fn format_kernel_file_name(entity: &str) -> String {
    format!("{entity}.vhd")
}

impl Source {
    fn read(library: &str, path: &Path, directory: &Path) -> Result<Self> {
        let library = library.to_ascii_lowercase();
        let mut copy_directory = PathBuf::from("sources");
        if library != DEFAULT_LIBRARY {
            check_identifier(&library).map_err(|cause| cause.into_error("library", &library))?;
            copy_directory.push(&library);
        }
        let text = fletchgen_runtime::kernel::read_vhdl(path)?;
        let canonical_path =
            path.canonicalize().map_err(|source| Error::from_read(path, source))?;
        let relative_path = directory
            .canonicalize()
            .ok()
            .and_then(|directory| Some(canonical_path.strip_prefix(directory).ok()?.to_owned()));
        let get_copy_path = || copy_directory.join(path.file_name().unwrap_or_default());
        let (is_copy, destination) =
            (relative_path.is_none(), relative_path.unwrap_or_else(get_copy_path));
        let path_text = destination.into_os_string().into_string();
        let path_text = path_text.map_err(|name| {
            Error::InvalidArgument(format!("the name {name:?} is not UTF-8").into())
        })?;
        Ok(Self {
            path: path_text,
            original_path: path.to_owned(),
            library,
            code: SourceCode::new(&text),
            text,
            is_copy,
            is_explicit: true,
        })
    }

    fn is_in_work(&self) -> bool {
        self.library == DEFAULT_LIBRARY
    }

    /// Returns the units of `library` that must be compiled before this file, as `LIBRARY.UNIT`.
    fn list_dependencies(&self, library: &str) -> Vec<String> {
        let mut units = Vec::new();
        if library == self.library {
            units.extend(self.code.find_dependencies());
        }
        if library != DEFAULT_LIBRARY {
            units.extend(self.code.find_library_references(library));
        }
        qualify_units(library, units)
    }

    fn declares_unit(&self, unit: &str) -> bool {
        self.code.find_declared_units().iter().any(|declared| declared.eq_ignore_ascii_case(unit))
    }
}

fn qualify_units(library: &str, units: Vec<&str>) -> Vec<String> {
    units.into_iter().map(|unit| format!("{library}.{unit}")).collect()
}

/// Sorts `sources` so that each file follows its dependencies, and otherwise preserves the order.
fn sort_by_dependencies(sources: Vec<Source>) -> Vec<Source> {
    struct PendingSource {
        source: Source,
        units: Vec<String>,
        dependencies: Vec<String>,
    }
    let libraries = HashSet::<_>::from_iter(sources.iter().map(|source| source.library.clone()));
    let mut pending_sources = Vec::from_iter(sources.into_iter().map(|source| PendingSource {
        units: qualify_units(&source.library, source.code.find_declared_units()),
        dependencies: libraries.iter().flat_map(|name| source.list_dependencies(name)).collect(),
        source,
    }));
    let mut ordered = Vec::new();
    while !pending_sources.is_empty() {
        let is_ready = |&index: &usize| {
            let mut other_sources =
                pending_sources.iter().enumerate().filter(|(other_index, _)| *other_index != index);
            other_sources.all(|(_, pending)| {
                pending.units.iter().all(|unit| !pending_sources[index].dependencies.contains(unit))
            })
        };
        let next_index = (0..pending_sources.len()).find(is_ready).unwrap_or(0);
        ordered.push(pending_sources.remove(next_index).source);
    }
    ordered
}
