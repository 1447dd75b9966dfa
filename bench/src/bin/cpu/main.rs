//! Times the CPU back end and its peers, checks that the results are equal, and prints Markdown.

mod hyperscan;
mod peers;
mod report;
mod user_agents;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use arrow_array::{Array, ArrayRef, BooleanArray, StringArray};
use clap::Parser;
use fletchgen_bench::data::{Data, Layout, split_into_batches};
use fletchgen_bench::timing::{
    measure_cpu_seconds, measure_memory_bandwidth, measure_wall_seconds,
};
use fletchgen_bench::workloads::{self, Workload};
use fletchgen_runtime::{CpuOptions, Filter, Pattern, Query, SimdLevel, Subject};

use crate::peers::Peers;
use crate::report::WorkloadResult;

const USER_AGENTS: &str = "user agents";

/// Times fletchgen's CPU back end beside arrow-rs, Hyperscan, Polars and pyarrow.
#[derive(Parser)]
struct Arguments {
    /// Run only the workloads whose name contains one of these strings
    names: Vec<String>,
    /// Run these patterns instead of the built-in workloads
    #[arg(long, conflicts_with = "names", allow_hyphen_values = true)]
    regex: Vec<String>,
    /// The rows for --regex
    #[arg(long, default_value = "english")]
    data: Data,
    /// The layout for --regex
    #[arg(long, default_value = "utf8")]
    layout: Layout,
    /// The size of each column's strings, in MB
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..=2000))]
    megabytes: u16,
    /// A Python interpreter that has Polars and pyarrow
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// The directory of external cases, which has the user-agent patterns
    #[arg(long, env = "FLETCHGEN_CASES")]
    cases: Option<PathBuf>,
}

impl Arguments {
    fn is_selected(&self, name: &str) -> bool {
        let is_named = self.names.iter().any(|fragment| name.contains(fragment));
        self.regex.is_empty() && (self.names.is_empty() || is_named)
    }

    fn select_workloads(&self) -> Result<Vec<Workload>> {
        let custom = self.regex.iter().map(|regex| Workload {
            name: format!("`{}`", regex.replace('|', r"\|")),
            data: self.data,
            layout: self.layout,
            pattern: Pattern::regex(regex),
        });
        let built_in = workloads::create_workloads()?
            .into_iter()
            .filter(|workload| self.is_selected(&workload.name));
        Ok(built_in.chain(custom).collect())
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let (size_bytes, workloads) =
        (usize::from(arguments.megabytes) * 1_000_000, arguments.select_workloads()?);
    let cases = arguments.cases.as_ref().filter(|_| arguments.is_selected(USER_AGENTS));
    ensure!(
        !workloads.is_empty() || cases.is_some(),
        "no workload name contains any of {:?}",
        arguments.names
    );
    println!(
        "GB/s on one thread, for columns of {} MB. Memory reads at {:.0} GB/s on one thread and \
         {:.0} GB/s on two.\n",
        arguments.megabytes,
        measure_memory_bandwidth(size_bytes, 1)? / 1e9,
        measure_memory_bandwidth(size_bytes, 2)? / 1e9
    );

    let mut results = Vec::new();
    if !workloads.is_empty() {
        let mut peers = Peers::start(&arguments.python)?;
        report::print_header();
        for group in workloads.chunk_by(|a, b| a.data == b.data) {
            let rows = group[0].data.generate_column(size_bytes)?;
            for workload in group {
                results.push_mut(measure_workload(workload, &rows, &mut peers)?).print_row();
            }
        }
        report::print_means(&results);
    }
    if let Some(cases) = cases {
        user_agents::print_report(&cases.join("user-agents"), size_bytes / 5)?;
    }
    let are_correct =
        results.iter().flat_map(|result| result.peers).flatten().all(|peer| peer.is_correct);
    ensure!(are_correct, "a peer's results differ from fletchgen's");
    Ok(())
}

fn create_cpu_options(thread_count: usize) -> CpuOptions {
    CpuOptions { threads: NonZeroUsize::new(thread_count), ..CpuOptions::default() }
}

fn measure_workload(
    workload: &Workload,
    rows: &StringArray,
    peers: &mut Peers,
) -> Result<WorkloadResult> {
    let column = workload.layout.convert_column(rows);
    let compile_filter = |options| {
        Filter::on_cpu_with(Query::any_of([workload.pattern.clone()], Subject::Text), options)
    };
    // Each run creates a filter, so its time includes compilation and adaptation to the data.
    let match_batches = |options, batches: &[ArrayRef]| -> Result<Vec<BooleanArray>> {
        let filter = compile_filter(options)?;
        batches.iter().map(|batch| Ok(filter.masks(batch)?.remove(0))).collect()
    };
    let single_batch = std::slice::from_ref(&column);
    let (native_seconds, expected) =
        measure_cpu_seconds(|| Ok(match_batches(create_cpu_options(1), single_batch)?.remove(0)))?;
    let verify_masks = |(seconds, masks): (f64, Vec<BooleanArray>)| {
        let masks: Vec<_> = masks.iter().map(|mask| mask as &dyn Array).collect();
        let is_correct = arrow_select::concat::concat(&masks)?.as_ref() == &expected as &dyn Array;
        ensure!(is_correct, "fletchgen's results on {} depend on its options", workload.name);
        Ok(seconds)
    };

    let avx2_seconds =
        SimdLevel::available().find(|&level| level == SimdLevel::Avx2).map(|level| {
            verify_masks(measure_cpu_seconds(|| {
                match_batches(
                    CpuOptions { simd: Some(level), ..create_cpu_options(1) },
                    single_batch,
                )
            })?)
        });
    let batches = split_into_batches(&column);
    // Part of the compilation is deferred until the first row.
    let first_row = [Layout::Utf8.convert_column(&rows.slice(0, 1))];
    Ok(WorkloadResult {
        name: workload.name.clone(),
        byte_count: rows.value_data().len(),
        match_fraction: expected.true_count() as f64 / column.len() as f64,
        native_seconds,
        avx2_seconds: avx2_seconds.transpose()?,
        batched_seconds: verify_masks(measure_cpu_seconds(|| {
            match_batches(create_cpu_options(1), &batches)
        })?)?,
        two_thread_seconds: verify_masks(measure_wall_seconds(|| {
            match_batches(create_cpu_options(2), single_batch)
        })?)?,
        compile_seconds: measure_cpu_seconds(|| match_batches(create_cpu_options(1), &first_row))?
            .0,
        peers: peers.measure_workload(workload, &column, &expected)?,
    })
}
