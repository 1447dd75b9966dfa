//! `fletchgen run`

use std::path::{Path, PathBuf};
use std::time::Duration;

use fletchgen::{Backend, Error, Result};
use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::custom::{BigInt, Job, Report};
use fletchgen_runtime::kernel::{Batch, Direction, Interface, Manifest, Role, SourceOrigins};
use fletchgen_scan::{FileFormat, Output, is_same_file};

use super::backend::BackendArgs;
use super::console::{output_conflict_error, print_text, warn_if_edited};
use super::parsers::{create_enum_parser, parse_assignment};

/// Run a custom kernel on files, and print its result on the last line
#[derive(clap::Args)]
pub struct Args {
    /// The kernel directory, as written by `generate --kernel-name`
    #[arg(value_name = "DIR")]
    kernel_directory: PathBuf,

    /// The file of each input batch. Several files for one batch are concatenated
    #[arg(long = "input", short = 'i', value_name = "[BATCH=]FILE", num_args = 1..)]
    input_files: Vec<PathBuf>,

    /// Set a control register, or the row range of a batch with BATCH_firstidx and BATCH_lastidx
    #[arg(long = "reg", value_name = "NAME=VALUE", value_parser = parse_assignment)]
    registers: Vec<(String, String)>,

    /// The file of an output batch; its extension sets the format [default: standard output, as
    /// JSON Lines]
    #[arg(long = "out", short = 'o', value_name = "[BATCH=]FILE")]
    output_files: Vec<PathBuf>,

    /// The format of the output batches [default: from the extension of --out, otherwise jsonl]
    #[arg(long = "out-format", value_name = "FORMAT", value_parser = create_enum_parser::<FileFormat>())]
    output_format: Option<FileFormat>,

    /// Overwrite files that fletchgen did not write
    #[arg(long)]
    force: bool,

    /// The row capacity of an output batch, or the element capacity of a path such as
    /// people.name.chars [default: grows as required]
    #[arg(long, value_name = "NAME=COUNT", value_parser = parse_assignment)]
    capacity: Vec<(String, String)>,

    /// Print the result and the status registers as two's complement
    #[arg(long)]
    signed: bool,

    /// The maximum time to wait for the kernel
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    timeout: u64,

    #[command(flatten)]
    backend: BackendArgs,

    /// Stop a simulation after this many cycles without progress, and report the state of each
    /// stream; 0 disables the limit [default: 2000000 for sim, 20000 for ghdl]
    #[arg(long, value_name = "CYCLES", help_heading = "Back end")]
    sim_idle_cycles: Option<u64>,

    /// Drive an external input of a simulated kernel with a constant [default: X_ack follows X_req,
    /// X_ready is 1 if there is an X_valid, and the others are 0]
    #[arg(long = "sim-external", value_name = "PORT=VALUE", value_parser = parse_assignment, help_heading = "Back end")]
    sim_external_inputs: Vec<(String, String)>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut options = self.backend.to_options()?;
        options.simulation.max_idle_cycles = self.sim_idle_cycles;
        for (port, text) in &self.sim_external_inputs {
            options.simulation.external_inputs.insert(port.clone(), parse_value(port, text)?);
        }
        let manifest = Manifest::read(&self.kernel_directory)?;
        let interface = manifest.interface()?;
        let [input_batches, output_batches] = [Direction::Read, Direction::Write].map(|mode| {
            interface.batches.iter().filter(|batch| batch.mode == mode).collect::<Vec<_>>()
        });
        let inputs = assign_files(&self.input_files, &input_batches, "--input", read_batch_name)?;
        let outputs = assign_files(&self.output_files, &output_batches, "--out", |_| None)?;
        let destinations = self.create_destinations(&outputs, &inputs)?;

        // Building a simulator is slow, so the user's input is validated first.
        let mut job = Job::new(&manifest)?;
        for batch in input_batches {
            let paths = inputs.iter().filter(|(name, _)| *name == batch.name).map(|(_, path)| path);
            load_input_batch(&mut job, batch, paths)?;
        }
        self.configure_job(&mut job, &manifest)?;

        let timeout = Duration::from_secs(self.timeout);
        options.cards.timeout = options.cards.timeout.max(timeout);
        warn_if_edited(&self.kernel_directory);
        let origins = SourceOrigins::read(&self.kernel_directory)?;
        if let Some(source) = origins.find_missing_original(&self.kernel_directory) {
            eprintln!("note: the original of {source} was not found, so the copy is used");
        }
        let accelerator = fletchgen::open_custom(&self.kernel_directory, &options)?;
        if options.backend == Backend::Auto {
            eprintln!("note: running on the back end {}", accelerator.backend());
        }
        let report = accelerator.start(&job)?.wait(timeout)?;
        if report.launch_count() > 1 {
            eprintln!(
                "note: an output buffer was too small, so the kernel was launched again; set \
                 --capacity to avoid the second launch"
            );
        }

        self.write_batches(&report, destinations)?;
        print_text(&self.format_summary(&report, interface))
    }

    fn create_destinations(
        &self,
        outputs: &[(String, PathBuf)],
        inputs: &[(String, PathBuf)],
    ) -> Result<Vec<Destination>> {
        let create_destination = |(index, (batch_name, path)): (usize, &(String, PathBuf))| {
            let mut used_files = inputs.iter().chain(&outputs[..index]);
            if used_files.any(|(_, used_path)| is_same_file(path, used_path)) {
                return Err(output_conflict_error(path));
            }
            let format = match self.output_format {
                None => FileFormat::for_output(path)?,
                format => format,
            };
            let output = Output::create(path, self.force)?;
            Ok(Destination { batch_name: batch_name.clone(), format, output })
        };
        outputs.iter().enumerate().map(create_destination).collect()
    }

    /// Applies `--reg` and `--capacity` to `job`, and validates the job.
    fn configure_job(&self, job: &mut Job, manifest: &Manifest) -> Result<()> {
        let parse_count = |name: &str, text: &str| {
            usize::try_from(parse_value(name, text)?).map_err(|_| {
                let message = format!("{name} must be from 0 to {}, not {text}", usize::MAX);
                Error::InvalidArgument(message.into())
            })
        };
        let mut assignments: Vec<_> = self.registers.iter().collect();
        for (batch_index, batch) in manifest.interface()?.batches.iter().enumerate() {
            let mut take_bound = |role| {
                let register = manifest.registers.iter().find(|register| register.role == role);
                let is_bound = |(name, _): &mut &(String, String)| {
                    register.is_some_and(|register| register.name.eq_ignore_ascii_case(name))
                };
                let assignment = assignments.extract_if(.., is_bound).last();
                assignment.map(|(name, text)| parse_count(name, text)).transpose()
            };
            let start = take_bound(Role::FirstIndex(batch_index))?;
            let end = take_bound(Role::LastIndex(batch_index))?;
            if start.or(end).is_some() {
                let end = end.unwrap_or(job.get_range(&batch.name)?.end);
                job.set_range(&batch.name, start.unwrap_or(0)..end)?;
            }
        }
        for (name, text) in assignments {
            job.set_register(name, parse_value(name, text)?)?;
        }
        for (name, text) in &self.capacity {
            job.set_capacity(name, parse_count(name, text)?)?;
        }
        Ok(job.validate()?)
    }

    /// Writes the output batches of `report`. No file is committed unless every batch is encoded.
    fn write_batches(&self, report: &Report, mut destinations: Vec<Destination>) -> Result<()> {
        for (name, _) in report.batches() {
            if destinations.iter().all(|destination| destination.batch_name != *name) {
                destinations.push(Destination {
                    batch_name: name.clone(),
                    format: self.output_format,
                    output: Output::stdout(),
                });
            }
        }
        for Destination { batch_name, format, output } in &mut destinations {
            let format = format.unwrap_or(FileFormat::Jsonl);
            fletchgen_scan::write_batch(report.batch(batch_name)?, format, output)
                .map_err(|error| output.take_failure().unwrap_or(error))?;
        }
        Ok(destinations.into_iter().try_for_each(|destination| destination.output.commit())?)
    }

    fn format_summary(&self, report: &Report, interface: &Interface) -> String {
        let mut lines = Vec::new();
        if !report.profile().streams.is_empty() {
            lines.push(report.profile().to_string().trim_end().to_owned());
        }
        lines.extend(
            report.cycle_count().map(|cycle_count| format!("simulated cycles: {cycle_count}")),
        );
        for (name, batch) in report.batches() {
            lines.push(format!("rows of {name}: {}", batch.num_rows()));
        }
        let status_registers =
            interface.registers.iter().filter(|register| register.mode == Direction::Write);
        for (register, (name, value)) in status_registers.zip(report.registers()) {
            let value =
                if self.signed { register.decode_signed(value) } else { value.clone().into() };
            lines.push(format!("{name} = {value}"));
        }
        lines.push(if self.signed {
            report.result().cast_signed().to_string()
        } else {
            report.result().to_string()
        });
        lines.join("\n") + "\n"
    }
}

fn parse_value(name: &str, text: &str) -> Result<BigInt> {
    fletchgen::parse_integer(text).ok_or_else(|| {
        let message = format!("{name} must be an integer, such as 42 or 0x2a, not {text:?}");
        Error::InvalidArgument(message.into())
    })
}

struct Destination {
    batch_name: String,
    format: Option<FileFormat>,
    output: Output,
}

/// Returns the batch name and the path of each of `arguments`. The name is the `BATCH=` prefix if
/// there is one, then the result of `infer_name`, and otherwise the first of `batches` with no
/// file.
fn assign_files(
    arguments: &[PathBuf],
    batches: &[&Batch],
    flag: &str,
    infer_name: impl Fn(&Path) -> Option<String>,
) -> Result<Vec<(String, PathBuf)>> {
    let names: Vec<_> = batches.iter().map(|batch| batch.name.clone()).collect();
    let parse_argument = |path: &PathBuf| match path.to_str().and_then(|text| text.split_once('='))
    {
        Some((prefix, file)) if names.iter().any(|name| name == prefix) => {
            (Some(prefix.to_owned()), file.into())
        }
        _ if names.len() == 1 => (Some(names[0].clone()), path.clone()),
        _ => (infer_name(path).filter(|name| names.contains(name)), path.clone()),
    };
    let files: Vec<_> = arguments.iter().map(parse_argument).collect();
    let mut unassigned_names = names.iter().filter(|&name| {
        files.iter().all(|(assigned_name, _)| assigned_name.as_ref() != Some(name))
    });
    let assignments = files.iter().map(|(name, path)| {
        let take_unassigned_name = || {
            unassigned_names.next().inspect(|name| {
                eprintln!("note: {flag} {} is assigned to the batch {name}", path.display());
            })
        };
        let name = name.as_ref().or_else(take_unassigned_name);
        let name = name.ok_or_else(|| unassigned_file_error(flag, path, &names))?;
        Ok((name.clone(), path.clone()))
    });
    assignments.collect()
}

fn unassigned_file_error(flag: &str, path: &Path, batch_names: &[String]) -> Error {
    let (reason, help) = match batch_names {
        [] => (
            "the kernel has no batch of that direction".to_owned(),
            "a batch is an output if its schema's fletcher_mode is write, and otherwise an input",
        ),
        _ => (format!("each of {batch_names:?} has a file"), "specify the batch, as in BATCH=FILE"),
    };
    let message = format!("cannot assign {flag} {} to a batch: {reason}", path.display());
    Error::InvalidArgument(Diagnostic::new(message).with_help(help))
}

/// Returns the batch name in the schema of the file at `path`. Returns `None` for a pipe, which can
/// be read only once.
fn read_batch_name(path: &Path) -> Option<String> {
    let schema = fletchgen::read_named_schema(path.is_file().then_some(path)?).ok()?;
    fletchgen::get_batch_name(&schema).cloned()
}

/// Adds the concatenated rows of `paths` to `job`. Each file is first added separately, so that a
/// schema error names the file.
fn load_input_batch<'a>(
    job: &mut Job,
    batch: &Batch,
    paths: impl Iterator<Item = &'a PathBuf>,
) -> Result<()> {
    let mut tables = Vec::new();
    for path in paths {
        let table = fletchgen_scan::read_batch(path, &batch.fields)?;
        job.queue(&batch.name, &table).map_err(|source| {
            Error::InvalidArgument(Diagnostic::new(path.display().to_string()).with_source(source))
        })?;
        tables.push(table);
    }
    match &tables[..] {
        [] => Err(Error::InvalidArgument(
            format!("missing --input for the batch {:?}", batch.name).into(),
        )),
        [_] => Ok(()),
        _ => {
            job.queue(&batch.name, &fletchgen_scan::concat_tables(&tables, &batch.fields)?)?;
            Ok(())
        }
    }
}
