//! Headers, separators, escapes and quoting of CSV and TSV.

use crate::support::{TestDirectory, create_record_batch, create_string_array};
use crate::text::run_on_file;

#[test]
fn data_rows_are_never_skipped_as_title() {
    for row_count in [1, 3, 90] {
        let narrow_table = "id,msg\n".to_owned() + &"1,timeout\n".repeat(row_count);
        let content = narrow_table + "id,msg,host\n" + &"2,timeout,h\n".repeat(200);
        let line = format!("line {}", row_count + 2);
        run_on_file("t.csv", &content, "-c msg --regex timeout --emit count")
            .assert_usage_error(&[&line]);
        run_on_file("t.csv", &content, "-c host --regex h --emit count")
            .assert_usage_error(&[&line]);
    }
}

#[test]
fn single_column_values_do_not_determine_separator() {
    for separator in [";", "|", "\t"] {
        let content =
            format!("agent\nbot (X11{separator} Linux)\nbot (Win{separator} x64)\ncurl\n");
        for column in ["", "-c agent "] {
            let arguments = format!("{column}--regex bot --emit indices");
            assert_eq!(run_on_file("t.csv", &content, &arguments).into_numbers(), [0, 1]);
        }
    }
}

#[test]
fn columns_with_duplicate_names_preserve_their_values() {
    let directory = TestDirectory::new();
    directory.write("a.csv", "id,note,note\n1,x,y\n");
    directory.write("b.csv", "note,note,id\np,q,2\n");
    directory.write("c.csv", "note,id\nr,3\n");
    let actual = directory.run_filter("a.csv b.csv c.csv -c id --regex .").into_text();
    assert_eq!(actual, "id,note,note\n1,x,y\n2,p,q\n3,r,\n");
    directory.run_filter("a.csv -c id --regex . --select note").assert_usage_error(&["2 columns"]);
}

#[test]
fn headerless_columns_are_numbered_and_first_row_is_data() {
    for separator in [",", ";", "\t"] {
        let content = "1,Oslo,NO\n2,Lund,SE\n3,Bodo,NO\n".replace(',', separator);
        let run_filter =
            |flags| run_on_file("t.csv", &content, &format!("--no-header -c 3 --regex NO{flags}"));
        assert_eq!(run_filter("").into_text(), "1,Oslo,NO\n3,Bodo,NO\n");
        assert_eq!(
            run_filter(" --select 2 --out-format jsonl --limit 1").into_text(),
            "{\"2\":\"Oslo\"}\n"
        );
    }
    let run_filter = |flags| {
        run_on_file("t.csv", "a;1,5\nb;2,5\n", &format!("--no-header -c 2 --regex ^2{flags}"))
    };
    run_filter("").assert_usage_error(&["';'", "--csv-separator"]);
    assert_eq!(run_filter(" --csv-separator ;").into_text(), "b,\"2,5\"\n");
}

#[test]
fn backslash_escapes_are_parsed_as_in_spark() {
    let content = r#"id,t
1,"say \"hi\", C:\\"
2,ends\
3,"\d,"
4,""
"#;
    run_on_file("t.csv", content, "-c t --regex hi")
        .assert_usage_error(&["line 2", "--csv-escape"]);
    let actual = run_on_file(
        "t.csv",
        content,
        r"-c t --regex ^ --csv-escape \ --select t --out-format text",
    );
    assert_eq!(actual.into_text(), "say \"hi\", C:\\\nends\\\n\\d,\n\n");
}

#[test]
fn tsv_passes_through_without_added_quotes() {
    let content = "id\titem\n1\t12\" single\n2\t\n";
    assert_eq!(run_on_file("t.tsv", content, "-c id --regex .").into_text(), content);
    let content = "id\titem\n1\t\"open\n";
    assert_eq!(
        run_on_file("t.tsv", content, "--format unquoted-tsv -c id --regex .").into_text(),
        content
    );
    run_on_file("t.csv", "id,item\n1,\"a\tb\"\n", "-c id --regex . --out-format unquoted-tsv")
        .assert_usage_error(&["\"item\"", "tab"]);
}

#[test]
fn null_and_empty_string_remain_distinct() {
    let directory = TestDirectory::new();
    let batch = create_record_batch([
        ("k", create_string_array(["a", "b"])),
        ("v", create_string_array([None, Some("")])),
    ]);
    directory.write_table("t.parquet", &[batch]);
    directory.run_filter("t.parquet -c k --regex . --out t.csv").into_text();
    assert_eq!(directory.read("t.csv"), "k,v\na,\nb,\"\"\n");
    assert_eq!(directory.run_filter("t.csv -c v --regex ^$").into_text(), directory.read("t.csv"));
    directory
        .run_filter("t.parquet -c k --regex . --select v --out-format text")
        .assert_usage_error(&["\"v\"", "null"]);
}

#[test]
fn wide_table_passes_through_unchanged() {
    let format_row = |prefix: &str| {
        Vec::from_iter((0..20_000).map(|index| format!("{prefix}{index}"))).join(",") + "\n"
    };
    let content = ["column_", "a", "b"].map(format_row).concat();
    let actual = run_on_file("t.csv", content, "-c column_19999 --regex b").into_text();
    assert!(actual == ["column_", "b"].map(format_row).concat());
}

#[test]
fn table_directly_above_a_wider_row_is_not_a_title() {
    for terminator in ["\n", "\r\n"] {
        let run_filter = |content: &str| {
            run_on_file("t.csv", content.replace('\n', terminator), "-c note --regex hit")
        };
        run_filter("id,msg\n1,hit\n2,note,x\n3,hit,y\n")
            .assert_usage_error(&["no column", "line 3"]);
        assert_eq!(
            run_filter("Date,May\nOwner,me\n\nid,note,n\n1,hit,2\n").into_text(),
            "id,note,n\n1,hit,2\n"
        );
    }
}

#[test]
fn backslash_escapes_in_unquoted_cells_are_parsed_as_in_python() {
    let content = [r"t", r#"say \"hi\""#, r"C:\\dir", r"\\server\share"].join("\n");
    let actual =
        run_on_file("t.csv", content, r"--regex . --csv-escape \ --out-format text").into_text();
    assert_eq!(Vec::from_iter(actual.lines()), [r#"say "hi""#, r"C:\dir", r"\\server\share"]);
}

#[test]
fn tsv_with_both_kinds_of_leading_quote_is_ambiguous() {
    let (directory, content) = (TestDirectory::new(), "a\tb\nx\t\"hit\" said\ny\t\"hit\"\n");
    directory.write("t.tsv", content);
    directory.run_filter("t.tsv -c b --regex hit").assert_usage_error(&["line 2", "unquoted-tsv"]);
    directory.run_filter("t.tsv -c b --regex hit --format unquoted-tsv --out o.tsv").into_text();
    assert_eq!(directory.read("o.tsv"), content);
}

#[test]
fn whitespace_only_row_round_trips() {
    let directory = TestDirectory::new();
    directory.write_table(
        "t.arrow",
        &[create_record_batch([
            ("a", create_string_array([None::<&str>])),
            ("b", create_string_array([" "])),
        ])],
    );
    directory.run_filter("t.arrow -c b --regex . --out o.csv").into_text();
    assert_eq!(directory.run_filter("o.csv -c b --regex .").into_text(), "a,b\n,\" \"\n");
}

#[test]
fn headers_that_differ_in_case_require_select_flag() {
    let directory = TestDirectory::new();
    directory.write("in/a.csv", "id,msg\n1,hit\n");
    directory.write("in/b.csv", "ID,Msg\n2,hit\n");
    directory
        .run_filter("in -c msg --regex hit")
        .assert_usage_error(&["b.csv", "\"ID\"", "--select"]);
    assert_eq!(directory.run_filter("in -c msg --regex hit --select id").into_text(), "id\n1\n2\n");
}
