//! Parquet and Arrow IPC input and output.

use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Int32Array, ListArray, NullArray, RecordBatch,
    StructArray, TimestampSecondArray,
};
use arrow_buffer::BooleanBuffer;
use arrow_cast::cast;
use arrow_schema::{DataType, Field};
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take_record_batch;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::reader::{FileReader, SerializedFileReader};

use crate::support::{
    COLUMNAR_EXTENSIONS, TestDirectory, create_record_batch, create_string_array,
    find_selected_rows, generate_random_rows,
};

fn create_numbered_batch(rows: &[Option<String>], layout: &DataType) -> RecordBatch {
    let text = cast(&create_string_array(rows.iter().map(Option::as_deref)), layout).unwrap();
    create_record_batch([
        ("n", Arc::new(Int32Array::from_iter_values(0..rows.len() as i32))),
        ("s", text),
    ])
}

fn list_text_layouts() -> [DataType; 4] {
    let dictionary = DataType::Dictionary(Box::new(DataType::Int16), Box::new(DataType::Utf8));
    [DataType::Utf8, DataType::LargeUtf8, DataType::Utf8View, dictionary]
}

/// Writes one file per layout and format. Returns all their rows and their space-separated names.
fn write_mixed_files(directory: &TestDirectory) -> (Vec<Option<String>>, String) {
    let (mut all_rows, mut names) = (Vec::new(), Vec::new());
    for layout in list_text_layouts() {
        for extension in COLUMNAR_EXTENSIONS {
            let rows = generate_random_rows(names.len() as u64, 101, 40);
            let (batch, name) =
                (create_numbered_batch(&rows, &layout), format!("{}.{extension}", names.len()));
            directory
                .write_table(&name, &[batch.slice(0, 13), batch.slice(13, 0), batch.slice(13, 88)]);
            all_rows.extend(rows);
            names.push(name);
        }
    }
    (all_rows, names.join(" "))
}

fn check_every_emit_mode(backend: &str) -> serde_json::Value {
    let directory = TestDirectory::new();
    let (rows, files) = write_mixed_files(&directory);
    for (flag, should_match) in [("", true), (" --invert", false)] {
        let expected = find_selected_rows(&rows, should_match);
        let run_filter = |flags| {
            directory
                .run_filter(&format!("{files} -c s --regex hit --backend {backend}{flag} {flags}"))
        };
        assert_eq!(run_filter("--emit indices").into_numbers(), expected);
        assert_eq!(run_filter("--emit count --stats s.json").into_numbers(), [expected.len()]);

        let bitmap = BooleanBuffer::collect_bool(rows.len(), |row| expected.contains(&row));
        assert_eq!(run_filter("--emit bitmap").stdout, bitmap.values());

        let values = create_string_array(expected.iter().map(|&row| rows[row].as_deref()));
        run_filter("--out rows.parquet").into_text();
        assert_eq!(directory.read_table("rows.parquet").column(1), &values);

        let stats = directory.read_json("s.json");
        assert_eq!(stats["backend"], backend);
        assert_eq!(stats["rows"], rows.len());
        assert_eq!(stats["matches"], expected.len());
        assert_eq!(stats["value_bytes"], rows.iter().flatten().map(String::len).sum::<usize>());
        assert!(stats["seconds"].as_f64().unwrap() > 0.0);
    }
    directory.read_json("s.json")
}

#[test]
fn row_indices_continue_across_files_of_every_layout() {
    assert!(check_every_emit_mode("cpu").get("cycles").is_none());
}

#[test]
fn small_files_are_coalesced_into_one_launch() {
    let stats = check_every_emit_mode("sim");
    assert_eq!((&stats["bus_bytes"], &stats["launches"]), (&64.into(), &1.into()));
    assert!(stats["cycles"].as_u64().unwrap() > stats["value_bytes"].as_u64().unwrap() / 64);
}

#[test]
fn spec_combines_conditions_on_several_columns() {
    let directory = TestDirectory::new();
    let spec =
        "all: [{column: request.method, regex: GET}, {not: {column: request.url, like: /a}}]";
    directory.write("spec.yaml", spec);
    directory.write_table("t.parquet", &[create_nested_batch()]);
    directory.write("t.csv", "Title\nrequest.url,request.method\n/a,GET\n/c,GET\n");
    directory.write(
        "t.jsonl",
        r#"{"request": {"method": "GET"}}"#.to_owned() + "\n" + r#"{"request": {"url": "/a"}}"#,
    );
    let run_filter = |flags: &str| {
        directory.run_filter(&format!("t.parquet t.csv t.jsonl --spec spec.yaml{flags}"))
    };
    assert_eq!(run_filter(" --emit indices").into_numbers(), [2, 4]);
    assert_eq!(run_filter(" --emit indices --invert").into_numbers(), [0, 3, 6]);
    run_filter(" --regex a").assert_usage_error(&["--spec"]);
}

#[test]
fn parquet_is_read_in_every_codec_and_page_version() {
    let directory = TestDirectory::new();
    let rows = generate_random_rows(1, 500, 60);
    let codecs = ["UNCOMPRESSED", "SNAPPY", "GZIP(3)", "BROTLI(1)", "LZ4", "LZ4_RAW", "ZSTD(1)"];
    for (index, codec) in codecs.into_iter().enumerate() {
        let properties = WriterProperties::builder()
            .set_compression(codec.parse::<Compression>().unwrap())
            .set_writer_version([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][index % 2])
            .set_dictionary_enabled(index % 3 == 0)
            .set_max_row_group_row_count(Some(77));
        directory.write_parquet(
            "t.parquet",
            &create_numbered_batch(&rows, &DataType::Utf8),
            properties.build(),
        );
        assert_eq!(
            directory.run_filter("t.parquet -c s --regex hit --emit indices").into_numbers(),
            find_selected_rows(&rows, true)
        );
    }
}

#[test]
fn large_batch_is_split_across_threads_in_order() {
    let directory = TestDirectory::new();
    let rows = generate_random_rows(2, 20_000, 2_000);
    let batch = create_numbered_batch(&rows, &DataType::Utf8);
    let expected = find_selected_rows(&rows, true);
    let mask = BooleanArray::from(BooleanBuffer::collect_bool(rows.len(), |row| {
        expected.binary_search(&row).is_ok()
    }));
    for extension in COLUMNAR_EXTENSIONS {
        directory.write_table(&format!("t.{extension}"), std::slice::from_ref(&batch));
        let run_filter = |flags| {
            directory.run_filter(&format!("t.{extension} -c s --regex hit --threads 3 {flags}"))
        };
        assert_eq!(run_filter("--emit indices").into_numbers(), expected);
        run_filter("--out rows.arrow").into_text();
        assert!(directory.read_table("rows.arrow") == filter_record_batch(&batch, &mask).unwrap());
    }
}

#[test]
fn all_columns_are_output_for_any_page_and_row_group_size() {
    let (directory, rows) = (TestDirectory::new(), generate_random_rows(3, 30_000, 20));
    let narrow_batch = create_numbered_batch(&rows, &DataType::Utf8);
    let lists = (0..30_000)
        .map(|row| (row % 7 > 0).then(|| (0..row % 700).map(move |index| Some(row + index))));
    let lists = Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists));
    let batch = create_record_batch([
        ("list", lists),
        ("s", narrow_batch["s"].clone()),
        ("n", narrow_batch["n"].clone()),
    ]);
    for (rows_per_page, rows_per_group) in [(30_000, 30_000), (1000, 30_000), (1000, 7000)] {
        let properties = WriterProperties::builder()
            .set_dictionary_enabled(false)
            .set_data_page_row_count_limit(rows_per_page)
            .set_max_row_group_row_count(Some(rows_per_group));
        directory.write_parquet("t.parquet", &batch, properties.build());
        for (flag, should_match) in [("", true), (" --invert", false)] {
            directory
                .run_filter(&format!(
                    "t.parquet -c s --regex hit --threads 3 -o rows.parquet{flag}"
                ))
                .into_text();
            let selected =
                find_selected_rows(&rows, should_match).into_iter().map(|row| row as i32);
            let expected =
                take_record_batch(&batch, &Int32Array::from_iter_values(selected)).unwrap();
            assert!(directory.read_table("rows.parquet").columns() == expected.columns());
        }
    }
}

#[test]
fn parquet_output_preserves_types_and_has_no_unselected_value() {
    let directory = TestDirectory::new();
    let words = create_string_array(
        (0..3000).map(|index| [Some("hit"), None, Some("zzz secret")][index % 3]),
    );
    let names = create_string_array((0..3000).map(|index| {
        if index % 3 > 0 { Some("a secret") } else { (index % 2 == 0).then_some("kept") }
    }));
    let mask = BooleanArray::from_iter((0..3000).map(|index| Some(index % 3 == 0)));
    for layout in list_text_layouts() {
        let [matched_column, name_column] =
            [&words, &names].map(|array| cast(array, &layout).unwrap());
        let batch = create_record_batch([("s", matched_column), ("name", name_column)]);
        directory.write_table("t.parquet", std::slice::from_ref(&batch));
        directory.run_filter("t.parquet -c s --regex hit -o rows.parquet").into_text();
        assert_eq!(
            directory.read_table("rows.parquet"),
            filter_record_batch(&batch, &mask).unwrap()
        );
        assert_eq!(memchr::memmem::find(&directory.read_bytes("rows.parquet"), b"secret"), None);
    }
}

#[test]
fn many_rows_are_written_in_several_row_groups() {
    let (directory, row_count) = (TestDirectory::new(), 2_500_000);
    let numbers = Arc::new(Int32Array::from_iter_values(0..row_count));
    let batch = create_record_batch([
        ("n", numbers),
        ("s", create_string_array((0..row_count).map(|_| "hit"))),
    ]);
    directory.write_table("t.arrow", std::slice::from_ref(&batch));
    directory.run_filter("t.arrow -c s --regex hit -o rows.parquet").into_text();
    assert!(directory.read_table("rows.parquet").columns() == batch.columns());
    let file = SerializedFileReader::try_from(directory.path("rows.parquet").as_path()).unwrap();
    assert!(file.num_row_groups() > 1);
}

#[test]
fn stream_dictionary_replacement_applies_to_later_batches() {
    let batches = Vec::from_iter((0..40).map(|index| {
        let values = if index % 2 == 0 { ["hit", "miss"] } else { ["miss", "hit"] };
        create_record_batch([(
            "s",
            cast(&create_string_array(values), &list_text_layouts()[3]).unwrap(),
        )])
    }));
    let directory = TestDirectory::new();
    directory.write_table("t.arrows", &batches);
    let expected = Vec::from_iter((0..40).map(|index| 2 * index + index % 2));
    for name in ["t.arrows", "-"] {
        let arguments = format!("{name} --regex hit --threads 3 --emit indices");
        assert_eq!(
            directory
                .run_filter_with_stdin(&directory.read_bytes("t.arrows"), &arguments)
                .into_numbers(),
            expected
        );
    }
}

fn create_nested_batch() -> RecordBatch {
    let fields = ["method", "url"].map(|name| Field::new(name, DataType::Utf8, true));
    let columns =
        vec![create_string_array(["GET", "PUT", "GET"]), create_string_array(["/a", "/a", "/b"])];
    let request =
        StructArray::new(fields.to_vec().into(), columns, Some(vec![true, false, true].into()));
    let list = [Some(vec![Some(1), Some(2)]), None, Some(vec![])];
    create_record_batch([
        ("codes", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(list))),
        ("request", Arc::new(request)),
        (
            "at",
            Arc::new(TimestampSecondArray::from(vec![0, 1, 2]).with_timezone("Europe/Amsterdam")),
        ),
    ])
}

#[test]
fn column_path_selects_struct_field_and_all_columns_are_output() {
    let directory = TestDirectory::new();
    for extension in COLUMNAR_EXTENSIONS {
        directory.write_table(&format!("t.{extension}"), &[create_nested_batch()]);
        let run_filter = |flags: &str| {
            directory.run_filter(&format!("t.{extension} -c request.url --regex /a{flags}"))
        };
        assert_eq!(run_filter(" --emit indices").into_numbers(), [0]);
        assert_eq!(run_filter(" --emit indices --invert").into_numbers(), [2]);
        assert_eq!(
            run_filter("").into_text(),
            r#"{"codes":[1,2],"request":{"method":"GET","url":"/a"},"at":"1970-01-01T00:00:00Z"}"#
                .to_owned()
                + "\n"
        );
        assert_eq!(
            run_filter(" --out-format csv").into_text().lines().collect::<Vec<_>>(),
            [
                "codes,request,at",
                r#""[1,2]","{""method"":""GET"",""url"":""/a""}",1970-01-01T00:00:00Z"#
            ]
        );
        run_filter(&format!(" --out rows.{extension}")).into_text();
        assert_eq!(
            directory.read_table(&format!("rows.{extension}")),
            create_nested_batch().slice(0, 1)
        );
    }
}

#[test]
fn arrow_output_has_no_unselected_value() {
    let directory = TestDirectory::new();
    let rows = ["a hit, longer than twelve bytes", "a secret, longer than twelve bytes"]
        .map(|row| Some(row.into()));
    for layout in list_text_layouts() {
        directory.write_table("t.arrow", &[create_numbered_batch(&rows, &layout)]);
        directory.run_filter("t.arrow t.arrow -c s --regex hit --out rows.arrow").into_text();
        assert_eq!(directory.read_table("rows.arrow").num_rows(), 2);
        assert!(
            !String::from_utf8_lossy(&directory.read_bytes("rows.arrow")).contains("secret"),
            "{layout}"
        );
    }
}

#[test]
fn stdin_format_is_detected_from_magic_bytes() {
    let directory = TestDirectory::new();
    for extension in COLUMNAR_EXTENSIONS {
        let name = format!("t.{extension}");
        directory
            .write_table(&name, &[create_record_batch([("s", create_string_array(["a", "hit"]))])]);
        assert_eq!(
            directory
                .run_filter_with_stdin(&directory.read_bytes(&name), "- --regex hit --emit indices")
                .into_numbers(),
            [1]
        );
    }
}

#[test]
fn binary_column_accepts_byte_patterns_and_unifies_with_null_column() {
    let directory = TestDirectory::new();
    let bytes: ArrayRef = Arc::new(BinaryArray::from_vec(vec![b"a", b"\xFF"]));
    directory.write_table("bytes.parquet", &[create_record_batch([("s", bytes)])]);
    directory
        .write_table("nulls.parquet", &[create_record_batch([("s", Arc::new(NullArray::new(3)))])]);
    directory
        .write_table("text.parquet", &[create_record_batch([("s", create_string_array(["a"]))])]);
    assert_eq!(
        directory
            .run_filter(r"nulls.parquet bytes.parquet --regex (?-u)\xFF --emit indices")
            .into_numbers(),
        [4]
    );
    directory
        .run_filter("bytes.parquet text.parquet --regex a")
        .assert_usage_error(&["text.parquet", "is text here"]);
}

#[test]
fn empty_table_is_accepted_and_pattern_is_still_validated() {
    let directory = TestDirectory::new();
    let empty_batch = create_numbered_batch(&[], &DataType::Utf8);
    for extension in COLUMNAR_EXTENSIONS {
        directory.write_table(&format!("t.{extension}"), std::slice::from_ref(&empty_batch));
        let run_filter = |flags: &str| directory.run_filter(&format!("t.{extension} -c s {flags}"));
        assert_eq!(run_filter("--regex a --emit count").into_numbers(), [0]);
        assert_eq!(run_filter("--regex a --emit bitmap").into_text(), "");
        assert_eq!(run_filter("--regex a --out-format csv").into_text(), "n,s\n");
        run_filter(&format!("--regex a --out rows.{extension}")).into_text();
        assert_eq!(directory.read_table(&format!("rows.{extension}")), empty_batch);
        run_filter("--regex a(").assert_usage_error(&["a(", "^"]);
    }
}

#[test]
fn invalid_column_is_reported_before_any_output() {
    let directory = TestDirectory::new();
    directory
        .write_table("t.parquet", &[create_numbered_batch(&[Some("a".into())], &DataType::Utf8)]);
    directory.write_table("other.arrow", &[create_nested_batch()]);
    directory
        .run_filter("t.parquet -c x --regex a")
        .assert_usage_error(&["t.parquet", r#"["n", "s"]"#]);
    directory.run_filter("t.parquet --regex a").assert_usage_error(&["--column", r#"["n", "s"]"#]);
    directory.run_filter("t.parquet -c n --regex a").assert_usage_error(&["t.parquet", "Int32"]);
    directory.run_filter("t.parquet gone.csv -c s --regex a").assert_usage_error(&["gone.csv"]);

    let output = directory.run_filter("t.parquet other.arrow -c s --regex a");
    assert_eq!(output.stdout, b"");
    output.assert_usage_error(&["other.arrow", "request.url"]);
}

#[test]
fn files_are_unified_by_column_name_without_changing_values() {
    let directory = TestDirectory::new();
    directory
        .write_table("a.parquet", &[create_numbered_batch(&[Some("a".into())], &DataType::Utf8)]);
    directory.write("b.csv", "s,n\na,007\n");
    directory.write("c.csv", "s,m\na,1\n");
    assert_eq!(
        directory.run_filter("a.parquet b.csv -c s --regex a --out-format csv").into_text(),
        "n,s\n0,a\n007,a\n"
    );
    directory
        .run_filter("a.parquet b.csv -c s --regex a --out o.parquet")
        .assert_usage_error(&["b.csv", "Int32"]);
    assert_eq!(
        directory.run_filter("b.csv c.csv -c s --regex a").into_text(),
        "s,n,m\na,007,\na,,1\n"
    );
}
