//! The choice between a Parquet kernel and the CPU.

use super::PageMatcher;
use crate::Error;
use crate::auto::PageWorkload;

/// Decides whether the pages of a file go to a device. A scan asks once per file.
pub trait PageRouter: Send + Sync {
    /// Returns the matcher for the pages of `workload`, or `None` if the CPU must match them.
    fn select_matcher(&self, workload: &PageWorkload) -> Option<PageMatcher>;

    /// Receives an `error` of the selected matcher. Returns `true` if the CPU must match the
    /// remaining pages of the file, and `false` if the scan must fail.
    fn recover_from(&self, error: &Error) -> bool;

    /// Records a successful launch of the selected matcher.
    fn record_success(&self) {}

    /// Disables the warning that the CPU matches arrays, for a caller that filters the rows of a
    /// page scan again.
    fn disable_array_warning(&self) {}
}

/// A kernel that the user selected receives every page, and its errors end the scan.
impl PageRouter for PageMatcher {
    fn select_matcher(&self, _: &PageWorkload) -> Option<PageMatcher> {
        Some(self.clone())
    }

    fn recover_from(&self, _: &Error) -> bool {
        false
    }

    fn disable_array_warning(&self) {
        self.0.array_warning.call_once(|| {});
    }
}
