//! The results of `bench`, as JSON and as text tables.

use std::collections::BTreeSet;
use std::fmt::Write;

use arrow_array::ArrayRef;
use fletchgen::Result;
use fletchgen_runtime::Query;
use fletchgen_runtime::column::count_value_bytes;
use serde::Serialize;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Results {
    format: u32,
    query: String,
    #[serde(rename = "rows")]
    row_count: usize,
    value_bytes: usize,
    #[serde(rename = "cores")]
    core_count: usize,
    pub experiments: Vec<Experiment>,
}

#[derive(Serialize)]
pub struct Experiment {
    pub name: &'static str,
    pub title: &'static str,
    /// The label of the parameter that `Point::setting` contains.
    #[serde(rename = "varied")]
    pub parameter_label: &'static str,
    #[serde(skip)]
    pub is_logarithmic: bool,
    #[serde(skip)]
    pub metric: Metric,
    #[serde(rename = "lines")]
    pub series: Vec<Series>,
}

/// The quantity in an experiment's table and on the y axis of its plot.
#[derive(Clone, Copy, strum::Display)]
pub enum Metric {
    #[strum(to_string = "GB/s")]
    Throughput,
    #[strum(to_string = "Cost per million queries")]
    Cost,
}

/// The measurements of one runner.
#[derive(Serialize)]
pub struct Series {
    pub name: String,
    #[serde(rename = "kind")]
    pub timing_method: TimingMethod,
    #[serde(skip)]
    pub is_card: bool,
    pub points: Vec<Point>,
}

/// The source of `Point::seconds`.
#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TimingMethod {
    Measured,
    /// A simulator's cycle count at a nominal clock frequency, excluding transfers over the link.
    Simulated,
    Modelled,
}

#[derive(Clone, Copy, Serialize)]
pub struct Point {
    pub setting: usize,
    pub value_bytes: usize,
    pub seconds: f64,
    /// The cost per query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

pub struct HourlyPrices {
    pub host: f64,
    pub card: Option<f64>,
}

impl Results {
    pub fn new(query: &Query, column: &ArrayRef) -> Result<Self> {
        Ok(Self {
            format: FORMAT_VERSION,
            query: query.to_string(),
            row_count: column.len(),
            value_bytes: count_value_bytes(column)?,
            core_count: std::thread::available_parallelism().map_or(1, usize::from),
            experiments: Vec::new(),
        })
    }

    /// Adds an experiment with the costs of the input-size experiment, and returns it. Card series
    /// are omitted if `prices.card` is `None`.
    pub fn add_cost_experiment(&mut self, prices: HourlyPrices) -> &Experiment {
        let size_experiment = &self.experiments[0];
        let series = size_experiment.series.iter().filter_map(|series| {
            let price = if series.is_card { prices.card? } else { prices.host };
            let points = (series.points.iter())
                .map(|&point| Point { cost: Some(point.seconds * price / 3600.0), ..point });
            Some(Series { name: series.name.clone(), points: points.collect(), ..*series })
        });
        let cost_experiment = Experiment {
            name: "cost",
            title: "Cost by input size",
            metric: Metric::Cost,
            series: series.collect(),
            ..*size_experiment
        };
        self.experiments.push_mut(cost_experiment)
    }
}

impl Metric {
    pub fn compute_value(self, point: &Point) -> f64 {
        match self {
            Self::Throughput => point.value_bytes as f64 / point.seconds / 1e9,
            Self::Cost => point.cost.unwrap_or(0.0) * 1e6,
        }
    }
}

impl Series {
    pub fn format_label(&self) -> String {
        format!("{} ({})", self.name, self.timing_method)
    }
}

impl Experiment {
    pub fn collect_settings(&self) -> BTreeSet<usize> {
        self.series.iter().flat_map(|series| &series.points).map(|point| point.setting).collect()
    }

    pub fn format_table(&self) -> String {
        let Self { title, metric, parameter_label, .. } = self;
        let labels = Vec::from_iter(self.series.iter().map(Series::format_label));
        let mut text = format!("{title}: {metric}\n{parameter_label:>7}  {}\n", labels.join("  "));
        for setting in self.collect_settings() {
            let _ = write!(text, "{setting:>width$}", width = parameter_label.len().max(7));
            for (series, label) in self.series.iter().zip(&labels) {
                let point = series.points.iter().find(|point| point.setting == setting);
                let value =
                    point.map(|point| format_significant_digits(metric.compute_value(point)));
                let _ =
                    write!(text, "  {:>width$}", value.unwrap_or_default(), width = label.len());
            }
            text.push('\n');
        }
        text + "\n"
    }
}

/// Formats `value` with three significant digits.
fn format_significant_digits(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 9.0) as usize)
}
