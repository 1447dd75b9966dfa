//! The physical optimizer rule.

use std::num::NonZeroUsize;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::{FileScanConfigBuilder, FileSource, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::{FilterExec, FilterExecBuilder};
use datafusion::physical_plan::statistics::{StatisticsArgs, StatisticsContext};
use fletchgen::BackendOptions;

use crate::exec::FletchgenExec;
use crate::pushdown::push_down_pattern;
use crate::rewrite::{PredicateSite, rewrite_predicate};

type Plan = Arc<dyn ExecutionPlan>;

/// Replaces the patterns in filters, and in predicates that Parquet scans evaluate. It should be
/// the last rule, so that the other rules plan with DataFusion's own expressions.
#[derive(Debug)]
pub struct Accelerate {
    options: BackendOptions,
}

impl Accelerate {
    /// Creates the rule. `options.threads` defaults to 1, since each partition has its own thread.
    pub fn new(options: BackendOptions) -> Self {
        Self {
            options: BackendOptions {
                threads: options.threads.or(Some(NonZeroUsize::MIN)),
                ..options
            },
        }
    }

    fn rewrite_filter(&self, plan: &Plan, filter: &FilterExec) -> Result<Option<Plan>> {
        let estimate_row_count = || {
            let statistics =
                StatisticsContext::new().compute(&**filter.input(), &StatisticsArgs::new());
            statistics.ok()?.num_rows.get_value().copied()
        };
        let (predicate, summary) = rewrite_predicate(
            filter.predicate(),
            PredicateSite::Filter(&estimate_row_count),
            &self.options,
        )?;
        if summary.taken.is_empty() {
            return Ok(FletchgenExec::wrap_for_reporting(plan, summary));
        }
        let page_scan = push_down_pattern(filter.input(), &predicate);
        let input =
            FletchgenExec::before_filter(page_scan.as_ref().unwrap_or(filter.input()), summary);
        let builder = FilterExecBuilder::from(filter).with_predicate(predicate).with_input(input);
        Ok(Some(Arc::new(builder.build()?)))
    }

    fn rewrite_scan(&self, scan: &DataSourceExec) -> Result<Option<Plan>> {
        let Some((config, source)) = scan.downcast_to_file_source::<ParquetSource>() else {
            return Ok(None);
        };
        // Without pushdown the predicate only skips data, and a parent filter evaluates it.
        let is_evaluated = source.table_parquet_options().global.pushdown_filters;
        let Some(predicate) = source.filter().filter(|_| is_evaluated) else { return Ok(None) };
        let (predicate, summary) =
            rewrite_predicate(&predicate, PredicateSite::Scan, &self.options)?;
        let source = Arc::new(source.with_predicate(predicate));
        let config = FileScanConfigBuilder::from(config.clone()).with_source(source).build();
        let scan: Plan = Arc::new(scan.clone().with_data_source(Arc::new(config)));
        Ok(FletchgenExec::wrap_for_reporting(&scan, summary))
    }
}

impl PhysicalOptimizerRule for Accelerate {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let rewritten = plan.transform_up(|plan| {
            let replacement = match (plan.downcast_ref::<FilterExec>(), plan.downcast_ref()) {
                (Some(filter), _) => self.rewrite_filter(&plan, filter)?,
                (_, Some(scan)) => self.rewrite_scan(scan)?,
                _ => None,
            };
            Ok(replacement.map_or(Transformed::no(plan), Transformed::yes))
        });
        Ok(rewritten?.data)
    }

    fn name(&self) -> &str {
        "fletchgen"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
