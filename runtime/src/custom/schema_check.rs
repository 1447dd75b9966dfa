//! Compares the schema of a batch with the schema that a kernel was generated for.

use arrow_schema::{DataType, Fields};

/// Returns one message per difference between `expected` and `actual`.
///
/// Fields are matched by name, and additional fields in `actual` are ignored. Nullability is not
/// compared, because only a null value is an error.
pub(super) fn compare_fields(expected: &Fields, actual: &Fields, path_prefix: &str) -> Vec<String> {
    let differences = expected.iter().flat_map(|field| {
        let path = format!("{path_prefix}{}", field.name());
        let candidates: Vec<_> =
            actual.iter().filter(|candidate| candidate.name() == field.name()).collect();
        match candidates[..] {
            [actual_field] => compare_types(field.data_type(), actual_field.data_type(), &path),
            [] => {
                let names: Vec<_> = actual.iter().map(|field| field.name()).collect();
                vec![format!(
                    "{path:?} of type {} is missing; the fields are {names:?}",
                    field.data_type()
                )]
            }
            _ => vec![format!("several fields are named {path:?}")],
        }
    });
    differences.collect()
}

fn compare_types(expected: &DataType, actual: &DataType, path: &str) -> Vec<String> {
    use DataType::{Dictionary, FixedSizeList, LargeList, List, Struct};
    let compare_children =
        |expected, actual, name: &str| compare_types(expected, actual, &format!("{path}.{name}"));
    match (expected, actual) {
        (Struct(expected), Struct(actual)) => compare_fields(expected, actual, &format!("{path}.")),
        (List(expected), List(actual)) | (LargeList(expected), LargeList(actual)) => {
            compare_children(expected.data_type(), actual.data_type(), expected.name())
        }
        (FixedSizeList(expected, size), FixedSizeList(actual, actual_size))
            if size == actual_size =>
        {
            compare_children(expected.data_type(), actual.data_type(), expected.name())
        }
        (Dictionary(keys, expected), Dictionary(actual_keys, actual)) if keys == actual_keys => {
            compare_children(expected, actual, "dictionary")
        }
        _ if expected == actual => Vec::new(),
        _ => vec![format!("{path:?} is {actual}, but the kernel expects {expected}")],
    }
}
