//! The build targets, and the flow that implements each.

use std::path::{Path, PathBuf};

use super::ecp5::Ecp5;
use super::estimate::Estimate;
use super::flow::Flow;
use super::options::Options;
use super::ulx3s::Ulx3s;
use super::vitis::{AWS_F2, U50, U55C, U250, Vitis};
use super::vivado::Vivado;
use crate::{Error, Result};

/// The device and the tool flow of a build.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display, strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Target {
    /// UltraScale+ cell counts from Yosys, with no placement or timing.
    XcupEstimate,
    /// Placed and routed out of context on an ECP5-85k of speed grade 8, with registered ports.
    Ecp5Ooc,
    /// A bitstream for the ULX3S board with an ECP5-85F.
    Ulx3s,
    /// Placed and routed out of context by Vivado, with registered ports.
    VivadoOoc,
    /// An xclbin for the Alveo U55C.
    AlveoU55c,
    /// An xclbin for the Alveo U250.
    AlveoU250,
    /// An xclbin for the Alveo U50.
    AlveoU50,
    /// An xclbin for an Amazon EC2 F2 instance, from which AWS creates an Amazon FPGA Image.
    AwsF2,
}

impl Target {
    pub(super) fn get_build_directory(self, kernel_directory: &Path) -> PathBuf {
        kernel_directory.join("build").join(self.to_string())
    }

    /// Emulation has its own directory, so that it never replaces a hardware build.
    pub(super) fn get_emulation_directory(self, kernel_directory: &Path) -> PathBuf {
        self.get_build_directory(kernel_directory).with_file_name(format!("{self}-hw-emu"))
    }

    pub(super) fn create_flow(self, options: &Options) -> Result<Box<dyn Flow>> {
        self.validate_options(options)?;
        Ok(match self {
            Self::XcupEstimate => Box::new(Estimate),
            Self::Ecp5Ooc => Box::new(Ecp5::FASTEST_GRADE),
            Self::Ulx3s => Box::new(Ulx3s),
            Self::VivadoOoc => {
                Box::new(Vivado { device: options.device.as_deref().unwrap_or(U55C.device).into() })
            }
            Self::AlveoU55c => Box::new(Vitis::new(U55C, options)?),
            Self::AlveoU250 => Box::new(Vitis::new(U250, options)?),
            Self::AlveoU50 => Box::new(Vitis::new(U50, options)?),
            Self::AwsF2 => Box::new(Vitis::new(AWS_F2, options)?),
        })
    }

    fn validate_options(self, options: &Options) -> Result<()> {
        let is_card =
            matches!(self, Self::AlveoU50 | Self::AlveoU55c | Self::AlveoU250 | Self::AwsF2);
        let cards_only = (is_card, "alveo-u50, alveo-u55c, alveo-u250 and aws-f2");
        let flags = [
            ("--compute-units", options.compute_unit_count.is_some(), cards_only),
            (
                "--host-memory",
                options.host_memory,
                (is_card, "alveo-u50, alveo-u55c and alveo-u250"),
            ),
            ("--platform", options.platform.is_some(), cards_only),
            ("--hw-emu", options.hardware_emulation, cards_only),
            ("--device", options.device.is_some(), (self == Self::VivadoOoc, "vivado-ooc")),
        ];
        let unsupported_flag =
            flags.iter().find(|(_, is_set, (is_supported, _))| *is_set && !is_supported);
        let invalid_device = options.device.as_deref().filter(|name| !is_device_name(name));
        let message = if let Some((flag, _, (_, targets))) = unsupported_flag {
            format!("{flag} applies to {targets}, not to {self}")
        } else if let Some(name) = invalid_device {
            format!("invalid device name {name:?}: expected a name such as {}", U250.device)
        } else if options.platform.as_ref().is_some_and(|name| name.contains('\0')) {
            "the platform name must not contain a NUL character".into()
        } else {
            return Ok(());
        };
        Err(Error::InvalidArgument(message.into()))
    }
}

fn is_device_name(name: &str) -> bool {
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || "-_".contains(character);
    name.starts_with('x') && name.chars().all(is_allowed)
}
