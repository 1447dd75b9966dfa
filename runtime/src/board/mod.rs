//! The platform for a ULX3S board, whose kernel and memory are accessed through a serial bridge.

mod frame;
mod link;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use self::link::{SerialLink, WORD_BYTES};

use crate::device::{Access, Argument, BufferId, Platform, Timeout, encode_register_writes};
use crate::kernel::{Control, Manifest, Register};
use crate::{Diagnostic, Result};

/// The frequency of the board's oscillator, which clocks the entire design.
pub const CLOCK_HZ: u32 = 25_000_000;
/// An exact divisor of both [`CLOCK_HZ`] and the clock of the board's USB serial chip.
const BAUD_RATE: u32 = 1_000_000;
/// The number of clock cycles per serial bit.
pub const CYCLES_PER_BIT: u32 = CLOCK_HZ / BAUD_RATE;
/// The default timeout for a reply. The longest reply takes about 20 ms.
pub const REPLY_TIMEOUT: Duration = Duration::from_secs(2);

/// Base addresses from `fletchgen_board_pkg.vhd`. The memory region starts at address 0.
const REGISTERS_BASE: u32 = 1 << 30;
const CONTROL_BASE: u32 = 2 << 30;

const ALIGNMENT: usize = 64;
const LOAD_HELP: &str =
    "program the board with the kernel.bit from `fletchgen build DIR --target ulx3s`";

/// A board with one kernel loaded.
pub struct Board {
    link: SerialLink,
    control: Control,
    registers: Vec<Register>,
    memory_bytes: usize,
    /// Maps the address of each allocated buffer to its size in bytes.
    buffers: BTreeMap<usize, usize>,
}

impl Board {
    /// Connects to the board on `port`, checks that the design of `manifest` is loaded, and resets
    /// it. `reply_timeout` applies to each reply.
    pub fn open(port: &Path, manifest: &Manifest, reply_timeout: Duration) -> Result<Self> {
        let mut link = SerialLink::open(port, reply_timeout)?;
        let mut hash = [0; size_of::<u64>()];
        link.read(CONTROL_BASE, &mut hash)?;
        let (loaded_hash, expected_hash) =
            (format!("{:016x}", u64::from_le_bytes(hash)), &manifest.design_hash);
        if loaded_hash != *expected_hash {
            let message =
                format!("design {loaded_hash} is loaded, but the kernel is design {expected_hash}");
            return Err(link.wrap_error(Diagnostic::new(message).with_help(LOAD_HELP)));
        }
        let mut board = Self {
            memory_bytes: link.read_word(CONTROL_BASE + hash.len() as u32)? as usize,
            link,
            control: manifest.control,
            registers: manifest.registers.clone(),
            buffers: BTreeMap::new(),
        };
        board.reset().map(|()| board)
    }

    /// Returns the address of a buffer, after checking that its size is at least `byte_count`.
    fn resolve_address(&self, BufferId(start): BufferId, byte_count: usize) -> Result<u32> {
        match self.buffers.get(&(start as usize)) {
            Some(&size) if byte_count <= size => Ok(start as u32),
            _ => Err(self.link.wrap_error(format!(
                "no buffer of at least {byte_count} bytes exists at {start:#x}"
            ))),
        }
    }
}

impl Platform for Board {
    fn name(&self) -> &str {
        "ulx3s"
    }

    fn memory_bytes(&self) -> usize {
        let buffers = self.registers.iter().filter(|register| register.role.is_buffer());
        self.memory_bytes.saturating_sub(buffers.count() * ALIGNMENT)
    }

    fn allocate(&mut self, byte_count: usize, _: usize, _: Access) -> Result<BufferId> {
        let size = byte_count.max(1).next_multiple_of(ALIGNMENT);
        let mut start = 0;
        for (&allocated_start, &allocated_size) in &self.buffers {
            if allocated_start - start >= size {
                break;
            }
            start = allocated_start + allocated_size;
        }
        if size > self.memory_bytes - start {
            return Err(self
                .link
                .wrap_error(format!("out of memory: cannot allocate {byte_count} bytes")));
        }
        self.buffers.insert(start, size);
        Ok(BufferId(start as u64))
    }

    fn free(&mut self, BufferId(start): BufferId) {
        self.buffers.remove(&(start as usize));
    }

    fn upload(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<()> {
        self.link.write(self.resolve_address(buffer, bytes.len())?, bytes)
    }

    fn download(&mut self, buffer: BufferId, bytes: &mut [u8]) -> Result<()> {
        self.link.read(self.resolve_address(buffer, bytes.len())?, bytes)
    }

    fn start(&mut self, arguments: &[Argument]) -> Result<()> {
        let writes = encode_register_writes(&self.registers, arguments);
        for contiguous_writes in writes
            .chunk_by(|&(offset, _), &(next_offset, _)| offset + WORD_BYTES as u32 == next_offset)
        {
            let bytes: Vec<_> =
                contiguous_writes.iter().flat_map(|(_, word)| word.to_le_bytes()).collect();
            self.link.write(REGISTERS_BASE + contiguous_writes[0].0, &bytes)?;
        }
        self.link.write(REGISTERS_BASE + Control::START.0, &Control::START.1.to_le_bytes())
    }

    fn wait(&mut self, timeout: &Timeout) -> Result<Option<u64>> {
        // A lower bound on the cycles per poll, independent of host speed: the time to transmit six
        // words.
        const CYCLES_PER_POLL: u64 = 6 * WORD_BYTES as u64 * 10 * CYCLES_PER_BIT as u64;
        let mut cycle_count = 0;
        loop {
            let state =
                self.link.read_word(REGISTERS_BASE + self.control.state_register_offset())?;
            if self.control.is_done(state).map_err(|source| self.link.wrap_error(source))? {
                return Ok(None);
            }
            timeout.check_expiry(cycle_count).map_err(|error| match error {
                crate::Error::Interrupted => error,
                source => self.link.wrap_error(source),
            })?;
            cycle_count += CYCLES_PER_POLL;
        }
    }

    fn reset(&mut self) -> Result<()> {
        self.link.write(CONTROL_BASE, &[0; WORD_BYTES])
    }
}
