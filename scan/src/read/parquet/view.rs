//! Chooses the leaves of a Parquet file to read, and the Arrow types to read them in.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, FieldRef, Schema, SchemaRef};
use fletchgen_runtime::Subject;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::{
    FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema,
};
use parquet::basic::{ConvertedType, Encoding};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, RowGroupMetaData,
};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, TypePtr};

use super::opaque::{decode_opaque, get_leaf_type};
use crate::FileResult;
use crate::batch::{Column, get_columns};
use crate::error::add_column_context;
use crate::panics::catch_decoder_panic;
use crate::parquet_types::{
    ParquetSchema, create_descriptor, is_opaque, to_decodable_type, to_physical_type,
};
use crate::read::RowColumn;
use crate::schema::ColumnPath;
use crate::types::{
    count_leaves, create_dictionary_type, get_children, get_plain_type, is_byte_array,
    is_byte_array_dictionary, map_leaf_fields, map_leaves, with_array, with_data_type,
};

/// Spark writes this key, and has timestamps in microseconds.
const SPARK_VERSION_KEY: &str = "org.apache.spark.version";

/// The schemas of an open file.
pub(super) struct FileTypes {
    pub metadata: Arc<ParquetMetaData>,
    /// The Arrow schema that is exposed to users.
    pub logical: SchemaRef,
    /// The Parquet schema under which arrow-rs decodes exactly, and its Arrow schema.
    decodable: (Arc<SchemaDescriptor>, SchemaRef),
    /// The index of the first leaf of each top-level column, followed by the number of leaves.
    first_leaf_indices: Vec<usize>,
    /// For each opaque leaf, its type in `logical`.
    opaque_types: Vec<Option<DataType>>,
}

/// Some leaves of a file, and the types in which to read them.
pub(super) struct View {
    pub metadata: Arc<ParquetMetaData>,
    pub levels: FieldLevels,
    /// The indices of the leaves to read.
    pub leaves: Vec<usize>,
    /// For each of `leaves`, the type to decode it to if it is opaque.
    opaque_types: Vec<Option<DataType>>,
}

impl FileTypes {
    pub fn new(metadata: Arc<ParquetMetaData>, schema: &ParquetSchema) -> FileResult<Self> {
        let original = metadata.file_metadata().schema_descr_ptr();
        let mut logical = schema.derive_arrow_schema(&original)?;
        let mut first_leaf_indices = vec![0];
        for field in logical.fields() {
            first_leaf_indices
                .push(first_leaf_indices[first_leaf_indices.len() - 1] + count_leaves(field));
        }
        if first_leaf_indices.last() != Some(&original.num_columns()) {
            return Err("the Arrow schema is incompatible with the Parquet schema".into());
        }
        let (mut decodable, mut opaque_types) =
            ((original.clone(), logical.clone()), vec![None; original.num_columns()]);
        let is_enum = |leaf: &ColumnDescriptor| leaf.converted_type() == ConvertedType::ENUM;
        if original.columns().iter().any(|leaf| is_opaque(leaf.self_type()) || is_enum(leaf)) {
            let types = original.root_schema().get_fields().iter().map(to_decodable_type);
            let descriptor = create_descriptor(types.collect::<FileResult<_>>()?)?;
            decodable = (descriptor.clone(), schema.derive_arrow_schema(&descriptor)?);

            let is_from_spark =
                schema.key_values.iter().any(|entry| entry.key == SPARK_VERSION_KEY);
            let mut leaves = original.columns().iter().zip(&mut opaque_types);
            let mut convert_field = |field: &FieldRef| {
                let (leaf, opaque_type) = leaves.next().expect("both schemas have the same leaves");
                let data_type = if is_enum(leaf) {
                    DataType::Utf8
                } else {
                    get_leaf_type(leaf, field, is_from_spark)
                };
                *opaque_type = is_opaque(leaf.self_type()).then(|| data_type.clone());
                with_data_type(field, data_type)
            };
            let fields = Vec::from_iter(
                logical.fields().iter().map(|field| map_leaf_fields(field, &mut convert_field)),
            );
            logical = Schema::new_with_metadata(fields, logical.metadata().clone()).into();
        }
        Ok(Self { metadata, logical, decodable, first_leaf_indices, opaque_types })
    }

    /// Returns the view of the matched columns. With `allows_any_layout`, strings are read in the
    /// cheapest layout: a dictionary is matched once, and views copy no page.
    pub fn create_matched_view(
        &self,
        paths: &[ColumnPath],
        allows_any_layout: bool,
    ) -> FileResult<View> {
        let mut leaves =
            Vec::from_iter(paths.iter().flat_map(|path| self.get_leaves(&path.indices)));
        leaves.sort_unstable();
        leaves.dedup();
        let mut fields = self.decodable.1.fields().to_vec();
        for path in paths.iter().filter(|_| allows_any_layout) {
            let mut leaf_indices = self.get_leaves(&path.indices[..1]);
            fields[path.root_index()] = map_leaf_fields(&fields[path.root_index()], &mut |field| {
                let leaf_index = leaf_indices.next().filter(|index| leaves.contains(index));
                let Some((leaf_index, Ok(subject))) = leaf_index.map(|index| {
                    (index, fletchgen_runtime::column::get_subject("", field.data_type()))
                }) else {
                    return field.clone();
                };
                // An extension type, such as JSON, does not allow a dictionary.
                with_data_type(
                    field,
                    match subject {
                        _ if self.is_dictionary_encoded(leaf_index)
                            && field.extension_type_name().is_none() =>
                        {
                            create_dictionary_type(get_plain_type(subject))
                        }
                        Subject::Text => DataType::Utf8View,
                        Subject::Binary => DataType::BinaryView,
                    },
                )
            });
        }
        let opaque_types = leaves.iter().map(|&index| self.opaque_types[index].clone()).collect();
        self.create_view(self.decodable.0.clone(), fields, leaves, opaque_types)
    }

    /// Returns the view of the top-level `columns` to write.
    pub fn create_row_view(&self, columns: &[RowColumn]) -> FileResult<View> {
        let (mut descriptor, mut fields) =
            (self.decodable.0.clone(), self.decodable.1.fields().to_vec());
        let physical_indices = Vec::from_iter(
            columns.iter().filter(|column| column.is_physical).map(|column| column.index),
        );
        if !physical_indices.is_empty() {
            let mut types: Vec<TypePtr> = descriptor.root_schema().get_fields().to_vec();
            for &index in &physical_indices {
                types[index] = to_physical_type(&types[index])?;
            }
            descriptor = create_descriptor(types)?;
            let physical = catch_decoder_panic(|| parquet_to_arrow_schema(&descriptor, None))??;
            for index in physical_indices {
                // The Parquet writer encodes a dictionary faster than its strings.
                let field = &physical.fields()[index];
                let is_dictionary = is_byte_array_dictionary(fields[index].data_type())
                    || is_byte_array(field.data_type())
                        && self.is_dictionary_encoded(self.first_leaf_indices[index]);
                fields[index] = match is_dictionary {
                    true => with_data_type(field, create_dictionary_type(DataType::Binary)),
                    false => field.clone(),
                };
            }
        }
        let leaves = columns.iter().flat_map(|column| {
            self.get_leaves(&[column.index]).map(|leaf_index| {
                (leaf_index, self.opaque_types[leaf_index].clone().filter(|_| !column.is_physical))
            })
        });
        let (leaves, opaque_types) = leaves.unzip();
        self.create_view(descriptor, fields, leaves, opaque_types)
    }

    fn create_view(
        &self,
        descriptor: Arc<SchemaDescriptor>,
        fields: Vec<FieldRef>,
        leaves: Vec<usize>,
        opaque_types: Vec<Option<DataType>>,
    ) -> FileResult<View> {
        let (mut metadata, mask) =
            (self.metadata.clone(), ProjectionMask::leaves(&descriptor, leaves.iter().copied()));
        let file = self.metadata.file_metadata();
        if !Arc::ptr_eq(&descriptor, &file.schema_descr_ptr()) {
            let file =
                FileMetaData::new(file.version(), file.num_rows(), None, None, descriptor, None);
            metadata = ParquetMetaData::new(file, self.metadata.row_groups().to_vec()).into();
        }
        let schema = SchemaRef::from(Schema::new(fields));
        let levels = catch_decoder_panic(|| {
            // The levels take the types as hints, so this checks that each of them applies.
            ArrowReaderMetadata::try_new(
                metadata.clone(),
                ArrowReaderOptions::new().with_schema(schema.clone()),
            )?;
            parquet_to_arrow_field_levels(
                metadata.file_metadata().schema_descr(),
                mask,
                Some(schema.fields()),
            )
        })??;
        Ok(View { metadata, levels, leaves, opaque_types })
    }

    /// Returns the leaves of the column at `path`, which is as in [`ColumnPath::indices`].
    pub fn get_leaves(&self, path: &[usize]) -> Range<usize> {
        let (mut field, mut start) =
            (&self.logical.fields()[path[0]], self.first_leaf_indices[path[0]]);
        for &index in &path[1..] {
            let children = get_children(field.data_type()).unwrap_or_default();
            start += children[..index].iter().map(count_leaves).sum::<usize>();
            field = &children[index];
        }
        start..start + count_leaves(field)
    }

    pub fn is_dictionary_encoded(&self, leaf_index: usize) -> bool {
        self.metadata
            .row_groups()
            .iter()
            .all(|group| has_only_dictionary_pages(group.column(leaf_index)))
    }
}

impl View {
    pub fn get_chunks<'a>(
        &self,
        group: &'a RowGroupMetaData,
    ) -> impl Iterator<Item = &'a ColumnChunkMetaData> {
        self.leaves.iter().map(|&leaf_index| group.column(leaf_index))
    }

    /// Returns the columns of a `table` that was read with this view, with opaque leaves decoded.
    pub fn decode_columns(&self, table: &RecordBatch, as_text: bool) -> FileResult<Vec<Column>> {
        if self.opaque_types.iter().all(Option::is_none) {
            return Ok(get_columns(table).collect());
        }
        let mut opaque_types = self.opaque_types.iter();
        let mut decode_leaf = |(field, array): Column| match opaque_types.next() {
            Some(Some(data_type)) => {
                Ok(with_array(&field, decode_opaque(&array, data_type, as_text)?))
            }
            _ => Ok((field, array)),
        };
        get_columns(table)
            .map(|column| {
                add_column_context(column.0.clone().name(), map_leaves(column, &mut decode_leaf))
            })
            .collect()
    }
}

/// Some writers do not list the encodings of their pages. A PLAIN string takes at least 4 bytes,
/// so a smaller chunk must be dictionary-encoded.
pub(super) fn has_only_dictionary_pages(chunk: &ColumnChunkMetaData) -> bool {
    let is_dictionary =
        |encoding| matches!(encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY);
    match chunk.page_encoding_stats_mask() {
        Some(pages) => pages.encodings().map(is_dictionary).eq([true]),
        None => {
            let is_small =
                chunk.uncompressed_size() / (size_of::<u32>() as i64) < chunk.num_values();
            is_small && chunk.encodings().any(is_dictionary)
        }
    }
}
