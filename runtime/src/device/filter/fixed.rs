//! The back end for a fixed kernel, whose circuit implements the entire query.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_buffer::BooleanBuffer;

use super::COALESCED_BATCH_BYTES;
use super::launcher::{Launcher, Request};
use crate::backend::{Backend, DeviceUsage, select_by_bitmaps};
use crate::column::{BatchSize, DictionaryCache};
use crate::{Format, Result, Selection};

pub(super) struct FixedBackend {
    launcher: Launcher,
    /// One cache per truth value: `false` at index 0, and `true` at index 1.
    dictionary_caches: [DictionaryCache; 2],
}

impl FixedBackend {
    pub fn new(launcher: Launcher) -> Self {
        Self { launcher, dictionary_caches: Default::default() }
    }
}

impl Backend for FixedBackend {
    fn name(&self) -> &str {
        &self.launcher.pipeline.name
    }

    fn compute_bitmaps(
        &self,
        columns: &[ArrayRef],
        truth_value: bool,
    ) -> Result<Vec<BooleanBuffer>> {
        if let [column] = columns
            && let Some(dictionary) = column.as_any_dictionary_opt()
        {
            return self.dictionary_caches[usize::from(truth_value)]
                .evaluate_rows(dictionary, |values| {
                    self.compute_bitmaps(std::slice::from_ref(values), truth_value)
                });
        }
        self.launcher.compute_bitmaps(Request { columns, truth_value, program: None })
    }

    fn select_rows(
        &self,
        columns: &[ArrayRef],
        truth_value: bool,
        format: Format,
    ) -> Result<Selection> {
        if format == Format::Bitmap
            || matches!(columns, [column] if column.as_any_dictionary_opt().is_some())
        {
            return select_by_bitmaps(self, columns, truth_value, format);
        }
        self.launcher.compute_indices(Request { columns, truth_value, program: None })
    }

    fn usage(&self) -> Option<DeviceUsage> {
        Some(*self.launcher.lock_usage())
    }

    fn get_coalesce_target_bytes(&self, _: BatchSize) -> usize {
        COALESCED_BATCH_BYTES
    }
}
