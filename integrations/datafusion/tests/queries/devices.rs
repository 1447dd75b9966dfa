//! Queries on simulated kernels.

use datafusion::arrow::datatypes::DataType;
use fletchgen::{Design, Settings};
use fletchgen_datafusion::{Backend, BackendOptions};
use fletchgen_runtime::{Pattern, Query, Subject};

use crate::{ROWS, SessionPair, create_select_sql, create_table};

#[tokio::test]
async fn coalesced_batches_and_patterns_share_one_launch() {
    let sessions = SessionPair::with_loadable_kernel();
    sessions.execute("SET datafusion.execution.target_partitions = 1").await;
    sessions.register_table("lines", vec![create_table(&ROWS.repeat(10), &DataType::Utf8View); 20]);
    let condition = r"s ~ '\bms' AND s NOT LIKE 'TIME%'";
    sessions
        .assert_plan_contains(
            &create_select_sql(condition),
            &["on sim]", "launches=1,", "rows_tested=2.40 K"],
        )
        .await;
}

#[tokio::test]
async fn fixed_kernel_accepts_only_its_own_pattern() {
    let (directory, query) = (
        tempfile::tempdir().unwrap(),
        Query::any_of([Pattern::regex("(?s)Taxi.*Taxi")], Subject::Text),
    );
    let settings = Settings { bus_width: 32, ..Settings::default() };
    Design::new(query, settings).unwrap().render().write(directory.path()).unwrap();
    let kernel = Some(directory.path().to_owned());
    let sessions = SessionPair::new(BackendOptions {
        backend: Backend::Ghdl,
        kernel,
        ..BackendOptions::default()
    });
    sessions.register_table("lines", vec![create_table(&ROWS, &DataType::Utf8)]);
    sessions.assert_plan_contains(&create_select_sql("s LIKE '%Taxi%Taxi%'"), &["on ghdl]"]).await;
    sessions
        .assert_plan_contains(
            &create_select_sql("s LIKE '%Taxi%'"),
            &["generated for other patterns"],
        )
        .await;
}
