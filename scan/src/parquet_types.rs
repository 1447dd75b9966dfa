//! A Parquet file's own schema, which has more type information than the Arrow schema derived from
//! it.
//!
//! arrow-rs loses information in INT96, INTERVAL and several logical types. Between Parquet files a
//! column is therefore copied in its *physical* form, with every annotation removed, and is written
//! under its original type.

use std::sync::Arc;

use arrow_schema::{Field, FieldRef, Schema, SchemaRef};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as PhysicalType};
use parquet::file::metadata::{KeyValue, ParquetMetaData};
use parquet::schema::types::{BasicTypeInfo, SchemaDescriptor, Type, TypePtr};

use crate::FileResult;
use crate::panics::catch_decoder_panic;

/// The size of an INT96 or an INTERVAL value.
pub(crate) const OPAQUE_VALUE_BYTES: i32 = 12;

#[derive(PartialEq)]
pub(crate) struct ParquetSchema {
    pub columns: Vec<ParquetColumn>,
    pub key_values: Vec<KeyValue>,
}

/// A top-level column.
#[derive(Clone, PartialEq)]
pub(crate) struct ParquetColumn {
    pub parquet_type: TypePtr,
    pub hint: ArrowHint,
    pub is_all_null: bool,
}

/// A column's entry in the Arrow schema that Arrow-based writers embed in a Parquet file.
#[derive(Clone, PartialEq)]
pub(crate) enum ArrowHint {
    Absent,
    Field(FieldRef),
    /// Polars' 128-bit integer, which is outside the Arrow specification.
    Int128 {
        is_signed: bool,
    },
    /// Any other type that arrow-rs cannot parse.
    Unsupported,
}

impl ArrowHint {
    pub const UNSUPPORTED_MESSAGE: &str = "its type is outside the Arrow specification, and can only be copied between Parquet files \
         with the same columns; exclude it with --select";

    /// Returns whether the column's values cannot be decoded.
    pub fn is_unsupported(&self) -> bool {
        matches!(self, Self::Int128 { .. } | Self::Unsupported)
    }

    fn decode(field: arrow_ipc::Field) -> Self {
        match field.type_as_int() {
            Some(integer) if integer.bitWidth() == 128 => {
                Self::Int128 { is_signed: integer.is_signed() }
            }
            _ => catch_decoder_panic(|| Self::Field(Field::from(field).into()))
                .unwrap_or(Self::Unsupported),
        }
    }
}

impl ParquetSchema {
    pub fn new(metadata: &ParquetMetaData) -> Self {
        let descriptor = metadata.file_metadata().schema_descr();
        let key_values = metadata.file_metadata().key_value_metadata().cloned().unwrap_or_default();
        let types = descriptor.root_schema().get_fields();
        let hints = decode_hints(&key_values, types);
        let hints = hints.unwrap_or_else(|| vec![ArrowHint::Absent; types.len()]);
        let mut columns = Vec::from_iter(types.iter().zip(hints).map(|(parquet_type, hint)| {
            ParquetColumn { parquet_type: parquet_type.clone(), hint, is_all_null: false }
        }));
        for (leaf_index, column) in descriptor.columns().iter().enumerate() {
            if column.path().parts().len() == 1 && column.max_rep_level() == 0 {
                let mut groups = metadata.row_groups().iter();
                let root_index = descriptor.get_column_root_idx(leaf_index);
                columns[root_index].is_all_null = groups.all(|group| {
                    let statistics = group.column(leaf_index).statistics();
                    let null_count = statistics.and_then(|statistics| statistics.null_count_opt());
                    group.num_rows() == 0 || null_count == Some(group.num_rows() as u64)
                });
            }
        }
        Self { columns, key_values }
    }

    /// Returns the Arrow schema of `descriptor`, which has this file's columns, with the embedded
    /// Arrow schema applied.
    pub fn derive_arrow_schema(&self, descriptor: &SchemaDescriptor) -> FileResult<SchemaRef> {
        let mut key_values = self.key_values.clone();
        if self.columns.iter().any(|column| !matches!(column.hint, ArrowHint::Field(_))) {
            key_values.retain(|entry| entry.key != ARROW_SCHEMA_META_KEY);
        }
        let mut schema =
            catch_decoder_panic(|| parquet_to_arrow_schema(descriptor, Some(&key_values)))??;
        if schema.fields().len() != self.columns.len() {
            return Err("schema has a group with no fields, which is not supported".into());
        }
        if self.columns.iter().any(|column| column.hint.is_unsupported()) {
            let hints = self.columns.iter().zip(schema.fields()).map(|(column, field)| {
                if let ArrowHint::Field(hint) = &column.hint { hint } else { field }.clone()
            });
            let encoded = parquet::arrow::encode_arrow_schema(&Schema::new(Vec::from_iter(hints)));
            key_values.push(KeyValue::new(ARROW_SCHEMA_META_KEY.into(), encoded));
            schema =
                catch_decoder_panic(|| parquet_to_arrow_schema(descriptor, Some(&key_values)))??;
        }
        Ok(schema.into())
    }
}

/// Decodes the embedded Arrow schema. Like pyarrow, this ignores one that is stale or malformed.
fn decode_hints(key_values: &[KeyValue], types: &[TypePtr]) -> Option<Vec<ArrowHint>> {
    let entry = key_values.iter().find(|entry| entry.key == ARROW_SCHEMA_META_KEY)?;
    let bytes = BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?;
    let message = match &bytes[..] {
        [0xFF, 0xFF, 0xFF, 0xFF, _, _, _, _, message @ ..] => message,
        message => message,
    };
    let fields = arrow_ipc::root_as_message(message).ok()?.header_as_schema()?.fields()?;
    let names = fields.iter().map(|field| field.name().unwrap_or_default());
    let is_current = names.eq(types.iter().map(|parquet_type| parquet_type.name()));
    is_current.then(|| fields.iter().map(ArrowHint::decode).collect())
}

pub(crate) fn create_descriptor(columns: Vec<TypePtr>) -> FileResult<Arc<SchemaDescriptor>> {
    let root = Type::group_type_builder("schema").with_fields(columns).build()?;
    Ok(Arc::new(SchemaDescriptor::new(root.into())))
}

/// Returns whether `leaf` is an INT96 or an INTERVAL, which are read as 12 bytes.
pub(crate) fn is_opaque(leaf: &Type) -> bool {
    leaf.get_physical_type() == PhysicalType::INT96
        || leaf.get_basic_info().converted_type() == ConvertedType::INTERVAL
}

pub(crate) fn has_opaque_leaf(node: &Type) -> bool {
    match node.is_group() {
        true => node.get_fields().iter().any(|child| has_opaque_leaf(child)),
        false => is_opaque(node),
    }
}

/// The properties of a node that [`rebuild_node`] sets.
struct NodeProperties {
    name: String,
    repetition: Repetition,
    converted_type: ConvertedType,
    logical_type: Option<LogicalType>,
    int96_as_bytes: bool,
}

impl NodeProperties {
    fn from_info(info: &BasicTypeInfo) -> Self {
        Self {
            name: info.name().to_owned(),
            repetition: info.repetition(),
            converted_type: info.converted_type(),
            logical_type: info.logical_type_ref().cloned(),
            int96_as_bytes: false,
        }
    }

    fn remove_annotations(&mut self) {
        (self.converted_type, self.logical_type) = (ConvertedType::NONE, None);
    }
}

/// Rebuilds the tree of `node`, with the changes that `edit_node` makes to each node's properties.
fn edit_tree(
    node: &TypePtr,
    edit_node: &dyn Fn(&Type, &mut NodeProperties),
) -> FileResult<TypePtr> {
    let mut properties = NodeProperties::from_info(node.get_basic_info());
    edit_node(node, &mut properties);
    let children = if node.is_group() { node.get_fields() } else { &[] };
    let children = children.iter().map(|child| edit_tree(child, edit_node));
    rebuild_node(node, properties, children.collect::<FileResult<_>>()?)
}

fn rebuild_node(
    node: &Type,
    properties: NodeProperties,
    children: Vec<TypePtr>,
) -> FileResult<TypePtr> {
    let NodeProperties { name, repetition, converted_type, logical_type, int96_as_bytes } =
        properties;
    let info = node.get_basic_info();
    let id = info.has_id().then(|| info.id());
    let &Type::PrimitiveType { physical_type, type_length, scale, precision, .. } = node else {
        let builder = Type::group_type_builder(&name).with_repetition(repetition);
        let builder = builder.with_converted_type(converted_type).with_logical_type(logical_type);
        return Ok(builder.with_id(id).with_fields(children).build()?.into());
    };
    // The PLAIN and dictionary encodings of INT96 are those of a 12-byte array.
    let (physical_type, type_length) = match physical_type {
        PhysicalType::INT96 if int96_as_bytes => {
            (PhysicalType::FIXED_LEN_BYTE_ARRAY, OPAQUE_VALUE_BYTES)
        }
        _ => (physical_type, type_length),
    };
    let builder = Type::primitive_type_builder(&name, physical_type)
        .with_repetition(repetition)
        .with_converted_type(converted_type)
        .with_logical_type(logical_type)
        .with_length(type_length)
        .with_precision(precision)
        .with_scale(scale);
    Ok(builder.with_id(id).build()?.into())
}

/// Returns the type under which `column` is read in physical form. Its levels stay the same.
pub(crate) fn to_physical_type(column: &TypePtr) -> FileResult<TypePtr> {
    edit_tree(column, &|_, properties| {
        properties.remove_annotations();
        properties.int96_as_bytes = true;
    })
}

/// Returns the type under which `column` is read as Arrow values: an opaque leaf is 12 bytes, and
/// an ENUM is a string.
pub(crate) fn to_decodable_type(column: &TypePtr) -> FileResult<TypePtr> {
    edit_tree(column, &|node, properties| {
        if node.is_primitive() && is_opaque(node) {
            properties.remove_annotations();
            properties.int96_as_bytes = true;
        } else if properties.converted_type == ConvertedType::ENUM {
            (properties.converted_type, properties.logical_type) = (ConvertedType::UTF8, None);
        }
    })
}

/// Returns the type for which the pages of `column` are encoded: arrow-rs cannot encode INT96.
pub(crate) fn to_encodable_type(column: &TypePtr) -> FileResult<TypePtr> {
    edit_tree(column, &|_, properties| properties.int96_as_bytes = true)
}

/// Returns the type under which an output file stores `column` as `name`.
pub(crate) fn to_output_type(
    column: &TypePtr,
    name: &str,
    is_nullable: bool,
) -> FileResult<TypePtr> {
    edit_tree(column, &|node, properties| {
        if std::ptr::eq(node, &**column) {
            properties.name = name.to_owned();
            if is_nullable && properties.repetition == Repetition::REQUIRED {
                properties.repetition = Repetition::OPTIONAL;
            }
        }
        if let Some(LogicalType::_Unknown { .. }) = properties.logical_type {
            log::warn!("column {name:?} is written without its unknown logical type");
            properties.remove_annotations();
        }
    })
}

/// Returns a logical type within `node` that Arrow values do not retain.
pub(crate) fn find_type_without_arrow_form(node: &Type) -> Option<&LogicalType> {
    use LogicalType::{Bson, Geography, Geometry, Variant};
    let node_type = node.get_basic_info().logical_type_ref().filter(|logical_type| {
        matches!(logical_type, Bson | Geography(_) | Geometry(_) | Variant(_))
    });
    let mut children = if node.is_group() { node.get_fields() } else { &[] }.iter();
    node_type.or_else(|| children.find_map(|child| find_type_without_arrow_form(child)))
}

pub(crate) fn is_repeated(node: &Type) -> bool {
    node.get_basic_info().repetition() == Repetition::REPEATED
}

/// Returns whether values in the physical form of one column are valid under the other's type.
/// Top-level nullability, field IDs and the names inside lists and maps may differ.
pub(crate) fn has_same_physical_form(first: &Type, second: &Type) -> bool {
    is_repeated(first) == is_repeated(second) && has_same_subtree(first, second, 0)
}

/// Names are ignored in the top `unnamed_level_count` levels below `first` and `second`.
fn has_same_subtree(first: &Type, second: &Type, unnamed_level_count: usize) -> bool {
    let (first_info, second_info) = (first.get_basic_info(), second.get_basic_info());
    // Writers state a type as a converted type, as a logical type, or as both.
    let has_same_annotation = first_info.converted_type() == second_info.converted_type()
        && match (first_info.logical_type_ref(), second_info.logical_type_ref()) {
            (Some(first), Some(second)) => first == second,
            (Some(only), None) | (None, Some(only)) => {
                first_info.converted_type() != ConvertedType::NONE
                    && !matches!(only, LogicalType::Time(_) | LogicalType::Timestamp(_))
            }
            (None, None) => true,
        };
    if !has_same_annotation || first.is_group() != second.is_group() {
        return false;
    }
    if first.is_primitive() {
        return get_storage(first) == get_storage(second);
    }
    let unnamed_level_count = match first_info.converted_type() {
        ConvertedType::LIST | ConvertedType::MAP => 2,
        _ => unnamed_level_count,
    };
    let (first, second) = (first.get_fields(), second.get_fields());
    first.len() == second.len()
        && first.iter().zip(second).all(|(first_child, second_child)| {
            (unnamed_level_count > 0 && first.len() == 1
                || first_child.name() == second_child.name())
                && first_child.get_basic_info().repetition()
                    == second_child.get_basic_info().repetition()
                && has_same_subtree(
                    first_child,
                    second_child,
                    unnamed_level_count.saturating_sub(1),
                )
        })
}

/// Returns a leaf's physical type, with the length, precision and scale that apply to it.
fn get_storage(leaf: &Type) -> Option<impl PartialEq + use<>> {
    let &Type::PrimitiveType { physical_type, type_length, scale, precision, .. } = leaf else {
        return None;
    };
    let has_length = physical_type == PhysicalType::FIXED_LEN_BYTE_ARRAY;
    let is_decimal = leaf.get_basic_info().converted_type() == ConvertedType::DECIMAL;
    Some((
        physical_type,
        has_length.then_some(type_length),
        is_decimal.then_some((precision, scale)),
    ))
}
