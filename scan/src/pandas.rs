//! The schema metadata from which pandas restores a frame's index and dtypes.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::catalog::Catalog;
use crate::range_index::{PANDAS_KEY, RangeIndex};
use crate::schema::FileSchema;

/// Returns the metadata for a selection of the rows of `catalog`, or `None` if the first pandas
/// metadata in `catalog` already has the correct types and labels.
pub(crate) fn merge_pandas_metadata(catalog: &Catalog) -> Option<String> {
    let parse_metadata = |schema: &FileSchema| {
        serde_json::from_str(schema.arrow.metadata().get(PANDAS_KEY)?).ok().filter(Value::is_object)
    };
    let documents = Vec::from_iter(
        catalog.schemas().filter_map(|schema| Some((schema, parse_metadata(schema)?))),
    );
    let (first_schema, original) = documents.first()?;

    // A column is described by the first file that has values in it. Partition values are text,
    // whatever type the frame had.
    let mut columns = IndexMap::new();
    for (schema, document) in &documents {
        for column in document["columns"].as_array().into_iter().flatten() {
            let Some(name) = column["field_name"].as_str().or(column["name"].as_str()) else {
                continue;
            };
            let path = schema.get_occurrence(name, 0);
            if path.as_ref().is_none_or(|path| schema.is_stored(path)) {
                let has_values = path.is_some_and(|path| !schema.is_all_null(&path));
                let entry = columns.entry(name).or_insert((has_values, column));
                if has_values && !entry.0 {
                    *entry = (has_values, column);
                }
            }
        }
    }
    let has_values_elsewhere = |name| {
        catalog.schemas().any(|schema| {
            schema.get_occurrence(name, 0).is_some_and(|path| !schema.is_all_null(&path))
        })
    };
    columns.retain(|name, (has_values, _)| *has_values || !has_values_elsewhere(name));
    let mut columns = Vec::from_iter(columns.into_values().map(|(_, column)| column.clone()));

    let (mut merged, range) = (original.clone(), &original["index_columns"][0]);
    if let Some(RangeIndex { name, .. }) = &first_schema.range_index {
        columns.push(json!({"name": name, "field_name": name, "pandas_type": "int64", "numpy_type": "int64", "metadata": null}));
        merged["index_columns"] = json!([name]);
    } else if catalog.file_count > 1
        && range["kind"] == "range"
        && (range["start"] != 0 || range["step"] != 1)
    {
        // pandas would apply the range to any table of the same length.
        merged["index_columns"] = json!([]);
    }
    merged["columns"] = columns.into();
    (merged != *original).then(|| merged.to_string())
}
