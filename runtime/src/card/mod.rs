//! Back ends for Alveo cards and AWS F2, using XRT's C API or its OpenCL API.
//!
//! Both libraries are loaded at run time. Each back end contains only the calls to its library.
//! Bitstream lookup, card selection, buffers, timeouts and recovery are shared.

#[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks, unsafe_op_in_unsafe_fn)]
mod bindings;
mod connection;
mod emulation;
mod inventory;
mod opencl;
mod xclbin;
mod xrt;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak, mpsc};
use std::time::Duration;

use self::connection::UnitConfig;
pub(crate) use self::inventory::CardInventory;
pub(crate) use self::xclbin::check_xclbin;
pub use self::xclbin::parse_xclbin_uuid;
use self::xclbin::{Uuid, Xclbin};
use crate::device::{ComputeUnit, Overlap, Pipeline, Platform, ThreadedQueue};
use crate::kernel::Manifest;
use crate::opencl::XrtInstallation;
use crate::{Diagnostic, Error, Result};

/// The timeout for opening the cards, as a multiple of [`Options::timeout`]. Loading a bitstream
/// takes several seconds per card.
const OPEN_TIMEOUT_FACTOR: u32 = 12;

/// The XRT API that a card back end uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Api {
    /// The C API.
    #[strum(serialize = "xrt")]
    Xrt,
    /// OpenCL, through the system's ICD loader.
    #[strum(serialize = "xrt-opencl")]
    OpenCl,
}

/// Options of the card back ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The indices of the cards to use. If empty, every card that accepts the bitstream is used.
    pub cards: Vec<u32>,
    /// The maximum time that a kernel may take to process one chunk.
    pub timeout: Duration,
    /// The chunk size and the number of concurrent launches per compute unit.
    pub overlap: Overlap,
    /// Forces `..Default::default()` in a struct expression, so that fields can be added.
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

impl Default for Options {
    fn default() -> Self {
        Self {
            cards: Vec::new(),
            timeout: Duration::from_secs(10),
            overlap: Overlap::default(),
            _non_exhaustive: (),
        }
    }
}

/// A loaded XRT library.
trait Library {
    /// Returns the name of each card.
    fn list_cards(&self) -> Vec<String>;

    /// Loads `xclbin` into the card at `card_index` in [`list_cards`](Self::list_cards).
    fn load_xclbin(&self, card_index: u32, xclbin: &Xclbin) -> Result<Arc<dyn Card>>;
}

/// A card with a loaded bitstream.
trait Card: Send + Sync {
    fn connect(self: Arc<Self>, config: UnitConfig) -> Result<Box<dyn Platform>>;
}

impl Api {
    /// Returns the names of the cards. Fails if the library cannot be loaded or finds no card.
    pub fn list_cards(self) -> Result<Vec<String>> {
        run_with_timeout(Options::default().timeout, move || Ok(self.load_library()?.list_cards()))
    }

    /// Returns whether `kernel_directory` contains an xclbin built from `manifest` and a card is
    /// present.
    pub fn can_run_kernel(self, kernel_directory: &Path, manifest: &Manifest) -> bool {
        Xclbin::find_all(kernel_directory, manifest).is_ok() && self.list_cards().is_ok()
    }

    /// Loads the xclbin that was built in `kernel_directory`, and connects to its compute units.
    pub fn open(
        self,
        kernel_directory: &Path,
        manifest: &Manifest,
        options: &Options,
    ) -> Result<Pipeline> {
        let xclbins = Xclbin::find_all(kernel_directory, manifest)?;
        let (manifest, options) = (manifest.clone(), options.clone());
        run_with_timeout(options.timeout.saturating_mul(OPEN_TIMEOUT_FACTOR), move || {
            let cards = self.load_cards(&xclbins, &options.cards)?;
            let units = cards.iter().flat_map(|&(card, _, xclbin)| {
                (0..xclbin.bitstream.compute_units.get())
                    .map(move |index| ComputeUnit { card, index })
            });
            let connect_unit = |unit: ComputeUnit| {
                let (_, card, xclbin) = cards
                    .iter()
                    .find(|(card_index, ..)| *card_index == unit.card)
                    .expect("every unit belongs to a loaded card");
                let config =
                    UnitConfig::new(self, &manifest, &xclbin.bitstream, unit, options.timeout);
                card.clone().connect(config?)
            };
            // Twice the timeout, so that the wait inside the connection detects a hang first and
            // reports a more specific error.
            let spawn_queue =
                |runner| ThreadedQueue::spawn(runner, options.timeout.saturating_mul(2));
            Pipeline::overlapped(
                &units.collect::<Vec<_>>(),
                options.overlap,
                connect_unit,
                spawn_queue,
            )
        })
    }

    fn load_library(self) -> Result<Box<dyn Library>> {
        let installation = XrtInstallation::from_environment()?;
        let library: Box<dyn Library> = match self {
            Self::Xrt => Box::new(xrt::NativeLibrary::load(&installation)?),
            Self::OpenCl => Box::new(opencl::OpenClLibrary::load()?),
        };
        if library.list_cards().is_empty() {
            return Err(no_card_error());
        }
        Ok(library)
    }

    /// Loads the first compatible element of `xclbins` into each card in `requested_cards`, or into
    /// every compatible card if `requested_cards` is empty.
    fn load_cards<'a>(
        self,
        xclbins: &'a [Xclbin],
        requested_cards: &[u32],
    ) -> Result<Vec<LoadedCard<'a>>> {
        let library = self.load_library()?;
        let card_count = library.list_cards().len() as u32;
        if let Some(card_index) = requested_cards.iter().find(|&&index| index >= card_count) {
            return Err(device_error(format_args!(
                "there is no card {card_index}: card indices must be less than {card_count}"
            )));
        }
        let (mut loaded_cards, mut load_errors) = (Vec::new(), Vec::new());
        for card_index in (0..card_count)
            .filter(|index| requested_cards.is_empty() || requested_cards.contains(index))
        {
            let mut card_errors = String::new();
            let loaded_card = xclbins.iter().find_map(|xclbin| {
                let path = xclbin.path.display();
                let record_error =
                    |source| card_errors += &format!("\n  card {card_index}, {path}: {source}");
                Some((
                    card_index,
                    self.get_or_load_card(&*library, card_index, xclbin)
                        .map_err(record_error)
                        .ok()?,
                    xclbin,
                ))
            });
            match loaded_card {
                Some(loaded_card) => loaded_cards.push(loaded_card),
                None => load_errors.push(card_errors),
            }
        }
        if loaded_cards.is_empty() || !(requested_cards.is_empty() || load_errors.is_empty()) {
            return Err(device_error(format_args!(
                "cannot load the bitstream{}",
                load_errors.concat()
            )));
        }
        Ok(loaded_cards)
    }

    /// Loads `xclbin` into the card at `card_index`, or returns it if a filter in this process has
    /// already loaded it. A different xclbin is rejected, because XRT's OpenCL would silently
    /// return the first.
    fn get_or_load_card(
        self,
        library: &dyn Library,
        card_index: u32,
        xclbin: &Xclbin,
    ) -> Result<Arc<dyn Card>> {
        type RegistryEntry = (Api, u32, Uuid, Weak<dyn Card>);
        static LOADED_CARDS: Mutex<Vec<RegistryEntry>> = Mutex::new(Vec::new());
        let mut registry = LOADED_CARDS.lock().unwrap_or_else(PoisonError::into_inner);
        registry.retain(|(.., weak_card)| weak_card.strong_count() > 0);
        for (api, _, uuid, weak_card) in registry.iter().filter(|entry| entry.1 == card_index) {
            match weak_card.upgrade() {
                Some(_) if *uuid != xclbin.uuid => {
                    return Err(device_error(
                        "another filter in this process has loaded a different bitstream",
                    ));
                }
                Some(shared_card) if *api == self => return Ok(shared_card),
                _ => {}
            }
        }
        let loaded = library.load_xclbin(card_index, xclbin)?;
        registry.push((self, card_index, xclbin.uuid, Arc::downgrade(&loaded)));
        Ok(loaded)
    }
}

/// A card's index, the card, and the xclbin loaded into it.
type LoadedCard<'a> = (u32, Arc<dyn Card>, &'a Xclbin);

/// Runs `task` on another thread. Returns an error, and detaches the thread, after `timeout`.
fn run_with_timeout<T: Send + 'static>(
    timeout: Duration,
    task: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let thread =
        std::thread::Builder::new().spawn(move || drop(sender.send(task()))).map_err(|source| {
            Error::Device(Diagnostic::new("cannot start a thread").with_source(source))
        })?;
    let result = receiver.recv_timeout(timeout).map_err(|source| {
        let message = format!("XRT has not opened the cards within {timeout:?}");
        Error::Device(Diagnostic::new(message).with_source(source))
    })?;
    // The thread drops its captured values last, which must not race with process exit.
    let _ = thread.join();
    result
}

fn no_card_error() -> Error {
    let help = "list the cards and their drivers with `xrt-smi examine` (`xbutil` before XRT 2.18)";
    Error::Device(Diagnostic::new("XRT finds no card").with_help(help))
}

fn device_error(message: impl std::fmt::Display) -> Error {
    Error::Device(message.to_string().into())
}

impl Options {
    /// Returns a copy in which an empty `cards` is replaced by `FLETCHGEN_CARDS`. Loading a
    /// bitstream replaces the previous one, so users of every binding must be able to exclude
    /// cards.
    pub fn with_environment(&self) -> Result<Self> {
        let mut options = self.clone();
        if options.cards.is_empty() {
            options.cards = parse_cards_variable()?;
        }
        Ok(options)
    }
}

fn parse_cards_variable() -> Result<Vec<u32>> {
    let list = crate::environment::get_setting("FLETCHGEN_CARDS").unwrap_or_default();
    let card_indices: Result<_, _> = list
        .to_string_lossy()
        .split_terminator(',')
        .map(|index_text| index_text.trim().parse())
        .collect();
    card_indices.map_err(|_| {
        Error::InvalidArgument(
            format!("FLETCHGEN_CARDS is {list:?}, not a list of numbers such as 0,2").into(),
        )
    })
}
