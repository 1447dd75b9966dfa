//! Corrupt arrays, which the Arrow C data interface can import without validation.

use std::sync::Arc;

use arrow_array::builder::make_view;
use arrow_array::types::{BinaryType, ByteArrayType, Int8Type, LargeBinaryType};
use arrow_array::{Array, BinaryArray, BinaryViewArray, DictionaryArray, GenericByteArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use fletchgen_runtime::column::count_value_bytes;
use fletchgen_runtime::{Error, Filter, Format, Joiner, Pattern, Query, Result, Subject};

/// Returns the rows of `column` that match `regex`, and asserts that the filter remains usable.
fn select_rows(regex: &str, column: &dyn Array) -> Result<Vec<u32>> {
    let filter = Filter::new(Query::any_of([Pattern::regex(regex)], Subject::Binary))?;
    let selected = filter.select(column, Format::Indices);
    let valid_column = BinaryArray::from_iter_values(["b", "aaaaa"]);
    assert_eq!(filter.select(&valid_column, Format::Indices)?.indices(), [1]);
    Ok(selected?.indices().to_vec())
}

#[track_caller]
fn assert_rejected(column: &dyn Array, expected_details: &str) {
    for regex in ["a", "^aaaaa"] {
        let error = select_rows(regex, column).unwrap_err();
        assert_eq!(error.to_string(), format!("the column is corrupt: {expected_details}"));
        assert!(error.is_bad_input() && matches!(error, Error::CorruptData(_)));
    }

    // After concatenation, an invalid view or key must not resolve to a value of the next batch.
    let mut joiner = Joiner::default();
    (0..2).for_each(|_| joiner.push(vec![column.slice(0, column.len())]).unwrap());
    let error = joiner.take().and_then(|columns| select_rows("a", &columns[0])).unwrap_err();
    assert!(error.to_string().starts_with("the column is corrupt"), "{error}");
}

fn create_unchecked_array<T: ByteArrayType<Offset: From<i32>>>(
    offsets: &[i32],
) -> GenericByteArray<T> {
    let offsets = offsets.iter().map(|&offset| offset.into()).collect();
    // SAFETY: the array deliberately violates Arrow's invariants. It is passed only to this
    // crate, which validates offsets, views and keys before it reads through them.
    unsafe {
        GenericByteArray::new_unchecked(
            OffsetBuffer::new_unchecked(offsets),
            b"aaaaaaaa".into(),
            None,
        )
    }
}

#[test]
fn decreasing_or_out_of_bounds_offsets_are_rejected() {
    let invalid_in_later_chunk = [vec![0; 9000], vec![5, 4, 8]].concat();
    for (offsets, expected_details) in [
        (&[0, 5, 3, 8][..], "row 1 runs from offset 5 to 3"),
        (&[0, 5, 9], "row 1 runs from offset 5 to 9"),
        (&[0, 5, -1], "row 1 runs from offset 5 to -1"),
        (&[-1, 5], "row 0 runs from offset -1 to 5"),
        (&[0, i32::MAX, 8], "row 0 runs from offset 0 to 2147483647"),
        (&invalid_in_later_chunk, "row 9000 runs from offset 5 to 4"),
    ] {
        let expected_details = format!("{expected_details}, in a buffer of 8 bytes");
        assert_rejected(&create_unchecked_array::<BinaryType>(offsets), &expected_details);
        assert_rejected(&create_unchecked_array::<LargeBinaryType>(offsets), &expected_details);
    }
}

/// `auto` computes the size of a column before a back end validates its offsets.
#[test]
fn negative_last_offset_does_not_inflate_column_size() {
    let query = Query::any_of([Pattern::regex("a")], Subject::Binary);
    let (filter, column) = (
        Filter::auto(query, Default::default()).unwrap(),
        create_unchecked_array::<BinaryType>(&[0, 5, -1]),
    );
    assert!(count_value_bytes(&column).unwrap() <= column.value_data().len());
    let error = filter.select(&column, Format::Indices).unwrap_err();
    assert!(error.to_string().contains("row 1 runs from offset 5 to -1"), "{error}");
}

#[test]
fn out_of_bounds_view_is_rejected_unless_row_is_null() {
    let text = [b'a'; 20];
    for (buffer_index, offset, buffer_bytes) in [(0, 1, 20), (1, 0, 0), (0, u32::MAX, 20)] {
        let create_column = |nulls: Option<Vec<bool>>| {
            let views = vec![make_view(&text, 0, 0), make_view(&text, buffer_index, offset)];
            let buffers = Arc::from([Buffer::from(&text)]);
            // SAFETY: the array deliberately violates Arrow's invariants. It is passed only to this
            // crate, which validates offsets, views and keys before it reads through them.
            unsafe { BinaryViewArray::new_unchecked(views.into(), buffers, nulls.map(Into::into)) }
        };
        let expected_details = format!(
            "row 1 has 20 bytes at offset {offset} of buffer {buffer_index}, \
             which has {buffer_bytes} bytes"
        );
        assert_rejected(&create_column(None), &expected_details);
        assert_eq!(select_rows("a", &create_column(Some(vec![true, false]))).unwrap(), [0]);
    }
}

#[test]
fn out_of_range_dictionary_key_is_rejected() {
    for key in [1, -1] {
        let values = Arc::new(BinaryArray::from_iter_values(["a"]));
        // SAFETY: the array deliberately violates Arrow's invariants. It is passed only to this
        // crate, which validates offsets, views and keys before it reads through them.
        let column =
            unsafe { DictionaryArray::<Int8Type>::new_unchecked(vec![0, key].into(), values) };
        assert_rejected(&column, &format!("row 1 has key {key}, in a dictionary of 1 values"));
    }
}
