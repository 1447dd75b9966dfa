//! The transfers that an AXI4 master drives, and the rules that they must satisfy.

use fletchgen_runtime::{Error, Result};

use crate::device_error;
use crate::pins::{BEAT_WORDS, Inputs, Outputs};

pub(super) const INCR: u32 = 1;
const PAGE_BYTES: u64 = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct WriteBeat {
    pub data: [u32; BEAT_WORDS],
    pub strobes: u64,
    pub last: bool,
}

#[derive(PartialEq)]
pub(super) struct AddressRequest {
    valid: u32,
    pub address: u64,
    /// The beat count minus 1.
    pub length: u32,
    size: u32,
    burst_type: u32,
}

impl AddressRequest {
    /// Checks the type, the alignment and the extent of the burst, on a bus of `beat_bytes` bytes.
    pub fn check_burst(&self, beat_bytes: u64) -> Result<()> {
        let &Self { address, length, size, burst_type, .. } = self;
        if burst_type != INCR || 1 << size != beat_bytes || address % beat_bytes != 0 {
            return Err(protocol_error(
                "a burst must be aligned, of type INCR, and of full bus width",
            ));
        }
        if address % PAGE_BYTES + u64::from(length + 1) * beat_bytes > PAGE_BYTES {
            return Err(protocol_error("a burst crosses a 4 KiB boundary"));
        }
        Ok(())
    }
}

pub(super) fn decode_read_address(pins: &Outputs) -> AddressRequest {
    let &Outputs {
        m_axi_arvalid: valid,
        m_axi_arlen: length,
        m_axi_arsize: size,
        m_axi_arburst: burst_type,
        ..
    } = pins;
    AddressRequest { valid, address: bytemuck::cast(pins.m_axi_araddr), length, size, burst_type }
}

pub(super) fn decode_write_address(pins: &Outputs) -> AddressRequest {
    let &Outputs {
        m_axi_awvalid: valid,
        m_axi_awlen: length,
        m_axi_awsize: size,
        m_axi_awburst: burst_type,
        ..
    } = pins;
    AddressRequest { valid, address: bytemuck::cast(pins.m_axi_awaddr), length, size, burst_type }
}

pub(super) fn decode_write_beat(pins: &Outputs) -> WriteBeat {
    WriteBeat {
        data: pins.m_axi_wdata,
        strobes: bytemuck::cast(pins.m_axi_wstrb),
        last: pins.m_axi_wlast == 1,
    }
}

/// Checks that `outputs` repeats each transfer that was not accepted in the `previous` cycle.
pub(super) fn check_stable(previous: &(Inputs, Outputs), outputs: &Outputs) -> Result<()> {
    let (previous_inputs, previous_outputs) = previous;
    if previous_outputs.m_axi_arvalid > previous_inputs.m_axi_arready
        && decode_read_address(previous_outputs) != decode_read_address(outputs)
    {
        return Err(protocol_error("the read address changed before it was accepted"));
    }
    if previous_outputs.m_axi_awvalid > previous_inputs.m_axi_awready
        && decode_write_address(previous_outputs) != decode_write_address(outputs)
    {
        return Err(protocol_error("the write address changed before it was accepted"));
    }
    if previous_outputs.m_axi_wvalid > previous_inputs.m_axi_wready
        && (outputs.m_axi_wvalid == 0
            || decode_write_beat(previous_outputs) != decode_write_beat(outputs))
    {
        return Err(protocol_error("the write data changed before it was accepted"));
    }
    Ok(())
}

pub(crate) fn protocol_error(rule: &str) -> Error {
    device_error(format_args!("the kernel violated the AXI protocol: {rule}"))
}
