//! CSV, TSV, JSON Lines and plain text input, as written by programs, spreadsheets and editors.

use arrow_schema::DataType;
use fletchgen_test_support::select_test_size;

use crate::support::{CommandOutput, TestDirectory, create_record_batch, create_string_array};

pub fn run_on_file(name: &str, content: impl AsRef<[u8]>, arguments: &str) -> CommandOutput {
    let directory = TestDirectory::new();
    directory.write(name, content);
    directory.run_filter(&format!("{name} {arguments}"))
}

#[test]
fn spreadsheet_csv_variants_equal_canonical_csv() {
    let canonical = "id,note\n007,\"a hit, 1.50\"\n8,no\n9,hit\n";
    for content in [
        canonical,
        "\u{FEFF}id,note\r\n007,\"a hit, 1.50\"\r\n8,no\r\n9,hit",
        "id,note\r007,\"a hit, 1.50\"\r8,no\r9,hit\r",
        "id;note\n007;a hit, 1.50\n8;no\n9;hit\n",
        "id\tnote\n007\ta hit, 1.50\n8\tno\n9\thit\n",
        "sep=;\nid;note\n007;a hit, 1.50\n8;no\n9;hit\n",
        "Report\n\nid,note\n007,\"a hit, 1.50\"\n\n8,no\n  \n9,hit\n,\n,\n",
        "Report, May;\n;\nid;note\n007;a hit, 1.50\n;\n8;no\n9;hit\n",
        "note,\nid,note\n007,\"a hit, 1.50\"\n8,no\n9,hit\n",
        "id, note\n007, \"a hit, 1.50\"\n8, no\n9, hit\n",
        "id ,note ,\n007,\"a hit, 1.50\",\n8,no,\n9,hit,\n",
        "\"id\";\"note\"\n\"007\";\"a hit, 1.50\"\n\"8\";\"no\"\n\"9\";\"hit\"\n",
    ] {
        let run_filter =
            |flags: &str| run_on_file("t.CSV", content, &format!("-c Note --regex hit{flags}"));
        assert_eq!(
            run_filter("").into_text(),
            "id,note\n007,\"a hit, 1.50\"\n9,hit\n",
            "{content:?}"
        );
        assert_eq!(run_filter(" --emit indices").into_numbers(), [0, 2], "{content:?}");
    }
}

#[test]
fn cell_values_are_preserved() {
    let run_filter = |name, content, flags| run_on_file(name, content, flags).into_text();
    assert_eq!(run_filter("t.csv", "a,b\n 1 ,\n2,x\n", "-c b --regex ^$"), "a,b\n 1 ,\n");
    assert_eq!(
        run_filter("t.csv", "a\nx; y\nz; w\n", "-c a --regex ;.w --out-format text"),
        "z; w\n"
    );
    assert_eq!(
        run_filter("t.csv", "a\n5\" disk\n\"\"\n", "--regex ^ --out-format text"),
        "5\" disk\n\n"
    );
    assert_eq!(
        run_filter("t.tsv", "a\n\"GET /\" 200\n", "--regex GET --out-format text"),
        "\"GET /\" 200\n"
    );

    let directory = TestDirectory::new();
    directory
        .run_filter_with_stdin(b"id,note\n007,hit\n", "- -c note --regex hit --out o.parquet")
        .into_text();
    assert_eq!(
        directory.read_table("o.parquet"),
        create_record_batch([
            ("id", create_string_array(["007"])),
            ("note", create_string_array(["hit"]))
        ])
    );
}

#[test]
fn ambiguous_csv_is_rejected_with_line_number() {
    for (content, fragments) in [
        (&b"a,b\n1,2\n3,4,5\n"[..], ["line 3", "quotes"]),
        (b"a,b\n1,2\ntotal\n", ["line 3", "has 1"]),
        (b"a,b\n1,\"2\n3,4\n", ["line 2", "never closed"]),
        (b"a,b\n1,\"5\" disk\"\n", ["line 2", "closing quote"]),
        (b"a,b\n1,caf\xE9\n", ["line 2", "UTF-8"]),
        (b"Exported,today\na,b\n1,2\n", ["line 2", "header"]),
        (b",a\n0,b\n", ["no column", "\"a\""]),
        (b"id;note\n1;x,y,z\n2;d,e,f\n", ["no column", "\"note\""]),
        (b"b,b\n1,2\n", ["2 columns", "\"b\""]),
    ] {
        run_on_file("t.csv", content, "-c b --regex .").assert_usage_error(&fragments);
    }
}

#[test]
fn tsv_with_ambiguous_quotes_requires_format_flag() {
    let content = "id\tline\n1\t\"open\n2\thit\n3\tsize 5\"\n4\thit\n";
    for name in ["t.tsv", "table"] {
        let run_filter = |flags: &str| {
            run_on_file(name, content, &format!("-c line --regex ^hit --emit indices{flags}"))
        };
        run_filter("").assert_usage_error(&["line 2", "3 lines", "unquoted-tsv"]);
        assert_eq!(run_filter(" --format unquoted-tsv").into_numbers(), [1, 3]);
        assert_eq!(run_filter(" --format csv").into_numbers(), [1]);
    }
    let two_lines =
        run_on_file("t.tsv", "id\tline\n1\t\"a\nhit\"\n", "-c line --regex hit --emit indices");
    assert_eq!(two_lines.into_numbers(), [0]);
}

#[test]
fn duplicate_column_name_is_written_only_as_csv() {
    let run_filter =
        |flags: &str| run_on_file("t.csv", "a,a,b\n1,2,hit\n", &format!("-c b --regex hit{flags}"));
    assert_eq!(run_filter("").into_text(), "a,a,b\n1,2,hit\n");
    run_filter(" --out o.parquet").assert_usage_error(&["several columns", "\"a\""]);
    run_filter(" --out-format jsonl").assert_usage_error(&["several columns", "\"a\""]);
}

#[test]
fn random_tables_from_csv_crate_round_trip() {
    const TOKENS: [&str; 10] =
        ["hit", ",", ";", "\t", "\"", "\n", "\r\n", " ", "é", "some more text"];
    for seed in 0..select_test_size(6, 300) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut generate_cell =
            || (0..rng.u8(..8)).map(|_| TOKENS[rng.usize(..10)]).collect::<String>();
        let rows: Vec<_> =
            (0..30_000).map(|row| [generate_cell(), row.to_string(), generate_cell()]).collect();
        let encode_csv = |separator, rows: &mut dyn Iterator<Item = &[String; 3]>| {
            let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
            writer.write_record(["a", "n", "b"]).unwrap();
            rows.for_each(|row| writer.write_record(row).unwrap());
            writer.into_inner().unwrap()
        };
        let content = encode_csv(b",;\t"[seed as usize % 3], &mut rows.iter());
        let name = ["-", "t.csv"][seed as usize % 2];
        let directory = TestDirectory::new();
        directory.write("t.csv", &content);
        let actual = directory
            .run_filter_with_stdin(
                &content,
                &format!("{name} -c b --regex hit --threads 3 --format csv"),
            )
            .into_text();
        let expected = encode_csv(b',', &mut rows.iter().filter(|row| row[2].contains("hit")));
        assert!(actual.as_bytes() == expected, "seed {seed}");
    }
}

#[test]
fn json_rows_pass_through_as_written() {
    let lines = [
        r#"{"z": 1.50, "r": {"url": "\u00e9"}, "big": 12345678901234567890123}"#,
        r#"{"r": null}"#,
        r#"{"r": {"url": "e"}}"#,
        r#"{"r.url": "é"}"#,
    ];
    let content = format!("\u{FEFF}{}\r\n\r\n", lines.join("\r\n"));
    let run_filter = |flags| run_on_file("t.jsonl", &content, flags);
    assert_eq!(
        run_filter("-c r.url --regex é").into_text(),
        format!("{}\n{}\n", lines[0], lines[3])
    );
    assert_eq!(run_filter("-c r.url --regex é --invert --emit indices").into_numbers(), [2]);
    assert_eq!(run_filter(r"-c z --regex ^1\.50$ --emit indices").into_numbers(), [0]);
    run_filter("-c r --regex a").assert_usage_error(&["line 1", "an object"]);
    run_filter("-c url --regex a").assert_usage_error(&["no column", "\"r.url\""]);
}

#[test]
fn late_json_keys_become_columns_and_numbers_are_not_rounded() {
    let directory = TestDirectory::new();
    let leading_rows = "{\"s\":\"no\"}\n".repeat(50_000);
    let trailing_rows = [
        r#"{"s":"a","int":1,"float":1.50,"long":9007199254740993,"mixed":"007","in":{"tags":["x"]}}"#,
        r#"{"s":"b","int":-2,"float":3,"long":0.5,"mixed":[7],"late":true}"#,
    ];
    directory.write("t.jsonl", leading_rows + &trailing_rows.join("\n"));
    assert_eq!(
        directory.run_filter("t.jsonl -c late --regex true --emit indices").into_numbers(),
        [50_001]
    );
    assert_eq!(
        directory
            .run_filter("t.jsonl -c s --regex [ab] --out-format tsv")
            .into_text()
            .replace('\t', " "),
        "s int float long mixed in late\n\
         a 1 1.50 9007199254740993 007 \"{\"\"tags\"\":[\"\"x\"\"]}\" \n\
         b -2 3 0.5 [7]  true\n"
    );

    directory.run_filter("t.jsonl -c s --regex [ab] --out o.parquet").into_text();
    assert_eq!(directory.read_table("o.parquet")["late"].data_type(), &DataType::Boolean);
    assert_eq!(
        directory.run_filter("o.parquet -c s --regex .").into_text().lines().collect::<Vec<_>>(),
        [
            r#"{"s":"a","int":1,"float":1.5,"long":"9007199254740993","mixed":"007","in":{"tags":["x"]},"late":null}"#,
            r#"{"s":"b","int":-2,"float":3.0,"long":"0.5","mixed":"[7]","in":null,"late":true}"#,
        ]
    );
}

#[test]
fn largest_128_bit_json_integer_is_not_rounded() {
    let directory = TestDirectory::new();
    directory.write("t.jsonl", format!("{{\"s\":\"a\",\"n\":{}}}\n", i128::MAX));
    directory.run_filter("t.jsonl -c s --regex a --out o.parquet").into_text();
    let actual = directory.run_filter("o.parquet -c s --regex a --out-format csv").into_text();
    assert_eq!(actual, format!("s,n\na,{}\n", i128::MAX));
}

#[test]
fn non_object_or_truncated_json_is_rejected_with_line_number() {
    run_on_file("t.jsonl", "{\"s\": \"a\"}\n7\n", "-c s --regex a")
        .assert_usage_error(&["line 2", "one JSON object"]);
    run_on_file("t.jsonl", "{\"s\": \"a\"}\n{\"s\": \"a", "-c s --regex a")
        .assert_usage_error(&["line 2"]);
}

#[test]
fn every_line_is_a_row_for_any_terminator() {
    for content in ["a\n\nb a\nc\n", "\u{FEFF}a\r\n\r\nb a\r\nc", "a\r\rb a\rc\r"] {
        assert_eq!(run_on_file("t.log", content, "--regex a$").into_text(), "a\nb a\n");
        assert_eq!(
            run_on_file("t", content, "-c line --regex ^a|c$ --emit indices").into_numbers(),
            [0, 3]
        );
    }
    let long_content = format!("a\n{}b\nb\n", "x".repeat(3 << 20));
    assert_eq!(
        run_on_file("t.txt", long_content, "--regex b --emit indices").into_numbers(),
        [1, 2]
    );
    run_on_file("t.txt", "a\n", "-c text --regex a").assert_usage_error(&["\"line\"", "--format"]);
}

#[test]
fn line_prefilter_does_not_change_results() {
    let (directory, mut rng) = (TestDirectory::new(), fastrand::Rng::with_seed(1));
    let lines = Vec::from_iter((0..40_000).map(|index| {
        let is_match =
            rng.usize(..if index / 10_000 == 2 { 2 } else { 200 }) == 0 || index == 39_999;
        let length = if index % 1000 == 7 { 700 } else { rng.usize(..50) };
        String::from_iter((0..length).map(|_| *rng.choice(&['a', 'b', 'é', ' ']).unwrap()))
            + ["", "hit"][usize::from(is_match)]
    }));
    let find_rows = |predicate: &dyn Fn(&str) -> bool| {
        Vec::from_iter((0..lines.len()).filter(|&index| predicate(&lines[index])))
    };
    let join_lines =
        |rows: &[usize]| String::from_iter(rows.iter().map(|&index| lines[index].clone() + "\n"));
    for (terminator, final_terminator) in [("\n", "\n"), ("\r\n", ""), ("\r", "")] {
        directory.write("t.log", lines.join(terminator) + final_terminator);
        for pattern in ["hit", "a[^h]{2}hit", "hit$", "^hit", r"hit\s"] {
            let regex = regex::Regex::new(pattern).unwrap();
            let [matching_rows, non_matching_rows] = [true, false]
                .map(|should_match| find_rows(&|line| regex.is_match(line) == should_match));
            let run_filter =
                |flags| directory.run_filter(&format!("t.log --regex {pattern}{flags}"));
            assert_eq!(run_filter(" --emit indices").into_numbers(), matching_rows, "{pattern}");
            assert_eq!(
                run_filter(" --emit indices --invert").into_numbers(),
                non_matching_rows,
                "{pattern}"
            );
            assert!(run_filter("").into_text() == join_lines(&matching_rows), "{pattern}");
            assert!(
                run_filter(" --invert").into_text() == join_lines(&non_matching_rows),
                "{pattern}"
            );
        }
        directory.write("spec.yaml", "not: {column: line, regex: hit}");
        let actual = directory.run_filter("t.log --spec spec.yaml").into_text();
        assert!(actual == join_lines(&find_rows(&|line| !line.contains("hit"))));
        directory.run_filter("t.log --regex hit --stats s.json").into_text();
        assert_eq!(directory.read_json("s.json")["value_bytes"], lines.concat().len());
    }
}

#[test]
fn lines_that_are_not_utf8_can_be_matched_as_bytes() {
    assert_eq!(run_on_file("t.log", b"a\nb\xE9\n", "--regex b --format bytes").stdout, b"b\xE9\n");
}

#[test]
fn json_types_widen_across_distant_rows() {
    let padding = format!("{{\"s\":\"{}\"}}\n", "other ".repeat(200)).repeat(1000);
    let first_row = r#"{"s":"hit","n":1,"o":{"a":[1]},"x":true}"#;
    let last_row = r#"{"s":"hit","n":1.5,"o":{"a":[2.5],"b":"c"},"x":1}"#;
    let directory = TestDirectory::new();
    directory.write("t.jsonl", format!("{first_row}\n{padding}{last_row}\n"));
    directory.run_filter("t.jsonl -c s --regex hit --threads 3 --out t.parquet").into_text();
    let expected = r#"{"s":"hit","n":1.0,"o":{"a":[1.0],"b":null},"x":"true"}
{"s":"hit","n":1.5,"o":{"a":[2.5],"b":"c"},"x":"1"}
"#;
    assert_eq!(directory.run_filter("t.parquet -c s --regex hit").into_text(), expected);
}

#[test]
fn stdin_text_format_is_inferred_from_requested_column() {
    let run_filter = |content: &str, flags| {
        TestDirectory::new().run_filter_with_stdin(content.as_bytes(), flags).into_numbers()
    };
    let line_arguments = "- -c line --regex ^a$ --emit indices";
    assert_eq!(run_filter("n,line\n1,a\n", line_arguments), [0]);
    assert_eq!(run_filter("{\"line\": \"a\"}\n", line_arguments), [0]);
    assert_eq!(run_filter("{\"s\": \"a\"}\na\n", line_arguments), [1]);
    assert_eq!(run_filter("n,s\na\n", line_arguments), [1]);
    assert_eq!(run_filter("{\"s\": \"a\"}\n", "- -c s --regex ^a$ --emit indices"), [0]);
}

#[test]
fn empty_text_has_zero_rows() {
    for name in ["t.csv", "t.tsv", "t.jsonl", "t.txt"] {
        assert_eq!(run_on_file(name, "", "-c line --regex a --emit count").into_numbers(), [0]);
        assert_eq!(
            run_on_file(name, "", "-c line --regex a --out-format csv").into_text(),
            "line\n"
        );
        run_on_file(name, "", "-c line --regex [").assert_usage_error(&["["]);
    }
    assert_eq!(run_on_file("t.csv", "a;b\n", "-c b --regex a").into_text(), "a,b\n");
}

#[test]
fn pattern_file_accepts_byte_order_mark_and_any_terminator() {
    let directory = TestDirectory::new();
    directory.write("t.txt", "a\nb \nc\nb\n");
    for patterns in ["^a$\nb $\n", "\u{FEFF}^a$\r\n\r\nb $", "^a$\r  \rb $\r"] {
        directory.write("patterns", patterns);
        assert_eq!(
            directory.run_filter("t.txt --patterns-from patterns --emit indices").into_numbers(),
            [0, 1]
        );
    }
    directory.write("patterns", "b \n");
    let output = directory.run_filter("t.txt --patterns-from patterns --emit indices");
    assert!(output.stdout == b"1\n" && output.stderr.contains("ends in white space"));
}
