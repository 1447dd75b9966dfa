//! Encodes one top-level column of a row group.

use std::collections::HashSet;
use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, new_null_array};
use arrow_schema::{DataType, FieldRef, Schema};
use parquet::arrow::arrow_writer::{ArrowColumnWriter, compute_leaves};
use parquet::arrow::{ArrowSchemaConverter, parquet_to_arrow_schema};
use parquet::basic::Type as PhysicalType;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::SerializedRowGroupWriter;
use parquet::schema::types::{ColumnDescPtr, TypePtr};

use super::dictionary::DictionaryWriter;
use crate::FileResult;
use crate::batch::Column;
use crate::parquet_types::{create_descriptor, to_output_type, to_physical_type};
use crate::types::{
    cast_exact, count_leaves, is_byte_array_dictionary, map_leaf_fields, map_leaves, with_data_type,
};
use crate::write::schema::OutputField;

/// A dictionary with this many values needs 32-bit keys.
const MAX_DISTINCT_COUNT: usize = 1 << 16;

pub(super) struct ColumnWriter {
    pub parquet_type: TypePtr,
    /// The field of the arrays that are encoded, apart from their layout.
    pub encoded_field: FieldRef,
    /// One writer per leaf, for the current row group.
    leaves: Vec<ArrowColumnWriter>,
    /// Replaces `leaves` for a column whose Arrow type is a dictionary.
    dictionary: Option<DictionaryWriter>,
    /// The distinct values of each leaf that is a nested dictionary, up to `MAX_DISTINCT_COUNT`.
    nested_values: Vec<Option<HashSet<Vec<u8>>>>,
}

impl ColumnWriter {
    pub fn new(output: &OutputField, is_categorical: bool) -> FileResult<Self> {
        let field = &output.field;
        let (parquet_type, encoded_field) = match &output.physical {
            Some(column) => {
                let parquet_type =
                    to_output_type(&column.parquet_type, field.name(), field.is_nullable())?;
                let physical = create_descriptor(vec![to_physical_type(&parquet_type)?])?;
                (parquet_type, parquet_to_arrow_schema(&physical, None)?.fields()[0].clone())
            }
            None => {
                let descriptor =
                    ArrowSchemaConverter::new().convert(&Schema::new([field.clone()]))?;
                (descriptor.root_schema().get_fields()[0].clone(), field.clone())
            }
        };
        let retains_unused_values = is_categorical || field.dict_is_ordered() == Some(true);
        let dictionary = is_byte_array_dictionary(field.data_type())
            .then(|| DictionaryWriter::new(retains_unused_values));
        let mut nested_values = Vec::new();
        map_leaf_fields(field, &mut |leaf| {
            let has_narrow_keys = matches!(leaf.data_type(), DataType::Dictionary(keys, _) if keys.primitive_width() < Some(4));
            let is_counted = dictionary.is_none()
                && has_narrow_keys
                && is_byte_array_dictionary(leaf.data_type());
            nested_values.push(is_counted.then(HashSet::new));
            leaf.clone()
        });
        Ok(Self { parquet_type, encoded_field, leaves: Vec::new(), dictionary, nested_values })
    }

    pub fn start_row_group(&mut self, leaves: &mut impl Iterator<Item = ArrowColumnWriter>) {
        self.leaves = leaves.take(count_leaves(&self.encoded_field)).collect();
    }

    pub fn write(&mut self, array: &ArrayRef) -> FileResult<()> {
        let array = match array.data_type().is_null() {
            true => &new_null_array(self.encoded_field.data_type(), array.len()),
            false => array,
        };
        if let Some(dictionary) = &mut self.dictionary {
            return dictionary.write(array);
        }
        if self.nested_values.iter().any(Option::is_some) {
            self.record_nested_values(array)?;
        }
        let leaves =
            compute_leaves(&with_data_type(&self.encoded_field, array.data_type().clone()), array)?;
        Ok(self.leaves.iter_mut().zip(leaves).try_for_each(|(writer, leaf)| writer.write(&leaf))?)
    }

    fn record_nested_values(&mut self, array: &ArrayRef) -> FileResult<()> {
        let mut sets = self.nested_values.iter_mut();
        let mut record_leaf = |column: Column| {
            if let Some(Some(set)) = sets.next() {
                for value in
                    cast_exact(&column.1, &DataType::Binary)?.as_binary::<i32>().iter().flatten()
                {
                    if set.len() < MAX_DISTINCT_COUNT && !set.contains(value) {
                        set.insert(value.to_vec());
                    }
                }
            }
            Ok(column)
        };
        map_leaves((self.encoded_field.clone(), array.clone()), &mut record_leaf).map(drop)
    }

    pub fn estimate_size(&self) -> usize {
        let leaf_sizes = self.leaves.iter().map(ArrowColumnWriter::get_estimated_total_bytes);
        leaf_sizes.chain(self.dictionary.as_ref().map(DictionaryWriter::estimate_size)).sum()
    }

    /// Returns, for each leaf that is a dictionary, the number of values that its keys must
    /// address.
    pub fn get_dictionary_sizes(&self) -> Vec<usize> {
        match &self.dictionary {
            Some(dictionary) => vec![dictionary.get_total_value_count()],
            None => {
                self.nested_values.iter().map(|set| set.as_ref().map_or(0, HashSet::len)).collect()
            }
        }
    }

    /// Appends the column's chunks to `group`, and consumes one of `descriptors` for each.
    pub fn end_row_group<W: Write + Send>(
        &mut self,
        group: &mut SerializedRowGroupWriter<W>,
        descriptors: &mut impl Iterator<Item = ColumnDescPtr>,
    ) -> FileResult<()> {
        for (leaf, descriptor) in self.leaves.drain(..).zip(descriptors) {
            if let Some(dictionary) = &mut self.dictionary {
                let (pages, close_result) = dictionary.close(descriptor)?;
                group.append_column(&pages, close_result)?;
                continue;
            }
            let mut chunk = leaf.close()?;
            if descriptor.physical_type() == PhysicalType::INT96 {
                chunk.close_mut().metadata =
                    replace_descriptor(&chunk.close().metadata, descriptor)?;
            }
            chunk.append_to_row_group(group)?;
        }
        Ok(())
    }
}

/// Returns the metadata of a chunk that has no statistics, under another `descriptor`.
fn replace_descriptor(
    chunk: &ColumnChunkMetaData,
    descriptor: ColumnDescPtr,
) -> FileResult<ColumnChunkMetaData> {
    let builder = ColumnChunkMetaData::builder(descriptor)
        .set_compression_codec(chunk.compression_codec())
        .set_encodings_mask(*chunk.encodings_mask())
        .set_total_compressed_size(chunk.compressed_size())
        .set_total_uncompressed_size(chunk.uncompressed_size())
        .set_num_values(chunk.num_values())
        .set_data_page_offset(chunk.data_page_offset())
        .set_dictionary_page_offset(chunk.dictionary_page_offset());
    Ok(builder.build()?)
}
