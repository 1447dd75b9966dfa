//! Parses the metadata of schemas and fields: Fletcher's keys, and `fletchgen_packed`.

use arrow_schema::Field;
use fletchgen_runtime::Diagnostic;

use crate::{Error, Result};

pub(crate) const NAME: &str = "fletcher_name";
pub(crate) const MODE: &str = "fletcher_mode";
pub(crate) const BUS_SPEC: &str = "fletcher_bus_spec";
pub(crate) const IGNORE: &str = "fletcher_ignore";
pub(crate) const PROFILE: &str = "fletcher_profile";
pub(crate) const ELEMENTS_PER_CYCLE: &str = "fletcher_epc";
pub(crate) const LENGTHS_PER_CYCLE: &str = "fletcher_lepc";
pub(crate) const TAG_WIDTH: &str = "fletcher_tag_width";
pub(crate) const PACKED: &str = "fletchgen_packed";

const SCHEMA_KEYS: &[&str] = &[NAME, MODE, BUS_SPEC];
const FIELD_KEYS: &[&str] =
    &[IGNORE, PROFILE, ELEMENTS_PER_CYCLE, LENGTHS_PER_CYCLE, TAG_WIDTH, PACKED];

/// Must equal the maximum lane count in `field_pkg.vhd`.
const MAX_LANE_COUNT: u32 = 512;
const MAX_TAG_WIDTH: u32 = 256;

pub(super) fn read_flag(field: &Field, path: &str, key: &str) -> Result<bool> {
    let parse_text = |text: &str| text.to_ascii_lowercase().parse().ok();
    Ok(read_value(field, path, key, "true or false", parse_text)?.unwrap_or(false))
}

/// Returns the number of elements or lengths per transfer, if `field` has the metadata `key`.
pub(super) fn read_lane_count(field: &Field, path: &str, key: &str) -> Result<Option<u32>> {
    let parse_text = |text: &str| {
        text.parse().ok().filter(|&count: &u32| count.is_power_of_two() && count <= MAX_LANE_COUNT)
    };
    read_value(field, path, key, &format!("a power of two up to {MAX_LANE_COUNT}"), parse_text)
}

pub(super) fn read_tag_width(field: &Field, path: &str) -> Result<u32> {
    let parse_text =
        |text: &str| text.parse().ok().filter(|width| (1..=MAX_TAG_WIDTH).contains(width));
    Ok(read_value(field, path, TAG_WIDTH, &format!("from 1 to {MAX_TAG_WIDTH}"), parse_text)?
        .unwrap_or(1))
}

fn read_value<T>(
    field: &Field,
    path: &str,
    key: &str,
    expected: &str,
    parse_text: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    let value = field.metadata().get(key).map(|text| {
        parse_text(text.trim()).ok_or_else(|| {
            Error::InvalidArgument(
                format!("{key} of {path:?} must be {expected}, not {text:?}").into(),
            )
        })
    });
    value.transpose()
}

/// Rejects a misspelled or misplaced key, which would otherwise be silently ignored.
pub(super) fn check_keys<'a>(
    keys: impl Iterator<Item = &'a String>,
    path: &str,
    is_field: bool,
) -> Result<()> {
    let (valid_keys, kind) = if is_field { (FIELD_KEYS, "field") } else { (SCHEMA_KEYS, "schema") };
    let has_reserved_prefix =
        |key: &&String| key.starts_with("fletcher_") || key.starts_with("fletchgen_");
    match keys.filter(has_reserved_prefix).filter(|key| !valid_keys.contains(&key.as_str())).min() {
        None => Ok(()),
        Some(key) => {
            let message = format!("{path:?} has the unknown metadata {key:?}");
            let help = format!("the keys of a {kind} are {}", valid_keys.join(", "));
            Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)))
        }
    }
}
