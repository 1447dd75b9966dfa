//! Runs builds with the fake AMD tools in `fakes/`.

use std::os::unix::fs::symlink;
use std::process::Command;

use fletchgen::Settings;

use crate::project::KernelProject;
use crate::support::{CommandOutput, capture_output};

pub const FAKES_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/build/fakes");

pub fn install_fake_vendor_tools(project: &KernelProject) {
    for tool in ["vivado", "v++", "emconfigutil"] {
        let link = project.directory.path("bin").join(tool);
        symlink(format!("{FAKES_DIRECTORY}/{tool}"), link).unwrap();
    }
}

pub fn create_project_with_fakes(settings: Settings) -> KernelProject {
    let project = KernelProject::new(settings);
    install_fake_vendor_tools(&project);
    project
}

pub fn create_vendor_command(project: &KernelProject, flags: &str) -> Command {
    let mut command = project.create_build_command(&format!("--target {flags}"));
    command.env("FAKES_DIRECTORY", FAKES_DIRECTORY);
    command
}

pub fn run_vendor_build(
    project: &KernelProject,
    flags: &str,
    variables: &[(&str, &str)],
) -> CommandOutput {
    capture_output(create_vendor_command(project, flags).envs(variables.iter().copied()))
}
