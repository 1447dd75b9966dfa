//! Generates the readers, writers and registers around a user's kernel from Arrow schemas.

mod ignored;
pub(crate) mod metadata;
mod names;
mod narrowing;
mod port_validator;
mod ports;
mod registers;
mod render;
mod schemas;
mod shell;
mod sources;
mod stored;
mod wiring;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use arrow_schema::Schema;
use fletchgen_runtime::kernel::{Control, Interface, KernelKind, Manifest};
use fletchgen_runtime::{Diagnostic, Pattern, Query, Subject};

pub use self::narrowing::narrow_shell;
use self::port_validator::PortValidator;
pub use self::ports::Port;
pub use self::schemas::{get_batch_name, with_default_name};
use self::shell::Shell;
use self::sources::UserSources;
pub use self::stored::{check_kernel_ports, list_kernel_streams};
use crate::identifiers::check_kernel_name;
use crate::memory::{DEFAULT_BURST_BEATS, MemoryParameters};
use crate::spec::external::read_external_ports;
use crate::{Design, Error, Result, Settings, design};

/// The description of a user's kernel, from which [`CustomKernel::generate`] derives the
/// surrounding logic. `docs/custom-kernels.md` specifies the conventions.
///
/// ```
/// use arrow_schema::{DataType, Field, Schema};
/// use fletchgen_codegen::{CustomKernel, with_default_name};
///
/// let schema = Schema::new(vec![Field::new("price", DataType::UInt32, false)]);
/// let mut kernel = CustomKernel::new("total", vec![with_default_name(schema, "orders")]);
/// kernel.registers.push("c:32:threshold".into());
///
/// let directory = tempfile::tempdir()?;
/// let generated = kernel.generate(directory.path())?;
/// assert!(generated.ports.iter().any(|port| port.name == "orders_price_valid"));
/// assert!(directory.path().join("total.vhd").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct CustomKernel {
    /// The name of the user's entity.
    pub name: String,
    /// One schema per batch, with Fletcher's metadata.
    pub schemas: Vec<Schema>,
    /// The user's registers in Fletcher's syntax, such as `c:32:threshold:0x10` or `s:64:count`.
    pub registers: Vec<String>,
    /// The user's VHDL files, in any order. If none declares the entity, a template is generated.
    pub sources: Vec<PathBuf>,
    /// The VHDL files that belong to a library other than `work`, each with the library's name.
    pub library_sources: Vec<(String, PathBuf)>,
    /// A YAML file in the format of Fletcher's `--external`. It describes ports of the kernel that
    /// are also ports of the top level.
    pub external_ports_file: Option<PathBuf>,
    /// The name and pattern of each matcher entity to generate. A matcher reads a packed stream.
    pub matchers: Vec<(String, Pattern)>,
    /// Whether every stream has profiling counters.
    pub profile: bool,
    /// The data width of the bus in bits. It overrides the schemas' metadata and the default of
    /// 512.
    pub bus_width: Option<u32>,
    /// The LUT budget of each matcher.
    pub max_luts: u64,
    /// The memory latency in cycles up to which the readers saturate the bus: from 1 to 8,000.
    pub read_latency: u32,
    /// The maximum burst length in beats: a power of two from 8 to 256, and at most 4 KiB. The
    /// schemas' metadata can lower the default.
    pub burst_beats: u32,
    /// The protocol of the control registers.
    pub control: Control,
}

/// The result of [`CustomKernel::generate`].
#[derive(Clone, Debug)]
pub struct GeneratedKernel {
    /// The kernel's manifest.
    pub manifest: Manifest,
    /// The ports of the user's entity, except the clock.
    pub ports: Vec<Port>,
    /// Warnings to show to the user.
    pub notes: Vec<String>,
}

impl CustomKernel {
    /// Creates a kernel with the batches in `schemas`, and defaults for all other fields.
    pub fn new(name: impl Into<String>, schemas: Vec<Schema>) -> Self {
        let Settings { max_luts, read_latency, burst_beats, control, .. } = Settings::default();
        let (registers, sources, matchers, profile, bus_width) = Default::default();
        Self {
            name: name.into(),
            schemas,
            registers,
            sources,
            library_sources: Vec::new(),
            external_ports_file: None,
            matchers,
            profile,
            bus_width,
            max_luts,
            read_latency,
            burst_beats,
            control,
        }
    }

    /// Writes the design into `directory`, by the rules of [`Kernel::write`](crate::Kernel::write).
    /// The user's kernel is never overwritten.
    ///
    /// # Errors
    ///
    /// Fails if a name, schema, register, matcher or source is invalid, or if a file cannot be read
    /// or written.
    pub fn generate(&self, directory: &Path) -> Result<GeneratedKernel> {
        self.generate_with(directory, Ok)
    }

    /// Like [`CustomKernel::generate`], but writes the files that `convert_kernel` returns. If that
    /// function fails, nothing is written.
    pub fn generate_with(
        &self,
        directory: &Path,
        convert_kernel: impl FnOnce(crate::Kernel) -> Result<crate::Kernel>,
    ) -> Result<GeneratedKernel> {
        let (name, top) = (&self.name, format!("{}_top", self.name));
        check_kernel_name(name)
            .and(check_kernel_name(&top))
            .map_err(|cause| cause.into_error("kernel", name))?;
        let bus_spec = schemas::resolve_bus_spec(&self.schemas, self.bus_width)?;
        let bus_width = bus_spec.width;
        design::check_bus_width(bus_width)?;
        let burst_beats = match self.burst_beats {
            DEFAULT_BURST_BEATS => DEFAULT_BURST_BEATS.min(bus_spec.max_burst_beats),
            burst_beats => burst_beats,
        };
        let memory = MemoryParameters::new(self.read_latency, burst_beats, bus_width)?;
        let sources = UserSources::collect(self, directory)?;
        let mut notes = Vec::new();
        let shell = self.create_shell(&sources, bus_width, &mut notes)?;

        let matchers = self
            .matchers
            .iter()
            .map(|(name, pattern)| self.design_matcher(name, pattern, bus_width));
        let matchers = matchers.collect::<Result<Vec<_>>>()?;
        let mut generated_units = vec![format!("{top}_pkg"), top.clone()];
        generated_units.extend(
            self.matchers.iter().flat_map(|(name, _)| [name.clone(), format!("{name}_matcher")]),
        );
        let namespace = sources.create_namespace(name, shell.wiring.has_packed_stream());
        sources.check_unit_names(name, &generated_units, &namespace)?;

        let manifest = Manifest {
            format: Manifest::FORMAT,
            top,
            sources: Vec::new(),
            bytes_per_cycle: bus_width / 8,
            bus_width,
            control: self.control,
            design_hash: "0".repeat(16),
            source_digest: String::new(),
            registers: shell.register_map.list_arguments(),
            kind: KernelKind::Custom { interface: shell.interface.clone() },
            files: BTreeMap::new(),
        };
        let kernel = render::render_kernel(manifest, &shell, &matchers, sources, namespace, memory);
        let kernel = convert_kernel(kernel)?;
        kernel.write(directory)?;
        Ok(GeneratedKernel {
            manifest: kernel.manifest().clone(),
            ports: shell.wiring.ports,
            notes,
        })
    }

    /// Creates the shell for the entity in `sources`, and appends the warnings to `notes`.
    fn create_shell(
        &self,
        sources: &UserSources,
        bus_width: u32,
        notes: &mut Vec<String>,
    ) -> Result<Shell> {
        let registers = self.registers.iter().map(|text| registers::parse_register(text));
        let external_ports = self.external_ports_file.as_deref().map(read_external_ports);
        let mut interface = Interface {
            kernel: self.name.clone(),
            batches: schemas::build_batches(&self.schemas, self.profile)?,
            registers: registers.collect::<Result<_>>()?,
            profiled: Vec::new(),
            external_ports: external_ports.transpose()?.unwrap_or_default(),
            libraries: sources.list_libraries(),
            ignored_buffers: Vec::new(),
        };
        let shell = Shell::new(interface.clone(), bus_width)?;
        let non_nullable_paths = check_entity(&shell, sources, notes)?;
        schemas::forbid_nulls(&mut interface.batches, &non_nullable_paths);

        let ignored_buffers = ignored::list_ignored_buffers(&self.schemas, &interface.batches)?;
        match Shell::new(Interface { ignored_buffers, ..interface.clone() }, bus_width) {
            Err(Error::LimitExceeded(_)) => {
                notes.push(
                    "the register space is too small for the buffers of the ignored fields, so \
                     they have no registers, and Fletcher's runtime cannot run this kernel"
                        .into(),
                );
                Shell::new(interface, bus_width)
            }
            result => result,
        }
    }

    fn design_matcher(&self, name: &str, pattern: &Pattern, bus_width: u32) -> Result<Design> {
        let Self { max_luts, .. } = *self;
        let settings = Settings { name: name.into(), bus_width, max_luts, ..Settings::default() };
        let design = Design::new(Query::any_of([pattern.clone()], Subject::Text), settings)?;
        match design.narrowing_reason() {
            None => Ok(design),
            Some(reason) => {
                let message = format!("{name} must process one bus beat per cycle, but {reason}");
                let help = "increase --max-luts, or decrease --bus-width";
                Err(Error::LimitExceeded(Diagnostic::new(message).with_help(help)))
            }
        }
    }
}

/// Compares the ports of the user's entity with those of `shell`, and returns the paths of the
/// fields that have no validity port. If the entity's file is in the kernel directory, where the
/// user edits it, a difference is appended to `notes`. Otherwise it is an error.
fn check_entity(
    shell: &Shell,
    sources: &UserSources,
    notes: &mut Vec<String>,
) -> Result<Vec<String>> {
    let name = &shell.interface.kernel;
    let mut validators = sources
        .iter_work_sources()
        .filter_map(|source| Some((source, PortValidator::new(shell, &source.code)?)));
    let Some((source, validator)) = validators.next() else {
        notes.extend(sources.create_template_warning(name));
        return Ok(Vec::new());
    };
    let omitted = validator.find_omitted_validity(source);
    if let Some(message) = validator.describe_differences(&source.original_path, &omitted) {
        if source.is_copy {
            let help = "generate without that source to get a template with the expected ports";
            return Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)));
        }
        notes.push(format!("{message}\n  template/{name}.vhd declares the expected ports"));
    }
    let paths = omitted.iter().map(|component| {
        let (port, path) = (&component.port, &shell.tree[component.node_index].path);
        notes.push(format!("{name} has no port {port}, so nulls in {path:?} will be rejected"));
        path.clone()
    });
    Ok(paths.collect())
}
