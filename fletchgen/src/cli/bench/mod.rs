//! `fletchgen bench`

mod experiments;
mod plot;
mod results;
mod runners;

use std::fs;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use arrow_array::ArrayRef;
use fletchgen::workload::{PATTERN_A, Workload};
use fletchgen::{Backend, BackendOptions, Error, Result};
use fletchgen_runtime::auto::Hardware;
use fletchgen_runtime::{Pattern, Query, Subject};
use fletchgen_scan::{FileFormat, Inputs, Output, write_batch};

use self::experiments::Sweep;
use self::results::{HourlyPrices, Results};
use super::backend::KernelArgs;
use super::console::print_text;
use super::parsers::parse_positive_number;
use super::patterns::PatternArgs;

/// The maximum number of bytes that are read from the input file.
const MAX_INPUT_BYTES: usize = 1 << 30;

/// Measure and plot a pattern's throughput by input size, batch size and alignment, with a modelled
/// card for comparison
#[derive(clap::Args)]
pub struct Args {
    /// The input file, in any format that `filter` reads [default: the synthetic table and pattern
    /// of the thesis]
    file: Option<PathBuf>,

    /// The column to match [default: the file's only column]
    #[arg(long, short, value_name = "NAME", requires = "file")]
    column: Option<String>,

    /// The maximum number of rows
    #[arg(long = "rows", value_name = "N", default_value = "4096000")]
    max_row_count: NonZeroUsize,

    /// The output directory for results.json and the plots
    #[arg(long = "out", short = 'o', value_name = "DIR", default_value = "bench-results")]
    output_directory: PathBuf,

    /// Overwrite files in the output directory that fletchgen did not write
    #[arg(long)]
    force: bool,

    /// The hourly price of this machine. Adds the cost per query to the results
    #[arg(long, value_name = "PRICE", value_parser = parse_positive_number)]
    price: Option<f64>,

    /// The hourly price of a machine with a card
    #[arg(long, value_name = "PRICE", value_parser = parse_positive_number, requires = "price")]
    card_price: Option<f64>,

    /// The bandwidth of the link between the host and the modelled card
    #[arg(long, value_name = "GB/s", default_value_t = Hardware::default().link_bytes_per_second / 1e9, value_parser = parse_positive_number)]
    link_rate: f64,

    #[command(flatten)]
    table: TableArgs,

    #[command(flatten)]
    patterns: PatternArgs,

    /// A back end to measure in addition to the CPU, such as opencl, xrt or sim
    #[arg(long = "backend", value_name = "NAME", help_heading = "Back end")]
    backends: Vec<Backend>,

    #[command(flatten)]
    kernels: KernelArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Synthetic table")]
#[group(conflicts_with = "file")]
struct TableArgs {
    /// The length of each string
    #[arg(long, value_name = "BYTES", default_value_t = Workload::default().row_bytes)]
    row_bytes: usize,

    /// The fraction of the rows that match the default pattern
    #[arg(long = "match-share", value_name = "0..1", default_value_t = Workload::default().match_fraction)]
    match_fraction: f64,

    /// The seed of the random number generator
    #[arg(long, value_name = "N", default_value_t = Workload::default().seed)]
    seed: u64,

    /// Also write the table to this Parquet file
    #[arg(long = "save-table", value_name = "FILE")]
    table_path: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let (query, column) = self.load_workload()?;
        let options = self.kernels.apply_to(BackendOptions::default());
        let hardware =
            Hardware { link_bytes_per_second: self.link_rate * 1e9, ..Hardware::default() };
        let runners = runners::create_runners(&query, &self.backends, &options, hardware)?;
        let directory = &self.output_directory;
        fs::create_dir_all(directory).map_err(|source| Error::from_write(directory, source))?;
        let mut json_file = Output::create(&directory.join("results.json"), self.force)?;

        let mut results = Results::new(&query, &column)?;
        for sweep in Sweep::ALL {
            let experiment = results.experiments.push_mut(sweep.run_experiment(&runners, &column)?);
            print_text(&experiment.format_table())?;
        }
        if let Some(price) = self.price {
            let prices = HourlyPrices { host: price, card: self.card_price };
            print_text(&results.add_cost_experiment(prices).format_table())?;
        }
        let json = serde_json::to_string_pretty(&results).expect("the results are serializable");
        writeln!(json_file, "{json}").map_err(|source| Error::from_write(directory, source))?;
        json_file.commit()?;
        for experiment in &results.experiments {
            let path = directory.join(experiment.name).with_extension("svg");
            self.write_file(&path, &plot::render_svg(experiment))?;
        }
        print_text(&format!("Wrote the results and the plots to {}\n", directory.display()))
    }

    fn write_file(&self, path: &Path, text: &str) -> Result<()> {
        let mut file = Output::create(path, self.force)?;
        file.write_all(text.as_bytes()).map_err(|source| Error::from_write(path, source))?;
        Ok(file.commit()?)
    }

    /// Returns the query and the column to filter.
    fn load_workload(&self) -> Result<(Query, ArrayRef)> {
        let Some(file) = &self.file else {
            let query = match self.patterns.is_empty() {
                true => Query::any_of([Pattern::regex(PATTERN_A)], Subject::Text),
                false => self.patterns.read_patterns()?.into_array_query(Subject::Text)?,
            };
            return Ok((query, self.generate_column()?));
        };
        let inputs =
            Inputs::open(std::slice::from_ref(file), &Default::default(), self.column.as_slice())?;
        let query = self.patterns.read_patterns()?.into_input_query(&inputs)?;
        let data_type = inputs.schema().field(0).data_type().clone();
        let column = inputs.sample(&query, MAX_INPUT_BYTES)?.pop();
        let column = column.filter(|column| !column.is_empty()).ok_or_else(|| {
            Error::InvalidArgument(format!("{} has no rows", file.display()).into())
        })?;
        let column = column.slice(0, column.len().min(self.max_row_count.get()));
        let column =
            arrow_cast::cast(&column, &data_type).map_err(fletchgen_runtime::Error::from)?;
        Ok((query, column))
    }

    fn generate_column(&self) -> Result<ArrayRef> {
        let TableArgs { row_bytes, match_fraction, seed, ref table_path } = self.table;
        let row_count = self.max_row_count.get();
        let workload = Workload { row_count, row_bytes, match_fraction, seed };
        let table = workload.generate_batches(row_count)?.next().expect("`row_count` is positive");
        if let Some(path) = table_path {
            let mut file = Output::create(path, self.force)?;
            write_batch(&table, FileFormat::Parquet, &mut file)?;
            file.commit()?;
        }
        Ok(table["string"].clone())
    }
}
