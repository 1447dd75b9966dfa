"""`scan_files` and the Dask reader, against pyarrow's own filter."""

import os
import subprocess
import sys
import threading
import time

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import fletchgen
import fletchgen.dask

LINES = ["timeout after 30 ms", None, "ok", "né timeout", ""]
TABLE = pa.table({"id": range(5000), "line": LINES * 1000})
EXPECTED = TABLE.filter(pc.match_substring(TABLE["line"], "timeout"))


@pytest.fixture
def path(tmp_path):
    pq.write_table(TABLE, tmp_path / "t.parquet", row_group_size=500, use_dictionary=False)
    return tmp_path / "t.parquet"


def test_each_engine_consumes_the_same_scan(path):
    scan = fletchgen.scan_files(path, "line", fletchgen.Filter("timeout"))
    assert pa.table(scan) == EXPECTED
    assert pl.DataFrame(scan).equals(pl.DataFrame(EXPECTED))
    pd.testing.assert_frame_equal(pd.DataFrame.from_arrow(scan), EXPECTED.to_pandas())
    total = (
        duckdb.connect().sql("SELECT sum(a.id) FROM scan AS a JOIN scan AS b USING (id)").fetchall()
    )
    assert total == [(pc.sum(EXPECTED["id"]).as_py(),)]


def test_select_limit_and_filter_forms(path):
    filters = ["time.ut", fletchgen.Filter("%timeout%", "like"), fletchgen.FilterSet(["^t", "é"])]
    for filter in filters:
        scan = fletchgen.scan_files([str(path)], "line", filter, select=["line", "id"], limit=3)
        assert pa.table(scan) == EXPECTED.select(["line", "id"]).slice(0, 3)
    assert pa.table(fletchgen.scan_files(path, "line", "absent")) == TABLE.slice(0, 0)
    assert pa.table(fletchgen.scan_files(path, "line", "", limit=0)).schema == TABLE.schema


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "n,line\n1,a timeout\n2,ok\n"),
        ("t.jsonl", '{"n":1,"line":"a timeout"}\n{"n":2,"line":"ok"}\n'),
        ("t.log", "a timeout\nok\n"),
    ],
)
def test_text_formats(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    table = pa.table(fletchgen.scan_files(tmp_path, "line", "timeout"))
    assert table["line"].to_pylist() == ["a timeout"]


def test_binary_column(tmp_path):
    pq.write_table(pa.table({"b": [b"\xff hit", b"miss"]}), tmp_path / "t.parquet")
    assert pa.table(fletchgen.scan_files(tmp_path, "b", "hit"))["b"].to_pylist() == [b"\xff hit"]


def test_bad_arguments_are_named(path):
    with pytest.raises(ValueError, match="missing.parquet"):
        fletchgen.scan_files(path.with_name("missing.parquet"), "line", "a")
    with pytest.raises(ValueError, match="lines"):
        fletchgen.scan_files(path, "lines", "a")
    with pytest.raises(ValueError, match="other"):
        pa.table(fletchgen.scan_files(path, "line", "a", select="other"))
    with pytest.raises(ValueError, match="at least one column"):
        fletchgen.scan_files(path, "line", "a", select=[])
    with pytest.raises(ValueError, match="limit"):
        fletchgen.scan_files(path, "line", "a", limit=-1)
    with pytest.raises(TypeError, match="not int"):
        fletchgen.scan_files(path, "line", 1)


def test_corrupt_page_fails_the_consumer(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(TABLE, path, compression="none", row_group_size=500, write_statistics=False)
    head, _, tail = path.read_bytes().rpartition("né".encode())
    path.write_bytes(head + b"n\xff\xff" + tail)
    for consume in [pa.table, pl.DataFrame]:
        with pytest.raises(Exception, match=r't\.parquet.*column "line", row group 9'):
            consume(fletchgen.scan_files(path, "line", "timeout"))


def test_pipe_is_scanned_once(tmp_path):
    pipe = tmp_path / "pipe.log"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_text, args=["a timeout\nok\n"]).start()
    scan = fletchgen.scan_files(pipe, "line", "timeout")
    assert len(pa.table(scan)) == 1
    with pytest.raises(ValueError, match="only once"):
        pa.table(scan)


@pytest.mark.parametrize("pattern", ["absent", "line"])
def test_signal_interrupts_a_consumer_with_its_own_exception(pattern):
    script = f"""if True:
        import os, signal, sys, threading, pyarrow, fletchgen
        signal.signal(signal.SIGALRM, lambda *_: sys.exit())
        reader = pyarrow.RecordBatchReader.from_stream(fletchgen.scan_files("-", "line", "{pattern}"))
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            try:
                reader.read_all()
            except Exception:
                pass
            threading.Event().wait(5)
        except SystemExit:
            os._exit(7)
    """
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as process:
        with pytest.raises(BrokenPipeError):
            for _ in range(3000):
                process.stdin.write(b"a line\n" * 10_000)
                time.sleep(0.01)
        assert process.wait(timeout=120) == 7


def test_dask_reader_splits_files_and_adds_partition_columns(tmp_path):
    for day in [1, 2]:
        (tmp_path / f"day={day}").mkdir()
        pq.write_table(TABLE, tmp_path / f"day={day}/t.parquet", row_group_size=500)
    frame = fletchgen.dask.read_parquet(tmp_path, "line", "timeout", blocksize=8000)
    assert frame.npartitions > 4
    expected = pd.concat([EXPECTED.to_pandas().assign(day=day) for day in "12"], ignore_index=True)
    pd.testing.assert_frame_equal(
        frame.compute().reset_index(drop=True), expected, check_dtype=False
    )
    assert len(frame) == len(expected)
    assert frame["id"].sum().compute() == expected["id"].sum()
    assert frame.groupby("day").size().compute().to_dict() == {"1": 2000, "2": 2000}


def test_dask_reader_unifies_columns_and_keeps_large_integers(tmp_path):
    pq.write_table(pa.table({"id": [0]}), tmp_path / "0.parquet")
    pq.write_table(pa.table({"id": [1], "line": ["timeout"]}), tmp_path / "1.parquet")
    newest = pa.table({"id": [2, 3], "line": ["timeout"] * 2, "size": [2**53 + 1, None]})
    pq.write_table(newest, tmp_path / "2.parquet")
    frame = fletchgen.dask.read_parquet(tmp_path, "line", "timeout").compute()
    assert frame["id"].tolist() == [1, 2, 3]
    assert frame["size"].tolist() == [pd.NA, 2**53 + 1, pd.NA]


def test_dask_reader_rejects_other_formats(tmp_path):
    (tmp_path / "t.csv").write_text("line\na timeout\n")
    with pytest.raises(ValueError, match=r"t\.csv"):
        fletchgen.dask.read_parquet(tmp_path, "line", "timeout")
