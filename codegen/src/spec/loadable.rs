//! The spec of a loadable kernel, which is identified by the key `loadable`.

use std::path::Path;

use serde::Deserialize;

use super::file::{deserialize_spec, parse_file};
use super::lint;
use super::node::{Node, deserialize_bool};
use crate::{LoadableDesign, Result, Settings};

const KEYS: &[&str] = &[
    "format",
    "loadable",
    "banks",
    "schema",
    "column",
    "kernel_name",
    "bus_width",
    "rows_per_cycle",
    "read_latency",
    "burst_beats",
    "control",
];

#[derive(Deserialize)]
struct LoadableSpec {
    #[serde(deserialize_with = "deserialize_bool")]
    loadable: Option<bool>,
    banks: Option<u32>,
}

impl LoadableDesign {
    /// Returns the bank count and the settings of the spec at `path`, or `None` if it does not
    /// describe a loadable kernel. `default_bank_count` applies if the spec has no `banks`.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read or is invalid.
    pub fn read_spec_settings(
        path: &Path,
        default_bank_count: u32,
    ) -> Result<Option<(u32, Settings)>> {
        parse_file(path, |text| {
            let root = lint::parse_yaml(text)?;
            let Some(mapping) =
                root.as_mapping().filter(|mapping| mapping.contains_key("loadable"))
            else {
                return Ok(None);
            };
            for key in mapping.keys() {
                lint::check_key(key, "a loadable kernel's spec", KEYS, &[])?;
            }
            let spec: LoadableSpec = deserialize_spec(text)?;
            if spec.loadable != Some(true) {
                return Err("omit `loadable` for a kernel with fixed patterns".into());
            }
            let node: Node = deserialize_spec(text)?;
            Ok(Some((spec.banks.unwrap_or(default_bank_count), node.to_settings())))
        })
    }
}
