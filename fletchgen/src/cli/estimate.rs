//! The section of `fletchgen explain` that predicts the choice of `auto` and the speedup from
//! cards.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryArray, RecordBatch};
use fletchgen::workload::Workload;
use fletchgen::{BackendOptions, Design, Error, ParquetDesign, Result};
use fletchgen_runtime::auto::{
    self, Device, DeviceCandidate, DiscoveredDevices, Estimate, Hardware, PageWorkload, Plan,
    Planner,
};
use fletchgen_runtime::column::BatchSize;
use fletchgen_runtime::kernel::Manifest;
use fletchgen_runtime::{Error as RuntimeError, Filter, Format, Query, Subject};
use fletchgen_scan::{Inputs, ReadOptions};
use indicatif::DecimalBytes;

use super::backend::KernelArgs;
use super::parsers::{parse_fraction, parse_positive_number};
use super::summary::Summary;

/// The sample size, which exceeds a core's caches but is fast to generate.
const SAMPLE_BYTES: usize = 8 << 20;
/// The input size for the speedup estimate, at which per-call overhead is negligible.
const LARGE_QUERY_BYTES: f64 = 100e9;
const MAX_CPU_RUN_COUNT: usize = 3;
/// No further CPU run starts after this time.
const CPU_TIME_BUDGET: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
#[command(next_help_heading = "Back end selection")]
pub struct EstimateArgs {
    /// Measure CPU throughput on the first rows of this file [default: synthetic rows of 100 bytes]
    #[arg(long, value_name = "FILE", conflicts_with = "binary")]
    sample: Option<PathBuf>,

    /// The column of the sample [default: the spec's columns, or the file's only column]
    #[arg(long, short, value_name = "NAME", requires = "sample", conflicts_with = "spec")]
    column: Option<String>,

    /// The batch size
    #[arg(long, value_name = "MB", default_value_t = 16.0, value_parser = parse_positive_number)]
    batch_mb: f64,

    /// The CPU throughput [default: measured on all cores]
    #[arg(long, value_name = "GB/s", value_parser = parse_positive_number)]
    cpu_rate: Option<f64>,

    /// The bandwidth of the link between the host and a card
    #[arg(long, value_name = "GB/s", default_value_t = Hardware::default().link_bytes_per_second / 1e9, value_parser = parse_positive_number)]
    link_rate: f64,

    /// The card counts for which to estimate the speedup
    #[arg(long = "devices", value_name = "N,...", value_delimiter = ',', default_value = "1,2,4,8", value_parser = clap::value_parser!(u32).range(1..=4096))]
    card_counts: Vec<u32>,

    /// The fraction of the query's CPU time that is spent in the filter
    #[arg(long = "filter-share", value_name = "0..1", default_value_t = 0.9, value_parser = parse_fraction)]
    filter_fraction: f64,

    #[command(flatten)]
    kernels: KernelArgs,
}

/// The result of filtering the sample on the CPU.
struct CpuMeasurement {
    size: BatchSize,
    seconds: f64,
    selected_count: usize,
}

impl CpuMeasurement {
    fn create_planner(&self, query: &Query, devices: &[Device]) -> Result<Planner> {
        let mut planner = Planner::new(query, devices)?;
        planner.record_cpu_time(self.size, self.seconds);
        planner.record_selectivity(self.size, self.selected_count);
        Ok(planner)
    }
}

impl EstimateArgs {
    /// Adds the CPU throughput, the choice of `auto` and the estimated speedup to `summary`. The
    /// sample is opened twice: for its rows, and for its pages.
    pub fn describe_backends(
        &self,
        summary: &mut Summary,
        design: &Design,
        [sample, page_sample]: [Option<Inputs>; 2],
    ) -> Result<()> {
        let query = design.query();
        let measurement = self.measure_cpu(query, sample)?;
        let source = match (self.cpu_rate, &self.sample) {
            (Some(_), _) => "from --cpu-rate".into(),
            (None, Some(path)) => format!("measured on {}", path.display()),
            (None, None) => "measured on synthetic rows; set --sample to measure a file".into(),
        };
        let throughput = measurement.size.total_bytes() / measurement.seconds / 1e9;
        summary.add_line("cpu", format!("{throughput:.2} GB/s ({source})"));

        let options = self.kernels.apply_to(BackendOptions::default());
        let kernel_manifest = options.kernel.as_deref().map(Manifest::read).transpose()?;
        let mut discovered =
            DiscoveredDevices::find_for_query(query, &options.to_discovery_options())?;
        let workload = page_sample.map(|inputs| inputs.measure_pages(query)).transpose()?;
        let workload = workload.filter(|workload| workload.compressed_bytes > 0);
        // `auto` selects a Parquet kernel separately, by another model.
        let choice_suffix =
            if workload.is_some() { " (for arrays, not for Parquet pages)" } else { "" };
        if let DiscoveredDevices::Cards(candidates) = &mut discovered {
            candidates.retain(|(_, candidate)| candidate.device.manifest.page_kernel().is_none());
            if candidates.is_empty() {
                discovered =
                    DiscoveredDevices::NoCards("the cards' kernels take only Parquet pages".into());
            }
        }
        let page_kernel = kernel_manifest.as_ref().and_then(Manifest::page_kernel);
        let lane_count =
            page_kernel.map_or(ParquetDesign::DEFAULT_LANE_COUNT, |kernel| kernel.lane_count);
        let (device, kernel_label) = match discovered {
            DiscoveredDevices::Cards(candidates) => {
                self.select_device(query, &measurement, candidates, choice_suffix, summary)?
            }
            DiscoveredDevices::NoCards(reason) => {
                summary.add_line("choice", format!("cpu{choice_suffix}"));
                summary.add_line("reason", reason);
                if let Some(gpu) = auto::find_gpu(query, &options.to_discovery_options())? {
                    summary.add_line("gpu", self.describe_gpu(query, &measurement, gpu.open_time)?);
                }
                let manifest = kernel_manifest.filter(|manifest| manifest.page_kernel().is_none());
                let directory = options.kernel.as_deref().filter(|_| manifest.is_some());
                let manifest = manifest.unwrap_or_else(|| design.render().manifest().clone());
                let kernel_label = format_kernel_label(&manifest, directory);
                let device = Device {
                    backend: String::new(),
                    manifest,
                    hardware: Hardware::default(),
                    open_time: Duration::ZERO,
                };
                (self.apply_link_rate(device), kernel_label)
            }
        };
        self.estimate_speedup(query, &measurement, &device, &kernel_label, summary)?;
        if let Some(workload) = workload {
            summary.add_line("pages", describe_pages(&workload, lane_count, device.hardware));
        }
        Ok(())
    }

    /// Adds the choice of `auto` and its reason to `summary`. Returns the selected device, or the
    /// fastest device if the CPU is selected, and the label of that device's kernel.
    fn select_device(
        &self,
        query: &Query,
        measurement: &CpuMeasurement,
        candidates: Vec<(PathBuf, DeviceCandidate)>,
        choice_suffix: &str,
        summary: &mut Summary,
    ) -> Result<(Device, String)> {
        let mut devices: Vec<_> = (candidates.iter())
            .map(|(_, candidate)| self.apply_link_rate(candidate.device.clone()))
            .collect();
        let batch_size = measurement.size.scale_to_bytes(self.batch_mb * 1e6);
        let plan = measurement.create_planner(query, &devices)?.plan_batch(batch_size);
        let get_seconds = |index: &usize| plan.device_estimates[*index].seconds;
        let fastest_index = (0..devices.len())
            .min_by(|left, right| get_seconds(left).total_cmp(&get_seconds(right)));
        let index = plan.device_index.or(fastest_index).expect("there is at least one candidate");
        let device = devices.swap_remove(index);
        let kernel_label = format_kernel_label(&device.manifest, Some(&candidates[index].0));
        let choice = plan
            .device_index
            .map_or("cpu".into(), |_| format!("{}, with {kernel_label}", device.backend));
        summary.add_line("choice", choice + choice_suffix);
        summary.add_line("reason", format_reason(&plan, plan.device_estimates[index], batch_size));
        Ok((device, kernel_label))
    }

    /// Describes when `auto` would start to use a GPU that takes `startup_time` to open.
    fn describe_gpu(
        &self,
        query: &Query,
        measurement: &CpuMeasurement,
        startup_time: Duration,
    ) -> Result<String> {
        let mut planner = measurement.create_planner(query, &[])?;
        let batch_size = measurement.size.scale_to_bytes(self.batch_mb * 1e6);
        planner.add_gpu(query, startup_time);
        let plan = planner.plan_batch(batch_size);
        Ok(format!("modelled: {}", format_reason(&plan, plan.device_estimates[0], batch_size)))
    }

    fn apply_link_rate(&self, mut device: Device) -> Device {
        device.hardware.link_bytes_per_second = self.link_rate * 1e9;
        device
    }

    /// Adds the break-even batch size of `device`, and the query speedup for each of `card_counts`.
    fn estimate_speedup(
        &self,
        query: &Query,
        measurement: &CpuMeasurement,
        device: &Device,
        kernel_label: &str,
        summary: &mut Summary,
    ) -> Result<()> {
        let link_rate = device.hardware.link_bytes_per_second / 1e9;
        let clock_mhz = device.hardware.clock_hz / 1e6;
        summary.add_line(
            "modelled",
            format!("{kernel_label} at {clock_mhz} MHz, with a link of {link_rate} GB/s"),
        );
        let planner = measurement.create_planner(query, std::slice::from_ref(device))?;
        let break_even = match planner.find_break_even_size(0, measurement.size) {
            Some(size) => {
                let (size_bytes, row_count) =
                    (DecimalBytes(size.total_bytes() as u64), size.row_count);
                format!("batches of {size_bytes} ({row_count} rows)")
            }
            None => "none: the CPU is faster at every batch size".into(),
        };
        summary.add_line("break-even", break_even);

        let with_card_count = |&card_count: &u32| Device {
            hardware: Hardware { card_count, ..device.hardware },
            ..device.clone()
        };
        let devices = Vec::from_iter(self.card_counts.iter().map(with_card_count));
        let planner = measurement.create_planner(query, &devices)?;
        let plan = planner.plan_batch(measurement.size.scale_to_bytes(LARGE_QUERY_BYTES));
        let speedups =
            self.card_counts.iter().zip(&plan.device_estimates).map(|(card_count, estimate)| {
                let relative_time =
                    1.0 - self.filter_fraction * (1.0 - estimate.seconds / plan.cpu_seconds);
                format!("{:.2}x with {card_count}", relative_time.recip())
            });
        let (speedups, percent) =
            (Vec::from_iter(speedups).join(", "), 100.0 * self.filter_fraction);
        summary.add_line(
            "speedup",
            format!(
                "{speedups} devices, by Amdahl's law, if the filter is {percent:.0}% of the query"
            ),
        );
        Ok(())
    }

    fn measure_cpu(&self, query: &Query, sample: Option<Inputs>) -> Result<CpuMeasurement> {
        let columns = sample.map_or_else(
            || generate_synthetic_columns(query),
            |inputs| Ok(inputs.sample(query, SAMPLE_BYTES)?),
        )?;
        let size = BatchSize::from_columns(&columns)?;
        if size.row_count == 0 {
            return Err(Error::InvalidArgument("the sample has no rows".into()));
        }
        let names = query.columns().iter().map(|column| &column.name);
        let batch = RecordBatch::try_from_iter(names.zip(columns)).map_err(RuntimeError::from)?;
        let filter = Filter::new(query.clone())?;
        let (mut min_seconds, mut selected_count) = (f64::MAX, 0);
        // The first runs warm the caches, and let the CPU back end select its fastest strategy.
        let start_time = Instant::now();
        let should_run = |&index: &usize| index == 0 || start_time.elapsed() < CPU_TIME_BUDGET;
        for _ in (0..MAX_CPU_RUN_COUNT).take_while(should_run) {
            let run_start_time = Instant::now();
            selected_count = filter.select(&batch, Format::Bitmap)?.selected_count();
            min_seconds = min_seconds.min(run_start_time.elapsed().as_secs_f64());
        }
        let seconds = self.cpu_rate.map_or(min_seconds, |rate| size.total_bytes() / 1e9 / rate);
        Ok(CpuMeasurement { size, seconds, selected_count })
    }

    /// Opens the `--sample` file again, unless it cannot be read twice.
    pub fn open_page_sample(&self, query: &Query) -> Result<Option<Inputs>> {
        let column_names = Vec::from_iter(query.columns().iter().map(|column| column.name.clone()));
        match self.sample.as_ref().is_some_and(|path| path.is_file() || path.is_dir()) {
            true => self.open_sample(&column_names),
            false => Ok(None),
        }
    }

    /// Opens the `--sample` file with `column_names`, or with `--column` if `column_names` is
    /// empty.
    pub fn open_sample(&self, column_names: &[String]) -> Result<Option<Inputs>> {
        let has_spec = !column_names.is_empty();
        let options = ReadOptions { scalars_as_text: has_spec, ..Default::default() };
        let column_names = if has_spec { column_names } else { self.column.as_slice() };
        let open_file = |path| Inputs::open(std::slice::from_ref(path), &options, column_names);
        Ok(self.sample.as_ref().map(open_file).transpose()?)
    }
}

/// Describes the modelled rates of a Parquet kernel with `lane_count` lanes on `workload`.
fn describe_pages(workload: &PageWorkload, lane_count: u32, hardware: Hardware) -> String {
    let card_seconds = workload.estimate_card_seconds(lane_count, hardware);
    let byte_count = workload.uncompressed_bytes as f64;
    let ratio = byte_count / workload.compressed_bytes as f64;
    format!(
        "modelled: a Parquet kernel with {lane_count} lanes takes {} pages, compressed \
         {ratio:.1} to 1, at {:.1} GB/s of text; one card replaces {:.1} cores; one scan of this \
         file reaches {:.1} GB/s",
        workload.page_count,
        byte_count / card_seconds / 1e9,
        workload.core_seconds / card_seconds,
        byte_count / workload.estimate_pass_seconds(lane_count, hardware) / 1e9
    )
}

fn generate_synthetic_columns(query: &Query) -> Result<Vec<ArrayRef>> {
    let row_count = SAMPLE_BYTES / Workload::default().row_bytes;
    let workload = Workload { row_count, match_fraction: 0.0, ..Workload::default() };
    let batch = workload.generate_batches(row_count)?.next().expect("`row_count` is positive");
    let text_column = batch.column(1);
    let binary_column: ArrayRef =
        Arc::new(BinaryArray::from(text_column.as_string::<i32>().clone()));
    let columns = query.columns().iter().map(|column| {
        if column.subject == Subject::Text { text_column.clone() } else { binary_column.clone() }
    });
    Ok(columns.collect())
}

fn format_kernel_label(manifest: &Manifest, directory: Option<&Path>) -> String {
    let kind = if manifest.patterns().is_some() { "fixed" } else { "loadable" };
    format!("the {kind} kernel {}", directory.map_or("above".into(), Path::to_string_lossy))
}

fn format_reason(plan: &Plan, estimate: Estimate, batch_size: BatchSize) -> String {
    let format_seconds = |seconds| format!("{:.2?}", Duration::from_secs_f64(seconds));
    let result = if estimate.format == Format::Indices { "a selection vector" } else { "a bitmap" };
    let comparison = format!(
        "a batch of {} takes {} on the CPU, and {} on the device as {result}",
        DecimalBytes(batch_size.total_bytes() as u64),
        format_seconds(plan.cpu_seconds),
        format_seconds(estimate.seconds)
    );
    if plan.device_index.is_some() || estimate.seconds >= plan.cpu_seconds {
        return comparison;
    }
    let batch_count =
        (estimate.unamortized_seconds / (plan.cpu_seconds - estimate.seconds)).floor();
    let startup_time = format_seconds(estimate.unamortized_seconds);
    format!(
        "{comparison}; startup takes {startup_time}, so the device is selected after \
         {batch_count} batches"
    )
}
