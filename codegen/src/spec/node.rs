//! One YAML mapping of a spec, and its conversion to a predicate.

use std::path::{Path, PathBuf};

use fletchgen_runtime::kernel::Control;
use fletchgen_runtime::{Diagnostic, Dialect, Mode, Pattern, Predicate, Subject};
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};
use serde_yaml::Value;

use crate::{PatternFile, Settings};

/// The keys that are valid only in the root mapping.
pub(super) const ROOT_KEYS: &[&str] = &[
    "format",
    "schema",
    "columns",
    "outputs",
    "kernel_name",
    "bus_width",
    "rows_per_cycle",
    "max_luts",
    "read_latency",
    "burst_beats",
    "control",
];

/// The keys of a condition. The root mapping can also be a condition.
pub(super) const CONDITION_KEYS: &[&str] = &[
    "column",
    "dialect",
    "mode",
    "ignore_case",
    "escape",
    "regex",
    "like",
    "ilike",
    "patterns_from",
    "all",
    "any",
    "not",
];

/// Keys can be written with hyphens, like the flags. The `lint` module has already checked them.
#[derive(Deserialize)]
pub(super) struct Node {
    pub schema: Option<PathBuf>,
    pub columns: Option<IndexMap<String, Subject>>,
    pub outputs: Option<IndexMap<String, Node>>,
    #[serde(alias = "kernel-name")]
    kernel_name: Option<String>,
    #[serde(alias = "bus-width")]
    bus_width: Option<u32>,
    #[serde(alias = "rows-per-cycle")]
    rows_per_cycle: Option<u32>,
    #[serde(alias = "max-luts")]
    max_luts: Option<u64>,
    #[serde(alias = "read-latency")]
    read_latency: Option<u32>,
    #[serde(alias = "burst-beats")]
    burst_beats: Option<u32>,
    control: Option<Control>,

    column: Option<String>,
    dialect: Option<Dialect>,
    mode: Option<Mode>,
    #[serde(default, alias = "ignore-case", deserialize_with = "deserialize_bool")]
    ignore_case: Option<bool>,
    escape: Option<String>,

    regex: Option<String>,
    like: Option<String>,
    ilike: Option<String>,
    #[serde(alias = "patterns-from")]
    patterns_from: Option<PathBuf>,
    all: Option<Vec<Node>>,
    any: Option<Vec<Node>>,
    not: Option<Box<Node>>,
}

/// Deserializes a boolean, including the `yes`, `no`, `on` and `off` that YAML 1.2 removed.
pub(super) fn deserialize_bool<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<bool>, D::Error> {
    let word = match Value::deserialize(deserializer)? {
        Value::String(word) => word,
        value => serde_yaml::to_string(&value).unwrap_or_default().trim_end().to_owned(),
    };
    match word.to_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(Some(true)),
        "false" | "no" | "off" => Ok(Some(false)),
        invalid => Err(serde::de::Error::custom(format!(
            "the value must be true or false, not {invalid:?}"
        ))),
    }
}

/// Pattern files, each with the name of the column to which it applies.
pub(super) type PatternFiles = Vec<(String, PatternFile)>;

/// The options that a condition inherits from its ancestors.
#[derive(Clone)]
pub(super) struct Context<'a> {
    directory: &'a Path,
    column: Option<String>,
    dialect: Dialect,
    mode: Mode,
    ignore_case: bool,
    escape: String,
}

impl<'a> Context<'a> {
    pub fn new(directory: &'a Path) -> Self {
        Self {
            directory,
            column: None,
            dialect: Dialect::default(),
            mode: Mode::default(),
            ignore_case: false,
            escape: "\\".into(),
        }
    }
}

impl Node {
    pub fn to_settings(&self) -> Settings {
        let defaults = Settings::default();
        Settings {
            name: self.kernel_name.clone().unwrap_or(defaults.name),
            bus_width: self.bus_width.unwrap_or(defaults.bus_width),
            rows_per_cycle: self.rows_per_cycle.unwrap_or(defaults.rows_per_cycle),
            max_luts: self.max_luts.unwrap_or(defaults.max_luts),
            read_latency: self.read_latency.unwrap_or(defaults.read_latency),
            burst_beats: self.burst_beats.unwrap_or(defaults.burst_beats),
            control: self.control.unwrap_or(defaults.control),
            ..Default::default()
        }
    }

    pub fn derive_context<'a>(&self, parent: &Context<'a>) -> Context<'a> {
        Context {
            directory: parent.directory,
            column: self.column.clone().or_else(|| parent.column.clone()),
            dialect: self.dialect.unwrap_or(parent.dialect),
            mode: self.mode.unwrap_or(parent.mode),
            ignore_case: self.ignore_case.unwrap_or(parent.ignore_case),
            escape: self.escape.clone().unwrap_or_else(|| parent.escape.clone()),
        }
    }

    fn count_conditions(&self) -> usize {
        let patterns = [&self.regex, &self.like, &self.ilike].map(Option::is_some);
        let other_conditions = [
            self.patterns_from.is_some(),
            self.all.is_some(),
            self.any.is_some(),
            self.not.is_some(),
        ];
        patterns.into_iter().chain(other_conditions).filter(|&is_present| is_present).count()
    }

    pub fn has_condition(&self) -> bool {
        self.count_conditions() > 0
    }

    /// Builds the node's predicate. `location` identifies the node in errors. The pattern files
    /// that the node reads are appended to `files`.
    pub fn build_predicate(
        &self,
        parent: &Context<'_>,
        location: &str,
        files: &mut PatternFiles,
    ) -> Result<Predicate, Diagnostic> {
        if self.count_conditions() != 1 {
            let message = format!(
                "{location} needs exactly one of regex, like, ilike, patterns_from, all, any and not"
            );
            let help = "list several conditions under `any` or `all`";
            return Err(Diagnostic::new(message).with_help(help));
        }
        let context = self.derive_context(parent);
        let mut build_operands = |key: &str, children: &[Node]| {
            let operands = children.iter().enumerate().map(|(index, node)| {
                node.build_predicate(
                    &context,
                    &format!("item {} of `{key}` in {location}", index + 1),
                    files,
                )
            });
            operands.collect::<Result<Vec<_>, _>>()
        };
        match self {
            Self { all: Some(children), .. } => {
                return build_operands("all", children).map(Predicate::All);
            }
            Self { any: Some(children), .. } => {
                return build_operands("any", children).map(Predicate::Any);
            }
            Self { not: Some(child), .. } => {
                return Ok(!child.build_predicate(
                    &context,
                    &format!("`not` in {location}"),
                    files,
                )?);
            }
            _ => {}
        }

        let Context { directory, column, dialect, mode, ignore_case, escape } = context;
        let column =
            column.ok_or_else(|| format!("{location} names no `column`, and inherits none"))?;
        let escape = crate::parse_escape_character(&escape).map_err(|cause| {
            Diagnostic::new(format!("`escape` in {location}")).with_source(cause)
        })?;
        let create_regex = |text: &str| {
            Pattern::regex_with_options(text, dialect, mode).case_insensitive(ignore_case)
        };
        let create_like =
            |text, ignore_case| Pattern::like(text, escape).case_insensitive(ignore_case);
        let mut patterns = Vec::from_iter(self.regex.as_deref().map(create_regex));
        patterns.extend(self.like.as_ref().map(|text| create_like(text, ignore_case)));
        patterns.extend(self.ilike.as_ref().map(|text| create_like(text, true)));
        if let Some(path) = &self.patterns_from {
            let file = PatternFile::read(&directory.join(path), create_regex).map_err(|cause| {
                Diagnostic::new(format!("`patterns_from` in {location}")).with_source(cause)
            })?;
            patterns.extend(file.patterns());
            files.push((column.clone(), file));
        }
        let mut operands = Vec::from_iter(
            patterns.into_iter().map(|pattern| Predicate::matches(&column, pattern)),
        );
        Ok(if operands.len() == 1 { operands.remove(0) } else { Predicate::Any(operands) })
    }
}
