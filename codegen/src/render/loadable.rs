//! Renders a loadable kernel.

use askama::Template;
use fletchgen_runtime::kernel::{KernelKind, Loadable, MatcherInfo};

use super::filter::assemble_kernel;
use super::shell::{Column, Output, Shell};
use super::template::render_template;
use crate::embedding::TestVectors;
use crate::kernel::KernelBuilder;
use crate::{Kernel, LoadableDesign, library};

#[derive(Template)]
#[template(path = "loadable/matcher.vhd.j2", escape = "none")]
struct LoadableMatcher<'a> {
    loadable: &'a Loadable,
    lane_count: u32,
}

impl LoadableDesign {
    /// Generates the kernel's files. The output is deterministic.
    pub fn render(&self) -> Kernel {
        let (settings, bank_count, lane_count) =
            (self.settings(), self.bank_count(), self.bytes_per_cycle());
        let mut builder =
            KernelBuilder::for_filter(settings, library::COMMON.iter().chain(library::LOADABLE));
        let (matcher, loadable) = (self.add_matcher(&mut builder), self.describe_dimensions());
        let rows_per_cycle = settings.rows_per_cycle;

        // An additional pattern group, which matches only empty rows, identifies those rows.
        let column = Column {
            name: "any string or binary column".into(),
            matcher,
            empty_row_mask: "0".repeat(bank_count as usize) + "1",
        };
        let outputs = (0..bank_count).map(|bank_index| {
            let match_expression = format!(
                "(matches_0({bank_index}) or \
                 (matches_0(output_count) and bank_matches_empty({bank_index})))"
            );
            Output {
                name: format!("bank {bank_index}"),
                description: format!(
                    "the loaded pattern group that ends in bank {bank_index}, if there is one, \
                     matches"
                ),
                true_expression: format!("not_null(0) and {match_expression}"),
                false_expression: format!("not_null(0) and not {match_expression}"),
            }
        });
        let shell = Shell {
            columns: vec![column],
            outputs: outputs.collect(),
            bytes_per_cycle: lane_count,
            rows_per_cycle,
            is_loadable: true,
        };
        assemble_kernel(&shell, builder, settings, KernelKind::Loadable(loadable), Vec::new())
    }

    /// Adds the matcher and its test vectors to `builder`, and returns the matcher's properties.
    pub(super) fn add_matcher(&self, builder: &mut KernelBuilder) -> MatcherInfo {
        let (loadable, lane_count) = (&self.describe_dimensions(), self.bytes_per_cycle());
        let (entity, latency) = (loadable.matcher.clone(), loadable.latency);
        builder.add_vhdl(&entity, &render_template(&LoadableMatcher { loadable, lane_count }));
        builder.embedding.test_vectors = TestVectors::for_loadable(loadable.banks);
        MatcherInfo { entity, latency, estimated_luts: self.estimated_luts() }
    }

    fn describe_dimensions(&self) -> Loadable {
        Loadable {
            matcher: format!("{}_matcher", self.settings().name),
            rows_per_cycle: self.settings().rows_per_cycle,
            banks: self.bank_count(),
            latency: self.latency(),
        }
    }
}
