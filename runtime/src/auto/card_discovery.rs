//! Finds the cards and the kernel builds that the `auto` back end can select.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{Device, DeviceCandidate, Hardware};
use crate::card::{self, Api, CardInventory};
use crate::kernel::{Bitstream, Manifest, Report};
use crate::library::{Entry, Library};
use crate::{Error, Query, Result, cache};

/// The time to open cards whose bitstream is already loaded, until that has been measured.
const DEFAULT_CONNECT_TIME: Duration = Duration::from_millis(100);

/// The reason why no card can run a query.
#[derive(Debug, thiserror::Error)]
pub(super) enum CardsUnavailable {
    #[error("there is no card: {0}")]
    NoCard(#[source] Error),
    #[error("no kernel for these patterns has been built for a card")]
    NoBuild,
}

/// Returns one candidate per design that supports `query`, with its kernel directory. The designs
/// are those of `explicit_kernel` or, if that is `None`, of the library in `library_directory`.
pub(super) fn find_cards(
    query: &Query,
    explicit_kernel: Option<(&Path, Manifest)>,
    library_directory: Option<PathBuf>,
    options: &card::Options,
) -> Result<Result<Vec<(PathBuf, DeviceCandidate)>, CardsUnavailable>> {
    if let Err(error) = CardInventory::check_environment() {
        return Ok(Err(CardsUnavailable::NoCard(error)));
    }
    let mut builds = Vec::new();
    if let Some((directory, manifest)) = explicit_kernel {
        builds.extend(list_builds(directory, &manifest, None));
    } else {
        for entry in Library::open(library_directory).find_entries(query)? {
            builds.extend(list_builds(&entry.directory, &entry.manifest, Some(&entry)));
        }
    }
    if builds.is_empty() {
        return Ok(Err(CardsUnavailable::NoBuild));
    }
    let options = options.with_environment()?;
    let inventory = match CardInventory::probe(&options) {
        Ok(inventory) => inventory,
        Err(error) => return Ok(Err(CardsUnavailable::NoCard(error))),
    };

    // Only loading a bitstream reveals a card's target, so a candidate has all builds of a design.
    builds.sort_by_cached_key(|build| {
        (build.manifest.design_hash.clone(), !build.is_loaded(&inventory))
    });
    let mut candidates = Vec::new();
    while let Some(first) = builds.first() {
        let build_count =
            builds.iter().take_while(|build| build.manifest == first.manifest).count();
        let directory = first.kernel_directory.clone();
        let design_builds = builds.drain(..build_count).collect();
        candidates.push((directory, create_candidate(design_builds, &inventory, &options)));
    }
    Ok(Ok(candidates))
}

/// The build of a kernel for one target.
struct KernelBuild {
    kernel_directory: PathBuf,
    manifest: Manifest,
    target_directory: PathBuf,
    bitstream: Bitstream,
    library_entry: Option<Entry>,
}

impl KernelBuild {
    fn is_loaded(&self, inventory: &CardInventory) -> bool {
        inventory.is_loaded_on_all_cards(&self.target_directory.join(&self.bitstream.file))
    }

    fn is_valid(&self) -> bool {
        self.library_entry.as_ref().is_none_or(Entry::is_valid)
    }

    fn read_clock_hz(&self) -> Option<f64> {
        let report = fs::read(self.target_directory.join(Report::FILE_NAME)).ok()?;
        Some(serde_json::from_slice::<Report>(&report).ok()?.kernel?.clock_mhz? * 1e6)
    }
}

/// Returns the builds in `kernel_directory`. An unreadable build is logged and skipped.
fn list_builds(
    kernel_directory: &Path,
    manifest: &Manifest,
    library_entry: Option<&Entry>,
) -> Vec<KernelBuild> {
    let builds = Bitstream::list_target_directories(kernel_directory).into_iter().filter_map(
        |target_directory| {
            let bitstream =
                Bitstream::read(&target_directory).inspect_err(crate::library::log_warning).ok()?;
            Some(KernelBuild {
                kernel_directory: kernel_directory.into(),
                manifest: manifest.clone(),
                target_directory,
                bitstream,
                library_entry: library_entry.cloned(),
            })
        },
    );
    builds.collect()
}

/// Creates a candidate that opens the first of `builds` that the cards accept.
fn create_candidate(
    builds: Vec<KernelBuild>,
    inventory: &CardInventory,
    options: &card::Options,
) -> DeviceCandidate {
    let (first_build, defaults) = (&builds[0], Hardware::default());
    let target = first_build.target_directory.file_name().unwrap_or_default();
    let [reload_time, connect_time] =
        ["reload", "connect"].map(|operation| CachedDuration::new(operation, target.as_ref()));
    let hardware = Hardware {
        card_count: inventory.card_count(),
        units_per_card: first_build.bitstream.compute_units.get(),
        overlap: options.overlap,
        clock_hz: first_build.read_clock_hz().unwrap_or(defaults.clock_hz),
        reload_time: reload_time.read_duration().unwrap_or(defaults.reload_time),
        ..defaults
    };
    let device = Device {
        backend: <&str>::from(Api::Xrt).to_owned(),
        manifest: first_build.manifest.clone(),
        hardware,
        open_time: match first_build.is_loaded(inventory) {
            true => connect_time.read_duration().unwrap_or(DEFAULT_CONNECT_TIME),
            false => hardware.reload_time,
        },
    };

    let options = options.clone();
    let open_pipeline = move || {
        let mut last_error = Error::Device("the kernel's library entry is corrupt".into());
        for build in builds.iter().filter(|build| build.is_valid()) {
            let was_loaded =
                CardInventory::probe(&options).is_ok_and(|cards| build.is_loaded(&cards));
            let start_time = Instant::now();
            match Api::Xrt.open(&build.kernel_directory, &build.manifest, &options) {
                Ok(pipeline) => {
                    let cached_time = if was_loaded { &connect_time } else { &reload_time };
                    cached_time.write_duration(start_time.elapsed());
                    return Ok(pipeline);
                }
                Err(error) => last_error = error,
            }
        }
        Err(last_error)
    };
    DeviceCandidate { device, open: Box::new(open_pipeline) }
}

/// The last measured duration of an operation on this machine, cached for later processes.
struct CachedDuration {
    path: Option<PathBuf>,
}

impl CachedDuration {
    fn new(operation: &str, target: &Path) -> Self {
        let root = cache::get_root().ok();
        Self { path: root.map(|root| root.join("seconds").join(target).join(operation)) }
    }

    fn read_duration(&self) -> Option<Duration> {
        let seconds = fs::read_to_string(self.path.as_ref()?).ok()?.parse().ok()?;
        Duration::try_from_secs_f64(seconds).ok()
    }

    /// Ignores write errors, because a missing value only selects the default.
    fn write_duration(&self, duration: Duration) {
        if let Some(path) = &self.path
            && let Some(directory) = path.parent()
        {
            let _ = fs::create_dir_all(directory)
                .and_then(|()| fs::write(path, duration.as_secs_f64().to_string()));
        }
    }
}
