//! Prints the results as a Markdown table.

use crate::peers::{self, PeerResult};

/// One workload's times, in seconds.
pub struct WorkloadResult {
    pub name: String,
    pub byte_count: usize,
    pub match_fraction: f64,
    pub peers: [Option<PeerResult>; 4],
    pub native_seconds: f64,
    pub avx2_seconds: Option<f64>,
    pub batched_seconds: f64,
    pub two_thread_seconds: f64,
    pub compile_seconds: f64,
}

impl WorkloadResult {
    fn get_fastest_peer_seconds(&self, get_seconds: fn(&PeerResult) -> f64) -> f64 {
        self.peers.iter().flatten().map(get_seconds).fold(f64::MAX, f64::min)
    }

    /// Returns the speedups over the fastest peer (by default, with AVX2, and in batches), and the
    /// speedup of two threads over one.
    fn compute_speedups(&self) -> [Option<f64>; 4] {
        let get_speedup =
            |seconds: f64| self.get_fastest_peer_seconds(|peer| peer.seconds) / seconds;
        [
            Some(get_speedup(self.native_seconds)),
            self.avx2_seconds.map(get_speedup),
            Some(self.get_fastest_peer_seconds(|peer| peer.batched_seconds) / self.batched_seconds),
            Some(self.native_seconds / self.two_thread_seconds),
        ]
    }

    pub fn print_row(&self) {
        let format_rate = |seconds: f64| format!("{:.1}", self.byte_count as f64 / seconds / 1e9);
        let peers = self.peers.map(|peer| match peer {
            Some(PeerResult { seconds, is_correct: true, .. }) => format_rate(seconds),
            Some(PeerResult { seconds, is_correct: false, .. }) => {
                format!("{} (differs)", format_rate(seconds))
            }
            None => "unsupported".into(),
        });
        println!(
            "| {} | {:.1}% | {} | **{}** | {} | {:.2} |",
            self.name,
            self.match_fraction * 100.0,
            peers.join(" | "),
            format_rate(self.native_seconds),
            format_speedups(self.compute_speedups()),
            self.compile_seconds * 1e3
        );
    }
}

fn format_speedups(ratios: [Option<f64>; 4]) -> String {
    ratios.map(|ratio| ratio.map_or(String::new(), |ratio| format!("{ratio:.1}x"))).join(" | ")
}

pub fn print_header() {
    println!(
        "| Workload | Matches | {} | fletchgen | Against the fastest | With AVX2 | \
         In 1,000-row batches | Two threads against one | Compile, ms |",
        peers::NAMES.join(" | ")
    );
    println!("|---|{}", "--:|".repeat(11));
}

pub fn print_means(results: &[WorkloadResult]) {
    let means = std::array::from_fn(|column_index| {
        let logarithms =
            results.iter().map(|result| result.compute_speedups()[column_index].map(f64::ln));
        logarithms.sum::<Option<f64>>().map(|sum| (sum / results.len() as f64).exp())
    });
    println!("| **Geometric mean** |{} {} | |", " |".repeat(6), format_speedups(means));
}
