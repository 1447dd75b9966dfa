"""cocotb tests of a complete fixed or loadable kernel, through its two AXI ports."""

import itertools
import random
import struct
from dataclasses import dataclass

import cocotb

from .design import IS_LOADABLE, MANIFEST, PATTERNS, generate_row, is_match, read_program
from .driver import (
    ARENA_ADDRESS,
    IS_XRT,
    REGISTERS,
    RESULT_OFFSET,
    KernelDriver,
    pack_bits,
    pack_words,
)

STATUS_BYTES = 24 if IS_LOADABLE else 20
OVERFLOW_FAULT = 1 << 3


@dataclass
class Launch:
    row_count: int
    first_row: int = 0
    bitmap: bool = False
    invert: bool = False
    has_64_bit_offsets: bool = False
    # The bit offset of row 0 in the validity bitmap, or None if there is no bitmap.
    validity_shift: int | None = None
    extra_capacity_words: int = 0


def store_column(driver, launch):
    """Stores random rows. Returns the column's arguments and the rows in range (None for null)."""
    last_row = launch.first_row + launch.row_count
    rows = [generate_row() for _ in range(last_row + 2)]
    offsets = list(itertools.accumulate(map(len, rows), initial=random.randrange(1 << 30)))
    offset_code = "q" if launch.has_64_bit_offsets else "i"
    offset_bytes = struct.pack(f"<{len(offsets)}{offset_code}", *offsets)
    values = driver.store_buffer(b"".join(rows), 1)
    arguments = {
        "first_row": launch.first_row,
        "last_row": last_row,
        "column_0_offsets": driver.store_buffer(offset_bytes, struct.calcsize(offset_code)),
        "column_0_values": values + offsets[launch.first_row] - offsets[0],
        "column_0_first_offset": offsets[launch.first_row],
        "column_0_last_offset": offsets[last_row],
        "column_0_validity": 0,
        "column_0_layout": int(launch.has_64_bit_offsets),
    }
    if (shift := launch.validity_shift) is not None:
        bits = [random.random() < 0.8 for _ in range(shift + len(rows))]
        arguments["column_0_validity"] = driver.store_buffer(pack_bits(bits, len(bits) // 8 + 1), 1)
        arguments["column_0_layout"] |= 1 << 1 | shift << 8
        rows = [row if is_valid else None for row, is_valid in zip(rows, bits[shift:], strict=True)]
    return arguments, rows[launch.first_row : last_row]


def compute_result(rows, launch):
    """Returns the expected result buffer and match count."""
    outputs = [
        [row is not None and is_match(row, output_index) for row in rows]
        for output_index in range(len(PATTERNS))
    ]
    selected = [
        row is not None and any(matches) != launch.invert
        for row, *matches in zip(rows, *outputs, strict=True)
    ]
    if not launch.bitmap:
        return pack_words(list(itertools.compress(itertools.count(), selected))), sum(selected)
    outputs = [
        [row is not None and bit != launch.invert for row, bit in zip(rows, bits, strict=True)]
        for bits in outputs
    ]
    starts = range(0, len(rows), 64)
    words = (pack_bits(bits[start : start + 64], 8) for start in starts for bits in outputs)
    return b"".join(words), sum(selected)


async def check_launch(driver, launch):
    cocotb.log.info("%s", launch)
    driver.randomize_memory()
    arguments, rows = store_column(driver, launch)
    result, expected_match_count = compute_result(rows, launch)
    capacity = len(result) // 4 + launch.extra_capacity_words
    arguments |= {
        "result": driver.allocate_buffer(4 * capacity, 4),
        "result_capacity": capacity,
        "status": driver.allocate_buffer(STATUS_BYTES, 4),
        "options": launch.bitmap | launch.invert << 1,
        "token": random.getrandbits(32),
    }
    is_program_loaded = driver.launch_count > 0
    if IS_LOADABLE:
        # If the kernel has the program, it must not read the random bytes at this address.
        program = random.randbytes(64) if is_program_loaded else read_program()
        arguments |= {
            "program": driver.store_buffer(program, 4),
            "program_name_low": 1,
            "program_name_high": driver.program_id,
        }
    await driver.set_arguments(arguments)

    initial_memory = driver.snapshot_memory()
    final_memory = await driver.run_kernel()

    def extract_and_restore(name, size):
        start = arguments[name] - ARENA_ADDRESS
        written = bytes(final_memory[start : start + size])
        final_memory[start : start + size] = initial_memory[start : start + size]
        return written

    status = extract_and_restore("status", STATUS_BYTES)
    design_hash, faults, match_count, token = struct.unpack_from("<QIII", status)
    if IS_LOADABLE:
        load_cycles = int.from_bytes(status[-4:], "little")
        assert (load_cycles == 0) == is_program_loaded
    assert (design_hash, token) == (int(MANIFEST["design_hash"], 16), arguments["token"])
    if launch.extra_capacity_words < 0:
        assert faults == OVERFLOW_FAULT
        extract_and_restore("result", 4 * capacity)
    else:
        assert (faults, match_count) == (0, expected_match_count)
        assert extract_and_restore("result", len(result)) == result
    is_unchanged = final_memory == initial_memory
    assert is_unchanged, "the kernel wrote outside its result and status buffers"
    if not IS_XRT:
        assert await driver.read_registers(RESULT_OFFSET, 8) == pack_words([match_count, faults])


@cocotb.test(timeout_time=200, timeout_unit="us")
async def registers_read_back_and_honor_write_strobes(dut):
    driver = await KernelDriver.start_and_reset(dut)
    assert await driver.read_flags() == {"idle"}
    start = min(register["offset"] for register in REGISTERS.values())
    size = sum(register["bits"] // 8 for register in REGISTERS.values())
    assert await driver.read_registers(start, size) == bytes(size)

    expected = bytearray(random.randbytes(size))
    await driver.write_registers(start, bytes(expected))
    for offset in range(0, size - 2, 5):
        data = random.randbytes(1 + offset % 3)
        expected[offset : offset + len(data)] = data
        await driver.write_registers(start + offset, data)
    await driver.write_registers(start + size, random.randbytes(4))
    assert await driver.read_registers(start, size + 4) == expected + bytes(4)


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def results_match_for_every_format_and_layout(dut):
    driver = await KernelDriver.start_and_reset(dut)
    shifts = [None, 3, 7, None, 0, None, 5, 1]
    choices = itertools.product([False, True], repeat=3)
    for (bitmap, invert, has_64_bit_offsets), shift in zip(choices, shifts, strict=True):
        row_count, first_row = random.randrange(65, 140), random.randrange(1, 100)
        launch = Launch(
            row_count, first_row, bitmap, invert, has_64_bit_offsets, shift, random.choice([0, 40])
        )
        await check_launch(driver, launch)


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def boundary_sizes_match_and_overflow_is_reported(dut):
    driver = await KernelDriver.start_and_reset(dut)
    await check_launch(
        driver,
        Launch(row_count=0, first_row=5, bitmap=True, validity_shift=2, extra_capacity_words=4),
    )
    await check_launch(
        driver, Launch(row_count=64, bitmap=True, validity_shift=0, extra_capacity_words=4)
    )
    await check_launch(driver, Launch(row_count=100, extra_capacity_words=-1))
    await check_launch(driver, Launch(row_count=1))
    await check_launch(driver, Launch(row_count=500))
