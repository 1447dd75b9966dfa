//! JSON arrays, indented objects, and the values that Python's `json` module writes.

use crate::support::TestDirectory;
use crate::text::run_on_file;

#[test]
fn arrays_and_indented_objects_equal_json_lines() {
    let create_row = |index| serde_json::json!({"n": index, "t": format!("}}{{\"\\ ],{}", index % 3), "u": [{"v": {}}]});
    let rows = Vec::from_iter((0..20_000).map(create_row));
    let indented = rows.iter().map(|row| format!("{row:#}\n"));
    let array = serde_json::Value::from(rows.clone());
    for content in
        [array.to_string(), format!("\n{array:#}\n").replace('\n', "\r\n"), indented.collect()]
    {
        for name in ["t.json", "t"] {
            let text = run_on_file(name, &content, "-c t --regex 1$ --threads 3").into_text();
            let actual =
                text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
            assert!(actual.eq(rows.iter().skip(1).step_by(3).cloned()));
        }
    }
    assert_eq!(run_on_file("t.json", " [ ]\n", "-c t --regex a --emit count").into_numbers(), [0]);
}

#[test]
fn malformed_array_is_rejected() {
    for (content, cause) in [
        (r#"[{"t":"a"},{"t":"a"}"#, "truncated"),
        (r#"[{"t":"a"},{"t":"#, "line 1"),
        ("[{\"t\":\"a\"},\n\"a\",\n{\"t\":\"a\"}]", "line 1"),
        (r#"[{"t":"a"}{"t":"a"}]"#, "line 1"),
        (r#"[{"t":"a"}] 7"#, "line 1"),
        (r#"[["a"]]"#, "array of objects"),
    ] {
        run_on_file("t.json", content, "-c t --regex a --emit count").assert_usage_error(&[cause]);
    }
}

#[test]
fn non_finite_numbers_pass_through_every_format() {
    let content =
        "{\"t\":\"a\",\"v\":NaN,\"w\":[Infinity]}\n{\"t\":\"a\",\"v\":-Infinity,\"w\":[1.5]}\n";
    let directory = TestDirectory::new();
    directory.write("t.jsonl", content);
    assert_eq!(directory.run_filter("t.jsonl -c t --regex a").into_text(), content);
    assert_eq!(
        directory.run_filter("t.jsonl -c v --regex ^NaN$ --emit indices").into_numbers(),
        [0]
    );
    directory.run_filter("t.jsonl -c t --regex a --out t.parquet").into_text();
    assert!(directory.read_table("t.parquet")["v"].data_type().is_floating());
    assert_eq!(directory.run_filter("t.parquet -c t --regex a").into_text(), content);
}

#[test]
fn lone_surrogate_is_one_character_and_is_never_rewritten() {
    let content = "{\"t\":\"a\\ud83db\",\"\\udc00\":1}\n";
    assert_eq!(run_on_file("t.jsonl", content, "-c t --regex ^a.b$").into_text(), content);
    run_on_file("t.jsonl", content, "-c t --regex a --out o.csv")
        .assert_usage_error(&["\"t\"", "surrogate"]);
}

#[test]
fn key_may_be_absent_from_some_files_but_not_from_all() {
    let directory = TestDirectory::new();
    directory.write("logs/a.jsonl", "{\"old\":1}\n");
    directory.write("logs/b.jsonl", "{\"old\":2,\"new\":\"hit\"}\n");
    assert_eq!(directory.run_filter("logs -c new --regex hit --emit indices").into_numbers(), [1]);
    directory.run_filter("logs -c neww --regex hit --emit count").assert_usage_error(&["\"neww\""]);
    directory
        .run_filter("logs -c new --regex hit --select olde --out o.csv")
        .assert_usage_error(&["\"olde\""]);
}

#[test]
fn file_with_other_keys_is_not_skipped() {
    let directory = TestDirectory::new();
    directory.write("logs/a.log", "boot hit\n");
    directory.write("logs/b.json", "{\"msg\":\"hit\"}\n");
    directory.write("c.json", "{\"message\":\"hit\"}\n");
    directory
        .run_filter("logs --regex hit --emit count")
        .assert_usage_error(&["b.json", "\"line\""]);
    directory
        .run_filter("logs/b.json c.json -c msg --regex hit --emit count")
        .assert_usage_error(&["c.json", "\"message\""]);
}

#[test]
fn json_or_csv_is_detected_under_log_extension() {
    for (content, name) in [("{\"log\":\"hit\"}\n", "a-json.log.1"), ("id,log\n1,hit\n", "a.txt")] {
        assert_eq!(run_on_file(name, content, "-c log --regex ^hit$").into_text(), content);
    }
}

#[test]
fn integer_not_representable_as_float_is_inferred_as_text() {
    let directory = TestDirectory::new();
    directory.write("t.jsonl", "{\"n\":18014398509481990}\n{\"n\":0.5}\n");
    directory.run_filter("t.jsonl --regex . --out o.parquet").into_text();
    assert_eq!(
        directory.run_filter("o.parquet --regex . --out-format text").into_text(),
        "18014398509481990\n0.5\n"
    );
}

#[test]
fn rows_with_distinct_keys_become_a_sparse_table() {
    const KEY_COUNT: usize = 300;
    let create_row = |index| format!("{{\"t\":\"a\",\"k{index}\":\"x,{index}\"}}\n");
    let content = String::from_iter((0..2 * KEY_COUNT).map(|row| create_row(row % KEY_COUNT)));
    let text = run_on_file("t.jsonl", content, "-c t --regex a --out-format csv").into_text();
    assert_eq!(text.lines().count(), 1 + 2 * KEY_COUNT);
    for (line, index) in text.lines().skip(1).zip((0..KEY_COUNT).cycle()) {
        let (leading_commas, trailing_commas) =
            (",".repeat(index + 1), ",".repeat(KEY_COUNT - 1 - index));
        assert_eq!(line, format!("a{leading_commas}\"x,{index}\"{trailing_commas}"));
    }
}
