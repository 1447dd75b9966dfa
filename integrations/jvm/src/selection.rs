//! The selection type of the C interface, which the Java binding also uses.

use std::ffi::c_void;

/// One bit per row, least significant bit first.
pub const FLETCHGEN_BITMAP: u32 = 1;
/// Ascending row indices, as `uint16_t`, for up to 65,536 rows.
pub const FLETCHGEN_INDICES_16: u32 = 16;
/// Ascending row indices, as `uint32_t`.
pub const FLETCHGEN_INDICES_32: u32 = 32;

/// A set of rows, in memory that the caller owns.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FletchgenRows {
    /// `FLETCHGEN_BITMAP`, `FLETCHGEN_INDICES_16` or `FLETCHGEN_INDICES_32`.
    pub format: u32,
    /// The buffer, at any alignment.
    pub data: *mut c_void,
    /// The size of `data` in bytes. One entry per row of the column is always sufficient.
    pub bytes: usize,
    /// The number of rows in the set.
    pub count: usize,
}
