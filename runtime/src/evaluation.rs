//! Combines the results of a query's pattern groups into the results of its outputs.

use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, NullBuffer};

use crate::Result;
use crate::query::{Output, RowSetAlgebra};

/// The results of the pattern groups that have been evaluated on a batch so far.
///
/// A group with no result counts as both true and false. A condition therefore selects a superset
/// of its rows, which includes all undecided rows.
pub(crate) struct PartialEvaluation {
    row_count: usize,
    /// For each column, the match bitmap of each pattern group, and the validity bitmap.
    columns: Vec<(Vec<Option<BooleanBuffer>>, Option<NullBuffer>)>,
}

impl PartialEvaluation {
    /// Returns an evaluation with no results. `columns[i]` has `group_counts[i]` pattern groups.
    pub fn new(columns: &[ArrayRef], group_counts: &[usize]) -> Self {
        let entries = columns
            .iter()
            .zip(group_counts)
            .map(|(column, &group_count)| (vec![None; group_count], column.logical_nulls()));
        Self { row_count: columns[0].len(), columns: entries.collect() }
    }

    /// Returns a complete evaluation. `evaluate_column` maps a column index to one match bitmap per
    /// pattern group.
    pub fn try_from_fn(
        columns: &[ArrayRef],
        evaluate_column: impl Fn(usize) -> Result<Vec<BooleanBuffer>>,
    ) -> Result<Self> {
        let entries = columns.iter().enumerate().map(|(index, column)| {
            Ok((evaluate_column(index)?.into_iter().map(Some).collect(), column.logical_nulls()))
        });
        Ok(Self { row_count: columns[0].len(), columns: entries.collect::<Result<_>>()? })
    }

    /// Records the result of a pattern group, unless it already has one. `matches` needs to be
    /// correct only for undecided rows.
    pub fn record_result(
        &mut self,
        column_index: usize,
        group_index: usize,
        matches: BooleanBuffer,
    ) {
        self.columns[column_index].0[group_index].get_or_insert(matches);
    }

    pub fn is_column_complete(&self, column_index: usize) -> bool {
        self.columns[column_index].0.iter().all(Option::is_some)
    }

    /// Returns, for each of `outputs`, a bitmap of the rows on which it can equal `truth_value`.
    pub fn evaluate_outputs(&self, outputs: &[Output], truth_value: bool) -> Vec<BooleanBuffer> {
        outputs.iter().map(|output| output.condition.select_rows(truth_value, self)).collect()
    }
}

impl RowSetAlgebra for PartialEvaluation {
    type Rows = BooleanBuffer;

    fn evaluate_group(
        &self,
        column_index: usize,
        group_index: usize,
        truth_value: bool,
    ) -> BooleanBuffer {
        let (results, nulls) = &self.columns[column_index];
        let rows = match &results[group_index] {
            Some(matches) if truth_value => matches.clone(),
            Some(matches) => !matches,
            None => BooleanBuffer::new_set(self.row_count),
        };
        nulls.iter().fold(rows, |rows, nulls| &rows & nulls.inner())
    }

    fn compute_intersection(&self, operands: Vec<BooleanBuffer>) -> BooleanBuffer {
        let intersection = operands.into_iter().reduce(|left, right| &left & &right);
        intersection.expect("a condition has at least one operand")
    }

    fn compute_union(&self, operands: Vec<BooleanBuffer>) -> BooleanBuffer {
        let union = operands.into_iter().reduce(|left, right| &left | &right);
        union.expect("a condition has at least one operand")
    }
}
