//! A custom kernel's register map: Fletcher's registers in Fletcher's order, then the runtime's.

use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::custom::BigUint;
use fletchgen_runtime::kernel::{
    BufferKind, Counter, CustomRegister, Direction, IgnoredBuffer, Interface, NodeKind, Register,
    Role, StatusEntry, Tree,
};
use strum::VariantArray;

use super::names::{NameScope, sanitize_name};
use super::wiring::Wiring;
use crate::render::get_description;
use crate::{Error, Result};

/// The control port has 12 address bits.
const END_OFFSET: u32 = 0x1000;
const MAX_REGISTER_BITS: u32 = 4096;
/// The reset value of a buffer's size register.
const DEFAULT_BUFFER_SIZE: u32 = i32::MAX as u32;

pub(super) struct RegisterMap {
    pub entries: Vec<Entry>,
    names: NameScope,
}

pub(super) struct Entry {
    pub name: String,
    pub offset: u32,
    pub bits: u32,
    pub usage: Usage,
    pub initial: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    Argument(Role),
    Status(StatusEntry),
    /// The address of Fletcher's strobe that clears the counters. It is unused here.
    Unused,
    /// The address of a buffer of an ignored field.
    IgnoredBuffer,
}

/// Parses a register in the syntax of Fletcher's `--regs`.
pub(super) fn parse_register(text: &str) -> Result<CustomRegister> {
    let tokens: Vec<_> = text.split(':').map(str::trim).collect();
    let parse_tokens = || {
        let (mode, initial) = match tokens[..] {
            ["c", _, _] => (Direction::Read, BigUint::ZERO),
            ["c", _, _, initial] => (Direction::Read, crate::parse_integer(initial)?.to_biguint()?),
            ["s", _, _] | ["s", _, _, _] => (Direction::Write, BigUint::ZERO),
            _ => return None,
        };
        let bits = tokens[1].parse().ok().filter(|bits| (1..=MAX_REGISTER_BITS).contains(bits))?;
        let register =
            CustomRegister { name: tokens[2].into(), mode, bits, initial: initial.to_u32_digits() };
        (initial.bits() <= bits.into()).then_some(register)
    };
    parse_tokens().ok_or_else(|| {
        let help = format!(
            "write c:BITS:NAME or c:BITS:NAME:0xINITIAL for a control register, or s:BITS:NAME \
             for a status register; BITS is at most {MAX_REGISTER_BITS}, and INITIAL has at most BITS bits"
        );
        Error::InvalidArgument(Diagnostic::new(format!("{text:?} is not a register")).with_help(help))
    })
}

impl RegisterMap {
    pub fn new(interface: &Interface, tree: &Tree, wiring: &Wiring) -> Result<Self> {
        let mut map = Self { entries: Vec::new(), names: NameScope::default() };
        // With the suffix `_bits`, these names are declared by the library or the templates.
        map.names.allocate(
            "",
            &["fault", "unit", "get_unit", "stop", "status", "token", "profile_enable"],
        );

        for (index, batch) in wiring.batch_names.iter().enumerate() {
            map.add_register(
                format!("{batch}_firstidx"),
                Usage::Argument(Role::FirstIndex(index)),
                0,
            );
            map.add_register(
                format!("{batch}_lastidx"),
                Usage::Argument(Role::LastIndex(index)),
                0,
            );
        }
        let list_nodes = || tree.nodes().iter().zip(&wiring.node_names).enumerate();
        let list_buffers = || {
            list_nodes().flat_map(|(index, (node, name))| {
                node.buffers().map(move |kind| (index, kind, format!("{name}_{kind}")))
            })
        };
        let mut ignored_buffers = interface.ignored_buffers.iter().peekable();
        for (index, kind, name) in list_buffers() {
            while let Some(buffer) = ignored_buffers.next_if(|next| next.next_node_index <= index) {
                map.add_ignored_buffer(buffer);
            }
            let create_role =
                if tree[index].mode == Direction::Read { Role::Input } else { Role::Output };
            map.add_register(name, Usage::Argument(create_role(index, kind)), 0);
        }
        ignored_buffers.for_each(|buffer| map.add_ignored_buffer(buffer));
        map.add_custom_registers(&interface.registers);
        map.add_counters(interface);

        map.add_reserved("status".into(), Usage::Argument(Role::Status), 0);
        map.add_reserved("token".into(), Usage::Argument(Role::Token), 0);
        for (index, kind, name) in list_buffers() {
            map.add_register(
                format!("{name}_size"),
                Usage::Argument(Role::Size(index, kind)),
                DEFAULT_BUFFER_SIZE,
            );
        }
        for (index, (node, name)) in list_nodes() {
            if (node.kind, node.mode) == (NodeKind::Dictionary, Direction::Read) {
                map.add_register(
                    format!("{name}_lastidx"),
                    Usage::Argument(Role::DictionarySize(index)),
                    0,
                );
            }
        }

        if map.end_offset() > END_OFFSET {
            let message = format!(
                "the kernel needs {} words of registers, which exceeds the maximum of {}",
                map.word_count(),
                (END_OFFSET - Register::FIRST_OFFSET) / 4
            );
            let help =
                "a buffer uses 3 words and a profiled stream 6; fletcher_ignore excludes a field";
            return Err(Error::LimitExceeded(Diagnostic::new(message).with_help(help)));
        }
        Ok(map)
    }

    fn add_ignored_buffer(&mut self, buffer: &IgnoredBuffer) {
        let name = format!("ignored_{}_{}", sanitize_name(&buffer.path, "field"), buffer.kind);
        self.add_register(name, Usage::IgnoredBuffer, 0);
    }

    fn add_custom_registers(&mut self, registers: &[CustomRegister]) {
        for (index, register) in registers.iter().enumerate() {
            for word_index in 0..register.word_count() {
                let name = match register.word_count() {
                    1 => register.name.clone(),
                    _ => format!("{}_{word_index}", register.name),
                };
                let usage = match register.mode {
                    Direction::Read => Usage::Argument(Role::Custom(index, word_index)),
                    Direction::Write => Usage::Status(StatusEntry::Register(index, word_index)),
                };
                self.add_register(
                    name,
                    usage,
                    register.initial.get(word_index).copied().unwrap_or(0),
                );
            }
        }
    }

    fn add_counters(&mut self, interface: &Interface) {
        self.add_reserved("profile_enable".into(), Usage::Argument(Role::ProfileEnable), 1);
        self.add_register("profile_clear".into(), Usage::Unused, 0);
        for (index, stream) in interface.profiled.iter().enumerate() {
            for &counter in Counter::VARIANTS {
                let name = format!("profile_{}_{counter}", stream.name);
                self.add_register(name, Usage::Status(StatusEntry::Counter(index, counter)), 0);
            }
        }
    }

    fn add_register(&mut self, name: String, usage: Usage, initial: u32) {
        let name = self.names.allocate(&name, &[""]);
        self.add_reserved(name, usage, initial);
    }

    /// Appends a register whose `name` is already allocated in `self.names`.
    fn add_reserved(&mut self, name: String, usage: Usage, initial: u32) {
        let bits = match usage {
            Usage::Argument(role) if role.is_buffer() => 64,
            Usage::IgnoredBuffer => 64,
            _ => 32,
        };
        self.entries.push(Entry { name, offset: self.end_offset(), bits, usage, initial });
    }

    fn end_offset(&self) -> u32 {
        self.entries.last().map_or(Register::FIRST_OFFSET, |last| last.offset + last.bits / 8)
    }

    pub fn word_count(&self) -> u32 {
        (self.end_offset() - Register::FIRST_OFFSET) / 4
    }

    /// Returns the registers that the host writes.
    pub fn list_arguments(&self) -> Vec<Register> {
        let arguments =
            self.entries.iter().filter_map(|&Entry { ref name, offset, bits, usage, .. }| {
                match usage {
                    Usage::Argument(role) => {
                        Some(Register { name: name.clone(), offset, bits, role })
                    }
                    _ => None,
                }
            });
        arguments.collect()
    }

    /// Returns a bit string with one bit per word, which is set if the kernel drives the read
    /// value.
    pub fn format_readback_mask(&self) -> String {
        let to_bit = |entry: &Entry| if let Usage::Status(_) = entry.usage { "1" } else { "0" };
        self.entries.iter().map(|entry| to_bit(entry).repeat(entry.bits as usize / 32)).collect()
    }

    pub fn find_entry(&self, usages: &[Usage]) -> &Entry {
        let entry = self.entries.iter().find(|entry| usages.contains(&entry.usage));
        entry.expect("the map has a register for each usage")
    }

    /// Returns the VHDL expression for the value of the argument that has one of `roles`.
    pub fn format_argument(&self, roles: &[Role]) -> String {
        let usages: Vec<_> = roles.iter().copied().map(Usage::Argument).collect();
        format!("arguments({}_bits)", self.find_entry(&usages).name)
    }

    /// Returns the VHDL expression for a buffer's address and size.
    pub fn format_buffer(&self, node_index: usize, kind: BufferKind) -> String {
        let address =
            self.format_argument(&[Role::Input(node_index, kind), Role::Output(node_index, kind)]);
        format!("to_buffer({address}, {})", self.format_argument(&[Role::Size(node_index, kind)]))
    }
}

impl Entry {
    pub fn description(&self) -> &'static str {
        match self.usage {
            Usage::Argument(role) => get_description(&role),
            Usage::Status(status_entry) => describe_status_entry(status_entry),
            Usage::Unused => "No effect, because each start clears the counters.",
            Usage::IgnoredBuffer => "No effect: the address of a buffer of an ignored field.",
        }
    }
}

pub(super) fn describe_status_entry(status_entry: StatusEntry) -> &'static str {
    match status_entry {
        StatusEntry::Result(_) => "A word of the kernel's result.",
        StatusEntry::Register(..) => "A word of a status register.",
        StatusEntry::Written(_) => {
            "The number of elements that the kernel sent to this stream, including any that overflowed the buffer."
        }
        StatusEntry::Counter(_, counter) => get_description(&counter),
    }
}
