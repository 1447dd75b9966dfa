//! Loading AWS images and emulation builds, whose descriptions `fletchgen build` writes.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use fletchgen::Backend;
use fletchgen_fake_xrt::xclbin;

use crate::command::{FilterJob, assert_exits_with};
use crate::harness::{BACKENDS, XrtInstallation};
use crate::support::capture_output;

const FAKES_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/build/fakes");

/// Builds the job's kernel with the fake AMD tools, and returns the build's `directory_name` as a
/// path. The fake linker's xclbin cannot be loaded.
fn build_with_fake_tools(job: &FilterJob, flags: &str, directory_name: &str) -> PathBuf {
    let mut command = job.directory.create_command(&format!("build --part kernel {flags}"));
    let search_path = format!("{FAKES_DIRECTORY}:{}", std::env::var("PATH").unwrap());
    command.arg(job.kernel.directory.path());
    command.envs([("FAKES_DIRECTORY", FAKES_DIRECTORY), ("PATH", &search_path)]);
    capture_output(&mut command).assert_success();
    job.kernel.directory.path().join("build").join(directory_name)
}

fn create_library_add_command(job: &FilterJob) -> Command {
    let mut command = job.directory.create_command("library add --library library");
    command.arg(job.kernel.directory.path());
    command
}

#[test]
fn aws_image_is_required_and_is_loaded_from_the_kernel_or_the_library() {
    let (job, installation) = (FilterJob::new(5, 1, false), XrtInstallation::new_fake(1));
    fs::remove_dir_all(&job.target_directory).unwrap();
    let directory = build_with_fake_tools(&job, "--target aws-f2", "aws-f2");
    let filter_command = job.create_command(&Backend::Xrt, &installation);
    for mut command in [filter_command, create_library_add_command(&job)] {
        let stderr = assert_exits_with(&mut command, 2, "kernel.awsxclbin has not been created");
        assert!(stderr.contains("create_vitis_afi.sh"), "{stderr}");
    }

    xclbin::write_xclbin(job.kernel.directory.path(), &directory);
    for backend in &BACKENDS {
        let mut command = job.create_command(backend, &installation);
        assert_eq!(capture_output(&mut command).into_numbers(), [0, 3]);
    }
    let debian_installation = XrtInstallation::new_debian();
    let mut command = job.create_command(&Backend::Xrt, &debian_installation);
    assert_exits_with(command.env("XCL_EMULATION_MODE", "noop"), 1, "without writing its status");

    let stdout = capture_output(&mut create_library_add_command(&job)).into_text();
    assert!(stdout.contains(".aws-f2."), "{stdout}");
    fs::remove_dir_all(&directory).unwrap();
    let mut command =
        job.directory.create_filter_command("rows.arrow --emit indices --backend xrt --regex");
    command.arg(crate::support::fixture::REGEX).env("FLETCHGEN_LIBRARY", "library");
    assert_eq!(capture_output(installation.set_environment(&mut command)).into_numbers(), [0, 3]);
}

/// The fake XRT aborts if it loads a build for the other mode.
#[test]
fn emulation_mode_selects_between_hardware_and_emulation_builds() {
    let (job, installation) = (FilterJob::new(5, 1, false), XrtInstallation::new_fake(1));
    let create_command = |backend| job.create_command(backend, &installation);
    let create_emulation_command = |backend| {
        let mut command = create_command(backend);
        command.env("XCL_EMULATION_MODE", "hw_emu");
        command
    };
    assert_exits_with(&mut create_emulation_command(&Backend::Xrt), 2, "has no emulation build");

    // This directory sorts before that of the hardware build.
    let directory = build_with_fake_tools(&job, "--target alveo-u50 --hw-emu", "alveo-u50-hw-emu");
    xclbin::write_xclbin(job.kernel.directory.path(), &directory);
    let help = format!("EMCONFIG_PATH to {}", directory.display());
    assert_exits_with(&mut create_emulation_command(&Backend::Xrt), 2, &help);
    for backend in &BACKENDS {
        let mut command = create_emulation_command(backend);
        assert_eq!(capture_output(command.env("EMCONFIG_PATH", &directory)).into_numbers(), [0, 3]);
    }
    assert_eq!(capture_output(&mut create_command(&Backend::Xrt)).into_numbers(), [0, 3]);
    let stdout = capture_output(&mut create_library_add_command(&job)).into_text();
    assert!(stdout.lines().count() == 1 && stdout.contains(".alveo-u55c."), "{stdout}");

    fs::remove_dir_all(&job.target_directory).unwrap();
    assert_exits_with(&mut create_command(&Backend::Xrt), 2, "only for hardware emulation");
}
