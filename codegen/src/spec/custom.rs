//! The spec of a custom kernel, which is identified by the key `batches`.

use std::path::{Path, PathBuf};

use arrow_schema::{Field, Schema, SchemaRef};
use fletchgen_runtime::kernel::Control;
use fletchgen_runtime::{Diagnostic, Pattern};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_yaml::Value;

use super::file::{deserialize_spec, parse_file};
use super::lint;
use super::node::deserialize_bool;
use crate::custom::metadata;
use crate::{CustomKernel, Result};

/// Reads the schema of the data file at a path.
type SchemaReader<'a> =
    &'a dyn Fn(&Path) -> Result<SchemaRef, Box<dyn std::error::Error + Send + Sync>>;

const ROOT_KEYS: &[&str] = &[
    "format",
    "kernel_name",
    "batches",
    "registers",
    "sources",
    "libraries",
    "external",
    "matchers",
    "profile",
    "bus_width",
    "max_luts",
    "read_latency",
    "burst_beats",
    "control",
];
const BATCH_KEYS: &[&str] = &["mode", "schema", "fields"];
const FIELD_KEYS: &[&str] = &["type", "nullable", "epc", "lepc", "tag_width", "packed", "profile"];

#[derive(Deserialize)]
struct KernelSpec {
    #[serde(alias = "kernel-name")]
    kernel_name: String,
    batches: IndexMap<String, BatchSpec>,
    #[serde(default)]
    registers: Vec<String>,
    #[serde(default)]
    sources: Vec<PathBuf>,
    #[serde(default)]
    libraries: IndexMap<String, Vec<PathBuf>>,
    external: Option<PathBuf>,
    #[serde(default)]
    matchers: IndexMap<String, MatcherSpec>,
    #[serde(default, deserialize_with = "deserialize_bool")]
    profile: Option<bool>,
    #[serde(alias = "bus-width")]
    bus_width: Option<u32>,
    #[serde(alias = "max-luts")]
    max_luts: Option<u64>,
    #[serde(alias = "read-latency")]
    read_latency: Option<u32>,
    #[serde(alias = "burst-beats")]
    burst_beats: Option<u32>,
    #[serde(default)]
    control: Control,
}

#[derive(Deserialize)]
struct MatcherSpec {
    regex: String,
}

#[derive(Deserialize)]
struct BatchSpec {
    mode: Option<String>,
    schema: Option<PathBuf>,
    /// Each value is a type name, a mapping of field settings, or null.
    fields: Option<IndexMap<String, Value>>,
}

#[derive(Default, Deserialize)]
struct FieldSettings {
    #[serde(rename = "type")]
    data_type: Option<String>,
    #[serde(default, deserialize_with = "deserialize_bool")]
    nullable: Option<bool>,
    epc: Option<u32>,
    lepc: Option<u32>,
    #[serde(alias = "tag-width")]
    tag_width: Option<u32>,
    #[serde(default, deserialize_with = "deserialize_bool")]
    packed: Option<bool>,
    #[serde(default, deserialize_with = "deserialize_bool")]
    profile: Option<bool>,
}

impl CustomKernel {
    /// Reads the spec at `path`, or returns `None` if it describes a filter. Paths in the spec are
    /// relative to its directory.
    ///
    /// # Errors
    ///
    /// Fails if the spec or a schema that it names cannot be read or is invalid.
    pub fn from_spec(path: &Path, read_schema: SchemaReader) -> Result<Option<Self>> {
        parse_file(path, |text| {
            let root = lint::parse_yaml(text)?;
            if root.get("batches").is_none() {
                return Ok(None);
            }
            check_custom_spec(&root)?;
            lint::check_lines(text)?;
            let spec: KernelSpec = deserialize_spec(text)?;
            spec.into_kernel(path.parent().unwrap_or(Path::new("")), read_schema).map(Some)
        })
    }
}

fn check_custom_spec(root: &Value) -> Result<(), Diagnostic> {
    fn list_entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
        let pairs = value.as_mapping().into_iter().flatten();
        pairs.map(|(name, value)| (name.as_str().unwrap_or("?"), value))
    }
    let check_keys = |value: &Value, location: &str, valid_keys| {
        let mut keys = value.as_mapping().into_iter().flat_map(|mapping| mapping.keys());
        keys.try_for_each(|key| lint::check_key(key, location, valid_keys, ROOT_KEYS).map(drop))
    };
    check_keys(root, "the spec", ROOT_KEYS)?;
    for (name, matcher) in list_entries(&root["matchers"]) {
        check_keys(matcher, &format!("matchers.{name}"), &["regex"])?;
        lint::check_string(&matcher["regex"], &format!("`regex` in matchers.{name}"))?;
    }
    list_entries(&root["batches"]).try_for_each(|(name, batch)| {
        check_keys(batch, &format!("batches.{name}"), BATCH_KEYS)?;
        list_entries(&batch["fields"]).try_for_each(|(field, settings)| {
            check_keys(settings, &format!("the field {name}.{field}"), FIELD_KEYS)
        })
    })
}

impl KernelSpec {
    fn into_kernel(
        self,
        directory: &Path,
        read_schema: SchemaReader,
    ) -> Result<CustomKernel, Diagnostic> {
        let schemas = self
            .batches
            .into_iter()
            .map(|(name, batch)| batch.into_schema(&name, directory, read_schema));
        let defaults = CustomKernel::new(self.kernel_name, schemas.collect::<Result<_, _>>()?);
        let library_sources = self.libraries.iter().flat_map(|(library, sources)| {
            sources.iter().map(|source| (library.clone(), directory.join(source)))
        });
        Ok(CustomKernel {
            library_sources: library_sources.collect(),
            external_ports_file: self.external.map(|path| directory.join(path)),
            registers: self.registers,
            sources: self.sources.iter().map(|source| directory.join(source)).collect(),
            matchers: self
                .matchers
                .into_iter()
                .map(|(name, matcher)| (name, Pattern::regex(matcher.regex)))
                .collect(),
            profile: self.profile.unwrap_or(false),
            bus_width: self.bus_width,
            max_luts: self.max_luts.unwrap_or(defaults.max_luts),
            read_latency: self.read_latency.unwrap_or(defaults.read_latency),
            burst_beats: self.burst_beats.unwrap_or(defaults.burst_beats),
            control: self.control,
            ..defaults
        })
    }
}

impl BatchSpec {
    fn into_schema(
        self,
        name: &str,
        directory: &Path,
        read_schema: SchemaReader,
    ) -> Result<Schema, Diagnostic> {
        let file_schema = self.schema.map(|path| read_schema(&directory.join(path)));
        let file_schema = file_schema.transpose().map_err(|cause| {
            Diagnostic::new(format!("`schema` in batches.{name}")).with_source(cause)
        })?;
        let mut schema = file_schema.as_deref().cloned().unwrap_or_else(Schema::empty);
        if let Some(fields) = self.fields {
            let fields = fields.into_iter().map(|(field, settings)| {
                let location = format!("the field {name}.{field}");
                build_field(field, settings, file_schema.as_deref())
                    .map_err(|cause| Diagnostic::new(location).with_source(cause))
            });
            schema.fields = fields.collect::<Result<_, _>>()?;
        }
        schema.metadata.insert(metadata::NAME.to_owned(), name.to_owned());
        schema.metadata.extend(self.mode.map(|mode| (metadata::MODE.to_owned(), mode)));
        Ok(schema)
    }
}

fn build_field(
    name: String,
    settings: Value,
    file_schema: Option<&Schema>,
) -> Result<Field, Box<dyn std::error::Error + Send + Sync>> {
    let settings = match settings {
        Value::Null => FieldSettings::default(),
        Value::String(data_type) => {
            FieldSettings { data_type: Some(data_type), ..FieldSettings::default() }
        }
        settings => serde_yaml::from_value(settings)?,
    };
    let mut field = match (settings.data_type, file_schema) {
        (Some(text), _) => {
            let help =
                "types are written as in Int64, Utf8, Decimal128(15, 2) or List(non-null Float32)";
            let data_type = text.parse().map_err(|cause| {
                Diagnostic::new(format!("{text:?} is not a type"))
                    .with_source(cause)
                    .with_help(help)
            })?;
            Field::new(name, data_type, false)
        }
        (None, Some(schema)) => schema.field_with_name(&name)?.clone(),
        (None, None) => {
            return Err("the field needs a `type`, because its batch has no `schema`".into());
        }
    };
    field.set_nullable(settings.nullable.unwrap_or(field.is_nullable()));
    let metadata_entries = [
        (metadata::ELEMENTS_PER_CYCLE, settings.epc.map(|value| value.to_string())),
        (metadata::LENGTHS_PER_CYCLE, settings.lepc.map(|value| value.to_string())),
        (metadata::TAG_WIDTH, settings.tag_width.map(|value| value.to_string())),
        (metadata::PACKED, settings.packed.map(|value| value.to_string())),
        (metadata::PROFILE, settings.profile.map(|value| value.to_string())),
    ];
    field.metadata_mut().extend(
        metadata_entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))),
    );
    Ok(field)
}
