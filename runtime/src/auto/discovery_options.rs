//! The options that card discovery and GPU discovery share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

/// The options with which the `auto` back end searches for devices and kernels.
#[derive(Clone, Debug, Default)]
pub struct DiscoveryOptions {
    /// A kernel directory to use instead of the library.
    pub kernel: Option<PathBuf>,
    /// The kernel library. [`Library::open`](crate::library::Library::open) defines the default.
    pub library: Option<PathBuf>,
    /// The maximum number of CPU threads.
    pub threads: Option<NonZeroUsize>,
    /// The options for cards.
    pub cards: crate::card::Options,
    /// The options for the GPU.
    pub gpu: crate::gpu::Options,
    /// Forces `..Default::default()` in a struct expression, so that fields can be added.
    #[doc(hidden)]
    pub _non_exhaustive: (),
}
