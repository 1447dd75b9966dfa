//! Evaluates a filter on the columns of a batch, which may be lists.
//!
//! A pattern is true for a list if it matches any element, and null for a null list.

use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{Field, Schema};
use fletchgen_runtime::query::{Condition, RowSetAlgebra};
use fletchgen_runtime::{Filter, Format, Predicate, Query, Result, Selection};

use crate::types::get_plain_type;

pub(crate) struct Matcher<'a> {
    filter: &'a Filter,
    /// For each column, a CPU filter with one output per group. Lists need them when a condition
    /// combines pattern groups, because different elements may match those groups.
    column_filters: OnceLock<Vec<Filter>>,
}

impl<'a> Matcher<'a> {
    pub fn new(filter: &'a Filter) -> Self {
        Self { filter, column_filters: OnceLock::new() }
    }

    /// Returns the rows on which any output is true or, with `invert`, every output is false.
    pub fn select(&self, columns: &[ArrayRef], invert: bool, format: Format) -> Result<Selection> {
        if !has_lists(columns) {
            let select_rows = if invert { Filter::select_inverted } else { Filter::select };
            return select_rows(self.filter, &self.create_table(columns)?, format);
        }
        let (logic, any_output) =
            (self.evaluate_groups(columns)?, combine_outputs(self.filter.query()));
        Ok(Selection::from_bitmap(any_output.select_rows(!invert, &logic)))
    }

    /// Returns, for each row, the list of the names of the outputs that are true.
    pub fn list_matches(&self, columns: &[ArrayRef]) -> Result<ArrayRef> {
        let outputs = self.filter.query().outputs();
        let bitmaps: Vec<_> = if has_lists(columns) {
            let logic = self.evaluate_groups(columns)?;
            outputs.iter().map(|output| output.condition.select_rows(true, &logic)).collect()
        } else {
            self.filter
                .masks(&self.create_table(columns)?)?
                .iter()
                .map(|mask| get_rows_where(mask, true))
                .collect()
        };
        let mut names = vec![Vec::new(); columns[0].len()];
        for (output, bitmap) in outputs.iter().zip(bitmaps) {
            bitmap.set_indices().for_each(|row| names[row].push(Some(&output.name)));
        }
        let mut lists = ListBuilder::new(StringBuilder::new());
        lists.extend(names.into_iter().map(Some));
        Ok(Arc::new(lists.finish()))
    }

    fn create_table(&self, columns: &[ArrayRef]) -> Result<RecordBatch> {
        let names = self.filter.query().columns().iter().map(|column| &column.name);
        Ok(RecordBatch::try_from_iter(names.zip(columns.iter().cloned()))?)
    }

    fn evaluate_groups(&self, columns: &[ArrayRef]) -> Result<GroupResults> {
        let query = self.filter.query();
        let is_single_group = |(index, output): (usize, &fletchgen_runtime::query::Output)| {
            output.condition == Condition::Matches { column_index: 0, group_index: index }
        };
        let filters = match query.outputs().iter().enumerate().all(is_single_group) {
            true => std::slice::from_ref(self.filter),
            false => match self.column_filters.get() {
                Some(filters) => filters,
                None => create_column_filters(query)
                    .map(|filters| self.column_filters.get_or_init(|| filters))?,
            },
        };
        let results = filters.iter().zip(columns).map(|(filter, column)| {
            let masks = filter.masks(&flatten_lists(column))?;
            Ok(masks.into_iter().map(|mask| reduce_lists(column, mask)).collect())
        });
        results.collect::<Result<_>>().map(GroupResults)
    }
}

/// Returns the OR of the outputs of `query`.
pub(crate) fn combine_outputs(query: &Query) -> Condition {
    Condition::Any(query.outputs().iter().map(|output| output.condition.clone()).collect())
}

fn create_column_filters(query: &Query) -> Result<Vec<Filter>> {
    let filters = query.columns().iter().map(|column| {
        let schema =
            Schema::new(vec![Field::new(&column.name, get_plain_type(column.subject), true)]);
        let outputs = column.pattern_groups.iter().map(|patterns| {
            (String::new(), Predicate::matches_any(&column.name, patterns.clone()))
        });
        Filter::on_cpu(Query::new(&schema, outputs)?, Some(NonZeroUsize::MIN))
    });
    filters.collect()
}

pub(crate) fn has_lists(columns: &[ArrayRef]) -> bool {
    columns.iter().any(|column| column.as_list_opt::<i64>().is_some())
}

/// Returns the elements of the innermost lists of `column`, or `column` if it is not a list.
pub(crate) fn flatten_lists(column: &ArrayRef) -> ArrayRef {
    get_elements(column).map_or_else(|| column.clone(), |elements| flatten_lists(&elements))
}

fn get_elements(column: &ArrayRef) -> Option<ArrayRef> {
    let lists = column.as_list_opt::<i64>()?;
    let (start, end) = (lists.value_offsets()[0], lists.value_offsets()[lists.len()]);
    Some(lists.values().slice(start as usize, (end - start) as usize))
}

/// Converts a `mask` of the elements that [`flatten_lists`] returns to a mask of the rows.
fn reduce_lists(column: &ArrayRef, mask: BooleanArray) -> BooleanArray {
    let Some(elements) = get_elements(column) else { return mask };
    let (matched, offsets) = (
        get_rows_where(&reduce_lists(&elements, mask), true),
        column.as_list::<i64>().value_offsets(),
    );
    let mut matched = matched.set_indices().map(|index| offsets[0] + index as i64).peekable();
    let rows = BooleanBuffer::collect_bool(column.len(), |row| {
        std::iter::from_fn(|| matched.next_if(|&index| index < offsets[row + 1])).count() > 0
    });
    BooleanArray::new(rows, column.nulls().cloned())
}

fn get_rows_where(mask: &BooleanArray, truth_value: bool) -> BooleanBuffer {
    let rows = if truth_value { mask.values().clone() } else { !mask.values() };
    mask.nulls().map_or_else(|| rows.clone(), |nulls| &rows & nulls.inner())
}

/// The mask of each pattern group of each column.
pub(crate) struct GroupResults(pub Vec<Vec<BooleanArray>>);

impl RowSetAlgebra for GroupResults {
    type Rows = BooleanBuffer;

    fn evaluate_group(
        &self,
        column_index: usize,
        group_index: usize,
        truth_value: bool,
    ) -> BooleanBuffer {
        get_rows_where(&self.0[column_index][group_index], truth_value)
    }

    fn compute_intersection(&self, parts: Vec<BooleanBuffer>) -> BooleanBuffer {
        parts.into_iter().reduce(|left, right| &left & &right).expect("a condition has parts")
    }

    fn compute_union(&self, parts: Vec<BooleanBuffer>) -> BooleanBuffer {
        parts.into_iter().reduce(|left, right| &left | &right).expect("a condition has parts")
    }
}
