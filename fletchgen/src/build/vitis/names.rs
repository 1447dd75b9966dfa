//! Rejects the names that the IP packager, the linker or the xclbin format cannot represent.

use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::{Bitstream, Manifest};

use super::MEMORY_PORT;
use crate::{Error, Result};

/// An xclbin stores `KERNEL:UNIT` and a terminating NUL in 64 bytes.
const MAX_UNIT_NAME_LENGTH: usize = 63;

/// The registers of `ap_ctrl_hs`, and the fields of its `CTRL` register.
const CONTROL_REGISTERS: &str =
    "CTRL GIER IP_IER IP_ISR ap_start ap_done ap_idle ap_ready ap_continue ap_return auto_restart";

/// The linker's connectivity options look up ports and arguments in one namespace.
const PORTS: [&str; 5] = ["ap_clk", "ap_rst_n", "interrupt", "s_axi_control", MEMORY_PORT];

/// The keywords of C and C++, and the OpenCL C types of the arguments in `kernel.xml`. Vitis
/// describes a kernel as a C function whose parameters are the arguments.
const C_KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch \
    char char16_t char32_t class compl const const_cast constexpr continue decltype default delete \
    do double dynamic_cast else enum explicit export extern false float for friend goto if inline \
    int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected \
    public register reinterpret_cast restrict return short signed sizeof static static_assert \
    static_cast struct switch template this thread_local throw true try typedef typeid typename \
    uint ulong union unsigned using virtual void volatile wchar_t while xor xor_eq";

/// Checks the names of the registers that become kernel arguments.
pub(super) fn check_argument_names(manifest: &Manifest) -> Result<()> {
    manifest.registers.iter().try_for_each(|register| {
        let name = &register.name;
        let Some(usage) = find_reserved_usage(name) else { return Ok(()) };
        let message =
            format!("the register {name:?} cannot be a Vitis kernel argument: its name is {usage}");
        let help = "rename the register, and generate the kernel again";
        Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)))
    })
}

fn find_reserved_usage(name: &str) -> Option<&'static str> {
    let is_same_name = |reserved_name: &str| reserved_name.eq_ignore_ascii_case(name);
    if CONTROL_REGISTERS.split_whitespace().any(is_same_name) {
        Some("reserved for XRT's control registers")
    } else if PORTS.into_iter().any(is_same_name) {
        Some("reserved for a port of the packaged kernel")
    } else {
        let is_keyword = C_KEYWORDS.split_whitespace().any(|keyword| keyword == name);
        is_keyword.then_some("a keyword or a type in C or C++")
    }
}

pub(super) fn check_unit_names(bitstream: &Bitstream) -> Result<()> {
    let names = bitstream.unit_names().map(|unit_name| format!("{}:{unit_name}", bitstream.kernel));
    let Some(name) = names.last().filter(|name| name.len() > MAX_UNIT_NAME_LENGTH) else {
        return Ok(());
    };
    let message = format!(
        "the compute unit name {name} exceeds the xclbin maximum of {MAX_UNIT_NAME_LENGTH} \
         characters"
    );
    let help = "generate the kernel with a shorter --kernel-name";
    Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)))
}
