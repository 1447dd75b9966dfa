//! `--select`, `--limit`, `--with-location` and `--with-matches`.

use std::io::Write;
use std::sync::Arc;

use arrow_array::Int64Array;
use parquet::file::properties::WriterProperties;

use crate::encodings::compress_gzip;
use crate::support::{TestDirectory, create_record_batch, create_string_array};
use crate::text::run_on_file;

#[test]
fn select_chooses_and_orders_columns_of_every_format() {
    let directory = TestDirectory::new();
    directory.write(
        "t.jsonl",
        "{\"id\": 1, \"t\": \"hit\", \"r\": {\"url\": \"/a\"}}\n{\"id\": 2, \"t\": \"no\"}\n",
    );
    directory.write("t.csv", "id,t,r.url\n1,hit,/a\n2,no,\n");
    for name in ["t.parquet", "t.arrow"] {
        directory.run_filter(&format!("t.jsonl -c t --regex . --out {name}")).into_text();
    }
    for name in ["t.jsonl", "t.csv", "t.parquet", "t.arrow"] {
        let run_filter =
            |flags| directory.run_filter(&format!("{name} -c t --regex hit --select {flags}"));
        assert_eq!(
            run_filter("r.url,id --out-format csv").into_text(),
            "r.url,id\n/a,1\n",
            "{name}"
        );
        assert_eq!(run_filter("r.url --out-format text").into_text(), "/a\n", "{name}");
        run_filter("t,r.url --out o.parquet").into_text();
        assert_eq!(
            directory.run_filter("o.parquet -c t --regex .").into_text(),
            "{\"t\":\"hit\",\"r.url\":\"/a\"}\n"
        );
        run_filter("idd").assert_usage_error(&["\"idd\"", "\"id\""]);
        run_filter("id,id").assert_usage_error(&["twice"]);
        run_filter("id --emit count").assert_usage_error(&["--emit count"]);
    }
}

#[test]
fn limit_applies_to_every_kind_of_output() {
    let content = String::from_iter((0..200_000).map(|row| format!("{row}\n")));
    let run_filter =
        |flags| run_on_file("t.log", &content, &format!("--regex 0000$ --threads 3 {flags}"));
    assert_eq!(run_filter("--limit 2").into_text(), "10000\n20000\n");
    assert_eq!(
        run_filter("--limit 12 --emit indices").into_numbers(),
        Vec::from_iter((1..=12).map(|index| index * 10_000))
    );
    assert_eq!(run_filter("--limit 12 --emit count").into_numbers(), [12]);
    assert_eq!(run_filter("--limit 99 --emit count").into_numbers(), [19]);
    assert_eq!(run_filter("--limit 1 --emit bitmap").stdout, [&[0; 1250][..], &[1]].concat());
    assert_eq!(run_filter("--limit 3 --invert").into_text(), "0\n1\n2\n");
    assert_eq!(run_filter("--limit 0 --out-format csv").into_text(), "line\n");
}

#[test]
fn limit_stops_reading_an_open_pipe() {
    let directory = TestDirectory::new();
    let mut child = directory.create_filter_command("- --regex hit --limit 1").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(b"hit\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"hit\n"[..]));
    drop(stdin);
}

#[test]
fn line_number_is_first_line_of_row() {
    let directory = TestDirectory::new();
    directory.write("a.log.gz", compress_gzip(("other\n".repeat(100_000) + "hit\n").as_bytes()));
    directory.write("b.csv", "Title\r\n\r\nline,n\r\n\"two\r\nlines\",1\r\n\r\nhit,2\r\n");
    directory.write("c.jsonl", "{\"line\":\"no\"}\n\n{\"line\":\"hit\"}\n");
    directory.write("d.json", "[\n {\n  \"line\": \"no\"\n },\n {\n  \"line\": \"hit\"\n }\n]\n");
    let actual =
        directory.run_filter("a.log.gz b.csv c.jsonl d.json -c line --regex hit --with-location");
    assert_eq!(
        Vec::from_iter(actual.into_text().lines()),
        [
            r#"{"line":"hit","_file":"a.log.gz","_line_number":100001}"#,
            r#"{"line":"hit","n":"2","_file":"b.csv","_line_number":7}"#,
            r#"{"line":"hit","_file":"c.jsonl","_line_number":3}"#,
            r#"{"line": "hit","_file":"d.json","_line_number":5}"#,
        ]
    );
}

#[test]
fn row_index_counts_within_each_file() {
    let directory = TestDirectory::new();
    let labels =
        create_string_array((0..5000).map(|row| if row % 1111 == 7 { "hit" } else { "other" }));
    let batch = create_record_batch([
        ("t", labels),
        ("n", Arc::new(Int64Array::from_iter_values(0..5000))),
    ]);
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(700));
    directory.write_parquet("a.parquet", &batch, properties.build());
    directory.write_table("b.arrow", &[batch.slice(0, 2000), batch.slice(2000, 3000)]);
    directory
        .run_filter("a.parquet b.arrow -c t --regex hit --with-location --out o.parquet")
        .into_text();
    let actual = directory.read_table("o.parquet");
    assert_eq!((actual.num_rows(), actual.num_columns()), (10, 4));
    assert_eq!(&actual["_row_index"], &actual["n"]);
    assert_eq!(&actual["_file"], &create_string_array([["a.parquet"; 5], ["b.arrow"; 5]].concat()));

    directory
        .run_filter("o.parquet -c t --regex hit --with-location")
        .assert_usage_error(&["\"_file\"", "--select"]);
    directory
        .run_filter("a.parquet -c t --regex hit --select _line_number")
        .assert_usage_error(&["_row_index"]);
}

#[test]
fn matches_column_lists_patterns_or_named_outputs() {
    let directory = TestDirectory::new();
    directory.write("t.log", "disk timeout\nfine\ndisk full\n");
    let run_filter = |flags| {
        directory.run_filter(&format!("t.log --regex time.ut --like disk% {flags}")).into_text()
    };
    assert_eq!(
        run_filter("--with-matches"),
        "{\"line\":\"disk timeout\",\"_matches\":[\"time.ut\",\"disk%\"]}\n{\"line\":\"disk full\",\"_matches\":[\"disk%\"]}\n"
    );
    assert_eq!(
        run_filter(
            "--with-matches --with-location --select _line_number,line --invert --out-format csv"
        ),
        "_line_number,line,_matches\n2,fine,[]\n"
    );
    directory.write(
        "spec.yaml",
        "outputs: {slow: {column: line, regex: time}, full: {column: line, regex: full}}",
    );
    let actual = directory.run_filter("t.log --spec spec.yaml --select _matches --out-format text");
    assert_eq!(actual.into_text(), "[\"slow\"]\n[\"full\"]\n");
}

#[test]
fn select_and_limit_return_same_rows_on_cpu_and_device() {
    let directory = TestDirectory::new();
    let batch = create_record_batch([
        ("n", Arc::new(Int64Array::from_iter_values(0..4))),
        ("s", create_string_array(["hit", "no", "hit", "hit"])),
    ]);
    directory.write_table("t.parquet", &[batch]);
    directory.write("t.jsonl", "{\"n\":9,\"s\":[\"no\",\"hit\"]}\n");
    for backend in ["cpu", "sim"] {
        let flags = "-c s --regex hit --limit 5 --select n,_matches";
        let actual = directory
            .run_filter(&format!("t.parquet t.jsonl t.parquet {flags} --backend {backend}"));
        let expected =
            [0, 2, 3, 9, 0].map(|number| format!("{{\"n\":{number},\"_matches\":[\"hit\"]}}\n"));
        assert_eq!(actual.into_text(), expected.concat(), "{backend}");
    }
}

#[test]
fn limit_is_reached_before_a_corrupt_row_on_cpu_and_device() {
    let directory = TestDirectory::new();
    directory.write("a.jsonl", "{\"s\":\"hit\"}\n");
    directory.write("b.jsonl", "{\"s\":\"no\"}\n".repeat(200_000) + "{\"s\":\n");
    for backend in ["cpu", "sim"] {
        let flags = format!("a.jsonl b.jsonl -c s --regex hit --limit 1 --backend {backend}");
        assert_eq!(directory.run_filter(&flags).into_text(), "{\"s\":\"hit\"}\n", "{backend}");
    }
}
