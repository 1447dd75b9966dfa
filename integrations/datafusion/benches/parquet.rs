//! Queries on Parquet files, from SQL text to result, against stock DataFusion.
//!
//! Usage: `cargo bench --bench parquet -- SQL...`. `bench/parquet.py` supplies the queries.

mod timing;

use datafusion::error::Result;
use datafusion::prelude::SessionContext;

const RUN_COUNT: usize = 7;

/// Prints the seconds of stock and of accelerated DataFusion, on one line per query.
#[tokio::main]
async fn main() -> Result<()> {
    let sessions = [(); 2].map(|()| SessionContext::new().enable_url_table());
    fletchgen_datafusion::accelerate(&sessions[1])?;
    for sql in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        let [stock, accelerated] = timing::measure_seconds(&sessions, &sql, RUN_COUNT).await?;
        println!("{stock:.4} {accelerated:.4}");
    }
    Ok(())
}
