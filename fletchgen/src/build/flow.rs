//! The interface that every target implements.

use super::clock::Clock;
use super::job::Job;
use super::measurement::Measurement;
use super::plan::Plan;
use super::scope::BuildScope;
use super::sources::Sources;
use crate::Result;

pub(super) trait Flow {
    /// Returns the clock constraint that applies when `Options::clock_mhz` is `None`.
    fn get_default_clock(&self, scope: BuildScope) -> Clock;

    /// Fails if the target cannot build `sources`. Called before any file is written.
    fn validate_sources(&self, _: &Sources) -> Result<()> {
        Ok(())
    }

    /// Returns the sources to build instead of the generated `sources`.
    fn adapt_sources(&self, sources: Sources) -> Result<Sources> {
        Ok(sources)
    }

    /// Adds the files and the steps of `job` to `plan`. Runs no tool and writes no file.
    fn configure_plan(&self, job: &Job, plan: &mut Plan) -> Result<()>;

    /// Parses the tools' reports. Also called after a step has failed.
    fn read_measurement(&self, job: &Job) -> Result<Measurement>;
}
