//! The inputs of one run of a custom kernel.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use num_bigint::{BigInt, BigUint};

use super::capacity::check_size;
use super::flatten::InputBuffers;
use super::{Design, encode_integer, find_index_by_name, schema_check};
use crate::kernel::{CustomRegister, Direction, Manifest, NodeKind};
use crate::{Error, Result};

/// The input batches, row ranges and register values for a run. A job can be modified and started
/// again.
#[derive(Clone)]
pub struct Job {
    pub(super) design: Arc<Design>,
    pub(super) queued: InputBuffers,
    /// The explicit row ranges, by batch index.
    ranges: HashMap<usize, Range<usize>>,
    pub(super) registers: Vec<BigUint>,
    /// The explicit output capacities in elements, by node index.
    pub(super) capacities: HashMap<usize, usize>,
}

impl Job {
    /// Creates a job for the kernel of `manifest`. No device needs to be open.
    pub fn new(manifest: &Manifest) -> Result<Self> {
        Design::new(manifest.clone()).map(Self::from_design)
    }

    pub(super) fn from_design(design: Arc<Design>) -> Self {
        let registers =
            design.interface.registers.iter().map(CustomRegister::initial_value).collect();
        let (queued, ranges, capacities) = Default::default();
        Self { design, queued, ranges, registers, capacities }
    }

    /// Sets `batch` as the input named `name`, replacing any previous batch.
    ///
    /// Columns are matched by name, and additional columns are ignored. If `batch` does not match
    /// the kernel's schema, the error lists the differences.
    pub fn queue(&mut self, name: &str, batch: &RecordBatch) -> Result<&mut Self> {
        let Design { interface, tree, .. } = &*self.design;
        let batch_index = self.find_batch(name, Some(Direction::Read))?;
        let differences = schema_check::compare_fields(
            &interface.batches[batch_index].fields,
            batch.schema_ref().fields(),
            "",
        );
        if !differences.is_empty() {
            return Err(Error::IncompatibleKernel(
                format!(
                    "the batch does not match the kernel's schema {name:?}:\n  {}",
                    differences.join("\n  ")
                )
                .into(),
            ));
        }
        let mut queued = self.queued.clone();
        queued.buffers.retain(|&(node_index, _), _| tree[node_index].batch_index != batch_index);
        for node_index in tree.columns(batch_index) {
            let column = batch
                .column_by_name(tree[node_index].field.name())
                .expect("the schema has been checked");
            queued.add_array(tree, node_index, column, None)?;
        }
        self.queued = queued;
        Ok(self)
    }

    /// Sets the `firstidx` and `lastidx` ports of the batch `name`. The default range of an input
    /// batch is all rows. The default range of an output batch starts at 0 and has the length of
    /// the first input batch's range.
    pub fn set_range(&mut self, name: &str, rows: Range<usize>) -> Result<&mut Self> {
        let batch_index = self.find_batch(name, None)?;
        if rows.start > rows.end || rows.end > i32::MAX as usize {
            return Err(Error::InvalidArgument(
                format!("invalid row range {rows:?}: expected start <= end < 2^31").into(),
            ));
        }
        self.ranges.insert(batch_index, rows);
        Ok(self)
    }

    /// Sets the control register `name`. A negative `value` is stored in two's complement.
    pub fn set_register(&mut self, name: &str, value: impl Into<BigInt>) -> Result<&mut Self> {
        let registers = &self.design.interface.registers;
        let control_registers =
            registers.iter().enumerate().filter(|(_, register)| register.mode == Direction::Read);
        let names = control_registers.map(|(index, register)| (index, register.name.as_str()));
        let register_index = find_index_by_name("control register", name, names)?;
        let (value, width_bits) = (value.into(), registers[register_index].bits);
        self.registers[register_index] = encode_integer(&value, width_bits).ok_or_else(|| {
            let message =
                format!("{value} is out of range for the {width_bits}-bit register {name}");
            Error::InvalidArgument(message.into())
        })?;
        Ok(self)
    }

    /// Sets the capacity of an output to `element_count`. `path` is a batch name, for its rows, or
    /// the path of the items of a list, string or dictionary, such as `people.name.chars`. If the
    /// kernel writes more, the job fails and reports the required capacity.
    ///
    /// An output without an explicit capacity gets an estimate. If that is too small, the kernel is
    /// launched a second time.
    pub fn set_capacity(&mut self, path: &str, element_count: usize) -> Result<&mut Self> {
        let tree = &self.design.tree;
        let output_nodes =
            tree.streams().filter(|&node_index| tree[node_index].mode == Direction::Write);
        let mut named_nodes: Vec<_> =
            output_nodes.map(|node_index| (node_index, self.get_output_name(node_index))).collect();
        let node_indices: Vec<_> = named_nodes
            .iter()
            .filter(|(_, name)| *name == path)
            .map(|&(node_index, _)| node_index)
            .collect();
        named_nodes.dedup_by_key(|&mut (_, name)| name);
        find_index_by_name("output", path, named_nodes.into_iter())?;
        node_indices
            .iter()
            .try_for_each(|&node_index| check_size(&tree[node_index], element_count))?;
        self.capacities
            .extend(node_indices.into_iter().map(|node_index| (node_index, element_count)));
        Ok(self)
    }

    /// Checks that every input batch is queued and contains its row range.
    pub fn validate(&self) -> Result<()> {
        for (batch_index, batch) in self.design.interface.batches.iter().enumerate() {
            let (name, range) = (&batch.name, self.resolve_range(batch_index));
            match (batch.mode, self.get_row_count(batch_index)) {
                (Direction::Read, None) => {
                    return Err(Error::InvalidArgument(
                        format!("no batch is queued for {name:?}").into(),
                    ));
                }
                (_, Some(row_count)) if range.end > row_count => {
                    return Err(Error::InvalidArgument(
                        format!("the range {range:?} exceeds the {row_count} rows of {name:?}")
                            .into(),
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns the values of the `firstidx` and `lastidx` ports of the batch `name`.
    pub fn get_range(&self, name: &str) -> Result<Range<usize>> {
        self.find_batch(name, None).map(|batch_index| self.resolve_range(batch_index))
    }

    pub(super) fn resolve_range(&self, batch_index: usize) -> Range<usize> {
        let get_default_range = || match self.design.interface.batches[batch_index].mode {
            Direction::Write if self.get_row_count(0).is_some() => 0..self.resolve_range(0).len(),
            _ => 0..self.get_row_count(batch_index).unwrap_or(0),
        };
        self.ranges.get(&batch_index).cloned().unwrap_or_else(get_default_range)
    }

    /// Returns the `path` by which [`Self::set_capacity`] refers to the node at `node_index`.
    pub(super) fn get_output_name(&self, node_index: usize) -> &str {
        match &self.design.tree[node_index] {
            node if node.kind == NodeKind::Column => {
                &self.design.interface.batches[node.batch_index].name
            }
            node => &node.path,
        }
    }

    fn get_row_count(&self, batch_index: usize) -> Option<usize> {
        self.queued.lengths.get(&self.design.tree.columns(batch_index).next()?).copied()
    }

    fn find_batch(&self, name: &str, mode: Option<Direction>) -> Result<usize> {
        let batches = self.design.interface.batches.iter().enumerate();
        let batches = batches.filter(|(_, batch)| mode.is_none_or(|mode| mode == batch.mode));
        let description = mode.map_or("batch".into(), |mode| format!("batch to {mode}"));
        find_index_by_name(
            &description,
            name,
            batches.map(|(batch_index, batch)| (batch_index, batch.name.as_str())),
        )
    }
}
