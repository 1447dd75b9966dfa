//! Pages that cannot match are not read. Each test corrupts such a page to show that.

use arrow_array::RecordBatch;
use fletchgen_runtime::{Filter, Pattern, Predicate, Query};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};

use crate::{TestFile, create_options, create_table};

/// Returns a file of sorted rows, in which the page of the first rows has invalid UTF-8.
fn write_sorted_file(properties: WriterPropertiesBuilder) -> TestFile {
    let table = create_table((0..1000).map(|row| format!("key{row:03} and a suffix")));
    let properties = properties
        .set_dictionary_enabled(false)
        .set_write_batch_size(100)
        .set_data_page_row_count_limit(100);
    let file = TestFile::write(&table, properties);
    file.replace_bytes(b"key050", b"\xFF");
    file
}

#[test]
fn statistics_of_row_groups_and_of_pages_prune_by_prefix() {
    let create_builder = WriterProperties::builder;
    let row_groups = create_builder()
        .set_max_row_group_row_count(Some(100))
        .set_statistics_enabled(EnabledStatistics::Chunk);
    let column_index = create_builder().set_column_index_truncate_length(Some(5));
    let page_headers = write_sorted_file(create_builder().set_write_page_header_statistics(true));
    let index_range = page_headers.metadata.row_group(0).column(1).column_index_range().unwrap();
    page_headers
        .edit_bytes(|bytes| bytes[index_range.start as usize..index_range.end as usize].fill(0));

    for file in [write_sorted_file(row_groups), write_sorted_file(column_index), page_headers] {
        assert_eq!(file.count_matches("^key71").unwrap(), 10);
        assert_eq!(file.count_matches("^(key2|key999 and a suffix$)").unwrap(), 101);
        assert_eq!(file.count_matches("^other").unwrap(), 0);
        for regex in ["key71", "^key0", "^key7|suffix"] {
            assert!(
                file.count_matches(regex).unwrap_err().to_string().contains("UTF-8"),
                "{regex}"
            );
        }
    }
}

#[test]
fn keys_are_skipped_if_no_dictionary_value_matches() {
    let table = create_table((0..1000).map(|row| ["red", "green", "blue"][row % 3].to_owned()));
    let file = TestFile::write(&table, WriterProperties::builder());
    let (offset, length) = file.metadata.row_group(0).column(1).byte_range();
    file.edit_bytes(|bytes| bytes[(offset + length) as usize - 9] = 0xFF);
    assert_eq!(file.count_matches("yellow").unwrap(), 0);
    let message = file.count_matches("green").unwrap_err().to_string();
    assert!(message.contains("the key 3 exceeds a dictionary of 3 values"), "{message}");
}

#[test]
fn pruned_column_skips_the_other_matched_columns() {
    let keys = create_table((0..100).map(|row| format!("key{row}")));
    let lines = create_table((0..100).map(|row| format!("line{row}")));
    let columns = [("key", keys["text"].clone()), ("line", lines["text"].clone())];
    let table = RecordBatch::try_from_iter(columns).unwrap();
    let file = TestFile::write(&table, WriterProperties::builder());
    file.replace_bytes(b"line50", b"\xFF");
    for (regex, is_pruned) in [("^other", true), ("^key", false)] {
        let terms = [("line", "ne"), ("key", regex)]
            .map(|(name, regex)| Predicate::matches(name, Pattern::regex(regex)));
        let query = Query::new(&table.schema(), [(String::new(), Predicate::All(terms.into()))]);
        let filter = Filter::new(query.unwrap()).unwrap();
        let result = file.find_indices(&["line", "key"], create_options().create_scan(&filter));
        assert_eq!(result.map(|(indices, _)| indices).ok(), is_pruned.then(Vec::new));
    }
}
