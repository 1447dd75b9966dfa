//! Fletcher's description of external ports: a YAML list of records and fields.

use std::path::Path;

use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::{Direction, ExternalPort};
use serde_yaml::{Mapping, Value};

use super::file::parse_file;
use super::lint;
use super::node::deserialize_bool;
use crate::Result;
use crate::identifiers::check_identifier;

const PORT_PREFIX: &str = "ext";
const MAX_PORT_BITS: u64 = 16_384;
const ENTRY_KEYS: &[&str] = &["record", "field", "name", "fields", "width", "reverse", "vector"];
const SYNTAX_HELP: &str = "an entry is `- record:` with `name` and `fields`, or `- field:` with \
                           `name` and `width`";

/// Reads the ports that the file at `path` describes.
pub(crate) fn read_external_ports(path: &Path) -> Result<Vec<ExternalPort>> {
    parse_file(path, |text| {
        let root = serde_yaml::from_str(text).map_err(|cause| {
            Diagnostic::new("invalid YAML").with_source(cause).with_help("indent with spaces")
        })?;
        parse_entries(&root, "the file", PORT_PREFIX, false)
    })
}

/// Returns the ports of the list `entries`, whose names start with `prefix`.
fn parse_entries(
    entries: &Value,
    location: &str,
    prefix: &str,
    is_reversed: bool,
) -> Result<Vec<ExternalPort>, Diagnostic> {
    let entries = entries.as_sequence().filter(|entries| !entries.is_empty());
    let entries =
        entries.ok_or_else(|| syntax_error(format!("{location} must have a list of entries")))?;
    let mut ports = Vec::new();
    for (position, entry) in (1..).zip(entries) {
        let location = format!("entry {position} of {location}");
        let entry = flatten_entry(entry, &location)?;
        ports.extend(parse_entry(&entry, &location, prefix, is_reversed)?);
    }
    Ok(ports)
}

/// Returns the keys of `entry`. In Fletcher's layout they are siblings of the key `record` or
/// `field`, but they may also be indented below it.
fn flatten_entry(entry: &Value, location: &str) -> Result<Mapping, Diagnostic> {
    let entry =
        entry.as_mapping().ok_or_else(|| syntax_error(format!("{location} must be a mapping")))?;
    let mut keys = entry.clone();
    for kind in ["record", "field"] {
        match entry.get(kind) {
            None | Some(Value::Null) => {}
            Some(Value::Mapping(nested)) if entry.len() == 1 => keys.extend(nested.clone()),
            Some(_) => return Err(syntax_error(format!("`{kind}` in {location} takes no value"))),
        }
    }
    Ok(keys)
}

fn parse_entry(
    entry: &Mapping,
    location: &str,
    prefix: &str,
    is_parent_reversed: bool,
) -> Result<Vec<ExternalPort>, Diagnostic> {
    // As in Fletcher, `fields` and `width` determine the kind, and not `record` and `field`.
    let is_record = entry.contains_key("fields");
    let name = match entry.get("name") {
        Some(Value::String(name)) => Some(format!("{prefix}_{name}")),
        Some(Value::Number(number)) => Some(format!("{prefix}_{number}")),
        _ => None,
    };
    let location = name.as_ref().map_or(location.into(), |name| format!("the entry {name:?}"));
    entry.keys().try_for_each(|key| lint::check_key(key, &location, ENTRY_KEYS, &[]).map(drop))?;
    let name = name.ok_or_else(|| syntax_error(format!("{location} needs a `name`")))?;
    check_identifier(&name).map_err(|cause| cause.into_error("port", &name).to_string())?;

    let read_flag = |key: &str| -> Result<bool, Diagnostic> {
        let flag = entry.get(key).map(deserialize_bool).transpose();
        let flag = flag.map_err(|cause| {
            Diagnostic::new(format!("`{key}` in {location}")).with_source(cause)
        })?;
        Ok(flag.flatten().unwrap_or(false))
    };
    let is_reversed = is_parent_reversed != read_flag("reverse")?;
    if is_record {
        if let Some(key) = ["width", "vector"].into_iter().find(|key| entry.contains_key(key)) {
            return Err(syntax_error(format!("{location} has both `fields` and `{key}`")));
        }
        return parse_entries(&entry["fields"], &location, &name, is_reversed);
    }
    let width = match entry.get("width") {
        Some(Value::String(text)) => text.parse().ok(),
        Some(value) => value.as_u64(),
        None => return Err(syntax_error(format!("{location} needs `width` or `fields`"))),
    };
    let bits = width.filter(|bits| (1..=MAX_PORT_BITS).contains(bits)).ok_or_else(|| {
        format!("`width` in {location} must be an integer from 1 to {MAX_PORT_BITS}")
    })? as u32;
    let mode = if is_reversed { Direction::Read } else { Direction::Write };
    Ok(vec![ExternalPort { name, mode, bits, is_vector: read_flag("vector")? || bits > 1 }])
}

fn syntax_error(message: String) -> Diagnostic {
    Diagnostic::new(message).with_help(SYNTAX_HELP)
}
