//! Derives the ports of a node's stream from its data type and metadata.

use fletchgen_runtime::kernel::{Direction, Node, NodeKind, NodeLayout, Tree};

use crate::custom::metadata::{self, ELEMENTS_PER_CYCLE, LENGTHS_PER_CYCLE, PACKED};
use crate::custom::ports::{PortDefinition, Width};
use crate::{Error, Result};

const MAX_TRANSFER_BITS: u64 = 16_384;
/// The number of rows per bitmap word. Must equal the constant in `string_pkg.vhd`.
pub(super) const ROWS_PER_WORD: u32 = 64;

pub(super) fn is_packed(node: &Node) -> Result<bool> {
    let is_packable =
        node.is_string() && (node.kind, node.mode) == (NodeKind::Column, Direction::Read);
    match metadata::read_flag(&node.field, &node.path, PACKED)? {
        true if !is_packable => {
            let message = format!(
                "{:?} cannot be packed: only string and binary columns in read mode support packing",
                node.path
            );
            Err(Error::InvalidArgument(message.into()))
        }
        is_packed => Ok(is_packed),
    }
}

/// Returns the maximum lane count that the node at `node_index` or one of its members requests.
pub(super) fn resolve_lane_count(
    tree: &Tree,
    node_index: usize,
    list_lane_count: Option<u32>,
) -> Result<Option<u32>> {
    let node = &tree[node_index];
    let read_requested = |key| metadata::read_lane_count(&node.field, &node.path, key);
    match node.layout {
        NodeLayout::Lists(_) | NodeLayout::FixedLists(_) => read_requested(LENGTHS_PER_CYCLE),
        NodeLayout::Values(_) => Ok(read_requested(ELEMENTS_PER_CYCLE)?.or(list_lane_count)),
        NodeLayout::Struct => {
            let struct_lane_count = read_requested(ELEMENTS_PER_CYCLE)?.or(list_lane_count);
            node.children.iter().try_fold(struct_lane_count, |maximum, &member_index| {
                Ok(maximum.max(resolve_lane_count(tree, member_index, None)?))
            })
        }
    }
}

/// Returns the ports that `node` contributes to its stream, in Fletcher's order.
pub(super) fn list_stream_ports(node: &Node, lane_count: u32) -> Result<Vec<PortDefinition>> {
    let (is_read, has_stream) = (node.mode == Direction::Read, node.kind != NodeKind::Member);
    let data = match node.layout {
        NodeLayout::Values(width) => Some(("", width)),
        NodeLayout::Lists(_) | NodeLayout::FixedLists(_) => Some(("_length", 32)),
        NodeLayout::Struct => None,
    };
    let transfer_bits = data.map_or(0, |(_, width)| u64::from(width) * u64::from(lane_count));
    if transfer_bits > MAX_TRANSFER_BITS {
        let message = format!(
            "a transfer of {:?} would have {transfer_bits} bits, which exceeds the maximum of {MAX_TRANSFER_BITS}",
            node.path
        );
        return Err(Error::LimitExceeded(message.into()));
    }
    let has_count =
        lane_count > 1 || node.kind == NodeKind::Items || matches!(data, Some(("_length", _)));
    let ports = [
        has_stream.then_some(("_valid", is_read, Width::Bit)),
        has_stream.then_some(("_ready", !is_read, Width::Bit)),
        has_stream.then_some(("_dvalid", is_read, Width::Bit)),
        has_stream.then_some(("_last", is_read, Width::Bit)),
        node.field.is_nullable().then_some((
            "_validity",
            is_read,
            Width::from_bit_count(lane_count),
        )),
        data.map(|(suffix, _)| (suffix, is_read, Width::from_bit_count(transfer_bits as u32))),
        (has_stream && has_count).then_some((
            "_count",
            is_read,
            Width::Bits(lane_count.ilog2() + 1),
        )),
    ];
    Ok(ports.into_iter().flatten().collect())
}

pub(super) fn list_packed_stream_ports(node: &Node, bus_width: u32) -> Vec<PortDefinition> {
    let mut ports = vec![
        ("_valid", true, Width::Bit),
        ("_ready", false, Width::Bit),
        ("_bytes", true, Width::Bits(bus_width)),
        ("_starts", true, Width::Bits(bus_width / 8)),
        ("_ends", true, Width::RowEnds(bus_width)),
    ];
    if node.field.is_nullable() {
        ports.extend([
            ("_validity_valid", true, Width::Bit),
            ("_validity_ready", false, Width::Bit),
            ("_validity_dvalid", true, Width::Bit),
            ("_validity_last", true, Width::Bit),
            ("_validity", true, Width::Bits(ROWS_PER_WORD)),
            ("_validity_count", true, Width::Bits(ROWS_PER_WORD.ilog2() + 1)),
        ]);
    }
    ports
}
