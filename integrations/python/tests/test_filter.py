"""Patterns, options and errors."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import fletchgen
from fletchgen import Filter, FilterSet

ROWS = pa.array(["Timeout", "a timeout", None, "", "50%", "timeout"])


def compute_mask(pattern, column=ROWS, **options):
    return pa.array(Filter(pattern, **options).mask(column)).to_pylist()


@pytest.mark.parametrize(
    ("pattern", "options", "expected"),
    [
        ("timeout", {}, [1, 5]),
        ("timeout", {"ignore_case": True}, [0, 1, 5]),
        ("time|a", {"mode": "prefix"}, [1, 5]),
        ("time|timeout|", {"mode": "full"}, [3, 5]),
        (r"t\Z", {"dialect": "python"}, [0, 1, 5]),
        (r"\Q50%\E", {"dialect": "java"}, [4]),
        ("t%", {"syntax": "like"}, [5]),
        ("t%", {"syntax": "ilike", "threads": 1}, [0, 5]),
        (r"%\%", {"syntax": "like"}, [4]),
        ("%!%", {"syntax": "like", "escape": "!"}, [4]),
        (r"%\%", {"syntax": "like", "escape": None}, []),
    ],
)
def test_options_select_expected_rows(pattern, options, expected):
    indices = pa.array(Filter(pattern, **options).indices(ROWS))
    assert indices == pa.array(expected, pa.uint32())
    assert compute_mask(pattern, **options) == [
        None if index == 2 else index in expected for index in range(6)
    ]


def test_filter_set_returns_one_mask_per_pattern():
    masks = FilterSet(iter(["^a", "%", "^a"])).masks(pa.chunked_array([["a", None], ["%"]]))
    assert [pa.array(mask).to_pylist() for mask in masks] == [
        [True, None, False],
        [False, None, True],
        [True, None, False],
    ]


def test_filter_set_of_mapping_returns_masks_by_name():
    filter_set = pickle.loads(pickle.dumps(FilterSet({"timeout": "%", "empty": "^$"})))
    masks = filter_set.masks(pa.array(["timeout", "5%", ""]))
    assert {name: list(mask) for name, mask in masks.items()} == {
        "timeout": [False, True, False],
        "empty": [False, False, True],
    }


def test_error_message_includes_help():
    with pytest.raises(fletchgen.PatternError, match=r"\nhelp: .*\\\)"):
        Filter("a)", dialect="python")


def test_invalid_pattern_error_shows_position():
    with pytest.raises(fletchgen.PatternError, match=re.escape("^")) as error_info:
        Filter("a(b")
    assert type(error_info.value) is fletchgen.PatternError
    assert isinstance(error_info.value, ValueError)


def test_unsupported_pattern_raises_subclass():
    with pytest.raises(fletchgen.UnsupportedPatternError) as error_info:
        FilterSet(["fine", "api(?!/v1)"], dialect="python")
    assert isinstance(pickle.loads(pickle.dumps(error_info.value)), fletchgen.PatternError)


def test_byte_pattern_is_rejected_only_for_text():
    high_byte = Filter(r"(?-u)\xFF")
    assert pa.array(high_byte.indices(pa.array([b"a", b"\xff"]))).to_pylist() == [1]
    with pytest.raises(fletchgen.PatternError):
        high_byte.mask(ROWS)


@pytest.mark.parametrize(
    ("option", "value", "hint"),
    [
        ("syntax", "glob", "ilike"),
        ("dialect", "perl", "java"),
        ("mode", "match", "prefix"),
        ("backend", "fpga", "cpu"),
        ("escape", "ab", "one character"),
        ("threads", 0, "1 or more"),
    ],
)
def test_invalid_option_error_lists_valid_values(option, value, hint):
    with pytest.raises(ValueError, match=hint):
        Filter("a", **{option: value})


def test_filter_set_rejects_string_and_empty_list():
    with pytest.raises(TypeError, match="use Filter"):
        FilterSet("abc")
    with pytest.raises(ValueError, match="at least one"):
        FilterSet([])


def test_default_backend_is_read_from_environment(monkeypatch):
    monkeypatch.setenv("FLETCHGEN_BACKEND", "fpga")
    with pytest.raises(ValueError, match="fpga"):
        Filter("a")
    assert Filter("a", backend="auto").backend == "cpu"


def test_filter_is_picklable_and_thread_safe():
    shared = pickle.loads(pickle.dumps(Filter("T%", syntax="ilike")))
    columns = [ROWS, ROWS.cast(pa.binary())] * 20
    with ThreadPoolExecutor(4) as pool:
        for indices in pool.map(shared.indices, columns):
            assert pa.array(indices).to_pylist() == [0, 5]
