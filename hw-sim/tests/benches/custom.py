"""A cocotb test of a custom kernel that copies a nullable string column and an integer column."""

import itertools
import random
import struct

import cocotb

from .design import MANIFEST, generate_row
from .driver import ARENA_ADDRESS, REGISTERS, KernelDriver, pack_bits

INITIAL_TAG = 0x12_3456_789A
# The hash, the faults, the field index, the token, the result, a status register that the kernel
# does not drive, and the element counts of three streams.
STATUS_FORMAT = struct.Struct("<QIIIQIIII")
OVERFLOW_FAULT = 1 << 3


def encode_columns(texts, numbers):
    """Returns the bytes, the alignment and the element count of each buffer, by register suffix."""
    values = b"".join(filter(None, texts))
    offsets = list(itertools.accumulate((len(text or b"") for text in texts), initial=0))
    validity = pack_bits([text is not None for text in texts], (len(texts) + 7) // 8)
    return {
        "text_validity": (validity, 1, len(texts)),
        "text_offsets": (struct.pack(f"<{len(offsets)}i", *offsets), 4, len(offsets)),
        "text_chars_values": (values, 1, len(values)),
        "number_values": (struct.pack(f"<{len(numbers)}Q", *numbers), 8, len(numbers)),
    }


async def check_copy(driver, first_row, row_count, missing_value_bytes=0):
    """Copies random rows into a values buffer that lacks `missing_value_bytes` of capacity."""
    driver.randomize_memory()
    last_row = first_row + row_count
    texts = [generate_row() if random.random() < 0.8 else None for _ in range(last_row + 2)]
    numbers = [random.getrandbits(64) for _ in texts]
    tag = random.getrandbits(40)
    arguments = dict.fromkeys(REGISTERS, 0) | {
        "source_firstidx": first_row,
        "source_lastidx": last_row,
        "tag_0": tag % 2**32,
        "tag_1": tag >> 32,
        "status": driver.allocate_buffer(STATUS_FORMAT.size, 4),
        "token": random.getrandbits(32),
    }
    for name, (data, alignment, element_count) in encode_columns(texts, numbers).items():
        arguments[f"source_{name}"] = driver.store_buffer(data, alignment)
        arguments[f"source_{name}_size"] = element_count
    outputs = encode_columns(texts[first_row:last_row], numbers[first_row:last_row])
    values, _, value_count = outputs["text_chars_values"]
    capacity = value_count - missing_value_bytes
    outputs["text_chars_values"] = (values[:capacity], 1, capacity)
    for name, (data, alignment, element_count) in outputs.items():
        arguments[f"target_{name}"] = driver.allocate_buffer(len(data), alignment)
        arguments[f"target_{name}_size"] = element_count
    await driver.set_arguments(arguments)

    expected_memory = driver.snapshot_memory()
    final_memory = await driver.run_kernel()

    def check_buffer(register_name, expected):
        start = arguments[register_name] - ARENA_ADDRESS
        assert final_memory[start : start + len(expected)] == expected, register_name
        expected_memory[start : start + len(expected)] = expected

    header = (int(MANIFEST["design_hash"], 16), OVERFLOW_FAULT if missing_value_bytes else 0, 0)
    counts = (row_count, value_count, row_count)
    check_buffer("status", STATUS_FORMAT.pack(*header, arguments["token"], tag, 0, *counts))
    for name, (data, _, _) in outputs.items():
        check_buffer(f"target_{name}", data)
    is_unchanged = final_memory == expected_memory
    assert is_unchanged, "the kernel wrote outside its output and status buffers"


@cocotb.test(timeout_time=200, timeout_unit="us")
async def control_register_has_its_initial_value(dut):
    driver = await KernelDriver.start_and_reset(dut)
    assert await driver.read_flags() == {"idle"}
    tag = await driver.read_registers(REGISTERS["tag_0"]["offset"], 8)
    assert int.from_bytes(tag, "little") == INITIAL_TAG


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def columns_are_copied_and_overflow_is_reported(dut):
    driver = await KernelDriver.start_and_reset(dut)
    await check_copy(driver, first_row=0, row_count=64)
    await check_copy(driver, first_row=5, row_count=0)
    await check_copy(driver, first_row=3, row_count=20, missing_value_bytes=1)
    await check_copy(driver, first_row=11, row_count=37)
