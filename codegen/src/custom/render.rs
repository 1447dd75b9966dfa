//! Renders the files of a custom kernel.

use askama::Template;
use fletchgen_runtime::kernel::{
    BufferKind, Control, Counter, Direction, Fault, Interface, Manifest, Register, Role,
    SourceOrigins, StatusEntry, StatusWord, Tree,
};
use strum::{EnumCount, VariantArray};

use super::ports::{Port, Width};
use super::registers::{RegisterMap, Usage, describe_status_entry};
use super::shell::Shell;
use super::sources::{UserSources, format_kernel_file_name};
use super::wiring::{Component, ComponentKind, Field, Wiring};
use crate::embedding::{HostMap, HostRegister};
use crate::kernel::{KernelBuilder, Ownership};
use crate::memory::MemoryParameters;
use crate::namespace::Namespace;
use crate::render::{Listing, format_bit_range, get_description, render_template, text};
use crate::{Design, Kernel, Matcher, library};

/// The data that all templates of a custom kernel share.
struct TemplateContext<'a> {
    manifest: &'a Manifest,
    interface: &'a Interface,
    tree: &'a Tree,
    wiring: &'a Wiring,
    register_map: &'a RegisterMap,
    status_entries: Vec<StatusEntry>,
    faults: &'a [Fault],
}

macro_rules! define_templates {
    ($($name:ident = $path:literal;)*) => {$(
        #[derive(Template)]
        #[template(path = $path, escape = "none")]
        struct $name<'a>(&'a TemplateContext<'a>);

        impl<'a> std::ops::Deref for $name<'a> {
            type Target = TemplateContext<'a>;

            fn deref(&self) -> &TemplateContext<'a> {
                self.0
            }
        }
    )*};
}

define_templates! {
    TopLevel = "custom/top.vhd.j2";
    Package = "custom/package.vhd.j2";
    KernelTemplate = "custom/kernel.vhd.j2";
    Readme = "custom/README.md.j2";
    BlockDiagram = "custom/design.dot.j2";
}

#[derive(Template)]
#[template(path = "custom/row_matcher.vhd.j2", escape = "none")]
struct RowMatcher<'a> {
    entity: &'a str,
    pattern: String,
    matcher: &'a Matcher,
    row_ends_subtype: String,
}

pub(super) fn render_kernel(
    manifest: Manifest,
    shell: &Shell,
    matchers: &[Design],
    sources: UserSources,
    namespace: Namespace,
    memory: MemoryParameters,
) -> Kernel {
    let context = TemplateContext::new(&manifest, shell);
    let template = namespace.qualify_source(&render_template(&KernelTemplate(&context)));
    let top_level = render_template(&TopLevel(&context));
    let mut builder =
        KernelBuilder::with_library(namespace, memory, library::list_custom_kernel_units());
    builder.embedding.host_map = context.create_host_map();
    for design in matchers {
        let (entity, matcher, column) =
            (&design.settings.name, &design.matchers[0], &design.query.columns()[0]);
        let inner_entity = format!("{entity}_matcher");
        builder.add_vhdl(
            &inner_entity,
            &render_template(&Listing::new(matcher, &inner_entity, column)),
        );
        let (pattern, row_ends_subtype) = (
            column.pattern_groups[0][0].to_string(),
            Width::RowEnds(manifest.bus_width).format_subtype(),
        );
        builder.add_vhdl(
            entity,
            &render_template(&RowMatcher { entity, pattern, matcher, row_ends_subtype }),
        );
    }

    let origins = sources.origins.to_json();
    let file_name = format_kernel_file_name(&shell.interface.kernel);
    for source in sources.files {
        let ownership = if source.is_copy { Ownership::Generated } else { Ownership::User };
        builder.add_user_source(source.path, source.text, ownership, source.original_path);
    }
    if sources.needs_template {
        builder.add_source(file_name.clone(), template.clone().into(), Ownership::User);
    }
    builder.finalize(
        manifest,
        top_level,
        |manifest| render_template(&Package(&TemplateContext::new(manifest, shell))),
        |manifest| {
            let context = TemplateContext::new(manifest, shell);
            let mut files = vec![
                (format!("template/{file_name}"), template),
                ("design.dot".into(), render_template(&BlockDiagram(&context))),
                ("README.md".into(), render_template(&Readme(&context))),
            ];
            files.extend(origins.map(|json| (SourceOrigins::FILE_NAME.into(), json)));
            files
        },
    )
}

impl<'a> TemplateContext<'a> {
    fn new(
        manifest: &'a Manifest,
        Shell { interface, tree, wiring, register_map }: &'a Shell,
    ) -> Self {
        Self {
            manifest,
            interface,
            tree,
            wiring,
            register_map,
            status_entries: interface.list_status_entries(tree),
            faults: Fault::VARIANTS,
        }
    }

    fn ports(&self) -> &[Port] {
        &self.wiring.ports
    }

    fn list_external_ports(&self) -> Vec<Port> {
        self.interface.external_ports.iter().map(Port::from_external).collect()
    }

    fn max_port_name_length(&self) -> usize {
        self.ports().iter().map(|port| port.name.len()).max().unwrap_or(0)
    }

    fn count_status_words(&self) -> usize {
        StatusWord::COUNT + self.status_entries.len()
    }

    fn find_status_index(&self, status_entry: StatusEntry) -> usize {
        let index = self.status_entries.iter().position(|candidate| *candidate == status_entry);
        StatusWord::COUNT + index.expect("the status buffer contains every status entry")
    }

    fn format_status_name(&self, status_entry: StatusEntry) -> String {
        match status_entry {
            StatusEntry::Result(word_index) => format!("result_{word_index}"),
            StatusEntry::Written(index) => format!("{}_written", self.wiring.node_names[index]),
            _ => self.register_map.find_entry(&[Usage::Status(status_entry)]).name.clone(),
        }
    }

    fn create_host_map(&self) -> HostMap {
        let registers = self.register_map.entries.iter().map(|entry| HostRegister {
            name: entry.name.clone(),
            offset: entry.offset,
            bits: entry.bits,
            description: entry.description(),
            role: if let Usage::Argument(role) = entry.usage { Some(role) } else { None },
            initial: entry.initial,
        });
        let status_words = self.status_entries.iter().map(|&entry| self.format_status_name(entry));
        HostMap::new(registers, status_words, Fault::VARIANTS)
    }

    fn format_buffer(&self, component: &Component) -> String {
        component
            .buffer_kind()
            .map(|kind| self.register_map.format_buffer(component.node_index, kind))
            .unwrap_or_default()
    }

    fn format_values_buffer(&self, component: &Component) -> String {
        self.register_map
            .format_buffer(self.tree[component.node_index].children[0], BufferKind::Values)
    }

    /// Returns each kernel input that a register drives, with its VHDL expression.
    fn list_register_inputs(&self) -> Vec<(String, String)> {
        let Wiring { batch_names, node_names, .. } = self.wiring;
        let to_input = |&Register { role, ref name, .. }: &Register| {
            let port = match role {
                Role::FirstIndex(index) => format!("{}_firstidx", batch_names[index]),
                Role::LastIndex(index) => format!("{}_lastidx", batch_names[index]),
                Role::DictionarySize(index) => format!("{}_lastidx", node_names[index]),
                Role::Custom(index, 0) => {
                    let register = &self.interface.registers[index];
                    let bit_range =
                        format!("{name}_bits'low + {} downto {name}_bits'low", register.bits - 1);
                    return Some((register.name.clone(), format!("arguments({bit_range})")));
                }
                _ => return None,
            };
            Some((port, self.register_map.format_argument(&[role])))
        };
        self.manifest.registers.iter().filter_map(to_input).collect()
    }

    /// Returns the index of each status word that a kernel output drives, with its VHDL expression.
    fn list_result_words(&self) -> Vec<(usize, String)> {
        let words = self.status_entries.iter().filter_map(|&status_entry| {
            let (port, bit_width, word_index) = match status_entry {
                StatusEntry::Result(word_index) => ("result", 64, word_index),
                StatusEntry::Register(index, word_index) => {
                    let register = &self.interface.registers[index];
                    (register.name.as_str(), register.bits as usize, word_index)
                }
                _ => return None,
            };
            let slice = format!(
                "resolve_undriven(user_{port}({} downto {}))",
                bit_width.min(32 * word_index + 32) - 1,
                32 * word_index
            );
            Some((
                self.find_status_index(status_entry),
                format!("std_ulogic_vector(resize(unsigned({slice}), 32))"),
            ))
        });
        words.collect()
    }

    /// Returns the VHDL expression with which the kernel template drives a stream's `port`.
    fn format_default_value(&self, field: &Field, port: &Port) -> String {
        match (port.name.strip_prefix(&field.name), field.mode) {
            (Some("_valid"), Direction::Write) => format!("is_ending({})", field.index),
            (Some("_last"), Direction::Write) | (_, Direction::Read) => "'1'".into(),
            _ => port.format_zero().into(),
        }
    }
}
