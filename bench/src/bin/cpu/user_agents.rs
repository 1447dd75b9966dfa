//! Hundreds of production patterns in one pass, against Hyperscan's multi-pattern mode.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use arrow_array::{Array, BooleanArray};
use arrow_buffer::{BooleanBuffer, bit_util};
use fletchgen_bench::data;
use fletchgen_bench::timing::measure_cpu_seconds;
use fletchgen_runtime::{Filter, Pattern, Query, Subject};

use crate::create_cpu_options;
use crate::hyperscan::Hyperscan;

#[derive(serde::Deserialize)]
struct Line {
    agent: String,
}

/// Prints a table for the patterns and strings in `directory`, on a column of `byte_count` bytes.
pub fn print_report(directory: &Path, byte_count: usize) -> Result<()> {
    let read_file = |name| {
        fs::read_to_string(directory.join(name))
            .with_context(|| format!("cannot read {name} in {directory:?}"))
    };
    let (patterns, agents) = (read_file("patterns.txt")?, read_file("agents.jsonl")?);
    let regexes: Vec<_> = patterns.lines().collect();
    let agents = agents.lines().map(|line| Ok(serde_json::from_str::<Line>(line)?.agent));
    let mut agents = agents.collect::<Result<Vec<_>>>()?;
    // In Unicode mode Hyperscan rejects `\b`.
    agents.retain(|agent| agent.is_ascii());
    let rows = data::sample_rows(&agents, byte_count);
    let create_patterns = || regexes.iter().copied().map(Pattern::regex);

    println!(
        "\n| {} user-agent patterns | fletchgen, MB/s | Hyperscan, MB/s | Ratio | fletchgen compiles, ms | Hyperscan compiles, ms |",
        regexes.len()
    );
    println!("|---|--:|--:|--:|--:|--:|");
    let (peer_compile_seconds, mut hyperscan) =
        measure_cpu_seconds(|| Hyperscan::new(&regexes, false))?;
    for (name, query) in [
        ("one mask per pattern", Query::each_of(create_patterns(), Subject::Text)),
        ("their union", Query::any_of(create_patterns(), Subject::Text)),
    ] {
        let output_count = query.outputs().len();
        let (native_compile_seconds, filter) =
            measure_cpu_seconds(|| Ok(Filter::on_cpu_with(query.clone(), create_cpu_options(1))?))?;
        filter.masks(&rows)?;
        let (native_seconds, masks) = measure_cpu_seconds(|| Ok(filter.masks(&rows)?))?;
        let (peer_seconds, expected) = measure_cpu_seconds(|| {
            let mut bitmaps = vec![vec![0; rows.len().div_ceil(8)]; output_count];
            for (row, agent) in rows.iter().flatten().enumerate() {
                hyperscan.scan(agent, |pattern_index| {
                    bit_util::set_bit(&mut bitmaps[pattern_index.min(output_count - 1)], row);
                    output_count > 1
                });
            }
            let to_mask =
                |bits: Vec<u8>| BooleanArray::from(BooleanBuffer::new(bits.into(), 0, rows.len()));
            Ok(bitmaps.into_iter().map(to_mask).collect::<Vec<_>>())
        })?;
        ensure!(masks == expected, "Hyperscan's results differ for {name}");
        let [native_rate, peer_rate] =
            [native_seconds, peer_seconds].map(|seconds| byte_count as f64 / seconds / 1e6);
        println!(
            "| {name} | {native_rate:.0} | {peer_rate:.0} | {:.1} | {:.0} | {:.0} |",
            peer_seconds / native_seconds,
            native_compile_seconds * 1e3,
            peer_compile_seconds * 1e3
        );
    }
    Ok(())
}
