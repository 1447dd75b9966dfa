//! The query of a page scan, and what it implies for values that have not been read.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::BooleanArray;
use arrow_buffer::BooleanBuffer;
use fletchgen_runtime::device::PageRouter;
use fletchgen_runtime::query::{Condition, RowSetAlgebra};
use fletchgen_runtime::{Filter, SpanMatcher, Spans, Subject};

use crate::FileResult;
use crate::matcher::{GroupResults, combine_outputs};

/// Evaluates the columns of a query one at a time, to the masks from which rows are selected.
///
/// A column has one mask per pattern group. The only column of a query has a single mask instead:
/// the selected values.
pub(crate) struct PageQuery {
    matcher: SpanMatcher,
    /// Decides whether a kernel takes the pages of a file.
    pub page_router: Option<Arc<dyn PageRouter>>,
    /// Whether a device may match arrays, which is then preferred to the CPU's page scan.
    pub(super) has_array_device: bool,
    /// The number of threads of the scan.
    pub(super) thread_count: NonZeroUsize,
    /// The subject and the number of pattern groups of each column.
    columns: Vec<(Subject, usize)>,
    condition: Condition,
    /// The value of `condition` on a selected row.
    truth_value: bool,
    /// Whether to compute the total length of the values, for which no page can be skipped.
    pub(super) measures_values: bool,
}

impl PageQuery {
    /// Returns `None` if `filter` may send arrays to a device, and no pages.
    pub fn new(
        filter: &Filter,
        invert: bool,
        measures_values: bool,
        thread_count: NonZeroUsize,
    ) -> Option<Self> {
        let columns = filter.query().columns().iter();
        Some(Self {
            matcher: filter.get_span_matcher()?,
            page_router: filter.get_page_router(),
            has_array_device: filter.has_device(),
            thread_count,
            columns: columns.map(|column| (column.subject, column.pattern_groups.len())).collect(),
            condition: combine_outputs(filter.query()),
            truth_value: !invert,
            measures_values,
        })
    }

    pub(super) fn get_subjects(&self) -> impl Iterator<Item = Subject> {
        self.columns.iter().map(|&(subject, _)| subject)
    }

    pub(super) fn has_single_column(&self) -> bool {
        self.columns.len() == 1
    }

    pub(super) fn count_masks(&self, column_index: usize) -> usize {
        if self.has_single_column() { 1 } else { self.columns[column_index].1 }
    }

    /// Returns the masks of `spans`, which are values of the column at `column_index`.
    pub(super) fn match_spans(
        &self,
        column_index: usize,
        spans: Spans<'_>,
    ) -> FileResult<Vec<BooleanBuffer>> {
        let masks = self.matcher.match_spans(column_index, spans).map_err(crate::Error::from)?;
        Ok(self.combine_groups(masks, &self.condition))
    }

    /// Returns the masks of a column from the `groups` that `condition` refers to.
    pub(super) fn combine_groups(
        &self,
        groups: Vec<BooleanBuffer>,
        condition: &Condition,
    ) -> Vec<BooleanBuffer> {
        if !self.has_single_column() {
            return groups;
        }
        let groups = GroupResults(vec![groups.into_iter().map(BooleanArray::from).collect()]);
        vec![condition.select_rows(self.truth_value, &groups)]
    }

    /// Returns the selected rows, from the masks of each column.
    pub(super) fn select_rows(&self, masks: Vec<Vec<BooleanArray>>) -> BooleanBuffer {
        match self.has_single_column() {
            true => GroupResults(masks).evaluate_group(0, 0, true),
            false => self.condition.select_rows(self.truth_value, &GroupResults(masks)),
        }
    }

    /// Returns whether statistics of the column at `column_index` can exclude any rows.
    pub(super) fn can_prune(&self, column_index: usize) -> bool {
        !self.measures_values && self.matcher.has_prefixes(column_index)
    }

    /// Returns whether a row can be selected if the column at `column_index` is from `min` to `max`.
    pub(super) fn can_select_between(&self, column_index: usize, min: &[u8], max: &[u8]) -> bool {
        self.can_select(column_index, &|group_index| {
            self.matcher.may_match_between(column_index, group_index, min, max)
        })
    }

    /// Returns whether a row can be selected if the column at `column_index` has one of the values
    /// whose `masks` are given.
    pub(super) fn can_select_any(&self, column_index: usize, masks: &[BooleanBuffer]) -> bool {
        let has_match = |index: usize| masks[index].count_set_bits() > 0;
        if self.has_single_column() {
            has_match(0)
        } else {
            self.can_select(column_index, &has_match)
        }
    }

    fn can_select(&self, column_index: usize, may_match: &dyn Fn(usize) -> bool) -> bool {
        self.condition
            .select_rows(self.truth_value, &SatisfiabilityCheck { column_index, may_match })
    }
}

/// Evaluates whether a condition can have a value, given the groups of one column that may match.
struct SatisfiabilityCheck<'a> {
    column_index: usize,
    may_match: &'a dyn Fn(usize) -> bool,
}

impl RowSetAlgebra for SatisfiabilityCheck<'_> {
    type Rows = bool;

    fn evaluate_group(&self, column_index: usize, group_index: usize, truth_value: bool) -> bool {
        column_index != self.column_index || !truth_value || (self.may_match)(group_index)
    }

    fn compute_intersection(&self, operands: Vec<bool>) -> bool {
        !operands.contains(&false)
    }

    fn compute_union(&self, operands: Vec<bool>) -> bool {
        operands.contains(&true)
    }
}
