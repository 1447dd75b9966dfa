//! The process-wide cache of open GPUs, which all filters share.

use std::sync::{Mutex, PoisonError};

use super::{Gpu, Options};
use crate::{Diagnostic, Error, Result, cache, environment};

/// A GPU is never closed, because opening takes far longer than a query, and because a driver is
/// not safe to call at process exit.
static OPEN_GPUS: Mutex<Vec<(Options, Gpu)>> = Mutex::new(Vec::new());

/// Returns the process-wide [`Gpu`] for `options`, and opens it on the first call.
///
/// `options.device` defaults to `FLETCHGEN_GPU`, and `options.cache` to the user's cache directory.
pub fn open_shared(options: &Options) -> Result<Gpu> {
    let mut options = options.with_environment()?;
    options.cache = options.cache.or_else(|| Some(cache::get_root().ok()?.join("opencl")));
    let mut open_gpus = OPEN_GPUS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, gpu)) = open_gpus.iter().find(|(gpu_options, _)| *gpu_options == options) {
        return Ok(gpu.clone());
    }
    let gpu = Gpu::open(options.clone())?;
    open_gpus.push((options, gpu.clone()));
    Ok(gpu)
}

impl Options {
    /// Returns a copy in which an unset `device` is taken from `FLETCHGEN_GPU`.
    pub(crate) fn with_environment(&self) -> Result<Self> {
        let device_index = environment::get_setting("FLETCHGEN_GPU").map(|value| {
            value.to_string_lossy().parse().map_err(|_| {
                let message = format!("FLETCHGEN_GPU is {value:?}, which is not a device index");
                let help = "`fletchgen doctor` lists the devices";
                Error::InvalidArgument(Diagnostic::new(message).with_help(help))
            })
        });
        Ok(Self { device: self.device.or(device_index.transpose()?), ..self.clone() })
    }
}
