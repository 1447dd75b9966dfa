//! The C header of a kernel's host interface.

use std::collections::HashSet;
use std::fmt::Display;

use askama::Template;
use fletchgen_runtime::kernel::{Control, KernelKind, Manifest, Role, StreamMatcher};

use super::HostMap;
use crate::render::{render_template, text};

#[derive(Template)]
#[template(path = "embedding/header.h.j2", escape = "none")]
struct Header<'a> {
    top: &'a str,
    prefix: String,
    sections: Vec<Section>,
    macro_names: HashSet<String>,
}

struct Section {
    comment: String,
    /// The name and the value of each macro.
    macros: Vec<(String, String)>,
}

pub(super) fn render_header(manifest: &Manifest, host_map: &HostMap) -> String {
    let (top, prefix) = (&manifest.top, manifest.top.to_ascii_uppercase());
    let mut header = Header { top, prefix, sections: Vec::new(), macro_names: HashSet::new() };
    header.start_section("The design hash, and the data width of the bus in bits.");
    header.define_macro("design_hash", format_args!("UINT64_C(0x{})", manifest.design_hash));
    header.define_macro("bus_width", manifest.bus_width);
    if let KernelKind::Stream { stream } = &manifest.kind {
        header.add_result_bits(stream);
    } else {
        header.add_control_registers(manifest.control);
        header.add_registers(host_map);
        header.add_status_buffer(host_map);
    }
    if let Some(patterns) = manifest.patterns() {
        header.start_section("The number of 64-bit words per 64 rows of a bitmap.");
        header.define_macro("output_count", patterns.query.outputs().len());
    }
    render_template(&header)
}

impl Header<'_> {
    fn start_section(&mut self, comment: &str) {
        self.sections
            .push(Section { comment: text::format_c_comment(comment), macros: Vec::new() });
    }

    /// Defines the macro `PREFIX_NAME`. If that macro is already defined, the new one has a
    /// numeric suffix.
    fn define_macro(&mut self, name: &str, value: impl Display) {
        let stem = format!("{}_{}", self.prefix, name.to_ascii_uppercase());
        let suffixed_names = (2..).map(|number| format!("{stem}_{number}"));
        let mut names = std::iter::once(stem.clone()).chain(suffixed_names);
        let name = names.find(|name| self.macro_names.insert(name.clone()));
        let section = self.sections.last_mut().expect("a section precedes each macro");
        section.macros.push((name.expect("the suffixes are unlimited"), value.to_string()));
    }

    fn define_offset(&mut self, name: &str, offset: u32, bits: u32) {
        self.define_macro(&format!("{name}_offset"), format_args!("{offset:#05x}u"));
        self.define_macro(&format!("{name}_bits"), bits);
    }

    fn define_field(&mut self, name: &str, low_bit: u32, bit_count: u32) {
        let mask = ((1u32 << bit_count) - 1) << low_bit;
        self.define_macro(&format!("{name}_shift"), low_bit);
        self.define_macro(&format!("{name}_mask"), format_args!("{mask:#010x}u"));
    }

    fn add_control_registers(&mut self, control: Control) {
        for register in control.registers() {
            let name = register.name;
            self.start_section(&format!("The register {name} of the {control} protocol."));
            self.define_offset(name, register.offset, register.bits);
            for (flag, bit_index) in register.flags.iter().zip(0..) {
                self.define_field(&format!("{name}_{flag}"), bit_index, 1);
            }
        }
    }

    fn add_registers(&mut self, host_map: &HostMap) {
        for register in &host_map.registers {
            let name = format!("reg_{}", register.name);
            self.start_section(register.description);
            self.define_offset(&name, register.offset, register.bits);
            for flag in register.role.into_iter().flat_map(Role::flags) {
                self.define_field(&format!("{name}_{flag}"), flag.bit(), flag.bit_count());
            }
        }
    }

    fn add_status_buffer(&mut self, host_map: &HostMap) {
        self.start_section("The length of the status buffer, and the index of each 32-bit word.");
        self.define_macro("status_word_count", host_map.status_words.len());
        for (index, name) in host_map.status_words.iter().enumerate() {
            self.define_macro(&format!("status_{name}_index"), index);
        }
        self.start_section("The bits of the status word faults.");
        for &fault in host_map.faults {
            let mask = 1u32 << fault as u32;
            self.define_macro(&format!("fault_{fault}"), format_args!("{mask:#010x}u"));
        }
    }

    fn add_result_bits(&mut self, stream: &StreamMatcher) {
        let outputs = stream.query.outputs();
        self.start_section("The size of m_axis_tdata. The kernel has no registers.");
        self.define_macro("result_bytes", stream.result_width / 8);
        self.define_macro("output_count", outputs.len());
        for (index, output) in outputs.iter().enumerate() {
            let description = stream.query.describe_condition(&output.condition);
            self.start_section(&format!("The bit of m_axis_tdata for: {description}"));
            let words = output.name.split(|character: char| !character.is_ascii_alphanumeric());
            let words = ["output"].into_iter().chain(words.filter(|word| !word.is_empty()));
            self.define_macro(&Vec::from_iter(words.chain(["bit"])).join("_"), index);
        }
    }
}
