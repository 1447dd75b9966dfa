//! The flags that configure the output of `fletchgen filter`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use fletchgen::{Error, Result};
use fletchgen_runtime::Diagnostic;
use fletchgen_scan::{Emit, FileFormat, Output, RowOptions, is_same_file, is_stdout};

use crate::cli::console::output_conflict_error;
use crate::cli::parsers::create_enum_parser;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// The output: the selected rows, their count, their zero-based indices, or one bit per row
    #[arg(long, default_value_t, value_parser = create_enum_parser::<Emit>())]
    pub emit: Emit,

    /// The columns to write, in this order [default: all]
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    select: Vec<String>,

    /// Stop reading when N rows have been selected
    #[arg(long, value_name = "N")]
    pub limit: Option<u64>,

    /// Add the columns _file, and _line_number (text) or _row_index (Parquet and Arrow)
    #[arg(long)]
    with_location: bool,

    /// Add the column _matches, which lists the patterns or the spec's outputs that are true
    #[arg(long)]
    with_matches: bool,

    /// The output file; its extension sets the format, and .gz or .zst compresses
    /// [default: standard output]
    #[arg(long = "out", short = 'o', value_name = "FILE")]
    output_path: Option<PathBuf>,

    /// The format of the rows [default: from the extension of --out; otherwise the format of text
    /// input, or jsonl]
    #[arg(long = "out-format", value_name = "FORMAT", value_parser = create_enum_parser::<FileFormat>())]
    output_format: Option<FileFormat>,

    /// Write the statistics of the run as JSON
    #[arg(long = "stats", value_name = "FILE.json")]
    stats_path: Option<PathBuf>,

    /// Overwrite files that fletchgen did not write
    #[arg(long)]
    force: bool,
}

impl OutputArgs {
    pub fn to_row_options(&self, input_format: Option<FileFormat>) -> Result<RowOptions> {
        let &Self { with_location, with_matches, .. } = self;
        if self.emit != Emit::Rows && (with_location || with_matches || !self.select.is_empty()) {
            return Err(Error::InvalidArgument(
                format!(
                    "--select, --with-location and --with-matches apply to rows, not to --emit {}",
                    self.emit
                )
                .into(),
            ));
        }
        let format = match &self.output_path {
            Some(path) if self.emit == Emit::Rows && self.output_format.is_none() => {
                match (FileFormat::for_output(path)?, input_format) {
                    // Both kinds of TSV have the same extension.
                    (Some(FileFormat::Tsv), Some(FileFormat::UnquotedTsv)) => input_format,
                    (format, _) => format,
                }
            }
            _ => self.output_format,
        };
        Ok(RowOptions {
            format,
            select: self.select.clone(),
            with_location,
            with_matches,
            ..Default::default()
        })
    }

    /// Returns whether results appear on a terminal while the scan runs.
    pub fn is_streaming_to_terminal(&self) -> bool {
        self.output_path.is_none() && self.emit != Emit::Count && io::stdout().is_terminal()
    }

    /// Rejects an output that is one of `inputs`, or that is specified twice.
    pub fn check_conflicts<'a>(&'a self, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
        let paths = Vec::from_iter([&self.output_path, &self.stats_path].into_iter().flatten());
        let uses_stdout = self.output_path.is_none() || paths.iter().any(|path| *path == "-");
        if let [output_path, stats_path] = paths[..]
            && is_same_file(output_path, stats_path)
        {
            return Err(output_conflict_error(stats_path));
        }
        for input in inputs {
            let input = if input == "-" { Path::new("/dev/stdin") } else { input };
            if let Some(path) = paths.iter().find(|path| is_same_file(path, input)) {
                return Err(output_conflict_error(path));
            }
            if uses_stdout && is_stdout(input) {
                let input = input.display();
                return Err(Error::InvalidArgument(
                    Diagnostic::new(format!("standard output is the input {input}"))
                        .with_help("redirect standard output to another file"),
                ));
            }
        }
        Ok(())
    }

    /// Creates the outputs for the result and for the statistics.
    pub fn create_outputs(&self) -> Result<(Output, Option<Output>)> {
        let create_output = |path: &Option<PathBuf>| {
            path.as_deref().map(|path| Output::create(path, self.force)).transpose()
        };
        Ok((
            create_output(&self.output_path)?.unwrap_or_else(Output::stdout),
            create_output(&self.stats_path)?,
        ))
    }
}
