//! Compression, character encodings, line terminators and the detection of formats.

use std::io::{Read, Write};

use arrow_ipc::MetadataVersion;
use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};

use crate::support::{TestDirectory, capture_output, create_record_batch, create_string_array};
use crate::text::run_on_file;

pub fn compress_gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn compress_zstd(content: &[u8]) -> Vec<u8> {
    zstd::encode_all(content, 1).unwrap()
}

#[test]
fn every_member_of_compressed_input_is_read() {
    let lines = "a hit\nother\n".repeat(40_000);
    for (suffix, compress_bytes) in
        [("gz", compress_gzip as fn(&[u8]) -> _), ("zst", compress_zstd)]
    {
        let (directory, content) =
            (TestDirectory::new(), compress_bytes(lines.as_bytes()).repeat(2));
        let name = format!("t.log.1.{suffix}");
        directory.write(&name, &content);
        for inputs in [name.clone(), format!("{name} --format bytes"), "-".into()] {
            let arguments = format!("{inputs} --regex hit --emit count");
            assert_eq!(
                directory.run_filter_with_stdin(&content, &arguments).into_numbers(),
                [80_000],
                "{inputs}"
            );
        }
        let arguments = format!("{name} {name} {name} --regex hit --emit indices --threads 2");
        assert!(
            directory.run_filter(&arguments).into_numbers()
                == Vec::from_iter((0..480_000).step_by(2))
        );

        directory.write(&name, &content[..content.len() - 5]);
        directory
            .run_filter(&format!("{name} --regex hit --emit count"))
            .assert_usage_error(&[&name]);
    }
}

#[test]
fn output_suffix_selects_compression() {
    let directory = TestDirectory::new();
    directory.write("t.csv", "id,t\n1,red\n2,blue\n");
    directory.run_filter("t.csv -c t --regex red --out o.csv.gz").into_text();
    directory.run_filter("o.csv.gz -c t --regex red --out o.jsonl.zst").into_text();
    let mut text = String::new();
    flate2::read::GzDecoder::new(&directory.read_bytes("o.csv.gz")[..])
        .read_to_string(&mut text)
        .unwrap();
    assert_eq!(text, "id,t\n1,red\n");
    let json = zstd::decode_all(&directory.read_bytes("o.jsonl.zst")[..]).unwrap();
    assert_eq!(json, b"{\"id\":\"1\",\"t\":\"red\"}\n");
    directory
        .run_filter("t.csv -c t --regex red --out o.parquet.gz")
        .assert_usage_error(&["text formats"]);
}

#[test]
fn unsupported_containers_are_never_searched() {
    let tar = [&[b'a'; 257][..], b"ustar\x0000 hit\n"].concat();
    for (content, command) in
        [(&b"\xFD7zXZ\0 hit"[..], "xzcat"), (b"BZh91AY&SY", "bzcat"), (&compress_gzip(&tar), "tar")]
    {
        run_on_file("t.log", content, "--format bytes --regex hit").assert_usage_error(&[command]);
    }
}

#[test]
fn utf16_is_decoded_by_byte_order_mark_or_flag() {
    let encode_code_units = || "\u{FEFF}id,t\r\n1,café\r\n2,tea\r\n".encode_utf16();
    for (label, content) in [
        ("utf-16le", Vec::from_iter(encode_code_units().flat_map(u16::to_le_bytes))),
        ("UTF-16-BE", Vec::from_iter(encode_code_units().flat_map(u16::to_be_bytes))),
    ] {
        let expected = "id,t\n1,café\n";
        assert_eq!(run_on_file("t.csv", &content, "-c t --regex é").into_text(), expected);
        assert_eq!(
            run_on_file("t.gz", compress_gzip(&content), "-c t --regex é").into_text(),
            expected
        );
        assert_eq!(run_on_file("t.log", &content, "--regex é$").into_text(), "1,café\n");
        run_on_file("t.log", &content[2..], "--regex é").assert_usage_error(&["--encoding"]);
        let arguments = format!("-c t --regex é --encoding {label}");
        assert_eq!(run_on_file("t.csv", &content[2..], &arguments).into_text(), expected);
    }
}

#[test]
fn invalid_bytes_in_lines_pass_through() {
    let content = b"ok\nbad \"\x16\x03\xFC\xA1\" denied\ndenied \xC3\xA9\n";
    let run_filter = |arguments| run_on_file("t.log", content, arguments);
    assert_eq!(run_filter("--regex denied").assert_success().stdout, content[3..]);
    assert_eq!(run_filter("--regex ^bad.*denied$ --emit indices").into_numbers(), [1]);
    assert_eq!(run_filter("--regex é --emit indices").into_numbers(), [2]);
    let expected = r#"{"line":"bad \"\u0016\u0003\udcfc\udca1\" denied"}"#;
    assert_eq!(run_filter("--regex bad --out-format jsonl").into_text().trim_end(), expected);
    run_filter("--regex bad --out o.parquet").assert_usage_error(&["\"line\"", "--encoding"]);
    run_filter("--regex é --out o.parquet").into_text();

    run_filter("--regex Ü").assert_usage_error(&["line 2", "--encoding"]);
    assert_eq!(run_filter("--regex ü --encoding utf-8 --emit count").into_numbers(), [0]);
    assert_eq!(run_filter("--regex ü --encoding latin-1 --emit indices").into_numbers(), [1]);
}

#[test]
fn invalid_bytes_in_unmatched_cells_and_keys_pass_through() {
    let content = b"code,city\nA1,Malm\xF6\nB2,Oslo\n";
    let run_filter = |arguments| run_on_file("t.csv", content, arguments);
    assert_eq!(
        run_filter("-c code --regex A").assert_success().stdout,
        b"code,city\nA1,Malm\xF6\n"
    );
    run_filter("-c code --regex B --out o.parquet").into_text();
    run_filter("-c code --regex A --out o.parquet").assert_usage_error(&["\"city\"", "--encoding"]);
    run_filter("-c city --regex O").assert_usage_error(&["line 2", "\"city\"", "--encoding"]);
    assert_eq!(
        run_filter("-c city --regex ö --encoding windows-1252").into_text(),
        "code,city\nA1,Malmö\n"
    );

    let line = b"{\"t\":\"hit \xFF\",\"u\":\"\xFE\"}\n";
    assert_eq!(run_on_file("t.jsonl", line, "-c t --regex ^hit..$").assert_success().stdout, line);
}

#[test]
fn carriage_returns_end_lines_only_if_there_is_no_line_feed() {
    let content = "\r 50%|###   | ERROR 99.0it/s".repeat(50_000) + "\nERROR disk\nINFO ok\n";
    let directory = TestDirectory::new();
    directory.write("t.log", &content);
    for input in ["t.log", "-"] {
        let arguments = format!("{input} --regex ^ERROR --emit indices");
        assert_eq!(
            directory.run_filter_with_stdin(content.as_bytes(), &arguments).into_numbers(),
            [1]
        );
    }
}

#[test]
fn log_lines_are_not_parsed_as_header() {
    let content = "timeout first\nerror,line,3\ntimeout,at,4\n";
    for name in ["b.log", "b.log.1", "b.log-20270109", "b.log.old", "messages"] {
        assert_eq!(
            run_on_file(name, content, "-c line --regex timeout --emit indices").into_numbers(),
            [0, 2]
        );
    }
    run_on_file("messages", "error, line, 3\ntimeout, at, 4\n", "-c line --regex t")
        .assert_usage_error(&["--format"]);
}

#[test]
fn binary_files_are_rejected_as_text_input() {
    let (directory, mut content) = (TestDirectory::new(), [0; 4000]);
    fastrand::Rng::with_seed(1).fill(&mut content);
    directory.write("random.log", content);
    directory.run_filter("random.log --regex a").assert_usage_error(&["--format"]);
    directory.write("short.bin", b"\x89PNG\r\n\x1A\n\0\0");
    for name in ["random.log", "short.bin"] {
        let mut command = directory
            .create_command(&format!("generate --schema {name} --column line --regex a --out k"));
        capture_output(&mut command).assert_usage_error(&[name, "not Parquet, Arrow or UTF-8"]);
    }

    let truncated_log = [&[0; 5000][..], b"hit\n"].concat();
    assert_eq!(run_on_file("t.log", truncated_log, "--regex hit --emit count").into_numbers(), [1]);
}

#[test]
fn legacy_ipc_stream_is_read_without_extension() {
    let batch = create_record_batch([("name", create_string_array(["a", "hit"]))]);
    let options = IpcWriteOptions::try_new(8, true, MetadataVersion::V4).unwrap();
    let mut writer =
        StreamWriter::try_new_with_options(Vec::new(), batch.schema_ref(), options).unwrap();
    writer.write(&batch).unwrap();
    let directory = TestDirectory::new();
    directory.write("schema.as", writer.into_inner().unwrap());
    assert_eq!(directory.run_filter("schema.as --regex hit").into_text(), "{\"name\":\"hit\"}\n");
    let generate_kernel = |column| {
        capture_output(&mut directory.create_command(&format!(
            "generate --schema schema.as --column {column} --regex a --out k"
        )))
    };
    generate_kernel("line").assert_usage_error(&["[\"name\"]"]);
    generate_kernel("name").assert_success();
}
