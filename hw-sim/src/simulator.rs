//! A simulated card: a circuit with its memory and control port, exposed as a [`Platform`].

use std::path::Path;

use fastrand::Rng;
use fletchgen_runtime::Result;
use fletchgen_runtime::device::{
    Access, Argument, BufferId, Platform, Timeout, encode_register_writes,
};
use fletchgen_runtime::kernel::{Control, Direction, KernelStream, Manifest, Register};

use crate::bus::{Bus, protocol_error};
use crate::control_port::Transaction;
use crate::external::tie_off_ports;
use crate::ghdl::{Ghdl, Sources};
use crate::memory::Memory;
use crate::monitor::{Monitor, probes};
use crate::pins::{self, Circuit, INPUT_WORDS, Inputs, OUTPUT_WORDS, Outputs, WrapperExtension};
use crate::verilator::VerilatedModel;
use crate::waveform::create_waveform_file;
use crate::{Engine, InjectedFault, Options, device_error};

const RESET_CYCLES: u32 = 8;
const MAX_REGISTER_ACCESS_CYCLES: u32 = 1000;

/// A simulated card with one kernel loaded.
///
/// # Examples
///
/// ```no_run
/// use std::path::Path;
///
/// use fletchgen_runtime::device::{Access, Platform};
/// use fletchgen_runtime::kernel::Manifest;
/// use fletchgen_sim::{Engine, Options, Simulator};
///
/// let kernel_directory = Path::new("kernel");
/// let manifest = Manifest::read(kernel_directory)?;
/// let options = Options { stall_seed: Some(1), ..Options::default() };
/// let mut simulator = Simulator::open(Engine::Verilator, kernel_directory, &manifest, &options)?;
///
/// let buffer = simulator.allocate(5, 1, Access::Read)?;
/// simulator.upload(buffer, b"hello")?;
/// # Ok::<(), fletchgen_runtime::Error>(())
/// ```
pub struct Simulator {
    engine: Engine,
    control: Control,
    registers: Vec<Register>,
    latency: u32,
    pending_faults: std::vec::IntoIter<Option<InjectedFault>>,
    circuit: Box<dyn Circuit>,
    pins: Inputs,
    /// The words that are exchanged with `circuit`: the pins, followed by the probes.
    input_words: Vec<u32>,
    output_words: Vec<u32>,
    monitor: Option<Monitor>,
    memory: Memory,
    bus: Bus,
    register_stalls: Option<Rng>,
    /// The number of cycles since the kernel was last started.
    cycle_count: u64,
}

impl Simulator {
    /// Loads the kernel in `kernel_directory`. The Verilator build is cached, keyed by the content
    /// of the sources.
    pub fn open(
        engine: Engine,
        kernel_directory: &Path,
        manifest: &Manifest,
        options: &Options,
    ) -> Result<Self> {
        Self::open_monitored(engine, kernel_directory, manifest, Vec::new(), options)
    }

    /// Loads a kernel as [`Self::open`] does, and monitors `streams`, which must be all the streams
    /// of a custom kernel, or empty. A launch then fails with a diagnosis if the kernel hangs, and
    /// violations of the stream protocol are logged as warnings.
    pub fn open_monitored(
        engine: Engine,
        kernel_directory: &Path,
        manifest: &Manifest,
        streams: Vec<KernelStream>,
        options: &Options,
    ) -> Result<Self> {
        let (sources, monitor) =
            create_harness(engine, kernel_directory, manifest, streams, options)?;
        let waveform = options.waveform.as_deref().map(|path| create_waveform_file(path, engine));
        let waveform = waveform.transpose()?;
        Self::start_circuit(engine, sources, monitor, manifest, options, waveform.as_deref())
            .inspect_err(|_| {
                // The empty file would make the next attempt fail.
                let _ = waveform.as_deref().map(std::fs::remove_file);
            })
    }

    fn start_circuit(
        engine: Engine,
        sources: Sources,
        monitor: Option<Monitor>,
        manifest: &Manifest,
        options: &Options,
        waveform: Option<&Path>,
    ) -> Result<Self> {
        let (input_word_count, output_word_count) = sources.probe_words.count_wrapper_words();
        let mut simulator = Self {
            engine,
            control: manifest.control,
            registers: manifest.registers.clone(),
            latency: options.latency,
            pending_faults: options.injected_faults.clone().into_iter(),
            circuit: match engine {
                Engine::Verilator => Box::new(VerilatedModel::start(&sources, waveform)?),
                Engine::Ghdl => Box::new(Ghdl::start(sources, waveform)?),
            },
            pins: Inputs::default(),
            input_words: vec![0; input_word_count],
            output_words: vec![0; output_word_count],
            monitor,
            memory: Memory::new(options.memory_bytes, options.misalignment),
            bus: Bus::new(manifest.bus_width as usize / 8, options),
            register_stalls: options.stall_seed.map(Rng::with_seed),
            cycle_count: 0,
        };
        simulator.reset()?;
        Ok(simulator)
    }

    /// Writes `value` to the register at byte `offset`, or reads the register if `value` is `None`.
    /// The kernel and the memory bus continue to run during the access.
    pub fn access_register(&mut self, offset: u32, value: Option<u32>) -> Result<u32> {
        let mut transaction =
            Transaction::begin(&mut self.pins, offset, value, self.register_stalls.as_mut());
        for _ in 0..MAX_REGISTER_ACCESS_CYCLES {
            transaction.drive_pins(&mut self.pins);
            self.bus.drive_pins(&mut self.pins, &self.memory)?;
            let outputs = self.run_cycle()?;
            self.bus.observe_cycle(&self.pins, &outputs, &mut self.memory)?;
            if let Some(monitor) = &mut self.monitor {
                monitor.observe_cycle(&self.output_words[OUTPUT_WORDS..], self.bus.is_idle())?;
            }
            self.cycle_count += 1;
            if let Some(value) = transaction.observe_cycle(&outputs)? {
                return Ok(value);
            }
        }
        Err(device_error(format_args!(
            "timed out: register {offset:#x} did not respond within \
             {MAX_REGISTER_ACCESS_CYCLES} cycles"
        )))
    }

    fn run_cycle(&mut self) -> Result<Outputs> {
        let (pin_words, stall_words) = self.input_words.split_at_mut(INPUT_WORDS);
        bytemuck::cast_slice_mut(pin_words)[0] = self.pins;
        if let Some(monitor) = &mut self.monitor {
            monitor.drive_stalls(stall_words);
        }
        self.circuit.exchange_words(&self.input_words, &mut self.output_words)?;
        Ok(bytemuck::cast_slice(&self.output_words[..OUTPUT_WORDS])[0])
    }

    /// Fails if the kernel hangs, or if `timeout` has expired.
    fn check_progress(&self, timeout: &Timeout) -> Result<()> {
        let expiry = timeout.check_expiry(self.cycle_count);
        let Some(monitor) = &self.monitor else { return expiry };
        monitor.check_progress()?;
        expiry.map_err(|error| monitor.explain_timeout(error))
    }

    fn inject_fault(&mut self) -> Result<()> {
        const FLETCHER_STOP: u32 = 0b10;
        match self.bus.injected_fault {
            Some(InjectedFault::Reset(cycle)) if self.cycle_count >= cycle => self.reset(),
            Some(InjectedFault::Stop(cycle)) if self.cycle_count >= cycle => {
                self.bus.injected_fault = None;
                self.access_register(Control::START.0, Some(FLETCHER_STOP)).map(drop)
            }
            _ => Ok(()),
        }
    }
}

/// Returns the kernel's sources with the wrapper around them, and the monitor of `streams`.
fn create_harness(
    engine: Engine,
    kernel_directory: &Path,
    manifest: &Manifest,
    streams: Vec<KernelStream>,
    options: &Options,
) -> Result<(Sources, Option<Monitor>)> {
    let external_ports =
        manifest.interface().map_or(&[][..], |interface| &interface.external_ports);
    let mut extension = WrapperExtension::default();
    tie_off_ports(external_ports, &options.external_inputs, &mut extension)?;

    let (mut sources, mut monitor) = (Sources::from_kernel(kernel_directory, manifest)?, None);
    if !streams.is_empty() {
        match sources.get_top_level().and_then(|text| probes::insert_probes(text, &streams)) {
            Some(top_level) => {
                let inputs = external_ports.iter().filter(|port| port.mode == Direction::Read);
                let input_names = inputs.map(|port| port.name.clone()).collect();
                let monitor = monitor.insert(Monitor::new(streams, input_names, engine, options));
                sources =
                    sources.with_top_level(top_level, "monitor_pkg.vhd", probes::PACKAGE_SOURCE);
                sources.probe_words = monitor.count_probe_words();
            }
            None => {
                log::warn!("{} has been edited, so its streams are not monitored", manifest.top)
            }
        }
    }
    let wrapper = pins::render_wrapper(manifest, sources.probe_words, extension);
    Ok((sources.with_file("pins.vhd", wrapper), monitor))
}

impl Platform for Simulator {
    fn name(&self) -> &str {
        match self.engine {
            Engine::Verilator => "sim",
            Engine::Ghdl => "ghdl",
        }
    }

    fn memory_bytes(&self) -> usize {
        self.memory.capacity
    }

    fn allocate(
        &mut self,
        byte_count: usize,
        element_bytes: usize,
        access: Access,
    ) -> Result<BufferId> {
        self.memory.allocate(byte_count, element_bytes, access)
    }

    fn free(&mut self, buffer: BufferId) {
        self.memory.free(buffer);
    }

    fn upload(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<()> {
        self.memory.get_prefix_mut(buffer, bytes.len()).map(|prefix| prefix.copy_from_slice(bytes))
    }

    fn download(&mut self, buffer: BufferId, bytes: &mut [u8]) -> Result<()> {
        self.memory.get_prefix_mut(buffer, bytes.len()).map(|prefix| bytes.copy_from_slice(prefix))
    }

    fn start(&mut self, arguments: &[Argument]) -> Result<()> {
        for (offset, word) in encode_register_writes(&self.registers, arguments) {
            self.access_register(offset, Some(word))?;
        }
        self.cycle_count = 0;
        self.monitor.iter_mut().for_each(Monitor::reset);
        self.bus.begin_launch(self.pending_faults.next().flatten());
        self.access_register(Control::START.0, Some(Control::START.1)).map(drop)
    }

    fn wait(&mut self, timeout: &Timeout) -> Result<Option<u64>> {
        let timeout_factor = u64::from(self.latency).div_ceil(100).max(1);
        let timeout = timeout.scale_limit(timeout_factor);
        loop {
            self.inject_fault()?;
            let state = self.access_register(self.control.state_register_offset(), None)?;
            match self.control.is_done(state)? {
                true if self.bus.is_idle() => {
                    self.monitor.as_mut().map_or(Ok(()), Monitor::finish_launch)?;
                    return Ok(Some(self.cycle_count));
                }
                true => {
                    return Err(protocol_error("done was reported while a burst was outstanding"));
                }
                false => self.check_progress(&timeout)?,
            }
        }
    }

    fn reset(&mut self) -> Result<()> {
        self.bus.reset();
        self.monitor.iter_mut().for_each(Monitor::reset);
        self.pins = Inputs::default();
        for _ in 0..RESET_CYCLES {
            self.run_cycle()?;
        }
        self.pins.aresetn = 1;
        Ok(())
    }
}
