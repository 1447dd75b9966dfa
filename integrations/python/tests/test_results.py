"""A `fletchgen.Array` works as a sequence, in NumPy and in pandas."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fletchgen import Filter

FILTER = Filter("hit")
LINES = ["a hit", None, "miss", "hit", ""] * 3
MASK = [True, None, False, True, False] * 3
INDICES = [0, 3, 5, 8, 10, 13]


@pytest.fixture
def frame():
    return pd.DataFrame({"line": LINES}, index=range(100, 85, -1))


def test_result_is_a_sequence():
    mask, indices = FILTER.mask(pa.array(LINES)), FILTER.indices(pa.array(LINES))
    assert (list(mask), list(indices)) == (MASK, INDICES)
    assert (mask[0], mask[1], mask[-1], indices[np.int8(2)]) == (True, None, False, 5)
    assert (list(mask[9:2:-2]), list(indices[4:]), list(indices[9:])) == (
        MASK[9:2:-2],
        [10, 13],
        [],
    )
    for index in [15, -16]:
        with pytest.raises(IndexError, match="length 15"):
            mask[index]


def test_repr_shows_first_values():
    assert repr(FILTER.indices(pa.array(LINES[:5]))) == (
        "fletchgen.Array([0, 3], type=uint32, length=2)"
    )
    assert repr(FILTER.mask(pa.array(LINES))).endswith("True, False, ...], type=bool, length=15)")


def test_numpy_conversion_preserves_values_and_nulls():
    mask = FILTER.mask(pa.array(LINES))
    assert np.asarray(mask).tolist() == MASK
    assert np.asarray(mask, dtype=bool).tolist() == list(map(bool, MASK))
    without_nulls = np.asarray(FILTER.mask(pa.array(LINES)[2:6]))
    assert (without_nulls.dtype, without_nulls.tolist()) == (bool, MASK[2:6])
    indices = np.asarray(FILTER.indices(pa.array(LINES)))
    assert (indices.dtype, indices.tolist()) == (np.uint32, INDICES)
    assert np.asarray(FILTER.mask(pa.array([], pa.string()))).shape == (0,)


@pytest.mark.parametrize("has_nulls", [True, False])
def test_mask_selects_pandas_rows(frame, has_nulls):
    frame = frame if has_nulls else frame.fillna("")
    mask, expected = FILTER.mask(frame["line"]), frame.iloc[INDICES]
    pd.testing.assert_frame_equal(frame[mask], expected)
    pd.testing.assert_frame_equal(frame.loc[mask], expected)
    pd.testing.assert_series_equal(frame["line"][mask], expected["line"])
    pd.testing.assert_frame_equal(frame.iloc[FILTER.indices(frame["line"])], expected)


def test_mask_is_assigned_as_pandas_column(frame):
    mask = FILTER.mask(frame["line"])
    frame["is_hit"] = mask
    assert frame["is_hit"].tolist() == MASK
    assert frame.assign(is_hit=mask)["is_hit"].to_numpy(object, na_value=None).tolist() == MASK


def test_mask_converts_to_polars_and_pyarrow():
    mask = FILTER.mask(pa.array(LINES))
    assert pl.Series(mask).to_list() == pa.array(mask).to_pylist() == MASK
