"""Columns from pyarrow, pandas and Polars, in every layout, valid and corrupt."""

import random
import struct
import sys
import threading

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fletchgen import Filter

ENDS_IN_HIT = Filter("hit$")
TYPES = [
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.binary(),
    pa.large_binary(),
    pa.binary_view(),
    pa.dictionary(pa.int32(), pa.string()),
]


def generate_rows(row_count):
    rng = random.Random(row_count)
    choices = [None, "", "hit", "hit, but not at its end", "é and over twelve bytes, a hit"]
    return [rng.choice(choices) for _ in range(row_count)]


def assert_matches_reference(column, rows):
    expected = [None if row is None else row.endswith("hit") for row in rows]
    assert pa.array(ENDS_IN_HIT.mask(column)).to_pylist() == expected
    assert pa.array(ENDS_IN_HIT.indices(column)).to_pylist() == [
        index for index, matches in enumerate(expected) if matches
    ]


@pytest.mark.parametrize("data_type", TYPES, ids=str)
def test_sliced_and_chunked_columns_match_reference(data_type):
    rows = generate_rows(200)
    array = pa.array(rows, data_type)
    for start, end in [(0, 200), (2, 4), (3, 77), (67, 200), (9, 9), (200, 200)]:
        assert_matches_reference(array[start:end], rows[start:end])
    assert_matches_reference(
        pa.chunked_array([array[:5], array[5:5], array[5:70], array[70:]]), rows
    )
    assert_matches_reference(pa.chunked_array([], data_type), [])


def test_nonzero_first_offset_is_supported():
    offsets = pa.py_buffer(struct.pack("3i", 4, 9, 11))
    column = pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer(b"skipa hitno")])
    assert_matches_reference(column, ["a hit", "no"])


def test_dictionary_key_of_null_value_is_null():
    column = pa.DictionaryArray.from_arrays([0, 1, None, 2], ["hit", None, "no"])
    assert_matches_reference(column, ["hit", None, None, "no"])


def test_null_typed_column_yields_null_mask():
    assert_matches_reference(pa.nulls(3), [None] * 3)
    assert_matches_reference(pl.Series([None, None]), [None] * 2)


@pytest.mark.parametrize("dtype", ["str", object, "category", pd.ArrowDtype(pa.string())], ids=str)
def test_pandas_series_matches_reference(dtype):
    rows = generate_rows(50)
    assert_matches_reference(pd.Series(rows, dtype=dtype)[3:], rows[3:])


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical], ids=str)
def test_polars_series_matches_reference(dtype):
    rows = generate_rows(50)
    series = pl.Series(rows, dtype=dtype)
    chunked = pl.concat([series[3:20], series[20:]], rechunk=False)
    assert_matches_reference(chunked, rows[3:])
    selected = chunked.filter(pl.Series(ENDS_IN_HIT.mask(chunked)))
    assert selected.to_list() == [row for row in rows[3:] if row and row.endswith("hit")]


def test_indices_continue_across_chunks_above_2_gib():
    chunk = pa.array(["x" * (1 << 20)] * 31 + ["hit"])
    column = pa.chunked_array([chunk] * 70)
    assert sum(chunk.buffers()[2].size for chunk in column.chunks) > 1 << 31
    assert pa.array(ENDS_IN_HIT.indices(column)).to_pylist() == list(range(31, 32 * 70, 32))


def test_result_is_zero_copy_and_input_is_released():
    initial_bytes = pa.total_allocated_bytes()
    results = [
        ENDS_IN_HIT.mask(pa.chunked_array([["hit"] * 99])),
        ENDS_IN_HIT.mask(pa.array(["a"])),
    ]
    assert pa.total_allocated_bytes() == initial_bytes
    first, second = (pa.array(results[0]) for _ in range(2))
    del results
    assert first.buffers()[1].address == second.buffers()[1].address
    assert first.true_count == 99


def test_gil_is_released_during_call():
    column = pa.chunked_array([pa.array(["x" * 100] * 10_000)] * 100)
    calls = []
    thread = threading.Thread(target=lambda: calls.extend(map(ENDS_IN_HIT.mask, [column] * 20)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(60)
    try:
        thread.start()
        call_count_before_gil_reacquired = len(calls)
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert call_count_before_gil_reacquired < 20


@pytest.mark.parametrize("column", [["a"], pa.array([1]), pa.table({"a": ["a"]})], ids=type)
def test_non_string_column_is_rejected(column):
    with pytest.raises(TypeError, match="column"):
        ENDS_IN_HIT.mask(column)


def create_view_array(validity, *fields):
    packed = b"".join(struct.pack("<i4sii", *view) for view in fields)
    buffers = [validity, pa.py_buffer(packed), pa.py_buffer(b"a long row with a hit")]
    return pa.Array.from_buffers(pa.string_view(), len(fields), buffers)


def create_offset_array(*values):
    buffers = [None, pa.py_buffer(struct.pack(f"{len(values)}i", *values)), pa.py_buffer(b"hit")]
    return pa.Array.from_buffers(pa.string(), len(values) - 1, buffers)


CORRUPT_COLUMNS = {
    "offset out of bounds": lambda: create_offset_array(0, 1 << 30, 3),
    "negative offset": lambda: create_offset_array(0, -9, 3),
    "view out of bounds": lambda: create_view_array(None, (1 << 30, b"a lo", 0, 0)),
    "view with invalid buffer index": lambda: create_view_array(None, (21, b"a lo", 7, 0)),
    "key out of bounds": lambda: pa.DictionaryArray.from_arrays([0, 99], ["hit"], safe=False),
    "negative key": lambda: pa.DictionaryArray.from_arrays([-1], ["hit"], safe=False),
    "corrupt dictionary values": lambda: pa.DictionaryArray.from_arrays(
        [0], create_offset_array(0, 99, 3), safe=False
    ),
}


@pytest.mark.parametrize("corruption", CORRUPT_COLUMNS)
def test_corrupt_column_is_rejected(corruption):
    with pytest.raises(ValueError, match="corrupt"):
        ENDS_IN_HIT.mask(CORRUPT_COLUMNS[corruption]())


def test_invalid_view_of_null_row_is_ignored():
    column = create_view_array(pa.py_buffer(b"\x02"), (1 << 30, b"junk", 9, 9), (21, b"a lo", 0, 0))
    assert_matches_reference(column, [None, "a hit"])


@pytest.mark.parametrize("pattern", [r"\w+\b.z$", "(?i)(é|ab+)*[^a]{2,9}z", "hit"])
def test_invalid_utf8_row_does_not_affect_other_rows(pattern):
    rng = random.Random(1)
    rows = [row for _ in range(500) for row in (rng.randbytes(rng.randrange(9)), b"a hit z")]
    mask = pa.array(Filter(pattern).mask(pa.array(rows).view(pa.string())))
    assert mask.to_pylist()[1::2] == [True] * 500
