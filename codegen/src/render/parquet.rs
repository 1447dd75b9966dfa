//! Renders a kernel that takes Parquet pages.

use askama::Template;
use fletchgen_runtime::kernel::{
    Control, Fault, KernelKind, Manifest, PageFault, PageKernel, StatusWord,
    build_page_register_map,
};
use fletchgen_runtime::query::Condition;
use strum::VariantArray;

use super::filter::{create_host_map, create_manifest};
use super::fixed::add_matcher;
use super::template::{get_description, render_template};
use super::{dot, text, top};
use crate::embedding::TestVectors;
use crate::kernel::KernelBuilder;
use crate::parquet::LaneMatcher;
use crate::{Kernel, ParquetDesign, library};

#[derive(Template)]
#[template(path = "parquet/top.vhd.j2", escape = "none")]
struct TopLevel<'a> {
    manifest: &'a Manifest,
    kernel: &'a PageKernel,
    group_descriptions: &'a [String],
    /// For a fixed matcher, whether an empty value matches each group, from the last group.
    empty_row_mask: &'a str,
}

#[derive(Template)]
#[template(path = "parquet/README.md.j2", escape = "none")]
struct Readme<'a> {
    manifest: &'a Manifest,
    kernel: &'a PageKernel,
    group_descriptions: &'a [String],
}

impl ParquetDesign {
    /// Generates the kernel's files. The output is deterministic.
    pub fn render(&self) -> Kernel {
        let (settings, lane_count) = (self.settings(), self.lane_count());
        let is_loadable = matches!(self.matcher, LaneMatcher::Loadable(_));
        let mut builder =
            KernelBuilder::for_filter(settings, library::list_parquet_units(is_loadable));
        let (mut empty_row_mask, mut files) = (String::new(), Vec::new());
        let (matcher, query, group_descriptions) = match &self.matcher {
            LaneMatcher::Fixed(design) => {
                let (query, matcher) = (design.query(), &design.matchers[0]);
                let (entity, column) = (format!("{}_matcher", settings.name), &query.columns()[0]);
                let descriptions = (0..column.pattern_groups.len()).map(|group_index| {
                    query.describe_condition(&Condition::Matches { column_index: 0, group_index })
                });
                let column = add_matcher(&mut builder, matcher, entity, column);
                builder.embedding.test_vectors = TestVectors::for_groups(query, matcher.compiled());
                empty_row_mask = column.empty_row_mask.chars().rev().collect();
                let diagram = render_template(&dot::StateDiagram { design });
                files.push(("automaton.dot".into(), diagram));
                (column.matcher, Some(query.clone()), Vec::from_iter(descriptions))
            }
            LaneMatcher::Loadable(design) => {
                let descriptions = (0..design.bank_count()).map(|bank_index| {
                    format!("the loaded pattern group that ends in bank {bank_index}, if any")
                });
                (design.add_matcher(&mut builder), None, descriptions.collect())
            }
        };
        let group_descriptions = &group_descriptions[..];
        let group_count = group_descriptions.len() as u32;
        let kernel = &PageKernel { lane_count, group_count, matcher, query };

        let kind = KernelKind::Parquet { parquet: kernel.clone() };
        let registers = build_page_register_map(is_loadable);
        let manifest =
            create_manifest(settings, lane_count * PageKernel::LANE_BYTES, kind, registers);
        builder.embedding.host_map = create_host_map(&manifest, is_loadable);
        let top_level = render_template(&TopLevel {
            manifest: &manifest,
            kernel,
            group_descriptions,
            empty_row_mask: &empty_row_mask,
        });
        let render_package = |manifest: &Manifest| {
            let (parallelism, faults) = (("page_lanes", lane_count), Fault::FILTER_FAULTS);
            render_template(&top::Package { manifest, parallelism, is_loadable, faults })
        };
        builder.finalize(manifest, top_level, render_package, |manifest| {
            let readme = render_template(&Readme { manifest, kernel, group_descriptions });
            [vec![("README.md".into(), readme)], files].concat()
        })
    }
}
