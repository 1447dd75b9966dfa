//! Inserts probes into the simulated copy of a custom kernel's top level, and decodes their samples.
//!
//! GHDL cannot synthesize external names, so the probes need ports. The files in the kernel
//! directory, from which hardware is built, are not modified. The edits rely only on the signal
//! `user_x` being connected to the kernel's port `x`, and they preserve the line numbers.

use fletchgen_runtime::kernel::{KernelStream, ListLength, StreamKind};

use crate::pins::ProbeWords;

pub(crate) const PACKAGE_SOURCE: &str = include_str!("../harness/monitor_pkg.vhd");
/// A probe has one word for `encode_stream_sample`, and one for a sum of list lengths.
pub(super) const WORDS_PER_PROBE: usize = 2;

/// The signals of a stream in one cycle, sampled at the kernel's ports.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sample {
    pub valid: bool,
    pub ready: bool,
    pub dvalid: bool,
    pub last: bool,
    /// One bit per [`Signal`], which is set if the signal is neither 0 nor 1.
    undefined_mask: u32,
    pub count: u32,
    /// Whether the elements differ from those of the previous cycle in which `valid` was set.
    pub is_payload_changed: bool,
    /// For an output stream of items, the sum of the lengths on the stream of their lists.
    pub length_sum: u32,
}

/// A control signal of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Signal {
    Valid,
    Ready,
    Dvalid,
    Last,
    Count,
}

impl Sample {
    pub fn decode(&[word, length_sum]: &[u32; WORDS_PER_PROBE]) -> Self {
        let get_bit = |index: u32| word >> index & 1 == 1;
        Self {
            valid: get_bit(0),
            ready: get_bit(1),
            dvalid: get_bit(2),
            last: get_bit(3),
            undefined_mask: word >> 4 & 0b1_1111,
            is_payload_changed: get_bit(9),
            count: word >> 16,
            length_sum,
        }
    }

    pub fn is_undefined(&self, signal: Signal) -> bool {
        self.undefined_mask >> signal as u32 & 1 == 1
    }

    pub fn is_transfer(&self) -> bool {
        self.valid && self.ready
    }

    pub fn is_blocked(&self) -> bool {
        self.valid && !self.ready
    }
}

/// Returns the number of words of the probes' ports. The inputs are one stall bit per stream. The
/// outputs are one probe per stream, and a last probe with `start` as valid and `done` as ready.
pub(super) fn count_words(stream_count: usize) -> ProbeWords {
    ProbeWords {
        input_count: stream_count.div_ceil(32),
        output_count: (stream_count + 1) * WORDS_PER_PROBE,
    }
}

/// Returns `top_level` with the ports `monitor_stalls` and `monitor_samples`, or `None` if the user
/// has edited one of the lines to change.
pub(crate) fn insert_probes(top_level: &str, streams: &[KernelStream]) -> Option<String> {
    let mut text = top_level.to_owned();
    let mut replace_first = |old: &str, new: String| {
        text.find(old).map(|start| text.replace_range(start..start + old.len(), &new))
    };
    let ProbeWords { input_count, output_count } = count_words(streams.len());
    let format_subtype = |bit_count: usize| format!("std_logic_vector({} downto 0)", bit_count - 1);

    let port = "aresetn : in    std_logic;";
    let (stalls, samples) = (format_subtype(32 * input_count), format_subtype(32 * output_count));
    replace_first(
        port,
        format!("{port} monitor_stalls : in {stalls}; monitor_samples : out {samples};"),
    )?;

    let mut declarations = String::new();
    let mut statements =
        "monitor : block is\n  use work.fletchgen_monitor_pkg.all;\nbegin\n".to_owned();
    for (index, stream) in streams.iter().enumerate() {
        let name = &stream.name;
        if stream.is_kernel_output() {
            for port in [format!("{name}_valid"), format!("{name}_ready")] {
                replace_first(
                    &format!(" {port} => user_{port}"),
                    format!(" {port} => monitor_{port}"),
                )?;
                declarations += &format!(" signal monitor_{port} : std_logic;");
            }
        }
        statements += &format_stream_probe(index, streams);
    }
    statements += &format!(
        "{} <= x\"00000000\" & encode_stream_sample(\"00\" & user_done & user_start, \"0\", false);\n",
        format_probe_slice(streams.len())
    );

    let (signal, end) = ("signal user_kcd_reset : std_logic;", "end architecture rtl;");
    replace_first(signal, format!("{signal}{declarations}"))?;
    // A field name in an earlier comment can contain the same text.
    text.insert_str(text.rfind(end)?, &format!("{statements}end block;\n"));
    Some(text)
}

fn format_stream_probe(index: usize, streams: &[KernelStream]) -> String {
    let stream @ KernelStream { name, .. } = &streams[index];
    let ([dvalid, last, count], slice) = (format_framing(stream), format_probe_slice(index));
    let format_sample = |prefix: &str, is_payload_changed: &str| {
        let levels = format!("{last} & {dvalid} & {prefix}_{name}_ready & {prefix}_{name}_valid");
        format!("encode_stream_sample({levels}, {count}, {is_payload_changed})")
    };
    if !stream.is_kernel_output() {
        return format!("{slice} <= x\"00000000\" & {};\n", format_sample("user", "false"));
    }

    // The leading bit makes the payload non-empty.
    let (mut payload, mut payload_msb) = ("\"0\"".to_owned(), "0".to_owned());
    for port in &stream.payload_ports {
        payload += &format!(" & {}", format_masked_port(stream, port));
        payload_msb += &format!(" + user_{port}'length");
    }
    let length_sum = match &stream.kind {
        StreamKind::Items { list_stream_index, length: ListLength::Port(port) } => {
            format!("sum_length_lanes({})", format_masked_port(&streams[*list_stream_index], port))
        }
        _ => "x\"00000000\"".into(),
    };
    let sample = format_sample("monitor", "payload /= previous_payload");
    format!(
        "probe_{index} : block is
  signal payload, previous_payload : std_ulogic_vector({payload_msb} downto 0);
begin
  user_{name}_valid <= monitor_{name}_valid and not monitor_stalls({index});
  monitor_{name}_ready <= user_{name}_ready and not monitor_stalls({index});
  payload <= {payload};
  previous_payload <= payload when rising_edge(aclk) and monitor_{name}_valid = '1';
  {slice} <= {length_sum} & {sample};
end block;
"
    )
}

/// Returns the VHDL expressions for the `dvalid`, `last` and `count` of `stream`.
fn format_framing(stream: &KernelStream) -> [String; 3] {
    let (format_signal, one) = (|suffix| format!("user_{}_{suffix}", stream.name), "\"1\"".into());
    match stream.kind {
        StreamKind::Command | StreamKind::Unlock => ["'1'".into(), "'0'".into(), one],
        StreamKind::Packed => [format_signal("ends.beat_done"), format_signal("ends.last"), one],
        StreamKind::Rows | StreamKind::Items { .. } => {
            let count = if stream.lane_count > 1 { format_signal("count") } else { one };
            [format_signal("dvalid"), format_signal("last"), count]
        }
    }
}

fn format_masked_port(stream: &KernelStream, port: &str) -> String {
    let [dvalid, _, count] = format_framing(stream);
    format!("mask_unused_lanes(user_{port}, {}, {dvalid}, {count})", stream.lane_count)
}

fn format_probe_slice(index: usize) -> String {
    let bit_count = 32 * WORDS_PER_PROBE;
    format!("monitor_samples({} downto {})", (index + 1) * bit_count - 1, index * bit_count)
}
