//! `fletchgen filter` on Parquet files with a Parquet kernel, against the CPU.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use fastrand::Rng;
use fletchgen::{ParquetDesign, Settings};
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterVersion,
};
use serde_json::Value;

use crate::fixture::{REGEXES, create_kernel, generate_values, write_kernel};
use crate::support::TestDirectory;
use crate::support::fixture::KernelFixture;

const ROWS_PER_PAGE: usize = 100;

pub fn create_table(row_count: usize, has_nulls: bool) -> RecordBatch {
    let rng = &mut Rng::with_seed(1);
    let mut create_column = || -> ArrayRef {
        let values = generate_values(rng, row_count).into_iter().enumerate();
        // The second page has only nulls, and the third has none.
        let rows = values.map(|(index, value)| match index / ROWS_PER_PAGE {
            page_index if !has_nulls || page_index == 2 => Some(value),
            page_index => (page_index != 1 && rng.u8(..4) > 0).then_some(value),
        });
        Arc::new(StringArray::from_iter(rows))
    };
    RecordBatch::try_from_iter([("text", create_column()), ("other", create_column())]).unwrap()
}

/// Returns properties for PLAIN Snappy pages of `ROWS_PER_PAGE` rows, four per row group.
pub fn create_properties() -> WriterPropertiesBuilder {
    WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_encoding(Encoding::PLAIN)
        .set_write_batch_size(ROWS_PER_PAGE)
        .set_data_page_row_count_limit(ROWS_PER_PAGE)
        .set_max_row_group_row_count(Some(4 * ROWS_PER_PAGE))
}

/// A kernel, and a directory for a table and for a spec of the kernel's query.
struct FileFixture {
    directory: TestDirectory,
    kernel: KernelFixture<ParquetDesign>,
    backend: &'static str,
}

impl FileFixture {
    fn new() -> Self {
        let (directory, kernel) = (TestDirectory::new(), create_kernel());
        let outputs = REGEXES.iter().enumerate();
        let outputs = outputs
            .map(|(index, regex)| format!("  o{index}: {{column: text, regex: '{regex}'}}\n"));
        directory.write(
            "spec.yaml",
            format!("columns: {{text: text}}\noutputs:\n{}", String::from_iter(outputs)),
        );
        Self { directory, kernel, backend: "sim" }
    }

    fn format_backend_arguments(&self) -> String {
        let (backend, kernel) = (self.backend, self.kernel.directory.path().display());
        format!("--backend {backend} --kernel {kernel} --sim-stall-seed 1 --sim-misalign 5")
    }

    /// Asserts that the kernel and the CPU have the same output and totals for `arguments`, and
    /// returns the kernel's statistics.
    #[track_caller]
    fn compare_with_cpu(&self, arguments: &str) -> Value {
        let [expected, actual] =
            ["--backend cpu".into(), self.format_backend_arguments()].map(|backend| {
                let _ = std::fs::remove_file(self.directory.path("stats.json"));
                let arguments = format!("table.parquet {arguments} {backend} --stats stats.json");
                (
                    self.directory.run_filter(&arguments).into_text(),
                    self.directory.read_json("stats.json"),
                )
            });
        assert_eq!(actual.0, expected.0, "{arguments}");
        for key in ["rows", "matches", "value_bytes"] {
            assert_eq!(actual.1[key], expected.1[key], "{key} for {arguments}");
        }
        assert_ne!(actual.1["matches"], 0);
        actual.1
    }
}

#[track_caller]
fn assert_page_counts(stats: &Value, device_pages: u64, host_pages: u64) {
    let counts = (stats["device_pages"].as_u64(), stats["host_pages"].as_u64());
    assert_eq!(counts, (Some(device_pages), Some(host_pages)), "{stats}");
}

#[test]
fn plain_pages_of_each_codec_and_version_run_in_one_launch() {
    let fixture = FileFixture::new();
    let codecs = [Compression::SNAPPY, Compression::LZ4_RAW, Compression::UNCOMPRESSED];
    for (index, codec) in codecs.into_iter().enumerate() {
        for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
            let properties = create_properties().set_compression(codec).set_writer_version(version);
            let table = create_table(1000, index < 2);
            fixture.directory.write_parquet("table.parquet", &table, properties.build());
            let options =
                ["--emit indices", "--invert --out-format csv", "--out-format csv"][index];
            let stats = fixture.compare_with_cpu(&format!("--spec spec.yaml {options}"));
            assert_page_counts(&stats, 10, 0);
            assert_eq!(stats["launches"], 1);
            let get_size = |key: &str| stats[key].as_u64().unwrap();
            assert!(get_size("uncompressed_bytes") > get_size("value_bytes"));
            assert_eq!(get_size("compressed_bytes") < get_size("uncompressed_bytes"), index < 2);
        }
    }
}

#[test]
fn host_matches_the_pages_that_no_lane_takes() {
    let cases = [
        (create_properties().set_dictionary_enabled(true), 2, 8),
        (create_properties().set_compression(Compression::ZSTD(Default::default())), 0, 8),
        (create_properties().set_encoding(Encoding::DELTA_BYTE_ARRAY), 0, 8),
        // Each row group falls back to PLAIN after its first page.
        (
            create_properties().set_dictionary_enabled(true).set_dictionary_page_size_limit(100),
            8,
            2,
        ),
    ];
    let (fixture, table) = (FileFixture::new(), create_table(800, false));
    for (properties, device_pages, host_pages) in cases {
        fixture.directory.write_parquet("table.parquet", &table, properties.build());
        let stats = fixture.compare_with_cpu("--spec spec.yaml --emit indices");
        assert_page_counts(&stats, device_pages, host_pages);
    }
}

#[test]
fn corrupt_page_is_reported_as_on_the_cpu() {
    let fixture = FileFixture::new();
    let properties = create_properties().set_compression(Compression::UNCOMPRESSED);
    let properties = properties.set_statistics_enabled(EnabledStatistics::None);
    let values = (0..800).map(|index| if index == 555 { "marker" } else { "abc" });
    let column: ArrayRef = Arc::new(StringArray::from_iter_values(values));
    let table = RecordBatch::try_from_iter([("text", column)]).unwrap();
    fixture.directory.write_parquet("table.parquet", &table, properties.build());
    let bytes = fixture.directory.read_bytes("table.parquet");
    let position = memchr::memmem::find(&bytes, b"marker").unwrap();
    // The corruptions are a length past the end, one value too few, and invalid UTF-8.
    for (index, byte) in [(position - 2, 1), (position - 4, 13), (position, 0xFF)] {
        let mut bytes = bytes.clone();
        bytes[index] = byte;
        fixture.directory.write("table.parquet", bytes);
        let arguments = "table.parquet --spec spec.yaml --emit count";
        let expected = fixture.directory.run_filter(&format!("{arguments} --backend cpu"));
        let arguments = format!("{arguments} {}", fixture.format_backend_arguments());
        (fixture.directory.run_filter(&arguments))
            .assert_usage_error(&[&expected.stderr, "row group 1 is corrupt"]);
    }
}

#[test]
#[ignore = "slow: make test-long"]
fn loadable_kernel_rechecks_only_pages_with_candidates_and_reads_several_columns() {
    let settings = Settings { bus_width: 64, ..Settings::default() };
    let kernel = write_kernel(ParquetDesign::new_loadable(1, Some(1), settings).unwrap());
    let fixture = FileFixture { directory: TestDirectory::new(), kernel, backend: "ghdl" };
    let create_column = |special_index: usize, special_value| -> ArrayRef {
        let values =
            (0..30).map(|index| if index == special_index { special_value } else { "abc" });
        Arc::new(StringArray::from_iter_values(values))
    };
    let columns = [("text", create_column(15, "x\u{663}")), ("other", create_column(4, "no"))];
    let table = RecordBatch::try_from_iter(columns).unwrap();
    let properties = create_properties().set_max_row_group_row_count(Some(10));
    fixture.directory.write_parquet("table.parquet", &table, properties.build());

    assert_page_counts(
        &fixture.compare_with_cpu(r"--column text --regex x\d --emit indices"),
        3,
        1,
    );
    let spec = "columns: {text: text, other: text}\noutputs:\n  \
                both: {all: [{column: text, regex: ab+c}, {not: {column: other, regex: 'no'}}]}\n";
    fixture.directory.write("spec.yaml", spec);
    assert_page_counts(&fixture.compare_with_cpu("--spec spec.yaml --emit indices"), 6, 0);
}

#[test]
fn kernel_for_other_patterns_is_rejected() {
    let fixture = FileFixture::new();
    fixture.directory.write_table("table.parquet", &[create_table(10, false)]);
    let arguments =
        format!("table.parquet --column text --regex ab+c {}", fixture.format_backend_arguments());
    fixture.directory.run_filter(&arguments).assert_usage_error(&["generated for other patterns"]);
}
