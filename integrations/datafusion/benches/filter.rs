//! `SELECT count(*) … WHERE` on tables in memory, from SQL text to result, against stock
//! DataFusion.

mod timing;

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType;
use datafusion::datasource::MemTable;
use datafusion::error::Result;
use datafusion::prelude::SessionContext;
use fletchgen::workload::{PATTERN_A, Workload};
use peak_alloc::PeakAlloc;
use tpchgen::generators::{OrderGenerator, PartGenerator};
use tpchgen_arrow::{OrderArrow, PartArrow};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const BATCH_ROW_COUNT: usize = 8192;
/// The label and the run count of each table size.
const SIZES: [(&str, usize); 4] = [("ten times all", 2), ("all", 15), ("65,536", 15), ("100", 15)];

const QUERIES: [(&str, &str); 14] = [
    ("thesis", "s ~ 'PATTERN_A'"),
    ("thesis", "s LIKE '%Taxi%Taxi%'"),
    ("thesis", "s ~ '[A-Z]{3}[0-9]{3}[a-z]{2}'"),
    ("thesis", r"regexp_like(s, '^\w+\s\d')"),
    ("comments", "s NOT LIKE '%special%requests%'"),
    ("comments", "s LIKE '%furious%'"),
    ("comments", "s ILIKE '%Pinto Beans%'"),
    ("comments", r"s ~ '\b(dolphin|fox|platelet)e?s (sleep|wake)'"),
    ("comments", "s LIKE '%ironic%' AND s LIKE '%final%' AND s NOT LIKE '%bold%'"),
    ("comments", "s LIKE '%e%'"),
    ("comments", "s LIKE 'the%'"),
    ("names", "s LIKE '%green%'"),
    ("names", "s ~ '^[a-f].* (red|rose)$'"),
    ("names", "s ~* 'LEMON|LIME'"),
];

/// Generates the table `name`, with its string column renamed to `s`.
fn generate_table(name: &str, data_type: &DataType) -> Result<Vec<RecordBatch>> {
    let (batches, column_name): (Vec<_>, _) = match name {
        "thesis" => {
            let workload = Workload { row_count: 1_000_000, ..Workload::default() };
            (
                workload
                    .generate_batches(BATCH_ROW_COUNT)
                    .expect("the settings are valid")
                    .collect(),
                "string",
            )
        }
        "comments" => {
            let orders =
                OrderArrow::new(OrderGenerator::new(1.0, 1, 1)).with_batch_size(BATCH_ROW_COUNT);
            (orders.collect::<Result<_, _>>()?, "o_comment")
        }
        _ => {
            let parts =
                PartArrow::new(PartGenerator::new(5.0, 1, 1)).with_batch_size(BATCH_ROW_COUNT);
            (parts.collect::<Result<_, _>>()?, "p_name")
        }
    };
    let project_column = |batch: &RecordBatch| {
        Ok(RecordBatch::try_from_iter([("s", cast(&batch[column_name], data_type)?)])?)
    };
    batches.iter().map(project_column).collect()
}

#[tokio::main]
async fn main() -> Result<()> {
    let sessions = [SessionContext::new(), SessionContext::new()];
    fletchgen_datafusion::accelerate(&sessions[1])?;
    let partition_count = sessions[0].copied_config().target_partitions();
    println!(
        "| Table | Layout | Rows | Condition | Stock, ms | Accelerated, ms | Speed-up | MiB |\n|---|---|---|---|--:|--:|--:|--:|"
    );
    let mut speedups = Vec::new();
    for queries in QUERIES.chunk_by(|a, b| a.0 == b.0) {
        for data_type in [DataType::Utf8, DataType::Utf8View] {
            let all_batches = generate_table(queries[0].0, &data_type)?;
            let (replicated_batches, small_batch) =
                (vec![all_batches.clone(); 10].concat(), [all_batches[0].slice(0, 100)]);
            for ((size, run_count), batches) in SIZES.into_iter().zip([
                &replicated_batches,
                &all_batches[..],
                &all_batches[..8],
                &small_batch,
            ]) {
                let partitions =
                    batches.chunks(batches.len().div_ceil(partition_count)).map(<[_]>::to_vec);
                let table =
                    Arc::new(MemTable::try_new(all_batches[0].schema(), partitions.collect())?);
                for session in &sessions {
                    session.deregister_table("t")?;
                    session.register_table("t", table.clone())?;
                }
                for (name, condition) in queries {
                    let sql = format!(
                        "SELECT count(*) FROM t WHERE {}",
                        condition.replace("PATTERN_A", PATTERN_A)
                    );
                    let initial_mebibytes = HEAP.current_usage_as_mb();
                    HEAP.reset_peak_usage();
                    let [stock_ms, accelerated_ms] =
                        timing::measure_seconds(&sessions, &sql, run_count)
                            .await?
                            .map(|seconds| 1e3 * seconds);
                    let peak_mebibytes = HEAP.peak_usage_as_mb() - initial_mebibytes;
                    let condition = condition.replace('|', r"\|");
                    println!(
                        "| {name} | {data_type} | {size} | `{condition}` | {stock_ms:.2} | {accelerated_ms:.2} | {:.2}x | {peak_mebibytes:.1} |",
                        stock_ms / accelerated_ms
                    );
                    speedups.push((size, stock_ms / accelerated_ms));
                }
            }
        }
    }
    for (size, _) in SIZES {
        let ratios =
            Vec::from_iter(speedups.iter().filter(|entry| entry.0 == size).map(|entry| entry.1));
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        let minimum = ratios.iter().copied().fold(f64::MAX, f64::min);
        println!(
            "With {size} rows the geometric mean is {mean:.2}x, and the minimum {minimum:.2}x"
        );
    }
    Ok(())
}
