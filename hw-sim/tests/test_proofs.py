"""Formal proofs of the VHDL library. docs/verification.md lists their properties."""

import os

import prover
import pytest
from prover import Model

REDUCED_SIZES = {"burst_beats": 4, "address_bits": 8, "index_bits": 8}


def make_buffer_generics(lane_count, fifo_beats, bus_bits=16):
    return {
        "bus_bits": bus_bits,
        "element_bits": 8,
        "lane_count": lane_count,
        "fifo_beats": fifo_beats,
    }


def make_lemma_model(block, lane_count, generics=None, **sizes):
    return Model(
        block,
        make_buffer_generics(lane_count, 8, bus_bits=32) | (generics or {}),
        REDUCED_SIZES | sizes,
        with_lemmas=True,
    )


PROOFS = {
    "stream_fifo": Model("stream_fifo", {"width": 2, "depth": 4, "slack": 0}),
    "stream_fifo_with_slack": Model("stream_fifo", {"width": 2, "depth": 4, "slack": 1}),
    "stream_packer": Model("stream_packer", {"element_bits": 1, "in_lanes": 2, "out_lanes": 4}),
    "stream_packer_with_equal_widths": Model(
        "stream_packer", {"element_bits": 1, "in_lanes": 4, "out_lanes": 4}
    ),
    "stream_packer_at_full_rate": Model(
        "stream_packer", {"element_bits": 1, "in_lanes": 4, "out_lanes": 4, "full_rate": True}
    ),
    "read_arbiter": Model("read_arbiter", {"port_count": 2, "bus_bits": 1, "most_bursts": 4}),
    "read_arbiter_with_five_ports": Model(
        "read_arbiter", {"port_count": 5, "bus_bits": 1, "most_bursts": 4}
    ),
    "fletcher_registers": Model("control_registers", {"argument_words": 2, "xrt_control": False}),
    "xrt_registers": Model("control_registers", {"argument_words": 2, "xrt_control": True}),
    "launch_control": Model(
        "launch_control", {"lane_count": 2, "fault_count": 2, "status_words": 3}
    ),
    "result_encoder": Model("result_encoder", {"output_count": 1, "lane_count": 4}),
    "row_splitter": Model("row_splitter", {"lane_count": 2, "beat_bytes": 4}),
    "page_dispatcher": Model("page_dispatcher", {"lane_count": 3}),
    "record_collector": Model("record_collector", {"lane_count": 2}),
    "token_parser": Model("token_parser", {}),
    "length_parser": Model("length_parser", {}),
    "copy_scheduler": Model("copy_scheduler", {"queue_depth": 8}),
    "buffer_reader": Model("buffer_reader", make_buffer_generics(1, 32)),
    "buffer_reader_by_element": make_lemma_model("buffer_reader", 1),
    "buffer_reader_by_lanes": make_lemma_model("buffer_reader", 2),
    "buffer_writer": Model(
        "buffer_writer",
        make_buffer_generics(2, 32),
        assertions="w.* aw.aligned one_unlock_* ready_after_* ready_only_while_open failure_reported",
    ),
    "buffer_writer_by_element": make_lemma_model(
        "buffer_writer", 1, {"most_bursts": 8}, bus_bursts=8
    ),
    "buffer_writer_by_lanes": make_lemma_model(
        "buffer_writer", 2, {"most_bursts": 8}, bus_bursts=8
    ),
}

# The proofs that take more than half a minute, and one that repeats another with a single lane.
SLOW_PROOFS = {
    "token_parser",
    "copy_scheduler",
    "read_arbiter_with_five_ports",
    "buffer_reader_by_element",
    "buffer_writer_by_element",
    "buffer_writer_by_lanes",
}
SLOW_MARK = pytest.mark.skipif(not os.environ.get("FLETCHGEN_LONG"), reason="slow: make test-long")
CASES = [
    pytest.param(model, id=name, marks=[SLOW_MARK] if name in SLOW_PROOFS else [])
    for name, model in PROOFS.items()
]


@pytest.mark.parametrize("model", CASES)
def test_assertions_are_proved_and_covers_are_reached(tmp_path, model):
    prover.build_model(tmp_path, model)
    prover.prove_assertions(tmp_path, model)
    prover.check_covers(tmp_path)
