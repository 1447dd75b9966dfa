//! The back end of a filter with a Parquet kernel. The device takes only pages, so the CPU matches
//! arrays, and the values of the pages that the device does not take.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use super::{PageMatcher, PageRouter};
use crate::backend::{Backend, DeviceUsage};
use crate::cpu::CpuBackend;
use crate::device::Pipeline;
use crate::kernel::{Manifest, PageKernel};
use crate::{CpuOptions, Query, Result, SpanMatcher};

pub(in crate::device::filter) struct PageBackend {
    matcher: PageMatcher,
    cpu: CpuBackend,
}

impl PageBackend {
    pub fn new(
        query: &Query,
        manifest: Manifest,
        kernel: PageKernel,
        pipeline: Pipeline,
    ) -> Result<Self> {
        let options = CpuOptions { threads: Some(NonZeroUsize::MIN), ..CpuOptions::default() };
        let cpu = CpuBackend::new(query, options)?;
        let matcher = PageMatcher::new(query, manifest, kernel, pipeline)?;
        Ok(Self { matcher, cpu })
    }
}

impl Backend for PageBackend {
    fn name(&self) -> &str {
        &self.matcher.0.pipeline.name
    }

    fn compute_bitmaps(
        &self,
        columns: &[ArrayRef],
        truth_value: bool,
    ) -> Result<Vec<BooleanBuffer>> {
        self.matcher.0.array_warning.call_once(|| {
            let top = &self.matcher.0.manifest.top;
            log::warn!(
                target: "fletchgen",
                "the kernel {top} takes only Parquet pages of flat columns, so the CPU matches \
                 the other values"
            );
        });
        self.cpu.compute_bitmaps(columns, truth_value)
    }

    fn usage(&self) -> Option<DeviceUsage> {
        Some(self.matcher.lock_counters().0)
    }

    fn has_device(&self) -> bool {
        false
    }

    fn get_span_matcher(&self) -> Option<SpanMatcher> {
        self.cpu.get_span_matcher()
    }

    fn get_page_matcher(&self) -> Option<PageMatcher> {
        Some(self.matcher.clone())
    }

    fn get_page_router(&self) -> Option<Arc<dyn PageRouter>> {
        Some(Arc::new(self.matcher.clone()))
    }

    fn is_shared(&self) -> bool {
        Arc::strong_count(&self.matcher.0) > 1
    }
}
