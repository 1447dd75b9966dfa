//! Batches that are buffered to be filtered in one launch of a device.

use std::sync::Arc;

use arrow_array::ArrayRef;
use fletchgen_runtime::{Filter, Joiner, Result};

use crate::batch::Batch;
use crate::binding::{BoundFile, DecodedBatch};

/// Bounds the memory when the matched values are a small fraction of wide rows.
const MAX_ROW_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(crate) struct Launch {
    joiner: Joiner,
    batches: Vec<DecodedBatch>,
    row_bytes: usize,
}

impl Launch {
    pub fn push(&mut self, file: Arc<BoundFile>, batch: Batch) -> Result<()> {
        self.joiner.push(batch.columns.clone())?;
        self.row_bytes += batch.rows.as_ref().map_or(0, |rows| rows.byte_count);
        self.batches.push((file, batch));
        Ok(())
    }

    pub fn is_full(&self, filter: &Filter) -> bool {
        self.joiner.is_full(filter) || self.row_bytes >= MAX_ROW_BYTES
    }

    /// Empties the launch, and returns the matched columns, each in one array, and the batches.
    pub fn take(&mut self) -> Result<(Vec<ArrayRef>, Vec<DecodedBatch>)> {
        let Self { mut joiner, batches, .. } = std::mem::take(self);
        Ok((joiner.take()?, batches))
    }
}
