//! Detects unknown keys, and text that YAML would silently parse differently than intended.

use fletchgen_runtime::Diagnostic;
use serde_yaml::Value;

use super::node::{CONDITION_KEYS, ROOT_KEYS};

/// The latest version of the spec format.
const FORMAT_VERSION: u32 = 1;
const QUOTING_HELP: &str = "put patterns in single quotes, as in regex: '[0-9]+ #\\d'";
const STRING_KEYS: &[&str] = &["regex", "like", "ilike", "escape", "column"];

pub(super) fn check_filter_spec(text: &str) -> Result<(), Diagnostic> {
    let root = parse_yaml(text)?;
    if root.get("batches").is_some() {
        return Err("the spec has `batches`, so it describes a custom kernel, not a filter".into());
    }
    if root.get("loadable").is_some() {
        return Err("the spec has `loadable`, so it describes a kernel with no pattern".into());
    }
    check_node(&root, "the spec", ROOT_KEYS)?;
    check_lines(text)
}

/// Parses `text`, and checks that its `format` is a supported version.
pub(super) fn parse_yaml(text: &str) -> Result<Value, Diagnostic> {
    let root: Value = serde_yaml::from_str(text).map_err(|cause| {
        let help = format!("indent with spaces, and {QUOTING_HELP}");
        Diagnostic::new("invalid YAML").with_source(cause).with_help(help)
    })?;
    let is_supported = |version: u64| (1..=FORMAT_VERSION.into()).contains(&version);
    match root.get("format").map(Value::as_u64) {
        Some(version) if !version.is_some_and(is_supported) => {
            Err(format!("this fletchgen reads specs up to `format: {FORMAT_VERSION}`").into())
        }
        _ => Ok(root),
    }
}

pub(super) fn check_lines(text: &str) -> Result<(), Diagnostic> {
    text.lines().zip(1..).try_for_each(|(line, line_number)| {
        find_quoting_error(line).map_or(Ok(()), |message| {
            Err(Diagnostic::new(format!("line {line_number}: {message}")).with_help(QUOTING_HELP))
        })
    })
}

/// Returns `raw_key` with hyphens replaced by underscores, if the result is in `valid_keys`.
/// `location` and `root_keys` are used only for the error.
pub(super) fn check_key(
    raw_key: &Value,
    location: &str,
    valid_keys: &[&str],
    root_keys: &[&str],
) -> Result<String, Diagnostic> {
    let raw_key =
        raw_key.as_str().ok_or_else(|| format!("{location} has a key that is not a string"))?;
    let key = raw_key.replace('-', "_");
    let compute_similarity =
        |valid_key: &&&str| (strsim::jaro_winkler(valid_key, &key.to_lowercase()) * 1000.0) as u32;
    let help = match valid_keys.iter().max_by_key(compute_similarity) {
        _ if valid_keys.contains(&key.as_str()) => return Ok(key),
        _ if root_keys.contains(&key.as_str()) => {
            "that key belongs at the top level of the spec".to_owned()
        }
        Some(nearest) if compute_similarity(&nearest) > 700 => format!("did you mean `{nearest}`?"),
        _ => format!("the keys are {}", valid_keys.join(", ")),
    };
    Err(Diagnostic::new(format!("{location} has the unknown key `{raw_key}`")).with_help(help))
}

fn check_node(node: &Value, location: &str, extra_keys: &[&str]) -> Result<(), Diagnostic> {
    let mapping = node
        .as_mapping()
        .ok_or_else(|| format!("{location} must be a mapping, such as regex: 'a+'"))?;
    let valid_keys = [CONDITION_KEYS, extra_keys].concat();
    for (raw_key, value) in mapping {
        let key = check_key(raw_key, location, &valid_keys, ROOT_KEYS)?;
        match (key.as_str(), value) {
            (_, Value::Null) => {
                let message = format!("`{key}` in {location} has no value");
                return Err(Diagnostic::new(message).with_help(QUOTING_HELP));
            }
            ("not", child) => check_node(child, &format!("`not` in {location}"), &[])?,
            ("all" | "any", Value::Sequence(children)) => {
                (1..).zip(children).try_for_each(|(position, child)| {
                    check_node(child, &format!("item {position} of `{key}` in {location}"), &[])
                })?;
            }
            ("outputs", Value::Mapping(outputs)) => {
                outputs.iter().try_for_each(|(name, child)| {
                    check_node(child, &format!("outputs.{}", name.as_str().unwrap_or("?")), &[])
                })?;
            }
            (key, value) if STRING_KEYS.contains(&key) => {
                check_string(value, &format!("`{key}` in {location}"))?
            }
            _ => {}
        }
    }
    Ok(())
}

/// Checks that `value` is a scalar without a backspace or a trailing line break.
pub(super) fn check_string(value: &Value, location: &str) -> Result<(), Diagnostic> {
    let (message, help) = match value {
        Value::Sequence(_) | Value::Mapping(_) | Value::Tagged(_) => {
            ("must be one string", format!("{QUOTING_HELP}, and list several under `any`"))
        }
        Value::String(text) if text.contains('\u{8}') => {
            ("contains a backspace, which \\b denotes in double quotes", QUOTING_HELP.to_owned())
        }
        Value::String(text) if text.len() > 1 && text.ends_with('\n') => (
            "ends with a line break, which a row would have to match",
            "start a block with |- or >-, or write \\n in single quotes".to_owned(),
        ),
        _ => return Ok(()),
    };
    Err(Diagnostic::new(format!("{location} {message}")).with_help(help))
}

/// Returns a message if `line` has an unquoted pattern that YAML would misinterpret. This inspects
/// the source line, because the parser discards comments, anchors and tags.
fn find_quoting_error(line: &str) -> Option<&'static str> {
    let ("regex" | "like" | "ilike", value) =
        line.trim_start_matches([' ', '-']).split_once(':')?
    else {
        return None;
    };
    match value.trim() {
        value if value.starts_with(['\'', '"', '|', '>', '#', '*']) => None,
        value if value.starts_with(['\u{2018}', '\u{201C}']) => {
            Some("typographic quotes would be part of the pattern")
        }
        value if value.contains(" #") || value.contains("\t#") => {
            Some("YAML parses the # in this unquoted pattern as the start of a comment")
        }
        value if value.starts_with(['&', '!']) && !value.contains(['\'', '"']) => {
            Some("YAML parses the start of this unquoted pattern as an anchor or a tag")
        }
        _ => None,
    }
}
