"""Accelerated pandas and Dask return the stock results, and the accelerated path runs."""

import random
import re
import subprocess
import sys
import warnings
from contextlib import contextmanager

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fletchgen
from fletchgen._pandas import take

ASCII = ["timeout after 30 ms", "", "a Taxi, a Taxi", "ab", "a\x0bb", "A.B", "TIMEOUT", "a$"]
ROWS = {
    "ascii": ASCII,
    "nulls": [*ASCII, None],
    "unicode": [*ASCII, None, "after ٣ ms", "Straße İ", "naïve ab", "\u212a"],
    "newlines": [*ASCII, "ab\n", "a\nb", "Taxi\nTaxi"],
    "all null": [None] * 3,
}
DTYPES = [
    "str",
    "string[pyarrow]",
    "string[python]",
    object,
    "category",
    pd.ArrowDtype(pa.string()),
    pd.ArrowDtype(pa.large_string()),
]
CALLS = [
    (r"after \d+ ms", {}),
    (r"a\sb", {}),
    (r"^\w+$", {"na": True}),
    (r"\bab$", {"na": False}),
    ("Taxi.*Taxi|ab", {}),
    ("timeout|k|i", {"case": False}),
    (r"a\$", {}),
    (r"ab\Z", {}),
    ("", {}),
    ("a.b", {"flags": re.DOTALL | re.IGNORECASE}),
    ("^b$", {"flags": re.MULTILINE}),
    (r"\w+ \  ab # comment", {"flags": re.VERBOSE | re.ASCII}),
    (re.compile("time.*", re.IGNORECASE), {}),
    (re.compile("taxi.taxi", re.IGNORECASE | re.DOTALL), {}),
]
METHODS = ["contains", "match", "fullmatch"]


@contextmanager
def record_stats():
    """Yields a dict that receives the changes in `fletchgen.stats()` on exit."""
    before, deltas = fletchgen.stats(), {}
    yield deltas
    after = fletchgen.stats()
    deltas |= {key: after[key] - before[key] for key in ["accelerated", "declined"]}
    for key in ["reasons", "backends"]:
        deltas[key] = " ".join(
            name for name, count in after[key].items() if count > before[key].get(name, 0)
        )


def capture_outcome(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except (re.error, TypeError, ValueError, AttributeError, NotImplementedError) as error:
            result = repr(error)
    return result, [(warning.category, str(warning.message)) for warning in caught]


def compare_with_stock(series, method, pattern, options, backend="cpu"):
    """Checks the result, the warnings and any error against stock, and returns the counts."""

    def call_method():
        return getattr(series.str, method)(pattern, **options)

    stock, stock_warnings = capture_outcome(call_method)
    with fletchgen.accelerate(backend), record_stats() as counts:
        accelerated, accelerated_warnings = capture_outcome(call_method)
    assert accelerated_warnings == stock_warnings
    if isinstance(stock, str):
        assert accelerated == stock
        return counts | {"error": stock}
    assert type(accelerated) is type(stock) and accelerated.dtype == stock.dtype, (method, pattern)
    assert list(map(repr, accelerated)) == list(map(repr, stock)), (method, pattern)
    if isinstance(stock, pd.Series):
        pd.testing.assert_series_equal(accelerated, stock)
    return counts


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_and_engine_matches_stock(dtype, rows):
    values = ROWS[rows]
    series = pd.Series(values, [f"r{index}" for index in range(len(values))], dtype, "line")
    for method in METHODS:
        for pattern, options in CALLS:
            counts = compare_with_stock(series, method, pattern, options)
            if rows != "all null" and "error" not in counts:
                assert (counts["accelerated"], counts["declined"]) == (1, 0), (method, pattern)


def test_literals_indexes_chunks_and_missing_values_match_stock():
    chunked = pd.concat([pd.Series(ROWS["unicode"], dtype="str")] * 5000)[5:]
    objects = pd.Series(["ab", None, np.nan, pd.NA, "c"], dtype=object)
    for series, pattern, options in [
        (chunked, "A.b", {"regex": False, "case": False}),
        (chunked, "ß", {"regex": False}),
        (pd.Series([r"a\E.\Q", r"a\Ex", "a\\"]), r"\E.", {"regex": False}),
        (pd.Series(["a\\", "a"]), "a\\", {"regex": False}),
        (chunked, r"\d ms$", {}),
        (pd.Index(ASCII), r"a\sb", {}),
        (objects, "a", {}),
        (objects.astype("category"), "a", {"na": True}),
    ]:
        assert compare_with_stock(series, "contains", pattern, options)["accelerated"] == 1
    with fletchgen.accelerate():
        assert list(chunked.str.isascii()) == [row.isascii() for row in chunked.fillna("é")]


@pytest.mark.parametrize("dtype", ["str", pd.ArrowDtype(pa.string())], ids=str)
def test_take_on_large_chunks_matches_stock(dtype, monkeypatch):
    rows = [None if index % 7 == 0 else f"{index:0400}" for index in range(6000)]
    chunks = [pd.DataFrame({"line": rows[:size]}, dtype=dtype) for size in [6000, 0, 1, 5000]]
    frame = pd.concat(chunks)[3:]
    calls, original = [], take.take_per_chunk
    monkeypatch.setattr(take, "take_per_chunk", lambda *args: calls.append(args) or original(*args))
    for select_rows in [
        lambda: frame[frame.line.str.contains("[05]$", na=False)],
        lambda: frame.take([0, 5996, 5997, 5998, 10_997]),
        lambda: frame.take([5, 2]),
        lambda: frame.take([-1, 2]),
        lambda: frame.reset_index(drop=True).reindex([1, 20_000]),
    ]:
        stock = select_rows()
        with fletchgen.accelerate():
            pd.testing.assert_frame_equal(select_rows(), stock)
    assert len(calls) == 2


def test_unavailable_backend_warns_once(caplog):
    with fletchgen.accelerate("xrt"), record_stats() as counts:
        assert [pd.Series(ASCII).str.contains(word).sum() for word in ["ab", "Taxi"]] == [1, 1]
    assert "needs a kernel" in counts["reasons"] and caplog.text.count("needs a kernel") == 1
    with pytest.raises(ValueError, match="no kernel in"):
        fletchgen.accelerate("sim", kernel="nowhere")


def test_random_patterns_match_stock():
    rng, accelerated_count = random.Random(1), 0
    tokens = ["a", "b", "é", ".", r"\w", r"\s", r"\d", r"\b", "^", "$", "|", "*", "+", "?", "[^a]"]
    for _ in range(600):
        letters = rng.choice(["ab 1", "ab \n1", "abéÉ٣ \n"])
        rows = ["".join(rng.choices(letters, k=rng.randrange(5))) for _ in range(30)]
        series = pd.Series([*rows, None], dtype=rng.choice(DTYPES))
        pattern = "".join(rng.choices(tokens, k=rng.randrange(1, 6)))
        options = {"case": rng.random() < 0.7}
        accelerated_count += compare_with_stock(series, rng.choice(METHODS), pattern, options)[
            "accelerated"
        ]
    assert accelerated_count > 350


@pytest.mark.parametrize("dtype", ["str", object, pd.ArrowDtype(pa.string())], ids=str)
@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("a(", {}),
        ("a(", {"flags": re.DOTALL, "na": "no"}),
        (r"\s(", {}),
        (r"\s", {"na": "no"}),
        (re.compile("a"), {"flags": re.DOTALL}),
        (b"a", {}),
        (7, {}),
        ("\ud800", {}),
        (r"(a)\s", {}),
        (r"\pL{1000}\pN{1000}", {}),
    ],
    ids=repr,
)
def test_errors_and_warnings_match_stock(dtype, pattern, options):
    for method in METHODS:
        compare_with_stock(pd.Series(ROWS["nulls"], dtype=dtype), method, pattern, options)


@pytest.mark.parametrize(
    ("series", "pattern", "reason"),
    [
        (pd.Series(ASCII * 10_000), "a(?=b)", "look-ahead"),
        (pd.Series(ASCII), "a", "too few rows"),
        (pd.Series(ASCII * 10_000, dtype="category"), "a", "too few rows"),
        (pd.Series([*ASCII * 10_000, 7]), "a", "not strings"),
        (pd.Series([*ASCII * 10_000, "\ud800"], dtype=object), "a", "not Unicode text"),
    ],
    ids=range(5),
)
def test_declined_call_records_reason(series, pattern, reason):
    counts = compare_with_stock(series, "contains", pattern, {}, backend="auto")
    assert (counts["accelerated"], counts["declined"]) == (0, 1) and reason in counts["reasons"]


def test_slow_small_call_is_accelerated_on_repeat():
    series = pd.Series(["a" * 22], dtype=object)
    with fletchgen.accelerate(), record_stats() as counts:
        assert not any(series.str.match("(a|aa)+(a+)+b")[0] for _ in range(3))
    assert (counts["declined"], counts["accelerated"]) == (1, 2)


def test_other_library_versions_decline_version_dependent_calls(monkeypatch, caplog):
    series = pd.Series(ROWS["unicode"])
    monkeypatch.setattr(pa, "__version__", "99.0.0")
    assert "other Unicode tables" in compare_with_stock(series, "match", r"\pL", {})["reasons"]
    monkeypatch.setattr(sys, "version_info", (3, 14, 0))
    assert "only on ASCII" in compare_with_stock(series, "match", r"\w\s", {})["reasons"]
    assert compare_with_stock(series[:5], "match", r"\w\s", {})["accelerated"] == 1
    monkeypatch.setattr(pd, "__version__", "4.0.0")
    assert compare_with_stock(series, "match", "a", {})["accelerated"] == 0
    assert "pandas 4.0.0 is not supported" in caplog.text


def test_import_patches_nothing_and_undo_restores_pandas():
    code = "import sys, fletchgen; assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

    def get_patched_attributes():
        mixins = sys.modules["pandas.core.arrays._arrow_string_mixins"]
        return mixins.pc, pd.Categorical._str_match, pd.arrays.ArrowExtensionArray._str_match

    def get_used_backend():
        with record_stats() as counts:
            pd.Series(ASCII).str.contains("a+b")
        return counts["backends"]

    before, outer = get_patched_attributes(), fletchgen.accelerate("cpu")
    with fletchgen.accelerate("sim"):
        assert get_used_backend() == "sim"
    assert get_used_backend() == "cpu"
    outer.undo()
    outer.undo()
    assert (get_used_backend(), get_patched_attributes()) == ("", before)
    with pytest.raises(ValueError, match="backend must be one of"):
        fletchgen.accelerate("gpu")
    assert get_patched_attributes() == before


def test_dask_parquet_query_matches_stock(tmp_path):
    lines = ROWS["unicode"] * 10_000
    frame = pd.DataFrame({"line": lines, "value": range(len(lines))})
    dd.from_pandas(frame, 4).to_parquet(tmp_path)
    table = dd.read_parquet(tmp_path).repartition(npartitions=3)
    for pattern in ["a.*Taxi", r"\w+ \d"]:
        query = table[table.line.str.match(pattern)].value.sum()
        stock = query.compute()
        with fletchgen.accelerate(), record_stats() as counts:
            assert query.compute() == stock > 0
        assert counts["accelerated"] >= 3
