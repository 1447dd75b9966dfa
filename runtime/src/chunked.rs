//! Filters a chunked column.

use arrow_array::ArrayRef;

use crate::column::BatchSize;
use crate::cpu::threads;
use crate::{Filter, Joiner, Result};

/// Larger chunks are processed sequentially, because each is already split over all threads.
const MAX_SMALL_CHUNK_BYTES: f64 = 16e6;

impl Filter {
    /// Calls `evaluate` on arrays that together contain the rows of `chunks`, and returns the
    /// results in row order.
    ///
    /// For a device, small chunks are concatenated, so there may be fewer results than `chunks`.
    /// On the CPU, small chunks are evaluated in parallel.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use arrow_array::{ArrayRef, StringArray};
    /// # use fletchgen_runtime::{Filter, Pattern, Query, Subject};
    /// let filter = Filter::new(Query::any_of([Pattern::regex("^GET ")], Subject::Text))?;
    /// let chunks: [ArrayRef; 2] = [
    ///     Arc::new(StringArray::from(vec!["GET /", "PUT /"])),
    ///     Arc::new(StringArray::from(vec!["GET /index.html"])),
    /// ];
    /// let counts = filter.for_chunks(&chunks, |chunk| Ok(filter.mask(chunk)?.true_count()))?;
    /// assert_eq!(counts.iter().sum::<usize>(), 2);
    /// # Ok::<(), fletchgen_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The errors of `evaluate`, of [`Joiner::push`] and of [`Joiner::take`].
    pub fn for_chunks<T: Send + Sync>(
        &self,
        chunks: &[ArrayRef],
        evaluate: impl Fn(&ArrayRef) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if self.has_device() {
            let (mut results, mut joiner) = (Vec::new(), Joiner::default());
            for (index, chunk) in chunks.iter().enumerate() {
                joiner.push(vec![chunk.clone()])?;
                if joiner.is_full(self) || index + 1 == chunks.len() {
                    results.push(evaluate(&joiner.take()?[0])?);
                }
            }
            return Ok(results);
        }
        if chunks.len() < 4
            || BatchSize::from_columns(&chunks[..1])?.total_bytes() > MAX_SMALL_CHUNK_BYTES
        {
            return chunks.iter().map(evaluate).collect();
        }
        threads::map_parallel(chunks, self.max_threads(), evaluate)
    }
}
