//! Columns that remain in GPU-accessible memory across queries.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::Buffer;

use super::chunk::Chunk;
use crate::device::ColumnSource;
use crate::gpu::{Argument, Gpu, Place};
use crate::{Result, column};

/// With several chunks, the download of one chunk's results overlaps the scan of the next chunk.
const CHUNK_BYTES: usize = 128 << 20;

/// A guard for a GPU's copy of a column. Dropping the guard frees the copy.
#[must_use = "dropping the guard frees the copy"]
pub struct ResidentColumn {
    _data: Arc<ResidentData>,
}

pub(super) struct ResidentData {
    /// Columns are identified by address. This reference prevents the reuse of that address.
    column: ArrayRef,
    pub chunks: Vec<Chunk>,
}

#[derive(Default)]
pub(in crate::gpu) struct ResidentRegistry(Mutex<Vec<Weak<ResidentData>>>);

impl ResidentRegistry {
    /// Copies `column` to `location`. For a dictionary array, only the values are copied.
    pub fn upload_column(
        &self,
        gpu: &Gpu,
        column: &ArrayRef,
        location: Place,
    ) -> Result<ResidentColumn> {
        if let Some(dictionary) = column.as_any_dictionary_opt() {
            return self.upload_column(gpu, dictionary.values(), location);
        }
        column::get_subject("", column.data_type())?;
        let (source, pipeline) = (ColumnSource::new(column)?, &gpu.0.pipeline);
        let upload_buffer = |bytes: Buffer| gpu.keep(&bytes, location).map(Argument::Resident);
        let chunks =
            Chunk::split_column(&source, (column, 1), (pipeline, Some(CHUNK_BYTES)), upload_buffer);
        let chunks = chunks.collect::<Result<_>>()?;
        let data = Arc::new(ResidentData { column: column.clone(), chunks });
        let mut entries = self.lock_entries();
        entries.retain(|entry| entry.strong_count() > 0);
        entries.push(Arc::downgrade(&data));
        Ok(ResidentColumn { _data: data })
    }

    pub fn contains_column(&self, column: &dyn Array) -> bool {
        self.find_column(column).is_some()
    }

    pub(super) fn find_column(&self, column: &dyn Array) -> Option<Arc<ResidentData>> {
        let is_same_array = |data: &Arc<ResidentData>| {
            data.column.len() == column.len() && data.column.to_data().ptr_eq(&column.to_data())
        };
        self.lock_entries().iter().rev().filter_map(Weak::upgrade).find(is_same_array)
    }

    fn lock_entries(&self) -> MutexGuard<'_, Vec<Weak<ResidentData>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
