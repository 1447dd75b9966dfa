//! The burst limits of a kernel's AXI master. Vitis sizes the interconnect from them, and its
//! defaults would limit the kernel to fewer outstanding bursts.

use fletchgen_runtime::Diagnostic;

use crate::build::sources::Sources;
use crate::{Error, Result};

/// The outstanding burst count of a library whose package declares only `burst_beats`.
const FIXED_BURST_COUNT: u32 = 32;
/// The maximum outstanding burst count that an AXI interface accepts in Vivado's IP integrator.
const MAX_BURST_COUNT: u32 = 256;

pub(super) struct BurstLimits {
    pub burst_beats: u32,
    pub read_burst_count: u32,
    pub write_burst_count: u32,
}

impl BurstLimits {
    /// Reads the limits from the constants of the kernel's `memory_pkg.vhd`.
    pub fn from_sources(sources: &Sources) -> Result<Self> {
        let is_package =
            |path: &str| path.starts_with("vhdl/library/") && path.ends_with("memory_pkg.vhd");
        let mut files = sources.manifest.sources.iter().zip(&sources.files);
        let limits = match files.find(|(path, _)| is_package(path)) {
            Some((path, file)) => {
                Self::parse(&String::from_utf8_lossy(&file.text)).map_err(|name| {
                    format!("the constant {name} in {path} must be a positive integer literal")
                })
            }
            None => Err("the kernel has no memory_pkg.vhd".into()),
        };
        let help = "generate the kernel again, with --burst-beats and --read-latency";
        limits.map_err(|message| Error::InvalidArgument(Diagnostic::new(message).with_help(help)))
    }

    /// On failure, returns the name of the constant that is missing or is not a literal.
    fn parse(package: &str) -> Result<Self, &'static str> {
        let require_constant = |name: &'static str| {
            let value = find_constant(package, name).and_then(|value| value.parse::<u32>().ok());
            value.filter(|&value| value > 0).ok_or(name)
        };
        let burst_beats = require_constant("burst_beats")?;
        let burst_counts = match find_constant(package, "outstanding_beats") {
            Some(_) => [
                require_constant("outstanding_beats")?.div_ceil(burst_beats),
                require_constant("max_write_bursts")?,
            ],
            None => [FIXED_BURST_COUNT; 2],
        };
        let [read_burst_count, write_burst_count] =
            burst_counts.map(|count| count.min(MAX_BURST_COUNT));
        Ok(Self { burst_beats, read_burst_count, write_burst_count })
    }
}

/// Returns the text of the value of the constant `name` in `package`.
fn find_constant<'a>(package: &'a str, name: &str) -> Option<&'a str> {
    package.lines().find_map(|line| {
        let (declared_name, suffix) =
            line.trim_start().strip_prefix("constant ")?.split_once(':')?;
        let value = suffix.split_once(":=")?.1.split_once(';')?.0;
        (declared_name.trim() == name).then_some(value.trim())
    })
}
