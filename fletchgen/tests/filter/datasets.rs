//! Directories, hive partitions, and files whose schemas differ.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int32Array, NullArray, StructArray};

use crate::support::{
    COLUMNAR_EXTENSIONS, TestDirectory, create_record_batch, create_string_array,
};

#[test]
fn directory_is_read_recursively_in_order_without_hidden_names() {
    let directory = TestDirectory::new();
    for name in ["b.log", "a/z.log", "c/d/e.log", "_SUCCESS", ".hidden.log", "_temporary/x.log"] {
        directory.write(&format!("_logs/{name}"), name);
    }
    directory.write("_logs/empty.csv", "");
    assert_eq!(directory.run_filter("_logs --regex .").into_text(), "a/z.log\nb.log\nc/d/e.log\n");
    directory.write("empty/_SUCCESS", "");
    directory.run_filter("empty --regex .").assert_usage_error(&["empty", "no file"]);
}

#[test]
fn partition_keys_are_columns_that_can_be_matched() {
    for extension in ["parquet", "arrow", "csv", "jsonl"] {
        let directory = TestDirectory::new();
        for (partition, value) in
            [("day=007/city=S%C3%A3o%2FP", "a"), ("day=008/city=__HIVE_DEFAULT_PARTITION__", "b")]
        {
            let name = format!("root=1/{partition}/part.{extension}");
            match extension {
                "csv" => directory.write(&name, format!("t\n{value}\n")),
                "jsonl" => directory.write(&name, format!("{{\"t\":\"{value}\"}}\n")),
                _ => directory.write_table(
                    &name,
                    &[create_record_batch([("t", create_string_array([value]))])],
                ),
            }
        }
        let first_row = "{\"t\":\"a\",\"day\":\"007\",\"city\":\"São/P\"}\n";
        let expected = first_row.to_owned() + "{\"t\":\"b\",\"day\":\"008\",\"city\":null}\n";
        assert_eq!(
            directory.run_filter("root=1 --regex . --out-format jsonl").into_text(),
            expected
        );
        assert_eq!(
            directory.run_filter("root=1 -c city --regex São --out-format jsonl").into_text(),
            first_row
        );
        assert_eq!(
            directory.run_filter("root=1 -c day --regex 8 --emit indices").into_numbers(),
            [1]
        );
        directory.run_filter("root=1 --regex . --out o.parquet").into_text();
        assert_eq!(
            directory.run_filter("o.parquet -c t --regex .").into_text(),
            expected,
            "{extension}"
        );
    }
}

#[test]
fn added_and_all_null_columns_are_unified() {
    let create_struct = |fields: Vec<(&str, ArrayRef)>| {
        Arc::new(StructArray::try_from(fields).unwrap()) as ArrayRef
    };
    let number: ArrayRef = Arc::new(Int32Array::from(vec![7]));
    for extension in COLUMNAR_EXTENSIONS {
        let directory = TestDirectory::new();
        let old_batch = create_record_batch([
            ("t", create_string_array(["a"])),
            ("c", Arc::new(NullArray::new(1))),
            ("s", create_struct(vec![("x", number.clone())])),
        ]);
        let new_batch = create_record_batch([
            ("added", create_string_array(["hit"])),
            ("s", create_struct(vec![("y", create_string_array(["z"])), ("x", number.clone())])),
            ("c", create_string_array(["x"])),
            ("t", create_string_array(["b"])),
        ]);
        directory.write_table(&format!("in/0.{extension}"), &[old_batch]);
        directory.write_table(&format!("in/1.{extension}"), &[new_batch]);
        directory.run_filter(&format!("in -c t --regex . --out o.{extension}")).into_text();
        assert_eq!(
            Vec::from_iter(
                directory.run_filter(&format!("o.{extension} -c t --regex .")).into_text().lines()
            ),
            [
                r#"{"t":"a","c":null,"s":{"x":7,"y":null},"added":null}"#,
                r#"{"t":"b","c":"x","s":{"x":7,"y":"z"},"added":"hit"}"#
            ]
        );
        for column in ["added", "c", "s.y"] {
            assert_eq!(
                directory
                    .run_filter(&format!("in -c {column} --regex . --emit indices"))
                    .into_numbers(),
                [1]
            );
            assert_eq!(
                directory
                    .run_filter(&format!("in -c {column} --regex . -v --emit count"))
                    .into_numbers(),
                [0]
            );
        }
    }
}

#[test]
fn parquet_column_of_nulls_may_have_another_type() {
    let directory = TestDirectory::new();
    directory.write_table(
        "0.parquet",
        &[create_record_batch([
            ("t", create_string_array(["a"])),
            ("c", Arc::new(Float64Array::from(vec![None]))),
        ])],
    );
    directory.write_table(
        "1.parquet",
        &[create_record_batch([
            ("t", create_string_array(["b"])),
            ("c", create_string_array(["x"])),
        ])],
    );
    directory.run_filter("0.parquet 1.parquet -c t --regex . --out o.parquet").into_text();
    assert_eq!(&directory.read_table("o.parquet")["c"], &create_string_array([None, Some("x")]));
    assert_eq!(
        directory.run_filter("0.parquet 1.parquet -c c --regex x --emit indices").into_numbers(),
        [1]
    );
}

#[test]
fn renamed_column_is_not_treated_as_added() {
    let directory = TestDirectory::new();
    directory.write("in/a.csv", "id,message\n1,hit\n");
    directory.write("in/b.csv", "id,msg\n2,hit\n");
    directory.run_filter("in -c message --regex hit").assert_usage_error(&["b.csv", "\"msg\""]);
}

#[test]
fn stdin_after_file_must_match_its_columns() {
    let directory = TestDirectory::new();
    directory.write("a.csv", "id,t\n1,hit\n");
    assert_eq!(
        directory.run_filter_with_stdin(b"t,id\nhit,2\n", "a.csv - -c t --regex hit").into_text(),
        "id,t\n1,hit\n2,hit\n"
    );
    directory
        .run_filter_with_stdin(b"t,extra\nhit,2\n", "a.csv - -c t --regex hit")
        .assert_usage_error(&["standard input", "extra"]);
}

#[test]
fn delta_table_with_removed_files_is_rejected() {
    let directory = TestDirectory::new();
    directory.write_table(
        "table/0.parquet",
        &[create_record_batch([("t", create_string_array(["a"]))])],
    );
    directory.write("table/_delta_log/0.json", r#"{"add":{"path":"0.parquet"}}"#);
    assert_eq!(directory.run_filter("table --regex a --emit count").into_numbers(), [1]);
    directory.write("table/_delta_log/1.json", r#"{"remove":{"path":"0.parquet"}}"#);
    directory.run_filter(". --regex a --emit count").assert_usage_error(&["table is a Delta Lake"]);
}

#[test]
fn empty_files_have_no_schema() {
    let directory = TestDirectory::new();
    directory.write("in/0.csv", "");
    directory.write("in/1.json.gz", crate::encodings::compress_gzip(b""));
    directory.write("in/2.csv", "id,t\n1,hit\n");
    directory.write("in/3.log", "");
    assert_eq!(directory.run_filter("in -c t --regex hit").into_text(), "id,t\n1,hit\n");
}

#[test]
fn symlinked_file_is_read_once() {
    let directory = TestDirectory::new();
    directory.write("logs/b.log", "inside\n");
    directory.write("other.log", "outside\n");
    for (target, link) in [("b.log", "a.log"), ("../other.log", "c.log"), ("gone.log", "d.log")] {
        std::os::unix::fs::symlink(target, directory.path("logs").join(link)).unwrap();
    }
    assert_eq!(directory.run_filter("logs --regex .").into_text(), "inside\noutside\n");
}
