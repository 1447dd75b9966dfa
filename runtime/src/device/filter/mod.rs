//! The filter back ends for [`fixed`] and [`loadable`] kernels, and for kernels that take [`pages`].

mod chunk;
mod chunker;
mod fixed;
mod launcher;
mod loadable;
mod pages;
mod parameters;
mod program;
mod recheck;
mod source;

pub(crate) use self::chunker::Chunker;
use self::fixed::FixedBackend;
use self::launcher::Launcher;
use self::loadable::LoadableBackend;
use self::pages::PageBackend;
pub use self::pages::{PageMatcher, PageResult, PageRouter, PageStats};
pub(crate) use self::parameters::KernelParameters;
pub(crate) use self::source::{ColumnSource, invalid_offsets_error};
use super::Pipeline;
use crate::backend::Backend;
use crate::kernel::{KernelKind, Manifest};
use crate::{Query, Result};

/// The target size in value bytes of a coalesced batch, which amortizes the overhead of a device.
pub(crate) const COALESCED_BATCH_BYTES: usize = 16 << 20;

/// Creates the back end for a kernel. The caller has checked that `manifest` supports `query`.
pub(crate) fn create_device_backend(
    query: &Query,
    manifest: Manifest,
    pipeline: Pipeline,
) -> Result<Box<dyn Backend>> {
    if let KernelKind::Parquet { parquet } = &manifest.kind {
        let kernel = parquet.clone();
        return Ok(Box::new(PageBackend::new(query, manifest, kernel, pipeline)?));
    }
    let is_loadable = matches!(manifest.kind, KernelKind::Loadable(_));
    let launcher = Launcher::new(manifest, pipeline)?;
    Ok(match is_loadable {
        true => Box::new(LoadableBackend::new(query, launcher)?),
        false => Box::new(FixedBackend::new(launcher)),
    })
}
