//! The rows that a filter selected, as a selection vector or a bitmap.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, ScalarBuffer};

/// The representation in which a back end writes a [`Selection`].
///
/// Indices take less memory than a bitmap if fewer than 1 in 32 rows is selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A selection vector: the indices of the selected rows, in ascending order.
    Indices,
    /// One bit per row.
    Bitmap,
}

/// The selected rows of one batch. Each representation converts to the other on demand.
///
/// ```
/// # use fletchgen_runtime::Selection;
/// let selection = Selection::from_indices(vec![0, 2].into(), 4).unwrap();
/// assert_eq!(selection.indices(), [0, 2]);
/// assert_eq!(selection.bitmap().values(), [0b0101]);
/// ```
#[derive(Clone, Debug)]
pub struct Selection {
    row_count: usize,
    representation: Representation,
}

#[derive(Clone, Debug)]
enum Representation {
    Indices(ScalarBuffer<u32>),
    Bitmap(BooleanBuffer),
}

impl Selection {
    /// Selects the rows at `indices` in a batch of `row_count` rows.
    ///
    /// Returns `None` unless `indices` is strictly ascending and each is less than `row_count`.
    pub fn from_indices(indices: ScalarBuffer<u32>, row_count: usize) -> Option<Self> {
        let is_in_range = indices.last().is_none_or(|&last| (last as usize) < row_count);
        (is_in_range && indices.is_sorted_by(|previous, next| previous < next))
            .then_some(Self { row_count, representation: Representation::Indices(indices) })
    }

    /// Selects the rows whose bit is set. `bitmap` must have at most 2^32 bits.
    pub fn from_bitmap(bitmap: BooleanBuffer) -> Self {
        Self { row_count: bitmap.len(), representation: Representation::Bitmap(bitmap) }
    }

    /// Returns the number of rows in the batch, selected or not.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// Returns the number of selected rows.
    pub fn selected_count(&self) -> usize {
        match &self.representation {
            Representation::Indices(indices) => indices.len(),
            Representation::Bitmap(bitmap) => bitmap.count_set_bits(),
        }
    }

    /// Returns the representation that is available without a conversion.
    pub fn format(&self) -> Format {
        match self.representation {
            Representation::Indices(_) => Format::Indices,
            Representation::Bitmap(_) => Format::Bitmap,
        }
    }

    /// Returns the indices of the selected rows, in ascending order.
    pub fn indices(&self) -> ScalarBuffer<u32> {
        match &self.representation {
            Representation::Indices(indices) => indices.clone(),
            Representation::Bitmap(bitmap) => {
                let mut indices = Vec::with_capacity(bitmap.count_set_bits());
                indices.extend(bitmap.set_indices_u32());
                indices.into()
            }
        }
    }

    /// Returns a bitmap with one bit per row, least significant bit first.
    pub fn bitmap(&self) -> BooleanBuffer {
        match &self.representation {
            Representation::Bitmap(bitmap) => bitmap.clone(),
            Representation::Indices(indices) => {
                let mut bitmap = BooleanBufferBuilder::new(self.row_count);
                bitmap.advance(self.row_count);
                indices.iter().for_each(|&row| bitmap.set_bit(row as usize, true));
                bitmap.finish()
            }
        }
    }

    pub(crate) fn into_format(self, format: Format) -> Self {
        let representation = match format {
            Format::Indices => Representation::Indices(self.indices()),
            Format::Bitmap => Representation::Bitmap(self.bitmap()),
        };
        Self { representation, ..self }
    }
}
