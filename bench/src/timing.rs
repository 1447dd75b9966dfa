//! Times repeated runs of a function.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use cpu_time::ProcessTime;
use fearless_simd::{Level, dispatch};

/// Each measurement repeats until it has taken this many seconds.
pub const MIN_MEASUREMENT_SECONDS: f64 = 0.25;

/// Returns the minimum CPU time of `operation`, which is less sensitive to other processes than
/// wall-clock time.
pub fn measure_cpu_seconds<T>(operation: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let started = ProcessTime::now();
    measure_min_seconds(|| started.elapsed().as_secs_f64(), operation)
}

/// Returns the minimum wall-clock time of `operation`, for multithreaded work.
pub fn measure_wall_seconds<T>(operation: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let started = Instant::now();
    measure_min_seconds(|| started.elapsed().as_secs_f64(), operation)
}

/// Returns the median wall-clock time of at least three calls of `operation`, and the last result.
pub fn measure_median_seconds<T>(mut operation: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let (started, mut samples) = (Instant::now(), Vec::new());
    loop {
        let call_started = Instant::now();
        let result = black_box(operation()?);
        samples.push(call_started.elapsed().as_secs_f64());
        if samples.len() >= 3 && started.elapsed().as_secs_f64() >= MIN_MEASUREMENT_SECONDS {
            samples.sort_by(f64::total_cmp);
            return Ok((samples[samples.len() / 2], result));
        }
    }
}

fn measure_min_seconds<T>(
    read_clock: impl Fn() -> f64,
    mut operation: impl FnMut() -> Result<T>,
) -> Result<(f64, T)> {
    let mut min_seconds = f64::MAX;
    loop {
        let start_seconds = read_clock();
        let result = black_box(operation()?);
        let end_seconds = read_clock();
        min_seconds = min_seconds.min(end_seconds - start_seconds);
        if end_seconds >= MIN_MEASUREMENT_SECONDS {
            return Ok((min_seconds, result));
        }
    }
}

/// Returns the bytes per second at which `thread_count` threads read `size_bytes` bytes.
pub fn measure_memory_bandwidth(size_bytes: usize, thread_count: usize) -> Result<f64> {
    let words: Vec<u64> = (0..size_bytes as u64 / 8).collect();
    let read_words =
        |words: &[u64]| dispatch!(Level::new(), _ => words.iter().fold(0, |a, b| a ^ b));
    let (seconds, ()) = measure_wall_seconds(|| {
        std::thread::scope(|scope| {
            for chunk in black_box(&words).chunks(words.len().div_ceil(thread_count)) {
                scope.spawn(|| black_box(read_words(chunk)));
            }
        });
        Ok(())
    })?;
    Ok(size_bytes as f64 / seconds)
}
