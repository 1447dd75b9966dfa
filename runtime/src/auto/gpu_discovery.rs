//! Finds and opens the GPU that the `auto` back end can select.

use std::time::Duration;

use super::DiscoveryOptions;
use super::devices::BackendFactory;
use crate::backend::Backend;
use crate::device::start_wall_clock;
use crate::gpu::{self, Gpu};
use crate::{CpuOptions, Query, Result};

const DRIVER_LOAD_TIME: Duration = Duration::from_secs(1);
/// The approximate compile time of PoCL for an alternation of words.
const COMPILE_TIME_PER_PATTERN_BYTE: Duration = Duration::from_millis(2);

/// A GPU that the planner may select.
pub struct GpuCandidate {
    /// The time to open the GPU and to compile the patterns.
    pub open_time: Duration,
    /// Returns the GPU, and opens it if necessary. Returns `None` if the machine has no GPU.
    pub open: Box<dyn Fn() -> Result<Option<Gpu>> + Send + Sync>,
}

impl GpuCandidate {
    pub(super) fn into_factory(self, cpu: CpuOptions) -> BackendFactory {
        let open_gpu = self.open;
        let open_backend = move |query: &Query| {
            let Some(gpu) = gpu::check_query_limits(query).map_or(Ok(None), |()| open_gpu())?
            else {
                return Ok(None);
            };
            let backend: Box<dyn Backend> = Box::new(gpu::HybridBackend::new(query, &gpu, cpu)?);
            Ok(Some((backend, start_wall_clock())))
        };
        let name = gpu::BACKEND_NAME.into();
        BackendFactory { name, design_hash: None, open_backend: Box::new(open_backend) }
    }
}

/// Returns the GPU candidate for `query` if this machine may have a GPU. No driver is loaded.
pub fn find_gpu(query: &Query, options: &DiscoveryOptions) -> Result<Option<GpuCandidate>> {
    if !gpu::may_be_available() {
        return Ok(None);
    }
    let patterns = query.columns().iter().flat_map(|column| column.pattern_groups.concat());
    let pattern_bytes: u32 = patterns.map(|pattern| pattern.text.len() as u32).sum();
    // A caller that limits the threads per call makes concurrent calls, and opening the GPU blocks
    // all of those calls.
    let core_count = std::thread::available_parallelism().map_or(1, usize::from);
    let call_count = options.threads.map_or(1, |threads| core_count.div_ceil(threads.get()));
    let time_per_call = DRIVER_LOAD_TIME + COMPILE_TIME_PER_PATTERN_BYTE * pattern_bytes;
    let gpu_options = options.gpu.with_environment()?;
    Ok(Some(GpuCandidate {
        open_time: time_per_call * call_count as u32,
        open: Box::new(move || open_if_gpu(&gpu_options)),
    }))
}

/// Opens the OpenCL device that `options` select, unless that device is a CPU.
fn open_if_gpu(options: &gpu::Options) -> Result<Option<Gpu>> {
    let devices = gpu::list_devices().unwrap_or_default();
    let is_gpu = devices.get(options.device.unwrap_or(0)).is_some_and(|device| device.is_gpu);
    is_gpu.then(|| gpu::open_shared(options)).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auto_does_not_open_pocl_as_a_gpu() {
        let pocl_index = (gpu::list_devices().unwrap().iter())
            .position(|device| device.name.starts_with("pthread") || device.name.starts_with("cpu"))
            .expect("the tests require PoCL");
        let options = gpu::Options { device: Some(pocl_index), ..gpu::Options::default() };
        assert!(open_if_gpu(&options).unwrap().is_none());
        assert!(gpu::open_shared(&options).is_ok());
    }
}
