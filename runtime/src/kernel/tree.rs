//! The fields of a custom kernel as a tree of arrays and buffers, shared by the generator and the
//! host.

use std::ops::Index;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef};
use serde::{Deserialize, Serialize};

use super::{Batch, Direction};
use crate::{Diagnostic, Error, Result};

/// All fields of a kernel's batches, including nested fields, in depth-first order.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    nodes: Vec<Node>,
}

/// One array of a batch. The bytes of a string array and the values of a dictionary are separate
/// nodes.
#[derive(Clone, Debug)]
pub struct Node {
    /// The name, type and metadata of the array.
    pub field: FieldRef,
    /// The dot-separated path from the batch name to this field.
    pub path: String,
    /// The index of the batch that contains the node.
    pub batch_index: usize,
    /// The direction of the batch.
    pub mode: Direction,
    /// The node's relation to its parent.
    pub kind: NodeKind,
    /// The physical layout of the array.
    pub layout: NodeLayout,
    /// The node indices of the list items, struct members or dictionary values.
    pub children: Vec<usize>,
}

/// The relation of a node to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    /// A column of a batch. It has its own command interface and stream.
    Column,
    /// The values of a dictionary. They have their own command interface and stream.
    Dictionary,
    /// The items of a list or the bytes of a string. They have their own stream.
    Items,
    /// A member of a struct. It shares the struct's stream.
    Member,
}

/// The physical layout of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeLayout {
    /// Fixed-width values or dictionary keys, with their width in bits.
    Values(u32),
    /// Variable-length lists or strings, with the offset width in bits.
    Lists(u32),
    /// Fixed-size lists, with the number of items per list.
    FixedLists(u32),
    /// A struct, whose children all have the same length.
    Struct,
}

/// The buffers that a node can have, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum BufferKind {
    /// One bit per element, set if the element is not null.
    Validity,
    /// The start offset of each list, followed by the end offset of the last list.
    Offsets,
    /// The element values.
    Values,
}

impl Tree {
    /// Builds the tree for `batches`. Fails if a field has a type that kernels do not support.
    pub fn new(batches: &[Batch]) -> Result<Self> {
        let mut tree = Self::default();
        for (index, batch) in batches.iter().enumerate() {
            for field in &batch.fields {
                tree.add_node(field.clone(), &batch.name, (index, batch.mode), NodeKind::Column)?;
            }
        }
        Ok(tree)
    }

    fn add_node(
        &mut self,
        field: FieldRef,
        parent_path: &str,
        (batch_index, mode): (usize, Direction),
        kind: NodeKind,
    ) -> Result<usize> {
        let (index, path) = (self.nodes.len(), format!("{parent_path}.{}", field.name()));
        let (layout, child_fields) = decompose_field(&field)
            .ok_or_else(|| unsupported_type_error(&path, field.data_type()))?;
        let node = Node {
            field,
            path: path.clone(),
            batch_index,
            mode,
            kind,
            layout,
            children: Vec::new(),
        };
        self.nodes.push(node);
        for (field, kind) in child_fields {
            let child_index = self.add_node(field, &path, (batch_index, mode), kind)?;
            self.nodes[index].children.push(child_index);
        }
        Ok(index)
    }

    /// Returns all nodes. A node index refers to this slice.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Returns the node indices of the columns of the batch at `batch_index`.
    pub fn columns(&self, batch_index: usize) -> impl Iterator<Item = usize> {
        self.filter_nodes(move |node| {
            node.kind == NodeKind::Column && node.batch_index == batch_index
        })
    }

    /// Returns the indices of the nodes that have a command interface.
    pub(crate) fn roots(&self) -> impl Iterator<Item = usize> {
        self.filter_nodes(|node| matches!(node.kind, NodeKind::Column | NodeKind::Dictionary))
    }

    /// Returns the indices of the nodes that have their own stream.
    pub(crate) fn streams(&self) -> impl Iterator<Item = usize> {
        self.filter_nodes(|node| node.kind != NodeKind::Member)
    }

    fn filter_nodes(&self, predicate: impl Fn(&Node) -> bool) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(move |&index| predicate(&self.nodes[index]))
    }
}

impl Index<usize> for Tree {
    type Output = Node;

    fn index(&self, node_index: usize) -> &Node {
        &self.nodes[node_index]
    }
}

impl Node {
    /// Returns the kinds of buffer that the node has.
    pub fn buffers(&self) -> impl Iterator<Item = BufferKind> + use<> {
        let data_buffer = match self.layout {
            NodeLayout::Values(_) => Some(BufferKind::Values),
            NodeLayout::Lists(_) => Some(BufferKind::Offsets),
            NodeLayout::FixedLists(_) | NodeLayout::Struct => None,
        };
        self.field.is_nullable().then_some(BufferKind::Validity).into_iter().chain(data_buffer)
    }

    /// Returns the width in bits of one element of `buffer`.
    pub fn element_bits(&self, buffer: BufferKind) -> u32 {
        match (buffer, self.layout) {
            (
                BufferKind::Offsets | BufferKind::Values,
                NodeLayout::Values(bit_width) | NodeLayout::Lists(bit_width),
            ) => bit_width,
            _ => 1,
        }
    }

    /// Returns whether the node contains variable-length strings or binary values.
    pub fn is_string(&self) -> bool {
        use DataType::{Binary, LargeBinary, LargeUtf8, Utf8};
        matches!(self.field.data_type(), Utf8 | LargeUtf8 | Binary | LargeBinary)
    }
}

/// Returns the layout and the child fields of `field`, or `None` if its type is unsupported.
fn decompose_field(field: &Field) -> Option<(NodeLayout, Vec<(FieldRef, NodeKind)>)> {
    let create_item_child = |field: &FieldRef| vec![(field.clone(), NodeKind::Items)];
    let create_byte_child =
        |name| create_item_child(&Arc::new(Field::new(name, DataType::UInt8, false)));
    let get_bit_width = |data_type: &DataType| Some(data_type.primitive_width()? as u32 * 8);
    Some(match field.data_type() {
        DataType::Boolean => (NodeLayout::Values(1), Vec::new()),
        &DataType::FixedSizeBinary(width @ 1..) => {
            (NodeLayout::Values((width as u32).checked_mul(8)?), Vec::new())
        }
        DataType::Utf8 => (NodeLayout::Lists(32), create_byte_child("chars")),
        DataType::LargeUtf8 => (NodeLayout::Lists(64), create_byte_child("chars")),
        DataType::Binary => (NodeLayout::Lists(32), create_byte_child("bytes")),
        DataType::LargeBinary => (NodeLayout::Lists(64), create_byte_child("bytes")),
        DataType::List(item) => (NodeLayout::Lists(32), create_item_child(item)),
        DataType::LargeList(item) => (NodeLayout::Lists(64), create_item_child(item)),
        DataType::FixedSizeList(item, size @ 1..) => {
            (NodeLayout::FixedLists(*size as u32), create_item_child(item))
        }
        DataType::Struct(members) if !members.is_empty() => (
            NodeLayout::Struct,
            members.iter().map(|member| (member.clone(), NodeKind::Member)).collect(),
        ),
        DataType::Dictionary(keys, values) => {
            let values = Field::new("dictionary", (**values).clone(), true);
            let values = Arc::new(values.with_metadata(field.metadata().clone()));
            (NodeLayout::Values(get_bit_width(keys)?), vec![(values, NodeKind::Dictionary)])
        }
        data_type => (NodeLayout::Values(get_bit_width(data_type)?), Vec::new()),
    })
}

fn unsupported_type_error(path: &str, data_type: &DataType) -> Error {
    let cast_hint = match data_type {
        DataType::Utf8View => "cast it to Utf8, or ",
        DataType::BinaryView => "cast it to Binary, or ",
        DataType::ListView(_) | DataType::LargeListView(_) => "cast it to a List, or ",
        DataType::Map(..) => "cast it to a List of structs, or ",
        _ => "",
    };
    let message =
        format!("field {path:?} has type {data_type}, which a kernel cannot read or write");
    let help = format!("{cast_hint}exclude it with the metadata fletcher_ignore=true");
    Error::InvalidArgument(Diagnostic::new(message).with_help(help))
}
