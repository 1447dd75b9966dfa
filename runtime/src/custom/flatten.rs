//! Flattens Arrow arrays into kernel input buffers, with all slice offsets removed.

use std::collections::HashMap;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, OffsetSizeTrait};
use arrow_buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow_schema::DataType;

use super::capacity::check_size;
use crate::kernel::{BufferKind, Node, NodeLayout, Tree};
use crate::{Error, Result};

/// The buffers of the queued batches. The validity bitmap of an array without nulls is omitted.
#[derive(Clone, Default)]
pub(super) struct InputBuffers {
    pub buffers: HashMap<(usize, BufferKind), Buffer>,
    /// The number of elements of each node, by node index.
    pub lengths: HashMap<usize, usize>,
}

impl InputBuffers {
    /// Adds the buffers of `array`, whose type must match the node at `node_index`. A non-nullable
    /// array may be null where `parent_nulls`, the nulls of the enclosing structs and fixed-size
    /// lists, is null.
    pub fn add_array(
        &mut self,
        tree: &Tree,
        node_index: usize,
        array: &dyn Array,
        parent_nulls: Option<&NullBuffer>,
    ) -> Result<()> {
        let node = &tree[node_index];
        self.set_length(tree, node_index, array.len())?;
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        match nulls {
            Some(nulls) if node.field.is_nullable() => {
                self.buffers.insert((node_index, BufferKind::Validity), nulls.inner().sliced());
            }
            Some(nulls)
                if !parent_nulls.is_some_and(|parent_nulls| parent_nulls.contains(nulls)) =>
            {
                return Err(Error::InvalidArgument(
                    format!(
                        "{:?} has nulls, first at index {}, but the kernel's field is not nullable",
                        node.path,
                        nulls.iter().take_while(|&is_valid| is_valid).count()
                    )
                    .into(),
                ));
            }
            _ => {}
        }

        let parent_nulls = NullBuffer::union(parent_nulls, nulls);
        match node.layout {
            NodeLayout::Values(width_bits) => {
                self.add_values(tree, node_index, array, width_bits as usize)
            }
            NodeLayout::Lists(32) => self.add_lists::<i32>(tree, node_index, array),
            NodeLayout::Lists(_) => self.add_lists::<i64>(tree, node_index, array),
            NodeLayout::FixedLists(size) => {
                let parent_nulls = parent_nulls.map(|nulls| nulls.expand(size as usize));
                self.add_array(
                    tree,
                    node.children[0],
                    array.as_fixed_size_list().values(),
                    parent_nulls.as_ref(),
                )
            }
            NodeLayout::Struct => node.children.iter().try_for_each(|&member_index| {
                let column = array.as_struct().column_by_name(tree[member_index].field.name());
                self.add_array(
                    tree,
                    member_index,
                    column.expect("the schema has been checked"),
                    parent_nulls.as_ref(),
                )
            }),
        }
    }

    fn set_length(&mut self, tree: &Tree, node_index: usize, length: usize) -> Result<()> {
        self.lengths.insert(node_index, length);
        check_size(&tree[node_index], length)
    }

    fn add_values(
        &mut self,
        tree: &Tree,
        node_index: usize,
        array: &dyn Array,
        width_bits: usize,
    ) -> Result<()> {
        let data = array.to_data();
        let values =
            data.buffers()[0].bit_slice(data.offset() * width_bits, data.len() * width_bits);
        self.buffers.insert((node_index, BufferKind::Values), values);
        let dictionary = array.as_any_dictionary_opt();
        dictionary.map_or(Ok(()), |keys| {
            self.add_array(tree, tree[node_index].children[0], keys.values(), None)
        })
    }

    fn add_lists<O: OffsetSizeTrait>(
        &mut self,
        tree: &Tree,
        node_index: usize,
        array: &dyn Array,
    ) -> Result<()> {
        let (node, data) = (&tree[node_index], array.to_data());
        let offsets =
            ScalarBuffer::<O>::new(data.buffers()[0].clone(), data.offset(), data.len() + 1);
        let item_node_index = node.children[0];
        let item_range = if let DataType::List(_) | DataType::LargeList(_) = data.data_type() {
            let item_array = array.as_list::<O>().values();
            let item_range = get_item_range(node, &offsets, item_array.len())?;
            self.add_array(
                tree,
                item_node_index,
                &item_array.slice(item_range.start, item_range.len()),
                None,
            )?;
            item_range
        } else {
            let item_range = get_item_range(node, &offsets, data.buffers()[1].len())?;
            let bytes = data.buffers()[1].slice_with_length(item_range.start, item_range.len());
            self.buffers.insert((item_node_index, BufferKind::Values), bytes);
            self.set_length(tree, item_node_index, item_range.len())?;
            item_range
        };
        let rebased_offsets = match item_range.start {
            0 => offsets,
            _ => offsets.iter().map(|&offset| offset - offsets[0]).collect(),
        };
        self.buffers.insert((node_index, BufferKind::Offsets), rebased_offsets.into_inner());
        Ok(())
    }
}

/// Returns the range from the first to the last of `offsets`. The offsets are validated, because an
/// array imported from another library may not have been.
fn get_item_range<O: OffsetSizeTrait>(
    node: &Node,
    offsets: &[O],
    item_count: usize,
) -> Result<Range<usize>> {
    match (offsets[0].to_usize(), offsets[offsets.len() - 1].to_usize()) {
        (Some(first), Some(last)) if last <= item_count && offsets.is_sorted() => Ok(first..last),
        _ => Err(Error::CorruptData(
            format!("{:?} is corrupt: its offsets decrease, or point outside its items", node.path)
                .into(),
        )),
    }
}
