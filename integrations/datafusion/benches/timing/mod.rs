//! Times a query in a stock and an accelerated session.

use std::time::Instant;

use datafusion::error::Result;
use datafusion::prelude::SessionContext;

/// Returns the minimum seconds of each session over `run_count` alternating runs.
pub async fn measure_seconds(
    sessions: &[SessionContext; 2],
    sql: &str,
    run_count: usize,
) -> Result<[f64; 2]> {
    let mut min_seconds = [f64::MAX; 2];
    for _ in 0..run_count {
        let mut results = Vec::new();
        for (session, session_seconds) in sessions.iter().zip(&mut min_seconds) {
            let start = Instant::now();
            results.push(session.sql(sql).await?.collect().await?);
            *session_seconds = session_seconds.min(start.elapsed().as_secs_f64());
        }
        assert_eq!(results[0], results[1], "{sql}");
    }
    Ok(min_seconds)
}
