//! The results of one run of a custom kernel.

use arrow_array::RecordBatch;
use num_bigint::BigUint;

use super::{Profile, StreamCounts, find_index_by_name};
use crate::Result;
use crate::kernel::{Direction, Interface, StatusEntry};

/// The results of one run of a custom kernel.
#[derive(Clone, Debug)]
pub struct Report {
    result: u64,
    registers: Vec<(String, BigUint)>,
    batches: Vec<(String, RecordBatch)>,
    profile: Profile,
    cycle_count: Option<u64>,
    pub(super) launch_count: u32,
}

impl Report {
    pub(super) fn new(
        interface: &Interface,
        entries: impl Iterator<Item = (StatusEntry, u32)>,
        batches: Vec<(String, RecordBatch)>,
        cycle_count: Option<u64>,
    ) -> Self {
        let mut result = 0;
        let mut values = vec![BigUint::ZERO; interface.registers.len()];
        let mut streams: Vec<_> = interface.profiled.iter().map(StreamCounts::new).collect();
        for (entry, word) in entries {
            match entry {
                StatusEntry::Result(word_index) => result |= u64::from(word) << (32 * word_index),
                StatusEntry::Register(register_index, word_index) => {
                    values[register_index] |= BigUint::from(word) << (32 * word_index)
                }
                StatusEntry::Counter(stream_index, counter) => {
                    streams[stream_index].set(counter, word)
                }
                StatusEntry::Written(_) => {}
            }
        }
        let registers = interface.registers.iter().zip(values);
        let registers = registers.filter(|(register, _)| register.mode == Direction::Write);
        let registers = registers.map(|(register, value)| (register.name.clone(), value)).collect();
        Self {
            result,
            registers,
            batches,
            profile: Profile { streams },
            cycle_count,
            launch_count: 1,
        }
    }

    /// Returns the value of the kernel's `result` port.
    pub fn result(&self) -> u64 {
        self.result
    }

    /// Returns the value of the status register `name`.
    pub fn register(&self, name: &str) -> Result<&BigUint> {
        get_by_name("status register", name, &self.registers)
    }

    /// Returns the name and value of every status register.
    pub fn registers(&self) -> &[(String, BigUint)] {
        &self.registers
    }

    /// Returns the output batch `name`, which has been validated.
    pub fn batch(&self, name: &str) -> Result<&RecordBatch> {
        get_by_name("written batch", name, &self.batches)
    }

    /// Returns every output batch with its name.
    pub fn batches(&self) -> &[(String, RecordBatch)] {
        &self.batches
    }

    /// Returns the counters of the profiled streams.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Returns the number of launches: 2 if a capacity estimate was too small, and otherwise 1.
    pub fn launch_count(&self) -> u32 {
        self.launch_count
    }

    /// Returns the number of clock cycles from start to done, if the platform counts them.
    pub fn cycle_count(&self) -> Option<u64> {
        self.cycle_count
    }
}

fn get_by_name<'a, T>(description: &str, name: &str, items: &'a [(String, T)]) -> Result<&'a T> {
    let index = find_index_by_name(
        description,
        name,
        items.iter().map(|(name, _)| name.as_str()).enumerate(),
    )?;
    Ok(&items[index].1)
}
