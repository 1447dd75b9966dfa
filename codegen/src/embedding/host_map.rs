//! The host-visible interface of a kernel: registers, status words and faults.

use fletchgen_runtime::kernel::{Fault, Register, Role, StatusWord};
use strum::VariantArray;

/// The registers above the control registers, and the status buffer. A stream matcher's is empty.
#[derive(Default)]
pub(crate) struct HostMap {
    pub registers: Vec<HostRegister>,
    /// The names of the words of the status buffer, in order.
    pub status_words: Vec<String>,
    pub faults: &'static [Fault],
}

pub(crate) struct HostRegister {
    pub name: String,
    pub offset: u32,
    pub bits: u32,
    pub description: &'static str,
    /// `None` unless the register is an argument.
    pub role: Option<Role>,
    /// The value after configuration.
    pub initial: u32,
}

impl HostMap {
    /// Creates a map whose status buffer has `extra_status_words` after the [`StatusWord`]s.
    pub fn new(
        registers: impl IntoIterator<Item = HostRegister>,
        extra_status_words: impl IntoIterator<Item = String>,
        faults: &'static [Fault],
    ) -> Self {
        let status_words = StatusWord::VARIANTS.iter().map(StatusWord::to_string);
        Self {
            registers: registers.into_iter().collect(),
            status_words: status_words.chain(extra_status_words).collect(),
            faults,
        }
    }
}

impl From<&Register> for HostRegister {
    fn from(&Register { ref name, offset, bits, role }: &Register) -> Self {
        let description = crate::render::get_description(&role);
        Self { name: name.clone(), offset, bits, description, role: Some(role), initial: 0 }
    }
}
