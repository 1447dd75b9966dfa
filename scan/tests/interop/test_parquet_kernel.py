"""A Parquet kernel selects the same rows as the CPU, in the files of other engines."""

import json
import os
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import assert_bad_input, assert_success, find_command, run_filter, run_process
from engines.base import SELECTED_REGEX, TEXT_COLUMN

pytestmark = pytest.mark.skipif(not os.environ.get("FLETCHGEN_LONG"), reason="slow: make test-long")

PATTERN_FLAGS = ("--column", TEXT_COLUMN, "--regex", SELECTED_REGEX)


@pytest.fixture(scope="module")
def table():
    generator = random.Random(1)
    words = ["match", "other", "café", " " * 40, "https://example.org/", ""]

    def generate_row():
        parts = generator.choices(words, k=generator.randrange(12))
        return "".join(parts) + str(generator.randrange(10**6))

    rows = [None if generator.random() < 0.1 else generate_row() for _ in range(5000)]
    return pa.table({TEXT_COLUMN: rows})


@pytest.fixture(scope="module")
def kernel_flags(tmp_path_factory, table):
    directory = tmp_path_factory.mktemp("parquet_kernel")
    schema, kernel = directory / "schema.parquet", directory / "kernel"
    pq.write_table(table.slice(0, 1), schema)
    flags = ("--input-format", "parquet", "--page-lanes", 2, "--schema", schema, "--out", kernel)
    assert_success(run_process(find_command(), "generate", *flags, *PATTERN_FLAGS))
    return ("--kernel", kernel, "--sim-stall-seed", 1, "--sim-misalign", 3)


def compare_with_cpu(path, backend, kernel_flags, stats_path):
    """Asserts that `backend` selects the CPU's rows, and returns its statistics."""
    arguments = (path, *PATTERN_FLAGS, "--emit", "indices")
    expected = run_filter(*arguments)
    actual = run_filter(*arguments, "--backend", backend, *kernel_flags, "--stats", stats_path)
    assert_success(actual)
    assert expected.stdout and actual.stdout == expected.stdout
    return json.loads(stats_path.read_text())


@pytest.mark.parametrize("backend", ["sim", "ghdl"])
def test_default_file_of_each_engine(engine, backend, kernel_flags, tmp_path):
    engine.write_parquet(tmp_path / "in.parquet", [], 0)
    stats = compare_with_cpu(tmp_path / "in.parquet", backend, kernel_flags, tmp_path / "s.json")
    # Polars compresses with Zstandard.
    assert stats["device_pages"] == (0 if engine.name == "polars" else 1)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["snappy", "lz4", "none"])
def test_pyarrow_pages_with_checksums(table, codec, version, kernel_flags, tmp_path):
    path = tmp_path / "in.parquet"
    pq.write_table(
        table,
        path,
        compression=codec,
        data_page_version=version,
        data_page_size=8192,
        use_dictionary=False,
        write_page_checksum=True,
    )
    stats = compare_with_cpu(path, "sim", kernel_flags, tmp_path / "s.json")
    assert stats["device_pages"] > 1 and stats["host_pages"] == 0

    contents = bytearray(path.read_bytes())
    contents[2000] ^= 1
    path.write_bytes(contents)
    result = run_filter(path, *PATTERN_FLAGS, "--emit", "count", "--backend", "sim", *kernel_flags)
    assert_bad_input(result, "checksum mismatch")


@pytest.mark.parametrize("codec", ["snappy", "lz4_raw"])
def test_duckdb_pages(table, codec, kernel_flags, tmp_path):
    path = tmp_path / "in.parquet"
    duckdb.from_arrow(table).write_parquet(str(path), compression=codec)
    stats = compare_with_cpu(path, "sim", kernel_flags, tmp_path / "s.json")
    assert stats["device_pages"] > 0 and stats["host_pages"] == 0
