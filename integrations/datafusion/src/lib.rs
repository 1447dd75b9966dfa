//! Runs DataFusion's regex and LIKE filters on fletchgen, with no change to the query.
//!
//! ```no_run
//! # async fn run() -> datafusion::error::Result<()> {
//! let context = datafusion::prelude::SessionContext::new();
//! fletchgen_datafusion::accelerate(&context)?;
//! context.sql(r"SELECT count(*) FROM logs WHERE line ~ 'timeout after \d+'").await?;
//! # Ok(()) }
//! ```

mod exec;
mod expr;
mod page_scan;
mod pattern_predicate;
mod pushdown;
mod rewrite;
mod rule;

use std::sync::Arc;

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionContext;
pub use fletchgen::{Backend, BackendOptions};

pub use self::rule::Accelerate;

/// Adds the [`Accelerate`] rule to `context`, with the back end that `FLETCHGEN_BACKEND`,
/// `FLETCHGEN_KERNEL` and `FLETCHGEN_LIBRARY` name.
pub fn accelerate(context: &SessionContext) -> Result<()> {
    accelerate_with(context, BackendOptions::from_environment().map_err(to_datafusion_error)?);
    Ok(())
}

/// Adds the [`Accelerate`] rule to `context`, with the back end that `options` select.
pub fn accelerate_with(context: &SessionContext, options: BackendOptions) {
    let state = context.state_ref();
    let mut state = state.write();
    *state = SessionStateBuilder::new_from_existing(state.clone())
        .with_session_id(state.session_id().into())
        .with_physical_optimizer_rule(Arc::new(Accelerate::new(options)))
        .build();
}

fn to_datafusion_error(error: impl std::error::Error + Send + Sync + 'static) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

fn get_first_line(error: &impl std::fmt::Display) -> String {
    error.to_string().lines().next().unwrap_or_default().into()
}
