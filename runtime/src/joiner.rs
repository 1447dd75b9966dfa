//! Coalesces small batches, to amortize the fixed cost of a kernel launch.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, LargeBinaryArray, LargeStringArray};
use arrow_select::concat::concat;

use crate::column::{self, BatchSize, Layout, create_row_reader};
use crate::{Filter, Result, Subject};

/// Bounds the memory usage when values are short.
const MAX_BUFFERED_ROW_COUNT: usize = 4 << 20;

/// Buffers small batches until they are large enough for a filter's device, and concatenates them.
///
/// ```
/// # use std::sync::Arc;
/// # use arrow_array::StringArray;
/// # use fletchgen_runtime::{Filter, Joiner, Pattern, Query, Subject};
/// let filter = Filter::new(Query::any_of([Pattern::regex("^GET ")], Subject::Text))?;
/// let batches = [vec!["GET /", "PUT /"], vec!["GET /index.html"]];
///
/// let (mut joiner, mut match_count) = (Joiner::default(), 0);
/// for (index, lines) in batches.iter().enumerate() {
///     joiner.push(vec![Arc::new(StringArray::from(lines.clone()))])?;
///     if joiner.is_full(&filter) || index + 1 == batches.len() {
///         match_count += filter.mask(&joiner.take()?[0])?.true_count();
///     }
/// }
/// assert_eq!(match_count, 2);
/// # Ok::<(), fletchgen_runtime::Error>(())
/// ```
#[derive(Default)]
pub struct Joiner {
    batches: Vec<Vec<ArrayRef>>,
    size: BatchSize,
}

impl Joiner {
    /// Buffers a batch, given as the `columns` that the query reads.
    ///
    /// # Errors
    ///
    /// [`Error::NotStrings`](crate::Error::NotStrings) if a column has an unsupported type.
    pub fn push(&mut self, columns: Vec<ArrayRef>) -> Result<()> {
        self.size = self.size + BatchSize::from_columns(&columns)?;
        self.batches.push(columns);
        Ok(())
    }

    /// Returns the total size of the buffered batches.
    pub fn size(&self) -> BatchSize {
        self.size
    }

    /// Returns whether buffering more batches would not increase the throughput of `filter`. For a
    /// CPU filter, that is true after one batch.
    pub fn is_full(&self, filter: &Filter) -> bool {
        let (size, batch_count) = (self.size, self.batches.len());
        let get_mean_size = || size.scale_to_bytes(size.total_bytes() / batch_count as f64);
        batch_count > 0
            && (size.row_count >= MAX_BUFFERED_ROW_COUNT
                || size.value_bytes >= filter.get_coalesce_target_bytes(get_mean_size()))
    }

    /// Removes the buffered batches, and returns one concatenated array per column. A single batch
    /// is not copied.
    ///
    /// # Errors
    ///
    /// [`Error::CorruptData`](crate::Error::CorruptData) if an offset, a view or a dictionary key
    /// is out of bounds.
    pub fn take(&mut self) -> Result<Vec<ArrayRef>> {
        let Self { batches, .. } = std::mem::take(self);
        let concat_column = |index: usize| {
            concat_arrays(&Vec::from_iter(batches.iter().map(|batch| &*batch[index])))
        };
        (0..batches.first().map_or(0, Vec::len)).map(concat_column).collect()
    }
}

/// Preserves the layout of `arrays` if they share one and its offsets or keys do not overflow.
/// Otherwise, the result has 64-bit offsets.
fn concat_arrays(arrays: &[&dyn Array]) -> Result<ArrayRef> {
    let subject = column::get_subject("", arrays[0].data_type())?;
    if (arrays.len() == 1 || arrays.iter().all(|&array| is_in_bounds(array)))
        && let Ok(concatenated) = concat(arrays)
    {
        return Ok(concatenated);
    }
    let rows = arrays.iter().flat_map(|&array| {
        let (read_row, nulls) = (create_row_reader(array), array.logical_nulls());
        let is_valid = move |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        (0..array.len()).map(move |row| is_valid(row).then(|| read_row(row)).transpose())
    });
    let binary_array = LargeBinaryArray::from(rows.collect::<Result<Vec<_>>>()?);
    Ok(match subject {
        Subject::Text => Arc::new(LargeStringArray::try_from_binary(binary_array)?),
        Subject::Binary => Arc::new(binary_array),
    })
}

/// Returns whether every offset, view and key of `array` is in bounds. Arrow's `concat` assumes
/// this: it would panic, or resolve an invalid view or key to a value of the next array.
fn is_in_bounds(array: &dyn Array) -> bool {
    array.to_data().validate().is_ok()
        && match Layout::from_array(array) {
            Layout::Narrow { offsets, .. } => offsets.is_sorted(),
            Layout::Wide { offsets, .. } => offsets.is_sorted(),
            _ => (0..array.len()).map(create_row_reader(array)).all(|row| row.is_ok()),
        }
}
