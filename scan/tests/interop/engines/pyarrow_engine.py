"""pyarrow, and the Arrow types that it writes to Parquet."""

import struct
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from math import inf, nan
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from canonical import canonicalize_column

from .base import TEXT_COLUMN, Column, Engine, generate_indices, generate_labels

STRINGS = ["", ' caf\u00e9, "\U0001f600"\r\n\\', "a string that is too long for an inline view"]
BYTES = [b"", b"\x00\xff\n", b"bytes that are too long for an inline view"]
DATES = [date.min, date(1969, 12, 31), date.max]
TIMESTAMPS = [datetime.min, datetime(1969, 12, 31, 23, 59, 59), datetime(9999, 12, 31, 12)]
NANOSECOND_COUNTS = [-(2**63) + 1, -1, 2**63 - 1]
LISTS = [[], [1, None], [2, 3, 4]]


def create_array(values: Sequence[Any], data_type: Any) -> Any:
    """Returns an array of `values` followed by a null."""
    if isinstance(data_type, pa.BaseExtensionType):
        storage = create_array(values, data_type.storage_type)
        return pa.ExtensionArray.from_storage(data_type, storage)
    return pa.array([*values, None], data_type)


def create_integers(name: str) -> Any:
    data_type = getattr(pa, name)()
    minimum = -(2 ** (data_type.bit_width - 1)) if name.startswith("int") else 0
    return create_array([minimum, 1, minimum + 2**data_type.bit_width - 1], data_type)


def create_decimals(data_type: Any) -> Any:
    digits = ("9" * data_type.precision, "-" + "9" * data_type.precision, "1")
    return create_array([Decimal(f"{text}E-{data_type.scale}") for text in digits], data_type)


def create_dictionary(values: Any, index_type: Any, ordered: bool = False) -> Any:
    """Returns a dictionary array that references `values[2]`, `values[0]` and a null."""
    indices = create_array([2, 0], index_type)
    return pa.DictionaryArray.from_arrays(indices, values, ordered=ordered)


SAMPLES = {
    "all_null": pa.nulls(1),
    "boolean": create_array([True, False], pa.bool_()),
    **{
        f"{sign}int{bits}": create_integers(f"{sign}int{bits}")
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
    "float16": create_array([0.1, -0.0, nan, inf, -inf], pa.float16()),
    "float32": create_array([0.1, -0.0, nan, inf, -inf], pa.float32()),
    "float64": create_array([0.1 + 0.2, -0.0, nan, inf, -inf], pa.float64()),
    "float64_extremes": create_array([5e-324, 1.7976931348623157e308], pa.float64()),
    "decimal32": create_decimals(pa.decimal32(9, 2)),
    "decimal64": create_decimals(pa.decimal64(18, 18)),
    "decimal128_narrow": create_decimals(pa.decimal128(5, 0)),
    "decimal128": create_decimals(pa.decimal128(38, 10)),
    "decimal256": create_decimals(pa.decimal256(76, 20)),
    "string": create_array(STRINGS, pa.string()),
    "large_string": create_array(STRINGS, pa.large_string()),
    "string_view": create_array(STRINGS, pa.string_view()),
    "binary": create_array(BYTES, pa.binary()),
    "large_binary": create_array(BYTES, pa.large_binary()),
    "binary_view": create_array(BYTES, pa.binary_view()),
    "fixed_size_binary": create_array([b"\x00\xff\n", b"abc"], pa.binary(3)),
    "date32": create_array(DATES, pa.date32()),
    "date32_extremes": create_array([-(2**31), 2**31 - 1], pa.date32()),
    "date64": create_array(DATES, pa.date64()),
    "time32_s": create_array([0, 86_399], pa.time32("s")),
    "time32_ms": create_array([1, 86_399_999], pa.time32("ms")),
    "time64_us": create_array([1, 86_399_999_999], pa.time64("us")),
    "time64_ns": create_array([1, 86_399_999_999_999], pa.time64("ns")),
    "timestamp_s": create_array(TIMESTAMPS, pa.timestamp("s")),
    "timestamp_ms": create_array(TIMESTAMPS, pa.timestamp("ms")),
    "timestamp_us": create_array([*TIMESTAMPS, datetime.max], pa.timestamp("us")),
    "timestamp_us_extremes": create_array(NANOSECOND_COUNTS, pa.timestamp("us")),
    "timestamp_ns": create_array(NANOSECOND_COUNTS, pa.timestamp("ns")),
    "timestamp_utc": create_array(TIMESTAMPS, pa.timestamp("us", "UTC")),
    "timestamp_named_zone": create_array(TIMESTAMPS, pa.timestamp("s", "Europe/Amsterdam")),
    "timestamp_offset": create_array(TIMESTAMPS, pa.timestamp("ms", "+05:30")),
    "duration_s": create_array([0, -1, 10**10], pa.duration("s")),
    "duration_s_extremes": create_array(NANOSECOND_COUNTS, pa.duration("s")),
    "duration_ms": create_array([0, -1, 10**10], pa.duration("ms")),
    "duration_us": create_array([0, -1, 10**10], pa.duration("us")),
    "duration_ns": create_array(NANOSECOND_COUNTS, pa.duration("ns")),
    "dictionary": create_dictionary(pa.array(["b", "unused", "a"]), pa.int32()),
    "ordered_dictionary": create_dictionary(pa.array(["low", "mid", "high"]), pa.int8(), True),
    "binary_dictionary": create_dictionary(pa.array(BYTES), pa.uint16()),
    "integer_dictionary": create_dictionary(pa.array([30, 20, 10]), pa.int8()),
    "list": create_array(LISTS, pa.list_(pa.int32())),
    "large_list": create_array(LISTS, pa.large_list(pa.int32())),
    "list_view": create_array(LISTS, pa.list_view(pa.int32())),
    "large_list_view": create_array(LISTS, pa.large_list_view(pa.int32())),
    "fixed_size_list": create_array([[1, None], [2, 3]], pa.list_(pa.int32(), 2)),
    "list_of_lists": create_array([[], [[], None, ["a", None]]], pa.list_(pa.list_(pa.string()))),
    "list_of_floats": create_array([[nan, inf, -inf, None]], pa.list_(pa.float64())),
    "list_of_timestamps": create_array([TIMESTAMPS], pa.list_(pa.timestamp("s", "Asia/Tokyo"))),
    "list_of_dictionaries": create_array(
        [["b", "a"], [None]], pa.list_(pa.dictionary(pa.int8(), pa.string()))
    ),
    "struct": create_array(
        [(date.max, Decimal("1.50"), (b"\xff", 1)), (None, None, None)],
        pa.struct(
            {
                "day": pa.date64(),
                "price": pa.decimal128(9, 2),
                "inner": pa.struct({"bytes": pa.binary(), "time": pa.time32("s")}),
            }
        ),
    ),
    "map": create_array([[], [("b", 1), ("a", None)]], pa.map_(pa.string(), pa.int64())),
    "map_of_timestamps": create_array(
        [[(2, TIMESTAMPS), (1, None)]], pa.map_(pa.int32(), pa.list_(pa.timestamp("us")))
    ),
    "uuid": create_array([bytes(range(16)), b"\xff" * 16], pa.uuid()),
    "json": create_array(['{"a": [1, 2.50]}', "null"], pa.json_()),
    "bool8": create_array([0, 1], pa.bool8()),
    "tensor": create_array([[1, 2, 3, 4]], pa.fixed_shape_tensor(pa.int16(), [2, 2])),
    "opaque": create_array([struct.pack("<d", 1)], pa.opaque(pa.binary(), "point", "vendor")),
}


class PyArrowEngine(Engine):
    name = "pyarrow"
    samples = SAMPLES

    def write_parquet(self, path: Path, column_names: Sequence[str], file_index: int) -> None:
        arrays = [pa.array(generate_labels(file_index))]
        fields = [pa.field(TEXT_COLUMN, pa.string(), nullable=False)]
        for field_id, name in enumerate(column_names, 1):
            sample = SAMPLES[name]
            indices = generate_indices(len(sample), file_index)
            arrays.append(pa.concat_arrays([sample.slice(index, 1) for index in indices]))
            metadata = {"PARQUET:field_id": str(field_id), "unit": "metres"}
            fields.append(pa.field(name, sample.type).with_metadata(metadata))
        schema = pa.schema(fields).with_metadata({"origin": "caf\u00e9", "empty": ""})
        pq.write_table(pa.table(arrays, schema=schema), path)

    def read_parquet(self, paths: Sequence[Path], regex: str | None = None) -> dict[str, Column]:
        table = pa.concat_tables(pq.read_table(path) for path in paths)
        is_selected: list[Any] = [True] * len(table)
        if regex is not None:
            is_selected = pc.match_substring_regex(table[TEXT_COLUMN], regex).to_pylist()
        columns = {}
        for field, column in zip(table.schema, table.columns, strict=True):
            rows = zip(canonicalize_column(column), is_selected, strict=True)
            values = [value for value, is_match in rows if is_match]
            if values and getattr(field.type, "ordered", False):
                array: Any = column.combine_chunks()
                values.append(array.dictionary.to_pylist())
            metadata = sorted((field.metadata or {}).items())
            columns[field.name] = Column(f"{field} {metadata}", values)
        return columns
