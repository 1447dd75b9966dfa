//! Ties off a custom kernel's external ports, to which a simulator has nothing to connect.

use std::collections::BTreeMap;

use fletchgen_runtime::custom::{BigInt, encode_integer};
use fletchgen_runtime::kernel::{Direction, ExternalPort};
use fletchgen_runtime::{Error, Result};

use crate::pins::WrapperExtension;

/// Connects each of `ports` in the wrapper. An input has its value in `constants`, if any.
/// Otherwise it completes a handshake immediately, or is zero if it is not part of one.
pub(crate) fn tie_off_ports(
    ports: &[ExternalPort],
    constants: &BTreeMap<String, BigInt>,
    wrapper: &mut WrapperExtension,
) -> Result<()> {
    let inputs = Vec::from_iter(ports.iter().filter(|port| port.mode == Direction::Read));
    let mut literals = BTreeMap::new();
    for (name, value) in constants {
        let port = inputs.iter().find(|port| port.name.eq_ignore_ascii_case(name));
        let port = port.ok_or_else(|| {
            let names = Vec::from_iter(inputs.iter().map(|port| &port.name));
            let message = format!("the kernel has no external input {name:?}; it has {names:?}");
            Error::InvalidArgument(message.into())
        })?;
        literals.insert(&port.name, format_literal(port, value)?);
    }

    for port @ ExternalPort { name, bits, .. } in ports {
        let range =
            if port.is_vector { format!("_vector({} downto 0)", bits - 1) } else { "".into() };
        wrapper.declarations += &format!("\n  signal {name} : std_logic{range};");
        wrapper.connections += &format!(",\n      {name} => {name}");
        if port.mode == Direction::Read {
            let value =
                literals.remove(name).unwrap_or_else(|| port.format_default_driver(ports, "clk"));
            wrapper.statements += &format!("\n  {name} <= {value};");
        }
    }
    Ok(())
}

/// Returns `value` as a VHDL literal of the type of `port`, in two's complement if it is negative.
fn format_literal(port: &ExternalPort, value: &BigInt) -> Result<String> {
    let ExternalPort { name, bits, .. } = port;
    let digits = encode_integer(value, *bits).ok_or_else(|| {
        let message = format!("{value} is out of range for the {bits}-bit port {name}");
        Error::InvalidArgument(message.into())
    })?;
    let quote = if port.is_vector { '"' } else { '\'' };
    Ok(format!("{quote}{digits:0width$b}{quote}", width = *bits as usize))
}
