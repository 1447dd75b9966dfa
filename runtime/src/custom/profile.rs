//! The counters of profiled streams, and their stall table.

use std::fmt;

use strum::VariantArray;

use crate::kernel::{Counter, Direction, ProfiledStream};

/// The counters of a kernel's profiled streams. `Display` writes a table of stalls per stream.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The counters of each stream, in port order.
    pub streams: Vec<StreamCounts>,
}

/// The counters of one stream. Each has 32 bits and wraps on overflow.
#[derive(Clone, Debug)]
pub struct StreamCounts {
    /// The prefix of the stream's port names.
    pub name: String,
    mode: Direction,
    counts: [u32; Counter::VARIANTS.len()],
}

impl StreamCounts {
    pub(super) fn new(stream: &ProfiledStream) -> Self {
        Self { name: stream.name.clone(), mode: stream.mode, counts: Default::default() }
    }

    pub(super) fn set(&mut self, counter: Counter, count: u32) {
        self.counts[counter as usize] = count;
    }

    /// Returns the value of `counter`.
    pub fn get(&self, counter: Counter) -> u32 {
        self.counts[counter as usize]
    }

    /// Returns the number of cycles in which the memory side was ready to transfer and the kernel
    /// was not.
    pub fn kernel_stall_cycles(&self) -> u32 {
        self.count_stall_cycles(if self.mode == Direction::Read {
            Counter::Valids
        } else {
            Counter::Readies
        })
    }

    /// Returns the number of cycles in which the kernel was ready to transfer and the memory side
    /// was not.
    pub fn memory_stall_cycles(&self) -> u32 {
        self.count_stall_cycles(if self.mode == Direction::Read {
            Counter::Readies
        } else {
            Counter::Valids
        })
    }

    fn count_stall_cycles(&self, handshake_counter: Counter) -> u32 {
        self.get(handshake_counter).wrapping_sub(self.get(Counter::Transfers))
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        const TITLES: [&str; 7] = [
            "  elements",
            " transfers",
            "   packets",
            "moving",
            "waits for kernel",
            "waits for memory",
            "neither",
        ];
        let width = self.streams.iter().map(|stream| stream.name.len()).fold(6, usize::max);
        writeln!(formatter, "{:width$}  {}", "stream", TITLES.join("  "))?;
        for stream in &self.streams {
            let [element_count, transfer_count, packet_count, cycle_count] =
                [Counter::Elements, Counter::Transfers, Counter::Packets, Counter::Cycles]
                    .map(|counter| stream.get(counter));
            let attributed_cycles =
                [transfer_count, stream.kernel_stall_cycles(), stream.memory_stall_cycles()];
            let idle_cycles = attributed_cycles.into_iter().fold(cycle_count, u32::wrapping_sub);
            let format_percentage =
                |count| format!("{:.1}%", 100.0 * f64::from(count) / f64::from(cycle_count.max(1)));
            let counts =
                [element_count, transfer_count, packet_count].map(|count| count.to_string());
            let cells = counts
                .into_iter()
                .chain(attributed_cycles.into_iter().chain([idle_cycles]).map(format_percentage));
            write!(formatter, "{:width$}", stream.name)?;
            cells
                .zip(TITLES)
                .try_for_each(|(cell, title)| write!(formatter, "  {cell:>0$}", title.len()))?;
            writeln!(formatter)?;
        }
        Ok(())
    }
}
