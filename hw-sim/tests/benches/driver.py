"""Drives a kernel through cocotbext-axi's bus models, as its generated README.md specifies."""

import itertools
import logging
import random
import struct

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam, AxiResp

from .design import MANIFEST

REGISTERS = {register["name"]: register for register in MANIFEST["registers"]}
IS_XRT = MANIFEST["control"] == "xrt"

CONTROL_OFFSET, STATE_OFFSET, RESULT_OFFSET = 0x00, 0x04, 0x08
START = 1
if IS_XRT:
    FLAGS_OFFSET, FLAGS = CONTROL_OFFSET, ["busy", "done", "idle", "ready"]
else:
    FLAGS_OFFSET, FLAGS = STATE_OFFSET, ["idle", "busy", "done"]

PAGE_BYTES = 4096
# The arena spans a 4 GiB boundary at a high address, to exercise all 64 address bits.
ARENA_BYTES = 48 * PAGE_BYTES
ARENA_ADDRESS = 0x1234_5679_0000_0000 - ARENA_BYTES // 2


def pack_words(values):
    return struct.pack(f"<{len(values)}I", *values)


def pack_bits(bits, size):
    return sum(bit << index for index, bit in enumerate(bits)).to_bytes(size, "little")


def generate_stalls():
    """Yields whether to stall in each cycle. The probability changes every 10 to 59 cycles."""
    while True:
        probability = random.choice([0, 0.3, 0.8])
        yield from (random.random() < probability for _ in range(random.randrange(10, 60)))


class KernelDriver:
    def __init__(self, dut):
        self.dut = dut
        self.launch_count = 0
        # Each test has its own ID, so a loadable kernel loads the program in its first launch.
        self.program_id = random.getrandbits(32)
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        clock_and_reset = (dut.aclk, dut.aresetn, False)
        self.host = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi_control"), *clock_and_reset)
        self.ram = AxiRam(AxiBus.from_prefix(dut, "m_axi"), *clock_and_reset, size=2**62)
        for model in (self.host, self.ram):
            for name in ["aw", "w", "b", "ar", "r"]:
                interface = model.read_if if name in ("ar", "r") else model.write_if
                getattr(interface, f"{name}_channel").set_pause_generator(generate_stalls())

    @classmethod
    async def start_and_reset(cls, dut):
        dut.aresetn.value = 0
        Clock(dut.aclk, 10, "ns").start(start_high=False)
        await ClockCycles(dut.aclk, 4)
        driver = cls(dut)
        dut.aresetn.value = 1
        await ClockCycles(dut.aclk, 2)
        return driver

    def randomize_memory(self):
        self.ram.write(ARENA_ADDRESS, random.randbytes(ARENA_BYTES))
        boundaries = range(
            ARENA_ADDRESS + 4 * PAGE_BYTES, ARENA_ADDRESS + ARENA_BYTES, 4 * PAGE_BYTES
        )
        self.free_boundaries = random.sample(boundaries, len(boundaries))

    def allocate_buffer(self, size, alignment):
        """Returns an odd multiple of `alignment` at which `size` bytes cross a page boundary."""
        assert size < 2 * PAGE_BYTES
        units_before_boundary = random.randrange(size + 1) // alignment | 1
        return self.free_boundaries.pop() - units_before_boundary * alignment

    def store_buffer(self, data, alignment):
        address = self.allocate_buffer(len(data), alignment)
        self.ram.write(address, data)
        return address

    def snapshot_memory(self):
        """Returns a copy of the arena. The RAM is sparse, so a write outside it adds a page."""
        assert all(0 <= page - ARENA_ADDRESS < ARENA_BYTES for page in self.ram.mem.segs)
        return bytearray(self.ram.read(ARENA_ADDRESS, ARENA_BYTES))

    async def write_registers(self, offset, data):
        assert (await self.host.write(offset, data)).resp == AxiResp.OKAY

    async def read_registers(self, offset, size):
        response = await self.host.read(offset, size)
        assert response.resp == AxiResp.OKAY
        return response.data

    async def set_arguments(self, arguments):
        assert arguments.keys() == REGISTERS.keys()
        for name, value in arguments.items():
            register = REGISTERS[name]
            await self.write_registers(
                register["offset"], value.to_bytes(register["bits"] // 8, "little")
            )

    async def read_flags(self):
        value = int.from_bytes(await self.read_registers(FLAGS_OFFSET, 4), "little")
        assert value >> len(FLAGS) == 0
        return set(itertools.compress(FLAGS, (value >> index & 1 for index in itertools.count())))

    async def run_kernel(self):
        """Starts the kernel, and returns a memory snapshot taken when it first reports done."""
        self.launch_count += 1
        await self.write_registers(CONTROL_OFFSET, pack_words([START]))
        while (flags := await self.read_flags()) == {"busy"}:
            pass
        memory = self.snapshot_memory()
        assert flags == ({"idle", "done", "ready"} if IS_XRT else {"idle", "done"})
        assert await self.read_flags() == ({"idle"} if IS_XRT else flags)
        return memory
