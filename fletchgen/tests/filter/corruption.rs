//! Corrupt and truncated files return an error and never cause a panic.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use arrow_array::Int64Array;
use arrow_cast::cast;
use arrow_schema::DataType;
use arrow_select::concat::concat_batches;
use fletchgen_test_support::select_test_size;

use crate::support::{
    COLUMNAR_EXTENSIONS, TestDirectory, create_record_batch, create_string_array,
    generate_random_rows,
};

fn write_valid_file(directory: &TestDirectory, name: &str) -> Vec<u8> {
    let text = create_string_array(generate_random_rows(3, 20, 20).iter().map(Option::as_deref));
    let dictionary = DataType::Dictionary(Box::new(DataType::Int8), Box::new(DataType::Utf8));
    let batch = create_record_batch([
        ("n", Arc::new(Int64Array::from_iter_values(0..20))),
        ("views", cast(&text, &DataType::Utf8View).unwrap()),
        ("keys", cast(&text, &dictionary).unwrap()),
        ("offsets", text),
    ]);
    directory.write_table(name, &[batch.clone(), batch]);
    directory.read_bytes(name)
}

#[test]
fn corrupt_bytes_never_cause_panic() {
    let directory = TestDirectory::new();
    let mut rng = fastrand::Rng::with_seed(4);
    for extension in COLUMNAR_EXTENSIONS {
        let name = format!("t.{extension}");
        let valid_bytes = write_valid_file(&directory, &name);
        let mut rejection_count = 0;
        for iteration in 0..select_test_size(150, 10_000) {
            let mut bytes = valid_bytes.clone();
            let offset = rng.usize(..bytes.len() - 8);
            match rng.u8(..3) {
                0 => bytes[offset] ^= 1 << rng.u8(..8),
                1 => bytes[offset..offset + rng.usize(1..8)].fill(0xFF),
                _ => rng.fill(&mut bytes[offset..offset + 4]),
            }
            directory.write(&name, bytes);
            let column = ["views", "keys", "offsets"][rng.usize(..3)];
            let emit = ["rows", "indices"][rng.usize(..2)];
            let output =
                directory.run_filter(&format!("{name} -c {column} --regex hit --emit {emit}"));
            assert!(!output.stderr.contains("panicked"), "{name} {iteration}: {}", output.stderr);
            if output.status != Some(0) {
                output.assert_usage_error(&[&name]);
                rejection_count += 1;
            }
        }
        assert!(rejection_count > 10, "only {rejection_count} corruptions of {name} were detected");
    }
}

#[test]
fn truncated_file_is_rejected_and_leaves_no_output() {
    for extension in COLUMNAR_EXTENSIONS {
        let (directory, name) = (TestDirectory::new(), format!("t.{extension}"));
        let valid_bytes = write_valid_file(&directory, &name);
        for length in [0, 3, 7, 101, valid_bytes.len() / 2 + 1, valid_bytes.len() - 13] {
            directory.write(&name, &valid_bytes[..length]);
            directory
                .run_filter(&format!("{name} -c offsets --regex hit --out o.csv --stats s.json"))
                .assert_usage_error(&[&name]);
            assert_eq!(directory.list_file_names(), [name.as_str()]);
        }
    }
}

#[test]
fn truncation_during_scan_is_an_error() {
    let directory = TestDirectory::new();
    let lines = Vec::from_iter((0..20_000).map(|row| format!("hit {row} {}", "x".repeat(100))));
    let batch =
        create_record_batch([("line", create_string_array(lines.iter().map(String::as_str)))]);
    for name in ["t.arrow", "t.arrows", "one_batch.arrow", "t.parquet", "t.txt"] {
        let batches = vec![batch.clone(); 20];
        match name {
            "t.txt" => directory.write(name, lines.join("\n").repeat(20)),
            // One mapping serves every split, so the second split raises SIGBUS.
            "one_batch.arrow" => {
                directory.write_table(name, &[concat_batches(&batch.schema(), &batches).unwrap()])
            }
            _ => directory.write_table(name, &batches),
        }
        // The scan blocks on the full pipe, long before the end of the file.
        let arguments = format!("{name} --regex hit --threads 1");
        let mut child = directory.create_filter_command(&arguments).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        File::create(directory.path(name)).unwrap();
        let output = child.wait_with_output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{name}: {message}");
        assert!(message.contains(name) && message.contains("truncated"), "{message}");
    }
}
