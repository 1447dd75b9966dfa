//! `bitstream.json`: the description of an xclbin and its compute units.

use std::fs;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Manifest;
use super::manifest::{corrupt_file_error, read_versioned_json};
use crate::Result;

/// The description of an xclbin. Both are stored in `build/TARGET` under the kernel directory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bitstream {
    /// The version of this file's format.
    pub format: u32,
    /// The design hash of the manifest that the xclbin was built from.
    pub design_hash: String,
    /// The path of the xclbin that the host loads, relative to this file.
    pub file: PathBuf,
    /// The name of the Vitis kernel. Its arguments are the manifest's registers, in order.
    pub kernel: String,
    /// The number of kernel instances. Each has its own memory banks.
    pub compute_units: NonZeroU32,
    /// Whether the compute units use host memory instead of the card's memory banks.
    pub host_memory: bool,
    /// Whether the xclbin is for Vitis hardware emulation instead of a card.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hardware_emulation: bool,
}

impl Bitstream {
    /// The file name in a target directory.
    pub const FILE_NAME: &str = "bitstream.json";
    /// The name of the xclbin that Vitis writes.
    pub const XCLBIN_FILE_NAME: &str = "kernel.xclbin";
    /// The name of the xclbin that refers to an Amazon FPGA Image. AWS's `create_vitis_afi.sh`
    /// derives it from [`Self::XCLBIN_FILE_NAME`] after the build.
    pub const AWS_IMAGE_FILE_NAME: &str = "kernel.awsxclbin";
    /// The name of the file in which an emulation build describes the emulated card to XRT.
    pub const EMULATION_CONFIG_FILE_NAME: &str = "emconfig.json";
    /// The latest supported format version.
    const FORMAT: u32 = 1;

    /// Describes a hardware build of `manifest`.
    pub fn new(manifest: &Manifest, compute_units: NonZeroU32, host_memory: bool) -> Self {
        Self {
            format: Self::FORMAT,
            design_hash: manifest.design_hash.clone(),
            file: Self::XCLBIN_FILE_NAME.into(),
            kernel: format!("{}_vitis", manifest.top),
            compute_units,
            host_memory,
            hardware_emulation: false,
        }
    }

    /// Returns whether `file` refers to an Amazon FPGA Image instead of containing a bitstream.
    pub fn is_aws_image(&self) -> bool {
        self.file == Path::new(Self::AWS_IMAGE_FILE_NAME)
    }

    /// Returns the instructions for creating the AWS image, if `target_directory` still lacks it.
    pub fn describe_aws_image_step(&self, target_directory: &Path) -> Option<String> {
        (self.is_aws_image() && !target_directory.join(&self.file).exists()).then(|| {
            format!(
                "to create {}, run AWS's create_vitis_afi.sh in {} with -xclbin={} -o=kernel",
                Self::AWS_IMAGE_FILE_NAME,
                target_directory.display(),
                Self::XCLBIN_FILE_NAME
            )
        })
    }

    /// Returns the instructions that make XRT emulate the build in `target_directory`.
    pub fn describe_emulation_environment(target_directory: &Path) -> String {
        let directory = target_directory.display();
        format!("set XCL_EMULATION_MODE to hw_emu, and EMCONFIG_PATH to {directory}")
    }

    /// Returns the instance names of the compute units.
    pub fn unit_names(&self) -> impl Iterator<Item = String> {
        (1..=self.compute_units.get()).map(|number| format!("{}_{number}", self.kernel))
    }

    /// Returns the sorted target directories under `kernel_directory` that contain a
    /// `bitstream.json`, except those of emulation builds.
    pub fn list_target_directories(kernel_directory: &Path) -> Vec<PathBuf> {
        Self::list_directories(kernel_directory, false)
    }

    /// Returns the sorted target directories of the emulation builds under `kernel_directory`.
    pub fn list_emulation_directories(kernel_directory: &Path) -> Vec<PathBuf> {
        Self::list_directories(kernel_directory, true)
    }

    /// An unreadable description counts as a hardware build, so that the caller reports it.
    fn list_directories(kernel_directory: &Path, hardware_emulation: bool) -> Vec<PathBuf> {
        let is_emulation =
            |target: &Path| Self::read(target).is_ok_and(|bitstream| bitstream.hardware_emulation);
        let entries = fs::read_dir(kernel_directory.join("build")).into_iter().flatten().flatten();
        let mut targets: Vec<_> = entries.map(|entry| entry.path()).collect();
        targets.retain(|target| {
            target.join(Self::FILE_NAME).exists() && is_emulation(target) == hardware_emulation
        });
        targets.sort();
        targets
    }

    /// Reads the description from `target_directory`.
    pub fn read(target_directory: &Path) -> Result<Self> {
        let path = target_directory.join(Self::FILE_NAME);
        Self::deserialize(read_versioned_json(&path, Self::FORMAT)?)
            .map_err(|source| corrupt_file_error(&path, source))
    }

    /// Writes the description to `target_directory`.
    pub fn write(&self, target_directory: &Path) -> std::io::Result<()> {
        fs::write(
            target_directory.join(Self::FILE_NAME),
            serde_json::to_string_pretty(self)? + "\n",
        )
    }
}
