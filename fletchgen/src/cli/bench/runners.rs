//! The filter implementations that `bench` compares, and the timing method of each.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use fletchgen::{Backend, BackendOptions, Design, Result, Settings};
use fletchgen_runtime::auto::{Device, Hardware, Planner};
use fletchgen_runtime::column::BatchSize;
use fletchgen_runtime::{Filter, Format, Pattern, Query, Subject};
use regex::Regex;

use super::results::TimingMethod;

/// The duration for which a measurement repeats its run. The minimum run time is reported.
const MEASUREMENT_DURATION: Duration = Duration::from_millis(100);
const MIN_RUN_COUNT: usize = 2;

pub struct Runner {
    pub name: String,
    pub is_card: bool,
    strategy: Strategy,
}

enum Strategy {
    /// One regex search per row, as in most query engines.
    RowByRow(Vec<Regex>),
    Measured(Filter),
    /// A simulator chooses its own buffer addresses, so it is reopened for each alignment.
    Simulated {
        query: Query,
        options: Box<BackendOptions>,
        clock_hz: f64,
    },
    Modelled {
        query: Query,
        device: Box<Device>,
    },
}

/// The input of one measurement.
pub struct Job {
    pub batches: Vec<ArrayRef>,
    /// The offset of the values from a 64-byte boundary, in bytes.
    pub misalignment: u8,
    /// The number of rows that the CPU back end selects.
    pub expected_match_count: usize,
}

/// Returns the runners for `query`. The first is the CPU back end. The modelled card is omitted if
/// no circuit can be generated for `query`.
pub fn create_runners(
    query: &Query,
    backends: &[Backend],
    options: &BackendOptions,
    hardware: Hardware,
) -> Result<Vec<Runner>> {
    let create_host_runner =
        |name: &str, strategy| Runner { name: name.into(), is_card: false, strategy };
    let open_cpu = |threads| Filter::on_cpu(query.clone(), threads).map(Strategy::Measured);
    let mut runners = vec![
        create_host_runner("cpu", open_cpu(None)?),
        create_host_runner("cpu, one thread", open_cpu(Some(NonZeroUsize::MIN))?),
    ];
    if let Some(regexes) = compile_regexes(query) {
        runners.push(create_host_runner("regex crate", Strategy::RowByRow(regexes)));
    }
    for backend in backends.iter().filter(|&backend| *backend != Backend::Cpu) {
        let (query, options) =
            (query.clone(), BackendOptions { backend: backend.clone(), ..options.clone() });
        let strategy = match backend {
            Backend::Sim | Backend::Ghdl => {
                Strategy::Simulated { query, options: options.into(), clock_hz: hardware.clock_hz }
            }
            _ => Strategy::Measured(fletchgen::open(query, &options)?),
        };
        let is_card = !matches!(backend, Backend::Auto | Backend::Opencl);
        runners.push(Runner { name: backend.to_string(), is_card, strategy });
    }
    if let Ok(design) = Design::new(query.clone(), Settings::default()) {
        let manifest = design.render().manifest().clone();
        let device =
            Device { backend: String::new(), manifest, hardware, open_time: Duration::ZERO };
        let link_rate = hardware.link_bytes_per_second / 1e9;
        let strategy = Strategy::Modelled { query: query.clone(), device: device.into() };
        runners.push(Runner {
            name: format!("card, {link_rate} GB/s link"),
            is_card: true,
            strategy,
        });
    }
    Ok(runners)
}

/// Compiles the patterns of `query` with the `regex` crate. Returns `None` unless the column is
/// text and every pattern is a regex with default options.
fn compile_regexes(query: &Query) -> Option<Vec<Regex>> {
    let column = Some(&query.columns()[0]).filter(|column| column.subject == Subject::Text)?;
    let compile_regex = |pattern: &Pattern| {
        let has_default_options = *pattern == Pattern::regex(&pattern.text);
        has_default_options.then(|| Regex::new(&pattern.text).ok())?
    };
    column.pattern_groups[0].iter().map(compile_regex).collect()
}

impl Runner {
    pub fn timing_method(&self) -> TimingMethod {
        match self.strategy {
            Strategy::RowByRow(_) | Strategy::Measured(_) => TimingMethod::Measured,
            Strategy::Simulated { .. } => TimingMethod::Simulated,
            Strategy::Modelled { .. } => TimingMethod::Modelled,
        }
    }

    pub fn count_matches(&self, batches: &[ArrayRef]) -> Result<usize> {
        match &self.strategy {
            Strategy::Measured(filter) => count_selected_rows(filter, batches),
            Strategy::RowByRow(regexes) => {
                let rows = batches.iter().flat_map(|batch| batch.as_string::<i32>()).flatten();
                Ok(rows.filter(|row| regexes.iter().any(|regex| regex.is_match(row))).count())
            }
            Strategy::Simulated { .. } | Strategy::Modelled { .. } => {
                unreachable!("only measured runners count matches")
            }
        }
    }

    pub fn measure_seconds(&self, job: &Job) -> Result<f64> {
        match &self.strategy {
            Strategy::RowByRow(_) | Strategy::Measured(_) => {
                let (start_time, mut min_time) = (Instant::now(), Duration::MAX);
                let should_run = |&index: &usize| {
                    index < MIN_RUN_COUNT || start_time.elapsed() < MEASUREMENT_DURATION
                };
                for _ in (0..).take_while(should_run) {
                    let run_start_time = Instant::now();
                    self.check_match_count(job, self.count_matches(&job.batches)?)?;
                    min_time = min_time.min(run_start_time.elapsed());
                }
                Ok(min_time.as_secs_f64())
            }
            Strategy::Simulated { query, options, clock_hz } => {
                let mut options = options.clone();
                options.simulation.misalignment = job.misalignment;
                let filter = fletchgen::open(query.clone(), &options)?;
                self.check_match_count(job, count_selected_rows(&filter, &job.batches)?)?;
                let cycle_count =
                    filter.device_usage().and_then(|usage| usage.cycle_count).unwrap_or(0);
                Ok(cycle_count as f64 / clock_hz)
            }
            Strategy::Modelled { query, device } => {
                let sizes = job
                    .batches
                    .chunks(1)
                    .map(BatchSize::from_columns)
                    .collect::<Result<Vec<_>, _>>()?;
                let total_size =
                    sizes.iter().fold(BatchSize::default(), |total, &size| total + size);
                let mut planner = Planner::new(query, std::slice::from_ref(device))?;
                planner.record_selectivity(total_size, job.expected_match_count);
                Ok(sizes
                    .into_iter()
                    .map(|size| planner.plan_batch(size).device_estimates[0].seconds)
                    .sum())
            }
        }
    }

    fn check_match_count(&self, job: &Job, match_count: usize) -> Result<()> {
        let (name, expected_count) = (&self.name, job.expected_match_count);
        if match_count == expected_count {
            return Ok(());
        }
        let message =
            format!("{name} selected {match_count} rows, but the CPU selected {expected_count}");
        Err(fletchgen_runtime::Error::Device(message.into()).into())
    }
}

fn count_selected_rows(filter: &Filter, batches: &[ArrayRef]) -> Result<usize> {
    batches
        .iter()
        .map(|batch| Ok(filter.select(batch as &dyn Array, Format::Bitmap)?.selected_count()))
        .sum()
}
