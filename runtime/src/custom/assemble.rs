//! Assembles validated Arrow arrays from the buffers that a kernel wrote.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{RecordBatch, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::Schema;

use super::capacity::Sizes;
use crate::kernel::{Batch, BufferKind, NodeKind, NodeLayout, Tree};
use crate::{Diagnostic, Error, Result};

/// The output buffers of a launch, and the number of elements written to each node.
pub(super) struct KernelOutput<'a> {
    pub tree: &'a Tree,
    pub lengths: &'a Sizes,
    pub buffers: HashMap<(usize, BufferKind), Buffer>,
}

impl KernelOutput<'_> {
    pub fn assemble_batch(&self, batch_index: usize, batch: &Batch) -> Result<RecordBatch> {
        let columns: Vec<_> = self.tree.columns(batch_index).collect();
        let get_row_count = |node_index: usize| self.lengths[node_index];
        if let Some(&mismatched_index) = columns
            .iter()
            .find(|&&node_index| get_row_count(node_index) != get_row_count(columns[0]))
        {
            let [first_path, other_path] =
                [columns[0], mismatched_index].map(|node_index| &self.tree[node_index].path);
            let (first_row_count, other_row_count) =
                (get_row_count(columns[0]), get_row_count(mismatched_index));
            return Err(invalid_batch_error(format!(
                "{first_path:?} has {first_row_count} rows, \
                 but {other_path:?} has {other_row_count}"
            )));
        }
        let arrays =
            columns.iter().map(|&node_index| self.assemble_array(node_index).map(make_array));
        let schema = Arc::new(Schema::new(batch.fields.clone()));
        RecordBatch::try_new(schema, arrays.collect::<Result<_>>()?).map_err(invalid_batch_error)
    }

    fn assemble_array(&self, node_index: usize) -> Result<ArrayData> {
        let (node, length) = (&self.tree[node_index], self.lengths[node_index]);
        let get_buffer = |kind| self.buffers.get(&(node_index, kind)).cloned();
        let mut builder = ArrayData::builder(node.field.data_type().clone())
            .len(length)
            .null_bit_buffer(get_buffer(BufferKind::Validity))
            .add_buffers(
                get_buffer(BufferKind::Offsets).into_iter().chain(get_buffer(BufferKind::Values)),
            );

        for &child_index in &node.children {
            if self.tree[child_index].kind == NodeKind::Items {
                self.check_item_count(node_index, child_index)?;
            }
            builder = match node.is_string() {
                true => {
                    builder.add_buffer(self.buffers[&(child_index, BufferKind::Values)].clone())
                }
                false => builder.add_child_data(self.assemble_array(child_index)?),
            };
        }
        builder.align_buffers(true).build().map_err(|source| {
            invalid_batch_error(Diagnostic::new(format!("in {:?}", node.path)).with_source(source))
        })
    }

    /// Checks that the list lengths sum to the item count. Arrow permits unreferenced items, but in
    /// kernel output they indicate wrong list lengths.
    fn check_item_count(&self, list_node_index: usize, item_node_index: usize) -> Result<()> {
        let offsets = self
            .buffers
            .get(&(list_node_index, BufferKind::Offsets))
            .filter(|buffer| !buffer.is_empty());
        let expected_count = match (self.tree[list_node_index].layout, offsets) {
            (NodeLayout::FixedLists(size), _) => self.lengths[list_node_index] * size as usize,
            (NodeLayout::Lists(32), Some(offsets)) => {
                offsets.typed_data::<u32>()[self.lengths[list_node_index]] as usize
            }
            (_, Some(offsets)) => {
                offsets.typed_data::<u64>()[self.lengths[list_node_index]] as usize
            }
            (_, None) => 0,
        };
        let (path, actual_count) =
            (&self.tree[item_node_index].path, self.lengths[item_node_index]);
        if expected_count != actual_count {
            return Err(invalid_batch_error(format!(
                "{path:?} has {actual_count} items, but the list lengths sum to {expected_count}"
            )));
        }
        Ok(())
    }
}

fn invalid_batch_error(source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::Device(Diagnostic::new("the kernel wrote an invalid batch").with_source(source))
}
