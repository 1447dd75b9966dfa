//! Builds a generated kernel into area and timing reports and bitstreams.
//!
//! Every target is a flow with three stages. The configure stage writes the scripts and copies of
//! the sources, and requires no tool. The run stage executes the steps that are out of date. The
//! report stage parses the tools' output files.

mod amd_reports;
mod board_manifest;
mod clock;
mod ecp5;
mod estimate;
mod flow;
mod job;
mod measurement;
mod netlist;
mod options;
mod plan;
mod report;
mod scope;
mod sources;
mod step;
mod target;
pub mod tools;
mod ulx3s;
mod vitis;
mod vivado;
mod wrapper;
mod yosys;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

pub use fletchgen_runtime::kernel::{Report, Resources};

pub(crate) use self::board_manifest::resolve_board_manifest;
use self::flow::Flow;
use self::job::Job;
pub use self::options::Options;
use self::plan::Plan;
pub use self::report::check_report;
use self::report::{create_report, write_report};
pub use self::scope::BuildScope;
use self::sources::Sources;
pub use self::step::Progress;
use self::step::{ToolCache, remove_if_exists};
pub use self::target::Target;
use crate::{Error, Result};

/// The build of one kernel for one target, in `build/TARGET` under the kernel directory.
///
/// ```no_run
/// use std::path::Path;
///
/// use fletchgen::build::{Build, Target, check_report};
///
/// let build = Build::new(Path::new("kernel"), Target::Ecp5Ooc)?;
/// let report = build.run(build.scopes(), &mut |progress| eprintln!("{progress:?}"))?;
/// check_report(&report)?;
/// if let Some(resources) = report.kernel {
///     println!("{resources}");
/// }
/// # Ok::<(), fletchgen::Error>(())
/// ```
pub struct Build {
    target: Target,
    flow: Box<dyn Flow>,
    clock_mhz: Option<f64>,
    hardware_emulation: bool,
    sources: Sources,
    directory: PathBuf,
}

impl Build {
    /// Creates the build of the kernel in `kernel_directory`, with the defaults of `target`.
    pub fn new(kernel_directory: &Path, target: Target) -> Result<Self> {
        Self::with_options(kernel_directory, target, &Options::default())
    }

    /// Creates the build of the kernel in `kernel_directory`. Writes no files.
    pub fn with_options(
        kernel_directory: &Path,
        target: Target,
        options: &Options,
    ) -> Result<Self> {
        if !matches!(target, Target::XcupEstimate | Target::Ecp5Ooc | Target::VivadoOoc) {
            fletchgen_runtime::kernel::Manifest::read(kernel_directory)?.check_host_interface()?;
        }
        let flow = target.create_flow(options)?;
        let sources = Sources::read(kernel_directory)?;
        sources.manifest.check_source_origins(kernel_directory)?;
        flow.validate_sources(&sources)?;
        let sources = flow.adapt_sources(sources)?;
        let Options { clock_mhz, hardware_emulation, .. } = *options;
        let directory = match hardware_emulation {
            true => target.get_emulation_directory(kernel_directory),
            false => target.get_build_directory(kernel_directory),
        };
        Ok(Self { target, flow, clock_mhz, hardware_emulation, sources, directory })
    }

    /// Returns the directory of the scripts, the logs and the report.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Returns the scopes that this kernel supports, in ascending order of build time.
    pub fn scopes(&self) -> &'static [BuildScope] {
        if self.sources.manifest.matcher().is_some() && !self.hardware_emulation {
            &BuildScope::ALL
        } else {
            &[BuildScope::Kernel]
        }
    }

    /// Writes the tools' input files for `scope`, and returns the path of the shell script that
    /// runs the tools.
    pub fn configure(&self, scope: BuildScope) -> Result<PathBuf> {
        self.create_plan(scope)?.write_files()
    }

    /// Returns the VHDL-2008 files that [`Build::configure`] writes for `scope`, in compile order.
    pub fn list_vhdl_files(&self, scope: BuildScope) -> Result<Vec<PathBuf>> {
        let plan = self.create_plan(scope)?;
        Ok(plan.list_vhdl_paths().map(|file| self.directory.join(file)).collect())
    }

    /// Builds `scopes` and writes `report.json`. A timing or area violation is not returned as an
    /// error, but listed in the report's `failures`: see [`check_report`].
    pub fn run(
        &self,
        scopes: &[BuildScope],
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<Report> {
        let plans = scopes.iter().map(|&scope| self.create_plan(scope));
        let plans = plans.collect::<Result<Vec<_>>>()?;
        // A step can take hours, so a missing tool is detected before the first step starts.
        let tools = ToolCache::from_steps(plans.iter().flat_map(Plan::steps))?;
        let locks = scopes.iter().map(|&scope| self.lock_scope(scope));
        let _locks = locks.collect::<Result<Vec<_>>>()?;
        remove_if_exists(&self.directory.join(Report::FILE_NAME))?;

        let mut report = create_report(self.target, &self.sources.manifest);
        for (&scope, plan) in scopes.iter().zip(&plans) {
            plan.write_files()?;
            let (resources, violations) = match plan.run_steps(&tools, on_progress) {
                // An emulation build is neither placed nor routed, so it has no measurement.
                result if self.hardware_emulation => {
                    result?;
                    write_report(&report, &self.directory)?;
                    continue;
                }
                Ok(()) => self.check_constraints(scope)?,
                // Tools abort on a design that is too large or too slow. The size of the violation
                // is more informative than the tool's error.
                Err(error) => {
                    let result = self.check_constraints(scope).ok();
                    result.filter(|(_, violations)| !violations.is_empty()).ok_or(error)?
                }
            };
            scope.set_resources(&mut report, resources);
            report.failures.extend(violations);
            write_report(&report, &self.directory)?;
        }

        for scope in BuildScope::ALL.into_iter().filter(|scope| !scopes.contains(scope)) {
            if self.create_plan(scope).is_ok_and(|plan| plan.is_up_to_date(&tools))
                && let Ok((resources, _)) = self.check_constraints(scope)
            {
                scope.set_resources(&mut report, resources);
                write_report(&report, &self.directory)?;
            }
        }
        Ok(report)
    }

    /// Builds `scope` and returns its resource usage. A timing or area violation is an error.
    pub fn synthesize(&self, scope: BuildScope) -> Result<Resources> {
        if self.hardware_emulation {
            return Err(Error::InvalidArgument("an emulation build has no resource usage".into()));
        }
        let report = self.run(&[scope], &mut |_| ())?;
        check_report(&report)?;
        Ok(*scope.get_resources(&report).expect("the report contains every scope that was built"))
    }

    /// Returns the resource usage of `scope`, and a message per timing or area violation.
    fn check_constraints(&self, scope: BuildScope) -> Result<(Resources, Vec<String>)> {
        let job = self.create_job(scope)?;
        Ok(self.flow.read_measurement(&job)?.check_constraints(&job))
    }

    fn create_job(&self, scope: BuildScope) -> Result<Job<'_>> {
        if !self.scopes().contains(&scope) {
            let subject =
                if self.hardware_emulation { "an emulation build" } else { "a custom kernel" };
            return Err(Error::InvalidArgument(
                format!("{subject} has no {scope} to build separately").into(),
            ));
        }
        let clock = self.flow.get_default_clock(scope).with_override(self.clock_mhz)?;
        Ok(Job { scope, clock, sources: &self.sources, directory: &self.directory })
    }

    fn create_plan(&self, scope: BuildScope) -> Result<Plan<'_>> {
        let job = self.create_job(scope)?;
        let mut plan = Plan::new(&job);
        self.flow.configure_plan(&job, &mut plan)?;
        Ok(plan)
    }

    fn lock_scope(&self, scope: BuildScope) -> Result<File> {
        let path = self.directory.join(format!(".{scope}.lock"));
        let file = fs::create_dir_all(&self.directory).and_then(|()| File::create(&path));
        let file = file.map_err(|source| Error::from_write(&path, source))?;
        match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) => Err(Error::Build(
                format!("another build of the {scope} is running in {}", self.directory.display())
                    .into(),
            )),
            // Some network file systems do not support locks. The build then proceeds unlocked.
            _ => Ok(file),
        }
    }
}
