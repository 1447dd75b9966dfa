//! The size of a batch, as the input to cost estimates.

use std::ops::Add;

use arrow_array::{Array, ArrayRef};

use super::layout::{Layout, count_value_bytes};
use crate::Result;

/// The size of the columns of a batch that a query reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BatchSize {
    /// The number of rows.
    pub row_count: usize,
    /// The sum of [`count_value_bytes`] over the columns.
    pub(crate) value_bytes: usize,
    /// The total size of the offset buffers, in the layout that a device reads.
    pub(crate) offset_bytes: usize,
    /// The number of columns that contain nulls.
    pub(crate) validity_bitmap_count: usize,
    /// Whether any column has a view layout, which must be packed before a transfer to a device.
    pub(crate) has_views: bool,
    pub(crate) has_dictionaries: bool,
}

impl BatchSize {
    /// Returns the size of `columns`, which must have equal lengths.
    ///
    /// # Errors
    ///
    /// [`Error::NotStrings`](crate::Error::NotStrings) if a column has an unsupported type.
    pub fn from_columns(columns: &[ArrayRef]) -> Result<Self> {
        let mut size = Self { row_count: columns.first().map_or(0, Array::len), ..Self::default() };
        for column in columns {
            size.value_bytes += count_value_bytes(column)?;
            let layout = Layout::from_array(column);
            size.offset_bytes +=
                size.row_count * if let Layout::Wide { .. } = layout { 8 } else { 4 };
            size.validity_bitmap_count += usize::from(column.null_count() > 0);
            size.has_views |= matches!(layout, Layout::Views { .. });
            size.has_dictionaries |= matches!(layout, Layout::Dictionary(_));
        }
        Ok(size)
    }

    /// Returns the total size of the values and offsets. Throughput is measured in these bytes.
    pub fn total_bytes(self) -> f64 {
        (self.value_bytes + self.offset_bytes) as f64
    }

    /// Returns the size of a batch with the same mean row length, whose [`Self::total_bytes`] is
    /// `target_bytes`.
    pub fn scale_to_bytes(self, target_bytes: f64) -> Self {
        let scale_count = |count: usize| {
            (count as f64 * target_bytes / self.total_bytes().max(1.0)).round() as usize
        };
        Self {
            row_count: scale_count(self.row_count),
            value_bytes: scale_count(self.value_bytes),
            offset_bytes: scale_count(self.offset_bytes),
            ..self
        }
    }
}

/// Returns the size of the concatenation of two batches.
impl Add for BatchSize {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            row_count: self.row_count + other.row_count,
            value_bytes: self.value_bytes + other.value_bytes,
            offset_bytes: self.offset_bytes + other.offset_bytes,
            validity_bitmap_count: self.validity_bitmap_count.max(other.validity_bitmap_count),
            has_views: self.has_views || other.has_views,
            has_dictionaries: self.has_dictionaries || other.has_dictionaries,
        }
    }
}
