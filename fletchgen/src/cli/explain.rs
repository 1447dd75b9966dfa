//! `fletchgen explain`

use std::path::PathBuf;

use fletchgen::{Design, LoadableDesign, Matcher, Result, Settings, Spec};
use fletchgen_regex::loadable::{BANK_CELLS, Exactness, Image};
use fletchgen_regex::program::Op;
use fletchgen_runtime::query::Column;
use fletchgen_runtime::{Error as RuntimeError, Query, Subject};
use fletchgen_scan::Inputs;
use indexmap::IndexMap;

use super::console::print_text;
use super::estimate::EstimateArgs;
use super::patterns::PatternArgs;
use super::settings::SettingsArgs;
use super::summary::Summary;

/// Show the compiled patterns, their throughput and area, and the back end that `auto` would select
#[derive(clap::Args)]
pub struct Args {
    /// Explain a YAML spec
    #[arg(long, value_name = "SPEC.yaml", conflicts_with_all = ["binary", "PatternArgs"])]
    spec: Option<PathBuf>,

    /// Treat the column as binary values instead of UTF-8 text
    #[arg(long)]
    binary: bool,

    #[command(flatten)]
    patterns: PatternArgs,

    #[command(flatten)]
    settings: SettingsArgs,

    #[command(flatten)]
    estimate: EstimateArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let (query, settings, sample) = self.load_query()?;
        let design = Design::new(query, self.settings.apply_to(settings))?;

        let mut summary = Summary::default();
        for (column, matcher) in design.query().columns().iter().zip(design.matchers()) {
            describe_matcher(&mut summary, column, matcher)?;
        }
        summary.add_fixed_design(&design);
        for column in design.query().columns() {
            for description in describe_loadable_programs(column)? {
                summary.add_line("loadable", description);
            }
        }
        let page_sample = self.estimate.open_page_sample(design.query())?;
        self.estimate.describe_backends(&mut summary, &design, [sample, page_sample])?;
        print_text(summary.text())
    }

    /// Returns the query, the kernel settings of the spec, and the opened `--sample` file.
    fn load_query(&self) -> Result<(Query, Settings, Option<Inputs>)> {
        if let Some(spec) = self.spec.as_deref().map(Spec::read).transpose()? {
            let query = spec.build_query(&*fletchgen::read_spec_schema(&spec)?)?;
            let names = Vec::from_iter(query.columns().iter().map(|column| column.name.clone()));
            return Ok((query, spec.settings(), self.estimate.open_sample(&names)?));
        }
        let (patterns, sample) = (self.patterns.read_patterns()?, self.estimate.open_sample(&[])?);
        let query = match &sample {
            Some(inputs) => patterns.into_input_query(inputs)?,
            None if self.binary => patterns.into_array_query(Subject::Binary)?,
            None => patterns.into_array_query(Subject::Text)?,
        };
        Ok((query, Settings::default(), sample))
    }
}

fn describe_matcher(summary: &mut Summary, column: &Column, matcher: &Matcher) -> Result<()> {
    for pattern in column.pattern_groups.iter().flatten() {
        let regex = pattern.parse(column.subject).map_err(RuntimeError::from)?.to_string();
        let regex = if regex.is_empty() { "empty: every row matches" } else { &regex };
        summary.add_line("pattern", pattern);
        summary.add_line("normalized", regex);
    }
    summary.add_line("automaton", format!("{} states", matcher.compiled().automaton.states.len()));
    summary.add_line("program", format_operation_counts(matcher));
    for (component, lut_count) in matcher.largest_subpatterns() {
        summary.add_line("component", format!("{lut_count} LUTs for {component}"));
    }
    Ok(())
}

/// Describes how each pattern group of `column` runs on a loadable kernel of the default capacity.
fn describe_loadable_programs(column: &Column) -> Result<Vec<String>> {
    let bank_count = LoadableDesign::DEFAULT_BANK_COUNT as usize;
    let images = Image::compile(&column.parse_patterns()?, column.subject, bank_count);
    let descriptions = images.iter().flat_map(|image| &image.pattern_groups).map(|group| {
        let exactness = match group.exactness {
            Exactness::Exact => "matches exactly",
            Exactness::ExactOnAscii => {
                "matches ASCII exactly, and the host rechecks non-ASCII matches"
            }
            Exactness::Superset => "matches a superset, and the host rechecks the selected rows",
        };
        let capacity = bank_count * BANK_CELLS;
        format!("uses {} of the default {capacity} cells; {exactness}", group.cell_count)
    });
    Ok(descriptions.collect())
}

fn format_operation_counts(matcher: &Matcher) -> String {
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    for stream in &matcher.compiled().program.streams {
        let kind = match stream.op {
            Op::Ones | Op::RowStart | Op::LoopState { .. } => continue,
            Op::Bytes(_) => "byte classes",
            Op::Chars { .. } => "character tables",
            Op::And(_) | Op::Or(_) => "gates",
            Op::Run { .. } => "carry chains",
            Op::BoundedRun { .. } => "character counters",
            Op::Loop(_) => "general loops",
        };
        *counts.entry(kind).or_default() += 1;
    }
    let items: Vec<_> = counts.iter().map(|(kind, count)| format!("{kind}: {count}")).collect();
    if items.is_empty() { "a constant".into() } else { items.join(", ") }
}
