//! Compares the estimated times of the CPU and the devices, and refines them with measurements.

use std::time::Duration;

use super::cost::{CostModel, Hardware};
use crate::adaptive::RateEstimator;
use crate::column::BatchSize;
use crate::device::{COALESCED_BATCH_BYTES, HOST_COPY_BYTES_PER_SECOND};
use crate::kernel::Manifest;
use crate::{Format, Query, Result};

/// The upper bound of the search for a break-even batch size.
const MAX_BATCH_BYTES: f64 = (64u64 << 30) as f64;

/// A kernel and the cards that can run it. Cards are loaded with one kernel at a time.
#[derive(Clone, Debug)]
pub struct Device {
    /// The name of the back end that drives the cards, such as `xrt`.
    pub backend: String,
    /// The kernel's manifest.
    pub manifest: Manifest,
    /// The parameters of the cards.
    pub hardware: Hardware,
    /// The time to open the device. It includes a reload, unless the kernel is already loaded.
    pub open_time: Duration,
}

/// The back end selected for a batch, and the estimates that determined the selection.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The index of the selected device, or `None` for the CPU.
    pub device_index: Option<usize>,
    /// The estimated time on the CPU, in seconds.
    pub cpu_seconds: f64,
    /// One estimate per device.
    pub device_estimates: Vec<Estimate>,
}

/// The estimated cost of a batch on a device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The time for the batch once the device is open.
    pub seconds: f64,
    /// The part of the device's open time that earlier batches have not amortized. It is infinite
    /// while the device is in backoff after a failure.
    pub unamortized_seconds: f64,
    /// The result format to request from the device.
    pub format: Format,
}

/// Selects the back end for each batch of one query.
///
/// The number of batches is unknown in advance. A device is therefore opened when the time that it
/// would have saved on earlier batches equals its open time, which at worst doubles that cost.
pub struct Planner {
    cpu_seconds_per_byte: RateEstimator,
    selectivity: RateEstimator,
    devices: Vec<DeviceState>,
    open_device_index: Option<usize>,
}

struct DeviceState {
    model: CostModel,
    /// The ratio of measured time to modelled time.
    correction: RateEstimator,
    unamortized_seconds: f64,
    is_in_backoff: bool,
}

impl DeviceState {
    fn new(model: CostModel, open_time: Duration) -> Self {
        Self {
            model,
            correction: RateEstimator::default(),
            unamortized_seconds: open_time.as_secs_f64(),
            is_in_backoff: false,
        }
    }
}

impl Planner {
    /// Creates a planner for `devices`. It selects the CPU until a CPU time has been recorded.
    pub fn new(query: &Query, devices: &[Device]) -> Result<Self> {
        let devices = devices.iter().map(|device| {
            let model = CostModel::new(query, &device.manifest, device.hardware)?;
            Ok(DeviceState::new(model, device.open_time))
        });
        Ok(Self {
            cpu_seconds_per_byte: RateEstimator::default(),
            selectivity: RateEstimator::default(),
            devices: devices.collect::<Result<_>>()?,
            open_device_index: None,
        })
    }

    /// Adds a GPU as the last device.
    pub fn add_gpu(&mut self, query: &Query, open_time: Duration) {
        self.devices.push(DeviceState::new(CostModel::from_gpu_query(query), open_time));
    }

    /// Records that the CPU processed a batch of `size` in `seconds`.
    pub fn record_cpu_time(&mut self, size: BatchSize, seconds: f64) {
        self.cpu_seconds_per_byte.record_sample(seconds, size.total_bytes());
    }

    pub(super) fn set_cpu_throughput(&mut self, bytes_per_second: f64) {
        let sample_bytes = COALESCED_BATCH_BYTES as f64;
        self.cpu_seconds_per_byte =
            RateEstimator::from_sample(sample_bytes / bytes_per_second, sample_bytes);
    }

    /// Records that `selected_count` rows were selected from a batch of `size`.
    pub fn record_selectivity(&mut self, size: BatchSize, selected_count: usize) {
        self.selectivity.record_sample(selected_count as f64, size.row_count as f64);
    }

    /// Returns the plan for a batch of `size`.
    pub fn plan_batch(&self, size: BatchSize) -> Plan {
        let cpu_seconds = self.estimate_cpu_seconds(size);
        let estimates = Vec::from_iter(self.devices.iter().map(|device| Estimate {
            seconds: self.estimate_device_seconds(device, size),
            unamortized_seconds: match device.is_in_backoff {
                true => f64::INFINITY,
                false => device.unamortized_seconds,
            },
            format: device.model.select_format(self.get_selectivity()),
        }));
        let total_seconds =
            estimates.iter().map(|estimate| estimate.seconds + estimate.unamortized_seconds);
        let fastest = total_seconds.enumerate().min_by(|left, right| left.1.total_cmp(&right.1));
        let index = fastest.filter(|&(_, seconds)| seconds < cpu_seconds).map(|(index, _)| index);
        Plan { device_index: index, cpu_seconds, device_estimates: estimates }
    }

    /// Returns the smallest multiple of `size` on which the device at `device_index`, once open, is
    /// faster than the CPU. Returns `None` if there is none below 64 GiB.
    pub fn find_break_even_size(&self, device_index: usize, size: BatchSize) -> Option<BatchSize> {
        let device = &self.devices[device_index];
        std::iter::successors(Some(1024.0), |batch_bytes| Some(batch_bytes * 1.02))
            .take_while(|&batch_bytes| batch_bytes < MAX_BATCH_BYTES)
            .map(|batch_bytes| size.scale_to_bytes(batch_bytes))
            .find(|&size| {
                self.estimate_device_seconds(device, size) < self.estimate_cpu_seconds(size)
            })
    }

    /// Returns the decayed number of bytes on which the CPU estimate is based.
    pub(super) fn measured_cpu_bytes(&self) -> f64 {
        self.cpu_seconds_per_byte.weight()
    }

    /// Returns whether batches of `size` are faster if they are coalesced for a device whose open
    /// time is amortized.
    pub(super) fn should_coalesce(&self, size: BatchSize) -> bool {
        let uncoalesced_seconds = self.plan_batch(size).get_selected_seconds();
        (self.devices.iter())
            .filter(|device| device.unamortized_seconds == 0.0 && !device.is_in_backoff)
            .any(|device| self.estimate_coalesced_seconds(device, size) < uncoalesced_seconds)
    }

    /// Subtracts from each device's unamortized open time the time that it would save over `plan`.
    pub(super) fn amortize_open_times(&mut self, plan: &Plan, size: BatchSize) {
        for (index, estimate) in plan.device_estimates.iter().enumerate() {
            let coalesced_seconds = self.estimate_coalesced_seconds(&self.devices[index], size);
            let savings = plan.get_selected_seconds() - estimate.seconds.min(coalesced_seconds);
            let unamortized_seconds = &mut self.devices[index].unamortized_seconds;
            *unamortized_seconds = (*unamortized_seconds - savings.max(0.0)).max(0.0);
        }
    }

    /// Records which device is open and which devices are in backoff. When the open device changes,
    /// every other kernel has been closed or replaced, so it requires a reload.
    pub(super) fn update_device_states(
        &mut self,
        open_index: Option<usize>,
        is_in_backoff: impl Fn(usize) -> bool,
    ) {
        let has_changed = std::mem::replace(&mut self.open_device_index, open_index) != open_index;
        for (index, device) in self.devices.iter_mut().enumerate() {
            device.is_in_backoff = is_in_backoff(index);
            if has_changed {
                let reload_seconds = device.model.hardware.reload_time.as_secs_f64();
                let is_open = Some(index) == open_index;
                device.unamortized_seconds = if is_open { 0.0 } else { reload_seconds };
            }
        }
    }

    pub(super) fn record_device_time(
        &mut self,
        device_index: usize,
        size: BatchSize,
        seconds: f64,
    ) {
        let modelled_seconds =
            self.estimate_uncorrected_seconds(&self.devices[device_index].model, size);
        self.devices[device_index].correction.record_sample(seconds, modelled_seconds);
    }

    fn get_selectivity(&self) -> f64 {
        self.selectivity.rate().unwrap_or(0.0)
    }

    fn estimate_cpu_seconds(&self, size: BatchSize) -> f64 {
        size.total_bytes() * self.cpu_seconds_per_byte.rate().unwrap_or(0.0)
    }

    fn estimate_device_seconds(&self, device: &DeviceState, size: BatchSize) -> f64 {
        self.estimate_uncorrected_seconds(&device.model, size)
            * device.correction.rate().unwrap_or(1.0)
    }

    /// Returns the uncorrected time for a batch, including packing and rechecking on the host.
    fn estimate_uncorrected_seconds(&self, model: &CostModel, size: BatchSize) -> f64 {
        let selectivity = self.get_selectivity();
        let copy_seconds = size.total_bytes() / HOST_COPY_BYTES_PER_SECOND;
        let packing_seconds = if size.has_views { copy_seconds } else { 0.0 };
        let recheck_seconds = match model.needs_recheck {
            true => selectivity * (copy_seconds + self.estimate_cpu_seconds(size)),
            false => 0.0,
        };
        model.estimate_seconds(size, selectivity) + packing_seconds + recheck_seconds
    }

    /// Returns the time to copy a batch into a coalesced batch, plus its part of that batch's time.
    fn estimate_coalesced_seconds(&self, device: &DeviceState, size: BatchSize) -> f64 {
        if !device.model.supports_coalescing {
            return f64::INFINITY;
        }
        let coalesced_bytes = COALESCED_BATCH_BYTES as f64;
        let total_seconds =
            self.estimate_device_seconds(device, size.scale_to_bytes(coalesced_bytes));
        size.total_bytes() / HOST_COPY_BYTES_PER_SECOND
            + total_seconds * size.total_bytes() / coalesced_bytes
    }
}

impl Plan {
    /// Returns the estimated time on the selected back end, excluding its open time.
    fn get_selected_seconds(&self) -> f64 {
        self.device_index.map_or(self.cpu_seconds, |index| self.device_estimates[index].seconds)
    }
}
