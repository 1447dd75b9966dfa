//! The status buffer. A kernel reports all results in memory, because XRT does not permit register
//! reads.

use strum::{EnumCount, EnumMessage, VariantArray};

use crate::Error;

/// The 32-bit words of the status buffer, in order.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, EnumCount, EnumMessage, VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum StatusWord {
    /// The low 32 bits of the manifest's `design_hash`.
    HashLow,
    /// The high 32 bits of the manifest's `design_hash`.
    HashHigh,
    /// One bit per fault. The results are valid only if this word is zero.
    Faults,
    /// The number of rows that a filter selected, or the index of a custom kernel's faulting field.
    MatchCount,
    /// The `token` argument of the launch.
    Token,
}

/// The bits of [`StatusWord::Faults`], in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, EnumMessage, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Fault {
    /// the bus returned an error response to a read
    ReadError,
    /// the bus returned an error response to a write
    WriteError,
    /// the offsets decrease, or point outside the values
    BadOffsets,
    /// the result buffer is too small
    Overflow,
    /// the host stopped the kernel
    Stopped,
    /// a field rejected a command
    BadCommand,
    /// the kernel signaled done before terminating an output stream
    Unfinished,
}

impl Fault {
    /// The faults that a filter kernel can report.
    pub const FILTER_FAULTS: &[Self] = Self::VARIANTS.split_at(Self::BadCommand as usize).0;

    pub(crate) fn to_error(self) -> Error {
        Error::Device(
            format!("the kernel failed: {}", self.get_documentation().unwrap_or_default()).into(),
        )
    }
}

/// The contents of the status buffer.
#[derive(Clone, Debug)]
pub struct Status(pub Vec<u32>);

impl Status {
    /// Returns the value of `word`.
    pub(crate) fn get_word(&self, word: StatusWord) -> u32 {
        self.0[word as usize]
    }

    /// Returns the kernel-specific words that follow the [`StatusWord`]s.
    pub(crate) fn extra_words(&self) -> &[u32] {
        &self.0[StatusWord::COUNT..]
    }

    /// Returns the design hash that the kernel reported.
    pub(crate) fn design_hash(&self) -> u64 {
        u64::from(self.get_word(StatusWord::HashHigh)) << 32
            | u64::from(self.get_word(StatusWord::HashLow))
    }

    /// Returns the faults that the kernel reported.
    pub fn faults(&self) -> Vec<Fault> {
        let is_set = |fault: &Fault| self.get_word(StatusWord::Faults) >> *fault as u32 & 1 == 1;
        Fault::VARIANTS.iter().copied().filter(is_set).collect()
    }
}
