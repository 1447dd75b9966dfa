//! Checks that the user's entity declares the ports that the schemas and registers require.

use std::path::Path;

use fletchgen_runtime::kernel::{Direction, Node, NodeKind};

use super::ports::Port;
use super::shell::Shell;
use super::sources::Source;
use super::wiring::{Component, ComponentKind};
use crate::vhdl::{self, SourceCode};

/// Compares the ports of the user's entity with those of the shell that instantiates it.
pub(super) struct PortValidator<'a> {
    shell: &'a Shell,
    code: &'a SourceCode,
    declared_ports: Vec<vhdl::Port>,
}

impl<'a> PortValidator<'a> {
    /// Returns `None` if `code` does not declare the kernel's entity.
    pub fn new(shell: &'a Shell, code: &'a SourceCode) -> Option<Self> {
        Some(Self { shell, code, declared_ports: code.parse_ports(&shell.interface.kernel)? })
    }

    /// Returns the components whose optional validity port the entity in `source` omits. Fletcher
    /// generates no validity port for list items.
    pub fn find_omitted_validity(&self, source: &Source) -> Vec<&'a Component> {
        let fields = self.shell.wiring.fields.iter().filter(|field| !field.streams[0].is_packed);
        fields
            .flat_map(|field| &field.components)
            .filter(|component| matches!(component.kind, ComponentKind::Validity))
            .filter(|component| self.find_port(&component.port).is_none())
            .filter(|component| may_omit_validity(source, &self.shell.tree[component.node_index]))
            .collect()
    }

    /// Returns a message with one line per kind of port mismatch, or `None` if there is none.
    /// `path` is the entity's file, and the ports of `omitted` may be absent.
    pub fn describe_differences(&self, path: &Path, omitted: &[&Component]) -> Option<String> {
        let (entity, ports) = (&self.shell.interface.kernel, &self.shell.wiring.ports);
        let list_expected_names = || ports.iter().map(|port| port.name.as_str()).chain(["kcd_clk"]);
        let format_location = |name: &str| {
            format!("{}:{}", path.display(), self.code.find_line_number(entity, name).unwrap_or(1))
        };

        let generics = ["INDEX_WIDTH", "TAG_WIDTH"].into_iter();
        let generics = generics.filter(|name| !self.code.contains_identifier(name));
        let missing = list_expected_names().filter(|name| {
            self.find_port(name).is_none() && omitted.iter().all(|omitted| omitted.port != *name)
        });
        let missing = generics.chain(missing).collect::<Vec<_>>().join(", ");
        let mut lines =
            Vec::from_iter((!missing.is_empty()).then(|| format!("missing: {missing}")));

        for declared in &self.declared_ports {
            let name = &declared.name;
            let mismatch = match ports.iter().find(|port| port.name.eq_ignore_ascii_case(name)) {
                Some(expected) => describe_mismatch(declared, expected),
                None if declared.has_default || name.eq_ignore_ascii_case("kcd_clk") => None,
                None => (declared.mode == "in").then(|| format!("undriven: {name}")),
            };
            lines.extend(mismatch.map(|text| format!("{text}, at {}", format_location(name))));
        }
        (!lines.is_empty()).then(|| {
            format!(
                "{}: the ports of {entity} are incompatible with the schemas and registers\n  {}",
                format_location(entity),
                lines.join("\n  ")
            )
        })
    }

    fn find_port(&self, name: &str) -> Option<&vhdl::Port> {
        self.declared_ports.iter().find(|port| port.name.eq_ignore_ascii_case(name))
    }
}

/// An output must not be omitted from a file in the kernel directory: if the user added the port
/// later, it would be left unconnected without a warning.
fn may_omit_validity(source: &Source, node: &Node) -> bool {
    let is_safe = source.is_copy || (source.is_explicit && node.mode == Direction::Read);
    is_safe && node.kind != NodeKind::Dictionary
}

fn describe_mismatch(declared: &vhdl::Port, expected: &Port) -> Option<String> {
    let name = &declared.name;
    if declared.mode != "inout" && (declared.mode == "in") != expected.is_input {
        let mode = if expected.is_input { "in" } else { "out" };
        Some(format!("wrong direction: {name} must have the mode {mode}"))
    } else if expected.width.conflicts_with(declared) {
        Some(format!("wrong width: {name} must be {}", expected.format_subtype()))
    } else {
        None
    }
}
