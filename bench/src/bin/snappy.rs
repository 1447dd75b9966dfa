//! Times the Snappy decoder beside the `snap` crate, on PLAIN pages of the lines of text files.
//!
//! Usage: `bench-snappy FILE...`

use anyhow::{Result, anyhow, ensure};
use fletchgen_bench::timing::measure_cpu_seconds;

const PAGE_BYTES: usize = 1 << 20;
const MAX_PAGE_COUNT: usize = 16;
const ROUND_COUNT: usize = 5;

/// Returns the decompressed length of a page.
type Decoder = fn(&[u8]) -> Result<usize>;

fn main() -> Result<()> {
    println!("| Text | `snap`, GB/s | fletchgen, GB/s | Speed-up |\n|---|--:|--:|--:|");
    for path in std::env::args().skip(1) {
        let text = std::fs::read(&path)?;
        let lines = text.split(|&byte| byte == b'\n');
        let values = lines.flat_map(|line| {
            (line.len() as u32).to_le_bytes().into_iter().chain(line.iter().copied())
        });
        let values = Vec::from_iter(values.take(MAX_PAGE_COUNT * PAGE_BYTES));
        let pages =
            values.chunks(PAGE_BYTES).map(|page| snap::raw::Encoder::new().compress_vec(page));
        let pages = pages.collect::<Result<Vec<_>, _>>()?;

        let run_snap = |page: &[u8]| Ok(snap::raw::Decoder::new().decompress_vec(page)?.len());
        let run_native = |page: &[u8]| {
            Ok(fletchgen_scan::snappy::decompress(&[], page).map_err(|error| anyhow!(error))?.len())
        };
        let decoders: [Decoder; 2] = [run_snap, run_native];
        let mut rates = [0.0_f64; 2];
        for _ in 0..ROUND_COUNT {
            for (rate, decode) in rates.iter_mut().zip(decoders) {
                let (seconds, byte_count) = measure_cpu_seconds(|| {
                    pages.iter().map(|page| decode(page)).sum::<Result<usize>>()
                })?;
                ensure!(byte_count == values.len(), "{path} decoded to {byte_count} bytes");
                *rate = rate.max(byte_count as f64 / seconds / 1e9);
            }
        }
        println!("| {path} | {:.2} | {:.2} | {:.1}x |", rates[0], rates[1], rates[1] / rates[0]);
    }
    Ok(())
}
