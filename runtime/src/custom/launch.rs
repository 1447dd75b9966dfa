//! Launches a job, and launches it again if an estimated output capacity was too small.

use std::collections::HashMap;

use arrow_buffer::Buffer;
use strum::EnumCount;

use super::assemble::KernelOutput;
use super::capacity::{self, Sizes, check_size, count_buffer_bytes, count_buffer_elements};
use super::{Design, Job, Report};
use crate::device::{Launch, LaunchArgument, LaunchResult, Pipeline, Timeout};
use crate::kernel::{BufferKind, Direction, Fault, Role, Status, StatusEntry, StatusWord};
use crate::{Diagnostic, Error, Result};

/// The size of a bus beat in bytes. No element requires a larger alignment.
const MAX_ALIGNMENT: usize = 64;

impl Job {
    pub(super) fn run(&self, pipeline: &Pipeline, timeout: &Timeout) -> Result<Report> {
        let tree = &self.design.tree;
        let get_row_count = |batch_index| self.resolve_range(batch_index).len();
        let mut sizes = capacity::estimate_initial_sizes(
            tree,
            &self.queued.lengths,
            &self.capacities,
            get_row_count,
        );
        for is_final_attempt in [false, true] {
            let launch_result = self.launch_kernel(pipeline, &sizes, timeout)?;
            let lengths = self.design.get_written_lengths(&launch_result.status);
            let overflowed_nodes: Vec<_> = tree
                .streams()
                .filter(|&node_index| lengths[node_index] > sizes[node_index])
                .collect();
            if overflowed_nodes.is_empty() {
                let mut report = self.build_report(launch_result, &lengths)?;
                report.launch_count += u32::from(is_final_attempt);
                return Ok(report);
            }
            for node_index in overflowed_nodes {
                check_size(&tree[node_index], lengths[node_index])?;
                if is_final_attempt || self.capacities.contains_key(&node_index) {
                    let (name, length, capacity) =
                        (self.get_output_name(node_index), lengths[node_index], sizes[node_index]);
                    let message = format!(
                        "the output {name:?} is too small: the kernel wrote {length} elements, \
                         but its capacity is {capacity}"
                    );
                    return Err(Error::LimitExceeded(message.into()));
                }
                capacity::set_stream_size(tree, &mut sizes, node_index, lengths[node_index]);
            }
        }
        unreachable!("the final attempt always returns")
    }

    fn launch_kernel(
        &self,
        pipeline: &Pipeline,
        sizes: &Sizes,
        timeout: &Timeout,
    ) -> Result<LaunchResult> {
        let Design { manifest, interface, tree } = &*self.design;
        let status_word_count = StatusWord::COUNT + interface.list_status_entries(tree).len();
        let (design, capacities) = (self.design.clone(), sizes.clone());
        let get_download_sizes =
            move |status: &Status| design.compute_download_sizes(status, &capacities);
        let get_argument = |role| self.get_argument(role, sizes);
        let launch = Launch::new(
            manifest,
            get_argument,
            status_word_count,
            timeout.clone(),
            get_download_sizes,
        )?;
        if launch.memory_bytes() > pipeline.memory_bytes {
            let message = format!(
                "the job requires {} bytes, but the device has {} bytes of memory",
                launch.memory_bytes(),
                pipeline.memory_bytes
            );
            let help = "split the batches into slices, or set smaller capacities";
            return Err(Error::LimitExceeded(Diagnostic::new(message).with_help(help)));
        }
        pipeline.run_launch(launch)
    }

    fn get_argument(&self, role: Role, sizes: &Sizes) -> Option<LaunchArgument> {
        let tree = &self.design.tree;
        let get_alignment = |node_index: usize, kind| {
            let element_bytes = tree[node_index].element_bits(kind).div_ceil(8);
            MAX_ALIGNMENT.min(1 << element_bytes.trailing_zeros())
        };
        let get_queued_buffer = |node_index, kind| self.queued.buffers.get(&(node_index, kind));
        Some(match role {
            Role::FirstIndex(batch_index) => {
                LaunchArgument::Word(self.resolve_range(batch_index).start as u32)
            }
            Role::LastIndex(batch_index) => {
                LaunchArgument::Word(self.resolve_range(batch_index).end as u32)
            }
            Role::Input(node_index, kind) => LaunchArgument::Input {
                bytes: get_queued_buffer(node_index, kind).cloned().unwrap_or_default(),
                alignment: get_alignment(node_index, kind),
            },
            Role::Output(node_index, kind) => LaunchArgument::Output {
                byte_count: count_buffer_bytes(&tree[node_index], kind, sizes[node_index]),
                alignment: get_alignment(node_index, kind),
            },
            Role::Size(node_index, kind)
                if tree[node_index].mode == Direction::Read
                    && get_queued_buffer(node_index, kind).is_none() =>
            {
                LaunchArgument::Word(0)
            }
            Role::Size(node_index, kind) => {
                LaunchArgument::Word(count_buffer_elements(kind, sizes[node_index]) as u32)
            }
            Role::DictionarySize(node_index) => LaunchArgument::Word(sizes[node_index] as u32),
            Role::Custom(register_index, word_index) => LaunchArgument::Word(
                self.registers[register_index].iter_u32_digits().nth(word_index).unwrap_or(0),
            ),
            Role::ProfileEnable => LaunchArgument::Word(1),
            _ => return None,
        })
    }

    fn build_report(&self, launch_result: LaunchResult, lengths: &Sizes) -> Result<Report> {
        let Design { interface, tree, .. } = &*self.design;
        let mut buffers: HashMap<_, _> =
            self.design.iter_output_buffers().zip(launch_result.outputs).collect();
        for (&(node_index, kind), buffer) in
            buffers.iter_mut().filter(|(_, buffer)| buffer.is_empty())
        {
            // A kernel that issued no command has not written the single offset of an empty list
            // array.
            *buffer = Buffer::from_iter(
                (0..count_buffer_bytes(&tree[node_index], kind, 0).div_ceil(8)).map(|_| 0u64),
            );
        }
        let output = KernelOutput { tree, lengths, buffers };
        let batches = interface
            .batches
            .iter()
            .enumerate()
            .filter(|(_, batch)| batch.mode == Direction::Write);
        let batches = batches.map(|(batch_index, batch)| {
            Ok((batch.name.clone(), output.assemble_batch(batch_index, batch)?))
        });
        let entries = self.design.decode_status(&launch_result.status);
        Ok(Report::new(
            interface,
            entries,
            batches.collect::<Result<_>>()?,
            launch_result.cycle_count,
        ))
    }
}

impl Design {
    fn iter_output_buffers(&self) -> impl Iterator<Item = (usize, BufferKind)> {
        self.manifest.registers.iter().filter_map(|register| match register.role {
            Role::Output(node_index, kind) => Some((node_index, kind)),
            _ => None,
        })
    }

    fn decode_status(&self, status: &Status) -> impl Iterator<Item = (StatusEntry, u32)> {
        self.interface
            .list_status_entries(&self.tree)
            .into_iter()
            .zip(status.extra_words().iter().copied())
    }

    /// Returns the number of elements that the kernel wrote to each node, including those that
    /// exceeded its capacity.
    fn get_written_lengths(&self, status: &Status) -> Sizes {
        let mut lengths = vec![0; self.tree.nodes().len()];
        for (entry, length) in self.decode_status(status) {
            if let StatusEntry::Written(node_index) = entry {
                capacity::set_stream_size(&self.tree, &mut lengths, node_index, length as usize);
            }
        }
        lengths
    }

    /// Returns the number of bytes to download from each output buffer. All are 0 if any output
    /// overflowed.
    fn compute_download_sizes(&self, status: &Status, capacities: &Sizes) -> Result<Vec<usize>> {
        let lengths = self.get_written_lengths(status);
        let is_within_capacity =
            lengths.iter().zip(capacities).all(|(length, capacity)| length <= capacity);
        let mut faults = status.faults().into_iter();
        if let Some(fault) = faults.find(|&fault| is_within_capacity || fault != Fault::Overflow) {
            return Err(self.fault_error(fault, status));
        }
        let byte_counts =
            self.iter_output_buffers().map(|(node_index, kind)| match lengths[node_index] {
                length if is_within_capacity && length > 0 => {
                    count_buffer_bytes(&self.tree[node_index], kind, length)
                }
                _ => 0,
            });
        Ok(byte_counts.collect())
    }

    fn fault_error(&self, fault: Fault, status: &Status) -> Error {
        let faulting_index =
            self.tree.roots().nth(status.get_word(StatusWord::MatchCount) as usize);
        let Some(node) = faulting_index.map(|index| &self.tree[index]) else {
            return fault.to_error();
        };
        let path = &node.path;
        Error::Device(match (fault, node.mode) {
            (Fault::BadCommand, Direction::Read) => {
                format!("the kernel requested rows of {path:?} that are outside the batch").into()
            }
            (Fault::BadCommand, Direction::Write) => format!(
                "the kernel's command to {path:?} does not start at the end of the previous one"
            )
            .into(),
            (Fault::Unfinished, _) => {
                let message =
                    format!("the kernel is done, but has not completed its command to {path:?}");
                let help =
                    "set `last` on the final row, and send as many items as the sum of the lengths";
                Diagnostic::new(message).with_help(help)
            }
            (Fault::Overflow, _) => "the kernel wrote lengths whose sum is 2^31 or more".into(),
            _ => return fault.to_error(),
        })
    }
}
