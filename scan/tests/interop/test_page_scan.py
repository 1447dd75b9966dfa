"""The page scan on the pages of each writer, against Polars, which uses the `regex` crate."""

import itertools
import random

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import assert_bad_input, assert_success, run_filter
from engines import ENGINES

WORDS = ["error", "ok", " ", "é", "日本", "/api/", "x" * 70]
PATTERNS = ["error.*é", "^ok", "^日本/", "absent"]
ROW_COUNT = 30_000


@pytest.fixture(scope="module")
def table():
    """Returns sorted text, so that statistics prune, and repeated text, which has a dictionary."""
    rng = random.Random(1)
    rows = ["".join(rng.choices(WORDS, k=rng.randrange(9))) for _ in range(ROW_COUNT)]
    columns = {"sorted": sorted(rows), "repeated": rng.choices(rows[:200], k=ROW_COUNT)}
    with_nulls = {
        name: [None if rng.random() < 0.1 else row for row in column]
        for name, column in columns.items()
    }
    return pa.table({"id": range(ROW_COUNT), **with_nulls})


def assert_rows_match_polars(path, table):
    output = path.with_name("output.arrow")
    for column, pattern in itertools.product(["sorted", "repeated"], PATTERNS):
        assert_success(run_filter(path, "--column", column, "--regex", pattern, "--out", output))
        expected = pl.DataFrame(table).filter(pl.col(column).str.contains(pattern))
        assert pl.read_ipc(output.read_bytes()).equals(expected), (column, pattern)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "zstd", "data_page_version": "2.0", "write_page_index": True},
        {"compression": "lz4", "data_page_size": 3000, "dictionary_pagesize_limit": 2000},
        {"compression": "gzip", "write_page_checksum": True, "row_group_size": 7000},
        {"compression": "brotli"},
        {"use_dictionary": False, "column_encoding": {"sorted": "DELTA_BYTE_ARRAY"}},
        {"use_dictionary": False, "column_encoding": {"sorted": "DELTA_LENGTH_BYTE_ARRAY"}},
    ],
    ids=str,
)
def test_pyarrow_pages(tmp_path, table, options):
    pq.write_table(table, tmp_path / "t.parquet", **options)
    assert_rows_match_polars(tmp_path / "t.parquet", table)


@pytest.mark.parametrize("version", ["V1", "V2"])
def test_duckdb_pages(tmp_path, table, version):
    relation = duckdb.from_arrow(table)
    relation.query("t", f"COPY t TO '{tmp_path}/t.parquet' (PARQUET_VERSION {version})")
    assert_rows_match_polars(tmp_path / "t.parquet", table)


def test_polars_pages(tmp_path, table):
    pl.DataFrame(table).write_parquet(tmp_path / "t.parquet")
    assert_rows_match_polars(tmp_path / "t.parquet", table)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_spark_pages(tmp_path, table, version):
    [spark] = [engine for engine in ENGINES if engine.name == "spark"]
    pq.write_table(table, tmp_path / "source.parquet")
    spark.run_sql(
        f"INSERT OVERWRITE DIRECTORY '{tmp_path}/spark' USING parquet "
        f"OPTIONS ('parquet.writer.version' '{version}', 'parquet.dictionary.page.size' '50000') "
        f"SELECT /*+ COALESCE(1) */ * FROM parquet.`{tmp_path}/source.parquet`"
    )
    assert_rows_match_polars(tmp_path / "spark", table)


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd"])
def test_wrong_checksum_names_the_column_and_the_row_group(tmp_path, table, compression):
    path = tmp_path / "t.parquet"
    options = {"use_dictionary": False, "write_page_checksum": True, "row_group_size": 20_000}
    pq.write_table(table, path, compression=compression, **options)
    chunk = pq.read_metadata(path).row_group(1).column(1)
    content = bytearray(path.read_bytes())
    content[chunk.data_page_offset + chunk.total_compressed_size - 9] ^= 1
    path.write_bytes(content)
    result = run_filter(path, "--column", "sorted", "--regex", "error", "--emit", "count")
    assert_bad_input(result, "t.parquet", 'column "sorted", row group 1', "checksum mismatch")
