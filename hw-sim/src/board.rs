//! Simulates the complete ULX3S design in Verilator, with its serial port connected to a
//! pseudo-terminal.

use std::collections::VecDeque;
use std::fs;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use fletchgen_runtime::Result;
use fletchgen_runtime::board::CYCLES_PER_BIT;
use serial2::SerialPort;

use crate::ghdl::Sources;
use crate::pins::{Circuit, Inputs, Outputs, WRAPPER_ENTITY};
use crate::verilator::VerilatedModel;
use crate::{device_error, wrap_error};

/// One start bit, eight data bits and one stop bit.
const BITS_PER_BYTE: u32 = 10;
/// After this many idle byte periods the board has no pending reply, so the simulation may block on
/// input.
const IDLE_THRESHOLD_BYTES: u32 = 16;
const IDLE_READ_TIMEOUT: Duration = Duration::from_millis(20);

/// The direction of a byte on the serial line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the host to the board.
    ToBoard,
    /// From the board to the host.
    ToHost,
}

type SerialInterceptor = Box<dyn FnMut(Direction, u8) -> Vec<u8> + Send>;

/// A simulated board. Dropping it stops the simulation and disconnects the serial port.
pub struct SimulatedBoard {
    port: PathBuf,
    interceptor_sender: Option<Sender<SerialInterceptor>>,
    thread: Option<JoinHandle<()>>,
}

impl SimulatedBoard {
    /// Starts simulating the VHDL files in `sources`, which must be in compile order.
    pub fn start(sources: &[PathBuf]) -> Result<Self> {
        let wrapper = format!(
            include_str!("harness/board.vhd.in"),
            wrapper = WRAPPER_ENTITY,
            input_bits = size_of::<Inputs>() * 8,
            output_bits = size_of::<Outputs>() * 8,
        );
        let circuit = VerilatedModel::start(
            &Sources::from_files(sources)?.with_file("pins.vhd", wrapper),
            None,
        )?;

        let terminal_error = |source| wrap_error("cannot create a pseudo-terminal", source);
        let (terminal, host_end) = SerialPort::pair().map_err(terminal_error)?;
        let port =
            fs::read_link(format!("/dev/fd/{}", host_end.as_raw_fd())).map_err(terminal_error)?;
        let (interceptor_sender, interceptor_receiver) = mpsc::channel();
        let thread = thread::spawn(move || {
            // While this end is open, hosts can open and close the port without a terminal hangup.
            let _host_end = host_end;
            // After an error the terminal closes, which the host reports.
            let _ = Uart::new(circuit).forward_bytes(terminal, &interceptor_receiver);
        });
        Ok(Self { port, interceptor_sender: Some(interceptor_sender), thread: Some(thread) })
    }

    /// Returns the path of the serial port that the host opens.
    pub fn port(&self) -> &Path {
        &self.port
    }

    /// Replaces each subsequent byte on the line with the bytes that `interceptor` returns for it.
    pub fn set_interceptor(
        &self,
        interceptor: impl FnMut(Direction, u8) -> Vec<u8> + Send + 'static,
    ) {
        // A send error means that the simulation has stopped, so no further bytes are transferred.
        let _ = self.interceptor_sender.as_ref().map(|sender| sender.send(Box::new(interceptor)));
    }
}

impl Drop for SimulatedBoard {
    fn drop(&mut self) {
        self.interceptor_sender = None;
        self.thread.take().map(JoinHandle::join);
    }
}

/// The UART of the board's USB chip. Its two pins are bit 0 of the circuit's inputs and outputs.
struct Uart {
    circuit: VerilatedModel,
    /// For the byte being received: the cycles since its start bit, and the bits sampled so far.
    partial_byte: Option<(u32, u32)>,
}

impl Uart {
    fn new(circuit: VerilatedModel) -> Self {
        Self { circuit, partial_byte: None }
    }

    fn forward_bytes(
        mut self,
        mut terminal: SerialPort,
        interceptor_receiver: &Receiver<SerialInterceptor>,
    ) -> Result<()> {
        let mut interceptor: SerialInterceptor = Box::new(|_, byte| vec![byte]);
        let (mut transmit_queue, mut idle_byte_count, mut buffer) = (VecDeque::new(), 0, [0; 256]);
        loop {
            let read_timeout = if idle_byte_count > IDLE_THRESHOLD_BYTES {
                IDLE_READ_TIMEOUT
            } else {
                Duration::ZERO
            };
            terminal.set_read_timeout(read_timeout).map_err(device_error)?;
            let byte_count = terminal.read(&mut buffer).unwrap_or(0);
            // Checked after the read, so that an interceptor set before a request applies to that
            // request.
            loop {
                match interceptor_receiver.try_recv() {
                    Ok(replacement) => interceptor = replacement,
                    Err(TryRecvError::Empty) => break,
                    Err(TryRecvError::Disconnected) => return Ok(()),
                }
            }
            transmit_queue.extend(
                buffer[..byte_count].iter().flat_map(|&byte| interceptor(Direction::ToBoard, byte)),
            );

            let sent = transmit_queue.pop_front();
            let received = self.transfer_byte(sent)?;
            idle_byte_count = if sent.or(received).is_some() {
                0
            } else {
                u32::saturating_add(idle_byte_count, 1)
            };
            if let Some(byte) = received {
                terminal.write_all(&interceptor(Direction::ToHost, byte)).map_err(device_error)?;
            }
        }
    }

    /// Simulates one byte period while transmitting `sent`. Returns the byte, at most one, that the
    /// board finished sending in that period.
    fn transfer_byte(&mut self, sent: Option<u8>) -> Result<Option<u8>> {
        let levels = sent.map_or(u32::MAX, |byte| (0x100 | u32::from(byte)) << 1);
        let (mut inputs, mut received) = (Inputs::default(), None);
        for cycle in 0..BITS_PER_BYTE * CYCLES_PER_BIT {
            bytemuck::bytes_of_mut(&mut inputs)[0] = (levels >> (cycle / CYCLES_PER_BIT)) as u8 & 1;
            let level = bytemuck::bytes_of(&self.circuit.run_cycle(&inputs)?)[0] & 1;
            received = self.sample_level(level.into()).or(received);
        }
        Ok(received)
    }

    /// Samples each bit at its midpoint. Like a hardware UART, discards a byte without a stop bit.
    fn sample_level(&mut self, level: u32) -> Option<u8> {
        let (elapsed_cycles, mut bits) =
            self.partial_byte.take().or((level == 0).then_some((0, 0)))?;
        let bit_index = elapsed_cycles / CYCLES_PER_BIT;
        if elapsed_cycles % CYCLES_PER_BIT == CYCLES_PER_BIT / 2 {
            if bit_index == BITS_PER_BYTE - 1 {
                return (level == 1).then_some((bits >> 1) as u8);
            }
            bits |= level << bit_index;
        }
        self.partial_byte = Some((elapsed_cycles + 1, bits));
        None
    }
}
