//! Traverses a kernel's field tree to name its ports and to assign the ports of the bus arbiters.

use fletchgen_runtime::kernel::{
    BufferKind, Direction, Interface, NodeKind, NodeLayout, ProfiledStream, Tree,
};

use super::stream_ports::{self, ROWS_PER_WORD};
use super::{Component, ComponentKind, Field, Stream, Wiring};
use crate::Result;
use crate::custom::metadata::{self, ELEMENTS_PER_CYCLE, PROFILE};
use crate::custom::names::{NameScope, sanitize_name};
use crate::custom::ports::{
    COMMAND_PORTS, CONTROL_PORTS, Port, PortDefinition, RANGE_PORTS, Width,
};
use crate::identifiers::{NameError, check_identifier};

struct WiringBuilder<'a> {
    tree: &'a Tree,
    bus_width: u32,
    names: NameScope,
    wiring: Wiring,
}

/// The field and the stream to which a node belongs, and the options that it inherits.
#[derive(Clone, Copy)]
struct NodeContext {
    field_index: usize,
    stream_index: usize,
    is_profiled: bool,
    /// The number of elements per cycle that the enclosing list requests.
    list_lane_count: Option<u32>,
}

impl Wiring {
    pub fn new(interface: &Interface, tree: &Tree, bus_width: u32) -> Result<Self> {
        let wiring = Self { tag_width: 1, ..Self::default() };
        let mut builder = WiringBuilder { tree, bus_width, names: NameScope::default(), wiring };
        builder.add_control_ports(interface)?;
        for (batch_index, batch) in interface.batches.iter().enumerate() {
            let name = sanitize_name(&batch.name, "batch");
            let name =
                if name.starts_with(char::is_numeric) { format!("batch_{name}") } else { name };
            let name = builder.names.allocate(&name, &RANGE_PORTS.map(|(suffix, ..)| suffix));
            let heading = format!("The row range of {} to {}", batch.name, batch.mode);
            builder.wiring.ports.extend(create_ports(&name, &RANGE_PORTS, Some(heading)));
            builder.wiring.batch_names.push(name.clone());
            let context = NodeContext {
                field_index: 0,
                stream_index: 0,
                is_profiled: false,
                list_lane_count: None,
            };
            tree.columns(batch_index)
                .try_for_each(|node_index| builder.add_node(node_index, &name, context))?;
        }
        builder.add_external_ports(interface)?;
        // These names are allocated last, so that they yield to every port.
        builder.wiring.command_pending_signal = builder.names.allocate("is_command_pending", &[""]);
        builder.wiring.unlock_pending_signal = builder.names.allocate("is_unlock_pending", &[""]);
        Ok(builder.wiring)
    }
}

impl WiringBuilder<'_> {
    fn add_control_ports(&mut self, interface: &Interface) -> Result<()> {
        let fixed_names = ["kcd_clk", "index_width", "tag_width", &interface.kernel];
        // The names that released kernel templates declare or use. The port names of existing
        // kernels depend on this list, so it must not change.
        let template_names =
            ["is_asking", "is_ending", "is_awaited", "is_started", "control", "row_ends_t"];
        self.wiring.ports = create_ports("", &CONTROL_PORTS, None);
        self.names.allocate(
            "",
            &[&fixed_names[..], &template_names, &CONTROL_PORTS.map(|(suffix, ..)| suffix)]
                .concat(),
        );

        for (register_index, register) in interface.registers.iter().enumerate() {
            let name = &register.name;
            check_identifier(name).map_err(|cause| cause.into_error("register", name))?;
            if !self.names.try_insert(name) {
                return Err(NameError::UsedByKernel.into_error("register", name));
            }
            let definition =
                ("", register.mode == Direction::Read, Width::from_bit_count(register.bits));
            self.wiring.ports.extend(create_ports(
                name,
                &[definition],
                (register_index == 0).then(|| "Registers".into()),
            ));
        }
        Ok(())
    }

    fn add_external_ports(&mut self, interface: &Interface) -> Result<()> {
        let mut heading = Some("External ports, which are also ports of the top level".to_owned());
        for port in &interface.external_ports {
            if !self.names.try_insert(&port.name) {
                return Err(NameError::UsedByKernel.into_error("port", &port.name));
            }
            self.wiring.ports.push(Port { heading: heading.take(), ..Port::from_external(port) });
        }
        Ok(())
    }

    fn add_node(
        &mut self,
        node_index: usize,
        parent_name: &str,
        mut context: NodeContext,
    ) -> Result<()> {
        let (tree, node) = (self.tree, &self.tree[node_index]);
        let is_root = matches!(node.kind, NodeKind::Column | NodeKind::Dictionary);
        let is_packed = stream_ports::is_packed(node)?;
        context.is_profiled |= metadata::read_flag(&node.field, &node.path, PROFILE)?;
        self.wiring.tag_width =
            self.wiring.tag_width.max(metadata::read_tag_width(&node.field, &node.path)?);
        let lane_count = match node.kind {
            NodeKind::Member => {
                self.wiring.fields[context.field_index].streams[context.stream_index].lane_count
            }
            _ if is_packed => self.bus_width / 8,
            _ => stream_ports::resolve_lane_count(tree, node_index, context.list_lane_count)?
                .unwrap_or(1),
        };

        let stream_definitions = if is_packed {
            stream_ports::list_packed_stream_ports(node, self.bus_width)
        } else {
            stream_ports::list_stream_ports(node, lane_count)?
        };
        let mut definitions = stream_definitions.clone();
        definitions.extend(COMMAND_PORTS.iter().filter(|_| is_root));
        definitions.extend(
            RANGE_PORTS[1..]
                .iter()
                .filter(|_| (node.kind, node.mode) == (NodeKind::Dictionary, Direction::Read)),
        );
        let preferred_name = format!("{parent_name}_{}", sanitize_name(node.field.name(), "field"));
        let name = self.names.allocate(
            &preferred_name,
            &definitions.iter().map(|&(suffix, ..)| suffix).collect::<Vec<_>>(),
        );
        let heading = format!("{}: {}", node.path, node.field.data_type());
        self.wiring.ports.extend(create_ports(&name, &definitions, Some(heading)));
        self.wiring.node_names.push(name.clone());

        if is_root {
            context.field_index = self.wiring.fields.len();
            let field = self.create_field(node_index, &name);
            self.wiring.fields.push(field);
        }
        self.wiring.fields[context.field_index].stream_ports.extend(create_ports(
            &name,
            &stream_definitions,
            None,
        ));
        if node.kind != NodeKind::Member {
            let has_count = definitions.iter().any(|&(suffix, ..)| suffix == "_count");
            context.stream_index =
                self.add_stream(context, node_index, &name, lane_count, has_count, is_packed);
        }
        if is_packed {
            self.add_packed_stream(node_index, &name, context);
            return Ok(());
        }

        if node.field.is_nullable() {
            self.add_component(
                context,
                node_index,
                ComponentKind::Validity,
                format!("{name}_validity"),
            );
        }
        match node.layout {
            NodeLayout::Values(bit_width) => self.add_component(
                context,
                node_index,
                ComponentKind::Values(bit_width),
                name.clone(),
            ),
            NodeLayout::Lists(bit_width) => self.add_component(
                context,
                node_index,
                ComponentKind::Lengths(bit_width),
                format!("{name}_length"),
            ),
            NodeLayout::FixedLists(size) => self.add_component(
                context,
                node_index,
                ComponentKind::Sizes(size),
                format!("{name}_length"),
            ),
            NodeLayout::Struct => {}
        }
        context.list_lane_count = match node.layout {
            NodeLayout::Lists(_) | NodeLayout::FixedLists(_) => {
                metadata::read_lane_count(&node.field, &node.path, ELEMENTS_PER_CYCLE)?
                    .or(context.list_lane_count)
            }
            _ => None,
        };
        tree[node_index]
            .children
            .iter()
            .try_for_each(|&child_index| self.add_node(child_index, &name, context))
    }

    /// A packed stream has no validity port, so validity uses a separate stream.
    fn add_packed_stream(&mut self, node_index: usize, name: &str, mut context: NodeContext) {
        let node = &self.tree[node_index];
        self.add_component(
            context,
            node_index,
            ComponentKind::Packed(node.element_bits(BufferKind::Offsets)),
            name.into(),
        );
        self.wiring.node_names.push(name.into());
        if node.field.is_nullable() {
            let name = format!("{name}_validity");
            context.stream_index =
                self.add_stream(context, node_index, &name, ROWS_PER_WORD, true, false);
            self.add_component(context, node_index, ComponentKind::Validity, name);
        }
    }

    fn create_field(&self, node_index: usize, name: &str) -> Field {
        let node = &self.tree[node_index];
        let (batch, format_zero) =
            (&self.wiring.batch_names[node.batch_index], || "(others => '0')".to_owned());
        let range = match (node.kind, node.mode) {
            (NodeKind::Column, _) => (format!("{batch}_firstidx"), format!("{batch}_lastidx")),
            (_, Direction::Read) => (format_zero(), format!("{name}_lastidx")),
            (_, Direction::Write) => (format_zero(), format_zero()),
        };
        let (streams, components, stream_ports) = Default::default();
        Field {
            index: self.wiring.fields.len(),
            node_index,
            name: name.into(),
            mode: node.mode,
            range,
            streams,
            components,
            stream_ports,
        }
    }

    fn add_stream(
        &mut self,
        context: NodeContext,
        node_index: usize,
        name: &str,
        lane_count: u32,
        has_count: bool,
        is_packed: bool,
    ) -> usize {
        let Wiring { fields, profiled_streams, .. } = &mut self.wiring;
        let Field { streams, mode, .. } = &mut fields[context.field_index];
        let profile_index = context.is_profiled.then_some(profiled_streams.len());
        profiled_streams
            .extend(profile_index.map(|_| ProfiledStream { name: name.into(), mode: *mode }));
        let is_item_stream = self.tree[node_index].kind == NodeKind::Items;
        streams.push(Stream {
            index: streams.len(),
            node_index,
            name: name.into(),
            lane_count,
            has_count,
            is_item_stream,
            is_packed,
            profile_index,
        });
        streams.len() - 1
    }

    /// After a list's component, the next stream that is added must be the stream of its items.
    fn add_component(
        &mut self,
        context: NodeContext,
        node_index: usize,
        kind: ComponentKind,
        port: String,
    ) {
        let Wiring { fields, read_port_count, write_port_count, .. } = &mut self.wiring;
        let field = &mut fields[context.field_index];
        let (used_count, required_count) = match (field.mode, kind) {
            (_, ComponentKind::Sizes(_)) => (read_port_count, 0),
            (Direction::Write, _) => (write_port_count, 1),
            (_, ComponentKind::Packed(_)) => (read_port_count, 3),
            (_, ComponentKind::Lengths(_)) => (read_port_count, 2),
            _ => (read_port_count, 1),
        };
        let bus_ports = *used_count..*used_count + required_count;
        *used_count += required_count;
        let item_stream_index = matches!(kind, ComponentKind::Lengths(_) | ComponentKind::Sizes(_))
            .then_some(field.streams.len());
        field.components.push(Component {
            node_index,
            kind,
            port,
            stream_index: context.stream_index,
            item_stream_index,
            bus_ports,
        });
    }
}

fn create_ports(
    stem: &str,
    definitions: &[PortDefinition],
    mut heading: Option<String>,
) -> Vec<Port> {
    let to_port = |&(suffix, is_input, width): &PortDefinition| Port {
        name: format!("{stem}{suffix}"),
        is_input,
        width,
        heading: heading.take(),
    };
    definitions.iter().map(to_port).collect()
}
