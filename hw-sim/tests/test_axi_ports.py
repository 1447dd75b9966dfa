"""Runs generated kernels under cocotb. These tests share no code with the Rust runtime."""

import json
import os
import re
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

COMMAND = os.environ.get("FLETCHGEN_BIN", Path(__file__).parents[2] / "target/debug/fletchgen")

# Has both anchors, a class repetition and a general loop, and matches the empty row.
PATTERN = r"a[bé]+c|^(ab|c+ )*$"

# The result bits of a stream matcher. The last pattern counts characters.
STREAM_PATTERNS = [PATTERN, "^c|b$", "^.{1,3}$"]
BINARY_PATTERNS = [r"a[b\xc3\xa9]+c|^$", r"\xc3$|^\xa9| ", "^.{1,3}$"]

COPY_SPEC = """
kernel_name: copy
registers: ['c:40:tag:0x123456789a', 's:8:undriven']
batches:
  source: {fields: {text: {type: Utf8, nullable: true}, number: UInt64}}
  target: {mode: write, fields: {text: {type: Utf8, nullable: true}, number: UInt64}}
"""

IS_EXTENDED_RUN = bool(os.environ.get("FLETCHGEN_LONG"))
SLOW = pytest.mark.skipif(not IS_EXTENDED_RUN, reason="slow: make test-long")


def run_generate(directory, *flags):
    kernel = directory / "kernel"
    subprocess.run([COMMAND, "generate", *flags, "--out", kernel], check=True, timeout=120)
    return kernel / "manifest.json"


def generate_kernel(directory, *flags):
    schema = directory / "schema.parquet"
    pq.write_table(pa.table({"text": pa.array([], pa.string())}), schema)
    return run_generate(
        directory, "--schema", schema, "--column", "text", "--regex", PATTERN, *flags
    )


def generate_copy_kernel(directory, *flags):
    """Generates a custom kernel that copies `source` to `target`, and returns `tag` as its result."""
    spec, source = directory / "copy.yaml", directory / "kernel/copy.vhd"
    spec.write_text(COPY_SPEC)
    run_generate(directory, spec)
    text = source.read_text()
    for batch, counterpart in [("source", "target"), ("target", "source")]:
        assignment = rf"(?m)^  {batch}_((?!\w*_(cmd|unl)_)\w+) +<= .*$"
        text = re.sub(assignment, rf"  {batch}_\1 <= {counterpart}_\1;", text)
    text = text.replace("undriven <= (others => '0');", "")
    source.write_text(text.replace("result <= (others => '0')", 'result <= 24x"0" & tag'))
    return run_generate(directory, spec, *flags)


def run_testbench(manifest_path, entity_key, testbench, hdl="vhdl"):
    """Runs the VHDL sources in GHDL, or the Verilog in Icarus Verilog."""
    manifest, directory = json.loads(manifest_path.read_text()), manifest_path.parent
    entity = manifest[entity_key]
    if hdl == "vhdl":
        runner, sources = get_runner("ghdl"), manifest["sources"]
        flags, plusargs = ["--std=08"], ["--ieee-asserts=disable-at-0"]
    else:
        runner, sources = get_runner("icarus"), [f"verilog/{manifest['top']}.v"]
        flags, plusargs = [], []
    runner.build(
        sources=[directory / source for source in sources],
        hdl_toplevel=entity,
        build_args=flags,
        build_dir=directory.with_name("simulation"),
        timescale=("1ns", "1ps"),
    )
    results = runner.test(
        test_module=testbench,
        hdl_toplevel=entity,
        test_args=flags,
        plusargs=plusargs,
        extra_env={"MANIFEST": str(manifest_path), "PATTERN": PATTERN},
        seed=os.environ.get("COCOTB_RANDOM_SEED", "1"),
    )
    test_count, failure_count = get_results(results)
    assert test_count > 0 and failure_count == 0


@pytest.mark.parametrize(
    ("bus_width", "control"),
    [
        ("512", "xrt"),
        ("32", "fletcher"),
        pytest.param("512", "fletcher", marks=SLOW),
        pytest.param("32", "xrt", marks=SLOW),
    ],
)
def test_kernel_passes_axi_testbench(tmp_path, bus_width, control):
    manifest = generate_kernel(tmp_path, "--bus-width", bus_width, "--control", control)
    run_testbench(manifest, "top", "benches.kernel")


@pytest.mark.parametrize("bus_width", ["512", "32"])
def test_standalone_matcher_passes_testbench(tmp_path, bus_width):
    run_testbench(generate_kernel(tmp_path, "--bus-width", bus_width), "matcher", "benches.matcher")


@pytest.mark.parametrize(
    ("bus_width", "control"), [("32", "xrt"), pytest.param("512", "fletcher", marks=SLOW)]
)
def test_verilog_kernel_passes_axi_testbench(tmp_path, bus_width, control):
    flags = ["--bus-width", bus_width, "--control", control, "--hdl", "verilog"]
    run_testbench(generate_kernel(tmp_path, *flags), "top", "benches.kernel", "verilog")


@SLOW
@pytest.mark.parametrize(
    ("hdl", "bus_width", "control"),
    [("vhdl", "32", "fletcher"), ("verilog", "32", "fletcher"), ("verilog", "128", "xrt")],
)
def test_loadable_kernel_passes_axi_testbench(tmp_path, hdl, bus_width, control):
    flags = ["--hdl", hdl, "--bus-width", bus_width, "--control", control]
    manifest = run_generate(tmp_path, "--loadable", "--banks", "2", *flags)
    run_testbench(manifest, "top", "benches.kernel", hdl)


@pytest.mark.parametrize(
    ("hdl", "bus_width", "control"),
    [
        ("verilog", "32", "fletcher"),
        pytest.param("vhdl", "32", "fletcher", marks=SLOW),
        pytest.param("verilog", "512", "xrt", marks=SLOW),
    ],
)
def test_custom_kernel_passes_axi_testbench(tmp_path, hdl, bus_width, control):
    flags = ["--hdl", hdl, "--bus-width", bus_width, "--control", control]
    run_testbench(generate_copy_kernel(tmp_path, *flags), "top", "benches.custom", hdl)


@SLOW
def test_verilog_matcher_passes_testbench(tmp_path):
    manifest = generate_kernel(tmp_path, "--bus-width", "32", "--hdl", "verilog")
    run_testbench(manifest, "matcher", "benches.matcher", "verilog")


@pytest.mark.parametrize(
    ("hdl", "bus_width", "is_binary"),
    [
        ("vhdl", "32", False),
        ("verilog", "64", True),
        pytest.param("vhdl", "512", False, marks=SLOW),
        pytest.param("verilog", "512", False, marks=SLOW),
    ],
)
def test_stream_matcher_passes_testbench(tmp_path, hdl, bus_width, is_binary):
    flags = ["--input-format", "axi-stream", "--hdl", hdl, "--bus-width", bus_width]
    flags += ["--dialect", "python", *["--binary"] * is_binary]
    flags += [
        f"--regex={pattern}" for pattern in (BINARY_PATTERNS if is_binary else STREAM_PATTERNS)
    ]
    run_testbench(run_generate(tmp_path, *flags), "top", "benches.stream", hdl)
