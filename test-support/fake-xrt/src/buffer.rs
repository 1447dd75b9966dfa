//! Buffers, each with a copy on the host and one on the card.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::card::Card;
use crate::config::{Operation, Rejected};

/// The fill value of uninitialized memory.
const POISON_BYTE: u8 = 0xA7;

/// A byte range of an allocation.
#[derive(Clone)]
pub struct Buffer {
    pub memory: Arc<Memory>,
    pub range: Range<usize>,
    is_sub_buffer: bool,
}

pub struct Memory {
    pub card: Arc<Card>,
    pub bank_index: u32,
    /// The address of the caller's pages, if the buffer wraps host memory.
    wrapped_address: Option<usize>,
    pub state: Mutex<State>,
}

/// The host and device copies of a buffer. Only a sync makes them equal.
pub struct State {
    host_data: Vec<u8>,
    pub device_data: Vec<u8>,
    /// The number of unfinished runs that use the buffer.
    pub active_run_count: usize,
}

impl Buffer {
    /// # Safety
    ///
    /// `pages` must be null, or readable for `byte_count` bytes whenever the buffer is uploaded.
    pub unsafe fn new(
        card: &Arc<Card>,
        (bank_index, host_only): (u32, bool),
        byte_count: usize,
        pages: *mut u8,
    ) -> Result<Self, Rejected> {
        // SAFETY: `sysconf` has no preconditions.
        let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let wrapped_address = (!pages.is_null()).then(|| pages.expose_provenance());
        assert!(
            byte_count > 0 && pages.addr().is_multiple_of(page_size),
            "XRT requires a non-empty, page-aligned buffer"
        );
        assert_eq!(
            host_only, card.bitstream.host_memory,
            "the host-only flag does not match the memory bank"
        );
        assert!(
            !host_only || wrapped_address.is_none(),
            "XRT cannot wrap user pages in a host-only buffer"
        );
        card.begin_operation(
            wrapped_address.map_or(Operation::Allocate, |_| Operation::Wrap),
            bank_index,
            byte_count,
        )?;
        let state = State {
            host_data: vec![POISON_BYTE; byte_count],
            device_data: vec![POISON_BYTE; byte_count],
            active_run_count: 0,
        };
        let memory =
            Memory { card: card.clone(), bank_index, wrapped_address, state: Mutex::new(state) };
        Ok(Self { memory: Arc::new(memory), range: 0..byte_count, is_sub_buffer: false })
    }

    pub fn create_sub_buffer(&self, offset: usize, byte_count: usize) -> Self {
        assert!(offset + byte_count <= self.len(), "the sub-buffer exceeds its parent");
        let start = self.range.start + offset;
        Self { memory: self.memory.clone(), range: start..start + byte_count, is_sub_buffer: true }
    }

    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// Calls `action` with the host copy of the buffer's range.
    pub fn with_host_data(&self, action: impl FnOnce(&mut [u8])) {
        assert!(self.memory.wrapped_address.is_none(), "a wrapped buffer has no host copy");
        action(&mut self.memory.state.lock().unwrap().host_data[self.range.clone()]);
    }

    pub fn sync(&self, direction: Operation) -> Result<(), Rejected> {
        let (range, byte_count) = (self.range.clone(), self.len());
        let Memory { card, bank_index, wrapped_address, state } = &*self.memory;
        let should_execute = card.begin_operation(direction, *bank_index, byte_count)?;
        let State { host_data, device_data, active_run_count } = &mut *state.lock().unwrap();
        assert!(
            byte_count > 0 && *active_run_count == 0,
            "a sync must be non-empty and must not overlap a run"
        );
        match (direction, wrapped_address) {
            (Operation::Upload, None) => {
                device_data[range.clone()].copy_from_slice(&host_data[range])
            }
            (Operation::Upload, Some(pages)) => {
                let source = std::ptr::with_exposed_provenance::<u8>(pages + range.start);
                // SAFETY: the caller of `Buffer::new` guarantees that the pages are readable.
                unsafe {
                    source.copy_to_nonoverlapping(device_data[range].as_mut_ptr(), byte_count)
                };
            }
            (_, Some(_)) => panic!("a download would write into the caller's column"),
            _ if should_execute => host_data[range.clone()].copy_from_slice(&device_data[range]),
            _ => host_data[range].fill(0xFF),
        }
        Ok(())
    }

    pub fn free(self) -> Result<(), Rejected> {
        assert_eq!(
            self.memory.state.lock().unwrap().active_run_count,
            0,
            "a buffer is freed during a run"
        );
        if self.is_sub_buffer {
            return Ok(());
        }
        self.memory
            .card
            .begin_operation(Operation::Free, self.memory.bank_index, self.len())
            .map(drop)
    }
}
