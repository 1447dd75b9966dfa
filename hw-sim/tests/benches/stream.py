"""cocotb tests of a stream matcher, whose result bits are compared with Python's `re`."""

import logging
import random
import re

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from .design import MANIFEST, generate_row
from .driver import generate_stalls

LANE_COUNT = MANIFEST["bytes_per_cycle"]
LATENCY = MANIFEST["stream"]["latency"]
(COLUMN,) = MANIFEST["stream"]["query"]["columns"]
IS_TEXT = COLUMN["subject"] == "text"
PATTERNS = [pattern["text"] for (pattern,) in COLUMN["tests"]]
# Truncated characters, continuation bytes without a leading byte, and bytes that UTF-8 never has.
INVALID_TEXT = [b"a\xc3", b"\xa9c", b"\xe2\x82", b"\xf0\x9f\x98", b"\x80\x80\x80", b"\xff"]


def compute_result(row):
    """Returns the expected (m_axis_tdata, m_axis_tuser), or None if the result is unspecified."""
    try:
        subject = row.decode() if IS_TEXT else row
    except UnicodeDecodeError:
        return None
    patterns = PATTERNS if IS_TEXT else [pattern.encode() for pattern in PATTERNS]
    matches = [re.search(pattern, subject) is not None for pattern in patterns]
    return sum(is_match << index for index, is_match in enumerate(matches)), 0


def create_frame(lanes):
    """Returns a frame with a null byte of random data for each None in `lanes`."""
    lanes = list(lanes) or [None]
    data = bytes(random.choice(b"abc \xc3") if lane is None else lane for lane in lanes)
    return AxiStreamFrame(data, tkeep=[int(lane is not None) for lane in lanes])


def pad_row(row):
    """Returns the lanes of `row` with leading and trailing null bytes, and with null beats."""
    lanes = [None] * random.randrange(2 * LANE_COUNT) + list(row)
    lanes += [None] * random.randrange(2 * LANE_COUNT)
    for offset in reversed(range(0, len(lanes), LANE_COUNT)):
        if random.random() < 0.3:
            lanes[offset:offset] = [None] * LANE_COUNT
    return lanes


def has_gap(lanes):
    beats = [lanes[offset : offset + LANE_COUNT] for offset in range(0, len(lanes), LANE_COUNT)]
    tkeep = [lane is not None for beat in beats if set(beat) != {None} for lane in beat]
    return "0" in "".join(str(int(is_data)) for is_data in tkeep).strip("0")


class StreamDriver:
    """Drives both streams, and checks in each cycle that m_axis_tready implies s_axis_tready."""

    def __init__(self, dut):
        self.dut = dut
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        clock_and_reset = (dut.aclk, dut.aresetn, False)
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), *clock_and_reset)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), *clock_and_reset)
        self.input_cycles, self.output_cycles, self.stall_count = [], [], 0

    @classmethod
    async def start_and_reset(cls, dut, has_pauses):
        dut.aresetn.value = 0
        Clock(dut.aclk, 10, "ns").start(start_high=False)
        await ClockCycles(dut.aclk, 2)
        driver = cls(dut)
        if has_pauses:
            driver.source.set_pause_generator(generate_stalls())
            driver.sink.set_pause_generator(generate_stalls())
        await driver.reset_kernel()
        cocotb.start_soon(driver.monitor_handshakes())
        return driver

    async def reset_kernel(self):
        self.dut.aresetn.value = 0
        await RisingEdge(self.dut.aclk)
        self.source.clear()
        self.sink.clear()
        self.dut.aresetn.value = 1
        await ClockCycles(self.dut.aclk, 2)

    async def monitor_handshakes(self):
        dut, cycle = self.dut, 0
        while True:
            await RisingEdge(dut.aclk)
            cycle += 1
            if not dut.aresetn.value:
                assert not dut.s_axis_tready.value and not dut.m_axis_tvalid.value
                continue
            assert dut.s_axis_tready.value or not dut.m_axis_tready.value
            self.stall_count += not dut.s_axis_tready.value
            if dut.s_axis_tvalid.value and dut.s_axis_tready.value:
                self.input_cycles.append(cycle)
            if dut.m_axis_tvalid.value and dut.m_axis_tready.value:
                self.output_cycles.append(cycle)

    def send_packets(self, packets):
        for lanes in packets:
            self.source.send_nowait(create_frame(lanes))

    async def check_results(self, packets):
        for lanes in packets:
            row = bytes(lane for lane in lanes if lane is not None)
            expected = (0, 1) if has_gap(lanes) else compute_result(row)
            frame = await self.sink.recv()
            result = int.from_bytes(frame.tdata, "little"), frame.tuser
            assert expected in (result, None), lanes
        await ClockCycles(self.dut.aclk, 2 * LATENCY)
        assert self.sink.empty()

    async def check_packets(self, packets):
        self.send_packets(packets)
        await self.check_results(packets)


def generate_rows(row_count):
    return [list(generate_row()) for _ in range(row_count)]


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def one_beat_is_accepted_in_every_cycle(dut):
    driver = await StreamDriver.start_and_reset(dut, has_pauses=False)
    single_beats = [row for row in generate_rows(200) if len(row) <= LANE_COUNT]
    rows = single_beats + generate_rows(100)
    results = [compute_result(bytes(row))[0] for row in rows]
    for bit_index in range(len(PATTERNS)):
        assert {result >> bit_index & 1 for result in results} == {0, 1}
    await driver.check_packets(rows)
    beat_count = sum(max(1, -(-len(row) // LANE_COUNT)) for row in rows)
    first_cycle = driver.input_cycles[0]
    assert driver.input_cycles == list(range(first_cycle, first_cycle + beat_count))
    expected_cycles = [cycle + LATENCY for cycle in driver.input_cycles[: len(single_beats)]]
    assert driver.output_cycles[: len(single_beats)] == expected_cycles


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def backpressure_loses_no_result(dut):
    driver = await StreamDriver.start_and_reset(dut, has_pauses=False)
    rows = [row for row in generate_rows(400) if len(row) <= LANE_COUNT]
    driver.sink.pause = True
    driver.send_packets(rows)
    await ClockCycles(dut.aclk, 150)
    assert driver.stall_count > 0
    driver.sink.set_pause_generator(generate_stalls())
    await driver.check_results(rows)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def null_bytes_outside_the_row_are_ignored(dut):
    driver = await StreamDriver.start_and_reset(dut, has_pauses=True)
    packets = [pad_row(row) for row in generate_rows(120)]
    assert not any(map(has_gap, packets))
    await driver.check_packets(packets + generate_rows(60))


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def gap_is_flagged_and_does_not_affect_other_packets(dut):
    driver = await StreamDriver.start_and_reset(dut, has_pauses=True)
    packets = []
    for row in generate_rows(80):
        lanes = pad_row(row)
        offset = random.randrange(len(lanes) + 1)
        packets.append([*lanes[:offset], *[None] * random.choice([1, LANE_COUNT]), *lanes[offset:]])
    for offset in {1, LANE_COUNT - 2, LANE_COUNT - 1, LANE_COUNT, LANE_COUNT + 1}:
        packets += [[*b"a" * offset, None, *b"bc"], list(b"abc")]
    await driver.check_packets(packets)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def invalid_text_does_not_affect_other_packets(dut):
    driver = await StreamDriver.start_and_reset(dut, has_pauses=True)
    packets = []
    for row in generate_rows(80):
        invalid_row = list(generate_row() + random.choice(INVALID_TEXT))
        packets += [[None] * (-len(invalid_row) % LANE_COUNT) + invalid_row, row]
    await driver.check_packets(packets)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def one_cycle_of_reset_discards_all_packets(dut):
    driver = await StreamDriver.start_and_reset(dut, has_pauses=False)
    driver.send_packets([list(b"abc")] * 2 * LATENCY + [list(b"x" * 50 * LANE_COUNT)])
    await ClockCycles(dut.aclk, 2 * LATENCY + 4)
    await driver.reset_kernel()
    await driver.check_packets([list(b"ab"), *generate_rows(10)])
