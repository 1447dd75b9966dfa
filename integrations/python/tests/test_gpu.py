"""The back end for GPUs, on PoCL, and the Star Schema Benchmark against DuckDB."""

import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow as pa

from fletchgen import Filter

SSB = Path(__file__).parents[3] / "target/debug/ssb"
CONDITIONS = {
    "1.1": "d_year = 1993 AND lo_discount BETWEEN 1 AND 3 AND lo_quantity < 25",
    "1.2": "d_yearmonthnum = 199401 AND lo_discount BETWEEN 4 AND 6"
    " AND lo_quantity BETWEEN 26 AND 35",
    "1.3": "d_weeknuminyear = 6 AND d_year = 1994 AND lo_discount BETWEEN 5 AND 7"
    " AND lo_quantity BETWEEN 26 AND 35",
}
FORK_SCRIPT = """
import os, pyarrow, fletchgen
lines, hit_filter = pyarrow.array(["a hit"]), fletchgen.Filter("hit$", backend="opencl")
hit_filter.mask(lines)
if os.fork() == 0:
    try:
        hit_filter.mask(lines)
    except Exception as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


def test_opencl_filter_returns_expected_mask():
    hit_filter = Filter("hit$", backend="opencl")
    assert pa.array(hit_filter.mask(pa.array(["a hit", None, "hits"]))).to_pylist() == [
        True,
        None,
        False,
    ]
    assert hit_filter.backend == "opencl"


def test_forked_process_gets_error_instead_of_hanging():
    output = subprocess.check_output([sys.executable, "-c", FORK_SCRIPT], text=True, timeout=120)
    assert "opened before this process was forked" in output


def test_every_ssb_plan_matches_duckdb(tmp_path):
    """The example itself fails if its five plans differ."""
    table = subprocess.check_output([SSB, "2500000", tmp_path], text=True)
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[4:]]
    assert len(rows) == 9
    for name, _, revenue, *times in rows:
        sweep_condition = f"d_year = 1993 AND lo_{name.replace(', ', ' AND lo_')}"
        expected = duckdb.execute(
            "SELECT sum(lo_extendedprice::BIGINT * lo_discount)"
            " FROM read_parquet(?) JOIN read_parquet(?) ON lo_orderdate = d_datekey"
            f" WHERE {CONDITIONS.get(name, sweep_condition)}",
            [os.fspath(tmp_path / file) for file in ["lineorder.parquet", "date.parquet"]],
        ).fetchone()
        assert ((int(revenue),), len(times)) == (expected, 5)
