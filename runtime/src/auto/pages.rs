//! Selects the CPU or a Parquet kernel for the pages of each file.

use std::sync::{Mutex, MutexGuard, PoisonError};

use fletchgen_regex::loadable::{Exactness, Image};

use super::devices::{BackendFactory, DeviceManager};
use super::{CardRegistry, Device, DeviceCandidate, PageWorkload};
use crate::device::{PageMatcher, PageRouter};
use crate::{Error, Query, Result};

pub(super) struct AutoPageRouter {
    pub devices: DeviceManager,
    /// Each device, and its number of passes over a page.
    models: Vec<(Device, usize)>,
    /// Replaces the modelled throughput of all threads, in uncompressed bytes per second.
    cpu_bytes_per_second: Option<f64>,
    /// For each device, the part of its open time that it would not have saved on the files so far.
    unamortized_seconds: Mutex<Vec<f64>>,
}

/// Returns the maximum number of passes that `device` makes over a column of `query`. Returns
/// `None` if a program is inexact: the CPU then matches every page with a candidate again, so the
/// device may save no time.
fn count_passes(query: &Query, device: &Device) -> Result<Option<usize>> {
    let Some(kernel) = device.manifest.page_kernel().filter(|kernel| kernel.is_loadable()) else {
        return Ok(Some(1));
    };
    let (bank_count, mut max_count) = (kernel.group_count as usize, 1);
    for column in query.columns() {
        let images = Image::compile(&column.parse_patterns()?, column.subject, bank_count);
        let mut groups = images.iter().flat_map(|image| &image.pattern_groups);
        if groups.any(|group| group.exactness != Exactness::Exact) {
            return Ok(None);
        }
        max_count = images.len().max(max_count);
    }
    Ok(Some(max_count))
}

impl AutoPageRouter {
    /// `candidates` must have Parquet kernels that support `query`. Returns `None` if none of them
    /// matches `query` exactly.
    pub fn new(
        query: &Query,
        candidates: Vec<DeviceCandidate>,
        cpu_bytes_per_second: Option<f64>,
        registry: &CardRegistry,
    ) -> Result<Option<Self>> {
        let (mut models, mut factories) = (Vec::new(), Vec::new());
        for candidate in candidates {
            if let Some(pass_count) = count_passes(query, &candidate.device)? {
                models.push((candidate.device.clone(), pass_count));
                factories.push(BackendFactory::from(candidate));
            }
        }
        let open_seconds = models.iter().map(|(device, _)| device.open_time.as_secs_f64());
        let unamortized_seconds = Mutex::new(open_seconds.collect());
        Ok((!models.is_empty()).then(|| Self {
            devices: DeviceManager::new(query, factories, registry.clone()),
            models,
            cpu_bytes_per_second,
            unamortized_seconds,
        }))
    }

    fn lock_unamortized_seconds(&self) -> MutexGuard<'_, Vec<f64>> {
        self.unamortized_seconds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the fastest device that takes less time than it saves the CPU, and that either is
    /// open or would have saved its open time by now.
    fn select_device(&self, workload: &PageWorkload) -> Option<usize> {
        let cpu_seconds = workload.estimate_saved_seconds(self.cpu_bytes_per_second);
        let open_index = self.devices.slot.get_device_index();
        let mut unamortized_seconds = self.lock_unamortized_seconds();
        let eligible =
            self.models.iter().enumerate().filter_map(|(index, (device, pass_count))| {
                let lane_count = device.manifest.page_kernel()?.lane_count;
                let seconds = *pass_count as f64
                    * workload.estimate_pass_seconds(lane_count, device.hardware);
                if seconds >= cpu_seconds || self.devices.is_in_backoff(index) {
                    return None;
                }
                let is_eligible = match open_index {
                    // A scan may still use the open device, so no other device replaces it.
                    Some(open_index) => open_index == index,
                    None => {
                        unamortized_seconds[index] -= cpu_seconds - seconds;
                        unamortized_seconds[index] <= 0.0
                    }
                };
                is_eligible.then_some((index, seconds))
            });
        eligible.min_by(|left, right| left.1.total_cmp(&right.1)).map(|(index, _)| index)
    }
}

impl PageRouter for AutoPageRouter {
    fn select_matcher(&self, workload: &PageWorkload) -> Option<PageMatcher> {
        let device_index = self.select_device(workload)?;
        let matcher = self.devices.ensure_open(device_index)?.as_ref()?.backend.get_page_matcher();
        // If another kernel evicts this one, each device must amortize a reload.
        let devices = self.models.iter().map(|(device, _)| device);
        *self.lock_unamortized_seconds() =
            devices.map(|device| device.hardware.reload_time.as_secs_f64()).collect();
        matcher
    }

    fn record_success(&self) {
        if let Some(index) = self.devices.slot.get_device_index() {
            self.devices.record_success(index);
        }
    }

    fn recover_from(&self, error: &Error) -> bool {
        if let (Error::Device(_), Some(index)) = (error, self.devices.slot.get_device_index()) {
            self.devices.record_failure(index, error);
        }
        !matches!(error, Error::Interrupted)
    }
}
