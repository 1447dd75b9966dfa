"""Ctrl-C stops a long call, and the filter remains usable."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import pandas as pd
import pyarrow as pa
import pytest
from test_custom import open_example_kernel

import fletchgen
from fletchgen import Filter, FilterSet

# No prefilter rejects a row of random a's and b's, and the DFA has too many states.
SLOW_PATTERN = r"a(?:[ab]{5}a|[ab]{7}b)+[ab]{200}[^ab]"
MATCHING_ROW = "a" * 300 + "c"
SIGNAL_DELAY_SECONDS = 0.3
# Well above the documented latency of 1 s, and well below the minutes that each call would take.
MAX_LATENCY_SECONDS = 5


def generate_text(byte_count):
    return random.Random(0).randbytes(byte_count).translate(b"ab" * 128).decode()


def repeat_row(byte_count, row_count):
    """Returns a long column that takes little memory, because its views share one row."""
    row = pa.array([generate_text(byte_count)], pa.string_view())
    _, view, data = row.buffers()
    views = pa.py_buffer(view.to_pybytes()[:16] * row_count)
    return pa.Array.from_buffers(pa.string_view(), row_count, [None, views, data])


COLUMNS = {
    "one_chunk": lambda: repeat_row(100_000, 1_000_000),
    "many_chunks": lambda: pa.chunked_array([repeat_row(100_000, 100)] * 10_000),
}


@contextmanager
def expect_interrupt(exception=KeyboardInterrupt, send_signal=os.kill):
    """Sends SIGINT during the block, which must raise `exception` long before it would end."""
    timer = threading.Timer(SIGNAL_DELAY_SECONDS, send_signal, (os.getpid(), signal.SIGINT))
    start = time.monotonic()
    try:
        with pytest.raises(exception):
            timer.start()
            yield
    finally:
        timer.cancel()
    assert time.monotonic() - start < SIGNAL_DELAY_SECONDS + MAX_LATENCY_SECONDS


def assert_usable(row_filter, matching_row=MATCHING_ROW):
    mask = row_filter.mask(pa.array([matching_row, None, "ab" * 200] * 50))
    assert pa.array(mask).to_pylist() == [True, None, False] * 50


@pytest.fixture(autouse=True)
def restore_handler():
    """Also installs the default handler, because a background job starts with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("method", ["mask", "indices"])
@pytest.mark.parametrize("layout", COLUMNS)
def test_filter_call_is_interrupted(layout, method, threads):
    row_filter, column = Filter(SLOW_PATTERN, threads=threads), COLUMNS[layout]()
    with expect_interrupt():
        getattr(row_filter, method)(column)
    assert_usable(row_filter)


@pytest.fixture(scope="module")
def slow_filter_set():
    patterns = [SLOW_PATTERN.replace("200", str(count)) for count in range(100, 200)]
    return FilterSet(patterns, backend="cpu", threads=4)


@pytest.fixture(scope="module")
def huge_row():
    return generate_text(200_000_000)


def test_scan_of_one_row_is_interrupted(slow_filter_set, huge_row):
    column = pa.array([huge_row])
    with expect_interrupt():
        slow_filter_set.masks(column)
    masks = slow_filter_set.masks(pa.array([MATCHING_ROW]))
    assert all(pa.array(mask)[0].as_py() for mask in masks)


def test_prefilter_scan_of_one_row_is_interrupted(huge_row):
    """Each pattern has a literal, which the row contains at many offsets."""
    literals = [
        f"{number:010b}".translate(str.maketrans("01", "ab")) for number in range(0, 1024, 4)
    ]
    filter_set = FilterSet([f"{literal}.{{3}}[^ab]" for literal in literals], backend="cpu")
    column = pa.array([huge_row])
    with expect_interrupt():
        filter_set.masks(column)
    masks = filter_set.masks(pa.array([MATCHING_ROW]))
    assert [pa.array(mask)[0].as_py() for mask in masks] == [True] + [False] * 255


def test_partial_dictionary_result_is_not_cached():
    values = pa.concat_arrays([repeat_row(100_000, 200), pa.array([MATCHING_ROW], "string_view")])
    column = pa.DictionaryArray.from_arrays([len(values) - 1], values)
    row_filter = Filter(SLOW_PATTERN, threads=1)
    with expect_interrupt():
        while True:
            row_filter.mask(column)
    assert pa.array(row_filter.mask(column)).to_pylist() == [True]


def test_exception_of_custom_handler_is_raised():
    def raise_error(_number, _frame):
        raise ZeroDivisionError

    signal.signal(signal.SIGINT, raise_error)
    row_filter, column = Filter(SLOW_PATTERN), COLUMNS["one_chunk"]()
    with expect_interrupt(ZeroDivisionError):
        row_filter.mask(column)


def test_call_continues_if_handler_returns():
    """The handler itself uses the filter, and only the second signal raises an exception."""
    row_filter, column = Filter(SLOW_PATTERN), COLUMNS["one_chunk"]()

    def use_filter(_number, _frame):
        assert_usable(row_filter)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(SIGNAL_DELAY_SECONDS, os.kill, (os.getpid(), signal.SIGINT)).start()

    signal.signal(signal.SIGINT, use_filter)
    with expect_interrupt():
        row_filter.mask(column)


@pytest.mark.parametrize("dtype", ["str", "object"])
def test_pandas_call_is_interrupted(dtype):
    rows = pd.Series([generate_text(1_000)] * 10_000, dtype=dtype)
    # Arrow chunks share their buffers, and objects are references to one string.
    series = pd.concat([rows] * (1_000 if dtype == "str" else 100), ignore_index=True)
    with fletchgen.accelerate(backend="cpu"):
        with expect_interrupt():
            series.str.contains(SLOW_PATTERN)
        small = pd.Series([MATCHING_ROW, "ab"], dtype=dtype)
        assert small.str.contains(SLOW_PATTERN).tolist() == [True, False]


@pytest.mark.parametrize("is_categorical", [False, True])
def test_sliced_object_conversion_equals_pandas(monkeypatch, is_categorical):
    monkeypatch.setattr("fletchgen._pandas.python_re.ROWS_PER_CONVERSION", 2)
    series = pd.Series(["a1", "b", None, None, "c", "d2", "e3"], dtype=object)
    if is_categorical:
        series = series.astype(pd.CategoricalDtype(pd.Index(series.dropna(), dtype=object)))
    expected = series.str.contains(r"\d")
    initial_call_count = fletchgen.stats()["accelerated"]
    with fletchgen.accelerate(backend="cpu"):
        pd.testing.assert_series_equal(series.str.contains(r"\d"), expected)
    assert fletchgen.stats()["accelerated"] > initial_call_count


@pytest.fixture(scope="module")
def simulated_filter():
    return Filter("hit$", backend="sim")


def test_simulation_is_interrupted(simulated_filter):
    column = pa.chunked_array([pa.array([generate_text(1_000)] * 10_000)] * 1_000)
    with expect_interrupt():
        simulated_filter.mask(column)
    assert_usable(simulated_filter, "a hit")


def test_wait_for_busy_simulator_is_interrupted():
    """Runs in a child process, because nothing can stop the other thread's simulation."""
    run_in_new_session("""
        row_filter = Filter("hit$", backend="ghdl")
        threading.Thread(target=row_filter.mask, args=[LONG_COLUMN], daemon=True).start()
        time.sleep(1)
        with expect_interrupt():
            row_filter.mask(pa.array(["hit"]))
        os._exit(0)
    """)


def test_ghdl_survives_interrupt_of_process_group():
    """A terminal sends Ctrl-C to every process in the foreground group."""
    run_in_new_session("""
        row_filter = Filter("hit$", backend="ghdl")
        with expect_interrupt(send_signal=os.killpg):
            row_filter.mask(LONG_COLUMN)
        assert pa.array(row_filter.mask(pa.array(["hit", "miss"]))).to_pylist() == [True, False]
    """)


def test_simulator_build_is_interrupted(tmp_path):
    """The cache is empty, so the constructor must build the simulator."""
    run_in_new_session(f"""
        os.environ["FLETCHGEN_CACHE"] = {str(tmp_path)!r}
        with expect_interrupt():
            Filter("hit$", backend="sim")
        assert not list(pathlib.Path({str(tmp_path)!r}).rglob("*.so"))
    """)


def run_in_new_session(statements):
    """Runs `statements` with this module's names, and then kills the child's process group."""
    script = (
        "import pathlib\nfrom test_interrupt import *\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "LONG_COLUMN = pa.array([generate_text(1_000)] * 50_000)\n"
        f"if True:{statements}"
    )
    directory = os.path.dirname(__file__)
    child = subprocess.Popen([sys.executable, "-c", script], cwd=directory, start_new_session=True)
    try:
        assert child.wait(timeout=120) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)


def test_wait_for_custom_kernel_is_interrupted(tmp_path):
    sum_kernel = open_example_kernel(tmp_path, "sum")
    job = sum_kernel.job().queue("numbers", pa.table({"number": pa.repeat(1, 10_000_000)}))
    handle = sum_kernel.start(job)
    with expect_interrupt():
        handle.wait(timeout=600)
    assert sum_kernel.start(job.set_range("numbers", 0, 9)).wait().result == 9
