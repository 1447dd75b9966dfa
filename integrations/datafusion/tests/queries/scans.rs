//! Predicates that are pushed into Parquet scans.

use std::fs::File;
use std::path::Path;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::DataType;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::file::properties::WriterProperties;
use fletchgen_datafusion::Backend;

use crate::{ROWS, SessionPair, create_select_sql, create_table};

#[tokio::test]
async fn parquet_scan_matches_stock_with_and_without_pushdown() {
    let directory = tempfile::tempdir().unwrap();
    let all_columns = create_table(&ROWS.repeat(5000), &DataType::Utf8);
    let write_file = |name, batch| write_parquet(&directory.path().join(name), &batch);
    write_file("all_columns.parquet", all_columns.clone());
    // A column that is missing from a file is read as null.
    write_file("without.parquet", all_columns.project(&[2, 0]).unwrap().slice(0, 5));

    let sessions = SessionPair::with_backend(Backend::Auto);
    let location = directory.path().display();
    sessions
        .execute(&format!("CREATE EXTERNAL TABLE lines STORED AS PARQUET LOCATION '{location}/'"))
        .await;
    for pushdown in [false, true] {
        sessions
            .execute(&format!("SET datafusion.execution.parquet.pushdown_filters = {pushdown}"))
            .await;
        for condition in [r"s ~ '\d+ ms' AND id < 500", "s !~ 'a.t' OR t ILIKE '%taxi%'"] {
            let plan = sessions
                .assert_plan_contains(&create_select_sql(condition), &["predicate=", "on cpu"])
                .await;
            assert_eq!(plan.contains("FilterExec"), !pushdown, "{plan}");
            assert!(!plan.contains("rows_tested=0"), "{plan}");
        }
        sessions
            .assert_plan_contains(
                "SELECT id, s FROM lines WHERE s ~ 'a.t' ORDER BY id DESC LIMIT 3",
                &["on cpu"],
            )
            .await;
    }
    sessions
        .assert_plan_contains(
            &create_select_sql("s LIKE 'time%ms'"),
            &["the scan uses the pattern for pruning", "pruning_predicate="],
        )
        .await;
}

/// Writes `batch` in row groups of 1,000 rows.
fn write_parquet(path: &Path, batch: &RecordBatch) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(1000)).build();
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties)).unwrap();
    writer.write(batch).and_then(|()| writer.close()).unwrap();
}

#[tokio::test]
async fn page_scan_matches_stock_and_reads_each_row_once() {
    let directory = tempfile::tempdir().unwrap();
    let table = create_table(&ROWS.repeat(500), &DataType::Utf8);
    write_parquet(&directory.path().join("day=1/a.parquet"), &table);
    write_parquet(&directory.path().join("day=2/a.parquet"), &table.slice(0, 3000));
    // DataFusion reads this file itself, because it lacks the column `t`.
    write_parquet(
        &directory.path().join("day=3/a.parquet"),
        &table.project(&[0, 1]).unwrap().slice(0, 100),
    );

    let sessions = SessionPair::with_backend(Backend::Cpu);
    sessions.execute("SET datafusion.optimizer.repartition_file_min_size = 1").await;
    let location = directory.path().display();
    sessions
        .execute(&format!("CREATE EXTERNAL TABLE lines STORED AS PARQUET LOCATION '{location}/'"))
        .await;
    for (sql, row_count) in [
        ("SELECT count(*), sum(id) FROM lines WHERE s ~ 'a.t'", "9.10 K"),
        ("SELECT count(*), sum(id) FROM lines WHERE s !~ 'a.t' AND id % 2 = 0", "9.10 K"),
        ("SELECT day, t, s, id FROM lines WHERE s ILIKE '%taxi%' ORDER BY day, id", "9.00 K"),
        ("SELECT count(*) FROM lines WHERE s ~ 'a.t' AND day = '2'", "3.00 K"),
    ] {
        sessions
            .assert_plan_contains(sql, &["page_scan=", &format!("page_scan_rows={row_count}")])
            .await;
    }
    for condition in ["s ~ 'a.t' AND id < 50", "s ~ 'a.t' OR t ~ 'a.t'", "upper(s) ~ 'A.T'"] {
        let plan = sessions.assert_plan_contains(&create_select_sql(condition), &["on cpu"]).await;
        assert!(!plan.contains("page_scan"), "{plan}");
    }
}
