//! The templates of a filter kernel's top level, constants package and README.

use askama::Template;
use fletchgen_runtime::kernel::{Control, Fault, Flag, Manifest, Register, Role, StatusWord};
use strum::VariantArray;

use super::shell::Shell;
use super::template::{format_bit_range, get_description};
use super::text;

#[derive(Template)]
#[template(path = "kernel.vhd.j2", escape = "none")]
pub(super) struct TopLevel<'a> {
    pub manifest: &'a Manifest,
    pub shell: &'a Shell,
}

#[derive(Template)]
#[template(path = "kernel_pkg.vhd.j2", escape = "none")]
pub(super) struct Package<'a> {
    pub manifest: &'a Manifest,
    /// The name and the value of the constant for the rows or the pages that are matched at a time.
    pub parallelism: (&'a str, u32),
    pub is_loadable: bool,
    pub faults: &'a [Fault],
}

impl Package<'_> {
    fn format_register_range(&self, register: &Register) -> String {
        format_bit_range(register.offset, register.bits)
    }

    fn count_status_words(&self) -> usize {
        StatusWord::VARIANTS.len() + usize::from(self.is_loadable)
    }

    fn count_argument_words(&self) -> u32 {
        self.manifest.registers.iter().map(|register| register.bits / 32).sum()
    }

    fn list_flags(&self) -> impl Iterator<Item = &'static Flag> {
        [Role::Layout(0), Role::Options].into_iter().flat_map(Role::flags)
    }
}

#[derive(Template)]
#[template(path = "README.md.j2", escape = "none")]
pub(super) struct Readme<'a> {
    pub manifest: &'a Manifest,
    pub shell: &'a Shell,
    pub faults: &'a [Fault],
}
