//! The flags of `fletchgen generate` that apply only to a custom kernel.

use std::path::{Path, PathBuf};

use fletchgen::{CustomKernel, Hdl, Result};
use fletchgen_runtime::Pattern;
use fletchgen_runtime::kernel::Manifest;

use crate::cli::parsers::parse_assignment;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Custom kernel (with --kernel-name and without --column)")]
pub struct CustomArgs {
    /// The kernel's VHDL files. If none declares the kernel's entity, a template is written to
    /// DIR/NAME.vhd. A file with the prefix LIBRARY= is compiled into that VHDL library
    #[arg(long = "kernel-source", value_name = "[LIBRARY=]FILE.vhd", num_args = 1..)]
    source_files: Vec<PathBuf>,

    /// Ports of the kernel that are also ports of the top level, in Fletcher's YAML format
    #[arg(long = "external", short = 'e', value_name = "FILE.yml")]
    external_ports_file: Option<PathBuf>,

    /// Control registers, as c:BITS:NAME[:0xINITIAL], and status registers, as s:BITS:NAME
    #[arg(long = "regs", alias = "reg", value_name = "REGISTER", num_args = 1..)]
    registers: Vec<String>,

    /// Generate an entity that matches a packed stream of strings
    #[arg(long = "matcher", value_name = "NAME=REGEX", value_parser = parse_assignment)]
    matchers: Vec<(String, String)>,

    /// Add performance counters to every stream
    #[arg(long)]
    profile: bool,
}

impl CustomArgs {
    /// Adds the flags to `kernel`, generates it, and returns the manifest and a report for the user.
    pub fn generate_kernel(
        self,
        mut kernel: CustomKernel,
        hdl: Hdl,
        output_directory: &Path,
    ) -> Result<(Manifest, String)> {
        let Self { source_files, external_ports_file, registers, matchers, profile } = self;
        for argument in source_files {
            match split_library_prefix(&argument) {
                Some(library_source) => kernel.library_sources.push(library_source),
                None => kernel.sources.push(argument),
            }
        }
        kernel.external_ports_file = external_ports_file.or(kernel.external_ports_file);
        kernel.registers.extend(registers);
        let matchers = matchers.into_iter().map(|(name, regex)| (name, Pattern::regex(regex)));
        kernel.matchers.extend(matchers);
        kernel.profile |= profile;

        let generated =
            kernel.generate_with(output_directory, |kernel| hdl.convert_kernel(kernel))?;
        generated.notes.iter().for_each(|note| eprintln!("note: {note}"));
        let manifest = &generated.manifest;
        let mut report = String::new();
        for batch in &manifest.interface()?.batches {
            let fields: Vec<_> = batch.fields.iter().map(|field| field.name().as_str()).collect();
            report +=
                &format!("The kernel {}s {}: {}\n", batch.mode, batch.name, fields.join(", "));
        }
        for source in &manifest.sources {
            let path = output_directory.join(source);
            let path = path.display();
            if !manifest.files.contains_key(source) {
                report += &format!("{path} is editable, and is never overwritten\n");
            } else if source.starts_with("sources") {
                report += &format!("{path} is a copy: regenerate after editing the original\n");
            }
        }
        Ok((generated.manifest, report))
    }
}

/// Splits an `argument` of the form `LIBRARY=FILE`, unless `argument` is an existing path.
fn split_library_prefix(argument: &Path) -> Option<(String, PathBuf)> {
    let (library, file) = argument.to_str()?.split_once('=')?;
    (!library.contains('/') && !argument.exists()).then(|| (library.into(), file.into()))
}
