//! Queries 1.1 to 1.3 of the Star Schema Benchmark, with five plans that divide the work between
//! the CPU and a GPU.
//!
//!     ssb [ROWS [DIRECTORY]]
//!
//! Prints each plan's minimum time in milliseconds, and fails if the results differ. With a
//! directory, also writes the tables as Parquet, so that another engine can check the results.

mod plans;
mod query;
mod tables;

use std::time::Instant;

use fletchgen_features as _;
use strum::VariantArray;

use crate::plans::{Engine, Plan};
use crate::query::DateTable;
use crate::tables::Orders;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The number of orders at scale factor 10.
const DEFAULT_ROW_COUNT: u32 = 60_000_000;
const RUN_COUNT: usize = 4;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let row_count = arguments.next().map_or(Ok(DEFAULT_ROW_COUNT), |text| text.parse())? as usize;
    let dates = tables::generate_dates();
    let orders = Orders::generate(row_count, &dates);
    if let Some(directory) = arguments.next() {
        tables::write_tables(directory.as_ref(), &orders, &dates)?;
    }

    let engine = Engine::new(&orders)?;
    let plans = Vec::from_iter(Plan::VARIANTS.iter().map(Plan::to_string));
    println!("Milliseconds for {row_count} orders, on {}\n", engine.device_name());
    println!("| Query | Selected | Revenue | {} |", plans.join(" | "));
    println!("|---|{}", "--:|".repeat(2 + plans.len()));
    for query in query::create_queries() {
        let table = DateTable::new(&query, &dates);
        let expected = engine.compute_revenue(Plan::CpuOnly, &query, &table)?;
        let percent =
            100.0 * query.select_rows(&orders, 0..row_count).len() as f64 / row_count.max(1) as f64;
        print!("| {} | {percent:.1}% | {expected} |", query.name);
        for &plan in Plan::VARIANTS {
            let mut min_seconds = f64::MAX;
            for _ in 0..RUN_COUNT {
                let started = Instant::now();
                let revenue = engine.compute_revenue(plan, &query, &table)?;
                min_seconds = min_seconds.min(started.elapsed().as_secs_f64());
                if revenue != expected {
                    return Err(format!(
                        "{plan} returns {revenue}, not {expected}, for query {}",
                        query.name
                    )
                    .into());
                }
            }
            print!(" {:.1} |", min_seconds * 1e3);
        }
        println!();
    }
    Ok(())
}
