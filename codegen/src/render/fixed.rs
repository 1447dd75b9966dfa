//! Renders a kernel with fixed patterns.

use fletchgen_runtime::kernel::{KernelKind, MatcherInfo, Patterns};
use fletchgen_runtime::query::{self, RowSetAlgebra};

use super::filter::assemble_kernel;
use super::listing::Listing;
use super::shell::{Column, Output, Shell};
use super::template::render_template;
use super::{dot, text};
use crate::embedding::TestVectors;
use crate::kernel::KernelBuilder;
use crate::{Design, Kernel, Matcher, library};

impl Design {
    /// Generates the kernel's files. The output is deterministic.
    pub fn render(&self) -> Kernel {
        let Self { query, settings, matchers, .. } = self;
        let mut builder = KernelBuilder::for_filter(settings, library::COMMON.iter());
        let mut columns = Vec::new();
        for (column_index, (matcher, column)) in matchers.iter().zip(query.columns()).enumerate() {
            let entity = match matchers.len() {
                1 => format!("{}_matcher", settings.name),
                _ => format!("{}_matcher_{column_index}", settings.name),
            };
            columns.push(add_matcher(&mut builder, matcher, entity, column));
        }
        let compiled = Vec::from_iter(matchers.iter().map(Matcher::compiled));
        builder.embedding.test_vectors = TestVectors::from_query(query, &compiled);

        let logic = VhdlLogic(|column_index, group_index, negation| {
            format!(
                "(not_null({column_index}) and {negation}matches_{column_index}({group_index}))"
            )
        });
        let outputs = query.outputs().iter().map(|output| Output {
            name: output.name.clone(),
            description: query.describe_condition(&output.condition),
            true_expression: output.condition.select_rows(true, &logic),
            false_expression: output.condition.select_rows(false, &logic),
        });
        let patterns = Patterns {
            matcher: columns[0].matcher.entity.clone(),
            rows_per_cycle: settings.rows_per_cycle,
            query: query.clone(),
            matchers: columns.iter().map(|column| column.matcher.clone()).collect(),
        };
        let shell = Shell {
            columns,
            outputs: outputs.collect(),
            bytes_per_cycle: self.bytes_per_cycle(),
            rows_per_cycle: settings.rows_per_cycle,
            is_loadable: false,
        };
        let state_diagram =
            ("automaton.dot".into(), render_template(&dot::StateDiagram { design: self }));
        assemble_kernel(
            &shell,
            builder,
            settings,
            KernelKind::Filter(patterns),
            vec![state_diagram],
        )
    }
}

/// Adds `matcher` to `builder` as the VHDL entity `entity`, and returns its properties.
pub(super) fn add_matcher(
    builder: &mut KernelBuilder,
    matcher: &Matcher,
    entity: String,
    column: &query::Column,
) -> Column {
    builder.add_vhdl(&entity, &render_template(&Listing::new(matcher, &entity, column)));
    let (latency, estimated_luts) = (matcher.latency(), matcher.estimated_luts());
    let group_outputs = matcher.gates.outputs.iter();
    Column {
        name: column.name.clone(),
        matcher: MatcherInfo { entity, latency, estimated_luts },
        empty_row_mask: group_outputs
            .map(|output| if output.empty_row { '1' } else { '0' })
            .collect(),
    }
}

/// Translates conditions into VHDL expressions. The function formats the result of one pattern
/// group, from the column index, the group index, and a prefix that is empty or `not `.
pub(super) struct VhdlLogic(pub fn(usize, usize, &str) -> String);

impl RowSetAlgebra for VhdlLogic {
    type Rows = String;

    fn evaluate_group(&self, column_index: usize, group_index: usize, expected: bool) -> String {
        self.0(column_index, group_index, if expected { "" } else { "not " })
    }

    fn compute_intersection(&self, operands: Vec<String>) -> String {
        format!("({})", text::join_wrapped(operands, " and ", 6))
    }

    fn compute_union(&self, operands: Vec<String>) -> String {
        format!("({})", text::join_wrapped(operands, " or ", 6))
    }
}
