//! `Filter::mask` and `Filter::filter_record_batch`.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, BooleanArray, Int32Array, RecordBatch, StringArray};
use fastrand::Rng;
use fletchgen_runtime::{Error, Filter, Pattern, Predicate, Query, Subject};

use crate::LAYOUTS;

fn create_batch() -> RecordBatch {
    let urls = [Some("/api/a"), None, Some("/"), None, Some("/"), Some("/api/b")];
    let agents = [None, Some("bot"), Some("curl"), None, None, Some("bot")];
    let columns: [(_, ArrayRef); 3] = [
        ("id", Arc::new(Int32Array::from_iter_values(0..6))),
        ("url", Arc::new(StringArray::from_iter(urls))),
        ("agent", Arc::new(StringArray::from_iter(agents))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

/// Returns a filter with one output per `(column, regex)` pair.
fn create_batch_filter(outputs: &[(&str, &str)]) -> Filter {
    let outputs = outputs.iter().map(|&(column, regex)| {
        (column.to_owned(), Predicate::matches(column, Pattern::regex(regex)))
    });
    Filter::new(Query::new(&create_batch().schema(), outputs).unwrap()).unwrap()
}

/// Asserts that both `mask` and `filter_record_batch` select the rows with `expected_ids`.
#[track_caller]
fn assert_selects(filter: &Filter, batch: &RecordBatch, expected_ids: &[i32]) {
    let ids = batch["id"].as_primitive::<Int32Type>().values();
    let expected_mask: Vec<_> = ids.iter().map(|id| expected_ids.contains(id)).collect();
    let mask = filter.mask(batch).unwrap();
    assert!(mask.nulls().is_none());
    assert_eq!(mask, BooleanArray::from(expected_mask));

    let filtered = filter.filter_record_batch(batch).unwrap();
    assert_eq!((filtered.schema(), filtered.num_rows()), (batch.schema(), expected_ids.len()));
    for (row, &id) in expected_ids.iter().enumerate() {
        assert_eq!(filtered.slice(row, 1), create_batch().slice(id as usize, 1));
    }
}

#[test]
fn null_values_are_not_selected() {
    assert_selects(&create_batch_filter(&[("url", "^/api/")]), &create_batch(), &[0, 5]);
    assert_selects(&create_batch_filter(&[("url", "")]), &create_batch(), &[0, 2, 4, 5]);
}

#[test]
fn rows_with_any_true_output_are_selected() {
    let filter = create_batch_filter(&[("url", "^/api/"), ("agent", "bot")]);
    assert_selects(&filter, &create_batch(), &[0, 1, 5]);
}

#[test]
fn sliced_batch_selects_only_its_own_rows() {
    let filter = create_batch_filter(&[("url", "^/api/"), ("agent", "bot")]);
    assert_selects(&filter, &create_batch().slice(1, 4), &[1]);
    assert_selects(&filter, &create_batch().slice(2, 3), &[]);
}

#[test]
fn empty_batch_returns_empty_results() {
    let filter = create_batch_filter(&[("url", "")]);
    assert_selects(&filter, &RecordBatch::new_empty(create_batch().schema()), &[]);
    assert_selects(&filter, &create_batch().slice(3, 0), &[]);
}

#[test]
fn missing_column_is_reported() {
    let batch = create_batch().project(&[0, 2]).unwrap();
    let error = create_batch_filter(&[("url", "")]).filter_record_batch(&batch).unwrap_err();
    assert!(matches!(error, Error::MissingColumn { .. }), "{error}");
}

#[test]
fn mask_of_sliced_array_is_false_for_nulls_in_every_layout() {
    let rng = &mut Rng::with_seed(0);
    let rows: Vec<_> = (0..300).map(|row| row.to_string().into_bytes()).collect();
    let query = Query::each_of(["7", "^1"].map(Pattern::regex), Subject::Text);
    let filter = Filter::new(query).unwrap();
    for layout in LAYOUTS {
        let column = layout.build_array_with_nulls(rng, Subject::Text, &rows).slice(67, 200);
        let nulls = column.logical_nulls().unwrap();
        let expected: Vec<_> = (nulls.iter().zip(&rows[67..]))
            .map(|(is_valid, row)| is_valid && (row.contains(&b'7') || row[0] == b'1'))
            .collect();
        assert_eq!(filter.mask(&column).unwrap(), BooleanArray::from(expected));
    }
}
