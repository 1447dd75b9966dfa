"""From Parquet to Parquet, values, types and key-value metadata are unchanged.

The engine that wrote the input reads the output. The reference is that engine's own filter.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import assert_bad_input, assert_success, run_filter
from engines import Engine
from engines.base import ROW_COUNT, SELECTED_REGEX, TEXT_COLUMN


@dataclass
class RoundTrip:
    engine: Engine
    inputs: tuple[Path, ...]
    regex: str
    output: Path

    @cached_property
    def expected(self):
        return self.engine.read_parquet(self.inputs, self.regex)

    @cached_property
    def actual(self):
        return self.engine.read_parquet([self.output])


@pytest.fixture(scope="module")
def run_round_trip(tmp_path_factory):
    """Returns a function that runs the filter once for each distinct set of arguments."""

    @cache
    def filter_files(engine, *inputs, regex=SELECTED_REGEX, flags=()):
        output = tmp_path_factory.mktemp("output") / "out.parquet"
        assert_success(
            run_filter(*inputs, "--column", TEXT_COLUMN, "--regex", regex, "--out", output, *flags)
        )
        return RoundTrip(engine, inputs, regex, output)

    return filter_files


def read_footer(path):
    """Returns the Parquet metadata of `path`."""
    # The key of the Arrow schema is renamed because pyarrow rejects Polars' 128-bit integers.
    contents = path.read_bytes().replace(b"ARROW:schema", b"arrow:schema")
    return pq.read_metadata(pa.BufferReader(contents))


def describe_schema(path):
    """Returns a line per node: repetition, physical type, field ID, name and logical type."""
    _address, _root, *nodes = str(read_footer(path).schema).splitlines()
    return nodes


def test_engine_reads_same_values_and_type(engine, column_name, create_input, run_round_trip):
    result = run_round_trip(engine, create_input(engine, column_name))
    assert len(result.actual[TEXT_COLUMN].values) == ROW_COUNT // 2
    assert result.actual[column_name] == result.expected[column_name]


def test_parquet_schema_is_unchanged(engine, column_name, create_input, run_round_trip):
    result = run_round_trip(engine, create_input(engine, column_name))
    assert describe_schema(result.output) == describe_schema(result.inputs[0])


def test_two_files_are_concatenated(engine, column_name, create_input, run_round_trip):
    inputs = [create_input(engine, column_name, index) for index in (0, 1)]
    if describe_schema(inputs[0]) != describe_schema(inputs[1]) and "variant" in column_name:
        # DuckDB shreds a VARIANT by its values, and one file can have only one shredding.
        process = run_filter(*inputs, "-c", TEXT_COLUMN, "--regex", "", "--out-format", "parquet")
        assert_bad_input(process, column_name)
        return
    result = run_round_trip(engine, *inputs)
    assert len(result.actual[TEXT_COLUMN].values) == ROW_COUNT
    assert result.actual[column_name] == result.expected[column_name]


def test_engine_reads_same_table_with_all_types(engine, create_input, run_round_trip):
    result = run_round_trip(engine, create_input(engine))
    assert list(result.actual.items()) == list(result.expected.items())


def test_key_value_metadata_is_unchanged(engine, create_input, run_round_trip):
    result = run_round_trip(engine, create_input(engine))
    expected = read_footer(result.inputs[0]).metadata or {}
    actual = read_footer(result.output).metadata or {}
    assert {key: actual.get(key) for key in expected} == expected


def test_output_without_rows_has_same_types(engine, create_input, run_round_trip):
    result = run_round_trip(engine, create_input(engine), regex="absent")
    assert result.actual[TEXT_COLUMN].values == []
    assert result.actual == result.expected
    assert describe_schema(result.output) == describe_schema(result.inputs[0])


@pytest.mark.parametrize("first_index", [0, 1])
def test_select_reorders_and_drops_columns(engine, first_index, create_input, run_round_trip):
    """Metadata that describes a dropped column must not restore it or change another's type."""
    names = [TEXT_COLUMN, *engine.samples][first_index::2][::-1]
    expected = run_round_trip(engine, create_input(engine)).expected
    result = run_round_trip(engine, create_input(engine), flags=("--select", ",".join(names)))
    assert list(result.actual) == names
    assert result.actual == {name: expected[name] for name in names}
