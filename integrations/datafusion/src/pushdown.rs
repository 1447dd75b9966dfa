//! Decides whether the Parquet scan below a filter becomes a page scan.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::parquet_config::RowGroupRangeAssignment;
use datafusion::config::TableParquetOptions;
use datafusion::datasource::physical_plan::{
    FileScanConfig, FileScanConfigBuilder, FileSource, ParquetSource,
};
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{DynamicFilterTracking, PhysicalExpr, split_conjunction};
use datafusion::physical_optimizer::pruning::PruningPredicateBuilder;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ChildrenPropertiesMode, ExecutionPlan, ReplaceChildrenOptions};

use crate::expr::MatchExpr;
use crate::page_scan::{PageScan, PageScanSource};

type Plan = Arc<dyn ExecutionPlan>;

/// Returns `input` with a page scan for the first pattern that `predicate` requires of a column.
pub(crate) fn push_down_pattern(input: &Plan, predicate: &Arc<dyn PhysicalExpr>) -> Option<Plan> {
    if let Some(repartition) = input.downcast_ref::<RepartitionExec>() {
        let scan = push_down_pattern(repartition.input(), predicate)?;
        let options = ReplaceChildrenOptions::new(ChildrenPropertiesMode::Keep);
        return input.clone().replace_children(vec![scan], options).ok();
    }
    let exec = input.downcast_ref::<DataSourceExec>()?;
    let (config, source) = exec.downcast_to_file_source::<ParquetSource>()?;
    if !has_default_behavior(config, source) || can_prune(source) {
        return None;
    }
    let table_schema = source.table_schema().clone();
    let projection = source.projection()?.iter();
    let column_indices = projection.map(|column| column.expr.downcast_ref().map(Column::index));
    let column_indices = column_indices.collect::<Option<Vec<_>>>()?;
    if HashSet::<_>::from_iter(&column_indices).len() < column_indices.len() {
        return None;
    }
    let (matcher, matched_name) = split_conjunction(predicate).into_iter().find_map(|term| {
        let MatchExpr { operand, matcher } = term.downcast_ref()?;
        let column_index = column_indices[operand.downcast_ref::<Column>()?.index()];
        let field = table_schema.file_schema().fields().get(column_index)?;
        matcher.filter.get_span_matcher().is_some().then(|| (matcher.clone(), field.name().clone()))
    })?;
    let output_schema = input.schema();
    let scan =
        PageScan { matcher, matched_name, table_schema, column_indices, output_schema }.into();
    let source = Arc::new(PageScanSource { stock: config.file_source.clone(), scan });
    let config = FileScanConfigBuilder::from(config.clone()).with_source(source).build();
    Some(Arc::new(exec.clone().with_data_source(Arc::new(config))))
}

/// Returns whether the scan returns every row of its files, in order and as they are stored.
fn has_default_behavior(config: &FileScanConfig, source: &ParquetSource) -> bool {
    let TableParquetOptions { global: options, crypto, .. } = source.table_parquet_options();
    config.limit.is_none()
        && config.expr_adapter_factory.is_none()
        && source.table_schema().virtual_columns().is_empty()
        && crypto.file_decryption.is_none()
        && crypto.factory_id.is_none()
        && !options.pushdown_filters
        && !options.enable_exact_reverse_scan
        && options.row_group_range_assignment == RowGroupRangeAssignment::StartOffset
}

/// Returns whether DataFusion may skip data by another condition, which can save more time than
/// the page scan does. A join or a sort supplies such a condition later, as a dynamic filter.
fn can_prune(source: &ParquetSource) -> bool {
    source.filter().is_some_and(|predicate| {
        let schema = source.table_schema().file_schema().clone();
        DynamicFilterTracking::classify(&predicate).contains_dynamic_filter()
            || PruningPredicateBuilder::new().with_file_schema(schema).build(predicate).is_some()
    })
}
