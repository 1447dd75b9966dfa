//! Seeded random files and queries, against arrow-rs's reader and the `regex` crate.

use std::fs::File;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, Int64Array, RecordBatch, StringArray, StructArray, UInt64Array,
};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};
use arrow_select::concat::concat_batches;
use arrow_select::take::take_record_batch;
use fastrand::Rng;
use fletchgen_runtime::{Filter, Pattern, Predicate, Query};
use fletchgen_scan::{ReadOptions, Scan, StreamOptions};
use fletchgen_test_support::random::choose_element;
use fletchgen_test_support::select_test_size;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterVersion,
};
use regex::Regex;

use crate::{TestFile, collect_rows, create_filter, create_options, create_table};

const WORDS: [&str; 9] = ["error", "Err", "ok", " ", "é", "日本", "/api/", "\0", "zz"];
const PATTERNS: [&str; 12] = [
    "error",
    "^ok",
    "^(?i)err",
    "^é日",
    "^zzz",
    "^(/api/|ok) ",
    "^$",
    "\0\0",
    "^[a-f]",
    "z$",
    "",
    "absent",
];

/// Returns rows whose nulls, repeats, order and lengths vary from one call to the next.
fn generate_rows(rng: &mut Rng, row_count: usize) -> Vec<Option<String>> {
    let null_fraction = *choose_element(rng, &[0.0, 0.0, 0.02, 0.5, 1.0]);
    let max_word_count = *choose_element(rng, &[2, 6, 90]);
    let generate_row = |rng: &mut Rng| {
        String::from_iter((0..rng.usize(..=max_word_count)).map(|_| *choose_element(rng, &WORDS)))
    };
    let values =
        Vec::from_iter((0..*choose_element(rng, &[3, 50, row_count])).map(|_| generate_row(rng)));
    let mut rows = Vec::from_iter(
        (0..row_count)
            .map(|_| (rng.f64() >= null_fraction).then(|| choose_element(rng, &values).clone())),
    );
    if rng.bool() {
        rows.sort();
    }
    rows
}

fn generate_table(rng: &mut Rng) -> RecordBatch {
    let row_count = *choose_element(rng, &[1, 70, 900, 900, 5000]);
    let [text, field] =
        [(); 2].map(|()| Arc::new(StringArray::from(generate_rows(rng, row_count))) as ArrayRef);
    let nulls = NullBuffer::from_iter((0..row_count).map(|_| rng.u8(..8) > 0));
    let nested = StructArray::new(
        vec![Field::new("field", DataType::Utf8, true)].into(),
        vec![field],
        Some(nulls),
    );
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..row_count as i64));
    let is_nullable = text.null_count() > 0 || rng.bool();
    let columns =
        [("id", ids, false), ("text", text, is_nullable), ("nested", Arc::new(nested), true)];
    RecordBatch::try_from_iter_with_nullable(columns).unwrap()
}

fn list_codecs() -> [Compression; 6] {
    use Compression::{GZIP, LZ4, LZ4_RAW, SNAPPY, UNCOMPRESSED, ZSTD};
    // The page scan leaves Hadoop's `LZ4` to arrow-rs.
    [UNCOMPRESSED, SNAPPY, ZSTD(Default::default()), LZ4_RAW, GZIP(Default::default()), LZ4]
}

const ENCODINGS: [Encoding; 3] =
    [Encoding::PLAIN, Encoding::DELTA_LENGTH_BYTE_ARRAY, Encoding::DELTA_BYTE_ARRAY];

fn generate_properties(rng: &mut Rng) -> WriterPropertiesBuilder {
    use EnabledStatistics::{Chunk, Page};
    let (encoding, truncated_length) = (*choose_element(rng, &ENCODINGS), Some(rng.usize(1..9)));
    WriterProperties::builder()
        .set_writer_version(*choose_element(
            rng,
            &[WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0],
        ))
        .set_compression(*choose_element(rng, &list_codecs()))
        .set_column_encoding("text".into(), encoding)
        .set_dictionary_enabled(rng.bool())
        .set_dictionary_page_size_limit(*choose_element(rng, &[100, 1 << 20]))
        .set_write_batch_size(rng.usize(7..100))
        .set_data_page_size_limit(*choose_element(rng, &[500, 9000, 1 << 20]))
        .set_data_page_row_count_limit(*choose_element(rng, &[60, 1 << 20]))
        .set_max_row_group_row_count(Some(*choose_element(rng, &[400, 1 << 20])))
        .set_statistics_enabled(*choose_element(rng, &[EnabledStatistics::None, Chunk, Page, Page]))
        .set_write_page_header_statistics(rng.bool())
        .set_statistics_truncate_length(truncated_length)
        .set_column_index_truncate_length(truncated_length)
}

/// A predicate, and its value on each row in three-valued logic.
struct Expectation {
    predicate: Predicate,
    values: Vec<Option<bool>>,
}

fn generate_expectation(rng: &mut Rng, columns: &[(&str, StringArray)], depth: u32) -> Expectation {
    let operator = if depth == 0 { 0 } else { rng.u8(..4) };
    if operator == 0 {
        let ((name, rows), pattern) =
            (choose_element(rng, columns), *choose_element(rng, &PATTERNS));
        let regex = Regex::new(pattern).unwrap();
        let values = rows.iter().map(|row| row.map(|row| regex.is_match(row))).collect();
        return Expectation {
            predicate: Predicate::matches(*name, Pattern::regex(pattern)),
            values,
        };
    }
    let [left, right] = [(); 2].map(|()| generate_expectation(rng, columns, depth - 1));
    let combine_values = |dominant: bool| {
        let combine = |(&left, &right): (&Option<bool>, &Option<bool>)| match [left, right]
            .contains(&Some(dominant))
        {
            true => Some(dominant),
            false => left.and(right),
        };
        left.values.iter().zip(&right.values).map(combine).collect()
    };
    let (values, predicate) = match operator {
        1 => (left.values.iter().map(|value| value.map(|value| !value)).collect(), !left.predicate),
        2 => (combine_values(false), Predicate::All(vec![left.predicate, right.predicate])),
        _ => (combine_values(true), Predicate::Any(vec![left.predicate, right.predicate])),
    };
    Expectation { predicate, values }
}

#[test]
fn random_files_give_the_rows_of_arrow_and_the_regex_crate() {
    for seed in 0..select_test_size(50, 5000) {
        let mut rng = Rng::with_seed(seed);
        let file = TestFile::write(&generate_table(&mut rng), generate_properties(&mut rng));
        let reader =
            ParquetRecordBatchReader::try_new(File::open(&file.file).unwrap(), 4096).unwrap();
        let batches = reader.collect::<Result<Vec<_>, _>>().unwrap();
        let table = concat_batches(batches[0].schema_ref(), &batches).unwrap();
        let columns =
            [("text", &table["text"]), ("nested.field", table["nested"].as_struct().column(0))];
        let columns = columns.map(|(name, array)| (name, array.as_string::<i32>().clone()));

        for depth in [0, 0, 1, 2] {
            let Expectation { predicate, values } = generate_expectation(&mut rng, &columns, depth);
            let query = Query::new(&table.schema(), [(String::new(), predicate)]).unwrap();
            let filter = Arc::new(Filter::new(query).unwrap());
            let names = Vec::from_iter(filter.query().columns().iter().map(|column| &*column.name));
            let (invert, measures_values) = (rng.u8(..4) == 0, rng.u8(..4) == 0);
            let limit = (rng.u8(..4) == 0).then(|| rng.u64(1..300));
            let options = StreamOptions { invert, limit, ..create_options() };
            let expected = (0..values.len()).filter(|&row| values[row] == Some(!invert));
            let expected = Vec::from_iter(expected.take(limit.unwrap_or(u64::MAX) as usize));
            let context = format!("seed {seed}, {}, {options:?}", filter.query());

            let scan = Scan { measures_values, ..options.clone().create_scan(&filter) };
            let (indices, totals) = file.find_indices(&names, scan).expect(&context);
            assert_eq!(indices, expected, "{context}");
            if measures_values && limit.is_none() {
                let matched = columns.iter().filter(|(name, _)| names.contains(name));
                let lengths = matched.flat_map(|(_, rows)| rows.iter().flatten().map(str::len));
                assert_eq!(totals.value_bytes as usize, lengths.sum::<usize>(), "{context}");
            }
            let rows =
                collect_rows(file.open(&names, &ReadOptions::default()).unwrap(), &filter, options);
            let expected = UInt64Array::from_iter_values(expected.iter().map(|&row| row as u64));
            assert!(
                rows.columns() == take_record_batch(&table, &expected).unwrap().columns(),
                "{context}"
            );
        }
    }
}

/// The page exceeds the window, the unstreamed size and the retained values. One row exceeds the
/// window too, and the repeats make Snappy copy length prefixes.
#[test]
fn very_large_page_gives_every_selected_row() {
    let mut rng = Rng::with_seed(1);
    let lines = Vec::from_iter(
        (0..40).map(|index| format!("{} {}", WORDS[index % 2], "é.".repeat(rng.usize(..2000)))),
    );
    let mut rows = Vec::from_iter((0..5000).map(|_| choose_element(&mut rng, &lines).clone()));
    rows[2000] = format!("{}error", "long ".repeat(200_000));
    let table = create_table(rows.clone());
    let [_, snappy, zstd, lz4, ..] = list_codecs();
    let [plain, delta_length, delta_prefix] = ENCODINGS;
    for (codec, encoding) in
        [(snappy, plain), (snappy, delta_prefix), (zstd, plain), (lz4, delta_length)]
    {
        let properties = WriterProperties::builder()
            .set_compression(codec)
            .set_dictionary_enabled(false)
            .set_column_encoding("text".into(), encoding)
            .set_data_page_size_limit(usize::MAX);
        let file = TestFile::write(&table, properties);
        for literal in ["error", " "] {
            let inputs = file.open(&["text"], &ReadOptions::default()).unwrap();
            let actual = collect_rows(inputs, &create_filter(literal), create_options());
            let expected = rows.iter().filter(|row| row.contains(literal));
            assert!(
                actual["text"].as_string::<i32>().iter().flatten().eq(expected),
                "{codec} {encoding} {literal:?}"
            );
        }
    }
}
