//! The kernel's ports as two flat structs, and the VHDL wrapper that connects a kernel to them.
//!
//! Each port occupies an integral number of 32-bit words, least significant first. Both simulators
//! exchange these words.

use std::fmt::Write;

use fletchgen_runtime::Result;
use fletchgen_runtime::kernel::Manifest;

/// The number of 32-bit words in a beat of the widest supported bus.
pub(crate) const BEAT_WORDS: usize = 16;

/// A clocked circuit.
pub(crate) trait Circuit: Send {
    /// Applies `inputs` for one cycle, and stores the outputs as sampled at the rising edge. The
    /// words are [`Inputs`] and [`Outputs`], each followed by the design's [`ProbeWords`].
    fn exchange_words(&mut self, inputs: &[u32], outputs: &mut [u32]) -> Result<()>;

    /// Runs one cycle of a design that has no probes.
    fn run_cycle(&mut self, inputs: &Inputs) -> Result<Outputs> {
        let mut outputs = [Outputs::default()];
        let inputs = bytemuck::cast_slice(std::slice::from_ref(inputs));
        self.exchange_words(inputs, bytemuck::cast_slice_mut(&mut outputs))?;
        Ok(outputs[0])
    }
}

pub(crate) const INPUT_WORDS: usize = size_of::<Inputs>() / size_of::<u32>();
pub(crate) const OUTPUT_WORDS: usize = size_of::<Outputs>() / size_of::<u32>();

/// The numbers of words of the ports `monitor_stalls` and `monitor_samples`, or zero if the top
/// level has no probes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ProbeWords {
    pub input_count: usize,
    pub output_count: usize,
}

impl ProbeWords {
    /// Returns the numbers of input words and of output words of the wrapper.
    pub fn count_wrapper_words(self) -> (usize, usize) {
        (INPUT_WORDS + self.input_count, OUTPUT_WORDS + self.output_count)
    }
}

/// The VHDL that connects the ports of a top level that are not AXI ports or probes.
#[derive(Default)]
pub(crate) struct WrapperExtension {
    pub declarations: String,
    /// Associations for the port map, each preceded by a comma.
    pub connections: String,
    pub statements: String,
}

#[derive(Clone, Copy)]
enum Width {
    Bit,
    Bits(u32),
    Data,
    Strobes,
}

struct Port {
    name: &'static str,
    width: Width,
    first_word_index: usize,
    /// The name of the valid signal that qualifies this port.
    valid: Option<&'static str>,
}

macro_rules! define_pins {
    ($record:ident { $($name:ident: $type:ty = $width:expr $(, when $valid:ident)?;)* }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        pub struct $record {
            $(pub $name: $type,)*
        }

        impl $record {
            const PORTS: &[Port] = &[$(Port {
                name: stringify!($name),
                width: $width,
                first_word_index: std::mem::offset_of!($record, $name) / size_of::<u32>(),
                valid: [$(Some(stringify!($valid)),)? None][0],
            },)*];
        }
    };
}

define_pins!(Inputs {
    aresetn: u32 = Width::Bit;
    s_axi_control_awvalid: u32 = Width::Bit;
    s_axi_control_awaddr: u32 = Width::Bits(12);
    s_axi_control_wvalid: u32 = Width::Bit;
    s_axi_control_wdata: u32 = Width::Bits(32);
    s_axi_control_wstrb: u32 = Width::Bits(4);
    s_axi_control_bready: u32 = Width::Bit;
    s_axi_control_arvalid: u32 = Width::Bit;
    s_axi_control_araddr: u32 = Width::Bits(12);
    s_axi_control_rready: u32 = Width::Bit;
    m_axi_arready: u32 = Width::Bit;
    m_axi_rvalid: u32 = Width::Bit;
    m_axi_rdata: [u32; BEAT_WORDS] = Width::Data;
    m_axi_rresp: u32 = Width::Bits(2);
    m_axi_rlast: u32 = Width::Bit;
    m_axi_awready: u32 = Width::Bit;
    m_axi_wready: u32 = Width::Bit;
    m_axi_bvalid: u32 = Width::Bit;
    m_axi_bresp: u32 = Width::Bits(2);
});

define_pins!(Outputs {
    s_axi_control_awready: u32 = Width::Bit;
    s_axi_control_wready: u32 = Width::Bit;
    s_axi_control_bvalid: u32 = Width::Bit;
    s_axi_control_bresp: u32 = Width::Bits(2), when s_axi_control_bvalid;
    s_axi_control_arready: u32 = Width::Bit;
    s_axi_control_rvalid: u32 = Width::Bit;
    s_axi_control_rdata: u32 = Width::Bits(32), when s_axi_control_rvalid;
    s_axi_control_rresp: u32 = Width::Bits(2), when s_axi_control_rvalid;
    m_axi_arvalid: u32 = Width::Bit;
    m_axi_araddr: [u32; 2] = Width::Bits(64), when m_axi_arvalid;
    m_axi_arlen: u32 = Width::Bits(8), when m_axi_arvalid;
    m_axi_arsize: u32 = Width::Bits(3), when m_axi_arvalid;
    m_axi_arburst: u32 = Width::Bits(2), when m_axi_arvalid;
    m_axi_rready: u32 = Width::Bit;
    m_axi_awvalid: u32 = Width::Bit;
    m_axi_awaddr: [u32; 2] = Width::Bits(64), when m_axi_awvalid;
    m_axi_awlen: u32 = Width::Bits(8), when m_axi_awvalid;
    m_axi_awsize: u32 = Width::Bits(3), when m_axi_awvalid;
    m_axi_awburst: u32 = Width::Bits(2), when m_axi_awvalid;
    m_axi_wvalid: u32 = Width::Bit;
    m_axi_wdata: [u32; BEAT_WORDS] = Width::Data, when m_axi_wvalid;
    m_axi_wstrb: [u32; 2] = Width::Strobes, when m_axi_wvalid;
    m_axi_wlast: u32 = Width::Bit, when m_axi_wvalid;
    m_axi_bready: u32 = Width::Bit;
});

impl Outputs {
    /// Returns the name of the port that contains the word at `word_index`.
    pub fn get_port_name(word_index: usize) -> &'static str {
        Self::PORTS
            .iter()
            .rfind(|port| port.first_word_index <= word_index)
            .map_or("", |port| port.name)
    }
}

/// The name of the entity that [`render_wrapper`] declares.
pub(crate) const WRAPPER_ENTITY: &str = "fletchgen_pins";

/// Returns the VHDL that maps the kernel's ports to [`Inputs`] and [`Outputs`]. A payload is forced
/// to zero unless it is valid, and a write data byte unless its strobe is set.
pub(crate) fn render_wrapper(
    manifest: &Manifest,
    probe_words: ProbeWords,
    extension: WrapperExtension,
) -> String {
    let format_range = |port: &Port| {
        let low = port.first_word_index as u32 * 32;
        let width = match port.width {
            Width::Bit => return format!("({low})"),
            Width::Bits(bit_count) => bit_count,
            Width::Data => manifest.bus_width,
            Width::Strobes => manifest.bus_width / 8,
        };
        format!("({} downto {low})", low + width - 1)
    };
    let WrapperExtension { declarations, mut connections, statements } = extension;
    let (input_word_count, output_word_count) = probe_words.count_wrapper_words();
    let mut gating = String::new();
    if probe_words != ProbeWords::default() {
        let [stalls, samples] =
            [(input_word_count, INPUT_WORDS), (output_word_count, OUTPUT_WORDS)]
                .map(|(end, start)| format!("({} downto {})", 32 * end - 1, 32 * start));
        let _ = write!(connections, ",\n      monitor_stalls => inputs{stalls}");
        let _ = write!(connections, ",\n      monitor_samples => raw_outputs{samples}");
        let _ = write!(gating, "\n    outputs{samples} <= raw_outputs{samples};");
    }
    for port in Inputs::PORTS {
        let _ = write!(connections, ",\n      {} => inputs{}", port.name, format_range(port));
    }
    for port in Outputs::PORTS {
        let range = format_range(port);
        let _ = write!(connections, ",\n      {} => raw_outputs{range}", port.name);
        let valid = Outputs::PORTS.iter().find(|candidate| Some(candidate.name) == port.valid);
        let gate = valid
            .map(|valid| format!(" and raw_outputs{}", format_range(valid)))
            .unwrap_or_default();
        let _ = write!(gating, "\n    outputs{range} <= raw_outputs{range}{gate};");
    }
    let to_bit_offset = |offset: usize| offset * 8;
    format!(
        include_str!("harness/pins.vhd.in"),
        wrapper = WRAPPER_ENTITY,
        top = manifest.top,
        input_bits = 32 * input_word_count,
        output_bits = 32 * output_word_count,
        declarations = declarations,
        statements = statements,
        connections = connections,
        gating = gating,
        last_lane = manifest.bus_width / 8 - 1,
        data = to_bit_offset(std::mem::offset_of!(Outputs, m_axi_wdata)),
        strobes = to_bit_offset(std::mem::offset_of!(Outputs, m_axi_wstrb)),
    )
}
