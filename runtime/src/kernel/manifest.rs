//! `manifest.json`: the description of a generated kernel and its host interface.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::patterns::check_equivalent_query;
use super::{Control, Interface, Loadable, PageKernel, Patterns, Register, StreamMatcher};
use crate::{Diagnostic, Error, Query, Result};

/// The description of a generated kernel and its host interface.
///
/// # Examples
///
/// ```no_run
/// use std::path::Path;
///
/// use fletchgen_runtime::kernel::Manifest;
///
/// let manifest = Manifest::read(Path::new("kernel"))?;
/// println!("{} has design hash {}", manifest.top, manifest.design_hash);
/// for register in &manifest.registers {
///     println!("{:#04x} {}", register.offset, register.name);
/// }
/// # Ok::<(), fletchgen_runtime::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of this file's format.
    pub format: u32,
    /// The top-level entity.
    pub top: String,
    /// The VHDL files, relative to the manifest, in compile order.
    pub sources: Vec<String>,
    /// The number of bytes per column that a filter matches, or a custom kernel can read, per
    /// cycle.
    pub bytes_per_cycle: u32,
    /// The data width of the memory bus in bits.
    pub bus_width: u32,
    /// The convention of the control registers.
    pub control: Control,
    /// A hash of the sources and this manifest, as 16 hexadecimal digits. The kernel reports it
    /// after each launch.
    pub design_hash: String,
    /// The SHA-256 of the sources, with the design hash in them set to zero.
    pub source_digest: String,
    /// The kind of kernel, with its kind-specific properties.
    #[serde(flatten)]
    pub kind: KernelKind,
    /// The argument registers, in address order.
    pub registers: Vec<Register>,
    /// The SHA-256 of every other generated file, by relative path.
    pub files: BTreeMap<String, String>,
}

/// The kind of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "the manifest has neither a filter's patterns nor a custom kernel's interface"
)]
pub enum KernelKind {
    /// A filter with fixed patterns.
    Filter(Patterns),
    /// A filter whose patterns are loaded at run time.
    Loadable(Loadable),
    /// A wrapper around a user-defined kernel.
    Custom {
        /// The host interface of the user-defined kernel.
        interface: Interface,
    },
    /// A matcher for the packets of an AXI4-Stream, which has no host interface.
    Stream {
        /// The query and the dimensions.
        stream: StreamMatcher,
    },
    /// A filter that takes compressed Parquet pages.
    Parquet {
        /// The lanes and the patterns.
        parquet: PageKernel,
    },
}

impl Manifest {
    /// The file name in a kernel directory.
    pub const FILE_NAME: &str = "manifest.json";
    /// The latest supported format version.
    pub const FORMAT: u32 = 1;

    /// Reads the manifest in `kernel_directory` and verifies its design hash.
    ///
    /// # Errors
    ///
    /// Fails if the file is unreadable or malformed, has a newer format, or was modified after
    /// generation.
    pub fn read(kernel_directory: &Path) -> Result<Self> {
        let path = kernel_directory.join(Self::FILE_NAME);
        let value = read_versioned_json(&path, Self::FORMAT)?;
        let manifest =
            Self::deserialize(&value).map_err(|source| corrupt_file_error(&path, source))?;
        if manifest.design_hash != compute_design_hash(value) {
            let diagnostic = invalid_file_diagnostic(
                &path,
                "the manifest has been changed since it was generated",
            );
            return Err(Error::CorruptData(diagnostic.with_help("generate the kernel again")));
        }
        Ok(manifest)
    }

    /// Reads the manifest in `directory`, and checks that its kernel can evaluate `query`.
    pub fn read_for_query(directory: &Path, query: &Query) -> Result<Self> {
        let manifest = Self::read(directory)?;
        manifest.check_query_compatibility(query)?;
        Ok(manifest)
    }

    /// Returns the manifest with `design_hash` computed from the other fields.
    pub fn with_design_hash(self) -> Self {
        let design_hash = compute_design_hash(
            serde_json::to_value(&self).expect("a manifest is always serializable"),
        );
        Self { design_hash, ..self }
    }

    /// Returns the SHA-256 of `bytes` in lowercase hexadecimal, as a manifest stores it.
    pub fn compute_digest(bytes: &[u8]) -> String {
        Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Returns the patterns if the kernel is a fixed filter.
    pub fn patterns(&self) -> Option<&Patterns> {
        if let KernelKind::Filter(patterns) = &self.kind { Some(patterns) } else { None }
    }

    /// Returns the query of a filter whose patterns are part of its circuit.
    pub fn get_fixed_query(&self) -> Option<&Query> {
        let page_query = self.page_kernel().and_then(|kernel| kernel.query.as_ref());
        self.patterns().map(|patterns| &patterns.query).or(page_query)
    }

    /// Returns the lanes and the patterns if the kernel takes Parquet pages.
    pub fn page_kernel(&self) -> Option<&PageKernel> {
        if let KernelKind::Parquet { parquet } = &self.kind { Some(parquet) } else { None }
    }

    /// Returns the entity name of a filter's matcher, which can be instantiated separately.
    pub fn matcher(&self) -> Option<&str> {
        match &self.kind {
            KernelKind::Filter(Patterns { matcher, .. })
            | KernelKind::Loadable(Loadable { matcher, .. }) => Some(matcher),
            KernelKind::Stream { stream } => Some(&stream.matcher.entity),
            KernelKind::Parquet { parquet } => Some(&parquet.matcher.entity),
            KernelKind::Custom { .. } => None,
        }
    }

    /// Checks that the kernel can evaluate `query`.
    pub fn check_query_compatibility(&self, query: &Query) -> Result<()> {
        match &self.kind {
            KernelKind::Filter(Patterns { query: kernel_query, .. })
            | KernelKind::Parquet { parquet: PageKernel { query: Some(kernel_query), .. } } => {
                check_equivalent_query(kernel_query, query)
            }
            KernelKind::Loadable(_) | KernelKind::Parquet { .. } => Ok(()),
            KernelKind::Custom { interface } => Err(interface.not_a_filter_error()),
            KernelKind::Stream { .. } => self.check_host_interface(),
        }
    }

    /// Checks that the kernel has the registers and the memory bus through which a host runs it.
    pub fn check_host_interface(&self) -> Result<()> {
        match self.kind {
            KernelKind::Stream { .. } => Err(StreamMatcher::no_host_interface_error(&self.top)),
            _ => Ok(()),
        }
    }

    /// Returns the host interface of a custom kernel. Fails if the kernel is a filter.
    pub fn interface(&self) -> Result<&Interface> {
        self.check_host_interface()?;
        match &self.kind {
            KernelKind::Custom { interface } => Ok(interface),
            _ => {
                let message = format!("{} is a filter, not a custom kernel", self.top);
                let help = "run it with `fletchgen filter --kernel`";
                Err(Error::IncompatibleKernel(Diagnostic::new(message).with_help(help)))
            }
        }
    }
}

/// Reads the JSON file at `path`, and checks that its `format` does not exceed `max_format`.
pub(super) fn read_versioned_json(path: &Path, max_format: u32) -> Result<Value> {
    let text = std::fs::read(path).map_err(|source| Error::from_read(path, source))?;
    let value: Value =
        serde_json::from_slice(&text).map_err(|source| corrupt_file_error(path, source))?;
    match value["format"].as_u64().filter(|&format| format > max_format.into()) {
        Some(format) => {
            let reason = format!("format version {format} needs a newer fletchgen");
            Err(Error::IncompatibleKernel(invalid_file_diagnostic(path, reason)))
        }
        None => Ok(value),
    }
}

/// Returns a diagnostic that names the file at `path` and has the cause `source`.
pub(crate) fn invalid_file_diagnostic(
    path: &Path,
    source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
) -> Diagnostic {
    Diagnostic::new(format!("cannot use {}", path.display())).with_source(source)
}

pub(super) fn corrupt_file_error(path: &Path, source: serde_json::Error) -> Error {
    Error::CorruptData(invalid_file_diagnostic(path, source))
}

/// Hashes the JSON as stored, so that fields added by a later version do not change the hash of an
/// existing manifest.
fn compute_design_hash(mut manifest: Value) -> String {
    if let Some(fields) = manifest.as_object_mut() {
        fields.retain(|key, _| key != "design_hash" && key != "files");
    }
    manifest.sort_all_objects();
    Manifest::compute_digest(manifest.to_string().as_bytes())[..16].to_owned()
}
