//! Buffer sizes, and capacity estimates for the outputs of a kernel.

use std::collections::HashMap;

use crate::kernel::{BufferKind, Direction, Node, NodeKind, NodeLayout, Tree};
use crate::{Diagnostic, Error, Result};

/// A kernel counts the bytes of a buffer, or the bits of a bitmap, in a 31-bit counter.
const MAX_BUFFER_SIZE: usize = i32::MAX as usize - 1;
/// The lower bound of a capacity estimate, in elements.
const MIN_ESTIMATED_CAPACITY: usize = 1024;

/// The length or capacity of each node in elements, by node index.
pub(super) type Sizes = Vec<usize>;

pub(super) fn check_size(node: &Node, element_count: usize) -> Result<()> {
    let max_element_count = get_max_element_count(node);
    if element_count > max_element_count {
        let message = format!(
            "{:?} has {element_count} elements, which exceeds the maximum of \
             {max_element_count} per job",
            node.path
        );
        let diagnostic = Diagnostic::new(message).with_help("split the batch into slices");
        return Err(Error::LimitExceeded(diagnostic));
    }
    Ok(())
}

fn get_max_element_count(node: &Node) -> usize {
    MAX_BUFFER_SIZE / node.element_bits(BufferKind::Values).div_ceil(8) as usize
}

/// Returns the number of elements in the `kind` buffer of a node with `element_count` elements.
pub(super) fn count_buffer_elements(kind: BufferKind, element_count: usize) -> usize {
    element_count + usize::from(kind == BufferKind::Offsets)
}

pub(super) fn count_buffer_bytes(node: &Node, kind: BufferKind, element_count: usize) -> usize {
    (count_buffer_elements(kind, element_count) * node.element_bits(kind) as usize).div_ceil(8)
}

/// Returns the node sizes for the first launch.
///
/// An output node has its entry in `explicit_capacities`, if any. Otherwise its capacity is the
/// length of the longest input node of the same kind, and at least its batch's row count.
pub(super) fn estimate_initial_sizes(
    tree: &Tree,
    input_lengths: &HashMap<usize, usize>,
    explicit_capacities: &HashMap<usize, usize>,
    get_row_count: impl Fn(usize) -> usize,
) -> Sizes {
    let mut sizes = vec![0; tree.nodes().len()];
    for node_index in tree.streams() {
        let node = &tree[node_index];
        let is_similar = |input: &Node| {
            let get_value_bits = |node: &Node| node.element_bits(BufferKind::Values);
            input.kind == node.kind
                && (node.kind == NodeKind::Column || get_value_bits(input) == get_value_bits(node))
        };
        let similar_inputs =
            input_lengths.iter().filter(|(input_index, _)| is_similar(&tree[**input_index]));
        let estimate = similar_inputs
            .map(|(_, &length)| length)
            .fold(get_row_count(node.batch_index), usize::max);
        let size = match node.mode {
            Direction::Read => input_lengths[&node_index],
            Direction::Write => {
                let estimate = estimate
                    .max(sizes[node_index])
                    .max(MIN_ESTIMATED_CAPACITY)
                    .min(get_max_element_count(node));
                explicit_capacities.get(&node_index).copied().unwrap_or(estimate)
            }
        };
        set_stream_size(tree, &mut sizes, node_index, size);
        if let NodeLayout::FixedLists(list_size) = node.layout {
            sizes[node.children[0]] = size * list_size as usize;
        }
    }
    sizes
}

/// Sets the size of the node at `node_index`, and of the struct members that share its stream.
pub(super) fn set_stream_size(tree: &Tree, sizes: &mut Sizes, node_index: usize, size: usize) {
    sizes[node_index] = size;
    if tree[node_index].layout == NodeLayout::Struct {
        tree[node_index]
            .children
            .iter()
            .for_each(|&member_index| set_stream_size(tree, sizes, member_index, size));
    }
}
