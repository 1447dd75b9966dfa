"""pandas' indexes and categories, which Parquet stores as metadata and dictionary pages."""

import pandas as pd
import pyarrow as pa
import pytest
from command import assert_success, run_filter
from engines.base import ROW_COUNT, SELECTED_REGEX, TEXT_COLUMN, generate_labels

NUMBERS = list(range(ROW_COUNT, 0, -1))
INDEXES = {
    "unnamed_integers": pd.Index([number**2 for number in NUMBERS]),
    "named_strings": pd.Index([f"key {number}" for number in NUMBERS], name="key"),
    "named_range": pd.RangeIndex(100, 100 - 3 * ROW_COUNT, -3, name="id"),
    "datetimes": pd.date_range("2024-03-30", periods=ROW_COUNT, tz="Europe/Amsterdam"),
    "periods": pd.period_range("2024-01", periods=ROW_COUNT, freq="M"),
    "categories": pd.CategoricalIndex(["b", "a"] * (ROW_COUNT // 2), ["b", "unused", "a"], True),
    "two_levels": pd.MultiIndex.from_product([["b", "a"], NUMBERS[::2]], names=["key", None]),
}


def create_frame(file_index=0, index=None, **columns):
    return pd.DataFrame({TEXT_COLUMN: generate_labels(file_index), **columns}, index=index)


def filter_frames(directory, frames, regex=SELECTED_REGEX):
    """Returns the command's output for `frames`, and pandas' own selection."""
    inputs = [directory / f"{index}.parquet" for index in range(len(frames))]
    for frame, path in zip(frames, inputs, strict=True):
        frame.to_parquet(path)
    output = directory / "out.parquet"
    assert_success(run_filter(*inputs, "--column", TEXT_COLUMN, "--regex", regex, "--out", output))
    table = pd.concat(map(pd.read_parquet, inputs))
    return pd.read_parquet(output), table[table[TEXT_COLUMN].str.contains(regex)]


@pytest.mark.parametrize("file_count", [1, 2])
@pytest.mark.parametrize("index_name", INDEXES)
def test_stored_index_is_unchanged(tmp_path, index_name, file_count):
    frames = [create_frame(index, INDEXES[index_name]) for index in range(file_count)]
    pd.testing.assert_frame_equal(*filter_frames(tmp_path, frames), check_freq=False)


@pytest.mark.parametrize("file_count", [1, 2])
@pytest.mark.parametrize(("start", "step"), [(0, 1), (100, 5)])
def test_range_index_does_not_mislabel_rows(tmp_path, start, step, file_count):
    """A RangeIndex is only metadata, which pandas applies if its length is the row count.

    Selecting half the rows of two files produces that row count. The output must have the original
    labels, or labels that restart at 0.
    """
    index = pd.RangeIndex(start, start + step * ROW_COUNT, step)
    frames = [create_frame(file_index, index) for file_index in range(file_count)]
    actual, expected = filter_frames(tmp_path, frames)
    assert list(actual.index) in (list(expected.index), list(range(len(expected))))
    pd.testing.assert_frame_equal(actual.reset_index(drop=True), expected.reset_index(drop=True))


def test_range_index_is_unchanged_if_every_row_matches(tmp_path):
    frame = create_frame(index=pd.RangeIndex(100, 100 + ROW_COUNT, name="row"))
    pd.testing.assert_frame_equal(*filter_frames(tmp_path, [frame], regex="."))


def test_categories_of_matched_column_are_preserved(tmp_path):
    categories = ["unused", *reversed(generate_labels(0))]
    frame = create_frame().astype(pd.CategoricalDtype(categories, ordered=True))
    pd.testing.assert_frame_equal(*filter_frames(tmp_path, [frame.set_axis(INDEXES["periods"])]))


def test_categories_of_two_files_may_exceed_the_key_type(tmp_path):
    """Each file has 8-bit keys, and the selected rows of both have 200 categories."""
    labels = [[f"match {file_index}.{row}" for row in range(100)] for file_index in (0, 1)]
    frames = [pd.DataFrame({TEXT_COLUMN: pd.Categorical(texts)}) for texts in labels]
    actual, expected = filter_frames(tmp_path, frames)
    assert actual[TEXT_COLUMN].dtype == "category"
    assert list(actual[TEXT_COLUMN]) == list(expected[TEXT_COLUMN])


@pytest.mark.parametrize("null_dtype", ["float64", "string", "boolean"])
def test_all_null_column_does_not_determine_dtype(tmp_path, null_dtype):
    numbers = pd.array([2**60 + 1, None, 3] * (ROW_COUNT // 3), "Int64")
    nulls = pd.array([None] * ROW_COUNT, null_dtype)
    actual, _ = filter_frames(tmp_path, [create_frame(0, n=nulls), create_frame(1, n=numbers)])
    assert actual["n"].dtype == "Int64"
    assert list(actual["n"].dropna()) == list(numbers[1::2].dropna())


@pytest.mark.parametrize("extension", ["parquet", "feather"])
def test_partition_key_is_text_regardless_of_dtype(tmp_path, extension):
    frame = create_frame(year=pd.array([2027] * ROW_COUNT, "Int64"))
    frame.to_parquet(tmp_path / "dataset", partition_cols=["year"])
    output = tmp_path / f"out.{extension}"
    assert_success(run_filter(tmp_path / "dataset", "--regex", SELECTED_REGEX, "--out", output))
    assert set(getattr(pd, f"read_{extension}")(output)["year"]) == {"2027"}


def test_named_range_index_is_preserved_in_feather(tmp_path):
    frame = create_frame(index=INDEXES["named_range"])
    frame.to_feather(tmp_path / "in.feather")
    output = tmp_path / "out.feather"
    assert_success(run_filter(tmp_path / "in.feather", "--regex", SELECTED_REGEX, "--out", output))
    pd.testing.assert_frame_equal(pd.read_feather(output), frame[1::2])


def test_named_range_index_is_preserved_from_arrow_stream(tmp_path):
    frame = create_frame(index=INDEXES["named_range"])
    table = pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(tmp_path / "in.arrows", table.schema) as writer:
        writer.write_table(table, max_chunksize=3)
    output = tmp_path / "out.feather"
    assert_success(run_filter(tmp_path / "in.arrows", "--regex", SELECTED_REGEX, "--out", output))
    pd.testing.assert_frame_equal(pd.read_feather(output), frame[1::2])
