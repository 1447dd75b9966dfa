"""The example kernels, driven from Python in GHDL."""

import os
import subprocess
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fletchgen import Kernel

ROOT = Path(__file__).parents[3]
COMMAND = os.environ.get("FLETCHGEN_BIN", ROOT / "target/debug/fletchgen")


def open_example_kernel(directory, name):
    spec = ROOT / "examples/kernels" / name / "kernel.yaml"
    subprocess.run([COMMAND, "generate", spec, "--out", directory / name], check=True)
    return Kernel(directory / name, backend="ghdl")


@pytest.fixture(scope="module")
def sum_kernel(tmp_path_factory):
    return open_example_kernel(tmp_path_factory.mktemp("kernels"), "sum")


@pytest.fixture(scope="module")
def spell_kernel(tmp_path_factory):
    return open_example_kernel(tmp_path_factory.mktemp("kernels"), "spell")


NUMBERS = {"number": [5, None, 7, 100, None, 1], "other": list("abcdef")}
TABLES = {
    "batch": lambda: pa.record_batch(NUMBERS),
    "chunks": lambda: pa.concat_tables([pa.table(NUMBERS)[:2], pa.table(NUMBERS)[2:]]),
    "pandas": lambda: pd.DataFrame(NUMBERS).astype({"number": "Int64"}),
    "polars": lambda: pl.DataFrame(NUMBERS),
}


@pytest.mark.parametrize("kind", TABLES)
def test_kernel_sums_row_range_of_each_table_type(sum_kernel, kind):
    job = sum_kernel.job().queue("numbers", TABLES[kind]()).set_range("numbers", 1, 5)
    report = sum_kernel.start(job).wait()
    assert (report.result, report.registers) == (107, {"valid_count": 2})
    assert report.counters["numbers_number"]["elements"] == 4
    assert "numbers_number" in report.profile and report.cycles > 0


def test_output_batch_is_exported_as_arrow(spell_kernel):
    numbers = pa.table({"number": pa.array([0, 42, None, 2**32 - 1], pa.uint32())})
    words = spell_kernel.start(spell_kernel.job().queue("numbers", numbers)).wait().batches["words"]
    expected = ["0", "42", None, "4294967295"]
    assert pa.table(words)["word"].to_pylist() == pl.DataFrame(words)["word"].to_list() == expected

    undersized_job = (
        spell_kernel.job().queue("numbers", numbers).set_capacity("words.word.chars", 12)
    )
    with pytest.raises(ValueError, match="wrote 13 elements, but its capacity is 12"):
        spell_kernel.start(undersized_job).wait()


def test_register_rejects_out_of_range_and_non_integer_values(tmp_path):
    job = open_example_kernel(tmp_path, "q6").job().set_register("date_start", -(2**31))
    with pytest.raises(ValueError, match="256 is out of range for the 8-bit register"):
        job.set_register("discount_max", 256)
    with pytest.raises(TypeError):
        job.set_register("discount_max", 0.5)


def test_incompatible_batch_is_rejected(sum_kernel):
    with pytest.raises(ValueError, match="is Float64, but the kernel expects Int64"):
        sum_kernel.job().queue("numbers", pa.table({"number": [0.5]}))
    with pytest.raises(TypeError, match="PyCapsule"):
        sum_kernel.job().queue("numbers", [1, 2])
    with pytest.raises(ValueError, match="no batch is queued"):
        sum_kernel.start(sum_kernel.job())


def test_next_job_runs_after_timeout(sum_kernel):
    long_job = sum_kernel.job().queue("numbers", pa.table({"number": pa.repeat(1, 10_000_000)}))
    with pytest.raises(TimeoutError):
        sum_kernel.start(long_job).wait(timeout=0.3)
    assert sum_kernel.start(long_job.set_range("numbers", 0, 9)).wait().result == 9
