//! A corrupt page is an error that names the file, the column and the row group.

use fastrand::Rng;
use fletchgen_test_support::random::choose_element;
use fletchgen_test_support::select_test_size;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterVersion,
};

use crate::{TestFile, create_table};

fn create_properties() -> WriterPropertiesBuilder {
    WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_max_row_group_row_count(Some(20))
}

fn write_file(properties: WriterPropertiesBuilder) -> TestFile {
    TestFile::write(&create_table((0..40).map(|row| format!("row {row} is a hit, é"))), properties)
}

#[track_caller]
fn assert_page_error(file: &TestFile, cause: &str) {
    let message = file.count_matches("hit").unwrap_err().to_string();
    for fragment in [file.file.path().to_str().unwrap(), "column \"text\", row group 1", cause] {
        assert!(message.contains(fragment), "expected {fragment:?} in: {message}");
    }
}

#[test]
fn each_corruption_of_a_plain_page_is_named() {
    let cases: [(&[u8], &[u8], &str); 5] = [
        (b"\0\0\0row 25", b"\0\0\x70", "bytes, but its page has"),
        (b"\x13\0\0\0row 39", b"\x14", "needs 24 bytes, but its page has 23 left"),
        (b"\x13\0\0\0row 39", b"\x0A", "more values than its header"),
        (b"row 25", b"\xFF", "not valid UTF-8"),
        // Each of these values is invalid, although their concatenation would be valid.
        ("é\x13\0\0\0row 26".as_bytes(), b"a\xC3\x13\0\0\0\xA9", "not valid UTF-8"),
    ];
    for (original, replacement, cause) in cases {
        let file = write_file(create_properties());
        file.replace_bytes(original, replacement);
        assert_page_error(&file, cause);
    }
}

#[test]
fn value_count_that_differs_from_the_row_count_is_rejected() {
    let file = write_file(create_properties());
    let offset = file.metadata.row_group(1).column(1).data_page_offset() as usize;
    // The start of `DataPageHeader`, whose first field is the value count in zigzag encoding.
    file.edit_bytes(|bytes| {
        let index = memchr::memmem::find(&bytes[offset..], &[0x2C, 0x15, 40]).unwrap();
        bytes[offset + index + 2] = 38;
    });
    assert_page_error(&file, "19 values for 20 rows");
}

#[test]
fn character_that_spans_two_delta_values_is_rejected() {
    let encoding = Encoding::DELTA_LENGTH_BYTE_ARRAY;
    let file = write_file(create_properties().set_column_encoding("text".into(), encoding));
    file.replace_bytes("érow 26".as_bytes(), b"a\xC3\xA9");
    assert_page_error(&file, "not valid UTF-8");
}

#[test]
fn snappy_copy_from_before_the_page_is_rejected() {
    let file = write_file(create_properties().set_compression(Compression::SNAPPY));
    let (offset, length) = file.metadata.row_group(1).column(1).byte_range();
    // Wherever a token starts in these bytes, it is a copy with the offset 0xFEFE.
    file.edit_bytes(|bytes| bytes[(offset + length / 2) as usize..][..40].fill(0xFE));
    assert_page_error(&file, "a Snappy copy has offset 65278");
}

#[test]
fn random_corruption_is_an_error_or_changes_at_most_the_text() {
    let mut rejection_count = 0;
    for seed in 0..select_test_size(300, 50_000) {
        let mut rng = Rng::with_seed(seed);
        let encodings =
            [Encoding::PLAIN, Encoding::DELTA_LENGTH_BYTE_ARRAY, Encoding::DELTA_BYTE_ARRAY];
        let codecs = [Compression::UNCOMPRESSED, Compression::SNAPPY, Compression::LZ4_RAW];
        let properties = create_properties()
            .set_writer_version(if rng.bool() {
                WriterVersion::PARQUET_1_0
            } else {
                WriterVersion::PARQUET_2_0
            })
            .set_dictionary_enabled(rng.u8(..4) == 0)
            .set_column_encoding("text".into(), *choose_element(&mut rng, &encodings))
            .set_compression(*choose_element(&mut rng, &codecs));
        let file = write_file(properties);
        let (offset, length) = file.metadata.row_group(1).column(1).byte_range();
        file.edit_bytes(|bytes| {
            bytes[rng.u64(offset..offset + length.min(90)) as usize] ^= 1 << rng.u8(..8)
        });
        match file.count_matches("") {
            Ok(count) => assert_eq!(count, 40, "seed {seed}"),
            Err(error) => {
                assert!(
                    error.is_bad_input() && error.to_string().contains("row group 1"),
                    "seed {seed}: {error}"
                );
                rejection_count += 1;
            }
        }
    }
    assert!(rejection_count > 50, "only {rejection_count} corruptions were detected");
}
