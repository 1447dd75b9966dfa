//! The AXI4-Lite master model. It performs one register access at a time, and checks the protocol.

use fastrand::Rng;
use fletchgen_runtime::Result;

use crate::bus::protocol_error;
use crate::pins::{Inputs, Outputs};

/// A register access in progress.
pub(crate) struct Transaction {
    is_write: bool,
    /// For the address and the write data channel: the cycles until valid is asserted, or `None`
    /// after the handshake.
    delays: [Option<u8>; 2],
    /// The number of cycles until ready is asserted on the response channel.
    response_delay: u8,
    response: Option<u32>,
}

impl Transaction {
    /// Starts a write of `value` at `offset`, or a read if `value` is `None`. With `stalls`, each
    /// channel is delayed by a random number of cycles.
    pub fn begin(
        pins: &mut Inputs,
        offset: u32,
        value: Option<u32>,
        stalls: Option<&mut Rng>,
    ) -> Self {
        (pins.s_axi_control_awaddr, pins.s_axi_control_araddr) = (offset, offset);
        (pins.s_axi_control_wdata, pins.s_axi_control_wstrb) = (value.unwrap_or(0), 0b1111);
        let [address, data, response] =
            stalls.map_or([0; 3], |rng| [3, 3, 8].map(|delay_limit| rng.u8(..delay_limit)));
        Self {
            is_write: value.is_some(),
            delays: [Some(address), value.map(|_| data)],
            response_delay: response,
            response: None,
        }
    }

    pub fn drive_pins(&self, pins: &mut Inputs) {
        let [address, data] = self.delays.map(|delay| delay == Some(0));
        pins.s_axi_control_awvalid = (address && self.is_write).into();
        pins.s_axi_control_arvalid = (address && !self.is_write).into();
        pins.s_axi_control_wvalid = data.into();
        pins.s_axi_control_bready = (self.response_delay == 0).into();
        pins.s_axi_control_rready = (self.response_delay == 0).into();
    }

    /// Processes the handshakes of one cycle. Returns the read data when the transaction completes.
    pub fn observe_cycle(&mut self, pins: &Outputs) -> Result<Option<u32>> {
        let (address_ready, response_valid, unexpected_valid, response_code) = match self.is_write {
            true => (
                pins.s_axi_control_awready,
                pins.s_axi_control_bvalid,
                pins.s_axi_control_rvalid,
                pins.s_axi_control_bresp,
            ),
            false => (
                pins.s_axi_control_arready,
                pins.s_axi_control_rvalid,
                pins.s_axi_control_bvalid,
                pins.s_axi_control_rresp,
            ),
        };
        let response = (response_valid == 1).then_some(pins.s_axi_control_rdata);
        if unexpected_valid == 1 || (response.is_some() && self.delays != [None, None]) {
            return Err(protocol_error("a register response arrived before its request"));
        }
        if self.response.is_some() && self.response != response {
            return Err(protocol_error("a register response changed before it was accepted"));
        }
        if response_code != 0 {
            return Err(protocol_error("a register access received an error response"));
        }
        for (delay, ready) in self.delays.iter_mut().zip([address_ready, pins.s_axi_control_wready])
        {
            *delay =
                delay.filter(|&delay| delay > 0 || ready == 0).map(|delay| delay.saturating_sub(1));
        }
        let accepted_response = response.filter(|_| self.response_delay == 0);
        (self.response, self.response_delay) = (response, self.response_delay.saturating_sub(1));
        Ok(accepted_response)
    }
}
