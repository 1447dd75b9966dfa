//! Output destinations, and which existing files may be overwritten.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};

use crate::support::{TestDirectory, capture_output};

fn create_input_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("in.txt", "a\nb\n");
    directory
}

#[test]
fn only_empty_file_or_unchanged_output_is_replaced() {
    for flag in ["--out", "--stats"] {
        let directory = create_input_directory();
        let run_filter =
            |flags: &str| directory.run_filter(&format!("in.txt {flag} o.txt --regex {flags}"));
        directory.write("o.txt", "");
        run_filter("a").into_text();
        run_filter(".").into_text();

        let edited = directory.read("o.txt").replace('a', "z");
        directory.write("o.txt", &edited);
        run_filter("a").assert_usage_error(&["o.txt", "--force"]);
        assert_eq!(directory.read("o.txt"), edited);
        run_filter(". --force").into_text();
        assert_ne!(directory.read("o.txt"), edited);
        assert_eq!(directory.list_file_names(), ["in.txt", "o.txt"]);
    }
}

#[test]
fn input_is_never_replaced() {
    let directory = create_input_directory();
    directory.write("patterns.txt", "a\n");
    for flags in ["--out ./in.txt", "--stats in.txt", "--out patterns.txt", "--out o --stats o"] {
        directory
            .run_filter(&format!("in.txt --patterns-from patterns.txt --force {flags}"))
            .assert_usage_error(&["already uses"]);
    }
    assert_eq!(directory.read("in.txt"), "a\nb\n");
}

#[cfg(target_os = "linux")]
#[test]
fn input_is_detected_through_symlink_and_stdin() {
    let directory = create_input_directory();
    std::os::unix::fs::symlink("in.txt", directory.path("link.txt")).unwrap();
    directory
        .run_filter("in.txt --regex a --force --out link.txt")
        .assert_usage_error(&["already uses"]);

    let stdin = std::fs::File::open(directory.path("in.txt")).unwrap();
    let output = directory
        .create_filter_command("- --regex a --force --out in.txt")
        .stdin(stdin)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(directory.read("in.txt"), "a\nb\n");
}

#[test]
fn failure_during_scan_preserves_existing_output() {
    let directory = create_input_directory();
    directory.run_filter("in.txt --regex a --out o.txt").into_text();
    directory.write("in.txt", "aa\n".repeat(200_000) + "a,b\n");
    directory
        .run_filter("in.txt --format csv --regex a --out o.txt --stats s.json")
        .assert_usage_error(&["line 200001"]);
    assert_eq!(directory.read("o.txt"), "a\n");
    assert_eq!(directory.list_file_names(), ["in.txt", "o.txt"]);
}

#[test]
fn invalid_output_path_is_rejected() {
    let directory = create_input_directory();
    directory.run_filter("in.txt --regex a --out o.xlsx").assert_usage_error(&["o.xlsx", ".csv"]);
    directory
        .run_filter("in.txt --regex a --out no/o.txt")
        .assert_usage_error(&["no/o.txt", "directory"]);
    directory
        .run_filter("in.txt --regex a --emit count --out .")
        .assert_usage_error(&["directory"]);
}

#[cfg(target_os = "linux")]
#[test]
fn full_disk_is_not_bad_input() {
    let output = create_input_directory()
        .run_filter("in.txt --regex a --out /dev/full --out-format parquet");
    assert_eq!(output.status, Some(1));
    assert!(output.stderr.contains("cannot write /dev/full"), "{}", output.stderr);
}

#[test]
fn rows_are_streamed_and_closed_stdout_is_not_an_error() {
    let mut child =
        TestDirectory::new().create_filter_command("- --regex a").current_dir(".").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(b"one\nand two\n").unwrap();
    let mut first_line = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut first_line).unwrap();
    assert_eq!(first_line, "and two\n");

    while stdin.write_all(b"again\n").is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn renamed_or_copied_output_is_not_replaced() {
    let directory = create_input_directory();
    directory.run_filter("in.txt --regex a --out o.txt").into_text();
    let modified = directory.path("o.txt").metadata().unwrap().modified().unwrap();
    std::fs::rename(directory.path("o.txt"), directory.path("renamed.txt")).unwrap();
    directory.write("backup/o.txt", "a\n");
    File::open(directory.path("backup/o.txt")).unwrap().set_modified(modified).unwrap();
    for name in ["renamed.txt", "backup/o.txt"] {
        directory
            .run_filter(&format!("in.txt --regex b --out {name}"))
            .assert_usage_error(&[name, "--force"]);
        assert_eq!(directory.read(name), "a\n");
    }
}

#[test]
fn stdout_that_is_an_input_is_rejected() {
    let directory = TestDirectory::new();
    directory.write("logs/in.txt", "a\nb\n");
    std::fs::hard_link(directory.path("logs/in.txt"), directory.path("link.txt")).unwrap();
    for input in ["logs/in.txt", "logs", "link.txt", "-"] {
        let stdout = File::options().append(true).open(directory.path("logs/in.txt")).unwrap();
        let mut command = directory.create_filter_command(&format!("{input} --regex a"));
        command.stdin(File::open(directory.path("link.txt")).unwrap()).stdout(stdout);
        capture_output(&mut command).assert_usage_error(&["standard output is the input"]);
    }
    directory
        .run_filter("logs --regex a --force --out logs/in.txt")
        .assert_usage_error(&["already uses"]);
    assert_eq!(directory.read("logs/in.txt"), "a\nb\n");
}

#[test]
fn temporary_file_failure_is_not_bad_input() {
    let directory = TestDirectory::new();
    directory.write("t.jsonl", r#"{"s":"a"}"#);
    directory.run_filter("t.jsonl --regex a --out t.parquet").into_text();
    for arguments in ["t.jsonl --regex a --out-format csv", "- --regex a"] {
        let mut command = directory.create_filter_command(arguments);
        command.env("TMPDIR", directory.path("missing"));
        command.stdin(File::open(directory.path("t.parquet")).unwrap());
        capture_output(&mut command).assert_failure(&["temporary file", "missing", "TMPDIR"]);
    }
}
