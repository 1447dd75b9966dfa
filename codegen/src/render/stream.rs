//! Renders a stream matcher.

use askama::Template;
use fletchgen_runtime::Subject;
use fletchgen_runtime::kernel::{KernelKind, Manifest, StreamMatcher};

use super::filter::create_manifest;
use super::fixed::{VhdlLogic, add_matcher};
use super::template::render_template;
use super::{dot, text};
use crate::embedding::TestVectors;
use crate::kernel::KernelBuilder;
use crate::stream::FRAMING_LATENCY;
use crate::{Kernel, StreamDesign, library};

struct Output {
    description: String,
    /// The VHDL expression for the output's value.
    expression: String,
}

#[derive(Template)]
#[template(path = "stream/top.vhd.j2", escape = "none")]
struct TopLevel<'a> {
    manifest: &'a Manifest,
    stream: &'a StreamMatcher,
    outputs: &'a [Output],
    empty_row_mask: &'a str,
}

#[derive(Template)]
#[template(path = "stream/package.vhd.j2", escape = "none")]
struct Package<'a> {
    manifest: &'a Manifest,
    stream: &'a StreamMatcher,
    outputs: &'a [Output],
}

#[derive(Template)]
#[template(path = "stream/README.md.j2", escape = "none")]
struct Readme<'a> {
    manifest: &'a Manifest,
    stream: &'a StreamMatcher,
    outputs: &'a [Output],
}

impl StreamDesign {
    /// Generates the kernel's files. The output is deterministic.
    pub fn render(&self) -> Kernel {
        let (query, settings, matcher) = (self.query(), self.settings(), self.matcher());
        let mut builder = KernelBuilder::for_filter(settings, library::list_stream_units());
        let entity = format!("{}_matcher", settings.name);
        let column = add_matcher(&mut builder, matcher, entity, &query.columns()[0]);
        builder.embedding.test_vectors = TestVectors::from_query(query, &[matcher.compiled()]);

        let logic = VhdlLogic(|_, group_index, negation| {
            format!("({negation}group_matches({group_index}))")
        });
        let outputs = &Vec::from_iter(query.outputs().iter().map(|output| Output {
            description: query.describe_condition(&output.condition),
            expression: output.condition.select_rows(true, &logic),
        }));
        let stream = &StreamMatcher {
            query: query.clone(),
            matcher: column.matcher,
            result_width: (outputs.len() as u32).next_multiple_of(8),
            latency: self.latency(),
        };
        let kind = KernelKind::Stream { stream: stream.clone() };
        let manifest = create_manifest(settings, matcher.lane_count, kind, Vec::new());
        let empty_row_mask = &column.empty_row_mask;
        let top_level =
            render_template(&TopLevel { manifest: &manifest, stream, outputs, empty_row_mask });
        builder.finalize(
            manifest,
            top_level,
            |manifest| render_template(&Package { manifest, stream, outputs }),
            |manifest| {
                let readme = render_template(&Readme { manifest, stream, outputs });
                let diagram = render_template(&dot::StateDiagram { design: &self.0 });
                vec![("README.md".into(), readme), ("automaton.dot".into(), diagram)]
            },
        )
    }
}
