//! The register map: four control registers followed by the kernel's arguments.

use serde::{Deserialize, Serialize};

use super::BufferKind;
use crate::{Error, Result};

/// The protocol of the four control registers below address 0x10.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::Display,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Control {
    /// Fletcher's protocol: control strobes, status, and a 64-bit result.
    #[default]
    Fletcher,
    /// XRT's `ap_ctrl_hs`.
    Xrt,
}

/// A register of a [`Control`] protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ControlRegister {
    /// The register name.
    pub name: &'static str,
    /// The byte address on the control port.
    pub offset: u32,
    /// The width in bits.
    pub bits: u32,
    /// The names of the one-bit fields, from bit 0.
    pub flags: &'static [&'static str],
}

impl Control {
    /// The register offset and the value whose write starts the kernel.
    pub const START: (u32, u32) = (0x00, 1);

    /// Returns the registers of the protocol, in address order.
    pub fn registers(self) -> &'static [ControlRegister] {
        match self {
            Self::Fletcher => &[
                ControlRegister {
                    name: "control",
                    offset: 0x00,
                    bits: 32,
                    flags: &["start", "stop", "reset"],
                },
                ControlRegister {
                    name: "state",
                    offset: 0x04,
                    bits: 32,
                    flags: &["idle", "busy", "done"],
                },
                ControlRegister { name: "outcome", offset: 0x08, bits: 64, flags: &[] },
            ],
            Self::Xrt => &[ControlRegister {
                name: "control",
                offset: 0x00,
                bits: 32,
                flags: &["start", "done", "idle", "ready"],
            }],
        }
    }

    /// Returns the offset of the register that reports the kernel's state.
    pub fn state_register_offset(self) -> u32 {
        self.find_flag("done").0
    }

    /// Returns the index of the bit of the state register that reports completion.
    pub fn done_bit(self) -> u32 {
        self.find_flag("done").1
    }

    /// Returns the register offset and the bit index of the flag `name`.
    fn find_flag(self, name: &str) -> (u32, u32) {
        let location = self.registers().iter().find_map(|register| {
            Some((register.offset, register.flags.iter().position(|flag| *flag == name)? as u32))
        });
        location.expect("each protocol has the flag")
    }

    /// Returns whether `state`, read from the state register after a start, reports completion.
    /// Fails if the kernel is idle without being done.
    pub fn is_done(self, state: u32) -> Result<bool> {
        let (done_mask, idle_mask) = (1 << self.done_bit(), 1 << self.find_flag("idle").1);
        if state & (done_mask | idle_mask) == idle_mask {
            let message =
                "the kernel went idle without finishing, which indicates that it has been reset";
            return Err(Error::Device(message.into()));
        }
        Ok(state & done_mask != 0)
    }
}

/// The role of an argument register. In a filter, the index is that of a column in the query. In a
/// custom kernel, it is that of a batch, a [`Tree`](super::Tree) node, or a register.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::EnumMessage,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// The index of the first row to read.
    FirstRow,
    /// The exclusive end of the row range. Must be less than 2^30.
    LastRow,
    /// The address of the validity bitmap. Ignored unless `layout` enables the bitmap.
    Validity(usize),
    /// The address of the offsets, aligned to the offset size.
    Offsets(usize),
    /// The address of the value byte at `first_offset`.
    Values(usize),
    /// The address of the result buffer, aligned to 4 bytes.
    Result,
    /// The address of the status buffer, aligned to 4 bytes.
    Status,
    /// The start offset of the first row.
    FirstOffset(usize),
    /// The end offset of the last row. The kernel reads no value beyond it.
    LastOffset(usize),
    /// The layout flags of the column.
    Layout(usize),
    /// The capacity of the result buffer in 32-bit words. The kernel never writes beyond it.
    ResultCapacity,
    /// The output format flags.
    Options,
    /// An arbitrary value, echoed in the status buffer so that the host detects a stale status.
    Token,
    /// The address of a loadable kernel's program, aligned to 4 bytes.
    Program,
    /// The low 32 bits of the program ID. The kernel skips loading if this ID is already loaded.
    ProgramNameLow,
    /// The high 32 bits of the program ID.
    ProgramNameHigh,
    /// The index of the first row in the batch's range.
    FirstIndex(usize),
    /// The exclusive end of the batch's row range.
    LastIndex(usize),
    /// The address of an input buffer.
    Input(usize, BufferKind),
    /// The address of an output buffer.
    Output(usize, BufferKind),
    /// The buffer's length or capacity in elements. 0 marks an input validity bitmap as absent.
    Size(usize, BufferKind),
    /// The number of values in the dictionary.
    DictionarySize(usize),
    /// A 32-bit word of a control register.
    Custom(usize, usize),
    /// Bit 0 enables the profiling counters. Each start clears them.
    ProfileEnable,
    /// The address of the page descriptors, aligned to 4 bytes.
    Descriptors,
    /// The address that the byte ranges of the descriptors are relative to.
    Pages,
    /// The number of descriptors.
    PageCount,
}

/// A bit field of a [`Role::Layout`] or [`Role::Options`] argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumMessage)]
#[strum(serialize_all = "snake_case")]
pub enum Flag {
    /// offsets have 64 bits
    WideOffsets,
    /// the column has a validity bitmap
    HasValidity,
    /// start of a 3-bit field with the bit offset of row 0 in the bitmap's first byte
    ValidityShift,
    /// write a bitmap instead of a selection vector
    Bitmap,
    /// select the rows for which the outputs are false
    Invert,
}

impl Flag {
    /// Returns the index of the field's least significant bit in its register.
    pub fn bit(self) -> u32 {
        match self {
            Self::WideOffsets | Self::Bitmap => 0,
            Self::HasValidity | Self::Invert => 1,
            Self::ValidityShift => 8,
        }
    }

    /// Returns the width of the field in bits.
    pub fn bit_count(self) -> u32 {
        if self == Self::ValidityShift { 3 } else { 1 }
    }
}

impl Role {
    /// Returns whether the argument is a 64-bit buffer address. All other arguments have 32 bits.
    pub fn is_buffer(self) -> bool {
        self.is_output()
            || matches!(
                self,
                Self::Validity(_)
                    | Self::Offsets(_)
                    | Self::Values(_)
                    | Self::Program
                    | Self::Descriptors
                    | Self::Pages
                    | Self::Input(..)
            )
    }

    /// Returns whether the argument is the address of a buffer that the kernel writes.
    pub fn is_output(self) -> bool {
        matches!(self, Self::Result | Self::Status | Self::Output(..))
    }

    /// Returns the bit fields of the argument, or an empty slice if it is a single value.
    pub fn flags(self) -> &'static [Flag] {
        match self {
            Self::Layout(_) => &[Flag::WideOffsets, Flag::HasValidity, Flag::ValidityShift],
            Self::Options => &[Flag::Bitmap, Flag::Invert],
            _ => &[],
        }
    }

    /// Returns the name of the argument in a filter kernel.
    fn name(self) -> String {
        let name: &str = self.into();
        match self {
            Self::Validity(column_index)
            | Self::Offsets(column_index)
            | Self::Values(column_index)
            | Self::FirstOffset(column_index)
            | Self::LastOffset(column_index)
            | Self::Layout(column_index) => format!("column_{column_index}_{name}"),
            _ => name.to_owned(),
        }
    }
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Register {
    /// The register name.
    pub name: String,
    /// The byte address on the control port. A 64-bit register is little-endian.
    pub offset: u32,
    /// The width in bits.
    pub bits: u32,
    /// The role of the argument.
    pub role: Role,
}

impl Register {
    /// The offset of the first argument, after the control registers.
    pub const FIRST_OFFSET: u32 = 0x10;
}

/// Returns the argument registers of a filter with `column_count` columns, in Fletcher's order: row
/// range, buffer addresses, then scalars. If `is_loadable`, the program registers follow.
pub fn build_register_map(column_count: usize, is_loadable: bool) -> Vec<Register> {
    let repeat_per_column = |roles: [fn(usize) -> Role; 3]| {
        (0..column_count).flat_map(move |index| roles.map(|create_role| create_role(index)))
    };
    let roles = [Role::FirstRow, Role::LastRow]
        .into_iter()
        .chain(repeat_per_column([Role::Validity, Role::Offsets, Role::Values]))
        .chain([Role::Result, Role::Status])
        .chain(repeat_per_column([Role::FirstOffset, Role::LastOffset, Role::Layout]))
        .chain([Role::ResultCapacity, Role::Options, Role::Token]);
    assign_offsets(roles, is_loadable)
}

/// Returns the argument registers of a Parquet kernel. If `is_loadable`, the program registers
/// follow.
pub fn build_page_register_map(is_loadable: bool) -> Vec<Register> {
    let buffers = [Role::Descriptors, Role::Pages, Role::Result, Role::Status];
    let scalars = [Role::PageCount, Role::ResultCapacity, Role::Token];
    assign_offsets(buffers.into_iter().chain(scalars), is_loadable)
}

fn assign_offsets(roles: impl Iterator<Item = Role>, is_loadable: bool) -> Vec<Register> {
    let program_roles = [Role::Program, Role::ProgramNameLow, Role::ProgramNameHigh];
    let roles = roles.chain(program_roles.into_iter().filter(|_| is_loadable));
    let mut next_offset = Register::FIRST_OFFSET;
    let registers = roles.map(|role| {
        let (offset, bits) = (next_offset, if role.is_buffer() { 64 } else { 32 });
        next_offset += bits / 8;
        Register { name: role.name(), offset, bits, role }
    });
    registers.collect()
}
