//! The back end for a loadable kernel. The kernel makes one pass over a column per program. The
//! host then rechecks inexact matches, and combines the results of the pattern groups.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_buffer::BooleanBuffer;
use fletchgen_regex::loadable::Image;

use super::COALESCED_BATCH_BYTES;
use super::launcher::{Launcher, Request};
use super::program::Program;
use super::recheck::Rechecker;
use crate::backend::{Backend, DeviceUsage, select_by_bitmaps};
use crate::column::{BatchSize, DictionaryCache};
use crate::evaluation::PartialEvaluation;
use crate::query::{Column, Condition, Output};
use crate::{Format, Query, Result, Selection};

pub(super) struct LoadableBackend {
    launcher: Launcher,
    column_plans: Vec<ColumnPlan>,
    outputs: Vec<Output>,
}

/// The passes that evaluate all pattern groups of one column.
struct ColumnPlan {
    passes: Vec<Pass>,
    dictionary_cache: DictionaryCache,
}

struct Pass {
    program: Program,
    groups: Vec<GroupPlan>,
}

/// The evaluation of one pattern group.
struct GroupPlan {
    /// The index of the kernel output that has the group's results.
    bank_index: usize,
    rechecker: Option<Rechecker>,
}

impl ColumnPlan {
    fn new(column: &Column, bank_count: usize) -> Result<Self> {
        let (mut passes, mut pattern_groups) = (Vec::new(), column.pattern_groups.iter());
        for image in Image::compile(&column.parse_patterns()?, column.subject, bank_count) {
            let groups =
                image.pattern_groups.iter().zip(&mut pattern_groups).map(|(group, patterns)| {
                    let rechecker = Rechecker::new(patterns, column.subject, group.exactness)?;
                    Ok(GroupPlan { bank_index: group.bank, rechecker })
                });
            let groups = groups.collect::<Result<_>>()?;
            passes.push(Pass { program: Program::new(&image), groups });
        }
        Ok(Self { passes, dictionary_cache: DictionaryCache::default() })
    }
}

impl LoadableBackend {
    pub fn new(query: &Query, launcher: Launcher) -> Result<Self> {
        let bank_count = launcher.parameters.output_count;
        let column_plans = query.columns().iter().map(|column| ColumnPlan::new(column, bank_count));
        Ok(Self {
            column_plans: column_plans.collect::<Result<_>>()?,
            outputs: query.outputs().to_vec(),
            launcher,
        })
    }

    /// Returns one bitmap per pattern group of `plan`.
    fn match_column(&self, plan: &ColumnPlan, column: &ArrayRef) -> Result<Vec<BooleanBuffer>> {
        if let Some(dictionary) = column.as_any_dictionary_opt() {
            return (plan.dictionary_cache)
                .evaluate_rows(dictionary, |values| self.match_column(plan, values));
        }
        let (columns, mut bitmaps) = (std::slice::from_ref(column), Vec::new());
        for Pass { program, groups } in &plan.passes {
            let request = Request { columns, truth_value: true, program: Some(program) };
            let bank_bitmaps = self.launcher.compute_bitmaps(request)?;
            for group in groups {
                let candidates = Selection::from_bitmap(bank_bitmaps[group.bank_index].clone());
                bitmaps.push(self.confirm_candidates(group, column, candidates)?.bitmap());
            }
        }
        Ok(bitmaps)
    }

    /// Returns the `candidates` that the kernel selected, without its false positives.
    fn confirm_candidates(
        &self,
        group: &GroupPlan,
        column: &ArrayRef,
        candidates: Selection,
    ) -> Result<Selection> {
        let Some(rechecker) = &group.rechecker else { return Ok(candidates) };
        let (confirmed, rechecked_count) = rechecker.confirm_candidates(column, &candidates)?;
        self.launcher.lock_usage().loadable_stats.get_or_insert_default().rechecked_rows +=
            rechecked_count;
        Ok(confirmed)
    }

    /// Returns the only pass if the query consists of one pattern group.
    fn get_single_pass(&self) -> Option<&Pass> {
        let is_single_group =
            matches!(self.outputs[..], [Output { condition: Condition::Matches { .. }, .. }]);
        is_single_group.then(|| &self.column_plans[0].passes[0])
    }
}

impl Backend for LoadableBackend {
    fn name(&self) -> &str {
        &self.launcher.pipeline.name
    }

    fn compute_bitmaps(
        &self,
        columns: &[ArrayRef],
        truth_value: bool,
    ) -> Result<Vec<BooleanBuffer>> {
        let evaluation = PartialEvaluation::try_from_fn(columns, |index| {
            self.match_column(&self.column_plans[index], &columns[index])
        })?;
        Ok(evaluation.evaluate_outputs(&self.outputs, truth_value))
    }

    fn select_rows(
        &self,
        columns: &[ArrayRef],
        truth_value: bool,
        format: Format,
    ) -> Result<Selection> {
        match self.get_single_pass() {
            // Inverting an over-approximation would omit the false positives, which do not match.
            Some(Pass { program, groups })
                if format == Format::Indices
                    && (truth_value || groups[0].rechecker.is_none())
                    && columns[0].as_any_dictionary_opt().is_none() =>
            {
                let request = Request { columns, truth_value, program: Some(program) };
                let candidates = self.launcher.compute_indices(request)?;
                self.confirm_candidates(&groups[0], &columns[0], candidates)
            }
            _ => select_by_bitmaps(self, columns, truth_value, format),
        }
    }

    fn usage(&self) -> Option<DeviceUsage> {
        Some(*self.launcher.lock_usage())
    }

    fn get_coalesce_target_bytes(&self, _: BatchSize) -> usize {
        COALESCED_BATCH_BYTES
    }
}
