//! The record batches of a custom kernel, and the direction of a transfer.

use arrow_schema::Fields;
use serde::{Deserialize, Serialize};

use super::stored_fields;

/// The direction of a batch, stream or register, as seen from the kernel.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    /// From the host to the kernel.
    #[default]
    Read,
    /// From the kernel to the host.
    Write,
}

/// One of a kernel's record batches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    /// The batch name.
    pub name: String,
    /// Whether the kernel reads or writes the batch.
    pub mode: Direction,
    /// The fields that the kernel has streams for.
    #[serde(with = "stored_fields")]
    pub fields: Fields,
}
