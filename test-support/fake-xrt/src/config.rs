//! The configuration of the fake cards and their faults, and the log of operations.
//!
//! Both are stored in files in `$XILINX_XRT`, so that a test can reconfigure and inspect another
//! process while it runs.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use serde::{Deserialize, Serialize};

const CONFIG_FILE_NAME: &str = "config.json";
const LOG_FILE_NAME: &str = "log.jsonl";

/// The configuration of the fake XRT.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FakeConfig {
    /// The number of cards.
    pub card_count: u32,
    /// The fault to inject into one of the cards.
    pub fault: Option<Fault>,
}

/// An injected fault. It stays active until it is removed from the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// The index of the affected card.
    pub card: u32,
    /// The index of the affected compute unit and its memory bank, or `None` for all.
    pub unit: Option<u32>,
    /// The affected operation.
    pub operation: Operation,
    /// The number of matching operations that succeed before the fault takes effect.
    pub skip_count: usize,
    /// The effect on the operation.
    pub effect: Effect,
}

/// An operation on a card.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variant names are self-explanatory")]
pub enum Operation {
    Load,
    Allocate,
    Wrap,
    Free,
    Upload,
    Start,
    Run,
    Download,
}

/// The effect of a fault on an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    /// The operation returns an error.
    Fail,
    /// The operation blocks until the fault is removed.
    Hang,
    /// The operation reports success without executing. A download returns all ones, as from a card
    /// that is disconnected from PCIe, and a run writes nothing.
    FailSilently,
}

/// A log entry for a started operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// The type of operation.
    pub operation: Operation,
    /// The index of the card.
    pub card: u32,
    /// The index of the compute unit, or of its memory bank.
    pub unit: u32,
    /// The size of the affected data in bytes.
    pub bytes: usize,
}

impl FakeConfig {
    /// Atomically replaces the configuration in the XRT directory `root`.
    pub fn install(&self, root: &Path) {
        fs::write(root.join("config.json.tmp"), serde_json::to_vec(self).unwrap()).unwrap();
        fs::rename(root.join("config.json.tmp"), root.join(CONFIG_FILE_NAME)).unwrap();
    }

    /// Reads the log of all operations from the XRT directory `root`.
    pub fn read_log(root: &Path) -> Vec<Event> {
        let text = fs::read(root.join(LOG_FILE_NAME)).unwrap_or_default();
        // The last line may be incomplete.
        serde_json::Deserializer::from_slice(&text).into_iter().map_while(Result::ok).collect()
    }

    /// Reads the configuration in `$XILINX_XRT`.
    pub fn from_environment() -> Self {
        serde_json::from_slice(&fs::read(get_xrt_root().join(CONFIG_FILE_NAME)).unwrap()).unwrap()
    }

    /// Returns the UUID of the xclbin loaded into card `card_index`. It persists after the loading
    /// process exits.
    pub(crate) fn read_loaded_uuid(card_index: u32) -> [u8; 16] {
        let uuid = fs::read(get_xrt_root().join(format!("card{card_index}"))).unwrap_or_default();
        uuid.try_into().unwrap_or_default()
    }

    pub(crate) fn write_loaded_uuid(card_index: u32, uuid: &[u8]) {
        fs::write(get_xrt_root().join(format!("card{card_index}")), uuid).unwrap();
    }
}

impl Event {
    /// Logs the event and applies the configured fault. Returns whether to execute the operation.
    pub(crate) fn begin_operation(self) -> Result<bool, Rejected> {
        // The last configured fault, and the number of operations that have matched it.
        static FAULT_STATE: Mutex<(Option<Fault>, usize)> = Mutex::new((None, 0));
        let log =
            File::options().create(true).append(true).open(get_xrt_root().join(LOG_FILE_NAME));
        log.unwrap().write_all((serde_json::to_string(&self).unwrap() + "\n").as_bytes()).unwrap();

        let mut fault_state = FAULT_STATE.lock().unwrap();
        let fault = FakeConfig::from_environment().fault;
        if fault_state.0 != fault {
            *fault_state = (fault, 0);
        }
        let matches_event = |fault: &Fault| {
            (fault.card, fault.unit.unwrap_or(self.unit), fault.operation)
                == (self.card, self.unit, self.operation)
        };
        let Some(active_fault) = fault.filter(matches_event) else { return Ok(true) };
        let effect = active_fault.effect;
        fault_state.1 += 1;
        if fault_state.1 <= active_fault.skip_count {
            return Ok(true);
        }
        drop(fault_state);
        while effect == Effect::Hang && FakeConfig::from_environment().fault == fault {
            std::thread::sleep(Duration::from_millis(2));
        }
        if effect == Effect::Fail { Err(Rejected) } else { Ok(effect == Effect::Hang) }
    }
}

/// The error of an operation that the fake card or library rejects.
pub(crate) struct Rejected;

fn get_xrt_root() -> PathBuf {
    std::env::var_os("XILINX_XRT").expect("XRT aborts without XILINX_XRT").into()
}
