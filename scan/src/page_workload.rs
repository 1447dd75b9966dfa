//! Measures the pages that a Parquet kernel would take, from their headers.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

use fletchgen_runtime::auto::PageWorkload;
use fletchgen_runtime::device::{PageMatcher, PageRouter};
use fletchgen_runtime::{Filter, Query};

use crate::read::{PageQuery, ReadSettings};
use crate::{Inputs, Result};

/// A router that selects no device, and stores the workload that it is asked about.
#[derive(Default)]
struct RecordingRouter(Mutex<PageWorkload>);

impl PageRouter for RecordingRouter {
    fn select_matcher(&self, workload: &PageWorkload) -> Option<PageMatcher> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = *workload;
        None
    }

    fn recover_from(&self, _: &fletchgen_runtime::Error) -> bool {
        false
    }
}

impl Inputs {
    /// Returns the pages of the first file that a Parquet kernel would take for `query`. There are
    /// none if that file has another format.
    pub fn measure_pages(self, query: &Query) -> Result<PageWorkload> {
        let router = Arc::<RecordingRouter>::default();
        let thread_count = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let mut page_query =
            PageQuery::new(&Filter::new(query.clone())?, false, false, thread_count)
                .expect("a CPU filter matches spans");
        page_query.page_router = Some(router.clone());
        let settings = ReadSettings { page_query: Some(page_query.into()), ..Default::default() };
        let plan = self.create_plan(query, None, settings);
        self.into_jobs(&plan, false).next().transpose()?;
        Ok(*router.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
