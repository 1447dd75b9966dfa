//! Validates the user-supplied names that appear verbatim in generated VHDL.

use fletchgen_runtime::Diagnostic;

use crate::namespace::RESERVED_PREFIX;
use crate::{Error, library};

/// The reserved words of VHDL-2008, PSL and Verilog (for netlists), and the standard library names.
const RESERVED_WORDS: &str = "abs access after alias all always and architecture array assert assign assume \
    assume_guarantee attribute automatic begin block body buf buffer bus case casex casez cell cmos component config \
    configuration constant context cover deassign default defparam design disable disconnect downto edge else elsif end \
    entity event exit fairness file for force forever fork function generate generic genvar group guarded ieee if \
    impure in include inertial initial inout input instance integer is join label large library linkage literal loop \
    map medium mod module nand negedge new next nmos nor not null of on open or others out output package parameter \
    pmos port posedge postponed primitive procedure process property protected pure range real record reg register \
    reject release rem repeat report restrict restrict_guarantee return rol ror select sequence severity shared signal \
    signed sla sll small specify sra srl std strong subtype table task then time to tran transport tri type unaffected \
    units unsigned until use variable vmode vprop vunit wait wand when while wire with wor work xnor xor";

/// The standard types that every design unit uses.
const STANDARD_TYPES: &str =
    "std_logic std_ulogic std_logic_vector std_ulogic_vector natural positive boolean rising_edge";

pub(crate) fn is_reserved(name: &str) -> bool {
    let mut words = RESERVED_WORDS.split_whitespace().chain(STANDARD_TYPES.split_whitespace());
    words.any(|word| word.eq_ignore_ascii_case(name))
}

/// The reason why a name is rejected.
#[derive(Clone, Copy, Debug)]
pub(crate) enum NameError {
    InvalidSyntax,
    Reserved,
    UsedByLibrary,
    UsedByKernel,
}

impl NameError {
    /// Returns the error for `name`, which was to name an item of `kind`, such as a register.
    pub fn into_error(self, kind: &str, name: &str) -> Error {
        let reason = match self {
            Self::InvalidSyntax => {
                "a name must start with a letter, and have at most 64 letters and digits, \
                 optionally separated by single underscores"
            }
            Self::Reserved => "the name is a reserved word or a standard name in VHDL or Verilog",
            Self::UsedByLibrary => "the VHDL library uses that name",
            Self::UsedByKernel => "the kernel has that name already",
        };
        Error::InvalidArgument(Diagnostic::new(format!("{name:?} cannot name a {kind}: {reason}")))
    }
}

/// Checks that `name` is a valid identifier in both VHDL and Verilog.
pub(crate) fn check_identifier(name: &str) -> Result<(), NameError> {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if !name.starts_with(|first: char| first.is_ascii_alphabetic())
        || !name.split('_').all(is_word)
        || name.len() > 64
    {
        return Err(NameError::InvalidSyntax);
    }
    if is_reserved(name) { Err(NameError::Reserved) } else { Ok(()) }
}

/// Checks that `name` is an identifier that collides with no unit of the VHDL library.
pub(crate) fn check_kernel_name(name: &str) -> Result<(), NameError> {
    check_identifier(name)?;
    let lowercase_name = name.to_ascii_lowercase();
    let is_collision =
        |unit: &str| unit == lowercase_name || unit.strip_suffix("_pkg") == Some(&lowercase_name);
    if library::list_all_units().any(|(unit, _)| is_collision(unit))
        || lowercase_name.starts_with(RESERVED_PREFIX)
    {
        return Err(NameError::UsedByLibrary);
    }
    Ok(())
}
