//! Unvalidated views and dictionary keys. The host dereferences them to pack the rows, so it must
//! check their bounds.

use std::sync::Arc;

use arrow_array::builder::make_view;
use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, DictionaryArray, RecordBatch, StringArray, StringViewArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Schema};
use fletchgen::{Backend, Settings};
use fletchgen_runtime::{Format, Pattern, Predicate, Query};
use fletchgen_sim::Options;

use crate::support::fixture::KernelFixture;

fn create_unchecked_views(buffer_index: u32, offset: u32, validity: Option<Vec<bool>>) -> ArrayRef {
    let text = [b'a'; 20];
    let views = vec![make_view(&text, 0, 0), make_view(&text, buffer_index, offset)].into();
    let buffers = Arc::from([Buffer::from(&text)]);
    // SAFETY: the second view may be out of bounds. The array is passed only to the filter, which
    // checks each view before it dereferences it.
    Arc::new(unsafe { StringViewArray::new_unchecked(views, buffers, validity.map(Into::into)) })
}

fn create_unchecked_dictionary(keys: [Option<i8>; 2], offsets: &[i32]) -> ArrayRef {
    // SAFETY: `keys` and `offsets` may be out of bounds. The array is passed only to the filter,
    // which checks both before it dereferences them.
    unsafe {
        let offsets = OffsetBuffer::new_unchecked(offsets.to_vec().into());
        let values = Arc::new(StringArray::new_unchecked(offsets, b"a".into(), None));
        Arc::new(DictionaryArray::<Int8Type>::new_unchecked(keys.into_iter().collect(), values))
    }
}

#[test]
fn out_of_bounds_views_and_keys_are_rejected() {
    // With two columns, a dictionary is unpacked row by row.
    let names = ["valid", "corrupt"];
    let schema = Schema::new(names.map(|name| Field::new(name, DataType::Utf8, true)).to_vec());
    let conjunction =
        Predicate::All(names.map(|name| Predicate::matches(name, Pattern::regex("a"))).into());
    let query = Query::new(&schema, [("both".into(), conjunction)]).unwrap();
    let filter = KernelFixture::new(query, Settings { bus_width: 32, ..Settings::default() })
        .open_filter(&Backend::Ghdl, Options::default());
    let select_rows = |column| {
        let valid_column: ArrayRef = Arc::new(StringArray::from(vec!["a", "a"]));
        let batch =
            RecordBatch::try_from_iter(names.into_iter().zip([valid_column, column])).unwrap();
        filter.select(&batch, Format::Indices)
    };
    for (column, cause) in [
        (
            create_unchecked_views(0, 1, None),
            "row 1 has 20 bytes at offset 1 of buffer 0, which has 20 bytes",
        ),
        (
            create_unchecked_views(1, 0, None),
            "row 1 has 20 bytes at offset 0 of buffer 1, which has 0 bytes",
        ),
        (
            create_unchecked_dictionary([Some(0), Some(1)], &[0, 1]),
            "row 1 has key 1, in a dictionary of 1 values",
        ),
        (
            create_unchecked_dictionary([Some(0), Some(-1)], &[0, 1]),
            "row 1 has key -1, in a dictionary of 1 values",
        ),
        (
            create_unchecked_dictionary([None, Some(0)], &[0]),
            "row 1 has key 0, in a dictionary of 0 values",
        ),
        (
            create_unchecked_dictionary([Some(0); 2], &[0, 2]),
            "row 0 runs from offset 0 to 2, in a buffer of 1 bytes",
        ),
    ] {
        let error = select_rows(column).unwrap_err();
        assert_eq!(error.to_string(), format!("the column is corrupt: {cause}"));
        assert!(error.is_bad_input());
    }
    assert_eq!(
        select_rows(create_unchecked_views(1, u32::MAX, Some(vec![true, false])))
            .unwrap()
            .indices(),
        [0]
    );
    assert_eq!(
        select_rows(create_unchecked_dictionary([None; 2], &[0])).unwrap().selected_count(),
        0
    );
}
