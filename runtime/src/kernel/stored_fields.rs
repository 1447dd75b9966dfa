//! Serializes Arrow fields for a manifest. Types are stored as format strings of the C data
//! interface, which are stable.

use std::collections::BTreeMap;

use arrow_schema::ffi::{FFI_ArrowSchema, Flags};
use arrow_schema::{ArrowError, Field, Fields};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
struct StoredField {
    name: String,
    format: String,
    nullable: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    ordered: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    metadata: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    children: Vec<StoredField>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dictionary: Option<Box<StoredField>>,
}

impl StoredField {
    fn from_ffi_schema(schema: &FFI_ArrowSchema) -> Result<Self, ArrowError> {
        Ok(Self {
            name: schema.name().unwrap_or_default().into(),
            format: schema.format().into(),
            nullable: schema.nullable(),
            ordered: schema.dictionary_ordered(),
            metadata: schema.metadata()?.into_iter().collect(),
            children: schema.children().map(Self::from_ffi_schema).collect::<Result<_, _>>()?,
            dictionary: schema.dictionary().map(Self::from_ffi_schema).transpose()?.map(Box::new),
        })
    }

    fn to_ffi_schema(&self) -> Result<FFI_ArrowSchema, ArrowError> {
        let children = self.children.iter().map(Self::to_ffi_schema).collect::<Result<_, _>>()?;
        let dictionary = self.dictionary.as_deref().map(Self::to_ffi_schema).transpose()?;
        let mut flags = Flags::empty();
        flags.set(Flags::NULLABLE, self.nullable);
        flags.set(Flags::DICTIONARY_ORDERED, self.ordered);
        let schema = FFI_ArrowSchema::try_new(&self.format, children, dictionary)?;
        let schema = schema.with_name(&self.name)?.with_flags(flags)?;
        // SAFETY: `schema` was created above by arrow-rs, not imported from another producer.
        unsafe { schema.with_metadata(&self.metadata) }
    }
}

pub(crate) fn serialize<S: Serializer>(fields: &Fields, serializer: S) -> Result<S::Ok, S::Error> {
    let stored = fields.iter().map(|field| StoredField::from_ffi_schema(&field.try_into()?));
    stored.collect::<Result<Vec<_>, _>>().map_err(serde::ser::Error::custom)?.serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Fields, D::Error> {
    let stored = Vec::<StoredField>::deserialize(deserializer)?;
    let fields = stored.iter().map(|field| Field::try_from(&field.to_ffi_schema()?));
    fields.collect::<Result<_, _>>().map_err(serde::de::Error::custom)
}
