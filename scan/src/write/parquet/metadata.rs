//! The key-value metadata of Parquet output.
//!
//! Entries are copied from the inputs. Those that describe the columns are adapted when the output
//! has columns that differ from the first file's, because their readers prefer them to
//! the file's schema.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, FieldRef, Schema};
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema};
use parquet::file::metadata::KeyValue;
use serde_json::{Value, json};

use crate::FileResult;
use crate::error::add_column_context;
use crate::pandas::merge_pandas_metadata;
use crate::parquet_types::ArrowHint;
use crate::range_index::PANDAS_KEY;
use crate::schema::FileSchema;
use crate::types::{create_dictionary_type, map_leaf_fields, with_data_type};
use crate::write::RowLayout;

/// The continuation marker and the length that precede an IPC message.
const MESSAGE_PREFIX_BYTES: usize = 8;
const SPARK_SCHEMA_KEY: &str = "org.apache.spark.sql.parquet.row.metadata";
const GEO_KEY: &str = "geo";
/// Schemas of other libraries, which are dropped when the columns change.
const FOREIGN_SCHEMA_KEYS: [&str; 3] = ["parquet.avro.schema", "avro.schema", "iceberg.schema"];
/// The presence of these keys changes the calendar of the stored dates.
const CALENDAR_KEYS: [&str; 2] =
    ["org.apache.spark.legacyDateTime", "org.apache.spark.legacyINT96"];

type Entries = IndexMap<String, Option<String>>;

pub(super) struct FileMetadata {
    entries: Entries,
    /// Each column's field, and the type hint to encode in the embedded Arrow schema.
    hints: Vec<(FieldRef, ArrowHint)>,
    /// The hints of the first file, which `entries` encode.
    original_hints: Vec<ArrowHint>,
    categorical_columns: Vec<String>,
    /// Whether the embedded Arrow schema must be encoded again, even if the hints are equal.
    is_schema_stale: bool,
}

impl FileMetadata {
    pub fn new(layout: &RowLayout) -> FileResult<Self> {
        let (catalog, fields) =
            (&layout.catalog, Vec::from_iter(layout.fields.iter().map(|output| &output.field)));
        let inputs = Vec::from_iter(catalog.schemas().map(get_entries));
        let mut entries = Entries::new();
        for (key, value) in inputs.iter().flatten() {
            entries.entry(key.clone()).or_insert_with(|| value.clone());
        }
        if let Some(key) = CALENDAR_KEYS.iter().find(|&&key| {
            entries.contains_key(key) && inputs.iter().any(|input| !input.contains_key(key))
        }) {
            return Err(format!("only some inputs have {key}, so their dates are in different calendars; filter them separately").into());
        }

        let first = catalog.first();
        let has_same_columns = fields
            .iter()
            .map(|field| field.name())
            .eq(first.get_names().take(first.stored_column_count));
        if !has_same_columns {
            entries.retain(|key, _| !FOREIGN_SCHEMA_KEYS.contains(&key.as_str()));
        }
        type Merge = fn(Vec<Value>, &[&FieldRef]) -> FileResult<Option<Value>>;
        for (key, merge_documents) in
            [(SPARK_SCHEMA_KEY, merge_spark_schemas as Merge), (GEO_KEY, merge_geo_metadata)]
        {
            let is_uniform = inputs.iter().all(|input| input.get(key) == inputs[0].get(key));
            let documents =
                Vec::from_iter(inputs.iter().filter_map(|input| parse_entry(input, key)));
            if !(documents.is_empty() || is_uniform && has_same_columns) {
                match merge_documents(documents, &fields)? {
                    Some(merged) => entries.insert(key.into(), Some(merged.to_string())),
                    None => entries.shift_remove(key),
                };
            }
        }

        entries
            .extend(merge_pandas_metadata(catalog).map(|pandas| (PANDAS_KEY.into(), Some(pandas))));
        let pandas = parse_entry(&entries, PANDAS_KEY).unwrap_or_default();
        let categorical =
            get_items(&pandas["columns"]).filter(|column| column["pandas_type"] == "categorical");
        let hints = layout.fields.iter().map(|output| {
            let field = output.field.clone();
            let hint = match output.physical.as_ref().map(|column| column.hint.clone()) {
                Some(ArrowHint::Field(hint)) => {
                    let is_nullable = hint.is_nullable() || field.is_nullable();
                    ArrowHint::Field(
                        Field::clone(&hint)
                            .with_name(field.name())
                            .with_nullable(is_nullable)
                            .into(),
                    )
                }
                Some(hint) => hint,
                None => ArrowHint::Field(field.clone()),
            };
            (field, hint)
        });
        let parquet = first.parquet.as_ref().filter(|_| has_same_columns);
        Ok(Self {
            is_schema_stale: entries.get(PANDAS_KEY) != inputs[0].get(PANDAS_KEY),
            hints: hints.collect(),
            original_hints: parquet
                .iter()
                .flat_map(|parquet| &parquet.columns)
                .map(|column| column.hint.clone())
                .collect(),
            categorical_columns: categorical
                .filter_map(|column| Some(column["field_name"].as_str()?.to_owned()))
                .collect(),
            entries,
        })
    }

    /// Returns whether pandas reads the column `name` as a categorical.
    pub fn is_categorical(&self, name: &String) -> bool {
        self.categorical_columns.contains(name)
    }

    /// `dictionary_sizes` has the number of dictionary values for each leaf of each column.
    pub fn into_key_values(mut self, dictionary_sizes: &[Vec<usize>]) -> FileResult<Vec<KeyValue>> {
        for ((field, hint), sizes) in self.hints.iter_mut().zip(dictionary_sizes) {
            let (field, mut sizes) =
                (if let ArrowHint::Field(hint) = hint { hint } else { field }, sizes.iter());
            let is_nested = field.data_type().is_nested();
            *field = map_leaf_fields(field, &mut |leaf| {
                let leaf = widen_keys(leaf, *sizes.next().unwrap_or(&0));
                // A nested dictionary is written in order of first occurrence. Polars lists its order in
                // metadata.
                let has_lost_order = is_nested
                    && leaf.dict_is_ordered() == Some(true)
                    && !leaf.metadata().keys().any(|key| key.starts_with("_PL_ENUM"));
                self.is_schema_stale |= has_lost_order;
                if has_lost_order {
                    Field::clone(&leaf).with_dict_is_ordered(false).into()
                } else {
                    leaf
                }
            });
        }
        if self.is_schema_stale || !self.hints.iter().map(|(_, hint)| hint).eq(&self.original_hints)
        {
            self.entries.shift_remove(ARROW_SCHEMA_META_KEY);
            let encoded = encode_hints(&self.hints, &self.entries)?;
            self.entries.insert(ARROW_SCHEMA_META_KEY.into(), Some(encoded));
        }
        Ok(self.entries.into_iter().map(|(key, value)| KeyValue::new(key, value)).collect())
    }
}

/// Encodes the embedded Arrow schema. pyarrow takes the `entries` from it, not from the footer.
fn encode_hints(hints: &[(FieldRef, ArrowHint)], entries: &Entries) -> FileResult<String> {
    let fields = hints.iter().map(|(field, hint)| match hint {
        ArrowHint::Field(hint) => Ok(hint.clone()),
        ArrowHint::Absent => Ok(field.clone()),
        ArrowHint::Int128 { is_signed: true } => Ok(with_data_type(field, DataType::Int64)),
        ArrowHint::Int128 { is_signed: false } => Ok(with_data_type(field, DataType::UInt64)),
        ArrowHint::Unsupported => {
            add_column_context(field.name(), Err(ArrowHint::UNSUPPORTED_MESSAGE.into()))
        }
    });
    let metadata = HashMap::from_iter(
        entries.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?))),
    );
    let schema = Schema::new_with_metadata(fields.collect::<FileResult<Vec<_>>>()?, metadata);

    // arrow-rs has no 128-bit integer, so the bit width of a 64-bit one is overwritten.
    let mut bytes = BASE64_STANDARD.decode(encode_arrow_schema(&schema))?;
    let message = &mut bytes[MESSAGE_PREFIX_BYTES..];
    let encoded = arrow_ipc::root_as_message(message)
        .ok()
        .and_then(|message| message.header_as_schema()?.fields());
    let offsets = encoded.into_iter().flatten().zip(hints).filter_map(|(field, (_, hint))| {
        let table = field.type_as_int().filter(|_| hint.is_unsupported())?._tab;
        Some(table.loc() + usize::from(table.vtable().get(arrow_ipc::Int::VT_BITWIDTH)))
    });
    Vec::from_iter(offsets).into_iter().for_each(|offset| message[offset] = 128);
    Ok(BASE64_STANDARD.encode(bytes))
}

/// Widens the keys of a dictionary `field` to 32 bits if they cannot address `value_count` values.
fn widen_keys(field: &FieldRef, value_count: usize) -> FieldRef {
    let DataType::Dictionary(key_type, value_type) = field.data_type() else {
        return field.clone();
    };
    let capacity = match **key_type {
        DataType::Int8 => i8::MAX as usize,
        DataType::UInt8 => u8::MAX as usize,
        DataType::Int16 => i16::MAX as usize,
        DataType::UInt16 => u16::MAX as usize,
        _ => usize::MAX,
    };
    match value_count > capacity {
        true => with_data_type(field, create_dictionary_type(DataType::clone(value_type))),
        false => field.clone(),
    }
}

fn get_entries(schema: &FileSchema) -> Entries {
    let metadata =
        schema.arrow.metadata().iter().map(|(key, value)| (key.clone(), Some(value.clone())));
    match &schema.parquet {
        Some(parquet) => parquet
            .key_values
            .iter()
            .map(|entry| (entry.key.clone(), entry.value.clone()))
            .collect(),
        None => metadata.collect(),
    }
}

fn parse_entry(entries: &Entries, key: &str) -> Option<Value> {
    serde_json::from_str(entries.get(key)?.as_ref()?).ok().filter(Value::is_object)
}

fn get_items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// Lists exactly `fields`. If the Spark type of one is unknown, Spark infers the entire schema.
fn merge_spark_schemas(documents: Vec<Value>, fields: &[&FieldRef]) -> FileResult<Option<Value>> {
    let input_fields = documents.iter().rev().flat_map(|document| get_items(&document["fields"]));
    let fields_by_name =
        IndexMap::<_, _>::from_iter(input_fields.map(|field| (field["name"].as_str(), field)));
    let spark_fields = fields.iter().map(|field| {
        let spark_type = match field.data_type() {
            _ if let Some(&spark_field) = fields_by_name.get(&Some(field.name().as_str())) => {
                return Some(spark_field.clone());
            }
            DataType::Utf8 => json!("string"),
            DataType::Int64 => json!("long"),
            DataType::List(item) if item.data_type() == &DataType::Utf8 => {
                json!({"type": "array", "elementType": "string", "containsNull": true})
            }
            _ => return None,
        };
        Some(json!({"name": field.name(), "type": spark_type, "nullable": true, "metadata": {}}))
    });
    Ok(spark_fields
        .collect::<Option<Vec<_>>>()
        .map(|fields| json!({"type": "struct", "fields": fields})))
}

/// Lists the geometry columns among `fields`, without the bounds and types that differ by file.
fn merge_geo_metadata(documents: Vec<Value>, fields: &[&FieldRef]) -> FileResult<Option<Value>> {
    let mut columns = serde_json::Map::new();
    for name in fields.iter().map(|field| field.name()) {
        let mut descriptions =
            documents.iter().filter_map(|document| document["columns"][name].as_object());
        let Some(mut merged) = descriptions.next().cloned() else { continue };
        for description in descriptions {
            if description.get("crs") != merged.get("crs") {
                return add_column_context(
                    name,
                    Err("the inputs have different coordinate reference systems".into()),
                );
            }
            merged.retain(|key, value| key != "bbox" || description.get(key) == Some(value));
            if description.get("geometry_types") != merged.get("geometry_types") {
                merged.insert("geometry_types".into(), json!([]));
            }
        }
        columns.insert(name.clone(), merged.into());
    }
    let (mut merged, Some(first_name)) = (documents[0].clone(), columns.keys().next()) else {
        return Ok(None);
    };
    if merged["primary_column"].as_str().is_none_or(|name| !columns.contains_key(name)) {
        merged["primary_column"] = json!(first_name);
    }
    merged["columns"] = columns.into();
    Ok(Some(merged))
}
