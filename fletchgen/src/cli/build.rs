//! `fletchgen build`

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fletchgen::Result;
use fletchgen::build::{Build, BuildScope, Options, Progress, Report, Target};
use fletchgen_runtime::kernel::Bitstream;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::console::{print_text, warn_if_edited};
use super::parsers::create_enum_parser;

/// Synthesize a generated kernel, and report its area and timing or build a bitstream
#[derive(clap::Args)]
pub struct Args {
    /// The kernel directory, as written by `generate`
    #[arg(value_name = "DIR")]
    kernel_directory: PathBuf,

    /// The device and the tool flow
    #[arg(long, value_parser = create_enum_parser::<Target>())]
    target: Target,

    /// Build only this entity [default: both]
    #[arg(long = "part", value_name = "PART", value_parser = create_enum_parser::<BuildScope>())]
    scope: Option<BuildScope>,

    /// Fail unless the design meets this clock frequency [default: depends on the target]
    #[arg(long, value_name = "MHZ")]
    clock_mhz: Option<f64>,

    /// Write the scripts without running any tool
    #[arg(long)]
    dry_run: bool,

    /// Alveo and F2 only: the number of kernel instances, which divide the card's memory
    /// [default: 1]
    #[arg(long = "compute-units", value_name = "N")]
    compute_unit_count: Option<NonZeroU32>,

    /// Alveo only: access host memory instead of the card's memory
    #[arg(long)]
    host_memory: bool,

    /// Alveo and F2 only: link for Vitis hardware emulation, which needs no card
    #[arg(long = "hw-emu")]
    hardware_emulation: bool,

    /// Alveo and F2 only: the name or the path of the Vitis platform [default: depends on the
    /// target]
    #[arg(long, value_name = "NAME")]
    platform: Option<String>,

    /// vivado-ooc only: the FPGA device [default: the device of the Alveo U55C]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let Self { clock_mhz, compute_unit_count, host_memory, platform, device, .. } = self;
        let options = Options {
            clock_mhz,
            compute_unit_count,
            host_memory,
            hardware_emulation: self.hardware_emulation,
            platform,
            device,
            ..Default::default()
        };
        let build = Build::with_options(&self.kernel_directory, self.target, &options)?;
        warn_if_edited(&self.kernel_directory);
        let scopes = self.scope.map_or(build.scopes().to_vec(), |scope| vec![scope]);
        if self.dry_run {
            return scopes.into_iter().try_for_each(|scope| {
                print_text(&format!("Wrote {}\n", build.configure(scope)?.display()))
            });
        }

        let report = build.run(&scopes, &mut create_progress_printer())?;
        for scope in scopes {
            if let Some(resources) = scope.get_resources(&report) {
                print_text(&format!("{scope}: {resources}\n"))?;
            }
        }
        print_text(&format!("Wrote {}\n", build.directory().join(Report::FILE_NAME).display()))?;
        if let Some(note) = describe_next_step(build.directory()) {
            eprintln!("note: {note}");
        }
        fletchgen::build::check_report(&report)
    }
}

/// Returns the instructions for a build in `directory` that the host cannot load directly.
fn describe_next_step(directory: &Path) -> Option<String> {
    let bitstream = Bitstream::read(directory).ok()?;
    bitstream.describe_aws_image_step(directory).or_else(|| {
        let help = Bitstream::describe_emulation_environment(directory);
        bitstream.hardware_emulation.then(|| format!("to run the emulation, {help}"))
    })
}

/// Returns a callback that prints a line per event and, on a terminal, the step's elapsed time.
fn create_progress_printer() -> impl FnMut(Progress) {
    let style = ProgressStyle::with_template("{spinner} {elapsed_precise}");
    let style = style.expect("the template is valid");
    let mut active_spinner = None;
    move |progress| {
        drop(active_spinner.take());
        match progress {
            Progress::Started { step, log_path } => {
                eprintln!("{step}: running; logging to {}", log_path.display());
                let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
                let spinner = active_spinner.insert(spinner.with_style(style.clone()));
                spinner.enable_steady_tick(Duration::from_millis(250));
            }
            Progress::Finished { step, elapsed } => eprintln!("{step}: finished in {elapsed:.1?}"),
            Progress::Reused { step } => eprintln!("{step}: up to date"),
        }
    }
}
