//! The checks and the measurements.

use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use arrow_array::{Array, StringArray};
use fastrand::Rng;
use fletchgen_bench::timing::measure_median_seconds;
use fletchgen_bench::workloads::Workload;
use fletchgen_runtime::gpu::{Gpu, Options, Place};
use fletchgen_runtime::{CpuOptions, Filter, Format, Pattern, Query, Subject};
use fletchgen_test_support::columns::Layout;
use fletchgen_test_support::{CombinedCases, load_corpus};

/// Untimed batches, in which the hybrid back end balances the load.
const WARM_UP_BATCH_COUNT: usize = 8;

/// One device, opened once for each transfer method.
pub struct Benchmark {
    copying: Gpu,
    zero_copy: Gpu,
    cpu: CpuOptions,
    open_seconds: f64,
}

pub struct DeviceMeasurement {
    pub name: String,
    /// Loading the driver and opening the device.
    pub open_seconds: f64,
    /// Filtering a batch of one row.
    pub latency_seconds: f64,
    pub pinned_bytes_per_second: f64,
}

/// The rates are in GB/s of string values.
pub struct WorkloadMeasurement {
    pub resident: f64,
    pub pinned_copy: f64,
    /// The bytes sent per second for `pinned_copy`, offsets included, as a percentage of the pinned
    /// copy rate. `None` for a dictionary, whose values are sent only once.
    pub link_percent: Option<f64>,
    pub zero_copy: f64,
    pub host_resident: f64,
    pub cpu: f64,
    pub hybrid: f64,
    pub compile_seconds: f64,
}

impl Benchmark {
    pub fn open(device_index: usize, thread_count: Option<NonZeroUsize>) -> Result<Self> {
        let open_gpu = |inputs| {
            Gpu::open(Options {
                device: Some(device_index),
                inputs: Some(inputs),
                ..Options::default()
            })
        };
        let start_time = Instant::now();
        let copying = open_gpu(Place::Device)?;
        let open_seconds = start_time.elapsed().as_secs_f64();
        let cpu = CpuOptions { threads: thread_count, ..CpuOptions::default() };
        Ok(Self { copying, zero_copy: open_gpu(Place::Host)?, cpu, open_seconds })
    }

    /// Runs the corpus in every layout, and returns the number of cases. Panics on a wrong result.
    pub fn check_corpus(&self) -> Result<usize> {
        let (cases, rng) = (load_corpus(), &mut Rng::with_seed(0));
        for group in CombinedCases::group_by_subject(&cases) {
            let query = Query::each_of(group.patterns(), group.subject);
            let filter = Filter::on_gpu(query, &self.copying)?;
            for layout in Layout::ALL {
                let column = layout.build_array_without_nulls(rng, group.subject, &group.rows);
                group.assert_masks(&filter.masks(&column)?);
            }
        }
        Ok(cases.len())
    }

    pub fn measure_device(&self, copy_bytes: usize) -> Result<DeviceMeasurement> {
        let query = Query::any_of([Pattern::regex("a")], Subject::Text);
        let (filter, row) = (Filter::on_gpu(query, &self.copying)?, StringArray::from(vec!["a"]));
        let select_rows = || Ok(filter.select(&row, Format::Bitmap)?);
        select_rows()?;
        Ok(DeviceMeasurement {
            name: self.copying.name().into(),
            open_seconds: self.open_seconds,
            latency_seconds: measure_median_seconds(select_rows)?.0,
            pinned_bytes_per_second: self.copying.measure_pinned_copy_rate(copy_bytes)?,
        })
    }

    /// Compares each configuration's result with the CPU's, both before and after timing it.
    pub fn measure_workload(
        &self,
        workload: &Workload,
        rows: &StringArray,
        device: &DeviceMeasurement,
    ) -> Result<WorkloadMeasurement> {
        let column = workload.layout.convert_column(rows);
        let gigabytes = rows.value_data().len() as f64 / 1e9;
        let create_query = || Query::any_of([workload.pattern.clone()], Subject::Text);
        let cpu = Filter::on_cpu_with(create_query(), self.cpu)?;
        let expected = cpu.select(&column, Format::Bitmap)?.bitmap();
        let measure_rate = |filter: &Filter, warm_up_batch_count: usize| -> Result<f64> {
            let select_rows = || Ok(filter.select(&column, Format::Bitmap)?.bitmap());
            let check_bitmap = |bitmap| {
                ensure!(bitmap == expected, "the result differs from the CPU's");
                Ok(())
            };
            (0..warm_up_batch_count).try_for_each(|_| check_bitmap(select_rows()?))?;
            let (seconds, bitmap) = measure_median_seconds(select_rows)?;
            check_bitmap(bitmap).map(|()| gigabytes / seconds)
        };

        let start_time = Instant::now();
        let copying = Filter::on_gpu(create_query(), &self.copying)?;
        copying.select(&column.slice(0, 1), Format::Bitmap)?;
        let compile_seconds = start_time.elapsed().as_secs_f64();

        let measure_resident_rate = |location| {
            let _resident = self.copying.keep_column(&column, location)?;
            measure_rate(&copying, 1)
        };
        let resident = measure_resident_rate(Place::Device).context("resident")?;
        let pinned_copy = measure_rate(&copying, 1).context("pinned copy")?;
        let initial_sent_bytes = self.copying.sent_bytes();
        copying.select(&column, Format::Bitmap)?;
        let sent_bytes = (self.copying.sent_bytes() - initial_sent_bytes) as f64;
        let link_fraction = sent_bytes * pinned_copy / gigabytes / device.pinned_bytes_per_second;
        let zero_copy = Filter::on_gpu(create_query(), &self.zero_copy)?;
        let hybrid = Filter::on_cpu_and_gpu(create_query(), self.cpu, &self.copying)?;
        Ok(WorkloadMeasurement {
            resident,
            pinned_copy,
            link_percent: (sent_bytes > 0.0).then_some(100.0 * link_fraction),
            zero_copy: measure_rate(&zero_copy, 1).context("zero-copy")?,
            host_resident: measure_resident_rate(Place::Host).context("resident in host memory")?,
            cpu: measure_rate(&cpu, 1).context("CPU")?,
            hybrid: measure_rate(&hybrid, WARM_UP_BATCH_COUNT).context("CPU and GPU together")?,
            compile_seconds,
        })
    }
}
