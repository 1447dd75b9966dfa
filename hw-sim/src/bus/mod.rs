//! The AXI4 slave model. It transfers at most one read beat and one write beat per cycle, and
//! checks the protocol.

mod protocol;
mod stalls;

use std::collections::VecDeque;

use fletchgen_runtime::Result;

pub(crate) use self::protocol::protocol_error;
use self::protocol::{
    AddressRequest, WriteBeat, check_stable, decode_read_address, decode_write_address,
    decode_write_beat,
};
use self::stalls::StallGenerator;
use crate::memory::Memory;
use crate::pins::{BEAT_WORDS, Inputs, Outputs};
use crate::{InjectedFault, Options};

const SLVERR: u32 = 2;

struct Burst {
    address: u64,
    remaining_beat_count: u32,
    /// The earliest cycle in which the slave may respond.
    ready_cycle: u64,
}

pub(crate) struct Bus {
    beat_bytes: usize,
    latency: u64,
    max_outstanding_bursts: usize,
    stalls: Option<StallGenerator>,
    pub injected_fault: Option<InjectedFault>,
    cycle: u64,
    read_beat_count: u64,
    write_burst_count: u64,
    reads: VecDeque<Burst>,
    writes: VecDeque<Burst>,
    write_beats: VecDeque<WriteBeat>,
    /// The pending write responses: the earliest cycle of each, and its `BRESP` code.
    responses: VecDeque<(u64, u32)>,
    /// The pin values in the previous cycle.
    previous: (Inputs, Outputs),
}

impl Bus {
    pub fn new(beat_bytes: usize, options: &Options) -> Self {
        Self {
            beat_bytes,
            latency: options.latency.into(),
            max_outstanding_bursts: options.max_outstanding_bursts,
            stalls: options.stall_seed.map(StallGenerator::with_seed),
            injected_fault: None,
            cycle: 0,
            read_beat_count: 0,
            write_burst_count: 0,
            reads: VecDeque::new(),
            writes: VecDeque::new(),
            write_beats: VecDeque::new(),
            responses: VecDeque::new(),
            previous: Default::default(),
        }
    }

    /// Discards all outstanding bursts, as a slave does on reset.
    pub fn reset(&mut self) {
        self.reads.clear();
        self.writes.clear();
        self.write_beats.clear();
        self.responses.clear();
        self.previous = Default::default();
        self.begin_launch(None);
    }

    pub fn begin_launch(&mut self, injected_fault: Option<InjectedFault>) {
        (self.injected_fault, self.cycle, self.read_beat_count, self.write_burst_count) =
            (injected_fault, 0, 0, 0);
    }

    pub fn is_idle(&self) -> bool {
        self.reads.is_empty()
            && self.writes.is_empty()
            && self.write_beats.is_empty()
            && self.responses.is_empty()
    }

    /// Drives the slave's pins for the next cycle. A valid beat or response stays stable until it
    /// is accepted.
    pub fn drive_pins(&mut self, pins: &mut Inputs, memory: &Memory) -> Result<()> {
        let [allow_ar, allow_r, allow_aw, allow_w, allow_b] =
            match (&mut self.stalls, self.injected_fault) {
                (_, Some(InjectedFault::Hang(start_cycle))) if self.cycle >= start_cycle => {
                    [false; 5]
                }
                (Some(stalls), _) => stalls.sample_enabled_channels(),
                (None, _) => [true; 5],
            };
        pins.m_axi_arready = (allow_ar && self.reads.len() < self.max_outstanding_bursts).into();
        pins.m_axi_awready = (allow_aw && self.writes.len() < self.max_outstanding_bursts).into();
        pins.m_axi_wready = allow_w.into();

        let (previous_inputs, previous_outputs) = &self.previous;
        if previous_inputs.m_axi_rvalid <= previous_outputs.m_axi_rready {
            let burst =
                self.reads.front().filter(|burst| allow_r && burst.ready_cycle <= self.cycle);
            pins.m_axi_rvalid = burst.is_some().into();
            if let Some(burst) = burst {
                memory.read(
                    burst.address,
                    &mut bytemuck::bytes_of_mut(&mut pins.m_axi_rdata)[..self.beat_bytes],
                )?;
                pins.m_axi_rlast = (burst.remaining_beat_count == 1).into();
                pins.m_axi_rresp = 0;
                if self.injected_fault == Some(InjectedFault::ReadError(self.read_beat_count)) {
                    (pins.m_axi_rresp, pins.m_axi_rdata) = (SLVERR, [0xDEAD_BEEF; BEAT_WORDS]);
                }
            }
        }
        if previous_inputs.m_axi_bvalid <= previous_outputs.m_axi_bready {
            let response = self
                .responses
                .front()
                .filter(|(ready_cycle, _)| allow_b && *ready_cycle <= self.cycle);
            (pins.m_axi_bvalid, pins.m_axi_bresp) = response.map_or((0, 0), |&(_, code)| (1, code));
        }
        Ok(())
    }

    /// Checks the pins of one cycle and processes its handshakes.
    pub fn observe_cycle(
        &mut self,
        inputs: &Inputs,
        outputs: &Outputs,
        memory: &mut Memory,
    ) -> Result<()> {
        check_stable(&self.previous, outputs)?;
        if inputs.m_axi_rvalid & outputs.m_axi_rready == 1 {
            self.read_beat_count += 1;
            self.advance_burst(Channel::Read);
        }
        if inputs.m_axi_bvalid & outputs.m_axi_bready == 1 {
            self.responses.pop_front();
        }
        if outputs.m_axi_arvalid & inputs.m_axi_arready == 1 {
            self.reads.push_back(self.accept_burst(decode_read_address(outputs))?);
        }
        if outputs.m_axi_awvalid & inputs.m_axi_awready == 1 {
            self.writes.push_back(self.accept_burst(decode_write_address(outputs))?);
        }
        if outputs.m_axi_wvalid & inputs.m_axi_wready == 1 {
            self.write_beats.push_back(decode_write_beat(outputs));
        }
        self.commit_writes(memory)?;
        self.previous = (*inputs, *outputs);
        self.cycle += 1;
        Ok(())
    }

    fn commit_writes(&mut self, memory: &mut Memory) -> Result<()> {
        while let (Some(burst), Some(&beat)) = (self.writes.front(), self.write_beats.front()) {
            if beat.last != (burst.remaining_beat_count == 1) {
                return Err(protocol_error(
                    "WLAST must be asserted on exactly the last beat of a burst",
                ));
            }
            let is_failing =
                self.injected_fault == Some(InjectedFault::WriteError(self.write_burst_count));
            if !is_failing {
                memory.write(
                    burst.address,
                    &bytemuck::bytes_of(&beat.data)[..self.beat_bytes],
                    beat.strobes,
                )?;
            }
            if beat.last {
                self.responses
                    .push_back((self.cycle + self.latency, if is_failing { SLVERR } else { 0 }));
                self.write_burst_count += 1;
            }
            self.write_beats.pop_front();
            self.advance_burst(Channel::Write);
        }
        Ok(())
    }

    fn advance_burst(&mut self, channel: Channel) {
        let bursts = match channel {
            Channel::Read => &mut self.reads,
            Channel::Write => &mut self.writes,
        };
        bursts.pop_front_if(|burst| {
            burst.address += self.beat_bytes as u64;
            burst.remaining_beat_count -= 1;
            burst.remaining_beat_count == 0
        });
    }

    fn accept_burst(&self, request: AddressRequest) -> Result<Burst> {
        request.check_burst(self.beat_bytes as u64)?;
        Ok(Burst {
            address: request.address,
            remaining_beat_count: request.length + 1,
            ready_cycle: self.cycle + self.latency,
        })
    }
}

enum Channel {
    Read,
    Write,
}

#[cfg(test)]
mod tests {
    use fletchgen_runtime::device::Access;

    use super::protocol::INCR;
    use super::*;

    /// Drives the bus with the outputs from `create_cycles`, and returns the first error message or
    /// "none".
    fn get_first_error(
        create_cycles: impl FnOnce(u64, u64) -> Vec<Outputs>,
        injected_fault: Option<InjectedFault>,
    ) -> String {
        let mut memory = Memory::new(1 << 20, 0);
        let [input, output] =
            [Access::Read, Access::Write].map(|access| memory.allocate(100, 1, access).unwrap().0);
        let mut bus = Bus::new(64, &Options { latency: 1, ..Options::default() });
        bus.begin_launch(injected_fault);
        let mut inputs = Inputs::default();
        let idle = Outputs { m_axi_rready: 1, ..Outputs::default() };
        let result =
            create_cycles(input, output).iter().chain(&[idle; 5]).try_for_each(|outputs| {
                bus.drive_pins(&mut inputs, &memory)?;
                bus.observe_cycle(&inputs, outputs, &mut memory)
            });
        result.map_or_else(|error| error.to_string(), |()| "none".into())
    }

    fn create_read_request(address: u64, beat_count: u32) -> Outputs {
        let m_axi_araddr = bytemuck::cast(address);
        Outputs {
            m_axi_arvalid: 1,
            m_axi_araddr,
            m_axi_arlen: beat_count - 1,
            m_axi_arsize: 6,
            m_axi_arburst: INCR,
            ..Outputs::default()
        }
    }

    fn create_write_request(address: u64, strobes: u64) -> Outputs {
        let (m_axi_awaddr, m_axi_wstrb) = (bytemuck::cast(address), bytemuck::cast(strobes));
        let burst = Outputs {
            m_axi_awvalid: 1,
            m_axi_awaddr,
            m_axi_awsize: 6,
            m_axi_awburst: INCR,
            ..Outputs::default()
        };
        Outputs { m_axi_wvalid: 1, m_axi_wstrb, m_axi_wlast: 1, ..burst }
    }

    #[test]
    fn out_of_bounds_accesses_are_rejected() {
        assert_eq!(
            get_first_error(
                |input, output| vec![
                    create_read_request(input, 2),
                    create_write_request(output + 64, (1 << 36) - 1)
                ],
                None
            ),
            "none"
        );
        assert!(
            get_first_error(|input, _| vec![create_read_request(input, 3)], None)
                .contains("outside its input")
        );
        assert!(
            get_first_error(|_, output| vec![create_read_request(output, 1)], None)
                .contains("outside its input")
        );
        assert!(
            get_first_error(|_, output| vec![create_write_request(output + 64, 1 << 36)], None)
                .contains("outside its output")
        );
        assert!(
            get_first_error(|input, _| vec![create_write_request(input, 1)], None)
                .contains("outside its output")
        );
    }

    #[test]
    fn axi_protocol_violations_are_reported() {
        assert!(
            get_first_error(|_, _| vec![create_read_request(4096 - 64, 2)], None).contains("4 KiB")
        );
        assert!(
            get_first_error(|input, _| vec![create_read_request(input + 4, 1)], None)
                .contains("aligned")
        );
        assert!(
            get_first_error(
                |_, output| vec![Outputs { m_axi_wlast: 0, ..create_write_request(output, 1) }],
                None
            )
            .contains("WLAST")
        );
        let hang = Some(InjectedFault::Hang(0));
        assert!(
            get_first_error(
                |input, _| vec![create_read_request(input, 1), create_read_request(input, 2)],
                hang
            )
            .contains("read address changed")
        );
        assert!(
            get_first_error(
                |_, output| vec![create_write_request(output, 1), create_write_request(output, 2)],
                hang
            )
            .contains("write data changed")
        );
    }
}
