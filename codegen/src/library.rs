//! The VHDL library, which is copied into every kernel.

use crate::namespace::Namespace;

/// The name and the text of a design unit.
pub(crate) type Unit = (&'static str, &'static str);

/// Returns the text of the package `{prefix}_common_pkg`, for VHDL that is not part of a kernel.
pub fn render_common_package(prefix: &str) -> String {
    let (name, text) = COMMON[0];
    Namespace::with_prefix(prefix, [name]).qualify_source(text)
}

macro_rules! include_units {
    ($directory:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../templates/", $directory, "/", $name, ".vhd")))),*]
    };
}

/// Returns the name and text of each unit that a custom kernel includes, in compile order.
pub(crate) fn list_custom_kernel_units() -> impl Iterator<Item = &'static Unit> + Clone {
    COMMON.iter().chain(FIELDS)
}

/// Returns the name and text of each unit that a stream matcher includes, in compile order.
pub(crate) fn list_stream_units() -> impl Iterator<Item = &'static Unit> + Clone {
    COMMON.iter().take_while(|(name, _)| *name != "memory_pkg").chain(STREAM)
}

/// Returns the name and text of each unit that a Parquet kernel includes, in compile order.
pub(crate) fn list_parquet_units(is_loadable: bool) -> impl Iterator<Item = &'static Unit> + Clone {
    const ARROW_UNITS: [&str; 9] = [
        "string_pkg",
        "offset_locator",
        "start_decoder",
        "row_splitter",
        "string_reader",
        "validity_reader",
        "row_readout",
        "lane_picker",
        "result_encoder",
    ];
    let common_units = COMMON.iter().filter(|(name, _)| !ARROW_UNITS.contains(name));
    common_units.chain(if is_loadable { LOADABLE } else { &[] }).chain(PARQUET)
}

/// Returns the name and text of every unit. A unit may occur more than once.
pub(crate) fn list_all_units() -> impl Iterator<Item = &'static Unit> {
    [COMMON, FIELDS, LOADABLE, PARQUET, STREAM, MEMORY_TEST_BENCH, STREAM_TEST_BENCH]
        .into_iter()
        .flatten()
}

/// The name and text of each unit that a kernel with a memory bus includes, in compile order. A
/// stream matcher includes the units that precede `memory_pkg`.
pub(crate) const COMMON: &[Unit] = include_units![
    "library":
    "common_pkg",
    "bit_stream_pkg",
    "delay_line",
    "class_run",
    "prefix_counter",
    "bounded_run",
    "char_trie",
    "char_table",
    "state_loop",
    "stream_fifo",
    "memory_pkg",
    "string_pkg",
    "stream_packer",
    "burst_arbiter",
    "read_arbiter",
    "buffer_reader",
    "buffer_writer",
    "offset_locator",
    "start_decoder",
    "row_splitter",
    "string_reader",
    "validity_reader",
    "row_readout",
    "lane_picker",
    "result_encoder",
    "control_registers",
    "launch_control",
];

/// The units that only a stream matcher has.
const STREAM: &[Unit] =
    include_units!["stream": "axis_framer", "axis_readout", "axis_result_queue"];

/// The units of the test bench of a kernel with a memory bus, and of a stream matcher.
pub(crate) const MEMORY_TEST_BENCH: &[Unit] =
    include_units!["testbench": "tb_pkg", "tb_handshake", "tb_memory"];
pub(crate) const STREAM_TEST_BENCH: &[Unit] =
    include_units!["testbench": "tb_pkg", "tb_handshake", "tb_packets"];

/// The additional units of a loadable kernel.
pub(crate) const LOADABLE: &[Unit] = include_units![
    "loadable":
    "loadable_pkg",
    "loadable_cell",
    "loadable_bank",
    "loadable_matcher",
    "program_loader",
];

/// The additional units of a Parquet kernel.
const PARQUET: &[Unit] = include_units![
    "parquet":
    "page_pkg",
    "append_ram",
    "token_window",
    "snappy_decoder",
    "lz4_decoder",
    "token_parser",
    "copy_scheduler",
    "copy_engine",
    "decompressor",
    "page_checksum",
    "level_splitter",
    "length_parser",
    "utf8_checker",
    "value_readout",
    "page_lane",
    "page_unit",
    "page_dispatcher",
    "record_collector",
];

/// The additional units of a custom kernel.
const FIELDS: &[Unit] = include_units![
    "fields":
    "field_pkg",
    "field_control",
    "stream_source",
    "chunk_reader",
    "element_window",
    "value_reader",
    "offset_bounds",
    "length_queue",
    "length_reader",
    "size_reader",
    "packed_reader",
    "stream_sink",
    "value_writer",
    "bit_writer",
    "length_writer",
    "write_arbiter",
    "stream_profiler",
    "kernel_control",
];
