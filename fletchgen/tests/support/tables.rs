//! Constructors for small tables, and the rows that a filter is expected to select.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};

pub fn create_string_array<'a>(
    values: impl IntoIterator<Item = impl Into<Option<&'a str>>>,
) -> ArrayRef {
    Arc::new(StringArray::from_iter(values.into_iter().map(Into::into)))
}

pub fn create_record_batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
        .unwrap()
}

/// Returns `row_count` rows with up to `max_padding_bytes` of padding each. About 10% are null and
/// 10% contain `hit`.
pub fn generate_random_rows(
    seed: u64,
    row_count: usize,
    max_padding_bytes: usize,
) -> Vec<Option<String>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let generate_row = |row_index| match rng.u8(..10) {
        0 => None,
        1 => Some(format!("{}hit{row_index}", "é".repeat(rng.usize(..max_padding_bytes / 2)))),
        _ => Some(format!("{row_index}{}", "x".repeat(rng.usize(..max_padding_bytes)))),
    };
    (0..row_count).map(generate_row).collect()
}

/// Returns the indices of the non-null rows that contain `hit` or, if `should_match` is false, of
/// those that do not.
pub fn find_selected_rows(rows: &[Option<String>], should_match: bool) -> Vec<usize> {
    let is_selected = |&index: &usize| {
        rows[index].as_ref().is_some_and(|row| row.contains("hit") == should_match)
    };
    (0..rows.len()).filter(is_selected).collect()
}
