//! An owned XRT or OpenCL handle.

use std::ffi::c_void;

/// Releases an XRT or OpenCL object when dropped.
///
/// The wrappers in `opencl3` are not used, because they panic if a release fails, which can happen
/// on a faulty card.
pub(crate) struct Handle {
    raw: *mut c_void,
    release: Box<dyn Fn(*mut c_void) + Send + Sync>,
}

// SAFETY: XRT and OpenCL objects have no thread affinity, so any thread may use or release `raw`.
unsafe impl Send for Handle {}
// SAFETY: `&Handle` only exposes a copy of `raw`. Using that pointer requires an `unsafe` call,
// whose caller must meet the library's thread-safety requirements.
unsafe impl Sync for Handle {}

impl Handle {
    /// Takes ownership of `raw`. The result of `release` is ignored, because a failed release is
    /// not recoverable.
    pub fn new<T>(
        raw: *mut c_void,
        release: impl Fn(*mut c_void) -> T + Send + Sync + 'static,
    ) -> Self {
        Self { raw, release: Box::new(move |raw| drop(release(raw))) }
    }

    pub fn raw(&self) -> *mut c_void {
        self.raw
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        (self.release)(self.raw);
    }
}
