//! Measures the CPU time and peak heap usage of compilation, for typical patterns and for families
//! of worst-case patterns of increasing size.
//!
//! `cargo bench --bench compile [NAME]` runs the families whose name contains `NAME`.

use std::time::Duration;

use cpu_time::ThreadTime;
use fletchgen_regex::{Compiled, ErrorKind, Mode, Pattern, Subject};
use fletchgen_test_support::DIALECTS;
use fletchgen_test_support::scalable_patterns::{PATTERN_FAMILIES, PatternFamily, find_max_size};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const TYPICAL_PATTERNS: &[&str] = &[
    "special.*requests",
    r"timeout after \d+ ?ms$",
    r"[\w.+-]+@\w+\.\w{2,}",
    r"\b(?:cat|dog)s?\b",
    r"(?i)\berror\b[\s\S]*disk",
    r"^(?:\w+\s*,)*\w+$",
];

struct Cost {
    time: Duration,
    heap_bytes: usize,
    is_too_large: bool,
}

/// Compiles `pattern` `run_count` times and returns the cost of the fastest run.
fn measure_cost(pattern: &Pattern, subject: Subject, run_count: usize) -> Cost {
    let measure_once = |_| {
        HEAP.reset_peak_usage();
        let (initial_heap_bytes, start) = (HEAP.current_usage(), ThreadTime::now());
        let result = pattern.parse(subject).and_then(|expr| Compiled::new(vec![expr], subject));
        let (time, heap_bytes) = (start.elapsed(), HEAP.peak_usage() - initial_heap_bytes);
        Cost {
            time,
            heap_bytes,
            is_too_large: result.is_err_and(|error| error.kind() == ErrorKind::TooLarge),
        }
    };
    (0..run_count).map(measure_once).min_by_key(|cost| cost.time).unwrap()
}

/// Formats the maximum time and heap usage over all `sizes`, dialects and value types.
fn format_max_cost(
    &(_, generate_pattern): &PatternFamily,
    sizes: impl IntoIterator<Item = usize>,
) -> String {
    let mut costs = Vec::new();
    for text in sizes.into_iter().map(generate_pattern) {
        for dialect in DIALECTS {
            let pattern = Pattern::regex_with_options(&text, dialect, Mode::Search);
            costs.extend(
                [Subject::Text, Subject::Binary].map(|subject| measure_cost(&pattern, subject, 1)),
            );
        }
    }
    let milliseconds = costs.iter().map(|cost| cost.time).max().unwrap().as_secs_f64() * 1e3;
    let megabytes = costs.iter().map(|cost| cost.heap_bytes).max().unwrap() as f64 / 1e6;
    let limit_marker = if costs.iter().any(|cost| cost.is_too_large) { '*' } else { ' ' };
    format!("{milliseconds:6.1} ms {megabytes:5.1} MB{limit_marker}")
}

fn report_family(family: &PatternFamily) {
    let large_sizes = std::iter::successors(Some(find_max_size(family)), |size| Some(size / 3));
    let large_cost = format_max_cost(family, large_sizes.take_while(|&size| size > 500));
    println!(
        "{:24} {} | {} | {large_cost}",
        family.0,
        format_max_cost(family, [100]),
        format_max_cost(family, [1000])
    );
}

fn main() {
    let name_filter =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    println!("{:30} {DIALECTS:?}, in microseconds: first run and fastest of 200 runs", "typical");
    for text in TYPICAL_PATTERNS {
        let times = DIALECTS.map(|dialect| {
            let pattern = Pattern::regex_with_options(*text, dialect, Mode::Search);
            let [first, fastest] =
                [1, 200].map(|run_count| measure_cost(&pattern, Subject::Text, run_count).time);
            format!("{:5} {:4}", first.as_micros(), fastest.as_micros())
        });
        println!("{text:30} {}", times.join(" | "));
    }
    println!(
        "\n{:24} size 100 | size 1,000 | maximum over larger sizes; * exceeds a limit",
        "family"
    );
    PATTERN_FAMILIES.iter().filter(|(name, _)| name.contains(&name_filter)).for_each(report_family);
}
