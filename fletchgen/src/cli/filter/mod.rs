//! `fletchgen filter`

mod input;
mod output;

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use fletchgen::{Backend, BackendOptions, Error, Result, Spec};
use fletchgen_runtime::auto::DiscoveredDevices;
use fletchgen_runtime::{Filter, Query};
use fletchgen_scan::{Inputs, Scan};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use self::input::InputArgs;
use self::output::OutputArgs;
use super::backend::{BackendArgs, KernelArgs};
use super::console::warn_if_edited;
use super::patterns::PatternArgs;
use super::stats::Stats;

/// A run that is shorter than this shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_secs(1);

/// Select the rows of files that match patterns
#[derive(clap::Args)]
pub struct Args {
    /// Parquet, Arrow IPC, CSV, TSV, JSON or text files, or directories of them; - is standard
    /// input
    #[arg(value_name = "PATH", required = true)]
    files: Vec<PathBuf>,

    /// The column to match, or a path such as request.url [default: the file's only column]
    #[arg(long, short, value_name = "NAME")]
    column: Option<String>,

    /// A YAML spec, whose conditions may span columns, instead of --column and the patterns
    #[arg(long, value_name = "SPEC.yaml", conflicts_with_all = ["column", "PatternArgs"])]
    spec: Option<PathBuf>,

    /// Select the rows that do not match; a null row is never selected
    #[arg(long, short = 'v')]
    invert: bool,

    /// The maximum number of threads [default: all cores]
    #[arg(long, value_name = "N", help_heading = "Back end")]
    threads: Option<NonZeroUsize>,

    #[command(flatten)]
    patterns: PatternArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    kernels: KernelArgs,
    #[command(flatten)]
    backend: BackendArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        match self.filter_files() {
            Err(Error::Runtime(fletchgen_runtime::Error::Write { source, .. }))
                if source.kind() == io::ErrorKind::BrokenPipe =>
            {
                Ok(())
            }
            result => result,
        }
    }

    fn filter_files(&self) -> Result<()> {
        let start_time = Instant::now();
        let options = self.kernels.apply_to(self.backend.to_options()?);
        let row_options = self.output.to_row_options(self.input.format)?;
        let query_files = self.patterns.patterns_from.iter().chain(&self.spec);
        self.output.check_conflicts(self.files.iter().chain(query_files).map(PathBuf::as_path))?;
        let (inputs, query, match_query) = self.open_inputs(row_options.needs_matches())?;
        if self.files.iter().any(|path| path.is_dir()) {
            self.output.check_conflicts(inputs.paths())?;
        }
        let (mut output, stats_output) = self.output.create_outputs()?;

        let filter = self.open_filter(query, &options)?;
        let uses_kernel = filter.has_device() || filter.get_page_router().is_some();
        if let (Some(kernel_directory), true) = (&options.kernel, uses_kernel) {
            warn_if_edited(kernel_directory);
        }

        let bar = self.create_progress_bar(&inputs);
        let scan = Scan {
            filter: &filter,
            invert: self.invert,
            emit: self.output.emit,
            rows: row_options,
            match_query,
            limit: self.output.limit,
            threads: self.threads,
            measures_values: stats_output.is_some(),
            progress: &|byte_count| bar.iter().for_each(|bar| advance_progress(bar, byte_count)),
        };
        let totals = scan
            .run(inputs, &mut output)
            .map_err(|error| output.take_failure().unwrap_or(error))?;
        drop(bar);

        output.commit()?;
        stats_output.map_or(Ok(()), |file| {
            Stats::new(&filter, totals, start_time.elapsed()).write_json(file)
        })
    }

    /// Opens a single-threaded filter unless `auto` finds a card, because the scan already
    /// distributes the batches over the threads.
    fn open_filter(&self, query: Query, options: &BackendOptions) -> Result<Filter> {
        let with_threads = |threads| BackendOptions { threads, ..options.clone() };
        let single_threaded = with_threads(Some(NonZeroUsize::MIN));
        if options.backend != Backend::Auto {
            return fletchgen::open(query, &single_threaded);
        }
        match DiscoveredDevices::find_for_query(&query, &options.to_discovery_options())? {
            cards @ DiscoveredDevices::Cards(_) => {
                Ok(cards.open_filter(query, &with_threads(self.threads).to_discovery_options())?)
            }
            no_cards => Ok(no_cards.open_filter(query, &single_threaded.to_discovery_options())?),
        }
    }

    /// Returns the inputs, the query, and the query for `_matches` if that differs from the query.
    fn open_inputs(&self, needs_matches: bool) -> Result<(Inputs, Query, Option<Query>)> {
        let options = self.input.to_options(self.spec.is_some());
        if let Some(path) = &self.spec {
            let spec = Spec::read(path)?;
            let inputs = Inputs::open(&self.files, &options, &spec.find_column_names()?)?;
            let query = spec.build_query(inputs.schema())?;
            return Ok((inputs, query, None));
        }
        let patterns = self.patterns.read_patterns()?;
        let inputs = Inputs::open(&self.files, &options, self.column.as_slice())?;
        let match_query =
            needs_matches.then(|| patterns.create_match_query(&inputs)).transpose()?;
        patterns.into_input_query(&inputs).map(|query| (inputs, query, match_query))
    }

    /// Returns an initially hidden progress bar, or `None` if standard error is not a terminal or
    /// the output would overwrite the bar.
    fn create_progress_bar(&self, inputs: &Inputs) -> Option<ProgressBar> {
        if self.output.is_streaming_to_terminal() || !io::stderr().is_terminal() {
            return None;
        }
        let total_bytes = inputs.get_total_bytes();
        let template = match total_bytes {
            Some(_) => "{wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} remaining",
            None => "{spinner} {bytes}, {bytes_per_sec}",
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let bar = ProgressBar::with_draw_target(total_bytes, ProgressDrawTarget::hidden());
        Some(bar.with_style(style).with_finish(ProgressFinish::AndClear))
    }
}

fn advance_progress(bar: &ProgressBar, byte_count: u64) {
    if bar.is_hidden() && bar.elapsed() > PROGRESS_DELAY {
        bar.set_draw_target(ProgressDrawTarget::stderr());
    }
    bar.inc(byte_count);
}
