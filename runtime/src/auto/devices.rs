//! Opens devices on demand, and backs off from a device that fails.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLockReadGuard, RwLockWriteGuard};
use std::time::{Duration, Instant};

use super::Device;
use super::slot::{CardRegistry, KernelSlot, OpenDevice};
use crate::adaptive::Backoff;
use crate::backend::Backend;
use crate::device::{Clock, Pipeline, create_device_backend};
use crate::{Error, Query, Result};

/// The delay doubles with each consecutive failure, because each retry of a hung device costs a
/// full timeout.
const DEVICE_BACKOFF: Backoff<Instant> =
    Backoff::new(Duration::from_secs(60), Duration::from_secs(3600));

/// An FPGA device that the planner may select.
pub struct DeviceCandidate {
    /// The parameters of the device's cost model.
    pub device: Device,
    /// Loads the kernel and connects to the device.
    pub open: Box<dyn Fn() -> Result<Pipeline> + Send + Sync>,
}

/// Opens a back end for a query. Returns `None` if the device can never run the query.
type OpenBackend = dyn Fn(&Query) -> Result<Option<(Box<dyn Backend>, Clock)>> + Send + Sync;

/// Opens the back end of an FPGA device or of a GPU.
pub(super) struct BackendFactory {
    pub name: String,
    /// The hash of the design that opening loads onto the cards, or `None` for a GPU.
    pub design_hash: Option<String>,
    pub open_backend: Box<OpenBackend>,
}

impl From<DeviceCandidate> for BackendFactory {
    fn from(
        DeviceCandidate { device: Device { backend, manifest, .. }, open }: DeviceCandidate,
    ) -> Self {
        let design_hash = Some(manifest.design_hash.clone());
        let open_backend = move |query: &Query| {
            let pipeline = open()?;
            let clock = pipeline.clock.clone();
            Ok(Some((create_device_backend(query, manifest.clone(), pipeline)?, clock)))
        };
        Self { name: backend, design_hash, open_backend: Box::new(open_backend) }
    }
}

pub(super) struct DeviceManager {
    query: Query,
    pub factories: Vec<BackendFactory>,
    registry: CardRegistry,
    pub slot: Arc<KernelSlot>,
    /// One backoff per element of `factories`.
    backoffs: Mutex<Vec<Backoff<Instant>>>,
    has_warned: AtomicBool,
}

impl DeviceManager {
    pub fn new(query: &Query, factories: Vec<BackendFactory>, registry: CardRegistry) -> Self {
        Self {
            query: query.clone(),
            slot: registry.register_slot(),
            backoffs: Mutex::new(vec![DEVICE_BACKOFF; factories.len()]),
            factories,
            registry,
            has_warned: AtomicBool::new(false),
        }
    }

    fn lock_backoffs(&self) -> MutexGuard<'_, Vec<Backoff<Instant>>> {
        self.backoffs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_in_backoff(&self, device_index: usize) -> bool {
        self.lock_backoffs()[device_index].is_active(Instant::now())
    }

    /// Runs `operation` on a device, and returns its result and its elapsed time. The time is
    /// `None` for the first operation after opening, which also allocates buffers.
    ///
    /// Returns `None` if the cards are busy with another design, and on any error. The CPU then
    /// runs the batch: it accepts a row that exceeds the device's limits, and rejects a corrupt
    /// row.
    pub fn run_operation<T>(
        &self,
        device_index: usize,
        operation: impl FnOnce(&dyn Backend) -> Result<T>,
    ) -> Option<(T, Option<Duration>)> {
        let guard = self.ensure_open(device_index)?;
        let OpenDevice { backend, clock, .. } = guard.as_ref()?;
        let start_time = clock();
        let is_warm = backend.usage().is_some_and(|usage| usage.launch_count > 0);
        let (result, elapsed) = (operation(&**backend), clock() - start_time);
        drop(guard);
        match &result {
            Ok(_) => self.record_success(device_index),
            Err(error @ Error::Device(_)) => {
                self.record_failure(device_index, error);
                self.slot.close_if_idle();
            }
            _ => {}
        }
        Some((result.ok()?, is_warm.then_some(elapsed)))
    }

    /// Returns a read lock on the slot, after opening the device in it if necessary.
    pub fn ensure_open(
        &self,
        device_index: usize,
    ) -> Option<RwLockReadGuard<'_, Option<OpenDevice>>> {
        let is_requested_device = |device: &Option<OpenDevice>| {
            device.as_ref().is_some_and(|device| device.index == device_index)
        };
        let guard = self.slot.device.read().unwrap_or_else(PoisonError::into_inner);
        if is_requested_device(&guard) {
            return Some(guard);
        }
        drop(guard);
        let mut guard = self.slot.device.write().unwrap_or_else(PoisonError::into_inner);
        // Between the two locks, another thread may have opened the device, or failed to open it.
        if self.is_in_backoff(device_index) {
            return None;
        }
        if !is_requested_device(&guard) {
            self.slot.close_device(&mut guard);
            let design_hash = self.factories[device_index].design_hash.as_deref();
            design_hash.is_none_or(|hash| self.registry.evict_idle_kernels(hash)).then_some(())?;
            let device = self.open_device(device_index)?;
            self.slot.store_device(&mut guard, device, design_hash);
        }
        Some(RwLockWriteGuard::downgrade(guard))
    }

    fn open_device(&self, index: usize) -> Option<OpenDevice> {
        let result = (self.factories[index].open_backend)(&self.query);
        let Some((backend, clock)) =
            result.inspect_err(|error| self.record_failure(index, error)).ok()?
        else {
            self.lock_backoffs()[index].record_permanent_failure();
            return None;
        };
        Some(OpenDevice { index, backend, clock })
    }

    /// Resets the backoff's delay, unless a concurrent failure has started a backoff.
    pub fn record_success(&self, device_index: usize) {
        if !self.is_in_backoff(device_index) {
            self.lock_backoffs()[device_index].record_success();
        }
    }

    /// Starts a backoff unless one is active, so that concurrent batches count as one failure.
    pub fn record_failure(&self, device_index: usize, error: &Error) {
        if !self.is_in_backoff(device_index) {
            self.lock_backoffs()[device_index].record_failure(Instant::now());
        }
        if !self.has_warned.swap(true, Relaxed) {
            let name = &self.factories[device_index].name;
            let help = error.help().map(|help| format!(" ({help})")).unwrap_or_default();
            log::warn!(
                target: "fletchgen",
                "the back end {name} failed, so its batches run on the CPU: {error}{help}"
            );
        }
    }
}
