//! Queries return the results of stock DataFusion, and their plans list the replaced patterns.

mod devices;
mod predicates;
mod scans;
mod tpch;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int32Array, RecordBatch, StringArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::datasource::MemTable;
use datafusion::error::Result;
use datafusion::physical_plan::collect;
use datafusion::physical_plan::display::DisplayableExecutionPlan;
use datafusion::prelude::{SessionConfig, SessionContext};
use fletchgen::{LoadableDesign, Settings};
use fletchgen_datafusion::{Backend, BackendOptions};
use tempfile::TempDir;

/// Two sessions over the same tables.
struct SessionPair {
    stock: SessionContext,
    accelerated: SessionContext,
    _kernel: Option<TempDir>,
}

impl SessionPair {
    fn new(options: BackendOptions) -> Self {
        let create_session =
            || SessionContext::new_with_config(SessionConfig::new().with_target_partitions(2));
        let accelerated = create_session();
        fletchgen_datafusion::accelerate_with(&accelerated, options);
        Self { stock: create_session(), accelerated, _kernel: None }
    }

    fn with_backend(backend: Backend) -> Self {
        Self::new(BackendOptions { backend, ..BackendOptions::default() })
    }

    fn with_loadable_kernel() -> Self {
        let directory = TempDir::new().unwrap();
        let design =
            LoadableDesign::new(LoadableDesign::DEFAULT_BANK_COUNT, Settings::default()).unwrap();
        design.render().write(directory.path()).unwrap();
        let kernel = Some(directory.path().to_owned());
        let options = BackendOptions { backend: Backend::Sim, kernel, ..BackendOptions::default() };
        Self { _kernel: Some(directory), ..Self::new(options) }
    }

    fn register_table(&self, name: &str, batches: Vec<RecordBatch>) {
        let table = Arc::new(MemTable::try_new(batches[0].schema(), vec![batches]).unwrap());
        for session in [&self.stock, &self.accelerated] {
            session.deregister_table(name).unwrap();
            session.register_table(name, table.clone()).unwrap();
        }
    }

    async fn execute(&self, statement: &str) {
        for session in [&self.stock, &self.accelerated] {
            session.sql(statement).await.unwrap().collect().await.unwrap();
        }
    }

    /// Checks that both sessions return the same rows or the same error, and returns the rows as
    /// text and the accelerated plan with its metrics.
    async fn assert_same_result(&self, sql: &str) -> (String, String) {
        let [stock, accelerated] =
            [run_query(&self.stock, sql).await, run_query(&self.accelerated, sql).await]
                .map(|result| result.unwrap_or_else(|error| (error.to_string(), String::new())));
        assert_eq!(accelerated.0, stock.0, "{sql}\n{}", accelerated.1);
        accelerated
    }

    /// Also checks that the accelerated plan contains each of `fragments`, and returns the plan.
    async fn assert_plan_contains(&self, sql: &str, fragments: &[&str]) -> String {
        let (rows, plan) = self.assert_same_result(sql).await;
        assert!(
            fragments.iter().all(|fragment| plan.contains(fragment)),
            "{fragments:?} for {sql} in {plan}{rows}"
        );
        plan
    }
}

async fn run_query(session: &SessionContext, sql: &str) -> Result<(String, String)> {
    let plan = session.sql(sql).await?.create_physical_plan().await?;
    let rows = pretty_format_batches(&collect(plan.clone(), session.task_ctx()).await?)?;
    Ok((rows.to_string(), DisplayableExecutionPlan::with_metrics(&*plan).indent(false).to_string()))
}

/// Returns the columns `id`, `s` and `t`, where `t` has the rows of `s` in reverse order.
fn create_table(rows: &[Option<&str>], data_type: &DataType) -> RecordBatch {
    let cast_strings = |rows: StringArray| cast(&rows, data_type).unwrap();
    let ids: ArrayRef = Arc::new(Int32Array::from_iter_values(0..rows.len() as i32));
    let (forwards, backwards) = (rows.iter().collect(), rows.iter().rev().collect());
    RecordBatch::try_from_iter([
        ("id", ids),
        ("s", cast_strings(forwards)),
        ("t", cast_strings(backwards)),
    ])
    .unwrap()
}

const ROWS: [Option<&str>; 12] = [
    Some("timeout after 30 ms"),
    None,
    Some(""),
    Some("TIMEOUT\nafter ٣ ms"),
    Some("a Taxi, and then another Taxi"),
    Some("50% off"),
    Some("Straße"),
    Some("back\\slash"),
    None,
    Some("time"),
    Some("\u{212A}elvin"),
    Some("a_b"),
];

fn create_select_sql(condition: &str) -> String {
    format!("SELECT id FROM lines WHERE {condition} ORDER BY id")
}
