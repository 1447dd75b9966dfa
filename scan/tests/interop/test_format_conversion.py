"""From Parquet to another format, each value is exact, or the error names the column."""

import csv
import json
import re
from math import inf, nan

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from canonical import canonicalize_column
from command import assert_bad_input, assert_success, run_filter
from engines.base import SELECTED_REGEX, TEXT_COLUMN
from reference import read_table
from text_values import load_json, parse_csv_cell, parse_value

# Columns with values that an output format may be unable to represent.
OUT_OF_RANGE_COLUMNS = re.compile("_extremes|_infinity|_end_of_day|int128")


def convert_file(source, output, *flags):
    return run_filter(
        source, "--column", TEXT_COLUMN, "--regex", SELECTED_REGEX, "--out", output, *flags
    )


def read_column(path, name, data_type):
    if path.suffix == ".csv":
        with path.open(newline="", encoding="utf-8") as file:
            return [parse_csv_cell(row[name], data_type) for row in csv.DictReader(file)]
    if path.suffix == ".jsonl":
        rows = [load_json(line.decode()) for line in path.read_bytes().splitlines()]
        return [parse_value(row.get(name), data_type) for row in rows]
    return canonicalize_column(read_table(path)[name])


@pytest.mark.parametrize("output_format", ["arrow", "arrows", "csv", "jsonl"])
def test_value_is_exact_or_rejected(engine, column_name, output_format, create_input, tmp_path):
    source, output = create_input(engine, column_name), tmp_path / f"out.{output_format}"
    flags = ["--select", f"{TEXT_COLUMN},{column_name}"] if engine.shares_one_file else []
    result = convert_file(source, output, *flags)
    if result.returncode != 0:
        # The column's name is also in the input's name.
        result.stderr = result.stderr.replace(source.name, "")
        assert_bad_input(result, column_name)
        assert not output.exists()
        return

    table = engine.read_arrow(source, column_name)
    labels = table[TEXT_COLUMN].to_pylist()
    rows = zip(labels, canonicalize_column(table[column_name]), strict=True)
    expected = [value for label, value in rows if re.search(SELECTED_REGEX, label)]
    if output_format == "csv":
        expected = [None if value in ("", b"") else value for value in expected]
    assert read_column(output, column_name, table[column_name].type) == expected


@pytest.mark.parametrize("output_format", ["arrow", "arrows", "csv", "jsonl"])
def test_types_in_range_are_not_rejected(engine, output_format, create_input, tmp_path):
    names = [name for name in engine.samples if not OUT_OF_RANGE_COLUMNS.search(name)]
    output = tmp_path / f"out.{output_format}"
    assert_success(convert_file(create_input(engine), output, "--select", ",".join(names)))


@pytest.mark.parametrize("float_type", [pa.float16(), pa.float32(), pa.float64()], ids=str)
def test_json_has_nan_and_infinity_as_python_writes_them(float_type, tmp_path):
    values = [nan, inf, -inf, None]
    table = pa.table(
        {
            TEXT_COLUMN: ["match"] * len(values),
            "value": pa.array(values, float_type),
            "nested": pa.array([[value] for value in values], pa.list_(float_type)),
        }
    )
    source, output = tmp_path / "in.parquet", tmp_path / "out.jsonl"
    pq.write_table(table, source)
    assert_success(convert_file(source, output))
    expected = [json.dumps(row, separators=(",", ":")) for row in table.to_pylist()]
    assert output.read_text().splitlines() == expected
