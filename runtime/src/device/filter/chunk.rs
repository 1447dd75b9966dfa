//! Builds the launch for a row range of a batch.

use arrow_buffer::Buffer;
use strum::EnumCount;

use super::KernelParameters;
use super::program::Program;
use super::source::{ColumnBuffers, invalid_offsets_error};
use crate::device::{Launch, LaunchArgument, Timeout};
use crate::kernel::{Fault, Flag, Manifest, Role, Status, StatusWord};
use crate::{Error, Format, Result};

const WORD_BYTES: usize = size_of::<u32>();

pub(super) struct Chunk<'a> {
    pub columns: Vec<ColumnBuffers>,
    pub row_count: usize,
    /// The output value for which a row is selected.
    pub truth_value: bool,
    pub format: Format,
    pub program: Option<&'a Program>,
}

impl Chunk<'_> {
    pub fn to_launch(&self, manifest: &Manifest, parameters: KernelParameters) -> Result<Launch> {
        let Self { row_count, format, .. } = *self;
        let capacity_word_count = parameters.compute_result_words(format, row_count);
        let get_output_sizes = move |status: &Status| {
            let match_count = status.get_word(StatusWord::MatchCount) as usize;
            let word_count =
                if format == Format::Indices { match_count } else { capacity_word_count };
            match status.faults()[..] {
                [] if match_count <= row_count => Ok(vec![word_count * WORD_BYTES]),
                [] => Err(Error::Device(
                    format!("the kernel reports {match_count} matches in {row_count} rows").into(),
                )),
                [Fault::BadOffsets] => Err(invalid_offsets_error()),
                [fault, ..] => Err(fault.to_error()),
            }
        };

        // The limit far exceeds a working kernel's cycle count, even on a bus that usually stalls.
        let input_bytes: usize =
            self.columns.iter().map(|column| column.values.len() + column.offsets.len()).sum();
        let program_word_count = self.program.map_or(0, |program| program.bytes.len() / WORD_BYTES);
        let input_cycles = input_bytes / manifest.bytes_per_cycle as usize;
        let work_cycles =
            (input_cycles + row_count + capacity_word_count + program_word_count) as u64;
        let timeout =
            Timeout::new(20_000 + 20 * (work_cycles + u64::from(parameters.latency_cycles)));
        let status_word_count = StatusWord::COUNT + usize::from(self.program.is_some());
        let get_argument = |role| self.get_argument(role, capacity_word_count);
        Launch::new(manifest, get_argument, status_word_count, timeout, get_output_sizes)
    }

    fn get_argument(&self, role: Role, capacity_word_count: usize) -> Option<LaunchArgument> {
        let encode_flag = |flag: Flag, value: u32| value << flag.bit();
        let to_input =
            |bytes: &Buffer, alignment| LaunchArgument::Input { bytes: bytes.clone(), alignment };
        Some(match role {
            Role::FirstRow => LaunchArgument::Word(0),
            Role::LastRow => LaunchArgument::Word(self.row_count as u32),
            Role::Validity(index) => match &self.columns[index].validity {
                Some((bytes, _)) => to_input(bytes, 1),
                None => to_input(&Buffer::default(), 1),
            },
            Role::Offsets(index) => {
                let ColumnBuffers { offsets, has_wide_offsets, .. } = &self.columns[index];
                to_input(offsets, if *has_wide_offsets { 8 } else { 4 })
            }
            Role::Values(index) => to_input(&self.columns[index].values, 1),
            Role::Result => LaunchArgument::Output {
                byte_count: capacity_word_count * WORD_BYTES,
                alignment: WORD_BYTES,
            },
            Role::FirstOffset(index) => LaunchArgument::Word(self.columns[index].first_offset),
            Role::LastOffset(index) => {
                let column = &self.columns[index];
                LaunchArgument::Word(column.first_offset + column.values.len() as u32)
            }
            Role::Layout(index) => {
                let ColumnBuffers { has_wide_offsets, ref validity, .. } = self.columns[index];
                let validity_flags = validity.as_ref().map_or(0, |&(_, bit_offset)| {
                    encode_flag(Flag::HasValidity, 1) | encode_flag(Flag::ValidityShift, bit_offset)
                });
                LaunchArgument::Word(
                    encode_flag(Flag::WideOffsets, has_wide_offsets.into()) | validity_flags,
                )
            }
            Role::ResultCapacity => LaunchArgument::Word(capacity_word_count as u32),
            Role::Options => LaunchArgument::Word(
                encode_flag(Flag::Bitmap, (self.format == Format::Bitmap).into())
                    | encode_flag(Flag::Invert, (!self.truth_value).into()),
            ),
            _ => return self.program?.get_argument(role),
        })
    }
}
