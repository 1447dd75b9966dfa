//! Tracks the device that each filter has open, and evicts idle kernels when another filter
//! requires the cards.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, Weak};

use crate::backend::{Backend, DeviceUsage};
use crate::device::{Clock, PageMatcher};

/// A registry of the filters that use the same cards. Clones refer to the same registry.
#[derive(Clone, Default)]
pub struct CardRegistry(Arc<Mutex<Vec<Weak<KernelSlot>>>>);

/// The device that one filter has open, if any.
#[derive(Default)]
pub(super) struct KernelSlot {
    /// Running batches take the read lock, so a change of kernel waits for them.
    pub device: RwLock<Option<OpenDevice>>,
    /// The state has a separate lock, so that it is readable during a reload.
    state: Mutex<SlotState>,
}

pub(super) struct OpenDevice {
    pub index: usize,
    pub backend: Box<dyn Backend>,
    pub clock: Clock,
}

#[derive(Default)]
struct SlotState {
    /// The index of the open device.
    device_index: Option<usize>,
    /// The hash of the design that the open device has loaded onto the cards.
    design_hash: Option<String>,
    /// The accumulated usage of the devices that have been closed.
    past_usage: Option<DeviceUsage>,
}

impl CardRegistry {
    pub(super) fn register_slot(&self) -> Arc<KernelSlot> {
        let (new_slot, mut slots) = (Arc::default(), self.lock_slots());
        slots.retain(|slot| slot.strong_count() > 0);
        slots.push(Arc::downgrade(&new_slot));
        new_slot
    }

    /// Closes the idle devices whose design differs from `design_hash`. Returns whether no such
    /// device remains open.
    pub(super) fn evict_idle_kernels(&self, design_hash: &str) -> bool {
        let slots = Vec::from_iter(self.lock_slots().iter().filter_map(Weak::upgrade));
        let has_conflict = |slot: &&Arc<KernelSlot>| {
            slot.lock_state().design_hash.as_ref().is_some_and(|hash| hash != design_hash)
        };
        slots.iter().filter(has_conflict).all(|slot| slot.close_if_idle())
    }

    fn lock_slots(&self) -> MutexGuard<'_, Vec<Weak<KernelSlot>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl KernelSlot {
    fn lock_state(&self) -> MutexGuard<'_, SlotState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get_device_index(&self) -> Option<usize> {
        self.lock_state().device_index
    }

    /// Stores `device` through `guard`, which must be the write lock of `self.device`.
    pub fn store_device(
        &self,
        guard: &mut Option<OpenDevice>,
        device: OpenDevice,
        design_hash: Option<&str>,
    ) {
        let mut state = self.lock_state();
        (state.device_index, state.design_hash) = (Some(device.index), design_hash.map(Into::into));
        *guard = Some(device);
    }

    /// Closes the device in `guard`, which must be the write lock of `self.device`.
    pub fn close_device(&self, guard: &mut Option<OpenDevice>) {
        let usage = guard.take().and_then(|device| device.backend.usage());
        let mut state = self.lock_state();
        let past_usage = merge_usage(usage, state.past_usage);
        *state = SlotState { device_index: None, design_hash: None, past_usage };
    }

    /// Closes the device unless a batch or a scan is using it, and returns whether the slot is now empty.
    pub fn close_if_idle(&self) -> bool {
        let guard = self.device.try_write().ok();
        let guard =
            guard.filter(|guard| !guard.as_ref().is_some_and(|open| open.backend.is_shared()));
        guard.map(|mut guard| self.close_device(&mut guard)).is_some()
    }

    pub fn get_page_matcher(&self) -> Option<PageMatcher> {
        let guard = self.device.read().unwrap_or_else(PoisonError::into_inner);
        guard.as_ref()?.backend.get_page_matcher()
    }

    pub fn get_total_usage(&self) -> Option<DeviceUsage> {
        let guard = self.device.read().unwrap_or_else(PoisonError::into_inner);
        let current_usage = guard.as_ref().and_then(|device| device.backend.usage());
        merge_usage(current_usage, self.lock_state().past_usage)
    }
}

pub(super) fn merge_usage(
    later: Option<DeviceUsage>,
    earlier: Option<DeviceUsage>,
) -> Option<DeviceUsage> {
    later.into_iter().chain(earlier).reduce(DeviceUsage::add_counters)
}
