//! Columns of every size, with one thread and with several threads.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::types::UInt8Type;
use arrow_array::{DictionaryArray, LargeBinaryArray, StringArray, UInt8Array};
use arrow_buffer::OffsetBuffer;
use fastrand::Rng;
use fletchgen_runtime::{CpuOptions, Filter, Format, Pattern, Query, Subject};
use fletchgen_test_support::Case;

use crate::{
    LAYOUTS, assert_case, assert_mask, build_column, create_filter, get_simd_level,
    list_configurations,
};

fn create_text_case(regex: &str, rows: impl IntoIterator<Item = String>) -> Case {
    Case::from_regex_crate(regex, Subject::Text, rows.into_iter().map(Vec::from).collect())
}

#[test]
fn empty_columns_and_empty_rows_match_reference() {
    let rng = &mut Rng::with_seed(0);
    for (regex, row_count) in [("a", 0), ("a", 5000), ("^$", 5000), ("", 1), (r"\B", 64)] {
        let case = create_text_case(regex, vec![String::new(); row_count]);
        for layout in LAYOUTS {
            let column = build_column(rng, layout, Subject::Text, &case.rows);
            list_configurations(get_simd_level(0))
                .for_each(|options| assert_case(&case, &column, options));
        }
    }
}

#[test]
fn megabyte_rows_match_reference() {
    let rng = &mut Rng::with_seed(0);
    let filler = "hay ".repeat(300_000);
    let rows = ["{}needle", "needle{}", "{}", "need{}le", "é{}needle 7", "", "{}needle 7{}é"];
    for (index, regex) in (0..).zip(["needle", r"^n.*e$", r"needle \d", "^(hay |é)*$"]) {
        let case = create_text_case(regex, rows.map(|row| row.replace("{}", &filler)));
        let column = build_column(rng, LAYOUTS[index as usize], Subject::Text, &case.rows);
        list_configurations(get_simd_level(index))
            .for_each(|options| assert_case(&case, &column, options));
    }
}

#[test]
fn concurrent_multithreaded_calls_match_reference() {
    let rng = &mut Rng::with_seed(0);
    for (row_count, max_count) in [(200_000, 12), (600, 4000)] {
        let rows =
            (0..row_count).map(|row| format!("{row} {}", "x yé".repeat(rng.usize(..max_count))));
        let case = create_text_case(r"[37]\s(x y\w)+$", rows.collect::<Vec<_>>());
        for &layout in &LAYOUTS[..3] {
            let column = build_column(rng, layout, Subject::Text, &case.rows);
            let options = CpuOptions { threads: NonZeroUsize::new(4), ..CpuOptions::default() };
            let filter = create_filter(&case, options).unwrap();
            std::thread::scope(|scope| {
                for _ in 0..2 {
                    scope.spawn(|| {
                        assert_mask(&case, &column, &filter.masks(&column).unwrap()[0], options)
                    });
                }
            });
        }
    }
}

/// Only a few pages of the zeroed buffer are written, so the test commits little physical memory.
#[test]
fn column_larger_than_4_gib_selects_expected_rows() {
    const GIB: usize = 1 << 30;
    let lengths = [vec![3 * GIB, GIB, 10], vec![0; 100_000], vec![GIB / 2, 10]].concat();
    let offsets = OffsetBuffer::<i64>::from_lengths(lengths.iter().copied());
    let mut values = vec![0_u8; lengths.iter().sum()];
    for row in [1, 2, lengths.len() - 1] {
        values[offsets[row + 1] as usize - 3..][..3].copy_from_slice(b"end");
    }
    let column = LargeBinaryArray::new(offsets, values.into(), None);
    let options = CpuOptions { prefilter: Some(true), ..CpuOptions::default() };
    let query = Query::any_of([Pattern::regex("(?s-u:.)..$")], Subject::Binary);
    let selected = Filter::on_cpu_with(query, options).unwrap().select(&column, Format::Indices);
    assert_eq!(selected.unwrap().indices(), [0, 1, 2, 100_003, 100_004]);
    let query = Query::any_of([Pattern::regex("end$")], Subject::Binary);
    let selected = Filter::new(query).unwrap().select(&column, Format::Indices);
    assert_eq!(selected.unwrap().indices(), [1, 2, 100_004]);
}

#[test]
fn dictionary_cache_is_not_reused_for_different_values() {
    let filter = Filter::new(Query::any_of([Pattern::regex("b")], Subject::Text)).unwrap();
    let select_rows = |keys: [u8; 3], values: StringArray| {
        let column =
            DictionaryArray::<UInt8Type>::new(UInt8Array::from(keys.to_vec()), Arc::new(values));
        filter.select(&column, Format::Indices).unwrap().indices().to_vec()
    };
    let values = StringArray::from(vec!["a", "b", "c"]);
    assert_eq!(select_rows([0, 1, 1], values.slice(0, 2)), [1, 2]);
    assert_eq!(select_rows([1, 0, 0], values.slice(0, 2)), [0]);
    assert_eq!(select_rows([1, 0, 0], values.slice(1, 2)), [1, 2]);
    assert_eq!(select_rows([1, 0, 0], StringArray::from(vec!["b", "b"])), [0, 1, 2]);
}
