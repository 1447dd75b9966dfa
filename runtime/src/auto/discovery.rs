//! Discovers the devices for the `auto` back end: cards with a compatible kernel, and a GPU if no
//! card takes arrays.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::card_discovery::find_cards;
use super::{CardRegistry, DeviceCandidate, DiscoveryOptions, Options, find_gpu};
use crate::kernel::Manifest;
use crate::{CpuOptions, Filter, Query, Result};

static PROCESS_CARD_REGISTRY: LazyLock<CardRegistry> = LazyLock::new(CardRegistry::default);

/// The result of searching for cards and kernels that can run a query.
pub enum DiscoveredDevices {
    /// At least one candidate, each with its kernel directory.
    Cards(Vec<(PathBuf, DeviceCandidate)>),
    /// The reason why no card can run the query.
    NoCards(String),
}

impl DiscoveredDevices {
    /// Finds the candidates for `options.kernel` or, if that is unset, for the library's kernels.
    /// No card is reconfigured.
    pub fn find_for_query(query: &Query, options: &DiscoveryOptions) -> Result<Self> {
        let explicit_kernel = match options.kernel.as_deref() {
            Some(directory) => Some((directory, Manifest::read_for_query(directory, query)?)),
            None => None,
        };
        Ok(match find_cards(query, explicit_kernel, options.library.clone(), &options.cards)? {
            Ok(candidates) => Self::Cards(candidates),
            Err(reason) => Self::NoCards(reason.to_string()),
        })
    }

    /// Opens a filter that selects between the CPU, the cards and, if no card takes arrays, a GPU.
    pub fn open_filter(self, query: Query, options: &DiscoveryOptions) -> Result<Filter> {
        let cpu = CpuOptions { threads: options.threads, ..CpuOptions::default() };
        let mut auto_options =
            Options { cpu, card_registry: PROCESS_CARD_REGISTRY.clone(), ..Options::default() };
        if let Self::Cards(candidates) = self {
            auto_options.candidates.extend(candidates.into_iter().map(|(_, candidate)| candidate));
        }
        let takes_pages =
            |candidate: &DeviceCandidate| candidate.device.manifest.page_kernel().is_some();
        if auto_options.candidates.iter().all(takes_pages) {
            auto_options.gpu = find_gpu(&query, options)?;
        }
        if auto_options.candidates.is_empty() && auto_options.gpu.is_none() {
            return Filter::on_cpu_with(query, cpu);
        }
        Filter::auto(query, auto_options)
    }
}
