//! The flags that set a kernel's parameters.

use fletchgen::{CustomKernel, Error, Result, Settings};
use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::Control;

use super::parsers::create_enum_parser;

#[derive(clap::Args)]
#[command(next_help_heading = "Kernel (overrides the spec)")]
pub struct SettingsArgs {
    /// The name of the top-level entity [default: regex_filter] or, with no pattern, of the custom
    /// kernel's entity
    #[arg(long, short = 'n', value_name = "NAME")]
    pub kernel_name: Option<String>,

    /// The width of the memory bus or the input stream: 32, 64, 128, 256 or 512 [default: 512]
    #[arg(long, value_name = "BITS")]
    bus_width: Option<u32>,

    /// The maximum number of rows per cycle: 1, 2, 4, 8 or 16 [default: the maximum for the bus
    /// width]
    #[arg(long, value_name = "N")]
    rows_per_cycle: Option<u32>,

    /// The LUT budget of the matcher. A matcher that exceeds it is narrowed to fewer bytes per
    /// cycle [default: 50000]
    #[arg(long, value_name = "N")]
    max_luts: Option<u64>,

    /// The memory latency up to which the kernel saturates the bus. It sizes the read FIFOs and the
    /// outstanding reads [default: 500]
    #[arg(long, value_name = "CYCLES")]
    read_latency: Option<u32>,

    /// The maximum AXI burst length: a power of two from 8 to 256, and at most 4 KiB [default: 16]
    #[arg(long, value_name = "BEATS")]
    burst_beats: Option<u32>,

    /// The control register protocol [default: fletcher]
    #[arg(long, value_parser = create_enum_parser::<Control>())]
    control: Option<Control>,
}

impl SettingsArgs {
    pub fn apply_to_custom(self, base: CustomKernel) -> Result<CustomKernel> {
        if self.rows_per_cycle.is_some() {
            let help = "for a custom kernel, set the field metadata fletcher_epc or fletcher_lepc";
            return Err(Error::InvalidArgument(
                Diagnostic::new("--rows-per-cycle applies only to filters").with_help(help),
            ));
        }
        Ok(CustomKernel {
            name: self.kernel_name.unwrap_or(base.name),
            bus_width: self.bus_width.or(base.bus_width),
            max_luts: self.max_luts.unwrap_or(base.max_luts),
            read_latency: self.read_latency.unwrap_or(base.read_latency),
            burst_beats: self.burst_beats.unwrap_or(base.burst_beats),
            control: self.control.unwrap_or(base.control),
            ..base
        })
    }

    pub fn apply_to_stream(self, base: Settings) -> Result<Settings> {
        let memory_flags = [
            ("--rows-per-cycle", self.rows_per_cycle.is_some()),
            ("--read-latency", self.read_latency.is_some()),
            ("--burst-beats", self.burst_beats.is_some()),
            ("--control", self.control.is_some()),
        ];
        if let Some((flag, _)) = memory_flags.iter().find(|(_, is_set)| *is_set) {
            let message = format!(
                "{flag} does not apply to --input-format axi-stream, whose matcher has no memory \
                 bus or registers"
            );
            return Err(Error::InvalidArgument(message.into()));
        }
        Ok(self.apply_to(base))
    }

    pub fn apply_to_pages(self, base: Settings) -> Result<Settings> {
        if self.rows_per_cycle.is_some() {
            let message = "--rows-per-cycle does not apply to --input-format parquet";
            let help = "set --page-lanes for more or fewer values per cycle";
            return Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)));
        }
        Ok(self.apply_to(base))
    }

    pub fn apply_to(self, base: Settings) -> Settings {
        Settings {
            name: self.kernel_name.unwrap_or(base.name),
            bus_width: self.bus_width.unwrap_or(base.bus_width),
            rows_per_cycle: self.rows_per_cycle.unwrap_or(base.rows_per_cycle),
            max_luts: self.max_luts.unwrap_or(base.max_luts),
            read_latency: self.read_latency.unwrap_or(base.read_latency),
            burst_beats: self.burst_beats.unwrap_or(base.burst_beats),
            control: self.control.unwrap_or(base.control),
            ..Default::default()
        }
    }
}
