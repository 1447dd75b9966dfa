//! The operator that reports a predicate's patterns and metrics, and coalesces batches for a
//! device.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;
use datafusion::common::Statistics;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::execution_plan::CardinalityEffect;
use datafusion::physical_plan::metrics::{Count, Metric, MetricValue, MetricsSet};
use datafusion::physical_plan::statistics::{ChildStats, StatisticsArgs};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use fletchgen_runtime::{Filter, Joiner};
use futures::{Stream, StreamExt, TryStreamExt};

use crate::expr::Matcher;
use crate::rewrite::RewriteSummary;
use crate::to_datafusion_error;

type Plan = Arc<dyn ExecutionPlan>;

/// Bounds memory use when the matched column is a small part of wide rows.
const MAX_COALESCED_BYTES: usize = 256 << 20;

/// Passes the rows of `input` through unchanged.
#[derive(Clone, Debug)]
pub(crate) struct FletchgenExec {
    input: Plan,
    summary: RewriteSummary,
    feeds_filter: bool,
}

impl FletchgenExec {
    pub fn before_filter(input: &Plan, summary: RewriteSummary) -> Plan {
        Arc::new(Self { input: input.clone(), summary, feeds_filter: true })
    }

    /// Returns an operator that only reports `summary`, or `None` if the predicate has no pattern.
    pub fn wrap_for_reporting(plan: &Plan, summary: RewriteSummary) -> Option<Plan> {
        let has_patterns = !summary.taken.is_empty() || !summary.declined.is_empty();
        has_patterns
            .then(|| Arc::new(Self { input: plan.clone(), summary, feeds_filter: false }) as Plan)
    }

    /// Returns the index and the matcher of the first column that a device may evaluate.
    fn find_device_column(&self) -> Option<(usize, Arc<Matcher>)> {
        let mut device_exprs = self
            .summary
            .taken
            .iter()
            .filter(|expr| self.feeds_filter && expr.matcher.filter.has_device());
        device_exprs.find_map(|expr| {
            Some((expr.operand.downcast_ref::<Column>()?.index(), expr.matcher.clone()))
        })
    }
}

/// Concatenates batches from `input` until they reach the preferred batch size of `filter`.
async fn read_coalesced_batch(
    input: &mut (impl Stream<Item = Result<RecordBatch>> + Unpin),
    column_index: usize,
    filter: &Filter,
) -> Result<Option<RecordBatch>> {
    let (mut batches, mut joiner, mut byte_count) = (Vec::new(), Joiner::default(), 0);
    while !joiner.is_full(filter)
        && byte_count < MAX_COALESCED_BYTES
        && let Some(batch) = input.try_next().await?
    {
        joiner.push(vec![batch.column(column_index).clone()]).map_err(to_datafusion_error)?;
        for array in batch.columns() {
            byte_count += array.to_data().get_slice_memory_size()?;
        }
        batches.push(batch);
    }
    Ok(batches.first().map(|first| concat_batches(first.schema_ref(), &batches)).transpose()?)
}

impl DisplayAs for FletchgenExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let RewriteSummary { taken, declined } = &self.summary;
        let taken = taken
            .iter()
            .map(|expr| format!("{} on {}", expr.matcher.text, expr.matcher.filter.backend()));
        let lists = [("taken", Vec::from_iter(taken)), ("declined", declined.clone())];
        let lists = lists.iter().filter(|(_, list)| !list.is_empty());
        let lists =
            Vec::from_iter(lists.map(|(name, list)| format!("{name}=[{}]", list.join("; "))));
        match format {
            DisplayFormatType::TreeRender => f.write_str(&lists.join("\n")),
            _ => write!(f, "{}: {}", self.name(), lists.join(", ")),
        }
    }
}

impl ExecutionPlan for FletchgenExec {
    fn name(&self) -> &str {
        "FletchgenExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self { input: children.remove(0), ..(*self).clone() }))
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        vec![true]
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        CardinalityEffect::Equal
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(partition)]
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(inputs[0].clone())
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let input = self.input.execute(partition, context)?;
        let Some((column_index, matcher)) = self.find_device_column() else { return Ok(input) };
        let coalesced = futures::stream::try_unfold(
            (input.fuse(), matcher),
            move |(mut input, matcher)| async move {
                let batch = read_coalesced_batch(&mut input, column_index, &matcher.filter).await?;
                Ok(batch.map(|batch| (batch, (input, matcher))))
            },
        );
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), coalesced)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        let mut metrics = MetricsSet::new();
        for Matcher { filter, time, row_count, .. } in
            self.summary.taken.iter().map(|expr| &*expr.matcher)
        {
            let mut values = vec![
                MetricValue::Time { name: "match_time".into(), time: time.clone() },
                MetricValue::Count { name: "rows_tested".into(), count: row_count.clone() },
            ];
            if let Some(usage) = filter.device_usage() {
                let count = Count::new();
                count.add(usage.launch_count as usize);
                values.push(MetricValue::Count { name: "launches".into(), count });
            }
            values.into_iter().for_each(|value| metrics.push(Arc::new(Metric::new(value, None))));
        }
        Some(metrics)
    }
}
