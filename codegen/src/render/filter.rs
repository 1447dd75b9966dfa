//! Assembles a fixed or loadable filter kernel from its matchers and its shell.

use std::collections::BTreeMap;

use fletchgen_runtime::kernel::{Fault, KernelKind, Manifest, Register, build_register_map};

use super::shell::Shell;
use super::template::render_template;
use super::{dot, top};
use crate::embedding::{HostMap, HostRegister};
use crate::kernel::KernelBuilder;
use crate::{Kernel, Settings};

/// Adds the top level, the package and the documentation to the matchers in `builder`.
/// `extra_files` contains the path and the text of further files that are not sources.
pub(super) fn assemble_kernel(
    shell: &Shell,
    mut builder: KernelBuilder,
    settings: &Settings,
    kind: KernelKind,
    extra_files: Vec<(String, String)>,
) -> Kernel {
    let registers = build_register_map(shell.columns.len(), shell.is_loadable);
    let manifest = create_manifest(settings, shell.bytes_per_cycle, kind, registers);
    let faults = Fault::FILTER_FAULTS;
    builder.embedding.host_map = create_host_map(&manifest, shell.is_loadable);
    let top_level = render_template(&top::TopLevel { manifest: &manifest, shell });
    let render_package = |manifest: &Manifest| {
        let (parallelism, is_loadable) =
            (("rows_per_cycle", shell.rows_per_cycle), shell.is_loadable);
        render_template(&top::Package { manifest, parallelism, is_loadable, faults })
    };
    builder.finalize(manifest, top_level, render_package, |manifest| {
        let files = vec![
            ("design.dot".into(), render_template(&dot::BlockDiagram { manifest, shell })),
            ("README.md".into(), render_template(&top::Readme { manifest, shell, faults })),
        ];
        [files, extra_files].concat()
    })
}

pub(super) fn create_host_map(manifest: &Manifest, is_loadable: bool) -> HostMap {
    let registers = manifest.registers.iter().map(HostRegister::from);
    HostMap::new(registers, is_loadable.then(|| "load_cycles".into()), Fault::FILTER_FAULTS)
}

/// Returns a manifest without sources, files or a design hash.
pub(super) fn create_manifest(
    settings: &Settings,
    bytes_per_cycle: u32,
    kind: KernelKind,
    registers: Vec<Register>,
) -> Manifest {
    Manifest {
        format: Manifest::FORMAT,
        top: settings.name.clone(),
        sources: Vec::new(),
        bytes_per_cycle,
        bus_width: settings.bus_width,
        control: settings.control,
        design_hash: "0".repeat(16),
        source_digest: String::new(),
        kind,
        registers,
        files: BTreeMap::new(),
    }
}
