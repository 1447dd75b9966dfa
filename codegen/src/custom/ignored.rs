//! Finds the buffers of the fields with `fletcher_ignore`. Such a field has no ports, but Fletcher's
//! runtime still writes the address of each of its buffers to a register.

use arrow_schema::{DataType, FieldRef, Fields, Schema};
use fletchgen_runtime::kernel::{Batch, Direction, IgnoredBuffer, Tree};

use super::metadata::{self, IGNORE};
use super::schemas::get_batch_name;
use crate::Result;

/// Traverses the complete schemas in step with `tree`, which lacks the ignored fields.
struct BufferCollector<'a> {
    tree: &'a Tree,
    next_node_index: usize,
    buffers: Vec<IgnoredBuffer>,
}

/// Returns the buffers of the fields of `schemas` that `batches` omit, in register order.
pub(super) fn list_ignored_buffers(
    schemas: &[Schema],
    batches: &[Batch],
) -> Result<Vec<IgnoredBuffer>> {
    let tree = Tree::new(batches)?;
    let mut collector = BufferCollector { tree: &tree, next_node_index: 0, buffers: Vec::new() };
    for batch in batches {
        let schema = schemas.iter().find(|schema| get_batch_name(schema) == Some(&batch.name));
        collector.visit_fields(schema.expect("each batch has a schema").fields(), &batch.name)?;
    }
    Ok(collector.buffers)
}

impl BufferCollector<'_> {
    fn visit_fields(&mut self, fields: &Fields, parent_path: &str) -> Result<()> {
        for field in fields {
            if metadata::read_flag(field, &format!("{parent_path}.{}", field.name()), IGNORE)? {
                self.add_buffers(field, parent_path);
            } else {
                self.visit_node(field.data_type())?;
            }
        }
        Ok(())
    }

    fn visit_node(&mut self, data_type: &DataType) -> Result<()> {
        let node = &self.tree[self.next_node_index];
        self.next_node_index += 1;
        match data_type {
            DataType::Struct(members) => self.visit_fields(members, &node.path),
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
                self.visit_node(item.data_type())
            }
            DataType::Dictionary(_, values) => self.visit_node(values),
            _ => {
                self.next_node_index += node.children.len();
                Ok(())
            }
        }
    }

    /// A type that kernels do not support has no registers, because Fletcher's runtime does not
    /// support it either.
    fn add_buffers(&mut self, field: &FieldRef, parent_path: &str) {
        let fields = Fields::from([field.clone()]);
        let batch = Batch { name: parent_path.into(), mode: Direction::Read, fields };
        for node in Tree::new(&[batch]).unwrap_or_default().nodes() {
            self.buffers.extend(node.buffers().map(|kind| IgnoredBuffer {
                path: node.path.clone(),
                kind,
                next_node_index: self.next_node_index,
            }));
        }
    }
}
