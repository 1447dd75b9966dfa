//! The simulated compute units and runs shared by the C API and the OpenCL driver.

use std::ffi::CStr;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use fletchgen_runtime::device::{Access, Argument, BufferId, Platform, Timeout};
use fletchgen_sim::Simulator;

use crate::buffer::{Buffer, Memory};
use crate::card::Card;
use crate::config::{Operation, Rejected};
use crate::xclbin;

/// One compute unit and the arguments for its next run.
#[derive(Clone)]
pub struct Kernel {
    pub card: Arc<Card>,
    unit_index: u32,
    arguments: Vec<Option<Value>>,
}

#[derive(Clone)]
pub enum Value {
    Word(u32),
    Buffer(Buffer),
}

impl Kernel {
    /// Opens the compute unit whose qualified `name` has the form `kernel:{unit}`.
    pub fn open(card: &Arc<Card>, name: &CStr) -> Result<Self, Rejected> {
        let matches_name =
            |unit| name.to_str() == Ok(&format!("{}:{{{unit}}}", card.bitstream.kernel));
        let unit_index = card.bitstream.unit_names().position(matches_name).ok_or(Rejected)? as u32;
        let arguments = vec![None; card.manifest.registers.len()];
        Ok(Self { card: card.clone(), unit_index, arguments })
    }

    pub fn is_buffer_argument(&self, argument_index: usize) -> bool {
        self.card.manifest.registers[argument_index].role.is_buffer()
    }

    pub fn get_argument_bank(&self, argument_index: usize) -> u32 {
        assert!(self.is_buffer_argument(argument_index), "a scalar has no bank");
        xclbin::get_bank_index(&self.card.bitstream, self.unit_index)
    }

    pub fn set_argument(&mut self, argument_index: usize, value: Value) {
        if let Value::Buffer(Buffer { memory, .. }) = &value {
            assert!(Arc::ptr_eq(&memory.card, &self.card), "the buffer is on another card");
            assert_eq!(
                memory.bank_index,
                self.get_argument_bank(argument_index),
                "the buffer is not in the unit's bank"
            );
        }
        self.arguments[argument_index] = Some(value);
    }

    pub fn start(&self) -> Result<Arc<Run>, Rejected> {
        self.card.begin_operation(Operation::Start, self.unit_index, 0)?;
        self.buffers().for_each(|memory| memory.state.lock().unwrap().active_run_count += 1);
        let run = Arc::new(Run::default());
        let (kernel, shared_run) = (self.clone(), run.clone());
        std::thread::spawn(move || {
            let mut simulator = kernel.card.units[kernel.unit_index as usize].lock().unwrap();
            let begin_result = kernel.card.begin_operation(Operation::Run, kernel.unit_index, 0);
            if let Ok(true) = begin_result {
                kernel.simulate(&mut simulator).unwrap();
            }
            drop(simulator);
            kernel.buffers().for_each(|memory| memory.state.lock().unwrap().active_run_count -= 1);
            *shared_run.succeeded.lock().unwrap() = Some(begin_result.is_ok());
            shared_run.finished.notify_all();
        });
        Ok(run)
    }

    fn values(&self) -> impl Iterator<Item = &Value> {
        self.arguments.iter().map(|value| value.as_ref().expect("an argument is not set"))
    }

    fn buffers(&self) -> impl Iterator<Item = &Memory> {
        self.values().filter_map(|value| match value {
            Value::Buffer(buffer) => Some(&*buffer.memory),
            Value::Word(_) => None,
        })
    }

    /// Copies the buffers into the simulator's memory, and the outputs back after the run.
    fn simulate(&self, simulator: &mut Simulator) -> fletchgen_runtime::Result<()> {
        let (mut arguments, mut copies) = (Vec::new(), Vec::new());
        for (register, value) in self.card.manifest.registers.iter().zip(self.values()) {
            arguments.push(match value {
                Value::Word(word) => Argument::Word(*word),
                Value::Buffer(Buffer { memory, range, .. }) => {
                    let is_output = register.role.is_output();
                    let access = if is_output { Access::Write } else { Access::Read };
                    let bytes = &memory.state.lock().unwrap().device_data[..range.end];
                    let copy = simulator.allocate(bytes.len(), 1, access)?;
                    simulator.upload(copy, bytes)?;
                    copies.push((copy, is_output.then_some(memory)));
                    Argument::Buffer(BufferId(copy.0 + range.start as u64))
                }
            });
        }
        simulator.start(&arguments)?;
        simulator.wait(&Timeout::new(100_000_000))?;
        for (copy, output) in copies {
            if let Some(memory) = output {
                simulator.download(copy, &mut memory.state.lock().unwrap().device_data)?;
            }
            simulator.free(copy);
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Run {
    succeeded: Mutex<Option<bool>>,
    finished: Condvar,
}

impl Run {
    /// Creates a run that has already finished.
    pub fn new_finished(succeeded: bool) -> Arc<Self> {
        Arc::new(Self { succeeded: Mutex::new(Some(succeeded)), finished: Condvar::new() })
    }

    /// Returns whether the run succeeded, or `None` if it does not finish within `timeout`.
    pub fn wait(&self, timeout: Duration) -> Option<bool> {
        let succeeded = self.succeeded.lock().unwrap();
        *self.finished.wait_timeout_while(succeeded, timeout, |state| state.is_none()).unwrap().0
    }
}
