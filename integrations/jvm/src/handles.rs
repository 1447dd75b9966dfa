//! Java's open filters, by handle. Handles are never reused, so a stale handle is an error.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};
use crate::matcher::Matcher;
use crate::request::Request;
use crate::status::FletchgenStatus as Status;

static OPEN_MATCHERS: Mutex<BTreeMap<i64, Arc<Matcher>>> = Mutex::new(BTreeMap::new());
/// Locked while a filter opens, so that opening does not block calls on open filters.
static LAST_HANDLE: Mutex<i64> = Mutex::new(0);

/// Equal requests share a matcher, so that the tasks of a query share its device.
pub fn open_matcher(request: Request) -> Result<i64> {
    let mut handle = lock_mutex(&LAST_HANDLE);
    let existing =
        lock_mutex(&OPEN_MATCHERS).values().find(|matcher| matcher.request == request).cloned();
    let matcher = existing.map_or_else(|| Matcher::open(request).map(Arc::new), Ok)?;
    *handle += 1;
    lock_mutex(&OPEN_MATCHERS).insert(*handle, matcher);
    Ok(*handle)
}

/// Returns the matcher for `handle`, which stays alive if another thread closes the filter.
pub fn get_matcher(handle: i64) -> Result<Arc<Matcher>> {
    let matcher = lock_mutex(&OPEN_MATCHERS).get(&handle).cloned();
    matcher.ok_or_else(|| Error::new(Status::Failed, "the filter is closed"))
}

pub fn close_matcher(handle: i64) {
    let matcher = lock_mutex(&OPEN_MATCHERS).remove(&handle);
    // A device may be slow to close, so the matcher is dropped after the lock is released.
    drop(matcher);
}

fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
