"""A cocotb test of the standalone matcher entity, driven as its header comment specifies."""

import itertools
import random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge

from .design import MANIFEST, generate_row, is_match

LANE_COUNT = MANIFEST["bytes_per_cycle"]
LATENCY = MANIFEST["matchers"][0]["latency"]


def generate_inputs(text, starts):
    """Yields the inputs of each cycle. Idle cycles between beats carry random data."""

    def generate_idle_cycle():
        return None, random.randbytes(LANE_COUNT), random.getrandbits(LANE_COUNT)

    for position in range(0, len(text), LANE_COUNT):
        while random.random() < 0.4:
            yield generate_idle_cycle()
        start_bits = sum(1 << lane for lane in range(LANE_COUNT) if position + lane in starts)
        yield position, text[position : position + LANE_COUNT], start_bits
    yield from (generate_idle_cycle() for _ in range(LATENCY))


@cocotb.test()
async def result_is_reported_at_last_byte_of_each_row(dut):
    rows = list(filter(None, (generate_row() for _ in range(600))))
    ends = list(itertools.accumulate(map(len, rows)))
    expected = {end - 1: is_match(row) for end, row in zip(ends, rows, strict=True)}
    assert 0.2 < sum(expected.values()) / len(rows) < 0.8

    Clock(dut.clk, 10, "ns").start(start_high=False)
    results, in_flight = {}, [None] * LATENCY
    for position, data, start_bits in generate_inputs(b"".join(rows), {0, *ends}):
        dut.in_valid.value = position is not None
        dut.in_bytes.value = int.from_bytes(data, "little")
        dut.in_starts.value = start_bits
        await RisingEdge(dut.clk)

        in_flight.append(position)
        output_position = in_flight.pop(0)
        assert dut.out_valid.value == (output_position is not None)
        if output_position is not None:
            bits = dut.out_matched.value
            last_bytes = expected.keys() & range(output_position, output_position + LANE_COUNT)
            results |= {offset: bool(bits[offset - output_position]) for offset in last_bytes}
    assert results == expected
