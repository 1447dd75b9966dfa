//! Matching columns that are not plain strings, and converting types between formats.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, BinaryArray, Date32Array, Date64Array, DurationSecondArray, FixedSizeBinaryArray,
    Int64Array, RunArray, Time32SecondArray, TimestampSecondArray, UnionArray,
};
use arrow_schema::{DataType, Field, TimeUnit};

use crate::support::{
    COLUMNAR_EXTENSIONS, TestDirectory, capture_output, create_record_batch, create_string_array,
};

/// Writes the same list column in every format that supports lists, and returns the file names.
fn write_lists(directory: &TestDirectory) -> Vec<String> {
    let rows = [
        Some(vec![Some("blue"), Some("red")]),
        None,
        Some(vec![]),
        Some(vec![None, Some("blue")]),
        Some(vec![Some("red")]),
    ];
    let mut lists = ListBuilder::new(StringBuilder::new());
    lists.extend(rows);
    let batch = create_record_batch([("tags", Arc::new(lists.finish()))]);
    let names = COLUMNAR_EXTENSIONS.map(|extension| format!("t.{extension}"));
    names
        .iter()
        .for_each(|name| directory.write_table(name, &[batch.slice(0, 3), batch.slice(3, 2)]));
    directory.run_filter("t.arrow --regex red --out red.jsonl").into_text();
    directory.write("t.jsonl", "{\"tags\":[\"blue\",\"red\"]}\n{}\n{\"tags\":[]}\n{\"tags\":[[null],[\"blue\"]]}\n{\"tags\":\"red\"}\n");
    names.into_iter().chain(["t.jsonl".into()]).collect()
}

#[test]
fn list_matches_if_any_element_matches() {
    let directory = TestDirectory::new();
    directory.write("both.yaml", "{column: tags, all: [{regex: red}, {regex: blue}]}");
    directory.write("not.yaml", "{column: tags, all: [{not: {regex: red}}, {regex: blue}]}");
    for name in write_lists(&directory) {
        let select_rows = |arguments| {
            directory.run_filter(&format!("{name} {arguments} --emit indices")).into_numbers()
        };
        assert_eq!(select_rows("--regex red"), [0, 4], "{name}");
        assert_eq!(select_rows("--regex red --invert"), [2, 3], "{name}");
        assert_eq!(select_rows("--spec both.yaml"), [0], "{name}");
        assert_eq!(select_rows("--spec not.yaml"), [3], "{name}");
        let matches = directory.run_filter(&format!(
            "{name} --regex ed --regex ue --select _matches --out-format text"
        ));
        assert_eq!(matches.into_text(), "[\"ed\",\"ue\"]\n[\"ue\"]\n[\"ed\"]\n", "{name}");
    }
    assert_eq!(
        directory.read("red.jsonl"),
        "{\"tags\":[\"blue\",\"red\"]}\n{\"tags\":[\"red\"]}\n"
    );
}

#[test]
fn fixed_size_binary_and_run_end_encoded_columns_match() {
    let directory = TestDirectory::new();
    let codes = FixedSizeBinaryArray::try_from_sparse_iter_with_size(
        [Some(b"NO"), Some(b"SE"), None, Some(b"SI")].into_iter(),
        2,
    );
    let runs = RunArray::<Int32Type>::from_iter([Some("red"), Some("red"), None, Some("blue")]);
    directory.write_table(
        "t.arrow",
        &[create_record_batch([("code", Arc::new(codes.unwrap())), ("color", Arc::new(runs))])],
    );
    directory.run_filter("t.arrow -c code --regex ^ --out t.parquet").into_text();
    assert_eq!(
        directory.run_filter("t.arrow -c color --regex red --emit indices").into_numbers(),
        [0, 1]
    );
    assert_eq!(
        directory.run_filter("t.arrow -c color --regex red -v --emit indices").into_numbers(),
        [3]
    );
    assert_eq!(
        directory.run_filter("t.arrow -c code --regex ^S --emit indices").into_numbers(),
        [1, 3]
    );
    let actual =
        directory.run_filter("t.parquet -c code --regex ^S --out-format csv --binary-as-text");
    assert_eq!(actual.into_text(), "code,color\nSE,red\nSI,blue\n");
}

#[test]
fn binary_as_text_matches_characters_and_prints_text() {
    let directory = TestDirectory::new();
    let values: ArrayRef = Arc::new(BinaryArray::from_vec(vec!["CAFÉ".as_bytes(), b"tea \xFF"]));
    directory.write_table("t.parquet", &[create_record_batch([("t", values.clone())])]);
    let run_filter =
        |flags| directory.run_filter(&format!("t.parquet --ilike café --binary-as-text{flags}"));
    assert_eq!(run_filter("").into_text(), "{\"t\":\"CAFÉ\"}\n");
    run_filter(" --out o.arrow").into_text();
    assert_eq!(&directory.read_table("o.arrow")["t"], &create_string_array(["CAFÉ"]));
    run_filter(" --out o.parquet").into_text();
    assert_eq!(&directory.read_table("o.parquet")["t"], &values.slice(0, 1));
}

#[test]
fn spec_matches_text_of_numbers_and_dates() {
    let directory = TestDirectory::new();
    let status = Int64Array::from(vec![Some(503), Some(200), None, Some(500)]);
    let days = Date32Array::from(vec![20_827, 20_827, 20_827, 0]);
    directory.write_table(
        "t.parquet",
        &[create_record_batch([("status", Arc::new(status)), ("day", Arc::new(days))])],
    );
    directory.write(
        "t.csv",
        "status,day\n503,2027-01-09\n200,2027-01-09\n,2027-01-09\n500,1970-01-01\n",
    );
    directory.write(
        "spec.yaml",
        "all: [{column: status, regex: '^5..$'}, {column: day, like: '2027-01-%'}]",
    );
    for name in ["t.parquet", "t.csv"] {
        let actual = directory.run_filter(&format!("{name} --spec spec.yaml --out-format csv"));
        assert_eq!(actual.into_text(), "status,day\n503,2027-01-09\n");
        capture_output(
            &mut directory
                .create_command(&format!("generate spec.yaml --schema {name} --out {name}.kernel")),
        )
        .assert_success();
    }
}

#[test]
fn coarse_temporal_types_remain_temporal_in_parquet() {
    let directory = TestDirectory::new();
    let batch = create_record_batch([
        ("t", create_string_array(["a"])),
        ("instant", Arc::new(TimestampSecondArray::from(vec![1_800_000_000]))),
        ("time", Arc::new(Time32SecondArray::from(vec![3600]))),
        ("day", Arc::new(Date64Array::from(vec![86_400_000]))),
    ]);
    directory.write_table("t.arrow", &[batch]);
    directory.run_filter("t.arrow -c t --regex a --out o.parquet").into_text();
    let actual = directory.read_table("o.parquet");
    assert_eq!(
        Vec::from_iter(actual.columns()[1..].iter().map(|column| column.data_type().clone())),
        [
            DataType::Timestamp(TimeUnit::Millisecond, None),
            DataType::Time32(TimeUnit::Millisecond),
            DataType::Date32
        ]
    );
    let text = directory.run_filter("o.parquet -c t --regex a --out-format csv").into_text();
    assert_eq!(text, "t,instant,time,day\na,2027-01-15T08:00:00,01:00:00,1970-01-02\n");
}

#[test]
fn inexact_conversion_fails_with_column_name_only_if_its_row_is_selected() {
    let columns: [(ArrayRef, &[&str]); 3] = [
        (Arc::new(TimestampSecondArray::from(vec![0, i64::MAX])), &["csv", "jsonl", "parquet"]),
        (Arc::new(DurationSecondArray::from(vec![0, i64::MAX])), &["csv", "jsonl"]),
        (Arc::new(Date64Array::from(vec![0, 1])), &["parquet"]),
    ];
    for (column, formats) in columns {
        let directory = TestDirectory::new();
        directory.write_table(
            "t.arrow",
            &[create_record_batch([("t", create_string_array(["a", "b"])), ("when", column)])],
        );
        for format in formats {
            let run_filter =
                |flags| directory.run_filter(&format!("t.arrow -c t {flags} --out o.{format}"));
            run_filter("--regex .").assert_usage_error(&["\"when\""]);
            run_filter("--regex a").into_text();
            run_filter("--regex . --limit 1").into_text();
        }
    }
}

#[test]
fn union_in_arrow_output_has_no_unselected_value() {
    let views = arrow_array::StringViewArray::from(vec![
        "selected and longer than a view",
        "secret and longer than a view",
    ]);
    let fields =
        [(0, Arc::new(Field::new("view", DataType::Utf8View, true)))].into_iter().collect();
    let union =
        UnionArray::try_new(fields, vec![0, 0].into(), None, vec![Arc::new(views)]).unwrap();
    let directory = TestDirectory::new();
    directory.write_table(
        "t.arrow",
        &[create_record_batch([("t", create_string_array(["a", "b"])), ("u", Arc::new(union))])],
    );
    directory.run_filter("t.arrow -c t --regex a --out o.arrow").into_text();
    let contents = String::from_utf8_lossy(&directory.read_bytes("o.arrow")).into_owned();
    assert!(contents.contains("selected") && !contents.contains("secret"));
}
