//! The languages in which a kernel is generated.

use fletchgen_runtime::{Diagnostic, Error, Result};

use crate::Kernel;

/// The hardware description language of a generated kernel.
///
/// ```no_run
/// use fletchgen::{Design, Hdl, Settings};
/// use fletchgen_runtime::{Pattern, Query, Subject};
///
/// let query = Query::any_of([Pattern::regex("timeout")], Subject::Text);
/// let kernel = Design::new(query, Settings::default())?.render();
/// Hdl::Verilog.convert_kernel(kernel)?.write("kernel".as_ref())?;
/// # Ok::<(), fletchgen::Error>(())
/// ```
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::EnumString,
    strum::Display,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Hdl {
    /// VHDL-2008.
    #[default]
    Vhdl,
    /// Verilog-2005 that GHDL synthesizes, in addition to the VHDL.
    Verilog,
}

impl Hdl {
    /// Returns `kernel` with its files in this language.
    ///
    /// # Errors
    ///
    /// Fails for Verilog if GHDL 5 is missing, or cannot synthesize the kernel's sources.
    pub fn convert_kernel(self, kernel: Kernel) -> Result<Kernel> {
        if self == Self::Vhdl {
            return Ok(kernel);
        }
        let netlist = fletchgen_sim::synthesize_netlist(kernel.manifest(), |source| {
            (kernel.get_display_path(source), kernel.file_contents(source))
        });
        let netlist = netlist.map_err(|cause| {
            let message = format!("cannot convert {} to Verilog", kernel.manifest().top);
            let help = match fletchgen_sim::tools::GHDL.require_installation() {
                Ok(_) => "make the sources synthesizable, or omit --hdl verilog",
                Err(_) => fletchgen_sim::tools::GHDL.remedy,
            };
            Error::Device(Diagnostic::new(message).with_source(cause.to_string()).with_help(help))
        })?;
        Ok(kernel.with_verilog(&netlist))
    }
}
