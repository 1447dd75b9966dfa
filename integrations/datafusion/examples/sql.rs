//! Runs SQL over files, with its patterns on fletchgen:
//!
//!     cargo run --release -p fletchgen-datafusion --example sql -- \
//!         "SELECT count(*) FROM 'logs.parquet' WHERE line ~ 'timeout after \d+'"
//!
//! Each argument is one statement. `FLETCHGEN_BACKEND` and `FLETCHGEN_KERNEL` select the back end.

use std::process::ExitCode;

use datafusion::error::Result;
use datafusion::prelude::SessionContext;

async fn run_statements() -> Result<()> {
    let context = SessionContext::new().enable_url_table();
    fletchgen_datafusion::accelerate(&context)?;
    for statement in std::env::args().skip(1) {
        context.sql(&statement).await?.show().await?;
    }
    Ok(())
}

#[tokio::main]
async fn main() -> ExitCode {
    run_statements()
        .await
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
